//! What Hiera offers to the code that compiles manifests.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::config::Backend;
use super::hierarchy::{CONFIG_FILE, Hierarchy};
use super::key::DottedKey;
use super::layer::{GuessedDirectory, PathState};
use super::lookup::{Memory, OptionsTables, Resolver, Scope, Variables};
use super::taken::TakenMerges;
use super::{Engine, HieraFleet, MainManifest, Merge, Node, ServerSettings};
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::Cx;
use crate::value::{OrderedSet, Source, Text, Value};

/// A lookup as a manifest makes it. `--merge` plays no part.
pub struct LookupRequest<'a> {
    /// The key, which may be dotted.
    pub key: &'a Text,
    /// This merge replaces that of `lookup_options`.
    pub merge: Option<&'a Merge>,
    pub caller: Caller,
    /// The caller fails without a value. A key that only an unread source could have is then
    /// unknown.
    pub is_required: bool,
}

/// The kind of code that makes a lookup.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Caller {
    /// The function `lookup`, or a class's parameter.
    Lookup,
    /// `hiera`, `hiera_hash` and their like.
    HieraFunction,
}

/// What the lookups of one compilation share.
#[derive(Default)]
pub struct LookupMemory {
    layers: Option<Memory>,
    /// The variables that were asked for while those were rendered, with what the manifests gave.
    readings: Vec<(Text, Option<Value>)>,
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

    /// From now on, a variable that nobody supplied is taken from the main manifest.
    pub fn take_variables_from(&mut self, manifest: Arc<dyn MainManifest>) {
        self.main_manifest = Some(manifest);
    }

    /// Whether some level's files are chosen by a variable with `role` in its name.
    pub fn has_role_variable(&self) -> bool {
        self.hierarchy.variables().any(|name| name.contains("role"))
    }

    pub fn has_version_3(&self) -> bool {
        self.hierarchy.configs().any(|config| config.version == 3)
    }

    /// Whether such a lookup searches the modules' data. Without an environment layer, the `hiera`
    /// functions search the global layer alone.
    pub fn reads_modules(&self, caller: Caller) -> bool {
        let environment = self.hierarchy.environment.as_ref();
        caller == Caller::Lookup || environment.is_some_and(|config| config.version > 3)
    }

    /// Looks a key up during a compilation. `variables` are those that the manifests have set so
    /// far.
    pub fn lookup_in(
        &self,
        node: &Node,
        request: &LookupRequest,
        variables: &Variables,
        memory: &mut LookupMemory,
        cx: &mut Cx,
    ) -> Result<Option<Value>> {
        let (hierarchy, tables) = self.as_puppet_reads_it()?;
        if memory.readings.iter().any(|(name, value)| variables(name) != *value) {
            *memory = LookupMemory::default();
        }
        if request.merge.is_none()
            && cx.trace().is_none()
            && let Some(layers) = &memory.layers
            && let Some(found) = layers.plain_lookup(hierarchy, request.key)
            && (found.is_some() || !request.is_required)
        {
            return Ok(found);
        }
        let readings = RefCell::new(Vec::new());
        let noting = |name: &str| {
            let value = variables(name);
            // No manifest can set these.
            if !matches!(name, "facts" | "trusted") {
                readings.borrow_mut().push((Text::from(name), value.clone()));
            }
            value
        };
        let scope = Scope { fleet: self, node, variables: Some(&noting) };
        let mut resolver = match &memory.layers {
            Some(layers) => Resolver::remembering(hierarchy, tables, scope, cx, layers),
            None => Resolver::new(hierarchy, tables, scope, cx)?,
        };
        resolver.reads_modules = self.reads_modules(request.caller);
        let found = Self::answer(&mut resolver, hierarchy, request);
        if let Some(layers) = resolver.memory() {
            memory.layers = Some(layers);
            for reading in readings.take() {
                if memory.readings.iter().all(|(name, _)| *name != reading.0) {
                    memory.readings.push(reading);
                }
            }
        }
        found
    }

