//! `hiera.yaml` in its three versions, read into one form.

mod v3;
mod v5;
mod wrappers;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use wrappers::{Wrapper, Wrappers, namespace_of};

use super::Engine;
use super::key::DottedKey;
use super::merge::Deep;
use super::nodes::{names_a_node, variable_name};
use super::path_pattern::{PathPattern, Syntax};
use super::template::Template;
use crate::diagnostic::{Diagnostic, Result};
use crate::format::json::{self, Flavor};
use crate::format::yaml::{self, psych::Psych};
use crate::hiera::data::type_name;
use crate::project::{Snapshot, utf8};
use crate::value::{Kind, Origin, Source, Text, Value};

/// One `hiera.yaml`, which configures one layer.
#[derive(Debug)]
pub struct Config {
    pub source: Source,
    pub version: i64,
    pub owner: ConfiguredLayer,
    /// The strongest comes first. Version 3 has one for each backend, with all paths in each.
    pub levels: Vec<Arc<Level>>,
    /// A module's levels of last resort.
    pub default_hierarchy: Vec<Arc<Level>>,
    /// Version 3's `:merge_behavior`, unless it is `native`.
    pub hash_merge: Option<Deep>,
    /// Version 3's `:deep_merge_options`.
    pub deep_options: Deep,
}

/// The layer that a configuration describes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ConfiguredLayer {
    Global,
    Environment,
    Module(Text),
}

/// One entry of a hierarchy: paths that one backend reads. Their values are merged with each other
/// before they meet those of other levels.
///
/// A level's address is its identity in caches, so each one lives as long as the `Hierarchy` does.
#[derive(Debug)]
pub struct Level {
    pub name: Text,
    pub origin: Origin,
    pub backend: Backend,
    pub engine: Engine,
    /// Only a level of version 3 can interpolate the variables `calling_class` and its like.
    pub is_of_version_3: bool,
    /// The directory at which a relative `datadir` starts.
    pub root: String,
    pub datadir: Template,
    /// Nobody wrote the `datadir`, so it is not looked for by its tail.
    pub is_default_datadir: bool,
    pub form: Form,
    pub locations: Vec<Location>,
    /// The ending that versions 3 and 4 add to each path, with its dot.
    pub extension: Option<String>,
    /// The path of eyaml's private key, for a level with that backend.
    pub private_key: Option<Template>,
    /// Why the backend refuses every file of this level.
    pub refusal: Option<Diagnostic>,
    /// The custom backend for which `backend` stands.
    pub wrapper: Option<Wrapper>,
}

/// One path or glob of a level, as it is written.
#[derive(Debug)]
pub struct Location {
    /// The name that `explain` gives to the layer of its file.
    pub name: Text,
    pub path: Template,
    /// The path holds a node's name, so nodes seldom share its file.
    pub is_per_node: bool,
}

/// How a level's locations give its paths.
#[derive(Debug)]
pub enum Form {
    Paths,
    Globs,
    /// `mapped_paths`: one path for each item of the variable `list`, which the path calls `item`.
    Mapped {
        list: DottedKey,
        item: Text,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Backend {
    Yaml,
    Json,
    Hocon,
    Eyaml,
    /// Ruby that the project brings, which is never run.
    Custom(Text),
}

/// Reads the levels of one configuration. `v3` and `v5` add the methods for each version.
struct ConfigReader<'a> {
    owner: &'a ConfiguredLayer,
    engine: Engine,
    /// The directory at which a relative `datadir` starts.
    root: String,
    wrappers: Option<Wrappers<'a>>,
}

impl Config {
    /// Reads the configuration at `path`. Only an environment's configuration of version 3 is read
    /// as the hiera 3 gem reads it; every other one is read as Puppet does.
    pub fn read(
        files: &Snapshot,
        wrappers: Option<Wrappers>,
        path: &Path,
        owner: ConfiguredLayer,
    ) -> Result<Self> {
        let document = files.parse(path, "hiera config", |bytes, source| {
            yaml::parse(bytes, source, &Psych::Puppet)
        })?;
        let version = version_of(&document, &owner)?;
        // In version 3, a relative `datadir` starts at the working directory.
        let directory = match files.relative(path).parent() {
            Some(parent) if version > 3 => parent.to_owned(),
            _ => PathBuf::new(),
        };
        let engine = if version == 3 && owner == ConfiguredLayer::Environment {
            Engine::Hiera3
        } else {
            Engine::Puppet
        };
        let reader = ConfigReader {
            owner: &owner,
            engine,
            root: directory.to_string_lossy().into_owned(),
            wrappers,
        };
        let mut config = Self::empty(files.source(path), owner.clone());
        config.version = version;
        match (version, &owner) {
            // Puppet ignores a module's configuration of version 3.
            (3, ConfiguredLayer::Module(_)) => {}
            (3, _) => reader.version_3(&document, &mut config)?,
            (4, _) => reader.version_4(&document, &mut config)?,
            _ => reader.version_5(&document, &mut config)?,
        }
        Ok(config)
    }

