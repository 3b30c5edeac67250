//! What all the project's playbooks and tasks say, read without running or rendering any.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::AnsibleChecks;
use crate::ansible::config::built_in;
use crate::ansible::playbook::{Invocation, installed_name};
use crate::ansible::vars_dir::extension;
use crate::diagnostic::Diagnostic;
use crate::fleet::check::{Audit, Checks, LOAD_ERROR, load_error};
use crate::format::glob::Glob;
use crate::jinja::{Outline, TagKind};
use crate::parallel::{self, ParallelIterator};
use crate::value::{Kind, Source, Value};

/// A file without any of these holds nothing of interest here.
const TELLING_WORDS: [&str; 6] =
    ["group_by", "add_host", "role", "dependencies", "import_playbook", "_vars/"];

#[derive(Default)]
pub struct Code {
    /// The names that `group_by`, `add_host` and inventory plugins could make.
    groups: Vec<Glob>,
    hosts: Vec<Glob>,
    roles: Vec<String>,
    /// What `vars_files` and `include_vars` could name in `group_vars` and `host_vars`.
    loaded: Vec<Glob>,
    /// There are playbooks, and all the roles that anything names are here.
    pub is_whole: bool,
}

impl Code {
    pub fn could_make(&self, is_group: bool, name: &str) -> bool {
        if is_group { &self.groups } else { &self.hosts }.iter().any(|glob| glob.matches(name))
    }

    pub fn could_load(&self, source: Source) -> bool {
        !self.loaded.is_empty()
            && from_vars_directory(&source.name())
                .is_some_and(|tail| self.loaded.iter().any(|glob| glob.matches(tail)))
    }

    fn read(&mut self, value: &Value) {
        for (key, inner) in value.as_map().into_iter().flat_map(|map| map.iter()) {
            match (key.as_str().map(built_in), &inner.kind) {
                (Some("roles" | "dependencies"), Kind::List(listed)) => {
                    let is_play_or_meta = value.get("hosts").is_some()
                        || inner.origin.source.name().contains("meta/main");
                    self.roles
                        .extend(listed.iter().filter(|_| is_play_or_meta).filter_map(role_name));
                }
                (Some("vars_files" | "include_vars"), _) => self.read_paths(inner),
                _ => {}
            }
        }
        if let Some(call) =
            Invocation::of(value, &["group_by", "add_host", "include_role", "import_role"])
        {
            self.task(call);
        }
        for child in value.children() {
            self.read(child);
        }
    }

    fn read_paths(&mut self, paths: &Value) {
        let tail = paths.as_str().and_then(from_vars_directory);
        self.loaded.extend(tail.into_iter().flat_map(|tail| shapes(&tail.into())));
        paths.children().for_each(|child| self.read_paths(child));
    }

    /// Which of a plugin's groups come to be hangs on facts, which may not be at hand.
    fn read_plugin(&mut self, settings: &Value) {
        let conditional = settings
            .get("groups")
            .and_then(Value::as_map)
            .into_iter()
            .flat_map(|groups| groups.keys());
        self.groups.extend(conditional.map(|name| Glob::new(&name.text())));
        for keyed in settings.get("keyed_groups").into_iter().flat_map(Value::children) {
            self.groups.push(Glob::new(&format!(
                "{}*",
                keyed.get("prefix").and_then(Value::as_str).unwrap_or_default()
            )));
            self.groups.extend(keyed.get("parent_group").into_iter().flat_map(shapes));
        }
    }

    fn task(&mut self, Invocation { module, arguments, origin }: Invocation) {
        let shapes = |keys: &[&str]| {
            keys.iter().filter_map(|key| arguments.get(*key)).flat_map(shapes).collect::<Vec<_>>()
        };
        match module {
            "group_by" => self.groups.extend(shapes(&["key", "parents"])),
            "add_host" => {
                self.groups.extend(shapes(&["groups", "group", "groupname"]));
                self.hosts.extend(shapes(&["name", "host", "hostname"]));
            }
            _ => self.roles.extend(role_name(&Value::map(arguments, origin))),
        }
    }
}

