//! A formula's final values: the dictionaries that a minion's states and templates take from its
//! `map.jinja`, each part at the line that won.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashMap;

use super::gather::GatheredFile;
use super::losers::PillarTrace;
use super::run::Run;
use super::sls::StateFile;
use super::state::State;
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::steps::{Reading, Scope, StepName};
use crate::fleet::{Cx, NodeId};
use crate::jinja::Replacement;
use crate::salt::doubt::unknown_parts;
use crate::salt::fleet::SaltFleet;
use crate::salt::render::{Import, Rendering};
use crate::value::traced_text::Detail;
use crate::value::{Key, Map, NodeData, OrderedMap, Origin, Source, Text, Value};

/// Names that say nothing of their formula. A dictionary of such a name goes by the formula's.
const GENERIC_NAMES: [&str; 3] = ["map", "mapdata", "defaults"];

pub struct Formula {
    /// The directory of its `map.jinja`, with dots: `nginx`.
    pub name: Text,
    pub values: Map,
    /// The first state of the first file that takes its values.
    step: StepName,
    /// The values that lost, by the key and the line of the value that beat them.
    pub losers: HashMap<(Key, Origin), Value>,
}

/// The formulas of one minion, by their names, as they are being found.
#[derive(Default)]
struct Formulas(OrderedMap<Text, Formula>);

impl SaltFleet {
    pub(super) fn formulas(&self, node: NodeId, cx: &mut Cx) -> Result<Vec<Formula>> {
        let run = self.run(node, Detail::Sources, cx)?;
        cx.gaps.extend(run.holes.iter().cloned());
        Ok(formulas_of(&run))
    }

    /// Those of `formulas` that an edit can change. `edited` are paths in the environments.
    ///
    /// Following values to their lines makes a rendering much more costly, so it is done only
    /// for the files that read an edited one.
    pub(super) fn edited_formulas(
        &self,
        node: NodeId,
        edited: &[PathBuf],
        cx: &mut Cx,
    ) -> Result<Vec<Formula>> {
        let run = self.run(node, Detail::Text, cx)?;
        cx.gaps.extend(run.holes.iter().cloned());
        let traced = self.state_tree(Detail::Sources);
        let view = run.view();
        let is_edited = |path: &Path| edited.iter().any(|it| path.starts_with(it));
        let mut formulas = Formulas::default();
        let mut touched_files = Vec::new();
        let mut may_extend_any = false;
        for (index, (file, step)) in files_with_steps(&run).enumerate() {
            let Some(environment) = traced.environment(&file.environment) else { continue };
            let Ok(template) = environment.sls(&file.sls) else { continue };
            if is_edited(template.file.name.as_ref()) || file.rendering.asks_for(is_edited) {
                touched_files.push(index);
                may_extend_any |= file.states().is_some_and(|it| !it.extensions.is_empty());
                let read = |document| StateFile::read(&document);
                let rendering = template.render(view, &environment.files, None, read);
                formulas.add(&run, &file.environment, &rendering, &step);
            }
        }
        for template in run.templates() {
            let state = template.state;
            let is_touched = may_extend_any
                || touched_files.contains(&state.file)
                || is_edited(template.path.as_ref())
                || template.render(run.tree, view).is_some_and(|it| it.asks_for(is_edited));
            if is_touched && let Some(rendering) = template.render(traced, view) {
                let environment = &run.highstate.file_of(state).environment;
                formulas.add(&run, environment, &rendering, &state.step_name());
            }
        }
        Ok(formulas.0.into_values().collect())
    }

