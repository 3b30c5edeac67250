//! Which module a task calls, and with what arguments, in each of the ways to write that.

use crate::ansible::arguments::key_values;
use crate::ansible::config::short_name;
use crate::ansible::dialect::{entries_of, template_text};
use crate::ansible::keywords::is_task_keyword;
use crate::value::{Map, Origin, Value};

/// The modules whose text is a command line, in which `a=b` is no argument.
const FREE_FORM: [&str; 6] = ["command", "shell", "raw", "script", "win_command", "win_shell"];

/// The modules that take one word, where the others take a template for a dictionary of arguments.
const WITH_ONE_WORD: [&str; 6] =
    ["include", "include_tasks", "import_tasks", "include_vars", "meta", "import_playbook"];

/// A task's call of a module.
pub struct Invocation<'a> {
    /// The name as it is written.
    pub written: &'a str,
    /// The name without `ansible.builtin.` or `ansible.legacy.`.
    pub module: &'a str,
    pub arguments: Map,
    /// Templates that each give a dictionary of further, weaker arguments.
    pub templates: Vec<Value>,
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
        let call = Self::named(task, |key| modules.contains(&short_name(key)))?;
        modules.contains(&call.module).then_some(call)
    }

    /// Returns the task's call, of whichever module.
    pub fn of_any(task: &'a Value) -> Option<Self> {
        Self::named(task, |key| !is_task_keyword(key))
    }

    fn named(task: &'a Value, is_module: impl Fn(&str) -> bool) -> Option<Self> {
        let as_key = entries_of(task)
            .find_map(|(key, value)| Some((key.as_str().filter(|key| is_module(key))?, value)));
        let mut call = match as_key {
            Some((module, written)) => Self::new(module, written.origin).with_arguments(written),
            None => Self::after_action(task.get("action").or(task.get("local_action"))?)?,
        };
        // What stands under `args` is weaker than what stands with the module.
        let Some(further) = task.get("args") else { return Some(call) };
        call.templates.extend(template_text(further).map(|_| further.clone()));
        for (name, value) in entries_of(further) {
            call.arguments.entry(name.clone()).or_insert_with(|| value.clone());
        }
        Some(call)
    }

    fn new(written: &'a str, origin: Origin) -> Self {
        let module = short_name(written);
        Self { written, module, arguments: Map::default(), templates: Vec::new(), origin }
    }

    /// Reads `action: MODULE a=b`, or a dictionary with that text under `module`.
    fn after_action(written: &'a Value) -> Option<Self> {
        let line = written.get("module").unwrap_or(written).as_str()?.trim_start();
        let name_end = match line.find("}}").filter(|_| line.starts_with("{{")) {
            Some(close) => close + "}}".len(),
            None => line.find(char::is_whitespace).unwrap_or(line.len()),
        };
        let (module, rest) = line.split_at(name_end);
        let mut call = Self::new(module, written.origin);
        call.arguments = written.as_map().map(|given| Map::clone(given)).unwrap_or_default();
        call.arguments.shift_remove("module");
        if let Some(inner) = call.arguments.shift_remove("args") {
            call = call.with_arguments(&inner);
        }
        Some(call.with_arguments(&Value::text(rest.trim_start(), written.origin)))
    }

    fn with_arguments(mut self, written: &Value) -> Self {
        let Some(text) = written.as_str().filter(|text| !text.is_empty()) else {
            let given = entries_of(written).map(|(name, value)| (name.clone(), value.clone()));
            self.arguments.extend(given);
            return self;
        };
        let is_free_form = FREE_FORM.contains(&self.module.rsplit('.').next().unwrap_or_default());
        let parsed = if is_free_form { None } else { key_values(text, written.origin).ok() };
        let mut parsed =
            parsed.unwrap_or_else(|| Map::from_iter([("_raw_params".into(), written.clone())]));
        if !is_free_form
            && !WITH_ONE_WORD.contains(&self.module)
            && parsed.get("_raw_params").and_then(template_text).is_some()
        {
            self.templates.extend(parsed.shift_remove("_raw_params"));
        }
        self.arguments.extend(parsed);
        self
    }
}
