//! One host's variables while they are rendered: each template runs once, and loops are caught.

use std::path::PathBuf;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use indexmap::IndexSet;

use super::results::Outcome;
use super::shared::{Compiled, Remembered};
use super::{World, template_text};
use crate::ansible::resolve::{Vantage, VantageId};
use crate::diagnostic::Diagnostic;
use crate::fleet::NodeId;
use crate::jinja::{self, Cost, Dict, Error, Object, Result};
use crate::value::trace::Note;
use crate::value::{Kind, Map, Origin, Text, Value};

/// All templates of one host together get this many times the budget of one.
const BUDGETS_OF_HOST: usize = 3;
/// A result that took fewer steps is cheaper to make again than to share with other hosts.
const COSTLY_STEPS: usize = 200;
/// How many of the things that a template used are told.
const MAX_USES: usize = 40;

pub struct Scope<'a> {
    pub(super) world: World<'a>,
    pub(super) node: Option<NodeId>,
    pub(super) from: Vantage<'a>,
    pub(super) variables: Arc<Map>,
    /// Ansible leaves `hostvars` out of the variables that `hostvars` shows.
    pub(super) sees_hostvars: bool,
    /// False while the playbook is loaded, when the play's hosts and roles are not settled.
    pub(super) is_in_play: bool,
    pub(super) is_traced: bool,
    /// Where `include` and `import` look.
    pub(super) template_path: Vec<PathBuf>,
    /// The members of collections that were handed out before they were rendered.
    pub(super) deferred: Vec<Leaf>,
    /// The strings that `to_json` and its like made, which 2.18 does not read back as data.
    pub(super) verbatim: Verbatim,
    pub(super) trail: Trail,
    pub(super) magic: HashMap<&'static str, Value>,
    pub(super) running: Vec<Leaf>,
    done: HashMap<(Text, Origin), Arc<Done>>,
    began: Cost,
}

/// A string with a template in it.
#[derive(Clone)]
pub struct Leaf {
    /// The variable that it is in.
    pub variable: Text,
    pub text: Text,
    pub origin: Origin,
    pub is_secret: bool,
}

pub struct Done {
    pub outcome: Outcome,
    /// Whether other templates may take the outcome for the result. Data cannot hold all that
    /// passes between templates: tuples, `omit`, a member that is undefined.
    pub is_exact: bool,
    pub is_verbatim: bool,
    pub trail: Trail,
}

/// What a template has come upon.
#[derive(Clone, Default)]
pub struct Trail {
    /// The variables that it read, itself or through others.
    pub names: IndexSet<Text, foldhash::fast::FixedState>,
    pub gaps: IndexSet<Diagnostic, foldhash::fast::FixedState>,
    /// What it used itself; only when traced.
    pub uses: Vec<Use>,
}

#[derive(Clone, PartialEq)]
pub enum Use {
    Variable(Text),
    /// Another host's variable, or a lookup.
    Other(String, Option<Value>),
}

/// Strings by identity, not by their letters.
#[derive(Default)]
pub struct Verbatim {
    addresses: HashSet<usize>,
    held: Vec<Text>,
}

impl Verbatim {
    pub fn add(&mut self, object: &Object) {
        if let Ok((Object::Str(text), _)) = object.peek()
            && self.addresses.insert(text.as_ptr().addr())
        {
            self.held.push(text.clone());
        }
    }

    pub fn has(&self, object: &Object) -> bool {
        matches!(object.peek(), Ok((Object::Str(text), _)) if self.addresses.contains(&text.as_ptr().addr()))
    }
}

impl Trail {
    pub fn absorb(&mut self, inner: &Trail) {
        self.names.extend(inner.names.iter().cloned());
        self.gaps.extend(inner.gaps.iter().cloned());
    }
}

impl Leaf {
    fn of(variable: &Text, scalar: &Value) -> Option<Self> {
        let (text, is_secret) =
            (template_text(scalar)?.clone(), matches!(scalar.kind, Kind::Secret(_)));
        Some(Self { variable: variable.clone(), text, origin: scalar.origin, is_secret })
    }

    fn key(&self) -> (Text, Origin) {
        (self.text.clone(), self.origin)
    }
}

impl<'a> Scope<'a> {
    pub fn new(
        world: World<'a>,
        node: Option<NodeId>,
        from: Vantage<'a>,
        variables: Arc<Map>,
    ) -> Self {
        Self {
            world,
            node,
            from,
            variables,
            sees_hostvars: world.fleet.is_some(),
            is_in_play: from.play.is_some(),
            is_traced: false,
            template_path: Vec::new(),
            deferred: Vec::new(),
            verbatim: Verbatim::default(),
            trail: Trail::default(),
            magic: HashMap::default(),
            running: Vec::new(),
            done: HashMap::default(),
            began: Cost::so_far(),
        }
    }

    pub(super) fn before_play(self) -> Self {
        Self { is_in_play: false, ..self }
    }

