//! The options that Ansible adds to the command line, and their values for one opening. This is
//! the only module that looks an option up by its name.

use std::path::{Path, PathBuf};

use zeroize::Zeroizing;

use super::distributions;
use crate::diagnostic::Result;
use crate::fleet::Arity::{Flag, Many, One, Prompt};
use crate::fleet::Trust::{Project, ProjectPath, User};
use crate::fleet::{Assumptions, OptionSpec, Options, PathSyntax, StandIns};
use crate::format::glob::Glob;
use crate::value::Value;

pub static OPTIONS: &[OptionSpec] = &[
    OptionSpec::new(
        "inventory",
        Many("SOURCE"),
        ProjectPath,
        "An inventory file or directory, or hosts with commas",
    )
    .short('i'),
    OptionSpec::new(
        "ansible-config",
        One("FILE"),
        ProjectPath,
        "The ansible.cfg to use, or a template of it",
    ),
    OptionSpec::new(
        "ansible-version",
        One("X.Y"),
        Project,
        "The ansible-core to answer like (default 2.22)",
    ),
    OptionSpec::new(
        "playbook",
        One("FILE"),
        ProjectPath,
        "Show what the tasks of this playbook see",
    ),
    OptionSpec::new(
        "play",
        One("N|NAME"),
        Project,
        "Only this play of the playbook, counted from 1",
    ),
    OptionSpec::new(
        "playbooks",
        Many("GLOB"),
        Project,
        "Without --playbook, follow only the playbooks that match",
    ),
    OptionSpec::new(
        "task",
        One("NAME|FILE:LINE"),
        Project,
        "Show the data as this task sees it when it first runs",
    ),
    OptionSpec::new(
        "role",
        One("NAME"),
        Project,
        "Show the data as this role's first task sees it",
    ),
    OptionSpec::new("tags", Many("TAGS"), Project, "Follow only the tasks with one of these tags"),
    OptionSpec::new("skip-tags", Many("TAGS"), Project, "Leave out the tasks with these tags"),
    OptionSpec::new(
        "playbook-dir",
        One("DIR"),
        ProjectPath,
        "Read group_vars and host_vars as for a playbook in DIR",
    ),
    OptionSpec::new(
        "extra-vars",
        Many("VARS"),
        ProjectPath,
        "Extra variables: key=value, {YAML} or @FILE",
    )
    .paths(PathSyntax::AfterAtSign)
    .short('e'),
    OptionSpec::new(
        "facts-dir",
        One("DIR"),
        ProjectPath,
        "Facts, as one NODE.json or NODE.yaml for each node; Hiera takes it too",
    ),
    OptionSpec::new(
        "distribution",
        One("NAME"),
        Project,
        "Assume this system's usual facts for hosts that have none",
    )
    .choices(&distributions::NAMES),
    OptionSpec::new(
        "render",
        Flag,
        Project,
        "Fill in the templates, as a task would get the values",
    ),
    OptionSpec::new(
        "made-up-hosts",
        Flag,
        Project,
        "Add a host to each empty group that has group_vars or a play",
    ),
    OptionSpec::new(
        "vault-password-file",
        Many("FILE"),
        User,
        "A file or program that gives a vault password",
    ),
    OptionSpec::new("vault-id", Many("[LABEL@]FILE"), User, "A vault password with its label")
        .paths(PathSyntax::AfterLabel),
    OptionSpec::new("ask-vault-pass", Prompt("Vault password: "), User, "Ask for a vault password"),
];

/// The values of `OPTIONS`, and of the general options that bear on Ansible. Paths are as the user
/// typed them; `expand_path` makes them usable.
pub struct AnsibleOptions {
    /// Each `-i`. `None` leaves the choice to the configuration.
    pub inventory: Option<Vec<String>>,
    pub config_file: SingleValue,
    pub version: Option<String>,
    pub playbook: SingleValue,
    pub play: SingleValue,
    /// The globs that narrow the playbooks which are followed without `--playbook`.
    pub playbooks: Vec<String>,
    pub task: Option<String>,
    pub role: Option<String>,
    pub tags: Vec<String>,
    pub skip_tags: Vec<String>,
    /// The pattern of `--limit`, which also decides which hosts take part in a run.
    pub limit: Option<String>,
    pub playbook_dir: SingleValue,
    /// Each `-e` that is not empty, weakest first.
    pub extra_vars: Vec<String>,
    pub facts_dir: Option<String>,
    pub distribution: Option<String>,
    pub renders: bool,
    pub makes_up_hosts: bool,
    pub vault_password_files: Vec<String>,
    pub vault_ids: Vec<String>,
    /// The answer to `--ask-vault-pass`.
    pub typed_vault_password: Option<Zeroizing<String>>,
    pub reveals_secrets: bool,
    /// The hosts that the command is about, if it is about no others.
    pub asked_hosts: Vec<String>,
    /// Whether the explorer opens the project, and not a command.
    pub is_explored: bool,
    /// Whether `diff` asks.
    pub compares_revisions: bool,
    /// The untyped options, which also carry the environment and `.whowins.toml`.
    untyped: Options,
}

