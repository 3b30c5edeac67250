//! Where an environment's code and data use Hiera's keys.

mod code;
mod lines;
mod parameter;

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use code::constant;

use super::environment::Environment;
use super::fleet::PuppetFleet;
use super::syntax::ast::{Role, canonical};
use crate::diagnostic::Result;
use crate::fleet::catalog::Catalogs;
use crate::fleet::references::{Collector, FileReferences, Reached, References, holds};
use crate::fleet::{Cx, Fleet, NodeId};
use crate::hiera::references::{could_be_data, data_file};
use crate::project::Snapshot;
use crate::value::{OrderedSet, Text};

impl References for PuppetFleet {
    fn snapshot(&self) -> &Snapshot {
        &self.environment().files
    }

    fn files(&self) -> Vec<PathBuf> {
        let environment = self.environment();
        let mut paths = OrderedSet::from_iter(self.hiera.data_paths());
        paths.extend(environment.all_code());
        paths.extend(environment.all_ruby());
        paths.into_iter().collect()
    }

    fn of_file(&self, path: &Path) -> Arc<FileReferences> {
        self.environment().references_of(path)
    }

    fn may_name(&self, bytes: &[u8], key: &str) -> bool {
        holds(bytes, key.rsplit("::").next().unwrap_or(key)) || may_look_up(bytes)
    }

    fn reached(&self, node: NodeId, cx: &mut Cx) -> Result<Reached> {
        let mut reached = Reached::default();
        if !self.has_code() {
            return Ok(reached);
        }
        let catalog = match self.compile(node, cx) {
            Ok(catalog) => catalog,
            Err(cause) => return Ok(Reached::everything(cause, cx)),
        };
        let environment = self.environment();
        let main = environment.main_manifests();
        reached.files.extend(main.iter().map(|path| environment.files.source(path)));
        let kinds: OrderedSet<Text> =
            catalog.resources.iter().map(|it| canonical(&it.kind)).collect();
        let name = self.nodes().name(node);
        let block = environment.main().ok().and_then(|main| main.block_for(name).ok().flatten());
        let block = block.map(|block| block.definition.at);
        for manifest in environment.all_code().iter().flat_map(|path| environment.manifest_at(path))
        {
            for definition in &manifest.definitions {
                let runs = match &definition.role {
                    Role::Class { .. } => catalog.classes.contains(&definition.name),
                    Role::DefinedType => kinds.contains(&definition.name),
                    Role::Node(_) => block == Some(definition.at),
                    Role::Function | Role::TypeAlias => true,
                };
                let lines = if runs { &mut reached.running } else { &mut reached.skipped };
                lines.insert(definition.at);
            }
        }
        Ok(reached)
    }

    fn parameter_spellings(&self, key: &str) -> Vec<(PathBuf, Range<usize>)> {
        parameter::spellings(self.environment(), key)
    }

    fn why_reserved(&self, name: &str) -> Option<&'static str> {
        (name == "lookup_options").then_some("is Hiera's own key")
    }
}

/// Whether code with these bytes could call a function that asks Hiera.
pub fn may_look_up(bytes: &[u8]) -> bool {
    ["lookup", "hiera"].iter().any(|word| holds(bytes, word))
}

impl Environment {
    pub fn references_of(&self, path: &Path) -> Arc<FileReferences> {
        let files = &self.files;
        let is_of_module = |home: &Path| self.modules.values().any(|module| module == home);
        let is_template = path
            .ancestors()
            .any(|above| above.ends_with("templates") && above.parent().is_some_and(is_of_module));
        // Puppet 8 refuses some code that Puppet 7 reads.
        let of_code =
            if self.is_strict { "references of strict code" } else { "references of code" };
        match path.extension().and_then(|extension| extension.to_str()) {
            Some("pp") => {
                Collector::cached(files, path, of_code, |out| match self.manifest_at(path) {
                    Ok(manifest) => code::manifest(out, &manifest),
                    Err(_) => code::guess(out),
                })
            }
            Some("epp") => {
                Collector::cached(files, path, of_code, |out| match self.template_at(path) {
                    Ok(template) => code::template(out, &template),
                    Err(_) => code::guess(out),
                })
            }
            Some("rb") if !is_template => {
                Collector::cached(files, path, "references of Ruby", code::ruby)
            }
            _ if is_template => Collector::cached(files, path, "references of ERB", |out| {
                code::erb(out, self.erb_at(path).as_deref());
            }),
            Some("conf" | "hocon") => Collector::cached(files, path, "words", code::guess),
            _ if could_be_data(path) => {
                Collector::cached(files, path, "references of data", data_file)
            }
            _ => Arc::default(),
        }
    }
}