    /// Another scope, on this one's budget.
    pub(super) fn beside(
        &self,
        node: Option<NodeId>,
        from: Vantage<'a>,
        variables: Arc<Map>,
    ) -> Self {
        let is_in_play = self.is_in_play && from.play.is_some();
        Self { began: self.began, is_in_play, ..Self::new(self.world, node, from, variables) }
    }

    /// Why results may be incomplete although they are known: another host's file is locked, say.
    pub fn into_gaps(self) -> impl Iterator<Item = Diagnostic> {
        self.trail.gaps.into_iter()
    }

    /// The value of the variable `name`, which is written like this, as plain data.
    pub fn finished(&mut self, name: &Text, written: &Value) -> Outcome {
        if let Some(leaf) = Leaf::of(name, written) {
            let done = self.recall(&leaf).unwrap_or_else(|| self.finish(&leaf));
            self.trail.absorb(&done.trail);
            done.trail.uses.iter().for_each(|used| self.note_use(|| used.clone()));
            return done.outcome.clone();
        }
        if !self.world.shared.has_template(written) {
            return Outcome::Data(written.clone());
        }
        let mut members = Vec::new();
        for member in written.children() {
            members.push(match self.finished(name, member) {
                Outcome::Data(value) => Some(value),
                Outcome::Omitted if self.world.is_lazy() => None,
                other => return other,
            });
        }
        let kind = match written.as_map() {
            Some(map) => {
                let entries = map
                    .keys()
                    .zip(members)
                    .filter_map(|(key, member)| Some((key.clone(), member?)));
                Kind::Map(Arc::new(entries.collect()))
            }
            None => Kind::List(Arc::new(members.into_iter().flatten().collect())),
        };
        Outcome::Data(Value { kind, ..*written })
    }

    /// The value as another template gets it.
    pub(super) fn object(&mut self, name: &Text, written: &Value) -> Result<Object> {
        match Leaf::of(name, written) {
            Some(leaf) => self.leaf_object(&leaf),
            None => self.member(name, written),
        }
    }

    fn member(&mut self, name: &Text, written: &Value) -> Result<Object> {
        match (Leaf::of(name, written), &written.kind) {
            (Some(leaf), _) if self.world.is_lazy() => Ok(self.defer(leaf)),
            (Some(leaf), _) => self
                .leaf_object(&leaf)
                .and_then(|member| member.is_defined_or_fail().map(|()| member)),
            _ if !self.world.shared.has_template(written) => Ok(written.into()),
            (_, Kind::Map(map)) => {
                let entries =
                    map.iter().map(|(key, member)| Ok((key.clone(), self.member(name, member)?)));
                entries.collect::<Result<Dict>>().map(Object::Dict)
            }
            _ => written.children().map(|member| self.member(name, member)).collect(),
        }
    }

    pub(super) fn leaf_object(&mut self, leaf: &Leaf) -> Result<Object> {
        let known = self.recall(leaf);
        if let Some(done) = known.as_ref().filter(|done| done.is_exact) {
            self.trail.absorb(&done.trail);
            return self.revive(done);
        }
        let (began, outer) = (Cost::so_far(), std::mem::take(&mut self.trail));
        let result = self.run(leaf);
        let trail = std::mem::replace(&mut self.trail, outer);
        self.trail.absorb(&trail);
        if let Some(outcome) = Outcome::exact(&result, leaf.origin) {
            let is_verbatim = result.as_ref().is_ok_and(|object| self.verbatim.has(object));
            self.keep(leaf, Done { outcome, is_exact: true, is_verbatim, trail }, began);
        }
        result
    }

    pub(super) fn revive(&mut self, done: &Done) -> Result<Object> {
        let object = done.outcome.to_object()?;
        if done.is_verbatim {
            self.verbatim.add(&object);
        }
        Ok(object)
    }

    fn finish(&mut self, leaf: &Leaf) -> Arc<Done> {
        let (began, outer) = (Cost::so_far(), std::mem::take(&mut self.trail));
        let result = self.run(leaf);
        let mut done = self.conclude(&result, leaf.origin);
        done.trail = std::mem::replace(&mut self.trail, outer);
        self.keep(leaf, done, began)
    }

    fn run(&mut self, leaf: &Leaf) -> Result<Object> {
        if let Some(start) = self.running.iter().position(|other| other.key() == leaf.key()) {
            let names: Vec<&str> =
                self.running[start..].iter().chain([leaf]).map(|leaf| &*leaf.variable).collect();
            let message = format!("the template is a loop: {}", names.join(" needs "));
            return Err(Diagnostic::at(leaf.origin, message).into());
        }
        self.require_budget(leaf.origin)?;
        let compiled = self.world.shared.compiled(&leaf.text, leaf.origin, self.world.syntax());
        self.running.push(leaf.clone());
        let result = compiled.template.as_ref().map_err(|error| error.clone().into());
        let result = result.and_then(|template| self.evaluate(template, &leaf.text));
        self.running.pop();
        // A chain of variables is entered before any of it has cost anything.
        let result = result.and_then(|object| self.require_budget(leaf.origin).map(|()| object));
        if leaf.is_secret {
            self.trail.uses.clear();
            return super::results::discreet(result, leaf.origin);
        }
        result.map_err(|error| error.or_at(leaf.origin))
    }

