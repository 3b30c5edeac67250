//! What all nodes share: the layers' configurations, and where their data lies in this checkout.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use indexmap::IndexMap;

use super::Engine;
use super::config::{Config, ConfiguredLayer, Level, Wrapper, Wrappers};
use super::datadir::Directory;
use super::eyaml::Keyring;
use super::installed;
use super::key::DottedKey;
use super::made_up;
use super::near_miss::NearMisses;
use super::options::HierarchyOptions;
use super::render::RenderCache;
use super::server::ServerSettings;
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::Cx;
use crate::project::{Memo, Snapshot};
use crate::value::Text;

pub const CONFIG_FILE: &str = "hiera.yaml";

/// The configured layers of a project. `render`, `datadir` and `matching` add methods to it.
pub struct Hierarchy {
    pub files: Snapshot,
    pub engine: Engine,
    pub global: Option<Arc<Config>>,
    pub environment: Option<Arc<Config>>,
    /// The environment's levels are guessed from the names of its data files.
    pub is_made_up: bool,
    pub module_path: Vec<PathBuf>,
    /// The main manifest: a file or a directory.
    pub manifest: PathBuf,
    pub server: ServerSettings,
    pub keyring: Keyring,
    /// `--eyaml-private-key`
    pub private_key: Option<PathBuf>,
    /// So few nodes will be asked about that listing a directory of nodes' files does not pay.
    pub is_for_few_nodes: bool,
    pub absent_submodules: Vec<PathBuf>,
    pub render_cache: RenderCache,
    /// Where each `datadir` that is written for the server lies, by the address of its level and
    /// its rendered path. Without it, `check` on a real project takes 1.4 times as long.
    pub directories: Memo<(usize, String), Directory>,
    pub near_misses: NearMisses,
    /// Each module's configuration. This table is there for identity: it keeps the module's levels
    /// alive at one address, by which the other caches know them.
    modules: Memo<Text, Result<Option<Arc<Config>>>>,
    /// The keys and variables that data interpolates, parsed. Without it, `vars --all` with 20
    /// values that interpolate facts takes 1.15 times the instructions.
    keys: Memo<String, Result<DottedKey>>,
    has_modules: OnceLock<bool>,
    /// The files that a path without variables names.
    pub named_outright: OnceLock<HashSet<PathBuf>>,
    /// The result of `suggested_values`.
    pub suggested: OnceLock<IndexMap<String, BTreeSet<String>>>,
}

impl Hierarchy {
    pub fn open(files: &Snapshot, options: &HierarchyOptions, cx: &mut Cx) -> Result<Self> {
        let server = ServerSettings::read(files, Path::new(""), options.version);
        let module_path = module_path(files, options, &server);
        let wrappers =
            Wrappers { files, module_path: &module_path, declared: options.backends.as_ref() };
        let read = |path: &str, owner| {
            Config::read(files, Some(wrappers), Path::new(path), owner).map(Arc::new)
        };
        let global = options
            .global_config
            .as_deref()
            .map(|path| read(path, ConfiguredLayer::Global))
            .transpose()?;
        let manifest = files.relative(options.manifest.as_deref().unwrap_or(server.manifest()));
        let manifest = files.locate(&manifest).map_or(manifest, |located| located.path);

        // An environment with code, or under a global layer, may do without data of its own.
        let has_code =
            || options.has_catalog || options.manifest.is_some() || files.exists(&manifest);
        let reads_usual_file = files.exists(CONFIG_FILE) || (global.is_none() && !has_code());
        let path =
            options.environment_config.as_deref().or(reads_usual_file.then_some(CONFIG_FILE));
        let mut environment = match &options.loose_data {
            Some(directory) => Some(Arc::new(made_up::config(files, directory, cx)?)),
            None => path.map(|path| read(path, ConfiguredLayer::Environment)).transpose()?,
        };
        if let Some(refusal) =
            environment.as_deref().and_then(too_old).filter(|_| server.is_strict())
        {
            return Err(refusal);
        }
        if let Some(old) = environment.take_if(|config| config.version == 3 && global.is_some())
            && global.as_ref().is_some_and(|global| global.source != old.source)
        {
            cx.warn(Diagnostic::at(
                old.source.whole(),
                "Puppet ignores a version 3 configuration in an environment",
            ));
        }
        let is_version_3 = environment.as_ref().is_some_and(|config| config.version == 3);
        let private_key = options.private_key.as_ref().map(|path| files.relative(path));
        if let Some(path) = &private_key {
            // A key that the user named must be readable, even if no value needs it.
            files.read(path)?;
        }
        let configs: Vec<_> =
            global.iter().chain(&environment).map(|config| config.source).collect();
        cx.gaps.extend(server.unread_sources(files, &configs, global.is_some()));
        let hierarchy = Self {
            files: files.clone(),
            engine: if is_version_3 { Engine::Hiera3 } else { Engine::Puppet },
            global,
            environment,
            is_made_up: options.loose_data.is_some(),
            module_path,
            server,
            manifest,
            keyring: Keyring::default(),
            private_key,
            is_for_few_nodes: options.is_for_few_nodes,
            absent_submodules: files.absent_submodules(),
            render_cache: RenderCache::default(),
            modules: Memo::default(),
            keys: Memo::default(),
            has_modules: OnceLock::new(),
            directories: Memo::default(),
            near_misses: NearMisses::default(),
            named_outright: OnceLock::new(),
            suggested: OnceLock::new(),
        };
        cx.warnings.extend(hierarchy.levels().filter_map(|level| hierarchy.lacks_directory(level)));
        cx.gaps.extend(hierarchy.wrappers().filter_map(Wrapper::gap));
        Ok(hierarchy)
    }

