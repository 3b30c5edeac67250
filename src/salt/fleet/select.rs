//! Patterns: which minions a compound expression targets.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::Pillars;
use crate::diagnostic::Result;
use crate::fleet::{Cx, NodeId, PatternError, Selection, Term};
use crate::parallel::{self, ParallelIterator};
use crate::salt::minions::Minion;
use crate::salt::target::{Subject, Target, Verdict, words};
use crate::value::Text;

const CHUNK: usize = 512;

/// What a stretch of the fleet says to a pattern.
#[derive(Default)]
struct Tally {
    selection: Selection,
    /// For each term.
    counts: Vec<usize>,
    broken: Option<String>,
    cx: Cx,
}

impl Pillars {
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
        let tallies: Vec<Tally> = chunks.map(|nodes| self.tally(nodes, &target, &tests)).collect();

        let mut selection = Selection::default();
        for tally in &tallies {
            if let Some(message) = tally.broken.clone() {
                return Err(PatternError { message, at: 0 });
            }
            cx.absorb(&tally.cx);
            selection.nodes.extend(&tally.selection.nodes);
            selection.undecided.extend(&tally.selection.undecided);
        }
        for (index, (name, word)) in terms.into_iter().enumerate() {
            let count = tallies.iter().map(|tally| tally.counts[index]).sum();
            let matches_nothing = count == 0 && selection.undecided.is_empty();
            selection.terms.push(Term { text: word.to_owned(), name, count, matches_nothing });
        }
        Ok(selection)
    }

    fn tally(&self, nodes: &[NodeId], target: &Target, terms: &[Target]) -> Tally {
        let mut tally = Tally { counts: vec![0; terms.len()], ..Tally::default() };
        let (reads_grains, reads_pillar) = (!target.grains().is_empty(), target.reads_pillar());
        let (bare, no_pillar) = (Minion::bare(""), Arc::default());
        for node in nodes {
            let mut read = || -> Result<_> {
                let minion = reads_grains.then(|| self.minions.keep(*node)).transpose()?;
                Ok((
                    minion,
                    reads_pillar
                        .then(|| self.pillar(*node, &mut tally.cx).map(|it| it.part.data.whole()))
                        .transpose()?,
                ))
            };
            let (minion, pillar) = match read() {
                Ok(read) => read,
                Err(cause) => {
                    tally.cx.gap(cause);
                    tally.selection.undecided.push(*node);
                    continue;
                }
            };
            let subject = Subject {
                id: self.minions.nodes.name(*node),
                minion: minion.as_deref().unwrap_or(&bare),
                pillar: pillar.as_ref().unwrap_or(&no_pillar),
            };
            for (term, count) in terms.iter().zip(&mut tally.counts) {
                *count += usize::from(term.test(subject) == Verdict::Yes);
            }
            match target.test(subject) {
                Verdict::Yes => tally.selection.nodes.push(*node),
                Verdict::No => {}
                Verdict::Undecided(why) => {
                    tally.selection.undecided.push(*node);
                    tally.cx.gap(why.gap("some minions are taken not to match"));
                }
                Verdict::Broken(why) => tally.broken = Some(why),
            }
        }
        tally
    }

    /// The nodegroups, and the simple tests of the top files.
    pub(super) fn words(&self) -> Vec<Text> {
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
