//! Where an environment's code and data use Hiera's keys.

mod code;
mod lines;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use code::constant;

use super::environment::Environment;
use super::fleet::PuppetFleet;
use crate::fleet::references::{Collector, FileReferences, References, holds};
use crate::hiera::references::{could_be_data, data_file};
use crate::project::Snapshot;
use crate::value::OrderedSet;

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
}

/// Whether code with these bytes could call a function that asks Hiera.
pub fn may_look_up(bytes: &[u8]) -> bool {
    ["lookup", "hiera"].iter().any(|word| holds(bytes, word))
}

impl Environment {
    pub fn references_of(&self, path: &Path) -> Arc<FileReferences> {
        let files = &self.files;
        let is_template = path.iter().any(|name| name == "templates") && !path.starts_with("data");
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
