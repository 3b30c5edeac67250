//! `diff REV [REV2]`: which values, and on request which files and resources, change on which nodes.

mod abridge;
mod files;
mod markdown;
mod resources;
mod text;
mod wording;

use clap::Arg;

use super::arguments::{self, Parsed};
use super::output::{Items, Output, source_field};
use super::style::Verbosity;
use super::{Command, CommandResult, Completeness, Format, Session, Stop, Verdict};
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::Cx;
use crate::insight::diff::{
    Change, Diff, FileDiff, Grouping, NodeChange, Question, ResourceChange, Revisions, Showing,
    Sides, resource_changes,
};
use crate::insight::leaves::KeyFilter;
use crate::insight::redaction::Redactor;
use crate::project::Audience;
use crate::value::{Secrets, Text, Value, record};
use files::Teller;
use markdown::Comment;

type Printed = std::result::Result<(), Stop>;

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
                "files",
                "Also show how the nodes' files change, and what that restarts",
            ),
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
    with_files: bool,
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
            with_files: parsed.flag("files"),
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
    project.chosen.compares_revisions = true;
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
    let answer = Answer::ask(&revisions, &args, session)?;
    match session.out.format {
        Format::Text => print_text(&answer, &args, &mut session.out)?,
        Format::Markdown => print_comment(&answer, &revisions, session)?,
        _ => print_data(&answer, args.with_sources, &mut session.out)?,
    }
    Ok(if args.fails_on_change && answer.has_changes() { Verdict::No } else { Verdict::Yes })
}

/// All that was asked for.
struct Answer<'a> {
    question: Question<'a>,
    values: Diff,
    resources: Option<Vec<ResourceChange>>,
    files: Option<FileDiff>,
    /// The gaps that the project does not expect.
    gaps: Vec<Diagnostic>,
    /// A gap in a file leaves the values whole.
    values_completeness: Completeness,
}

impl<'a> Answer<'a> {
    fn ask(revisions: &'a Revisions, args: &'a Arguments, session: &mut Session) -> Result<Self> {
        let Arguments { limit, keys, .. } = args;
        let is_data = session.out.is_data();
        let values = revisions.ask(*limit, keys, &mut session.cx, |question, cx| {
            let diff = Diff::ask(question, cx)?;
            if is_data { Ok(diff) } else { diff.described(question, cx) }
        })?;
        let mut resources = None;
        if args.with_resources {
            resources = Some(revisions.ask(*limit, keys, &mut session.cx, resource_changes)?);
        }
        let values_completeness = Completeness::with_gaps(session.gaps().count());
        let mut files = None;
        if args.with_files {
            let grouping = if is_data { Grouping::SameTexts } else { Grouping::SameLines };
            let ask = |question: Question, cx: &mut Cx| FileDiff::ask(question, grouping, cx);
            files = Some(revisions.ask(*limit, keys, &mut session.cx, ask)?);
        }
        let question = revisions.question(*limit, keys);
        let gaps = session.gaps().cloned().collect();
        Ok(Self { question, values, resources, files, gaps, values_completeness })
    }

    fn has_changes(&self) -> bool {
        !self.values.is_empty()
            || self.resources.as_ref().is_some_and(|changes| !changes.is_empty())
            || self.files.as_ref().is_some_and(|files| !files.changes.is_empty())
    }
}

fn print_text(answer: &Answer, args: &Arguments, out: &mut Output) -> Printed {
    let Answer { question, values, values_completeness, .. } = answer;
    let verbosity = args.verbosity;
    out.raw(&text::render(values, *values_completeness, verbosity, out))?;
    if let Some(changes) = &answer.resources {
        out.raw(&resources::as_text(changes, *values_completeness, verbosity, out))?;
    }
    if let Some(files) = &answer.files {
        let teller = Teller { question: *question, values, files, verbosity };
        let told = teller.tell(&files::chosen(files, verbosity), Showing::ToUser(out.secrets))?;
        let completeness = Completeness::with_gaps(answer.gaps.len());
        out.raw(&files::as_text(files, &told, completeness, verbosity, out))?;
    }
    Ok(())
}

fn print_comment(answer: &Answer, revisions: &Revisions, session: &mut Session) -> Printed {
    let Answer { question, values, gaps, .. } = answer;
    let resources = answer.resources.as_deref();
    let verbosity = Verbosity::Brief;
    let chosen = answer.files.as_ref().map(|it| files::chosen(it, verbosity)).unwrap_or_default();

    let secrets = session.out.secrets;
    let mut redactor = Redactor::default();
    let mut showing = Showing::ToUser(secrets);
    if secrets == Secrets::Masked {
        let mut nodes = markdown::sample_nodes(values, resources);
        nodes.extend(chosen.iter().flat_map(|path| &path.shown).map(|change| &change.nodes[0]));
        let uncompared = answer.files.iter().flat_map(|files| &files.uncompared);
        nodes.extend(uncompared.map(|file| &file.nodes[0]));
        redactor = revisions.credentials_of(nodes);
        showing = Showing::Published(&redactor);
    }
    redactor.diagnostics(&mut session.cx);

    let mut told = Vec::new();
    if let Some(files) = &answer.files {
        told = Teller { question: *question, values, files, verbosity }.tell(&chosen, showing)?;
    }
    let comment = Comment {
        diff: values,
        resources,
        files: answer.files.as_ref().map(|files| (files, told.as_slice())),
        gaps,
        completeness: answer.values_completeness,
        secrets,
        redactor,
    };
    Ok(session.out.raw(&comment.render())?)
}

/// Prints JSON or YAML, with a row for each node and key that changes.
fn print_data(answer: &Answer, with_sources: bool, out: &mut Output) -> Printed {
    let diff = &answer.values;
    let mut by_node: Vec<(&NodeChange, &Change)> = Vec::new();
    for change in &diff.changes {
        by_node.extend(change.nodes.iter().map(|on_node| (on_node, change)));
    }
    // The changes are in the order of their keys already, and the sort is stable.
    by_node.sort_by_key(|(on_node, _)| &on_node.node);
    let rows = by_node.into_iter().map(|(on_node, change)| {
        let Sides { old: before, new: after } = &on_node.values;
        let scopes = Some(&on_node.scopes).filter(|scopes| with_sources && !scopes.is_empty());
        Ok(record([
            ("node", Some(on_node.node.clone().into())),
            ("key", Some(change.difference.path.to_string().into())),
            ("before", before.clone()),
            ("after", after.clone()),
            ("before_source", source_field(before.as_ref(), with_sources)),
            ("after_source", source_field(after.as_ref(), with_sources)),
            ("seen_in", scopes.map(|scopes| scopes.iter().cloned().collect())),
        ]))
    });
    let names = |names: &[Text]| names.iter().cloned().collect::<Value>();
    let mut fields = vec![("added", names(&diff.added)), ("removed", names(&diff.removed))];
    if let Some(changes) = &answer.resources {
        fields.push(("resources", resources::as_data(changes)));
    }
    let mut lists: Vec<(&str, Items)> = vec![("changes", Box::new(rows))];
    if let Some(files) = &answer.files {
        if !files.uncompared.is_empty() {
            fields.push(("uncompared", files::uncompared_as_data(files)));
        }
        let rows = files.changes.iter().map(|change| files::row(change, answer.question));
        lists.push(("files", Box::new(rows)));
    }
    out.data_ending_in_lists(&fields, lists)
}
