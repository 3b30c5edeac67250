//! What all nodes share: the layers' configurations, and where their data lies in this checkout.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use indexmap::IndexMap;

use super::Rules;
use super::chain::{Spots, Tiers};
use super::config::{Backend, Config, Form, Level, Location, Owner};
use super::datadir::Directory;
use super::eyaml::Keyring;
use super::key::DottedKey;
use super::near_miss::NearMisses;
use super::nodes::{Variable, variable_name};
use super::server::ServerSettings;
use super::shape::{Match, Shape, Syntax};
use super::template::Template;
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::{Cx, Options};
use crate::project::{Memo, Snapshot};
use crate::value::Text;

pub const CONFIG_FILE: &str = "hiera.yaml";

pub struct Hierarchy {
    pub files: Snapshot,
    pub rules: Rules,
    pub global: Option<Arc<Config>>,
    pub environment: Option<Arc<Config>>,
    pub module_path: Vec<PathBuf>,
    /// The main manifest, as `environment.conf` has it.
    pub manifest: PathBuf,
    pub server: ServerSettings,
    pub keyring: Keyring,
    /// `--eyaml-private-key`
    pub private_key: Option<PathBuf>,
    /// So few nodes will be asked about that listing a directory of nodes' files does not pay.
    pub is_for_few_nodes: bool,
    pub absent_submodules: Vec<PathBuf>,
    pub spots: Spots,
    pub tiers: Tiers,
    /// Where each absolute `datadir` lies, by the address of its level and its rendered path.
    pub directories: Memo<(usize, String), Directory>,
    pub near_misses: NearMisses,
    modules: Memo<Text, Result<Option<Arc<Config>>>>,
    keys: Memo<String, Result<DottedKey>>,
    has_modules: OnceLock<bool>,
    named_outright: OnceLock<HashSet<PathBuf>>,
    suggested: OnceLock<IndexMap<String, BTreeSet<String>>>,
}

/// A file that a path could match, and the values that its name gives the path's variables.
pub type Reading = Match;

impl Hierarchy {
    pub fn open(files: &Snapshot, options: &Options, cx: &mut Cx) -> Result<Self> {
        let read = |path: &str, owner| Config::read(files, Path::new(path), owner).map(Arc::new);
        let global =
            options.one("global-config").map(|path| read(path, Owner::Global)).transpose()?;
        let server = ServerSettings::read(files, Path::new(""));
        let manifest = files.relative(options.one("manifest").unwrap_or(server.manifest()));
        let manifest = files.locate(&manifest).map_or(manifest, |located| located.path);
        // An environment with code may do without data of its own.
        let has_code =
            || options.has("catalog") || options.has("manifest") || files.exists(&manifest);
        let usual =
            (files.exists(CONFIG_FILE) || (global.is_none() && !has_code())).then_some(CONFIG_FILE);
        let path = options.one("hiera-config").or(usual);
        let mut environment = path.map(|path| read(path, Owner::Environment)).transpose()?;
        if let Some(old) = environment.take_if(|config| config.version == 3 && global.is_some())
            && global.as_ref().is_some_and(|global| global.source != old.source)
        {
            cx.warn(Diagnostic::at(
                old.source.whole(),
                "Puppet ignores a version 3 configuration in an environment",
            ));
        }
        let is_old = environment.as_ref().is_some_and(|config| config.version == 3);
        let private_key = options.one("eyaml-private-key").map(|path| files.relative(path));
        private_key.iter().try_for_each(|path| files.read(path).map(drop))?;

        let module_path = match options.one("modulepath") {
            Some(typed) => {
                let entries = typed
                    .split(':')
                    .map(str::trim)
                    .filter(|it| !it.is_empty() && !it.starts_with('$'));
                entries.map(|entry| files.relative(entry)).collect()
            }
            None => server.module_path(files, Path::new("")),
        };
        let configs: Vec<_> =
            global.iter().chain(&environment).map(|config| config.source).collect();
        cx.gaps.extend(server.unread_sources(files, &configs, global.is_some()));
        let hierarchy = Self {
            files: files.clone(),
            rules: if is_old { Rules::Hiera3 } else { Rules::Puppet },
            global,
            environment,
            module_path,
            server,
            manifest,
            keyring: Keyring::default(),
            private_key,
            is_for_few_nodes: !options.asked.is_empty(),
            absent_submodules: files.absent_submodules(),
            spots: Spots::default(),
            tiers: Tiers::default(),
            modules: Memo::default(),
            keys: Memo::default(),
            has_modules: OnceLock::new(),
            directories: Memo::default(),
            near_misses: NearMisses::default(),
            named_outright: OnceLock::new(),
            suggested: OnceLock::new(),
        };
        cx.warnings.extend(hierarchy.levels().filter_map(|level| hierarchy.lacks_directory(level)));
        Ok(hierarchy)
    }

    /// Those of the global and environment layers.
    pub fn configs(&self) -> impl Iterator<Item = &Arc<Config>> {
        self.global.iter().chain(&self.environment)
    }

    pub fn levels(&self) -> impl Iterator<Item = &Arc<Level>> {
        self.configs().flat_map(|config| &config.levels)
    }

