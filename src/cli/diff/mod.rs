//! `diff REV [REV2]`

mod markdown;
mod resources;
mod text;
mod wording;

use std::io;

use clap::Arg;

use super::output::{Output, side_fields};
use super::{Answer, Command, Outcome, Session, arguments};
use crate::insight::diff::{Change, Diff, Hit, ResourceChange, Revisions, resource_changes};
use crate::insight::leaves::Difference;
use crate::value::{Value, record};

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
            arguments::flag("resources", "Also show which Puppet resources change, and what that refreshes"),
            arguments::flag("exit-code", "Exit 1 if anything changes"),
        ]
    },
    formats: &["text", "json", "yaml", "markdown"],
    run,
};

fn run(session: &mut Session) -> Outcome {
    let project = session.project(&[])?;
    let revisions = Revisions::open(&project, session.required("REV"), session.value("REV2"), &mut session.cx)?;
    // As in `Session::end`.
    let revisions = std::mem::ManuallyDrop::new(revisions);
    session.adopt(&revisions.new);
    let (limit, keys) = (session.value("limit"), session.key_filter());
    if limit.is_some() {
        // For its warnings about terms that match nothing.
        session.targets(&*revisions.new.fleet, None)?;
    }
    let (is_data, cx) = (session.out.is_data(), &mut session.cx);
    let diff = revisions.ask(limit, &keys, |question| {
        let diff = Diff::ask(question, cx)?;
        if is_data { Ok(diff) } else { diff.described(question, cx) }
    })?;
    let resources = match session.flag("resources") {
        true => Some(revisions.ask(limit, &keys, |question| resource_changes(question, &mut session.cx))?),
        false => None,
    };
    let resources = resources.as_deref();
    let (with_sources, is_verbose, gaps) = (session.flag("sources"), session.flag("verbose"), session.gaps().count());
    let out = &mut session.out;
    match out.format {
        "text" => {
            let more = resources.map(|changes| resources::as_text(changes, is_verbose, out));
            out.raw(&(text::render(&diff, is_verbose, out) + &more.unwrap_or_default()))?;
        }
        "markdown" => out.raw(&markdown::render(&diff, resources, gaps, out.secrets))?,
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
    let hits = diff.changes.iter().flat_map(|change| change.nodes.iter().map(move |hit| (hit, change)));
    let mut hits: Vec<(&Hit, &Change)> = hits.collect();
    // The changes are in the order of their keys already, and the sort is stable.
    hits.sort_by_key(|(hit, _)| &hit.node);
    let rows = hits.into_iter().map(|(hit, Change { difference, .. })| {
        let head = [("node", Some(hit.node.clone().into())), ("key", Some(difference.path.to_string().into()))];
        let sources = hit.values.each_ref().map(|value| value.as_ref().filter(|_| with_sources).map(|it| it.origin));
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