    /// The layer of an old module whose `metadata.json` names the function `MODULE::data` as its
    /// data.
    pub fn of_data_function(
        files: &Snapshot,
        directory: &Path,
        module: &Text,
    ) -> Result<Option<Self>> {
        let functions =
            ["functions/data.pp".to_owned(), format!("lib/puppet/functions/{module}/data.rb")];
        if !functions.iter().any(|function| files.is_file(directory.join(function))) {
            return Ok(None);
        }
        let parse = |bytes: &[u8], source| json::parse(utf8(bytes, source)?, source, Flavor::Ruby);
        let metadata = files.parse(directory.join("metadata.json"), "module metadata", parse).ok();
        let provider = metadata.as_ref().and_then(|metadata| metadata.get("data_provider"));
        let Some(&Value { origin, .. }) =
            provider.filter(|provider| provider.as_str() == Some("function"))
        else {
            return Ok(None);
        };
        let owner = ConfiguredLayer::Module(module.clone());
        let reader = ConfigReader {
            owner: &owner,
            engine: Engine::Puppet,
            root: String::new(),
            wrappers: None,
        };
        let backend = Backend::Custom(format!("{module}::data").into());
        let level =
            reader.level("data", origin, backend, Template::parse("", origin, Engine::Puppet)?);
        Ok(Some(Self { levels: vec![Arc::new(level)], ..Self::empty(origin.source, owner) }))
    }

    /// The levels of the hierarchy, followed by those of the `default_hierarchy`.
    pub fn all_levels(&self) -> impl Iterator<Item = &Arc<Level>> {
        self.levels.iter().chain(&self.default_hierarchy)
    }

    /// A layer without data.
    fn empty(source: Source, owner: ConfiguredLayer) -> Self {
        Self {
            source,
            version: 5,
            owner,
            levels: Vec::new(),
            default_hierarchy: Vec::new(),
            hash_merge: None,
            deep_options: Deep::default(),
        }
    }
}

impl Level {
    /// The texts with variables that are no paths of data files: the `datadir` and the options.
    pub fn settings(&self) -> impl Iterator<Item = &Template> {
        [&self.datadir].into_iter().chain(&self.private_key)
    }

    /// Whether each of the level's files holds only the keys of one namespace.
    pub fn is_by_namespace(&self) -> bool {
        self.wrapper.as_ref().is_some_and(|wrapper| wrapper.is_by_namespace)
    }

    /// The `datadir`, followed by each path.
    pub fn templates(&self) -> impl Iterator<Item = &Template> {
        [&self.datadir].into_iter().chain(self.locations.iter().map(|location| &location.path))
    }

    /// The names of the node's variables that choose this level's files.
    pub fn variables(&self) -> impl Iterator<Item = String> {
        self.templates().flat_map(Template::variables).map(|name| self.node_variable(name))
    }

    /// The node's variable behind one that a path names. For the item of `mapped_paths` that is the
    /// list, and for any other it is the variable itself.
    pub fn node_variable(&self, name: &str) -> String {
        match &self.form {
            Form::Mapped { list, .. } if self.is_item(name) => variable_name(list),
            _ => name.to_owned(),
        }
    }

    /// The pattern for a rendered `path` in `directory`, with the ending that the level adds.
    pub fn path_pattern(&self, directory: String, mut path: String) -> PathPattern {
        // Puppet adds the ending where the path lacks it, and the gem adds it in any case.
        if let Some(extension) = &self.extension
            && (self.engine == Engine::Hiera3 || !path.ends_with(extension))
        {
            path.push_str(extension);
        }
        let syntax = if matches!(self.form, Form::Globs) { Syntax::Glob } else { Syntax::Path };
        PathPattern { directory, path, syntax }
    }

    /// Whether `variable` is the item of `mapped_paths`, or a part of it.
    pub fn is_item(&self, variable: &str) -> bool {
        matches!(&self.form, Form::Mapped { item, .. } if variable.split('.').next() == Some(item))
    }
}

impl Backend {
    /// The backend that has this name in versions 3 and 4.
    fn of_old_name(name: &str) -> Self {
        match name {
            "yaml" => Self::Yaml,
            "json" => Self::Json,
            "hocon" => Self::Hocon,
            "eyaml" => Self::Eyaml,
            _ => Self::Custom(name.into()),
        }
    }

