//! Many nodes' data as compact JSON. What they share is written once, and then copied.

use std::sync::Arc;

use super::json;
use crate::project::Shelf;
use crate::value::{Map, Patched, Piece, Secrets};

const MAX_KEPT_BYTES: usize = 32 << 20;

pub struct NodeWriter {
    secrets: Secrets,
    /// By the address of the dictionary.
    written: Shelf<usize, Arc<Written>, MAX_KEPT_BYTES>,
}

struct Written {
    /// Keeps its address from being used again.
    _map: Arc<Map>,
    /// Each entry with a comma after it.
    text: String,
    /// Of each entry, and of the end.
    offsets: Vec<usize>,
}

impl NodeWriter {
    pub fn new(secrets: Secrets) -> Self {
        Self { secrets, written: Shelf::default() }
    }

    pub fn write(&self, out: &mut String, data: &Patched) {
        if !data.has_shared_base() {
            return json::write(out, &data.whole().into(), self.secrets, json::Layout::Compact);
        }
        let base = self.written(data.base());
        out.reserve(base.text.len() + 128 * data.own_keys().len() + 2);
        out.push('{');
        for piece in data.pieces() {
            match piece {
                Piece::Base(entries) => {
                    out.push_str(&base.text[base.offsets[entries.start]..base.offsets[entries.end]])
                }
                Piece::Own(key, value) => {
                    json::write_entry(out, key, value, self.secrets);
                    out.push(',');
                }
            }
        }
        out.truncate(out.len() - usize::from(!data.is_empty()));
        out.push('}');
    }

    fn written(&self, map: &Arc<Map>) -> Arc<Written> {
        let write = || {
            let (mut text, mut offsets) = (String::with_capacity(map.len() * 48), Vec::with_capacity(map.len() + 1));
            offsets.push(0);
            for (key, value) in map.iter() {
                json::write_entry(&mut text, key, value, self.secrets);
                text.push(',');
                offsets.push(text.len());
            }
            text.shrink_to_fit();
            let size = text.len() + size_of_val(offsets.as_slice());
            (Arc::new(Written { _map: map.clone(), text, offsets }), size)
        };
        self.written.get_or_make(Arc::as_ptr(map).addr(), write).0
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value::patched::tests::{random_map, random_patched};

    #[test]
    fn copying_gives_the_text_of_writing() {
        let (mut dice, writer) = (fastrand::Rng::with_seed(4), NodeWriter::new(Secrets::Masked));
        let bases: Vec<_> = (0..20).map(|_| Arc::new(random_map(&mut dice, 2))).collect();
        for _ in 0..1000 {
            let (data, mut text) = (random_patched(&mut dice, &bases), String::new());
            writer.write(&mut text, &data);
            assert_eq!(text, json::to_string(&data.whole().into(), Secrets::Masked, json::Layout::Compact));
        }
    }
}
