//! Where a level's `datadir` lies in this checkout, when it is written for the server.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::config::Level;
use super::hierarchy::Hierarchy;
use super::key::DottedKey;
use super::nodes::{ENVIRONMENT, Variable};
use super::path_pattern;
use super::render::ValueOf;
use super::template::{UNKNOWN_MARK, shown, with_unknown_variables};
use crate::diagnostic::{Diagnostic, Result};
use crate::project::{Claim, Located};

/// Where a rendered `datadir` lies in the checkout. The path may have unknown variables.
#[derive(Clone)]
pub enum Directory {
    Here(String),
    /// The configured path is not here, but this directory has the same last parts.
    Guessed(String),
    Absent,
}

impl Directory {
    pub fn found(self) -> Option<String> {
        match self {
            Self::Here(path) | Self::Guessed(path) => Some(path),
            Self::Absent => None,
        }
    }
}

impl Hierarchy {
    /// Where the level's directory lies if none of its variables is known.
    pub fn directory_pattern(&self, level: &Level) -> Directory {
        self.directory(level, &with_unknown_variables(&level.datadir), &mut |_, _| {
            Ok(Variable::NotKnown)
        })
    }

    /// Where the level's directory lies. `rendered` is its `datadir` with the variables that
    /// `value_of` gives.
    pub fn directory(&self, level: &Level, rendered: &str, value_of: &mut ValueOf) -> Directory {
        // A path inside the project needs no guess.
        if !rendered.starts_with('/') && !rendered.contains("environments/") {
            return self.directory_alone(level, rendered);
        }
        let key = (std::ptr::from_ref(level).addr(), rendered.to_owned());
        self.directories.get_or_make(&key, || match self.directory_alone(level, rendered) {
            Directory::Guessed(place) if !self.is_own_place(level, rendered, &place, value_of) => {
                Directory::Absent
            }
            directory => directory,
        })
    }

    /// The warning for a data directory that does not exist. Puppet passes over it in silence.
    pub fn lacks_directory(&self, level: &Level) -> Option<Diagnostic> {
        let Directory::Here(path) = self.directory_pattern(level) else { return None };
        if level.backend.is_custom() || path.contains(UNKNOWN_MARK) || self.files.is_dir(&path) {
            return None;
        }
        let directory = self.files.source(shown(&path));
        Some(Diagnostic::new(format!("there is no data directory {directory}")))
    }

    /// Where the directory would be taken to lie if no other level had a say.
    fn directory_alone(&self, level: &Level, rendered: &str) -> Directory {
        if let Some(inside) = self.in_environment(level, rendered) {
            return Directory::Guessed(inside.to_owned());
        }
        if !rendered.starts_with('/') {
            let path = if level.root.is_empty() {
                rendered.into()
            } else {
                format!("{}/{rendered}", level.root)
            };
            return Directory::Here(path);
        }
        let text = |path: &Path| path.to_string_lossy().into_owned();
        match self.files.locate(rendered) {
            Some(found) if !found.is_guess => Directory::Here(text(&found.path)),
            _ if rendered.contains(UNKNOWN_MARK) && self.matches_a_directory(rendered) => {
                Directory::Here(rendered.to_owned())
            }
            _ if level.is_default_datadir => Directory::Absent,
            _ if rendered.contains(UNKNOWN_MARK) => {
                let mut tails = rendered.match_indices('/').map(|(at, _)| &rendered[at + 1..]);
                // A tail that starts with a variable would fit any directory.
                let tail = tails.find(|tail| {
                    !tail.is_empty()
                        && !tail.starts_with([UNKNOWN_MARK, '/'])
                        && self.matches_a_directory(tail)
                });
                tail.map_or(Directory::Absent, |tail| Directory::Guessed(tail.to_owned()))
            }
            found => {
                let place = found.map(|it| it.path).or_else(|| self.beside_config(level, rendered));
                place.map_or(Directory::Absent, |place| Directory::Guessed(text(&place)))
            }
        }
    }

    /// The directory of the same name beside the level's configuration. With several directories on
    /// the server, nothing would tell which of them that is.
    fn beside_config(&self, level: &Level, rendered: &str) -> Option<PathBuf> {
        if self.levels().any(|other| other.datadir.written != level.datadir.written) {
            return None;
        }
        let config = level.origin.source.name();
        let place = Path::new(config.as_str()).with_file_name(Path::new(rendered).file_name()?);
        self.files.is_dir(&place).then_some(place)
    }