    /// The configuration of the first module of that name, if it has one.
    pub fn module(&self, name: &str) -> Result<Option<Arc<Config>>> {
        let is_valid = name.starts_with(|first: char| first.is_ascii_lowercase())
            && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'));
        if !is_valid || self.rules == Rules::Hiera3 {
            return Ok(None);
        }
        if let Some(known) = self.modules.get(name) {
            return known;
        }
        let name = Text::from(name);
        self.modules.get_or_make(&name, || {
            let directory = self
                .module_path
                .iter()
                .map(|above| above.join(name.as_str()))
                .find(|it| self.files.is_dir(it));
            let Some(directory) = directory else { return Ok(None) };
            let path = directory.join(CONFIG_FILE);
            let config = match self.files.exists(&path) {
                true => Some(Config::read(&self.files, &path, Owner::Module(name.clone()))?),
                false => Config::of_data_function(&self.files, &directory, &name)?,
            };
            Ok(config.filter(|config| config.version > 3).map(Arc::new))
        })
    }

    /// A key or a variable as an interpolation spells it.
    pub fn dotted_key(&self, text: &str) -> Result<&DottedKey> {
        self.keys
            .find_or_make(text, || DottedKey::parse(text, self.rules))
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
            && key
                .split_once("::")
                .is_some_and(|(module, _)| !matches!(self.module(module), Ok(None)))
    }

    /// The path with all its variables open; `None` if its directory is not here.
    pub fn open_shape(&self, level: &Level, location: &Location) -> Option<Shape> {
        let directory = self.open_directory(level).found()?;
        Some(level.shape(directory, left_open(&location.path)))
    }

    /// Every file that the path could match.
    pub fn matches(&self, level: &Level, location: &Location) -> Vec<Reading> {
        let is_run = !matches!(level.backend, Backend::Custom(_));
        let shape = self.open_shape(level, location).filter(|_| is_run);
        let mut found = shape.and_then(|shape| shape.files(&self.files).ok()).unwrap_or_default();
        if let Form::Mapped { list, .. } = &level.form {
            let items = found
                .iter_mut()
                .flat_map(|found| &mut found.values)
                .filter(|(name, _)| level.is_item(name));
            items.for_each(|(name, _)| *name = variable_name(list));
        }
        found
    }

    /// What the files say of the paths whose variables pass the test.
    pub fn readings(&self, is_wanted: impl Fn(&[&str]) -> bool) -> Vec<Reading> {
        let mut readings = Vec::new();
        for level in self.levels() {
            for location in &level.locations {
                if is_wanted(
                    &location.path.variables().chain(level.datadir.variables()).collect::<Vec<_>>(),
                ) {
                    let found = self.matches(level, location).into_iter();
                    readings
                        .extend(found.filter(|found| !self.is_coincidence(location, &found.path)));
                }
            }
        }
        readings
    }

    /// `%{role}.yaml` matches `common.yaml`, which says nothing about roles.
    pub fn is_coincidence(&self, location: &Location, path: &Path) -> bool {
        let is_fixed = |location: &Location| location.path.variables().next().is_none();
        let named_outright = || {
            let levels = self.levels().filter(|level| !matches!(level.form, Form::Globs));
            let fixed = levels.flat_map(|level| {
                level.locations.iter().filter(|it| is_fixed(it)).map(move |it| (level, it))
            });
            fixed
                .flat_map(|(level, location)| self.matches(level, location))
                .map(|found| found.path)
                .collect()
        };
        !is_fixed(location) && self.named_outright.get_or_init(named_outright).contains(path)
    }

    /// The variables that the global and environment layers use, in their order.
    pub fn variables(&self) -> impl Iterator<Item = String> {
        let names = self.levels().flat_map(|level| level.variables());
        names.collect::<indexmap::IndexSet<_>>().into_iter()
    }

    /// Each of `variables` that names no node, with the values that the names of files suggest.
    pub fn suggested_values(&self) -> &IndexMap<String, BTreeSet<String>> {
        self.suggested.get_or_init(|| {
            let is_shared = |name: &str| !super::nodes::names_a_node(name);
            let mut suggested: IndexMap<_, _> = self
                .variables()
                .filter(|name| is_shared(name))
                .map(|name| (name, BTreeSet::new()))
                .collect();
            let readings = self.readings(|variables| variables.iter().any(|name| is_shared(name)));
            for (name, value) in readings.into_iter().flat_map(|reading| reading.values) {
                if let Some(values) = suggested.get_mut(&name).filter(|_| !value.is_empty()) {
                    values.insert(value);
                }
            }
            suggested
        })
    }
}

impl Level {
    /// `path` is rendered, and `directory` located.
    pub fn shape(&self, directory: String, mut path: String) -> Shape {
        match &self.extension {
            Some(extension) if self.rules == Rules::Hiera3 || !path.ends_with(extension) => {
                path.push_str(extension)
            }
            _ => {}
        }
        Shape {
            directory,
            path,
            syntax: if matches!(self.form, Form::Globs) { Syntax::Glob } else { Syntax::Path },
        }
    }
}

pub fn left_open(template: &Template) -> String {
    template.render(&mut |_, _| Ok(Variable::NotKnown)).unwrap_or_default()
}
