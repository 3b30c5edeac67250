//! Version 5 of `hiera.yaml`, and version 4, which old modules still have.

use std::sync::Arc;

use super::{Backend, Config, Form, Level, Owner, Reader, check_keys, entry, text, wrong_type};
use crate::diagnostic::{Diagnostic, Result};
use crate::hiera::key::DottedKey;
use crate::value::{Key, Map, Origin, Value};

const FUNCTIONS: [&str; 5] =
    ["data_hash", "lookup_key", "data_dig", "hiera3_backend", "v4_data_hash"];
const LOCATIONS: [&str; 7] = ["path", "paths", "glob", "globs", "mapped_paths", "uri", "uris"];

impl Reader<'_> {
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
            if !matches!(self.owner, Owner::Module(_)) {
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
        let error = |trouble: &str| Diagnostic::at(written.origin, format!("{what} {trouble}"));
        let function =
            only_one(written, &FUNCTIONS, &what)?.or(only_one(defaults, &FUNCTIONS, "defaults")?);
        let (kind, function) = function.ok_or_else(|| {
            error("has no backend").with_help("add data_hash: yaml_data to it or to defaults")
        })?;
        let backend = match (kind, text(function, kind)?) {
            ("data_hash", "yaml_data") => Backend::Yaml,
            ("data_hash", "json_data") => Backend::Json,
            ("data_hash", "hocon_data") => Backend::Hocon,
            ("lookup_key", "eyaml_lookup_key") => Backend::Eyaml,
            ("hiera3_backend", _) if *self.owner != Owner::Global => {
                return Err(error("has a hiera3_backend, which only the global layer may"));
            }
            (_, known @ ("yaml_data" | "json_data" | "hocon_data" | "eyaml_lookup_key")) => {
                return Err(error(&format!("names {known}, which is no {kind} function")));
            }
            (_, custom) => Backend::Custom(custom.into()),
        };
        let datadir = self.datadir(
            [written.get("datadir"), defaults.get("datadir")],
            "data",
            written.origin,
        )?;
        let mut level = self.level(name, written.origin, backend, datadir);
        let options = options(written)?.or(options(defaults)?);
        level.private_key = self.private_key(&level, options)?;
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
                return Err(error("needs one of path, paths, glob, globs, mapped_paths"));
            }
            Some((key @ "mapped_paths", triple)) => {
                let [list, item, path] = items(triple, key)? else {
                    return Err(Diagnostic::at(
                        triple.origin,
                        "mapped_paths takes a variable, a name and a path",
                    ));
                };
                let list = DottedKey::parse(text(list, key)?, self.rules)
                    .map_err(|error| error.or_at(list.origin))?;
                level.form = Form::Mapped { list, item: text(item, key)?.into() };
                std::slice::from_ref(path)
            }
            Some((key, value)) => {
                level.form = if key.starts_with("glob") { Form::Globs } else { Form::Paths };
                if key.ends_with('s') { items(value, key)? } else { std::slice::from_ref(value) }
            }
        };
        self.with_paths(level, paths)
    }

    pub(super) fn version_4(&self, document: &Value, config: &mut Config) -> Result<()> {
        check_keys(document, "a version 4 configuration", &["version", "datadir", "hierarchy"])?;
        let common = hash(&[("name", "common"), ("backend", "yaml")], document.origin);
        let common = Value::list(vec![common], document.origin);
        config.levels =
            levels(entry(document, "hierarchy").unwrap_or(&common), |name, written| {
                let what = format!("the level {name}");
                check_keys(written, &what, &["name", "backend", "datadir", "path", "paths"])?;
                let (backend, extension) = match written.get("backend").and_then(Value::as_str) {
                    Some("yaml") => (Backend::Yaml, ".yaml"),
                    Some("json") => (Backend::Json, ".json"),
                    Some("hocon") => (Backend::Hocon, ".conf"),
                    _ => {
                        return Err(Diagnostic::at(
                            written.origin,
                            format!("{what} needs the backend yaml, json or hocon"),
                        ));
                    }
                };
                let datadir = self.datadir(
                    [written.get("datadir"), entry(document, "datadir")],
                    "data",
                    written.origin,
                )?;
                let level = Level {
                    extension: Some(extension.into()),
                    ..self.level(name, written.origin, backend, datadir)
                };
                match (written.get("paths"), written.get("path").or(written.get("name"))) {
                    (Some(paths), _) => self.with_paths(level, items(paths, "paths")?),
                    (None, path) => {
                        self.with_paths(level, path.map(std::slice::from_ref).unwrap_or_default())
                    }
                }
            })?;
        Ok(())
    }

    fn with_paths(&self, level: Level, paths: &[Value]) -> Result<Level> {
        let locations = paths
            .iter()
            .map(|path| Ok(self.location(&level.name, &level, self.template(path, "a path")?)));
        Ok(Level { locations: locations.collect::<Result<_>>()?, ..level })
    }
}

fn levels(
    hierarchy: &Value,
    read: impl Fn(&str, &Value) -> Result<Level>,
) -> Result<Vec<Arc<Level>>> {
    let mut names = std::collections::HashMap::new();
    let written =
        hierarchy.as_list().ok_or_else(|| wrong_type(hierarchy, "a hierarchy", "a list"))?;
    let levels = written.iter().map(|level| {
        level.as_map().ok_or_else(|| wrong_type(level, "a level", "a hash with a name"))?;
        let name = level
            .get("name")
            .ok_or_else(|| Diagnostic::at(level.origin, "this level has no name"))?;
        let (origin, name) = (name.origin, text(name, "a level's name")?);
        if let Some(first) = names.insert(name, origin.line) {
            return Err(Diagnostic::at(
                origin,
                format!("the level {name} is named on line {first} already"),
            ));
        }
        read(name, level).map(Arc::new)
    });
    levels.collect()
}

/// The one of `keys` that `hash` has.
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

fn items<'a>(list: &'a Value, what: &str) -> Result<&'a [Value]> {
    match list.as_list() {
        Some([]) => Err(Diagnostic::at(list.origin, format!("{what} may not be empty"))),
        Some(items) => Ok(items),
        None => Err(wrong_type(list, what, "a list")),
    }
}

fn hash(entries: &[(&str, &str)], origin: Origin) -> Value {
    let map: Map =
        entries.iter().map(|(key, text)| (Key::from(*key), Value::text(*text, origin))).collect();
    Value::map(map, origin)
}
