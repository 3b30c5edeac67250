//! The rules of `.gitignore` files, read as they are needed.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use ignore::Match;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::project::{Kind, Memo};

/// Knows the rules, but not what is tracked: git does not ignore a file that it tracks, whatever
/// they say.
pub struct IgnoreRules {
    top: PathBuf,
    /// Each directory's rules, read once. Without this table, `check` on a Puppet control
    /// repository takes 12 to 28 times as long.
    directories: Memo<OsString, Directory>,
    /// `.git/info/exclude` and the user's own list, strongest first.
    general: OnceLock<[Gitignore; 2]>,
}

struct Directory {
    /// The directory itself, or the one above it, that a rule names.
    first_match: Option<PathBuf>,
    /// The lists of this directory and of those above it, nearest first, without the empty ones.
    lists: Vec<Arc<Gitignore>>,
}

impl IgnoreRules {
    /// `top` is the absolute path of the top of the working tree.
    pub fn below(top: &Path) -> Self {
        Self { top: top.to_owned(), directories: Memo::default(), general: OnceLock::new() }
    }

    /// The rules that hold in a directory, which need not be in a repository.
    pub fn around(directory: &Path) -> Self {
        Self::below(super::top_above(directory).unwrap_or(directory))
    }

    /// The highest of an absolute path and the directories above it that a rule names. The path
    /// need not exist.
    pub fn first_match(&self, place: &Path) -> Option<PathBuf> {
        let as_file = self.first_match_as(place, Kind::File);
        let as_directory = self.first_match_as(place, Kind::Directory);
        // Few rules tell the two apart, so the disk is seldom asked.
        let is_directory = || place.symlink_metadata().is_ok_and(|found| found.is_dir());
        if as_file != as_directory && is_directory() { as_directory } else { as_file }
    }

    fn first_match_as(&self, place: &Path, kind: Kind) -> Option<PathBuf> {
        let parent = place.parent().filter(|parent| parent.starts_with(&self.top))?;
        let Directory { first_match, lists } = self.directory(parent);
        if first_match.is_some() {
            return first_match.clone();
        }
        for rules in lists.iter().map(Arc::as_ref).chain(self.general()) {
            match rules.matched(place, kind == Kind::Directory) {
                Match::Ignore(_) => return Some(place.to_owned()),
                Match::Whitelist(_) => return None,
                Match::None => {}
            }
        }
        None
    }

    fn directory(&self, place: &Path) -> &Directory {
        self.directories.find_or_make(place.as_os_str(), || {
            let own = read(place, &place.join(".gitignore"));
            let mut lists = Vec::from_iter((!own.is_empty()).then(|| Arc::new(own)));
            if let Some(parent) = place.parent().filter(|parent| parent.starts_with(&self.top)) {
                lists.extend_from_slice(&self.directory(parent).lists);
            }
            Directory { first_match: self.first_match_as(place, Kind::Directory), lists }
        })
    }

    fn general(&self) -> &[Gitignore; 2] {
        self.general.get_or_init(|| {
            let of_user = GitignoreBuilder::new(&self.top).build_global().0;
            [read(&self.top, &self.top.join(".git/info/exclude")), of_user]
        })
    }
}

/// Reads the rules of `list`, which hold below `home`. As in git, a bad line is passed over, and a
/// list that is a link is not read.
fn read(home: &Path, list: &Path) -> Gitignore {
    if !list.symlink_metadata().is_ok_and(|found| found.is_file()) {
        return Gitignore::empty();
    }
    let text = std::fs::read(list).unwrap_or_default();
    let mut builder = GitignoreBuilder::new(home);
    for line in String::from_utf8_lossy(&text).trim_start_matches('\u{feff}').lines() {
        let _ = builder.add_line(None, line);
    }
    builder.build().unwrap_or_else(|_| Gitignore::empty())
}
