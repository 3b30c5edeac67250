//! The working tree.

use std::ffi::OsString;
use std::fs::{self, FileType, Metadata};
use std::hash::BuildHasher;
use std::io::{self, IoSliceMut, Read};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use super::{Contents, Entry, Kind, MAX_FILE_BYTES, Memo, Store, paths};

/// File times are coarse: a file this young could be written again and keep its time.
const TOO_YOUNG_TO_STAMP: Duration = Duration::from_secs(2);
/// The stamp of a path at which there is nothing.
const MISSING_STAMP: u64 = 0;

pub struct Disk {
    root: PathBuf,
    /// Where each directory leads. It is never refreshed, since `real_place` is only asked within
    /// one run of a command. Without it, `diff` on 10,000 Hiera nodes takes 1.25 times as long.
    real_directories: Memo<OsString, Option<PathBuf>>,
}

impl Disk {
    pub fn new(root: &Path) -> Self {
        Self { root: root.to_owned(), real_directories: Memo::default() }
    }
}

impl Store for Disk {
    fn kind(&self, path: &Path) -> Kind {
        followed_kind(&self.root.join(path))
    }

    fn list(&self, directory: &Path) -> io::Result<Vec<Entry>> {
        let entries = fs::read_dir(self.root.join(directory))?.filter_map(|entry| {
            let entry = entry.ok()?;
            let file_type = entry.file_type().ok()?;
            let is_link = file_type.is_symlink();
            let kind = if is_link { followed_kind(&entry.path()) } else { kind(file_type) };
            Some(Entry { name: paths::text(&entry.file_name()).as_ref().into(), kind, is_link })
        });
        Ok(entries.collect())
    }

    fn read(&self, path: &Path) -> io::Result<Contents> {
        self.read_stamped(path).1
    }

    fn stamp(&self, path: &Path) -> Option<u64> {
        fs::metadata(self.root.join(path)).map_or(Some(MISSING_STAMP), |found| stamp(&found))
    }

    fn read_stamped(&self, path: &Path) -> (Option<u64>, io::Result<Contents>) {
        // Without O_NONBLOCK, opening a pipe would wait for a writer.
        let flags = rustix::fs::OFlags::NONBLOCK | rustix::fs::OFlags::NOCTTY;
        let file = fs::File::options()
            .read(true)
            .custom_flags(flags.bits() as i32)
            .open(self.root.join(path));
        match file.and_then(|file| Ok((file.metadata()?, file))) {
            Ok((metadata, file)) => (stamp(&metadata), contents(file, &metadata)),
            // The disk is not asked again: the stamp of a file that has come since would hide it.
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                (Some(MISSING_STAMP), Err(error))
            }
            Err(error) => (None, Err(error)),
        }
    }

    fn on_disk(&self, path: &Path) -> Vec<PathBuf> {
        vec![self.root.join(path)]
    }

    fn real_place(&self, path: &Path) -> Option<PathBuf> {
        let place = self.root.join(path);
        let is_link = place.symlink_metadata().ok()?.is_symlink();
        let Some((directory, name)) = place.parent().zip(place.file_name()).filter(|_| !is_link)
        else {
            return place.canonicalize().ok();
        };
        let directory = self
            .real_directories
            .find_or_make(directory.as_os_str(), || directory.canonicalize().ok());
        Some(directory.as_ref()?.join(name))
    }
}

fn contents(file: fs::File, metadata: &Metadata) -> io::Result<Contents> {
    match kind(metadata.file_type()) {
        Kind::File if metadata.len() > MAX_FILE_BYTES => Err(too_large()),
        Kind::File => Ok(Contents {
            bytes: read_to_end(file, metadata.len() as usize)?,
            is_executable: metadata.mode() & 0o111 != 0,
        }),
        Kind::Directory => Err(io::Error::other("it is a directory")),
        _ => Err(io::Error::other("it is a pipe, socket or device")),
    }
}

/// Takes one system call and no copy, if the file has the expected size.
fn read_to_end(mut file: fs::File, expected_size: usize) -> io::Result<Arc<[u8]>> {
    let mut bytes: Arc<[u8]> = std::iter::repeat_n(0, expected_size).collect();
    // With a byte to spare, one call both reads the file and shows that it ends there.
    let mut spare = [0];
    let mut buffers = [Arc::make_mut(&mut bytes), &mut spare].map(IoSliceMut::new);
    let count = file.read_vectored(&mut buffers)?;
    if count == expected_size {
        return Ok(bytes);
    }
    let mut all: Vec<u8> = bytes.iter().chain(&spare).take(count).copied().collect();
    file.take(MAX_FILE_BYTES).read_to_end(&mut all)?;
    Ok(all.into())
}

fn stamp(found: &Metadata) -> Option<u64> {
    let is_settled = found.modified().ok()?.elapsed().is_ok_and(|age| age > TOO_YOUNG_TO_STAMP);
    let facts = (found.ino(), found.len(), found.ctime(), found.ctime_nsec(), found.mtime_nsec());
    is_settled.then(|| foldhash::fast::FixedState::default().hash_one(facts))
}

fn followed_kind(path: &Path) -> Kind {
    match fs::metadata(path) {
        Ok(found) => kind(found.file_type()),
        Err(_) if path.is_symlink() => Kind::Dangling,
        Err(_) => Kind::Missing,
    }
}

fn kind(file_type: FileType) -> Kind {
    if file_type.is_file() {
        Kind::File
    } else if file_type.is_dir() {
        Kind::Directory
    } else {
        Kind::Special
    }
}

pub(super) fn too_large() -> io::Error {
    io::Error::other(format!("it is larger than the limit of {} MiB", MAX_FILE_BYTES >> 20))
}

/// The cause in words, without the error's number.
pub(super) fn describe(error: &io::Error) -> String {
    match error.kind() {
        io::ErrorKind::NotFound => "no such file".to_owned(),
        io::ErrorKind::PermissionDenied => "permission denied".to_owned(),
        _ => error.to_string(),
    }
}

#[cfg(test)]
#[cfg(target_os = "linux")]
mod tests {
    use super::*;

    /// This file claims to be empty, and so stands for one that grows while it is read.
    #[test]
    fn a_file_is_read_to_its_end_whatever_size_it_claims() {
        let path = Path::new("/proc/self/cmdline");
        assert_eq!(path.metadata().unwrap().len(), 0);
        assert_eq!(*Disk::new(Path::new("/")).read(path).unwrap().bytes, fs::read(path).unwrap());
    }
}
