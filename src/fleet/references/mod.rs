//! A capability: where the project's files use and define keys.
//!
//! Each system reads a file's syntax tree into [`FileReferences`], which is kept for as long as the
//! file has that content. So there is no index to rebuild: after an edit, one file is read again.

mod collector;
pub mod templates;

use std::ops::{Range, RangeInclusive};
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use collector::Collector;
use foldhash::HashSet;

use super::{Cx, NodeId};
use crate::diagnostic::{Diagnostic, Result};
use crate::project::Snapshot;
use crate::source::{HOLE, Spelling, could_be};
use crate::value::{KeyPath, Origin, Source, Text, Value};

pub trait References: Sync {
    /// The files that the paths and offsets refer to.
    fn snapshot(&self) -> &Snapshot;

    /// Every file that may use or define a key, each once.
    fn files(&self) -> Vec<PathBuf>;

    /// Whether `files` stopped at a limit.
    fn is_cut_short(&self) -> bool {
        false
    }

    /// What a file uses and defines. It is empty for a file that the tool does not read as code or
    /// data.
    fn of_file(&self, path: &Path) -> Arc<FileReferences>;

    /// Whether a file with these bytes could use or define the top-level key. It is far quicker
    /// than `of_file`, and errs towards yes.
    fn may_name(&self, bytes: &[u8], key: &str) -> bool;

    /// The path that the user means, unless a top-level key is spelled like all of it.
    fn path_of(&self, typed: &str) -> KeyPath {
        KeyPath::parse(typed)
    }

    /// The code that can run on a node.
    fn reached(&self, node: NodeId, cx: &mut Cx) -> Result<Reached>;

    /// Where code reads or passes the parameter that a top-level key sets: each file, with the bytes
    /// of the parameter's name.
    fn parameter_spellings(&self, _key: &str) -> Vec<(PathBuf, Range<usize>)> {
        Vec::new()
    }

    /// Why no key can be renamed from or to this top-level name, as the rest of a sentence.
    fn why_reserved(&self, _name: &str) -> Option<&'static str> {
        None
    }
}

/// The code that some nodes come to. Each origin is a line of a [`Section`].
#[derive(Default)]
pub struct Reached {
    pub running: HashSet<Origin>,
    /// A section that some other node runs is in both sets, and counts as running.
    pub skipped: HashSet<Origin>,
    /// The conditions that are evaluated, whatever they give.
    pub conditions: HashSet<Origin>,
    /// The files whose code runs, as far as none of its sections says otherwise.
    pub files: HashSet<Source>,
    /// A node's code could not be followed, so nothing can be ruled out.
    pub is_everything: bool,
}

impl Reached {
    /// What is reached where the code cannot be followed, for this cause.
    pub fn everything(cause: Diagnostic, cx: &mut Cx) -> Self {
        cx.gap(cause);
        Self { is_everything: true, ..Self::default() }
    }

    pub fn absorb(&mut self, other: Self) {
        self.running.extend(other.running);
        self.skipped.extend(other.skipped);
        self.conditions.extend(other.conditions);
        self.files.extend(other.files);
        self.is_everything |= other.is_everything;
    }
}

/// What one file says about keys. All offsets are bytes of the file.
#[derive(Debug, Default)]
pub struct FileReferences {
    /// In the order of the file.
    pub references: Vec<Reference>,
    /// In the order of the file, so a key comes before those inside it.
    pub definitions: Vec<Definition>,
    /// Further places that spell a key, and must change with it, though they do not ask for it.
    pub echoes: Vec<Reference>,
    /// Where it reads its own variables, if these carry values to steps.
    pub locals: Vec<Local>,
    /// The strings that a wholly computed name might come from. They may have holes.
    pub strings: Vec<Text>,
    /// The files that it has the tool read.
    pub named_files: Vec<NamedFile>,
    /// Its plays, tasks, classes, resources or states. One comes before those inside it.
    pub sections: Vec<Section>,
    /// Its templates that do not parse.
    pub faults: Vec<Diagnostic>,
    /// The file is encrypted as a whole, so the offsets are those of its decrypted text.
    pub is_encrypted: bool,
    /// No password opens it, so nothing can be told of it.
    pub is_locked: bool,
}

