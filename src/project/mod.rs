//! A read-only snapshot of the project's files: the working tree or a git revision.
//!
//! All project data is read here. A file or a listing is read on first use and then never changes,
//! so the snapshot knows exactly what an answer rests on, absent files included.

mod aliases;
mod boundary;
mod confined;
mod disk;
mod edited;
mod file;
pub mod git;
mod listing;
mod made_up;
mod memo;
mod overlay;
mod paths;
mod provenance;
mod recent;
mod refresh;
mod server_paths;
mod store;
mod submodules;
mod survey;
mod unsaved;

use std::borrow::Cow;
use std::ffi::OsString;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

pub use aliases::AnyName;
pub use boundary::{Admission, Boundary, Exclusion, PackageDirectory, Packages};
pub use confined::{Audience, Confinement};
pub use disk::Disk;
pub use edited::Edited;
use file::File;
pub use file::utf8;
pub use listing::{Entry, Kind, Listing};
pub use memo::{BoundedMemo, Memo};
pub use overlay::Overlaid;
pub use paths::normalize;
pub use recent::Recent;
pub use server_paths::{Claim, Located, ServerPaths};
pub use store::{Contents, Store};
use survey::Surveying;
pub use survey::{MAX_SURVEYED_NAMES, Survey};
pub use unsaved::{Buffers, Unsaved, real_place};

use crate::diagnostic::Result;
use crate::value::{Source, Text};

/// Larger files are refused.
pub const MAX_FILE_BYTES: u64 = 256 << 20;
/// A larger file that no system has asked for may well be no data, and is not held in memory.
const MAX_UNASKED_BYTES: usize = 64 << 10;

/// The project's files at one moment. A clone is the same snapshot. The paths that its methods take
/// are relative to the project directory, or absolute.
#[derive(Clone)]
pub struct Snapshot {
    inner: Arc<Inner>,
    surveying: Surveying,
}

/// `files`, `listings` and `probes` are no mere caches. They keep the snapshot from changing, and
/// are the record of what was read, which a reload compares and the explorer watches. Their keys
/// are paths in their one spelling, kept as `OsString`, which is quicker to hash than a `Path`.
struct Inner {
    root: PathBuf,
    /// Names the repository, where the files are not the project's own.
    remote: Option<String>,
    store: Arc<dyn Store>,
    server_paths: ServerPaths,
    files: Memo<OsString, Stamped<Arc<File>>>,
    listings: Memo<OsString, Stamped<Option<Arc<Listing>>>>,
    /// The paths that were looked for without listing their directories: see `probe`.
    probes: Memo<OsString, Kind>,
    /// A snapshot of the same project in another store. A file that is the same there is not parsed
    /// again.
    sibling: Option<Snapshot>,
    survey: OnceLock<Survey>,
    ignore_rules: OnceLock<git::IgnoreRules>,
    checkout: OnceLock<Option<git::Checkout>>,
}

/// What was read from a path, with the `Store::stamp` that the path had then.
#[derive(Clone)]
struct Stamped<T> {
    stamp: Option<u64>,
    value: T,
}

impl Snapshot {
    /// `root` is the absolute path of the project directory.
    pub fn new(root: PathBuf, store: Arc<dyn Store>, server_paths: ServerPaths) -> Self {
        Inner::new(root, store, server_paths).into()
    }

    /// The working tree at the absolute path `root`.
    pub fn of_directory(root: &Path) -> Self {
        Self::new(root.to_owned(), Arc::new(Disk::new(root)), ServerPaths::default())
    }

    /// One commit of the bare repository that `label` was fetched into.
    pub fn of_remote(label: &str, repository: &Path, commit: &str) -> Self {
        let store = git::Revision::new(
            Arc::new(git::Repository::bare(repository)),
            commit.to_owned(),
            repository,
        );
        let inner = Inner::new(repository.to_owned(), Arc::new(store), ServerPaths::default());
        Inner { remote: Some(label.to_owned()), ..inner }.into()
    }

    /// The same project from another store, sharing the parsed form of equal files.
    pub fn sibling(&self, store: Arc<dyn Store>) -> Self {
        let inner = Inner::new(self.inner.root.clone(), store, self.inner.server_paths.clone());
        Inner { sibling: Some(self.clone()), ..inner }.into()
    }

    /// The same store under other `--map` options. Nothing counts as read yet.
    pub fn with_server_paths(&self, server_paths: ServerPaths) -> Self {
        let inner = Inner::new(self.inner.root.clone(), self.inner.store.clone(), server_paths);
        Inner { sibling: self.inner.sibling.clone(), ..inner }.into()
    }

