//! What a system reports while it merges: the layers that it used, in their order, and why they
//! are in that order. Who won is then read off the origins in the merged value itself, so an
//! explanation cannot disagree with its value.

use std::collections::VecDeque;
use std::hash::{BuildHasher, Hash};
use std::sync::Arc;

use super::{Map, Origin, Source, Text, Value};

/// The record of how one node's data was merged.
#[derive(Clone, Default)]
pub struct Trace {
    /// Strongest first.
    layers: VecDeque<Layer>,
    /// Each note with the top-level key that it is about; `None` stands for every key.
    notes: Vec<(Option<Text>, Note)>,
    reason: Option<Arc<Reason>>,
}

/// Says why the first layer beats the second: "a child group beats its parent: web_eu is in web".
pub type Reason = dyn Fn(&Layer, &Layer) -> String + Send + Sync;

/// One file, or other source, at one place in a node's order of precedence.
#[derive(Clone, Debug)]
pub struct Layer {
    /// `host_vars`, `group_vars/web`, a Hiera level's name.
    pub name: Text,
    pub source: Source,
    pub content: Content,
    /// The name of the node's `NodeGroup` that brings this layer in.
    pub node_group: Option<Text>,
    /// The layer is consulted only for top-level keys that start with this (a Puppet module's).
    pub key_prefix: Option<Text>,
    /// A number that only the system interprets, so that its `Reason` can tell which layer this is.
    pub rank: usize,
    /// The layer holds defaults for any node (group `all`, role defaults, the last level, `'*'`).
    pub is_default: bool,
    /// Equal for the layers of one step of the merge, on any node: a tier, a level, a depth of
    /// includes. Within a stage, only their order tells layers apart.
    pub stage: u64,
}

#[derive(Clone, Debug)]
pub enum Content {
    /// What the layer sets. Secrets are wrapped as they are in the result.
    Data(Arc<Map>),
    NoFile,
    /// Why the layer was not read, as `explain` prints it: "needs role", "encrypted", "not
    /// allowed".
    Skipped(Text),
}

/// More about a key than its layers say.
#[derive(Clone, Debug)]
pub enum Note {
    /// The text as it is written, before rendering or interpolation; its origin says where.
    Raw(Value),
    /// A variable, fact or key that the text used, with its winner as the value's origin. `key`
    /// is set where it is a key of the same node, which the explorer can follow.
    Used { name: String, value: Option<Value>, key: Option<String> },
    /// The definition at this place shaped the result, though no piece of it is left (a knockout).
    TookPart(Origin),
    /// The merge rule, who takes the key, what could still change it at run time.
    Remark { text: String, at: Option<Origin> },
    /// Something that the answer rests on and that nobody stated.
    Assumed { text: String, at: Option<Origin> },
}

/// A number for `Layer::stage`, from whatever tells a system's stages apart.
pub fn stage(identity: impl Hash) -> u64 {
    foldhash::quality::FixedState::default().hash_one(identity)
}

impl Layer {
    pub fn new(name: impl Into<Text>, source: Source, content: Content) -> Self {
        Self {
            name: name.into(),
            source,
            content,
            node_group: None,
            key_prefix: None,
            rank: 0,
            is_default: false,
            stage: 0,
        }
    }

    pub fn data(&self) -> Option<&Arc<Map>> {
        match &self.content {
            Content::Data(data) => Some(data),
            _ => None,
        }
    }

    /// Whether the layer is consulted for this top-level key.
    pub fn serves(&self, key: &str) -> bool {
        self.key_prefix.as_ref().is_none_or(|prefix| key.starts_with(prefix.as_str()))
    }
}

impl Trace {
    /// Adds a layer that beats all so far.
    pub fn add_stronger(&mut self, layer: Layer) {
        self.layers.push_front(layer);
    }

    /// Adds a layer that loses to all so far.
    pub fn add_weaker(&mut self, layer: Layer) {
        self.layers.push_back(layer);
    }

    pub fn set_reason(
        &mut self,
        reason: impl Fn(&Layer, &Layer) -> String + Send + Sync + 'static,
    ) {
        self.reason = Some(Arc::new(reason));
    }

    /// A note on one top-level key.
    pub fn note(&mut self, key: impl Into<Text>, note: Note) {
        self.notes.push((Some(key.into()), note));
    }

    /// A note that holds for every key.
    pub fn note_all(&mut self, note: Note) {
        self.notes.push((None, note));
    }

    pub fn add_notes_of(&mut self, other: &Trace) {
        self.notes.extend_from_slice(&other.notes);
    }

    /// Strongest first.
    pub fn layers(&self) -> impl DoubleEndedIterator<Item = &Layer> {
        self.layers.iter()
    }

    /// The notes that hold for this top-level key.
    pub fn notes<'a>(&'a self, key: &'a str) -> impl Iterator<Item = &'a Note> {
        self.notes
            .iter()
            .filter(move |(about, _)| about.as_ref().is_none_or(|about| about == key))
            .map(|(_, note)| note)
    }

    /// Says why one layer beats another.
    pub fn why(&self, stronger: &Layer, weaker: &Layer) -> String {
        match &self.reason {
            Some(reason) => reason(stronger, weaker),
            None => format!("{} beats {}", stronger.name, weaker.name),
        }
    }
}
