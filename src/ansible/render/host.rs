//! What Jinja asks of Ansible: variables, filters, tests, functions, and the contents of lazy
//! values.

use std::sync::Arc;

use super::facts::undefined_fact;
use super::lookups::LookupFunction;
use super::results::{OMIT, is_range, with_range_as_list, without_omitted};
use super::scope::{Scope, TemplateString};
use super::uses::Used;
use super::{filters, predicates};
use crate::ansible::config::PluginKind;
use crate::ansible::config::short_name;
use crate::ansible::facts::could_be_fact;
use crate::fleet::NodeId;
use crate::jinja::{
    self, Args, Error, Host, Lazy, Object, Output, Printing, Result, Template, Undefined,
};
use crate::project::Audience;
use crate::value::traced_text::Detail;
use crate::value::{Source, Text};

/// What an [`Object::Lazy`] stands for.
#[derive(Clone, Copy)]
pub enum LazyValue {
    /// `groups`
    Groups,
    /// `hostvars`
    Hosts,
    /// `vars`
    OwnVariables,
    /// A host's `ansible_facts`.
    FactsOf(NodeId),
    /// `hostvars[host]`
    VariablesOf(NodeId),
    /// A member of a collection that is still to be rendered, by its position in `Scope::deferred`.
    Member(usize),
}

impl LazyValue {
    /// Jinja gives a lazy value one number. Its low bits hold the variant, and the others the
    /// field.
    const KIND_BITS: usize = 3;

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
        let id = number << Self::KIND_BITS | kind;
        match self {
            Self::Member(_) => Object::lazy(name, id),
            _ => Object::lazy_dictionary(name, id),
        }
    }

    fn of(lazy: &Lazy) -> Self {
        match (lazy.id % (1 << Self::KIND_BITS), lazy.id >> Self::KIND_BITS) {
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
    /// Returns a lazy value that renders the string when it is used.
    pub(super) fn defer(&mut self, string: TemplateString) -> Object {
        jinja::count_bytes(size_of::<TemplateString>());
        self.deferred.push(string);
        LazyValue::Member(self.deferred.len() - 1).object()
    }

    /// Fails as unknown if a Python plugin has this name, even if a built-in one has it too.
    pub(super) fn require_built_in(&self, kind: PluginKind, name: &str) -> Result<()> {
        if self.context.plugins.defines(kind, name) {
            return Err(Error::unknown(format!(
                "the {} {name} is a Python plugin, which is not run",
                kind.name()
            )));
        }
        Ok(())
    }

    /// Fails at an undefined argument. Since 2.19 a plugin is not called with one.
    fn require_defined<'o>(&self, mut given: impl Iterator<Item = &'o Object>) -> Result<()> {
        if self.is_lazy() { given.try_for_each(Object::is_defined_or_fail) } else { Ok(()) }
    }

    fn apply_filter(&mut self, name: &str, subject: &Object, args: &Args) -> Result<Object> {
        let takes_undefined =
            matches!(name, "default" | "d" | "mandatory" | "ternary" | "type_debug");
        if !takes_undefined {
            self.require_defined(args.all().chain([subject]))?;
        }
        if !self.is_lazy() && matches!(name, "to_json" | "to_nice_json") && is_range(subject) {
            return jinja::fail("a range cannot be written as JSON");
        }
        filters::apply(self, name, subject, args)
            .or_else(|| jinja::jinja_filter(self, name, subject, args))
            .unwrap_or_else(|| Err(self.lacks("filter", name)))
    }

    /// Since 2.19 a plugin that trips over something undefined gives that, for `default` to catch.
    fn passing_undefined(&self, result: Result<Object>) -> Result<Object> {
        match result {
            Err(Error::Undefined(cause)) if self.is_lazy() => Ok(Object::undefined_by(*cause)),
            other => other,
        }
    }
}

