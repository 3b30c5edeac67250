//! Walking a play's tasks, for the roles that they import and for what they set when they run.

use std::borrow::Cow;
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::invocation::Invocation;
use super::load::MAX_IMPORT_DEPTH;
use super::paths::Search;
use super::roles::{Role, Roles, Use, strings};
use super::run_time::How;
use super::{Gathers, Play};
use crate::ansible::dialect::is_falsy;
use crate::ansible::fleet::AnsibleFleet;
use crate::ansible::render::has_template;
use crate::ansible::sources::expected;
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::Cx;
use crate::value::{Map, Origin, Value};

/// How many roles and task files one play may load. Imports can multiply.
const MAX_STEPS: usize = 20_000;
const ACTIONS: [&str; 9] = [
    "import_role",
    "include_role",
    "import_tasks",
    "include_tasks",
    "include",
    "set_fact",
    "include_vars",
    "setup",
    "gather_facts",
];

pub struct Walk<'a> {
    pub fleet: &'a AnsibleFleet,
    pub play: &'a mut Play,
    /// Ansible pools them after those under `roles:`, wherever they were met.
    imported: Roles,
    /// What is included at run time is looked at once, so a loop there is no fault.
    included: HashSet<String>,
    steps: usize,
    /// Takes what is amiss in something that may never run.
    unheard: Cx,
}

/// Where in the play the walk is.
#[derive(Clone, Default)]
pub struct Scope {
    pub role: Option<Arc<Role>>,
    pub collections: Vec<String>,
    /// Those of the task files that led here, innermost first.
    pub directories: Vec<PathBuf>,
    /// The `vars` of the roles' entries, blocks and tasks that led here, weakest first.
    pub task_vars: Vec<Arc<Map>>,
    /// The parameters of the roles that led here, weakest first.
    pub parameters: Vec<Arc<Map>>,
    pub depth: usize,
    /// It is loaded only at run time, if at all.
    pub is_dynamic: bool,
}

impl Scope {
    /// The scope inside a task, a block or a role's entry that has these `vars`.
    pub fn with_vars(&self, variables: Option<&Value>) -> Cow<'_, Self> {
        let Some(variables) = variables.and_then(Value::as_map) else { return Cow::Borrowed(self) };
        let mut inner = self.clone();
        inner.task_vars.push(variables.clone());
        Cow::Owned(inner)
    }
}

impl<'a> Walk<'a> {
    pub fn new(fleet: &'a AnsibleFleet, play: &'a mut Play) -> Self {
        Self {
            fleet,
            play,
            imported: Roles::default(),
            included: HashSet::new(),
            steps: 0,
            unheard: Cx::default(),
        }
    }

    /// The sections are in the order in which Ansible loads them, which is not that of running.
    pub fn play(mut self, entry: &Value) -> Result<()> {
        let scope = Scope { collections: strings(Some(entry), "collections"), ..Scope::default() };
        for prompt in entry
            .get("vars_prompt")
            .into_iter()
            .flat_map(Value::children)
            .filter_map(|prompt| prompt.get("name"))
        {
            self.change(&prompt.as_str().unwrap_or_default().into(), prompt.origin, How::Prompt);
        }
        for listed in items(entry.get("roles"), "a list of roles")? {
            let roles = self.listed_role(listed, None, &scope)?;
            if !self.fleet.config.private_role_vars {
                self.play.roles.append(&roles);
            }
        }
        for section in ["pre_tasks", "post_tasks", "tasks"] {
            self.play.roles.append(&std::mem::take(&mut self.imported));
            self.tasks(entry.get(section), &scope)?;
        }
        self.play.roles.append(&self.imported);
        self.play.has_tasks_elsewhere = self.steps > 0;
        if self.gathers_first(entry) {
            self.play.gathers = self.play.gathers.max(Gathers::OwnHosts);
        }
        Ok(())
    }

    /// Whether the play gathers facts before its first task. A switch that cannot be known is on.
    fn gathers_first(&self, entry: &Value) -> bool {
        let Some(written) = entry.get("gather_facts").filter(|switch| !switch.is_null()) else {
            return !self.fleet.config.gathers_only_on_request;
        };
        self.render(written, &Scope::default()).ok().is_none_or(|switch| is_true(&switch))
    }

