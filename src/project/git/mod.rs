//! A git revision as a store. It is read from git's objects: nothing is checked out.

mod changes;
mod checkout;
mod ignore;
mod lfs;
mod repository;
mod sparse;
mod tree;

use std::ffi::OsString;
use std::io;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

pub use checkout::{Checkout, Filter};
pub use ignore::IgnoreRules;
pub use lfs::Pointer;
pub use repository::{REPOSITORY_VARIABLES, Repository};
pub use sparse::Sparse;
use tree::{Mode, Object};

use super::{Boundary, Contents, Disk, Entry, Kind, Store, normalize};
use crate::diagnostic::{Diagnostic, Result};
use crate::value::Text;

/// As many as Linux follows.
const MAX_LINKS: usize = 40;

/// One commit's files. Paths that lead out of the repository are read from the disk.
pub struct Revision {
    /// The project directory, which may lie below the repository's top.
    root: PathBuf,
    /// The top of the repository.
    top: PathBuf,
    tree: Object,
    disk: Disk,
    /// Why git could not list a directory, the first time that it could not.
    failure: OnceLock<String>,
    ignored: Option<IgnoredFiles>,
}

/// A file that git ignores is in no revision, and is never a change: every revision borrows it
/// from the disk.
struct IgnoredFiles {
    boundary: Arc<Boundary>,
    borrowing: Borrowing,
}

/// Which of the ignored files on the disk a revision borrows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Borrowing {
    AllIgnored,
    /// Only those that the boundary admits, such as installed roles and facts that the user named.
    OnlyAdmitted,
}

/// Where a path leads, with all links followed.
enum Destination<'a> {
    /// One of the revision's objects, and its absolute path.
    Object(&'a Object, PathBuf),
    /// A place outside the repository.
    Outside(PathBuf),
    /// A place in the repository that git ignores, and that is read from the disk.
    Borrowed(PathBuf),
    Missing,
    Dangling,
}

impl Revision {
    /// `commit` is a full id, and `root` the absolute path of the project directory.
    pub fn new(repository: Arc<Repository>, commit: String, root: &Path) -> Self {
        Self {
            root: root.to_owned(),
            top: repository.top().to_owned(),
            tree: Object::new(Mode::Directory, commit, repository),
            disk: Disk::new(root),
            failure: OnceLock::new(),
            ignored: None,
        }
    }

    /// The revision with the ignored files of the disk: all of them, or those that are admitted.
    pub fn with_ignored_files(self, boundary: Arc<Boundary>, borrowing: Borrowing) -> Self {
        Self { ignored: Some(IgnoredFiles { boundary, borrowing }), ..self }
    }

    /// Whether an absolute path that the revision lacks is taken from the disk.
    fn borrows(&self, place: &Path) -> bool {
        let Some(IgnoredFiles { boundary, borrowing }) = &self.ignored else { return false };
        boundary.checkout().is_some_and(|checkout| checkout.holds_ignored(place))
            && (*borrowing == Borrowing::AllIgnored
                || boundary.exclusion(place).is_none()
                || boundary.leads_to_admitted(place))
    }

    fn is_ignored(&self, place: &Path) -> bool {
        let checkout = self.ignored.as_ref().and_then(|ignored| ignored.boundary.checkout());
        checkout.is_some_and(|checkout| checkout.ignored_from(place).is_some())
    }

    /// The entries of a directory on the disk that the revision borrows, but for those in `own`.
    fn borrowed_entries(&self, place: &Path, own: &[(Text, Object)]) -> Vec<Entry> {
        if self.ignored.is_none() {
            return Vec::new();
        }
        let mut entries = self.disk.list(place).unwrap_or_default();
        entries.retain(|entry| {
            own.binary_search_by(|(name, _)| name.cmp(&entry.name)).is_err()
                && self.borrows(&place.join(entry.name.as_str()))
        });
        entries
    }

    /// The contents that a pointer of Git LFS stands for, if this clone has them.
    fn large_file(&self, pointer: &Pointer, object: &Object, place: &Path) -> Option<Arc<[u8]>> {
        let fetched = object.repository.git_directory().join(pointer.path_in_git_directory());
        let copies = [place, &fetched].into_iter().filter_map(|copy| self.disk.read(copy).ok());
        copies.map(|copy| copy.bytes).find(|bytes| pointer.points_to(bytes))
    }

    /// Fails if a directory could not be listed. It looked absent, so no answer can be trusted.
    pub fn check(&self) -> Result<()> {
        self.failure.get().map_or(Ok(()), |cause| Err(Diagnostic::new(cause)))
    }

