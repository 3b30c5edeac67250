//! A record of the values that lose when a template merges dictionaries. Only a render that traces
//! keys has one. See `provenance`.

use std::cell::RefCell;

use super::Object;
use crate::value::{Key, Origin, Value};

/// How many replacements one render records.
const MAX_REPLACEMENTS: usize = 100_000;

thread_local! {
    /// The replacements so far, while someone is watching.
    static RECORD: RefCell<Option<Vec<Replacement>>> = const { RefCell::new(None) };
}

/// Says that under `key`, the value that is written at `winner` has taken the place of `loser`.
#[derive(Clone)]
pub struct Replacement {
    pub key: Key,
    pub winner: Origin,
    pub loser: Value,
}

/// Runs a render, and returns also what was replaced in it, in order.
pub fn watching_replacements<T>(work: impl FnOnce() -> T) -> (T, Vec<Replacement>) {
    let outer = RECORD.replace(Some(Vec::new()));
    let result = work();
    (result, RECORD.replace(outer).unwrap_or_default())
}

/// Records a replacement, if both values know where they are written.
pub(super) fn note(key: &Key, winner: &Object, loser: &Object) {
    let (Some(winner_at), Some(loser_at)) = (winner.written_at(), loser.written_at()) else {
        return;
    };
    let is_dictionary = |object: &Object| matches!(object.peek(), Ok((Object::Dict(_), _)));
    // Two dictionaries are as a rule merged, and their entries then tell who won.
    if winner_at == loser_at || is_dictionary(winner) && is_dictionary(loser) {
        return;
    }
    let has_room =
        RECORD.with_borrow(|it| it.as_ref().is_some_and(|it| it.len() < MAX_REPLACEMENTS));
    if has_room && let Ok(loser) = loser.to_value(loser_at) {
        let replacement = Replacement { key: key.clone(), winner: winner_at, loser };
        RECORD.with_borrow_mut(|record| record.get_or_insert_default().push(replacement));
    }
}

impl Object {
    /// This object, which a lookup under `key` has found and so gives in place of its `default`.
    pub fn in_place_of(self, default: Option<&Self>, key: Option<&Self>) -> Self {
        if let Some(default) = default.filter(|default| default.written_at().is_some())
            && let Some(Self::Str(key)) = key
        {
            note(&key.clone().into(), &self, default);
        }
        self
    }
}
