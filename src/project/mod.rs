//! A read-only snapshot of the project's files: the working tree or a git revision.
//!
//! All project data is read here. A file or a listing is read on first use and then never changes,
//! so the snapshot knows exactly what an answer rests on, absent files included.

mod boundary;
mod confined;
mod disk;
mod edited;
pub mod git;
mod listing;
mod memo;
mod overlay;
mod paths;
mod recent;
mod refresh;
mod server_paths;
mod submodules;
mod survey;
mod trust;

use std::any::Any;
use std::borrow::Cow;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

pub use boundary::{Admission, Boundary, Exclusion, PackageDirectory, Packages};
pub use confined::{Audience, Confinement};
pub use disk::Disk;
pub use edited::Edited;
pub use listing::{Entry, Kind, Listing};
pub use memo::{BoundedMemo, Memo};
pub use overlay::Overlaid;
pub use paths::normalize;
pub use recent::Recent;
pub use server_paths::{Claim, Located, ServerPaths};
use survey::Surveying;
pub use survey::{MAX_SURVEYED_NAMES, Survey};

use crate::diagnostic::{Diagnostic, Result};
use crate::value::{Source, Text};

/// Larger files are refused.
pub const MAX_FILE_BYTES: u64 = 256 << 20;
/// A larger file that no system has asked for may well be no data, and is not held in memory.
const MAX_UNASKED_BYTES: usize = 64 << 10;

/// A clone is the same snapshot. Paths are relative to the project directory, or absolute.
#[derive(Clone)]
pub struct Snapshot(Arc<Inner>, Surveying);

struct Inner {
    root: PathBuf,
    /// Names the repository, where the files are not the project's own.
    remote: Option<String>,
    store: Arc<dyn Store>,
    server_paths: ServerPaths,
    /// Paths have one spelling here, so they are compared as bytes, which is quicker.
    files: Memo<OsString, Stamped<Arc<File>>>,
    listings: Memo<OsString, Stamped<Option<Arc<Listing>>>>,
    /// Paths whose directories were not listed: those outside the project, and see `probe`.
    probes: Memo<OsString, Kind>,
    /// Files with the same content there are not parsed again.
    sibling: Option<Snapshot>,
    survey: OnceLock<Survey>,
    ignore_rules: OnceLock<git::IgnoreRules>,
    checkout: OnceLock<Option<git::Checkout>>,
}

/// Where a snapshot's bytes come from. Paths are normalized; links are followed.
pub trait Store: Send + Sync {
    fn kind(&self, path: &Path) -> Kind;
    fn list(&self, directory: &Path) -> std::io::Result<Vec<Entry>>;
    fn read(&self, path: &Path) -> std::io::Result<Contents>;
    /// Whether the file is known to have these contents, where that is cheaper than reading it.
    fn holds(&self, _path: &Path, _contents: &Contents) -> bool {
        false
    }
    /// Equal stamps promise equal contents. `None` promises nothing.
    fn stamp(&self, path: &Path) -> Option<u64>;
    /// With the stamp from before the reading.
    fn read_stamped(&self, path: &Path) -> (Option<u64>, std::io::Result<Contents>) {
        (self.stamp(path), self.read(path))
    }
    /// The places on disk that can give this path.
    fn on_disk(&self, path: &Path) -> Vec<PathBuf>;

    /// The place on the disk that this path is read from, with all links followed. `None` if it is
    /// missing, or comes from git's objects.
    fn real_place(&self, _path: &Path) -> Option<PathBuf> {
        None
    }

    fn confinement(&self) -> Option<&Confinement> {
        None
    }
}

#[derive(Clone, PartialEq, Eq)]
pub struct Contents {
    pub bytes: Arc<[u8]>,
    pub is_executable: bool,
}

#[derive(Clone)]
struct Stamped<T> {
    stamp: Option<u64>,
    value: T,
}

type Parse = Arc<OnceLock<Box<dyn Any + Send + Sync>>>;

struct File {
    source: Source,
    contents: Result<Contents>,
    parses: Mutex<Vec<(&'static str, Parse)>>,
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
        let inner = Inner::new(self.0.root.clone(), store, self.0.server_paths.clone());
        Inner { sibling: Some(self.clone()), ..inner }.into()
    }

