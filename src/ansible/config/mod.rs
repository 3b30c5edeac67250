//! Ansible's settings, settled once from the environment, `.whowins.toml` and one `ansible.cfg`.

mod file;
mod inventory;
mod plugin_paths;
mod raw;
mod stages;
mod templates;
mod unsupported;

use std::path::{Path, PathBuf};

pub use inventory::{DEFAULT_INVENTORY, InventoryConfig};
pub use plugin_paths::PluginKind;
pub use raw::Configured;
pub use stages::{VarsStage, VarsStages};
pub use templates::TemplateConfig;
pub use unsupported::{Affects, UnsupportedSetting};

use super::options::AnsibleOptions;
use super::precedence::Tier;
use crate::diagnostic::{Diagnostic, Result};
use crate::project::Snapshot;
use crate::value::{Map, Origin, Value, merge};
use raw::SettingSources;

/// The settings that `[ansible]` in `.whowins.toml` may give in place of the server's
/// `ansible.cfg`.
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
    "gathering",
    "run_vars_plugins",
];

/// The `FILE_SETTINGS` that bear on an inventory plugin, each with its environment variable.
const OF_INVENTORY_PLUGINS: [(&str, &str); 5] = [
    ("hash_behaviour", "ANSIBLE_HASH_BEHAVIOUR"),
    ("enable_plugins", "ANSIBLE_INVENTORY_ENABLED"),
    ("force_valid_group_names", "ANSIBLE_TRANSFORM_INVALID_GROUP_CHARS"),
    ("collections_path", "ANSIBLE_COLLECTIONS_PATH"),
    ("jinja2_native", "ANSIBLE_JINJA2_NATIVE"),
];

/// A task gets these variables from its connection, if a setting or a keyword of the play gives a
/// value.
pub const CONNECTION_SETTINGS: [ConnectionSetting; 3] = [
    ConnectionSetting {
        variables: ["ansible_user", "ansible_ssh_user"],
        key: "remote_user",
        variable: "REMOTE_USER",
        keywords: &["remote_user", "user"],
    },
    ConnectionSetting {
        variables: ["ansible_port", "ansible_ssh_port"],
        key: "remote_port",
        variable: "REMOTE_PORT",
        keywords: &["port"],
    },
    ConnectionSetting {
        variables: ["ansible_private_key_file", "ansible_ssh_private_key_file"],
        key: "private_key_file",
        variable: "PRIVATE_KEY_FILE",
        keywords: &[],
    },
];

pub struct ConnectionSetting {
    /// The names under which a task sees the value.
    pub variables: [&'static str; 2],
    /// The key in `[defaults]`.
    key: &'static str,
    /// The environment variable, without `ANSIBLE_`.
    variable: &'static str,
    /// The keywords with which a play gives the value.
    pub keywords: &'static [&'static str],
}

/// The settings that can change an answer. Most fields are named after their key in `ansible.cfg`.
pub struct Config {
    pub version: Version,
    /// The one configuration file that counts.
    pub file: Option<PathBuf>,
    /// Why the project's own `ansible.cfg` is not that file, or is not read as it was meant.
    pub warning: Option<Diagnostic>,
    pub inventory: InventoryConfig,
    pub templates: TemplateConfig,
    pub duplicate_keys: DuplicateKeys,
    /// The extensions of the files in `group_vars` and `host_vars`.
    pub yaml_extensions: Vec<String>,

    pub hash_behaviour: Configured<HashBehaviour>,
    /// The tiers of group variables, weakest first.
    pub precedence: Configured<Vec<Tier>>,
    pub vars_plugins: Configured<Vec<String>>,
    /// When `group_vars` and `host_vars` are read.
    pub vars_stages: VarsStages,
    /// Where Python plugins of each kind are looked for.
    pub plugin_paths: Vec<(PluginKind, Configured<PathBuf>)>,
    pub playbook_dir: Option<Configured<PathBuf>>,
    pub roles_path: Vec<Configured<PathBuf>>,
    pub collections_path: Vec<Configured<PathBuf>>,
    /// `None` if nothing sets it. Only then do imported and included roles differ by default.
    pub private_role_vars: Option<bool>,
    pub playbook_vars_root: VarsRoot,
    /// The tags that a run selects unless `--tags` is given, and those that it skips.
    pub run_tags: Vec<String>,
    pub skip_tags: Vec<String>,
    /// `inject_facts_as_vars`: whether facts are variables too.
    pub injects_facts: bool,
    /// `gathering = explicit`: only plays that say so gather facts.
    pub gathers_only_on_request: bool,
    /// Whether facts outlive a run, so that a host may have some before any play gathers them.
    pub caches_facts: bool,
    /// The variables of `CONNECTION_SETTINGS` whose setting has a value.
    pub connection_variables: Vec<&'static str>,
    pub vault_password_file: Option<Configured<PathBuf>>,
    pub vault_identities: Configured<Vec<String>>,
    /// The label of a password or a ciphertext that has none of its own.
    pub vault_identity: String,
    /// Whether a password is tried only on ciphertexts with its label.
    pub vault_id_match: bool,
    pub unsupported: Vec<UnsupportedSetting>,
    /// The environment variables that tell an installed Ansible what `.whowins.toml` says.
    pub table_variables: Vec<(&'static str, String)>,
}

/// The release of ansible-core to answer like: `Version(18)` is 2.18.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HashBehaviour {
    Replace,
    Merge,
}

