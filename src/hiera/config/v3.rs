//! Version 3 of `hiera.yaml`: one list of levels, which each backend walks in turn.

use std::sync::Arc;

use super::{Backend, Config, Level, Reader, check_keys, entry, text};
use crate::diagnostic::{Diagnostic, Result};
use crate::hiera::Rules;
use crate::hiera::merge::{Conflicts, Deep};
use crate::value::{Origin, Value};

const DEFAULT_DATADIR: &str = "/etc/puppetlabs/code/environments/%{::environment}/hieradata";

impl Reader<'_> {
    pub(super) fn version_3(&self, document: &Value, config: &mut Config) -> Result<()> {
        let origin = document.origin;
        let backends = list(entry(document, "backends"), &["yaml"], origin);
        let hierarchy =
            list(entry(document, "hierarchy"), &["nodes/%{::trusted.certname}", "common"], origin);
        let names = backends
            .iter()
            .map(|backend| text(backend, "a backend"))
            .collect::<Result<Vec<_>>>()?;
        if self.rules == Rules::Puppet && document.as_map().is_some() {
            let keys = [
                "version",
                "backends",
                "hierarchy",
                "logger",
                "merge_behavior",
                "deep_merge_options",
            ];
            check_keys(document, "a version 3 configuration", &[&keys[..], &names].concat())?;
        }
        if let Some(level) = hierarchy.iter().find(|level| level.get("name").is_some()) {
            let error = Diagnostic::at(
                level.origin,
                "a configuration without a version is of version 3, where a level is a string",
            );
            return Err(error.with_help("add version: 5"));
        }
        for (name, backend) in names.iter().zip(&backends) {
            let level = self.backend(name, backend.origin, entry(document, name), &hierarchy)?;
            config.levels.push(Arc::new(level));
        }

        let options = entry(document, "deep_merge_options").and_then(Value::as_map);
        for (option, setting) in options.into_iter().flat_map(|options| options.iter()) {
            config.deep_options.set(&option.text(), setting)?;
        }
        let conflicts = match entry(document, "merge_behavior")
            .map(|behavior| (behavior.as_str(), behavior.origin))
        {
            None | Some((Some("native"), _)) => None,
            Some((Some("deeper"), _)) => Some(Conflicts::Stronger),
            Some((Some("deep"), _)) => Some(Conflicts::Weaker),
            Some((_, origin)) => {
                return Err(Diagnostic::at(
                    origin,
                    ":merge_behavior must be native, deep or deeper",
                ));
            }
        };
        config.hash_merge =
            conflicts.map(|conflicts| Deep { conflicts, ..config.deep_options.clone() });
        Ok(())
    }

    fn backend(
        &self,
        name: &str,
        origin: Origin,
        settings: Option<&Value>,
        hierarchy: &[Value],
    ) -> Result<Level> {
        let setting = |key| settings.and_then(|settings| entry(settings, key));
        let backend = Backend::of_old_name(name);
        let extension = match setting("extension") {
            Some(extension) if backend == Backend::Eyaml || self.rules == Rules::Puppet => {
                text(extension, "extension")?
            }
            _ if backend == Backend::Hocon => "conf",
            _ => name,
        };
        let datadir = self.datadir([setting("datadir"), None], DEFAULT_DATADIR, origin)?;
        let mut level = self.level(name, origin, backend, datadir);
        level.is_of_version_3 = true;
        level.is_default_datadir = setting("datadir").is_none();
        level.extension = Some(format!(".{extension}"));
        level.private_key = self.private_key(&level, settings)?;
        for written in hierarchy.iter().filter(|written| written.as_str() != Some("")) {
            let path = self.template(written, "a level")?;
            level.locations.push(self.location(&self.label(&path.written), &level, path));
        }
        Ok(level)
    }
}

/// The items of a list at any depth, or a lone value.
fn list(written: Option<&Value>, default: &[&str], origin: Origin) -> Vec<Value> {
    match written.map(|value| (value, value.as_list())) {
        None => default.iter().map(|text| Value::text(*text, origin)).collect(),
        Some((_, Some(items))) => {
            items.iter().flat_map(|item| list(Some(item), default, origin)).collect()
        }
        Some((lone, None)) => vec![lone.clone()],
    }
}
