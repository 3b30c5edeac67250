//! What `check` needs from a system: its data in a form that the shared rules can read, and the
//! rules that only it has.

mod faults;
mod finding;
mod layers;
pub mod skeleton;
pub mod text;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use faults::{DUPLICATE_KEY, LOAD_ERROR, Lack, UNDEFINED_VARIABLE, duplicate_key, load_error};
pub use finding::{Finding, Needs, Rule, Severity};
pub use layers::{Definition, LayerRole, Merging, Overlap, Stack, StackLayer};

use super::{Cx, Fleet, NodeId};
use crate::diagnostic::{Diagnostic, Result};
use crate::format::yaml::events::Scalar;
use crate::value::{Key, OrderedMap, Origin, Text, Value};

/// A system's part in one run of `check` on one fleet. It may keep what several of its methods
/// need.
pub trait Checks: Sync {
    /// The whole fleet, also where an option narrows what the other commands show.
    fn nodes(&self) -> Vec<NodeId>;

    /// The files in which people write data, whether or not a node gets them.
    fn data_files(&self) -> Vec<DataFile>;

    /// The faults at which the tool would stop, as far as they show without asking about a node.
    /// The run then starts again, with those files empty.
    fn faults(&self) -> Vec<Diagnostic>;

    /// A scalar of a data file as the tool types it; `None` if it refuses it.
    fn typed(&self, scalar: &Scalar) -> Option<Value>;

    /// Whether the tool's modules take `mode: 0644` as it was meant.
    fn accepts_octal_modes(&self) -> bool;

    /// A node's layers, once for each setting (a play) in which they differ. An error is what the
    /// tool stops at.
    fn stacks(&self, node: NodeId, cx: &mut Cx) -> Result<Vec<Stack<'_>>>;

    /// Sorts nodes into sets whose stacks have this file alike, if that is quick to tell.
    fn nodes_alike_in(&self, _path: &Path, _nodes: &[NodeId]) -> Option<Vec<Vec<NodeId>>> {
        None
    }

    /// The text of the line at this place, if it is a template. Only a system whose layers hold
    /// rendered values needs this.
    fn template_at(&self, _at: Origin) -> Option<Text> {
        None
    }

    /// Whether a data file with this text could say how other files' keys merge.
    fn may_set_merging(&self, _text: &str) -> bool {
        false
    }

    /// Why there may be more nodes than the fleet has: "no facts were given".
    fn doubt(&self) -> Option<String>;

    /// Other fleets of the project that get some of the same files, such as a second Ansible
    /// inventory that shares `group_vars`.
    fn companions(&self) -> Vec<Arc<dyn Fleet>> {
        Vec::new()
    }

    /// Whether all the code that could use the data is in the project.
    fn has_all_code(&self) -> bool;

    /// Whether a top-level key is used without any code spelling it, as Puppet's class parameters
    /// are.
    fn takes(&self, key: &str) -> Taken;

    /// The project's own files of data whose layers count as packaged, such as a role's defaults.
    fn packaged_files(&self) -> Vec<PathBuf> {
        Vec::new()
    }

    /// Whether the file is encrypted as a whole. CI seldom has the key, so that is no gap in a
    /// check.
    fn is_encrypted(&self, _contents: &[u8]) -> bool {
        false
    }

    /// Whether the file belongs to a role or module that is maintained elsewhere.
    fn is_installed(&self, path: &Path) -> bool;

    /// Runs those of `System::rules` that the audit wants.
    fn run(&self, audit: &mut Audit);
}

/// A file in which people write data.
#[derive(Clone)]
pub struct DataFile {
    pub path: PathBuf,
    pub form: Form,
}

impl DataFile {
    pub fn new(path: impl Into<PathBuf>, form: Form) -> Self {
        Self { path: path.into(), form }
    }
}

/// The syntax of a data file.
#[derive(Clone)]
pub enum Form {
    /// JSON counts as YAML.
    Yaml,
    /// YAML once Jinja has run.
    Template,
    /// Any other syntax, with the variables that it sets.
    Other(Vec<(Key, Value)>),
}

/// Whether the tool, or some code, uses a key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Taken {
    Yes,
    /// Code that cannot be seen from here may use it.
    Perhaps,
    No,
}

/// One pass of the rules over a fleet: which rules are wanted, what they all read, and what they
/// have found.
pub struct Audit<'a> {
    /// Every key that two layers of some node set.
    pub overlaps: &'a [Overlap],
    /// A file that the tool fails on was read as if it were empty, so what it names is not known.
    pub has_broken_files: bool,
    /// See `add_lack`.
    lacks: OrderedMap<(Origin, Text, bool), Lack>,
    rules: &'a [&'static Rule],
    findings: Vec<Finding>,
}

impl<'a> Audit<'a> {
    pub fn new(
        rules: &'a [&'static Rule],
        overlaps: &'a [Overlap],
        has_broken_files: bool,
    ) -> Self {
        Self {
            overlaps,
            has_broken_files,
            lacks: OrderedMap::default(),
            rules,
            findings: Vec::new(),
        }
    }

    /// Whether the rule is to run. A rule that was not chosen, or has to stay silent, can skip its
    /// work.
    pub fn wants(&self, rule: &Rule) -> bool {
        self.rules.iter().any(|wanted| wanted.id == rule.id)
    }

    /// Adds a finding, if its rule is wanted. The same finding may be reported once for each node;
    /// they are joined later.
    pub fn report(&mut self, finding: Finding) {
        if self.wants(finding.rule) {
            self.findings.push(finding);
        }
    }

    /// Notes that a node fails for want of a name. Equal lacks are joined.
    pub fn add_lack(&mut self, lack: Lack, node: NodeId) {
        if self.wants(&UNDEFINED_VARIABLE) {
            self.lacks
                .entry((lack.at, lack.name.clone(), lack.is_after_gap))
                .or_insert(lack)
                .nodes
                .push(node);
        }
    }

    pub fn lacks_mut(&mut self) -> impl Iterator<Item = &mut Lack> {
        self.lacks.values_mut()
    }

    pub fn take_lacks(&mut self) -> Vec<Lack> {
        std::mem::take(&mut self.lacks).into_values().collect()
    }

    /// Takes back the `load-error` at a place, since another rule names its fault.
    pub fn withdraw_load_error(&mut self, at: Origin) {
        self.findings.retain(|finding| finding.at != at || finding.rule.id != LOAD_ERROR.id);
    }

    pub fn into_findings(self) -> Vec<Finding> {
        self.findings
    }
}

impl Extend<Finding> for Audit<'_> {
    fn extend<I: IntoIterator<Item = Finding>>(&mut self, findings: I) {
        for finding in findings {
            self.report(finding);
        }
    }
}

/// Whether so little of what the project describes is met by any node, that the nodes which were
/// given are probably a sample of its fleet.
pub fn looks_like_a_sample(unmet: usize, all: usize) -> bool {
    const FEWEST_UNMET: usize = 8;
    unmet >= FEWEST_UNMET && unmet * 2 > all
}

/// Whether the name says that the file is hidden, a backup or a note, which no tool should read.
pub fn is_meant_to_be_skipped(name: &str) -> bool {
    const ENDINGS: [&str; 15] = [
        "~",
        ".bak",
        ".orig",
        ".old",
        ".disabled",
        ".swp",
        ".swo",
        ".retry",
        ".md",
        ".rst",
        ".txt",
        ".license",
        ".example",
        ".sample",
        ".dist",
    ];
    name.starts_with('.')
        || name == "ansible.cfg"
        || ENDINGS.iter().any(|ending| name.ends_with(ending))
}
