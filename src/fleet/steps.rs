//! A capability: the steps that a node runs, the keys that they read, and the files that they
//! write. A step is an Ansible task, a Puppet resource or a Salt state.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::catalog::Catalog;
use super::{Cx, NodeId, Reach};
use crate::diagnostic::{Diagnostic, Result};
use crate::value::traced_text::{Detail, TracedText};
use crate::value::{Map, NodeData, Origin, Source, Text, Value};

/// Follows a node's data into the project's code. In every method, an error is what the real tool
/// stops at too, and what cannot be known is a gap in `cx`.
pub trait Steps: Sync {
    /// The system's word for its steps, which is also the command that lists them: `tasks`.
    fn noun(&self) -> &'static str;

    /// Whether the project has any code to follow. Finding that out must be cheap.
    fn has_code(&self) -> bool;

    /// Whether there is so little code that following it for a node adds no time worth speaking of.
    fn is_quick_to_follow(&self) -> bool {
        false
    }

    /// Whether `steps` lists the steps. Where it does not, the system's `Catalog` does.
    fn lists_steps(&self) -> bool {
        true
    }

    /// The options, as name and value, under which `Fleet::data` gives what the step at this place
    /// sees. There are none if all steps see the same.
    fn options_for_view(&self, _step: Origin) -> Vec<(&'static str, String)> {
        Vec::new()
    }

    /// The node's steps in the order of running, with those that are skipped.
    fn steps(&self, _node: NodeId, _cx: &mut Cx) -> Result<Vec<Step>> {
        Ok(Vec::new())
    }

    /// The files that the node gets, sorted by path, each path once. A gap that spoils one file
    /// alone is told by that file and is not added to `cx`, so that another file's answer is whole.
    fn files(&self, node: NodeId, question: FileQuestion, cx: &mut Cx) -> Result<Vec<NodeFile>>;

    /// The nodes that may get files although `Fleet::select` may not give them: those that a task is
    /// delegated to, say.
    fn further_nodes(&self) -> Result<Vec<NodeId>> {
        Ok(Vec::new())
    }

    /// The top-level keys that steps which can run on the node read, each with the value that the
    /// step sees. Readings that agree in key, value and scope are given once. It may leave out
    /// those that see the same value as the node's data has.
    fn readings(&self, _node: NodeId, _cx: &mut Cx) -> Result<Vec<Reading>> {
        Ok(Vec::new())
    }

    /// Those of `readings` that are of one key.
    fn readings_of(&self, node: NodeId, key: &str, cx: &mut Cx) -> Result<Vec<Reading>> {
        let mut readings = self.readings(node, cx)?;
        readings.retain(|reading| reading.key == key);
        Ok(readings)
    }

    /// The variables in a file that holds nothing else. An absent one has none.
    fn variables_in(&self, _path: &Path) -> Option<Arc<Map>> {
        None
    }

    /// What the nodes that an edit touches leave behind for other nodes' steps to read.
    fn traces_after(&self, _edit: &Edit) -> Traces {
        Traces::default()
    }

    /// A quicker way to `readings`, which may leave out those that an edit cannot change.
    fn readings_after<'a>(&'a self, _edit: &Edit) -> Option<ReadingsAfter<'a>> {
        None
    }

    /// The values that the steps of a reading's scope have for a key, whether or not they read it.
    /// There are none if that is what the node's data has.
    fn values_in_scope(
        &self,
        _node: NodeId,
        _scope: &str,
        _key: &Text,
    ) -> Result<Vec<Option<Value>>> {
        Ok(Vec::new())
    }

    /// Hands over a view for each set of definitions that the node's steps have of a top-level key.
    /// There is none if the steps have no definitions but those of the node's data.
    fn key_views(&self, _node: NodeId, _key: &str, _cx: &mut Cx, _take: TakeKeyView) -> Result<()> {
        Ok(())
    }

    /// Whether readings are other values for the keys of the node's data, as a role's are. A
    /// formula's values are data of their own, which only its own files are asked to explain.
    fn readings_shadow_data(&self) -> bool {
        true
    }

    /// Whether a change to only these paths is a reason to compare the readings.
    fn has_readings_in(&self, _changed: &[PathBuf]) -> bool {
        true
    }

    /// The roles or formulas that run on the node, in order.
    fn scopes(&self, _node: NodeId, _cx: &mut Cx) -> Result<Vec<Scope>> {
        Ok(Vec::new())
    }

    /// The node's steps as a graph, if the system orders them by their relations. Its resources
    /// are in the order of `steps`.
    fn graph(&self, _node: NodeId, _cx: &mut Cx) -> Result<Option<Catalog>> {
        Ok(None)
    }

    /// The steps that these references name, and those that act when they change.
    fn restarts(&self, _node: NodeId, _changed: &[&str], _cx: &mut Cx) -> Result<Restarts> {
        Err(Diagnostic::new(format!("{} cannot be asked what a change restarts", self.noun())))
    }

    /// The nodes whose steps, readings or files could differ from another opening of this project,
    /// given that only these paths changed. It errs on the safe side, as `Fleet::reach` does.
    fn reach(&self, _changed: &[PathBuf]) -> Reach {
        Reach::All
    }
}

