//! The layers that a resolver searches. They are rendered here, and what they lack is reported.

use std::rc::Rc;
use std::sync::Arc;

use super::Resolver;
use super::options::OptionsTable;
use crate::diagnostic::{Diagnostic, Result};
use crate::hiera::config::{Config, Level};
use crate::hiera::key::DottedKey;
use crate::hiera::layer::{
    GuessedDirectory, PathState, RenderedLayer, RenderedLevel, SearchedPath,
};
use crate::hiera::nodes::Variable;

/// The layers that apply to every key. One that is not configured has no levels.
#[derive(Default)]
pub struct OwnLayers<'a> {
    pub global: RenderedLayer<'a>,
    pub environment: RenderedLayer<'a>,
}

/// What one module adds to the search for the keys that start with its name.
pub struct Module<'a> {
    pub layer: RenderedLayer<'a>,
    /// The module's `lookup_options`, under those of the global and the environment layer.
    pub options: Arc<OptionsTable>,
    pub default_hierarchy: RenderedLayer<'a>,
}

/// What to do about a variable in a path that the node lacks.
#[derive(Clone, Copy, PartialEq, Eq)]
enum OnUnset {
    Warn,
    /// A module's paths are not the project's to mend.
    Ignore,
}

impl<'a> OwnLayers<'a> {
    /// The stronger comes first.
    pub fn both(&self) -> [&RenderedLayer<'a>; 2] {
        [&self.global, &self.environment]
    }

    /// Every searched path with its level, strongest first.
    pub fn paths(&self) -> impl Iterator<Item = (&RenderedLevel, &SearchedPath)> {
        self.global.paths().chain(self.environment.paths())
    }
}

impl<'a> Resolver<'a> {
    pub(super) fn render_own_layers(&mut self) -> Result<OwnLayers<'a>> {
        let levels = |config: &'a Option<Arc<Config>>| {
            config.as_ref().map_or(&[][..], |config| &config.levels)
        };
        let global = self.render_layer(levels(&self.hierarchy.global), OnUnset::Warn)?;
        let environment = self.render_layer(levels(&self.hierarchy.environment), OnUnset::Warn)?;
        Ok(OwnLayers { global, environment })
    }

    /// The module whose data may hold the key. It is rendered on first use.
    pub(super) fn module(&mut self, key: &DottedKey) -> Result<Option<Rc<Module<'a>>>> {
        if !self.reads_modules || !self.hierarchy.has_modules() {
            return Ok(None);
        }
        let Some(name) = key.module() else { return Ok(None) };
        if let Some(known) = self.modules.get(name) {
            return known.clone();
        }
        if let Some(known) = self.remembered_module(name) {
            return known;
        }
        // Most modules have no data, and then there is nothing to keep.
        if matches!(self.hierarchy.module(name), Ok(None)) {
            return Ok(None);
        }
        let module = self.render_module(name);
        self.modules.insert(name.into(), module.clone());
        module
    }

    fn render_module(&mut self, name: &str) -> Result<Option<Rc<Module<'a>>>> {
        let Some(config) = self.hierarchy.module(name)? else { return Ok(None) };
        let layer = self.render_layer(&config.levels, OnUnset::Ignore)?;
        let options = self.options_table(&[&layer], Some(name), &self.options.clone())?;
        let default_hierarchy = self.render_layer(&config.default_hierarchy, OnUnset::Ignore)?;
        Ok(Some(Rc::new(Module { layer, options, default_hierarchy })))
    }

    fn render_layer(
        &mut self,
        levels: &[Arc<Level>],
        on_unset: OnUnset,
    ) -> Result<RenderedLayer<'a>> {
        let scope = self.scope;
        let is_version_3 = levels.first().is_some_and(|level| level.is_of_version_3);
        let is_strict = self.hierarchy.server.is_strict();
        for setting in levels.iter().filter(|_| is_strict).flat_map(|level| level.settings()) {
            if let Some((key, _)) = setting.keyed_variables().find(|(key, _)| scope.lacks(key)) {
                return Err(super::not_set(key).or_at(setting.origin));
            }
        }
        let mut unset = Vec::new();
        let mut layer = self.hierarchy.render_layer(levels, &mut |key, name| {
            let variable = scope.variable(key, self.hierarchy.engine, is_version_3)?;
            if matches!(variable, Variable::Unset)
                && on_unset == OnUnset::Warn
                && !unset.iter().any(|known| known == name)
            {
                unset.push(name.to_owned());
            }
            Ok(variable)
        })?;
        // During a compilation, the manifests may be yet to set the variable.
        if scope.variables.is_none() && scope.node.has_all_facts {
            self.cx.warnings.extend(unset.iter().map(|name| unset_warning(name)));
        }
        for (level, searched) in layer.paths().filter(|_| is_strict) {
            let file = searched.target.file(&level.config, &self.hierarchy.files)?;
            if let Some(refusal) = file.and_then(|file| file.strict_refusal.clone()) {
                return Err(refusal);
            }
        }
        self.report_missing_data(&layer);
        if let Some(trial) = self.cx.trial() {
            layer.try_out(trial, &self.hierarchy.files, self.cx)?;
        }
        Ok(layer)
    }

    /// Reports guessed directories, data that cannot be had, and files whose names are a little
    /// off.
    fn report_missing_data(&mut self, layer: &RenderedLayer) {
        for level in &layer.levels {
            if let Some(GuessedDirectory { configured, found }) = &level.guess {
                let message = format!("{configured} is not here, so {found} is read in its place");
                self.cx.warn(Diagnostic::new(message));
            }
            for searched in &level.paths {
                if let PathState::Unavailable { gap, .. } = &searched.target.state {
                    self.cx.gap(gap.clone());
                }
            }
        }
        for warning in layer.near_misses() {
            self.cx.warn(warning);
        }
    }
}

fn unset_warning(variable: &str) -> Diagnostic {
    Diagnostic::new(format!(
        "the hierarchy uses {variable}, which reads as empty where a node's facts lack it"
    ))
}
