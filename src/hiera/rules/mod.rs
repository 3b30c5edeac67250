//! Hiera as `check` sees it, and the rules that only Hiera has.

mod interpolations;
mod lookups;
mod unreachable;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use indexmap::IndexMap;

use super::config::{Backend, Config, Level};
use super::data::{self, LOOKUP_OPTIONS};
use super::lookup::Run;
use super::merge::{Conflicts, Merge};
use super::{HieraFleet, Rules};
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
use crate::project::Memo;
use crate::value::{Key, Origin, Source, Text, Value};

pub static RULES: &[&Rule] = &[
    &lookups::MERGE_TYPE_MISMATCH,
    &unreachable::UNREACHABLE_FILE,
    &interpolations::EMPTY_INTERPOLATION,
];

/// What the manifests say about the data.
pub trait Code: Sync {
    /// The merges that calls name for this top-level key; `None` for one that a call computes.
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
    /// As it is written, without `lookup_options`.
    pub data: Arc<crate::value::Map>,
    /// Those that read it, sorted.
    pub nodes: Vec<NodeId>,
}

pub struct HieraChecks<'a> {
    fleet: &'a HieraFleet,
    code: Box<dyn Code + 'a>,
    /// Every file that a path could match, with its first level.
    matched: OnceLock<IndexMap<PathBuf, Arc<Level>>>,
    asked: Memo<Text, Arc<[Option<Merge>]>>,
    /// Filled as the nodes' layers are asked for.
    read: Mutex<IndexMap<Source, ReadFile>>,
}

impl<'a> HieraChecks<'a> {
    pub fn new(fleet: &'a HieraFleet, code: impl Code + 'a) -> Self {
        let (matched, asked, read) = Default::default();
        Self { fleet, code: Box::new(code), matched, asked, read }
    }

    /// Lookups for one node. What they miss was told when its layers were gathered.
    fn on_node<T>(&self, id: NodeId, work: impl FnOnce(&mut Run, &super::Node) -> T) -> Option<T> {
        let (node, mut unheard) = (self.fleet.node(id).ok()?, Cx::default());
        Some(work(&mut self.fleet.run(id, &node, &mut unheard).ok()?, &node))
    }

    fn asked(&self, key: &Text) -> Arc<[Option<Merge>]> {
        self.asked.get_or_make(key, || self.code.merges(key).into())
    }

    /// `configured` is `None` where it is not known.
    fn merging(&self, key: &Text, configured: Option<&Merge>) -> Merging {
        let is_deep = |merge: &Merge| matches!(merge, Merge::Deep(deep) if deep.conflicts == Conflicts::Stronger);
        let asked = self.asked(key);
        let mut asked =
            asked.iter().filter(|merge| !matches!(merge, Some(Merge::First))).peekable();
        match configured {
            Some(Merge::First | Merge::Deep(_)) if asked.peek().is_some() => {
                if asked.all(|merge| merge.as_ref().is_some_and(is_deep)) {
                    Merging::DeepForSome
                } else {
                    Merging::Joined
                }
            }
            Some(Merge::First) => Merging::Replace,
            Some(Merge::Hash)
                if asked.peek().is_none() && self.fleet.hierarchy.rules == Rules::Puppet =>
            {
                Merging::Shallow
            }
            Some(merge) if is_deep(merge) => Merging::DeepWithLists,
            _ => Merging::Joined,
        }
    }

    /// Those of the project's own modules.
    fn module_configs(&self) -> Vec<Result<Arc<Config>>> {
        let hierarchy = &self.fleet.hierarchy;
        let own = hierarchy.module_path.iter().flat_map(|above| {
            let entries = hierarchy
                .files
                .list(above)
                .into_iter()
                .flat_map(|listing| listing.entries().to_vec());
            entries.filter(|entry| !self.is_installed(&above.join(entry.name.as_str())))
        });
        own.filter_map(|entry| hierarchy.module(&entry.name).transpose()).collect()
    }

