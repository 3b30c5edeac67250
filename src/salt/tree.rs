//! A tree of pillar or state files: environments, their roots, and the files that SLS names stand for.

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
use crate::fleet::check::text::files_below;
use crate::format::glob::{Glob, has_wildcards};
use crate::project::{Kind, Memo, Snapshot};
use crate::value::traced_text::Detail;
use crate::value::{Source, Text};

/// How many directories one glob may come to through links, which can lead round in loops.
const MAX_LINKED_DIRECTORIES: usize = 2000;

/// The environments of one pillar. It remembers what was found, parsed and rendered, so minions
/// should share one.
pub struct Tree {
    /// The environments in the order of `pillar_roots`.
    environments: IndexMap<Text, Environment>,
}

pub struct Environment {
    pub name: Text,
    pub roots: Vec<Root>,
    pub purpose: Purpose,
    pub(super) tops: Tops,
    pub(super) imports: Imports,
    /// The SLS files found so far, with their renderings. Without it, `diff` on 10,000 minions
    /// takes 3.1 times as long.
    by_name: Memo<Text, Arc<Template<Sls>>>,
    /// The names that fit each glob. Without it, `vars --all` takes 1.4 times the work where the
    /// top file has one glob for 20 files.
    by_glob: Memo<Text, Arc<[Text]>>,
    /// A record of the files that were found for another use than as an SLS: top files and imports.
    consulted: Memo<Source, ()>,
    /// A record of the paths that were looked for under the id that stands for any minion.
    per_minion: Memo<String, ()>,
    all_files: OnceLock<Vec<Text>>,
    /// The gap to report once a glob has been cut short.
    pub(super) glob_cut_short: OnceLock<Diagnostic>,
}

/// What the files of an environment are rendered for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// The master renders them.
    Pillar,
    /// The minion renders them, and they are wanted in this detail.
    States(Detail),
}

impl Purpose {
    pub fn detail(self) -> Detail {
        match self {
            Self::Pillar => Detail::Text,
            Self::States(detail) => detail,
        }
    }
}