    /// The same store under other `--map` options. Nothing counts as read yet.
    pub fn with_server_paths(&self, server_paths: ServerPaths) -> Self {
        let inner = Inner::new(self.0.root.clone(), self.0.store.clone(), server_paths);
        Inner { sibling: self.0.sibling.clone(), ..inner }.into()
    }

    /// The working tree, also when this is a git revision. Passwords and keys are read there: they
    /// belong to the user, and to no revision.
    pub fn working_tree(&self) -> &Snapshot {
        self.0.sibling.as_ref().map_or(self, Snapshot::working_tree)
    }

    pub fn root(&self) -> &Path {
        &self.0.root
    }

    pub fn store(&self) -> &Arc<dyn Store> {
        &self.0.store
    }

    /// The one spelling of a path: without `.` and `..`, and relative if it is in the project.
    /// The project directory itself is the empty path.
    pub fn relative(&self, path: impl AsRef<Path>) -> PathBuf {
        self.spelled(path.as_ref()).into_owned()
    }

    fn spelled<'a>(&self, path: &'a Path) -> Cow<'a, Path> {
        paths::relative(&self.0.root, path)
    }

    pub fn absolute(&self, path: impl AsRef<Path>) -> PathBuf {
        normalize(&self.0.root.join(path))
    }

    /// Whether the path stays in the project directory, also when the disk's links are followed.
    pub fn is_inside(&self, path: &Path) -> bool {
        let leads_inside =
            |place: &Path| match place.ancestors().find(|above| above.symlink_metadata().is_ok()) {
                Some(existing) => {
                    existing.canonicalize().is_ok_and(|real| real.starts_with(&self.0.root))
                }
                None => false,
            };
        let (tidy, as_written) = (self.absolute(path), self.0.root.join(path));
        self.relative(path).is_relative()
            && leads_inside(&tidy)
            && (tidy == as_written || leads_inside(&as_written))
    }

    /// Whether anyone may write to the project directory.
    pub fn is_world_writable(&self) -> bool {
        self.0
            .root
            .metadata()
            .is_ok_and(|found| std::os::unix::fs::MetadataExt::mode(&found) & 0o002 != 0)
    }

    /// The name under which this path is shown.
    pub fn source(&self, path: impl AsRef<Path>) -> Source {
        let path = self.spelled(path.as_ref());
        let name =
            if path.as_os_str().is_empty() { ".".into() } else { paths::text(path.as_os_str()) };
        self.0
            .remote
            .as_ref()
            .map_or_else(|| Source::file(&name), |label| Source::remote(&format!("{label}:{name}")))
    }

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
        self.0.probes.get_or_make(path.as_os_str(), || self.0.store.kind(&path))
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

    /// `None` if it is no directory that can be read. To test many names in one directory, keep
    /// the listing and ask it.
    pub fn list(&self, directory: impl AsRef<Path>) -> Option<Arc<Listing>> {
        self.listing(&self.spelled(directory.as_ref())).cloned()
    }

    fn listing(&self, spelled: &Path) -> Option<&Arc<Listing>> {
        self.0
            .listings
            .find_or_make(spelled.as_os_str(), || self.0.load_listing(spelled))
            .value
            .as_ref()
    }

    pub fn read(&self, path: impl AsRef<Path>) -> Result<Contents> {
        self.file(path.as_ref()).contents().cloned()
    }

    /// With the name under which the file is shown.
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
        let file = self.file(path.as_ref());
        let contents = file.contents()?;
        let slot = file.slot(format);
        let parsed = slot.get_or_init(|| Box::new(parse(&contents.bytes, file.source)));
        parsed.downcast_ref::<Result<T>>().expect("a format always parses to the same type").clone()
    }

    /// The files that were read so far, sorted.
    pub fn files_read(&self) -> Vec<PathBuf> {
        let mut paths: Vec<_> = self.0.files.iter().map(|(path, _)| PathBuf::from(path)).collect();
        paths.sort();
        paths
    }

    /// Whether the working tree's file passes `is_same`. Then both snapshots have it, and need not read it again.
    fn share_with_working_tree(
        &self,
        path: &Path,
        is_same: impl FnOnce(&Contents) -> bool,
    ) -> bool {
        let path = self.relative(path);
        let Some(other) = self.0.sibling.as_ref().filter(|_| !self.leaves_out(&path)) else {
            return false;
        };
        let file =
            other.0.files.get(path.as_os_str()).unwrap_or_else(|| other.load_file(&path, None));
        let Ok(contents) = &file.value.contents else { return false };
        let is_same = is_same(contents);
        if is_same && contents.bytes.len() <= MAX_UNASKED_BYTES {
            self.0
                .files
                .keep(path.clone().into(), Stamped { stamp: None, value: file.value.clone() });
            other.0.files.keep(path.into(), file);
        }
        is_same
    }

    fn file(&self, path: &Path) -> &File {
        let path = self.spelled(path);
        let load = || {
            let twin =
                self.0.sibling.as_ref().and_then(|sibling| sibling.0.files.get(path.as_os_str()));
            self.load_file(&path, twin.map(|twin| twin.value))
        };
        &self.0.files.find_or_make(path.as_os_str(), load).value
    }

    /// Reads a file from the store. If it equals `twin`, that is used, with all that was parsed.
    fn load_file(&self, path: &Path, twin: Option<Arc<File>>) -> Stamped<Arc<File>> {
        let is_held = |twin: &&Arc<File>| {
            twin.contents.as_ref().is_ok_and(|known| self.0.store.holds(path, known))
        };
        if let Some(twin) = twin.as_ref().filter(is_held) {
            return Stamped { stamp: self.0.store.stamp(path), value: twin.clone() };
        }
        let (stamp, contents) = self.0.store.read_stamped(path);
        let source = twin.as_ref().map_or_else(|| self.source(path), |twin| twin.source);
        let contents = match contents {
            Ok(contents) => {
                crate::log::file_read(path, contents.bytes.len());
                placeholder(&contents.bytes, source).map_or(Ok(contents), Err)
            }
            Err(error) => Err(unreadable(source, &error)),
        };
        let value = twin
            .filter(|twin| twin.contents == contents)
            .unwrap_or_else(|| Arc::new(File { source, contents, parses: Mutex::default() }));
        Stamped { stamp, value }
    }
}

