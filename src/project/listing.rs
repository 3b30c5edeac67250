//! What a directory holds.

use std::sync::OnceLock;

use crate::value::Text;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Missing,
    File,
    Directory,
    /// A link that leads nowhere, or round in a loop.
    Dangling,
    /// A pipe, socket or device: never opened.
    Special,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub name: Text,
    pub kind: Kind,
    pub is_link: bool,
}

/// A directory's entries. There may be one for each node.
#[derive(Debug)]
pub struct Listing {
    sorted: Vec<Entry>,
    kinds: OnceLock<foldhash::HashMap<Text, Kind>>,
}

impl Listing {
    pub(super) fn new(mut entries: Vec<Entry>) -> Self {
        entries.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        Self { sorted: entries, kinds: OnceLock::new() }
    }

    /// In byte order.
    pub fn entries(&self) -> &[Entry] {
        &self.sorted
    }

    pub fn kind(&self, name: &str) -> Kind {
        let index = || self.sorted.iter().map(|entry| (entry.name.clone(), entry.kind)).collect();
        self.kinds.get_or_init(index).get(name).copied().unwrap_or(Kind::Missing)
    }
}

impl PartialEq for Listing {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other) || self.sorted == other.sorted
    }
}
