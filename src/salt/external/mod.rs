//! External pillars (`ext_pillar`), and the renderers that need a program: `gpg` and `py`.
//!
//! A source is one function of a [`Call`]. It returns its data or fails; consent, caching and time
//! limits are `outside`'s, and merging and reporting happen here.

mod arguments;
mod call;
mod certificates;
mod command;
mod consul;
mod etcd;
mod file_tree;
mod git;
mod gpg;
mod http;
mod nodegroups;
mod profile;
mod python;
mod record;
mod sql;
mod stack;
mod vault;
mod vault_paths;
mod veils;

use std::path::PathBuf;
use std::sync::Arc;

use arguments::Arguments;
use call::{Call, Reply, Result, Trouble, cannot_know, fail};
pub use gpg::{decrypt_text, has_message, render_gpg};
pub use python::render_python;
use record::Record;

use super::Job;
use super::master::Master;
use super::merge::Part;
use super::minions::{Minion, Minions};
use crate::diagnostic::Diagnostic;
use crate::fleet::{Cx, SourceState, SourceStatus};
use crate::outside::side_by_side;
use crate::value::{Key, Map, NodeData, Text, Value};

type Ask = fn(&mut Call) -> Result<Part>;

/// Whether a source can be asked before those that precede it have answered.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Turn {
    Any,
    /// It reads the pillar so far, or waits for nothing.
    Own,
}

static BUILT_IN: [(&str, Ask, Turn); 15] = [
    ("cmd_json", command::ask_json, Turn::Any),
    ("cmd_yaml", command::ask_yaml, Turn::Any),
    ("consul", consul::ask, Turn::Any),
    ("etcd", etcd::ask, Turn::Any),
    ("file_tree", file_tree::ask, Turn::Own),
    ("git", git::ask, Turn::Any),
    ("gpg", gpg::ask, Turn::Own),
    ("http_json", http::ask_json, Turn::Any),
    ("http_yaml", http::ask_yaml, Turn::Any),
    ("mysql", sql::ask_mysql, Turn::Any),
    ("nodegroups", nodegroups::ask, Turn::Own),
    ("postgres", sql::ask_postgres, Turn::Any),
    ("sqlite3", sql::ask_sqlite, Turn::Any),
    ("stack", stack::ask, Turn::Own),
    ("vault", vault::ask, Turn::Any),
];

#[derive(Default)]
pub struct Externals {
    entries: Vec<Entry>,
    malformed: Vec<Diagnostic>,
}

/// One `NAME: ARGUMENTS` of `ext_pillar`, and what its minions share.
struct Entry {
    name: Text,
    /// `ext:2:vault`
    node_group: Text,
    arguments: Value,
    ask: Ask,
    turn: Turn,
    record: Record,
    readings: call::Readings,
    mounts: vault::Mounts,
    trees: git::Trees,
}

impl Externals {
    pub fn new(master: &Master) -> Self {
        let mut this = Self::default();
        let Some(option) = master.option("ext_pillar").filter(|option| !option.is_null()) else {
            return this;
        };
        let malformed = |value: &Value, wanted: &str| {
            Diagnostic::at(
                value.origin,
                format!("ext_pillar is malformed: expected {wanted}, not {}", value.type_name()),
            )
        };
        if option.as_list().is_none() {
            this.malformed.push(malformed(option, "a list"));
        }
        let excluded = || master.option("exclude_ext_pillar").into_iter().flat_map(Value::children);
        for (index, item) in option.as_list().unwrap_or_default().iter().enumerate() {
            let Some(named) = item.as_map() else {
                this.malformed.push(malformed(item, "NAME: ARGUMENTS"));
                continue;
            };
            // Salt looks at an item's first name only.
            if !named
                .keys()
                .next()
                .is_some_and(|first| excluded().any(|name| name.as_str() == first.as_str()))
            {
                this.entries.extend(
                    named
                        .iter()
                        .map(|(name, arguments)| Entry::new(master, index + 1, name, arguments)),
                );
            }
        }
        this
    }