    /// Each template starts with a budget of its own, so one could go on starting others.
    pub(super) fn require_budget(&mut self, at: Origin) -> Result<()> {
        if !Cost::so_far().since(self.began).exceeds(BUDGETS_OF_HOST) {
            return Ok(());
        }
        self.depend_on_host();
        let message = format!(
            "this host's templates take more than the limit of {BUDGETS_OF_HOST} whole budgets"
        );
        Err(Error::past_limit(message).or_at(at))
    }

    /// What this host, or another with the same inputs, has made of the template.
    fn recall(&mut self, leaf: &Leaf) -> Option<Arc<Done>> {
        if let Some(done) = self.done.get(&leaf.key()) {
            return Some(done.clone());
        }
        let (compiled, setting) = (self.shareable(leaf)?, self.setting());
        let done = compiled.find(|result| {
            let is_same = |(name, then): &(Text, Option<Value>)| {
                let now = self.written(name);
                now.as_ref().map(|value| value.origin) == then.as_ref().map(|value| value.origin)
                    && now == *then
            };
            result.setting == setting && result.inputs.iter().all(is_same)
        })?;
        self.done.insert(leaf.key(), done.clone());
        Some(done)
    }

    fn keep(&mut self, leaf: &Leaf, done: Done, began: Cost) -> Arc<Done> {
        let (done, cost) = (Arc::new(done), Cost::so_far().since(began));
        if cost.steps >= COSTLY_STEPS
            && !done.trail.names.contains("inventory_hostname")
            && let Some(compiled) = self.shareable(leaf)
            && self.world.shared.has_room(done.size())
        {
            let inputs =
                done.trail.names.iter().map(|name| (name.clone(), self.written(name))).collect();
            compiled.remember(Remembered { setting: self.setting(), inputs, done: done.clone() });
        }
        self.done.insert(leaf.key(), done.clone());
        done
    }

    fn shareable(&self, leaf: &Leaf) -> Option<Arc<Compiled>> {
        let is_usual = !self.is_traced
            && self.is_in_play == self.from.play.is_some()
            && self.template_path.is_empty();
        is_usual.then(|| self.world.shared.compiled(&leaf.text, leaf.origin, self.world.syntax()))
    }

    fn setting(&self) -> (VantageId, bool) {
        (self.from.id(), self.sees_hostvars)
    }

    /// Keeps the running templates' results from being shared with other hosts.
    pub(super) fn depend_on_host(&mut self) {
        self.trail.names.insert(arcstr::literal!("inventory_hostname"));
    }

    /// The variable as templates get it; `None` if it is not set.
    pub(super) fn read(&mut self, name: &str) -> Result<Option<Object>> {
        let name = self.trail.names.get(name).cloned().unwrap_or_else(|| name.into());
        self.trail.names.insert(name.clone());
        if let Some(object) = self.special(&name) {
            return Ok(Some(object));
        }
        let Some(written) = self.written(&name) else { return Ok(None) };
        self.note_use(|| Use::Variable(name.clone()));
        match jinja::nested(|| self.object(&name, &written)) {
            Err(Error::Undefined(cause)) => Ok(Some(Object::undefined_by(*cause))),
            Err(error @ Error::Failed(_)) if self.world.is_lazy() => {
                Ok(Some(Object::failed(error)))
            }
            other => other.map(Some),
        }
    }

    /// What is picked by way of a secret is not told: its name may be that secret.
    pub(super) fn note_use(&mut self, used: impl FnOnce() -> Use) {
        if self.is_traced && !jinja::has_seen_secret() && self.trail.uses.len() < MAX_USES {
            let used = used();
            if !self.trail.uses.contains(&used) {
                self.trail.uses.push(used);
            }
        }
    }

    pub(super) fn noting_uses<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> (T, Vec<Use>) {
        self.trail.uses.clear();
        (work(self), std::mem::take(&mut self.trail.uses))
    }

    pub(super) fn describe(&mut self, used: Use) -> Note {
        match used {
            Use::Other(name, value) => Note::Used { name, value, key: None },
            Use::Variable(name) => {
                let value = self
                    .written(&name)
                    .map(|written| self.finished(&name, &written).shown(written.origin));
                let key = self.variables.contains_key(name.as_str()).then(|| name.to_string());
                Note::Used { name: name.to_string(), value, key }
            }
        }
    }
}

impl Done {
    /// Roughly, in bytes.
    pub fn size(&self) -> usize {
        fn size(value: &Value) -> usize {
            2 * size_of::<Value>()
                + value.exposed().as_str().map_or(0, str::len)
                + value.children().map(size).sum::<usize>()
        }
        let data = if let Outcome::Data(value) = &self.outcome { size(value) } else { 0 };
        size_of::<Self>() + self.trail.names.len() * size_of::<(Text, Value)>() + data
    }
}
