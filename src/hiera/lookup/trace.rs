//! Telling the trace what a resolver did: the files that it searched, and notes on each key.

use std::sync::Arc;

use indexmap::IndexMap;

use super::convert::{is_sensitive, sensitive};
use super::options::KeyOptions;
use super::{Resolver, interpolate};
use crate::fleet::Cx;
use crate::hiera::Engine;
use crate::hiera::data::DataFile;
use crate::hiera::graph::node_group_names;
use crate::hiera::key::DottedKey;
use crate::hiera::layer::{GuessedDirectory, RenderedLayer, RenderedLevel, SearchedPath};
use crate::hiera::merge::{Merge, is_unknown};
use crate::ruby;
use crate::value::trace::{Content, Layer, Note};
use crate::value::{Key, Kind, Map, Text, Value};

/// A file's rank in the trace counts in these for each `LayerKind`, and in ones for each level.
const RANKS_PER_LAYER: usize = 1 << 20;
/// Hiera's layers, strongest first. A `Layer` of the trace is one file of one of these.
#[derive(Clone, Copy, PartialEq, Eq)]
enum LayerKind {
    Global,
    Environment,
    Module,
    DefaultHierarchy,
}

impl LayerKind {
    fn of(layer: &Layer) -> Self {
        match layer.rank / RANKS_PER_LAYER {
            0 => Self::Global,
            1 => Self::Environment,
            2 => Self::Module,
            _ => Self::DefaultHierarchy,
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Global => "the global layer",
            Self::Environment => "the environment",
            Self::Module => "the module's data",
            Self::DefaultHierarchy => "the module's default_hierarchy",
        }
    }
}

