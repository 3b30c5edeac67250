//! The minions and their grains: from grains files, the roster, `.whowins.toml` and `--grain`.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use indexmap::IndexMap;

use super::doubt::Doubt;
use super::master::Master;
use super::options::SaltOptions;
use super::target::Verdict;
use super::yaml;
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::{Assumptions, Cx, NodeId, Nodes, strings_of};
use crate::format::glob::Glob;
use crate::project::{Kind, Recent, Snapshot};
use crate::value::{Key, Map, Origin, Source, Text, Value, merge};

const EXTENSIONS: [&str; 3] = ["yaml", "json", "yml"];

/// Parsed grains take a few kB a minion, so a larger fleet's are parsed anew after each save.
const MAX_KEPT_PARSES: usize = 30_000;

thread_local! {
    /// The grains files parsed last, since `diff` reads each for two revisions in a row. Without
    /// it, `diff` on 10,000 minions takes 1.1 times as long.
    static RECENT_GRAINS: Recent<(Arc<[u8]>, Source), Value> = const { Recent::new() };
}

pub struct Minion {
    pub id: Text,
    pub grains: Arc<Map>,
    /// All its grains are known, so one that it lacks is absent and not merely unknown.
    pub is_complete: bool,
    /// The grains that are known to be absent although not all are known (`absent_grains`).
    absent: Option<Arc<[Glob]>>,
}

/// Minions that are known without a grains file, each with the grains that come with its name.
pub type ListedMinions = IndexMap<Text, Map>;

pub struct Minions {
    /// The ids, sorted.
    pub nodes: Nodes,
    /// The directory of grains files, if there is one.
    pub directory: Option<PathBuf>,
    files: Snapshot,
    listed: ListedMinions,
    assumptions: Assumptions,
    /// The grains of `--grain`, which beat all others.
    given_grains: Map,
    absent: Arc<[Glob]>,
    /// Parsed grains stay in the snapshot, because the explorer asks again after each save.
    keeps_parses: bool,
    /// The minions that `keep` has read.
    loaded: Vec<OnceLock<Result<Arc<Minion>>>>,
}

impl Minion {
    /// A minion of which nothing is known but its id.
    pub fn bare(id: &str) -> Self {
        let grains = Arc::new([("id".into(), id.into())].into_iter().collect());
        Self { id: id.into(), grains, is_complete: false, absent: None }
    }

    /// The grain of this name. It is `None` if the minion lacks it, and an unknown value if nobody
    /// has supplied it.
    pub fn grain(&self, name: &str) -> Option<Value> {
        let unknown = || {
            self.may_have(name)
                .then(|| Value::unknown(Doubt::Grain(name.into()).reason(), Origin::BUILT_IN))
        };
        self.grains.get(name).cloned().or_else(unknown)
    }

    /// The outcome of a test on a grain that is not among `grains`.
    pub fn verdict_without(&self, name: &str) -> Verdict {
        if self.may_have(name) {
            Verdict::Undecided(Doubt::Grain(name.into()))
        } else {
            Verdict::No
        }
    }

    fn may_have(&self, name: &str) -> bool {
        !self.is_complete
            && !self.absent.as_deref().unwrap_or_default().iter().any(|glob| glob.matches(name))
    }
}

impl Minions {
    /// With `--grains-dir`, its files name the fleet. Without it, `listed` and the names asked
    /// about do. `--node` adds to either.
    pub fn new(master: &Master, options: &SaltOptions, listed: ListedMinions) -> Result<Self> {
        let files = &master.files;
        let directory = options.grains_dir.map(|directory| files.relative(directory));
        let mut names: Vec<Text> = match &directory {
            Some(directory) => names_in(files, directory)?,
            None => {
                listed.keys().cloned().chain(options.named_minions.iter().map(Text::from)).collect()
            }
        };
        names.extend(options.made_up_minions.iter().map(Text::from));
        names.sort();
        let nodes: Nodes = names.into_iter().collect();
        let absent =
            master.settings.absent_grains.as_ref().map(strings_of).transpose()?.unwrap_or_default();
        Ok(Self {
            keeps_parses: options.is_explored && nodes.len() <= MAX_KEPT_PARSES,
            loaded: nodes.ids().map(|_| OnceLock::new()).collect(),
            nodes,
            directory,
            files: files.clone(),
            listed,
            assumptions: options.assumptions()?,
            given_grains: options
                .grains
                .iter()
                .map(|grain| given_grain(grain))
                .collect::<Result<_>>()?,
            absent: absent.into_iter().map(Glob::new).collect(),
        })
    }

    /// Reads a minion afresh unless it is kept, so that one pass over a large fleet holds no
    /// grains.
    pub fn get(&self, node: NodeId) -> Result<Arc<Minion>> {
        self.loaded[node.index()].get().cloned().unwrap_or_else(|| self.read(node))
    }

    /// Like `get`, but the minion is kept for questions that will come again, such as a pattern
    /// that is being typed.
    pub fn keep(&self, node: NodeId) -> Result<Arc<Minion>> {
        self.loaded[node.index()].get_or_init(|| self.read(node)).clone()
    }

