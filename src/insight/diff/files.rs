//! What an edit does to the files that nodes get.

use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::quality::RandomState;

use super::{NodePair, Question, Sides, before_the_change};
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::Cx;
use crate::fleet::steps::{FileQuestion, NodeFile, Steps};
use crate::insight::each::for_each;
use crate::insight::files::{self, Standing, steps_of};
use crate::value::traced_text::{Detail, Hidden, TracedText};
use crate::value::{OrderedMap, Secrets, Text};

/// Beyond so many bytes no more texts are kept, and they are rendered again when they are wanted.
const MAX_KEPT_BYTES: usize = 128 << 20;

/// The files that change between two openings of a project.
#[derive(Default)]
pub struct FileDiff {
    /// Sorted by path, then by first node.
    pub changes: Vec<FileChange>,
    /// The files whose known parts stay the same, and whose other parts may not. Sorted by path.
    pub uncompared: Vec<Uncompared>,
    /// How many nodes are on both sides.
    pub compared: usize,
    /// How many of them have a changed file.
    pub touched: usize,
}

/// Which changes of a file count as one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Grouping {
    /// Those with the same text before, and the same text after.
    SameTexts,
    /// Those that lose and gain the same lines, whatever stands around them.
    SameLines,
}

/// One change of one file, and all the nodes that get it.
pub struct FileChange {
    pub path: Text,
    /// Sorted.
    pub nodes: Vec<Text>,
    /// What the change would restart, sorted.
    pub restarts: Vec<Text>,
    pub(super) first: NodePair,
    /// The first node's file, while there is room for it.
    kept: Option<Box<FilePair>>,
}

/// A file before and after. A side is `None` where the node gets no such file.
pub type FilePair = Sides<Option<NodeFile>>;

/// A file that could not be compared in full on these nodes.
pub struct Uncompared {
    pub path: Text,
    pub nodes: Vec<Text>,
}

/// What became of one node's file, unless it is certainly the same.
enum Finding {
    /// Changes with the same digest are one.
    Changed {
        digest: u64,
        files: Box<FilePair>,
    },
    Uncompared,
}

impl FileDiff {
    /// Compares the files of the nodes that the edit can reach. A file that is not known on either
    /// side is a gap in `cx`, whether its known parts change or not.
    pub fn ask(question: Question, grouping: Grouping, cx: &mut Cx) -> Result<Self> {
        let steps = Sides { old: steps_of(question.old)?, new: steps_of(question.new)? };
        cx.warnings.extend(files::lack_of_code(steps.new));
        let kept = question.with_further_nodes(question.pair_nodes(cx)?.kept, steps)?;
        let reached = question.reached_by_steps(&kept);
        let comparer = FileComparer { steps, grouping, hasher: RandomState::default() };

        let mut changes: BTreeMap<Text, OrderedMap<u64, FileChange>> = BTreeMap::new();
        let mut uncompared: BTreeMap<Text, Vec<Text>> = BTreeMap::new();
        let mut gaps: BTreeMap<Text, Diagnostic> = BTreeMap::new();
        let mut kept_bytes = 0;
        let mut touched = 0;
        let compare = |pair: &NodePair, cx: &mut Cx| Ok(comparer.compare_node(*pair, cx));
        for_each(&reached, cx, compare, |pair, findings| {
            let node = question.new.nodes().name(pair.new);
            let mut is_touched = false;
            for PathFinding { path, finding, gap } in findings {
                if let Some(gap) = gap {
                    gaps.entry(path.clone()).or_insert(gap);
                }
                let Finding::Changed { digest, files } = finding else {
                    uncompared.entry(path).or_default().push(node.clone());
                    continue;
                };
                is_touched = true;
                let change = changes.entry(path.clone()).or_default().entry(digest);
                let change = change.or_insert_with(|| {
                    let restarts = restarts_of(&files).to_vec();
                    kept_bytes += bytes_of(&files);
                    let is_kept = grouping == Grouping::SameTexts && kept_bytes <= MAX_KEPT_BYTES;
                    let kept = is_kept.then_some(files);
                    FileChange { path, nodes: Vec::new(), restarts, first: *pair, kept }
                });
                change.nodes.push(node.clone());
            }
            touched += usize::from(is_touched);
            Ok::<_, Diagnostic>(())
        })?;
        cx.gaps.extend(gaps.into_values());

        let uncompared = uncompared.into_iter().map(|(path, nodes)| Uncompared { path, nodes });
        Ok(Self {
            changes: changes.into_values().flat_map(OrderedMap::into_values).collect(),
            uncompared: uncompared.collect(),
            compared: kept.len(),
            touched,
        })
    }

    /// The changes of each path.
    pub fn by_path(&self) -> impl Iterator<Item = &[FileChange]> {
        self.changes.chunk_by(|a, b| a.path == b.path)
    }

    /// All that the changes would restart, sorted.
    pub fn restarts(&self) -> Vec<&Text> {
        let mut all: Vec<&Text> = self.changes.iter().flat_map(|it| &it.restarts).collect();
        all.sort_unstable();
        all.dedup();
        all
    }
}

