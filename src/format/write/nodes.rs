//! Many nodes' data as compact JSON. What they share is written once, and then pointed to.

use std::mem::Discriminant;
use std::ops::Range;
use std::sync::Arc;

use super::json;
use crate::project::BoundedMemo;
use crate::value::{Key, Kind, Map, NodeData, Secrets, Segment, Value};

const MAX_KEPT_BYTES: usize = 32 << 20;
const MAX_KEPT_ENTRIES: usize = 50_000;

pub struct NodeWriter {
    secrets: Secrets,
    /// By the address of the dictionary.
    written: BoundedMemo<usize, Arc<Written>, MAX_KEPT_BYTES>,
    /// Dictionaries that come from the same files have most entries in common.
    entries: BoundedMemo<Identity, Stretch, MAX_KEPT_ENTRIES>,
}

/// The addresses of a key and its value, or the value's bits. Equal ones are written alike, while they live.
type Identity = (usize, Discriminant<Kind>, u64);

type Stretch = (Arc<Written>, Range<usize>);

struct Written {
    /// Keeps its address from being used again.
    _map: Arc<Map>,
    /// Each entry with a comma after it.
    text: String,
    /// Of each entry, and of the end.
    offsets: Vec<usize>,
}

/// Text in which stretches of a shared text are left out, until it is printed.
pub struct NodeText {
    own: String,
    shared: Option<Arc<Written>>,
    /// Where in `own` each stretch belongs.
    stretches: Vec<(usize, Range<usize>)>,
}

impl From<String> for NodeText {
    fn from(own: String) -> Self {
        Self { own, shared: None, stretches: Vec::new() }
    }
}

impl NodeText {
    pub fn slices(&self) -> impl Iterator<Item = &str> {
        let (shared, mut done) = (self.shared.as_ref().map_or("", |shared| &shared.text), 0);
        let stretches = self.stretches.iter().cloned().chain([(self.own.len(), 0..0)]);
        let pairs = stretches.map(move |(at, stretch)| {
            [&self.own[std::mem::replace(&mut done, at)..at], &shared[stretch]]
        });
        pairs.flatten()
    }
}

impl NodeWriter {
    pub fn new(secrets: Secrets) -> Self {
        Self { secrets, written: BoundedMemo::default(), entries: BoundedMemo::default() }
    }

    /// `own` is the text before the data.
    pub fn write(&self, mut own: String, data: &NodeData) -> NodeText {
        if !data.has_shared_base() {
            json::write(&mut own, &data.whole().into(), self.secrets, json::Layout::Compact);
            return own.into();
        }
        let (base, mut stretches) = (self.written(data.base()), Vec::new());
        own.push('{');
        for (index, piece) in data.segments().into_iter().enumerate() {
            own.extend((index > 0).then_some(','));
            match piece {
                Segment::Base(entries) => {
                    stretches.push((
                        own.len(),
                        base.offsets[entries.start]..base.offsets[entries.end] - 1,
                    ));
                }
                Segment::Own(key, value) => json::write_entry(&mut own, key, value, self.secrets),
            }
        }
        own.push('}');
        NodeText { own, shared: Some(base), stretches }
    }

    fn written(&self, map: &Arc<Map>) -> Arc<Written> {
        let mut new = Vec::new();
        let (written, is_kept) = self.written.get_or_make(Arc::as_ptr(map).addr(), || {
            let (mut text, mut offsets) =
                (String::with_capacity(map.len() * 48), Vec::with_capacity(map.len() + 1));
            offsets.push(0);
            for (key, value) in map.iter() {
                let (identity, start) = (identity(key, value), text.len());
                if let Some((other, range)) =
                    identity.and_then(|identity| self.entries.find(&identity))
                {
                    text.push_str(&other.text[range.clone()]);
                } else {
                    json::write_entry(&mut text, key, value, self.secrets);
                    text.push(',');
                    new.extend(identity.map(|identity| (identity, start..text.len())));
                }
                offsets.push(text.len());
            }
            text.shrink_to_fit();
            let size = text.len() + size_of_val(offsets.as_slice());
            (Arc::new(Written { _map: map.clone(), text, offsets }), size)
        });
        if is_kept {
            for (identity, range) in new {
                self.entries.offer(identity, (written.clone(), range), 0);
            }
        }
        written
    }
}

fn identity(key: &Key, value: &Value) -> Option<Identity> {
    let bits = match &value.kind {
        Kind::Bool(flag) => u64::from(*flag),
        Kind::Int(number) => number.cast_unsigned(),
        Kind::Str(text) => text.as_ptr().addr() as u64,
        Kind::List(items) => Arc::as_ptr(items).addr() as u64,
        Kind::Map(map) => Arc::as_ptr(map).addr() as u64,
        _ => return None,
    };
    Some((key.as_str()?.as_ptr().addr(), std::mem::discriminant(&value.kind), bits))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value::node_data::tests::{random_map, random_patched};

    #[test]
    fn sharing_changes_no_text() {
        let (mut dice, writer) = (fastrand::Rng::with_seed(4), NodeWriter::new(Secrets::Masked));
        let files: Vec<_> = (0..20).map(|_| random_map(&mut dice, 2)).collect();
        let bases: Vec<Arc<Map>> = (0..100)
            .map(|_| {
                Arc::new((0..2).flat_map(|_| files[dice.usize(..files.len())].clone()).collect())
            })
            .collect();
        for _ in 0..1000 {
            let data = random_patched(&mut dice, &bases);
            let text: String = writer.write(String::new(), &data).slices().collect();
            assert_eq!(
                text,
                json::to_string(&data.whole().into(), Secrets::Masked, json::Layout::Compact)
            );
        }
    }
}
