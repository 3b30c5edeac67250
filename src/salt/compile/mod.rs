//! One tree of SLS files, compiled for one minion (`Pillar.render_pillar` and `render_pstate`).

mod sls;
mod standing;

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use sls::Include;
pub use sls::Sls;
pub use standing::{Standing, target_name};

use super::Job;
use super::merge::{Merging, Part};
use super::render::{Rendering, Template};
use super::top::{Entry, Section, Top, crash};
use super::tree::{Environment, Tree, dangling_link};
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::Cx;
use crate::format::MAX_DEPTH;
use crate::value::trace::{Content, Layer, Note, stage};
use crate::value::{Map, Origin, Source, Text, Value};

/// How deep includes may nest.
const MAX_INCLUDE_DEPTH: usize = 200;

#[derive(Default)]
pub struct Compiled {
    pub part: Part,
    pub top: Top,
    /// Weakest first; empty unless the question is traced. A layer's rank counts from 1 in `standings`.
    pub layers: Vec<Layer>,
    pub standings: Vec<Standing>,
    /// By the templates of those layers.
    pub grains_read: Vec<Text>,
    pub faults: Vec<Fault>,
    files: Vec<Source>,
}

/// A gap at which Salt itself reports an error.
pub enum Fault {
    Unrendered(Diagnostic),
    /// A template imports a file that is not here.
    MissingImport {
        cause: Diagnostic,
        file: Source,
    },
    Missing {
        environment: Text,
        name: Text,
        named_at: Origin,
    },
}

/// An error is one at which the master gives up on the minion.
pub fn compile(job: Job, tree: &Tree, pillarenv: Option<&str>, cx: &mut Cx) -> Result<Compiled> {
    let (compiled, parts) = gather(job, tree, pillarenv, cx)?;
    Ok(Compiled { part: job.master.folds.merge(parts), ..compiled })
}

/// The SLS files that the minion gets, without the work of merging them.
pub fn files_of(job: Job, tree: &Tree, pillarenv: Option<&str>) -> Result<Vec<Source>> {
    gather(job, tree, pillarenv, &mut Cx::default()).map(|(compiled, _)| compiled.files)
}

/// All but the last merge, and the parts for that.
fn gather(
    job: Job,
    tree: &Tree,
    pillarenv: Option<&str>,
    cx: &mut Cx,
) -> Result<(Compiled, Vec<Part>)> {
    // Top files are rendered before any source is asked, even with `ext_pillar_first`.
    let top = Top::read(Job { pillar: job.master.pillar.data.base(), ..job }, tree, pillarenv, cx)?;
    let mut compiled = Compiled::default();
    let mut parts = Vec::new();
    for section in &top.sections {
        let targets = section.matching(job, cx)?;
        let Some(environment) = tree.environment(&section.environment) else {
            let message = format!("the environment {} is not in pillar_roots", section.environment);
            let first = targets.iter().find(|target| !target.names.is_empty());
            cx.gaps.extend(first.map(|target| Diagnostic::at(target.origin, message)));
            continue;
        };
        let (mut rendered, mut named) = (HashMap::default(), HashSet::default());
        for target in targets {
            let (chain, keys) = Default::default();
            let (rendered, compiled) = (&mut rendered, &mut compiled);
            let mut walk =
                Walk { job, environment, section, target, cx, rendered, compiled, chain, keys };
            for (pattern, origin) in target.names.iter().filter(|(name, _)| named.insert(name)) {
                let globbed = environment.globbed(pattern);
                for name in globbed.as_deref().unwrap_or(std::slice::from_ref(pattern)) {
                    parts.push(walk.apply(name, *origin, None)?.part);
                }
            }
        }
        cx.gaps.extend(environment.overgrown.get().cloned());
    }
    Ok((Compiled { top, ..compiled }, parts))
}

/// The names that an include stands for. Salt looks for a name both as it is and relative to the
/// includer, so a plain name comes twice, and `.a` also brings in the top-level `a`.
pub fn included_names(
    environment: &Environment,
    includer: &Template<Sls>,
    name: &str,
) -> Vec<Text> {
    let resolved: Text = match name.strip_prefix('.') {
        None => name.into(),
        Some(rest) if includer.file.name.ends_with("/init.sls") => {
            format!("{}.{rest}", includer.sls).into()
        }
        Some(rest) => includer
            .sls
            .rsplit_once('.')
            .map_or(rest.into(), |(parent, _)| format!("{parent}.{rest}").into()),
    };
    let mut names = environment.available(&name.trim_start_matches('.').replace('/', ".").into());
    names.extend(environment.available(&resolved));
    if names.is_empty() { vec![resolved] } else { names }
}

/// The files of one target, with their includes.
struct Walk<'a> {
    job: Job<'a>,
    environment: &'a Environment,
    section: &'a Section,
    target: &'a Arc<Entry>,
    cx: &'a mut Cx,
    /// Each file's first result in this environment, less its includes.
    rendered: &'a mut HashMap<Text, Applied>,
    compiled: &'a mut Compiled,
    /// The files that are being applied, outermost first.
    chain: Vec<Text>,
    /// The keys under which the present file ends up, outermost first.
    keys: Vec<Text>,
}

