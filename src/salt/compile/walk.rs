//! Applying one SLS file with its includes (`Pillar.render_pstate`).

use std::sync::Arc;

use foldhash::HashMap;

use super::sls::{Defaults, Include, Sls};
use super::{CompiledTree, SlsFault, SlsPosition, included_names, target_name};
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::Cx;
use crate::format::MAX_DEPTH;
use crate::salt::MinionView;
use crate::salt::merge::{Merging, PillarPart};
use crate::salt::render::{Rendering, Template};
use crate::salt::top::{MissingSls, Section, TopEntry, crash};
use crate::salt::tree::{Environment, NoFile, dangling_link};
use crate::value::trace::{Content, Layer, Note, stage};
use crate::value::{Map, Origin, Source, Text, Value};

/// How deep includes may nest.
const MAX_INCLUDE_DEPTH: usize = 200;

/// A walk through the files of one target, and through their includes.
pub struct SlsWalk<'a> {
    pub view: MinionView<'a>,
    pub environment: &'a Environment,
    pub section: &'a Section,
    pub target: &'a Arc<TopEntry>,
    pub cx: &'a mut Cx,
    /// The own data of each file that has been rendered in this environment. A file that is
    /// included again gives this, without its includes (Salt's `mods`).
    pub rendered: &'a mut HashMap<Text, AppliedSls>,
    pub compiled: &'a mut CompiledTree,
    /// The files that are being applied, outermost first.
    pub chain: Vec<Text>,
    /// The keys under which the present file ends up, outermost first.
    pub keys: Vec<Text>,
}

/// What one SLS file gives.
#[derive(Clone, Default)]
pub struct AppliedSls {
    pub part: PillarPart,
    /// The line that stands for the file where it is nested under a key.
    origin: Option<Origin>,
    /// What the file gave instead of a dictionary.
    non_dictionary: Option<Value>,
    /// The name of the file, if this is just its own data, without any include.
    own_of: Option<Text>,
    /// The keys under which that own data is nested.
    own_keys: Vec<Text>,
}

