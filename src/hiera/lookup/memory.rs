//! The layers that one compilation has rendered, kept from one of its lookups to the next.
//!
//! A manifest can set a variable of the hierarchy at any time, so each lookup has a resolver of its
//! own. Without this memory, each would render every layer again.

use std::borrow::Cow;
use std::rc::Rc;
use std::sync::Arc;

use super::layers::{Module, OwnLayers};
use super::options::OptionsTable;
use super::{OptionsTables, Resolver, Scope};
use crate::diagnostic::Result;
use crate::fleet::Cx;
use crate::hiera::data::DataFile;
use crate::hiera::hierarchy::Hierarchy;
use crate::hiera::layer::RenderedLayer;
use crate::value::{OrderedMap, Text, Value};

#[derive(Clone)]
pub struct Memory {
    own_layers: Rc<OwnLayers<'static>>,
    options: Arc<OptionsTable>,
    modules: OrderedMap<Text, Option<Rc<Module<'static>>>>,
    /// The files of `own_layers`, strongest first, unless some path cannot be read.
    files: Option<Rc<[Arc<DataFile>]>>,
}

impl Memory {
    /// Looks up a top-level key whose value is its strongest definition as that stands, or is absent.
    /// Returns `None` for any other key. Most parameters of classes are such keys, and a resolver
    /// takes four times as long for one.
    pub fn plain_lookup(&self, hierarchy: &Hierarchy, key: &Text) -> Option<Option<Value>> {
        let files = self.files.as_ref()?;
        if !self.options.is_plain_key(key, hierarchy) {
            return None;
        }
        match files.iter().find_map(|file| file.get(key)) {
            Some(definition) => definition.is_plain.then(|| Some(definition.value.clone())),
            None => Some(None),
        }
    }
}

impl<'a> Resolver<'a> {
    /// Like `new`, with the layers that an earlier resolver rendered from the same variables.
    pub fn remembering(
        hierarchy: &'a Hierarchy,
        tables: &'a OptionsTables,
        scope: Scope<'a>,
        cx: &'a mut Cx,
        memory: &'a Memory,
    ) -> Self {
        Self {
            own_layers: memory.own_layers.clone(),
            options: memory.options.clone(),
            remembered: Some(memory),
            ..Self::without_layers(hierarchy, tables, scope, cx)
        }
    }

    /// All that it has rendered or remembered, if that is more than it started with.
    pub fn memory(&self) -> Option<Memory> {
        if self.remembered.is_some() && self.modules.is_empty() {
            return None;
        }
        let mut memory = match self.remembered {
            Some(known) => known.clone(),
            None => Memory {
                own_layers: Rc::new(OwnLayers {
                    global: owned(&self.own_layers.global),
                    environment: owned(&self.own_layers.environment),
                }),
                options: self.options.clone(),
                modules: OrderedMap::default(),
                files: self.readable_files(),
            },
        };
        for (name, module) in &self.modules {
            let Ok(module) = module else { continue };
            let kept = module.as_ref().map(|module| Module {
                layer: owned(&module.layer),
                options: module.options.clone(),
                default_hierarchy: owned(&module.default_hierarchy),
            });
            memory.modules.insert(name.clone(), kept.map(Rc::new));
        }
        Some(memory)
    }

    fn readable_files(&self) -> Option<Rc<[Arc<DataFile>]>> {
        let mut files = Vec::new();
        for (level, searched) in self.own_layers.paths() {
            if !searched.target.could_be_written() {
                return None;
            }
            files.extend(searched.target.file(&level.config, &self.hierarchy.files).ok()?.cloned());
        }
        Some(files.into())
    }

    pub(super) fn remembered_module(&self, name: &str) -> Option<Result<Option<Rc<Module<'a>>>>> {
        self.remembered?.modules.get(name).cloned().map(Ok)
    }
}

fn owned(layer: &RenderedLayer) -> RenderedLayer<'static> {
    let levels = layer.levels.iter().map(|level| Cow::Owned(level.clone().into_owned()));
    RenderedLayer { levels: levels.collect() }
}