impl From<Inner> for Snapshot {
    fn from(inner: Inner) -> Self {
        Self(Arc::new(inner), Surveying::Allowed)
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

impl File {
    fn contents(&self) -> Result<&Contents> {
        self.contents.as_ref().map_err(Diagnostic::clone)
    }

    fn slot(&self, format: &'static str) -> Parse {
        let mut parses = self.parses.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, slot)) = parses.iter().find(|(known, _)| *known == format) {
            return slot.clone();
        }
        let slot = Parse::default();
        parses.reserve_exact(1);
        parses.push((format, slot.clone()));
        slot
    }
}

fn unreadable(source: Source, error: &std::io::Error) -> Diagnostic {
    match error.get_ref().and_then(|cause| cause.downcast_ref::<confined::LeftOut>()) {
        Some(left_out) => left_out.of(source),
        None => {
            Diagnostic::at(source.whole(), format!("cannot be read: {}", disk::describe(error)))
        }
    }
}

/// The error for a file that only stands in for its contents: it is locked, or not fetched.
fn placeholder(bytes: &[u8], source: Source) -> Option<Diagnostic> {
    let (message, help) = if bytes.starts_with(b"\0GITCRYPT\0") {
        ("this file is locked by git-crypt", "run `git-crypt unlock`")
    } else if git::Pointer::parse(bytes).is_some() {
        ("this file is only a pointer of Git LFS", "run `git lfs pull`")
    } else {
        return None;
    };
    Some(Diagnostic::at(source.whole(), message).with_help(help).lacking(source))
}

/// `bytes` as text, or an error at the line of the first byte that is no UTF-8.
pub fn utf8(bytes: &[u8], source: Source) -> Result<&str> {
    std::str::from_utf8(bytes).map_err(|error| {
        let (good, bad) = bytes.split_at(error.valid_up_to());
        let line = good.iter().filter(|byte| **byte == b'\n').count() + 1;
        let message = match bytes {
            [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => "this file is saved as UTF-16".to_owned(),
            _ => {
                format!("the byte 0x{:02x} is not UTF-8; the file may be saved as Latin-1", bad[0])
            }
        };
        Diagnostic::at(source.line(line as u32), message).with_help("save it as UTF-8")
    })
}
