//! `group_vars` and `host_vars`: which files belong to a name. Each is listed at most once.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use super::files::{WalkLimit, extension};
use super::loader::{Loader, VarsFile};
use crate::diagnostic::{Diagnostic, Result};
use crate::project::{Kind, Listing, Memo, Snapshot};
use crate::value::{Source, Text};

/// The directory of an inventory source or a playbook, with its `group_vars` and `host_vars`.
/// Ansible calls it a `basedir`.
pub struct BaseDir {
    pub path: PathBuf,
    pub group_vars: VarsDir,
    pub host_vars: VarsDir,
}

/// A directory in which each name has a file of variables, or a directory of such files.
pub struct VarsDir {
    pub path: PathBuf,
    /// The endings to try after a name, in order.
    endings: Vec<String>,
    /// The endings of the files that are read inside a name's directory.
    inner_endings: Vec<String>,
    listing: OnceLock<Option<Arc<Listing>>>,
    /// The files of each group. Without this, `vars --all` runs 1.45 times as many instructions
    /// where 300 sets of groups share a `group_vars/all/` of 20 files.
    files_of_groups: Memo<Text, Result<Arc<FoundFiles>>>,
}

/// What a `VarsDir` has for one name.
#[derive(Default)]
pub struct FoundFiles {
    /// The files, weakest first.
    pub files: Vec<VarsFile>,
    /// A warning for each link that leads nowhere. Ansible passes over those without a word.
    pub dangling: Vec<Diagnostic>,
}

impl BaseDir {
    pub fn new(path: &Path, yaml_extensions: &[String]) -> Self {
        // The bare name is tried first.
        let mut endings = vec![""];
        endings.extend(yaml_extensions.iter().map(String::as_str));
        Self {
            path: path.to_owned(),
            group_vars: VarsDir::new(path.join("group_vars"), &endings),
            host_vars: VarsDir::new(path.join("host_vars"), &endings),
        }
    }
}

impl VarsDir {
    /// `extensions` are tried after a name in this order, and `""` stands for the bare name.
    pub fn new(path: PathBuf, extensions: &[&str]) -> Self {
        let mut endings = Vec::new();
        let mut inner_endings = Vec::new();
        for &ending in extensions {
            // Ansible adds the dot that an ending lacks after a name, but not inside a directory.
            if ending.is_empty() || ending.contains('.') {
                endings.push(ending.to_owned());
                inner_endings.push(ending.to_owned());
            } else {
                endings.push(format!(".{ending}"));
            }
        }
        Self {
            path,
            endings,
            inner_endings,
            listing: OnceLock::new(),
            files_of_groups: Memo::default(),
        }
    }

