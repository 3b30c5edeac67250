//! What Hiera offers to the code that compiles manifests.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::hierarchy::Hierarchy;
use super::key::DottedKey;
use super::lookup::{Run, Scope, Tables, Variables};
use super::taken::TakenMerges;
use super::{HieraFleet, MainManifest, Merge, Node, Rules, ServerSettings};
use crate::diagnostic::Result;
use crate::fleet::Cx;
use crate::value::Value;

/// A lookup as a manifest makes it. `--merge` plays no part.
pub struct Request<'a> {
    /// It may be dotted.
    pub key: &'a str,
    /// It replaces that of `lookup_options`.
    pub merge: Option<&'a Merge>,
    pub caller: Caller,
    /// The caller fails without a value. A key that only an unread source could have is then unknown.
    pub is_required: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Caller {
    /// The function `lookup`, or a class's parameter.
    Lookup,
    /// `hiera`, `hiera_hash` and their like.
    HieraFunction,
}

impl HieraFleet {
    /// The directories that hold modules, in order.
    pub fn module_path(&self) -> &[PathBuf] {
        &self.hierarchy.module_path
    }

    /// `--manifest`, or else the environment's main manifest: a file or a directory.
    pub fn manifest(&self) -> &Path {
        &self.hierarchy.manifest
    }

    pub fn server(&self) -> &ServerSettings {
        &self.hierarchy.server
    }

    /// From now on, a variable that nobody supplied is taken from this.
    pub fn take_variables_from(&mut self, manifest: Arc<dyn MainManifest>) {
        self.main_manifest = Some(manifest);
    }

    pub fn has_version_3(&self) -> bool {
        self.hierarchy.configs().any(|config| config.version == 3)
    }

    /// `variables` are the manifest's.
    pub fn lookup_in(
        &self,
        node: &Node,
        request: &Request,
        variables: &Variables,
        cx: &mut Cx,
    ) -> Result<Option<Value>> {
        let (hierarchy, tables) = self.as_puppet_reads_it()?;
        let key = DottedKey::parse(request.key, Rules::Puppet)?;
        let mut run = Run::new(
            hierarchy,
            tables,
            Scope { fleet: self, node, variables: Some(variables) },
            cx,
        )?;
        let mut behavior = None;
        if request.caller == Caller::HieraFunction {
            // GlobalDataProvider#unchecked_key_lookup lets only `hiera_hash` have version 3's `:merge_behavior`.
            let global =
                hierarchy.global.as_ref().filter(|_| matches!(request.merge, Some(Merge::Hash)));
            behavior = global.and_then(|config| config.hash_merge.clone()).map(Merge::Deep);
            run.reads_modules = hierarchy.environment.is_some();
        }
        let found = run.get(&key, behavior.as_ref().or(request.merge))?;
        Ok(if found.is_none() && request.is_required { run.in_unread_source(&key) } else { found })
    }

    fn as_puppet_reads_it(&self) -> Result<(&Hierarchy, &Tables)> {
        let Some(old) =
            self.hierarchy.environment.as_ref().filter(|_| self.hierarchy.rules == Rules::Hiera3)
        else {
            return Ok((&self.hierarchy, &self.tables));
        };
        let opened = self.as_global.get_or_init(|| {
            let mut options = self.options.clone();
            options.set("global-config", vec![old.source.to_string()]);
            // Its warnings were given when the project was opened.
            Ok((
                Hierarchy::open(&self.hierarchy.files, &options, &mut Cx::default())?,
                Tables::new(TakenMerges::default()),
            ))
        });
        opened.as_ref().map(|(hierarchy, tables)| (hierarchy, tables)).map_err(Clone::clone)
    }
}