    /// Walks a path through the revision's trees. At each link it starts again from the top.
    fn find(&self, path: &Path) -> Destination<'_> {
        let mut path = normalize(&self.root.join(path));
        let mut unless_found = Destination::Missing;
        'links: for _ in 0..MAX_LINKS {
            let Ok(inside) = path.strip_prefix(&self.top) else {
                // A link in a fetched repository was not written for this machine.
                return if self.tree.repository.is_bare {
                    Destination::Dangling
                } else {
                    Destination::Outside(path)
                };
            };
            let mut object = &self.tree;
            let mut reached = self.top.clone();
            let mut names = inside.iter();
            while let Some(name) = names.next() {
                let children = self.children(object, &reached);
                let text = name.to_string_lossy();
                let Ok(index) = children.binary_search_by(|(own, _)| own.as_str().cmp(&text))
                else {
                    return if self.borrows(&path) {
                        Destination::Borrowed(path)
                    } else {
                        unless_found
                    };
                };
                object = &children[index].1;
                if object.mode == Mode::Link {
                    let Ok(target) = object.contents() else { return Destination::Dangling };
                    // The path itself is a link, so something is there even if its target is not.
                    if names.as_path().as_os_str().is_empty() {
                        unless_found = Destination::Dangling;
                    }
                    path =
                        normalize(&reached.join(OsString::from_vec(target)).join(names.as_path()));
                    continue 'links;
                }
                reached.push(name);
            }
            return Destination::Object(object, reached);
        }
        Destination::Dangling
    }

    /// The absolute path that a link leads to, if anything is there.
    fn target(&self, link: &Path) -> Option<PathBuf> {
        match self.find(link) {
            Destination::Object(_, place) => Some(place),
            Destination::Outside(place) | Destination::Borrowed(place) => place.canonicalize().ok(),
            Destination::Missing | Destination::Dangling => None,
        }
    }

    /// The entries of a directory or submodule, whose absolute path is `place`. If git fails there
    /// are none, and `check` will say so.
    fn children<'a>(&self, object: &'a Object, place: &Path) -> &'a [(Text, Object)] {
        let load = || match object.mode {
            Mode::Directory => {
                tree::children(&object.repository, &object.id).map_err(|error| error.to_string())
            }
            // A submodule that is not checked out is an empty directory in the working tree too.
            Mode::Submodule if place.join(".git").exists() => {
                let repository =
                    Arc::new(Repository::around(place).map_err(|error| error.message)?);
                tree::children(&repository, &object.id)
                    .map_err(|error| format!("{}: {error}", place.display()))
            }
            _ => Ok(Vec::new()),
        };
        object.children.get_or_init(load).as_deref().unwrap_or_else(|cause| {
            self.failure.get_or_init(|| cause.clone());
            &[]
        })
    }
}

impl Store for Revision {
    fn kind(&self, path: &Path) -> Kind {
        match self.find(path) {
            Destination::Object(object, _) if object.is_directory() => Kind::Directory,
            Destination::Object(..) => Kind::File,
            Destination::Outside(place) | Destination::Borrowed(place) => self.disk.kind(&place),
            Destination::Missing => Kind::Missing,
            Destination::Dangling => Kind::Dangling,
        }
    }

    fn list(&self, directory: &Path) -> io::Result<Vec<Entry>> {
        let (object, place) = match self.find(directory) {
            Destination::Object(object, place) if object.is_directory() => (object, place),
            Destination::Outside(place) => return self.disk.list(&place),
            Destination::Borrowed(place) if place.is_symlink() => return self.disk.list(&place),
            Destination::Borrowed(place) if place.is_dir() => {
                return Ok(self.borrowed_entries(&place, &[]));
            }
            _ => return Err(io::ErrorKind::NotFound.into()),
        };
        let entry = |(name, child): &(Text, Object)| {
            let kind = match child.mode {
                Mode::Directory | Mode::Submodule => Kind::Directory,
                Mode::File | Mode::Executable => Kind::File,
                Mode::Link => match self.kind(&place.join(name.as_str())) {
                    Kind::Missing => Kind::Dangling,
                    kind => kind,
                },
            };
            Entry { name: name.clone(), kind, is_link: child.mode == Mode::Link }
        };
        let own = self.children(object, &place);
        Ok(own.iter().map(entry).chain(self.borrowed_entries(&place, own)).collect())
    }

    fn read(&self, path: &Path) -> io::Result<Contents> {
        match self.find(path) {
            Destination::Object(object, _) if object.is_directory() => {
                Err(io::Error::other("it is a directory"))
            }
            Destination::Object(object, place) => {
                // The disk is far quicker than git, and the hash proves that it has the same bytes.
                let on_disk = self.disk.read(&place).ok().filter(|file| object.holds(&file.bytes));
                let bytes = match on_disk {
                    Some(file) => file.bytes,
                    None => object.contents()?.into(),
                };
                let large = Pointer::parse(&bytes)
                    .and_then(|pointer| self.large_file(&pointer, object, &place));
                Ok(Contents {
                    bytes: large.unwrap_or(bytes),
                    is_executable: object.mode == Mode::Executable,
                })
            }
            Destination::Outside(place) | Destination::Borrowed(place) => self.disk.read(&place),
            Destination::Missing | Destination::Dangling => Err(io::ErrorKind::NotFound.into()),
        }
    }

    fn holds(&self, path: &Path, contents: &Contents) -> bool {
        let mode = if contents.is_executable { Mode::Executable } else { Mode::File };
        let Destination::Object(object, _) = self.find(path) else { return false };
        object.mode == mode && object.holds(&contents.bytes)
    }

    fn stamp(&self, _path: &Path) -> Option<u64> {
        None
    }

    fn on_disk(&self, _path: &Path) -> Vec<PathBuf> {
        Vec::new()
    }

    fn real_place(&self, path: &Path) -> Option<PathBuf> {
        match self.find(path) {
            Destination::Outside(place) | Destination::Borrowed(place) => {
                self.disk.real_place(&place)
            }
            Destination::Object(..) | Destination::Missing | Destination::Dangling => None,
        }
    }
}

/// The nearest of a directory and those above it that has a `.git`.
fn top_above(directory: &Path) -> Option<&Path> {
    directory.ancestors().find(|above| above.join(".git").exists())
}
