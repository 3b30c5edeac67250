//! Playbooks: their plays with imports flattened, and what each play adds to a host's variables.

mod active;
mod invocation;
mod load;
mod paths;
mod roles;
mod run_time;
mod tasks;
mod vars_files;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use active::ActivePlay;
pub use invocation::Invocation;
pub use paths::installed_name;

use super::dialect::{as_items, has_template};
use super::inventory::pattern;
use super::loader::VarsFile;
use super::render::Renderer;
use super::vars_dir::BaseDir;
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::{Cx, NodeId};
use crate::format::write::text::counted;
use crate::value::{Key, Origin, Text, Value};
use roles::Roles;
use run_time::RunTimeChange;

/// The playbook of `--playbook`. Its "chosen" plays are all of them, or the one that `--play`
/// names.
pub struct Playbook {
    path: PathBuf,
    plays: Vec<Play>,
    /// The position of the play that `--play` names.
    only: Option<usize>,
    /// The hosts of the chosen plays, each once.
    hosts: Vec<NodeId>,
    /// For each node, the position of the first chosen play that targets it.
    shown_in: Vec<Option<usize>>,
    /// For each node, the number of the first play that may gather its facts.
    gathered_in: Vec<Option<usize>>,
}

pub struct Play {
    /// Counts from 1.
    number: usize,
    /// Its `name`, or else its `hosts`.
    name: Text,
    origin: Origin,
    /// The directory of the file that holds the play.
    base_dir: Arc<BaseDir>,
    /// Its `hosts` as written.
    pattern: Value,
    /// Empty for a play that is not chosen and whose pattern cannot be known.
    hosts: Vec<NodeId>,
    /// Its own `vars`, then those of the imports that led to it.
    variables: Vec<VarsFile>,
    vars_files: Vec<Value>,
    roles: Roles,
    has_tasks_elsewhere: bool,
    gathers: Gathers,
    /// The variables that its keywords give a task by way of the connection.
    connection_variables: Vec<&'static str>,
    changes: Vec<RunTimeChange>,
    /// The gaps and warnings of loading it: what could not be read, and what was guessed.
    load_cx: Cx,
}

/// Whose facts a play gathers.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Gathers {
    Nobody,
    OwnHosts,
    /// A task delegates it, or the play's hosts are not known.
    Anyone,
}

impl Playbook {
    /// Loads the playbook that the options name, if any. As in Ansible, a fault in any play stops
    /// all of them.
    pub fn load(renderer: &Renderer) -> Result<Option<Self>> {
        let project = renderer.project();
        let options = project.options();
        let Some(typed) = options.playbook.get() else {
            if options.play.is_given() {
                return Err(Diagnostic::new("--play needs a --playbook"));
            }
            return Ok(None);
        };
        let path = project.files().relative(options.expand_path(typed));
        let mut plays = load::plays(renderer, &path)?;
        let only = options.play.get().map(|typed| position_of(typed, &plays)).transpose()?;
        let mut hosts = Vec::new();
        let mut shown_in = vec![None; renderer.variables().inventory().nodes().len()];
        for (position, play) in plays.iter_mut().enumerate() {
            // The hosts of a play that is not chosen matter only for what it leaves behind.
            if only.is_some_and(|only| only != position) {
                match play.find_hosts(renderer) {
                    Ok(hosts) => play.hosts = hosts,
                    Err(_) if play.gathers == Gathers::OwnHosts => play.gathers = Gathers::Anyone,
                    Err(_) => {}
                }
                continue;
            }
            play.hosts = play.find_hosts(renderer)?;
            for node in &play.hosts {
                if shown_in[node.index()].is_none() {
                    shown_in[node.index()] = Some(position);
                    hosts.push(*node);
                }
            }
        }
        let gathered_in = first_gatherings(&plays, shown_in.len());
        Ok(Some(Self { path, plays, only, hosts, shown_in, gathered_in }))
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
        self.plays.iter().filter(|play| self.only.is_none_or(|only| only + 1 == play.number))
    }

    /// Returns the first chosen play that targets the host.
    pub fn play_of(&self, node: NodeId) -> Option<&Play> {
        self.shown_in[node.index()].map(|position| &self.plays[position])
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

    pub fn base_dir(&self) -> &Arc<BaseDir> {
        &self.base_dir
    }

    pub fn hosts(&self) -> &[NodeId] {
        &self.hosts
    }

    /// Returns the directories of the roles whose variables the play has.
    pub fn role_paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.roles.with_defaults.iter().map(|role| &role.path)
    }

    pub fn has_vars_files(&self) -> bool {
        !self.vars_files.is_empty()
    }

    /// Whether the play has roles, or tasks in other files.
    pub fn has_tasks_elsewhere(&self) -> bool {
        self.has_tasks_elsewhere
    }

    /// Returns the gaps and warnings of loading the play.
    pub fn load_cx(&self) -> &Cx {
        &self.load_cx
    }

    /// Renders the play's `hosts`, and finds the hosts that they select.
    fn find_hosts(&self, renderer: &Renderer) -> Result<Vec<NodeId>> {
        let play = ActivePlay::loading(self, renderer);
        let mut patterns = Vec::new();
        for item in as_items(&self.pattern) {
            let rendered = if has_template(item) {
                play.render_name(item, None, &renderer.variables().before_hosts(&play))
                    .map_err(|error| error.with_help("give it with -e"))?
            } else {
                item.clone()
            };
            let items = as_items(&rendered).iter();
            patterns.extend(items.filter_map(Key::from_value).map(|pattern| pattern.to_string()));
        }
        let config = renderer.project().config();
        let terms: Vec<_> =
            patterns.iter().flat_map(|pattern| pattern::split(pattern, config.version)).collect();
        if terms.is_empty() {
            return Ok(Vec::new());
        }
        match pattern::select_as_configured(renderer.variables().inventory(), &terms, config) {
            Ok(selection) => Ok(selection.nodes),
            Err(error) => Err(Diagnostic::at(self.pattern.origin, error.message)),
        }
    }
}

/// Returns, for each of `count` nodes, the number of the first play that may gather its facts.
fn first_gatherings(plays: &[Play], count: usize) -> Vec<Option<usize>> {
    let for_anyone =
        plays.iter().find(|play| play.gathers == Gathers::Anyone).map(|play| play.number);
    let mut first = vec![for_anyone; count];
    let earlier = plays.iter().take(for_anyone.unwrap_or(plays.len()));
    for play in earlier.rev().filter(|play| play.gathers == Gathers::OwnHosts) {
        for node in &play.hosts {
            first[node.index()] = Some(play.number);
        }
    }
    first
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
