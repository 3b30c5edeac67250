//! The settings that decide which inventory sources are read, and how.

use std::path::PathBuf;

use super::Version;
use super::raw::{Configured, SettingSources};
use crate::diagnostic::{Diagnostic, Result};
use crate::format::regex::{self, Regex};

/// The source that Ansible reads where nothing names an inventory.
pub const DEFAULT_INVENTORY: &str = "/etc/ansible/hosts";
const IGNORED_ENDINGS: &str = ".pyc,.pyo,.swp,.bak,~,.rpm,.md,.txt,.rst,.orig,.cfg,.retry";

pub struct InventoryConfig {
    /// The sources to read if no `-i` is given.
    pub sources: Vec<Configured<PathBuf>>,
    /// `enable_plugins`: the plugins to which a source is offered, in order.
    pub plugins: Vec<String>,
    ignored_endings: Vec<String>,
    ignored_patterns: Vec<Regex>,
    /// Whether one source that cannot be read is fatal.
    pub any_unparsed_is_failed: bool,
    /// Whether it is fatal that no source can be read.
    pub all_unparsed_is_failed: bool,
    /// `host_pattern_mismatch = error`
    pub mismatch_is_error: bool,
    /// `force_valid_group_names`
    pub renames_groups: bool,
    /// The extensions that the plugin `yaml` takes.
    pub yaml_extensions: Vec<String>,
    /// `use_extra_vars`
    pub plugins_see_extra_vars: bool,
}

impl InventoryConfig {
    pub(super) fn read(sources: &SettingSources, version: Version) -> Result<Self> {
        let in_inventory = |key, variable| sources.get(&[("inventory", key)], &[variable]);
        let plugins = in_inventory("enable_plugins", "INVENTORY_ENABLED");
        let any_unparsed =
            in_inventory("any_unparsed_is_failed", "INVENTORY_ANY_UNPARSED_IS_FAILED");
        let all_unparsed = in_inventory("unparsed_is_failed", "INVENTORY_UNPARSED_FAILED");
        let mismatch = in_inventory("host_pattern_mismatch", "HOST_PATTERN_MISMATCH");
        let mismatch_choices = [("warning", false), ("ignore", false), ("error", true)];
        let renaming =
            sources.in_defaults("force_valid_group_names", "TRANSFORM_INVALID_GROUP_CHARS");
        let renaming_choices =
            [("never", false), ("ignore", false), ("always", true), ("silently", true)];
        let yaml_extensions = sources.get(
            &[
                ("defaults", "yaml_valid_extensions"),
                ("inventory_plugin_yaml", "yaml_valid_extensions"),
            ],
            &["YAML_FILENAME_EXT", "INVENTORY_PLUGIN_EXTS"],
        );
        let extra_vars =
            sources.get(&[("inventory_plugins", "use_extra_vars")], &["INVENTORY_USE_EXTRA_VARS"]);
        Ok(Self {
            sources: sources.in_defaults("inventory", "INVENTORY").paths(',', ""),
            plugins: plugins.list("host_list,script,auto,yaml,ini,toml").value,
            ignored_endings: ignored_endings(sources, version),
            ignored_patterns: ignored_patterns(sources)?,
            any_unparsed_is_failed: any_unparsed.flag(false),
            all_unparsed_is_failed: all_unparsed.flag(false),
            mismatch_is_error: mismatch.choice(&mismatch_choices)?.value,
            renames_groups: renaming.choice(&renaming_choices)?.value,
            yaml_extensions: yaml_extensions.list(".yml,.yaml,.json").value,
            plugins_see_extra_vars: extra_vars.flag(false),
        })
    }

    /// Whether an inventory directory passes over an entry of this name.
    pub fn ignores(&self, name: &str) -> bool {
        name.starts_with('.')
            || matches!(name, "group_vars" | "host_vars" | "vars_plugins")
            || self.ignored_endings.iter().any(|ending| name.ends_with(ending))
            || self.ignores_by_pattern(name)
    }

    /// Whether the name matches one of `inventory_ignore_patterns`.
    pub fn ignores_by_pattern(&self, name: &str) -> bool {
        self.ignored_patterns.iter().any(|pattern| pattern.is_match(name).unwrap_or(false))
    }
}

fn ignored_endings(sources: &SettingSources, version: Version) -> Vec<String> {
    let keys = [("defaults", "inventory_ignore_extensions"), ("inventory", "ignore_extensions")];
    let also_ini = if version < Version::DATA_TAGGING { ",.ini" } else { "" };
    sources.get(&keys, &["INVENTORY_IGNORE"]).list(&format!("{IGNORED_ENDINGS}{also_ini}")).value
}

fn ignored_patterns(sources: &SettingSources) -> Result<Vec<Regex>> {
    let keys = [("defaults", "inventory_ignore_patterns"), ("inventory", "ignore_patterns")];
    let patterns = sources.get(&keys, &["INVENTORY_IGNORE_REGEX"]).list("");
    let broken = |cause| Diagnostic {
        origin: patterns.at,
        ..Diagnostic::new(format!("an ignore pattern is no regular expression: {cause}"))
    };
    patterns.value.iter().map(|pattern| regex::python(pattern).map_err(broken)).collect()
}
