//! What every system offers: `System` finds and opens a project, and `Fleet` answers questions
//! about it. Shared code may ask a fleet for a capability, but never which system it is.

mod assumptions;
pub mod catalog;
pub mod check;
mod cx;
mod graph;
pub mod lines;
mod nodes;
mod option_spec;
mod options;
pub mod references;
mod selection;
mod settings;
mod stand_ins;
pub mod steps;
mod tables;
mod variants;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use assumptions::Assumptions;
pub use cx::{Cx, Progress, Trial};
pub use graph::{Graph, Group, NodeGroup};
pub use nodes::{NodeId, Nodes};
pub use option_spec::{Arity, OptionSpec, PathSyntax, Trust};
pub use options::{Options, WithheldVariables};
pub use selection::{PatternError, Selection, Term};
pub use settings::{Choice, Setting, SettingKind, SourceState, SourceStatus};
pub use stand_ins::StandIns;
pub use tables::{require_known_keys, strings_of, table_of};
pub use variants::{DataVariant, UnlistedFile};

use crate::diagnostic::{Diagnostic, Result};
use crate::outside::Outside;
use crate::project::{Admission, Snapshot};
use crate::value::{KeyPath, Map, NodeData, Source, Text, Value};

/// A configuration tool whose projects whowins can open.
pub trait System: Send + Sync {
    /// The system's name, as `--system` takes it.
    fn name(&self) -> &'static str;

    /// The system's own options. Two systems may declare the same one.
    fn options(&self) -> &'static [OptionSpec];

    /// The tool's own settings that a table named after the system in `.whowins.toml` may give.
    fn file_settings(&self) -> &'static [&'static str] {
        &[]
    }

    /// The option that takes this file or directory, when the user types `whowins PATH`.
    fn option_for(&self, _files: &Snapshot, _path: &Path) -> Option<&'static str> {
        None
    }

    /// The rules of `check` that only this system has.
    fn rules(&self) -> &'static [&'static check::Rule] {
        &[]
    }

    /// What `diff` and `check` may read besides the project and the paths in the user's options:
    /// where the tool installs roles or modules, and what the user's own configuration names.
    /// `of_user` are those of `options` that the project did not set.
    fn admissions(
        &self,
        _files: &Snapshot,
        _options: &Options,
        _of_user: &Options,
    ) -> Vec<Admission> {
        Vec::new()
    }

    /// What `detect` looks for, for the message that nothing was found.
    fn looks_for(&self) -> &'static str;

    /// Each way to open this directory, likeliest first; none if it is no project of this system.
    /// Where the options or the tool's own configuration settle it, there is just one, and finding
    /// that out must be cheap: this runs before every command.
    fn detect(&self, files: &Snapshot, options: &Options) -> Vec<Candidate>;

    /// Reads what all nodes share. An error is what the real tool stops at too; whatever else went
    /// wrong is a gap in `cx`. Data that only some nodes need is read when they are resolved.
    fn open(
        &self,
        files: &Snapshot,
        options: &Options,
        outside: &Outside,
        cx: &mut Cx,
    ) -> Result<Arc<dyn Fleet>>;
}

/// One way to open a directory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Candidate {
    /// `inventories/prod`
    pub label: String,
    /// The options, as name and value, that choose this candidate.
    pub options: Vec<(&'static str, String)>,
    pub evidence: Evidence,
}

/// What speaks for a candidate, from the weakest to the strongest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Evidence {
    /// There is only code, of a kind that also lies about in the projects of other systems.
    Slight,
    /// The survey found its data.
    Found,
    /// The tool's own marker file or the user's options lead to it.
    Configured,
}

impl Evidence {
    pub fn configured_if(is_configured: bool) -> Self {
        if is_configured { Self::Configured } else { Self::Found }
    }
}

/// An opened project. It never changes: a reload opens a new one.
pub trait Fleet: Send + Sync {
    /// What was opened, for the header: `inventory/`.
    fn label(&self) -> String;

    /// Every name that can be asked about, which may be more than `select(None)` gives.
    fn nodes(&self) -> &Nodes;

    /// Whether whowins made the node up, so that no machine need have its name.
    fn is_made_up(&self, _node: NodeId) -> bool {
        false
    }

    /// The nodes that a pattern targets, in the order in which `nodes` prints them; without one,
    /// the whole fleet.
    fn select(
        &self,
        pattern: Option<&str>,
        cx: &mut Cx,
    ) -> std::result::Result<Selection, PatternError>;

    /// Every node that reads the project's files. That is more than `select(None)` gives where an
    /// option narrows the view, as a playbook does. `data`, `lookup` and `places` answer for each.
    fn everyone(&self, cx: &mut Cx) -> std::result::Result<Vec<NodeId>, PatternError> {
        Ok(self.select(None, cx)?.nodes)
    }

    /// The nodes that `--limit` lets through.
    fn limit(&self, pattern: &str, cx: &mut Cx) -> std::result::Result<Selection, PatternError> {
        self.select(Some(pattern), cx)
    }

    /// A pattern that fits this fleet, for the empty pattern box.
    fn pattern_example(&self) -> String;

    /// What a pattern can name besides nodes (groups, fact tests), for completion and suggestions.
    fn pattern_words(&self) -> Vec<Text>;

