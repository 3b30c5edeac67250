//! `diff REV [REV2]`: which values, and with `--resources` which resources, change on which nodes.

mod abridge;
mod markdown;
mod resources;
mod text;
mod wording;

use std::io;

use clap::Arg;

use super::arguments::{self, Parsed};
use super::output::{Output, source_field};
use super::style::Verbosity;
use super::{Command, CommandResult, Completeness, Format, Session, Verdict};
use crate::diagnostic::Diagnostic;
use crate::insight::diff::{
    Change, Diff, NodeChange, ResourceChange, Revisions, Sides, resource_changes,
};
use crate::insight::leaves::KeyFilter;
use crate::insight::redaction::Redactor;
use crate::project::Audience;
use crate::value::{Secrets, Text, Value, record};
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
    formats: &[Format::Text, Format::Json, Format::Yaml, Format::Markdown],
    run,
};

struct Arguments<'a> {
    old: &'a str,
    /// `None` is the working tree.
    new: Option<&'a str>,
    limit: Option<&'a str>,
    keys: KeyFilter,
    with_sources: bool,
    with_resources: bool,
    fails_on_change: bool,
    verbosity: Verbosity,
}

impl<'a> Arguments<'a> {
    fn of(parsed: Parsed<'a>) -> Self {
        Self {
            old: parsed.required("REV"),
            new: parsed.value("REV2"),
            limit: parsed.value("limit"),
            keys: parsed.key_filter(),
            with_sources: parsed.flag("sources"),
            with_resources: parsed.flag("resources"),
            fails_on_change: parsed.flag("exit-code"),
            verbosity: parsed.verbosity(),
        }
    }
}

fn run(session: &mut Session) -> CommandResult {
    let args = Arguments::of(session.parsed);
    let mut project = session.project(&[])?;
    project.chosen.is_about_edits = true;
    let audience =
        if session.out.format == Format::Markdown { Audience::Public } else { Audience::Job };
    let revisions = Revisions::open(&project, args.old, args.new, audience, &mut session.cx)?;
    // Freeing two large fleets would only delay the prompt.
    let revisions = std::mem::ManuallyDrop::new(revisions);
    session.adopt(&revisions.new);
    if args.limit.is_some() {
        // This is only for its warnings about terms that match nothing.
        session.targets(&*revisions.new.fleet, None, args.limit)?;
    }
    let is_data = session.out.is_data();
    let diff = revisions.ask(args.limit, &args.keys, &mut session.cx, |question, cx| {
        let diff = Diff::ask(question, cx)?;
        if is_data { Ok(diff) } else { diff.described(question, cx) }
    })?;
    let resources = if args.with_resources {
        Some(revisions.ask(args.limit, &args.keys, &mut session.cx, resource_changes)?)
    } else {
        None
    };
    let resources = resources.as_deref();

    let gaps: Vec<Diagnostic> = session.gaps().cloned().collect();
    let completeness = if gaps.is_empty() { Completeness::Whole } else { Completeness::Incomplete };
    let out = &mut session.out;
    match out.format {
        Format::Text => {
            out.raw(&text::render(&diff, completeness, args.verbosity, out))?;
            if let Some(changes) = resources {
                out.raw(&resources::as_text(changes, completeness, args.verbosity, out))?;
            }
        }
        Format::Markdown => {
            let secrets = out.secrets;
            let redactor = match secrets {
                Secrets::Masked => {
                    revisions.credentials_of(markdown::sample_nodes(&diff, resources))
                }
                Secrets::Revealed => Redactor::default(),
            };
            redactor.diagnostics(&mut session.cx);
            let comment =
                Comment { diff: &diff, resources, gaps: &gaps, completeness, secrets, redactor };
            out.raw(&comment.render())?;
        }
        _ => print_data(&diff, resources, args.with_sources, out)?,
    }
    let has_changes = !diff.is_empty() || resources.is_some_and(|changes| !changes.is_empty());
    Ok(if args.fails_on_change && has_changes { Verdict::No } else { Verdict::Yes })
}

/// Prints JSON or YAML, with a row for each node and key that changes.
fn print_data(
    diff: &Diff,
    resources: Option<&[ResourceChange]>,
    with_sources: bool,
    out: &mut Output,
) -> io::Result<()> {
    let mut by_node: Vec<(&NodeChange, &Change)> = Vec::new();
    for change in &diff.changes {
        by_node.extend(change.nodes.iter().map(|on_node| (on_node, change)));
    }
    // The changes are in the order of their keys already, and the sort is stable.
    by_node.sort_by_key(|(on_node, _)| &on_node.node);
    let rows = by_node.into_iter().map(|(on_node, change)| {
        let Sides { old: before, new: after } = &on_node.values;
        record([
            ("node", Some(on_node.node.clone().into())),
            ("key", Some(change.difference.path.to_string().into())),
            ("before", before.clone()),
            ("after", after.clone()),
            ("before_source", source_field(before.as_ref(), with_sources)),
            ("after_source", source_field(after.as_ref(), with_sources)),
        ])
    });
    let names = |names: &[Text]| names.iter().cloned().collect::<Value>();
    let mut fields = vec![("added", names(&diff.added)), ("removed", names(&diff.removed))];
    if let Some(changes) = resources {
        fields.push(("resources", resources::as_data(changes)));
    }
    out.data_ending_in_list(&fields, "changes", rows)
}
