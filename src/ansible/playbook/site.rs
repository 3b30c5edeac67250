//! Tasks in their places: with imports and blocks resolved, a play is a flat list of them.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use super::roles::{PublicRoles, Role, RoleChain};
use super::syntax::{Action, Entry, Keywords, Task};
use crate::ansible::config::{HashBehaviour, short_name};
use crate::ansible::dialect::entries_of;
use crate::ansible::precedence::Tier;
use crate::ansible::variables::{LayerPosition, LayerSet};
use crate::diagnostic::Result;
use crate::fleet::Cx;
use crate::project::Memo;
use crate::value::{Key, Source, Value};

/// What a play, or the file or role of an include, does.
#[derive(Default)]
pub struct Body {
    pub instructions: Vec<Instruction>,
    /// The roles that it adds to the play, in Ansible's order.
    pub roles: Vec<AddedRole>,
    pub handler_lists: Vec<HandlerList>,
    /// The gaps and warnings of loading it: what could not be read, and what was guessed.
    pub cx: Cx,
    /// Whether loading it rendered a name, so that other variables could give another body.
    pub(super) has_rendered: bool,
    /// The handlers of `handler_lists`. They are loaded when a task first notifies one.
    pub(super) handlers: OnceLock<Handlers>,
}

pub enum Instruction {
    Task(Arc<Site>),
    /// The end of a role. The site is that of a task in the role, with the tag `always`.
    RoleComplete(Arc<Site>),
    /// The end of a section of the play, where notified handlers run.
    FlushHandlers,
}

pub struct AddedRole {
    pub role: Arc<Role>,
    /// Whether all tasks of the play see its defaults and vars.
    pub is_public: bool,
    /// Whether it stands under the play's `roles`, and no task names it.
    pub is_listed: bool,
}

/// Handlers that are not loaded yet.
pub struct HandlerList {
    pub context: Arc<Context>,
    pub source: HandlerSource,
}

pub enum HandlerSource {
    File(PathBuf),
    Written(Result<Arc<[Entry]>>),
}

#[derive(Default)]
pub struct Handlers {
    /// One list for each `HandlerList`.
    pub lists: Vec<Vec<Handler>>,
    pub cx: Cx,
}

pub struct Handler {
    pub site: Arc<Site>,
    /// Its name, rendered.
    pub name: Option<Value>,
}

/// One task at one place in a play.
pub struct Site {
    /// No other site, play or moment of a run has this number.
    pub number: usize,
    pub task: Arc<Task>,
    pub context: Arc<Context>,
    /// The `vars` of the blocks around the task, and its own over them.
    pub(super) vars: OnceLock<LayerSet>,
    own_parameters: OnceLock<LayerSet>,
    /// Whether `--tags` and `--skip-tags` select the task.
    pub has_chosen_tags: OnceLock<bool>,
    pub(super) search_path: OnceLock<Vec<PathBuf>>,
    /// For an include, the bodies that it has led to.
    pub(super) bodies: OnceLock<Memo<Target, Arc<Body>>>,
}

/// What an include names, once that is rendered.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Target {
    File(PathBuf),
    /// The arguments of `include_role`.
    Role(Value),
}

