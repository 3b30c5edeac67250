//! Patterns: which minions a compound expression targets.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::SaltFleet;
use crate::diagnostic::Result;
use crate::fleet::{Cx, NodeId, PatternError, Selection, Term};
use crate::parallel::{self, ParallelIterator};
use crate::salt::minions::Minion;
use crate::salt::target::{Subject, Target, Verdict, words};
use crate::value::Text;

/// How many minions one thread tests at a time.
const CHUNK: usize = 512;

/// What a stretch of the fleet says to a pattern.
#[derive(Default)]
struct PartialSelection {
    selection: Selection,
    /// How many minions match each term by itself.
    counts: Vec<usize>,
    /// The error at which Salt would stop, if there is one.
    broken: Option<String>,
    cx: Cx,
}

impl SaltFleet {
    pub(super) fn targeted(
        &self,
        pattern: &str,
        cx: &mut Cx,
    ) -> std::result::Result<Selection, PatternError> {
        let nodegroups = &self.master.nodegroups;
        let target = Target::compound(pattern, nodegroups)?;
        let terms: Vec<_> = words(pattern).collect();
        let tests: Vec<Target> = terms
            .iter()
            .map(|(_, word)| Target::compound(word, nodegroups).unwrap_or(Target::Nobody))
            .collect();
        let nodes: Vec<NodeId> = self.minions.nodes.ids().collect();
        let is_cancelled = &cx.progress.is_cancelled;
        let chunks = parallel::chunks(&nodes, CHUNK).filter(|_| !is_cancelled.load(Relaxed));
        let partials: Vec<PartialSelection> =
            chunks.map(|nodes| self.select_among(nodes, &target, &tests)).collect();

        let mut selection = Selection::default();
        for partial in &partials {
            if let Some(message) = partial.broken.clone() {
                return Err(PatternError { message, at: 0 });
            }
            cx.absorb(&partial.cx);
            selection.nodes.extend(&partial.selection.nodes);
            selection.undecided.extend(&partial.selection.undecided);
        }
        for (index, (name, word)) in terms.into_iter().enumerate() {
            let count = partials.iter().map(|partial| partial.counts[index]).sum();
            let matches_nothing = count == 0 && selection.undecided.is_empty();
            selection.terms.push(Term { text: word.to_owned(), name, count, matches_nothing });
        }
        Ok(selection)
    }

    fn select_among(
        &self,
        nodes: &[NodeId],
        target: &Target,
        terms: &[Target],
    ) -> PartialSelection {
        let mut partial =
            PartialSelection { counts: vec![0; terms.len()], ..PartialSelection::default() };
        let reads_grains = !target.grains().is_empty();
        let reads_pillar = target.reads_pillar();
        let bare = Minion::bare("");
        let no_pillar = Arc::default();
        for node in nodes {
            // Grains and pillars are read only if the pattern needs them.
            let mut read = || -> Result<_> {
                let minion = reads_grains.then(|| self.minions.keep(*node)).transpose()?;
                let pillar =
                    reads_pillar.then(|| self.pillar(*node, &mut partial.cx)).transpose()?;
                Ok((minion, pillar.map(|pillar| pillar.part.data.whole())))
            };
            let (minion, pillar) = match read() {
                Ok(read) => read,
                Err(cause) => {
                    partial.cx.gap(cause);
                    partial.selection.undecided.push(*node);
                    continue;
                }
            };
            let subject = Subject {
                id: self.minions.nodes.name(*node),
                minion: minion.as_deref().unwrap_or(&bare),
                pillar: pillar.as_ref().unwrap_or(&no_pillar),
            };
            for (term, count) in terms.iter().zip(&mut partial.counts) {
                *count += usize::from(term.test(subject) == Verdict::Yes);
            }
            match target.test(subject) {
                Verdict::Yes => partial.selection.nodes.push(*node),
                Verdict::No => {}
                Verdict::Undecided(why) => {
                    partial.selection.undecided.push(*node);
                    partial.cx.gap(why.gap("some minions are taken not to match"));
                }
                Verdict::Broken(why) => partial.broken = Some(why),
            }
        }
        partial
    }

    /// The terms to offer for a pattern: the nodegroups, and the simple tests of the top files.
    pub(super) fn known_terms(&self) -> Vec<Text> {
        let mut found: Vec<Text> =
            self.master.nodegroups.names().map(|name| format!("N@{name}").into()).collect();
        for pattern in self.common_targets().iter().filter_map(|(_, entry)| entry.pattern()) {
            found.extend(
                words(&pattern)
                    .filter(|(_, word)| word.contains('@'))
                    .map(|(_, word)| Text::from(word)),
            );
        }
        found.sort();
        found.dedup();
        found
    }
}
