//! Which module a task calls, and with what arguments, in each of the ways to write that.

use crate::ansible::arguments::key_values;
use crate::ansible::config::short_name;
use crate::ansible::dialect::entries_of;
use crate::value::{Map, Origin, Value};

/// A task's call of a module.
pub struct Invocation<'a> {
    /// The name without `ansible.builtin.`.
    pub module: &'a str,
    pub arguments: Map,
    pub origin: Origin,
}

/// Returns the first key of the entry that is one of these built-in actions, with its value.
pub fn action_of<'a>(entry: &'a Value, actions: &[&str]) -> Option<(&'a str, &'a Value)> {
    let mut entries =
        entry.as_map()?.iter().filter_map(|(key, value)| Some((short_name(key.as_str()?), value)));
    entries.find(|(key, _)| actions.contains(key))
}

impl<'a> Invocation<'a> {
    /// Returns the task's call, if it is of one of these built-in modules.
    pub fn of(task: &'a Value, modules: &[&str]) -> Option<Self> {
        let mut call = match action_of(task, modules) {
            Some((module, written)) => {
                Self { module, arguments: arguments_of(written), origin: written.origin }
            }
            None => Self::after_action(task.get("action").or(task.get("local_action"))?)?,
        };
        // What stands under `args` is weaker than what stands with the module.
        for (name, value) in task.get("args").into_iter().flat_map(entries_of) {
            call.arguments.entry(name.clone()).or_insert_with(|| value.clone());
        }
        modules.contains(&call.module).then_some(call)
    }

    /// Reads `action: MODULE a=b`, or a dictionary with that text under `module`.
    fn after_action(written: &'a Value) -> Option<Self> {
        let line = written.get("module").unwrap_or(written).as_str()?.trim_start();
        let (module, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        let mut arguments = written.as_map().map(|given| Map::clone(given)).unwrap_or_default();
        arguments.shift_remove("module");
        if let Some(inner) = arguments.shift_remove("args") {
            arguments.extend(arguments_of(&inner));
        }
        arguments.extend(key_values(rest, written.origin).unwrap_or_default());
        Some(Self { module: short_name(module), arguments, origin: written.origin })
    }
}

fn arguments_of(written: &Value) -> Map {
    match written.as_map() {
        Some(arguments) => Map::clone(arguments),
        None => {
            key_values(written.as_str().unwrap_or_default(), written.origin).unwrap_or_default()
        }
    }
}
