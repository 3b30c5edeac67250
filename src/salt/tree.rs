//! A pillar tree: environments, their roots, and the files that SLS names stand for.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use indexmap::IndexMap;

use super::compile::Sls;
use super::fleet::ANY_ID;
use super::near_miss;
use super::render::{Imports, Template};
use super::top::Tops;
use crate::diagnostic::Diagnostic;
use crate::format::glob::{Glob, has_wildcards};
use crate::project::{Kind, Memo, Snapshot};
use crate::value::{Source, Text};

/// How many directories one glob may come to through links, which can lead round in loops.
const MAX_LINKED_DIRECTORIES: usize = 2000;

/// It remembers what was found, parsed and rendered, so minions should share one.
pub struct Tree {
    /// In the order of `pillar_roots`.
    environments: IndexMap<Text, Environment>,
}

pub struct Environment {
    pub name: Text,
    pub roots: Vec<Root>,
    pub(super) tops: Tops,
    pub(super) imports: Imports,
    by_name: Memo<Text, Arc<Template<Sls>>>,
    by_glob: Memo<Text, Arc<[Text]>>,
    /// The files that were found for another use than as an SLS: top files and imports.
    consulted: Memo<Source, ()>,
    /// The paths that were looked for under the id that stands for any minion.
    per_minion: Memo<String, ()>,
    /// Set once a glob has been cut short.
    pub(super) overgrown: OnceLock<Diagnostic>,
}

/// A directory of any snapshot.
#[derive(Clone)]
pub struct Root {
    pub files: Snapshot,
    pub directory: PathBuf,
    /// The path at which its files appear in the environment; as a rule empty.
    pub mountpoint: PathBuf,
    /// The glob in `pillar_roots` that found it.
    pub glob: Option<Text>,
}

/// A file of an environment.
#[derive(Clone)]
pub struct File {
    pub files: Snapshot,
    pub path: PathBuf,
    /// Its path in the environment: `users/init.sls`.
    pub name: String,
    pub source: Source,
    /// Why the master may read another file in its stead.
    pub doubt: Option<Diagnostic>,
}

impl Tree {
    /// An environment that comes again gains further roots.
    pub fn new(roots: impl IntoIterator<Item = (Text, Vec<Root>)>) -> Self {
        let mut environments: IndexMap<Text, Environment> = IndexMap::new();
        // Salt always knows `base`, and looks there first.
        for (name, roots) in [("base".into(), Vec::new())].into_iter().chain(roots) {
            let empty = Environment {
                name: Text::clone(&name),
                roots: Vec::new(),
                tops: Tops::default(),
                imports: Imports::default(),
                by_name: Memo::default(),
                by_glob: Memo::default(),
                consulted: Memo::default(),
                per_minion: Memo::default(),
                overgrown: OnceLock::new(),
            };
            environments.entry(name).or_insert(empty).roots.extend(roots);
        }
        Self { environments }
    }

    pub fn environment(&self, name: &str) -> Option<&Environment> {
        self.environments.get(name)
    }

    pub fn environments(&self) -> impl Iterator<Item = &Environment> {
        self.environments.values()
    }
}

impl Root {
    pub fn new(files: &Snapshot, directory: impl Into<PathBuf>) -> Self {
        Self {
            files: files.clone(),
            directory: directory.into(),
            mountpoint: PathBuf::new(),
            glob: None,
        }
    }

    /// What lies at a path of the environment, and where; or the link on the way that leads nowhere.
    fn probe(&self, name: &str) -> (Kind, PathBuf) {
        let mut path = self.directory.clone();
        let Ok(inside) = Path::new(name).strip_prefix(&self.mountpoint) else {
            return (Kind::Missing, path);
        };
        let mut kind = Kind::Directory;
        for step in inside {
            if kind != Kind::Directory {
                return (if kind == Kind::Dangling { kind } else { Kind::Missing }, path);
            }
            path.push(step);
            kind = self.files.kind(&path);
        }
        (kind, path)
    }
}

