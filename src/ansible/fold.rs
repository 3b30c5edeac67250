//! Laying one layer over another. The same steps yield the value and, on request, its trace.

use std::collections::HashSet;
use std::sync::Arc;

use super::config::HashBehaviour;
use super::inventory::Assignments;
use super::loader::VarsFile;
use super::precedence::Standing;
use crate::diagnostic::Result;
use crate::fleet::Cx;
use crate::value::trace::Content;
use crate::value::{Map, NodeData, Source};

pub struct Fold<'a> {
    pub data: NodeData,
    pub cx: &'a mut Cx,
    behaviour: HashBehaviour,
    /// Weakest first; `None` where nobody asks why.
    pub steps: Option<Vec<Step>>,
}

#[derive(Clone)]
pub struct Step {
    pub standing: Standing,
    pub source: Source,
    pub content: Content,
}

impl<'a> Fold<'a> {
    pub fn new(behaviour: HashBehaviour, cx: &'a mut Cx) -> Self {
        Self { data: NodeData::default(), steps: cx.trace().map(|_| Vec::new()), behaviour, cx }
    }

    /// Whether anyone needs more than the plain result: its reasons, or a trial definition in it.
    pub fn is_watched(&self) -> bool {
        self.steps.is_some() || self.cx.trial().is_some()
    }

    /// Layers that Ansible combines with each other first, and only then with what is below. That
    /// shows when dictionaries merge: a string between two of them no longer keeps them apart.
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

    /// Files that make one part.
    pub fn files(&mut self, standing: &Standing, files: &[VarsFile]) -> Result<()> {
        self.part(|fold| {
            files.iter().for_each(|file| fold.file(standing, file));
            Ok(())
        })
    }

    /// Like `files`, for those whose keys replace each other whatever `hash_behaviour` says.
    pub fn replacing_files(&mut self, standing: &Standing, files: &[VarsFile]) -> Result<()> {
        self.part(|fold| {
            let behaviour = std::mem::replace(&mut fold.behaviour, HashBehaviour::Replace);
            files.iter().for_each(|file| fold.file(standing, file));
            fold.behaviour = behaviour;
            Ok(())
        })
    }

    pub fn file(&mut self, standing: &Standing, file: &VarsFile) {
        match self.cx.tried(file.source, file.data().cloned()) {
            Some(data) => {
                self.combine(&data);
                self.mention(
                    standing,
                    &VarsFile { gap: file.gap.clone(), ..VarsFile::new(file.source, data) },
                );
            }
            None => self.mention(standing, file),
        }
    }

    /// Accounts for a file whose data has been combined.
    pub fn mention(&mut self, standing: &Standing, file: &VarsFile) {
        self.cx.gaps.extend(file.gap.clone());
        if let Some(steps) = &mut self.steps {
            steps.push(Step {
                standing: standing.clone(),
                source: file.source,
                content: file.content.clone(),
            });
        }
    }

    pub fn inline(&mut self, standing: &Standing, assignments: &Assignments) -> Result<()> {
        if assignments.is_empty() {
            return Ok(());
        }
        if let Some(steps) = &mut self.steps {
            let step = |(source, data): (Source, Map)| Step {
                standing: standing.clone(),
                source,
                content: Content::Data(data.into()),
            };
            steps.extend(into_layers(assignments).into_iter().map(step));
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

    pub fn combine(&mut self, stronger: &Arc<Map>) {
        match self.behaviour {
            _ if self.data.is_empty() => self.data = stronger.clone().into(),
            _ if stronger.is_empty() => {}
            HashBehaviour::Replace => self.data.replace(stronger),
            merging => self.data.merge(stronger, |data, stronger| merging.combine(data, stronger)),
        }
    }
}

/// A new layer starts with each source, and wherever a variable is set again.
fn into_layers(assignments: &Assignments) -> Vec<(Source, Map)> {
    let mut seen = HashSet::new();
    let distinct: Vec<_> =
        assignments.iter().rev().filter(|(key, value)| seen.insert((key, value.origin))).collect();
    let mut layers: Vec<(Source, Map)> = Vec::new();
    for (key, value) in distinct.into_iter().rev().cloned() {
        match layers.last_mut() {
            Some((source, data)) if *source == value.origin.source && !data.contains_key(&key) => {
                drop(data.insert(key, value))
            }
            _ => layers.push((value.origin.source, Map::from_iter([(key, value)]))),
        }
    }
    layers
}
