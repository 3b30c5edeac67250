//! Standard error: why there is no answer, or what the answer lacks.

use std::io::Write;

use anstyle::Style;
use indexmap::IndexSet;

use super::style::{BAD, DOUBTFUL, FAINT, PLACE, PLAIN, Paint, STRONG, Verbosity};
use crate::diagnostic::Diagnostic;
use crate::format::write::text::some_of;

/// More missing sources than this are one line.
const MAX_MISSING_SOURCES: usize = 3;
/// More warnings or gaps than this are counted.
const MAX_LINES: usize = 25;

pub fn error(diagnostic: &Diagnostic) {
    say(BAD, "error", diagnostic);
}

pub fn warning(diagnostic: &Diagnostic) {
    say(DOUBTFUL, "warning", diagnostic);
}

pub fn note(diagnostic: &Diagnostic) {
    say(STRONG, "note", diagnostic);
}

/// Lists the warnings and the gaps. `expected` are the gaps that `.whowins.toml` excuses.
pub fn missed(
    warnings: &[&Diagnostic],
    gaps: &[&Diagnostic],
    expected: &[&Diagnostic],
    verbosity: Verbosity,
) {
    list(DOUBTFUL, "warning", warnings, verbosity);
    let missing: IndexSet<_> =
        gaps.iter().filter_map(|gap| Some(gap.unavailable()?.name())).collect();
    if verbosity == Verbosity::Brief && missing.len() > MAX_MISSING_SOURCES {
        let names = some_of(missing.iter(), MAX_MISSING_SOURCES);
        let summary = format!(
            "{} sources are missing, locked or not allowed: {names} (--verbose lists them)",
            missing.len()
        );
        say(DOUBTFUL, "incomplete", &Diagnostic::new(summary));
        let others: Vec<_> =
            gaps.iter().copied().filter(|gap| gap.unavailable().is_none()).collect();
        list(DOUBTFUL, "incomplete", &others, verbosity);
    } else {
        list(DOUBTFUL, "incomplete", gaps, verbosity);
    }
    if verbosity == Verbosity::Full {
        list(FAINT, "expected", expected, verbosity);
    }
}

fn list(style: Style, label: &str, diagnostics: &[&Diagnostic], verbosity: Verbosity) {
    let shown = diagnostics.len().min(verbosity.most(MAX_LINES));
    for diagnostic in &diagnostics[..shown] {
        say(style, label, diagnostic);
    }
    if shown < diagnostics.len() {
        let rest = format!("and {} more (--verbose lists them)", diagnostics.len() - shown);
        say(style, label, &Diagnostic::new(rest));
    }
}

fn say(style: Style, label: &str, diagnostic: &Diagnostic) {
    let mut stderr = std::io::stderr();
    let paint = Paint::for_stream(&stderr);
    let place = diagnostic.place().map(|place| paint.with(PLACE, place) + ": ").unwrap_or_default();
    let mut text = format!(
        "{} {place}{}\n",
        paint.with(style, format!("{label}:")),
        paint.with(PLAIN, &diagnostic.message)
    );
    for (index, line) in diagnostic.help.iter().flat_map(|help| help.lines()).enumerate() {
        let label = if index == 0 { paint.with(STRONG, "help: ") } else { String::new() };
        text += &format!("  {label}{}\n", paint.with(PLAIN, line));
    }
    // There is nowhere left to say that stderr is closed.
    let _ = stderr.write_all(text.as_bytes());
}
