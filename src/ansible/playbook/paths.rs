//! Where the playbooks, roles and files lie that a playbook names, and which may be absent.

use std::path::{Path, PathBuf};

use crate::ansible::files::{guessed_path_warning, has_yaml_extension};
use crate::ansible::project::AnsibleProject;
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::Cx;
use crate::value::{Origin, Value};

/// The search for something that a playbook names.
#[derive(Clone, Copy)]
pub struct PathSearch<'a> {
    pub project: &'a AnsibleProject,
    /// The directory of the playbook.
    pub directory: &'a Path,
    /// Where the name is written.
    pub at: Origin,
}

impl PathSearch<'_> {
    /// Finds an imported playbook. One that is known to lie elsewhere gives `None` and a gap.
    pub fn playbook(self, name: &str, cx: &mut Cx) -> Result<Option<PathBuf>> {
        let found = ["", ".yml", ".yaml"]
            .into_iter()
            .find_map(|ending| self.in_collection(name, "playbooks", ending))
            .or_else(|| self.first([self.directory.to_owned()], name, cx));
        if found.is_none() {
            self.report_absent("playbook", name, self.directory.join(name), cx)?;
        }
        Ok(found)
    }

    /// Finds `name` in the first of `directories` that has it. A path on the server is mapped, or
    /// guessed with a warning.
    pub fn first(
        self,
        directories: impl IntoIterator<Item = PathBuf>,
        name: &str,
        cx: &mut Cx,
    ) -> Option<PathBuf> {
        let files = self.project.files();
        let written = if name.starts_with('~') {
            self.project.options().expand_path(name)
        } else {
            name.into()
        };
        if written.is_relative() {
            return directories
                .into_iter()
                .map(|directory| files.relative(directory.join(&written)))
                .find(|path| files.exists(path));
        }
        let located = files
            .locate_together(&[&written], |_, _| 0)
            .pop()?
            .filter(|located| files.exists(&located.path))?;
        cx.warnings.extend(guessed_path_warning(files, &written, &located, Some(self.at)));
        Some(located.path)
    }

    /// Finds a role as Ansible's `_load_role_path` does, and returns its full name and its
    /// directory. `collections` are those that the play or the role searches, and `sibling_of` is
    /// the role that depends on this one.
    pub fn role(
        self,
        name: &str,
        collections: &[String],
        sibling_of: Option<&Path>,
        cx: &mut Cx,
    ) -> Option<(String, PathBuf)> {
        if let Some(directory) = self.project.lone_role(name) {
            return Some((name.to_owned(), directory.clone()));
        }
        let files = self.project.files();
        let qualified = collections.iter().map(|collection| format!("{collection}.{name}"));
        for name in [name.to_owned()].into_iter().chain(qualified) {
            if let Some(path) = self.in_collection(&name, "roles", "") {
                return Some((name, path));
            }
        }
        let mut directories = vec![self.directory.join("roles")];
        // The directories of `roles_path` may be the server's. A guess at one is told only if the
        // role is found there.
        let mut guesses = Vec::new();
        let roles_path = &self.project.config().roles_path;
        let explicit: Vec<&PathBuf> =
            roles_path.iter().filter(|path| path.at.is_some()).map(|path| &path.value).collect();
        let mut places = files.locate_together(&explicit, |_, _| 0).into_iter();
        for configured in roles_path {
            let Some(located) = configured.at.and_then(|_| places.next()?) else {
                directories.push(configured.value.clone());
                continue;
            };
            if let Some(guess) =
                guessed_path_warning(files, &configured.value, &located, configured.at)
            {
                guesses.push((located.path.clone(), guess));
            }
            directories.push(located.path);
        }
        directories.extend(sibling_of.and_then(Path::parent).map(Path::to_owned));
        directories.extend([self.directory.to_owned(), PathBuf::new()]);
        let found =
            self.first(directories, name, cx).or_else(|| self.role_for_the_server(name, cx))?;
        for (directory, guess) in guesses {
            if found.starts_with(directory) {
                cx.warn(guess);
            }
        }
        Some((name.to_owned(), self.behind_links(found)))
    }

    /// Ansible follows the links on the way to a role. The links of the working tree stand in for
    /// those of a revision, and one that leads out of the project is left as it is.
    fn behind_links(self, role: PathBuf) -> PathBuf {
        let files = self.project.files();
        let real_place = |path: &Path| files.working_tree().store().real_place(path);
        let real =
            real_place(&role).or_else(|| Some(real_place(role.parent()?)?.join(role.file_name()?)));
        let real = real.map(|real| files.relative(real));
        real.filter(|real| real.is_relative() && files.is_dir(real)).unwrap_or(role)
    }

    /// Adds a gap for a role that is known to be absent, and fails for any other.
    pub fn report_absent_role(self, name: &str, collections: &[String], cx: &mut Cx) -> Result<()> {
        let known = self.project.files().list(self.directory.join("roles"));
        let known =
            known.iter().flat_map(|listing| listing.entries()).map(|entry| entry.name.as_str());
        let mut in_collections =
            collections.iter().map(|collection| format!("{collection}.{name}"));
        let wanted = in_collections.find(|name| self.requirements_naming(name).is_some());
        let wanted = wanted.as_deref().unwrap_or(name);
        let help = format!(
            "it is neither beside the playbook nor on roles_path; if only the server has it, list \
             roles/{name} under [expected] absent in .whowins.toml"
        );
        self.report_absent("role", wanted, Path::new("roles").join(name), cx)
            .map_err(|error| error.with_help(help).suggesting(name, known))
    }

    /// Adds a gap for a git submodule that is not checked out. Ansible would take its empty
    /// directory for a role without variables.
    pub fn note_submodule(self, name: &str, path: &Path, cx: &mut Cx) {
        let files = self.project.files();
        if files.absent_submodules().contains(&files.relative(path)) {
            let message = format!("the role {name} is a git submodule that is not checked out");
            let gap = Diagnostic::at(self.at, message)
                .with_help("`git submodule update --init` fetches it");
            cx.gap(gap.lacking(files.source(path)));
        }
    }

    /// Without a `roles_path` of the project's own, the server's is assumed to lead to `roles/`.
    fn role_for_the_server(self, name: &str, cx: &mut Cx) -> Option<PathBuf> {
        let config = self.project.config();
        let path = Path::new("roles").join(name);
        let is_unconfigured = config.roles_path.iter().all(|path| path.at.is_none());
        let has_config_template = || match &config.file {
            Some(file) => file.extension().is_some_and(|ending| ending != "cfg"),
            None => !self.project.discovered().configurations.is_empty(),
        };
        if !(is_unconfigured && self.project.files().is_dir(&path) && has_config_template()) {
            return None;
        }
        let cause = match config.file {
            Some(_) => "the configuration is a template",
            None => "no ansible.cfg was found",
        };
        let guess =
            Diagnostic::new(format!("{cause}, so the server's roles_path is taken to hold roles/"));
        cx.warn(guess.with_help("roles_path under [ansible] in .whowins.toml settles it"));
        Some(path)
    }

    /// Adds a gap for something missing that is to be installed or lies on the server. Anything
    /// else that is missing is an error.
    pub fn report_absent(
        self,
        kind: &str,
        name: &str,
        expected_at: PathBuf,
        cx: &mut Cx,
    ) -> Result<()> {
        let files = self.project.files();
        let (why, help) = match self.requirements_naming(name) {
            Some(list) => (
                "is not installed",
                format!("`ansible-galaxy install -r {}` fetches it", list.display()),
            ),
            None if files.relative(name).is_absolute() && Path::new(name).is_absolute() => {
                ("is not in this checkout", "--map FROM=TO says where a server path is".to_owned())
            }
            None if self.is_expected_absent(&expected_at) => (
                "is not in this checkout",
                "--overlay DIR lays another checkout over this one".to_owned(),
            ),
            None => {
                return Err(Diagnostic::at(self.at, format!("the {kind} {name} was not found")));
            }
        };
        let gap = Diagnostic::at(self.at, format!("the {kind} {name} {why}")).with_help(help);
        cx.gap(gap.lacking(files.source(expected_at)));
        Ok(())
    }

    fn is_expected_absent(self, path: &Path) -> bool {
        let name = self.project.files().source(path).name();
        self.project
            .options()
            .expected_absent()
            .is_ok_and(|globs| globs.iter().any(|glob| glob.matches(&name)))
    }

    /// Finds `namespace.collection.name` among a collection's `roles` or `playbooks`.
    fn in_collection(self, name: &str, kind: &str, ending: &str) -> Option<PathBuf> {
        let [namespace, collection, rest] = name.splitn(3, '.').collect::<Vec<_>>()[..] else {
            return None;
        };
        let files = self.project.files();
        let beside_playbooks = [self.directory, &self.project.playbook_dir().path]
            .map(|directory| directory.join("collections"));
        let roots = beside_playbooks
            .into_iter()
            .chain(self.project.config().collections_path.iter().map(|path| path.value.clone()));
        let roots = roots.map(|root| {
            if root.ends_with("ansible_collections") {
                root
            } else {
                root.join("ansible_collections")
            }
        });
        let installed =
            roots.map(|root| root.join(namespace).join(collection)).find(|home| files.is_dir(home));
        let home = installed
            .or_else(|| self.is_own_collection(namespace, collection).then(PathBuf::new))?;
        Some(home.join(kind).join(rest.replace('.', "/") + ending))
            .filter(|path| files.exists(path))
    }

    /// Whether the project is itself the checkout of this collection.
    fn is_own_collection(self, namespace: &str, name: &str) -> bool {
        self.document(Path::new("galaxy.yml")).is_some_and(|galaxy| {
            [("namespace", namespace), ("name", name)]
                .iter()
                .all(|(key, text)| galaxy.get(key).and_then(Value::as_str) == Some(text))
        })
    }

    /// Finds the list for `ansible-galaxy` that has this role, or the collection that it is in.
    pub fn requirements_naming(self, name: &str) -> Option<PathBuf> {
        let short = name.rsplit('/').next().unwrap_or(name);
        let is_it = |entry: &str| {
            short.strip_prefix(entry).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        };
        for above in self.directory.ancestors().filter(|above| above.is_relative()) {
            for below in ["", "roles", "collections", "meta"] {
                for list in self.requirements_in(&above.join(below)) {
                    let Some(document) = self.document(&list) else { continue };
                    let sections =
                        [Some(&document), document.get("roles"), document.get("collections")];
                    let entries =
                        sections.into_iter().flatten().filter_map(Value::as_list).flatten();
                    if entries.filter_map(installed_name).any(is_it) {
                        return Some(list);
                    }
                }
            }
        }
        None
    }

    /// Lists the files in a directory that are named like a list for `ansible-galaxy`.
    fn requirements_in(self, directory: &Path) -> Vec<PathBuf> {
        let files = self.project.files();
        let listing = if files.is_dir(directory) { files.list(directory) } else { None };
        let entries = listing.iter().flat_map(|listing| listing.entries());
        entries
            .filter(|entry| entry.name.contains("requirements") || entry.name.contains("galaxy"))
            .map(|entry| directory.join(entry.name.as_str()))
            .filter(|path| has_yaml_extension(path))
            .collect()
    }

    fn document(self, path: &Path) -> Option<Value> {
        if !self.project.files().is_file(path) {
            return None;
        }
        Some(self.project.loader().document(path).ok()?.contents)
    }
}

/// Returns the name under which `ansible-galaxy` installs an entry: its own, or the end of its
/// source.
pub fn installed_name(entry: &Value) -> Option<&str> {
    let text =
        ["name", "role", "src"].iter().find_map(|key| entry.get(key)).unwrap_or(entry).as_str()?;
    // The old form is `source,version,name`.
    let mut parts = text.split(',');
    let source = parts.next()?.trim_end_matches('/').rsplit('/').next()?;
    Some(parts.nth(1).unwrap_or(source.trim_end_matches(".git").trim_end_matches(".tar.gz")))
}