    /// Whether a guessed place is this level's, and not that of another level's directory.
    fn is_own_place(
        &self,
        level: &Level,
        rendered: &str,
        place: &str,
        value_of: &mut ValueOf,
    ) -> bool {
        // Only this level's variables are filled in, since the answer is kept for all nodes that
        // share them.
        let mut own_variables = |key: &DottedKey, name: &str| -> Result<Variable> {
            let is_own = level.datadir.variables().any(|own| own == name);
            if is_own { value_of(key, name) } else { Ok(Variable::NotKnown) }
        };
        let own_directories = self.directories_at(place);
        let mut claims: Vec<(Claim, HashSet<PathBuf>)> = Vec::new();
        let others = self.levels().map(|other| &**other).filter(|other| !other.backend.is_custom());
        let is_of_module = self.levels().all(|other| !std::ptr::eq(&**other, level));
        for other in others.chain(is_of_module.then_some(level)) {
            let Ok(configured) = other.datadir.render(&mut own_variables) else { continue };
            let directory = self.directory_alone(other, &configured);
            let claim = claim(other, &configured, directory.clone());
            let Some((claim, path)) = claim.zip(directory.found()) else { continue };
            if self.directories_at(&path).is_disjoint(&own_directories) {
                continue;
            }
            // Levels that share a directory pool their evidence.
            let files = self.files_of(other, &path);
            match claims.iter_mut().find(|(known, _)| known.configured == claim.configured) {
                Some((_, known)) => known.extend(files),
                None => claims.push((claim, files)),
            }
        }
        let claims: Vec<Claim> = claims
            .into_iter()
            .map(|(claim, files)| Claim { evidence: files.len(), ..claim })
            .collect();
        let own = claims.iter().find(|claim| claim.configured == Path::new(rendered));
        own.is_some_and(|own| self.files.upholds(own, &Vec::from_iter(&claims)))
    }

    /// The files that the level's paths could match in this directory.
    fn files_of(&self, level: &Level, directory: &str) -> HashSet<PathBuf> {
        let patterns = level.locations.iter().map(|location| {
            level.path_pattern(directory.to_owned(), with_unknown_variables(&location.path))
        });
        patterns
            .flat_map(|path_pattern| path_pattern.files(&self.files).unwrap_or_default())
            .map(|found| found.path)
            .collect()
    }

    /// The part of `environments/NAME/hieradata` that lies inside the environment. A server's
    /// configuration reaches the project's data by such a path.
    fn in_environment<'a>(&self, level: &Level, rendered: &'a str) -> Option<&'a str> {
        let (_, inside) =
            rendered.trim_start_matches("./").strip_prefix("environments/")?.split_once('/')?;
        let has_environments = self.files.exists(Path::new(&level.root).join("environments"));
        (!has_environments && !inside.is_empty() && self.matches_a_directory(inside))
            .then_some(inside)
    }

    /// Whether a path, which may have unknown variables, matches any directory.
    fn matches_a_directory(&self, directory: &str) -> bool {
        !self.directories_at(directory).is_empty()
    }

    /// The directories that a path with unknown variables could be.
    fn directories_at(&self, path: &str) -> HashSet<PathBuf> {
        path_pattern::directories(&self.files, path)
            .unwrap_or_default()
            .into_iter()
            .map(|found| found.path)
            .collect()
    }
}

/// The claim of a level to the place where its directory was found, as yet without evidence.
fn claim(level: &Level, configured: &str, directory: Directory) -> Option<Claim> {
    // The project is the environment, so a path through the node's own environment is known to lead
    // into it.
    let is_in_environment = |place: &str| {
        let through = format!("environments/{UNKNOWN_MARK}{ENVIRONMENT}{UNKNOWN_MARK}/{place}");
        Path::new(&with_unknown_variables(&level.datadir)).ends_with(through)
    };
    let is_guess = matches!(&directory, Directory::Guessed(place) if !is_in_environment(place));
    let located = Located { path: directory.found()?.into(), is_guess };
    Some(Claim { configured: configured.into(), located, evidence: 0 })
}
