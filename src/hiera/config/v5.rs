//! Version 5 of `hiera.yaml`, and version 4, which old modules still have.

use std::collections::HashMap;
use std::sync::Arc;

use super::{
    Backend, Config, ConfigReader, ConfiguredLayer, Form, Level, check_keys, entry, text,
    wrong_type,
};
use crate::diagnostic::{Diagnostic, Result};
use crate::hiera::key::DottedKey;
use crate::value::{Key, Map, Origin, Value};

/// The keys that name a level's backend. A level has at most one of them.
const FUNCTIONS: [&str; 5] =
    ["data_hash", "lookup_key", "data_dig", "hiera3_backend", "v4_data_hash"];
/// The keys that give a level's locations. A level has at most one of them.
const LOCATIONS: [&str; 7] = ["path", "paths", "glob", "globs", "mapped_paths", "uri", "uris"];

impl ConfigReader<'_> {
    pub(super) fn version_5(&self, document: &Value, config: &mut Config) -> Result<()> {
        let keys = ["version", "defaults", "hierarchy", "plan_hierarchy", "default_hierarchy"];
        check_keys(document, "a version 5 configuration", &keys)?;
        let built_in = hash(&[("data_hash", "yaml_data")], document.origin);
        let defaults = entry(document, "defaults").unwrap_or(&built_in);
        check_keys(
            defaults,
            "defaults",
            &["data_hash", "lookup_key", "data_dig", "datadir", "options"],
        )?;
        only_one(defaults, &FUNCTIONS, "defaults")?;
        options(defaults)?;

        let read = |hierarchy| levels(hierarchy, |name, level| self.level_5(name, level, defaults));
        let common = hash(&[("name", "Common"), ("path", "common.yaml")], document.origin);
        let common = Value::list(vec![common], document.origin);
        config.levels = read(entry(document, "hierarchy").unwrap_or(&common))?;
        if let Some(hierarchy) = document.get("default_hierarchy") {
            if !matches!(self.owner, ConfiguredLayer::Module(_)) {
                return Err(Diagnostic::at(
                    hierarchy.origin,
                    "only a module may have a default_hierarchy",
                ));
            }
            config.default_hierarchy = read(hierarchy)?;
        }
        Ok(())
    }

    fn level_5(&self, name: &str, written: &Value, defaults: &Value) -> Result<Level> {
        let what = format!("the level {name}");
        check_keys(
            written,
            &what,
            &[&["name", "datadir", "options"], &FUNCTIONS[..], &LOCATIONS].concat(),
        )?;
        let backend = self.backend_5(written, defaults, &what)?;
        let datadir = written.get("datadir").or(defaults.get("datadir"));
        let datadir = self.datadir(datadir, "data", written.origin)?;
        let mut level = self.level(name, written.origin, backend, datadir);
        let options = options(written)?.or(options(defaults)?);
        level.private_key = self.private_key(&level, options)?;
        // `yaml_data` and its like take no option but the path, so they fail on the first file.
        if let Some(options) = options.filter(|options| options.children().next().is_some())
            && matches!(level.backend, Backend::Yaml | Backend::Json | Backend::Hocon)
        {
            let message = format!(
                "{what} is given options, which its {} backend refuses",
                level.backend.name()
            );
            level.refusal = Some(
                Diagnostic::at(options.origin, message).with_help("give that level options: {}"),
            );
        }

        let paths = match only_one(written, &LOCATIONS, &what)? {
            None | Some(("uri" | "uris", _)) if matches!(level.backend, Backend::Custom(_)) => &[],
            None | Some(("uri" | "uris", _)) => {
                let message = format!("{what} needs one of path, paths, glob, globs, mapped_paths");
                return Err(Diagnostic::at(written.origin, message));
            }
            Some((key @ "mapped_paths", triple)) => {
                let [list, item, path] = items(triple, key)? else {
                    return Err(Diagnostic::at(
                        triple.origin,
                        "mapped_paths takes a variable, a name and a path",
                    ));
                };
                let list = DottedKey::parse(text(list, key)?, self.engine)
                    .map_err(|error| error.or_at(list.origin))?;
                level.form = Form::Mapped { list, item: text(item, key)?.into() };
                std::slice::from_ref(path)
            }
            Some((key, value)) => {
                level.form = if key.starts_with("glob") { Form::Globs } else { Form::Paths };
                if key.ends_with('s') { items(value, key)? } else { std::slice::from_ref(value) }
            }
        };
        self.unwrapped(self.with_paths(level, paths)?)
    }

    /// The backend that a level names, or else the one that the defaults name.
    fn backend_5(&self, written: &Value, defaults: &Value, what: &str) -> Result<Backend> {
        let error = |trouble: &str| Diagnostic::at(written.origin, format!("{what} {trouble}"));
        let function =
            only_one(written, &FUNCTIONS, what)?.or(only_one(defaults, &FUNCTIONS, "defaults")?);
        let Some((kind, function)) = function else {
            let help = "add data_hash: yaml_data to it or to defaults";
            return Err(error("has no backend").with_help(help));
        };
        match (kind, text(function, kind)?) {
            ("data_hash", "yaml_data") => Ok(Backend::Yaml),
            ("data_hash", "json_data") => Ok(Backend::Json),
            ("data_hash", "hocon_data") => Ok(Backend::Hocon),
            ("lookup_key", "eyaml_lookup_key") => Ok(Backend::Eyaml),
            ("hiera3_backend", _) if *self.owner != ConfiguredLayer::Global => {
                Err(error("has a hiera3_backend, which only the global layer may"))
            }
            (_, known @ ("yaml_data" | "json_data" | "hocon_data" | "eyaml_lookup_key")) => {
                Err(error(&format!("names {known}, which is no {kind} function")))
            }
            (_, custom) => Ok(Backend::Custom(custom.into())),
        }
    }

    pub(super) fn version_4(&self, document: &Value, config: &mut Config) -> Result<()> {
        check_keys(document, "a version 4 configuration", &["version", "datadir", "hierarchy"])?;
        let common = hash(&[("name", "common"), ("backend", "yaml")], document.origin);
        let common = Value::list(vec![common], document.origin);
        let hierarchy = entry(document, "hierarchy").unwrap_or(&common);
        config.levels = levels(hierarchy, |name, level| self.level_4(name, level, document))?;
        Ok(())
    }

    fn level_4(&self, name: &str, written: &Value, document: &Value) -> Result<Level> {
        let what = format!("the level {name}");
        check_keys(written, &what, &["name", "backend", "datadir", "path", "paths"])?;
        let (backend, extension) = match written.get("backend").and_then(Value::as_str) {
            Some("yaml") => (Backend::Yaml, ".yaml"),
            Some("json") => (Backend::Json, ".json"),
            Some("hocon") => (Backend::Hocon, ".conf"),
            _ => {
                let message = format!("{what} needs the backend yaml, json or hocon");
                return Err(Diagnostic::at(written.origin, message));
            }
        };
        let datadir = written.get("datadir").or(entry(document, "datadir"));
        let datadir = self.datadir(datadir, "data", written.origin)?;
        let mut level = self.level(name, written.origin, backend, datadir);
        level.extension = Some(extension.into());
        // A level without a path takes its name for one.
        let lone_path = written.get("path").or(written.get("name"));
        let paths = match written.get("paths") {
            Some(paths) => items(paths, "paths")?,
            None => lone_path.map(std::slice::from_ref).unwrap_or_default(),
        };
        self.with_paths(level, paths)
    }

    fn with_paths(&self, level: Level, paths: &[Value]) -> Result<Level> {
        let locations = paths
            .iter()
            .map(|path| Ok(self.location(&level.name, &level, self.template(path, "a path")?)));
        Ok(Level { locations: locations.collect::<Result<_>>()?, ..level })
    }
}

