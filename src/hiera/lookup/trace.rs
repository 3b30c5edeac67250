//! Telling the trace what a run did: its layers, and notes on each key.

use std::sync::Arc;

use super::convert::{is_sensitive, sensitive};
use super::options::KeyOptions;
use super::{Run, interpolate};
use crate::fleet::Cx;
use crate::hiera::Rules;
use crate::hiera::chain::{Chain, Stop, Tier};
use crate::hiera::data::DataFile;
use crate::hiera::graph::node_group_names;
use crate::hiera::key::DottedKey;
use crate::hiera::merge::Merge;
use crate::ruby;
use crate::value::trace::{Content, Layer, Note};
use crate::value::{Key, Kind, Map, Text, Value};

/// A layer's rank counts in these for each of `LAYERS`, and in ones for each level.
const RANKS_PER_LAYER: usize = 1 << 20;
const LAYERS: [&str; 4] =
    ["the global layer", "the environment", "the module's data", "the module's default_hierarchy"];

impl Run<'_> {
    /// Hands the notes of the last `get` to the trace.
    pub fn note_key(&mut self, key: &DottedKey, merge: Option<&Merge>) {
        let Some(mut notes) = self.notes.as_mut().map(std::mem::take) else { return };
        let options = self.options_of(&key.root);
        let written = options.as_ref().and_then(|options| options.written.as_ref());
        if self.is_sensitive(&key.root) {
            for note in &mut notes {
                if let Note::Raw(value) | Note::Used { value: Some(value), .. } = note {
                    *value = sensitive(value.clone());
                }
            }
        }
        notes.extend(self.knockouts.iter().copied().map(Note::TookPart));
        let remark =
            |text, at: Option<&Value>| Note::Remark { text, at: at.map(|value| value.origin) };
        let by = if self.tables.taken.of(&key.root).is_some() {
            "as the manifests ask"
        } else {
            "by --merge"
        };
        match (merge, self.hierarchy.rules, written.and_then(|written| written.get("merge"))) {
            (Some(merge), Rules::Hiera3, _) => {
                let how = self
                    .deep_merge_of_hiera_3(merge)
                    .map_or_else(|| merge.to_string(), |deep| deep.to_string());
                notes.push(remark(format!("merge: {how}, {by}"), None));
            }
            (Some(merge), ..) => notes.push(remark(format!("merge: {merge}, {by}"), None)),
            (None, Rules::Hiera3, _) => {
                let text = "merge: first, as hiera() does; in Hiera 3 the caller chooses (--merge)"
                    .to_owned();
                notes.push(Note::Assumed { text, at: None });
            }
            (None, _, Some(at)) => notes.extend(
                Merge::from_value(at)
                    .ok()
                    .map(|merge| remark(format!("merge: {merge}, by lookup_options"), Some(at))),
            ),
            (None, _, None) => {}
        }
        if let Some(wanted) = options.as_ref().and_then(|options| options.convert_to.as_ref()) {
            notes.push(remark(format!("convert_to: {}", ruby::to_s(wanted)), Some(wanted)));
        }
        if let Some(trace) = self.cx.trace() {
            notes.into_iter().for_each(|note| trace.note(key.root.clone(), note));
        }
    }

    /// Ciphertext is no use to a reader, so a value that only needs decrypting has no raw form.
    pub(super) fn note_raw(&mut self, written: &Value) {
        let is_template = |value: &Value| match &value.kind {
            Kind::Str(text) => text.contains("%{"),
            Kind::Map(map) => map.keys().filter_map(Key::as_str).any(|key| key.contains("%{")),
            _ => false,
        };
        if let Some(notes) = self.notes.as_mut().filter(|_| written.any(&is_template)) {
            notes.push(Note::Raw(written.clone()));
        }
    }

    /// Adds each file as a layer, with one key or with all. It comes after the lookups, which tell
    /// the modules that matter.
    pub fn trace_layers(&mut self, only: Option<&str>) {
        if self.notes.take().is_none() {
            return;
        }
        // What losing definitions lack is no gap in the answer.
        let mut outer = std::mem::take::<Cx>(self.cx);
        let own = self.own.clone();
        let mut layers = Vec::new();
        for (index, chain) in own.iter().enumerate() {
            layers.extend(self.layers(chain, index, None, only));
        }
        layers
            .iter_mut()
            .zip(node_group_names(&own[..]))
            .for_each(|(layer, node_group)| layer.node_group = Some(node_group));
        layers.last_mut().into_iter().for_each(|layer| layer.is_default = true);
        let guesses = own
            .iter()
            .flat_map(|chain| &chain.tiers)
            .filter_map(|tier| Some((tier.guess.as_ref()?, tier)));
        let guesses: indexmap::IndexMap<_, _> = guesses.collect();
        for (name, module) in self.modules.clone() {
            let Ok(Some(module)) = module else { continue };
            let prefix = Text::from(format!("{name}::"));
            if only.is_none_or(|key| key.starts_with(prefix.as_str())) {
                layers.extend(self.layers(&module.chain, 2, Some(&prefix), only));
                layers.extend(self.layers(&module.default_hierarchy, 3, Some(&prefix), only));
            }
        }
        if let Some(trace) = outer.trace() {
            layers.into_iter().for_each(|layer| trace.add_weaker(layer));
            for ((configured, found), tier) in guesses {
                let text = format!("{found} stands for {configured}");
                trace.note_all(Note::Assumed { text, at: Some(tier.level.datadir.origin) });
            }
            let rules = self.hierarchy.rules;
            trace.set_reason(move |stronger, weaker| reason(stronger, weaker, rules));
        }
        *self.cx = outer;
    }

    fn layers(
        &mut self,
        chain: &Chain,
        layer: usize,
        prefix: Option<&Text>,
        only: Option<&str>,
    ) -> Vec<Layer> {
        let mut layers = Vec::new();
        for (index, tier) in chain.tiers.iter().enumerate() {
            for stop in &tier.stops {
                let content = match (
                    stop.spot.obstacle(),
                    stop.spot.file(&tier.level, &self.hierarchy.files),
                ) {
                    (Some(obstacle), _) => Content::Skipped(obstacle.into()),
                    (None, Ok(Some(file))) => {
                        Content::Data(self.shown_data(tier, stop, file, only))
                    }
                    (None, Ok(None)) => Content::NoFile,
                    (None, Err(_)) => Content::Skipped("cannot be read".into()),
                };
                let plain = Layer::new(tier.name(stop).clone(), stop.spot.source(), content);
                let rank = layer * RANKS_PER_LAYER + index;
                layers.push(Layer {
                    key_prefix: prefix.cloned(),
                    rank,
                    stage: rank as u64,
                    is_default: prefix.is_some(),
                    ..plain
                });
            }
        }
        layers
    }

    /// Each definition as it would enter the merge; as it is written where that is not known.
    fn shown_data(
        &mut self,
        tier: &Tier,
        stop: &Stop,
        file: &DataFile,
        only: Option<&str>,
    ) -> Arc<Map> {
        let mut data = Map::default();
        for (key, definition) in
            file.definitions().filter(|(key, _)| only.is_none_or(|only| key.as_str() == Some(only)))
        {
            let Key::Str(name) = key else { continue };
            self.budget = interpolate::MAX_GROWTH;
            let expanded =
                self.within(name.clone(), |run| run.at_stop(tier, stop, name)).ok().flatten();
            let value = expanded.filter(|value| !crate::hiera::merge::is_unknown(value));
            let value = value.unwrap_or_else(|| definition.value.clone());
            data.insert(
                key.clone(),
                if self.is_sensitive(name) { sensitive(value) } else { value },
            );
        }
        data.into()
    }

    fn is_sensitive(&mut self, key: &Text) -> bool {
        self.options_of(key)
            .is_some_and(|options| options.convert_to.as_ref().is_some_and(is_sensitive))
    }

    fn options_of(&mut self, key: &Text) -> Option<KeyOptions> {
        let module = self.module(&DottedKey::top(key.clone())).ok().flatten();
        module.as_ref().map_or(&self.options, |module| &module.options).of(key).ok()
    }
}

fn reason(stronger: &Layer, weaker: &Layer, rules: Rules) -> String {
    let [strong, weak] =
        [stronger, weaker].map(|layer| LAYERS[(layer.rank / RANKS_PER_LAYER).min(3)]);
    match rules {
        _ if weak == LAYERS[3] && strong != weak => {
            format!("{weak} is read only if nothing else has the key")
        }
        _ if strong != weak => format!("{strong} beats {weak}"),
        Rules::Hiera3 if stronger.rank != weaker.rank => {
            "an earlier backend walks all levels first".to_owned()
        }
        _ if stronger.name == weaker.name => {
            format!("an earlier file of the level {} beats a later one", weaker.name)
        }
        _ => format!("the level {} comes before {}", stronger.name, weaker.name),
    }
}
