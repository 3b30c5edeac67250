//! The highstate as the `Steps` that the rest of whowins asks.

use std::path::PathBuf;

use super::formulas::Formula;
use super::highstate::Highstate;
use super::links::{Finder, Link, LinkKind};
use super::requisite::{Reference, is_unknown};
use super::run::Run;
use super::state::State;
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::catalog::{Catalog, Cause, CauseKind, Edge, Nature, Resource};
use crate::fleet::steps::{
    Edit, FileQuestion, NodeFile, Outcome, Reading, ReadingsAfter, Relation, Restarts, Scope, Step,
    Steps,
};
use crate::fleet::{Cx, Fleet, NodeId, Reach};
use crate::format::glob::has_wildcards;
use crate::salt::fleet::SaltFleet;
use crate::salt::render::PillarLines;
use crate::value::traced_text::Detail;
use crate::value::{Kind, OrderedMap, OrderedSet, Origin, Text, Value};

impl Steps for SaltFleet {
    fn noun(&self) -> &'static str {
        "states"
    }

    fn has_code(&self) -> bool {
        self.state_tree(Detail::Text).has_top_file(&self.master)
    }

    fn steps(&self, node: NodeId, cx: &mut Cx) -> Result<Vec<Step>> {
        let run = self.run(node, Detail::Sources, cx)?;
        run.report(cx);
        Ok(steps_of(&run))
    }

    fn files(&self, node: NodeId, question: FileQuestion, cx: &mut Cx) -> Result<Vec<NodeFile>> {
        Ok(self.run(node, question.detail, cx)?.files(question.path, cx))
    }

    fn readings(&self, node: NodeId, cx: &mut Cx) -> Result<Vec<Reading>> {
        Ok(self.formulas(node, cx)?.iter().flat_map(Formula::readings).collect())
    }

    /// A key of the pillar that no formula is named after is explained without rendering a state.
    fn readings_of(&self, node: NodeId, key: &str, cx: &mut Cx) -> Result<Vec<Reading>> {
        let is_in_pillar = self.pillar(node, cx)?.part.data.get(key).is_some();
        if is_in_pillar && !self.state_tree(Detail::Text).has_directory(key) {
            return Ok(Vec::new());
        }
        let mut readings = self.readings(node, cx)?;
        readings.retain(|reading| reading.key == key);
        Ok(readings)
    }

    fn readings_after<'a>(&'a self, edit: &Edit) -> Option<ReadingsAfter<'a>> {
        let tree = self.state_tree(Detail::Text);
        let mut edited = Vec::new();
        for path in edit.others.iter().filter(|path| self.is_among_states(path)) {
            // A directory that holds a root has no name, and may change any file.
            tree.names_of(path).next()?;
            edited.extend(tree.names_of(path).map(PathBuf::from));
        }
        Some(Box::new(move |node, _, cx| {
            let formulas = self.edited_formulas(node, &edited, cx)?;
            Ok(formulas.iter().flat_map(Formula::readings).collect())
        }))
    }

    fn readings_shadow_data(&self) -> bool {
        false
    }

    /// A change to the pillar is listed under its own key, whichever formula takes it.
    fn has_readings_in(&self, changed: &[PathBuf]) -> bool {
        changed.iter().any(|path| self.is_among_states(path))
    }

    fn scopes(&self, node: NodeId, cx: &mut Cx) -> Result<Vec<Scope>> {
        Ok(self.formulas(node, cx)?.iter().map(Formula::scope).collect())
    }

    fn graph(&self, node: NodeId, cx: &mut Cx) -> Result<Option<Catalog>> {
        let run = self.run(node, Detail::Text, cx)?;
        run.report(cx);
        Ok(Some(catalog_of(&run.highstate)))
    }

    fn restarts(&self, node: NodeId, changed: &[&str], cx: &mut Cx) -> Result<Restarts> {
        let run = self.run(node, Detail::Text, cx)?;
        run.report(cx);
        let highstate = &run.highstate;
        let finder = Finder::new(&highstate.states, &highstate.files.0, self.master.version);
        let mut restarts = Restarts::default();
        for written in changed {
            restarts.changed.extend(find(&finder, written).ok_or_else(|| {
                let names =
                    highstate.states.iter().flat_map(|it| [Some(&*it.id), it.name.as_str()]);
                Diagnostic::new(format!("{} has no state {written}", self.nodes().name(node)))
                    .suggesting(written, names.flatten())
            })?);
        }
        restarts.restarted = highstate.restarted_by(&restarts.changed);
        Ok(restarts)
    }

    fn reach(&self, changed: &[PathBuf]) -> Reach {
        if changed.iter().any(|path| self.is_among_states(path)) {
            return Reach::All;
        }
        Fleet::reach(self, changed)
    }
}

