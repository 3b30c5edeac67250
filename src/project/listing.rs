//! What a directory holds.

use std::sync::OnceLock;

use crate::value::Text;

/// What is at a path, with links followed.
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

/// A directory's entries. A directory may have an entry for each node of the fleet.
#[derive(Debug)]
pub struct Listing {
    sorted: Vec<Entry>,
    /// An index of `sorted`, made when a name is first asked for.
    kinds: OnceLock<foldhash::HashMap<Text, Kind>>,
}

impl Listing {
    pub(super) fn new(mut entries: Vec<Entry>) -> Self {
        entries.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        Self { sorted: entries, kinds: OnceLock::new() }
    }

    /// The entries, in the byte order of their names.
    pub fn entries(&self) -> &[Entry] {
        &self.sorted
    }

    pub fn has_link(&self, name: &str) -> bool {
        let position = self.sorted.binary_search_by(|entry| entry.name.as_str().cmp(name));
        position.is_ok_and(|position| self.sorted[position].is_link)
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
