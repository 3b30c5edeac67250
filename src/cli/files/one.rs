//! `files NODE PATH`: one file as it is, or each of its lines beside where that comes from.

use unicode_width::UnicodeWidthStr;

use crate::cli::output::{Output, place, place_fields};
use crate::cli::style::{DATA, DOUBTFUL, FAINT, PLACE, PLAIN, Paint, STRONG};
use crate::cli::{CommandResult, Session, Verdict, report};
use crate::diagnostic::Diagnostic;
use crate::fleet::steps::{FileQuestion, NodeFile, Steps};
use crate::fleet::{Cx, Fleet, NodeId};
use crate::format::write::text::printable;
use crate::insight::files::{self, Line, PieceKind};
use crate::value::traced_text::{Detail, PrintedKey};
use crate::value::{Value, record};

/// The keys stand right of the lines that are no wider than this. A longer line pushes its own.
const MAX_ALIGNED: usize = 60;
const TAB: &str = "    ";

pub fn print(session: &mut Session, fleet: &dyn Fleet, node: NodeId, path: &str) -> CommandResult {
    let with_sources = session.parsed.flag("sources");
    let Session { out, cx, .. } = session;
    let steps = files::steps_of(fleet)?;
    // On a terminal, the parts that come from data have a colour.
    let is_coloured = out.is_terminal() && !out.is_data();
    let detail = if with_sources || is_coloured { Detail::Sources } else { Detail::Text };
    let Some(file) = files::file_at(steps, node, path, detail, cx)? else {
        report::note(&no_such_file(steps, node, fleet.nodes().name(node), path));
        return Ok(Verdict::Undefined);
    };
    if let Err(error) = &file.content
        && error.is_failure()
    {
        return Err(error.clone().into());
    }
    cx.gaps.extend(files::gap_of(&file));
    warn_of_editors(&file, cx);

    let content = files::content_of(&file);
    let lines = files::lines(&content, out.secrets);
    match (out.is_data(), with_sources) {
        (true, true) => out.data(&lines.iter().map(line_as_data).collect())?,
        (true, false) => out.data(&files::as_value(&file))?,
        (false, true) => out.raw(&beside_sources(&lines, out.paint))?,
        (false, false) if is_coloured => print_on_terminal(&lines, out)?,
        (false, false) => out.raw(&files::shown_text(&content, out.secrets))?,
    }
    Ok(Verdict::Yes)
}

/// Says that the node gets no file there, with the nearest path at which it gets one.
fn no_such_file(steps: &dyn Steps, node: NodeId, name: &str, path: &str) -> Diagnostic {
    let all = steps.files(node, FileQuestion::default(), &mut Cx::default()).unwrap_or_default();
    Diagnostic::new(format!("{name} gets no text at {path} from a template or an argument"))
        .suggesting(path, all.iter().map(|file| file.path.as_str()))
}

fn warn_of_editors(file: &NodeFile, cx: &mut Cx) {
    for editor in &file.editors {
        let message =
            format!("{} edits {} in place, which is not applied", editor.label, file.path);
        cx.warn(Diagnostic::at(editor.at, message));
    }
}

fn line_as_data(line: &Line) -> Value {
    let key = |printed: &PrintedKey| {
        let name = ("key", Some(printed.key.clone().into()));
        record([name].into_iter().chain(place_fields(printed.origin)))
    };
    record([
        ("text", Some(line.standing().value_of(&line.text))),
        ("template", line.template.map(place)),
        ("keys", Some(line.distinct_keys().into_iter().map(key).collect())),
    ])
}

fn print_on_terminal(lines: &[Line], out: &mut Output) -> std::io::Result<()> {
    for line in lines {
        out.line(painted(line, "\t", out.paint))?;
    }
    Ok(())
}

/// The line with its data and its placeholders in colour, and with `tab` for each tab.
fn painted(line: &Line, tab: &str, paint: Paint) -> String {
    let mut text = String::new();
    for piece in line.pieces() {
        let style = match piece.kind {
            PieceKind::Written => PLAIN,
            PieceKind::Data => DATA,
            PieceKind::Placeholder => DOUBTFUL,
        };
        text += &paint.with_tabs(style, piece.text, tab);
    }
    text
}

/// Each line between its template line and the keys that it prints.
fn beside_sources(lines: &[Line], paint: Paint) -> String {
    let place_of = |line: &Line| line.template.map(|at| at.to_string()).unwrap_or_default();
    let width_of = |line: &Line| printable(&line.text.replace('\t', TAB)).width();
    let place_width = lines.iter().map(|line| place_of(line).width()).max().unwrap_or(0);
    let with_keys = lines.iter().filter(|line| !line.keys.is_empty()).map(width_of);
    let text_width = with_keys.filter(|width| *width <= MAX_ALIGNED).max().unwrap_or(0);

    let mut out = String::new();
    for line in lines {
        let place = place_of(line);
        out += &paint.with(FAINT, format!("{place}{} │", " ".repeat(place_width - place.width())));
        if !line.text.is_empty() || !line.keys.is_empty() {
            out += &format!(" {}", painted(line, TAB, paint));
        }
        for (index, printed) in line.distinct_keys().into_iter().enumerate() {
            let lead = match index {
                0 => format!("{}  ← ", " ".repeat(text_width.saturating_sub(width_of(line)))),
                _ => ", ".to_owned(),
            };
            out += &paint.with(FAINT, lead);
            out += &paint.with(STRONG, &printed.key);
            out += &paint.with(PLACE, format!(" {}", printed.origin));
        }
        out.push('\n');
    }
    out
}
