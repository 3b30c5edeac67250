//! Python plugins of the project and of the user. They are never run, so what they may change is
//! unknown: a vars plugin can add any variable, and the others can replace a built-in one.

use std::path::PathBuf;
use std::sync::OnceLock;

use indexmap::IndexSet;

use super::config::{Config, built_in};
use crate::diagnostic::Diagnostic;
use crate::project::Snapshot;
use crate::value::Source;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PluginKind {
    Vars,
    Inventory,
    Filter,
    Test,
    Lookup,
}

pub struct Plugins {
    files: Snapshot,
    configured: Vec<(PluginKind, PathBuf)>,
    /// The directories of playbooks and roles, which may have directories of plugins.
    homes: IndexSet<PathBuf>,
    /// The plugins' names, for each kind.
    names: [OnceLock<Vec<String>>; PluginKind::ALL.len()],
}

impl PluginKind {
    pub const ALL: [Self; 5] =
        [Self::Vars, Self::Inventory, Self::Filter, Self::Test, Self::Lookup];

    pub fn name(self) -> &'static str {
        self.directory_name().trim_end_matches("_plugins")
    }

    /// That is also the name of the setting with their search path.
    pub fn directory_name(self) -> &'static str {
        match self {
            Self::Vars => "vars_plugins",
            Self::Inventory => "inventory_plugins",
            Self::Filter => "filter_plugins",
            Self::Test => "test_plugins",
            Self::Lookup => "lookup_plugins",
        }
    }
}

impl Plugins {
    pub fn new(
        files: &Snapshot,
        config: &Config,
        homes: impl IntoIterator<Item = PathBuf>,
    ) -> Self {
        Self {
            files: files.clone(),
            configured: config
                .plugin_paths
                .iter()
                .map(|(kind, path)| (*kind, path.value.clone()))
                .collect(),
            homes: homes.into_iter().collect(),
            names: Default::default(),
        }
    }

    /// Whether a Python file here defines the plugin that `name` means. That hides a built-in one,
    /// unless the name starts with `ansible.builtin`.
    pub fn defines(&self, kind: PluginKind, name: &str) -> bool {
        let name = name.strip_prefix("ansible.legacy.").unwrap_or(name);
        self.names[kind as usize].get_or_init(|| self.names_of(kind)).iter().any(|own| own == name)
    }

    /// A gap for each vars plugin that could add variables to any host.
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
        for name in enabled.value.iter().filter(|name| built_in(name) != "host_group_vars") {
            let gap = Diagnostic::new(format!(
                "the vars plugin {name} is not run, and may add variables"
            ));
            gaps.push(Diagnostic { origin: enabled.at, ..gap }.lacking(Source::named(name)));
        }
        gaps
    }

    fn directories(&self, kind: PluginKind) -> IndexSet<PathBuf> {
        let beside = self.homes.iter().map(|home| home.join(kind.directory_name()));
        let configured =
            self.configured.iter().filter(|(own, _)| *own == kind).map(|(_, path)| path.clone());
        beside.chain(configured).collect()
    }

    fn python_files(&self, directory: &std::path::Path) -> Vec<PathBuf> {
        let listing = self.files.is_dir(directory).then(|| self.files.list(directory)).flatten();
        let names =
            listing.iter().flat_map(|listing| listing.entries()).map(|entry| entry.name.as_str());
        names.filter(|name| name.ends_with(".py")).map(|name| directory.join(name)).collect()
    }

    fn names_of(&self, kind: PluginKind) -> Vec<String> {
        let mut names = Vec::new();
        for path in self.directories(kind).iter().flat_map(|directory| self.python_files(directory))
        {
            let code = || self.files.read_text(&path).unwrap_or_default();
            match kind {
                PluginKind::Filter => names.extend(keys_in_method(&code(), "def filters(")),
                PluginKind::Test => names.extend(keys_in_method(&code(), "def tests(")),
                _ => names.extend(path.file_stem().map(|stem| stem.to_string_lossy().into_owned())),
            }
        }
        names
    }
}

/// The keys of the dictionary that a method returns, written as `'key': value` or as `key=value`.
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
            keys.extend(
                key.and_then(|key| key.rsplit(is_boundary).next()).filter(|key| !key.is_empty()),
            );
        }
    }
    keys.into_iter().map(str::to_owned).collect()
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
