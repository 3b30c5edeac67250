//! A made-up hierarchy, for a project that has Hiera's data while only the server has its
//! `hiera.yaml`.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use indexmap::IndexSet;

use super::config::{Config, ConfiguredLayer};
use super::hierarchy::CONFIG_FILE;
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::Cx;
use crate::fleet::check::text::files_below;
use crate::format::write::json::quote;
use crate::project::{Kind, Snapshot};

const DATA_DIRECTORIES: [&str; 4] = ["hieradata", "hiera", "hiera_data", "hiera-data"];
/// The endings of data files, each with the setting that reads them.
const BACKENDS: [(&str, &str); 4] = [
    ("eyaml", "lookup_key: eyaml_lookup_key"),
    ("yaml", "data_hash: yaml_data"),
    ("yml", "data_hash: yaml_data"),
    ("json", "data_hash: json_data"),
];
/// The usual names of directories, strongest first, with the variable that picks a file in each.
const USUAL_LEVELS: [(&[&str], &str); 6] = [
    (&["nodes", "node", "hosts", "host", "fqdn", "certname", "clientcert"], "trusted.certname"),
    (&["hostname"], "hostname"),
    (&["roles", "role"], "role"),
    (&["environments", "environment"], "environment"),
    (&["domains", "domain"], "domain"),
    (&["os", "osfamily"], "osfamily"),
];
/// The usual names of the file or directory that all nodes get.
const COMMON_NAMES: [&str; 5] = ["common", "global", "default", "defaults", "base"];

/// The directories that have a usual name and hold data files, with production's first.
pub fn data_directories(files: &Snapshot) -> Vec<&Path> {
    let is_named = |above: &&Path| DATA_DIRECTORIES.iter().any(|name| above.ends_with(name));
    let is_data = |path: &&PathBuf| ending_of(path).is_some() && !path.ends_with(CONFIG_FILE);
    let data_files = files.survey().files.iter().filter(is_data);
    let found: IndexSet<&Path> =
        data_files.filter_map(|path| path.ancestors().find(is_named)).collect();
    let mut found = Vec::from_iter(found);
    found.sort_by_key(|path| !path.to_string_lossy().contains("prod"));
    found
}

/// Makes up the configuration for a data directory: a level for each directory in it, over the
/// common file.
pub fn config(files: &Snapshot, directory: &str, cx: &mut Cx) -> Result<Config> {
    if !files.is_dir(directory) {
        return Err(Diagnostic::new(format!("--hiera-data: there is no directory {directory}")));
    }
    cx.gap(gap(directory));
    let directory = files.relative(directory);
    let mut text = "version: 5\nhierarchy:\n".to_owned();
    for level in levels(files, &directory) {
        let (_, backend) = BACKENDS[level.backend];
        let form = if level.path.contains('*') { "glob" } else { "path" };
        text += "  - {name: ";
        quote(&mut text, &level.path.replace("%{", "").replace('}', ""));
        text += &format!(", {backend}, {form}: ");
        quote(&mut text, &level.path);
        text += ", datadir: ";
        quote(&mut text, &Path::new(".").join(&directory).to_string_lossy());
        text += "}\n";
    }
    let made_up = Snapshot::of_made_up_file(CONFIG_FILE, &text);
    Config::read(&made_up, None, Path::new(CONFIG_FILE), ConfiguredLayer::Environment)
}

/// The gap that every answer has under a made-up hierarchy.
pub fn gap(directory: &str) -> Diagnostic {
    let message = format!(
        "no hiera.yaml here leads to {directory}, so its levels are guessed from its names"
    );
    Diagnostic::new(message).with_help("--hiera-config names the server's").cannot_know()
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct GuessedLevel {
    /// A lower rank is stronger.
    rank: usize,
    /// Among directories of unusual names, one with more files is taken to be more specific.
    file_count: Reverse<usize>,
    /// A position in `BACKENDS`.
    backend: usize,
    path: String,
}

/// The levels, strongest first.
fn levels(files: &Snapshot, directory: &Path) -> Vec<GuessedLevel> {
    let mut inside: Vec<PathBuf> = files_below(files, directory);
    inside.retain(|path| files.kind(path) == Kind::File && !path.ends_with(CONFIG_FILE));
    let mut levels: Vec<GuessedLevel> = Vec::new();
    for path in inside.iter().filter_map(|path| path.strip_prefix(directory).ok()) {
        let Some(level) = level_of(path) else { continue };
        match levels.iter_mut().find(|known| known.path == level.path) {
            Some(known) => known.file_count.0 += 1,
            None => levels.push(level),
        }
    }
    levels.sort();
    levels
}

/// The level that would read a file, given its path in the data directory.
fn level_of(path: &Path) -> Option<GuessedLevel> {
    let backend = ending_of(path)?;
    let (ending, _) = BACKENDS[backend];
    let folder = path.parent()?.to_str()?;
    let stem = path.file_stem()?.to_str()?;
    let unusual = USUAL_LEVELS.len();
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "_-".contains(letter);
    let (rank, path) = match folder {
        "" if COMMON_NAMES.contains(&stem) => (unusual + 2, stem.to_owned()),
        "" if stem.contains('.') => (0, "%{trusted.certname}".to_owned()),
        "" => (unusual, "%{role}".to_owned()),
        _ if COMMON_NAMES.contains(&folder) => (unusual + 1, format!("{folder}/*")),
        _ if !folder.chars().all(is_plain) => return None,
        _ => match USUAL_LEVELS.iter().position(|(names, _)| names.contains(&folder)) {
            Some(rank) => (rank, format!("{folder}/%{{{}}}", USUAL_LEVELS[rank].1)),
            None => (unusual, format!("{folder}/%{{{}}}", folder.replace('-', "_"))),
        },
    };
    Some(GuessedLevel { rank, file_count: Reverse(1), backend, path: format!("{path}.{ending}") })
}

/// The position in `BACKENDS` of a data file's ending.
fn ending_of(path: &Path) -> Option<usize> {
    let ending = path.extension()?;
    BACKENDS.iter().position(|(known, _)| ending == *known)
}