    fn matched(&self) -> &IndexMap<PathBuf, Arc<Level>> {
        self.matched.get_or_init(|| {
            let (hierarchy, modules, mut matched) =
                (&self.fleet.hierarchy, self.module_configs(), IndexMap::new());
            let of_modules = modules
                .iter()
                .flatten()
                .flat_map(|it| it.levels.iter().chain(&it.default_hierarchy));
            for level in hierarchy.levels().chain(of_modules) {
                for found in
                    level.locations.iter().flat_map(|location| hierarchy.matches(level, location))
                {
                    matched.entry(found.path).or_insert_with(|| level.clone());
                }
            }
            // A variable may well stand for a name that is no data file: `%{role}` fits `README.md`.
            matched.retain(|path, _| hierarchy.files.is_file(path) && could_be_data(path));
            matched
        })
    }

    fn read(&self, path: &Path, level: &Level) -> Result<Arc<data::DataFile>> {
        data::DataFile::read(&self.fleet.hierarchy.files, path, &level.backend, level.rules)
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
                    .map(|it| Vec::from_iter((*it.data).clone()))
                    .unwrap_or_default(),
            ),
            _ => Form::Yaml,
        };
        let file = |(path, level): (&PathBuf, &Arc<Level>)| DataFile::new(path, form(path, level));
        self.matched().iter().map(file).collect()
    }

    fn faults(&self) -> Vec<Diagnostic> {
        let files = parallel::over(Vec::from_iter(self.matched()));
        let mut faults: Vec<_> =
            files.filter_map(|(path, level)| self.read(path, level).err()).collect();
        faults.extend(self.module_configs().into_iter().filter_map(Result::err));
        faults
    }

    fn typed(&self, scalar: &Scalar) -> Option<Value> {
        let dialect =
            if self.fleet.hierarchy.rules == Rules::Puppet { Psych::Puppet } else { Psych::Hiera3 };
        dialect.scalar(scalar, Origin::BUILT_IN).ok()
    }

    fn accepts_octal_modes(&self) -> bool {
        false
    }

    fn stacks(&self, id: NodeId, cx: &mut Cx) -> Result<Vec<Stack<'_>>> {
        let node = self.fleet.node(id)?;
        let mut run = self.fleet.run(id, &node, cx)?;
        let (layers, configured) = (run.written_layers()?, run.merges());
        let mut read = self.read.lock().unwrap_or_else(PoisonError::into_inner);
        for stack_layer in layers.iter().filter(|stack_layer| stack_layer.key_prefix.is_none()) {
            let (source, Some(data)) = (stack_layer.source, &stack_layer.data) else { continue };
            read.entry(source)
                .or_insert_with(|| ReadFile { source, data: data.clone(), nodes: Vec::new() })
                .nodes
                .push(id);
        }
        let merging = move |key: &Key| match key {
            Key::Str(key) => {
                self.merging(key, self.fleet.merge.clone().or_else(|| configured(key)).as_ref())
            }
            _ => Merging::Replace,
        };
        Ok(vec![Stack { layers, merging: Box::new(merging), findings: Vec::new() }])
    }

    fn may_set_merging(&self, text: &str) -> bool {
        text.contains(LOOKUP_OPTIONS)
    }

    fn doubt(&self) -> Option<String> {
        let ids = || self.fleet.nodes().ids();
        let roster = &self.fleet.roster;
        let read = self.read.lock().unwrap_or_else(PoisonError::into_inner);
        let hierarchy = &self.fleet.hierarchy;
        let own = self
            .matched()
            .keys()
            .filter(|path| !hierarchy.module_path.iter().any(|above| path.starts_with(above)));
        let all = own.count();
        let unread = all.saturating_sub(read.len());
        Some(match ids().find(|id| roster.is_only_named(*id)) {
            _ if ids().all(|id| roster.is_only_named(id)) => "no facts were given".to_owned(),
            Some(id) => format!("no facts were given for {}", self.fleet.nodes().name(id)),
            None if !roster.is_closed => "the only facts are those for tests".to_owned(),
            None => match roster.unsupplied(hierarchy, |file| read.contains_key(&file)) {
                Some((name, at)) => format!("no facts were given for {name}, which {at} names"),
                None if looks_like_a_sample(unread, all) => {
                    format!(
                        "no node reads {unread} of the {all} data files, as if the facts were a sample"
                    )
                }
                None => return None,
            },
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
            // A team's own modules have metadata too, and by custom lie in `site` or `site-modules`.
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
        self.code.run(&files, audit);
    }
}

fn could_be_data(path: &Path) -> bool {
    let endings = ["yaml", "yml", "json", "eyaml", "conf", "hocon"];
    path.extension().is_some_and(|extension| endings.iter().any(|known| extension == *known))
}
