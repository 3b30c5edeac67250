//! Every key of a node. Most keys are their strongest definition as it stands, and most others
//! merge alike for all nodes with the same files; only the rest are looked up for each node.

use std::sync::Arc;

use super::Run;
use crate::diagnostic::Result;
use crate::hiera::chain::{Chain, State};
use crate::hiera::data::DataFile;
use crate::hiera::key::DottedKey;
use crate::hiera::merge::{Merge, is_unknown};
use crate::project::Shelf;
use crate::value::{Key, Map, Patched, Value, merge};

/// How many keys the folds under one set of `lookup_options` may hold in all.
const MAX_SHARED_KEYS: usize = 1_000_000;

/// By the addresses of the shared files, at their places in the hierarchy.
pub type Folds = Shelf<Vec<usize>, Arc<Fold>, MAX_SHARED_KEYS>;

/// What the files that a node shares with others give.
pub struct Fold {
    data: Arc<Map>,
    /// The keys that each node has to look up for itself.
    unsettled: Vec<Key>,
}

/// A node's files, strongest first.
#[derive(Default)]
struct Files<'a> {
    all: Vec<&'a Arc<DataFile>>,
    shared: Vec<&'a Arc<DataFile>>,
    personal: Vec<&'a Arc<DataFile>>,
    /// The key in `Folds`. A level's count of paths is part of it, since a lone one merges in its own way.
    layout: Vec<usize>,
    has_candidates: bool,
}

impl Files<'_> {
    fn is_personal(&self, key: &Key) -> bool {
        self.personal.iter().any(|file| file.data.contains_key(key))
    }

    /// The strongest of the shared definitions, as they are written.
    fn stacked(&self) -> Map {
        let Some((weakest, others)) = self.shared.split_last() else { return Map::default() };
        let mut data = Map::clone(&weakest.data);
        data.reserve_exact(others.iter().map(|file| file.data.len()).sum());
        others.iter().rev().for_each(|file| merge::replace(&mut data, &file.data));
        data
    }
}

impl Run<'_> {
    /// Every key of the global and environment layers. One that fails is unknown.
    pub fn all(&mut self, merge: Option<&Merge>) -> Result<Patched> {
        let own = self.own.clone();
        let mut files = self.files(&own)?;
        let (fold, is_kept) = if files.has_candidates || self.notes.is_some() {
            // Each key has to tell what it doubts, or what it used.
            let data = Arc::new(files.stacked());
            (Arc::new(Fold { unsettled: data.keys().cloned().collect(), data }), false)
        } else {
            let (table, layout) = (self.options.clone(), std::mem::take(&mut files.layout));
            let (fold, is_kept) = table.folds.get_or_make(layout, || {
                let fold = self.settle(&files, merge);
                let size = fold.data.len();
                (Arc::new(fold), size)
            });
            (fold, is_kept && table.is_shared())
        };
        let mut data = if is_kept { Patched::over(fold.data.clone()) } else { fold.data.clone().into() };
        let personal = files.personal.iter().enumerate().rev().flat_map(|(rank, file)| {
            let weaker = &files.personal[rank + 1..];
            file.data.keys().filter(move |key| !weaker.iter().any(|file| file.data.contains_key(*key)))
        });
        for key in fold.unsettled.iter().filter(|key| !files.is_personal(key)).chain(personal) {
            let Some(written) = files.all.iter().find_map(|file| file.data.get(key)) else { continue };
            let value = self.entry(key, written, merge);
            data.insert(key.clone(), value);
        }
        for (tier, stop) in own.iter().flat_map(Chain::stops) {
            if let State::Open(candidates) = &stop.spot.state
                && (candidates.is_opaque || candidates.keys.iter().any(|key| data.get(key).is_none()))
            {
                self.doubt(tier, candidates);
            }
        }
        Ok(data)
    }

    fn files<'c>(&self, chains: &'c [Chain; 2]) -> Result<Files<'c>> {
        let mut files = Files { layout: Vec::with_capacity(16), ..Files::default() };
        for tier in chains.iter().flat_map(|chain| &chain.tiers) {
            files.layout.push(tier.stops.len());
            for stop in &tier.stops {
                let file = stop.spot.file(&tier.level, &self.hierarchy.files)?;
                files.all.extend(file);
                if stop.spot.is_shared { &mut files.shared } else { &mut files.personal }.extend(file);
                files.layout.push(file.filter(|_| stop.spot.is_shared).map_or(0, |file| Arc::as_ptr(file).addr()));
                files.has_candidates |= matches!(stop.spot.state, State::Open(_));
            }
        }
        Ok(files)
    }

    /// Looks up the keys whose result is more than their definition, and the same for all who share the files.
    fn settle(&mut self, files: &Files, merge: Option<&Merge>) -> Fold {
        let (mut data, taken) = (files.stacked(), &self.hierarchy.taken_merges);
        let mut is_special = vec![merge.is_some(); data.len()];
        for file in &files.shared {
            let special = self.options.special_keys(file, self.hierarchy);
            special.iter().filter_map(|key| data.get_index_of(key)).for_each(|index| is_special[index] = true);
        }
        taken.keys().filter_map(|key| data.get_index_of(key.as_str())).for_each(|index| is_special[index] = true);
        let mut unsettled = Vec::new();
        for ((key, value), _) in data.iter_mut().zip(is_special).filter(|(_, is_special)| *is_special) {
            let Key::Str(name) = key else { continue };
            let is_alike = !files.is_personal(key)
                && !self.hierarchy.may_have_module(name)
                && files.shared.iter().filter_map(|file| file.get(name)).all(|definition| definition.is_plain);
            let found = is_alike.then(|| self.find(&DottedKey::top(name.clone()), merge.or(taken.get(name))));
            match found {
                Some(Ok(Some(found))) if !found.exposed().any(&|it| is_unknown(it.exposed())) => *value = found,
                _ => unsettled.push(key.clone()),
            }
        }
        data.shrink_to_fit();
        Fold { data: data.into(), unsettled }
    }

    /// `written` is the key's strongest definition.
    fn entry(&mut self, key: &Key, written: &Value, merge: Option<&Merge>) -> Value {
        let Key::Str(name) = key else { return written.clone() };
        let (key, merge) = (DottedKey::top(name.clone()), merge.or(self.hierarchy.taken_merges.get(name)));
        let value = self.get(&key, merge).unwrap_or_else(|error| {
            let reason = error.message.strip_prefix(&format!("{key}: ")).unwrap_or(&error.message);
            let unknown = Value::unknown(reason, written.origin);
            self.cx.gap(error.or_at(written.origin));
            Some(unknown)
        });
        self.note_key(&key, merge);
        value.unwrap_or_else(|| written.clone())
    }
}
