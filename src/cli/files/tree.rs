//! `files --out DIR`: writing the files to a folder, never above it and never into the project.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::fd::OwnedFd;
use std::path::{Component, Path, PathBuf};

use rustix::fs::{AtFlags, Mode, OFlags, mkdirat, openat, unlinkat};
use rustix::io::Errno;

use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::Cx;
use crate::fleet::steps::NodeFile;
use crate::insight::files::shown_text;
use crate::value::Secrets;
use crate::value::traced_text::Hidden;

/// The folder that takes the files.
pub struct Tree {
    /// It has no link in it.
    path: PathBuf,
    folder: OwnedFd,
    project: PathBuf,
    secrets: Secrets,
}

impl Tree {
    /// Makes the folder if it is not there. `project` is the project's root, without links.
    pub fn create(directory: &Path, project: &Path, secrets: Secrets) -> Result<Self> {
        let fault = |error: io::Error| {
            Diagnostic::new(format!("{} cannot take the files: {error}", directory.display()))
        };
        let path = resolved(directory).map_err(fault)?;
        if path.starts_with(project) {
            let error = Diagnostic::new(format!("{} is inside the project", path.display()));
            return Err(error.with_help("whowins never writes there: name a folder outside it"));
        }
        fs::create_dir_all(&path).map_err(fault)?;
        let folder = File::open(&path).map_err(fault)?.into();
        Ok(Self { path, folder, project: project.to_owned(), secrets })
    }

    /// Writes the file, below the folder of `node` if one is given, and gives its path in the tree.
    /// Hidden parts are written as placeholders. A file that cannot be written is a gap.
    pub fn write(&self, node: Option<&str>, file: &NodeFile, cx: &mut Cx) -> Option<String> {
        // The caller has reported a template that fails.
        let content = file.content.as_ref().ok()?;
        let has = |reason: Hidden| content.hidden.iter().any(|part| part.reason == reason);
        let is_revealed = self.secrets == Secrets::Revealed;
        if has(Hidden::Encrypted) || (has(Hidden::Secret) && !is_revealed) {
            cx.warn(Diagnostic::new(format!("{} has placeholders for its secrets", file.path)));
        }
        let mode = if has(Hidden::Secret) && is_revealed { 0o600 } else { 0o666 };

        let own = file.path.split('/').filter(|name| !["", "."].contains(name));
        let names: Vec<&str> = node.into_iter().chain(own).collect();
        let written = self
            .create_file(&names, Mode::from_raw_mode(mode))
            .and_then(|mut out| out.write_all(shown_text(content, self.secrets).as_bytes()));
        match written {
            Ok(()) => Some(names.join("/")),
            Err(error) => {
                let message = format!("{} is not written: {error}", names.join("/"));
                cx.gap(Diagnostic::at(file.writer.at, message));
                None
            }
        }
    }

    /// Opens one folder at a time and follows no link, so that nothing leads out of the tree.
    fn create_file(&self, names: &[&str], mode: Mode) -> io::Result<File> {
        let is_plain = |name: &&str| !["", ".", ".."].contains(name) && !name.contains('/');
        let Some((last, folders)) = names.split_last().filter(|_| names.iter().all(is_plain))
        else {
            return Err(io::Error::other("its path could lead out of the folder"));
        };
        if self.path.join(names.join("/")).starts_with(&self.project) {
            return Err(io::Error::other("its path leads into the project"));
        }
        let mut folder = self.folder.try_clone()?;
        for name in folders {
            match mkdirat(&folder, *name, Mode::from_raw_mode(0o777)) {
                Ok(()) | Err(Errno::EXIST) => {}
                Err(error) => return Err(error.into()),
            }
            let flags = OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
            folder = match openat(&folder, *name, flags, Mode::empty()) {
                Err(Errno::LOOP | Errno::NOTDIR) => {
                    return Err(io::Error::other(format!("{name} is a link or a file")));
                }
                opened => opened?,
            };
        }
        // What is there may be a link, hard or symbolic, to a file elsewhere.
        match unlinkat(&folder, *last, AtFlags::empty()) {
            Ok(()) | Err(Errno::NOENT) => {}
            Err(error) => return Err(error.into()),
        }
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
        Ok(openat(&folder, *last, flags, mode)?.into())
    }
}

impl std::fmt::Display for Tree {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.path.display().fmt(out)
    }
}

/// The absolute path without links or `..`, of which the last parts need not exist.
fn resolved(path: &Path) -> io::Result<PathBuf> {
    let mut resolved = PathBuf::new();
    for component in std::path::absolute(path)?.components() {
        if component == Component::ParentDir {
            resolved.pop();
            continue;
        }
        resolved.push(component);
        if resolved.symlink_metadata().is_ok() {
            resolved = resolved.canonicalize()?;
        }
    }
    Ok(resolved)
}