#[derive(Clone, Default)]
struct Applied {
    part: Part,
    /// What stands for the file where it is nested under a key.
    origin: Option<Origin>,
    stray: Option<Value>,
    /// The name of the file, if this is just its own data.
    own_of: Option<Text>,
    /// The keys under which that data is nested.
    own_keys: Vec<Text>,
}

impl Walk<'_> {
    /// Renders a file afresh, and merges it with its includes.
    fn apply(
        &mut self,
        name: &Text,
        named_at: Origin,
        defaults: Option<&Value>,
    ) -> Result<Applied> {
        if self.chain.len() > MAX_INCLUDE_DEPTH {
            let message = format!("includes nest deeper than the limit of {MAX_INCLUDE_DEPTH}");
            self.cx.gap(Diagnostic::at(named_at, message).cannot_know());
            return Ok(Applied::default());
        }
        let template = match self.environment.sls(name) {
            Ok(template) => template,
            Err(link) => return Ok(self.missing(name, named_at, link)),
        };
        let source = template.file.source;
        self.compiled.files.push(source);
        self.cx.gaps.extend(template.file.doubt.clone());
        let rendering = template.render(self.job, self.environment, defaults, Sls::read);
        rendering.report(self.cx);
        let sls = match &rendering.data {
            Ok(sls) => sls,
            Err(cause) => {
                self.cx.gap(cause.clone());
                self.compiled.faults.push(
                    match rendering.missing_import.filter(|_| rendering.is_whole()) {
                        Some(file) => Fault::MissingImport { cause: cause.clone(), file },
                        None => Fault::Unrendered(cause.clone()),
                    },
                );
                let why = if cause.unavailable() == Some(source) {
                    "locked or not allowed"
                } else {
                    "fails to render"
                };
                self.record(name, source, || Content::Skipped(why.into()));
                self.rendered.insert(name.clone(), Applied::default());
                return Ok(Applied::default());
            }
        };
        self.cx.gaps.extend(sls.complaint.as_deref().cloned());
        self.compiled.faults.extend(
            sls.complaint
                .as_deref()
                .filter(|_| rendering.is_whole())
                .cloned()
                .map(Fault::Unrendered),
        );
        let own = self.own_data(name, source, &rendering, sls);
        self.rendered.insert(name.clone(), own.clone());
        if sls.includes.is_empty() {
            self.record_data(name, &own);
            return Ok(own);
        }
        let origin = own.origin;
        let mut parts = Vec::new();
        let includes_win = self.job.master.is_on("pillar_includes_override_sls");
        if includes_win {
            self.record_data(name, &own);
            parts.push(own.clone());
        }
        self.chain.push(name.clone());
        let mut defaults = defaults;
        for include in &sls.includes {
            let include = include.as_ref().map_err(|cause| crash(cause.clone()))?;
            defaults = include.defaults.as_ref().map_or(defaults, Option::as_ref);
            for included in included_names(self.environment, &template, &include.name) {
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
        let part =
            self.job.master.folds.merge(parts.into_iter().map(|applied| applied.part).collect());
        Ok(Applied { part, origin, ..Applied::default() })
    }

    /// `None` if the file gives nothing.
    fn include(
        &mut self,
        name: &Text,
        include: &Include,
        defaults: Option<&Value>,
    ) -> Result<Option<Applied>> {
        let depth = self.keys.len();
        self.keys.extend(include.key.iter().flat_map(|key| key.split(':')).map(Text::from));
        if self.keys.len() > MAX_DEPTH {
            return Err(Diagnostic::at(
                include.origin,
                format!("keys nest deeper than the limit of {MAX_DEPTH}"),
            )
            .cannot_know());
        }
        let applied = match self.rendered.get(name).cloned() {
            Some(first_result) => {
                let master = self.job.master;
                let is_still_changing = master.merging == Merging::Overwrite
                    && master.is_on("pillar_includes_override_sls")
                    && self.chain.contains(name);
                if is_still_changing && include.key.is_some() {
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
        Ok(match &applied.stray {
            Some(stray) if keys.is_empty() => {
                return Err(crash(Diagnostic::at(
                    include.origin,
                    format!("{name} is {}", stray.type_name()),
                )));
            }
            None if applied.part.data.is_empty() => None,
            None if keys.is_empty() => Some(applied),
            _ => Some(applied.nested(keys)),
        })
    }

    /// Salt's `overwrite` changes its first operand, which is the very dictionary that a later
    /// include of that file applies.
    fn overwrite_in_place(&mut self, first: &Applied, second: &Applied) {
        if self.job.master.merging == Merging::Overwrite
            && first.own_keys.is_empty()
            && let Some(Applied { part, .. }) =
                first.own_of.as_ref().and_then(|name| self.rendered.get_mut(name))
        {
            let old = part.data.whole();
            let new = second.part.data.whole();
            if !Arc::ptr_eq(&old, &new) {
                let entries =
                    old.iter().map(|(key, own)| (key.clone(), new.get(key).unwrap_or(own).clone()));
                *part = part.with_data(Arc::new(entries.collect()));
            }
        }
    }

    /// With the changes that `overwrite` has made to it since it was included.
    fn as_it_is_now(&self, applied: &Applied) -> Applied {
        let name =
            applied.own_of.as_ref().filter(|_| self.job.master.merging == Merging::Overwrite);
        match name.and_then(|name| self.rendered.get(name)) {
            Some(now) if applied.own_keys.is_empty() => now.clone(),
            Some(now) => now.nested(applied.own_keys.clone()),
            None => applied.clone(),
        }
    }

    fn own_data(
        &mut self,
        name: &Text,
        source: Source,
        rendering: &Rendering<Sls>,
        sls: &Sls,
    ) -> Applied {
        let part = if rendering.is_shared_with(self.job.minion) {
            sls.own.clone().shared()
        } else {
            sls.own.clone()
        };
        let data = self.cx.tried(source, Some(part.data.whole())).unwrap_or_default();
        if let Some(trace) = self.cx.trace() {
            self.compiled.grains_read.extend(rendering.grains_read().cloned());
            let notes: Vec<Note> = rendering.notes(self.job).collect();
            if !notes.is_empty() {
                let own_keys = data.keys().map(|key| key.text().as_ref().into());
                let keys: Vec<Text> =
                    self.keys.first().map_or_else(|| own_keys.collect(), |key| vec![key.clone()]);
                keys.iter().for_each(|key| {
                    notes.iter().for_each(|note| trace.note(key.clone(), note.clone()))
                });
            }
        }
        let first =
            data.values().next().map(|value| value.origin).filter(|origin| origin.source == source);
        Applied {
            origin: Some(first.unwrap_or(source.line(1))),
            part: part.with_data(data),
            stray: sls.stray.clone(),
            own_of: Some(name.clone()),
            own_keys: Vec::new(),
        }
    }

    fn missing(&mut self, name: &Text, named_at: Origin, link: Option<Source>) -> Applied {
        let is_excused = self.section.excuses(name);
        self.cx.gaps.extend(link.map(dangling_link));
        if is_excused && self.cx.trace().is_none() && self.cx.trial().is_none() {
            return Applied::default();
        }
        let Some(place) = self.environment.place_of(name) else { return Applied::default() };
        if let Some(data) = self.cx.tried(place, None) {
            let applied = Applied {
                part: Part::new(data),
                origin: Some(place.line(1)),
                ..Applied::default()
            };
            self.record_data(name, &applied);
            return applied;
        }
        if !is_excused {
            let message =
                format!("there is no SLS {name} in the environment {}", self.environment.name);
            let gap = Diagnostic::at(named_at, message).lacking(link.unwrap_or(place));
            self.cx.gap(self.environment.with_near_miss(gap, name));
            let (environment, name) = (self.environment.name.clone(), name.clone());
            self.compiled.faults.push(Fault::Missing { environment, name, named_at });
        }
        self.record(name, place, || Content::NoFile);
        Applied::default()
    }

    fn record_data(&mut self, name: &Text, applied: &Applied) {
        if let Some(origin) = applied.origin.filter(|_| self.cx.trace().is_some()) {
            let data = applied.under(&self.keys);
            self.record(name, origin.source, || Content::Data(data));
        }
    }

    fn record(&mut self, name: &Text, source: Source, content: impl FnOnce() -> Content) {
        if self.cx.trace().is_none() {
            return;
        }
        let Compiled { layers, standings, .. } = &mut *self.compiled;
        let chain: Vec<Text> = self.chain.iter().chain([name]).cloned().collect();
        let content = content();
        let is_repeat = layers.last().zip(standings.last()).is_some_and(|(layer, standing)| {
            standing.chain == chain
                && layer.source == source
                && matches!(&content, Content::Data(data) if layer.data() == Some(data))
        });
        if is_repeat {
            return;
        }
        let environment = self.environment.name.clone();
        layers.push(Layer {
            node_group: Some(target_name(&environment, self.target)),
            rank: standings.len() + 1,
            stage: stage((self.chain.len(), &self.keys)),
            is_default: self.target.text == "*",
            ..Layer::new(format!("{environment}:{name}"), source, content)
        });
        standings.push(Standing { environment, target: self.target.clone(), chain });
    }
}

impl Applied {
    fn nested(&self, keys: Vec<Text>) -> Self {
        let part = self.part.with_data(self.under(&keys));
        Self { part, own_of: self.own_of.clone(), own_keys: keys, ..Self::default() }
    }

    /// Its data, nested under these keys.
    fn under(&self, keys: &[Text]) -> Arc<Map> {
        if self.stray.is_none() && self.part.data.is_empty() {
            return Arc::default();
        }
        let origin = self.origin.unwrap_or(Origin::BUILT_IN);
        let inner =
            self.stray.clone().unwrap_or_else(|| Value::map(self.part.data.whole(), origin));
        let wrap = |inner: Value, key: &Text| {
            Value::map(Map::from_iter([(key.clone().into(), inner)]), origin)
        };
        keys.iter().rev().fold(inner, wrap).as_map().cloned().unwrap_or_default()
    }
}
