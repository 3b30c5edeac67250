//! Tasks and blocks as they are written. Nothing here knows a play, a role or a host.

use std::sync::Arc;

use super::invocation::Invocation;
use crate::ansible::config::{Version, short_name};
use crate::ansible::dialect::{as_items, entries_of, expected, is_falsy};
use crate::ansible::loader::{Secrecy, VarsFile};
use crate::diagnostic::{Diagnostic, Result};
use crate::value::{Key, Map, Origin, Text, Value};

/// An item of a list of tasks.
pub enum Entry {
    Task(Arc<Task>),
    Block(Box<Block>),
}

pub struct Block {
    pub keywords: Keywords,
    pub block: Vec<Entry>,
    pub rescue: Vec<Entry>,
    pub always: Vec<Entry>,
}

/// A task or a handler. All its values are secrets if its file is encrypted.
pub struct Task {
    pub at: Origin,
    pub name: Option<Value>,
    /// The module as it is written, without `ansible.builtin.`.
    pub module: Text,
    pub action: Action,
    /// The arguments before rendering, in whichever way they are written. Text that is no `k=v`
    /// stands under `_raw_params`.
    pub arguments: Arc<Map>,
    /// Templates that each give a dictionary of further, weaker arguments.
    pub argument_templates: Vec<Value>,
    pub keywords: Keywords,
    pub repetition: Option<Loop>,
    /// The variables that take its result.
    pub register: Vec<Key>,
    /// Whether those variables take expressions over the result, and not the result itself.
    pub has_projections: bool,
    /// The topics to which a handler listens.
    pub listen: Vec<Text>,
    /// The conditions of `changed_when`, `failed_when`, `until` and `assert`.
    pub later_conditions: Vec<Value>,
    /// The values of its other keywords that can hold a template, such as `become_user`.
    pub settings: Vec<Value>,
    /// Why Ansible refuses the task.
    pub fault: Option<Diagnostic>,
}

/// The modules that do their work on the controller, and so bear on the walk.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    ImportTasks,
    IncludeTasks,
    ImportRole,
    IncludeRole,
    SetFact,
    IncludeVars,
    GroupBy,
    AddHost,
    Meta,
    GatherFacts,
    ValidateArguments,
    /// Any other module.
    Module,
}

/// The keywords that a play, a role, a block or an import hands down to its tasks.
#[derive(Clone, Default)]
pub struct Keywords {
    pub vars: Option<VarsFile>,
    pub when: Vec<Value>,
    pub tags: Vec<Value>,
    pub run_once: Option<Value>,
    pub delegate_to: Option<Value>,
    pub delegate_facts: Option<Value>,
    pub notify: Option<Value>,
    /// The dictionaries of `module_defaults`, outermost first.
    pub module_defaults: Vec<Value>,
    pub collections: Vec<String>,
}

/// `loop` or `with_LOOKUP`, with its `loop_control`.
pub struct Loop {
    pub lookup: Option<Text>,
    pub terms: Value,
    pub control: Option<Value>,
}

/// The keywords whose values a task renders, besides those that have a field of their own.
const SETTINGS: [&str; 12] = [
    "async",
    "become",
    "become_flags",
    "become_method",
    "become_user",
    "check_mode",
    "delay",
    "environment",
    "ignore_errors",
    "remote_user",
    "retries",
    "timeout",
];

/// Reads the lists of tasks in one file.
#[derive(Clone, Copy)]
pub struct TaskParser {
    pub secrecy: Secrecy,
    pub version: Version,
}

impl TaskParser {
    pub fn entries(self, listed: Option<&Value>) -> Result<Vec<Entry>> {
        let items = items(listed, "a list of tasks")?.iter().filter(|item| !item.is_null());
        items.map(|item| self.entry(item)).collect()
    }

    fn entry(self, written: &Value) -> Result<Entry> {
        if written.get("block").is_none() {
            return Ok(Entry::Task(self.task(written).into()));
        }
        Ok(Entry::Block(Box::new(Block {
            keywords: Keywords::of(written, self.secrecy),
            block: self.entries(written.get("block"))?,
            rescue: self.entries(written.get("rescue"))?,
            always: self.entries(written.get("always"))?,
        })))
    }

    fn task(self, written: &Value) -> Task {
        let field = |name| given(written, name).map(|value| self.secrecy.protect(value));
        let mut task = Task {
            name: field("name"),
            keywords: Keywords::of(written, self.secrecy),
            repetition: self.repetition(written),
            register: given(written, "register").map(registered_names).unwrap_or_default(),
            has_projections: written.get("register").is_some_and(|names| names.as_map().is_some()),
            listen: strings(Some(written), "listen").into_iter().map(Text::from).collect(),
            settings: SETTINGS.into_iter().filter_map(field).collect(),
            ..Task::implicit(written.origin, Action::Module)
        };
        let Some(call) = Invocation::of_any(written) else {
            task.fault = Some(Diagnostic::at(written.origin, "this task calls no module"));
            return task;
        };
        if written.get("local_action").is_some() {
            task.keywords.delegate_to = Some(Value::text("localhost", call.origin));
        }
        if call.module == "include" && self.version >= Version(16) {
            let fault = Diagnostic::at(written.origin, "since 2.16 there is no module include");
            task.fault = Some(fault.with_help("write include_tasks, or give --ansible-version"));
        }
        let protect = |value: &Value| self.secrecy.protect(value);
        task.module = call.written.strip_prefix("ansible.builtin.").unwrap_or(call.written).into();
        task.action = Action::of(call.module);
        task.argument_templates = call.templates.iter().map(protect).collect();
        let arguments = call.arguments.iter().map(|(name, value)| (name.clone(), protect(value)));
        task.arguments = Arc::new(arguments.collect());
        let asserted = task.arguments.get("that").filter(|_| call.module == "assert").cloned();
        let later = ["changed_when", "failed_when", "until"].into_iter().filter_map(field);
        task.later_conditions =
            later.chain(asserted).flat_map(|it| as_items(&it).to_vec()).collect();
        task
    }

