//! Playbooks: their plays with imports flattened, and what each play adds to a host's variables.

mod invocation;
mod load;
mod paths;
mod roles;
mod run_time;
mod tasks;
mod vars_files;

use std::path::PathBuf;
use std::sync::Arc;

pub use invocation::Invocation;
pub use paths::installed_name;
pub use roles::Roles;

use super::config::expand_path;
use super::fleet::AnsibleFleet;
use super::loader::VarsFile;
use super::pattern;
use super::vars_dir::Beside;
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::{Cx, NodeId};
use crate::format::write::text::counted;
use crate::value::{Key, Origin, Text, Value};
use run_time::Change;

pub struct Playbook {
    pub path: PathBuf,
    pub plays: Vec<Play>,
    /// The position of the play that `--play` names.
    only: Option<usize>,
    /// Those of the chosen plays, each once.
    pub hosts: Vec<NodeId>,
    /// For each node, the position of the first chosen play that targets it.
    shown_in: Vec<Option<usize>>,
    /// For each node, the number of the first play that may gather its facts.
    gathered_in: Vec<Option<usize>>,
}

pub struct Play {
    /// Counts from 1.
    pub number: usize,
    /// Its `name`, or else its `hosts`.
    pub name: Text,
    pub origin: Origin,
    /// The directory of the file that holds it.
    pub beside: Arc<Beside>,
    /// Its `hosts` as written.
    pattern: Value,
    /// Empty for a play that is not chosen and whose pattern cannot be known.
    pub hosts: Vec<NodeId>,
    /// Its own `vars`, then those of the imports that led to it.
    pub variables: Vec<VarsFile>,
    pub vars_files: Vec<Value>,
    pub roles: Roles,
    /// It has roles, or tasks in other files.
    pub has_tasks_elsewhere: bool,
    gathers: Gathers,
    /// The variables that its keywords give a task by way of the connection.
    pub connection_variables: Vec<&'static str>,
    changes: Vec<Change>,
    /// What could not be loaded, and what was guessed.
    pub missed: Cx,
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
    /// The playbook of `--playbook`. As in Ansible, a fault in any play stops all of them.
    pub fn chosen(fleet: &AnsibleFleet) -> Result<Option<Self>> {
        let Some(typed) = fleet.options.one("playbook") else {
            let needless = || Diagnostic::new("--play needs a --playbook");
            return if fleet.options.has("play") { Err(needless()) } else { Ok(None) };
        };
        let path = fleet.loader.files.relative(expand_path(typed, &fleet.options));
        let mut plays = load::plays(fleet, &path)?;
        let only = fleet.options.one("play").map(|typed| position_of(typed, &plays)).transpose()?;
        let (mut hosts, mut shown_in) = (Vec::new(), vec![None; fleet.inventory.nodes.len()]);
        for (position, play) in plays.iter_mut().enumerate() {
            if only.is_some_and(|only| only != position) {
                match play.targets(fleet) {
                    Ok(hosts) => play.hosts = hosts,
                    Err(_) if play.gathers == Gathers::OwnHosts => play.gathers = Gathers::Anyone,
                    Err(_) => {}
                }
                continue;
            }
            play.hosts = play.targets(fleet)?;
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

    /// Whether this play, or one before it, may have gathered the host's facts.
    pub fn may_have_gathered(&self, node: NodeId, play: &Play) -> bool {
        self.gathered_in[node.index()].is_some_and(|first| first <= play.number)
    }

    pub fn chosen_plays(&self) -> impl Iterator<Item = &Play> {
        self.plays.iter().filter(|play| self.only.is_none_or(|only| only + 1 == play.number))
    }

    /// The first chosen play that targets the host.
    pub fn play_of(&self, node: NodeId) -> Option<&Play> {
        self.shown_in[node.index()].map(|position| &self.plays[position])
    }

    /// The error for a host that no chosen play targets.
    pub fn leaves_out(&self, node: NodeId, name: &str) -> Diagnostic {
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
    fn targets(&self, fleet: &AnsibleFleet) -> Result<Vec<NodeId>> {
        let written = self.pattern.as_list().unwrap_or(std::slice::from_ref(&self.pattern));
        let mut patterns = Vec::new();
        for item in written {
            let rendered = fleet
                .render_before_hosts(item, Some(self))
                .map_err(|error| error.with_help("give it with -e"))?;
            let items = rendered.as_list().unwrap_or(std::slice::from_ref(&rendered));
            patterns.extend(
                items.iter().filter_map(Key::from_value).map(|pattern| pattern.to_string()),
            );
        }
        let terms: Vec<_> = patterns
            .iter()
            .flat_map(|pattern| pattern::split(pattern, fleet.config.version))
            .collect();
        if terms.is_empty() {
            return Ok(Vec::new());
        }
        let selection = fleet
            .select_terms(&terms)
            .map_err(|error| Diagnostic::at(self.pattern.origin, error.message))?;
        Ok(selection.nodes)
    }
}

/// For each of `count` nodes, the number of the first play that may gather its facts.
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
