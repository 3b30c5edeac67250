//! The paths of a minion that is not Windows, as templates take them apart and put them together.

use std::path::Path;

use crate::jinja::{Args, Object, Result};
use crate::project::normalize;

/// Python's `posixpath.split`.
pub fn split_path(path: &str) -> (&str, &str) {
    let (head, tail) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
    let trimmed = head.trim_end_matches('/');
    (if trimmed.is_empty() { head } else { trimmed }, tail)
}

/// Python's `posixpath.normpath`, which keeps exactly two leading slashes.
pub fn normal_path(path: &str) -> String {
    let normal = normalize(Path::new(path)).to_string_lossy().into_owned();
    match normal.as_str() {
        "" => ".".to_owned(),
        _ if path.starts_with("//") && !path.starts_with("///") => format!("/{normal}"),
        _ => normal,
    }
}

/// Python's `posixpath.join`.
pub fn join_paths(args: &Args) -> Result<Object> {
    let mut joined = String::new();
    for part in &args.positional {
        let part = part.str()?;
        if part.starts_with('/') {
            joined.clear();
        } else if !joined.is_empty() && !joined.ends_with('/') {
            joined.push('/');
        }
        joined.push_str(part);
    }
    Ok(joined.into())
}

/// The filter `path_join`, to which no later part is absolute.
pub fn join_below(first: &Object, rest: &Args) -> Result<Object> {
    let mut joined = normal_path(first.str()?);
    for part in &rest.positional {
        if !joined.ends_with('/') {
            joined.push('/');
        }
        joined.push_str(normal_path(part.str()?).trim_start_matches('/'));
    }
    Ok(normal_path(&joined).into())
}
