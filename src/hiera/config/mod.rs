//! `hiera.yaml` in its three versions, read into one form.

mod v3;
mod v5;

use std::path::Path;
use std::sync::Arc;

use super::Rules;
use super::key::DottedKey;
use super::merge::Deep;
use super::nodes::{names_a_node, variable_name};
use super::template::Template;
use crate::diagnostic::{Diagnostic, Result};
use crate::format::json::{self, Flavor};
use crate::format::yaml::{self, psych::Psych};
use crate::hiera::data::type_name;
use crate::project::{Snapshot, utf8};
use crate::value::{Kind, Origin, Source, Text, Value};

#[derive(Debug)]
pub struct Config {
    pub source: Source,
    pub version: i64,
    pub owner: Owner,
    /// In version 3, one for each backend.
    pub levels: Vec<Arc<Level>>,
    pub default_hierarchy: Vec<Arc<Level>>,
    /// Version 3's `:merge_behavior`, unless it is `native`.
    pub hash_merge: Option<Deep>,
    /// Version 3's `:deep_merge_options`.
    pub deep_options: Deep,
}

/// The layer that a configuration describes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Owner {
    Global,
    Environment,
    Module(Text),
}

/// Files that one backend reads, and that are merged with each other first.
#[derive(Debug)]
pub struct Level {
    pub name: Text,
    pub origin: Origin,
    pub backend: Backend,
    pub rules: Rules,
    /// Only such a level has the variables `calling_class` and its like.
    pub is_of_version_3: bool,
    /// The directory at which a relative `datadir` starts.
    pub root: String,
    pub datadir: Template,
    /// Nobody wrote the `datadir`, so it is not looked for by its tail.
    pub is_default_datadir: bool,
    pub form: Form,
    pub locations: Vec<Location>,
    /// What versions 3 and 4 add to a path, with its dot.
    pub extension: Option<String>,
    pub private_key: Option<Template>,
    /// Why the backend refuses every file of this level.
    pub refusal: Option<Diagnostic>,
}

#[derive(Debug)]
pub struct Location {
    /// As `explain` names its layer.
    pub name: Text,
    pub path: Template,
    /// It holds a node's name, so nodes seldom share its file.
    pub is_personal: bool,
}

#[derive(Debug)]
pub enum Form {
    Paths,
    Globs,
    /// One path for each item of a list.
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

/// What the readers of all versions need to know.
struct Reader<'a> {
    owner: &'a Owner,
    rules: Rules,
    root: String,
}

impl Config {
    /// Only the environment's configuration of version 3 is read by the gem's rules.
    pub fn read(files: &Snapshot, path: &Path, owner: Owner) -> Result<Self> {
        let document = files.parse(path, "hiera config", |bytes, source| {
            yaml::parse(bytes, source, &Psych::Puppet)
        })?;
        let version = match document.get("version").map(|version| (&version.kind, version.origin)) {
            None | Some((Kind::Null, _)) => 3,
            Some((Kind::Int(version @ 3..=5), _)) if *version != 4 || owner != Owner::Global => {
                *version
            }
            Some((_, origin)) => {
                let allowed = if owner == Owner::Global { "3 or 5" } else { "3, 4 or 5" };
                return Err(Diagnostic::at(
                    origin,
                    format!("the version must be the number {allowed}"),
                ));
            }
        };
        let directory = files
            .relative(path)
            .parent()
            .filter(|_| version > 3)
            .map(Path::to_owned)
            .unwrap_or_default();
        let rules =
            if version == 3 && owner == Owner::Environment { Rules::Hiera3 } else { Rules::Puppet };
        let reader =
            Reader { owner: &owner, rules, root: directory.to_string_lossy().into_owned() };
        let mut config = Self::empty(files.source(path), owner.clone());
        config.version = version;
        match (version, &owner) {
            (3, Owner::Module(_)) => {}
            (3, _) => reader.version_3(&document, &mut config)?,
            (4, _) => reader.version_4(&document, &mut config)?,
            _ => reader.version_5(&document, &mut config)?,
        }
        Ok(config)
    }

