//! Finding the master's configuration, and reading it with its includes
//! (`salt.config.master_config`).

use std::path::{Path, PathBuf};

use crate::diagnostic::{Diagnostic, Result};
use crate::project::Snapshot;
use crate::salt::merge::{Lists, Merging};
use crate::salt::{near_miss, wildcards, yaml};
use crate::value::{Map, Source, Value, merge};

const USUAL_PLACES: [&str; 5] =
    ["master", "etc/salt/master", "salt/master", "conf/master", "config/master"];
const MAX_INCLUDE_DEPTH: usize = 20;
/// How many files one configuration may read, repeats included.
const MAX_FILES: usize = 10_000;

/// The master's file in a usual place, or in the directory that the `Saltfile` names.
pub fn find(files: &Snapshot) -> Option<PathBuf> {
    let by_saltfile =
        std::iter::once_with(|| Some(saltfile_path(files, "config_dir")?.join("master"))).flatten();
    let mut places = USUAL_PLACES.into_iter().map(PathBuf::from).chain(by_saltfile);
    places.find(|place| files.is_file(place) || files.is_dir(place.with_extension("d")))
}

/// A path that the `Saltfile` gives to `salt-ssh`, or else to any other command.
pub fn saltfile_path(files: &Snapshot, option: &str) -> Option<PathBuf> {
    let saltfile =
        files.is_file("Saltfile").then(|| yaml::read(files, Path::new("Saltfile")))?.ok()?;
    let mut commands = saltfile.get("salt-ssh").into_iter().chain(saltfile.children());
    Some(files.locate(commands.find_map(|command| command.get(option)?.as_str())?)?.path)
}

#[derive(Default)]
pub struct Configuration {
    pub options: Map,
    /// The files that were read, in that order.
    pub files: Vec<Source>,
    /// The includes that are on the master, and not here.
    pub gaps: Vec<Diagnostic>,
    /// The files that seem meant to be included, and are not.
    pub warnings: Vec<Diagnostic>,
}

pub fn read(files: &Snapshot, path: &Path) -> Result<Configuration> {
    let mut reader = ConfigReader { files, read: Vec::new(), gaps: Vec::new() };
    let mut options = if files.is_file(path) { reader.options_in(path)? } else { Map::default() };
    let usual = Value::from("master.d/*.conf");
    // Salt takes both options from the main file, before it reads any include.
    let default_include = options.get("default_include").unwrap_or(&usual).clone();
    let include = options.get("include").cloned();
    for patterns in [default_include].into_iter().chain(include) {
        merge::replace(&mut options, &reader.included(&patterns, path, 0)?);
    }
    let warnings = reader.unread_files_in(&path.with_file_name("master.d"));
    Ok(Configuration { options, files: reader.read, gaps: reader.gaps, warnings })
}

struct ConfigReader<'a> {
    files: &'a Snapshot,
    read: Vec<Source>,
    gaps: Vec<Diagnostic>,
}

impl ConfigReader<'_> {
    /// A warning for each file in `master.d` that looks like configuration and was not read.
    fn unread_files_in(&self, directory: &Path) -> Vec<Diagnostic> {
        let mut warnings = Vec::new();
        for entry in self.files.list(directory).iter().flat_map(|listing| listing.entries()) {
            let path = directory.join(entry.name.as_str());
            let file = self.files.source(&path);
            if near_miss::has_extension_like(&path, "conf") && !self.read.contains(&file) {
                warnings.push(Diagnostic::at(
                    file.whole(),
                    "Salt reads only *.conf here, and never this file",
                ));
            }
        }
        warnings
    }

    fn options_in(&mut self, path: &Path) -> Result<Map> {
        self.read.push(self.files.source(path));
        let document = yaml::read(self.files, path)?;
        match document.as_map() {
            Some(options) => Ok(Map::clone(options)),
            None if document.is_null() => Ok(Map::default()),
            None => {
                let message = format!(
                    "a master's configuration is a dictionary, not {}",
                    document.type_name()
                );
                Err(Diagnostic::at(document.origin, message))
            }
        }
    }

    /// The options of the files that `patterns` names in the file `from`. These files merge in
    /// depth with each other, their lists too.
    fn included(&mut self, patterns: &Value, from: &Path, depth: usize) -> Result<Map> {
        if depth > MAX_INCLUDE_DEPTH || self.read.len() > MAX_FILES {
            let message = format!(
                "includes go past the limit of {MAX_INCLUDE_DEPTH} levels or {MAX_FILES} files"
            );
            return Err(
                Diagnostic::at(patterns.origin, message).with_help("does a file include itself?")
            );
        }
        let mut merged = Map::default();
        let listed = patterns.as_list().unwrap_or(std::slice::from_ref(patterns));
        for pattern in listed.iter().filter_map(Value::as_str) {
            let is_server_path = pattern.starts_with('/');
            let pattern = from.with_file_name(pattern);
            if is_server_path && wildcards::is_only_on_master(self.files, &pattern) {
                let absent = self.files.source(&pattern);
                let gap = Diagnostic::at(
                    patterns.origin,
                    format!("the master includes {absent}, which is not here"),
                );
                self.gaps.push(gap.with_help("--map says where it is").lacking(absent));
            }
            for path in wildcards::expand(self.files, &pattern) {
                let mut options = self.options_in(&path)?;
                if let Some(inner) = options.get("include").cloned() {
                    merge::replace(&mut options, &self.included(&inner, &path, depth + 1)?);
                }
                Merging::Recurse(Lists::Extend).apply(&mut merged, &options);
            }
        }
        Ok(merged)
    }
}
