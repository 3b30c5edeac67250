//! Hiera as `check` sees it, and the rules that only Hiera has.

mod eight;
mod interpolations;
mod lookups;
mod unreachable;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

pub use eight::{PUPPET_8, difference};
use indexmap::IndexMap;

use super::config::{Backend, Config, Level};
use super::data::{self, LOOKUP_OPTIONS};
use super::lookup::Resolver;
use super::merge::{Conflicts, Merge};
use super::{Engine, HieraFleet, Node};
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::check::text::is_in_submodule;
use crate::fleet::check::{
    Audit, Checks, DataFile, Form, Merging, Rule, Stack, Taken, looks_like_a_sample,
};
use crate::fleet::{Cx, Fleet, NodeId};
use crate::format::yaml::Dialect;
use crate::format::yaml::events::Scalar;
use crate::format::yaml::psych::Psych;
use crate::parallel::{self, ParallelIterator};
use crate::value::{Key, Origin, Source, Text, Value};

pub static RULES: &[&Rule] = &[
    &lookups::MERGE_TYPE_MISMATCH,
    &unreachable::UNREACHABLE_FILE,
    &interpolations::EMPTY_INTERPOLATION,
    &PUPPET_8,
];

/// What the manifests say about the data.
pub trait ManifestCode: Sync {
    /// The merges that calls name for this top-level key. `None` stands for one that a call
    /// computes.
    fn merges(&self, key: &str) -> Vec<Option<Merge>>;

    /// Whether the key sets a class's parameter, or a call asks for it.
    fn takes(&self, key: &str) -> Taken;

    /// Whether a manifest or an ENC sets this variable, which is spelled without a leading `::`.
    fn sets(&self, variable: &str) -> Taken;

    /// Whether there are manifests, so that `takes` can ever say no.
    fn exists(&self) -> bool;

    /// Whether the Puppetfile names the module, installed or not.
    fn fetches(&self, module: &str) -> bool;

    /// Runs the rules that need manifests. `files` are the data files that some node reads.
    fn run(&self, files: &[ReadFile], audit: &mut Audit);
}

/// A data file of the global or the environment layer.
pub struct ReadFile {
    pub source: Source,
    /// The file's keys as they are written, without `lookup_options`.
    pub data: Arc<crate::value::Map>,
    /// The nodes that read the file, sorted.
    pub nodes: Vec<NodeId>,
}

pub struct HieraChecks<'a> {
    fleet: &'a HieraFleet,
    code: Box<dyn ManifestCode + 'a>,
    /// Every file that a path could match, with its first level.
    matched: OnceLock<IndexMap<PathBuf, Arc<Level>>>,
    /// The files that some node reads. This record grows as `stacks` is called for each node.
    read: Mutex<IndexMap<Source, ReadFile>>,
}

impl<'a> HieraChecks<'a> {
    pub fn new(fleet: &'a HieraFleet, code: impl ManifestCode + 'a) -> Self {
        Self { fleet, code: Box::new(code), matched: OnceLock::new(), read: Mutex::default() }
    }

    /// Runs lookups for one node, or gives `None` if it cannot be resolved. Their gaps are dropped,
    /// since `stacks` has reported them.
    fn on_node<T>(&self, id: NodeId, work: impl FnOnce(&mut Resolver, &Node) -> T) -> Option<T> {
        let node = self.fleet.node(id).ok()?;
        let mut unheard = Cx::default();
        let mut resolver = self.fleet.resolver(id, &node, &mut unheard).ok()?;
        Some(work(&mut resolver, &node))
    }

    /// Whether the site's own module lies at the top of the project, and is not on the module path.
    fn has_unread_profiles(&self) -> bool {
        let hierarchy = &self.fleet.hierarchy;
        let is_here = |name: &&str| {
            hierarchy.files.is_dir(name)
                && hierarchy.files.is_dir(Path::new(name).join("manifests"))
        };
        ["profile", "profiles"].iter().any(is_here)
            && hierarchy.module_path.iter().all(|directory| directory != Path::new(""))
    }

