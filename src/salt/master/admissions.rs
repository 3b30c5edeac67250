//! What `diff` and `check` may read of a Salt project besides its own files: the places that a
//! master's configuration names, if that is the user's own.

use std::path::{Path, PathBuf};

use super::Master;
use crate::fleet::Cx;
use crate::outside::Outside;
use crate::project::{Admission, Snapshot};
use crate::salt::options::SaltOptions;
use crate::value::Value;

/// The options that say where pillar data lies. Others name keys and caches, which are no data.
const DATA_OPTIONS: [&str; 7] = [
    "pillar_roots",
    "file_roots",
    "ext_pillar",
    "sqlite3",
    "extension_modules",
    "module_dirs",
    "roster_file",
];

pub fn admissions(files: &Snapshot, options: &SaltOptions) -> Vec<Admission> {
    let Ok(master) = Master::read(files, options, &Outside::default(), &mut Cx::default()) else {
        return Vec::new();
    };
    let Some(file) = master.file.as_ref().filter(|file| files.is_users_own(file)) else {
        return Vec::new();
    };
    let mut places = vec![file.clone(), PathBuf::from(format!("{}.d", file.display()))];
    places.extend(master.files_read.iter().map(|source| PathBuf::from(source.name().as_str())));
    for option in DATA_OPTIONS.iter().filter_map(|name| master.option(name)) {
        add_places(option, files, &mut places);
    }
    places.into_iter().map(Admission::Place).collect()
}

/// Adds each path in an option, if the file that sets the option is the user's own.
fn add_places(value: &Value, files: &Snapshot, places: &mut Vec<PathBuf>) {
    // A git remote with settings is a key.
    let keys = value.as_map().into_iter().flat_map(|map| map.keys()).filter_map(|key| key.as_str());
    let words = keys
        .chain(value.as_str())
        .flat_map(str::split_whitespace)
        .filter(|word| word.contains('/'));
    let is_users_own = || files.is_users_own(Path::new(value.origin.source.name().as_str()));
    places.extend(words.filter(|_| is_users_own()).filter_map(place_of));
    for child in value.children() {
        add_places(child, files, places);
    }
}

/// The part of a path before its first wildcard or placeholder, unless that is the root directory.
fn place_of(written: &str) -> Option<PathBuf> {
    let is_fixed = |name: &&std::ffi::OsStr| {
        let name = name.to_string_lossy();
        !name.contains(['*', '?', '[', '{', '%']) && !name.contains("__env__")
    };
    let path: PathBuf =
        Path::new(written.trim_start_matches("file://")).iter().take_while(is_fixed).collect();
    // A stack's configuration lists the files beside it.
    let is_stack = path.extension().is_some_and(|extension| extension == "cfg");
    let place = if is_stack { path.parent().unwrap_or(&path) } else { &path };
    place.parent().is_some().then(|| place.to_owned())
}
