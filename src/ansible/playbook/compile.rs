//! Putting tasks in their places: blocks and imports are resolved before any host is looked at.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::layers::{TaskLayer, TaskLayers};
use super::library::Library;
use super::load::MAX_IMPORT_DEPTH;
use super::paths::PathSearch;
use super::roles::PublicRoles;
use super::site::{Body, Context, HandlerList, HandlerSource, Instruction, Section, Site};
use super::syntax::{Action, Entry, Task, TaskParser, is_on, items};
use super::{ActivePlay, Play};
use crate::ansible::dialect::has_template;
use crate::ansible::project::AnsibleProject;
use crate::ansible::render::Renderer;
use crate::ansible::variables::{LayerSet, VariableStack};
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::Cx;
use crate::value::{Map, Origin, Value};

/// How many roles and files one play or one include may load. Imports can multiply.
const MAX_LOADED: usize = 20_000;
/// How many tasks those may hold.
const MAX_TASKS: usize = 500_000;

/// Makes the body of a play or of an include.
pub struct Compiler<'a> {
    pub project: &'a AnsibleProject,
    renderer: &'a Renderer,
    pub library: &'a Library,
    pub play: &'a Play,
    faults: Faults,
    /// The roles whose variables the names of imports can use.
    pub public_roles: PublicRoles,
    /// The parameters of the includes that led here, which those names can use too.
    pub include_parameters: LayerSet,
    vars_files: OnceCell<Vec<LayerSet>>,
    pub body: Body,
    loaded_count: usize,
}

/// What becomes of a role or an import that Ansible would refuse.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Faults {
    /// It is an error, as it is in Ansible.
    Stop,
    /// It is a gap, and the rest goes on.
    AreGaps,
}

impl<'a> Compiler<'a> {
    pub fn new(renderer: &'a Renderer, play: &'a Play, faults: Faults) -> Self {
        Self {
            project: renderer.project(),
            renderer,
            library: &play.library,
            play,
            faults,
            public_roles: PublicRoles::clone(&play.public_roles),
            include_parameters: LayerSet::default(),
            vars_files: OnceCell::new(),
            body: Body::default(),
            loaded_count: 0,
        }
    }

    /// Loads the sections of a play in the order in which Ansible does, and puts them in the order
    /// in which they run.
    pub fn sections(&mut self, entry: &Value, parser: TaskParser) -> Result<()> {
        let context = self.play.context.clone();
        for listed in items(entry.get("roles"), "a list of roles")? {
            let loaded = self.role_of_play(listed, parser.secrecy, &context);
            self.tolerate(loaded)?;
        }
        let roles = std::mem::take(&mut self.body.instructions);
        let source = HandlerSource::Written(parser.entries(entry.get("handlers")).map(Arc::from));
        self.body.handler_lists.push(HandlerList { context: context.clone(), source });
        let mut section = |name| {
            self.entries(&parser.entries(entry.get(name))?, &context)?;
            self.body.instructions.push(Instruction::FlushHandlers);
            Ok::<_, Diagnostic>(std::mem::take(&mut self.body.instructions))
        };
        let pre_tasks = section("pre_tasks")?;
        let post_tasks = section("post_tasks")?;
        let tasks = section("tasks")?;
        self.body.instructions =
            [pre_tasks, roles, tasks, post_tasks].into_iter().flatten().collect();
        Ok(())
    }

    pub fn entries(&mut self, entries: &[Entry], context: &Arc<Context>) -> Result<()> {
        for entry in entries {
            match entry {
                Entry::Task(task) => {
                    let placed = self.task(task, context);
                    self.tolerate(placed)?;
                }
                Entry::Block(block) => {
                    let inner = Arc::new(context.inside(&block.keywords));
                    self.entries(&block.block, &inner)?;
                    if !block.rescue.is_empty() {
                        let rescue = Context { section: Section::Rescue, ..Context::clone(&inner) };
                        self.entries(&block.rescue, &rescue.into())?;
                    }
                    self.entries(&block.always, &inner)?;
                }
            }
        }
        Ok(())
    }

    fn task(&mut self, task: &Arc<Task>, context: &Arc<Context>) -> Result<()> {
        match task.action {
            Action::ImportTasks => self.import_tasks(task, context.inside(&task.keywords)),
            Action::ImportRole => self.import_role(task, context.inside(&task.keywords)),
            _ => {
                let site = Site::new(task.clone(), context.clone());
                self.body.instructions.push(Instruction::Task(site));
                Ok(())
            }
        }
    }

    fn import_tasks(&mut self, task: &Task, context: Context) -> Result<()> {
        let Some(written) = task.argument(&["file", "_raw_params"]) else { return Ok(()) };
        let name = match self.render(written, &context) {
            Ok(name) => name,
            Err(cause) => {
                let message = format!(
                    "these tasks may import roles, and their file is unknown: {}",
                    cause.message
                );
                let gap = Diagnostic::at(written.origin, message).with_help("give it with -e");
                self.body.cx.gap(gap.cannot_know());
                return Ok(());
            }
        };
        let name = name.exposed().as_str().unwrap_or_default();
        let search = self.search(written.origin);
        let directories = self.play.task_directories(&context, task.action);
        match search.first(directories, name, &mut self.body.cx) {
            Some(path) => self.task_file(&path, context),
            None => search.report_absent("task file", name, name.into(), &mut self.body.cx),
        }
    }

