//! Ansible's settings, settled once from the environment, `.whowins.toml` and one `ansible.cfg`.

mod file;
mod raw;

use std::path::{Path, PathBuf};

pub use raw::{Stated, expand_path};

use super::precedence::Tier;
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::Options;
use crate::format::regex::{self, Regex};
use crate::project::Snapshot;
use crate::value::{Map, Origin, Value, merge};
use raw::Raw;

const IGNORED_ENDINGS: &str = ".pyc,.pyo,.swp,.bak,~,.rpm,.md,.txt,.rst,.orig,.cfg,.retry";
const ROLES_PATH: &str = "~/.ansible/roles:/usr/share/ansible/roles:/etc/ansible/roles";
const COLLECTIONS_PATH: &str = "~/.ansible/collections:/usr/share/ansible/collections";

/// What `[ansible]` in `.whowins.toml` may say in place of the server's `ansible.cfg`.
pub const FILE_SETTINGS: &[&str] = &[
    "hash_behaviour",
    "precedence",
    "enable_plugins",
    "inventory_ignore_extensions",
    "inventory_ignore_patterns",
    "yaml_valid_extensions",
    "force_valid_group_names",
    "duplicate_dict_key",
    "vars_plugins_enabled",
    "roles_path",
    "collections_path",
    "private_role_vars",
    "inject_facts_as_vars",
    "jinja2_native",
    "jinja2_extensions",
];

pub struct Config {
    pub version: Version,
    /// The one configuration file that counts.
    pub file: Option<PathBuf>,
    /// Why the project's own `ansible.cfg` is not that file, or is not read as it was meant.
    pub warning: Option<Diagnostic>,
    pub inventory: Vec<Stated<PathBuf>>,
    pub inventory_plugins: Vec<String>,
    pub ignored_endings: Vec<String>,
    pub ignored_patterns: Vec<Regex>,
    pub any_unparsed_is_failed: bool,
    pub all_unparsed_is_failed: bool,
    pub mismatch_is_error: bool,
    pub renames_groups: bool,
    pub duplicate_keys: DuplicateKeys,
    pub yaml_extensions: Vec<String>,
    pub hash_behaviour: Stated<HashBehaviour>,
    /// The tiers of group variables, weakest first.
    pub precedence: Stated<Vec<Tier>>,
    pub vars_plugins: Stated<Vec<String>>,
    pub vars_plugin_path: Vec<Stated<PathBuf>>,
    pub playbook_dir: Option<Stated<PathBuf>>,
    pub roles_path: Vec<Stated<PathBuf>>,
    pub collections_path: Vec<Stated<PathBuf>>,
    pub private_role_vars: bool,
    pub injects_facts: bool,
    /// `jinja2_native`, which matters up to 2.18.
    pub has_native_types: bool,
    pub has_jinja_extensions: bool,
    /// `ansible_managed`
    pub managed_text: String,
    pub plugins_see_extra_vars: bool,
    pub allows_broken_conditionals: bool,
    pub vault_password_file: Option<Stated<PathBuf>>,
    pub vault_identities: Stated<Vec<String>>,
    pub vault_identity: String,
    pub vault_id_match: bool,
}

/// The release of ansible-core 2 to answer like.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HashBehaviour {
    Replace,
    Merge,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DuplicateKeys {
    LastWins,
    Refused,
}

