//! Ansible's settings, settled once from the environment, `.whowins.toml` and one `ansible.cfg`.

mod file;
mod raw;
mod stages;
mod unfollowed;

use std::path::{Path, PathBuf};

pub use raw::{Stated, expand_path};
pub use stages::{Stage, Stages};
pub use unfollowed::{Concern, Unfollowed};

use super::plugins::PluginKind;
use super::precedence::Tier;
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::Options;
use crate::format::regex::{self, Regex};
use crate::project::Snapshot;
use crate::value::{Map, Origin, Value, merge};
use raw::Raw;

const IGNORED_ENDINGS: &str = ".pyc,.pyo,.swp,.bak,~,.rpm,.md,.txt,.rst,.orig,.cfg,.retry";
const TEXT_FILTERS: &str = "string,to_json,to_nice_json,to_yaml,to_nice_yaml,ppretty,json";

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
    "gathering",
    "run_vars_plugins",
];

/// The settings of that table which bear on an inventory plugin, each with its variable.
const OF_INVENTORY_PLUGINS: [(&str, &str); 5] = [
    ("hash_behaviour", "ANSIBLE_HASH_BEHAVIOUR"),
    ("enable_plugins", "ANSIBLE_INVENTORY_ENABLED"),
    ("force_valid_group_names", "ANSIBLE_TRANSFORM_INVALID_GROUP_CHARS"),
    ("collections_path", "ANSIBLE_COLLECTIONS_PATH"),
    ("jinja2_native", "ANSIBLE_JINJA2_NATIVE"),
];

