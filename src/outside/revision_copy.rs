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

#[derive(Clone)]
pub(super) struct RevisionCopy(Arc<dyn Store>);

impl RevisionCopy {
    /// `None` if the files are on the disk as they are.
    pub fn of(files: &Snapshot) -> Option<Self> {
        files.store().on_disk(Path::new("")).is_empty().then(|| Self(files.store().clone()))
    }

    pub fn directory(&self) -> Result<PathBuf, Failure> {
        folder_for(self, |folder| self.copy(Path::new(""), folder, true))
    }

    /// Links become copies. One within a linked directory is left out, since it could lead round.
    fn copy(&self, directory: &Path, top: &Path, follows_links: bool) -> io::Result<()> {
        for entry in self.0.list(directory)? {
            let (name, path) = (entry.name.as_str(), directory.join(entry.name.as_str()));
            match entry.kind {
                // A crafted tree could hold such a name, to write outside the copy.
                _ if name.contains('/') || matches!(name, "" | "." | "..") => {}
                _ if self
                    .0
                    .confinement()
                    .is_some_and(|confinement| confinement.leaves_out(&path)) => {}
                // What git ignores belongs to no revision, and may be huge.
                _ if !entry.is_link && self.0.real_place(&path).is_some() => {}
                Kind::Directory if follows_links || !entry.is_link => {
                    fs::create_dir(top.join(&path))?;
                    self.copy(&path, top, follows_links && !entry.is_link)?;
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
