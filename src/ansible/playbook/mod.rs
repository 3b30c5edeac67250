//! The one model of playbooks, roles, blocks and tasks.
//!
//! `syntax.rs` reads tasks as they are written. `compile.rs` and `role_loading.rs` resolve blocks,
//! imports and roles into a flat `Body` of `Site`s, and `includes.rs` does that for an include once
//! its name is known. `layers.rs` lists what a task sees. `walk/` follows this model for a host.

mod active;
pub mod candidates;
mod compile;
mod includes;
mod invocation;
mod layers;
mod library;
mod load;
mod paths;
mod role_loading;
mod roles;
mod site;
mod survey;
mod syntax;
mod vars_files;

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

pub use active::ActivePlay;
use foldhash::HashMap;
pub use invocation::Invocation;
pub use layers::{TaskLayer, TaskLayers};
pub use library::Library;
pub use load::imported_playbooks;
pub use paths::installed_name;
pub use roles::{PublicRoles, RoleIdentity};
pub use site::{Body, Context, Handler, Instruction, Section, Site, Target, unique_number};
pub use survey::Survey;
pub use syntax::{Action, Loop, Task, is_on};

use super::dialect::{as_items, has_template};
use super::inventory::pattern;
use super::loader::VarsFile;
use super::render::Renderer;
use super::variables::LayerSet;
use super::vars_dir::BaseDir;
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::{Cx, NodeId};
use crate::format::write::text::counted;
use crate::value::{Key, OrderedSet, Origin, Source, Text, Value};
use compile::Faults;

/// A playbook with all that it imports. Its "chosen" plays are all of them, or the one that
/// `--play` names.
pub struct Playbook {
    path: PathBuf,
    plays: Vec<Play>,
    /// The position of the play that `--play` names.
    only: Option<usize>,
    /// The hosts of the chosen plays, each once.
    hosts: Vec<NodeId>,
    /// For each node, the position of the first chosen play that targets it.
    shown_in: HashMap<NodeId, usize>,
    /// For each node, the number of the first play that may gather its facts.
    gathered_in: OnceLock<Vec<Option<usize>>>,
}

pub struct Play {
    /// Counts from 1.
    number: usize,
    /// Tells the view of this play from those of all other plays and tasks.
    number_of_view: usize,
    /// Its `name`, or else its `hosts`.
    name: Text,
    origin: Origin,
    /// The directory of the file that holds the play.
    base_dir: Arc<BaseDir>,
    /// Its `hosts` as written.
    pub pattern: Value,
    /// Its `hosts`, as they are rendered before any task has run.
    pub patterns: Vec<String>,
    /// The hosts that its pattern selects before any task has run.
    hosts: Vec<NodeId>,
    /// Why its pattern cannot be known before any task has run.
    pub hosts_fault: Option<Diagnostic>,
    /// Its own `vars`, then those of the imports that led to it.
    written_variables: Vec<VarsFile>,
    variables: LayerSet,
    prompts: LayerSet,
    vars_files: Vec<Value>,
    pub serial: Option<Value>,
    pub order: Option<Value>,
    /// Whether its strategy keeps the hosts in step. The others know no `run_once`.
    pub is_in_step: bool,
    /// What its tasks inherit from it, and from the imports that led to it.
    context: Arc<Context>,
    /// The task with which it gathers facts, if `gathers_first` says so.
    pub start: Arc<Site>,
    pub gathers_first: bool,
    pub library: Arc<Library>,
    pub body: Arc<Body>,
    pub public_roles: Arc<PublicRoles>,
    /// The roles as the play names them, without their dependencies.
    role_names: Vec<Text>,
    /// Whether it has roles, or tasks in other files.
    has_tasks_elsewhere: bool,
    /// The variables that its keywords give a task by way of the connection.
    connection_variables: Vec<&'static str>,
}

impl Playbook {
    /// Loads the playbook that the options name, if any. As in Ansible, a fault in any play stops
    /// all of them.
    pub fn chosen(renderer: &Renderer, library: &Arc<Library>) -> Result<Option<Self>> {
        let project = renderer.project();
        let options = project.options();
        let Some(typed) = options.playbook.get() else {
            if options.play.is_given() {
                return Err(Diagnostic::new("--play needs a --playbook"));
            }
            return Ok(None);
        };
        let path = project.files().relative(options.expand_path(typed));
        let plays = load::plays(renderer, library, &path, Faults::Stop)?;
        let only = options.play.get().map(|typed| position_of(typed, &plays)).transpose()?;
        let playbook = Self::new(renderer, path, plays, only);
        for play in playbook.chosen_plays() {
            // Only a walk can tell the hosts that earlier plays choose.
            let is_chosen_by_tasks = play.number > 1 && play.pattern_reads_the_run();
            if let Some(fault) = play.hosts_fault.as_ref().filter(|_| !is_chosen_by_tasks) {
                return Err(fault.clone());
            }
        }
        Ok(Some(playbook))
    }

