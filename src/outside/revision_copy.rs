//! A program that runs for a git revision must find that revision's files around it, and not the
//! working tree's. So it runs in a copy, made in the private temporary folder when first needed.

use std::fs;
use std::hash::{Hash, Hasher};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Failure, folder_for};
use crate::project::{Kind, Snapshot, Store};

/// The files of a revision. Two are equal if they are the very same store.
#[derive(Clone)]
pub(super) struct RevisionCopy(Arc<dyn Store>);

impl RevisionCopy {
    /// `None` if the files are on the disk as they are, so that no copy is needed.
    pub fn of(files: &Snapshot) -> Option<Self> {
        files.store().on_disk(Path::new("")).is_empty().then(|| Self(files.store().clone()))
    }

    /// The copy's directory, which is filled on the first call.
    pub fn directory(&self) -> Result<PathBuf, Failure> {
        folder_for(self, |folder| self.copy(Path::new(""), folder, Links::Follow))
    }

    /// Copies one directory of the revision to the same place under `top`. Links become copies.
    fn copy(&self, directory: &Path, top: &Path, links: Links) -> io::Result<()> {
        for entry in self.0.list(directory)? {
            let name = entry.name.as_str();
            // A crafted tree could hold such a name, to write outside the copy.
            if name.contains('/') || matches!(name, "" | "." | "..") {
                continue;
            }
            let path = directory.join(name);
            if self.0.confinement().is_some_and(|confinement| confinement.leaves_out(&path)) {
                continue;
            }
            // What git ignores belongs to no revision, and may be huge.
            if !entry.is_link && self.0.real_place(&path).is_some() {
                continue;
            }
            match entry.kind {
                Kind::Directory if links == Links::Follow || !entry.is_link => {
                    fs::create_dir(top.join(&path))?;
                    self.copy(&path, top, if entry.is_link { Links::LeaveOut } else { links })?;
                }
                Kind::File => {
                    let contents = self.0.read(&path)?;
                    let mode = if contents.is_executable { 0o700 } else { 0o600 };
                    fs::write(top.join(&path), contents.bytes)?;
                    fs::set_permissions(top.join(&path), fs::Permissions::from_mode(mode))?;
                }
                _ => {}
            }
        }
        Ok(())
    }
}

/// What becomes of a link to a directory. Within a linked directory it could lead round in a circle.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Links {
    Follow,
    LeaveOut,
}

impl PartialEq for RevisionCopy {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for RevisionCopy {}

impl Hash for RevisionCopy {
    fn hash<H: Hasher>(&self, state: &mut H) {
        Arc::as_ptr(&self.0).addr().hash(state);
    }
}
