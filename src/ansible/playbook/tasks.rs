//! Walking a play's tasks, for the roles that they import and for what they set when they run.

use std::borrow::Cow;
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::invocation::Invocation;
use super::load::MAX_IMPORT_DEPTH;
use super::paths::PathSearch;
use super::roles::{Role, RoleUse, Roles, strings};
use super::run_time::ChangeKind;
use super::{ActivePlay, Gathers, Play};
use crate::ansible::dialect::{expected, has_template, is_falsy};
use crate::ansible::loader::VarsFile;
use crate::ansible::project::AnsibleProject;
use crate::ansible::render::Renderer;
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::Cx;
use crate::value::{Map, Origin, Value};

/// ChangeKind many roles and task files one play may load. Imports can multiply.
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

/// Fills in a play from its roles and tasks.
pub struct PlayWalker<'a> {
    pub project: &'a AnsibleProject,
    renderer: &'a Renderer,
    pub play: &'a mut Play,
    /// The roles of `import_role`. Ansible pools them after those under `roles:`, wherever they
    /// were met.
    imported: Roles,
    /// The roles and files that are included at run time. Each is looked at once, so a loop there
    /// is no fault.
    included: HashSet<String>,
    steps: usize,
    /// Takes the gaps and warnings of what may never run.
    ignored: Cx,
}

/// Where in the play the walk is.
#[derive(Clone, Default)]
pub struct TaskScope {
    pub role: Option<Arc<Role>>,
    pub collections: Vec<String>,
    /// The directories of the task files that led here, innermost first.
    pub directories: Vec<PathBuf>,
    /// The `vars` of the roles' entries, blocks and tasks that led here, weakest first.
    pub task_vars: Vec<Arc<Map>>,
    /// The parameters of the roles that led here, weakest first.
    pub parameters: Vec<Arc<Map>>,
    pub depth: usize,
    /// Whether this is loaded only at run time, if at all.
    pub is_dynamic: bool,
}

impl TaskScope {
    /// Returns the scope inside a task, a block or a role's entry that has these `vars`.
    pub fn with_vars(&self, variables: Option<&Value>) -> Cow<'_, Self> {
        let Some(variables) = variables.and_then(Value::as_map) else { return Cow::Borrowed(self) };
        let mut inner = self.clone();
        inner.task_vars.push(variables.clone());
        Cow::Owned(inner)
    }
}

impl<'a> PlayWalker<'a> {
    pub fn new(renderer: &'a Renderer, play: &'a mut Play) -> Self {
        Self {
            project: renderer.project(),
            renderer,
            play,
            imported: Roles::default(),
            included: HashSet::new(),
            steps: 0,
            ignored: Cx::default(),
        }
    }

