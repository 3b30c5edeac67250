//! Finding a project's Hiera configurations, where no option names one.

use std::path::{Path, PathBuf};

use indexmap::IndexSet;

use super::hierarchy::{CONFIG_FILE, Hierarchy};
use super::made_up;
use super::options::HierarchyOptions;
use super::server::ServerSettings;
use crate::fleet::{Candidate, Cx, Evidence};
use crate::project::Snapshot;

/// A configuration below a directory of one of these names is not the project's own.
const SIDE_DIRECTORIES: [&str; 6] = ["spec", "test", "tests", "fixtures", "examples", "vendor"];
/// A configuration with one of these words in its path is less likely to be that of production.
const DEVELOPMENT_WORDS: [&str; 7] =
    ["vagrant", "docker", "test", "local", "rake", "dev", "bootstrap"];

/// The files that fit `hiera*.y*ml` or `files/hiera/*.y*ml`, whatever they hold.
pub struct NamedLikeConfigs {
    /// The likeliest comes first.
    pub main: Vec<PathBuf>,
    pub of_modules_and_tests: Vec<PathBuf>,
}

/// Each way to open the project, likeliest first.
pub fn candidates(files: &Snapshot, options: &HierarchyOptions) -> Vec<Candidate> {
    let named = options.environment_config.as_deref().or(options.global_config.as_deref());
    let named = named.or(options.loose_data.as_deref());
    if let Some(path) = named.or(files.is_file(CONFIG_FILE).then_some(CONFIG_FILE)) {
        let label = path.to_owned();
        return vec![Candidate { label, options: Vec::new(), evidence: Evidence::Configured }];
    }
    let mut paths = configs(files);
    let mut option = "hiera-config";
    let mut directories = made_up::data_directories(files);
    directories.retain(|path| !path.ancestors().any(|it| is_of_module_or_test(files, it)));
    let is_of_use =
        |path: &PathBuf| !is_of_module_or_test(files, path) && may_lead_to_data(files, path);
    if !directories.is_empty() && !paths.iter().any(is_of_use) {
        paths = directories.into_iter().map(Path::to_owned).collect();
        option = "hiera-data";
    }
    paths.iter().map(|path| candidate(files, option, path, options)).collect()
}

/// Whether a configuration could read any file of the project. One with a fault counts, so that
/// opening it says what is wrong.
fn may_lead_to_data(files: &Snapshot, config: &Path) -> bool {
    // Following a large hierarchy costs more than all other looking around, and a `datadir` that
    // ends in the usual name settles it.
    let text = files.text_if_any(&path_text(config));
    let names_data = |line: &str| {
        let line = line.trim_end_matches([' ', '/', '"', '\'']);
        line.contains("datadir:") && line.ends_with("hieradata")
    };
    if text.lines().any(names_data) && files.is_dir("hieradata") {
        return true;
    }
    let environment_config = Some(path_text(config));
    let options = HierarchyOptions { environment_config, ..HierarchyOptions::default() };
    let Ok(hierarchy) = Hierarchy::open(files, &options, &mut Cx::default()) else { return true };
    hierarchy.levels().any(|level| {
        let mut matches = level.locations.iter().rev().flat_map(|it| hierarchy.matches(level, it));
        level.backend.is_custom() || matches.any(|found| found.path.is_relative())
    })
}

/// The project's configurations, likeliest first. Those of modules and tests count only if there
/// is no other.
pub fn configs(files: &Snapshot) -> Vec<PathBuf> {
    let named = named_like_configs(files);
    let mut configs = named.main;
    configs.retain(|path| is_config(files, path));
    if configs.is_empty() {
        configs = named.of_modules_and_tests;
        configs.retain(|path| is_config(files, path));
    }
    configs
}

pub fn named_like_configs(files: &Snapshot) -> NamedLikeConfigs {
    let has_config_name = |path: &&PathBuf| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        // A module that sets up the server may keep one configuration for each kind of server.
        let is_among_configs = path.parent().is_some_and(|above| above.ends_with("files/hiera"));
        (name.starts_with("hiera") || is_among_configs)
            && (name.ends_with(".yaml") || name.ends_with(".yml"))
    };
    let at_the_top = files.list("").into_iter().flat_map(|listing| listing.entries().to_vec());
    let at_the_top: Vec<PathBuf> = at_the_top.map(|entry| entry.name.as_str().into()).collect();
    let named: IndexSet<_> =
        at_the_top.iter().chain(&files.survey().files).filter(has_config_name).collect();
    let (of_modules_and_tests, mut main): (Vec<_>, Vec<_>) =
        named.into_iter().cloned().partition(|path| is_of_module_or_test(files, path));
    main.sort_by_key(|path| {
        let path = path.to_string_lossy();
        (DEVELOPMENT_WORDS.iter().any(|word| path.contains(word)), !path.contains("prod"))
    });
    NamedLikeConfigs { main, of_modules_and_tests }
}

fn is_of_module_or_test(files: &Snapshot, config: &Path) -> bool {
    let directory = config.parent().unwrap_or(config);
    let is_among_modules = directory.parent().and_then(Path::file_name).is_some_and(|above| {
        above.to_string_lossy().ends_with("modules")
            || (above == "site" && files.is_dir(directory.join("manifests")))
    });
    is_among_modules
        || directory.iter().any(|name| SIDE_DIRECTORIES.iter().any(|side| name == *side))
        || (directory != Path::new("") && files.is_file(directory.join("metadata.json")))
}

/// Whether the file looks like a Hiera configuration. It is not parsed, so that a configuration
/// with a fault is still found.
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

/// The options that open the configuration or the data at `path`. An environment in a directory
/// brings its own modules and manifests, unless the user has chosen others.
fn candidate(
    files: &Snapshot,
    option: &'static str,
    path: &Path,
    chosen: &HierarchyOptions,
) -> Candidate {
    let mut options = vec![(option, path_text(path))];
    if let Some(directory) = path.parent().filter(|directory| *directory != Path::new("")) {
        let settings = ServerSettings::read(files, directory, super::Version::default());
        let module_path = match settings.of_environment("modulepath") {
            Some(_) => settings.module_path(files, directory),
            None => existing_directories(files, directory, &["site-modules", "site", "modules"]),
        };
        let module_path = joined_by_colons(&module_path);
        let manifest = match settings.of_environment("manifest") {
            Some(setting) => path_text(&directory.join(&setting.value)),
            None => joined_by_colons(&existing_directories(files, directory, &["manifests"])),
        };
        if !module_path.is_empty() && chosen.module_path.is_none() {
            options.push(("modulepath", module_path));
        }
        if !manifest.is_empty() && chosen.manifest.is_none() {
            options.push(("manifest", manifest));
        }
    }
    Candidate { label: path_text(path), options, evidence: Evidence::Found }
}

fn existing_directories(files: &Snapshot, parent: &Path, names: &[&str]) -> Vec<PathBuf> {
    names.iter().map(|name| parent.join(name)).filter(|path| files.is_dir(path)).collect()
}

fn joined_by_colons(paths: &[PathBuf]) -> String {
    paths.iter().map(|path| path_text(path)).collect::<Vec<_>>().join(":")
}

fn path_text(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}