/// One place that reads a key.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reference {
    /// From the top-level key down. It is empty where all of the data is read.
    pub path: Vec<Name>,
    pub kind: Kind,
    /// From the path's first name to its last.
    pub bytes: Range<usize>,
    pub line: u32,
    /// The definition in whose value it stands, as an index into `definitions`.
    pub within: Option<usize>,
    /// The code has a way to go on without the key, such as a default.
    pub is_guarded: bool,
    /// It can see the names inside the value. A test cannot, nor a `set` whose name is followed.
    pub sees_inside: bool,
    pub call: Option<Call>,
    /// The [`Local`] that is made from it.
    pub assigned_to: Option<Text>,
}

/// One place that reads a variable which a file has set or imported.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Local {
    pub name: Text,
    pub bytes: Range<usize>,
    pub line: u32,
    /// The variable that is made from it in turn.
    pub assigned_to: Option<Text>,
}

/// The call of a function that asks for a key.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Call {
    pub function: Text,
    /// The merge that it asks for, if any. It is an unknown value if the call computes it.
    pub merge: Option<Value>,
}

/// One step of a reference's path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Name {
    /// It has a [`HOLE`] for each part that is computed.
    pub text: Text,
    /// Where it stands, if it is written out in one piece.
    pub bytes: Option<Range<usize>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A variable or a subscript in a template or a condition.
    Expression,
    /// An expression in a step's condition, which is read even if the step is then skipped.
    Condition,
    /// A string that a function, an argument or a target takes for a key. A hole in it may stand
    /// for several steps.
    Lookup,
    /// A parameter of a class. Only the last part of the key is written.
    Parameter,
    /// A word in code that could not be parsed, or that may never be rendered.
    Guess,
}

/// One key that a file sets, at any depth.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Definition {
    pub name: Text,
    /// The bytes of the name, without its quotes. An item of a list has none of its own.
    pub bytes: Range<usize>,
    pub line: u32,
    /// The key that holds this one, as an index into `definitions`.
    pub parent: Option<usize>,
    /// Its value has a YAML anchor, so aliases may use it.
    pub is_anchored: bool,
}

/// A step, or something that holds steps.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Section {
    /// What it is, as the code calls it: `template: Write the site`, `class ntp`.
    pub label: Text,
    pub bytes: Range<usize>,
    pub lines: RangeInclusive<u32>,
    /// The path of the file that it writes, as the code spells that.
    pub writes: Option<Text>,
}

/// A file that code has the tool read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NamedFile {
    /// The end of its path, with a [`HOLE`] for each part that is computed.
    pub name: Text,
    /// How the template is written. It is `None` for a file that is loaded or copied as it is.
    pub layout: Option<Arc<crate::jinja::Layout>>,
    /// An offset in the code that names it.
    pub offset: usize,
}

/// Whether a reference reads some key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Certainty {
    Certain,
    /// It computes a name, which might be that key.
    Maybe,
}

impl FileReferences {
    /// The whole path of the definition at this index.
    pub fn path_of(&self, definition: usize) -> KeyPath {
        let indexes = std::iter::successors(Some(definition), |it| self.definitions[*it].parent);
        let names: Vec<_> = indexes.map(|index| self.definitions[index].name.clone()).collect();
        names.into_iter().rev().collect()
    }

    /// The top-level key around the definition at this index.
    pub fn top_of(&self, definition: usize) -> &Definition {
        let mut top = &self.definitions[definition];
        while let Some(parent) = top.parent {
            top = &self.definitions[parent];
        }
        top
    }

