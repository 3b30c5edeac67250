//! The changes that the nodes' data does not show: those in a `DataVariant`, and those in an
//! `UnlistedFile`.

use indexmap::IndexSet;

use super::{NodePair, Question, Sides};
use crate::diagnostic::Result;
use crate::fleet::{Cx, DataVariant, Fleet, Lookup, NodeId, UnlistedFile};
use crate::insight::leaves::{Comparer, Difference, differences};
use crate::value::{Key, KeyPath, Map, OrderedMap};

pub struct HiddenChanges<'a> {
    question: Question<'a>,
    /// The variants that both sides have.
    variants: Vec<Sides<Box<dyn DataVariant + 'a>>>,
    /// The top-level keys whose definition in an unlisted file is edited.
    edited_keys: IndexSet<Key>,
    comparer: Comparer,
}

impl<'a> HiddenChanges<'a> {
    /// Finds what is edited. If it is not known which nodes read an edited file, that is a gap in
    /// `cx`.
    pub fn new(question: Question<'a>, cx: &mut Cx) -> Self {
        let mut old_variants = question.old.data_variants();
        let mut variants = Vec::new();
        for new in question.new.data_variants() {
            if let Some(index) = old_variants.iter().position(|old| old.name() == new.name()) {
                variants.push(Sides { old: old_variants.swap_remove(index), new });
            }
        }

        let by_source = |fleet: &dyn Fleet| -> OrderedMap<_, UnlistedFile> {
            fleet
                .unlisted_files(question.changed)
                .into_iter()
                .map(|file| (file.source, file))
                .collect()
        };
        let old_files = by_source(question.old);
        let new_files = by_source(question.new);
        let mut edited_keys = IndexSet::new();
        for (own, others) in [(&new_files, &old_files), (&old_files, &new_files)] {
            for file in own.values() {
                let keys = edited_in(file, others.get(&file.source));
                match &file.doubt {
                    Some(doubt) if !keys.is_empty() => cx.gap(doubt.clone()),
                    _ => edited_keys.extend(keys.into_iter().cloned()),
                }
            }
        }
        Self { question, variants, edited_keys, comparer: Comparer::default() }
    }

    /// Adds what else changes on a node to `found`, which holds the differences of its data.
    pub fn add_to(&self, found: &mut Vec<Difference>, pair: NodePair, cx: &mut Cx) -> Result<()> {
        if !self.edited_keys.is_empty() {
            let before = self.edited_values(self.question.old, pair.old, cx);
            let after = self.edited_values(self.question.new, pair.new, cx);
            // Where only one side's data has the key, the value that stands in for it tells more.
            found.retain(|difference| {
                !self.edited_keys.contains(&Key::from(difference.path.root()))
            });
            found.extend(differences(&before.into(), &after.into()));
        }
        for Sides { old, new } in &self.variants {
            let mut others = self.comparer.differences(&old.data(pair.old)?, &new.data(pair.new)?);
            let is_covered = |key: &str| old.covers(key) && new.covers(key);
            others.retain(|other| {
                is_covered(other.path.root()) && self.question.keys.passes(&other.path)
            });
            let listed_paths: foldhash::HashSet<_> =
                found.iter().map(|listed| listed.path.clone()).collect();
            let listed_keys: foldhash::HashSet<_> =
                listed_paths.iter().map(KeyPath::root).collect();
            for other in others.into_iter().filter(|other| !listed_paths.contains(&other.path)) {
                match new.doubt(other.path.root()) {
                    // The key is reported as changed anyway, so the doubt hides nothing.
                    Some(_) if listed_keys.contains(other.path.root()) => {}
                    Some(doubt) => cx.gap(doubt),
                    None => found.push(other),
                }
            }
        }
        Ok(())
    }

    /// Looks up each edited key. One that fails is a gap, as it is in a node's data.
    fn edited_values(&self, fleet: &dyn Fleet, node: NodeId, cx: &mut Cx) -> Map {
        let mut values = Map::default();
        for key in &self.edited_keys {
            match fleet.lookup(node, &key.text(), cx) {
                Ok(Lookup { value: Some(value), .. }) => {
                    values.insert(key.clone(), value);
                }
                Ok(_) => {}
                Err(error) => cx.gap(error),
            }
        }
        values
    }
}

/// The keys of a file that the other side's version of it does not give alike.
fn edited_in<'f>(file: &'f UnlistedFile, other: Option<&UnlistedFile>) -> Vec<&'f Key> {
    let comparable =
        other.filter(|other| other.options == file.options && other.setup == file.setup);
    let is_edited =
        |key: &&Key| comparable.is_none_or(|other| other.data.get(*key) != file.data.get(*key));
    file.data.keys().filter(is_edited).collect()
}
