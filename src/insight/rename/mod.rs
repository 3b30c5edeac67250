//! `rename`: the edits that give a key another name, once it is proved that they change nothing else.

mod edits;
mod proof;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use super::uses::{Search, Uses, references_of};
use crate::diagnostic::Diagnostic;
use crate::fleet::references::{Certainty, References};
use crate::fleet::{Cx, Fleet};
use crate::open::Project;
use crate::project::Edited;
use crate::source::{EditedText, patch};
use crate::value::{KeyPath, Origin, Source};

/// A rename that is proved.
pub struct Rename {
    pub old: KeyPath,
    pub new: KeyPath,
    /// Sorted by path.
    pub files: Vec<RenamedFile>,
    /// The computed names, and the encrypted or absent files, that might hold the key and are left
    /// as they are.
    pub doubts: Vec<Diagnostic>,
    pub nodes_compared: usize,
}

pub struct RenamedFile {
    pub path: PathBuf,
    pub source: Source,
    pub text: EditedText,
}

/// Why there are no edits.
#[derive(Clone, Debug)]
pub struct Refusal {
    pub reason: Reason,
    pub cause: Box<Diagnostic>,
    /// See `Rename::doubts`. One of them is the likeliest cause of a proof that fails.
    pub doubts: Vec<Diagnostic>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    /// Nothing defines or reads the old key.
    NoSuchKey,
    /// The new name cannot stand in the place of the old one, or one of them is the tool's own.
    BadName,
    /// Something defines or reads the new key already.
    Taken,
    /// A place that must change cannot be edited.
    NotEditable,
    /// Some node would get other values, steps or files.
    Changes,
    /// The project does not open.
    Failed,
}

impl Rename {
    /// `old` and `new` are as the user typed them. They may differ only in their last step.
    pub fn of(project: &Project, old: &str, new: &str, cx: &mut Cx) -> Result<Self, Refusal> {
        let opened = project.open(cx)?;
        let fleet = &*opened.fleet;
        let references = references_of(fleet)?;
        let search = Search::new(references);
        let uses = Uses::typed(&search, old);
        let new = new_path(references, &uses.key, new)?;
        require_free(&search, &new)?;
        let files = edits::of(fleet, &search, &uses, &new)?;
        let mut rename =
            Self { doubts: doubts(&search, &uses), old: uses.key, new, files, nodes_compared: 0 };
        match rename.prove(project, fleet, cx) {
            Ok(()) => Ok(rename),
            Err(refusal) => Err(Refusal { doubts: rename.doubts, ..refusal }),
        }
    }

    /// A unified diff, for `git apply`.
    pub fn patch(&self) -> String {
        self.files.iter().map(|file| patch::unified(&file.source.name(), &file.text)).collect()
    }

    fn prove(&mut self, project: &Project, fleet: &dyn Fleet, cx: &mut Cx) -> Result<(), Refusal> {
        let mut contents: HashMap<PathBuf, Arc<[u8]>> = HashMap::new();
        for file in &self.files {
            contents.insert(file.path.clone(), file.text.result().into_bytes().into());
        }
        edits::add_links(references_of(fleet)?, &mut contents);
        let store = Edited { base: project.files.store().clone(), contents };
        let renamed = project.in_store(Arc::new(store));
        let proved = proof::compare(project, &renamed, self, cx)?;
        self.nodes_compared = proved.nodes;
        self.doubts.extend(proved.unread);
        Ok(())
    }
}

impl Reason {
    fn because(self, cause: Diagnostic) -> Refusal {
        Refusal { reason: self, cause: cause.into(), doubts: Vec::new() }
    }
}

impl From<Diagnostic> for Refusal {
    fn from(cause: Diagnostic) -> Self {
        Reason::Failed.because(cause)
    }
}

/// The name that is the last step of a path.
fn last_name(key: &KeyPath) -> &str {
    key.steps().last().map_or("", |name| name)
}

fn new_path(references: &dyn References, old: &KeyPath, typed: &str) -> Result<KeyPath, Refusal> {
    let refuse = |message: String| Err(Reason::BadName.because(Diagnostic::new(message)));
    let is_one_dotted_name = old.steps().len() == 1 && old.root().contains(['.', ':']);
    let new = if is_one_dotted_name { KeyPath::top(typed) } else { references.path_of(typed) };
    if new.parent() != old.parent() {
        return refuse(format!("{old} and {new} differ in more than their last name"));
    }
    let name = last_name(&new);
    if name.is_empty() || !name.chars().all(|it| it.is_alphanumeric() || "_-:.".contains(it)) {
        return refuse(format!("{new} is no name: it may have letters, digits, _, -, : and dots"));
    }
    for key in [old, &new].into_iter().filter(|key| key.parent().is_none()) {
        if let Some(why) = references.why_reserved(key.root()) {
            return refuse(format!("{key} {why}"));
        }
    }
    Ok(new)
}

/// Fails if anything defines the key, or reads it and would then find a value.
fn require_free(search: &Search, new: &KeyPath) -> Result<(), Refusal> {
    let taken = |at: Origin, verb: &str| {
        Err(Reason::Taken.because(Diagnostic::at(at, format!("{new} is {verb} here already"))))
    };
    let uses = Uses::among(&search.naming(new.root()), new.clone());
    if let Some(definition) = uses.definitions.first() {
        return taken(definition.at, "set");
    }
    let mut certain = uses.uses.iter().filter(|found| found.certainty == Certainty::Certain);
    match certain.find(|found| found.reference.path.len() >= new.steps().len()) {
        Some(found) => taken(found.spot.at, "read"),
        None => Ok(()),
    }
}

fn doubts(search: &Search, uses: &Uses) -> Vec<Diagnostic> {
    let key = &uses.key;
    let maybe = uses.uses.iter().filter(|found| found.certainty == Certainty::Maybe);
    let reads = maybe.map(|it| (it.spot.at, format!("this may read {key} without spelling it")));
    let files = search.naming(key.root());
    let setters = files.iter().flat_map(|file| {
        file.found.computed_definitions_of(key).map(|it| file.source.line(it.line))
    });
    let sets = setters.map(|at| (at, format!("this computes a name, and may set {key}")));
    let mut doubts: Vec<_> =
        reads.chain(sets).map(|(at, message)| Diagnostic::at(at, message).cannot_know()).collect();
    doubts.dedup();
    doubts.extend(uses.gaps());
    for file in files.iter().filter(|file| file.found.is_encrypted && !file.found.is_locked) {
        let spots = uses.definitions.iter().chain(uses.uses.iter().map(|found| &found.spot));
        if spots.into_iter().any(|spot| spot.path == file.path) {
            let message = format!("this encrypted file has {key}, and is not in the patch");
            doubts.push(Diagnostic::at(file.source.whole(), message).cannot_know());
        }
    }
    doubts
}