impl SlsWalk<'_> {
    /// Renders a file afresh, and merges it with its includes.
    pub fn apply(
        &mut self,
        name: &Text,
        named_at: Origin,
        defaults: Option<&Value>,
    ) -> Result<AppliedSls> {
        if self.chain.len() > MAX_INCLUDE_DEPTH {
            let message = format!("includes nest deeper than the limit of {MAX_INCLUDE_DEPTH}");
            self.cx.gap(Diagnostic::at(named_at, message).cannot_know());
            return Ok(AppliedSls::default());
        }
        let template = match self.environment.sls(name) {
            Ok(template) => template,
            Err(absent) => return Ok(self.missing(name, named_at, absent)),
        };
        let source = template.file.source;
        self.compiled.files.push(source);
        self.cx.gaps.extend(template.file.doubt.clone());
        let rendering = template.render(self.view, self.environment, defaults, Sls::read);
        rendering.report(self.cx);
        let sls = match &rendering.data {
            Ok(sls) => sls,
            Err(cause) => return Ok(self.unrendered(name, source, &rendering, cause)),
        };
        if let Some(complaint) = sls.complaint.as_deref() {
            self.cx.gap(complaint.clone());
            if rendering.is_whole() {
                self.compiled.faults.push(SlsFault::Unrendered(complaint.clone()));
            }
        }
        let own = self.own_data(name, source, &rendering, sls);
        self.rendered.insert(name.clone(), own.clone());
        if sls.includes.is_empty() {
            self.record_data(name, &own);
            return Ok(own);
        }
        self.with_includes(name, &template, sls, own, defaults)
    }

    /// Merges a file's `own` data with its includes.
    fn with_includes<'d>(
        &mut self,
        name: &Text,
        template: &Template<Sls>,
        sls: &'d Sls,
        own: AppliedSls,
        mut defaults: Option<&'d Value>,
    ) -> Result<AppliedSls> {
        let origin = own.origin;
        let includes_win = self.view.master.settings.includes_override_sls;
        let mut parts = Vec::new();
        if includes_win {
            self.record_data(name, &own);
            parts.push(own.clone());
        }
        self.chain.push(name.clone());
        for include in &sls.includes {
            let include = include.as_ref().map_err(|cause| crash(cause.clone()))?;
            if let Defaults::Own(given) = &include.defaults {
                defaults = given.as_ref();
            }
            for included in included_names(self.environment, template, &include.name) {
                parts.extend(self.include(&included, include, defaults)?);
                // Salt merges each include into the file's data before it renders the next.
                if includes_win && let [own, first] = parts.as_slice() {
                    self.overwrite_in_place(own, first);
                }
            }
        }
        self.chain.pop();
        if !includes_win {
            self.record_data(name, &own);
            parts.push(own);
            if let [first, second, ..] = parts.as_slice() {
                self.overwrite_in_place(&self.as_it_is_now(first), &self.as_it_is_now(second));
            }
            parts = parts.iter().map(|applied| self.as_it_is_now(applied)).collect();
        }
        if let [own] = parts.as_slice() {
            return Ok(own.clone());
        }
        let parts = parts.into_iter().map(|applied| applied.part).collect();
        Ok(AppliedSls {
            part: self.view.master.merger.merge(parts),
            origin,
            ..AppliedSls::default()
        })
    }

    /// Applies one included file, under the include's key. Returns `None` if it gives nothing.
    fn include(
        &mut self,
        name: &Text,
        include: &Include,
        defaults: Option<&Value>,
    ) -> Result<Option<AppliedSls>> {
        let depth = self.keys.len();
        self.keys.extend(include.key.iter().flat_map(|key| key.split(':')).map(Text::from));
        if self.keys.len() > MAX_DEPTH {
            let message = format!("keys nest deeper than the limit of {MAX_DEPTH}");
            return Err(Diagnostic::at(include.origin, message).cannot_know());
        }
        let applied = match self.rendered.get(name).cloned() {
            Some(first_result) => {
                if include.key.is_some() && self.may_still_change(name) {
                    let message = format!(
                        "{name} includes itself under a key, where overwrite may change it later"
                    );
                    self.cx.gap(Diagnostic::at(include.origin, message).cannot_know());
                }
                self.record_data(name, &first_result);
                first_result
            }
            None => self.apply(name, include.origin, defaults)?,
        };
        let keys = self.keys.split_off(depth);
        match &applied.non_dictionary {
            Some(value) if keys.is_empty() => {
                let message = format!("{name} is {}", value.type_name());
                Err(crash(Diagnostic::at(include.origin, message)))
            }
            None if applied.part.data.is_empty() => Ok(None),
            None if keys.is_empty() => Ok(Some(applied)),
            _ => Ok(Some(applied.nested(keys))),
        }
    }

    /// Whether `overwrite` has yet to merge includes into the own data of this file.
    fn may_still_change(&self, name: &Text) -> bool {
        let master = self.view.master;
        master.merging == Merging::Overwrite
            && master.settings.includes_override_sls
            && self.chain.contains(name)
    }

    /// Salt's `overwrite` changes its first operand, which is the very dictionary that a later
    /// include of that file applies.
    fn overwrite_in_place(&mut self, first: &AppliedSls, second: &AppliedSls) {
        if self.view.master.merging != Merging::Overwrite || !first.own_keys.is_empty() {
            return;
        }
        let Some(kept) = first.own_of.as_ref().and_then(|name| self.rendered.get_mut(name)) else {
            return;
        };
        let old = kept.part.data.whole();
        let new = second.part.data.whole();
        if !Arc::ptr_eq(&old, &new) {
            let entries =
                old.iter().map(|(key, own)| (key.clone(), new.get(key).unwrap_or(own).clone()));
            kept.part = kept.part.with_data(Arc::new(entries.collect()));
        }
    }

    /// A file's data with the changes that `overwrite` has made to it since it was included.
    fn as_it_is_now(&self, applied: &AppliedSls) -> AppliedSls {
        let name =
            applied.own_of.as_ref().filter(|_| self.view.master.merging == Merging::Overwrite);
        match name.and_then(|name| self.rendered.get(name)) {
            Some(now) if applied.own_keys.is_empty() => now.clone(),
            Some(now) => now.nested(applied.own_keys.clone()),
            None => applied.clone(),
        }
    }

    /// What a file gives by itself, with the edit that `place` is trying out, if any.
    fn own_data(
        &mut self,
        name: &Text,
        source: Source,
        rendering: &Rendering<Sls>,
        sls: &Sls,
    ) -> AppliedSls {
        let part = if rendering.is_shared_with(self.view.minion) {
            sls.own.clone().shared()
        } else {
            sls.own.clone()
        };
        let data = self.cx.tried(source, Some(part.data.whole())).unwrap_or_default();
        self.note_reads(rendering, &data);
        let first =
            data.values().next().map(|value| value.origin).filter(|origin| origin.source == source);
        AppliedSls {
            origin: Some(first.unwrap_or(source.line(1))),
            part: part.with_data(data),
            non_dictionary: sls.non_dictionary.clone(),
            own_of: Some(name.clone()),
            own_keys: Vec::new(),
        }
    }

    /// Tells the trace what the template has read, under each top-level key that its `data` gives.
    fn note_reads(&mut self, rendering: &Rendering<Sls>, data: &Map) {
        let Some(trace) = self.cx.trace() else { return };
        self.compiled.grains_read.extend(rendering.grains_read().cloned());
        let notes: Vec<Note> = rendering.notes(self.view).collect();
        if notes.is_empty() {
            return;
        }
        let keys: Vec<Text> = match self.keys.first() {
            Some(outermost) => vec![outermost.clone()],
            None => data.keys().map(|key| key.text().as_ref().into()).collect(),
        };
        for key in &keys {
            for note in &notes {
                trace.note(key.clone(), note.clone());
            }
        }
    }

    /// Reports a file that does not render. Salt goes on without it.
    fn unrendered(
        &mut self,
        name: &Text,
        source: Source,
        rendering: &Rendering<Sls>,
        cause: &Diagnostic,
    ) -> AppliedSls {
        self.cx.gap(cause.clone());
        let fault = match rendering.missing_import.filter(|_| rendering.is_whole()) {
            Some(file) => SlsFault::MissingImport { cause: cause.clone(), file },
            None => SlsFault::Unrendered(cause.clone()),
        };
        self.compiled.faults.push(fault);
        let why = if cause.unavailable() == Some(source) {
            "locked or not allowed"
        } else {
            "fails to render"
        };
        self.record(name, source, Content::Skipped(why.into()));
        self.rendered.insert(name.clone(), AppliedSls::default());
        AppliedSls::default()
    }

    /// Reports a name without a file, unless `ignore_missing` excuses it.
    fn missing(&mut self, name: &Text, named_at: Origin, absent: NoFile) -> AppliedSls {
        let is_excused = self.section.excuses(name);
        self.cx.gaps.extend(absent.dangling_link.map(dangling_link));
        if is_excused && self.cx.trace().is_none() && self.cx.trial().is_none() {
            return AppliedSls::default();
        }
        let Some(place) = self.environment.place_of(name) else { return AppliedSls::default() };
        // `place` may be trying out what this file would do if it existed.
        if let Some(data) = self.cx.tried(place, None) {
            let origin = Some(place.line(1));
            let applied =
                AppliedSls { part: PillarPart::new(data), origin, ..AppliedSls::default() };
            self.record_data(name, &applied);
            return applied;
        }
        if !is_excused {
            let environment = self.environment.name.clone();
            let message = format!("there is no SLS {name} in the environment {environment}");
            let gap =
                Diagnostic::at(named_at, message).lacking(absent.dangling_link.unwrap_or(place));
            self.cx.gap(self.environment.with_near_miss(gap, name));
            let missing = MissingSls { environment, name: name.clone(), named_at };
            self.compiled.faults.push(SlsFault::Missing(missing));
        }
        self.record(name, place, Content::NoFile);
        AppliedSls::default()
    }

    fn record_data(&mut self, name: &Text, applied: &AppliedSls) {
        if let Some(origin) = applied.origin.filter(|_| self.cx.trace().is_some()) {
            self.record(name, origin.source, Content::Data(applied.under(&self.keys)));
        }
    }

    /// Adds a layer and its position, if the question is traced.
    fn record(&mut self, name: &Text, source: Source, content: Content) {
        if self.cx.trace().is_none() {
            return;
        }
        let CompiledTree { layers, positions, .. } = &mut *self.compiled;
        let chain: Vec<Text> = self.chain.iter().chain([name]).cloned().collect();
        // Salt applies a plain include twice in a row: see `included_names`.
        let is_repeat = layers.last().zip(positions.last()).is_some_and(|(layer, position)| {
            position.chain == chain
                && layer.source == source
                && matches!(&content, Content::Data(data) if layer.data() == Some(data))
        });
        if is_repeat {
            return;
        }
        let environment = self.environment.name.clone();
        layers.push(Layer {
            node_group: Some(target_name(&environment, self.target)),
            rank: positions.len() + 1,
            stage: stage((self.chain.len(), &self.keys)),
            is_default: self.target.text == "*",
            ..Layer::new(format!("{environment}:{name}"), source, content)
        });
        positions.push(SlsPosition { environment, target: self.target.clone(), chain });
    }
}

impl AppliedSls {
    fn nested(&self, keys: Vec<Text>) -> Self {
        let part = self.part.with_data(self.under(&keys));
        Self { part, own_of: self.own_of.clone(), own_keys: keys, ..Self::default() }
    }

    /// The file's data, nested under these keys.
    fn under(&self, keys: &[Text]) -> Arc<Map> {
        if self.non_dictionary.is_none() && self.part.data.is_empty() {
            return Arc::default();
        }
        let origin = self.origin.unwrap_or(Origin::BUILT_IN);
        let inner = self
            .non_dictionary
            .clone()
            .unwrap_or_else(|| Value::map(self.part.data.whole(), origin));
        let wrap = |inner: Value, key: &Text| {
            Value::map(Map::from_iter([(key.clone().into(), inner)]), origin)
        };
        keys.iter().rev().fold(inner, wrap).as_map().cloned().unwrap_or_default()
    }
}
