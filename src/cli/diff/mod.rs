//! `diff REV [REV2]`

mod contrast;
mod markdown;
mod resources;
mod text;
mod wording;

use std::io;

use clap::Arg;

use super::output::{Output, side_fields};
use super::{Answer, Command, Outcome, Session, arguments};
use crate::diagnostic::Diagnostic;
use crate::insight::diff::{Change, Diff, NodeChange, ResourceChange, Revisions, resource_changes};
use crate::insight::leaves::Difference;
use crate::insight::redaction::Redactor;
use crate::project::Audience;
use crate::value::{Secrets, Value, record};
use markdown::Comment;

pub const DIFF: Command = Command {
    name: "diff",
    about: "Show which values change on which nodes between two git revisions",
    arguments: || {
        vec![
            arguments::positional(
                "REV",
                "The old side. A...B and A... start at the merge base, as a pull request does",
            ),
            Arg::new("REV2").help("The new side; without it, the working tree"),
            arguments::limit(),
            arguments::key_filter(),
            arguments::flag("sources", "In JSON and YAML, give each side's source"),
            arguments::flag(
                "resources",
                "Also show which Puppet resources change, and what that refreshes",
            ),
            arguments::flag("exit-code", "Exit 1 if anything changes"),
        ]
    },
    formats: &["text", "json", "yaml", "markdown"],
    run,
};

fn run(session: &mut Session) -> Outcome {
    let mut project = session.project(&[])?;
    project.chosen.is_about_edits = true;
    let audience = if session.out.format == "markdown" { Audience::Public } else { Audience::Job };
    let revisions = Revisions::open(
        &project,
        session.required("REV"),
        session.value("REV2"),
        audience,
        &mut session.cx,
    )?;
    // As in `Session::end`.
    let revisions = std::mem::ManuallyDrop::new(revisions);
    session.adopt(&revisions.new);
    let (limit, keys) = (session.value("limit"), session.key_filter());
    if limit.is_some() {
        // For its warnings about terms that match nothing.
        session.targets(&*revisions.new.fleet, None)?;
    }
    let is_data = session.out.is_data();
    let diff = revisions.ask(limit, &keys, &mut session.cx, |question, cx| {
        let diff = Diff::ask(question, cx)?;
        if is_data { Ok(diff) } else { diff.described(question, cx) }
    })?;
    let resources = match session.flag("resources") {
        true => Some(revisions.ask(limit, &keys, &mut session.cx, resource_changes)?),
        false => None,
    };
    let resources = resources.as_deref();
    let with_sources = session.flag("sources");
    let is_verbose = session.flag("verbose");
    let gaps: Vec<Diagnostic> = session.gaps().cloned().collect();
    let out = &mut session.out;
    match out.format {
        "text" => {
            let more = resources
                .map(|changes| resources::as_text(changes, gaps.is_empty(), is_verbose, out));
            out.raw(
                &(text::render(&diff, gaps.is_empty(), is_verbose, out)
                    + &more.unwrap_or_default()),
            )?;
        }
        "markdown" => {
            let redactor = match out.secrets {
                Secrets::Masked => {
                    revisions.credentials_of(markdown::sample_nodes(&diff, resources))
                }
                Secrets::Revealed => Redactor::default(),
            };
            redactor.diagnostics(&mut session.cx);
            out.raw(
                &Comment { diff: &diff, resources, gaps: &gaps, secrets: out.secrets, redactor }
                    .render(),
            )?;
        }
        _ => print_data(&diff, resources, with_sources, out)?,
    }
    let has_changes = !diff.is_empty() || resources.is_some_and(|changes| !changes.is_empty());
    Ok(if session.flag("exit-code") && has_changes { Answer::No } else { Answer::Yes })
}

fn print_data(
    diff: &Diff,
    resources: Option<&[ResourceChange]>,
    with_sources: bool,
    out: &mut Output,
) -> io::Result<()> {
    let hits =
        diff.changes.iter().flat_map(|change| change.nodes.iter().map(move |hit| (hit, change)));
    let mut hits: Vec<(&NodeChange, &Change)> = hits.collect();
    // The changes are in the order of their keys already, and the sort is stable.
    hits.sort_by_key(|(hit, _)| &hit.node);
    let rows = hits.into_iter().map(|(hit, Change { difference, .. })| {
        let head = [
            ("node", Some(hit.node.clone().into())),
            ("key", Some(difference.path.to_string().into())),
        ];
        let sources = hit
            .values
            .each_ref()
            .map(|value| value.as_ref().filter(|_| with_sources).map(|it| it.origin));
        let [left, right] = hit.values.clone();
        record(head.into_iter().chain(side_fields(
            ["before", "after", "before_source", "after_source"],
            &Difference { path: difference.path.clone(), left, right },
            sources,
        )))
    });
    let names = |names: &[crate::value::Text]| names.iter().cloned().collect::<Value>();
    let mut fields = vec![("added", names(&diff.added)), ("removed", names(&diff.removed))];
    fields.extend(resources.map(|changes| ("resources", resources::as_data(changes))));
    out.data_ending_in_list(&fields, "changes", rows)
}
