//! A file's change as people read it: its changed lines, and the edits that made them.

use std::path::Path;

use super::files::{FileChange, FilePair, content_or_empty};
use super::{Diff, Question, Sides};
use crate::diagnostic::Result;
use crate::fleet::Cx;
use crate::fleet::steps::NodeFile;
use crate::insight::files::{Hunk, Line, Sign, hunks};
use crate::insight::redaction::Redactor;
use crate::value::traced_text::Detail;
use crate::value::{KeyPath, OrderedMap, Origin, Secrets, Source};

/// One change of a file, as its first node gets it.
pub struct FileStory {
    pub files: FilePair,
    pub hunks: Vec<Hunk>,
    /// The edits that made the change. There is at least one.
    pub causes: Vec<FileCause>,
}

/// An edit that changes a file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileCause {
    /// The key whose value changes. It is `None` for an edit of a template or of a step.
    pub key: Option<KeyPath>,
    pub at: Origin,
}

/// How much of a file's text may be shown.
#[derive(Clone, Copy)]
pub enum Showing<'a> {
    /// It is for the user, who says whether secrets are shown.
    ToUser(Secrets),
    /// It is for everyone, so plain-text credentials are masked too.
    Published(&'a Redactor),
}

impl FileChange {
    /// `question` is the one that found the change, and `values` is its `Diff`.
    pub fn story(&self, question: Question, values: &Diff, showing: Showing) -> Result<FileStory> {
        let files = self.files(question, Detail::Sources)?;
        let Sides { old, new } = files.as_ref().map(content_or_empty);
        let hunks = match showing {
            Showing::ToUser(secrets) => hunks(&old, &new, secrets),
            Showing::Published(redactor) => {
                hunks(&redactor.file(&old), &redactor.file(&new), Secrets::Masked)
            }
        };
        let causes = self.causes(question, values, &files, &hunks);
        Ok(FileStory { files, hunks, causes })
    }

    /// The changed keys that the changed lines print, and the edited templates that those lines
    /// come from. Failing both, a changed key decides something without being printed, or else the
    /// step itself is edited.
    fn causes(
        &self,
        question: Question,
        values: &Diff,
        files: &FilePair,
        hunks: &[Hunk],
    ) -> Vec<FileCause> {
        let Some(file) = files.new.as_ref().or(files.old.as_ref()) else { return Vec::new() };
        let changed_keys = values.causes_on(&self.nodes[0]);
        let lines_with = |wanted: Sign| {
            let lines = hunks.iter().flat_map(|hunk| &hunk.lines);
            lines.filter(move |(sign, _)| *sign == wanted).map(|(_, line)| line)
        };
        // The added lines come first, since their places are those of the new side.
        let lines: Vec<&Line> = lines_with(Sign::Added).chain(lines_with(Sign::Removed)).collect();
        let printed = lines.iter().flat_map(|line| &line.keys).map(|it| KeyPath::parse(&it.key));
        let mut causes = among(&changed_keys, &printed.collect::<Vec<_>>());

        let is_edited = |source: Source| match question.changed {
            Some(changed) => changed.iter().any(|path| path == Path::new(source.name().as_str())),
            None => differs(question, source).unwrap_or(changed_keys.is_empty()),
        };
        let mut templates: OrderedMap<Source, Origin> = OrderedMap::default();
        for at in lines.iter().filter_map(|line| line.template) {
            templates.entry(at.source).or_insert(at);
        }
        // A step's file also holds values, whose edits are among the keys already.
        let is_named = |source: &Source| causes.iter().any(|cause| cause.at.source == *source);
        templates.retain(|source, _| is_edited(*source) && !is_named(source));
        causes.extend(templates.into_values().map(|at| FileCause { key: None, at }));

        if causes.is_empty() {
            causes = among(&changed_keys, &self.keys_of_writer(question, files, file));
        }
        if causes.is_empty() && !is_edited(file.writer.at.source) {
            causes = changed_keys;
        }
        if causes.is_empty() {
            causes.push(FileCause { key: None, at: file.writer.at });
        }
        causes
    }

    /// The keys that the step which writes `file` reads.
    fn keys_of_writer(
        &self,
        question: Question,
        files: &FilePair,
        file: &NodeFile,
    ) -> Vec<KeyPath> {
        let (fleet, node) = match files.new {
            Some(_) => (question.new, self.first.new),
            None => (question.old, self.first.old),
        };
        let steps = fleet.steps().and_then(|steps| steps.steps(node, &mut Cx::default()).ok());
        let writers = steps.iter().flatten().filter(|step| step.at == file.writer.at);
        writers.flat_map(|step| &step.keys).map(|key| KeyPath::parse(key)).collect()
    }
}

/// The causes whose key is one of `keys`, a part of one, or holds one.
fn among(causes: &[FileCause], keys: &[KeyPath]) -> Vec<FileCause> {
    let overlap = |a: &KeyPath, b: &KeyPath| a.steps().iter().zip(b.steps()).all(|(a, b)| a == b);
    let is_among = |own: &KeyPath| keys.iter().any(|key| overlap(own, key));
    causes.iter().filter(|cause| cause.key.as_ref().is_some_and(is_among)).cloned().collect()
}

impl Diff {
    /// Each key that changes on the node, with the line that gives its new value, or gave its old.
    fn causes_on(&self, node: &str) -> Vec<FileCause> {
        let mut causes = Vec::new();
        for change in &self.changes {
            if let Ok(index) = change.nodes.binary_search_by(|it| it.node.as_str().cmp(node))
                && let Some(at) = change.nodes[index].causes.new.or(change.nodes[index].causes.old)
            {
                causes.push(FileCause { key: Some(change.difference.path.clone()), at });
            }
        }
        causes
    }
}

/// Whether a file has other bytes on the two sides. `None` if the fleets do not show their files.
fn differs(question: Question, source: Source) -> Option<bool> {
    let name = source.name();
    let [old, new] = [question.old.references()?, question.new.references()?]
        .map(|side| side.snapshot().read(name.as_str()).ok().map(|contents| contents.bytes));
    Some(old != new)
}