impl Resolver<'_> {
    /// Hands the notes of the last lookup, which was for `key` under `merge`, to the trace.
    pub fn note_key(&mut self, key: &DottedKey, merge: Option<&Merge>) {
        let Some(mut notes) = self.notes.as_mut().map(std::mem::take) else { return };
        let options = self.options_of(&key.root);
        if self.is_sensitive(&key.root) {
            for note in &mut notes {
                if let Note::Raw(value) | Note::Used { value: Some(value), .. } = note {
                    *value = sensitive(value.clone());
                }
            }
        }
        notes.extend(self.knockouts.iter().copied().map(Note::TookPart));
        notes.extend(match merge {
            Some(merge) => Some(self.asked_merge_note(key, merge)),
            None => self.configured_merge_note(options.as_ref()),
        });
        if let Some(wanted) = options.and_then(|options| options.convert_to) {
            let text = format!("convert_to: {}", ruby::to_s(&wanted));
            notes.push(Note::Remark { text, at: Some(wanted.origin) });
        }
        if let Some(trace) = self.cx.trace() {
            for note in notes {
                trace.note(key.root.clone(), note);
            }
        }
    }

    /// The note on a merge that `--merge` or the manifests ask for.
    fn asked_merge_note(&self, key: &DottedKey, merge: &Merge) -> Note {
        let is_taken = self.tables.taken.of(&key.root).is_some();
        let by = if is_taken { "as the manifests ask" } else { "by --merge" };
        let how = match self.deep_merge_of_hiera_3(merge) {
            Some(deep) if self.hierarchy.engine == Engine::Hiera3 => deep.to_string(),
            _ => merge.to_string(),
        };
        Note::Remark { text: format!("merge: {how}, {by}"), at: None }
    }

    /// The note on the merge that applies when nobody asks for one.
    fn configured_merge_note(&self, options: Option<&KeyOptions>) -> Option<Note> {
        if self.hierarchy.engine == Engine::Hiera3 {
            let text = "merge: first, as hiera() does; in Hiera 3 the caller chooses (--merge)";
            return Some(Note::Assumed { text: text.to_owned(), at: None });
        }
        let written = options?.written.as_ref()?.get("merge")?;
        let merge = Merge::from_value(written).ok()?;
        let text = format!("merge: {merge}, by lookup_options");
        Some(Note::Remark { text, at: Some(written.origin) })
    }

    /// Notes a definition as it is written, if it interpolates. Ciphertext is no use to a reader,
    /// so a value that only needs decrypting gets no such note.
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

    /// Adds each file to the trace, with the key `only` or with all keys. Call this after the
    /// lookups, since they tell which modules matter.
    pub fn trace_layers(&mut self, only: Option<&str>) {
        if self.notes.take().is_none() {
            return;
        }
        // What losing definitions lack is no gap in the answer, so their gaps go to an empty `Cx`.
        let mut outer = std::mem::take::<Cx>(self.cx);
        let mut layers = self.traced_own_layers(only);
        layers.extend(self.traced_modules(only));
        if let Some(trace) = outer.trace() {
            for layer in layers {
                trace.add_weaker(layer);
            }
            let levels = self.own_layers.both().into_iter().flat_map(|layer| &layer.levels);
            let guesses: IndexMap<_, _> =
                levels.filter_map(|level| Some((level.guess.as_ref()?, level))).collect();
            for (GuessedDirectory { configured, found }, level) in guesses {
                let text = format!("{found} stands for {configured}");
                trace.note_all(Note::Assumed { text, at: Some(level.config.datadir.origin) });
            }
            let engine = self.hierarchy.engine;
            trace.set_reason(move |stronger, weaker| reason(stronger, weaker, engine));
        }
        *self.cx = outer;
    }

    fn traced_own_layers(&mut self, only: Option<&str>) -> Vec<Layer> {
        let own = self.own_layers.clone();
        let mut layers = self.traced_files(&own.global, LayerKind::Global, None, only);
        layers.extend(self.traced_files(&own.environment, LayerKind::Environment, None, only));
        let group_names = node_group_names(&Vec::from_iter(own.paths()));
        for (layer, name) in layers.iter_mut().zip(group_names) {
            layer.node_group = Some(name);
        }
        if let Some(weakest) = layers.last_mut() {
            weakest.is_default = true;
        }
        layers
    }

    fn traced_modules(&mut self, only: Option<&str>) -> Vec<Layer> {
        let mut layers = Vec::new();
        for (name, module) in self.modules.clone() {
            let Ok(Some(module)) = module else { continue };
            let prefix = Text::from(format!("{name}::"));
            if only.is_some_and(|key| !key.starts_with(prefix.as_str())) {
                continue;
            }
            for (layer, kind) in [
                (&module.layer, LayerKind::Module),
                (&module.default_hierarchy, LayerKind::DefaultHierarchy),
            ] {
                layers.extend(self.traced_files(layer, kind, Some(&prefix), only));
            }
        }
        layers
    }

    /// One `Layer` for each searched path. A module's files count only for keys with its `prefix`.
    fn traced_files(
        &mut self,
        layer: &RenderedLayer,
        kind: LayerKind,
        prefix: Option<&Text>,
        only: Option<&str>,
    ) -> Vec<Layer> {
        let mut traced = Vec::new();
        for (index, level) in layer.levels.iter().enumerate() {
            let rank = kind as usize * RANKS_PER_LAYER + index;
            for searched in &level.paths {
                let content = self.content_at(level, searched, only);
                traced.push(Layer {
                    key_prefix: prefix.cloned(),
                    rank,
                    stage: rank as u64,
                    is_default: prefix.is_some(),
                    ..Layer::new(level.name(searched).clone(), searched.target.source(), content)
                });
            }
        }
        traced
    }

    fn content_at(
        &mut self,
        level: &RenderedLevel,
        searched: &SearchedPath,
        only: Option<&str>,
    ) -> Content {
        if let Some(obstacle) = searched.target.obstacle() {
            return Content::Skipped(obstacle.into());
        }
        match searched.target.file(&level.config, &self.hierarchy.files) {
            Ok(Some(file)) => Content::Data(self.shown_data(level, searched, file, only)),
            Ok(None) => Content::NoFile,
            Err(_) => Content::Skipped("cannot be read".into()),
        }
    }

    /// Each definition of the file as it would enter the merge, or as it is written where that is
    /// not known.
    fn shown_data(
        &mut self,
        level: &RenderedLevel,
        searched: &SearchedPath,
        file: &DataFile,
        only: Option<&str>,
    ) -> Arc<Map> {
        let mut data = Map::default();
        for (key, definition) in
            file.definitions().filter(|(key, _)| only.is_none_or(|only| key.as_str() == Some(only)))
        {
            let Key::Str(name) = key else { continue };
            self.budget = interpolate::MAX_GROWTH;
            let expanded = self
                .within(name.clone(), |resolver| resolver.at_path(level, searched, name))
                .ok()
                .flatten();
            let value = expanded.filter(|value| !is_unknown(value));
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

/// Why one file beats another, in the words that `explain` prints.
fn reason(stronger: &Layer, weaker: &Layer, engine: Engine) -> String {
    let strong = LayerKind::of(stronger);
    let weak = LayerKind::of(weaker);
    if strong != weak && weak == LayerKind::DefaultHierarchy {
        format!("{} is read only if nothing else has the key", weak.name())
    } else if strong != weak {
        format!("{} beats {}", strong.name(), weak.name())
    } else if engine == Engine::Hiera3 && stronger.rank != weaker.rank {
        "an earlier backend walks all levels first".to_owned()
    } else if stronger.name == weaker.name {
        format!("an earlier file of the level {} beats a later one", weaker.name)
    } else {
        format!("the level {} comes before {}", stronger.name, weaker.name)
    }
}
