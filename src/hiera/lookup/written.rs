//! A node's files as they are written, and their merges, for `check`.

use std::sync::Arc;

use indexmap::IndexMap;

use super::Resolver;
use crate::diagnostic::Result;
use crate::fleet::check::{LayerRole, StackLayer};
use crate::hiera::Engine;
use crate::hiera::config::Location;
use crate::hiera::data::DataFile;
use crate::hiera::key::DottedKey;
use crate::hiera::layer::{PathState, RenderedLayer, RenderedLevel, SearchedPath};
use crate::hiera::merge::Merge;
use crate::value::{Key, Text};

impl Resolver<'_> {
    /// The node's files, strongest first, followed by those of the modules whose keys they set.
    pub fn written_layers(&mut self) -> Result<Vec<StackLayer>> {
        let own = self.own_layers.clone();
        let weakest = own.both().iter().rposition(|layer| !layer.levels.is_empty());
        let mut stack = Vec::new();
        for (index, layer) in own.both().into_iter().enumerate() {
            for (level, searched) in layer.paths() {
                let is_default = Some(index) == weakest && is_of_last_level(layer, level, searched);
                let role = if is_default { LayerRole::Default } else { LayerRole::Override };
                stack.extend(self.stack_layer(level, searched, role)?);
                if let Some(file) = searched.target.file(&level.config, &self.hierarchy.files)? {
                    self.render_modules_named_in(file, searched);
                }
            }
        }
        for (name, module) in &self.modules {
            let Ok(Some(module)) = module else { continue };
            let key_prefix = Text::from(format!("{name}::"));
            for (level, searched) in module.layer.paths() {
                if let Ok(Some(file)) = self.stack_layer(level, searched, LayerRole::Packaged) {
                    stack.push(StackLayer { key_prefix: Some(key_prefix.clone()), ..file });
                }
            }
        }
        Ok(stack)
    }

    /// Adds to `self.modules` each module whose keys the file sets.
    fn render_modules_named_in(&mut self, file: &Arc<DataFile>, searched: &SearchedPath) {
        // The special keys include all that have a module, and are known already for a shared file.
        let keys = if searched.target.is_shared {
            self.options.special_keys(file, self.hierarchy)
        } else {
            file.data.keys().cloned().collect()
        };
        for key in keys.iter() {
            if let Key::Str(key) = key {
                // A fault in a module fails only that module's keys.
                self.module(&DottedKey::top(key.clone())).ok();
            }
        }
    }

    /// A function that gives each key's merge by `lookup_options`, or `None` where those are
    /// faulty. Call this after `written_layers`, which finds the modules.
    pub fn merges(&self) -> impl Fn(&Text) -> Option<Merge> + Send + use<> {
        let mut modules = IndexMap::new();
        for (name, module) in &self.modules {
            if let Ok(Some(module)) = module {
                modules.insert(name.clone(), module.options.clone());
            }
        }
        let own = Arc::clone(&self.options);
        move |key| {
            let module = key.split_once("::").and_then(|(module, _)| modules.get(module));
            module.unwrap_or(&own).of(key).ok()?.merge().ok().cloned()
        }
    }

    /// Whether a path that is named for secrets leads to no file: those are often kept elsewhere.
    pub fn lacks_secrets(&self) -> bool {
        self.absent_secrets().is_some()
    }

    /// The weakest such path, with its level.
    pub(super) fn absent_secrets(&self) -> Option<(&RenderedLevel, &SearchedPath)> {
        let is_for_secrets = |location: &Location| {
            let words = ["secret", "credential", "private"];
            !location.is_per_node && words.iter().any(|word| location.path.written.contains(word))
        };
        let absent = self.own_layers.paths().filter(|(level, searched)| {
            matches!(searched.target.state, PathState::Missing { .. })
                && level.location(searched).is_some_and(is_for_secrets)
        });
        absent.last()
    }

    /// What `check` sees at one path: `None` where there is no file, and a layer without data where
    /// that is not known.
    fn stack_layer(
        &self,
        level: &RenderedLevel,
        searched: &SearchedPath,
        role: LayerRole,
    ) -> Result<Option<StackLayer>> {
        Ok(
            match (
                searched.target.file(&level.config, &self.hierarchy.files)?,
                &searched.target.state,
            ) {
                (Some(file), _) => {
                    Some(StackLayer::new(file.source, Some(file.data.clone()), role))
                }
                (None, PathState::Missing { .. }) => None,
                (None, PathState::NeedsVariables(possible))
                    if !possible.has_unreadable && possible.keys.is_empty() =>
                {
                    None
                }
                (None, _) => Some(StackLayer::new(searched.target.source(), None, role)),
            },
        )
    }
}

/// Whether the path belongs to the layer's weakest level. Where all paths stand in one level, or in
/// version 3's list for each backend, each path counts as a level.
fn is_of_last_level(layer: &RenderedLayer, level: &RenderedLevel, searched: &SearchedPath) -> bool {
    let is_last = |location: usize| location.checked_add(1) == Some(level.config.locations.len());
    match layer.levels.as_slice() {
        [.., _, last] if level.config.engine == Engine::Puppet => {
            Arc::ptr_eq(&last.config, &level.config)
        }
        _ => is_last(searched.location),
    }
}
