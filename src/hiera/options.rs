//! Hiera's options: their declarations, and the typed values that they are settled into when a
//! project is opened. No other module reads an option by its name.

use super::merge::{Deep, Merge};
use super::version::Version;
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::Arity::{Flag, Many, One};
use crate::fleet::Trust::{Project, ProjectPath, User};
use crate::fleet::{OptionSpec, Options, PathSyntax};
use crate::value::{Text, Value};

pub const KNOCK_OUT_PREFIX: &str = "knock-out-prefix";
pub const SORT_MERGED_ARRAYS: &str = "sort-merged-arrays";
pub const MERGE_HASH_ARRAYS: &str = "merge-hash-arrays";
/// The options that are valid only with `--merge deep`.
pub const DEEP_OPTIONS: [&str; 3] = [KNOCK_OUT_PREFIX, SORT_MERGED_ARRAYS, MERGE_HASH_ARRAYS];

pub static OPTIONS: &[OptionSpec] = &[
    OptionSpec::new(
        "hiera-config",
        One("FILE"),
        ProjectPath,
        "The environment's configuration, in place of hiera.yaml",
    ),
    OptionSpec::new(
        "hiera-data",
        One("DIR"),
        ProjectPath,
        "Guess a hierarchy from the names in DIR, for want of a hiera.yaml",
    ),
    OptionSpec::new(
        "global-config",
        One("FILE"),
        ProjectPath,
        "The configuration of the global layer",
    ),
    OptionSpec::new(
        "modulepath",
        One("DIRS"),
        ProjectPath,
        "The directories that hold modules, joined by colons",
    )
    .paths(PathSyntax::ColonSeparated),
    OptionSpec::new(
        "manifest",
        One("PATH"),
        ProjectPath,
        "The main manifest: a file or a directory",
    ),
    OptionSpec::new(
        "facts-dir",
        One("DIR"),
        ProjectPath,
        "A directory with a NODE.yaml or NODE.json for each node",
    ),
    OptionSpec::new(
        "puppet-version",
        One("VERSION"),
        Project,
        "The version of Puppet to follow (default 7); OpenVox is 8",
    )
    .choices(&Version::NAMES),
    OptionSpec::new("fact", Many("NAME=VALUE"), Project, "Set a fact on every node"),
    OptionSpec::new(
        "node-per",
        One("VARIABLE"),
        Project,
        "Make up a node for each value that has a data file",
    ),
    OptionSpec::new("assume-unset", Flag, Project, "Read a variable that nobody supplied as empty"),
    OptionSpec::new("merge", One("HOW"), Project, "Merge every key this way")
        .choices(&Merge::NAMES),
    OptionSpec::new(
        KNOCK_OUT_PREFIX,
        One("TEXT"),
        Project,
        "In a deep merge, what marks an item for removal",
    ),
    OptionSpec::new(SORT_MERGED_ARRAYS, Flag, Project, "In a deep merge, sort the joined lists"),
    OptionSpec::new(
        MERGE_HASH_ARRAYS,
        Flag,
        Project,
        "In a deep merge, merge lists of hashes by position",
    ),
    OptionSpec::new(
        "eyaml-private-key",
        One("FILE"),
        User,
        "The PKCS7 key, in place of the configured one",
    ),
    OptionSpec::new(
        "eyaml-public-key",
        One("FILE"),
        User,
        "Accepted for eyaml's sake; the private key is enough",
    ),
    OptionSpec::new("puppetdb", One("URL"), User, "Take nodes and facts from this PuppetDB")
        .paths(PathSyntax::None),
    OptionSpec::new(
        "puppetdb-cacert",
        One("FILE"),
        User,
        "The authority that signed PuppetDB's certificate",
    ),
    OptionSpec::new("puppetdb-cert", One("FILE"), User, "A client certificate for PuppetDB"),
    OptionSpec::new("puppetdb-key", One("FILE"), User, "The private key of that certificate"),
    OptionSpec::new(
        "puppetdb-token-file",
        One("FILE"),
        User,
        "A file that holds a token for PuppetDB",
    ),
];

pub struct HieraOptions {
    pub hierarchy: HierarchyOptions,
    pub nodes: NodeOptions,
    /// `--merge` with its deep options. It replaces the merge of every key.
    pub merge: Option<Merge>,
}