    /// All groups of the fleet.
    fn graph(&self, cx: &mut Cx) -> Graph;

    /// Like `graph`, but it may leave out other nodes, and the groups that have none of these.
    fn graph_among(&self, _nodes: &[NodeId], cx: &mut Cx) -> Graph {
        self.graph(cx)
    }

    /// One node's groups, levels or targets, strongest first.
    fn groups_of_node(&self, node: NodeId, cx: &mut Cx) -> Vec<NodeGroup>;

    /// The node's merged data. An implementation must report its layers and notes to `cx.trace()`,
    /// add a gap to `cx` for each unknown value, and pass each file's data through `cx.tried`.
    fn data(&self, node: NodeId, cx: &mut Cx) -> Result<NodeData>;

    /// `data` as one dictionary, which costs a copy.
    fn resolve(&self, node: NodeId, cx: &mut Cx) -> Result<Arc<Map>> {
        Ok(self.data(node, cx)?.whole())
    }

    /// Looks up one key, as the user typed it. The trace and the gaps must cover at least that key.
    fn lookup(&self, node: NodeId, key: &str, cx: &mut Cx) -> Result<Lookup>;

    /// The data files, present or not, in which the key could be set for this node.
    fn places(&self, node: NodeId, key: &KeyPath, cx: &mut Cx) -> Result<Vec<Place>>;

    /// Which nodes could differ from another opening of this project, given that only these paths
    /// (as `Snapshot::relative` spells them) were edited, added or removed. Err on the safe side.
    fn reach(&self, changed: &[PathBuf]) -> Reach;

    /// The ways in which the project's code reads some keys differently from what `data` shows.
    fn data_variants(&self) -> Vec<Box<dyn DataVariant + '_>> {
        Vec::new()
    }

    /// Whether a key that `data` lacks is undefined, so that `lookup` need not be asked.
    fn lists_every_key(&self) -> bool {
        true
    }

    /// The data files whose edits `data` may not show. It may leave out those that `changed` does
    /// not name.
    fn unlisted_files(&self, _changed: Option<&[PathBuf]>) -> Vec<UnlistedFile> {
        Vec::new()
    }

    /// A fault that every node which reads this file meets in it, where the tool goes on without
    /// the file.
    fn fault_in(&self, _path: &Path) -> Option<Diagnostic> {
        None
    }

    /// Whether no edit to this file can change `graph`, which spares `diff` making the graphs of
    /// both sides. It is asked after the nodes were resolved.
    fn holds_only_values(&self, _path: &Path) -> bool {
        false
    }

    /// What the user may choose in the Settings dialog while looking at this node.
    fn settings(&self, node: Option<NodeId>) -> Vec<Setting>;

    /// Each configuration file, inventory source, backend or external source, in order, and
    /// everything that was assumed.
    fn sources(&self) -> Vec<SourceStatus>;

    /// The flag that switches between raw and rendered templates, if there is one.
    fn render_flag(&self) -> Option<&'static str> {
        None
    }

    /// What `check` needs from this fleet, if the system has rules.
    fn checks(&self) -> Option<Box<dyn check::Checks + '_>> {
        None
    }

    /// The flag that a command needs to give the answers that the explorer gets by default.
    fn implied_flag(&self) -> Option<&'static str> {
        None
    }

    /// The nodes' resources, if the system can compile them.
    fn catalogs(&self) -> Option<&dyn catalog::Catalogs> {
        None
    }

    /// The nodes' steps and files, if the system can follow its code that far.
    fn steps(&self) -> Option<&dyn steps::Steps> {
        None
    }

    /// Where the project's files use and define keys.
    fn references(&self) -> Option<&dyn references::References> {
        None
    }

    /// What the code at one line gets, if the system can follow its code that far.
    fn lines(&self) -> Option<&dyn lines::Lines> {
        None
    }

    /// The tool's own dump of the fleet, if the tool has one.
    fn export(&self) -> Option<&dyn Export> {
        None
    }
}

/// The answer of `Fleet::lookup`.
#[derive(Clone, Debug)]
pub struct Lookup {
    /// What the typed key turned out to mean.
    pub path: KeyPath,
    /// `None` if it is undefined.
    pub value: Option<Value>,
}

/// A data file in which a key could be set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    pub file: Source,
    pub exists: bool,
}

/// The nodes whose data an edit could change.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reach {
    All,
    Nodes(Vec<NodeId>),
}

impl Reach {
    /// How many nodes to try first, where finding the reach costs nearly as much as resolving.
    pub const SAMPLE: usize = 64;

    /// Whether so many of the sample are reached that all may as well count.
    pub fn is_too_wide(reached: usize) -> bool {
        reached > Self::SAMPLE / 4
    }
}

/// The tool's own dump of the whole fleet. The nodes' entries are asked for one by one, so that
/// output can stream.
pub trait Export: Sync {
    /// The document for these nodes, and the path of the empty dictionary in it that is to hold
    /// their entries.
    fn frame(&self, nodes: &[NodeId]) -> (Arc<Map>, KeyPath);

    /// One node's entry in the document. `None` leaves the node out.
    fn entry(&self, node: NodeId, cx: &mut Cx) -> Result<Option<NodeData>>;
}
