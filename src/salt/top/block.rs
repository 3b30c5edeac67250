//! A stretch of a top file's targets, with an index that finds the few that a minion may match.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::Fault;
use crate::diagnostic::Diagnostic;
use crate::python;
use crate::salt::minions::Minion;
use crate::salt::path;
use crate::salt::target::{Clue, MATCHERS, Nodegroups, Target, Verdict};
use crate::value::{Key, Kind, OrderedMap, Origin, Text, Value};

/// Fewer targets are simply all tested.
const MIN_INDEXED: usize = 8;

/// One target and its list.
pub struct Entry {
    pub text: Text,
    pub origin: Origin,
    pub matcher: Text,
    /// An error if Salt has no such matcher.
    pub target: Result<Target, Diagnostic>,
    pub order: i64,
    pub names: Vec<(Text, Origin)>,
    ignores_missing: bool,
}

pub struct Block {
    pub entries: OrderedMap<Text, Arc<Entry>>,
    /// The names under `ignore_missing`.
    excused: HashSet<Text>,
    index: Option<Box<Index>>,
}

/// Positions in the block, by what the targets there need of a minion.
#[derive(Default)]
struct Index {
    by_start: Affixes,
    by_end: Affixes,
    by_grain: HashMap<String, HashMap<String, Vec<usize>>>,
    unindexed: Vec<usize>,
}

#[derive(Default)]
struct Affixes {
    positions: HashMap<String, Vec<usize>>,
    lengths: Vec<usize>,
}

impl Entry {
    /// As `Pillar.merge_tops` reads it, with all that Python lets pass for a list.
    pub fn read(target: &Key, list: &Value, nodegroups: &Nodegroups) -> Result<Self, Fault> {
        let mut entry = Self {
            text: target.as_str().map_or_else(|| target.text().as_ref().into(), Text::from),
            origin: list.origin,
            matcher: arcstr::literal!("compound"),
            target: Ok(Target::Nobody),
            order: 0,
            names: Vec::new(),
            ignores_missing: false,
        };
        let no_list = || {
            Fault::void(
                list.origin,
                format!("the target {target} has {}, not a list", list.type_name()),
            )
        };
        for item in python::members(list).ok_or_else(no_list)?.iter() {
            if let Kind::Str(name) = &item.kind {
                entry.names.push((name.clone(), item.origin));
            }
            if let Some(matcher) = item.get("match") {
                entry.matcher = python::text(matcher).as_ref().into();
            }
            if let Some(order) = item.get("order") {
                let no_number = || {
                    Fault::void(
                        order.origin,
                        format!("order is {}, not a number", order.type_name()),
                    )
                };
                entry.order = order_of(order).ok_or_else(no_number)?;
            }
            entry.ignores_missing |= item.get("ignore_missing").is_some_and(python::is_true);
        }
        entry.target = match Target::of_matcher(&entry.matcher, &entry.text, ":", nodegroups) {
            Some(_) if target.as_str().is_none() => Ok(Target::Nobody),
            Some(target) => Ok(target),
            None => {
                Err(Diagnostic::at(list.origin, format!("there is no matcher {}", entry.matcher))
                    .suggesting(&entry.matcher, MATCHERS.iter().copied()))
            }
        };
        Ok(entry)
    }

    /// The same target as a compound expression, if one can say it.
    pub fn pattern(&self) -> Option<String> {
        let engine = match self.matcher.as_str() {
            "compound" => return Some(self.text.to_string()),
            "glob" => "",
            "pcre" => "E@",
            "list" => "L@",
            "grain" => "G@",
            "grain_pcre" => "P@",
            "pillar" => "I@",
            "pillar_pcre" => "J@",
            "ipcidr" => "S@",
            "nodegroup" => "N@",
            _ => return None,
        };
        (!self.text.contains(char::is_whitespace)).then(|| format!("{engine}{}", self.text))
    }
}

/// Python's `int`, with 0 for text that is no number; `None` where `int` refuses the type.
fn order_of(order: &Value) -> Option<i64> {
    match &order.kind {
        Kind::Int(number) => Some(*number),
        Kind::Bool(flag) => Some((*flag).into()),
        Kind::Float(number) => Some(*number as i64),
        Kind::BigInt(digits) => Some(if digits.starts_with('-') { i64::MIN } else { i64::MAX }),
        Kind::Str(text) => Some(text.trim().parse().unwrap_or(0)),
        Kind::Null | Kind::List(_) | Kind::Map(_) => None,
        _ => Some(0),
    }
}

impl Block {
    pub fn new(entries: Vec<Entry>) -> Self {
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

    pub fn is_large(&self) -> bool {
        self.index.is_some()
    }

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
    fn new(entries: &[Entry]) -> Self {
        let mut index = Self::default();
        for (position, entry) in entries.iter().enumerate() {
            let Some(clues) = entry.target.as_ref().ok().and_then(Target::clues) else {
                index.unindexed.push(position);
                continue;
            };
            for clue in clues {
                match clue {
                    Clue::IdStartsWith(start) => index.by_start.add(start, position),
                    Clue::IdEndsWith(end) => index.by_end.add(end, position),
                    Clue::Grain(name, value) => {
                        index
                            .by_grain
                            .entry(name.to_owned())
                            .or_default()
                            .entry(value.to_owned())
                            .or_default()
                            .push(position);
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
                None if minion.lacking(name) == Verdict::No => continue,
                None => None,
            };
            let is_plain = |item: &Value| Key::from_value(item).is_some();
            match items.filter(|items| items.iter().all(is_plain)) {
                Some(items) => {
                    found.extend(
                        items
                            .iter()
                            .filter_map(|item| by_value.get(&python::text(item).to_lowercase()))
                            .flatten(),
                    );
                }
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

    /// `cut` gives the id's affix of a length.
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
    use crate::salt::target::Subject;
    use crate::salt::yaml;
    use crate::value::Source;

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
            |text: &str| Entry::read(&text.into(), &list, &Nodegroups::default()).ok().unwrap();
        let block = Block::new(texts.iter().map(String::as_str).chain(terms).map(read).collect());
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
