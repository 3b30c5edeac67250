//! What all the project's playbooks and tasks say, read without running or rendering any.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::AnsibleChecks;
use super::entries::NameKind;
use crate::ansible::config::short_name;
use crate::ansible::dialect::entries_of;
use crate::ansible::files::has_yaml_extension;
use crate::ansible::playbook::{Invocation, installed_name};
use crate::diagnostic::Diagnostic;
use crate::fleet::check::{Audit, Checks, LOAD_ERROR, load_error};
use crate::format::glob::Glob;
use crate::jinja::{Outline, TagKind};
use crate::parallel::{self, ParallelIterator};
use crate::value::{Kind, Source, Value};

/// A file without any of these words holds nothing of interest here, and is not parsed.
const TELLING_WORDS: [&str; 6] =
    ["group_by", "add_host", "role", "dependencies", "import_playbook", "_vars/"];

/// What the project's playbooks and tasks could do when they run.
#[derive(Default)]
pub struct PlaybookScan {
    /// The groups that `group_by`, `add_host` and inventory plugins could make.
    groups: Vec<Glob>,
    /// The hosts that `add_host` could make.
    hosts: Vec<Glob>,
    /// The roles that anything names.
    roles: Vec<String>,
    /// What `vars_files` and `include_vars` could name in `group_vars` and `host_vars`.
    loaded: Vec<Glob>,
    /// Whether a task calls `group_by` or `add_host`.
    pub makes_groups: bool,
    /// Whether there are playbooks, and all the roles that anything names are here.
    pub has_all_roles: bool,
}

impl PlaybookScan {
    pub fn could_make(&self, kind: NameKind, name: &str) -> bool {
        let globs = match kind {
            NameKind::Group => &self.groups,
            NameKind::Host => &self.hosts,
        };
        globs.iter().any(|glob| glob.matches(name))
    }

    pub fn could_load(&self, source: Source) -> bool {
        !self.loaded.is_empty()
            && from_vars_directory(&source.name())
                .is_some_and(|tail| self.loaded.iter().any(|glob| glob.matches(tail)))
    }

    fn read(&mut self, value: &Value) {
        for (key, inner) in entries_of(value) {
            match (key.as_str().map(short_name), &inner.kind) {
                (Some("roles" | "dependencies"), Kind::List(listed)) => {
                    let is_play_or_meta = value.get("hosts").is_some()
                        || inner.origin.source.name().contains("meta/main");
                    if is_play_or_meta {
                        self.roles.extend(listed.iter().filter_map(role_name));
                    }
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
        self.loaded.extend(tail.into_iter().flat_map(|tail| possible_names(&tail.into())));
        for child in paths.children() {
            self.read_paths(child);
        }
    }

    /// Adds every group that a plugin's settings could make. Which of them come to be depends on
    /// facts, which may not be at hand.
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
            self.groups.extend(keyed.get("parent_group").into_iter().flat_map(possible_names));
        }
    }

    fn task(&mut self, Invocation { module, arguments, origin, .. }: Invocation) {
        let possible_names = |keys: &[&str]| {
            keys.iter()
                .filter_map(|key| arguments.get(*key))
                .flat_map(possible_names)
                .collect::<Vec<_>>()
        };
        self.makes_groups |= matches!(module, "group_by" | "add_host");
        match module {
            "group_by" => self.groups.extend(possible_names(&["key", "parents"])),
            "add_host" => {
                self.groups.extend(possible_names(&["groups", "group", "groupname"]));
                self.hosts.extend(possible_names(&["name", "host", "hostname"]));
            }
            _ => self.roles.extend(role_name(&Value::map(arguments, origin))),
        }
    }
}

impl AnsibleChecks<'_> {
    pub(super) fn playbook_scan(&self) -> &PlaybookScan {
        self.playbook_scan.get_or_init(|| {
            let surveyed = &self.files.survey().files;
            let is_data =
                |path: &Path| path.iter().any(|name| name == "group_vars" || name == "host_vars");
            let is_telling = |path: &&PathBuf| {
                has_yaml_extension(path)
                    && !is_data(path)
                    && self
                        .files
                        .read_text(path)
                        .is_ok_and(|text| TELLING_WORDS.iter().any(|word| text.contains(word)))
            };
            let mut scan = PlaybookScan::default();
            for document in surveyed
                .iter()
                .filter(is_telling)
                .filter_map(|path| self.project.loader().document(path).ok())
            {
                scan.read(&document.contents);
            }
            for source in self.model.sources().outcomes() {
                if self.model.sources().has_plugins()
                    && let Ok(document) = self.project.loader().document(&source.path)
                {
                    scan.read_plugin(&document.contents);
                }
            }
            let directories = surveyed
                .iter()
                .flat_map(|path| path.ancestors().skip(1).filter_map(Path::file_name));
            let directories: HashSet<_> = directories.filter_map(|name| name.to_str()).collect();
            let is_here = |role: &String| {
                let name = role.trim_end_matches('/').rsplit('/').next().unwrap_or(role);
                let in_collection = name.splitn(3, '.').nth(2).unwrap_or(name);
                name.contains("{{")
                    || directories.contains(name)
                    || directories.contains(in_collection)
            };
            scan.has_all_roles =
                !self.project.discovered().playbooks.is_empty() && scan.roles.iter().all(is_here);
            scan
        })
    }

    /// Whether a list for `ansible-galaxy`, beside the role or above it, has the role.
    pub(super) fn is_required(&self, role: &Path) -> bool {
        let lists = role.ancestors().skip(1).flat_map(|home| {
            ["requirements.yml", "requirements.yaml", "galaxy.yml"].map(|it| home.join(it))
        });
        lists
            .filter(|list| self.files.is_file(list))
            .filter_map(|list| self.project.loader().document(&list).ok())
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

    /// Reports the playbooks whose YAML is broken. Whether their roles are found depends on how
    /// they are run, and is not checked.
    pub(super) fn faulty_playbooks(&self, audit: &mut Audit) {
        if audit.wants(&LOAD_ERROR) {
            let playbooks = parallel::over(&self.project.discovered().playbooks)
                .filter(|path| !self.is_installed(path));
            let faults = playbooks.filter_map(|path| self.project.loader().document(path).err());
            audit.extend(
                faults
                    .filter(Diagnostic::is_failure)
                    .filter_map(|it| load_error(&it))
                    .collect::<Vec<_>>(),
            );
        }
    }
}

/// Returns the end of a path, from `group_vars` or `host_vars` on.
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

/// Returns globs for the names that an argument could give. Any text may stand in place of a
/// template, and any punctuation in place of other punctuation, since Ansible replaces some.
fn possible_names(argument: &Value) -> Vec<Glob> {
    let Some(text) = argument.as_str() else {
        return argument.children().flat_map(possible_names).collect();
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