/// A directory of files or a single one, in the project or in a commit of a git pillar.
#[derive(Clone)]
pub struct Root {
    pub files: Snapshot,
    pub directory: PathBuf,
    /// The path at which its files appear in the environment. As a rule it is empty.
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

/// An environment has no file at some path.
#[derive(Clone, Copy)]
pub struct NoFile {
    /// A link on the way there that leads nowhere, and that may lead to the file on the master.
    pub dangling_link: Option<Source>,
}

impl Tree {
    /// An environment that comes again gains further roots.
    pub fn new(roots: impl IntoIterator<Item = (Text, Vec<Root>)>) -> Self {
        let mut environments: IndexMap<Text, Environment> = IndexMap::new();
        // Salt always knows `base`, and looks there first.
        for (name, roots) in [("base".into(), Vec::new())].into_iter().chain(roots) {
            let new = |name: &Text| Environment::new(name, Purpose::Pillar);
            environments.entry(name).or_insert_with_key(new).roots.extend(roots);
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

    /// What lies at a path of the environment, and where that is in the root. A link on the way
    /// that leads nowhere is returned in its stead.
    fn probe(&self, name: &str) -> (Kind, PathBuf) {
        let mut path = self.directory.clone();
        let Ok(inside) = Path::new(name).strip_prefix(&self.mountpoint) else {
            return (Kind::Missing, path);
        };
        // A single file may be mounted too.
        let is_mountpoint = inside.as_os_str().is_empty() && !name.is_empty();
        let mut kind = if is_mountpoint { self.files.kind(&path) } else { Kind::Directory };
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
    pub(super) fn new(name: &Text, purpose: Purpose) -> Self {
        Self {
            purpose,
            all_files: OnceLock::new(),
            name: name.clone(),
            roots: Vec::new(),
            tops: Tops::default(),
            imports: Imports::default(),
            by_name: Memo::default(),
            by_glob: Memo::default(),
            consulted: Memo::default(),
            per_minion: Memo::default(),
            glob_cut_short: OnceLock::new(),
        }
    }

    pub fn sls(&self, name: &Text) -> Result<Arc<Template<Sls>>, NoFile> {
        if let Some(known) = self.by_name.get(name) {
            return Ok(known);
        }
        let template = Template::new(self.sls_file(name)?, name.clone());
        Ok(self.by_name.keep(name.clone(), Arc::new(template)).clone())
    }

    /// The file of the SLS `a.b`: `a/b.sls` in any root, failing that `a/b/init.sls`.
    pub fn sls_file(&self, name: &str) -> Result<File, NoFile> {
        let stem = name.replace('.', "/");
        self.first_of(&[format!("{stem}.sls"), format!("{stem}/init.sls")])
    }

    /// The file at this path in the first root that has it, for another use than as an SLS.
    pub fn file(&self, name: &str) -> Result<File, NoFile> {
        self.first_of(&[name.to_owned()]).inspect(|file| self.consult(file))
    }

    pub fn has_directory(&self, name: &str) -> bool {
        stays_inside(name) && self.roots.iter().any(|root| root.probe(name).0 == Kind::Directory)
    }

    /// The paths of the files of all roots, sorted.
    pub fn all_files(&self) -> &[Text] {
        self.all_files.get_or_init(|| {
            let paths =
                self.roots.iter().flat_map(|root| files_below(&root.files, &root.directory));
            let mut names: Vec<Text> =
                paths.filter_map(|path| self.name_of(&path)).map(Text::from).collect();
            names.sort();
            names.dedup();
            names
        })
    }

    pub(super) fn consult(&self, file: &File) {
        self.consulted.get_or_make(&file.source, || ());
    }

    /// Whether any minion so far has used this file otherwise than as an SLS.
    pub fn has_consulted(&self, file: Source) -> bool {
        self.consulted.get(&file).is_some()
    }

    fn first_of(&self, names: &[String]) -> Result<File, NoFile> {
        let mut dangling = None;
        for name in names.iter().filter(|name| stays_inside(name)) {
            if name.contains(ANY_ID) {
                self.per_minion.get_or_make(name, || ());
            }
            for root in &self.roots {
                match root.probe(name) {
                    (Kind::File, path) => {
                        let files = root.files.clone();
                        let source = root.files.source(&path);
                        let doubt = dangling
                            .map(dangling_link)
                            .or_else(|| self.gap_for_twin(root, name, source));
                        return Ok(File { files, path, name: name.clone(), source, doubt });
                    }
                    (Kind::Dangling, path) => {
                        dangling = dangling.or_else(|| Some(root.files.source(path)));
                    }
                    _ => {}
                }
            }
        }
        Err(NoFile { dangling_link: dangling })
    }

    /// A gap if another directory that the root's glob has found has the file too.
    fn gap_for_twin(&self, root: &Root, name: &str, file: Source) -> Option<Diagnostic> {
        let glob = root.glob.as_ref()?;
        let others = self
            .roots
            .iter()
            .filter(|other| other.glob == root.glob && other.directory != root.directory);
        let (_, path) =
            others.map(|other| other.probe(name)).find(|(kind, _)| *kind == Kind::File)?;
        let twin = root.files.source(path);
        let message = format!(
            "Salt may read {twin} in its stead, since it takes the roots {glob} in no fixed \
            order"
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
        self.names_of(path).next().map(|name| name.to_string_lossy().into_owned())
    }

    /// Like `name_of`, for each root that the file lies in.
    pub fn names_of<'a>(&self, path: &'a Path) -> impl Iterator<Item = &'a Path> {
        self.roots.iter().filter_map(|root| path.strip_prefix(&root.directory).ok())
    }

    /// Where a missing SLS file would be made.
    pub fn place_of(&self, name: &str) -> Option<Source> {
        self.place_of_file(&format!("{}.sls", name.replace('.', "/")))
    }

    pub fn place_of_file(&self, name: &str) -> Option<Source> {
        let root = self.roots.first()?;
        Some(root.files.source(root.directory.join(name.trim_start_matches('/'))))
    }

    /// The SLS names that a name in a top file stands for, if it is a glob that fits any file.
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
            let glob = Glob::new(pattern);
            let start = pattern.split(['*', '?', '[']).next().unwrap_or_default();
            let in_root = |root| sls_names(root, start, &self.glob_cut_short);
            let mut names: Vec<Text> = self.roots.iter().flat_map(in_root).collect();
            names.retain(|name| glob.matches(name));
            names.sort();
            names.dedup();
            names.into()
        })
    }
}

fn stays_inside(name: &str) -> bool {
    !name.starts_with('/') && !name.split('/').any(|step| step == "..")
}

/// A directory that `sls_names` has yet to list.
struct Unlisted {
    path: PathBuf,
    /// The start of the dotted names in it, with its last dot.
    prefix: String,
    is_behind_link: bool,
}

/// The SLS names in a root. Directories in which no name can begin with `start` are passed over.
fn sls_names(root: &Root, start: &str, cut_short: &OnceLock<Diagnostic>) -> Vec<Text> {
    let prefix =
        root.mountpoint.iter().map(|step| format!("{}.", step.to_string_lossy())).collect();
    let top = Unlisted { path: root.directory.clone(), prefix, is_behind_link: false };
    let mut waiting = VecDeque::from([top]);
    let mut names = Vec::new();
    let mut linked_directories = 0;
    while let Some(Unlisted { path, prefix, is_behind_link }) = waiting.pop_front() {
        linked_directories += usize::from(is_behind_link);
        if linked_directories > MAX_LINKED_DIRECTORIES {
            let message =
                format!("links lead a glob past the limit of {MAX_LINKED_DIRECTORIES} directories");
            let gap = Diagnostic::at(root.files.source(&root.directory).whole(), message);
            cut_short.get_or_init(|| gap.with_help("does one lead round in a loop?").cannot_know());
            break;
        }
        let Some(listing) = root.files.list(&path) else { continue };
        for entry in listing.entries() {
            if entry.kind == Kind::Directory {
                let inner = format!("{prefix}{}.", entry.name);
                let may_fit = inner.starts_with(start) || start.starts_with(&inner);
                if may_fit && entry.name != ".git" {
                    waiting.push_back(Unlisted {
                        path: path.join(entry.name.as_str()),
                        prefix: inner,
                        is_behind_link: is_behind_link || entry.is_link,
                    });
                }
            } else if entry.name == "init.sls"
                && let Some(parent) = prefix.strip_suffix('.')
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
