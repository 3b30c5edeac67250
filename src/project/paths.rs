//! Spelling paths one way, without asking the disk.

use std::borrow::Cow;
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
    let mut names = path.as_os_str().as_encoded_bytes().split(|byte| *byte == b'/');
    if names.all(|name| !matches!(name, b"" | b"." | b"..")) {
        return path.into();
    }
    let path = normalize(path);
    if path.is_relative() && !path.starts_with("..") {
        return path.into();
    }
    let path = normalize(&root.join(path));
    path.strip_prefix(root).map_or_else(|_| path.clone(), Path::to_owned).into()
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
}