/// The options that say where configuration, code and keys are.
#[derive(Clone, Default)]
pub struct HierarchyOptions {
    /// `--hiera-config`
    pub environment_config: Option<String>,
    pub global_config: Option<String>,
    /// `--hiera-data`, unless a configuration is named.
    pub loose_data: Option<String>,
    /// `--modulepath`, with colons between its directories.
    pub module_path: Option<String>,
    pub manifest: Option<String>,
    /// A compiled catalog stands in for the manifests.
    pub has_catalog: bool,
    /// `--eyaml-private-key`
    pub private_key: Option<String>,
    /// The command names the nodes that it is about.
    pub is_for_few_nodes: bool,
    pub version: Version,
    /// `[hiera.backends]` in `.whowins.toml`.
    pub backends: Option<Value>,
}

/// The options that say which nodes there are, and what their facts are.
pub struct NodeOptions {
    pub facts_directory: Option<String>,
    pub puppetdb: Option<PuppetDbOptions>,
    /// Each `--fact NAME=VALUE`.
    pub facts: Vec<String>,
    /// `--env`
    pub environment: Option<String>,
    /// `--node-per`: the variable for each of whose values a node is made up.
    pub node_per: Option<String>,
    /// `--assume-unset`
    pub assumes_unset: bool,
    /// The nodes that the command is about, if it is about no others.
    pub asked: Vec<String>,
    /// The nodes that the user added with `--node`.
    pub made_up: Vec<String>,
    /// The made-up nodes, followed by those that are asked about.
    pub named: Vec<String>,
    /// The explorer opens the project, so there has to be a node to show.
    pub is_explored: bool,
}

/// PuppetDB's address, and the paths of the files that hold its credentials.
pub struct PuppetDbOptions {
    pub url: String,
    pub authority: Option<String>,
    pub certificate: Option<String>,
    pub key: Option<String>,
    pub token_file: Option<String>,
}

impl HieraOptions {
    pub fn read(options: &Options) -> Result<Self> {
        Ok(Self {
            hierarchy: HierarchyOptions::read(options),
            nodes: NodeOptions::read(options),
            merge: chosen_merge(options)?,
        })
    }
}

impl HierarchyOptions {
    pub fn read(options: &Options) -> Self {
        let text = |name| options.one(name).map(str::to_owned);
        Self {
            environment_config: text("hiera-config"),
            global_config: text("global-config"),
            loose_data: text("hiera-data")
                .filter(|_| !options.has("hiera-config") && !options.has("global-config")),
            module_path: text("modulepath"),
            manifest: text("manifest"),
            has_catalog: options.has("catalog"),
            private_key: text("eyaml-private-key"),
            is_for_few_nodes: !options.asked.is_empty(),
            version: Version::named(options.one("puppet-version")),
            backends: options.project_file.get("hiera").and_then(|it| it.get("backends")).cloned(),
        }
    }
}

impl NodeOptions {
    fn read(options: &Options) -> Self {
        let text = |name| options.one(name).map(str::to_owned);
        let puppetdb = text("puppetdb").map(|url| PuppetDbOptions {
            url,
            authority: text("puppetdb-cacert"),
            certificate: text("puppetdb-cert"),
            key: text("puppetdb-key"),
            token_file: text("puppetdb-token-file"),
        });
        Self {
            facts_directory: text("facts-dir"),
            puppetdb,
            facts: options.all("fact").to_vec(),
            environment: text("env"),
            node_per: text("node-per"),
            assumes_unset: options.has("assume-unset"),
            asked: options.asked.clone(),
            made_up: options.made_up_nodes().to_vec(),
            named: options.all("node").to_vec(),
            is_explored: options.is_explored,
        }
    }
}

fn chosen_merge(options: &Options) -> Result<Option<Merge>> {
    let merge = options.one("merge").and_then(Merge::named);
    if let Some(Merge::Deep(_)) = merge {
        return Ok(Some(Merge::Deep(Deep {
            knockout_prefix: options.one(KNOCK_OUT_PREFIX).map(Text::from),
            sort_merged_arrays: options.has(SORT_MERGED_ARRAYS),
            merge_hash_arrays: options.has(MERGE_HASH_ARRAYS),
            ..Deep::default()
        })));
    }
    match DEEP_OPTIONS.iter().find(|name| options.has(name)) {
        Some(name) => Err(Diagnostic::new(format!("--{name} needs --merge deep"))),
        None => Ok(merge),
    }
}