    /// The minion whose grains file this is, or would be.
    pub fn of_file<'a>(&self, path: &'a Path) -> Option<&'a str> {
        if path.parent() != self.directory.as_deref() {
            return None;
        }
        minion_name(path.file_name()?.to_str()?)
    }

    /// Warns of each file among the grains that is passed over only for the case of its extension.
    pub fn warn_of_unread_files(&self, cx: &mut Cx) {
        let Some(directory) = &self.directory else { return };
        for entry in self.files.list(directory).iter().flat_map(|listing| listing.entries()) {
            if minion_name(&entry.name).is_none()
                && minion_name(&entry.name.to_lowercase()).is_some()
            {
                let file = self.files.source(directory.join(entry.name.as_str()));
                let warning = Diagnostic::at(file.whole(), "this file is not read as grains");
                cx.warn(warning.with_help("write its extension in lower case"));
            }
        }
    }

    /// Whether a minion has this grain only from `.whowins.toml`.
    pub fn is_assumed(&self, id: &str, name: &str, grain: &Value) -> bool {
        self.assumptions
            .of(id)
            .facts
            .get(name)
            .is_some_and(|assumed| assumed.origin == grain.origin)
    }

    pub fn has_assumptions(&self) -> bool {
        !self.assumptions.is_empty()
    }

    /// Gathers a minion's grains. From weakest to strongest, they come from `.whowins.toml`, the
    /// grains file, the roster or a sample, and `--grain`.
    fn read(&self, node: NodeId) -> Result<Arc<Minion>> {
        let id = self.nodes.name(node);
        let mut grains = Arc::new(self.assumptions.of(id).facts);
        let from_file = self.grains_file(id)?;
        let is_complete = from_file.is_some();
        match from_file {
            // This is the usual case, and needs no copy.
            Some(from_file) if grains.is_empty() && self.listed.is_empty() => grains = from_file,
            _ => {
                let stronger = from_file.as_deref().into_iter().chain(self.listed.get(id));
                for more in stronger {
                    merge::replace(Arc::make_mut(&mut grains), more);
                }
            }
        }
        if !self.given_grains.is_empty() {
            merge::replace(Arc::make_mut(&mut grains), &self.given_grains);
        }
        if grains.get("id").and_then(Value::as_str) != Some(id) {
            Arc::make_mut(&mut grains).insert("id".into(), id.clone().into());
        }
        let absent = (!self.absent.is_empty()).then(|| self.absent.clone());
        Ok(Arc::new(Minion { id: id.clone(), grains, is_complete, absent }))
    }

    fn grains_path(&self, id: &str) -> Option<PathBuf> {
        let directory = self.directory.as_ref()?;
        let listing = self.files.list(directory)?;
        let mut names = EXTENSIONS.iter().map(|extension| [id, ".", extension].concat());
        names.find(|name| listing.kind(name) == Kind::File).map(|name| directory.join(name))
    }

    fn grains_file(&self, id: &str) -> Result<Option<Arc<Map>>> {
        let Some(path) = self.grains_path(id) else { return Ok(None) };
        let document = if self.keeps_parses {
            yaml::read(&self.files, &path)?
        } else {
            let file = self.files.bytes(path)?;
            RECENT_GRAINS.with(|recent| {
                recent.get_or_read(file, |(bytes, source)| yaml::parse(bytes, *source))
            })?
        };
        // `salt-call` and `salt` print the grains under `local` and under the id.
        let is_wrapped = document.as_map().is_some_and(|map| map.len() == 1);
        let grains =
            document.get(id).or(document.get("local")).filter(|_| is_wrapped).unwrap_or(&document);
        if grains.as_map().is_none() && !grains.is_null() {
            return Err(Diagnostic::at(
                grains.origin,
                format!("grains are a dictionary, not {}", grains.type_name()),
            ));
        }
        Ok(Some(grains.as_map().cloned().unwrap_or_default()))
    }
}

fn names_in(files: &Snapshot, directory: &Path) -> Result<Vec<Text>> {
    let missing = || {
        Diagnostic::new(format!("--grains-dir: there is no directory {}", files.source(directory)))
    };
    let listing = files.list(directory).ok_or_else(missing)?;
    let entries = listing.entries().iter().filter(|entry| entry.kind == Kind::File);
    Ok(entries.filter_map(|entry| minion_name(&entry.name)).map(Text::from).collect())
}

fn minion_name(file_name: &str) -> Option<&str> {
    let (name, extension) = file_name.rsplit_once('.')?;
    (EXTENSIONS.contains(&extension) && !name.is_empty() && !name.starts_with('.')).then_some(name)
}

fn given_grain(argument: &str) -> Result<(Key, Value)> {
    let Some((name, text)) = argument.split_once('=').filter(|(name, _)| !name.is_empty()) else {
        return Err(Diagnostic::new(format!("--grain takes NAME=VALUE, not {argument}")));
    };
    let value = yaml::parse(text.as_bytes(), Source::named("--grain"))
        .map_err(|error| Diagnostic::new(format!("--grain {name}: {}", error.message)))?;
    Ok((name.into(), value))
}