    /// Loads a playbook that nobody named. A fault in a play is a gap of that play.
    pub fn found(renderer: &Renderer, library: &Arc<Library>, path: &Path) -> Result<Self> {
        let plays = load::plays(renderer, library, path, Faults::AreGaps)?;
        Ok(Self::new(renderer, path.to_owned(), plays, None))
    }

    fn new(renderer: &Renderer, path: PathBuf, mut plays: Vec<Play>, only: Option<usize>) -> Self {
        let mut hosts = Vec::new();
        let mut shown_in = HashMap::default();
        for (position, play) in plays.iter_mut().enumerate() {
            match play.find_hosts(renderer) {
                Ok(found) => play.hosts = found,
                Err(fault) => play.hosts_fault = Some(fault),
            }
            // The hosts of a play that is not chosen matter only for what it leaves behind.
            if only.is_some_and(|only| only != position) {
                continue;
            }
            shown_in.reserve(play.hosts.len().saturating_sub(shown_in.len()));
            for node in &play.hosts {
                shown_in.entry(*node).or_insert_with(|| {
                    hosts.push(*node);
                    position
                });
            }
        }
        Self { path, plays, only, hosts, shown_in, gathered_in: OnceLock::new() }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn plays(&self) -> &[Play] {
        &self.plays
    }

    /// Returns the hosts of the chosen plays, each once.
    pub fn hosts(&self) -> &[NodeId] {
        &self.hosts
    }

    pub fn chosen_plays(&self) -> impl Iterator<Item = &Play> {
        self.plays.iter().filter(|play| self.is_chosen(play))
    }

    /// Lists the directories of the chosen plays and their roles, in which Ansible looks for
    /// `filter_plugins` and the like.
    pub fn plugin_homes(&self) -> Vec<PathBuf> {
        let mut homes = OrderedSet::default();
        for play in self.chosen_plays() {
            homes.extend([&play.base_dir.path].into_iter().chain(play.role_paths()));
        }
        homes.into_iter().cloned().collect()
    }

    pub fn is_chosen(&self, play: &Play) -> bool {
        self.only.is_none_or(|only| only + 1 == play.number)
    }

    /// Whether this play, or one before it, may gather the host's facts.
    fn may_have_gathered(&self, renderer: &Renderer, play: &Play, node: NodeId) -> bool {
        let firsts = self.gathered_in.get_or_init(|| survey::first_gatherings(self, renderer));
        firsts.get(node.index()).copied().flatten().is_some_and(|first| first <= play.number)
    }

    /// Returns the first chosen play that targets the host.
    pub fn play_of(&self, node: NodeId) -> Option<&Play> {
        self.shown_in.get(&node).map(|position| &self.plays[*position])
    }

    /// Returns the error for a host that no chosen play targets.
    pub fn not_targeted_error(&self, node: NodeId, name: &str) -> Diagnostic {
        let error = match self.only {
            Some(only) => Diagnostic::at(
                self.plays[only].origin,
                format!("play {} does not target {name}", only + 1),
            ),
            None => Diagnostic::new(format!("no play of {} targets {name}", self.path.display())),
        };
        match self.plays.iter().find(|play| play.hosts.contains(&node)) {
            Some(play) => error.with_help(format!("--play {} does: {}", play.number, play.name)),
            None => error,
        }
    }
}

impl Play {
    pub fn number(&self) -> usize {
        self.number
    }

    pub fn name(&self) -> &Text {
        &self.name
    }

    pub fn origin(&self) -> Origin {
        self.origin
    }

    /// Lists its file, and those that import that.
    pub fn sources(&self) -> impl Iterator<Item = Source> {
        self.context.sources.iter().copied().chain([self.origin.source])
    }

    pub fn base_dir(&self) -> &Arc<BaseDir> {
        &self.base_dir
    }

    pub fn hosts(&self) -> &[NodeId] {
        &self.hosts
    }

