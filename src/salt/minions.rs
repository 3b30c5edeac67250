//! The minions and their grains: from grains files, the roster, `.whowins.toml` and `--grain`.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use indexmap::IndexMap;

use super::doubt::Doubt;
use super::master::Master;
use super::target::Verdict;
use super::yaml;
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::{Assumptions, Cx, NodeId, Nodes, Options, strings_of};
use crate::format::glob::Glob;
use crate::project::{Kind, Recent, Snapshot};
use crate::value::{Map, Origin, Source, Text, Value, merge};

const EXTENSIONS: [&str; 3] = ["yaml", "json", "yml"];

/// Parsed grains take a few kB a minion, so a larger fleet's are parsed anew after each save.
const MAX_KEPT_PARSES: usize = 30_000;

thread_local! {
    static FILES: Recent<(Arc<[u8]>, Source), Value> = const { Recent::new() };
}

pub struct Minion {
    pub id: Text,
    pub grains: Arc<Map>,
    /// A grain that it lacks is absent, and not merely unknown.
    pub is_complete: bool,
    /// The grains that are absent even so.
    absent: Option<Arc<[Glob]>>,
}

/// Minions that are known without a grains file, each with the grains that come with its name.
pub type Listed = IndexMap<Text, Map>;

pub struct Minions {
    /// Sorted.
    pub nodes: Nodes,
    pub directory: Option<PathBuf>,
    files: Snapshot,
    listed: Listed,
    assumptions: Assumptions,
    /// From `--grain`.
    given: Map,
    absent: Arc<[Glob]>,
    /// The explorer asks again after each save.
    keeps_parses: bool,
    kept: Vec<OnceLock<Result<Arc<Minion>>>>,
}

impl Minion {
    /// One of which nothing is known but its id.
    pub fn bare(id: &str) -> Self {
        let grains = Arc::new([("id".into(), id.into())].into_iter().collect());
        Self { id: id.into(), grains, is_complete: false, absent: None }
    }

    /// `None` if it is absent, and an unknown value if nobody supplied it.
    pub fn grain(&self, name: &str) -> Option<Value> {
        let unknown = || {
            self.may_have(name)
                .then(|| Value::unknown(Doubt::Grain(name.into()).reason(), Origin::BUILT_IN))
        };
        self.grains.get(name).cloned().or_else(unknown)
    }

    /// The outcome of a test on a grain that is not among `grains`.
    pub fn lacking(&self, name: &str) -> Verdict {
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
    /// With `--grains-dir` its files name the fleet; else `listed` and the names asked about do.
    /// `--node` adds to either.
    pub fn new(master: &Master, options: &Options, listed: Listed) -> Result<Self> {
        let files = &master.files;
        let directory = options.one("grains-dir").map(|directory| files.relative(directory));
        let mut names: Vec<Text> = match &directory {
            Some(directory) => names_in(files, directory)?,
            None => {
                listed.keys().cloned().chain(options.all("node").iter().map(Text::from)).collect()
            }
        };
        names.extend(options.made_up_nodes().iter().map(Text::from));
        names.sort();
        let nodes: Nodes = names.into_iter().collect();
        let absent =
            master.option("absent_grains").map(strings_of).transpose()?.unwrap_or_default();
        Ok(Self {
            keeps_parses: options.is_explored && nodes.len() <= MAX_KEPT_PARSES,
            kept: nodes.ids().map(|_| OnceLock::new()).collect(),
            nodes,
            directory,
            files: files.clone(),
            listed,
            assumptions: Assumptions::read(options)?,
            given: options
                .all("grain")
                .iter()
                .map(|grain| given_grain(grain))
                .collect::<Result<_>>()?,
            absent: absent.into_iter().map(Glob::new).collect(),
        })
    }

    /// Its grains are read afresh unless they are kept, so that one pass over a large fleet holds none.
    pub fn get(&self, node: NodeId) -> Result<Arc<Minion>> {
        self.kept[node.index()].get().cloned().unwrap_or_else(|| self.read(node))
    }

    /// Like `get`, for questions that will come again: patterns, as they are typed.
    pub fn keep(&self, node: NodeId) -> Result<Arc<Minion>> {
        self.kept[node.index()].get_or_init(|| self.read(node)).clone()
    }

    /// The minion whose grains file this is, or would be.
    pub fn of_file<'a>(&self, path: &'a Path) -> Option<&'a str> {
        (path.parent() == self.directory.as_deref())
            .then(|| minion_name(path.file_name()?.to_str()?))?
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

    fn read(&self, node: NodeId) -> Result<Arc<Minion>> {
        let id = self.nodes.name(node);
        let mut grains = Arc::new(self.assumptions.of(id).facts);
        let from_file = self.grains_file(id)?;
        let is_complete = from_file.is_some();
        match from_file {
            Some(from_file) if grains.is_empty() && self.listed.is_empty() => grains = from_file,
            _ => {
                let stronger = from_file.as_deref().into_iter().chain(self.listed.get(id));
                stronger.for_each(|stronger| merge::replace(Arc::make_mut(&mut grains), stronger));
            }
        }
        if !self.given.is_empty() {
            merge::replace(Arc::make_mut(&mut grains), &self.given);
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
            FILES.with(|recent| {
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

fn given_grain(argument: &str) -> Result<(crate::value::Key, Value)> {
    let Some((name, text)) = argument.split_once('=').filter(|(name, _)| !name.is_empty()) else {
        return Err(Diagnostic::new(format!("--grain takes NAME=VALUE, not {argument}")));
    };
    let value = yaml::parse(text.as_bytes(), Source::named("--grain"));
    Ok((
        name.into(),
        value.map_err(|error| Diagnostic::new(format!("--grain {name}: {}", error.message)))?,
    ))
}