impl AnsibleChecks<'_> {
    pub(super) fn code(&self) -> &Code {
        self.code.get_or_init(|| {
            let surveyed = &self.files.survey().files;
            let is_data =
                |path: &Path| path.iter().any(|name| name == "group_vars" || name == "host_vars");
            let is_telling = |path: &&PathBuf| {
                matches!(extension(path), ".yml" | ".yaml")
                    && !is_data(path)
                    && self
                        .files
                        .read_text(path)
                        .is_ok_and(|text| TELLING_WORDS.iter().any(|word| text.contains(word)))
            };
            let mut code = Code::default();
            for document in surveyed
                .iter()
                .filter(is_telling)
                .filter_map(|path| self.fleet.loader.document(path).ok())
            {
                code.read(&document.contents);
            }
            for source in self.fleet.outcomes.iter().filter(|_| self.fleet.has_plugins) {
                if let Ok(document) = self.fleet.loader.document(&source.path) {
                    code.read_plugin(&document.contents);
                }
            }
            let homes = surveyed
                .iter()
                .flat_map(|path| path.ancestors().skip(1).filter_map(Path::file_name));
            let homes: HashSet<_> = homes.filter_map(|name| name.to_str()).collect();
            let is_here = |role: &String| {
                let name = role.trim_end_matches('/').rsplit('/').next().unwrap_or(role);
                let in_collection = name.splitn(3, '.').nth(2).unwrap_or(name);
                name.contains("{{") || homes.contains(name) || homes.contains(in_collection)
            };
            code.is_whole =
                !self.fleet.surroundings().playbooks.is_empty() && code.roles.iter().all(is_here);
            code
        })
    }

    /// Whether a list for `ansible-galaxy`, beside the role or above it, has the role.
    pub(super) fn is_required(&self, role: &Path) -> bool {
        let lists = role.ancestors().skip(1).flat_map(|home| {
            ["requirements.yml", "requirements.yaml", "galaxy.yml"].map(|it| home.join(it))
        });
        lists
            .filter(|list| self.files.is_file(list))
            .filter_map(|list| self.fleet.loader.document(&list).ok())
            .any(|list| {
                let listed = list
                    .contents
                    .get("roles")
                    .unwrap_or(&list.contents)
                    .as_list()
                    .unwrap_or_default();
                listed.iter().filter_map(installed_name).any(|name| role.ends_with(name))
            })
    }

    /// Only their YAML: whether their roles are found depends on how they are run.
    pub(super) fn faulty_playbooks(&self, audit: &mut Audit) {
        if audit.wants(&LOAD_ERROR) {
            let playbooks = parallel::over(&self.fleet.surroundings().playbooks)
                .filter(|path| !self.is_installed(path));
            let faults = playbooks.filter_map(|path| self.fleet.loader.document(path).err());
            audit.extend(
                faults
                    .filter(Diagnostic::is_failure)
                    .filter_map(|it| load_error(&it))
                    .collect::<Vec<_>>(),
            );
        }
    }
}

/// The end of a path, from `group_vars` or `host_vars` on.
fn from_vars_directory(path: &str) -> Option<&str> {
    path.rfind("group_vars/").or_else(|| path.rfind("host_vars/")).map(|start| &path[start..])
}

fn role_name(entry: &Value) -> Option<String> {
    ["role", "name"]
        .iter()
        .find_map(|key| entry.get(key))
        .unwrap_or(entry)
        .as_str()
        .map(str::to_owned)
}

/// The names that an argument could give: any text in place of a template, and any mark in place of
/// another, since Ansible replaces some.
fn shapes(argument: &Value) -> Vec<Glob> {
    let Some(text) = argument.as_str() else {
        return argument.children().flat_map(shapes).collect();
    };
    let tags = Outline::of(text).tags;
    if tags.iter().any(|tag| matches!(tag.kind, TagKind::Statement | TagKind::Raw)) {
        return vec![Glob::new("*")];
    }
    let mut pattern = String::new();
    let plain = |text: &str| {
        text.replace(|letter: char| !letter.is_alphanumeric() && !matches!(letter, ',' | ':'), "?")
    };
    let mut copied = 0;
    for tag in tags.iter().filter(|tag| text[tag.bytes.clone()].ends_with("}}")) {
        pattern += &(plain(&text[copied..tag.bytes.start]) + "*");
        copied = tag.bytes.end;
    }
    pattern += &plain(&text[copied..]);
    // `add_host` takes `web, db` and `host:port`.
    let names = pattern
        .split(',')
        .flat_map(|name| [name, name.trim_matches('?'), name.split(':').next().unwrap_or(name)]);
    names.map(Glob::new).collect()
}
