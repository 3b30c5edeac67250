//! The project as plain files and text, for the rules that ask whether anything in it names a key
//! or a file.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use indexmap::IndexSet;

use crate::parallel::{self, ParallelIterator};
use crate::project::{Kind, Snapshot};

/// The extensions of files that cannot use any data.
const NO_CODE: [&str; 22] = [
    "md", "rst", "adoc", "png", "jpg", "jpeg", "gif", "ico", "pdf", "gz", "tgz", "bz2", "xz",
    "zip", "jar", "rpm", "deb", "iso", "woff", "ttf", "so", "pyc",
];

/// Whether the file's name leaves open that it uses data.
pub fn may_be_code(path: &Path) -> bool {
    !path.extension().is_some_and(|ending| NO_CODE.iter().any(|it| ending == *it))
}

/// Calls `find` on each text file of the survey and of `also`, in parallel, and returns the
/// results.
pub fn search<'a, T: Send>(
    files: &'a Snapshot,
    also: impl IntoIterator<Item = &'a PathBuf>,
    find: impl Fn(&Path, &str) -> T + Sync,
) -> Vec<T> {
    let paths: IndexSet<_> =
        files.survey().files.iter().filter(|path| may_be_code(path)).chain(also).collect();
    let read = |path: &PathBuf| {
        let contents = files.read(path).ok().filter(|contents| !contents.bytes.contains(&0))?;
        Some(find(path, &String::from_utf8_lossy(&contents.bytes)))
    };
    parallel::over(Vec::from_iter(paths)).filter_map(read).collect()
}

/// Those of `tails`, each the last two steps of a path, that stand in a path outside a comment.
pub fn mentioned(files: &Snapshot, tails: &HashSet<String>) -> HashSet<String> {
    let find = |_: &Path, text: &str| {
        let mut found = Vec::new();
        let is_part = |letter: char| !letter.is_whitespace() && !"/\"'=,:;@[](){}".contains(letter);
        for line in code_lines(text) {
            for (slash, _) in line.match_indices('/') {
                let start = line[..slash].trim_end_matches(is_part).len();
                let end = line.len() - line[slash + 1..].trim_start_matches(is_part).len();
                found.extend(tails.get(&line[start..end]).cloned());
            }
        }
        found
    };
    search(files, [], find).into_iter().flatten().collect()
}

/// The lines that are no comments. In a template, a line that starts with `#` is rendered like any
/// other.
pub fn code_lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines()
        .filter(|line| !line.trim_start().starts_with('#') || line.contains(['{', '%', '$']))
}

/// Runs of letters, digits and `_`, joined by `::`, each with its offset.
pub fn words(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let bytes = text.as_bytes();
    let is_letter = move |at: usize| {
        bytes
            .get(at)
            .is_some_and(|byte| byte.is_ascii_alphanumeric() || *byte == b'_' || *byte > 127)
    };
    let mut at = 0;
    std::iter::from_fn(move || {
        let start = (at..bytes.len()).find(|at| is_letter(*at))?;
        at = start;
        loop {
            if is_letter(at) {
                at += 1;
            } else if bytes[at..].starts_with(b"::") && is_letter(at + 2) {
                at += 2;
            } else {
                return Some((start, &text[start..at]));
            }
        }
    })
}

/// Whether the word between these parts of its line is being set: `word: value` at the start of
/// the line, or `word=value` as in an INI inventory.
pub fn is_key(before: &str, after: &str) -> bool {
    let is_first = before.trim_start_matches([' ', '"', '\'']).is_empty();
    let rest = after.trim_start_matches(['"', '\'', ' ']);
    let is_yaml = is_first && (rest == ":" || rest.starts_with(": "));
    let assigns =
        |text: &str| text.starts_with('=') && !text.starts_with("==") && !text.starts_with("=>");
    is_yaml || (is_first && assigns(rest)) || (before.ends_with([' ', '\t']) && assigns(after))
}

/// The files and links at any depth, without hidden ones.
pub fn files_below(files: &Snapshot, directory: &Path) -> Vec<PathBuf> {
    let mut found = Vec::new();
    let mut waiting = vec![directory.to_owned()];
    while let Some(directory) = waiting.pop() {
        let Some(listing) = files.list(&directory) else { continue };
        for entry in listing.entries().iter().filter(|entry| !entry.name.starts_with('.')) {
            let path = directory.join(entry.name.as_str());
            if entry.kind == Kind::Directory && !entry.is_link {
                waiting.push(path);
            } else {
                found.push(path);
            }
        }
    }
    found
}

/// The targets of those of `paths` that are links on the disk.
pub fn link_targets<'a>(
    files: &Snapshot,
    paths: impl IntoIterator<Item = &'a PathBuf>,
) -> HashSet<PathBuf> {
    let target = |path: &PathBuf| {
        Some(files.relative(files.absolute(path).canonicalize().ok()?)).filter(|it| it != path)
    };
    paths.into_iter().filter_map(target).collect()
}

/// Whether `.gitmodules` says that the path lies in another repository.
pub fn is_in_submodule(files: &Snapshot, path: &Path) -> bool {
    files.submodules().iter().any(|submodule| path.starts_with(submodule))
}
