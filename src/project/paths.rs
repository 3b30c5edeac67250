//! Spelling paths one way, without asking the disk.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

/// Drops `.`, and `..` with the name before it.
pub fn normalize(path: &Path) -> PathBuf {
    let mut result = PathBuf::with_capacity(path.as_os_str().len());
    for component in path.components() {
        match (component, result.components().next_back()) {
            (Component::CurDir, _) | (Component::ParentDir, Some(Component::RootDir)) => {}
            (Component::ParentDir, Some(Component::Normal(_))) => {
                result.pop();
            }
            _ => result.push(component),
        }
    }
    result
}

/// The one spelling of a path: normalized, and relative to `root` if it lies in it, else absolute.
pub fn relative<'a>(root: &Path, path: &'a Path) -> Cow<'a, Path> {
    if is_plain(path.as_os_str().as_encoded_bytes()) {
        return path.into();
    }
    let path = normalize(path);
    if path.is_relative() && !path.starts_with("..") {
        return path.into();
    }
    let path = normalize(&root.join(path));
    path.strip_prefix(root).map_or_else(|_| path.clone(), Path::to_owned).into()
}

/// Whether the path is relative, and no name in it is empty or starts with a dot. Such a path needs
/// no normalizing.
fn is_plain(path: &[u8]) -> bool {
    let [first, rest @ ..] = path else { return true };
    let is_odd = |start: &u8| (*start == b'/') | (*start == b'.');
    // Without an early end, the compiler can make the loop take many bytes at a step.
    let has_odd_name = path
        .iter()
        .zip(rest)
        .fold(false, |has, (before, byte)| has | (*before == b'/') & is_odd(byte));
    !(has_odd_name || is_odd(first) || path.ends_with(b"/"))
}

/// The directory and the name of a path that has its one spelling. It is quicker than
/// `Path::parent` and `Path::file_name`.
pub fn split(path: &Path) -> Option<(&Path, &OsStr)> {
    let bytes = path.as_os_str().as_bytes();
    let start = bytes.iter().rposition(|byte| *byte == b'/').map_or(0, |slash| slash + 1);
    // The slash belongs to neither, unless it is the root directory.
    let directory_end = if start > 1 { start - 1 } else { start };
    let directory = OsStr::from_bytes(&bytes[..directory_end]);
    (start < bytes.len()).then(|| (directory.as_ref(), OsStr::from_bytes(&bytes[start..])))
}

/// Like `to_string_lossy`, but quicker for valid UTF-8.
pub fn text(path: &OsStr) -> Cow<'_, str> {
    path.to_str().map_or_else(|| path.to_string_lossy(), Cow::Borrowed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_has_one_spelling() {
        let spell = |path| relative(Path::new("/srv/infra"), Path::new(path));
        assert_eq!(spell("./inv/../hosts"), Path::new("hosts"));
        assert_eq!(spell("/srv/infra/inv/"), Path::new("inv"));
        assert_eq!(spell("../infra"), Path::new(""));
        assert_eq!(spell("../private/a"), Path::new("/srv/private/a"));
        assert_eq!(spell("/../etc"), Path::new("/etc"));
    }

    #[test]
    fn a_path_splits_as_the_library_splits_it() {
        for path in ["", "/", "a", "/a", "a/b", "/a/b.c", "a/b/.c"].map(Path::new) {
            assert_eq!(split(path), path.parent().zip(path.file_name()), "{path:?}");
        }
    }
}
