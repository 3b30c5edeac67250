//! Where the playbooks, roles and files lie that a playbook names, and which may be absent.

use std::path::{Path, PathBuf};

use crate::ansible::config::expand_path;
use crate::ansible::fleet::AnsibleFleet;
use crate::ansible::open::guess_of;
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::Cx;
use crate::value::{Origin, Value};

/// What a name is looked for from.
#[derive(Clone, Copy)]
pub struct Search<'a> {
    pub fleet: &'a AnsibleFleet,
    /// That of the playbook.
    pub directory: &'a Path,
    pub at: Origin,
}

/// `None`, and a gap, for a playbook that is known to lie elsewhere.
pub fn playbook(
    fleet: &AnsibleFleet,
    name: &str,
    directory: &Path,
    at: Origin,
    cx: &mut Cx,
) -> Result<Option<PathBuf>> {
    let search = Search { fleet, directory, at };
    let in_collection = ["", ".yml", ".yaml"]
        .into_iter()
        .find_map(|ending| search.in_collection(name, "playbooks", ending));
    match in_collection.or_else(|| search.first([directory.to_owned()], name, cx)) {
        Some(path) => Ok(Some(path)),
        None => search.absent("playbook", name, directory.join(name), cx).map(|()| None),
    }
}

impl Search<'_> {
    /// `name` in the first of `directories` that has it. A server's path is mapped, or guessed.
    pub fn first(
        self,
        directories: impl IntoIterator<Item = PathBuf>,
        name: &str,
        cx: &mut Cx,
    ) -> Option<PathBuf> {
        let files = &self.fleet.loader.files;
        let written = if name.starts_with('~') {
            expand_path(name, &self.fleet.options)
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
        cx.warnings.extend(guess_of(files, &written, &located, Some(self.at)));
        Some(located.path)
    }

    /// `collections` are those that the play or the role searches; `sibling_of` depends on the role.
    pub fn role(
        self,
        name: &str,
        collections: &[String],
        sibling_of: Option<&Path>,
        cx: &mut Cx,
    ) -> Option<PathBuf> {
        let files = &self.fleet.loader.files;
        let qualified = collections.iter().map(|collection| format!("{collection}.{name}"));
        if let Some(path) = [name.to_owned()]
            .into_iter()
            .chain(qualified)
            .find_map(|name| self.in_collection(&name, "roles", ""))
        {
            return Some(path);
        }
        let mut guesses = Vec::new();
        let mut directories = vec![self.directory.join("roles")];
        let roles_path = &self.fleet.config.roles_path;
        let stated: Vec<&PathBuf> =
            roles_path.iter().filter(|path| path.at.is_some()).map(|path| &path.value).collect();
        let mut places = files.locate_together(&stated, |_, _| 0).into_iter();
        for configured in roles_path {
            let located = configured.at.and_then(|_| places.next()?);
            let guess = located
                .as_ref()
                .and_then(|located| guess_of(files, &configured.value, located, configured.at));
            directories
                .push(located.map_or_else(|| configured.value.clone(), |located| located.path));
            guesses.extend(guess.zip(directories.last().cloned()));
        }
        directories.extend(sibling_of.and_then(Path::parent).map(Path::to_owned));
        directories.extend([self.directory.to_owned(), PathBuf::new()]);
        let found =
            self.first(directories, name, cx).or_else(|| self.role_for_the_server(name, cx))?;
        cx.warnings.extend(
            guesses
                .into_iter()
                .filter(|(_, directory)| found.starts_with(directory))
                .map(|(guess, _)| guess),
        );
        Some(found)
    }

    /// Without a `roles_path` of the project's own, the server's is assumed to lead to `roles/`.
    fn role_for_the_server(self, name: &str, cx: &mut Cx) -> Option<PathBuf> {
        let config = &self.fleet.config;
        let path = Path::new("roles").join(name);
        let is_unconfigured = config.roles_path.iter().all(|path| path.at.is_none());
        let has_template = || match &config.file {
            Some(file) => file.extension().is_some_and(|ending| ending != "cfg"),
            None => !self.fleet.surroundings().configurations.is_empty(),
        };
        (is_unconfigured && self.fleet.loader.files.is_dir(&path) && has_template()).then(|| {
            let cause = config
                .file
                .as_ref()
                .map_or("no ansible.cfg was found", |_| "the configuration is a template");
            let guess = Diagnostic::new(format!(
                "{cause}, so the server's roles_path is taken to hold roles/"
            ));
            cx.warn(guess.with_help("roles_path under [ansible] in .whowins.toml settles it"));
            path
        })
    }

    /// A gap for what is installed or lies on the server; anything else that is missing is an error.
    pub fn absent(self, kind: &str, name: &str, expected_at: PathBuf, cx: &mut Cx) -> Result<()> {
        let files = &self.fleet.loader.files;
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
        let name = self.fleet.loader.files.source(path).name();
        self.fleet
            .options
            .expected_absent()
            .is_ok_and(|globs| globs.iter().any(|glob| glob.matches(&name)))
    }

    /// `namespace.collection.name` among a collection's `roles` or `playbooks`.
    fn in_collection(self, name: &str, kind: &str, ending: &str) -> Option<PathBuf> {
        let [namespace, collection, rest] = name.splitn(3, '.').collect::<Vec<_>>()[..] else {
            return None;
        };
        let files = &self.fleet.loader.files;
        let beside = [self.directory, &self.fleet.beside_project.directory]
            .map(|directory| directory.join("collections"));
        let roots = beside
            .into_iter()
            .chain(self.fleet.config.collections_path.iter().map(|path| path.value.clone()));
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

    /// The project may be the checkout of the collection that it names.
    fn is_own_collection(self, namespace: &str, name: &str) -> bool {
        self.document(Path::new("galaxy.yml")).is_some_and(|galaxy| {
            [("namespace", namespace), ("name", name)]
                .iter()
                .all(|(key, text)| galaxy.get(key).and_then(Value::as_str) == Some(text))
        })
    }

    /// The list for `ansible-galaxy` that has this role, or the collection that it is in.
    pub fn requirements_naming(self, name: &str) -> Option<PathBuf> {
        let files = &self.fleet.loader.files;
        let homes = self.directory.ancestors().filter(|home| home.is_relative());
        let directories = homes
            .flat_map(|home| ["", "roles", "collections", "meta"].map(|below| home.join(below)));
        let mut lists = directories.flat_map(|directory| {
            let listing = files.is_dir(&directory).then(|| files.list(&directory)).flatten();
            let names = listing
                .iter()
                .flat_map(|listing| listing.entries())
                .map(|entry| entry.name.as_str());
            let is_list = |name: &&str| {
                (name.contains("requirements") || name.contains("galaxy"))
                    && (name.ends_with(".yml") || name.ends_with(".yaml"))
            };
            names.filter(is_list).map(|name| directory.join(name)).collect::<Vec<_>>()
        });
        let short = name.rsplit('/').next().unwrap_or(name);
        lists.find(|list| {
            let Some(document) = self.document(list) else { return false };
            let sections = [Some(&document), document.get("roles"), document.get("collections")];
            let mut entries = sections
                .into_iter()
                .flatten()
                .filter_map(Value::as_list)
                .flatten()
                .filter_map(installed_name);
            entries.any(|entry| {
                entry == short
                    || short.strip_prefix(entry).is_some_and(|rest| rest.starts_with('.'))
            })
        })
    }

    fn document(self, path: &Path) -> Option<Value> {
        let loader = &self.fleet.loader;
        loader
            .files
            .is_file(path)
            .then(|| loader.document(path).ok())
            .flatten()
            .map(|document| document.contents)
    }
}

/// The name under which `ansible-galaxy` installs an entry: its own, or the end of its source.
pub fn installed_name(entry: &Value) -> Option<&str> {
    let text =
        ["name", "role", "src"].iter().find_map(|key| entry.get(key)).unwrap_or(entry).as_str()?;
    let mut parts = text.split(',');
    let source = parts.next()?.trim_end_matches('/').rsplit('/').next()?;
    Some(parts.nth(1).unwrap_or(source.trim_end_matches(".git").trim_end_matches(".tar.gz")))
}