    pub fn task_file(&mut self, path: &Path, scope: &Scope) -> Result<()> {
        let at = self.fleet.loader.files.source(path).line(1);
        self.count_step(at)?;
        if scope.depth > MAX_IMPORT_DEPTH {
            return Err(Diagnostic::at(
                at,
                format!(
                    "this file imports itself, or imports go deeper than the limit of {MAX_IMPORT_DEPTH}"
                ),
            ));
        }
        let mut inner = Scope { depth: scope.depth + 1, ..scope.clone() };
        inner.directories.splice(0..0, path.parent().map(Path::to_owned));
        let tasks = self.document(path, scope)?;
        self.tasks(tasks.as_ref(), &inner)
    }

    /// `None`, and a gap, for a file that no key opens.
    pub fn document(&mut self, path: &Path, scope: &Scope) -> Result<Option<Value>> {
        match self.fleet.loader.document(path) {
            Ok(document) => Ok(Some(document.contents)),
            Err(locked) if locked.unavailable().is_some() => {
                self.missed(scope).gap(locked);
                Ok(None)
            }
            Err(error) => Err(error),
        }
    }

    pub fn missed(&mut self, scope: &Scope) -> &mut Cx {
        if scope.is_dynamic { &mut self.unheard } else { &mut self.play.missed }
    }

    pub fn count_step(&mut self, at: Origin) -> Result<()> {
        self.steps += 1;
        let message =
            || format!("the play loads more roles and task files than the limit of {MAX_STEPS}");
        if self.steps > MAX_STEPS {
            Err(Diagnostic::at(at, message()).cannot_know())
        } else {
            Ok(())
        }
    }

    /// A name, with what is known before there are hosts: the variables of the play, of the role
    /// and of the tasks around it.
    pub fn render(&self, written: &Value, scope: &Scope) -> Result<Value> {
        if !has_template(written) {
            return Ok(written.clone());
        }
        let mut data = Map::default();
        let shared = self.fleet.variables_before_hosts(Some(self.play));
        let (weak, strong) =
            scope.role.as_ref().map_or((&[][..], &[][..]), |role| (&role.defaults, &role.vars));
        let layers = weak.iter().filter_map(|file| file.data()).chain([&shared]);
        let layers = layers.chain(strong.iter().filter_map(|file| file.data()));
        let layers = layers.chain(&scope.task_vars).chain(&scope.parameters);
        for layer in layers.chain(self.fleet.extra_vars.iter().filter_map(|file| file.data())) {
            self.fleet.config.hash_behaviour.value.combine(&mut data, layer);
        }
        if let Some(role) = &scope.role {
            data.insert(
                "role_path".into(),
                self.fleet.loader.files.absolute(&role.path).display().to_string().into(),
            );
        }
        self.fleet.render_name(written, None, Some(self.play), &data.into())
    }

    fn tasks(&mut self, tasks: Option<&Value>, scope: &Scope) -> Result<()> {
        for task in items(tasks, "a list of tasks")? {
            if let Some(name) = task.get("register").filter(|name| name.as_str().is_some()) {
                self.change(&name.as_str().unwrap_or_default().into(), name.origin, How::Register);
            }
            self.changes(task.get("vars"), &How::TaskVars);
            let scope = scope.with_vars(task.get("vars"));
            for section in
                ["block", "rescue", "always"].into_iter().filter(|_| task.get("block").is_some())
            {
                self.tasks(task.get(section), &scope)?;
            }
            match Invocation::of(task, &ACTIONS) {
                Some(Invocation { module: "setup" | "gather_facts", .. }) => {
                    let is_delegated = task
                        .get("delegate_facts")
                        .is_some_and(|it| has_template(it) || is_true(it));
                    let gathers = if is_delegated { Gathers::Anyone } else { Gathers::OwnHosts };
                    self.play.gathers = self.play.gathers.max(gathers);
                }
                Some(call) => self.action(call.module, &call.arguments, call.origin, &scope)?,
                None => {}
            }
        }
        Ok(())
    }

