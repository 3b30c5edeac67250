//! `group_vars` and `host_vars`: which files belong to a name. Each is listed at most once.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use super::config::Config;
use super::loader::{Loader, VarsFile};
use crate::diagnostic::{Diagnostic, Result};
use crate::project::{Kind, Listing, Memo, Snapshot};
use crate::value::{Source, Text};

/// How deep, and through how many directories, one walk goes. Only a loop of links gets that far.
const MAX_WALK_DEPTH: usize = 24;
const MAX_WALK_DIRECTORIES: usize = 10_000;

/// The two directories beside one inventory source or playbook.
pub struct Beside {
    pub directory: PathBuf,
    pub group_vars: VarsDir,
    pub host_vars: VarsDir,
}

/// Sources and plays in one directory share what was read there.
#[derive(Default)]
pub struct Besides(Memo<PathBuf, Arc<Beside>>);

pub struct VarsDir {
    pub path: PathBuf,
    /// The endings to try, in order.
    endings: Vec<String>,
    /// The endings of the files that are read inside a name's directory.
    inner_endings: Vec<String>,
    listing: OnceLock<Option<Arc<Listing>>>,
    shared: Memo<Text, Result<Arc<Found>>>,
}

/// One name's files, weakest first.
#[derive(Default)]
pub struct Found {
    pub files: Vec<VarsFile>,
    /// Links that Ansible passes over without a word, because they lead nowhere.
    pub dangling: Vec<Diagnostic>,
}

#[derive(Default)]
pub struct WalkLimit(usize);

impl Besides {
    pub fn of(&self, directory: &Path, config: &Config) -> Arc<Beside> {
        self.0.get_or_make(&directory.to_owned(), || Beside::new(directory, config).into())
    }
}

impl Beside {
    fn new(directory: &Path, config: &Config) -> Self {
        let endings: Vec<String> =
            [String::new()].into_iter().chain(config.yaml_extensions.clone()).collect();
        Self {
            directory: directory.to_owned(),
            group_vars: VarsDir::new(directory.join("group_vars"), &endings),
            host_vars: VarsDir::new(directory.join("host_vars"), &endings),
        }
    }
}

impl VarsDir {
    /// Ansible adds the dot that an ending lacks after a name, but not inside a name's directory.
    pub fn new(path: PathBuf, written: &[impl AsRef<str>]) -> Self {
        let mut endings = Vec::new();
        let mut inner_endings = Vec::new();
        for ending in written.iter().map(AsRef::as_ref) {
            if ending.is_empty() || ending.contains('.') {
                endings.push(ending.to_owned());
                inner_endings.push(ending.to_owned());
            } else {
                endings.push(format!(".{ending}"));
            }
        }
        Self { path, endings, inner_endings, listing: OnceLock::new(), shared: Memo::default() }
    }

