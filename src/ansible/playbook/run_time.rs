//! What tasks could still change when they run. It is never applied, only pointed out.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use indexmap::IndexMap;

use super::Play;
use super::roles::Roles;
use super::tasks::{PlayWalker, TaskScope};
use crate::fleet::NodeId;
use crate::project::Kind;
use crate::value::trace::{Note, Trace};
use crate::value::{Key, Map, Origin, Text, Value};

/// How many changes to one key are listed. Any more are only counted.
const MAX_NOTES_FOR_A_KEY: usize = 4;

/// A place at which a task, a prompt or a role could change a variable.
pub struct RunTimeChange {
    key: Key,
    at: Origin,
    kind: ChangeKind,
}

#[derive(Clone)]
pub enum ChangeKind {
    SetFact,
    Register,
    /// `include_vars`, with the place of its task.
    IncludeVars(Origin),
    Prompt,
    TaskVars,
    /// A parameter of the role with this name.
    Parameter(Text),
    /// A default of the role with this name, which is included at run time.
    IncludedDefault(Text),
    /// A variable of such a role.
    IncludedVar(Text),
}

impl ChangeKind {
    fn describe(&self) -> String {
        match self {
            Self::SetFact => "set_fact can change it at run time".to_owned(),
            Self::Register => "register can change it at run time".to_owned(),
            Self::IncludeVars(task) => format!("include_vars ({task}) can change it at run time"),
            Self::Prompt => {
                "vars_prompt asks for it at run time, and beats the play's vars".to_owned()
            }
            Self::TaskVars => "the vars of a task change it for that task".to_owned(),
            Self::Parameter(role) => {
                format!("a parameter changes it for the tasks of the role {role}")
            }
            Self::IncludedDefault(role) => {
                format!("the role {role}, included at run time, has a default for it")
            }
            Self::IncludedVar(role) => {
                format!("the role {role}, included at run time, changes it for its tasks")
            }
        }
    }

    /// Whether later plays still see the change.
    fn lasts(&self) -> bool {
        matches!(self, Self::SetFact | Self::Register | Self::IncludeVars(_))
    }
}

/// Notes what this play could change, and what earlier plays on the host could have changed.
pub fn note_changes(play: &Play, earlier_plays: &[Play], node: NodeId, trace: &mut Trace) {
    let earlier = earlier_plays.iter().rev().filter(|earlier| earlier.hosts.contains(&node));
    let lasting = earlier.flat_map(|earlier| &earlier.changes).filter(|change| change.kind.lasts());
    let mut by_key: IndexMap<&Key, Vec<&RunTimeChange>> = IndexMap::new();
    let mut seen = HashSet::new();
    for change in play.changes.iter().chain(lasting) {
        if seen.insert((&change.key, change.at)) {
            by_key.entry(&change.key).or_default().push(change);
        }
    }
    for (key, changes) in by_key {
        for change in changes.iter().take(MAX_NOTES_FOR_A_KEY) {
            let text = change.kind.describe();
            trace.note(key.text().as_ref(), Note::Remark { text, at: Some(change.at) });
        }
        if let Some(next) = changes.get(MAX_NOTES_FOR_A_KEY) {
            let text = format!("and {} more like these", changes.len() - MAX_NOTES_FOR_A_KEY);
            trace.note(key.text().as_ref(), Note::Remark { text, at: Some(next.at) });
        }
    }
}

impl PlayWalker<'_> {
    pub fn change(&mut self, key: &Key, at: Origin, kind: ChangeKind) {
        self.play.changes.push(RunTimeChange { key: key.clone(), at, kind });
    }

    /// Records a change for each key of a dictionary.
    pub fn changes(&mut self, variables: Option<&Value>, kind: &ChangeKind) {
        self.changes_of(variables.and_then(Value::as_map), kind);
    }

    pub fn included_roles(&mut self, roles: &Roles) {
        for role in &roles.with_defaults {
            for file in &role.vars {
                self.changes_of(file.data(), &ChangeKind::IncludedVar(role.name.clone()));
            }
            for file in &role.defaults {
                self.changes_of(file.data(), &ChangeKind::IncludedDefault(role.name.clone()));
            }
        }
    }

    /// Records the changes of an `include_vars`. Where the name depends on the host, as `{{
    /// ansible_os_family }}.yml` does, each file that it could be counts.
    pub fn include_vars(&mut self, arguments: &Map, at: Origin, scope: &TaskScope) {
        if let Some(name) = arguments.get("name").and_then(Value::as_str) {
            return self.change(&name.into(), at, ChangeKind::IncludeVars(at));
        }
        let Some(written) =
            ["file", "_raw_params", "dir"].iter().find_map(|key| arguments.get(*key))
        else {
            return;
        };
        let paths = match self.render(written, scope) {
            Ok(name) => match self.find(&name, "vars", scope) {
                Some(path) if self.project.files().is_dir(&path) => self.files_in(path),
                found => Vec::from_iter(found),
            },
            Err(_) => self.possible_vars_files(written, at, scope),
        };
        for file in paths.iter().filter_map(|path| self.project.loader().variables(path).ok()) {
            self.changes_of(file.data(), &ChangeKind::IncludeVars(at));
        }
    }

    /// Lists the files that a name with an unknown part could mean.
    fn possible_vars_files(
        &mut self,
        written: &Value,
        at: Origin,
        scope: &TaskScope,
    ) -> Vec<PathBuf> {
        let known_start = written.as_str().and_then(|name| name.split("{{").next());
        let directory = match known_start.and_then(|start| start.rsplit_once('/')) {
            Some((directory, _)) => self.find(&Value::text(directory, at), "vars", scope),
            None => {
                let owner = scope.role.as_ref().map_or(&self.play.base_dir.path, |role| &role.path);
                Some(owner.join("vars"))
            }
        };
        let mut paths = directory.map(|directory| self.files_in(directory)).unwrap_or_default();
        paths.retain(|path| path.file_stem().is_none_or(|stem| stem != "main"));
        paths
    }

    fn changes_of(&mut self, variables: Option<&Arc<Map>>, kind: &ChangeKind) {
        let Some(variables) = variables else { return };
        for (key, value) in variables.iter() {
            self.change(key, value.origin, kind.clone());
        }
    }

    fn files_in(&self, directory: PathBuf) -> Vec<PathBuf> {
        let listing = self.project.files().list(&directory);
        let entries = listing
            .iter()
            .flat_map(|listing| listing.entries())
            .filter(|entry| entry.kind == Kind::File);
        entries.map(|entry| directory.join(entry.name.as_str())).collect()
    }
}