    /// Walks the play's sections in the order in which Ansible loads them, which is not the order
    /// in which they run.
    pub fn play(mut self, entry: &Value) -> Result<()> {
        let scope =
            TaskScope { collections: strings(Some(entry), "collections"), ..TaskScope::default() };
        for prompt in entry
            .get("vars_prompt")
            .into_iter()
            .flat_map(Value::children)
            .filter_map(|prompt| prompt.get("name"))
        {
            self.change(
                &prompt.as_str().unwrap_or_default().into(),
                prompt.origin,
                ChangeKind::Prompt,
            );
        }
        for listed in items(entry.get("roles"), "a list of roles")? {
            let roles = self.listed_role(listed, None, &scope)?;
            if !self.project.config().private_role_vars {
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
            return !self.project.config().gathers_only_on_request;
        };
        self.render(written, &TaskScope::default()).ok().is_none_or(|switch| is_true(&switch))
    }

    pub fn task_file(&mut self, path: &Path, scope: &TaskScope) -> Result<()> {
        let at = self.project.files().source(path).line(1);
        self.count_step(at)?;
        if scope.depth > MAX_IMPORT_DEPTH {
            return Err(Diagnostic::at(
                at,
                format!(
                    "this file imports itself, or imports go deeper than the limit of \
                     {MAX_IMPORT_DEPTH}"
                ),
            ));
        }
        let mut inner = TaskScope { depth: scope.depth + 1, ..scope.clone() };
        inner.directories.splice(0..0, path.parent().map(Path::to_owned));
        let tasks = self.document(path, scope)?;
        self.tasks(tasks.as_ref(), &inner)
    }

    /// Reads a file of tasks or a role's `meta`. One that no vault password opens gives `None` and
    /// a gap.
    pub fn document(&mut self, path: &Path, scope: &TaskScope) -> Result<Option<Value>> {
        match self.project.loader().document(path) {
            Ok(document) => Ok(Some(document.contents)),
            Err(locked) if locked.unavailable().is_some() => {
                self.cx_for(scope).gap(locked);
                Ok(None)
            }
            Err(error) => Err(error),
        }
    }

    /// Returns where the gaps and warnings of this scope go.
    pub fn cx_for(&mut self, scope: &TaskScope) -> &mut Cx {
        if scope.is_dynamic { &mut self.ignored } else { &mut self.play.load_cx }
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

    /// Renders a name with what is known before there are hosts: the variables of the play, of the
    /// role and of the tasks around it.
    pub fn render(&self, written: &Value, scope: &TaskScope) -> Result<Value> {
        if !has_template(written) {
            return Ok(written.clone());
        }
        let play = ActivePlay::loading(self.play, self.renderer);
        let of_play = self.renderer.variables().before_hosts(&play);
        let role = scope.role.as_deref();
        // Weakest first.
        let mut layers: Vec<&Arc<Map>> = Vec::new();
        layers.extend(role.iter().flat_map(|role| &role.defaults).filter_map(VarsFile::data));
        layers.push(&of_play);
        layers.extend(role.iter().flat_map(|role| &role.vars).filter_map(VarsFile::data));
        layers.extend(&scope.task_vars);
        layers.extend(&scope.parameters);
        layers.extend(self.project.extra_vars_data());
        let mut data = Map::default();
        for layer in layers {
            self.project.config().hash_behaviour.value.combine(&mut data, layer);
        }
        if let Some(role) = &scope.role {
            data.insert(
                "role_path".into(),
                self.project.files().absolute(&role.path).display().to_string().into(),
            );
        }
        play.render_name(written, None, &data.into())
    }

    fn tasks(&mut self, tasks: Option<&Value>, scope: &TaskScope) -> Result<()> {
        for task in items(tasks, "a list of tasks")? {
            if let Some(name) = task.get("register").filter(|name| name.as_str().is_some()) {
                self.change(
                    &name.as_str().unwrap_or_default().into(),
                    name.origin,
                    ChangeKind::Register,
                );
            }
            self.changes(task.get("vars"), &ChangeKind::TaskVars);
            let scope = scope.with_vars(task.get("vars"));
            if task.get("block").is_some() {
                for section in ["block", "rescue", "always"] {
                    self.tasks(task.get(section), &scope)?;
                }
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

    fn action(
        &mut self,
        action: &str,
        arguments: &Map,
        at: Origin,
        scope: &TaskScope,
    ) -> Result<()> {
        let first_of = |keys: [&str; 2]| keys.iter().find_map(|key| arguments.get(*key));
        let dynamic = || TaskScope { is_dynamic: true, ..scope.clone() };
        match (action, first_of(["name", "role"]), first_of(["file", "_raw_params"])) {
            ("import_role", Some(name), _) if !scope.is_dynamic => {
                let roles = self.role(
                    &RoleUse { name, arguments: Some(arguments), depender: None, entry: None },
                    scope,
                )?;
                if arguments.get("public").map_or(!self.project.config().private_role_vars, is_true)
                {
                    self.imported.append(&roles);
                }
            }
            ("import_role" | "include_role", Some(name), _) => {
                let what = format!(
                    "{:?} {:?}",
                    name.as_str(),
                    arguments.get("tasks_from").and_then(Value::as_str)
                );
                let used =
                    RoleUse { name, arguments: Some(arguments), depender: None, entry: None };
                if self.included.insert(what)
                    && let Ok(roles) = self.role(&used, &dynamic())
                {
                    self.included_roles(&roles);
                }
            }
            ("import_tasks", _, Some(name)) if !scope.is_dynamic => {
                self.import_tasks(name, scope)?;
            }
            ("import_tasks" | "include_tasks" | "include", _, Some(name)) => {
                let path = self
                    .render(name, scope)
                    .ok()
                    .and_then(|name| self.find(&name, "tasks", &dynamic()));
                if let Some(path) = path
                    && self.included.insert(path.display().to_string())
                {
                    // A fault in it shows only if the task runs, and changes no variable before.
                    self.task_file(&path, &dynamic()).ok();
                }
            }
            ("set_fact", ..) => {
                let facts = arguments.iter().filter(|(key, _)| key.as_str() != Some("cacheable"));
                for (key, value) in facts {
                    self.change(key, value.origin, ChangeKind::SetFact);
                }
            }
            ("include_vars", ..) => self.include_vars(arguments, at, &dynamic()),
            _ => {}
        }
        Ok(())
    }

    fn import_tasks(&mut self, written: &Value, scope: &TaskScope) -> Result<()> {
        let name = match self.render(written, scope) {
            Ok(name) => name,
            Err(cause) => {
                let message = format!(
                    "these tasks may import roles, and their file is unknown: {}",
                    cause.message
                );
                self.play.load_cx.gap(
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
        let name = name.as_str().unwrap_or_default();
        let base_dir = self.play.base_dir.clone();
        let search =
            PathSearch { project: self.project, directory: &base_dir.path, at: written.origin };
        search.report_absent("task file", name, name.into(), &mut self.play.load_cx)
    }

    /// Finds a file that a task names: near the task, in its role, and then beside the playbook.
    pub fn find(&mut self, name: &Value, kind: &str, scope: &TaskScope) -> Option<PathBuf> {
        let base_dir = self.play.base_dir.clone();
        let homes = scope.role.iter().map(|role| &role.path).chain([&base_dir.path]);
        let homes = homes.flat_map(|home| [home.join(kind), home.clone()]);
        let directories: Vec<_> = scope.directories.iter().cloned().chain(homes).collect();
        let search =
            PathSearch { project: self.project, directory: &base_dir.path, at: name.origin };
        search.first(directories, name.as_str()?, self.cx_for(scope))
    }
}

fn items<'a>(listed: Option<&'a Value>, what: &str) -> Result<&'a [Value]> {
    let listed = listed.filter(|listed| !is_falsy(listed));
    listed.map_or(Ok(&[]), |listed| listed.as_list().ok_or_else(|| expected(what, listed)))
}

fn is_true(value: &Value) -> bool {
    value.as_str().map_or(!is_falsy(value), crate::ansible::config::is_true)
}