    fn repetition(self, written: &Value) -> Option<Loop> {
        let (lookup, terms) =
            entries_of(written).find_map(|(key, terms)| match key.as_str()? {
                "loop" if !terms.is_null() => Some((None, terms)),
                other => Some((Some(other.strip_prefix("with_")?.into()), terms)),
            })?;
        let control = given(written, "loop_control").cloned();
        Some(Loop { lookup, terms: self.secrecy.protect(terms), control })
    }
}

impl Task {
    /// Returns a task that Ansible adds by itself.
    pub fn implicit(at: Origin, action: Action) -> Self {
        Self {
            at,
            name: None,
            module: Text::new(),
            action,
            arguments: Arc::default(),
            argument_templates: Vec::new(),
            keywords: Keywords::default(),
            repetition: None,
            register: Vec::new(),
            has_projections: false,
            listen: Vec::new(),
            later_conditions: Vec::new(),
            settings: Vec::new(),
            fault: None,
        }
    }

    /// Returns the name of the module without `ansible.legacy.` too.
    pub fn short_module(&self) -> &str {
        short_name(&self.module)
    }

    /// Returns the first of these arguments that is written.
    pub fn argument(&self, names: &[&str]) -> Option<&Value> {
        names.iter().find_map(|name| self.arguments.get(*name))
    }

    /// Returns what a `meta` task asks for: `end_host`.
    pub fn meta(&self) -> Option<&str> {
        let asked = self.argument(&["_raw_params"]).filter(|_| self.action == Action::Meta)?;
        asked.exposed().as_str().map(str::trim)
    }

    /// Whether it calls a module: it is no include, no `meta`, and none that Ansible adds itself.
    pub fn is_module(&self) -> bool {
        !self.is_include()
            && !matches!(self.action, Action::Meta | Action::ValidateArguments)
            && !matches!(self.short_module(), "gather_facts" | "")
    }

    /// Whether it can leave anything behind that later tasks see, or lead to further tasks.
    pub fn leaves_traces(&self) -> bool {
        self.action != Action::Module || self.adds_facts() || !self.register.is_empty()
    }

    /// Whether its module adds facts, as `package_facts` does.
    pub fn adds_facts(&self) -> bool {
        self.module.ends_with("_facts") || self.short_module() == "getent"
    }

    pub fn is_include(&self) -> bool {
        matches!(self.action, Action::IncludeTasks | Action::IncludeRole)
    }
}

impl Action {
    fn of(module: &str) -> Self {
        match module {
            "import_tasks" => Self::ImportTasks,
            "include_tasks" | "include" => Self::IncludeTasks,
            "import_role" => Self::ImportRole,
            "include_role" => Self::IncludeRole,
            "set_fact" => Self::SetFact,
            "include_vars" => Self::IncludeVars,
            "group_by" => Self::GroupBy,
            "add_host" => Self::AddHost,
            "meta" => Self::Meta,
            "setup" | "gather_facts" => Self::GatherFacts,
            "validate_argument_spec" => Self::ValidateArguments,
            _ => Self::Module,
        }
    }
}

impl Keywords {
    pub fn of(written: &Value, secrecy: Secrecy) -> Self {
        let field = |name| given(written, name).map(|value| secrecy.protect(value));
        let listed = |name| field(name).map(|value| as_items(&value).to_vec()).unwrap_or_default();
        Self {
            vars: field("vars").map(|vars| VarsFile::new(vars.origin.source, variables_in(&vars))),
            when: listed("when"),
            tags: listed("tags"),
            run_once: field("run_once"),
            delegate_to: field("delegate_to"),
            delegate_facts: field("delegate_facts"),
            notify: field("notify"),
            module_defaults: listed("module_defaults"),
            collections: strings(Some(written), "collections"),
        }
    }
}

/// Returns the variables of a `vars`. Before 2.18 that could also be a list of dictionaries.
fn variables_in(written: &Value) -> Arc<Map> {
    if let Some(variables) = written.as_map() {
        return variables.clone();
    }
    let entries = written.children().flat_map(entries_of);
    Arc::new(entries.map(|(key, value)| (key.clone(), value.clone())).collect())
}

/// Returns the variables of a `register`, which is one name or a dictionary of several.
fn registered_names(written: &Value) -> Vec<Key> {
    match written.as_str() {
        Some(name) => vec![name.into()],
        None => entries_of(written).map(|(name, _)| name.clone()).collect(),
    }
}

fn given<'a>(holder: &'a Value, key: &str) -> Option<&'a Value> {
    holder.get(key).filter(|value| !value.is_null())
}

/// Returns the items of a list that may be missing or empty. `what` names it in the error.
pub fn items<'a>(listed: Option<&'a Value>, what: &str) -> Result<&'a [Value]> {
    let listed = listed.filter(|listed| !is_falsy(listed));
    listed.map_or(Ok(&[]), |listed| listed.as_list().ok_or_else(|| expected(what, listed)))
}

/// Returns the strings under a key that holds one string or a list of them.
pub fn strings(holder: Option<&Value>, key: &str) -> Vec<String> {
    let listed = holder.and_then(|holder| holder.get(key));
    let items = listed.into_iter().flat_map(as_items);
    items.filter_map(Value::as_str).map(str::to_owned).collect()
}

/// Whether Ansible takes a rendered switch for true.
pub fn is_on(value: &Value) -> bool {
    let value = value.exposed();
    value.as_str().map_or(!is_falsy(value), crate::ansible::config::is_true)
}
