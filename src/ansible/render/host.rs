//! What Jinja asks of Ansible.

use std::sync::Arc;

use super::facts::undefined_fact;
use super::results::{OMIT, is_range, with_range_as_list, without_omitted};
use super::scope::{Leaf, Scope, Use};
use super::{filters, predicates};
use crate::ansible::config::built_in;
use crate::ansible::facts::could_be_fact;
use crate::ansible::plugins::PluginKind;
use crate::fleet::NodeId;
use crate::jinja::{self, Args, Error, Host, Lazy, Object, Printing, Result, Template, Undefined};
use crate::project::Audience;
use crate::value::Source;

/// What an [`Object::Lazy`] stands for.
#[derive(Clone, Copy)]
pub enum Later {
    Groups,
    Hosts,
    OwnVariables,
    FactsOf(NodeId),
    VariablesOf(NodeId),
    /// A position in `Scope::deferred`.
    Member(usize),
}

impl Later {
    pub fn object(self) -> Object {
        let (name, kind, number) = match self {
            Self::Groups => (arcstr::literal!("groups"), 0, 0),
            Self::Hosts => (arcstr::literal!("hostvars"), 1, 0),
            Self::OwnVariables => (arcstr::literal!("vars"), 2, 0),
            Self::VariablesOf(node) => {
                (arcstr::literal!("another host's variables"), 3, node.index())
            }
            Self::FactsOf(node) => (arcstr::literal!("ansible_facts"), 5, node.index()),
            Self::Member(position) => (arcstr::literal!("a member with a template"), 4, position),
        };
        let make =
            if matches!(self, Self::Member(_)) { Object::lazy } else { Object::lazy_dictionary };
        make(name, number << 3 | kind)
    }

    fn of(lazy: &Lazy) -> Self {
        match (lazy.id & 7, lazy.id >> 3) {
            (0, _) => Self::Groups,
            (1, _) => Self::Hosts,
            (2, _) => Self::OwnVariables,
            (3, number) => Self::VariablesOf(NodeId::from_index(number)),
            (5, number) => Self::FactsOf(NodeId::from_index(number)),
            (_, number) => Self::Member(number),
        }
    }
}

impl Scope<'_> {
    pub(super) fn defer(&mut self, leaf: Leaf) -> Object {
        jinja::count_bytes(size_of::<Leaf>());
        self.deferred.push(leaf);
        Later::Member(self.deferred.len() - 1).object()
    }

    /// What a Python plugin computes is unknown, also if it has the name of a built-in one.
    pub(super) fn require_built_in(&self, kind: PluginKind, name: &str) -> Result<()> {
        if self.world.plugins.defines(kind, name) {
            return Err(Error::unknown(format!(
                "the {} {name} is a Python plugin, which is not run",
                kind.name()
            )));
        }
        Ok(())
    }

    /// Since 2.19 a plugin is not called with an undefined argument, and gives that instead.
    fn unless_undefined<'o>(&self, mut given: impl Iterator<Item = &'o Object>) -> Result<()> {
        if self.world.is_lazy() { given.try_for_each(Object::is_defined_or_fail) } else { Ok(()) }
    }

    /// Since 2.19 a plugin that trips over something undefined gives that, for `default` to catch.
    fn passing_undefined(&self, result: Result<Object>) -> Result<Object> {
        match result {
            Err(Error::Undefined(cause)) if self.world.is_lazy() => {
                Ok(Object::undefined_by(*cause))
            }
            other => other,
        }
    }
}