impl Host for Scope<'_> {
    fn masks_credentials(&self) -> bool {
        self.files().audience() == Audience::Public
    }

    fn detail(&self) -> Detail {
        if self.traces_keys() { Detail::Sources } else { Detail::Text }
    }

    fn copies_literals(&self) -> bool {
        self.is_lazy()
    }

    fn slot(&mut self, name: &str) -> Option<Text> {
        let is_slot = name == "inventory_hostname" && self.file_detail == Some(Detail::Text);
        if is_slot { self.printed_host_name() } else { None }
    }

    fn undefined(&self) -> Undefined {
        Undefined::Chainable
    }

    fn printing(&self) -> Printing {
        Printing::Native
    }

    fn captured(&mut self, result: Object) -> Result<Object> {
        if self.is_lazy() {
            return Ok(result);
        }
        if self.is_in_file() && !self.config().templates.has_native_types {
            let text =
                if matches!(result, Object::None) { "".into() } else { self.printable(&result)? };
            return Output::printing(&text).map(Output::into_object);
        }
        jinja::derive(|| self.read_back(&result))
    }

    fn printable(&mut self, value: &Object) -> Result<Object> {
        jinja::settle(self, value)?;
        match value.peek() {
            Ok((Object::Function(name), _)) if name == OMIT && self.is_lazy() => Ok("".into()),
            _ if self.is_lazy() => without_omitted(value),
            Ok((Object::List(list), false)) if list.is_view() || list.is_range() => {
                Ok(list.to_vec().into())
            }
            _ => Ok(value.clone()),
        }
    }

    fn variable(&mut self, name: &str) -> Result<Option<Object>> {
        let is_function =
            matches!(name, "lookup" | "query" | "q" | "now" | "undef" | "lipsum" | OMIT);
        if let Some(found) = self.read_as_key(name)? {
            return Ok(Some(found));
        }
        if is_function {
            return Ok(Some(Object::Function(name.into())));
        }
        // Jinja has these itself. Any other name is undefined, which an explanation should show.
        if !matches!(name, "range" | "dict" | "namespace" | "joiner" | "cycler") {
            self.note_use(|| Used::Variable(name.into()));
        }
        Ok(could_be_fact(name).then(|| undefined_fact(name)))
    }

    fn filter(&mut self, name: &str, subject: &Object, args: &Args) -> Option<Result<Object>> {
        if let Err(error) = self.require_built_in(PluginKind::Filter, name) {
            let name = short_name(name);
            if self.project().outside().consent().exec
                && let Some(plugin) = self.context.plugins.file_of(PluginKind::Filter, name)
            {
                let result = filters::own::apply(self, plugin, name, subject, args);
                return Some(self.passing_undefined(result));
            }
            return Some(Err(error));
        }
        let name = short_name(name);
        let result = self.apply_filter(name, subject, args);
        if let Ok(text) = &result
            && !self.is_lazy()
            && self.config().templates.text_filters.iter().any(|filter| filter == name)
        {
            self.verbatim.add(text);
        }
        Some(self.passing_undefined(result.map(with_range_as_list)))
    }

    fn test(&mut self, name: &str, subject: &Object, args: &Args) -> Option<Result<bool>> {
        if let Err(error) = self.require_built_in(PluginKind::Test, name) {
            return Some(Err(error));
        }
        let name = short_name(name);
        if !matches!(name, "defined" | "undefined")
            && let Err(error) = self.require_defined(args.all().chain([subject]))
        {
            return Some(Err(error));
        }
        predicates::test(self, name, subject, args)
            .or_else(|| jinja::jinja_test(self, name, subject, args))
    }

    /// The plugin may well be one of the project's own, or of a collection, so this is no failure.
    fn lacks(&self, kind: &str, name: &str) -> Error {
        Error::unknown(format!("the {kind} {name} is not known here"))
    }

    fn call(&mut self, name: &str, args: &Args) -> Result<Object> {
        match name {
            "lookup" | "query" | "q" => {
                let function =
                    if name == "lookup" { LookupFunction::Lookup } else { LookupFunction::Query };
                let result = self.look_up(args, function);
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
        match LazyValue::of(lazy) {
            LazyValue::Groups => self.all_groups(),
            LazyValue::Hosts => Ok(self.all_hosts()),
            LazyValue::OwnVariables => self.all_variables(),
            LazyValue::FactsOf(node) => Ok(Object::from(&self.all_facts(node))),
            LazyValue::VariablesOf(node) => self.all_variables_of(node),
            LazyValue::Member(position) => {
                let string = self
                    .deferred
                    .get(position)
                    .cloned()
                    .ok_or_else(|| Error::new("a member is out of its scope"))?;
                let member = jinja::nested(|| self.string_object(&string));
                self.passing_undefined(member)
            }
        }
    }

    fn entry(&mut self, lazy: &Lazy, key: &str) -> Option<Result<Object>> {
        let inventory = self.inventory();
        let missing = |what: &str| Object::undefined(format!("there is no {what} {key}"));
        Some(match LazyValue::of(lazy) {
            LazyValue::Groups => Ok(match inventory.group_id(key) {
                Some(group) => self.members(group),
                None => self.unknown_group(Some(key)).unwrap_or_else(|| missing("group")),
            }),
            LazyValue::Hosts => Ok(match inventory.nodes().id(key) {
                Some(node) => LazyValue::VariablesOf(inventory.resolve_localhost(node)).object(),
                None => self.unknown_group(Some("all")).unwrap_or_else(|| missing("host")),
            }),
            LazyValue::OwnVariables => {
                self.own_variable(key).map(|found| found.unwrap_or_else(|| missing("variable")))
            }
            LazyValue::VariablesOf(node) => self.variable_of(node, key),
            LazyValue::FactsOf(node) => Ok(self.fact(node, key)),
            LazyValue::Member(_) => return None,
        })
    }
}
