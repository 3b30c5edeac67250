//! `groups`, `hostvars` and `vars`. Only what a template asks of them is worked out, and that once.

use std::sync::Arc;

use super::PlayContext;
use super::cache::HostvarsKey;
use super::host::LazyValue;
use super::results::{Outcome, Rendered};
use super::scope::{Scope, ScopeKind};
use super::uses::Used;
use crate::ansible::inventory::GroupId;
use crate::ansible::variables::Viewpoint;
use crate::fleet::{Cx, NodeId};
use crate::jinja::{self, Dict, Error, Object, Result};
use crate::value::{Origin, Value};

/// What folding another host's variables costs, in steps of a template's budget.
const FOLDING_STEPS: usize = 20;

impl<'a> Scope<'a> {
    /// `groups[name]`
    pub(super) fn members(&mut self, group: GroupId) -> Object {
        let inventory = self.inventory();
        if let Some(unknown) = self.unknown_group(Some(&inventory.group(group).name)) {
            return unknown;
        }
        let members = self
            .cache()
            .group_members
            .get_or_make(&group, || self.host_names(&inventory.members(group)));
        self.note_use(|| {
            Used::other(format!("groups.{}", inventory.group(group).name), Some(members.clone()))
        });
        Object::from(&members)
    }

    /// Returns an unknown value if an undecided task may have added hosts to the group. `None` asks
    /// about any group.
    pub(super) fn unknown_group(&self, name: Option<&str>) -> Option<Object> {
        let doubt = self.running_task()?.doubt_about_group(name)?;
        Some(Object::from(&Value::unknown(doubt, Origin::BUILT_IN)))
    }

    pub(super) fn host_names(&self, nodes: &[NodeId]) -> Value {
        let name = |node: &NodeId| Value::text(self.inventory().host_name(*node), Origin::BUILT_IN);
        Value::list(nodes.iter().map(name).collect(), Origin::BUILT_IN)
    }

    /// `groups` as a whole.
    pub(super) fn all_groups(&mut self) -> Result<Object> {
        if let Some(unknown) = self.unknown_group(None) {
            return Ok(unknown);
        }
        let mut size = 0;
        let entries = self.inventory().groups().map(|(id, group)| {
            let members = self.members(id);
            size += members.length()? * size_of::<Value>();
            jinja::reserve(size)?;
            jinja::step()?;
            Ok((group.name.clone(), members))
        });
        entries.collect::<Result<Dict>>().map(Object::Dict)
    }

    /// `hostvars` as a whole. Each host's variables stay lazy.
    pub(super) fn all_hosts(&self) -> Object {
        let inventory = self.inventory();
        let entry = |node| {
            (
                inventory.host_name(node).clone(),
                LazyValue::VariablesOf(inventory.resolve_localhost(node)).object(),
            )
        };
        // Up to 2.18 the implicit localhost is among them.
        let localhost = inventory.nodes().id("localhost").filter(|_| !self.is_lazy());
        inventory.listed_hosts().chain(localhost).map(entry).collect::<Dict>().into()
    }

    /// `vars[name]`, which up to 2.18 is not rendered.
    pub(super) fn own_variable(&mut self, name: &str) -> Result<Option<Object>> {
        if self.is_lazy() {
            return self.read_as_key(name);
        }
        self.dependencies.names.insert(name.into());
        Ok(self
            .lazy_magic_variable(name)
            .or_else(|| self.unrendered(name).as_ref().map(Object::from)))
    }

    /// `vars` as a whole.
    pub(super) fn all_variables(&mut self) -> Result<Object> {
        self.depend_on_host();
        if self.has_unknown_fact_variables() {
            return Ok(Object::from(&self.unknown_until_gathered("a part of vars")));
        }
        let mut names = self.variable_names();
        names.retain(|name| name != "vars");
        let entries = names.into_iter().map(|name| {
            let value =
                self.own_variable(&name).unwrap_or_else(|error| Some(Object::failed(error)));
            (name, Object::from(value))
        });
        Ok(entries.collect::<Dict>().into())
    }

    /// Keeps what is made from `hostvars` from other hosts, unless they would get the same.
    fn depend_on_hostvars(&mut self) {
        if self.running_task().is_some_and(|task| !task.shares_hostvars()) {
            self.depend_on_host();
        }
    }

