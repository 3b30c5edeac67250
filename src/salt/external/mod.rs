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
mod history;
mod http;
mod nodegroups;
mod profile;
mod python;
mod sql;
mod stack;
mod taints;
mod vault;
mod vault_paths;

use std::path::PathBuf;
use std::sync::Arc;

use arguments::Arguments;
use call::{Call, Reply, Result, SourceError, cannot_know, fail};
pub use gpg::{decrypt_text, has_message, render_gpg};
use history::History;
pub use python::render_python;

use super::MinionView;
use super::master::Master;
use super::merge::PillarPart;
use super::minions::{Minion, Minions};
use crate::diagnostic::Diagnostic;
use crate::fleet::{Cx, SourceState, SourceStatus};
use crate::outside::side_by_side;
use crate::value::{Key, Map, NodeData, Text, Value};

type Ask = fn(&mut Call) -> Result<PillarPart>;

/// Whether a source can be asked before those that precede it have answered.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Scheduling {
    /// The source waits for a program or a server, and does not read the pillar so far.
    Concurrent,
    /// The source reads the pillar so far, or waits for nothing.
    InTurn,
}

static BUILT_IN: [(&str, Ask, Scheduling); 15] = [
    ("cmd_json", command::ask_json, Scheduling::Concurrent),
    ("cmd_yaml", command::ask_yaml, Scheduling::Concurrent),
    ("consul", consul::ask, Scheduling::Concurrent),
    ("etcd", etcd::ask, Scheduling::Concurrent),
    ("file_tree", file_tree::ask, Scheduling::InTurn),
    ("git", git::ask, Scheduling::Concurrent),
    ("gpg", gpg::ask, Scheduling::InTurn),
    ("http_json", http::ask_json, Scheduling::Concurrent),
    ("http_yaml", http::ask_yaml, Scheduling::Concurrent),
    ("mysql", sql::ask_mysql, Scheduling::Concurrent),
    ("nodegroups", nodegroups::ask, Scheduling::InTurn),
    ("postgres", sql::ask_postgres, Scheduling::Concurrent),
    ("sqlite3", sql::ask_sqlite, Scheduling::Concurrent),
    ("stack", stack::ask, Scheduling::InTurn),
    ("vault", vault::ask, Scheduling::Concurrent),
];

/// The sources that the master's `ext_pillar` lists.
#[derive(Default)]
pub struct ExtPillars {
    entries: Vec<ExtPillar>,
    malformed: Vec<Diagnostic>,
}

/// One `NAME: ARGUMENTS` of `ext_pillar`, and what its minions share.
struct ExtPillar {
    name: Text,
    /// The source's name among a minion's groups: `ext:2:vault`.
    node_group: Text,
    arguments: Value,
    ask: Ask,
    scheduling: Scheduling,
    history: History,
    parsed_answers: call::ParsedAnswers,
    mounts: vault::Mounts,
    trees: git::Trees,
}