impl SaltFleet {
    /// Whether a path lies in a root of the states or holds one. A pillar root or the directory of
    /// grains inside such a root does not count.
    pub(super) fn is_among_states(&self, path: &std::path::Path) -> bool {
        let data_roots =
            self.roots.iter().map(|root| &root.directory).chain(&self.minions.directory);
        let data_root = data_roots.filter(|root| path.starts_with(root)).max();
        self.state_roots().roots.iter().any(|root| {
            let directory = &root.directory;
            directory.starts_with(path)
                || path.starts_with(directory)
                    && data_root.is_none_or(|data| directory.starts_with(data))
        })
    }
}

/// The states that the user means by an id, a name, a glob, or `module: name` as in a requisite.
fn find(finder: &Finder, written: &str) -> Option<Vec<usize>> {
    let named = |module, name: &str| {
        let exact = finder.exactly(module, name);
        if !exact.is_empty() {
            return Some(exact);
        }
        let target = Value::from(name);
        let reference = Reference { module, target: &target, at: Origin::BUILT_IN };
        (has_wildcards(name) || module == Some("sls")).then(|| finder.named_by(&reference))?
    };
    named(None, written).or_else(|| {
        let (module, name) = written.split_once(':')?;
        named(Some(module), name.trim_start())
    })
}

fn steps_of(run: &Run) -> Vec<Step> {
    let highstate = &run.highstate;
    let relation = |other: usize, link: &Link| Relation {
        name: highstate.states[other].id.clone(),
        at: link.at,
    };
    let step = |(index, state): (usize, &State)| {
        let sls = &highstate.file_of(state).sls;
        Step {
            name: Some(state.id.clone()),
            kind: state.call(),
            at: state.at,
            within: vec![sls.clone()],
            outcome: outcome_of(state),
            record: state.record(sls),
            keys: keys_of(state, run.pillar_lines()),
            waits_for: Vec::new(),
            restarts: once_each(highstate.reactions_to(index).map(|link| relation(link.to, link))),
        }
    };
    let mut steps: Vec<Step> = highstate.states.iter().enumerate().map(step).collect();
    for link in highstate.links.iter().filter(|link| link.kind != LinkKind::Listens) {
        let (earlier, later) = link.in_run_order();
        steps[later].waits_for.push(relation(earlier, link));
    }
    for step in &mut steps {
        step.waits_for = once_each(step.waits_for.drain(..));
    }
    steps
}

/// A state of which nothing is known but its function may stand in a branch that is left out.
fn outcome_of(state: &State) -> Outcome {
    match state.unknown_arguments.as_ref().map(|unknown| &unknown.kind) {
        Some(Kind::Unknown(reason))
            if is_unknown(&state.name) && state.plain_arguments().is_empty() =>
        {
            Outcome::Undecided(reason.clone())
        }
        _ => Outcome::Runs,
    }
}

fn once_each(relations: impl Iterator<Item = Relation>) -> Vec<Relation> {
    let mut by_name = OrderedMap::default();
    for relation in relations {
        by_name.entry(relation.name.clone()).or_insert(relation);
    }
    by_name.into_values().collect()
}

/// The keys of the pillar that won for a part of the state's name or arguments, or that it names.
fn keys_of(state: &State, lines: &PillarLines) -> Vec<Text> {
    let mut keys = OrderedSet::default();
    let mut pending: Vec<&Value> = state.arguments.values().rev().chain([&state.name]).collect();
    while let Some(value) = pending.pop() {
        keys.extend(lines.path_of(value).filter(|_| !is_unknown(value)).map(Text::from));
        let children: Vec<_> = value.children().collect();
        pending.extend(children.into_iter().rev());
    }
    let paths = ["contents_pillar", "dataset_pillar"].map(|name| state.argument(name));
    let paths =
        paths.into_iter().flatten().flat_map(Value::items_or_self).filter_map(Value::as_str);
    keys.extend(paths.map(|path| Text::from(path.replace(':', "."))));
    keys.into_iter().collect()
}

/// The highstate in the shape that Puppet's catalogs have, so that both are drawn alike.
fn catalog_of(highstate: &Highstate) -> Catalog {
    let resource = |state: &State| Resource {
        reference: state.reference(),
        kind: state.call(),
        title: state.id.clone(),
        aliases: Vec::new(),
        parameters: Vec::new(),
        at: Some(state.at),
        containers: Vec::new(),
        tags: Vec::new(),
        nature: Nature::Refreshable,
    };
    let mut causes: OrderedMap<_, Vec<Cause>> = OrderedMap::default();
    for link in &highstate.links {
        causes.entry(link.in_run_order()).or_default().push(Cause {
            how: link.word(),
            at: Some(link.at),
            refreshes: link.reacts(),
            cause_kind: CauseKind::Named,
        });
    }
    causes.sort_keys();
    Catalog {
        resources: highstate.states.iter().map(resource).collect(),
        edges: causes.into_iter().map(|((from, to), causes)| Edge { from, to, causes }).collect(),
        order: (0..highstate.states.len()).collect(),
        ..Catalog::default()
    }
}
