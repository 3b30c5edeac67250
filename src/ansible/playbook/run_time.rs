//! What tasks could still change when they run. It is never applied, only pointed out.

use std::collections::HashSet;
use std::path::PathBuf;

use super::roles::Roles;
use super::tasks::{Scope, Walk};
use super::{Play, Playbook};
use crate::fleet::NodeId;
use crate::project::Kind;
use crate::value::trace::{Note, Trace};
use crate::value::{Key, Map, Origin, Text, Value};

/// More changes to one key than this are counted.
const MAX_NOTES_FOR_A_KEY: usize = 4;

pub struct Change {
    key: Key,
    at: Origin,
    how: How,
}

#[derive(Clone)]
pub enum How {
    SetFact,
    Register,
    /// With the place of the task.
    IncludeVars(Origin),
    Prompt,
    TaskVars,
    /// Each with the role's name.
    Parameter(Text),
    IncludedDefault(Text),
    IncludedVar(Text),
}

impl How {
    fn words(&self) -> String {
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

    /// Whether later plays still see it.
    fn lasts(&self) -> bool {
        matches!(self, Self::SetFact | Self::Register | Self::IncludeVars(_))
    }
}

impl Playbook {
    /// Notes what this play could change, and what earlier plays on the host could have.
    pub fn note_changes(&self, play: &Play, node: NodeId, trace: &mut Trace) {
        let earlier = self
            .plays
            .iter()
            .take(play.number - 1)
            .rev()
            .filter(|earlier| earlier.hosts.contains(&node));
        let lasting =
            earlier.flat_map(|earlier| earlier.changes.iter().filter(|change| change.how.lasts()));
        let mut by_key: indexmap::IndexMap<&Key, Vec<&Change>> = Default::default();
        let mut seen = HashSet::new();
        for change in play
            .changes
            .iter()
            .chain(lasting)
            .filter(|change| seen.insert((&change.key, change.at)))
        {
            by_key.entry(&change.key).or_default().push(change);
        }
        for (key, changes) in by_key {
            for change in changes.iter().take(MAX_NOTES_FOR_A_KEY) {
                trace.note(
                    key.text().as_ref(),
                    Note::Remark { text: change.how.words(), at: Some(change.at) },
                );
            }
            if let Some(next) = changes.get(MAX_NOTES_FOR_A_KEY) {
                let text = format!("and {} more like these", changes.len() - MAX_NOTES_FOR_A_KEY);
                trace.note(key.text().as_ref(), Note::Remark { text, at: Some(next.at) });
            }
        }
    }
}

impl Walk<'_> {
    pub fn change(&mut self, key: &Key, at: Origin, how: How) {
        self.play.changes.push(Change { key: key.clone(), at, how });
    }

    /// One for each key of a dictionary.
    pub fn changes(&mut self, variables: Option<&Value>, how: &How) {
        self.changes_of(variables.and_then(Value::as_map).map(|variables| &**variables), how);
    }

    pub fn included_roles(&mut self, roles: &Roles) {
        for role in &roles.with_defaults {
            for (files, how) in [
                (&role.vars, How::IncludedVar(role.name.clone())),
                (&role.defaults, How::IncludedDefault(role.name.clone())),
            ] {
                files
                    .iter()
                    .for_each(|file| self.changes_of(file.data().map(|data| &**data), &how));
            }
        }
    }

    /// Where the name hangs on the host, as `{{ ansible_os_family }}.yml` does, each file that it
    /// could be counts.
    pub fn include_vars(&mut self, arguments: &Map, at: Origin, scope: &Scope) {
        if let Some(name) = arguments.get("name").and_then(Value::as_str) {
            return self.change(&name.into(), at, How::IncludeVars(at));
        }
        let Some(written) =
            ["file", "_raw_params", "dir"].iter().find_map(|key| arguments.get(*key))
        else {
            return;
        };
        let files = &self.fleet.loader.files;
        let paths =
            match self.render(written, scope).ok().map(|name| self.find(&name, "vars", scope)) {
                Some(Some(path)) if files.is_dir(&path) => self.files_in(path),
                Some(found) => Vec::from_iter(found),
                None => {
                    let fixed = written
                        .as_str()
                        .and_then(|name| name.split("{{").next()?.rsplit_once('/'))
                        .map(|(directory, _)| directory);
                    let directory = match fixed {
                        Some(directory) => self.find(&Value::text(directory, at), "vars", scope),
                        None => Some(
                            scope
                                .role
                                .as_ref()
                                .map_or(&self.play.beside.directory, |role| &role.path)
                                .join("vars"),
                        ),
                    };
                    let mut paths =
                        directory.map(|directory| self.files_in(directory)).unwrap_or_default();
                    paths.retain(|path| path.file_stem().is_none_or(|stem| stem != "main"));
                    paths
                }
            };
        for file in paths.iter().filter_map(|path| self.fleet.loader.variables(path).ok()) {
            self.changes_of(file.data().map(|data| &**data), &How::IncludeVars(at));
        }
    }

    fn changes_of(&mut self, variables: Option<&Map>, how: &How) {
        variables
            .into_iter()
            .flatten()
            .for_each(|(key, value)| self.change(key, value.origin, how.clone()));
    }

    fn files_in(&self, directory: PathBuf) -> Vec<PathBuf> {
        let listing = self.fleet.loader.files.list(&directory);
        let entries = listing
            .iter()
            .flat_map(|listing| listing.entries())
            .filter(|entry| entry.kind == Kind::File);
        entries.map(|entry| directory.join(entry.name.as_str())).collect()
    }
}