    pub fn is_custom(&self) -> bool {
        matches!(self, Self::Custom(_))
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Yaml => "YAML",
            Self::Json => "JSON",
            Self::Hocon => "HOCON",
            Self::Eyaml => "eyaml",
            Self::Custom(name) => name,
        }
    }
}

impl ConfigReader<'_> {
    /// The level with a built-in backend in place of one that only wraps it.
    fn unwrapped(&self, level: Level) -> Result<Level> {
        match &self.wrappers {
            Some(wrappers) => wrappers.unwrap_level(level),
            None => Ok(level),
        }
    }

    /// A level without locations.
    fn level(&self, name: &str, origin: Origin, backend: Backend, datadir: Template) -> Level {
        Level {
            name: self.label(name),
            origin,
            backend,
            engine: self.engine,
            is_of_version_3: false,
            root: self.root.clone(),
            datadir,
            is_default_datadir: false,
            form: Form::Paths,
            locations: Vec::new(),
            extension: None,
            private_key: None,
            refusal: None,
            wrapper: None,
        }
    }

    fn location(&self, name: &Text, level: &Level, path: Template) -> Location {
        let is_per_node = path.variables().chain(level.datadir.variables()).any(names_a_node);
        Location { name: name.clone(), path, is_per_node }
    }

    /// The name under which a level is shown. It tells the layer, unless that is the environment.
    fn label(&self, name: &str) -> Text {
        match self.owner {
            ConfiguredLayer::Global => format!("global: {name}").into(),
            ConfiguredLayer::Environment => name.into(),
            ConfiguredLayer::Module(module) => format!("module {module}: {name}").into(),
        }
    }

    fn template(&self, value: &Value, what: &str) -> Result<Template> {
        Template::parse(text(value, what)?, value.origin, self.engine)
    }

    fn datadir(&self, written: Option<&Value>, default: &str, origin: Origin) -> Result<Template> {
        match written {
            Some(datadir) => self.template(datadir, "datadir"),
            None => Template::parse(default, origin, self.engine),
        }
    }

    /// The path of an eyaml level's private key. eyaml's default is `keys/private_key.pkcs7.pem`.
    fn private_key(&self, level: &Level, options: Option<&Value>) -> Result<Option<Template>> {
        if level.backend != Backend::Eyaml {
            return Ok(None);
        }
        match options.and_then(|options| options.get("pkcs7_private_key")) {
            Some(path) => self.template(path, "pkcs7_private_key").map(Some),
            None => {
                Template::parse("keys/private_key.pkcs7.pem", level.origin, self.engine).map(Some)
            }
        }
    }
}

/// A configuration without a version is of version 3.
fn version_of(document: &Value, owner: &ConfiguredLayer) -> Result<i64> {
    let Some(written) = entry(document, "version") else { return Ok(3) };
    match written.kind {
        Kind::Int(version @ 3..=5) if version != 4 || *owner != ConfiguredLayer::Global => {
            Ok(version)
        }
        _ => {
            let allowed = if *owner == ConfiguredLayer::Global { "3 or 5" } else { "3, 4 or 5" };
            let message = format!("the version must be the number {allowed}");
            Err(Diagnostic::at(written.origin, message))
        }
    }
}

/// A string that is not empty. Here and below, `what` names the value in an error.
fn text<'a>(value: &'a Value, what: &str) -> Result<&'a str> {
    match value.as_str() {
        Some("") => Err(Diagnostic::at(value.origin, format!("{what} may not be empty"))),
        Some(text) => Ok(text),
        None => Err(wrong_type(value, what, "a string")),
    }
}

fn wrong_type(value: &Value, what: &str, wanted: &str) -> Diagnostic {
    Diagnostic::at(value.origin, format!("{what} must be {wanted}, not {}", type_name(value)))
}

/// The hash's entry for `key`, unless it is missing or null.
fn entry<'a>(hash: &'a Value, key: &str) -> Option<&'a Value> {
    hash.get(key).filter(|value| !value.is_null())
}

/// Fails unless `value` is a hash whose keys are all `allowed`.
fn check_keys(value: &Value, what: &str, allowed: &[&str]) -> Result<()> {
    let map = value.as_map().ok_or_else(|| wrong_type(value, what, "a hash"))?;
    match map.iter().find(|(key, _)| !allowed.contains(&key.text().as_ref())) {
        Some((key, entry)) => {
            Err(Diagnostic::at(entry.origin, format!("{what} takes no key {key}"))
                .suggesting(&key.text(), allowed.iter().copied()))
        }
        None => Ok(()),
    }
}