impl Config {
    pub fn load(files: &Snapshot, options: &Options) -> Result<Self> {
        let version = Version::chosen(options)?;
        let raw = Raw::load(files, options)?;
        let default = |key, variable| raw.get(&[("defaults", key)], variable);
        let inventory = |key, variable| raw.get(&[("inventory", key)], variable);
        let endings = [("defaults", "inventory_ignore_extensions"), ("inventory", "ignore_extensions")];
        let patterns = [("defaults", "inventory_ignore_patterns"), ("inventory", "ignore_patterns")];
        let endings = raw.get(&endings, "INVENTORY_IGNORE");
        let patterns = raw.get(&patterns, "INVENTORY_IGNORE_REGEX").list("");
        let also_ini = if version < Version::DATA_TAGGING { ",.ini" } else { "" };
        let renaming = default("force_valid_group_names", "TRANSFORM_INVALID_GROUP_CHARS");
        let duplicates = default("duplicate_dict_key", "DUPLICATE_YAML_DICT_KEY");
        let mismatch = inventory("host_pattern_mismatch", "HOST_PATTERN_MISMATCH");
        let collections = [("defaults", "collections_path"), ("defaults", "collections_paths")];
        let config = Self {
            version,
            inventory: default("inventory", "INVENTORY").paths(',', ""),
            inventory_plugins: inventory("enable_plugins", "INVENTORY_ENABLED")
                .list("host_list,script,auto,yaml,ini,toml")
                .value,
            ignored_endings: endings.list(&format!("{IGNORED_ENDINGS}{also_ini}")).value,
            ignored_patterns: compile_all(&patterns)?,
            any_unparsed_is_failed: inventory("any_unparsed_is_failed", "INVENTORY_ANY_UNPARSED_IS_FAILED").flag(false),
            all_unparsed_is_failed: inventory("unparsed_is_failed", "INVENTORY_UNPARSED_FAILED").flag(false),
            mismatch_is_error: mismatch.choice(&[("warning", false), ("ignore", false), ("error", true)])?.value,
            renames_groups: renaming
                .choice(&[("never", false), ("ignore", false), ("always", true), ("silently", true)])?
                .value,
            duplicate_keys: duplicates
                .choice(&[
                    ("warn", DuplicateKeys::LastWins),
                    ("ignore", DuplicateKeys::LastWins),
                    ("error", DuplicateKeys::Refused),
                ])?
                .value,
            yaml_extensions: default("yaml_valid_extensions", "YAML_FILENAME_EXT").list(".yml,.yaml,.json").value,
            hash_behaviour: default("hash_behaviour", "HASH_BEHAVIOUR")
                .choice(&[("replace", HashBehaviour::Replace), ("merge", HashBehaviour::Merge)])?,
            precedence: default("precedence", "PRECEDENCE")
                .list(&Tier::OF_GROUPS.map(|(name, _)| name).join(","))
                .map(|names| names.iter().filter_map(|name| Tier::named(name)).collect()),
            vars_plugins: default("vars_plugins_enabled", "VARS_ENABLED").list("host_group_vars"),
            vars_plugin_path: default("vars_plugins", "VARS_PLUGINS").paths(':', ""),
            playbook_dir: default("playbook_dir", "PLAYBOOK_DIR").path(),
            roles_path: default("roles_path", "ROLES_PATH").paths(':', ROLES_PATH),
            collections_path: raw.get(&collections, "COLLECTIONS_PATH").paths(':', COLLECTIONS_PATH),
            private_role_vars: default("private_role_vars", "PRIVATE_ROLE_VARS").flag(false),
            injects_facts: default("inject_facts_as_vars", "INJECT_FACT_VARS").flag(true),
            has_native_types: default("jinja2_native", "JINJA2_NATIVE").flag(false),
            has_jinja_extensions: !default("jinja2_extensions", "JINJA2_EXTENSIONS").text("").is_empty(),
            managed_text: default("ansible_managed", "MANAGED").text("Ansible managed"),
            allows_broken_conditionals: default("allow_broken_conditionals", "ALLOW_BROKEN_CONDITIONALS").flag(false),
            plugins_see_extra_vars: raw
                .get(&[("inventory_plugins", "use_extra_vars")], "INVENTORY_USE_EXTRA_VARS")
                .flag(false),
            vault_password_file: default("vault_password_file", "VAULT_PASSWORD_FILE").path(),
            vault_identities: default("vault_identity_list", "VAULT_IDENTITY_LIST").list(""),
            vault_identity: default("vault_identity", "VAULT_IDENTITY").text("default"),
            // Ansible gives this setting no type, so that any text at all, `false` too, turns it on.
            vault_id_match: !default("vault_id_match", "VAULT_ID_MATCH").text("").is_empty(),
            file: raw.path.clone(),
            warning: raw.warning.clone(),
        };
        refuse_paths_outside(files, options, &config.roles_path)?;
        refuse_paths_outside(files, options, &config.collections_path)?;
        Ok(config)
    }

