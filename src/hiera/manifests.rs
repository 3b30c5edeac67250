//! What Hiera offers to the code that compiles manifests.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::hierarchy::Hierarchy;
use super::key::DottedKey;
use super::lookup::{Run, Scope, Tables, Variables};
use super::{HieraFleet, Merge, Node, Rules};
use crate::diagnostic::Result;
use crate::fleet::Cx;
use crate::value::{Text, Value};

/// A lookup as a manifest makes it. `--merge` plays no part.
pub struct Request<'a> {
    /// It may be dotted.
    pub key: &'a str,
    /// It replaces that of `lookup_options`.
    pub merge: Option<&'a Merge>,
    pub caller: Caller,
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

    /// From now on, these top-level keys are shown under these merges.
    pub fn merge_keys_as(&mut self, merges: HashMap<Text, Merge>) {
        self.hierarchy.taken_merges = merges;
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
        let mut run = Run::new(hierarchy, tables, Scope { node, variables: Some(variables) }, cx)?;
        if request.caller == Caller::Lookup {
            return run.get(&key, request.merge);
        }
        // GlobalDataProvider#unchecked_key_lookup lets only `hiera_hash` have version 3's `:merge_behavior`.
        let behavior = hierarchy.global.as_ref().filter(|_| matches!(request.merge, Some(Merge::Hash)));
        let behavior = behavior.and_then(|config| config.hash_merge.clone()).map(Merge::Deep);
        run.reads_modules = hierarchy.environment.is_some();
        run.get(&key, behavior.as_ref().or(request.merge))
    }

    fn as_puppet_reads_it(&self) -> Result<(&Hierarchy, &Tables)> {
        let Some(old) = self.hierarchy.environment.as_ref().filter(|_| self.hierarchy.rules == Rules::Hiera3) else {
            return Ok((&self.hierarchy, &self.tables));
        };
        let opened = self.as_global.get_or_init(|| {
            let mut options = self.options.clone();
            options.set("global-config", vec![old.source.to_string()]);
            // Its warnings were given when the project was opened.
            Ok((Hierarchy::open(&self.hierarchy.files, &options, &mut Cx::default())?, Tables::default()))
        });
        opened.as_ref().map(|(hierarchy, tables)| (hierarchy, tables)).map_err(Clone::clone)
    }
}
