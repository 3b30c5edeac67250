//! What the files that a node shares with other nodes give, worked out once for all of them.
//!
//! This changes no answer. Most keys are their strongest definition as it stands, and most others
//! merge and interpolate alike for every node. Any other key is left to each node to look up.

use std::sync::Arc;

use foldhash::HashSet;
use smallvec::SmallVec;

use super::Resolver;
use super::layers::OwnLayers;
use crate::diagnostic::{Diagnostic, Result};
use crate::hiera::data::DataFile;
use crate::hiera::key::DottedKey;
use crate::hiera::layer::{PathState, SearchedPath};
use crate::hiera::merge::{Merge, is_unknown};
use crate::project::BoundedMemo;
use crate::value::{Key, Map, Text, Value, merge};

/// How many keys a `SharedCache` may hold in all of its `SharedData`.
const MAX_SHARED_KEYS: usize = 1_000_000;
/// How many items a `SharedCache` may hold in its merged values.
const MAX_SHARED_MERGES: usize = 100_000;

/// The result of one combination of shared files.
#[derive(Default)]
pub struct SharedData {
    pub data: Arc<Map>,
    /// The keys that each node has to look up for itself. `data` has them as they are written.
    pub unsettled: Vec<Key>,
    /// The keys that a node has to look up again if a file of its own sets one of `interpolated`.
    pub interpolating: Vec<Key>,
    /// The top-level keys that were interpolated into `data`.
    pub interpolated: HashSet<Text>,
}

/// The files that one node reads, strongest first.
#[derive(Default)]
pub struct NodeFiles<'a> {
    levels: SmallVec<[SharedFiles<'a>; 8]>,
    /// The files whose paths hold the node's name.
    pub per_node: SmallVec<[&'a Arc<DataFile>; 2]>,
    has_unknown_paths: bool,
}

/// For each path of one level, its file if there is one and other nodes read it too.
type SharedFiles<'a> = SmallVec<[Option<&'a Arc<DataFile>>; 1]>;

/// What has been worked out under one table of `lookup_options`.
#[derive(Default)]
pub struct SharedCache {
    /// Without it, `vars --all` on 10,000 nodes takes 3.7 times as long.
    by_files: BoundedMemo<Layout, Arc<SharedData>, MAX_SHARED_KEYS>,
    /// Single keys, since combinations that differ in a file still have most definitions in common.
    /// Without it, `check` on 10,000 nodes takes 1.15 times as long.
    by_definitions: BoundedMemo<Layout, Value, MAX_SHARED_MERGES>,
    /// The same for manifests, whose lookups no option of the command line changes. Without it,
    /// `files --all` on 10,000 nodes takes 1.15 times as long.
    for_manifests: BoundedMemo<Layout, Value, MAX_SHARED_MERGES>,
}

/// Identifies a combination of files or of definitions. For each level it has the count of paths
/// (a lone one merges in its own way), and then an address or 0 for each path. The snapshot keeps
/// alive what the addresses stand for.
type Layout = SmallVec<[usize; 16]>;

impl<'a> NodeFiles<'a> {
    fn shared(&self) -> impl DoubleEndedIterator<Item = &'a Arc<DataFile>> {
        self.levels.iter().flatten().flatten().copied()
    }

    /// The layout of the part that `part_of` picks from each shared file.
    fn layout<T: 'a>(&self, part_of: impl Fn(&'a DataFile) -> Option<&'a T>) -> Layout {
        let mut layout = Layout::new();
        for level in &self.levels {
            layout.push(level.len());
            for file in level {
                let part = file.and_then(|file| part_of(file));
                layout.push(part.map_or(0, |part| std::ptr::from_ref(part).addr()));
            }
        }
        layout
    }

    /// The strongest shared definition of each key, as it is written.
    fn strongest_definitions(&self) -> Map {
        let mut weakest_first = self.shared().rev();
        let mut data = weakest_first.next().map(|file| Map::clone(&file.data)).unwrap_or_default();
        for file in weakest_first {
            merge::replace(&mut data, &file.data);
        }
        data
    }
}

