//! Every key of a node: the fold that it shares with others, and the few that it looks up for itself.

use super::Run;
use crate::diagnostic::Result;
use crate::hiera::chain::{Chain, State};
use crate::hiera::key::DottedKey;
use crate::hiera::merge::Merge;
use crate::value::{Key, Patched, Value};

impl Run<'_> {
    /// Every key of the global and environment layers. One that fails is unknown.
    pub fn all(&mut self, merge: Option<&Merge>) -> Result<Patched> {
        let own = self.own.clone();
        let files = self.files(&own)?;
        let (fold, is_kept) = self.shared_fold(&files, merge);
        let mut data = if is_kept { Patched::over(fold.data.clone()) } else { fold.data.clone().into() };
        let personal = files.personal.iter().enumerate().rev().flat_map(|(rank, file)| {
            let weaker = &files.personal[rank + 1..];
            file.data.keys().filter(move |key| !weaker.iter().any(|file| file.data.contains_key(*key)))
        });
        let is_upset = personal.clone().filter_map(Key::as_str).any(|key| fold.interpolated.contains(key));
        let shared = fold.unsettled.iter().chain(fold.interpolating.iter().filter(|_| is_upset));
        for key in shared.filter(|key| !files.is_personal(key)).chain(personal) {
            if let Some(value) = self.entry(key, merge) {
                data.insert(key.clone(), value);
            }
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

    fn entry(&mut self, key: &Key, merge: Option<&Merge>) -> Option<Value> {
        let Key::Str(name) = key else { return self.strongest_definition(key) };
        let (dotted, merge) = (DottedKey::top(name.clone()), merge.or(self.hierarchy.taken_merges.get(name)));
        let value = self.get(&dotted, merge).unwrap_or_else(|error| {
            let origin = self.strongest_definition(key)?.origin;
            let reason = error.message.strip_prefix(&format!("{dotted}: ")).unwrap_or(&error.message);
            let unknown = Value::unknown(reason, origin);
            self.cx.gap(error.or_at(origin));
            Some(unknown)
        });
        self.note_key(&dotted, merge);
        value.or_else(|| self.strongest_definition(key))
    }

    /// As it is written.
    fn strongest_definition(&self, key: &Key) -> Option<Value> {
        let mut stops = self.own.iter().flat_map(Chain::stops);
        stops.find_map(|(tier, stop)| stop.spot.file(&tier.level, &self.hierarchy.files).ok()??.data.get(key)).cloned()
    }
}
