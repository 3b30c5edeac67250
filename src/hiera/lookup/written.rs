//! A node's files as they are written, and their merges, for `check`.

use std::sync::Arc;

use indexmap::IndexMap;

use super::Run;
use crate::diagnostic::Result;
use crate::fleet::check::{LayerRole, StackLayer};
use crate::hiera::chain::{Chain, State, Stop, Tier};
use crate::hiera::key::DottedKey;
use crate::hiera::merge::Merge;
use crate::value::{Key, Text};

impl Run<'_> {
    /// Strongest first, with the data of the modules whose keys the node's own files set.
    pub fn written_layers(&mut self) -> Result<Vec<StackLayer>> {
        let (own, mut layers) = (self.own.clone(), Vec::new());
        let last = own.iter().rposition(|chain| !chain.tiers.is_empty());
        for (index, chain) in own.iter().enumerate() {
            for (tier, stop) in chain.stops() {
                let is_default = Some(index) == last && is_of_last_level(chain, tier, stop);
                layers.extend(self.stack_layer(
                    tier,
                    stop,
                    if is_default { LayerRole::Default } else { LayerRole::Override },
                )?);
                let Some(file) = stop.spot.file(&tier.level, &self.hierarchy.files)? else {
                    continue;
                };
                let special =
                    stop.spot.is_shared.then(|| self.options.special_keys(file, self.hierarchy));
                for key in special.unwrap_or_else(|| file.data.keys().cloned().collect()).iter() {
                    if let Key::Str(key) = key {
                        // A fault in a module fails only that module's keys.
                        self.module(&DottedKey::top(key.clone())).ok();
                    }
                }
            }
        }
        for (name, module) in &self.modules {
            let stops = module.iter().flatten().flat_map(|module| module.chain.stops());
            let packaged = stops.filter_map(|(tier, stop)| {
                self.stack_layer(tier, stop, LayerRole::Packaged).ok()?
            });
            let key_prefix = Some(Text::from(format!("{name}::")));
            layers.extend(
                packaged.map(|stack_layer| StackLayer {
                    key_prefix: key_prefix.clone(),
                    ..stack_layer
                }),
            );
        }
        Ok(layers)
    }

    /// What `lookup_options` say of each key; `None` where they are faulty. It comes after `written_layers`.
    pub fn merges(&self) -> impl Fn(&Text) -> Option<Merge> + Send + use<> {
        let modules =
            self.modules.iter().filter_map(|(name, it)| Some((name, it.as_ref().ok()?.as_ref()?)));
        let modules: IndexMap<_, _> =
            modules.map(|(name, module)| (name.clone(), module.options.clone())).collect();
        let own = Arc::clone(&self.options);
        move |key| {
            let module = key.split_once("::").and_then(|(module, _)| modules.get(module));
            module.unwrap_or(&own).of(key).ok()?.merge().ok().cloned()
        }
    }

    /// Whether a path that is named for secrets leads to no file: those are often kept elsewhere.
    pub fn lacks_secrets(&self) -> bool {
        self.own.iter().flat_map(Chain::stops).any(|(tier, stop)| {
            let is_named_so = |path: &str| {
                ["secret", "credential", "private"].iter().any(|word| path.contains(word))
            };
            matches!(stop.spot.state, State::Missing(_))
                && tier
                    .location(stop)
                    .is_some_and(|it| !it.is_personal && is_named_so(&it.path.written))
        })
    }

    /// `None` where there is no file.
    fn stack_layer(&self, tier: &Tier, stop: &Stop, role: LayerRole) -> Result<Option<StackLayer>> {
        Ok(match (stop.spot.file(&tier.level, &self.hierarchy.files)?, &stop.spot.state) {
            (Some(file), _) => Some(StackLayer::new(file.source, Some(file.data.clone()), role)),
            (None, State::Missing(_)) => None,
            (None, State::Open(candidates))
                if !candidates.is_opaque && candidates.keys.is_empty() =>
            {
                None
            }
            (None, _) => Some(StackLayer::new(stop.spot.source(), None, role)),
        })
    }
}

/// Where all paths stand in one level, or in version 3's list for each backend, each is a level.
fn is_of_last_level(chain: &Chain, tier: &Tier, stop: &Stop) -> bool {
    let is_last = |location: usize| location.checked_add(1) == Some(tier.level.locations.len());
    match chain.tiers.as_slice() {
        [.., _, last] if tier.level.rules == crate::hiera::Rules::Puppet => {
            Arc::ptr_eq(&last.level, &tier.level)
        }
        _ => is_last(stop.location),
    }
}