    /// Adds the tasks of a file that an import or an include names.
    pub fn task_file(&mut self, path: &Path, mut context: Context) -> Result<()> {
        context.files.insert(0, path.to_owned());
        self.file_of_role(path, context)
    }

    /// Adds the tasks of a file, which does not count as one that led to them.
    pub fn file_of_role(&mut self, path: &Path, mut context: Context) -> Result<()> {
        let at = self.project.files().source(path).line(1);
        self.count_loaded(at)?;
        if context.import_depth > MAX_IMPORT_DEPTH {
            let message = format!(
                "this file imports itself, or imports go deeper than the limit of {MAX_IMPORT_DEPTH}"
            );
            return Err(Diagnostic::at(at, message));
        }
        context.import_depth += 1;
        context.sources.push(at.source);
        let entries = self.library.task_file(self.project, path);
        match self.unless_locked(entries)? {
            Some(entries) => self.entries(&entries, &context.into()),
            None => Ok(()),
        }
    }

    /// Turns the error for a file that no vault password opens into `None` and a gap.
    pub fn unless_locked<T>(&mut self, read: Result<T>) -> Result<Option<T>> {
        match read {
            Err(locked) if locked.unavailable().is_some() => {
                self.body.cx.gap(locked);
                Ok(None)
            }
            other => other.map(Some),
        }
    }

    /// Turns an error into a gap, where faults are gaps.
    pub fn tolerate(&mut self, loaded: Result<()>) -> Result<()> {
        match loaded {
            Err(fault) if self.faults == Faults::AreGaps && fault.is_failure() => {
                self.body.cx.gap(fault);
                Ok(())
            }
            other => other,
        }
    }

    pub fn count_loaded(&mut self, at: Origin) -> Result<()> {
        self.loaded_count += 1;
        let message = if self.loaded_count > MAX_LOADED {
            format!("the play loads more roles and task files than the limit of {MAX_LOADED}")
        } else if self.body.instructions.len() > MAX_TASKS {
            format!("the play has more tasks than the limit of {MAX_TASKS}")
        } else {
            return Ok(());
        };
        Err(Diagnostic::at(at, message).cannot_know())
    }

    pub fn has_loaded_files(&self) -> bool {
        self.loaded_count > 0
    }

    pub fn search(&self, at: Origin) -> PathSearch<'a> {
        PathSearch { project: self.project, directory: &self.play.base_dir.path, at }
    }

    /// Whether the play gathers facts before its first task. A switch that cannot be known is on.
    pub fn gathers_first(&mut self, entry: &Value) -> bool {
        let Some(written) = entry.get("gather_facts").filter(|switch| !switch.is_null()) else {
            return !self.project.config().gathers_only_on_request;
        };
        self.render(written, &Context::default()).ok().is_none_or(|switch| is_on(&switch))
    }

    /// Renders a name with what is known before there are hosts: the variables of the play, of the
    /// role and of the tasks around it.
    pub fn render(&mut self, written: &Value, context: &Context) -> Result<Value> {
        if !has_template(written) {
            return Ok(written.clone());
        }
        self.body.has_rendered = true;
        let play = ActivePlay::loading(self.play, self.renderer);
        let behaviour = self.project.config().hash_behaviour.value;
        let vars_files = self.vars_files.get_or_init(|| {
            play.vars_files(&self.public_roles, None, &[], &mut Cx::default()).unwrap_or_default()
        });
        let layers = TaskLayers {
            play: self.play,
            public_roles: &self.public_roles,
            vars_files,
            context,
            task_vars: &context.vars,
            include_parameters: &self.include_parameters,
            own_parameters: None,
            extra_vars: self.library.extra_vars(),
            behaviour,
        };
        let mut variables = VariableStack::new(behaviour);
        for layer in layers.in_order() {
            if let TaskLayer::Written(set) = layer {
                variables.push(set.data());
            }
        }
        if let Some(role) = context.own_role() {
            let path = self.project.files().absolute(&role.path).display().to_string();
            let magic = [("role_path", path), ("role_name", role.short_name().to_owned())];
            variables
                .push(&Map::from_iter(magic.map(|(name, it)| (name.into(), it.into()))).into());
        }
        play.render_name(written, None, variables)
    }
}

impl Play {
    /// Lists the directories in which an import or an include looks for its file.
    pub fn task_directories(&self, context: &Context, action: Action) -> Vec<PathBuf> {
        let base = &self.base_dir.path;
        let near = context.files.iter().filter_map(|file| file.parent()).map(Path::to_owned);
        let Some(role) = context.own_role() else {
            return near.chain([base.clone(), base.join("tasks")]).collect();
        };
        let handlers = (context.section == Section::Handlers).then(|| role.path.join("handlers"));
        let homes = [&role.path, base].map(|home| [home.join("tasks"), home.clone()]);
        let homes = handlers.into_iter().chain(homes.into_iter().flatten());
        // In a role, only an import prefers the directory of the file that it stands in.
        match action {
            Action::ImportTasks => near.chain(homes).collect(),
            _ => homes.chain(near).collect(),
        }
    }
}