/// Whose `group_vars` and `host_vars` a task reads as the playbook's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VarsRoot {
    /// Those beside the playbook.
    Top,
    /// Those in the first directory of the task's search path.
    Bottom,
    /// Those in each directory of the task's search path.
    All,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DuplicateKeys {
    LastWins,
    Refused,
}

impl Config {
    pub fn load(files: &Snapshot, options: &AnsibleOptions) -> Result<Self> {
        let version = Version::chosen(options)?;
        let sources = SettingSources::load(files, options)?;
        let setting = |key, variable| sources.in_defaults(key, variable);
        let home = setting("home", "HOME").path_or("~/.ansible");
        let vars_plugins = setting("vars_plugins_enabled", "VARS_ENABLED").list("host_group_vars");
        let fact_cache = setting("fact_caching", "CACHE_PLUGIN").text("memory");
        let private_roles = setting("private_role_vars", "PRIVATE_ROLE_VARS");
        let config = Self {
            version,
            inventory: InventoryConfig::read(&sources, version)?,
            templates: TemplateConfig::read(&sources, version),
            duplicate_keys: DuplicateKeys::read(&sources)?,
            yaml_extensions: setting("yaml_valid_extensions", "YAML_FILENAME_EXT")
                .list(".yml,.yaml,.json")
                .value,
            hash_behaviour: setting("hash_behaviour", "HASH_BEHAVIOUR")
                .choice(&[("replace", HashBehaviour::Replace), ("merge", HashBehaviour::Merge)])?,
            precedence: setting("precedence", "PRECEDENCE")
                .list(&Tier::OF_GROUPS.map(|(name, _)| name).join(","))
                .map(|names| names.iter().filter_map(|name| Tier::named(name)).collect()),
            vars_stages: VarsStages::read(&sources, &vars_plugins.value)?,
            vars_plugins,
            plugin_paths: plugin_paths::read(&sources, &home),
            playbook_dir: setting("playbook_dir", "PLAYBOOK_DIR").path(),
            roles_path: setting("roles_path", "ROLES_PATH").search_path(
                &home,
                "roles",
                "/usr/share/ansible/roles:/etc/ansible/roles",
            ),
            collections_path: collections_path(&sources, &home, version),
            private_role_vars: private_roles.origin().map(|_| private_roles.flag(false)),
            playbook_vars_root: VarsRoot::read(&sources)?,
            run_tags: sources.get(&[("tags", "run")], &["RUN_TAGS"]).list("").value,
            skip_tags: sources.get(&[("tags", "skip")], &["SKIP_TAGS"]).list("").value,
            injects_facts: setting("inject_facts_as_vars", "INJECT_FACT_VARS").flag(true),
            gathers_only_on_request: setting("gathering", "GATHERING")
                .choice(&[("implicit", false), ("smart", false), ("explicit", true)])?
                .value,
            caches_facts: !matches!(short_name(&fact_cache), "memory" | ""),
            connection_variables: connection_variables(&sources),
            vault_password_file: setting("vault_password_file", "VAULT_PASSWORD_FILE").path(),
            vault_identities: setting("vault_identity_list", "VAULT_IDENTITY_LIST").list(""),
            vault_identity: setting("vault_identity", "VAULT_IDENTITY").text("default"),
            // Ansible gives this setting no type, so that any text at all, `false` too, turns it
            // on.
            vault_id_match: !setting("vault_id_match", "VAULT_ID_MATCH").text("").is_empty(),
            unsupported: unsupported::find(&sources, version)?,
            table_variables: table_variables(&sources, options),
            file: sources.path.clone(),
            warning: sources.warning.clone(),
        };
        refuse_paths_outside(files, options, &config.roles_path)?;
        refuse_paths_outside(files, options, &config.collections_path)?;
        Ok(config)
    }

    /// Whether `hash_behaviour` is the default only because no configuration was found. The server
    /// may well have one that says otherwise.
    pub fn assumes_hash_behaviour(&self) -> bool {
        self.file.is_none() && self.hash_behaviour.at.is_none()
    }
}

impl DuplicateKeys {
    fn read(sources: &SettingSources) -> Result<Self> {
        let setting = sources.in_defaults("duplicate_dict_key", "DUPLICATE_YAML_DICT_KEY");
        let choices =
            [("warn", Self::LastWins), ("ignore", Self::LastWins), ("error", Self::Refused)];
        Ok(setting.choice(&choices)?.value)
    }
}

