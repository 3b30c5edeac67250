//! Many nodes' data as compact JSON. What they share is written once, and then pointed to.

use std::ops::Range;
use std::sync::Arc;

use super::json;
use crate::project::BoundedMemo;
use crate::value::{Map, NodeData, Secrets, Segment};

const MAX_KEPT_BYTES: usize = 32 << 20;
/// A guess, to spare a text most of its growing.
const BYTES_PER_ENTRY: usize = 48;

pub struct NodeWriter {
    secrets: Secrets,
    /// The text of each shared base, by the base's address. Without it, `vars --all --json` on
    /// 10,000 Ansible hosts takes twice as long.
    bases: BoundedMemo<usize, Arc<BaseText>, MAX_KEPT_BYTES>,
}

/// The entries of a dictionary that many nodes share, as JSON.
struct BaseText {
    /// Keeps the dictionary's address from being used again.
    _map: Arc<Map>,
    /// Each entry, with a comma after it.
    text: String,
    /// Where each entry starts in `text`, and where the last one ends.
    offsets: Vec<usize>,
}

/// One node's JSON. The parts that come from its shared base are not copied until it is printed.
pub struct NodeText {
    own: String,
    base: Option<Arc<BaseText>>,
    insertions: Vec<Insertion>,
}

/// A part of the base's text that belongs in a node's own.
struct Insertion {
    /// An offset into `NodeText::own`.
    at: usize,
    base_bytes: Range<usize>,
}

impl From<String> for NodeText {
    fn from(own: String) -> Self {
        Self { own, base: None, insertions: Vec::new() }
    }
}

impl NodeText {
    /// The whole text, in pieces.
    pub fn slices(&self) -> impl Iterator<Item = &str> {
        let base = self.base.as_ref().map_or("", |base| &base.text);
        let last = self.insertions.last().map_or(0, |insertion| insertion.at);
        let mut printed = 0;
        let pairs = self.insertions.iter().flat_map(move |insertion| {
            let before = &self.own[printed..insertion.at];
            printed = insertion.at;
            [before, &base[insertion.base_bytes.clone()]]
        });
        pairs.chain([&self.own[last..]])
    }
}

impl NodeWriter {
    pub fn new(secrets: Secrets) -> Self {
        Self { secrets, bases: BoundedMemo::default() }
    }

    /// Appends the data to `own`, which is the text that goes before it.
    pub fn write(&self, mut own: String, data: &NodeData) -> NodeText {
        if !data.has_shared_base() {
            json::write(&mut own, &data.whole().into(), self.secrets, json::Layout::Compact);
            return own.into();
        }
        let base = self.base_text(data.base());
        let mut insertions = Vec::new();
        own.push('{');
        for (index, segment) in data.segments().into_iter().enumerate() {
            if index > 0 {
                own.push(',');
            }
            match segment {
                Segment::Base(entries) => {
                    // The comma after the last of the entries stays behind.
                    let base_bytes = base.offsets[entries.start]..base.offsets[entries.end] - 1;
                    insertions.push(Insertion { at: own.len(), base_bytes });
                }
                Segment::Own(key, value) => json::write_entry(&mut own, key, value, self.secrets),
            }
        }
        own.push('}');
        NodeText { own, base: Some(base), insertions }
    }

    fn base_text(&self, map: &Arc<Map>) -> Arc<BaseText> {
        let (text, _) = self.bases.get_or_make(Arc::as_ptr(map).addr(), || {
            let base = BaseText::of(map, self.secrets);
            let size = base.text.len() + size_of_val(base.offsets.as_slice());
            (Arc::new(base), size)
        });
        text
    }
}

impl BaseText {
    fn of(map: &Arc<Map>, secrets: Secrets) -> Self {
        let mut text = String::with_capacity(map.len() * BYTES_PER_ENTRY);
        let mut offsets = Vec::with_capacity(map.len() + 1);
        offsets.push(0);
        for (key, value) in map.iter() {
            json::write_entry(&mut text, key, value, secrets);
            text.push(',');
            offsets.push(text.len());
        }
        text.shrink_to_fit();
        Self { _map: map.clone(), text, offsets }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value::node_data::tests::{random_map, random_node_data};

    #[test]
    fn sharing_changes_no_text() {
        let mut dice = fastrand::Rng::with_seed(4);
        let writer = NodeWriter::new(Secrets::Masked);
        let files: Vec<_> = (0..20).map(|_| random_map(&mut dice, 2)).collect();
        let bases: Vec<Arc<Map>> = (0..100)
            .map(|_| {
                Arc::new((0..2).flat_map(|_| files[dice.usize(..files.len())].clone()).collect())
            })
            .collect();
        for _ in 0..1000 {
            let data = random_node_data(&mut dice, &bases);
            let text: String = writer.write(String::new(), &data).slices().collect();
            assert_eq!(
                text,
                json::to_string(&data.whole().into(), Secrets::Masked, json::Layout::Compact)
            );
        }
    }
}