    /// The top-level keys of the node's global and environment files, during a compilation.
    pub fn keys_in(
        &self,
        node: &Node,
        variables: &Variables,
        cx: &mut Cx,
    ) -> Result<OrderedSet<Text>> {
        let (hierarchy, tables) = self.as_puppet_reads_it()?;
        let scope = Scope { fleet: self, node, variables: Some(variables) };
        Resolver::new(hierarchy, tables, scope, cx)?.keys()
    }

    /// The configuration that the real Puppet must be given as its global layer, to read the same data
    /// for this node. It fails where Puppet would not find that data, and reports what is absent.
    pub fn global_config_for_puppet(&self, node: &Node, cx: &mut Cx) -> Result<Option<Source>> {
        let (hierarchy, _) = self.as_puppet_reads_it()?;
        let usual = hierarchy.files.source(CONFIG_FILE);
        let has_usual = hierarchy.configs().any(|config| config.source == usual);
        let is_misplaced = hierarchy.environment.as_ref().is_some_and(|it| it.source != usual);
        if hierarchy.is_made_up || is_misplaced || hierarchy.files.exists(CONFIG_FILE) != has_usual
        {
            let message = format!("Puppet reads an environment's hierarchy from {usual} alone");
            return Err(Diagnostic::new(message));
        }
        for config in hierarchy.configs() {
            let mut value_of = |key: &DottedKey, _: &str| self.variable(node, key, Engine::Puppet);
            for level in hierarchy.render_layer(&config.levels, &mut value_of)?.levels {
                if let Some(GuessedDirectory { configured, found }) = &level.guess {
                    let message = format!("Puppet would read {configured}, and not {found}");
                    return Err(Diagnostic::at(config.source.whole(), message));
                }
                // Puppet runs such a backend itself.
                if matches!(level.config.backend, Backend::Custom(_)) {
                    continue;
                }
                for searched in &level.paths {
                    if let PathState::Unavailable { gap, .. } = &searched.target.state {
                        cx.gap(gap.clone());
                    }
                }
            }
        }
        Ok(hierarchy.global.as_ref().map(|config| config.source))
    }

    fn answer(
        resolver: &mut Resolver,
        hierarchy: &Hierarchy,
        request: &LookupRequest,
    ) -> Result<Option<Value>> {
        let key = DottedKey::parse(request.key, Engine::Puppet)?;
        let mut configured_merge = None;
        if request.caller == Caller::HieraFunction {
            // GlobalDataProvider#unchecked_key_lookup lets only `hiera_hash` have version 3's
            // `:merge_behavior`.
            let global =
                hierarchy.global.as_ref().filter(|_| matches!(request.merge, Some(Merge::Hash)));
            configured_merge = global.and_then(|config| config.hash_merge.clone()).map(Merge::Deep);
        }
        let found = match configured_merge.as_ref().or(request.merge) {
            None => resolver.get_shared(&key)?,
            merge => resolver.get(&key, merge)?,
        };
        Ok(if found.is_none() && request.is_required {
            resolver.in_unread_source(&key).or_else(|| resolver.in_absent_secrets(&key))
        } else {
            found
        })
    }

    /// The hierarchy for a compilation. To Puppet, a configuration of version 3 is the global
    /// layer.
    fn as_puppet_reads_it(&self) -> Result<(&Hierarchy, &OptionsTables)> {
        let Some(version_3) =
            self.hierarchy.environment.as_ref().filter(|_| self.hierarchy.engine == Engine::Hiera3)
        else {
            return Ok((&self.hierarchy, &self.tables));
        };
        let opened = self.as_global.get_or_init(|| {
            let mut options = self.options.hierarchy.clone();
            options.global_config = Some(version_3.source.to_string());
            // Its warnings were given when the project was opened.
            let hierarchy = Hierarchy::open(&self.hierarchy.files, &options, &mut Cx::default())?;
            Ok((hierarchy, OptionsTables::new(TakenMerges::default())))
        });
        opened.as_ref().map(|(hierarchy, tables)| (hierarchy, tables)).map_err(Clone::clone)
    }
}
