//! `check`: the findings of the rules, as text or in a format for CI, or a patch that mends some.

mod formats;

use clap::ArgAction;

use super::arguments::{self, Parsed};
use super::style::{BAD, DOUBTFUL, FAINT, PLACE, PLAIN};
use super::{Command, CommandResult, Format, Session, Verdict, report};
use crate::diagnostic::Diagnostic;
use crate::fleet::check::Severity;
use crate::format::write::text::counted;
use crate::insight::check::patch::{self, Patch};
use crate::insight::check::{self, Problem, Report, RuleChoice};
use crate::open::{Project, Version};
use crate::project::Audience;
use crate::project::git::Repository;

pub const CHECK: Command = Command {
    name: "check",
    about: "Find mistakes in the hierarchy: overrides that never win, files that are never read, and more",
    arguments: || {
        vec![
            arguments::valued("only", "RULE", "Run only this rule").action(ArgAction::Append),
            arguments::valued("skip", "RULE", "Do not run this rule").action(ArgAction::Append),
            arguments::valued(
                "fail-on",
                "SEVERITY",
                "Exit 1 for a finding of this severity or worse (default: error)",
            )
            .value_parser(Severity::ALL.map(Severity::word)),
            arguments::valued(
                "since",
                "REV",
                "Only the findings that this git revision did not have",
            ),
            arguments::valued(
                "explain",
                "RULE",
                "Say what a rule (or `all`) finds, why it matters and how to fix it",
            ),
            arguments::flag(
                "patch",
                "Print a patch for `git apply` that removes the redundant overrides",
            )
            .conflicts_with_all(["only", "skip", "fail-on", "explain", "format", "json"]),
        ]
    },
    formats: &[
        Format::Text,
        Format::Json,
        Format::Yaml,
        Format::Github,
        Format::Gitlab,
        Format::Sarif,
        Format::Junit,
    ],
    run,
};

struct Arguments<'a> {
    only: Vec<&'a str>,
    skip: Vec<&'a str>,
    fail_on: Severity,
    since: Option<&'a str>,
    rule_to_explain: Option<&'a str>,
    wants_patch: bool,
}

impl<'a> Arguments<'a> {
    fn of(parsed: Parsed<'a>) -> Self {
        Self {
            only: parsed.values("only"),
            skip: parsed.values("skip"),
            fail_on: parsed.value("fail-on").and_then(Severity::named).unwrap_or(Severity::Error),
            since: parsed.value("since"),
            rule_to_explain: parsed.value("explain"),
            wants_patch: parsed.flag("patch"),
        }
    }
}

fn run(session: &mut Session) -> CommandResult {
    let args = Arguments::of(session.parsed);
    if let Some(rule) = args.rule_to_explain {
        session.out.raw(&check::explain(rule)?)?;
        return Ok(Verdict::Yes);
    }
    let only = if args.wants_patch { vec![patch::RULE] } else { args.only };
    let choice = RuleChoice::new(&only, &args.skip)?;
    let project = session.project(&[])?;
    // Findings end up in a job's log, so the project is read without what must not be published.
    let versions = project.versions(None, &[Version::WorkingTree], Audience::Job)?;
    let published = &versions.sides[0].project;
    let report = check::run(published, None, &choice, &mut session.cx);
    // What was left out may be the reason for a failure, so it is reported either way.
    session.cx.gaps.extend(versions.left_out());
    let mut report = report?;
    if let Some(revision) = args.since {
        report.keep_new(&check::run_at(&project, revision, &choice)?);
    }
    if let Some(opened) = &report.opened {
        session.adopt(opened);
    }
    if args.wants_patch {
        return print_patch(session, published, &report);
    }
    let problems = report.problems();
    let out = &mut session.out;
    // Forges take paths from the top of the repository, wherever the project lies in it.
    let prefix = || Repository::prefix_of(project.files.root()).unwrap_or_default();
    match out.format {
        Format::Text => print_text(session, &problems)?,
        Format::Github => out.raw(&formats::github(&problems, &prefix()))?,
        Format::Gitlab => out.data(&formats::gitlab(&problems, &prefix()))?,
        Format::Sarif => out.data(&formats::sarif(&problems, &prefix()))?,
        Format::Junit => out.raw(&formats::junit(&problems))?,
        _ => out.data(&formats::plain(&problems))?,
    }
    let fails = problems.iter().any(|problem| problem.severity >= args.fail_on);
    Ok(if fails { Verdict::No } else { Verdict::Yes })
}

/// Prints a line for each finding, and their counts on stderr.
fn print_text(session: &mut Session, problems: &[&Problem]) -> std::io::Result<()> {
    let paint = session.out.paint;
    for problem in problems {
        let style = match problem.severity {
            Severity::Error => BAD,
            Severity::Warning => DOUBTFUL,
            Severity::Note => FAINT,
        };
        let label = paint.with(style, format!("{}[{}]", problem.severity.word(), problem.rule.id));
        let place = paint.with(PLACE, problem.at.to_string());
        session.out.line(format!("{place}: {label}: {}", paint.with(PLAIN, problem.message())))?;
    }
    session.out.flush()?;
    let count = |severity| problems.iter().filter(|problem| problem.severity == severity).count();
    let counts = Severity::ALL.into_iter().filter(|severity| count(*severity) > 0);
    let counts: Vec<_> = counts.map(|severity| counted(count(severity), severity.word())).collect();
    report::note(&Diagnostic::new(match problems.first() {
        Some(first) => format!(
            "{}; `whowins check --explain {}` explains a rule",
            counts.join(", "),
            first.rule.id
        ),
        None => "no findings".to_owned(),
    }));
    Ok(())
}

fn print_patch(session: &mut Session, project: &Project, report: &Report) -> CommandResult {
    let patch = Patch::of(project, report, &mut session.cx)?;
    session.cx.warnings.extend(patch.left);
    session.out.raw(&patch.text)?;
    session.out.flush()?;
    let removed = counted(patch.removed, "redundant override");
    let nodes = counted(patch.nodes_compared, "node");
    report::note(&Diagnostic::new(match patch.removed {
        0 => "there is nothing to remove".to_owned(),
        _ => format!(
            "this removes {removed}; the data of {nodes} was resolved again and is the same"
        ),
    }));
    Ok(Verdict::Yes)
}