    /// The name without its ending, if that is one of those that are tried.
    pub fn stem<'a>(&self, file_name: &'a str) -> Option<&'a str> {
        let mut endings = self.endings.iter().filter(|ending| !ending.is_empty());
        endings.find_map(|ending| file_name.strip_suffix(ending.as_str()))
    }

    /// The first spelling of the name that exists, or the files in it if that is a directory.
    pub fn load(&self, name: &str, loader: &Loader) -> Result<Found> {
        let mut found = Found::default();
        let files = &loader.files;
        // There may be a file for each host, and listing them does not pay for one.
        let is_probed = name.contains('/') || loader.asked.iter().any(|asked| asked == name);
        let listing = if is_probed { None } else { self.listing(files) };
        let is_there = if is_probed { files.is_dir(&self.path) } else { listing.is_some() };
        if !is_there || name.starts_with('/') {
            if files.kind(&self.path) == Kind::Dangling {
                found.dangling.push(dangling(files.source(&self.path)));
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
                    found.dangling.push(dangling(files.source(path())));
                    continue;
                }
                Kind::Directory => {
                    self.walk(&path(), 0, &mut WalkLimit::default(), loader, &mut found)?
                }
                Kind::File | Kind::Special => found.files.push(loader.variables(&path())?),
            }
            break;
        }
        Ok(found)
    }

    /// Like `load`, for a name that many hosts ask for.
    pub fn load_shared(&self, name: &Text, loader: &Loader) -> Result<Arc<Found>> {
        self.shared.get_or_make(name, || self.load(name, loader).map(Arc::new))
    }

    /// The file to create for a name that has none, if Ansible would read one.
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

    /// The names that have a file or a directory here.
    pub fn names(&self, files: &Snapshot) -> Vec<String> {
        let entries = self.listing(files).into_iter().flat_map(Listing::entries);
        let names = entries.filter(|entry| !entry.name.starts_with('.')).filter_map(|entry| {
            let is_bare = entry.kind == Kind::Directory || !entry.name.contains(['.', '~']);
            self.stem(&entry.name).or(is_bare.then_some(&entry.name))
        });
        names.map(str::to_owned).collect()
    }

    /// The names whose variables a change at `path` could alter; `None` if it is not in here.
    pub fn names_at(&self, path: &Path) -> Option<Vec<String>> {
        let inside =
            path.strip_prefix(&self.path).ok().filter(|inside| !inside.as_os_str().is_empty())?;
        let spellings = inside.ancestors().map(Path::to_string_lossy);
        let names = spellings.flat_map(|spelling| {
            let names =
                self.endings.iter().filter_map(|ending| spelling.strip_suffix(ending.as_str()));
            names.map(str::to_owned).collect::<Vec<_>>()
        });
        Some(names.collect())
    }

    /// Through a link, one name's file can be another's too.
    pub fn has_links(&self, files: &Snapshot) -> bool {
        let mut waiting = vec![self.path.clone()];
        while let Some(directory) = waiting.pop() {
            for entry in files.list(&directory).iter().flat_map(|listing| listing.entries()) {
                if entry.is_link {
                    return true;
                }
                waiting.extend(
                    (entry.kind == Kind::Directory).then(|| directory.join(entry.name.as_str())),
                );
            }
        }
        false
    }

    fn listing(&self, files: &Snapshot) -> Option<&Listing> {
        self.listing.get_or_init(|| files.list(&self.path)).as_deref()
    }

    fn walk(
        &self,
        directory: &Path,
        depth: usize,
        limit: &mut WalkLimit,
        loader: &Loader,
        found: &mut Found,
    ) -> Result<()> {
        let source = loader.files.source(directory);
        limit.enter(source, depth)?;
        let listing = loader
            .files
            .list(directory)
            .ok_or_else(|| Diagnostic::at(source.whole(), "cannot be listed"))?;
        for entry in listing
            .entries()
            .iter()
            .filter(|entry| !entry.name.starts_with('.') && !entry.name.ends_with('~'))
        {
            let path = directory.join(entry.name.as_str());
            let ending = extension(&path);
            match entry.kind {
                Kind::Directory if ending.is_empty() => {
                    self.walk(&path, depth + 1, limit, loader, found)?
                }
                _ if !self.inner_endings.iter().any(|known| known == ending) => {}
                Kind::File => found.files.push(loader.variables(&path)?),
                Kind::Dangling => found.dangling.push(dangling(loader.files.source(&path))),
                _ => {}
            }
        }
        Ok(())
    }
}

impl WalkLimit {
    pub fn enter(&mut self, directory: Source, depth: usize) -> Result<()> {
        self.0 += 1;
        if depth <= MAX_WALK_DEPTH && self.0 <= MAX_WALK_DIRECTORIES {
            return Ok(());
        }
        let message = format!(
            "directories go past the limit of {MAX_WALK_DEPTH} levels or {MAX_WALK_DIRECTORIES} in all"
        );
        Err(Diagnostic::at(directory.whole(), message)
            .with_help("a link here probably leads back to a directory above it")
            .cannot_know())
    }
}

fn first_ending(endings: &[String]) -> &str {
    endings.iter().find(|ending| !ending.is_empty()).map_or("", String::as_str)
}

/// With its dot; empty if there is none.
pub fn extension(path: &Path) -> &str {
    let name =
        path.file_name().and_then(|name| name.to_str()).unwrap_or_default().trim_start_matches('.');
    name.rfind('.').map_or("", |dot| &name[dot..])
}

fn dangling(link: Source) -> Diagnostic {
    Diagnostic::at(link.whole(), "this link leads nowhere, so a weaker value may win in its stead")
        .lacking(link)
}
