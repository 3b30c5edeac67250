//! Which top-level keys the project's code reads, from the references of all its files.

use foldhash::HashSet;

use crate::fleet::references::{FileReferences, Reference};
use crate::insight::uses::IndexedFile;
use crate::source::{HOLE, could_be};

/// A string with fewer letters around its holes could stand for too many keys to mean any.
const MIN_LETTERS: usize = 3;

#[derive(Default)]
pub struct Readers<'a> {
    /// The keys that are written out in a reference, or whose values have YAML anchors.
    named: HashSet<&'a str>,
    /// The strings that a wholly computed name could be.
    maybe_named: HashSet<&'a str>,
    /// The names that are computed in part. They have holes.
    patterns: HashSet<&'a str>,
    /// Some code computes all of a name, which it must take from one of the project's strings.
    takes_any_string: bool,
    /// Some code prints all of a node's data.
    reads_everything: bool,
}

impl<'a> Readers<'a> {
    pub fn of(files: &'a [IndexedFile]) -> Self {
        let mut readers = Self::default();
        for file in files {
            for reference in &file.found.references {
                readers.add(file, reference);
            }
            for (index, definition) in file.found.definitions.iter().enumerate() {
                if definition.is_anchored {
                    readers.named.insert(&file.found.top_of(index).name);
                }
            }
        }
        if readers.takes_any_string {
            for file in files {
                readers.add_strings(&file.found);
            }
        }
        readers
    }

    /// Whether a reference spells the key out.
    pub fn name(&self, key: &str) -> bool {
        self.named.contains(key)
    }

    pub fn may_read(&self, key: &str) -> bool {
        self.reads_everything
            || self.name(key)
            || self.maybe_named.contains(key)
            || self.patterns.iter().any(|pattern| could_be(pattern, key))
    }

    fn add(&mut self, file: &IndexedFile, reference: &'a Reference) {
        match reference.path.first() {
            // What is printed to find a fault is no reason to keep a key.
            None if is_for_debugging(file, reference) => {}
            None => self.reads_everything = true,
            Some(name) if !name.is_computed() => {
                self.named.insert(&name.text);
            }
            Some(name) if name.text.chars().all(|letter| letter == HOLE) => {
                self.takes_any_string = true;
            }
            Some(name) => {
                self.patterns.insert(&name.text);
            }
        }
    }

    fn add_strings(&mut self, file: &'a FileReferences) {
        let inner_keys =
            file.definitions.iter().filter(|it| it.parent.is_some()).map(|it| &it.name);
        let steps = file.references.iter().flat_map(|it| it.path.iter().skip(1)).map(|it| &it.text);
        for string in file.strings.iter().chain(inner_keys).chain(steps) {
            for name in string.split([':', '.']).chain([string.as_str()]) {
                if name.chars().filter(|letter| letter.is_alphanumeric()).count() >= MIN_LETTERS
                    || !name.contains(HOLE)
                {
                    let names = if name.contains(HOLE) {
                        &mut self.patterns
                    } else {
                        &mut self.maybe_named
                    };
                    names.insert(name);
                }
            }
        }
    }
}

fn is_for_debugging(file: &IndexedFile, reference: &Reference) -> bool {
    let mut sections = file.found.sections_at(reference.bytes.start);
    file.source.name().contains("debug") || sections.any(|it| it.label.starts_with("debug"))
}
