//! The options by which the user, rather than the master's configuration, says what to read.

use super::master::Version;
use crate::diagnostic::Result;
use crate::fleet::Arity::{Flag, Many, One};
use crate::fleet::Trust::{Project, ProjectPath};
use crate::fleet::{Assumptions, OptionSpec, Options, PathSyntax, StandIns};
use crate::value::Value;

pub static OPTIONS: &[OptionSpec] = &[
    OptionSpec::new("salt-config", One("FILE"), ProjectPath, "The Salt master's configuration"),
    OptionSpec::new(
        "pillar-root",
        Many("[ENV=]DIR"),
        ProjectPath,
        "A pillar root, in place of pillar_roots",
    )
    .paths(PathSyntax::AfterName),
    OptionSpec::new(
        "state-root",
        Many("[ENV=]DIR"),
        ProjectPath,
        "A formula or other root of states, after those of file_roots",
    )
    .paths(PathSyntax::AfterName),
    OptionSpec::new(
        "formula",
        One("NAME"),
        Project,
        "Show a formula's final values, not the pillar",
    ),
    OptionSpec::new(
        "grains-dir",
        One("DIR"),
        ProjectPath,
        "The minions: one MINION.yaml or MINION.json of grains each",
    ),
    OptionSpec::new("grain", Many("NAME=VALUE"), Project, "Set a grain on every minion"),
    OptionSpec::new(
        "sample-minions",
        Flag,
        Project,
        "Make up a minion for each target that names none",
    ),
    OptionSpec::new(
        "salt-version",
        One("VERSION"),
        Project,
        "The version of Salt to follow (default 3008)",
    )
    .choices(&["3007", "3008"]),
];

/// The options that bear on Salt, settled once. Nothing else in `salt` reads one by its name.
#[derive(Clone)]
pub struct SaltOptions<'a> {
    /// `--salt-config`
    pub master_file: Option<&'a str>,
    /// `--pillar-root`, each as `[ENV=]DIR`.
    pub pillar_roots: Option<&'a [String]>,
    /// `--state-root`, each as `[ENV=]DIR`.
    pub state_roots: &'a [String],
    /// `--formula`
    pub formula: Option<&'a str>,
    pub grains_dir: Option<&'a str>,
    /// `--grain`, each as `NAME=VALUE`.
    pub grains: &'a [String],
    pub sample_minions: bool,
    pub version: Version,
    /// `--env`
    pub pillarenv: Option<&'a str>,
    /// The minions that `--node` or the question names.
    pub named_minions: &'a [String],
    /// Those of them that are in the fleet even where a directory of grains lacks them.
    pub made_up_minions: &'a [String],
    /// `[salt]` in `.whowins.toml`, which is laid over the master's configuration.
    pub master_overrides: Option<&'a Value>,
    /// The explorer will ask again after each save.
    pub is_explored: bool,
    /// An option of the master with a value that it may have, to see whether that matters.
    pub supposed: Option<(&'static str, Value)>,
    all: &'a Options,
}

impl<'a> SaltOptions<'a> {
    pub fn of(options: &'a Options) -> Self {
        let version = match options.one("salt-version") {
            Some("3007") => Version::V3007,
            _ => Version::V3008,
        };
        Self {
            master_file: options.one("salt-config"),
            pillar_roots: options.has("pillar-root").then(|| options.all("pillar-root")),
            state_roots: options.all("state-root"),
            formula: options.one("formula"),
            grains_dir: options.one("grains-dir"),
            grains: options.all("grain"),
            sample_minions: options.has("sample-minions"),
            version,
            pillarenv: options.one("env"),
            named_minions: options.all("node"),
            made_up_minions: options.made_up_nodes(),
            master_overrides: options.project_file.get("salt"),
            is_explored: options.is_explored,
            supposed: None,
            all: options,
        }
    }

    /// The results that `.whowins.toml` gives to functions which cannot be run.
    pub fn stand_ins(&self) -> Result<StandIns> {
        StandIns::read(self.all)
    }

    /// The grains that `.whowins.toml` gives minions by their names. They are read on demand, so
    /// that a fault in them does not keep the project from being detected.
    pub fn assumptions(&self) -> Result<Assumptions> {
        Assumptions::read(self.all)
    }
}
