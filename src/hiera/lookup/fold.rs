//! What the files that a node shares with others give, worked out once for all of them. Most keys
//! are their strongest definition as it stands, and most others merge and interpolate alike.

use std::sync::Arc;

use foldhash::HashSet;
use smallvec::SmallVec;

use super::Run;
use crate::diagnostic::{Diagnostic, Result};
use crate::hiera::chain::{Chain, State};
use crate::hiera::data::DataFile;
use crate::hiera::key::DottedKey;
use crate::hiera::merge::{Merge, is_unknown};
use crate::project::BoundedMemo;
use crate::value::{Key, Map, Text, Value, merge};

/// How many keys the folds under one set of `lookup_options` may hold in all.
const MAX_SHARED_KEYS: usize = 1_000_000;
const MAX_SHARED_MERGES: usize = 100_000;

/// For each level, its count of paths (a lone one merges in its own way), and an address or 0 for each path.
type Layout = SmallVec<[usize; 16]>;

/// Of one set of `lookup_options`. The snapshot keeps alive what the addresses stand for.
#[derive(Default)]
pub struct Folds {
    by_files: BoundedMemo<Layout, Arc<Fold>, MAX_SHARED_KEYS>,
    /// Folds that differ in a file still have most keys' definitions in common.
    by_definitions: BoundedMemo<Layout, Value, MAX_SHARED_MERGES>,
}

#[derive(Default)]
pub struct Fold {
    pub data: Arc<Map>,
    /// The keys that each node has to look up for itself.
    pub unsettled: Vec<Key>,
    /// Those that it has to look up if a file of its own has one of `interpolated`.
    pub interpolating: Vec<Key>,
    pub interpolated: HashSet<Text>,
}

/// What a level's paths lead to, where that is a file that others read too.
type Places<'a> = SmallVec<[Option<&'a Arc<DataFile>>; 1]>;

/// A node's files, strongest first.
pub struct Files<'a> {
    places: SmallVec<[Places<'a>; 8]>,
    pub personal: SmallVec<[&'a Arc<DataFile>; 2]>,
    has_candidates: bool,
}

impl<'a> Files<'a> {
    fn shared(&self) -> impl DoubleEndedIterator<Item = &'a Arc<DataFile>> {
        self.places.iter().flatten().flatten().copied()
    }

    fn layout<T>(&self, part: impl Fn(&'a DataFile) -> Option<&'a T>) -> Layout
    where
        T: 'a,
    {
        let address =
            |file: &Option<&'a Arc<DataFile>>| Some(std::ptr::from_ref(part((*file)?)?).addr());
        let mut layout = Layout::new();
        for level in &self.places {
            layout.push(level.len());
            level.iter().for_each(|file| layout.push(address(file).unwrap_or(0)));
        }
        layout
    }

    /// The strongest of the shared definitions, as they are written.
    fn stacked(&self) -> Map {
        let mut files = self.shared().rev();
        let mut data = files.next().map(|weakest| Map::clone(&weakest.data)).unwrap_or_default();
        files.for_each(|file| merge::replace(&mut data, &file.data));
        data
    }
}

impl Run<'_> {
    pub(super) fn files<'c>(&self, chains: &'c [Chain; 2]) -> Result<Files<'c>> {
        let mut files =
            Files { places: SmallVec::new(), personal: SmallVec::new(), has_candidates: false };
        for tier in chains.iter().flat_map(|chain| &chain.tiers) {
            let mut level = SmallVec::new();
            for stop in &tier.stops {
                let file = stop.spot.file(&tier.level, &self.hierarchy.files)?;
                level.push(file.filter(|_| stop.spot.is_shared));
                files.personal.extend(file.filter(|_| !stop.spot.is_shared));
                files.has_candidates |= matches!(stop.spot.state, State::Open(_));
            }
            files.places.push(level);
        }
        Ok(files)
    }

    /// With whether other nodes get this very fold.
    pub(super) fn shared_fold(
        &mut self,
        files: &Files,
        merge: Option<&Merge>,
    ) -> (Arc<Fold>, bool) {
        if files.has_candidates || self.notes.is_some() {
            // Each key has to tell what it doubts, or what it used.
            let data = Arc::new(files.stacked());
            return (
                Arc::new(Fold {
                    unsettled: data.keys().cloned().collect(),
                    data,
                    ..Fold::default()
                }),
                false,
            );
        }
        let layout = files.layout(Some);
        let (fold, is_kept) =
            self.options.folds.by_files.get(&layout).map(|known| (known, true)).unwrap_or_else(
                || {
                    let fold = self.settle(files, merge);
                    let size = fold.data.len() + fold.interpolated.len();
                    self.options.folds.by_files.offer(layout, Arc::new(fold), size)
                },
            );
        (fold, is_kept && self.options.is_shared())
    }

    /// Looks up the keys whose result is more than their definition.
    fn settle(&mut self, files: &Files, merge: Option<&Merge>) -> Fold {
        let mut data = files.stacked();
        let taken = &self.tables.taken;
        let is_taken = |key: &Key| key.as_str().is_some_and(|key| taken.of(key).is_some());
        let mut is_special: Vec<bool> =
            data.keys().map(|key| merge.is_some() || is_taken(key)).collect();
        for file in files.shared() {
            let special = self.options.special_keys(file, self.hierarchy);
            special
                .iter()
                .filter_map(|key| data.get_index_of(key))
                .for_each(|index| is_special[index] = true);
        }
        let mut fold = Fold::default();
        self.known.clear();
        self.interpolated = Some(HashSet::default());
        for ((key, value), _) in
            data.iter_mut().zip(is_special).filter(|(_, is_special)| *is_special)
        {
            let Key::Str(name) = key else { continue };
            let definitions = files.layout(|file| file.data.get(key));
            if let Some(merged) = self.options.folds.by_definitions.get(&definitions) {
                *value = merged;
                continue;
            }
            let found = self.find(&DottedKey::top(name.clone()), merge.or(taken.of(name))).ok();
            let Some(found) =
                found.flatten().filter(|it| !it.exposed().any(&|it| is_unknown(it.exposed())))
            else {
                fold.unsettled.push(key.clone());
                continue;
            };
            if files
                .shared()
                .filter_map(|file| file.get(name))
                .all(|definition| definition.is_plain)
            {
                let size = found.children().count();
                *value = self.options.folds.by_definitions.offer(definitions, found, size).0;
            } else {
                *value = found;
                fold.interpolating.push(key.clone());
            }
        }
        // The node that makes the fold goes on as the others do.
        self.known.clear();
        Fold {
            data: data.into(),
            interpolated: self.interpolated.take().unwrap_or_default(),
            ..fold
        }
    }

    /// Ends a lookup for a fold where it meets what its nodes need not share: a variable, a personal
    /// file, a private key or a module's data.
    pub(super) fn leave_to_each_node(&self) -> Result<()> {
        if self.interpolated.is_some() {
            Err(Diagnostic::new("this differs between nodes"))
        } else {
            Ok(())
        }
    }
}
