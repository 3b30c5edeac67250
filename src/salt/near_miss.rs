//! Files that were surely meant to be read, and whose names Salt passes over: `top.SLS`, `web.yml`.

use std::path::{Path, PathBuf};

use crate::project::{Kind, Snapshot};

/// A file beside `wanted` whose name differs only in letter case, or in a YAML extension.
pub fn of(files: &Snapshot, wanted: &Path) -> Option<PathBuf> {
    let directory = wanted.parent()?;
    let extension = wanted.extension()?.to_str()?;
    let stem = wanted.file_stem()?;
    let listing = files.list(directory)?;
    let entries = listing.entries().iter().filter(|entry| entry.kind == Kind::File);
    let mut names = entries.map(|entry| Path::new(entry.name.as_str()));
    let name = names.find(|name| {
        name.file_stem().is_some_and(|its| its.eq_ignore_ascii_case(stem))
            && has_extension_like(name, extension)
            && Some(name.as_os_str()) != wanted.file_name()
    })?;
    Some(directory.join(name))
}

/// Whether the extension is this one or one of YAML's, in any letter case.
pub fn has_extension_like(path: &Path, wanted: &str) -> bool {
    path.extension().is_some_and(|its| {
        [wanted, "yml", "yaml"].iter().any(|like| its.eq_ignore_ascii_case(like))
    })
}
