//! The kinds of Python plugins that can change an answer, and where each kind is looked for.

use std::path::PathBuf;

use super::raw::{Configured, SettingSources};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PluginKind {
    Vars,
    Inventory,
    Filter,
    Test,
    Lookup,
}

impl PluginKind {
    pub const ALL: [Self; 5] =
        [Self::Vars, Self::Inventory, Self::Filter, Self::Test, Self::Lookup];

    pub fn name(self) -> &'static str {
        self.directory_name().trim_end_matches("_plugins")
    }

    /// Returns the name of their directory, which is also that of the setting with their search
    /// path.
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

pub(super) fn read(
    sources: &SettingSources,
    home: &Configured<PathBuf>,
) -> Vec<(PluginKind, Configured<PathBuf>)> {
    let mut paths = Vec::new();
    for kind in PluginKind::ALL {
        let key = kind.directory_name();
        let setting = sources.in_defaults(key, &key.to_uppercase());
        let below = format!("plugins/{}", kind.name());
        for path in setting.search_path(home, &below, &format!("/usr/share/ansible/{below}")) {
            paths.push((kind, path));
        }
    }
    paths
}