    /// The custom backends whose files are read without them, each once.
    pub fn wrappers(&self) -> impl Iterator<Item = &Wrapper> {
        let all = self.levels().filter_map(|level| level.wrapper.as_ref());
        all.map(|wrapper| (&wrapper.name, wrapper)).collect::<IndexMap<_, _>>().into_values()
    }

    /// The configurations of the global and the environment layer, in that order.
    pub fn configs(&self) -> impl Iterator<Item = &Arc<Config>> {
        self.global.iter().chain(&self.environment)
    }

    /// The levels of the global and the environment layer, strongest first.
    pub fn levels(&self) -> impl Iterator<Item = &Arc<Level>> {
        self.configs().flat_map(|config| &config.levels)
    }

    /// The configuration of the first module of that name, if it has one.
    pub fn module(&self, name: &str) -> Result<Option<Arc<Config>>> {
        let is_valid = name.starts_with(|first: char| first.is_ascii_lowercase())
            && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'));
        if !is_valid || self.engine == Engine::Hiera3 {
            return Ok(None);
        }
        if let Some(known) = self.modules.get(name) {
            return known;
        }
        let name = Text::from(name);
        self.modules.get_or_make(&name, || self.read_module(&name))
    }

    fn read_module(&self, name: &Text) -> Result<Option<Arc<Config>>> {
        let Some(config) = self.module_config(name)? else { return Ok(None) };
        match too_old(&config) {
            None => Ok(Some(Arc::new(config))),
            Some(refusal) if self.server.is_strict() => Err(refusal),
            Some(_) => Ok(None),
        }
    }

    /// The errors that Puppet 8 gives for configurations of version 3 below the global layer.
    pub fn old_configs(&self) -> Vec<Diagnostic> {
        let listings = self.module_path.iter().filter_map(|above| self.files.list(above));
        let mut refusals: Vec<_> =
            self.environment.as_deref().and_then(too_old).into_iter().collect();
        for listing in listings {
            let configs =
                listing.entries().iter().filter_map(|it| self.module_config(&it.name).ok()?);
            refusals.extend(configs.filter_map(|config| too_old(&config)));
        }
        refusals
    }

    fn module_config(&self, name: &Text) -> Result<Option<Config>> {
        let mut places = self.module_path.iter().map(|above| above.join(name.as_str()));
        let Some(directory) = places.find(|place| self.files.is_dir(place)) else {
            return Ok(None);
        };
        let path = directory.join(CONFIG_FILE);
        // Nothing would tell the user of an assumption about a module's backend, so none is made.
        let wrappers = None;
        if self.files.exists(&path) {
            Config::read(&self.files, wrappers, &path, ConfiguredLayer::Module(name.clone()))
                .map(Some)
        } else {
            Config::of_data_function(&self.files, &directory, name)
        }
    }

    /// Parses a key or a variable as an interpolation spells it.
    pub fn dotted_key(&self, text: &str) -> Result<&DottedKey> {
        self.keys
            .find_or_make(text, || DottedKey::parse(text, self.engine))
            .as_ref()
            .map_err(Diagnostic::clone)
    }

    pub fn has_modules(&self) -> bool {
        *self
            .has_modules
            .get_or_init(|| self.module_path.iter().any(|directory| self.files.is_dir(directory)))
    }

    /// Whether a module's data may have a say in this key.
    pub fn may_have_module(&self, key: &str) -> bool {
        self.has_modules()
            && super::key::module_of(key)
                .is_some_and(|module| !matches!(self.module(module), Ok(None)))
    }
}

/// The error of Puppet 8 for this configuration of an environment or a module, if it has one.
fn too_old(config: &Config) -> Option<Diagnostic> {
    let message = "only the global layer may have a configuration of version 3";
    let help = "convert it to version 5, or name it with --global-config";
    (config.version == 3).then(|| Diagnostic::at(config.source.line(1), message).with_help(help))
}

/// `--modulepath`, or else the environment's own directories and then those of fetched modules.
fn module_path(
    files: &Snapshot,
    options: &HierarchyOptions,
    server: &ServerSettings,
) -> Vec<PathBuf> {
    if let Some(typed) = &options.module_path {
        return typed_module_path(files, typed);
    }
    let own = server.module_path(files, Path::new(""));
    let all: indexmap::IndexSet<_> = own.into_iter().chain(installed::directories(files)).collect();
    all.into_iter().collect()
}

/// The directories of `--modulepath`. An entry that starts with a variable names a place on the
/// server, and is dropped.
fn typed_module_path(files: &Snapshot, typed: &str) -> Vec<PathBuf> {
    let entries = typed.split(':').map(str::trim);
    let local = entries.filter(|entry| !entry.is_empty() && !entry.starts_with('$'));
    local.map(|entry| files.relative(entry)).collect()
}