    /// How the key's values combine, given the merges that the manifests ask for and the
    /// `configured` one, which is `None` where it is not known.
    fn merging(&self, key: &Text, configured: Option<&Merge>) -> Merging {
        let is_deep = |merge: &Merge| matches!(merge, Merge::Deep(deep) if deep.conflicts == Conflicts::Stronger);
        let asked = self.code.merges(key);
        let mut asked =
            asked.iter().filter(|merge| !matches!(merge, Some(Merge::First))).peekable();
        match configured {
            // The server's configuration, or code that was not read, may merge any key.
            _ if self.fleet.hierarchy.is_made_up || self.has_unread_profiles() => Merging::Joined,
            Some(Merge::First | Merge::Deep(_)) if asked.peek().is_some() => {
                if asked.all(|merge| merge.as_ref().is_some_and(is_deep)) {
                    Merging::DeepForSome
                } else {
                    Merging::Joined
                }
            }
            Some(Merge::First) => Merging::Replace,
            Some(Merge::Hash)
                if asked.peek().is_none() && self.fleet.hierarchy.engine == Engine::Puppet =>
            {
                Merging::Shallow
            }
            Some(merge) if is_deep(merge) => Merging::DeepWithLists,
            _ => Merging::Joined,
        }
    }

    /// The configurations of the project's own modules, as opposed to installed ones.
    fn module_configs(&self) -> Vec<Result<Arc<Config>>> {
        let hierarchy = &self.fleet.hierarchy;
        let mut configs = Vec::new();
        for above in &hierarchy.module_path {
            let Some(listing) = hierarchy.files.list(above) else { continue };
            for entry in listing.entries() {
                if !self.is_installed(&above.join(entry.name.as_str())) {
                    configs.extend(hierarchy.module(&entry.name).transpose());
                }
            }
        }
        configs
    }

    fn matched(&self) -> &IndexMap<PathBuf, Arc<Level>> {
        self.matched.get_or_init(|| {
            let modules: Vec<_> = self.module_configs().into_iter().flatten().collect();
            self.fleet.hierarchy.data_files(&modules)
        })
    }

    fn read(&self, path: &Path, level: &Level) -> Result<Arc<data::DataFile>> {
        data::DataFile::read(&self.fleet.hierarchy.files, path, &level.backend, level.engine)
    }
}