    /// Each source in order, merged over `so_far`.
    pub fn apply(&self, master: &Master, minion: &Minion, mut so_far: Part, cx: &mut Cx) -> Part {
        cx.gaps.extend(self.malformed.iter().cloned());
        let (is_tracing, trial) = (cx.trace().is_some(), cx.trial().cloned());
        let ask = |entry: &Entry, pillar: &Arc<Map>| {
            let cx = trial.clone().map_or_else(Cx::default, Cx::trying);
            Call::new(Job { master, minion, pillar }, entry, cx, is_tracing).run()
        };
        let is_early = |entry: &&Entry| entry.turn == Turn::Any && entry.record.may_wait();
        let early: Vec<&Entry> = self.entries.iter().filter(is_early).collect();
        let at_first = if early.is_empty() { Arc::default() } else { so_far.data.whole() };
        let replies = side_by_side(&early, |entry| ask(entry, &at_first));
        let mut early = early.into_iter().zip(replies).peekable();
        for entry in &self.entries {
            let ready = early.next_if(|(asked, _)| std::ptr::eq(*asked, entry));
            let reply: Reply =
                ready.map_or_else(|| ask(entry, &so_far.data.whole()), |(_, reply)| reply);
            cx.absorb(&reply.cx);
            if let Some(trace) = cx.trace() {
                reply.layers.into_iter().for_each(|layer| trace.add_stronger(layer));
                reply.notes.into_iter().for_each(|(key, note)| trace.note(key, note));
            }
            if let Some(changed) = reply.changed_pillar {
                so_far = so_far.with_data(changed);
            }
            so_far = master.folds.merge(vec![so_far, reply.part]);
        }
        so_far
    }

    /// `decrypt_pillar`, which comes after all merging.
    pub fn decrypt(&self, master: &Master, pillar: NodeData, cx: &mut Cx) -> NodeData {
        gpg::decrypt_listed(master, pillar, cx)
    }

    /// What the sources keep for single minions: each file of a stack that is picked by an id, and each
    /// directory of a `file_tree` whose minion is not among these.
    pub fn per_minion_files(&self, master: &Master, minions: &Minions) -> Vec<PathBuf> {
        let mut paths = Vec::new();
        for entry in &self.entries {
            match entry.name.as_str() {
                "stack" => paths.extend(stack::per_minion_files(master, &entry.arguments)),
                "file_tree" => {
                    paths.extend(file_tree::other_hosts(master, &entry.arguments, minions))
                }
                _ => {}
            }
        }
        paths
    }

    /// `ext:1:vault`, in order.
    pub fn names(&self) -> Vec<Text> {
        self.entries.iter().map(|entry| entry.node_group.clone()).collect()
    }

    pub fn statuses(&self) -> Vec<SourceStatus> {
        let malformed = self.malformed.iter().map(|fault| SourceStatus {
            origin: fault.origin,
            ..SourceStatus::new("ext_pillar", "malformed", SourceState::Failed(fault.clone()))
        });
        self.entries.iter().map(|entry| entry.record.status(entry)).chain(malformed).collect()
    }
}

impl Entry {
    fn new(master: &Master, position: usize, name: &Key, arguments: &Value) -> Self {
        let name: Text = name.text().as_ref().into();
        // Salt's loader looks at the project's modules before its own.
        let built_in = BUILT_IN
            .iter()
            .find(|(known, ..)| *known == name && !python::has_module(master, known));
        let (ask, turn) =
            built_in.map_or((python::ask as Ask, Turn::Own), |(_, ask, turn)| (*ask, *turn));
        let reads_pillar = |value: &Value| {
            value.as_str().is_some_and(|text| text.contains("{pillar") || text.contains("target="))
        };
        Self {
            node_group: format!("ext:{position}:{name}").into(),
            name,
            arguments: arguments.clone(),
            ask,
            turn: if arguments.any(&reads_pillar) { Turn::Own } else { turn },
            record: Record::default(),
            readings: call::Readings::default(),
            mounts: vault::Mounts::default(),
            trees: git::Trees::default(),
        }
    }
}

/// `value` under these keys, the outermost first.
fn nested(
    keys: impl IntoIterator<Item = Key, IntoIter: DoubleEndedIterator>,
    value: Value,
) -> Value {
    keys.into_iter().rev().fold(value, |inner, key| {
        let origin = inner.origin;
        Value::map(Map::from_iter([(key, inner)]), origin)
    })
}

/// The dictionary that `value` is; an empty one for anything else.
fn entries_of(value: &Value) -> Arc<Map> {
    value.as_map().cloned().unwrap_or_default()
}