/// All that a task inherits from what is around it.
#[derive(Clone, Default)]
pub struct Context {
    pub role: Option<Arc<RoleChain>>,
    /// The roles whose tasks named the roles on the way here, innermost first.
    pub naming_roles: Vec<Arc<Role>>,
    pub section: Section,
    /// The inherited keywords. Their `vars` are in the field of that name.
    pub keywords: Keywords,
    /// The `vars` of the blocks, imports and includes around the task.
    pub vars: LayerSet,
    /// The include parameters that imports have added since the last include.
    pub parameters: LayerSet,
    /// The files of tasks that led here within the role, innermost first.
    pub files: Vec<PathBuf>,
    /// All files of tasks that led here.
    pub sources: Vec<Source>,
    /// How many files and roles were imported on the way, since the last include.
    pub import_depth: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Section {
    #[default]
    Tasks,
    /// The `rescue` of a block, which runs only after a failure.
    Rescue,
    Handlers,
}

/// Returns a number that no other call gives. Caches tell plays, sites and states apart by these.
pub fn unique_number() -> usize {
    static NEXT: AtomicUsize = AtomicUsize::new(1);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

impl Context {
    /// Returns the context inside a play, a role, a block or an import with these keywords.
    pub fn inside(&self, keywords: &Keywords) -> Self {
        let mut inner = self.clone();
        let inherited = &mut inner.keywords;
        inherited.when.extend_from_slice(&keywords.when);
        inherited.tags.extend_from_slice(&keywords.tags);
        inherited.run_once = keywords.run_once.clone().or(inherited.run_once.take());
        inherited.delegate_to = keywords.delegate_to.clone().or(inherited.delegate_to.take());
        inherited.delegate_facts =
            keywords.delegate_facts.clone().or(inherited.delegate_facts.take());
        inherited.notify = keywords.notify.clone().or(inherited.notify.take());
        inherited.module_defaults.extend_from_slice(&keywords.module_defaults);
        inherited.collections.splice(0..0, keywords.collections.iter().cloned());
        inner.add_vars(keywords);
        inner
    }

    pub(super) fn add_vars(&mut self, keywords: &Keywords) {
        if let Some(vars) = &keywords.vars {
            self.vars.add_file(LayerPosition::of(Tier::BlockVars), vars, HashBehaviour::Replace);
        }
    }

    pub fn own_role(&self) -> Option<&Arc<Role>> {
        self.role.as_deref().map(RoleChain::role)
    }

    /// Returns the parameters that a role hands to a role which one of its tasks names.
    pub fn handed_on_parameters(&self) -> LayerSet {
        let parameters = self.own_role().map(|role| role.parameters.clone());
        parameters.unwrap_or_default().in_tier(Tier::IncludeParameters)
    }
}

impl Site {
    pub fn new(task: Arc<Task>, context: Arc<Context>) -> Arc<Self> {
        Arc::new(Self {
            number: unique_number(),
            task,
            context,
            vars: OnceLock::new(),
            own_parameters: OnceLock::new(),
            has_chosen_tags: OnceLock::new(),
            search_path: OnceLock::new(),
            bodies: OnceLock::new(),
        })
    }

    /// Whether `tasks` lists it if it can run. That leaves out handlers, `rescue`, fact gathering,
    /// argument validation, `meta` and the includes themselves.
    pub fn is_listed(&self) -> bool {
        self.context.section == Section::Tasks && self.task.is_module()
    }

    /// Returns the parameters that an include has for itself and for what it includes.
    pub fn own_parameters(&self) -> &LayerSet {
        self.own_parameters.get_or_init(|| {
            let position = LayerPosition::of(Tier::IncludeParameters);
            let vars = self.task.keywords.vars.as_slice();
            let mut parameters = LayerSet::of(&position, vars, HashBehaviour::Replace);
            if self.task.action == Action::IncludeRole {
                parameters.add(&self.context.handed_on_parameters(), HashBehaviour::Replace);
            }
            parameters
        })
    }

    /// Lists the conditions that must hold for the task, outermost first.
    pub fn conditions(&self) -> impl Iterator<Item = &Value> {
        self.context.keywords.when.iter().chain(&self.task.keywords.when)
    }

    pub fn tags(&self) -> impl Iterator<Item = &Value> {
        self.context.keywords.tags.iter().chain(&self.task.keywords.tags)
    }

    /// Returns a keyword of the task, or else the one that it inherits.
    pub fn keyword(&self, pick: fn(&Keywords) -> &Option<Value>) -> Option<&Value> {
        pick(&self.task.keywords).as_ref().or(pick(&self.context.keywords).as_ref())
    }

    /// Returns what `module_defaults` gives for an argument. The innermost entry for the module hides
    /// the others whole.
    pub fn default_argument(&self, name: &str) -> Option<&Value> {
        let all = self.context.keywords.module_defaults.iter();
        let entries = all.chain(&self.task.keywords.module_defaults).flat_map(entries_of);
        let is_ours = |key: &Key| key.as_str().map(short_name) == Some(self.task.short_module());
        entries.filter(|(module, _)| is_ours(module)).last()?.1.get(name)
    }

    /// Returns the `vars` of the blocks around the task, with its own over them.
    pub fn vars(&self) -> &LayerSet {
        let Some(own) = &self.task.keywords.vars else { return &self.context.vars };
        self.vars.get_or_init(|| {
            let mut vars = self.context.vars.clone();
            vars.add_file(LayerPosition::of(Tier::TaskVars), own, HashBehaviour::Replace);
            vars
        })
    }

    /// Returns the written end of the name of the template that the task renders. A name that is
    /// computed whole has none in a role, since it is looked for among that role's files.
    pub fn end_of_template_name(&self) -> Option<&str> {
        if self.task.short_module() != "template" {
            return None;
        }
        let text = self.task.argument(&["src"])?.exposed().as_str()?;
        let end = text.rsplit(['}', '/']).next().unwrap_or(text).trim();
        (!end.is_empty() || text.contains('/') || self.context.role.is_none()).then_some(end)
    }

    /// Returns the task's role, the roles that led to it, and the directory of its own file.
    pub fn search_path(&self) -> &[PathBuf] {
        self.search_path.get_or_init(|| {
            let roles = self.context.role.iter().flat_map(|chain| chain.roles.iter().rev());
            let mut path: Vec<PathBuf> = roles.map(|role| role.path.clone()).collect();
            let file = self.task.at.source.name();
            path.extend(Path::new(file.as_str()).parent().map(Path::to_owned));
            path
        })
    }
}

impl Body {
    pub fn public_roles(&self) -> PublicRoles {
        let mut public = PublicRoles::default();
        for added in self.roles.iter().filter(|added| added.is_public) {
            public.push(added.role.clone());
        }
        public
    }

    /// Lists the tasks that Ansible adds at the end of each role.
    pub fn role_ends(&self) -> impl Iterator<Item = &Arc<Site>> {
        self.instructions.iter().filter_map(|instruction| match instruction {
            Instruction::RoleComplete(site) => Some(site),
            Instruction::Task(_) | Instruction::FlushHandlers => None,
        })
    }

    /// Lists the tasks, without those that Ansible adds at the end of a role.
    pub fn sites(&self) -> impl Iterator<Item = &Arc<Site>> {
        self.instructions.iter().filter_map(|instruction| match instruction {
            Instruction::Task(site) => Some(site),
            Instruction::RoleComplete(_) | Instruction::FlushHandlers => None,
        })
    }
}
