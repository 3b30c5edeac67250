//! What git knows about a working tree: which files it tracks, ignores, filters or leaves out.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use super::{IgnoreRules, Repository};
use crate::diagnostic::Result;

/// A working tree and git's index of it. All paths that its methods take and give are absolute,
/// with their links followed.
pub struct Checkout {
    repository: Arc<Repository>,
    rules: IgnoreRules,
    /// The tracked files, relative to the top and in byte order, as git lists them.
    tracked: Vec<Box<[u8]>>,
    /// The files that a sparse checkout does not put on the disk.
    skipped: BTreeSet<PathBuf>,
    filtered: foldhash::HashMap<PathBuf, Filter>,
    submodules: Vec<Submodule>,
}

/// A filter makes a file on the disk differ from what git stores.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Filter {
    /// git stores a pointer to the contents.
    LargeFile,
    /// git stores ciphertext (git-crypt, transcrypt, git-agecrypt, sops).
    Encryption,
}

struct Submodule {
    directory: PathBuf,
    /// `None` if it is not checked out.
    checkout: OnceLock<Option<Checkout>>,
}

impl Checkout {
    pub fn of(repository: Arc<Repository>) -> Result<Self> {
        let top = repository.top();
        let index = repository.start(&["ls-files", "-z", "-t", "--stage"])?.output()?;

        let mut tracked: Vec<Box<[u8]>> = Vec::new();
        let mut skipped = BTreeSet::new();
        let mut submodules = Vec::new();
        // Each record is `TAG MODE ID STAGE\tPATH`. The tag `S` is for a skipped file, and the mode
        // 160000 for a submodule.
        for record in index.split(|byte| *byte == 0) {
            let Some(tab) = record.iter().position(|byte| *byte == b'\t') else { continue };
            let name = &record[tab + 1..];
            let place = || top.join(OsStr::from_bytes(name));
            if record.starts_with(b"S") {
                skipped.insert(place());
            }
            if record[1..].starts_with(b" 160000") {
                submodules.push(Submodule { directory: place(), checkout: OnceLock::new() });
            }
            tracked.push(name.into());
        }
        let has_attributes = tracked.iter().any(|name| name.ends_with(b".gitattributes"))
            || top.join(".gitattributes").exists()
            || repository.git_directory().join("info/attributes").exists();
        let filtered = if has_attributes {
            filtered_files(&repository)?
        } else {
            foldhash::HashMap::default()
        };
        let rules = IgnoreRules::below(top);
        Ok(Self { repository, rules, tracked, skipped, filtered, submodules })
    }

    /// The checkout that a directory lies in, if any. Where git is not installed or distrusts the
    /// repository, nothing counts as tracked, which errs towards leaving files out.
    pub fn around(directory: &Path) -> Result<Option<Self>> {
        let Some(top) = super::top_above(directory) else { return Ok(None) };
        match Repository::around(directory).and_then(|repository| Self::of(Arc::new(repository))) {
            Ok(checkout) => Ok(Some(checkout)),
            // Only git can tell which files git-crypt has unlocked.
            Err(error) if top.join(".git/git-crypt").exists() => Err(error),
            Err(_) => Ok(Some(Self {
                repository: Arc::new(Repository::at(top)),
                rules: IgnoreRules::below(top),
                tracked: Vec::new(),
                skipped: BTreeSet::new(),
                filtered: foldhash::HashMap::default(),
                submodules: Vec::new(),
            })),
        }
    }

    pub fn repository(&self) -> &Arc<Repository> {
        &self.repository
    }

    pub fn skipped(&self) -> &BTreeSet<PathBuf> {
        &self.skipped
    }

    /// Whether no file is skipped or filtered, so that the disk differs from git only by edits.
    pub fn is_plain(&self) -> bool {
        self.skipped.is_empty() && self.filtered.is_empty()
    }

    /// Whether git ignores this place, or it is a directory that holds something ignored.
    pub fn holds_ignored(&self, place: &Path) -> bool {
        if self.ignored_from(place).is_some() {
            return true;
        }
        if place.ends_with(".git") || !place.symlink_metadata().is_ok_and(|found| found.is_dir()) {
            return false;
        }
        let Ok(entries) = std::fs::read_dir(place) else { return false };
        entries.flatten().any(|entry| self.holds_ignored(&entry.path()))
    }

    /// Whether git tracks this file, or anything below this directory.
    pub fn tracks(&self, place: &Path) -> bool {
        let owner = self.owner(place);
        let Ok(inside) = place.strip_prefix(owner.repository.top()) else { return false };
        let name = inside.as_os_str().as_bytes();
        let first_from =
            |start: &[u8]| owner.tracked.get(owner.tracked.partition_point(|file| **file < *start));
        let directory = [name, b"/"].concat();
        name.is_empty()
            || first_from(name).is_some_and(|file| **file == *name)
            || first_from(&directory).is_some_and(|file| file.starts_with(&directory))
    }

    /// If git ignores this place: the place itself, or the directory above it, that a rule names.
    pub fn ignored_from(&self, place: &Path) -> Option<PathBuf> {
        self.owner(place).rules.first_match(place).filter(|_| !self.tracks(place))
    }

    pub fn filter(&self, file: &Path) -> Option<Filter> {
        self.owner(file).filtered.get(file).copied()
    }

    /// The checkout that the place belongs to: this one, or that of a submodule.
    fn owner(&self, place: &Path) -> &Self {
        let holds_it = |submodule: &&Submodule| {
            place.starts_with(&submodule.directory) && place != submodule.directory
        };
        let Some(submodule) = self.submodules.iter().find(holds_it) else { return self };
        let open = || {
            let repository = Repository::around(&submodule.directory).ok()?;
            // Around a submodule that is not checked out, git finds the outer repository.
            if repository.top() != submodule.directory {
                return None;
            }
            Self::of(Arc::new(repository)).ok()
        };
        submodule.checkout.get_or_init(open).as_ref().map_or(self, |checkout| checkout.owner(place))
    }
}

/// The files that have a filter. None of these commands runs one: they only read the attributes.
fn filtered_files(repository: &Repository) -> Result<foldhash::HashMap<PathBuf, Filter>> {
    let mut filtered = foldhash::HashMap::default();
    let untracked = repository.start(&["ls-files", "-z", "--others", "--exclude-standard"])?;
    // The tracked files, without those whose `filter` attribute is unspecified.
    let mut names = repository.start(&["ls-files", "-z", ":(exclude,attr:!filter)"])?.output()?;
    names.extend(untracked.output()?);
    if names.is_empty() {
        return Ok(filtered);
    }
    let attributes =
        repository.start(&["check-attr", "-z", "--stdin", "filter"])?.output_for(names)?;
    let fields: Vec<&[u8]> = attributes.split(|byte| *byte == 0).collect();
    for [name, _, driver] in fields.as_chunks().0 {
        let driver = String::from_utf8_lossy(driver).to_lowercase();
        let filter = if driver == "lfs" {
            Filter::LargeFile
        } else if ["crypt", "secret", "sops", "gpg", "vault"]
            .iter()
            .any(|word| driver.contains(word))
        {
            Filter::Encryption
        } else {
            continue;
        };
        filtered.insert(repository.top().join(OsStr::from_bytes(name)), filter);
    }
    Ok(filtered)
}