    fn action(&mut self, action: &str, arguments: &Map, at: Origin, scope: &Scope) -> Result<()> {
        let first_of = |keys: [&str; 2]| keys.iter().find_map(|key| arguments.get(*key));
        let dynamic = || Scope { is_dynamic: true, ..scope.clone() };
        match (action, first_of(["name", "role"]), first_of(["file", "_raw_params"])) {
            ("import_role", Some(name), _) if !scope.is_dynamic => {
                let roles = self.role(
                    &Use { name, arguments: Some(arguments), depender: None, entry: None },
                    scope,
                )?;
                if arguments.get("public").map_or(!self.fleet.config.private_role_vars, is_true) {
                    self.imported.append(&roles);
                }
            }
            ("import_role" | "include_role", Some(name), _) => {
                let what = format!(
                    "{:?} {:?}",
                    name.as_str(),
                    arguments.get("tasks_from").and_then(Value::as_str)
                );
                let used = Use { name, arguments: Some(arguments), depender: None, entry: None };
                if let Some(Ok(roles)) =
                    self.included.insert(what).then(|| self.role(&used, &dynamic()))
                {
                    self.included_roles(&roles);
                }
            }
            ("import_tasks", _, Some(name)) if !scope.is_dynamic => {
                self.import_tasks(name, scope)?
            }
            ("import_tasks" | "include_tasks" | "include", _, Some(name)) => {
                let path = self
                    .render(name, scope)
                    .ok()
                    .and_then(|name| self.find(&name, "tasks", &dynamic()));
                if let Some(path) =
                    path.filter(|path| self.included.insert(path.display().to_string()))
                {
                    // A fault in it shows only if the task runs, and changes no variable before.
                    self.task_file(&path, &dynamic()).ok();
                }
            }
            ("set_fact", ..) => {
                let facts = arguments.iter().filter(|(key, _)| key.as_str() != Some("cacheable"));
                facts.for_each(|(key, value)| self.change(key, value.origin, How::SetFact));
            }
            ("include_vars", ..) => self.include_vars(arguments, at, &dynamic()),
            _ => {}
        }
        Ok(())
    }

    fn import_tasks(&mut self, written: &Value, scope: &Scope) -> Result<()> {
        let name = match self.render(written, scope) {
            Ok(name) => name,
            Err(cause) => {
                let message = format!(
                    "these tasks may import roles, and their file is unknown: {}",
                    cause.message
                );
                self.play.missed.gap(
                    Diagnostic::at(written.origin, message)
                        .with_help("give it with -e")
                        .cannot_know(),
                );
                return Ok(());
            }
        };
        if let Some(path) = self.find(&name, "tasks", scope) {
            return self.task_file(&path, scope);
        }
        let (name, beside) = (name.as_str().unwrap_or_default(), self.play.beside.clone());
        let search = Search { fleet: self.fleet, directory: &beside.directory, at: written.origin };
        search.absent("task file", name, name.into(), &mut self.play.missed)
    }

    /// A file that a task names: near the task, in its role, then beside the playbook.
    pub fn find(&mut self, name: &Value, kind: &str, scope: &Scope) -> Option<PathBuf> {
        let beside = self.play.beside.clone();
        let homes = scope.role.iter().map(|role| &role.path).chain([&beside.directory]);
        let homes = homes.flat_map(|home| [home.join(kind), home.clone()]);
        let directories: Vec<_> = scope.directories.iter().cloned().chain(homes).collect();
        let search = Search { fleet: self.fleet, directory: &beside.directory, at: name.origin };
        search.first(directories, name.as_str()?, self.missed(scope))
    }
}

fn items<'a>(listed: Option<&'a Value>, what: &str) -> Result<&'a [Value]> {
    let listed = listed.filter(|listed| !is_falsy(listed));
    listed.map_or(Ok(&[]), |listed| listed.as_list().ok_or_else(|| expected(what, listed)))
}

fn is_true(value: &Value) -> bool {
    value.as_str().map_or(!is_falsy(value), crate::ansible::config::is_true)
}
