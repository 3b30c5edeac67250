//! Backends in Ruby that only read data files. Their code is never run. Either `.whowins.toml` says
//! how such a backend reads its files, or that is assumed from the words in its source.

use std::path::{Path, PathBuf};

use super::{Backend, Form, Level, Location};
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::table_of;
use crate::hiera::template::Template;
use crate::project::Snapshot;
use crate::value::{Origin, Source, Text, Value};

/// What follows a level's path in the glob for the files of namespaces.
pub const NAMESPACE_FILES: &str = "/**/*.yaml";
const BY_NAMESPACE: &str = "yaml-by-namespace";
const READINGS: [&str; 5] = ["yaml", "json", "hocon", "eyaml", BY_NAMESPACE];

/// A longer source does more than read files.
const MAX_WRAPPER_LINES: usize = 150;
/// A source with one of these words, in lower case, picks or changes values in a way of its own.
const BEYOND_READING: [&str; 13] = [
    "http", "socket", "open3", "popen", "system(", "%x", "`", "erb.", "crypt", "regexp", ".match",
    "=~", "merge",
];

/// Where to learn how a custom backend reads its files.
#[derive(Clone, Copy)]
pub struct Wrappers<'a> {
    pub files: &'a Snapshot,
    pub module_path: &'a [PathBuf],
    /// `[hiera.backends]` in `.whowins.toml`.
    pub declared: Option<&'a Value>,
}

/// The custom backend in whose place a level's files are read directly.
#[derive(Debug)]
pub struct Wrapper {
    pub name: Text,
    /// The line of `.whowins.toml` that declares it, or else its source.
    pub origin: Origin,
    is_declared: bool,
    /// The key `a::b::c` is read only from `PATH/a/b.yaml`, and the key `c` from `PATH.yaml`.
    pub is_by_namespace: bool,
}

impl Wrappers<'_> {
    /// Gives a level with a custom backend the built-in one that reads the same files, if any.
    pub(super) fn unwrap_level(&self, mut level: Level) -> Result<Level> {
        let Backend::Custom(name) = level.backend.clone() else { return Ok(level) };
        if level.locations.is_empty() {
            return Ok(level);
        }
        let declared =
            self.declared.map(table_of).transpose()?.and_then(|it| it.get(name.as_str()));
        let (reading, origin) = match declared {
            Some(written) => (declared_reading(written)?, written.origin),
            None if level.is_default_datadir => return Ok(level),
            None => match self.reading_in_source(&name) {
                Some(found) => found,
                None => return Ok(level),
            },
        };
        let is_by_namespace = reading == BY_NAMESPACE;
        level.backend = if is_by_namespace { Backend::Yaml } else { Backend::of_old_name(reading) };
        if is_by_namespace {
            level.locations = namespace_locations(&level)?;
            level.form = Form::Globs;
            level.extension = None;
        } else if level.extension.is_some() {
            level.extension = Some(format!(".{reading}"));
        }
        let is_declared = declared.is_some();
        level.wrapper = Some(Wrapper { name, origin, is_declared, is_by_namespace });
        Ok(level)
    }

    /// How the backend's source seems to read files, and where that source is.
    fn reading_in_source(&self, name: &str) -> Option<(&'static str, Origin)> {
        let path = self.source_of(name)?;
        let text = self.files.read_text(&path).ok()?.to_lowercase();
        let lines = text.lines().map(str::trim);
        let code: Vec<&str> =
            lines.filter(|line| !line.is_empty() && !line.starts_with('#')).collect();
        let has = |word: &str| code.iter().any(|line| line.contains(word));
        let loads_yaml = ["yaml.load", "yaml.safe_load", "yaml_data"].into_iter().any(has);
        if !loads_yaml || code.len() > MAX_WRAPPER_LINES || BEYOND_READING.into_iter().any(has) {
            return None;
        }
        let splits_keys = has("split('::')") || has("split(\"::\")");
        Some((if splits_keys { BY_NAMESPACE } else { "yaml" }, self.files.source(path).whole()))
    }

    fn source_of(&self, name: &str) -> Option<PathBuf> {
        if !name.chars().all(|letter| letter.is_ascii_alphanumeric() || "_:".contains(letter)) {
            return None;
        }
        let mut homes = vec![PathBuf::new()];
        for directory in self.module_path {
            let Some(listing) = self.files.list(directory) else { continue };
            let modules = listing.entries().iter().map(|entry| entry.name.as_str());
            // A function with a namespace lies in the module of that name.
            let is_home =
                |module: &&str| name.split_once("::").is_none_or(|(own, _)| own == *module);
            homes.extend(modules.filter(is_home).map(|module| directory.join(module)));
        }
        let function = format!("lib/puppet/functions/{}.rb", name.replace("::", "/"));
        let of_version_3 = format!("lib/hiera/backend/{name}_backend.rb");
        let mut places =
            homes.iter().flat_map(|home| [home.join(&function), home.join(&of_version_3)]);
        places.find(|place| self.files.is_file(place))
    }
}

impl Wrapper {
    /// What is assumed, as a clause.
    pub fn assumption(&self) -> String {
        let how = if self.is_by_namespace { "a file for each namespace" } else { "plain files" };
        format!("the backend {} is not run, and is assumed to read {how}", self.name)
    }

    /// The gap for a reading that nobody has confirmed.
    pub fn gap(&self) -> Option<Diagnostic> {
        let reading = if self.is_by_namespace { BY_NAMESPACE } else { "yaml" };
        let help = format!(
            "if it does, write \"{}\" = \"{reading}\" under [hiera.backends] in .whowins.toml",
            self.name
        );
        let gap = Diagnostic::at(self.origin, self.assumption()).with_help(help);
        (!self.is_declared).then(|| gap.lacking(Source::named(&self.name)))
    }
}

/// The namespace whose keys a file holds, with `::` after each part. `glob` is what matched it.
pub fn namespace_of(file: &Path, glob: &Path) -> String {
    let Some(base) = glob.to_str().and_then(|glob| glob.strip_suffix(NAMESPACE_FILES)) else {
        return String::new();
    };
    let file = file.with_extension("");
    let parts = file.iter().skip(Path::new(base).iter().count());
    parts.map(|part| format!("{}::", part.to_string_lossy())).collect()
}

fn declared_reading(written: &Value) -> Result<&'static str> {
    READINGS.into_iter().find(|reading| written.as_str() == Some(reading)).ok_or_else(|| {
        let message = format!("a backend is read as one of {}", READINGS.join(", "));
        Diagnostic::at(written.origin, message)
    })
}

/// For each path of the level, the file of plain keys and the glob for the files of namespaces.
fn namespace_locations(level: &Level) -> Result<Vec<Location>> {
    let mut locations = Vec::new();
    for Location { name, path, is_per_node } in &level.locations {
        for ending in [".yaml", NAMESPACE_FILES] {
            let path =
                Template::parse(&(path.written.clone() + ending), path.origin, level.engine)?;
            locations.push(Location { name: name.clone(), path, is_per_node: *is_per_node });
        }
    }
    Ok(locations)
}