    /// A formula's values as the node's data, which is what `--formula` shows.
    pub(in crate::salt) fn formula_data(
        &self,
        node: NodeId,
        name: &str,
        cx: &mut Cx,
    ) -> Result<NodeData> {
        let run = self.run(node, Detail::Sources, cx)?;
        let formulas = formulas_of(&run);
        let Some(formula) = formulas.iter().find(|formula| formula.name == name) else {
            cx.gaps.extend(run.holes.iter().cloned());
            if run.holes.is_empty() && !run.tree.has_directory(&name.replace('.', "/")) {
                let absent = Diagnostic::new(format!("--formula: there is no formula {name}"));
                return Err(absent.suggesting(name, formulas.iter().map(|it| it.name.as_str())));
            }
            cx.warn(Diagnostic::new(format!(
                "not every minion takes values from the formula {name}"
            )));
            return Ok(NodeData::default());
        };
        for unknown in formula.values.values().flat_map(unknown_parts) {
            cx.gap(unknown.gap("this value is unknown", &[]));
        }
        if let Some(trace) = cx.trace() {
            let (_, of_pillar) = Cx::default().traced(|cx| self.pillar(node, cx));
            formula.explain(PillarTrace::new(run.view().pillar, of_pillar), trace);
        }
        Ok(Arc::new(formula.values.clone()).into())
    }
}

fn formulas_of(run: &Run) -> Vec<Formula> {
    let mut formulas = Formulas::default();
    for (file, step) in files_with_steps(run) {
        formulas.add(run, &file.environment, &file.rendering, &step);
    }
    for template in run.templates() {
        if let Some(rendering) = template.render(run.tree, run.view()) {
            let environment = &run.highstate.file_of(template.state).environment;
            formulas.add(run, environment, &rendering, &template.state.step_name());
        }
    }
    formulas.0.into_values().collect()
}

/// Each state file, with the first of its states.
fn files_with_steps<'a>(run: &'a Run) -> impl Iterator<Item = (&'a GatheredFile, StepName)> {
    let highstate = &run.highstate;
    let mut first_states = vec![None; highstate.files.0.len()];
    for state in highstate.states.iter().rev() {
        first_states[state.file] = Some(state);
    }
    highstate.files.0.iter().zip(first_states).map(|(file, state)| {
        let whole = || StepName { label: file.sls.clone(), at: file.source.whole() };
        (file, state.map_or_else(whole, State::step_name))
    })
}

impl Formulas {
    fn add<T>(&mut self, run: &Run, environment: &str, rendering: &Rendering<T>, step: &StepName) {
        for Import { from, name, value } in &rendering.imports {
            let formula_name = formula_of(run, environment, *from);
            let formula = self.0.entry(formula_name).or_insert_with_key(|name| Formula {
                name: name.clone(),
                values: Map::default(),
                step: step.clone(),
                losers: HashMap::default(),
            });
            let own_name = Key::from(formula.name.rsplit('.').next().unwrap_or_default());
            let is_other = formula.values.get(&own_name).is_some_and(|known| known != value);
            let is_generic = GENERIC_NAMES.contains(&name.as_str());
            let key = if is_generic && !is_other { own_name } else { name.clone().into() };
            if formula.values.contains_key(&key) {
                continue;
            }
            formula.values.insert(key, value.clone());
            for Replacement { key, winner, loser } in &rendering.replacements {
                formula.losers.entry((key.clone(), *winner)).or_insert_with(|| loser.clone());
            }
        }
    }
}

/// The name of the formula that a file belongs to: its directory, or else its own stem.
fn formula_of(run: &Run, environment: &str, file: Source) -> Text {
    let shown = file.name();
    let tree = run.tree.environment(environment);
    let path = tree.and_then(|tree| tree.files.name_of(shown.as_str().as_ref()));
    let path = path.as_deref().unwrap_or(&shown);
    match path.rsplit_once('/') {
        Some((directory, _)) => directory.replace('/', ".").into(),
        None => path.split('.').next().unwrap_or_default().into(),
    }
}

impl Formula {
    pub fn readings(&self) -> impl Iterator<Item = Reading> {
        self.values.iter().map(|(key, value)| Reading {
            key: key.text().as_ref().into(),
            value: Some(value.clone()),
            scope: format!("formula {}", self.name).into(),
            step: self.step.clone(),
        })
    }

    pub fn scope(&self) -> Scope {
        Scope {
            name: self.name.clone(),
            options: vec![("formula", self.name.to_string())],
            values: Arc::new(self.values.clone()),
        }
    }
}