/// What a change sets off. Each number is an index into the node's steps.
#[derive(Clone, Debug, Default)]
pub struct Restarts {
    pub changed: Vec<usize>,
    /// In the order of running.
    pub restarted: Vec<usize>,
}

/// One task or state, as it stands for one node.
#[derive(Clone, Debug)]
pub struct Step {
    /// The name as it is written, if the step has one.
    pub name: Option<Text>,
    /// The module or function: `template`, `file.managed`.
    pub kind: Text,
    pub at: Origin,
    /// What holds the step, outermost first: a playbook and a role, or an SLS.
    pub within: Vec<Text>,
    pub outcome: Outcome,
    /// The step's entry in the JSON list, whose shape differs between systems.
    pub record: Arc<Map>,
    /// The keys of the node's data that the step reads.
    pub keys: Vec<Text>,
    pub waits_for: Vec<Relation>,
    pub restarts: Vec<Relation>,
}

/// Whether a step runs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    Runs,
    /// It does not run, for this reason.
    Skipped(Text),
    /// Only a live node can tell, for this reason.
    Undecided(Text),
}

/// Another step, which a step waits for or restarts.
#[derive(Clone, Debug)]
pub struct Relation {
    pub name: Text,
    /// The line that declares the relation.
    pub at: Origin,
}

/// Which files are wanted, and how much about them.
#[derive(Clone, Copy, Debug, Default)]
pub struct FileQuestion<'a> {
    /// Only the file at this path, so that no other needs to be rendered.
    pub path: Option<&'a str>,
    pub detail: Detail,
    /// Whether `NodeFile::restarts` is wanted. Otherwise it may be left empty.
    pub with_restarts: bool,
}

impl<'a> FileQuestion<'a> {
    /// Asks for every file, with what it restarts.
    pub const WITH_RESTARTS: Self = Self { path: None, detail: Detail::Text, with_restarts: true };

    /// Asks for the file at this path alone.
    pub fn at(path: &'a str, detail: Detail) -> Self {
        Self { path: Some(path), detail, with_restarts: false }
    }
}

/// A file that a node gets.
#[derive(Clone, Debug)]
pub struct NodeFile {
    pub path: Text,
    /// The step that writes it last.
    pub writer: StepName,
    pub template: Option<Source>,
    /// The text, which nodes share where it is the same. An error says that the real tool fails at
    /// this file, or that runs disagree about it.
    pub content: Result<Arc<TracedText>>,
    /// Why the node may not get this text: the step is undecided, or a later one may replace it.
    pub doubt: Option<Diagnostic>,
    /// What a change of the file restarts, sorted.
    pub restarts: Vec<Text>,
    /// The steps that edit the file in place. They are not applied.
    pub editors: Vec<StepName>,
}

/// Names a step for the reader.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StepName {
    pub label: Text,
    pub at: Origin,
}

/// The files that differ between two openings of a project.
#[derive(Default)]
pub struct Edit {
    /// Those that hold only variables, each with the top-level keys that differ.
    pub variables: Vec<(PathBuf, Vec<Text>)>,
    pub others: Vec<PathBuf>,
    /// The playbooks whose `Traces` are the same on both sides. There, the edit stays with the nodes
    /// that it touches.
    pub confined_in: Vec<Text>,
}

/// A fingerprint for each node that an edit touches, by playbook. A playbook may be left out.
pub type Traces = std::collections::HashMap<Text, Vec<u64>>;

/// Gives the readings of a node, whose data is the second argument.
pub type ReadingsAfter<'a> =
    Box<dyn Fn(NodeId, &NodeData, &mut Cx) -> Result<Vec<Reading>> + Send + Sync + 'a>;

/// A key as some step sees it.
#[derive(Clone, Debug)]
pub struct Reading {
    pub key: Text,
    /// Its origin is the line that wins. It is `None` where the key is undefined for the step.
    pub value: Option<Value>,
    /// The playbook and role, or the formula. It is the same in every revision, so that `diff` can
    /// pair the readings of two sides.
    pub scope: Text,
    /// The first step in that scope that sees this value.
    pub step: StepName,
}

/// A top-level key as some of a node's steps have it.
pub struct KeyView<'a> {
    /// The scope of the first of those steps, as `Reading::scope` names it.
    pub scope: Text,
    /// Whether the steps read the key.
    pub is_read: bool,
    /// Gives the key's value as it is written: none if it is undefined, and several if an undecided
    /// step may have set it. It heeds the trace and the trial of the `Cx`, as `Fleet::data` does,
    /// though a trial never changes which steps run.
    pub values: &'a dyn Fn(&mut Cx) -> Result<Vec<Value>>,
}

pub type TakeKeyView<'a> = &'a mut dyn FnMut(KeyView) -> Result<()>;

/// A role or formula that runs on a node.
#[derive(Clone, Debug)]
pub struct Scope {
    pub name: Text,
    /// The options, as name and value, under which `Fleet::data` gives this scope's whole view. It
    /// is empty if the system has none.
    pub options: Vec<(&'static str, String)>,
    /// The keys that the scope sees differently from the node's data, or that only it gives.
    pub values: Arc<Map>,
}