/// An option that takes one value.
pub enum SingleValue {
    Unset,
    /// The Settings dialog has emptied it, so that no settings file and no detection fills it in.
    Cleared,
    Set(String),
}

impl AnsibleOptions {
    pub fn new(options: &Options) -> Self {
        let single = |name| match options.one(name) {
            Some(value) => SingleValue::Set(value.to_owned()),
            None if options.has(name) => SingleValue::Cleared,
            None => SingleValue::Unset,
        };
        let with_commas = |name| {
            let words = options.all(name).iter().flat_map(|text| text.split(',')).map(str::trim);
            words.filter(|word| !word.is_empty()).map(str::to_owned).collect()
        };
        let extra_vars = options.all("extra-vars").iter().filter(|text| !text.is_empty());
        Self {
            inventory: options.has("inventory").then(|| options.all("inventory").to_vec()),
            config_file: single("ansible-config"),
            version: options.one("ansible-version").map(str::to_owned),
            playbook: single("playbook"),
            play: single("play"),
            playbooks: options.all("playbooks").to_vec(),
            task: options.one("task").map(str::to_owned),
            role: options.one("role").map(str::to_owned),
            tags: with_commas("tags"),
            skip_tags: with_commas("skip-tags"),
            limit: options.limit.clone(),
            playbook_dir: single("playbook-dir"),
            extra_vars: extra_vars.cloned().collect(),
            facts_dir: options.one("facts-dir").map(str::to_owned),
            distribution: options.one("distribution").map(str::to_owned),
            renders: options.has("render"),
            makes_up_hosts: options.has("made-up-hosts"),
            vault_password_files: options.all("vault-password-file").to_vec(),
            vault_ids: options.all("vault-id").to_vec(),
            typed_vault_password: options.secret("ask-vault-pass").map(|it| it.to_owned().into()),
            reveals_secrets: options.has("reveal"),
            asked_hosts: options.asked.clone(),
            is_explored: options.is_explored,
            compares_revisions: options.compares_revisions,
            untyped: options.clone(),
        }
    }

    /// Returns the same options with another inventory in place of the chosen one.
    pub fn with_inventory(&self, path: &Path) -> Self {
        let mut options = self.untyped.clone();
        options.set("inventory", vec![path.to_string_lossy().into_owned()]);
        Self::new(&options)
    }

    /// Returns the text of an option for its row in the Settings dialog. It decides nothing.
    pub fn as_typed(&self, option: &str) -> Option<String> {
        self.untyped.has(option).then(|| self.untyped.all(option).join(" "))
    }

    /// Returns the `[ansible]` table of `.whowins.toml`.
    pub fn settings_table(&self) -> Option<&Value> {
        self.untyped.project_file.get("ansible")
    }

    /// Reads the groups and facts that `.whowins.toml` gives to hosts by their names.
    pub fn assumptions(&self) -> Result<Assumptions> {
        Assumptions::read(&self.untyped)
    }

    /// Reads the results that `.whowins.toml` gives to lookups which cannot be run.
    pub fn stand_ins(&self) -> Result<StandIns> {
        StandIns::read(&self.untyped)
    }

    /// Reads the sources that `.whowins.toml` expects to be missing from the checkout.
    pub fn expected_absent(&self) -> Result<Vec<Glob>> {
        self.untyped.expected_absent()
    }

    /// Returns the value of an environment variable.
    pub fn variable(&self, name: &str) -> Option<&str> {
        self.untyped.variable(name)
    }

    /// Whether an environment variable that the project names must stay unread. If so, the answer
    /// gets a gap for it.
    pub fn withholds_variable(&self, name: &str) -> bool {
        self.untyped.withholds_variable(name)
    }

    /// Replaces `$NAME` and `${NAME}` where the environment has them, and then a leading `~`.
    pub fn expand_path(&self, text: &str) -> PathBuf {
        let mut pieces = text.split('$');
        let mut expanded = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let (name, rest) = split_variable_name(piece);
            match self.variable(name) {
                Some(value) if name == "HOME" || !self.withholds_variable(name) => {
                    expanded.extend([value, rest]);
                }
                _ => expanded.extend(["$", piece]),
            }
        }
        match (Path::new(&expanded).strip_prefix("~"), self.variable("HOME")) {
            (Ok(rest), Some(home)) => Path::new(home).join(rest),
            _ => expanded.into(),
        }
    }
}

impl SingleValue {
    pub fn get(&self) -> Option<&str> {
        match self {
            Self::Set(value) => Some(value),
            Self::Unset | Self::Cleared => None,
        }
    }

    /// Whether the user has set or cleared the option.
    pub fn is_given(&self) -> bool {
        !matches!(self, Self::Unset)
    }
}

/// Splits the text after a `$` into the name of a variable and what follows it.
fn split_variable_name(text: &str) -> (&str, &str) {
    if let Some(braced) = text.strip_prefix('{').and_then(|rest| rest.split_once('}')) {
        return braced;
    }
    let end = text.find(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_');
    text.split_at(end.unwrap_or(text.len()))
}
