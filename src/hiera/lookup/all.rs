//! Every key of a node: the fold that it shares with others, and the few that it looks up for itself.

use super::Run;
use crate::diagnostic::Result;
use crate::hiera::chain::{Chain, State};
use crate::hiera::key::DottedKey;
use crate::hiera::merge::Merge;
use crate::value::{Key, NodeData, OrderedSet, Value};

impl Run<'_> {
    /// Every key of the global and environment layers. One that fails is unknown.
    pub fn all(&mut self, merge: Option<&Merge>) -> Result<NodeData> {
        let own = self.own.clone();
        let files = self.files(&own)?;
        let (fold, is_kept) = self.shared_fold(&files, merge);
        let mut data =
            if is_kept { NodeData::over(fold.data.clone()) } else { fold.data.clone().into() };
        let personal: OrderedSet<&Key> =
            files.personal.iter().rev().flat_map(|file| file.data.keys()).collect();
        let is_upset = personal
            .iter()
            .filter_map(|key| key.as_str())
            .any(|key| fold.interpolated.contains(key));
        let shared = fold.unsettled.iter().chain(fold.interpolating.iter().filter(|_| is_upset));
        for key in shared.filter(|key| !personal.contains(key)).chain(personal.iter().copied()) {
            if let Some(value) = self.entry(key, merge) {
                data.insert(key.clone(), value);
            }
        }
        for (tier, stop) in own.iter().flat_map(Chain::stops) {
            if let State::Open(candidates) = &stop.spot.state
                && (candidates.is_opaque
                    || candidates.keys.iter().any(|key| data.get(key).is_none()))
            {
                self.doubt(tier, candidates);
            }
        }
        Ok(data)
    }

    fn entry(&mut self, key: &Key, merge: Option<&Merge>) -> Option<Value> {
        let Key::Str(name) = key else { return self.strongest_definition(key) };
        let dotted = DottedKey::top(name.clone());
        let merge = merge.or(self.tables.taken.of(name));
        let value = match self.find(&dotted, merge) {
            Ok(found) => found.inspect(|value| self.report_unknowns(value, &dotted)),
            Err(error) => self.strongest_definition(key).map(|written| {
                let unknown = Value::unknown(&error.message, written.origin);
                self.cx.gap(super::about(&dotted, error).or_at(written.origin));
                unknown
            }),
        };
        self.note_key(&dotted, merge);
        value.or_else(|| self.strongest_definition(key))
    }

    /// As it is written.
    fn strongest_definition(&self, key: &Key) -> Option<Value> {
        let mut stops = self.own.iter().flat_map(Chain::stops);
        stops
            .find_map(|(tier, stop)| {
                stop.spot.file(&tier.level, &self.hierarchy.files).ok()??.data.get(key)
            })
            .cloned()
    }
}