    /// Starts the scope of `hostvars[node]`.
    fn hostvars_scope(&mut self, node: NodeId) -> Result<Scope<'a>> {
        jinja::steps(FOLDING_STEPS)?;
        let host_variables =
            self.context.host_variables.ok_or_else(|| Error::new("there are no hostvars yet"))?;
        let viewpoint = Viewpoint::Hostvars(self.play.map(PlayContext::base_dir));
        let mut cx = Cx::default();
        let variables = match self.running_task() {
            Some(task) => task.hostvars(node, &mut cx)?,
            None => host_variables.of_host(node, viewpoint, &mut cx)?.whole().into(),
        };
        let mut scope = self.inner(ScopeKind::Hostvars, Some(node), variables);
        scope.dependencies.gaps.extend(cx.gaps);
        Ok(scope)
    }

    /// Like `read`. Up to 2.18, `hostvars` leaves a template that needs something undefined as it
    /// is written.
    fn read_for_hostvars(&mut self, name: &str) -> Result<Option<Object>> {
        let found = self.read(name)?;
        if self.is_lazy() || found.as_ref().is_none_or(|found| found.is_defined_or_fail().is_ok()) {
            return Ok(found);
        }
        let Some(written) = self.unrendered(name) else { return Ok(found) };
        let partly = written.map_scalars(&mut |scalar| match self.render(&name.into(), scalar) {
            Outcome::Undefined(_) => scalar.clone(),
            other => other.or_unknown(scalar.origin),
        });
        Ok(Some(Object::from(&partly)))
    }

    /// `hostvars[node]` as a whole.
    pub(super) fn all_variables_of(&mut self, node: NodeId) -> Result<Object> {
        self.depend_on_hostvars();
        if self.config().injects_facts && self.has_unknown_facts(node) {
            return Ok(Object::from(&self.unknown_until_gathered("a part of a host's variables")));
        }
        let mut scope = self.hostvars_scope(node)?;
        let entries = scope.variable_names().into_iter().map(|name| {
            let value = Object::from(
                scope.read_for_hostvars(&name).unwrap_or_else(|error| Some(Object::failed(error))),
            );
            // Only that scope can render its members.
            if name != "groups" {
                jinja::settle(&mut scope, &value)?;
            }
            Ok((name, value))
        });
        let all = entries.collect::<Result<Dict>>()?;
        self.dependencies.gaps.extend(scope.into_gaps());
        Ok(all.into())
    }

    /// `hostvars[node][name]`
    pub(super) fn variable_of(&mut self, node: NodeId, name: &str) -> Result<Object> {
        if name == "groups" {
            return Ok(LazyValue::Groups.object());
        }
        self.depend_on_hostvars();
        if name == "ansible_facts" && self.has_unknown_facts(node) {
            return Ok(LazyValue::FactsOf(node).object());
        }
        // The number of a task's play changes from task to task, and `hostvars` seldom does.
        let version = self.running_task().map(|task| task.hostvars_version(node));
        let play = self.play_number().filter(|_| version.is_none());
        let key = HostvarsKey { node, name: name.into(), play, version };
        let (object, rendered) = match self.cache().hostvars.get(&key) {
            Some(rendered) => (self.reuse_result(&rendered), rendered),
            None => self.render_for_hostvars(key)?,
        };
        self.dependencies.gaps.extend(rendered.dependencies.gaps.iter().cloned());
        let host = self.inventory().host_name(node);
        self.note_use(|| {
            Used::other(format!("hostvars[{host:?}].{name}"), rendered.outcome.clone().known().ok())
        });
        match (object, &rendered.outcome) {
            (Ok(object), Outcome::Data(data))
                if self.traces_keys() && data.origin != Origin::BUILT_IN =>
            {
                Ok(object.with_key(&format!("hostvars.{host}.{name}"), data))
            }
            (Err(Error::Undefined(cause)), _) => Ok(Object::undefined_by(*cause)),
            (other, _) => other,
        }
    }

    /// Renders another host's variable, and keeps it for other hosts if data can stand for it.
    /// Returns it as this template gets it, and as data.
    fn render_for_hostvars(&mut self, key: HostvarsKey) -> Result<(Result<Object>, Arc<Rendered>)> {
        let name = &key.name;
        let host = self.inventory().host_name(key.node);
        let mut scope = self.hostvars_scope(key.node)?;
        let origin = scope.unrendered(name).map_or(Origin::BUILT_IN, |written| written.origin);
        let object = scope.read_for_hostvars(name).and_then(|found| {
            let object = found
                .unwrap_or_else(|| Object::undefined(format!("{name} is undefined for {host}")));
            object.is_defined_or_fail()?;
            Ok(object)
        });
        let mut rendered = scope.finish_result(&object, origin);
        rendered.dependencies.gaps.extend(scope.into_gaps());
        let rendered = Arc::new(rendered);
        if !rendered.is_exact {
            return Ok((object, rendered));
        }
        // A failure may only be the asking host's budget running out.
        let has_failed = matches!(rendered.outcome, Outcome::Failed(_));
        if !has_failed && self.cache().take_room(rendered.size()) {
            self.cache().hostvars.keep(key, rendered.clone());
        }
        Ok((self.reuse_result(&rendered), rendered))
    }
}