impl Checks for HieraChecks<'_> {
    fn nodes(&self) -> Vec<NodeId> {
        self.fleet.nodes().ids().collect()
    }

    fn data_files(&self) -> Vec<DataFile> {
        let form = |path: &Path, level: &Level| match level.backend {
            Backend::Hocon => Form::Other(
                self.read(path, level)
                    .map(|file| Vec::from_iter((*file.data).clone()))
                    .unwrap_or_default(),
            ),
            _ => Form::Yaml,
        };
        let file = |(path, level): (&PathBuf, &Arc<Level>)| DataFile::new(path, form(path, level));
        self.matched().iter().map(file).collect()
    }

    fn faults(&self) -> Vec<Diagnostic> {
        let files = parallel::over(Vec::from_iter(self.matched()));
        let mut faults: Vec<_> = files
            .filter_map(|(path, level)| match self.read(path, level) {
                Ok(file) => {
                    file.strict_refusal.clone().filter(|_| self.fleet.hierarchy.server.is_strict())
                }
                Err(fault) => Some(fault),
            })
            .collect();
        faults.extend(self.module_configs().into_iter().filter_map(Result::err));
        faults
    }

    fn typed(&self, scalar: &Scalar) -> Option<Value> {
        let dialect = if self.fleet.hierarchy.engine == Engine::Puppet {
            Psych::Puppet
        } else {
            Psych::Hiera3
        };
        dialect.scalar(scalar, Origin::BUILT_IN).ok()
    }

    fn accepts_octal_modes(&self) -> bool {
        false
    }

    fn stacks(&self, id: NodeId, cx: &mut Cx) -> Result<Vec<Stack<'_>>> {
        let node = self.fleet.node(id)?;
        let mut resolver = self.fleet.resolver(id, &node, cx)?;
        let layers = resolver.written_layers()?;
        let configured = resolver.merges();
        let mut read = self.read.lock().unwrap_or_else(PoisonError::into_inner);
        // Only a module's files have a prefix.
        for layer in layers.iter().filter(|layer| layer.key_prefix.is_none()) {
            let Some(data) = &layer.data else { continue };
            let source = layer.source;
            let unread = || ReadFile { source, data: data.clone(), nodes: Vec::new() };
            read.entry(source).or_insert_with(unread).nodes.push(id);
        }
        let merging = move |key: &Key| match key {
            Key::Str(key) => self.merging(
                key,
                self.fleet.chosen_merge().cloned().or_else(|| configured(key)).as_ref(),
            ),
            _ => Merging::Replace,
        };
        Ok(vec![Stack { layers, merging: Box::new(merging), findings: Vec::new() }])
    }

    fn may_set_merging(&self, text: &str) -> bool {
        text.contains(LOOKUP_OPTIONS)
    }

    fn doubt(&self) -> Option<String> {
        let ids = || self.fleet.nodes().ids();
        let known_nodes = &self.fleet.known_nodes;
        let hierarchy = &self.fleet.hierarchy;
        let read = self.read.lock().unwrap_or_else(PoisonError::into_inner);
        let is_of_module =
            |path: &Path| hierarchy.module_path.iter().any(|above| path.starts_with(above));
        let all = self.matched().keys().filter(|path| !is_of_module(path)).count();
        let unread = all.saturating_sub(read.len());
        if ids().all(|id| known_nodes.is_only_named(id)) {
            return Some("no facts were given".to_owned());
        }
        if let Some(id) = ids().find(|id| known_nodes.is_only_named(*id)) {
            return Some(format!("no facts were given for {}", self.fleet.nodes().name(id)));
        }
        if !known_nodes.is_complete {
            return Some("the only facts are those for tests".to_owned());
        }
        if let Some((name, at)) = known_nodes.unsupplied(hierarchy, |file| read.contains_key(&file))
        {
            return Some(format!("no facts were given for {name}, which {at} names"));
        }
        looks_like_a_sample(unread, all).then(|| {
            format!("no node reads {unread} of the {all} data files, as if the facts were a sample")
        })
    }

    fn has_all_code(&self) -> bool {
        self.code.exists()
    }

    fn takes(&self, key: &str) -> Taken {
        self.code.takes(key)
    }

    fn is_installed(&self, path: &Path) -> bool {
        let hierarchy = &self.fleet.hierarchy;
        hierarchy.module_path.iter().any(|above| {
            let Some(name) = path.strip_prefix(above).ok().and_then(|inside| inside.iter().next())
            else {
                return false;
            };
            // A team's own modules have metadata too, and by custom lie in `site` or
            // `site-modules`.
            let is_for_own =
                above.file_name().is_some_and(|name| name.to_string_lossy().starts_with("site"));
            self.code.fetches(&name.to_string_lossy())
                || is_in_submodule(&hierarchy.files, path)
                || (!is_for_own && hierarchy.files.is_file(above.join(name).join("metadata.json")))
        })
    }

    fn run(&self, audit: &mut Audit) {
        let read = std::mem::take(&mut *self.read.lock().unwrap_or_else(PoisonError::into_inner));
        let mut files: Vec<ReadFile> = read.into_values().collect();
        files.sort_by_cached_key(|file| file.source.name());
        for file in &mut files {
            file.nodes.sort_unstable();
            file.nodes.dedup();
        }
        self.failing_lookups(&files, audit);
        self.empty_interpolations(&files, audit);
        self.unreachable_files(&files, audit);
        self.differences_in_8(&files, audit);
        self.code.run(&files, audit);
    }
}
