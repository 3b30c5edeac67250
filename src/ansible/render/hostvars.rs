//! `groups`, `hostvars` and `vars`. Only what a template asks of them is worked out, and that once.

use std::sync::Arc;

use super::host::Later;
use super::results::Outcome;
use super::scope::{Done, Scope, Use};
use crate::ansible::config::Stage;
use crate::ansible::inventory::GroupId;
use crate::ansible::resolve::{Vantage, VantageId};
use crate::fleet::{Cx, NodeId};
use crate::jinja::{self, Dict, Error, Object, Result};
use crate::value::{Origin, Text, Value};

/// What folding another host's variables counts for, in steps.
const FOLDING_STEPS: usize = 20;

impl<'a> Scope<'a> {
    pub(super) fn members(&mut self, group: GroupId) -> Object {
        let inventory = self.world.inventory;
        let members = self
            .world
            .shared
            .members
            .get_or_make(&group, || self.host_names(&inventory.members(group)));
        self.note_use(|| {
            Use::Other(format!("groups.{}", inventory.group(group).name), Some(members.clone()))
        });
        Object::from(&members)
    }

    pub(super) fn host_names(&self, nodes: &[NodeId]) -> Value {
        let name =
            |node: &NodeId| Value::text(self.world.inventory.nodes.name(*node), Origin::BUILT_IN);
        Value::list(nodes.iter().map(name).collect(), Origin::BUILT_IN)
    }

    pub(super) fn all_groups(&mut self) -> Result<Object> {
        let mut size = 0;
        let entries = self.world.inventory.groups().map(|(id, group)| {
            let members = self.members(id);
            size += members.length()? * size_of::<Value>();
            jinja::reserve(size)
                .and_then(|()| jinja::step())
                .map(|()| (group.name.clone(), members))
        });
        entries.collect::<Result<Dict>>().map(Object::Dict)
    }

    pub(super) fn all_hosts(&self) -> Object {
        let inventory = self.world.inventory;
        let entry = |node| {
            (
                inventory.nodes.name(node).clone(),
                Later::VariablesOf(inventory.actual(node)).object(),
            )
        };
        // Up to 2.18 the implicit localhost is among them.
        let localhost = inventory.nodes.id("localhost").filter(|_| !self.world.is_lazy());
        inventory.listed_hosts().chain(localhost).map(entry).collect::<Dict>().into()
    }

    /// `vars[name]`, which up to 2.18 is not rendered.
    pub(super) fn own_variable(&mut self, name: &str) -> Result<Option<Object>> {
        if self.world.is_lazy() {
            return self.read(name);
        }
        self.trail.names.insert(name.into());
        Ok(self.special(name).or_else(|| self.written(name).as_ref().map(Object::from)))
    }

    pub(super) fn all_variables(&mut self) -> Result<Object> {
        self.depend_on_host();
        if self.has_unknown_fact_variables() {
            return Ok(Object::from(&self.ungathered("a part of vars")));
        }
        let mut names = self.names();
        names.retain(|name| name != "vars");
        let entries = names.into_iter().map(|name| {
            let value =
                self.own_variable(&name).unwrap_or_else(|error| Some(Object::failed(error)));
            (name, Object::from(value))
        });
        Ok(entries.collect::<Dict>().into())
    }

    /// The scope of `hostvars[node]`: no play, and no `hostvars`.
    fn scope_of(&mut self, node: NodeId) -> Result<Scope<'a>> {
        jinja::steps(FOLDING_STEPS)?;
        let (fleet, mut cx) = (
            self.world.fleet.ok_or_else(|| Error::new("there are no hostvars yet"))?,
            Cx::default(),
        );
        let from = Vantage { play: None, stage: Stage::Task, ..self.from };
        let mut scope =
            self.beside(Some(node), from, fleet.variables(node, from, &mut cx)?.whole());
        scope.sees_hostvars = false;
        scope.trail.gaps.extend(cx.gaps);
        Ok(scope)
    }

    /// Up to 2.18, `hostvars` leaves a template that needs something undefined as it is written.
    fn read_for_another(&mut self, name: &str) -> Result<Option<Object>> {
        let found = self.read(name)?;
        if self.world.is_lazy()
            || found.as_ref().is_none_or(|found| found.is_defined_or_fail().is_ok())
        {
            return Ok(found);
        }
        let Some(written) = self.written(name) else { return Ok(found) };
        let partly = written.map_scalars(&mut |scalar| match self.finished(&name.into(), scalar) {
            Outcome::Undefined(_) => scalar.clone(),
            other => other.shown(scalar.origin),
        });
        Ok(Some(Object::from(&partly)))
    }

    pub(super) fn all_variables_of(&mut self, node: NodeId) -> Result<Object> {
        if self.world.config.injects_facts && self.has_unknown_facts(node) {
            return Ok(Object::from(&self.ungathered("a part of a host's variables")));
        }
        let mut scope = self.scope_of(node)?;
        let entries = scope.names().into_iter().map(|name| {
            let value = Object::from(
                scope.read_for_another(&name).unwrap_or_else(|error| Some(Object::failed(error))),
            );
            // Only that scope can render its members.
            if name != "groups" {
                jinja::settle(&mut scope, &value)?;
            }
            Ok((name, value))
        });
        let all = entries.collect::<Result<Dict>>()?;
        self.trail.gaps.extend(scope.into_gaps());
        Ok(all.into())
    }

    /// `hostvars[node][name]`
    pub(super) fn variable_of(&mut self, node: NodeId, name: &str) -> Result<Object> {
        if name == "groups" {
            return Ok(Later::Groups.object());
        }
        if name == "ansible_facts" && self.has_unknown_facts(node) {
            return Ok(Later::FactsOf(node).object());
        }
        let (key, host) =
            ((node, Text::from(name), self.from.id()), self.world.inventory.nodes.name(node));
        let (object, done) = match self.world.shared.of_hosts.get(&key) {
            Some(done) if done.is_exact => (self.revive(&done), done),
            _ => self.render_for(key)?,
        };
        self.trail.gaps.extend(done.trail.gaps.iter().cloned());
        self.note_use(|| {
            Use::Other(format!("hostvars[{host:?}].{name}"), done.outcome.clone().known().ok())
        });
        object.or_else(|error| match error {
            Error::Undefined(cause) => Ok(Object::undefined_by(*cause)),
            other => Err(other),
        })
    }

    fn render_for(
        &mut self,
        key: (NodeId, Text, VantageId),
    ) -> Result<(Result<Object>, Arc<Done>)> {
        let (node, name) = (key.0, &key.1);
        let mut scope = self.scope_of(node)?;
        let origin = scope.written(name).map_or(Origin::BUILT_IN, |written| written.origin);
        let missing = || {
            Object::undefined(format!(
                "{name} is undefined for {}",
                self.world.inventory.nodes.name(node)
            ))
        };
        let object = scope.read_for_another(name).map(|found| found.unwrap_or_else(missing));
        let object = object.and_then(|object| object.is_defined_or_fail().map(|()| object));
        let mut done = scope.conclude(&object, origin);
        done.trail.gaps.extend(scope.into_gaps());
        // A failure may only be the asking host's budget running out.
        let is_worth_keeping = done.is_exact && !matches!(done.outcome, Outcome::Failed(_));
        let done = Arc::new(done);
        if is_worth_keeping && self.world.shared.has_room(done.size()) {
            self.world.shared.of_hosts.keep(key, done.clone());
        }
        Ok((if done.is_exact { self.revive(&done) } else { object }, done))
    }
}
