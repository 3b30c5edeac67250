//! What follows the classes: the rounds of collectors and instances, and the last checks.

use std::collections::VecDeque;

use super::Compiler;
use super::budget::MAX_ROUNDS;
use super::scope::MAIN_CLASS;
use crate::diagnostic::Diagnostic;
use crate::fleet::catalog::ResourceId;
use crate::puppet::catalog::kinds::{Home, METAPARAMETERS};
use crate::puppet::catalog::{Class, is_metaparameter};
use crate::puppet::data::Flow;
use crate::puppet::syntax::ast::Form;

impl Compiler<'_> {
    pub(super) fn run_rounds(&mut self) -> Flow<()> {
        for _ in 0..=MAX_ROUNDS {
            let has_collected = self.run_collectors()?;
            let ready: Vec<_> =
                self.waiting.extract_if(.., |id| self.table[*id].form == Form::Real).collect();
            if ready.is_empty() && !has_collected {
                return Ok(());
            }
            ready.into_iter().try_for_each(|id| self.run_container(id))?;
        }
        let message = format!(
            "instances still declare each other after {MAX_ROUNDS} rounds; this may never end"
        );
        Err(Diagnostic {
            origin: self.standings.last().map(|last| last.at),
            ..Diagnostic::new(message)
        }
        .into())
    }

    pub(super) fn finish(&mut self) -> Flow<()> {
        self.resolve_arrows()?;
        self.apply_late_overrides()?;
        for id in MAIN_CLASS + 1..self.standings.len() {
            let at = self.standings[id].at;
            self.finish_resource(id).map_err(|stop| stop.or_at(at))?;
        }
        self.pass_down_metaparameters()?;
        self.require_all_realized()
    }

    fn finish_resource(&mut self, id: ResourceId) -> Flow<()> {
        if !self.standings[id].has_run {
            self.inherit_tags(id)?;
        }
        self.report_unread_secrets(id);
        if let Some(definition) = self.standings[id].definition {
            let unchecked = self.standings[id].checked_attributes..self.table[id].attributes.len();
            return self.check_attributes(id, self.definition(definition), unchecked);
        }
        let resource = &self.table[id];
        let Class::Modelled(kind) = resource.class else { return Ok(()) };
        let is_in_ruby = |name: &str| {
            let source =
                self.environment.ruby_type(kind.name).filter(|_| kind.home != Home::Puppet);
            source.is_some_and(|source| source.contains(&format!(":{name}")))
        };
        let is_valid =
            |name: &str| kind.has_attribute(name) || is_metaparameter(name) || is_in_ruby(name);
        match resource.attributes.keys().find(|name| !is_valid(name)) {
            Some(name) => Err(resource
                .lacks(name)
                .suggesting(name, kind.attributes().map(|it| it as &str))
                .into()),
            None => Ok(()),
        }
    }

    /// Compiler#add_resource_metaparams, which starts at the main class and so misses included ones.
    fn pass_down_metaparameters(&mut self) -> Flow<()> {
        let mut contents = vec![Vec::new(); self.standings.len()];
        for (id, resource) in self.table.resources.iter().enumerate() {
            for container in &resource.containers {
                contents[*container].push(id);
            }
        }
        let mut waiting = VecDeque::from([MAIN_CLASS]);
        while let Some(container) = waiting.pop_front() {
            for id in std::mem::take(&mut contents[container]) {
                self.pass_down(container, id)?;
                waiting.push_back(id);
            }
        }
        Ok(())
    }

    fn pass_down(&mut self, container: ResourceId, id: ResourceId) -> Flow<()> {
        for name in METAPARAMETERS {
            if self.table[container].get(name).is_some() && self.table[id].get(name).is_none() {
                let attribute = self.table[container].attributes[name].clone();
                self.table[id].set(&name.into(), attribute)?;
            }
        }
        self.table.pass_tags(container, id);
        Ok(())
    }
}
