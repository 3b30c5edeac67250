//! Paths with wildcards, as the master's `include` and a stack's configuration have them.

use std::path::{Component, Path, PathBuf};

use crate::format::glob::{Glob, has_wildcards};
use crate::project::Snapshot;

/// How many names each step of a pattern may find.
const MAX_MATCHES: usize = 100_000;

/// The files that Python's `glob` finds, sorted. The part of the pattern before its first wildcard
/// may be a server's path.
pub fn expand(files: &Snapshot, pattern: &Path) -> Vec<PathBuf> {
    let mut found = matches(files, pattern);
    found.retain(|path| files.is_file(path));
    found
}

/// Like `expand`, for directories.
pub fn directories(files: &Snapshot, pattern: &Path) -> Vec<PathBuf> {
    let mut found = matches(files, pattern);
    found.retain(|path| files.is_dir(path));
    found
}

/// Whether the pattern starts with a server's path that has no place here.
pub fn is_only_on_master(files: &Snapshot, pattern: &Path) -> bool {
    files.locate(plain_start(pattern)).is_none()
}

fn plain_start(pattern: &Path) -> PathBuf {
    pattern.components().take_while(is_plain).collect()
}

fn is_plain(step: &Component) -> bool {
    !has_wildcards(&step.as_os_str().to_string_lossy())
}

fn matches(files: &Snapshot, pattern: &Path) -> Vec<PathBuf> {
    let mut found = Vec::from_iter(files.locate(plain_start(pattern)).map(|located| located.path));
    for step in pattern.components().skip_while(is_plain) {
        let step = step.as_os_str().to_string_lossy();
        let glob = Glob::new(&step);
        let fits =
            |name: &str| glob.matches(name) && (step.starts_with('.') || !name.starts_with('.'));
        let inside = |directory: PathBuf| -> Vec<PathBuf> {
            let Some(listing) = files.list(&directory) else { return Vec::new() };
            let names = listing.entries().iter().map(|entry| entry.name.as_str());
            names.filter(|name| fits(name)).map(|name| directory.join(name)).collect()
        };
        found = found.into_iter().flat_map(inside).take(MAX_MATCHES).collect();
    }
    found.sort_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
    found
}
