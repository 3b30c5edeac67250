//! Where a value was written: eight bytes that index one table of names for the whole process.
//!
//! A name keeps its number across reloads and revisions, so snapshots can share parsed files.

use std::fmt;
use std::sync::{LazyLock, PoisonError, RwLock};

use super::{OrderedSet, Text};

/// A file, or something else that gives data (`--extra-vars`, `vault secret/db`).
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Source(u32);

/// A line of a source. Every value has one, so it must stay small: `crate::source` has columns and
/// spans.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Origin {
    pub source: Source,
    /// Counts from 1; 0 where there is none. In a source without lines it is never shown, and
    /// may be used to tell that source's definitions apart.
    pub line: u32,
}

#[derive(PartialEq, Eq, Hash)]
struct Name {
    text: Text,
    is_file: bool,
    has_lines: bool,
}

static NAMES: LazyLock<RwLock<OrderedSet<Name>>> = LazyLock::new(|| {
    let built_in = Name { text: "built in".into(), is_file: false, has_lines: false };
    RwLock::new(OrderedSet::from_iter([built_in]))
});

impl Source {
    /// Stands for the tool itself.
    pub const BUILT_IN: Self = Self(0);

    /// A file, by its path as it is shown: relative to the project. `Snapshot::source` gives a path
    /// that form.
    pub fn file(path: &str) -> Self {
        Self::intern(Name { text: path.into(), is_file: true, has_lines: true })
    }

    /// A source that is no file and has no lines, such as an option or a server.
    pub fn named(label: &str) -> Self {
        Self::intern(Name { text: label.into(), is_file: false, has_lines: false })
    }

    /// A file that is not on this machine: it has lines, but nothing can open it.
    pub fn remote(label: &str) -> Self {
        Self::intern(Name { text: label.into(), is_file: false, has_lines: true })
    }

    fn intern(name: Name) -> Self {
        let index = NAMES.write().unwrap_or_else(PoisonError::into_inner).insert_full(name).0;
        Self(u32::try_from(index).expect("memory ends before four billion names"))
    }

    fn read_name<T>(self, read: impl FnOnce(&Name) -> T) -> T {
        read(&NAMES.read().unwrap_or_else(PoisonError::into_inner)[self.0 as usize])
    }

    pub fn name(self) -> Text {
        self.read_name(|name| name.text.clone())
    }

    pub fn is_file(self) -> bool {
        self.read_name(|name| name.is_file)
    }

    pub fn has_lines(self) -> bool {
        self.read_name(|name| name.has_lines)
    }

    pub fn line(self, line: u32) -> Origin {
        Origin { source: self, line }
    }

    /// The source as a whole, without a line.
    pub fn whole(self) -> Origin {
        self.line(0)
    }
}

impl Origin {
    pub const BUILT_IN: Self = Self { source: Source::BUILT_IN, line: 0 };

    /// Orders by file name, then line.
    pub fn sort_key(self) -> (Text, u32) {
        (self.source.name(), self.line)
    }
}

impl fmt::Display for Source {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(&self.name())
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.line > 0 && self.source.has_lines() {
            out.pad(&format!("{}:{}", self.source, self.line))
        } else {
            self.source.fmt(out)
        }
    }
}

impl fmt::Debug for Source {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}

impl fmt::Debug for Origin {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}
