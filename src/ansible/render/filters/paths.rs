//! Python's `os.path`, on text alone.

use super::Filter;
use crate::ansible::render::scope::Scope;
use crate::jinja::{Args, Error, Object, Result, fail};
use crate::project::Entry;

pub fn named(name: &str) -> Option<Filter> {
    Some(match name {
        "basename" => |path, _| Ok(split(path.str()?, &['/']).1.into()),
        "dirname" => |path, _| Ok(split(path.str()?, &['/']).0.into()),
        "normpath" => |path, _| Ok(normalized(path.str()?).into()),
        "splitext" => |path, _| Ok(pair(split_extension(path.str()?))),
        "win_basename" => |path, _| Ok(split(split_drive(path.str()?)?.1, &['/', '\\']).1.into()),
        "win_dirname" => |path, _| {
            split_drive(path.str()?)
                .map(|(drive, rest)| [drive, split(rest, &['/', '\\']).0].concat().into())
        },
        "win_splitdrive" => |path, _| split_drive(path.str()?).map(pair),
        "commonpath" => common_path,
        "path_join" => |paths, _| match paths.open()? {
            Object::Str(_) => Ok(paths.clone()),
            _ => {
                let mut path = String::new();
                for part in paths.list()?.to_vec() {
                    path = joined(&path, part.str()?);
                }
                Ok(path.into())
            }
        },
        _ => return None,
    })
}

fn pair((a, b): (&str, &str)) -> Object {
    Object::tuple(vec![a.into(), b.into()])
}

/// `os.path.join`
pub fn joined(path: &str, part: &str) -> String {
    match path {
        _ if part.starts_with('/') => part.to_owned(),
        _ if path.is_empty() || path.ends_with('/') => format!("{path}{part}"),
        _ => format!("{path}/{part}"),
    }
}

/// `os.path.split`: the directory and the last name.
fn split<'a>(path: &'a str, separators: &[char]) -> (&'a str, &'a str) {
    let (head, tail) = path.split_at(path.rfind(separators).map_or(0, |at| at + 1));
    // A head of nothing but separators is the root, and keeps them.
    let trimmed = head.trim_end_matches(separators);
    (if trimmed.is_empty() { head } else { trimmed }, tail)
}

fn split_extension(path: &str) -> (&str, &str) {
    let name = split(path, &['/']).1.trim_start_matches('.');
    path.split_at(path.len() - name.rfind('.').map_or(0, |at| name.len() - at))
}

fn split_drive(path: &str) -> Result<(&str, &str)> {
    match path.as_bytes() {
        [b'\\' | b'/', b'\\' | b'/', ..] => {
            Err(Error::unknown("paths of Windows shares are not supported"))
        }
        [_, b':', ..] => Ok(path.split_at(2)),
        _ => Ok(("", path)),
    }
}

fn steps(path: &str) -> impl Iterator<Item = &str> {
    path.split('/').filter(|step| !matches!(*step, "" | "."))
}

/// `os.path.normpath`
fn normalized(path: &str) -> String {
    // POSIX keeps two leading slashes, and makes one of any more.
    let root = match path.len() - path.trim_start_matches('/').len() {
        count @ 0..=2 => &path[..count],
        _ => "/",
    };
    let mut kept: Vec<&str> = Vec::new();
    for step in steps(path) {
        if step != ".." {
            kept.push(step);
            continue;
        }
        let has_gone_up = kept.pop_if(|last| *last != "..").is_some();
        // There is nothing above the root.
        if !has_gone_up && root.is_empty() {
            kept.push(step);
        }
    }
    if root.is_empty() && kept.is_empty() {
        ".".to_owned()
    } else {
        format!("{root}{}", kept.join("/"))
    }
}

fn common_path(paths: &Object, _args: &Args) -> Result<Object> {
    let paths = paths.list()?.to_vec();
    let paths = paths.iter().map(Object::str).collect::<Result<Vec<_>>>()?;
    let Some(first) = paths
        .first()
        .filter(|first| paths.iter().all(|path| path.starts_with('/') == first.starts_with('/')))
    else {
        return fail("commonpath needs paths that are all absolute or all relative");
    };
    let shared = paths.iter().map(|path| shared_steps(first, path)).min().unwrap_or(0);
    let root = if first.starts_with('/') { "/" } else { "" };
    Ok(format!("{root}{}", steps(first).take(shared).collect::<Vec<_>>().join("/")).into())
}

fn shared_steps(a: &str, b: &str) -> usize {
    steps(a).zip(steps(b)).take_while(|(a, b)| a == b).count()
}

/// Applies a filter that asks the machine on which Ansible runs. That is taken to be this one, with
/// the project for its working directory.
pub fn on_this_machine(
    scope: &Scope,
    filter: &str,
    subject: &Object,
    args: &Args,
) -> Result<Object> {
    let path = subject.str()?;
    let files = scope.files();
    let absolute = |path: &str| normalized(&joined(&files.root().to_string_lossy(), path));
    let home = path.strip_prefix('~').map(|rest| (rest, scope.options().variable("HOME")));
    match (filter, home) {
        ("expanduser", None) => Ok(subject.clone()),
        ("expanduser", Some((rest, Some(home)))) if rest.is_empty() || rest.starts_with('/') => {
            Ok(format!("{}{rest}", home.trim_end_matches('/')).into())
        }
        ("expandvars", _) if !path.contains('$') => Ok(subject.clone()),
        ("realpath", _) if files.is_inside(path.as_ref()) && !has_link(scope, path) => {
            Ok(absolute(path).into())
        }
        ("relpath", _) => {
            let path = absolute(path);
            let start = absolute(args.bind(["start"])?[0].str(".")?);
            let shared = shared_steps(&path, &start);
            let way: Vec<&str> =
                steps(&start).skip(shared).map(|_| "..").chain(steps(&path).skip(shared)).collect();
            Ok(normalized(&way.join("/")).into())
        }
        _ => Err(Error::unknown(format!("{filter} of this path depends on where Ansible runs"))),
    }
}

/// Whether any step of a path inside the project is a link.
fn has_link(scope: &Scope, path: &str) -> bool {
    let files = scope.files();
    let path = files.root().join(path);
    path.ancestors().take_while(|above| *above != files.root()).any(|above| {
        let listing = above.parent().and_then(|directory| files.list(directory));
        let is_it =
            |entry: &&Entry| above.file_name().is_some_and(|name| name == entry.name.as_str());
        listing.is_some_and(|listing| {
            listing.entries().iter().find(is_it).is_some_and(|entry| entry.is_link)
        })
    })
}
