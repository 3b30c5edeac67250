//! A stretch of a top file's targets, with an index that finds the few that a minion may match.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::TopEntry;
use crate::python;
use crate::salt::minions::Minion;
use crate::salt::path;
use crate::salt::target::{Requirement, Target, Verdict};
use crate::value::{Key, OrderedMap, Text, Value};

/// Fewer targets are simply all tested.
const MIN_INDEXED: usize = 8;

/// Targets that stand side by side in one section of a top file.
pub struct TargetBlock {
    /// The entries by the text of their targets.
    pub entries: OrderedMap<Text, Arc<TopEntry>>,
    /// The names under `ignore_missing`.
    excused: HashSet<Text>,
    index: Option<Box<Index>>,
}

/// The positions of the targets in a block, by what each target requires of a minion.
#[derive(Default)]
struct Index {
    by_start: Affixes,
    by_end: Affixes,
    /// The positions by a grain's name, and then by its value in lower case.
    by_grain: HashMap<String, HashMap<String, Vec<usize>>>,
    /// The targets that have to be tested for every minion.
    unindexed: Vec<usize>,
}

/// The positions of the targets that require an id to start, or to end, with a certain text.
#[derive(Default)]
struct Affixes {
    positions: HashMap<String, Vec<usize>>,
    /// The lengths of those texts, each once.
    lengths: Vec<usize>,
}

impl TargetBlock {
    pub fn new(entries: Vec<TopEntry>) -> Self {
        let excused =
            entries.iter().filter(|entry| entry.ignores_missing).flat_map(|entry| &entry.names);
        Self {
            excused: excused.map(|(name, _)| name.clone()).collect(),
            index: (entries.len() >= MIN_INDEXED).then(|| Box::new(Index::new(&entries))),
            entries: entries
                .into_iter()
                .map(|entry| (entry.text.clone(), Arc::new(entry)))
                .collect(),
        }
    }

    /// Whether the block has so many targets that they are indexed, and are not gone through for
    /// each minion.
    pub fn is_large(&self) -> bool {
        self.index.is_some()
    }

    /// Whether `ignore_missing` covers this SLS name.
    pub fn excuses(&self, name: &str) -> bool {
        self.excused.contains(name)
    }

    /// The positions of all targets but those that surely do not match, ascending.
    pub fn candidates(&self, minion: &Minion) -> Vec<usize> {
        self.index
            .as_ref()
            .map_or_else(|| (0..self.entries.len()).collect(), |index| index.candidates(minion))
    }
}

impl Index {
    fn new(entries: &[TopEntry]) -> Self {
        let mut index = Self::default();
        for (position, entry) in entries.iter().enumerate() {
            let Some(requirements) = entry.target.as_ref().ok().and_then(Target::requirements)
            else {
                index.unindexed.push(position);
                continue;
            };
            for requirement in requirements {
                match requirement {
                    Requirement::IdStartsWith(start) => index.by_start.add(start, position),
                    Requirement::IdEndsWith(end) => index.by_end.add(end, position),
                    Requirement::Grain(name, value) => {
                        let by_value = index.by_grain.entry(name.to_owned()).or_default();
                        by_value.entry(value.to_owned()).or_default().push(position);
                    }
                }
            }
        }
        index
    }

    fn candidates(&self, minion: &Minion) -> Vec<usize> {
        let id = minion.id.as_str();
        let mut found = self.unindexed.clone();
        found.extend(self.by_start.find(|length| id.get(..length)));
        found.extend(self.by_end.find(|length| id.get(id.len().checked_sub(length)?..)));
        for (name, by_value) in &self.by_grain {
            let items = match path::traverse(&minion.grains, [name]) {
                Some(grain) => Some(grain.as_list().unwrap_or(std::slice::from_ref(grain))),
                None if minion.verdict_without(name) == Verdict::No => continue,
                None => None,
            };
            let is_plain = |item: &Value| Key::from_value(item).is_some();
            match items.filter(|items| items.iter().all(is_plain)) {
                Some(items) => {
                    let positions = |item| by_value.get(&python::text(item).to_lowercase());
                    found.extend(items.iter().filter_map(positions).flatten());
                }
                // An unknown or nested grain could match any of these targets.
                None => found.extend(by_value.values().flatten()),
            }
        }
        found.sort_unstable();
        found.dedup();
        found
    }
}

impl Affixes {
    fn add(&mut self, affix: &str, position: usize) {
        self.positions.entry(affix.to_owned()).or_default().push(position);
        if !self.lengths.contains(&affix.len()) {
            self.lengths.push(affix.len());
        }
    }

    /// The positions of the targets that an id may match. `cut` gives the id's affix of a length.
    fn find<'a>(&self, cut: impl Fn(usize) -> Option<&'a str>) -> impl Iterator<Item = usize> {
        self.lengths
            .iter()
            .filter_map(move |length| self.positions.get(cut(*length)?))
            .flatten()
            .copied()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::salt::target::{Nodegroups, Subject};
    use crate::salt::yaml;
    use crate::value::{Origin, Source};

    #[test]
    fn the_index_drops_no_target_that_matches_or_is_undecided() {
        let terms = [
            "a",
            "ab",
            "a*",
            "*b",
            "a?",
            "[ab]b",
            "*",
            "*a*",
            "é*",
            "L@a,ba",
            "E@ab?",
            "E@a|b",
            "E@^b.",
            "G@os:A",
            "G@os:b",
            "G@os:a*",
            "G@os:1",
            "G@os:true",
            "G@os:a:b",
            "G@site:a",
            "P@os:a",
            "not a*",
        ];
        let grains = [
            "{}",
            "{os: a}",
            "{os: [B, 1]}",
            "{os: {a: b}}",
            "{os: [{b: 1}]}",
            "{os: yes, site: A}",
        ];
        let mut dice = fastrand::Rng::with_seed(3);
        let mut term = || terms[dice.usize(..terms.len())];
        let texts: HashSet<String> =
            (0..300).map(|n| format!("{} {} {}", term(), ["and", "or"][n % 2], term())).collect();
        let list = Value::list(Vec::new(), Origin::BUILT_IN);
        let read =
            |text: &str| TopEntry::read(&text.into(), &list, &Nodegroups::default()).ok().unwrap();
        let block =
            TargetBlock::new(texts.iter().map(String::as_str).chain(terms).map(read).collect());
        let mut spared = 0;
        for (id, grains) in ["a", "ab", "ba", "bb", "éa"]
            .into_iter()
            .flat_map(|id| grains.map(|grains| (id, grains)))
        {
            for is_complete in [false, true] {
                let mut minion = Minion::bare(id);
                minion.grains = yaml::parse(grains.as_bytes(), Source::BUILT_IN)
                    .unwrap()
                    .as_map()
                    .unwrap()
                    .clone();
                minion.is_complete = is_complete;
                let candidates = block.candidates(&minion);
                for (_, entry) in
                    block.entries.values().enumerate().filter(|(at, _)| !candidates.contains(at))
                {
                    let verdict = entry.target.as_ref().unwrap().test(Subject {
                        id,
                        minion: &minion,
                        pillar: &Arc::default(),
                    });
                    assert_eq!(verdict, Verdict::No, "{} on {id} {grains}", entry.text);
                    spared += 1;
                }
            }
        }
        assert!(spared > 1000, "{spared}");
    }
}