    /// Whether an inventory directory passes over an entry of this name.
    pub fn ignores(&self, name: &str) -> bool {
        name.starts_with('.')
            || matches!(name, "group_vars" | "host_vars" | "vars_plugins")
            || self.ignored_endings.iter().any(|ending| name.ends_with(ending))
            || self.ignored_patterns.iter().any(|pattern| pattern.is_match(name).unwrap_or(false))
    }

    pub fn reads_vars_directories(&self) -> bool {
        self.vars_plugins.value.iter().any(|name| built_in(name) == "host_group_vars")
    }
}

impl Version {
    pub const LATEST: Self = Self(22);
    /// 2.19 rebuilt templating and the loading of data; most differences between releases start there.
    pub const DATA_TAGGING: Self = Self(19);

    fn chosen(options: &Options) -> Result<Self> {
        let Some(text) = options.one("ansible-version") else { return Ok(Self::LATEST) };
        let minor = text.strip_prefix("2.").and_then(|rest| rest.split('.').next()?.parse().ok());
        minor.map(Self).ok_or_else(|| {
            Diagnostic::new(format!("--ansible-version {text} is no release of ansible-core"))
                .with_help("give it like 2.18, as `ansible --version` prints it")
        })
    }
}

impl HashBehaviour {
    pub fn combine(self, data: &mut Map, stronger: &Map) {
        match self {
            Self::Replace => merge::replace(data, stronger),
            Self::Merge => merge::recurse(data, stronger, &merge::stronger_wins),
        }
    }
}

/// The short name of a plugin or module that comes with Ansible; any other name as it is.
pub fn built_in(name: &str) -> &str {
    name.strip_prefix("ansible.builtin.").or_else(|| name.strip_prefix("ansible.legacy.")).unwrap_or(name)
}

/// `text` without one pair of equal quotes around it.
pub fn unquote(text: &str) -> &str {
    let inside = |quote| text.strip_prefix(quote)?.strip_suffix(quote).filter(|inside| !inside.ends_with('\\'));
    inside('"').or_else(|| inside('\'')).unwrap_or(text)
}

fn compile_all(patterns: &Stated<Vec<String>>) -> Result<Vec<Regex>> {
    let broken = |cause| Diagnostic {
        origin: patterns.at,
        ..Diagnostic::new(format!("an ignore pattern is no regular expression: {cause}"))
    };
    patterns.value.iter().map(|pattern| regex::python(pattern).map_err(broken)).collect()
}

/// Text that Ansible takes for a true switch.
pub fn is_true(text: &str) -> bool {
    matches!(text.trim().to_lowercase().as_str(), "y" | "yes" | "on" | "1" | "true" | "t")
}

/// Where a configuration file that is not in force says `hash_behaviour = merge`.
pub fn merges_at(files: &Snapshot, path: &Path) -> Option<Origin> {
    let (text, at) = file::ConfigFile::read(files, path).ok()?.get("defaults", "hash_behaviour")?;
    (unquote(&text) == "merge").then_some(at)
}

/// `.whowins.toml` comes with the repository, and may not lead out of it.
fn refuse_paths_outside(files: &Snapshot, options: &Options, paths: &[Stated<PathBuf>]) -> Result<()> {
    let table = options.project_file.get("ansible").into_iter().flat_map(Value::children);
    let lines: Vec<Origin> = table.map(|setting| setting.origin).collect();
    match paths.iter().find_map(|path| path.at.filter(|at| lines.contains(at) && !files.is_inside(&path.value))) {
        Some(at) => Err(Diagnostic::at(at, "this file may not lead out of the project")),
        None => Ok(()),
    }
}
