//! The variables that the main manifest sets, for the commands that only ask about data.

use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use super::environment::Environment;
use super::eval;
use super::syntax::ast::Role;
use crate::hiera::{HieraFleet, MainManifest, ManifestVariables, Node};
use crate::project::{Memo, Snapshot};
use crate::value::{Origin, Text, Value};

/// The environment's code, of which nothing is read until it is needed.
pub struct LazyEnvironment {
    files: Snapshot,
    manifest: PathBuf,
    module_path: Vec<PathBuf>,
    is_strict: bool,
    environment: OnceLock<Environment>,
    /// For each variable that was asked about, whether it may be assigned.
    assigned: Memo<Text, bool>,
    has_run: AtomicBool,
}

impl LazyEnvironment {
    pub fn new(files: &Snapshot, hiera: &HieraFleet) -> Self {
        Self {
            files: files.clone(),
            manifest: hiera.manifest().to_owned(),
            module_path: hiera.module_path().to_vec(),
            is_strict: hiera.server().is_strict(),
            environment: OnceLock::new(),
            assigned: Memo::default(),
            has_run: AtomicBool::new(false),
        }
    }

    pub fn get(&self) -> &Environment {
        self.environment.get_or_init(|| {
            Environment::new(&self.files, self.manifest.clone(), &self.module_path, self.is_strict)
        })
    }

    /// Whether the main manifest was run for a variable.
    pub fn has_run(&self) -> bool {
        self.has_run.load(Ordering::Relaxed)
    }

    /// Only files that spell the variable are parsed. One that does not parse may assign it.
    fn assigns(&self, name: &str) -> bool {
        if !self.files.exists(&self.manifest) {
            return false;
        }
        if self.assumed_setter(name).is_some() {
            return true;
        }
        let spelled = format!("${name}");
        for path in self.get().main_manifests() {
            let Ok((bytes, _)) = self.files.bytes(&path) else { continue };
            if !String::from_utf8_lossy(&bytes).contains(&spelled) {
                continue;
            }
            let Ok(manifest) = self.get().manifest_at(&path) else { return true };
            let blocks = manifest
                .definitions
                .iter()
                .filter(|definition| matches!(definition.role, Role::Node(_)));
            let statements = manifest.body.iter().chain(blocks.flat_map(|block| &block.code.body));
            let mut assigned = statements.flat_map(|statement| statement.assigned_variables());
            if assigned.any(|assigned| assigned == name) {
                return true;
            }
        }
        false
    }
}

impl MainManifest for LazyEnvironment {
    fn may_set(&self, name: &str) -> bool {
        self.assigned
            .get(name)
            .unwrap_or_else(|| *self.assigned.keep(name.into(), self.assigns(name)))
    }

    fn assumed_setter(&self, name: &str) -> Option<&str> {
        let function = name.contains("role").then(|| self.get().role_function())??;
        (function.variable == name).then_some(&function.name)
    }

    fn run(&self, fleet: &HieraFleet, node: &Node) -> ManifestVariables {
        self.has_run.store(true, Ordering::Relaxed);
        eval::variables(self.get(), fleet, node).unwrap_or_else(|error| {
            let unknown = Value::unknown(
                "a manifest that does not load",
                error.origin.unwrap_or(Origin::BUILT_IN),
            );
            ManifestVariables { any_other: Some(unknown), ..ManifestVariables::default() }
        })
    }
}