    /// Returns the file name without its ending, if that is one of the endings that are tried.
    pub fn stem<'a>(&self, file_name: &'a str) -> Option<&'a str> {
        let mut endings = self.endings.iter().filter(|ending| !ending.is_empty());
        endings.find_map(|ending| file_name.strip_suffix(ending.as_str()))
    }

    /// Reads the first spelling of the name that exists, or all files in it if it is a directory.
    /// This follows Ansible's `find_vars_files`.
    pub fn load(&self, name: &str, loader: &Loader) -> Result<FoundFiles> {
        let mut found = FoundFiles::default();
        let files = loader.files();
        // There may be a file for each host, so for one host a few probes are quicker than a
        // listing.
        let is_probed = name.contains('/') || loader.is_asked_about(name);
        let listing = if is_probed { None } else { self.listing(files) };
        let is_there = if is_probed { files.is_dir(&self.path) } else { listing.is_some() };
        if !is_there || name.starts_with('/') {
            if files.kind(&self.path) == Kind::Dangling {
                found.dangling.push(dangling_link_warning(files.source(&self.path)));
            }
            return Ok(found);
        }
        let mut spelling = name.to_owned();
        for ending in &self.endings {
            spelling.replace_range(name.len().., ending);
            let path = || self.path.join(&spelling);
            match listing.map_or_else(|| files.probe(path()), |listing| listing.kind(&spelling)) {
                Kind::Missing => continue,
                Kind::Dangling => {
                    found.dangling.push(dangling_link_warning(files.source(path())));
                    continue;
                }
                Kind::Directory => {
                    self.walk(&path(), 0, &mut WalkLimit::default(), loader, &mut found)?;
                }
                Kind::File | Kind::Special => found.files.push(loader.variables(&path())?),
            }
            break;
        }
        Ok(found)
    }

    /// Like `load`, but keeps the result, since many hosts ask for the same group.
    pub fn load_group(&self, name: &Text, loader: &Loader) -> Result<Arc<FoundFiles>> {
        self.files_of_groups.get_or_make(name, || self.load(name, loader).map(Arc::new))
    }

    /// Returns the file to create for a name that has none, if Ansible would read one.
    pub fn new_file(&self, name: &str, files: &Snapshot) -> Option<Source> {
        // A name that starts with a slash is the path of a chroot, for which Ansible reads no file.
        if name.starts_with('/') || files.is_file(&self.path) {
            return None;
        }
        let mut spellings =
            self.endings.iter().map(|ending| self.path.join(format!("{name}{ending}")));
        let path = match spellings.find(|path| files.is_dir(path)) {
            Some(directory) => directory.join(format!("main{}", first_ending(&self.inner_endings))),
            None => self.path.join(format!("{name}{}", first_ending(&self.endings))),
        };
        Some(files.source(path))
    }

    /// Lists the names that have a file or a directory here.
    pub fn names(&self, files: &Snapshot) -> Vec<String> {
        let entries = self.listing(files).into_iter().flat_map(Listing::entries);
        let names = entries.filter(|entry| !entry.name.starts_with('.')).filter_map(|entry| {
            let is_bare = entry.kind == Kind::Directory || !entry.name.contains(['.', '~']);
            self.stem(&entry.name).or(is_bare.then_some(&entry.name))
        });
        names.map(str::to_owned).collect()
    }

    /// Returns the names whose variables a change at `path` could alter, or `None` if the path is
    /// not in this directory.
    pub fn names_at(&self, path: &Path) -> Option<Vec<String>> {
        let inside =
            path.strip_prefix(&self.path).ok().filter(|inside| !inside.as_os_str().is_empty())?;
        let mut names = Vec::new();
        // A name may have slashes in it, so each directory on the way could be the end of one.
        for spelling in inside.ancestors().map(Path::to_string_lossy) {
            let stems = self.endings.iter().filter_map(|end| spelling.strip_suffix(end.as_str()));
            names.extend(stems.map(str::to_owned));
        }
        Some(names)
    }

    /// Whether there is a link anywhere in the directory. Through a link, one name's file can be
    /// another's too.
    pub fn has_links(&self, files: &Snapshot) -> bool {
        let mut waiting = vec![self.path.clone()];
        while let Some(directory) = waiting.pop() {
            for entry in files.list(&directory).iter().flat_map(|listing| listing.entries()) {
                if entry.is_link {
                    return true;
                }
                if entry.kind == Kind::Directory {
                    waiting.push(directory.join(entry.name.as_str()));
                }
            }
        }
        false
    }

    fn listing(&self, files: &Snapshot) -> Option<&Listing> {
        self.listing.get_or_init(|| files.list(&self.path)).as_deref()
    }

    /// Reads the files below a name's directory, in the order of their names.
    fn walk(
        &self,
        directory: &Path,
        depth: usize,
        limit: &mut WalkLimit,
        loader: &Loader,
        found: &mut FoundFiles,
    ) -> Result<()> {
        let source = loader.files().source(directory);
        limit.enter(source, depth)?;
        let listing = loader
            .files()
            .list(directory)
            .ok_or_else(|| Diagnostic::at(source.whole(), "cannot be listed"))?;
        for entry in listing.entries() {
            if entry.name.starts_with('.') || entry.name.ends_with('~') {
                continue;
            }
            let path = directory.join(entry.name.as_str());
            let ending = extension(&path);
            match entry.kind {
                Kind::Directory if ending.is_empty() => {
                    self.walk(&path, depth + 1, limit, loader, found)?;
                }
                _ if !self.inner_endings.iter().any(|known| known == ending) => {}
                Kind::File => found.files.push(loader.variables(&path)?),
                Kind::Dangling => {
                    found.dangling.push(dangling_link_warning(loader.files().source(&path)));
                }
                _ => {}
            }
        }
        Ok(())
    }
}

fn first_ending(endings: &[String]) -> &str {
    endings.iter().find(|ending| !ending.is_empty()).map_or("", String::as_str)
}

fn dangling_link_warning(link: Source) -> Diagnostic {
    Diagnostic::at(link.whole(), "this link leads nowhere, so a weaker value may win in its stead")
        .lacking(link)
}
