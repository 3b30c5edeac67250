//! Version 3 of `hiera.yaml`: one list of levels, which each backend walks in turn.

use std::sync::Arc;

use super::{Backend, Config, ConfigReader, Level, check_keys, entry, text};
use crate::diagnostic::{Diagnostic, Result};
use crate::hiera::Engine;
use crate::hiera::merge::{Conflicts, Deep};
use crate::value::{Origin, Value};

/// The keys that Puppet allows at the top, besides the names of the backends.
const KEYS: [&str; 6] =
    ["version", "backends", "hierarchy", "logger", "merge_behavior", "deep_merge_options"];
const DEFAULT_DATADIR: &str = "/etc/puppetlabs/code/environments/%{::environment}/hieradata";

impl ConfigReader<'_> {
    pub(super) fn version_3(&self, document: &Value, config: &mut Config) -> Result<()> {
        let origin = document.origin;
        let backends = list(entry(document, "backends"), &["yaml"], origin);
        let hierarchy =
            list(entry(document, "hierarchy"), &["nodes/%{::trusted.certname}", "common"], origin);
        let names = backends
            .iter()
            .map(|backend| text(backend, "a backend"))
            .collect::<Result<Vec<_>>>()?;
        if self.engine == Engine::Puppet && document.as_map().is_some() {
            check_keys(document, "a version 3 configuration", &[&KEYS[..], &names].concat())?;
        }
        if let Some(level) = hierarchy.iter().find(|level| level.get("name").is_some()) {
            let error = Diagnostic::at(
                level.origin,
                "a configuration without a version is of version 3, where a level is a string",
            );
            return Err(error.with_help("add version: 5"));
        }
        for (name, backend) in names.iter().zip(&backends) {
            let level =
                self.backend_level(name, backend.origin, entry(document, name), &hierarchy)?;
            config.levels.push(Arc::new(level));
        }

        let options = entry(document, "deep_merge_options").and_then(Value::as_map);
        for (option, setting) in options.into_iter().flat_map(|options| options.iter()) {
            config.deep_options.set(&option.text(), setting)?;
        }
        let conflicts = merge_behavior(document)?;
        config.hash_merge =
            conflicts.map(|conflicts| Deep { conflicts, ..config.deep_options.clone() });
        Ok(())
    }

    /// The level in which one backend searches the whole hierarchy.
    fn backend_level(
        &self,
        name: &str,
        origin: Origin,
        settings: Option<&Value>,
        hierarchy: &[Value],
    ) -> Result<Level> {
        let setting = |key| settings.and_then(|settings| entry(settings, key));
        let backend = Backend::of_old_name(name);
        let extension = match setting("extension") {
            Some(extension) if backend == Backend::Eyaml || self.engine == Engine::Puppet => {
                text(extension, "extension")?
            }
            _ if backend == Backend::Hocon => "conf",
            _ => name,
        };
        let datadir = self.datadir(setting("datadir"), DEFAULT_DATADIR, origin)?;
        let mut level = self.level(name, origin, backend, datadir);
        level.is_of_version_3 = true;
        level.is_default_datadir = setting("datadir").is_none();
        level.extension = Some(format!(".{extension}"));
        level.private_key = self.private_key(&level, settings)?;
        for written in hierarchy.iter().filter(|written| written.as_str() != Some("")) {
            let path = self.template(written, "a level")?;
            level.locations.push(self.location(&self.label(&path.written), &level, path));
        }
        self.unwrapped(level)
    }
}

/// Who wins a conflict in a hash merge, or `None` for the native merge of top-level entries.
fn merge_behavior(document: &Value) -> Result<Option<Conflicts>> {
    let Some(behavior) = entry(document, "merge_behavior") else { return Ok(None) };
    match behavior.as_str() {
        Some("native") => Ok(None),
        Some("deeper") => Ok(Some(Conflicts::Stronger)),
        Some("deep") => Ok(Some(Conflicts::Weaker)),
        _ => Err(Diagnostic::at(behavior.origin, ":merge_behavior must be native, deep or deeper")),
    }
}

/// The items of a list at any depth, or a lone value, or `default` if nothing is written.
fn list(written: Option<&Value>, default: &[&str], origin: Origin) -> Vec<Value> {
    let Some(written) = written else {
        return default.iter().map(|text| Value::text(*text, origin)).collect();
    };
    match written.as_list() {
        Some(items) => items.iter().flat_map(|item| list(Some(item), default, origin)).collect(),
        None => vec![written.clone()],
    }
}
