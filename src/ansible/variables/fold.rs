//! Laying one layer over another. The same layers yield the value and, on request, its trace.

use std::sync::Arc;

use foldhash::HashSet;

use super::position::LayerPosition;
use crate::ansible::config::HashBehaviour;
use crate::ansible::inventory::Assignments;
use crate::ansible::loader::VarsFile;
use crate::diagnostic::Result;
use crate::fleet::Cx;
use crate::value::trace::Content;
use crate::value::{Map, NodeData, Source};

/// A merge of layers that is under way. Each layer that is added beats those before it.
pub struct Fold<'a> {
    pub cx: &'a mut Cx,
    pub(super) data: NodeData,
    /// The layers so far, weakest first, or `None` if nobody asks where the values came from.
    pub(super) layers: Option<Vec<FoldedLayer>>,
    behaviour: HashBehaviour,
    /// Only the layers that exist are wanted, so `data` stays empty.
    only_lists: bool,
}

/// The record of one layer that went into a fold.
#[derive(Clone)]
pub struct FoldedLayer {
    pub position: LayerPosition,
    pub source: Source,
    pub content: Content,
}

impl FoldedLayer {
    pub fn new(position: &LayerPosition, file: &VarsFile) -> Self {
        Self { position: position.clone(), source: file.source, content: file.content.clone() }
    }
}

impl<'a> Fold<'a> {
    /// Starts an empty fold, which records its layers if `cx` has a trace.
    pub fn new(behaviour: HashBehaviour, cx: &'a mut Cx) -> Self {
        let layers = cx.trace().map(|_| Vec::new());
        Self { data: NodeData::default(), layers, behaviour, only_lists: false, cx }
    }

    /// Starts an empty fold that records its layers even without a trace.
    pub fn recording(behaviour: HashBehaviour, cx: &'a mut Cx) -> Self {
        Self { layers: Some(Vec::new()), ..Self::new(behaviour, cx) }
    }

    /// Like `recording`, for a caller that needs neither the variables nor files that could be made.
    pub fn listing(behaviour: HashBehaviour, cx: &'a mut Cx) -> Self {
        Self { only_lists: true, ..Self::recording(behaviour, cx) }
    }

    /// Returns the variables so far.
    pub fn variables(&self) -> Arc<Map> {
        self.data.whole()
    }

    /// Returns the layers that were recorded, weakest first.
    pub fn into_layers(self) -> Vec<FoldedLayer> {
        self.layers.unwrap_or_default()
    }

    /// Whether a file that does not exist matters: to an explanation, or to a trial definition.
    pub fn wants_absent_files(&self) -> bool {
        (self.layers.is_some() && !self.only_lists) || self.cx.trial().is_some()
    }

    /// Combines the layers that `fill` adds with each other first, and only then with the weaker
    /// layers. This matters only under `hash_behaviour = merge`. If the weaker layers give
    /// `{a: 1}`, and `fill` adds `"text"` and then `{b: 2}`, the result is `{a: 1, b: 2}`. Added
    /// one by one, they would give `{b: 2}`.
    pub fn part(&mut self, fill: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        if self.behaviour == HashBehaviour::Replace || self.data.is_empty() {
            return fill(self);
        }
        let below = std::mem::take(&mut self.data);
        fill(self)?;
        let part = std::mem::replace(&mut self.data, below);
        self.combine(&part.whole());
        Ok(())
    }

    /// Adds files, weakest first, as one part.
    pub fn files(&mut self, position: &LayerPosition, files: &[VarsFile]) -> Result<()> {
        self.part(|fold| {
            for file in files {
                fold.file(position, file);
            }
            Ok(())
        })
    }

    /// Like `files`, for files whose keys replace each other whatever `hash_behaviour` says.
    pub fn replacing_files(&mut self, position: &LayerPosition, files: &[VarsFile]) -> Result<()> {
        self.part(|fold| {
            let behaviour = std::mem::replace(&mut fold.behaviour, HashBehaviour::Replace);
            for file in files {
                fold.file(position, file);
            }
            fold.behaviour = behaviour;
            Ok(())
        })
    }

    /// Adds one file, with the trial definition if that is in it.
    pub fn file(&mut self, position: &LayerPosition, file: &VarsFile) {
        match self.cx.tried(file.source, file.data().cloned()) {
            Some(data) => {
                self.combine(&data);
                self.record(
                    position,
                    &VarsFile { gap: file.gap.clone(), ..VarsFile::new(file.source, data) },
                );
            }
            None => self.record(position, file),
        }
    }

    /// Records a file and its gap, for a caller that has added its data with `combine`.
    pub fn record(&mut self, position: &LayerPosition, file: &VarsFile) {
        self.cx.gaps.extend(file.gap.clone());
        if let Some(layers) = &mut self.layers {
            layers.push(FoldedLayer::new(position, file));
        }
    }

    /// Adds the variables that inventory sources set for one group or host.
    pub fn inline(&mut self, position: &LayerPosition, assignments: &Assignments) -> Result<()> {
        if assignments.is_empty() {
            return Ok(());
        }
        if let Some(layers) = &mut self.layers {
            for (source, data) in split_into_layers(assignments) {
                let content = Content::Data(data.into());
                layers.push(FoldedLayer { position: position.clone(), source, content });
            }
        }
        if self.only_lists {
            return Ok(());
        }
        self.part(|fold| {
            for (key, value) in assignments {
                match (fold.behaviour, value.as_map()) {
                    (HashBehaviour::Merge, Some(_)) => {
                        fold.combine(&Map::from_iter([(key.clone(), value.clone())]).into());
                    }
                    _ => fold.data.insert(key.clone(), value.clone()),
                }
            }
            Ok(())
        })
    }

    /// Adds data without recording a layer for it.
    pub fn combine(&mut self, stronger: &Arc<Map>) {
        match self.behaviour {
            _ if self.only_lists => {}
            _ if self.data.is_empty() => self.data = stronger.clone().into(),
            _ if stronger.is_empty() => {}
            HashBehaviour::Replace => self.data.replace(stronger),
            merging => self.data.merge(stronger, |data, stronger| merging.combine(data, stronger)),
        }
    }
}

/// Splits inline variables into layers. A new one starts with each source, and wherever a variable
/// is set again.
fn split_into_layers(assignments: &Assignments) -> Vec<(Source, Map)> {
    // A line that was read twice counts once, at its later place.
    let mut seen = HashSet::default();
    let distinct: Vec<_> =
        assignments.iter().rev().filter(|(key, value)| seen.insert((key, value.origin))).collect();
    let mut layers: Vec<(Source, Map)> = Vec::new();
    for (key, value) in distinct.into_iter().rev().cloned() {
        match layers.last_mut() {
            Some((source, data)) if *source == value.origin.source && !data.contains_key(&key) => {
                data.insert(key, value);
            }
            _ => layers.push((value.origin.source, Map::from_iter([(key, value)]))),
        }
    }
    layers
}