/// A task gets these variables from its connection, if a setting (key and variable) or a keyword
/// of the play gives a value.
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
    pub variables: [&'static str; 2],
    key: &'static str,
    variable: &'static str,
    pub keywords: &'static [&'static str],
}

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
    /// Those of files of variables.
    pub yaml_extensions: Vec<String>,
    pub yaml_inventory_extensions: Vec<String>,
    pub hash_behaviour: Stated<HashBehaviour>,
    /// The tiers of group variables, weakest first.
    pub precedence: Stated<Vec<Tier>>,
    pub vars_plugins: Stated<Vec<String>>,
    /// When `group_vars` and `host_vars` are read.
    pub stages: Stages,
    /// Where Python plugins of each kind are looked for.
    pub plugin_paths: Vec<(PluginKind, Stated<PathBuf>)>,
    pub playbook_dir: Option<Stated<PathBuf>>,
    pub roles_path: Vec<Stated<PathBuf>>,
    pub collections_path: Vec<Stated<PathBuf>>,
    pub private_role_vars: bool,
    pub injects_facts: bool,
    /// `gathering = explicit`: only plays that say so gather facts.
    pub gathers_only_on_request: bool,
    /// Facts outlive a run, so that a host may have some before any play gathers them.
    pub caches_facts: bool,
    /// The variables of `CONNECTION_SETTINGS` whose setting has a value.
    pub connection_variables: Vec<&'static str>,
    /// `jinja2_native`, which matters up to 2.18.
    pub has_native_types: bool,
    pub jinja_extensions: Vec<String>,
    /// The filters whose text is never read back as data, up to 2.18.
    pub text_filters: Vec<String>,
    /// Whether a template inside a lookup's string literal is rendered.
    pub allows_embedded_templates: bool,
    /// `ansible_managed`
    pub managed_text: String,
    pub plugins_see_extra_vars: bool,
    pub allows_broken_conditionals: bool,
    pub vault_password_file: Option<Stated<PathBuf>>,
    pub vault_identities: Stated<Vec<String>>,
    pub vault_identity: String,
    pub vault_id_match: bool,
    pub unfollowed: Vec<Unfollowed>,
    /// The environment that tells an installed Ansible what `.whowins.toml` says.
    pub table_variables: Vec<(&'static str, String)>,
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
        let default = |key, variable| raw.default(key, variable);
        let inventory = |key, variable| raw.get(&[("inventory", key)], &[variable]);
        let endings =
            [("defaults", "inventory_ignore_extensions"), ("inventory", "ignore_extensions")];
        let patterns =
            [("defaults", "inventory_ignore_patterns"), ("inventory", "ignore_patterns")];
        let endings = raw.get(&endings, &["INVENTORY_IGNORE"]);
        let patterns = raw.get(&patterns, &["INVENTORY_IGNORE_REGEX"]).list("");
        let also_ini = if version < Version::DATA_TAGGING { ",.ini" } else { "" };
        let renaming = default("force_valid_group_names", "TRANSFORM_INVALID_GROUP_CHARS");
        let duplicates = default("duplicate_dict_key", "DUPLICATE_YAML_DICT_KEY");
        let mismatch = inventory("host_pattern_mismatch", "HOST_PATTERN_MISMATCH");
        let home = default("home", "HOME").path_or("~/.ansible");
        let collections = if version < Version::DATA_TAGGING {
            let keys = [("defaults", "collections_paths"), ("defaults", "collections_path")];
            raw.get(&keys, &["COLLECTIONS_PATHS", "COLLECTIONS_PATH"])
        } else {
            default("collections_path", "COLLECTIONS_PATH")
        };
        let yaml_inventories = raw.get(
            &[
                ("defaults", "yaml_valid_extensions"),
                ("inventory_plugin_yaml", "yaml_valid_extensions"),
            ],
            &["YAML_FILENAME_EXT", "INVENTORY_PLUGIN_EXTS"],
        );
        let vars_plugins = default("vars_plugins_enabled", "VARS_ENABLED").list("host_group_vars");
        let fact_cache = default("fact_caching", "CACHE_PLUGIN").text("memory");
        let has_value = |setting: &&ConnectionSetting| {
            default(setting.key, setting.variable).origin().is_some()
        };
        let config = Self {
            version,
            inventory: default("inventory", "INVENTORY").paths(',', ""),
            inventory_plugins: inventory("enable_plugins", "INVENTORY_ENABLED")
                .list("host_list,script,auto,yaml,ini,toml")
                .value,
            ignored_endings: endings.list(&format!("{IGNORED_ENDINGS}{also_ini}")).value,
            ignored_patterns: compile_all(&patterns)?,
            any_unparsed_is_failed: inventory(
                "any_unparsed_is_failed",
                "INVENTORY_ANY_UNPARSED_IS_FAILED",
            )
            .flag(false),
            all_unparsed_is_failed: inventory("unparsed_is_failed", "INVENTORY_UNPARSED_FAILED")
                .flag(false),
            mismatch_is_error: mismatch
                .choice(&[("warning", false), ("ignore", false), ("error", true)])?
                .value,
            renames_groups: renaming
                .choice(&[
                    ("never", false),
                    ("ignore", false),
                    ("always", true),
                    ("silently", true),
                ])?
                .value,
            duplicate_keys: duplicates
                .choice(&[
                    ("warn", DuplicateKeys::LastWins),
                    ("ignore", DuplicateKeys::LastWins),
                    ("error", DuplicateKeys::Refused),
                ])?
                .value,
            yaml_extensions: default("yaml_valid_extensions", "YAML_FILENAME_EXT")
                .list(".yml,.yaml,.json")
                .value,
            yaml_inventory_extensions: yaml_inventories.list(".yml,.yaml,.json").value,
            hash_behaviour: default("hash_behaviour", "HASH_BEHAVIOUR")
                .choice(&[("replace", HashBehaviour::Replace), ("merge", HashBehaviour::Merge)])?,
            precedence: default("precedence", "PRECEDENCE")
                .list(&Tier::OF_GROUPS.map(|(name, _)| name).join(","))
                .map(|names| names.iter().filter_map(|name| Tier::named(name)).collect()),
            stages: Stages::of(&raw, &vars_plugins.value)?,
            vars_plugins,
            plugin_paths: plugin_paths(&raw, &home),
            playbook_dir: default("playbook_dir", "PLAYBOOK_DIR").path(),
            roles_path: default("roles_path", "ROLES_PATH").search_path(
                &home,
                "roles",
                "/usr/share/ansible/roles:/etc/ansible/roles",
            ),
            collections_path: collections.search_path(
                &home,
                "collections",
                "/usr/share/ansible/collections",
            ),
            private_role_vars: default("private_role_vars", "PRIVATE_ROLE_VARS").flag(false),
            injects_facts: default("inject_facts_as_vars", "INJECT_FACT_VARS").flag(true),
            gathers_only_on_request: default("gathering", "GATHERING")
                .choice(&[("implicit", false), ("smart", false), ("explicit", true)])?
                .value,
            caches_facts: !matches!(built_in(&fact_cache), "memory" | ""),
            connection_variables: CONNECTION_SETTINGS
                .iter()
                .filter(has_value)
                .flat_map(|it| it.variables)
                .collect(),
            has_native_types: default("jinja2_native", "JINJA2_NATIVE").flag(false),
            jinja_extensions: default("jinja2_extensions", "JINJA2_EXTENSIONS").list("").value,
            text_filters: raw
                .get(&[("jinja2", "dont_type_filters")], &["STRING_TYPE_FILTERS"])
                .list(TEXT_FILTERS)
                .value,
            allows_embedded_templates: version < Version::DATA_TAGGING
                || default("allow_embedded_templates", "ALLOW_EMBEDDED_TEMPLATES").flag(true),
            managed_text: raw.get(&[("defaults", "ansible_managed")], &[]).text("Ansible managed"),
            allows_broken_conditionals: default(
                "allow_broken_conditionals",
                "ALLOW_BROKEN_CONDITIONALS",
            )
            .flag(false),
            plugins_see_extra_vars: raw
                .get(&[("inventory_plugins", "use_extra_vars")], &["INVENTORY_USE_EXTRA_VARS"])
                .flag(false),
            vault_password_file: default("vault_password_file", "VAULT_PASSWORD_FILE").path(),
            vault_identities: default("vault_identity_list", "VAULT_IDENTITY_LIST").list(""),
            vault_identity: default("vault_identity", "VAULT_IDENTITY").text("default"),
            // Ansible gives this setting no type, so that any text at all, `false` too, turns it on.
            vault_id_match: !default("vault_id_match", "VAULT_ID_MATCH").text("").is_empty(),
            unfollowed: unfollowed::find(&raw, version)?,
            table_variables: table_variables(&raw, options),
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

    pub fn has_jinja_extension(&self, name: &str) -> bool {
        self.jinja_extensions.iter().any(|extension| extension == name)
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
    name.strip_prefix("ansible.builtin.")
        .or_else(|| name.strip_prefix("ansible.legacy."))
        .unwrap_or(name)
}

/// `text` without one pair of equal quotes around it.
pub fn unquote(text: &str) -> &str {
    let inside = |quote| {
        text.strip_prefix(quote)?.strip_suffix(quote).filter(|inside| !inside.ends_with('\\'))
    };
    inside('"').or_else(|| inside('\'')).unwrap_or(text)
}

fn plugin_paths(raw: &Raw, home: &Stated<PathBuf>) -> Vec<(PluginKind, Stated<PathBuf>)> {
    let mut paths = Vec::new();
    for kind in PluginKind::ALL {
        let setting = raw.default(kind.directory_name(), &kind.directory_name().to_uppercase());
        let below = format!("plugins/{}", kind.name());
        let found = setting.search_path(home, &below, &format!("/usr/share/ansible/{below}"));
        paths.extend(found.into_iter().map(|path| (kind, path)));
    }
    paths
}

fn table_variables(raw: &Raw, options: &Options) -> Vec<(&'static str, String)> {
    let unset = OF_INVENTORY_PLUGINS
        .into_iter()
        .filter(|(_, variable)| options.variable(variable).is_none());
    unset.filter_map(|(key, variable)| Some((variable, raw.in_table(key)?.0))).collect()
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
fn refuse_paths_outside(
    files: &Snapshot,
    options: &Options,
    paths: &[Stated<PathBuf>],
) -> Result<()> {
    let table = options.project_file.get("ansible").into_iter().flat_map(Value::children);
    let lines: Vec<Origin> = table.map(|setting| setting.origin).collect();
    match paths
        .iter()
        .find_map(|path| path.at.filter(|at| lines.contains(at) && !files.is_inside(&path.value)))
    {
        Some(at) => Err(Diagnostic::at(at, "this file may not lead out of the project")),
        None => Ok(()),
    }
}