impl ExtPillars {
    pub fn new(master: &Master) -> Self {
        let mut this = Self::default();
        let Some(option) = master.settings.ext_pillar.as_ref().filter(|option| !option.is_null())
        else {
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
        let excluded = &master.settings.exclude_ext_pillar;
        let is_excluded =
            |name: &Key| excluded.iter().any(|listed| listed.as_str() == name.as_str());
        for (index, item) in option.as_list().unwrap_or_default().iter().enumerate() {
            let Some(named) = item.as_map() else {
                this.malformed.push(malformed(item, "NAME: ARGUMENTS"));
                continue;
            };
            // Salt looks at an item's first name only.
            if named.keys().next().is_some_and(is_excluded) {
                continue;
            }
            for (name, arguments) in named.iter() {
                this.entries.push(ExtPillar::new(master, index + 1, name, arguments));
            }
        }
        this
    }

    /// Asks each source, and merges the answers over `so_far` in the order of the list.
    pub fn apply(
        &self,
        master: &Master,
        minion: &Minion,
        mut so_far: PillarPart,
        cx: &mut Cx,
    ) -> PillarPart {
        cx.gaps.extend(self.malformed.iter().cloned());
        let is_tracing = cx.trace().is_some();
        let trial = cx.trial().cloned();
        let ask = |entry: &ExtPillar, pillar: &Arc<Map>| {
            let cx = trial.clone().map_or_else(Cx::default, Cx::trying);
            Call::new(MinionView { master, minion, pillar }, entry, cx, is_tracing).run()
        };
        // The sources that may have to wait are asked first, side by side.
        let is_early = |entry: &&ExtPillar| {
            entry.scheduling == Scheduling::Concurrent && entry.history.may_wait()
        };
        let early: Vec<&ExtPillar> = self.entries.iter().filter(is_early).collect();
        let at_first = if early.is_empty() { Arc::default() } else { so_far.data.whole() };
        let replies = side_by_side(&early, |entry| ask(entry, &at_first));
        let mut early = early.into_iter().zip(replies).peekable();
        for entry in &self.entries {
            let ready = early.next_if(|(asked, _)| std::ptr::eq(*asked, entry));
            let reply: Reply =
                ready.map_or_else(|| ask(entry, &so_far.data.whole()), |(_, reply)| reply);
            cx.absorb(&reply.cx);
            if let Some(trace) = cx.trace() {
                for layer in reply.layers {
                    trace.add_stronger(layer);
                }
                for (key, note) in reply.notes {
                    trace.note(key, note);
                }
            }
            if let Some(changed) = reply.changed_pillar {
                so_far = so_far.with_data(changed);
            }
            so_far = master.merger.merge(vec![so_far, reply.part]);
        }
        so_far
    }

    /// Applies the option `decrypt_pillar`, which comes after all merging.
    pub fn decrypt(&self, master: &Master, pillar: NodeData, cx: &mut Cx) -> NodeData {
        gpg::decrypt_listed(master, pillar, cx)
    }

    /// What the sources keep for single minions: each file of a stack that is picked by an id, and
    /// each directory of a `file_tree` whose minion is not among these.
    pub fn per_minion_files(&self, master: &Master, minions: &Minions) -> Vec<PathBuf> {
        let mut paths = Vec::new();
        for entry in &self.entries {
            match entry.name.as_str() {
                "stack" => paths.extend(stack::per_minion_files(master, &entry.arguments)),
                "file_tree" => {
                    paths.extend(file_tree::other_hosts(master, &entry.arguments, minions));
                }
                _ => {}
            }
        }
        paths
    }

    /// The sources' names as groups, such as `ext:1:vault`, in order.
    pub fn names(&self) -> Vec<Text> {
        self.entries.iter().map(|entry| entry.node_group.clone()).collect()
    }

    pub fn statuses(&self) -> Vec<SourceStatus> {
        let malformed = self.malformed.iter().map(|fault| SourceStatus {
            origin: fault.origin,
            ..SourceStatus::new("ext_pillar", "malformed", SourceState::Failed(fault.clone()))
        });
        self.entries.iter().map(|entry| entry.history.status(entry)).chain(malformed).collect()
    }
}

impl ExtPillar {
    fn new(master: &Master, position: usize, name: &Key, arguments: &Value) -> Self {
        let name: Text = name.text().as_ref().into();
        // Salt's loader looks at the project's modules before its own.
        let built_in = BUILT_IN
            .iter()
            .find(|(known, ..)| *known == name && !python::has_module(master, known));
        let (ask, scheduling) = built_in
            .map_or((python::ask as Ask, Scheduling::InTurn), |(_, ask, scheduling)| {
                (*ask, *scheduling)
            });
        // A path of Vault's and a target of Consul's can read the pillar so far.
        let reads_pillar = |value: &Value| {
            value.as_str().is_some_and(|text| text.contains("{pillar") || text.contains("target="))
        };
        Self {
            node_group: format!("ext:{position}:{name}").into(),
            name,
            arguments: arguments.clone(),
            ask,
            scheduling: if arguments.any(&reads_pillar) { Scheduling::InTurn } else { scheduling },
            history: History::default(),
            parsed_answers: call::ParsedAnswers::default(),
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