impl FileChange {
    /// The file as the first node gets it. `question` is the one that found the change.
    pub fn files(&self, question: Question, detail: Detail) -> Result<FilePair> {
        if let (Some(kept), Detail::Text) = (&self.kept, detail) {
            return Ok((**kept).clone());
        }
        // The gaps were reported when the change was found.
        let file = |fleet, node| {
            files::file_at(steps_of(fleet)?, node, &self.path, detail, &mut Cx::default())
        };
        Ok(Sides {
            old: file(question.old, self.first.old)?,
            new: file(question.new, self.first.new)?,
        })
    }
}

/// The text of one side, which is empty where there is no file.
pub fn content_or_empty(file: &Option<NodeFile>) -> Arc<TracedText> {
    file.as_ref().map(files::content_of).unwrap_or_default()
}

struct FileComparer<'a> {
    steps: Sides<&'a dyn Steps>,
    grouping: Grouping,
    /// It has a new seed in each run, so that no edit can be made to share another's digest.
    hasher: RandomState,
}

struct PathFinding {
    path: Text,
    finding: Finding,
    /// Why the file is not known on one side.
    gap: Option<Diagnostic>,
}

impl FileComparer<'_> {
    /// A node at which the real tool stops on either side is a gap.
    fn compare_node(&self, pair: NodePair, cx: &mut Cx) -> Vec<PathFinding> {
        let new = self.steps.new.files(pair.new, FileQuestion::WITH_RESTARTS, cx);
        let old = self.steps.old.files(pair.old, FileQuestion::default(), cx);
        let (old, new) = match (old.map_err(before_the_change), new) {
            (Ok(old), Ok(new)) => (old, new),
            (_, Err(error)) | (Err(error), _) => {
                cx.gap(error);
                return Vec::new();
            }
        };
        let mut findings = Vec::new();
        // Both lists are sorted by path.
        let mut old = old.into_iter().peekable();
        for new in new {
            while let Some(gone) = old.next_if(|old| old.path < new.path) {
                findings.extend(self.compare(Sides { old: Some(gone), new: None }));
            }
            let old = old.next_if(|old| old.path == new.path);
            findings.extend(self.compare(Sides { old, new: Some(new) }));
        }
        findings.extend(old.filter_map(|gone| self.compare(Sides { old: Some(gone), new: None })));
        findings
    }

    fn compare(&self, files: FilePair) -> Option<PathFinding> {
        let is_same =
            matches!(&files, Sides { old: Some(old), new: Some(new) } if look_alike(old, new));
        let file = files.new.as_ref().or(files.old.as_ref())?;
        if is_same && matches!(Standing::of(file), Standing::Known | Standing::Secret) {
            return None;
        }
        let path = file.path.clone();
        let old_gap = || files.old.as_ref().and_then(files::gap_of).map(before_the_change);
        let gap = files.new.as_ref().and_then(files::gap_of).or_else(old_gap);
        let finding = if is_same {
            Finding::Uncompared
        } else {
            Finding::Changed { digest: self.digest(&files), files: Box::new(files) }
        };
        Some(PathFinding { path, finding, gap })
    }

    fn digest(&self, files: &FilePair) -> u64 {
        let contents = files.as_ref().map(content_or_empty);
        let texts = contents.as_ref().map(|content| files::comparable(content, Secrets::Masked));
        let doubts = files.as_ref().map(|file| file.as_ref().map(|file| file.doubt.is_some()));
        let rest = (doubts, restarts_of(files));
        match self.grouping {
            Grouping::SameTexts => self.hasher.hash_one((texts, rest)),
            Grouping::SameLines => {
                self.hasher.hash_one((files::changed_lines(&texts.old, &texts.new), rest))
            }
        }
    }
}

/// Whether the two files are the same, as far as they are known.
fn look_alike(old: &NodeFile, new: &NodeFile) -> bool {
    let is_unknown_whole = |text: &TracedText| {
        text.text.is_empty() && text.hidden.iter().any(|it| matches!(it.reason, Hidden::Unknown(_)))
    };
    let have_same_text = match (&old.content, &new.content) {
        (Ok(old), Ok(new)) => {
            Arc::ptr_eq(old, new)
                || files::comparable(old, Secrets::Masked)
                    == files::comparable(new, Secrets::Masked)
        }
        (Err(old), Err(new)) => old.is_failure() == new.is_failure(),
        (Ok(text), Err(error)) | (Err(error), Ok(text)) => {
            !error.is_failure() && is_unknown_whole(text)
        }
    };
    have_same_text && old.doubt.is_some() == new.doubt.is_some()
}

/// A file that is no longer written stays on the node as it is, and so restarts nothing.
fn restarts_of(files: &FilePair) -> &[Text] {
    files.new.as_ref().map_or(&[], |file| &file.restarts)
}

fn bytes_of(files: &FilePair) -> usize {
    let Sides { old, new } = files.as_ref().map(|file| content_or_empty(file).text.len());
    old + new + size_of::<FilePair>()
}
