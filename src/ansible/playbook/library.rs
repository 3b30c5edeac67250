//! The files of tasks and roles, each read once for all playbooks that use it.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use memchr::memmem;

use super::paths::PathSearch;
use super::syntax::{Entry, TaskParser};
use crate::ansible::files::extension;
use crate::ansible::loader::Loaded;
use crate::ansible::precedence::Tier;
use crate::ansible::project::AnsibleProject;
use crate::ansible::variables::{LayerPosition, LayerSet};
use crate::ansible::vars_dir::{FoundFiles, VarsDir};
use crate::diagnostic::Result;
use crate::fleet::Cx;
use crate::project::Memo;
use crate::value::{Origin, Value};

/// The `defaults` or `vars` directory of a role, and the name that is asked for in place of `main`.
type RoleFiles = (PathBuf, Option<String>);

/// All that the search for a role depends on.
#[derive(Clone, PartialEq, Eq, Hash)]
struct RoleQuery {
    name: String,
    directory: PathBuf,
    collections: Vec<String>,
    sibling_of: Option<PathBuf>,
    /// A guess at a path on the server is told at the line that names it.
    at: Option<Origin>,
}

/// A role's full name and its directory, if it is there, and the warnings of the search.
type FoundRole = (Option<(String, PathBuf)>, Cx);

pub struct Library {
    extra_vars: LayerSet,
    task_files: Memo<PathBuf, Result<Arc<[Entry]>>>,
    roles: Memo<RoleQuery, FoundRole>,
    role_variables: Memo<RoleFiles, Result<Arc<FoundFiles>>>,
    crossings: OnceLock<AnyCrossings>,
}

/// What some file of tasks in the project may do to other hosts than its own.
#[derive(Clone, Copy, Default)]
pub(super) struct AnyCrossings {
    pub crosses_hosts: bool,
    pub adds_hosts: bool,
}

impl Library {
    pub fn new(project: &AnsibleProject) -> Self {
        let position = LayerPosition::of(Tier::ExtraVars);
        let behaviour = project.config().hash_behaviour.value;
        Self {
            extra_vars: LayerSet::of(&position, project.extra_vars(), behaviour),
            task_files: Memo::default(),
            roles: Memo::default(),
            role_variables: Memo::default(),
            crossings: OnceLock::new(),
        }
    }

    pub fn extra_vars(&self) -> &LayerSet {
        &self.extra_vars
    }

    /// Reads a file of tasks or handlers. Errors are as for `Loader::document`.
    pub fn task_file(&self, project: &AnsibleProject, path: &Path) -> Result<Arc<[Entry]>> {
        self.task_files.get_or_make(path, || {
            let Loaded { contents, secrecy } = project.loader().document(path)?;
            let parser = TaskParser { secrecy, version: project.config().version };
            Ok(parser.entries(Some(&contents))?.into())
        })
    }

    /// Tells what an include that could name any file may bring about. That goes by the words in
    /// the files, so it errs on the safe side.
    pub(super) fn any_crossings(&self, project: &AnsibleProject) -> AnyCrossings {
        *self.crossings.get_or_init(|| {
            let mut found = AnyCrossings::default();
            let files = project.files();
            let is_yaml = |path: &&PathBuf| matches!(extension(path), ".yml" | ".yaml");
            for path in files.survey().files.iter().filter(is_yaml) {
                let Ok((bytes, _)) = files.bytes(path) else { continue };
                let has = |word: &str| memmem::find(&bytes, word.as_bytes()).is_some();
                let adds_hosts = has("add_host");
                if (adds_hosts || has("group_by") || has("delegate_facts"))
                    && holds_tasks(project, path)
                {
                    found.crosses_hosts = true;
                    found.adds_hosts |= adds_hosts;
                }
            }
            found
        })
    }

    /// Like `PathSearch::role`. Most roles are named by many plays.
    pub(super) fn role(
        &self,
        search: PathSearch,
        name: &str,
        collections: &[String],
        sibling_of: Option<&Path>,
        cx: &mut Cx,
    ) -> Option<(String, PathBuf)> {
        let query = RoleQuery {
            name: name.to_owned(),
            directory: search.directory.to_owned(),
            collections: collections.to_vec(),
            sibling_of: sibling_of.map(Path::to_owned),
            at: name.starts_with(['/', '~']).then_some(search.at),
        };
        let (found, of_search) = self.roles.find_or_make(&query, || {
            let mut cx = Cx::default();
            (search.role(name, collections, sibling_of, &mut cx), cx)
        });
        cx.absorb(of_search);
        found.clone()
    }

    /// Reads `main`, or the files that `from` names, in a role's `defaults` or `vars`.
    pub fn role_variables(
        &self,
        project: &AnsibleProject,
        directory: PathBuf,
        from: Option<&str>,
    ) -> Result<Arc<FoundFiles>> {
        let key = (directory, from.map(str::to_owned));
        self.role_variables.get_or_make(&key, || {
            let directory = VarsDir::new(key.0.clone(), &endings(from));
            directory.load(from.unwrap_or("main"), project.loader()).map(Arc::new)
        })
    }
}

/// Returns the endings to try for a file of a role. A name that was given is tried bare first, and
/// `main` is tried bare last.
pub fn endings(from: Option<&str>) -> [&'static str; 4] {
    if from.is_some() { ["", ".yml", ".yaml", ".json"] } else { [".yml", ".yaml", ".json", ""] }
}

/// Whether the file is a list, and no playbook.
fn holds_tasks(project: &AnsibleProject, path: &Path) -> bool {
    let Ok(document) = project.loader().document(path) else { return false };
    let is_play = |entry: &Value| entry.get("hosts").is_some();
    document.contents.as_list().is_some_and(|entries| !entries.iter().any(is_play))
}