impl Environment {
    pub fn sls(&self, name: &Text) -> Result<Arc<Template<Sls>>, Option<Source>> {
        if let Some(known) = self.by_name.get(name) {
            return Ok(known);
        }
        Ok(self
            .by_name
            .keep(name.clone(), Arc::new(Template::new(self.sls_file(name)?, name.clone())))
            .clone())
    }

    /// The file of the SLS `a.b`: `a/b.sls` in any root, failing that `a/b/init.sls`.
    pub fn sls_file(&self, name: &str) -> Result<File, Option<Source>> {
        let stem = name.replace('.', "/");
        self.first_of(&[format!("{stem}.sls"), format!("{stem}/init.sls")])
    }

    /// The file at this path in the first root that has it. The error is a link in the way that
    /// leads nowhere, if there is one.
    pub fn file(&self, name: &str) -> Result<File, Option<Source>> {
        self.first_of(&[name.to_owned()]).inspect(|file| self.consult(file))
    }

    pub(super) fn consult(&self, file: &File) {
        self.consulted.get_or_make(&file.source, || ());
    }

    /// Whether any minion so far has used this file otherwise than as an SLS.
    pub fn has_consulted(&self, file: Source) -> bool {
        self.consulted.get(&file).is_some()
    }

    fn first_of(&self, names: &[String]) -> Result<File, Option<Source>> {
        let mut dangling = None;
        for name in names
            .iter()
            .filter(|name| !name.starts_with('/') && !name.split('/').any(|step| step == ".."))
        {
            if name.contains(ANY_ID) {
                self.per_minion.get_or_make(name, || ());
            }
            for root in &self.roots {
                match root.probe(name) {
                    (Kind::File, path) => {
                        let (files, source) = (root.files.clone(), root.files.source(&path));
                        let doubt =
                            dangling.map(dangling_link).or_else(|| self.rival(root, name, source));
                        return Ok(File { files, path, name: name.clone(), source, doubt });
                    }
                    (Kind::Dangling, path) => {
                        dangling = dangling.or_else(|| Some(root.files.source(path)))
                    }
                    _ => {}
                }
            }
        }
        Err(dangling)
    }

    /// A gap if another match of the root's glob has the file too.
    fn rival(&self, root: &Root, name: &str, file: Source) -> Option<Diagnostic> {
        let glob = root.glob.as_ref()?;
        let others = self
            .roots
            .iter()
            .filter(|other| other.glob == root.glob && other.directory != root.directory);
        let (_, path) =
            others.map(|other| other.probe(name)).find(|(kind, _)| *kind == Kind::File)?;
        let rival = root.files.source(path);
        let message = format!(
            "Salt may read {rival} in its stead, since it takes the roots {glob} in no fixed order"
        );
        Some(Diagnostic::at(file.whole(), message).cannot_know())
    }

    /// A file in some root that was surely meant to be the one at this path.
    pub fn near_miss(&self, name: &str) -> Option<Source> {
        self.roots.iter().find_map(|root| {
            Some(root.files.source(near_miss::of(&root.files, &root.directory.join(name))?))
        })
    }

    /// Adds to what is said of a missing SLS the file that was meant, if there is one.
    pub fn with_near_miss(&self, absent: Diagnostic, sls: &str) -> Diagnostic {
        let stem = sls.replace('.', "/");
        let names = [format!("{stem}.sls"), format!("{stem}/init.sls")];
        match names.iter().find_map(|name| Some((name, self.near_miss(name)?))) {
            Some((name, file)) => {
                absent.with_help(format!("Salt looks for {name}, and never reads {file}"))
            }
            None => absent,
        }
    }

    /// Globs for the files that templates have picked by the id of the minion that stands for any.
    pub fn per_minion_globs(&self) -> Vec<String> {
        self.per_minion.iter().map(|(name, ())| name.replace(ANY_ID, "*")).collect()
    }

