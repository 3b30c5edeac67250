//! Paths with wildcards, as the master's `include` and a stack's configuration have them.

use std::path::{Component, Path, PathBuf};

use crate::format::glob::{Glob, has_wildcards};
use crate::project::Snapshot;

/// How many names each step of a pattern may find.
const MAX_MATCHES: usize = 100_000;

/// The files that Python's `glob` finds, sorted. The part before the first wildcard may be a server's path.
pub fn expand(files: &Snapshot, pattern: &Path) -> Vec<PathBuf> {
    let is_plain = |step: &Component| !has_wildcards(&step.as_os_str().to_string_lossy());
    let start: PathBuf = pattern.components().take_while(is_plain).collect();
    let mut found: Vec<PathBuf> = files.locate(start).map(|located| located.path).into_iter().collect();
    for step in pattern.components().skip_while(is_plain) {
        let step = step.as_os_str().to_string_lossy();
        let glob = Glob::new(&step);
        let fits = |name: &str| glob.matches(name) && (step.starts_with('.') || !name.starts_with('.'));
        let inside = |directory: PathBuf| -> Vec<PathBuf> {
            let Some(listing) = files.list(&directory) else { return Vec::new() };
            let names = listing.entries().iter().map(|entry| entry.name.as_str());
            names.filter(|name| fits(name)).map(|name| directory.join(name)).collect()
        };
        found = found.into_iter().flat_map(inside).take(MAX_MATCHES).collect();
    }
    found.retain(|path| files.is_file(path));
    found.sort_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
    found
}
