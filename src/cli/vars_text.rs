//! A node's data as text: a row for each key, in alphabetical order, with the place of its value.

use std::sync::Arc;

use super::style::{self, Cell, FAINT, PLACE, PLAIN, Paint, PaintedCell, cell};
use crate::format::write::text::inline_up_to;
use crate::project::BoundedMemo;
use crate::value::{Key, Kind, Map, NodeData, Secrets, Value};

/// A longer list or dictionary gets a row for each member.
const MAX_INLINE: usize = 48;
/// Past this many rows, what nodes share is painted again for each.
const MAX_KEPT_ROWS: usize = 500_000;

pub struct VarsWriter {
    paint: Paint,
    secrets: Secrets,
    /// How far the rows are indented.
    depth: usize,
    /// The rows of the data that nodes share, by its address. Without it, `vars --all` on 10,000
    /// nodes takes up to 3.2 times as long.
    shared: BoundedMemo<usize, Arc<SharedRows>, MAX_KEPT_ROWS>,
}

struct SharedRows {
    /// Sorted by key.
    entries: Vec<KeyRows>,
    /// Holding the data keeps its address from being used again.
    _data: Arc<Map>,
}

/// The rows of one top-level key.
struct KeyRows {
    key: Key,
    rows: Vec<Row>,
}

/// The name, the value and the place.
type Row = [PaintedCell; 3];

impl VarsWriter {
    pub fn new(paint: Paint, secrets: Secrets, depth: usize) -> Self {
        Self { paint, secrets, depth, shared: BoundedMemo::default() }
    }

    pub fn write(&self, data: &NodeData) -> String {
        let base = data.base();
        let paint_base = || {
            let entries = self.entries(base.iter());
            let size = entries.iter().map(|entry| entry.rows.len()).sum();
            (Arc::new(SharedRows { entries, _data: base.clone() }), size)
        };
        let (shared, _) = if data.has_shared_base() {
            self.shared.get_or_make(Arc::as_ptr(base).addr(), paint_base)
        } else {
            (paint_base().0, false)
        };
        let own = self.entries(data.own_keys().filter_map(|key| Some((key, data.get(key)?))));

        let entries = laid_over(&shared.entries, &own);
        style::lined_up(entries.iter().flat_map(|entry| &entry.rows).map(|row| &row[..]))
    }

    /// The rows of these keys, sorted by key.
    fn entries<'a>(&self, data: impl Iterator<Item = (&'a Key, &'a Value)>) -> Vec<KeyRows> {
        let mut entries = Vec::new();
        for (key, value) in data {
            let mut rows = Vec::new();
            self.add_rows(&mut rows, &key.text(), value, self.depth);
            entries.push(KeyRows { key: key.clone(), rows });
        }
        entries.sort_by(|a, b| a.key.text().cmp(&b.key.text()));
        entries
    }

    fn add_rows(&self, rows: &mut Vec<Row>, name: &str, value: &Value, depth: usize) {
        let name = cell(PLAIN, format!("{}{name}", "  ".repeat(depth)));
        let is_merged = value.any(&|piece| piece.origin.source != value.origin.source);
        let place = if is_merged { cell(FAINT, "merged") } else { cell(PLACE, value.origin) };
        let is_long = || inline_up_to(value, self.secrets, MAX_INLINE).len() > MAX_INLINE;
        let row = |shown: Cell| [&name, &shown, &place].map(|cell| self.paint.cell(cell));
        match &value.kind {
            Kind::Map(map) if is_merged || is_long() => {
                rows.push(row(cell(FAINT, format!("{{{}}}", map.len()))));
                for (key, inner) in map.iter() {
                    self.add_rows(rows, &key.text(), inner, depth + 1);
                }
            }
            Kind::List(items) if is_merged || is_long() => {
                rows.push(row(cell(FAINT, format!("[{}]", items.len()))));
                for (index, item) in items.iter().enumerate() {
                    self.add_rows(rows, &index.to_string(), item, depth + 1);
                }
            }
            _ => rows.push(row(style::value_cell(value, self.secrets))),
        }
    }
}

/// Merges two sorted lists. Where both have a key, the node's own rows hide the shared ones.
fn laid_over<'a>(shared: &'a [KeyRows], own: &'a [KeyRows]) -> Vec<&'a KeyRows> {
    let mut entries = Vec::with_capacity(shared.len() + own.len());
    let mut own = own.iter().peekable();
    for entry in shared {
        let mut is_hidden = false;
        // Keys such as `1` and `"1"` sort alike and are not the same.
        while let Some(earlier) = own.next_if(|own| own.key.text() <= entry.key.text()) {
            is_hidden |= earlier.key == entry.key;
            entries.push(earlier);
        }
        if !is_hidden {
            entries.push(entry);
        }
    }
    entries.extend(own);
    entries
}