impl VarsRoot {
    fn read(sources: &SettingSources) -> Result<Self> {
        let setting = sources.in_defaults("playbook_vars_root", "PLAYBOOK_VARS_ROOT");
        Ok(setting
            .choice(&[("top", Self::Top), ("bottom", Self::Bottom), ("all", Self::All)])?
            .value)
    }
}

impl Version {
    pub const LATEST: Self = Self(22);
    /// 2.19 rebuilt templating and the loading of data; most differences between releases start
    /// there.
    pub const DATA_TAGGING: Self = Self(19);
    /// Since 2.20 passwords are hashed by libxcrypt, which makes another salt of the one given.
    pub const LIBXCRYPT: Self = Self(20);

    fn chosen(options: &AnsibleOptions) -> Result<Self> {
        let Some(text) = &options.version else { return Ok(Self::LATEST) };
        let minor = text.strip_prefix("2.").and_then(|rest| rest.split('.').next()?.parse().ok());
        minor.map(Self).ok_or_else(|| {
            Diagnostic::new(format!("--ansible-version {text} is no release of ansible-core"))
                .with_help("give it like 2.18, as `ansible --version` prints it")
        })
    }
}

impl HashBehaviour {
    /// Lays `stronger` over `data`, as Ansible's `combine_vars` does.
    pub fn combine(self, data: &mut Map, stronger: &Map) {
        match self {
            Self::Replace => merge::replace(data, stronger),
            Self::Merge => merge::recurse(data, stronger, &merge::stronger_wins),
        }
    }
}

/// Returns the name of a plugin or module without `ansible.builtin.` or `ansible.legacy.`.
pub fn short_name(name: &str) -> &str {
    name.strip_prefix("ansible.builtin.")
        .or_else(|| name.strip_prefix("ansible.legacy."))
        .unwrap_or(name)
}

/// Returns `text` without one pair of equal quotes around it.
pub fn unquote(text: &str) -> &str {
    let inside = |quote| {
        text.strip_prefix(quote)?.strip_suffix(quote).filter(|inside| !inside.ends_with('\\'))
    };
    inside('"').or_else(|| inside('\'')).unwrap_or(text)
}

fn collections_path(
    sources: &SettingSources,
    home: &Configured<PathBuf>,
    version: Version,
) -> Vec<Configured<PathBuf>> {
    // 2.19 dropped the plural spelling.
    let setting = if version < Version::DATA_TAGGING {
        let keys = [("defaults", "collections_paths"), ("defaults", "collections_path")];
        sources.get(&keys, &["COLLECTIONS_PATHS", "COLLECTIONS_PATH"])
    } else {
        sources.in_defaults("collections_path", "COLLECTIONS_PATH")
    };
    setting.search_path(home, "collections", "/usr/share/ansible/collections")
}

fn connection_variables(sources: &SettingSources) -> Vec<&'static str> {
    CONNECTION_SETTINGS
        .iter()
        .filter(|setting| sources.in_defaults(setting.key, setting.variable).origin().is_some())
        .flat_map(|setting| setting.variables)
        .collect()
}

fn table_variables(
    sources: &SettingSources,
    options: &AnsibleOptions,
) -> Vec<(&'static str, String)> {
    let mut variables = Vec::new();
    for (key, variable) in OF_INVENTORY_PLUGINS {
        // The user's own environment beats the table.
        if options.variable(variable).is_none()
            && let Some((text, _)) = sources.in_table(key)
        {
            variables.push((variable, text));
        }
    }
    variables
}

/// Whether Ansible's `boolean` takes the text for true.
pub fn is_true(text: &str) -> bool {
    matches!(text.trim().to_lowercase().as_str(), "y" | "yes" | "on" | "1" | "true" | "t")
}

/// Returns the line at which a configuration file that is not in force says `hash_behaviour =
/// merge`.
pub fn merges_at(files: &Snapshot, path: &Path) -> Option<Origin> {
    let (text, at) = file::ConfigFile::read(files, path).ok()?.get("defaults", "hash_behaviour")?;
    (unquote(&text) == "merge").then_some(at)
}

/// Fails if `.whowins.toml` gives one of the paths and it leads out of the project. That file comes
/// with the repository, so a stranger may have written it.
fn refuse_paths_outside(
    files: &Snapshot,
    options: &AnsibleOptions,
    paths: &[Configured<PathBuf>],
) -> Result<()> {
    let table = options.settings_table().into_iter().flat_map(Value::children);
    let lines: Vec<Origin> = table.map(|setting| setting.origin).collect();
    for path in paths {
        if let Some(at) = path.at
            && lines.contains(&at)
            && !files.is_inside(&path.value)
        {
            return Err(Diagnostic::at(at, "this file may not lead out of the project"));
        }
    }
    Ok(())
}
