//! Every key of a node: the data that it shares with other nodes, and the few keys that it looks up
//! for itself.

use super::Resolver;
use crate::diagnostic::{Diagnostic, Result};
use crate::hiera::key::DottedKey;
use crate::hiera::layer::PathState;
use crate::hiera::merge::Merge;
use crate::value::{Key, NodeData, OrderedSet, Value};

impl Resolver<'_> {
    /// Every key of the global and environment layers. A key whose lookup fails is unknown.
    pub fn all(&mut self, merge: Option<&Merge>) -> Result<NodeData> {
        let own = self.own_layers.clone();
        let files = self.node_files(&own)?;
        let (shared, is_kept) = self.shared_data(&files, merge);
        let mut data =
            if is_kept { NodeData::over(shared.data.clone()) } else { shared.data.clone().into() };

        let per_node: OrderedSet<&Key> =
            files.per_node.iter().rev().flat_map(|file| file.data.keys()).collect();
        let overrides_an_interpolated_key = per_node
            .iter()
            .filter_map(|key| key.as_str())
            .any(|key| shared.interpolated.contains(key));
        let stale = if overrides_an_interpolated_key { &shared.interpolating[..] } else { &[] };
        let of_shared_files = shared.unsettled.iter().chain(stale);
        let to_look_up =
            of_shared_files.filter(|key| !per_node.contains(key)).chain(per_node.iter().copied());
        for key in to_look_up {
            if let Some(value) = self.entry(key, merge) {
                data.insert(key.clone(), value);
            }
        }

        // A path with unknown variables may also lead to keys that are missing from this list.
        for (level, searched) in own.paths() {
            if let PathState::NeedsVariables(possible) = &searched.target.state
                && (possible.has_unreadable
                    || possible.keys.iter().any(|key| data.get(key).is_none()))
            {
                self.doubt(level, possible);
            }
        }
        Ok(data)
    }

    /// The value of one key in the listing. An error becomes a gap and an unknown value.
    fn entry(&mut self, key: &Key, merge: Option<&Merge>) -> Option<Value> {
        let Key::Str(name) = key else { return self.strongest_definition(key) };
        let dotted = DottedKey::top(name.clone());
        let merge = merge.or(self.tables.taken.of(name));
        let value = match self.find(&dotted, merge) {
            Ok(found) => found.inspect(|value| self.report_unknowns(value, &dotted)),
            Err(error) => self.failed_entry(key, &dotted, error),
        };
        self.note_key(&dotted, merge);
        value.or_else(|| self.strongest_definition(key))
    }

    /// As it is written.
    fn failed_entry(&mut self, key: &Key, dotted: &DottedKey, error: Diagnostic) -> Option<Value> {
        let at = self.strongest_definition(key)?.origin;
        let unknown = Value::unknown(&error.message, at);
        self.cx.gap(super::about(dotted, error).or_at(at));
        Some(unknown)
    }

    /// The key's value in the strongest file that has it, as it is written there.
    fn strongest_definition(&self, key: &Key) -> Option<Value> {
        self.own_layers.paths().find_map(|(level, searched)| {
            let file = searched.target.file(&level.config, &self.hierarchy.files).ok().flatten()?;
            file.data.get(key).cloned()
        })
    }
}