    /// The definitions with a computed name on their path, which could be this key.
    pub fn computed_definitions_of<'a>(
        &'a self,
        key: &'a KeyPath,
    ) -> impl Iterator<Item = &'a Definition> {
        let could_be_it = |(index, definition): &(usize, &Definition)| {
            let fits = |path: KeyPath| {
                path != *key
                    && path.steps().len() == key.steps().len()
                    && path.steps().iter().zip(key.steps()).all(|(name, step)| could_be(name, step))
            };
            key.steps().last().is_some_and(|last| could_be(&definition.name, last))
                && fits(self.path_of(*index))
        };
        self.definitions.iter().enumerate().filter(could_be_it).map(|(_, definition)| definition)
    }

    /// The sections that an offset lies in, innermost first.
    pub fn sections_at(&self, offset: usize) -> impl Iterator<Item = &Section> {
        self.sections.iter().rev().filter(move |section| section.bytes.contains(&offset))
    }

    /// The definitions of exactly this key.
    pub fn definitions_of<'a>(&'a self, key: &'a KeyPath) -> impl Iterator<Item = &'a Definition> {
        let is_it = |(index, definition): &(usize, &Definition)| {
            key.steps().last() == Some(&definition.name) && self.path_of(*index) == *key
        };
        self.definitions.iter().enumerate().filter(is_it).map(|(_, definition)| definition)
    }
}

impl Reference {
    /// Whether it reads the key, a part of it, or a parent of it whole.
    pub fn reads(&self, key: &KeyPath) -> Option<Certainty> {
        let pairs = || self.path.iter().zip(key.steps());
        if pairs().all(|(name, step)| could_be(&name.text, step)) {
            let is_certain = self.kind != Kind::Guess
                && !self.path.is_empty()
                && pairs().all(|(name, _)| name.bytes.is_some());
            return Some(if is_certain { Certainty::Certain } else { Certainty::Maybe });
        }
        let spans_steps = self.kind == Kind::Lookup
            && self.path.len() < key.steps().len()
            && self.path.iter().any(Name::is_computed)
            && could_be(&self.joined("\n"), &key.steps().join("\n"));
        spans_steps.then_some(Certainty::Maybe)
    }

    /// The path as far as it is written out. It is empty if the top-level key is computed.
    pub fn known_path(&self) -> KeyPath {
        self.path.iter().take_while(|name| !name.is_computed()).map(|it| it.text.clone()).collect()
    }

    fn joined(&self, delimiter: &str) -> String {
        self.path.iter().map(|name| name.text.as_str()).collect::<Vec<_>>().join(delimiter)
    }
}

impl Name {
    pub fn is_computed(&self) -> bool {
        self.text.contains(HOLE)
    }
}

impl From<&Spelling> for Name {
    fn from(spelling: &Spelling) -> Self {
        Self { text: spelling.text().into(), bytes: spelling.bytes() }
    }
}

impl NamedFile {
    /// If this could be the file at that path, returns the directory in which the name starts.
    pub fn start_in<'p>(&self, path: &'p str) -> Option<&'p str> {
        let name = self.name.rsplit("../").next().unwrap_or_default();
        let name = name.trim_start_matches("./").trim_start_matches('/');
        // A hole that is a whole directory may be any directory, the project's own too.
        if let Some(rest) = name.strip_prefix(HOLE).and_then(|rest| rest.strip_prefix('/')) {
            return (could_be(name, path) || could_be(rest, path)).then_some("");
        }
        let mut starts = path.rmatch_indices('/').map(|(at, _)| at + 1).chain([0]);
        starts.find(|start| could_be(name, &path[*start..])).map(|start| &path[..start])
    }

    /// Whether some letter of the file's own name or of a directory is written out.
    pub fn is_specific(&self) -> bool {
        self.name.contains(char::is_alphanumeric)
    }
}

/// Whether the bytes hold the word.
pub fn holds(bytes: &[u8], word: &str) -> bool {
    memchr::memmem::find(bytes, word.as_bytes()).is_some()
}
