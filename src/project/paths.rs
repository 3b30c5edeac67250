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
            (Component::ParentDir, Some(Component::Normal(_))) => drop(result.pop()),
            _ => result.push(component),
        }
    }
    result
}

/// Relative to `root` if it lies in it, else absolute.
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

/// No name in it is empty or starts with a dot. A loop that has no early end can take many bytes at a step.
fn is_plain(path: &[u8]) -> bool {
    let [first, rest @ ..] = path else { return true };
    let is_odd = |start: &u8| (*start == b'/') | (*start == b'.');
    let has_odd_name = path
        .iter()
        .zip(rest)
        .fold(false, |has, (before, byte)| has | (*before == b'/') & is_odd(byte));
    !(has_odd_name || is_odd(first) || path.ends_with(b"/"))
}

/// The directory and the name, of a path that has its one spelling. The general way is slow.
pub fn split(path: &Path) -> Option<(&Path, &OsStr)> {
    let bytes = path.as_os_str().as_bytes();
    let start = bytes.iter().rposition(|byte| *byte == b'/').map_or(0, |slash| slash + 1);
    let directory = OsStr::from_bytes(&bytes[..start - usize::from(start > 1)]);
    (start < bytes.len()).then(|| (directory.as_ref(), OsStr::from_bytes(&bytes[start..])))
}

/// Like `to_string_lossy`, which is slow.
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