    /// The path in the environment of a file that lies in one of its roots.
    pub fn name_of(&self, path: &Path) -> Option<String> {
        let inside = self.roots.iter().find_map(|root| path.strip_prefix(&root.directory).ok());
        inside.map(|name| name.to_string_lossy().into_owned())
    }

    /// Where a missing SLS file would be made.
    pub fn place_of(&self, name: &str) -> Option<Source> {
        self.place_of_file(&format!("{}.sls", name.replace('.', "/")))
    }

    pub fn place_of_file(&self, name: &str) -> Option<Source> {
        let root = self.roots.first()?;
        Some(root.files.source(root.directory.join(name.trim_start_matches('/'))))
    }

    /// What a name in a top file stands for, if it is a glob that fits any file.
    pub fn globbed(&self, name: &Text) -> Option<Arc<[Text]>> {
        has_wildcards(name).then(|| self.names_matching(name)).filter(|names| !names.is_empty())
    }

    /// Those of the environment's dotted names that fit a name or a glob.
    pub fn available(&self, name: &Text) -> Vec<Text> {
        if has_wildcards(name) {
            return self.names_matching(name).to_vec();
        }
        let is_dotted =
            !name.contains('/') && !name.ends_with(".init") && !name.split('.').any(str::is_empty);
        if is_dotted && self.sls(name).is_ok() { vec![name.clone()] } else { Vec::new() }
    }

    /// The dotted names of the SLS files that fit a glob, sorted.
    pub fn names_matching(&self, pattern: &Text) -> Arc<[Text]> {
        self.by_glob.get_or_make(pattern, || {
            let (glob, start) =
                (Glob::new(pattern), pattern.split(['*', '?', '[']).next().unwrap_or_default());
            let mut names: Vec<Text> = self
                .roots
                .iter()
                .flat_map(|root| sls_names(root, start, &self.overgrown))
                .collect();
            names.retain(|name| glob.matches(name));
            names.sort();
            names.dedup();
            names.into()
        })
    }
}

/// The names in a root, less those in directories that cannot lead to one that begins with `start`.
fn sls_names(root: &Root, start: &str, overgrown: &OnceLock<Diagnostic>) -> Vec<Text> {
    let mounted: String =
        root.mountpoint.iter().map(|step| format!("{}.", step.to_string_lossy())).collect();
    let mut waiting = VecDeque::from([(root.directory.clone(), mounted, false)]);
    let (mut names, mut linked) = (Vec::new(), 0);
    while let Some((directory, prefix, is_linked)) = waiting.pop_front() {
        linked += usize::from(is_linked);
        if linked > MAX_LINKED_DIRECTORIES {
            let message =
                format!("links lead a glob past the limit of {MAX_LINKED_DIRECTORIES} directories");
            let cut = Diagnostic::at(root.files.source(&root.directory).whole(), message);
            overgrown.get_or_init(|| cut.with_help("does one lead round in a loop?").cannot_know());
            break;
        }
        let Some(listing) = root.files.list(&directory) else { continue };
        for entry in listing.entries() {
            if entry.kind == Kind::Directory {
                let inner = format!("{prefix}{}.", entry.name);
                if entry.name != ".git"
                    && (inner.starts_with(start)
                        || start.starts_with(&inner)
                        || inner.strip_suffix('.') == Some(start))
                {
                    waiting.push_back((
                        directory.join(entry.name.as_str()),
                        inner,
                        is_linked || entry.is_link,
                    ));
                }
            } else if let Some(parent) =
                prefix.strip_suffix('.').filter(|_| entry.name == "init.sls")
            {
                names.push(parent.into());
            } else if let Some(stem) = entry.name.strip_suffix(".sls") {
                names.push(format!("{prefix}{stem}").into());
            }
        }
    }
    names
}

pub fn dangling_link(link: Source) -> Diagnostic {
    Diagnostic::at(link.whole(), "this link leads nowhere, so Salt passes it over").lacking(link)
}
