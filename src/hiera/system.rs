//! Hiera's options, and finding its configuration.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::HieraFleet;
use super::hierarchy::CONFIG_FILE;
use super::merge::Merge;
use super::server::ServerSettings;
use crate::diagnostic::Result;
use crate::fleet::Arity::{Flag, Many, One};
use crate::fleet::Trust::{Project, ProjectPath, User};
use crate::fleet::check::Rule;
use crate::fleet::{Candidate, Cx, Fleet, OptionSpec, Options, PathSyntax, System};
use crate::outside::Outside;
use crate::project::{Admission, Snapshot};

pub struct Hiera;

pub const DEEP_OPTIONS: [&str; 3] = ["knock-out-prefix", "sort-merged-arrays", "merge-hash-arrays"];

static OPTIONS: &[OptionSpec] = &[
    OptionSpec::new(
        "hiera-config",
        One("FILE"),
        ProjectPath,
        "The environment's configuration, in place of hiera.yaml",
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
        DEEP_OPTIONS[0],
        One("TEXT"),
        Project,
        "In a deep merge, what marks an item for removal",
    ),
    OptionSpec::new(DEEP_OPTIONS[1], Flag, Project, "In a deep merge, sort the joined lists"),
    OptionSpec::new(
        DEEP_OPTIONS[2],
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

impl System for Hiera {
    fn name(&self) -> &'static str {
        "hiera"
    }

    fn options(&self) -> &'static [OptionSpec] {
        OPTIONS
    }

    fn option_for(&self, files: &Snapshot, path: &Path) -> Option<&'static str> {
        (files.is_file(path) && is_config(files, path)).then_some("hiera-config")
    }

    fn rules(&self) -> &'static [&'static Rule] {
        super::rules::RULES
    }

    fn admissions(
        &self,
        files: &Snapshot,
        options: &Options,
        _of_user: &Options,
    ) -> Vec<Admission> {
        super::admissions::admissions(files, options)
    }

    fn looks_for(&self) -> &'static str {
        "hiera.yaml, or hiera*.y*ml at any depth"
    }

    fn detect(&self, files: &Snapshot, options: &Options) -> Vec<Candidate> {
        let named = options.one("hiera-config").or(options.one("global-config"));
        if let Some(path) = named.or(files.is_file(CONFIG_FILE).then_some(CONFIG_FILE)) {
            return vec![Candidate {
                label: path.to_owned(),
                options: Vec::new(),
                is_configured: true,
            }];
        }
        configs(files).into_iter().map(|path| candidate(files, &path, options)).collect()
    }

    fn open(
        &self,
        files: &Snapshot,
        options: &Options,
        outside: &Outside,
        cx: &mut Cx,
    ) -> Result<Arc<dyn Fleet>> {
        Ok(Arc::new(HieraFleet::open(files, options, outside, cx)?))
    }
}

/// The project's configurations, likeliest first. Those of modules and tests count only if there
/// is no other.
pub fn configs(files: &Snapshot) -> Vec<PathBuf> {
    let real = |paths: Vec<PathBuf>| {
        paths.into_iter().filter(|path| is_config(files, path)).collect::<Vec<_>>()
    };
    let [main, aside] = named_like_configs(files);
    Some(real(main)).filter(|main| !main.is_empty()).unwrap_or_else(|| real(aside))
}

/// The main ones, and those of modules and tests.
pub fn named_like_configs(files: &Snapshot) -> [Vec<PathBuf>; 2] {
    let is_named_so = |path: &&PathBuf| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        name.starts_with("hiera") && (name.ends_with(".yaml") || name.ends_with(".yml"))
    };
    let at_the_top = files.list("").into_iter().flat_map(|listing| listing.entries().to_vec());
    let at_the_top: Vec<PathBuf> = at_the_top.map(|entry| entry.name.as_str().into()).collect();
    let named: indexmap::IndexSet<_> =
        at_the_top.iter().chain(&files.survey().files).filter(is_named_so).collect();
    let is_aside = |path: &PathBuf| {
        let directory = path.parent().unwrap_or(path);
        let is_in_modules = directory.parent().and_then(Path::file_name).is_some_and(|above| {
            above.to_string_lossy().ends_with("modules")
                || (above == "site" && files.is_dir(directory.join("manifests")))
        });
        is_in_modules
            || directory.iter().any(|name| {
                ["spec", "test", "tests", "fixtures", "examples", "vendor"]
                    .iter()
                    .any(|it| name == *it)
            })
            || (directory != Path::new("") && files.is_file(directory.join("metadata.json")))
    };
    let (aside, mut main): (Vec<_>, Vec<_>) = named.into_iter().cloned().partition(is_aside);
    main.sort_by_key(|path| {
        ["vagrant", "docker", "test", "local"]
            .iter()
            .any(|word| path.to_string_lossy().contains(word))
    });
    [main, aside]
}

/// By its looks, so that a configuration with a fault is still found.
pub fn is_config(files: &Snapshot, path: &Path) -> bool {
    let has_key = |text: &str, key: &str| {
        text.lines().any(|line| line.trim_start_matches([':', '\u{feff}']).starts_with(key))
    };
    path.ends_with(CONFIG_FILE) && path.parent() == Some(Path::new(""))
        || files.read(path).is_ok_and(|contents| {
            let text = String::from_utf8_lossy(&contents.bytes);
            has_key(&text, "hierarchy:")
                || has_key(&text, "backends:")
                || has_key(&text, "version: 5")
        })
}

/// An environment in a folder brings its own modules, manifests and facts.
fn candidate(files: &Snapshot, path: &Path, chosen: &Options) -> Candidate {
    let text = |path: &Path| path.to_string_lossy().into_owned();
    let mut options = vec![("hiera-config", text(path))];
    if let Some(directory) = path.parent().filter(|directory| *directory != Path::new("")) {
        let beside = |names: &[&str]| {
            let found =
                names.iter().map(|name| directory.join(name)).filter(|path| files.is_dir(path));
            found.map(|path| text(&path)).collect::<Vec<_>>().join(":")
        };
        let settings = ServerSettings::read(files, directory);
        let modules = match settings.of_environment("modulepath") {
            Some(_) => settings
                .module_path(files, directory)
                .iter()
                .map(|it| text(it))
                .collect::<Vec<_>>()
                .join(":"),
            None => beside(&["site-modules", "site", "modules"]),
        };
        let manifest = settings
            .of_environment("manifest")
            .map(|setting| text(&directory.join(&setting.value)));
        let own = [
            ("modulepath", modules),
            ("manifest", manifest.unwrap_or_else(|| beside(&["manifests"]))),
        ];
        options
            .extend(own.into_iter().filter(|(name, value)| !value.is_empty() && !chosen.has(name)));
    }
    Candidate { label: text(path), options, is_configured: false }
}