impl Resolver<'_> {
    /// Reads every file of the layers.
    pub(super) fn node_files<'l>(&self, layers: &'l OwnLayers) -> Result<NodeFiles<'l>> {
        let mut files = NodeFiles::default();
        for level in layers.both().into_iter().flat_map(|layer| &layer.levels) {
            let mut shared = SharedFiles::new();
            for searched in &level.paths {
                let file = searched.target.file(&level.config, &self.hierarchy.files)?;
                if searched.target.is_shared {
                    shared.push(file);
                } else {
                    shared.push(None);
                    files.per_node.extend(file);
                }
                files.has_unknown_paths |=
                    matches!(searched.target.state, PathState::NeedsVariables(_));
            }
            files.levels.push(shared);
        }
        Ok(files)
    }

    /// The result of the node's shared files, and whether other nodes get this very one.
    pub(super) fn shared_data(
        &mut self,
        files: &NodeFiles,
        merge: Option<&Merge>,
    ) -> (Arc<SharedData>, bool) {
        if files.has_unknown_paths || self.notes.is_some() {
            // Each key has to report what it doubts, or what it used, so none is settled.
            let data = Arc::new(files.strongest_definitions());
            let unsettled = data.keys().cloned().collect();
            return (Arc::new(SharedData { data, unsettled, ..SharedData::default() }), false);
        }
        let layout = files.layout(Some);
        if let Some(known) = self.options.shared.by_files.get(&layout) {
            return (known, self.options.is_shared());
        }
        let settled = self.settle(files, merge);
        let size = settled.data.len() + settled.interpolated.len();
        let (kept, is_kept) = self.options.shared.by_files.offer(layout, Arc::new(settled), size);
        (kept, is_kept && self.options.is_shared())
    }

    /// Like `get` without a merge. Where that merges plain definitions in shared files, it is done
    /// once for all nodes that have those definitions.
    pub fn get_shared(&mut self, key: &DottedKey) -> Result<Option<Value>> {
        let Some(definitions) = self.plain_shared_definitions(key) else {
            return self.get(key, None);
        };
        if let Some(merged) = self.options.shared.for_manifests.get(&definitions) {
            return Ok(Some(merged));
        }
        let found = self.get(key, None)?;
        if let Some(merged) = found.as_ref().filter(|merged| !has_unknown(merged)) {
            let size = merged.children().count();
            self.options.shared.for_manifests.offer(definitions, merged.clone(), size);
        }
        Ok(found)
    }

    /// The layout of the key's definitions, if its result follows from that alone.
    fn plain_shared_definitions(&self, key: &DottedKey) -> Option<Layout> {
        if self.notes.is_some()
            || !key.steps.is_empty()
            || !self.options.is_shared()
            || self.hierarchy.may_have_module(&key.root)
        {
            return None;
        }
        let mut layout = Layout::new();
        let mut is_defined = false;
        for level in self.own_layers.both().into_iter().flat_map(|layer| &layer.levels) {
            layout.push(level.paths.len());
            for SearchedPath { target, .. } in &level.paths {
                if !target.could_be_written() {
                    return None;
                }
                let file = target.file(&level.config, &self.hierarchy.files).ok()?;
                match file.and_then(|file| file.get(&key.root)) {
                    None => layout.push(0),
                    Some(definition) if definition.is_plain && target.is_shared => {
                        layout.push(std::ptr::from_ref(definition.value).addr());
                        is_defined = true;
                    }
                    Some(_) => return None,
                }
            }
        }
        is_defined.then_some(layout)
    }

    /// Works out the result of the shared files, by looking up each key that needs it.
    fn settle(&mut self, files: &NodeFiles, merge: Option<&Merge>) -> SharedData {
        let mut data = files.strongest_definitions();
        let needs_lookup = self.which_need_lookup(&data, files, merge);
        let taken = &self.tables.taken;
        let mut unsettled = Vec::new();
        let mut interpolating = Vec::new();
        self.known.clear();
        self.interpolated = Some(HashSet::default());
        for ((key, value), needs_lookup) in data.iter_mut().zip(needs_lookup) {
            let (Key::Str(name), true) = (key, needs_lookup) else { continue };
            let definitions = files.layout(|file| file.data.get(key));
            if let Some(merged) = self.options.shared.by_definitions.get(&definitions) {
                *value = merged;
                continue;
            }
            // Each node has to report an error or an unknown part for itself.
            let found = self.find(&DottedKey::top(name.clone()), merge.or(taken.of(name)));
            let Some(found) = found.ok().flatten().filter(|found| !has_unknown(found)) else {
                unsettled.push(key.clone());
                continue;
            };
            let mut written = files.shared().filter_map(|file| file.get(name));
            if written.all(|definition| definition.is_plain) {
                let size = found.children().count();
                *value = self.options.shared.by_definitions.offer(definitions, found, size).0;
            } else {
                *value = found;
                interpolating.push(key.clone());
            }
        }
        // The node that did this work goes on as the others do.
        self.known.clear();
        let interpolated = self.interpolated.take().unwrap_or_default();
        SharedData { data: data.into(), unsettled, interpolating, interpolated }
    }

    /// For each entry of `data`, whether its result may be more than its strongest definition.
    fn which_need_lookup(&self, data: &Map, files: &NodeFiles, merge: Option<&Merge>) -> Vec<bool> {
        let is_taken =
            |key: &Key| key.as_str().is_some_and(|key| self.tables.taken.of(key).is_some());
        let mut needs_lookup: Vec<bool> =
            data.keys().map(|key| merge.is_some() || is_taken(key)).collect();
        for file in files.shared() {
            for key in self.options.special_keys(file, self.hierarchy).iter() {
                if let Some(index) = data.get_index_of(key) {
                    needs_lookup[index] = true;
                }
            }
        }
        needs_lookup
    }

    /// A lookup calls this where it meets what may differ between nodes: a variable, a per-node
    /// file, a private key or a module's data. While shared data is worked out, this fails, which
    /// leaves the key unsettled. Nobody sees the error.
    pub(super) fn leave_to_each_node(&self) -> Result<()> {
        if self.interpolated.is_some() {
            return Err(Diagnostic::new("this differs between nodes"));
        }
        Ok(())
    }
}

fn has_unknown(value: &Value) -> bool {
    value.exposed().any(&|inner| is_unknown(inner.exposed()))
}
