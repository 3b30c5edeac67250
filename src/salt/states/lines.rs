//! What the pillar's keys are at one line of a state file, a template or a pillar file.

use std::path::Path;
use std::sync::Arc;

use super::losers::PillarTrace;
use super::run::Run;
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::lines::{HeldLayer, Lines, Point, Seen, on_each};
use crate::fleet::{Cx, NodeId};
use crate::project::AnyName;
use crate::salt::fleet::SaltFleet;
use crate::value::trace::{Note, Trace};
use crate::value::traced_text::Detail;
use crate::value::{KeyPath, Map, Source, Value};

const MINIONS_ASKED_FOR_FAULTS: usize = 64;

/// How a minion comes to a file.
struct Visit {
    node: NodeId,
    /// Whether a rendering that has the file in it reads the key. One in a branch that is not taken
    /// does not.
    reads_key: bool,
    /// What the file gets for the key.
    value: Option<Value>,
}

impl Lines for SaltFleet {
    fn nodes_at(&self, point: Point, cx: &mut Cx) -> Result<Vec<NodeId>> {
        let visits = self.visits(point.file, &KeyPath::default(), cx)?;
        Ok(visits.into_iter().map(|visit| visit.node).collect())
    }

    fn values_at(&self, point: Point, key: &KeyPath, cx: &mut Cx) -> Result<Vec<Seen>> {
        let mut visits = self.visits(point.file, key, cx)?;
        // An argument such as `contents_pillar` names a key that no template reads.
        if visits.iter().any(|visit| visit.reads_key) {
            visits.retain(|visit| visit.reads_key);
        }
        Ok(visits.into_iter().map(|it| Seen { value: it.value, nodes: vec![it.node] }).collect())
    }

    fn layers_in(&self, file: Source, cx: &mut Cx) -> Result<Vec<HeldLayer>> {
        let file = AnyName::of(&self.master.files, file);
        if !self.is_among_states(&file.path) {
            return Ok(Vec::new());
        }
        let held_by = |node: &NodeId, cx: &mut Cx| {
            let mut layers = Vec::new();
            for formula in self.formulas(*node, cx)? {
                let mut trace = Trace::default();
                formula.explain(PillarTrace::new(&Map::default(), Trace::default()), &mut trace);
                let merged = Some(Arc::new(formula.values));
                let of_file = trace.layers().filter(|layer| file.is(layer.source));
                for data in of_file.filter_map(|layer| layer.data().cloned()) {
                    layers.push(HeldLayer { data, nodes: vec![*node], merged: merged.clone() });
                }
            }
            Ok(layers)
        };
        Ok(on_each(&self.all_minions(), cx, held_by)?.into_iter().flatten().collect())
    }

    fn has_own_values_in(&self, path: &Path) -> bool {
        let is_plain =
            || !crate::jinja::is_template(&self.master.files.read_text(path).unwrap_or_default());
        path.extension().is_some_and(|it| it == "yaml" || it == "yml")
            && self.is_among_states(path)
            && is_plain()
    }

    /// A state file is YAML only once it is rendered, so the first few minions stand for all.
    fn syntax_fault(&self, path: &Path) -> Option<Diagnostic> {
        if path.extension()? != "sls" || !self.is_among_states(path) {
            return None;
        }
        let source = self.master.files.source(path);
        let sample = self.minions.nodes.ids().take(MINIONS_ASKED_FOR_FAULTS);
        let mut runs =
            sample.filter_map(|node| self.attempt(node, Detail::Text, &mut Cx::default()).ok());
        runs.find_map(|run| {
            let file = run.highstate.files.0.iter().find(|file| file.source == source)?;
            Some(file.rendering.data.as_ref().err().filter(|fault| fault.is_failure()).cloned())
        })?
    }

    fn keys_taken(&self, node: NodeId) -> Map {
        let formulas = self.formulas(node, &mut Cx::default()).unwrap_or_default();
        formulas.into_iter().flat_map(|formula| formula.values).collect()
    }
}

impl SaltFleet {
    fn all_minions(&self) -> Vec<NodeId> {
        self.minions.nodes.ids().collect()
    }

    fn visits(&self, file: Source, key: &KeyPath, cx: &mut Cx) -> Result<Vec<Visit>> {
        let file = AnyName::of(&self.master.files, file);
        let is_of_states = self.is_among_states(&file.path);
        let visit = |node: &NodeId, cx: &mut Cx| {
            if is_of_states {
                let run = self.attempt(*node, Detail::Text, cx)?;
                cx.gaps.extend(run.errors.iter().chain(&run.holes).cloned());
                return Ok(visit_of_states(&run, *node, &file, key));
            }
            let (pillar, trace) = cx.traced(|cx| self.pillar(*node, cx));
            pillar.map(|_| visit_of_pillar(&trace, *node, &file, key))
        };
        Ok(on_each(&self.all_minions(), cx, visit)?.into_iter().flatten().collect())
    }
}

fn visit_of_states(run: &Run, node: NodeId, file: &AnyName, key: &KeyPath) -> Option<Visit> {
    let name_in = |environment: &str| run.tree.environment(environment)?.files.name_of(&file.path);
    // Every minion's top file is rendered and matched.
    let mut readings = Vec::from_iter(file.path.ends_with("top.sls").then_some(false));
    for gathered in run.highstate.files.0.iter() {
        let is_loaded =
            || name_in(&gathered.environment).is_some_and(|it| gathered.rendering.has_loaded(&it));
        if file.is(gathered.source) || is_loaded() {
            readings.push(gathered.rendering.reads_pillar_key(key.root()));
        }
    }
    for template in run.templates() {
        if let Some(name) = name_in(&run.highstate.file_of(template.state).environment)
            && let Some(rendering) = template.render(run.tree, run.view())
            && (template.path == name || rendering.has_loaded(&name))
        {
            readings.push(rendering.reads_pillar_key(key.root()));
        }
    }
    let reads_key = readings.into_iter().max()?;
    Some(Visit { node, reads_key, value: key.find(run.view().pillar) })
}

/// A pillar file sees the pillar as it is so far, of which the trace has a note.
fn visit_of_pillar(trace: &Trace, node: NodeId, file: &AnyName, key: &KeyPath) -> Option<Visit> {
    let layer = trace.layers().find(|layer| file.is(layer.source))?;
    let given = layer.data()?.keys().next()?.text();
    let wanted = format!("pillar.{}", key.root());
    let read = trace.notes(&given).find_map(|note| match note {
        Note::Used { name, value, .. } if *name == wanted => Some(value.clone()),
        _ => None,
    });
    if read.is_none() && !key.steps().is_empty() {
        return None;
    }
    let at_path = |whole: Value| key.steps()[1..].iter().try_fold(whole, |it, step| it.step(step));
    Some(Visit { node, reads_key: true, value: read.flatten().and_then(at_path) })
}