    /// Returns the directories of the roles whose variables the play has.
    pub fn role_paths(&self) -> impl Iterator<Item = &PathBuf> {
        let roles = self.public_roles.iter();
        roles.flat_map(|role| role.all_dependencies().into_iter().chain([role])).map(|it| &it.path)
    }

    pub fn role_names(&self) -> &[Text] {
        &self.role_names
    }

    /// Whether a keyword of the play gives its tasks this variable, by way of the connection.
    pub fn sets_connection_variable(&self, name: &str) -> bool {
        self.connection_variables.contains(&name)
    }

    /// Returns its `vars_files` as they are written.
    pub fn vars_file_names(&self) -> &[Value] {
        &self.vars_files
    }

    /// Returns its `vars`, its `vars_prompt` and the extra vars.
    pub fn own_layers(&self) -> [&LayerSet; 3] {
        [&self.variables, &self.prompts, self.library.extra_vars()]
    }

    /// Whether variables choose its hosts, its batches, or a file or role that it imports.
    pub fn is_chosen_by_variables(&self) -> bool {
        self.body.has_rendered
            || self.has_templated_vars_files()
            || [&self.pattern].into_iter().chain(&self.serial).any(has_template)
    }

    fn number_of_view(&self) -> usize {
        self.number_of_view
    }

    /// Whether the names of its `vars_files` can differ from host to host.
    pub fn has_templated_vars_files(&self) -> bool {
        self.vars_files.iter().any(has_template)
    }

    /// Whether its `hosts` has a template that reads what earlier tasks can change.
    pub fn pattern_reads_the_run(&self) -> bool {
        let reads_it = |text: &str| text.contains("hostvars") || text.contains("groups");
        has_template(&self.pattern) && self.pattern.any(&|part| part.as_str().is_some_and(reads_it))
    }

    pub fn has_own_vars(&self) -> bool {
        !self.written_variables.is_empty()
    }

    pub fn has_vars_files(&self) -> bool {
        !self.vars_files.is_empty()
    }

    /// Returns the gaps and warnings of loading the play.
    pub fn load_cx(&self) -> &Cx {
        &self.body.cx
    }

    /// Returns the patterns in a play's `hosts` once that is rendered.
    pub fn patterns_in(rendered: &Value) -> Vec<String> {
        let items = as_items(rendered).iter().flat_map(as_items);
        items.filter_map(Key::from_value).map(|pattern| pattern.to_string()).collect()
    }

    /// Renders the play's `hosts`, and finds the hosts that they select.
    fn find_hosts(&mut self, renderer: &Renderer) -> Result<Vec<NodeId>> {
        let play = ActivePlay::loading(self, renderer);
        let rendered = if has_template(&self.pattern) {
            play.render_name(&self.pattern, None, renderer.variables().before_hosts(&play).into())
                .map_err(|error| error.with_help("give it with -e"))?
        } else {
            self.pattern.clone()
        };
        self.patterns = Self::patterns_in(&rendered);
        let config = renderer.project().config();
        let terms: Vec<_> = self
            .patterns
            .iter()
            .flat_map(|pattern| pattern::split(pattern, config.version))
            .collect();
        if terms.is_empty() {
            return Ok(Vec::new());
        }
        match pattern::select_as_configured(renderer.variables().inventory(), &terms, config) {
            Ok(selection) => Ok(selection.nodes),
            Err(error) => Err(Diagnostic::at(self.pattern.origin, error.message)),
        }
    }
}

/// Finds the play that `--play` names by its number or its name.
fn position_of(typed: &str, plays: &[Play]) -> Result<usize> {
    let by_number = typed
        .parse::<usize>()
        .ok()
        .and_then(|number| number.checked_sub(1))
        .filter(|at| *at < plays.len());
    let named: Vec<_> =
        plays.iter().filter(|play| play.name == typed).map(|play| play.number).collect();
    match (by_number, named.as_slice()) {
        (Some(position), _) => Ok(position),
        (None, [number]) => Ok(number - 1),
        (None, []) => Err(Diagnostic::new(format!("there is no play {typed}"))
            .with_help(format!("the playbook has {}, counted from 1", counted(plays.len(), "play")))
            .suggesting(typed, plays.iter().map(|play| play.name.as_str()))),
        (None, several) => {
            let numbers: Vec<_> = several.iter().map(usize::to_string).collect();
            Err(Diagnostic::new(format!("several plays are named {typed}"))
                .with_help(format!("give its number: {}", numbers.join(", "))))
        }
    }
}
