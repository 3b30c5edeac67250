//! A host's tasks, as the steps that every system offers.

use std::path::Path;
use std::sync::Arc;

use super::edits::{self, EditPlan, Wanted};
use super::focus::Focus;
use super::{AnsibleFleet, play_scopes, readings};
use crate::ansible::walk::{Doubt, HostTask, Verdict, playbook_paths};
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::steps::{
    Edit, FileQuestion, NodeFile, Outcome, Reading, ReadingsAfter, Scope, Step, Steps, TakeKeyView,
    Traces,
};
use crate::fleet::{Cx, Fleet, NodeId};
use crate::value::{KeyPath, Kind, Map, OrderedMap, Origin, Text, Value};

/// How many facts are named as those that would decide the most.
const MAX_WANTED_FACTS: usize = 4;

/// A project with more files of code than this takes longer to walk than to answer a plain `get`.
const MAX_QUICK_FILES: usize = 200;

impl Steps for AnsibleFleet {
    fn noun(&self) -> &'static str {
        "tasks"
    }

    fn has_code(&self) -> bool {
        self.model.playbook().is_some() || !playbook_paths(self.model.renderer()).is_empty()
    }

    fn is_quick_to_follow(&self) -> bool {
        let facts = self.model.project().facts().directory().map(|it| it.path.as_path());
        let may_hold_code = |directory: &std::path::Path| {
            let others = ["group_vars", "host_vars", "templates", "files", "molecule"];
            Some(directory) != facts && !others.iter().any(|name| directory.ends_with(name))
        };
        self.model.project().files().survey_within(may_hold_code).files.len() <= MAX_QUICK_FILES
    }

    fn steps(&self, node: NodeId, cx: &mut Cx) -> Result<Vec<Step>> {
        let runs = self.model.runs().of_host(node, cx)?;
        let mut steps = Vec::new();
        let mut doubts = Vec::new();
        for run in &runs {
            run.report(cx)?;
            let playbook = (runs.len() > 1).then(|| run.run().name());
            for task in run.tasks() {
                // An include is shown only where it stands for tasks that are left out.
                let is_left_out = task.task().is_include() && !task.verdict().can_run();
                if task.site().is_listed() || is_left_out || task.task().fault.is_some() {
                    steps.push(Step {
                        keys: readings::keys_of(&self.model, task)?,
                        ..step(task, playbook)
                    });
                    doubts.extend(task.verdict().doubt().cloned());
                }
            }
        }
        cx.gaps.extend(wanted_facts(&doubts));
        Ok(steps)
    }

    fn options_for_view(&self, step: Origin) -> Vec<(&'static str, String)> {
        vec![("task", step.to_string())]
    }

    fn readings(&self, node: NodeId, cx: &mut Cx) -> Result<Vec<Reading>> {
        if Focus::of(self.model.project().options()).is_some() {
            return Ok(Vec::new());
        }
        let data = self.data(node, &mut cx.sibling())?;
        readings::readings(&self.model, node, &data, Wanted::All, cx)
    }

    fn readings_of(&self, node: NodeId, key: &str, cx: &mut Cx) -> Result<Vec<Reading>> {
        if Focus::of(self.model.project().options()).is_some() {
            return Ok(Vec::new());
        }
        // No other key is rendered, so none can run a command.
        let value = self.lookup(node, &KeyPath::top(key).to_string(), &mut cx.sibling())?.value;
        let data = Arc::new(Map::from_iter(value.map(|value| (key.into(), value))));
        readings::readings(&self.model, node, &data.into(), Wanted::Keys(&[key.into()]), cx)
    }

    fn variables_in(&self, path: &Path) -> Option<Arc<Map>> {
        edits::variables_in(&self.model, path)
    }

    fn traces_after(&self, edit: &Edit) -> Traces {
        if Focus::of(self.model.project().options()).is_some() {
            return Traces::default();
        }
        edits::traces(&self.model, edit)
    }

    fn readings_after<'a>(&'a self, edit: &Edit) -> Option<ReadingsAfter<'a>> {
        if Focus::of(self.model.project().options()).is_some() {
            return None;
        }
        let plan = EditPlan::new(&self.model, edit);
        plan.walk_ahead(&self.model);
        Some(Box::new(move |node, data, cx| {
            readings::after_edit(&self.model, node, data, &plan, cx)
        }))
    }

    fn values_in_scope(&self, node: NodeId, scope: &str, key: &Text) -> Result<Vec<Option<Value>>> {
        readings::values_in_scope(&self.model, node, scope, key)
    }

    fn key_views(&self, node: NodeId, key: &str, cx: &mut Cx, take: TakeKeyView) -> Result<()> {
        if Focus::of(self.model.project().options()).is_some() {
            return Ok(());
        }
        super::key_views::each(&self.model, node, key, cx, take)
    }

    fn scopes(&self, node: NodeId, cx: &mut Cx) -> Result<Vec<Scope>> {
        let data = self.data(node, &mut cx.sibling())?;
        let mut scopes = play_scopes::scopes(&self.model, node, &data, cx);
        scopes.extend(readings::scopes(&self.model, node, &data, cx)?);
        Ok(scopes)
    }

    fn further_nodes(&self) -> Result<Vec<NodeId>> {
        self.model.writes().receivers(self.model.runs())
    }

    fn files(&self, node: NodeId, question: FileQuestion, cx: &mut Cx) -> Result<Vec<NodeFile>> {
        self.model.writes().files(self.model.runs(), node, question, cx)
    }
}

/// `playbook` is the name of the run, where there are several.
fn step(task: HostTask, playbook: Option<&Text>) -> Step {
    let written = task.task();
    let outcome = match (task.verdict(), task.why_not()) {
        (Verdict::Undecided(doubt), _) => Outcome::Undecided(doubt.reason.clone()),
        (_, Some(reason)) => Outcome::Skipped(reason.into()),
        (_, None) => Outcome::Runs,
    };
    let mut record = Map::default();
    record.insert("name".into(), written.name.clone().unwrap_or(Kind::Null.into()));
    record.insert("module".into(), written.module.clone().into());
    record.insert("file".into(), written.at.source.name().into());
    record.insert("line".into(), Value::from(written.at.line));
    record.extend(playbook.map(|name| ("playbook".into(), name.clone().into())));
    Step {
        name: task.name(),
        kind: written.module.clone(),
        at: written.at,
        within: task.within(),
        outcome,
        record: record.into(),
        keys: Vec::new(),
        waits_for: Vec::new(),
        restarts: task.notified().to_vec(),
    }
}

/// Returns a gap that names the facts on which most of the undecided tasks hang.
fn wanted_facts(doubts: &[Arc<Doubt>]) -> Option<Diagnostic> {
    let mut counts: OrderedMap<&Text, usize> = OrderedMap::default();
    for fact in doubts.iter().flat_map(|doubt| &doubt.facts) {
        *counts.entry(fact).or_default() += 1;
    }
    counts.sort_by(|_, a, _, b| b.cmp(a));
    let most = counts.iter().take(MAX_WANTED_FACTS);
    let named: Vec<_> = most.map(|(fact, count)| format!("{fact} ({count})")).collect();
    let gap =
        Diagnostic::new(format!("these facts would decide the most tasks: {}", named.join(", ")));
    let help =
        "--facts-dir DIR supplies a host's facts, and --distribution NAME assumes the usual ones";
    (!named.is_empty()).then(|| gap.with_help(help).cannot_know())
}
