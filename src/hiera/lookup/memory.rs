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
use crate::hiera::hierarchy::Hierarchy;
use crate::hiera::layer::RenderedLayer;
use crate::value::{OrderedMap, Text};

#[derive(Clone)]
pub struct Memory {
    own_layers: Rc<OwnLayers<'static>>,
    options: Arc<OptionsTable>,
    modules: OrderedMap<Text, Option<Rc<Module<'static>>>>,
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

    pub(super) fn remembered_module(&self, name: &str) -> Option<Result<Option<Rc<Module<'a>>>>> {
        self.remembered?.modules.get(name).cloned().map(Ok)
    }
}

fn owned(layer: &RenderedLayer) -> RenderedLayer<'static> {
    let levels = layer.levels.iter().map(|level| Cow::Owned(level.clone().into_owned()));
    RenderedLayer { levels: levels.collect() }
}
