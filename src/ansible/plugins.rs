//! Python plugins of the project and of the user. Only filters are ever run, so what the others may
//! change is unknown: a vars plugin can add any variable, and the others can replace a built-in one.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use indexmap::IndexSet;

use super::config::{Config, PluginKind, short_name};
use crate::diagnostic::Diagnostic;
use crate::project::Snapshot;
use crate::value::Source;

/// The Python plugins that Ansible would find.
#[derive(Clone)]
pub struct Plugins {
    files: Snapshot,
    /// The search paths of the configuration.
    configured: Vec<(PluginKind, PathBuf)>,
    /// The directories of playbooks and roles, which may have directories of plugins.
    base_dirs: IndexSet<PathBuf>,
    /// The names that the plugins of each kind define, each with its file, read on first use.
    names: [OnceLock<Vec<(String, PathBuf)>>; PluginKind::ALL.len()],
}

impl Plugins {
    pub fn new(
        files: &Snapshot,
        config: &Config,
        base_dirs: impl IntoIterator<Item = PathBuf>,
    ) -> Self {
        Self {
            files: files.clone(),
            configured: config
                .plugin_paths
                .iter()
                .map(|(kind, path)| (*kind, path.value.clone()))
                .collect(),
            base_dirs: base_dirs.into_iter().collect(),
            names: Default::default(),
        }
    }

    /// Whether a Python file defines the plugin that `name` means. Such a plugin hides a built-in
    /// one, unless the name starts with `ansible.builtin`.
    pub fn defines(&self, kind: PluginKind, name: &str) -> bool {
        self.file_of(kind, name).is_some()
    }

    /// Returns the Python file that defines the plugin that `name` means.
    pub fn file_of(&self, kind: PluginKind, name: &str) -> Option<&Path> {
        let name = name.strip_prefix("ansible.legacy.").unwrap_or(name);
        let names = self.names[kind as usize].get_or_init(|| self.names_of(kind));
        names.iter().find(|(own, _)| own == name).map(|(_, path)| path.as_path())
    }

    /// Returns a gap for each vars plugin that could add variables to any host.
    pub fn vars_gaps(&self, config: &Config) -> Vec<Diagnostic> {
        let mut gaps = Vec::new();
        for directory in self.directories(PluginKind::Vars) {
            if !self.python_files(&directory).is_empty() {
                let source = self.files.source(directory);
                let gap = Diagnostic::at(
                    source.whole(),
                    "Python plugins are not run, and these may add variables",
                );
                gaps.push(gap.lacking(source));
            }
        }
        let enabled = &config.vars_plugins;
        for name in enabled.value.iter().filter(|name| short_name(name) != "host_group_vars") {
            let gap = Diagnostic::new(format!(
                "the vars plugin {name} is not run, and may add variables"
            ));
            gaps.push(Diagnostic { origin: enabled.at, ..gap }.lacking(Source::named(name)));
        }
        gaps
    }

    fn directories(&self, kind: PluginKind) -> IndexSet<PathBuf> {
        let beside = self.base_dirs.iter().map(|base| base.join(kind.directory_name()));
        let configured =
            self.configured.iter().filter(|(own, _)| *own == kind).map(|(_, path)| path.clone());
        beside.chain(configured).collect()
    }

    fn python_files(&self, directory: &Path) -> Vec<PathBuf> {
        if !self.files.is_dir(directory) {
            return Vec::new();
        }
        let Some(listing) = self.files.list(directory) else { return Vec::new() };
        let names = listing.entries().iter().map(|entry| entry.name.as_str());
        names.filter(|name| name.ends_with(".py")).map(|name| directory.join(name)).collect()
    }

    fn names_of(&self, kind: PluginKind) -> Vec<(String, PathBuf)> {
        let mut names = Vec::new();
        for path in self.directories(kind).iter().flat_map(|directory| self.python_files(directory))
        {
            let code = || self.files.read_text(&path).unwrap_or_default();
            let own = match kind {
                PluginKind::Filter => keys_in_method(&code(), "def filters("),
                PluginKind::Test => keys_in_method(&code(), "def tests("),
                _ => path.file_stem().iter().map(|stem| stem.to_string_lossy().into()).collect(),
            };
            names.extend(own.into_iter().map(|name| (name, path.clone())));
        }
        names
    }
}

/// Finds the keys of the dictionary that a Python method returns, whether they are written as
/// `'key': value` or as `key=value`.
fn keys_in_method(code: &str, opening: &str) -> Vec<String> {
    let Some((_, rest)) = code.split_once(opening) else { return Vec::new() };
    let is_definition =
        |line: &&str| ["def ", "class "].iter().any(|word| line.trim_start().starts_with(word));
    let mut keys = Vec::new();
    for line in rest.lines().take_while(|line| !is_definition(line)) {
        let code = line.split('#').next().unwrap_or_default();
        for (at, sign) in code.match_indices([':', '=']) {
            let before = &code[..at];
            let key = if sign == ":" {
                before.trim_end().strip_suffix(['\'', '"'])
            } else {
                Some(before)
            };
            let is_boundary = |letter: char| !letter.is_alphanumeric() && letter != '_';
            if let Some(key) = key.and_then(|key| key.rsplit(is_boundary).next())
                && !key.is_empty()
            {
                keys.push(key.to_owned());
            }
        }
    }
    keys
}

/// Whether the directory of a playbook or a role has a directory of plugins.
pub fn has_plugins(files: &Snapshot, home: &Path) -> bool {
    PluginKind::ALL.iter().any(|kind| files.is_dir(home.join(kind.directory_name())))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_table_of_filters_names_filters() {
        let code = "\
def shape(a): return {'default': a}
class FilterModule:
    def filters(self):
        own = dict(upper=shape)  # 'first': none
        return {'combine': shape, \"to_json\" : shape, **own}
def other(): return {'list': 1}
";
        assert_eq!(keys_in_method(code, "def filters("), ["upper", "combine", "to_json"]);
    }
}