impl Host for Scope<'_> {
    fn masks_credentials(&self) -> bool {
        self.world.loader.files.audience() == Audience::Public
    }

    fn undefined(&self) -> Undefined {
        Undefined::Chainable
    }

    fn printing(&self) -> Printing {
        Printing::Native
    }

    fn captured(&mut self, result: Object) -> Result<Object> {
        if self.world.is_lazy() { Ok(result) } else { jinja::derive(|| self.read_back(&result)) }
    }

    fn printable(&mut self, value: &Object) -> Result<Object> {
        jinja::settle(self, value)?;
        match value.peek() {
            _ if self.world.is_lazy() => without_omitted(value),
            Ok((Object::List(list), false)) if list.is_view() || list.is_range() => {
                Ok(list.to_vec().into())
            }
            _ => Ok(value.clone()),
        }
    }

    fn variable(&mut self, name: &str) -> Result<Option<Object>> {
        let is_function =
            matches!(name, "lookup" | "query" | "q" | "now" | "undef" | "lipsum" | OMIT);
        let found = self.read(name)?.or_else(|| is_function.then(|| Object::Function(name.into())));
        if found.is_none() && !matches!(name, "range" | "dict" | "namespace" | "joiner" | "cycler")
        {
            self.note_use(|| Use::Variable(name.into()));
        }
        Ok(found.or_else(|| could_be_fact(name).then(|| undefined_fact(name))))
    }

    fn filter(&mut self, name: &str, subject: &Object, args: &Args) -> Option<Result<Object>> {
        if let Err(error) = self.require_built_in(PluginKind::Filter, name) {
            return Some(Err(error));
        }
        let name = built_in(name);
        let takes_undefined =
            matches!(name, "default" | "d" | "mandatory" | "ternary" | "type_debug");
        let checked = if takes_undefined {
            Ok(())
        } else {
            self.unless_undefined(args.all().chain([subject]))
        };
        let result = checked.and_then(|()| {
            if !self.world.is_lazy()
                && matches!(name, "to_json" | "to_nice_json")
                && is_range(subject)
            {
                return jinja::fail("a range cannot be written as JSON");
            }
            let own = filters::apply(self, name, subject, args);
            own.or_else(|| jinja::jinja_filter(self, name, subject, args))
                .unwrap_or_else(|| Err(self.lacks("filter", name)))
        });
        if let Ok(text) = &result
            && !self.world.is_lazy()
            && self.world.config.text_filters.iter().any(|filter| filter == name)
        {
            self.verbatim.add(text);
        }
        Some(self.passing_undefined(result.map(with_range_as_list)))
    }

    fn test(&mut self, name: &str, subject: &Object, args: &Args) -> Option<Result<bool>> {
        if let Err(error) = self.require_built_in(PluginKind::Test, name) {
            return Some(Err(error));
        }
        let name = built_in(name);
        if !matches!(name, "defined" | "undefined")
            && let Err(error) = self.unless_undefined(args.all().chain([subject]))
        {
            return Some(Err(error));
        }
        predicates::test(self, name, subject, args)
            .or_else(|| jinja::jinja_test(self, name, subject, args))
    }

    /// It may well be one of the project's own plugins, or of a collection.
    fn lacks(&self, kind: &str, name: &str) -> Error {
        Error::unknown(format!("the {kind} {name} is not known here"))
    }

    fn call(&mut self, name: &str, args: &Args) -> Result<Object> {
        match name {
            "lookup" | "query" | "q" => {
                let result = self.look_up(args, name != "lookup");
                self.passing_undefined(result)
            }
            "undef" => {
                let hint =
                    args.pick(["hint"])[0].str("a variable that has to be overridden is not")?;
                Ok(Object::undefined(hint))
            }
            "now" | "lipsum" => {
                Err(Error::unknown(format!("{name}() gives another value each time")))
            }
            _ => jinja::fail(format!("{name} cannot be called")),
        }
    }

    fn template(&mut self, name: &str, _from: Source) -> Result<Option<Arc<Template>>> {
        self.included(name)
    }

    fn contents(&mut self, lazy: &Lazy) -> Result<Object> {
        match Later::of(lazy) {
            Later::Groups => self.all_groups(),
            Later::Hosts => Ok(self.all_hosts()),
            Later::OwnVariables => self.all_variables(),
            Later::FactsOf(node) => Ok(Object::from(&self.all_facts(node))),
            Later::VariablesOf(node) => self.all_variables_of(node),
            Later::Member(position) => {
                let leaf = self
                    .deferred
                    .get(position)
                    .cloned()
                    .ok_or_else(|| Error::new("a member is out of its scope"))?;
                let member = jinja::nested(|| self.leaf_object(&leaf));
                self.passing_undefined(member)
            }
        }
    }

    fn entry(&mut self, lazy: &Lazy, key: &str) -> Option<Result<Object>> {
        let inventory = self.world.inventory;
        let missing = |what: &str| Object::undefined(format!("there is no {what} {key}"));
        Some(match Later::of(lazy) {
            Later::Groups => Ok(inventory
                .group_id(key)
                .map_or_else(|| missing("group"), |group| self.members(group))),
            Later::Hosts => Ok(match inventory.nodes.id(key) {
                Some(node) => Later::VariablesOf(inventory.actual(node)).object(),
                None => missing("host"),
            }),
            Later::OwnVariables => {
                self.own_variable(key).map(|found| found.unwrap_or_else(|| missing("variable")))
            }
            Later::VariablesOf(node) => self.variable_of(node, key),
            Later::FactsOf(node) => Ok(self.fact(node, key)),
            Later::Member(_) => return None,
        })
    }
}