    /// The working tree, also when this is a git revision. Passwords and keys are read there: they
    /// belong to the user, and to no revision.
    pub fn working_tree(&self) -> &Snapshot {
        self.inner.sibling.as_ref().map_or(self, Snapshot::working_tree)
    }

    pub fn root(&self) -> &Path {
        &self.inner.root
    }

    pub fn store(&self) -> &Arc<dyn Store> {
        &self.inner.store
    }

    /// The one spelling of a path: without `.` and `..`, and relative if it is in the project.
    /// The project directory itself is the empty path.
    pub fn relative(&self, path: impl AsRef<Path>) -> PathBuf {
        self.spelled(path.as_ref()).into_owned()
    }

    /// Like `relative`, without a copy of a path that has its one spelling already.
    fn spelled<'a>(&self, path: &'a Path) -> Cow<'a, Path> {
        paths::relative(&self.inner.root, path)
    }

    pub fn absolute(&self, path: impl AsRef<Path>) -> PathBuf {
        normalize(&self.inner.root.join(path))
    }

    /// Whether the path stays in the project directory, also when the disk's links are followed.
    pub fn is_inside(&self, path: &Path) -> bool {
        // A path that does not exist yet leads where its nearest existing ancestor does.
        let leads_inside = |place: &Path| {
            let existing = place.ancestors().find(|above| above.symlink_metadata().is_ok());
            let real = existing.and_then(|existing| existing.canonicalize().ok());
            real.is_some_and(|real| real.starts_with(self.root()))
        };
        // The two differ in `link/..`, which the disk takes for the parent of the link's target.
        let normalized = self.absolute(path);
        let as_written = self.root().join(path);
        self.relative(path).is_relative()
            && leads_inside(&normalized)
            && (normalized == as_written || leads_inside(&as_written))
    }

    /// Whether anyone may write to the project directory.
    pub fn is_world_writable(&self) -> bool {
        self.root().metadata().is_ok_and(|found| found.mode() & 0o002 != 0)
    }

    /// The name under which this path is shown.
    pub fn source(&self, path: impl AsRef<Path>) -> Source {
        let path = self.spelled(path.as_ref());
        let name =
            if path.as_os_str().is_empty() { ".".into() } else { paths::text(path.as_os_str()) };
        match &self.inner.remote {
            Some(label) => Source::remote(&format!("{label}:{name}")),
            None => Source::file(&name),
        }
    }

    /// What is at a path. In the project, one listing answers for all names of a directory.
    pub fn kind(&self, path: impl AsRef<Path>) -> Kind {
        let path = self.spelled(path.as_ref());
        let Some((parent, name)) = paths::split(&path) else { return Kind::Directory };
        if path.is_relative() {
            if let Some(listing) = self.listing(parent) {
                return listing.kind(&paths::text(name));
            }
            if !self.is_dir(parent) {
                return Kind::Missing;
            }
        }
        self.probe(path)
    }

    /// Like `kind`, without listing the directory: for one name in a directory that may be huge.
    pub fn probe(&self, path: impl AsRef<Path>) -> Kind {
        let path = self.spelled(path.as_ref());
        self.inner.probes.get_or_make(path.as_os_str(), || self.inner.store.kind(&path))
    }

    pub fn is_file(&self, path: impl AsRef<Path>) -> bool {
        self.kind(path) == Kind::File
    }

    pub fn is_dir(&self, path: impl AsRef<Path>) -> bool {
        self.kind(path) == Kind::Directory
    }

    pub fn exists(&self, path: impl AsRef<Path>) -> bool {
        !matches!(self.kind(path), Kind::Missing | Kind::Dangling)
    }

    /// A directory's entries; `None` if it is no directory that can be read. To test many names in
    /// one directory, keep the listing and ask it.
    pub fn list(&self, directory: impl AsRef<Path>) -> Option<Arc<Listing>> {
        self.listing(&self.spelled(directory.as_ref())).cloned()
    }

    fn listing(&self, spelled: &Path) -> Option<&Arc<Listing>> {
        let load = || self.inner.load_listing(spelled);
        self.inner.listings.find_or_make(spelled.as_os_str(), load).value.as_ref()
    }

    pub fn read(&self, path: impl AsRef<Path>) -> Result<Contents> {
        self.file(path.as_ref()).contents().cloned()
    }

    /// A file's bytes, and the name under which it is shown.
    pub fn bytes(&self, path: impl AsRef<Path>) -> Result<(Arc<[u8]>, Source)> {
        let file = self.file(path.as_ref());
        Ok((file.contents()?.bytes.clone(), file.source))
    }

    /// The file as UTF-8 text; other bytes are an error at their line.
    pub fn read_text(&self, path: impl AsRef<Path>) -> Result<Text> {
        self.parse(path, "text", |bytes, source| utf8(bytes, source).map(Text::from))
    }

    /// The text of a file that a project need not have. It is empty if the file is absent or
    /// cannot be read.
    pub fn text_if_any(&self, path: &str) -> Text {
        if self.is_file(path) { self.read_text(path).unwrap_or_default() } else { Text::new() }
    }

    /// The file as `parse` reads it, computed once for each content and each `format`, and kept
    /// across reloads. So `parse` must depend on nothing but its arguments and `format`, always
    /// give the same type for one `format`, and not wait for other threads.
    pub fn parse<T: Clone + Send + Sync + 'static>(
        &self,
        path: impl AsRef<Path>,
        format: &'static str,
        parse: impl FnOnce(&[u8], Source) -> Result<T>,
    ) -> Result<T> {
        self.file(path.as_ref()).parse(format, parse)
    }

    /// The files that were read so far, sorted.
    pub fn files_read(&self) -> Vec<PathBuf> {
        let mut paths: Vec<_> =
            self.inner.files.iter().map(|(path, _)| PathBuf::from(path)).collect();
        paths.sort();
        paths
    }

    /// Whether the working tree's version of a file passes `is_same`. If it does, and is small,
    /// both snapshots keep it, and need not read it again.
    fn share_with_working_tree(
        &self,
        path: &Path,
        is_same: impl FnOnce(&Contents) -> bool,
    ) -> bool {
        let path = self.relative(path);
        let Some(other) = self.inner.sibling.as_ref().filter(|_| !self.leaves_out(&path)) else {
            return false;
        };
        let file =
            other.inner.files.get(path.as_os_str()).unwrap_or_else(|| other.load_file(&path, None));
        let Ok(contents) = &file.value.contents else { return false };
        if !is_same(contents) {
            return false;
        }
        if contents.bytes.len() <= MAX_UNASKED_BYTES {
            let unstamped = Stamped { stamp: None, value: file.value.clone() };
            self.inner.files.keep(path.clone().into(), unstamped);
            other.inner.files.keep(path.into(), file);
        }
        true
    }

    fn file(&self, path: &Path) -> &File {
        let path = self.spelled(path);
        let load = || {
            let sibling = self.inner.sibling.as_ref();
            let twin = sibling.and_then(|sibling| sibling.inner.files.get(path.as_os_str()));
            self.load_file(&path, twin.map(|twin| twin.value))
        };
        &self.inner.files.find_or_make(path.as_os_str(), load).value
    }

    /// Reads a file from the store. `twin` is the same path in another snapshot: if the contents
    /// are equal, it is used, with all that was parsed from it.
    fn load_file(&self, path: &Path, twin: Option<Arc<File>>) -> Stamped<Arc<File>> {
        let store = &self.inner.store;
        if let Some(twin) = &twin
            && twin.contents.as_ref().is_ok_and(|known| store.holds(path, known))
        {
            return Stamped { stamp: store.stamp(path), value: twin.clone() };
        }
        let (stamp, read) = store.read_stamped(path);
        if let Ok(contents) = &read {
            crate::log::file_read(path, contents.bytes.len());
        }
        let source = twin.as_ref().map_or_else(|| self.source(path), |twin| twin.source);
        let file = File::new(source, read);
        match twin {
            Some(twin) if twin.contents == file.contents => Stamped { stamp, value: twin },
            _ => Stamped { stamp, value: Arc::new(file) },
        }
    }
}

impl From<Inner> for Snapshot {
    fn from(inner: Inner) -> Self {
        Self { inner: Arc::new(inner), surveying: Surveying::Allowed }
    }
}

impl Inner {
    fn new(root: PathBuf, store: Arc<dyn Store>, server_paths: ServerPaths) -> Self {
        Self {
            root,
            remote: None,
            store,
            server_paths,
            files: Memo::default(),
            listings: Memo::default(),
            probes: Memo::default(),
            sibling: None,
            survey: OnceLock::new(),
            ignore_rules: OnceLock::new(),
            checkout: OnceLock::new(),
        }
    }

    fn load_listing(&self, path: &Path) -> Stamped<Option<Arc<Listing>>> {
        let stamp = self.store.stamp(path);
        let Ok(entries) = self.store.list(path) else { return Stamped { stamp, value: None } };
        crate::log::directory_listed(path, entries.len());
        Stamped { stamp, value: Some(Arc::new(Listing::new(entries))) }
    }
}
