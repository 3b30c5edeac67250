//! Files that Hiera passes over because their names are a little off: `common.YAML`, `common.yml`.

use std::path::{Path, PathBuf};

use foldhash::HashMap;

use crate::project::{Kind, Memo, Snapshot};
use crate::value::Text;

/// For each directory, the file names in it that are not in their plain spelling, by that spelling.
/// Without it, `place` on 10,000 nodes takes 3.4 times as long.
#[derive(Default)]
pub struct NearMisses(Memo<PathBuf, HashMap<String, Text>>);

impl NearMisses {
    /// The file beside a missing one whose name differs only in letter case, or in `.yml` for
    /// `.yaml`.
    pub fn beside(&self, missing: &Path, files: &Snapshot) -> Option<PathBuf> {
        let directory = missing.parent()?;
        let name = missing.file_name()?.to_str()?;
        let odd_names = self.0.find_or_make(directory, || odd_names(directory, files));
        if odd_names.is_empty() && is_plain(name) {
            return None;
        }
        let plain = plain_spelling(name);
        let other = directory.join(odd_names.get(&plain).map_or(plain.as_str(), Text::as_str));
        files.is_file(&other).then_some(other)
    }
}

/// Like `NearMisses::beside`, for a directory that is too large to list. Only other spellings of
/// the ending are tried.
pub fn by_ending(missing: &Path, files: &Snapshot) -> Option<PathBuf> {
    let ending = missing.extension()?.to_str()?;
    let endings: &[&str] = match ending {
        "yaml" | "yml" => &["yaml", "yml", "YAML", "YML"],
        _ => &[&ending.to_uppercase()],
    };
    endings
        .iter()
        .map(|ending| missing.with_extension(ending))
        .find(|other| files.probe(other) == Kind::File)
}

fn odd_names(directory: &Path, files: &Snapshot) -> HashMap<String, Text> {
    let Some(listing) = files.list(directory) else { return HashMap::default() };
    let odd =
        listing.entries().iter().filter(|entry| entry.kind == Kind::File && !is_plain(&entry.name));
    odd.map(|entry| (plain_spelling(&entry.name), entry.name.clone())).collect()
}

fn is_plain(name: &str) -> bool {
    !name.ends_with(".yml") && !name.bytes().any(|byte| byte.is_ascii_uppercase())
}

/// The name in lower case, with `.yaml` for `.yml`.
fn plain_spelling(name: &str) -> String {
    let lower = name.to_ascii_lowercase();
    lower.strip_suffix(".yml").map(|stem| format!("{stem}.yaml")).unwrap_or(lower)
}
