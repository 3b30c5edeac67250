//! One call of a state function, which Salt calls a low chunk (`State.compile_high_data`).

use std::sync::Arc;

use super::high::{High, Placed};
use super::requisite::{self, is_unknown};
use super::sls::Declaration;
use crate::fleet::steps::StepName;
use crate::value::{Kind, Map, Origin, Text, Value, record};

#[derive(Clone)]
pub struct State {
    pub id: Text,
    pub module: Text,
    pub function: Text,
    pub name: Value,
    /// Its place among the `names` of its id, from 1. It is 0 where there is no such list.
    pub name_number: usize,
    /// All arguments but the name, with `order` and the requisites.
    pub arguments: Map,
    /// The unknown value that stands for further arguments, if there may be some.
    pub unknown_arguments: Option<Value>,
    /// The index of its file among those that were gathered.
    pub file: usize,
    pub at: Origin,
}

impl High<'_> {
    /// The states in the order of the high data, with one for each of `names`.
    pub fn states(&self) -> Vec<State> {
        let mut states = Vec::new();
        for placed in self.ids.values() {
            for declaration in &placed.block.declarations {
                add_states(placed, declaration, &mut states);
            }
        }
        states
    }
}

fn add_states(placed: &Placed, declaration: &Declaration, states: &mut Vec<State>) {
    let Some(function) = declaration.functions.first() else { return };
    let block = &placed.block;
    let mut state = State {
        id: block.id.clone(),
        module: declaration.module.clone(),
        function: function.clone(),
        name: Value::text(block.id.clone(), block.at),
        name_number: 0,
        arguments: Map::default(),
        unknown_arguments: declaration.unknown_arguments.clone(),
        file: placed.file,
        at: if block.declarations.len() == 1 { block.at } else { declaration.at },
    };
    let mut names = indexmap::IndexSet::<&Value>::new();
    for argument in &declaration.arguments {
        let others = argument.crowd.iter().flat_map(|crowd| crowd.iter().skip(1));
        let others = others.map(|(name, value)| (Text::from(name.text().as_ref()), value));
        for (name, value) in [(argument.name.clone(), &argument.value)].into_iter().chain(others) {
            match name.as_str() {
                "names" if is_unknown(value) => state.name = value.clone(),
                "names" => names.extend(value.children()),
                "state" | "fun" => {}
                "name" if value.exposed().as_str().is_some() || is_unknown(value) => {
                    state.name = value.clone();
                }
                "name" => state.name = Value::text(block.id.clone(), block.at),
                _ => drop(state.arguments.insert(name.into(), value.clone())),
            }
        }
    }
    if let Some(unknown) = &state.unknown_arguments
        && declaration.argument("name").is_none()
    {
        state.name = unknown.clone();
    }
    if names.is_empty() {
        return states.push(state);
    }
    for (name, number) in names.into_iter().zip(1..) {
        states.push(state.for_name(name, number));
    }
}

impl State {
    /// The state for one item of `names`, which is a name or `name: [arguments]`.
    fn for_name(&self, item: &Value, name_number: usize) -> Self {
        let mut state = Self { name: item.clone(), name_number, ..self.clone() };
        let Some((name, own)) = item.as_map().and_then(|entries| entries.first()) else {
            return state;
        };
        state.name = name.to_value(item.origin);
        if is_unknown(own) {
            state.unknown_arguments = Some(own.clone());
        }
        for (name, value) in own.children().filter_map(Value::as_map).flat_map(|it| it.iter()) {
            match name.as_str() {
                Some("name") => state.name = value.clone(),
                _ => drop(state.arguments.insert(name.clone(), value.clone())),
            }
        }
        state
    }

    /// The name as text, also if it is a secret. It is `None` where it is unknown or no string.
    pub fn name_text(&self) -> Option<&str> {
        self.name.exposed().as_str()
    }

    /// The value of an argument, unless that is absent or null.
    pub fn argument(&self, name: &str) -> Option<&Value> {
        self.arguments.get(name).filter(|value| !matches!(value.kind, Kind::Null))
    }

    /// The arguments without `order` and the requisites.
    pub fn plain_arguments(&self) -> Map {
        let is_plain = |name: &str| {
            name != "order" && !name.starts_with("__") && !requisite::is_requisite(name)
        };
        let plain = self.arguments.iter().filter(|(name, _)| is_plain(&name.text()));
        plain.map(|(name, value)| (name.clone(), value.clone())).collect()
    }

    /// `file.managed`
    pub fn call(&self) -> Text {
        format!("{}.{}", self.module, self.function).into()
    }

    /// The state as a requisite names it: `service: nginx`. One of several `names` goes by that.
    pub fn reference(&self) -> Text {
        let name =
            if self.name_number == 0 { self.id.clone() } else { requisite::shown(&self.name) };
        format!("{}: {name}", self.module).into()
    }

    pub fn step_name(&self) -> StepName {
        StepName { label: self.id.clone(), at: self.at }
    }

    /// The state's entry in the list that `states` prints.
    pub fn record(&self, sls: &Text) -> Arc<Map> {
        let arguments = self.unknown_arguments.clone();
        let record = record([
            ("id", Some(self.id.clone().into())),
            ("function", Some(self.call().into())),
            ("name", Some(self.name.clone())),
            ("sls", Some(sls.clone().into())),
            ("arguments", arguments.or_else(|| Some(self.plain_arguments().into()))),
        ]);
        record.as_map().cloned().unwrap_or_default()
    }
}