/// Reads each level of a hierarchy with `read`, which is passed its name and its hash.
fn levels(
    hierarchy: &Value,
    read: impl Fn(&str, &Value) -> Result<Level>,
) -> Result<Vec<Arc<Level>>> {
    let written =
        hierarchy.as_list().ok_or_else(|| wrong_type(hierarchy, "a hierarchy", "a list"))?;
    let mut lines_by_name = HashMap::new();
    let mut levels = Vec::new();
    for level in written {
        if level.as_map().is_none() {
            return Err(wrong_type(level, "a level", "a hash with a name"));
        }
        let Some(written_name) = level.get("name") else {
            return Err(Diagnostic::at(level.origin, "this level has no name"));
        };
        let name = text(written_name, "a level's name")?;
        if let Some(first) = lines_by_name.insert(name, written_name.origin.line) {
            let message = format!("the level {name} is named on line {first} already");
            return Err(Diagnostic::at(written_name.origin, message));
        }
        levels.push(Arc::new(read(name, level)?));
    }
    Ok(levels)
}

/// The one of `keys` that `hash` has, with its value. It is an error to have two.
fn only_one<'a>(
    hash: &'a Value,
    keys: &[&'static str],
    what: &str,
) -> Result<Option<(&'static str, &'a Value)>> {
    let mut present = keys.iter().filter_map(|key| Some((*key, hash.get(key)?)));
    match (present.next(), present.next()) {
        (Some((one, _)), Some((other, value))) => Err(Diagnostic::at(
            value.origin,
            format!("{what} may have {one} or {other}, but not both"),
        )),
        (only, _) => Ok(only),
    }
}

/// The `options` of a level or of the defaults, checked.
fn options(owner: &Value) -> Result<Option<&Value>> {
    let Some(options) = owner.get("options") else { return Ok(None) };
    options.as_map().ok_or_else(|| wrong_type(options, "options", "a hash"))?;
    match options.get("path").or(options.get("uri")) {
        Some(reserved) => {
            Err(Diagnostic::at(reserved.origin, "Puppet keeps the options path and uri to itself"))
        }
        None => Ok(Some(options)),
    }
}

/// The items of a list that is not empty.
fn items<'a>(list: &'a Value, what: &str) -> Result<&'a [Value]> {
    match list.as_list() {
        Some([]) => Err(Diagnostic::at(list.origin, format!("{what} may not be empty"))),
        Some(items) => Ok(items),
        None => Err(wrong_type(list, what, "a list")),
    }
}

/// A hash of strings, for a default that Puppet has built in.
fn hash(entries: &[(&str, &str)], origin: Origin) -> Value {
    let map: Map =
        entries.iter().map(|(key, text)| (Key::from(*key), Value::text(*text, origin))).collect();
    Value::map(map, origin)
}