    /// The layer of an old module whose `metadata.json` names the function `MODULE::data` as its data.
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
        let owner = Owner::Module(module.clone());
        let reader = Reader { owner: &owner, rules: Rules::Puppet, root: String::new() };
        let backend = Backend::Custom(format!("{module}::data").into());
        let level =
            reader.level("data", origin, backend, Template::parse("", origin, Rules::Puppet)?);
        Ok(Some(Self { levels: vec![Arc::new(level)], ..Self::empty(origin.source, owner) }))
    }

    /// A layer without data.
    fn empty(source: Source, owner: Owner) -> Self {
        let (levels, default_hierarchy, hash_merge, deep_options) = Default::default();
        Self { source, version: 5, owner, levels, default_hierarchy, hash_merge, deep_options }
    }
}

impl Level {
    pub fn templates(&self) -> impl Iterator<Item = &Template> {
        [&self.datadir].into_iter().chain(self.locations.iter().map(|location| &location.path))
    }

    /// The node's variables that choose its files.
    pub fn variables(&self) -> impl Iterator<Item = String> {
        self.templates().flat_map(Template::variables).map(|name| match &self.form {
            Form::Mapped { list, .. } if self.is_item(name) => variable_name(list),
            _ => name.to_owned(),
        })
    }

    /// Whether `variable` is the item of `mapped_paths`, or a part of it.
    pub fn is_item(&self, variable: &str) -> bool {
        matches!(&self.form, Form::Mapped { item, .. } if variable.split('.').next() == Some(item))
    }
}

impl Backend {
    /// By its name in versions 3 and 4.
    fn of_old_name(name: &str) -> Self {
        match name {
            "yaml" => Self::Yaml,
            "json" => Self::Json,
            "hocon" => Self::Hocon,
            "eyaml" => Self::Eyaml,
            _ => Self::Custom(name.into()),
        }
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

impl Reader<'_> {
    /// A level without locations.
    fn level(&self, name: &str, origin: Origin, backend: Backend, datadir: Template) -> Level {
        Level {
            name: self.label(name),
            origin,
            backend,
            rules: self.rules,
            is_of_version_3: false,
            root: self.root.clone(),
            datadir,
            is_default_datadir: false,
            form: Form::Paths,
            locations: Vec::new(),
            extension: None,
            private_key: None,
            refusal: None,
        }
    }

    fn location(&self, name: &Text, level: &Level, path: Template) -> Location {
        let is_personal = path.variables().chain(level.datadir.variables()).any(names_a_node);
        Location { name: name.clone(), path, is_personal }
    }

    fn label(&self, name: &str) -> Text {
        match self.owner {
            Owner::Global => format!("global: {name}").into(),
            Owner::Environment => name.into(),
            Owner::Module(module) => format!("module {module}: {name}").into(),
        }
    }

    fn template(&self, value: &Value, what: &str) -> Result<Template> {
        Template::parse(text(value, what)?, value.origin, self.rules)
    }

    /// The first of `written` that is there, or else `default`.
    fn datadir(
        &self,
        written: [Option<&Value>; 2],
        default: &str,
        origin: Origin,
    ) -> Result<Template> {
        match written.into_iter().flatten().next() {
            Some(datadir) => self.template(datadir, "datadir"),
            None => Template::parse(default, origin, self.rules),
        }
    }

    /// eyaml's own default is `keys/private_key.pkcs7.pem`.
    fn private_key(&self, level: &Level, options: Option<&Value>) -> Result<Option<Template>> {
        if level.backend != Backend::Eyaml {
            return Ok(None);
        }
        match options.and_then(|options| options.get("pkcs7_private_key")) {
            Some(path) => self.template(path, "pkcs7_private_key").map(Some),
            None => {
                Template::parse("keys/private_key.pkcs7.pem", level.origin, self.rules).map(Some)
            }
        }
    }
}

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

/// The entry, unless it is missing or null.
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
