//! Facts in templates. One that nobody supplied is undefined only where Ansible has none either.
//! Where Ansible has gathered them, it is unknown, and no `default` or `is defined` can tell.

use super::scope::Scope;
use super::uses::Used;
use crate::ansible::facts::could_be_fact;
use crate::diagnostic::Diagnostic;
use crate::fleet::NodeId;
use crate::jinja::Object;
use crate::value::{Key, Kind, Map, Origin, Value};

impl Scope<'_> {
    /// Whether the host may have facts that are not known here.
    pub(super) fn has_unknown_facts(&self, node: NodeId) -> bool {
        if self.running_task().is_some_and(|task| task.facts_of(node).may_be_extended) {
            return true;
        }
        let is_gathered = self.play.is_some_and(|play| play.may_have_gathered_facts(node));
        (is_gathered || self.config().caches_facts)
            && !self.project().facts().are_supplied(self.inventory().host_name(node), self.loader())
    }

    /// Whether this scope's host may have variables that are not known here, made from its facts.
    pub(super) fn has_unknown_fact_variables(&self) -> bool {
        self.config().injects_facts && self.node.is_some_and(|node| self.has_unknown_facts(node))
    }

    /// Returns an unknown value for a variable that nothing sets, if it may be a fact that is not
    /// known here.
    pub(super) fn unknown_fact_variable(&self, name: &str) -> Option<Value> {
        // Ansible makes a variable of the local facts whatever `inject_facts_as_vars` says.
        let is_injected = self.config().injects_facts || name == "ansible_local";
        let is_unknown = is_injected && could_be_fact(name) && self.has_unknown_facts(self.node?);
        is_unknown.then(|| self.unknown_until_gathered(&format!("the fact {name}")))
    }

    /// `ansible_facts` as a whole.
    pub(super) fn all_facts(&self, node: NodeId) -> Value {
        if self.has_unknown_facts(node) {
            self.unknown_until_gathered("ansible_facts")
        } else {
            self.known_facts(node)
        }
    }

    /// `ansible_facts[name]`
    pub(super) fn fact(&mut self, node: NodeId, name: &str) -> Object {
        // A variable named `ansible_facts`, or all facts if they are known.
        let own = self
            .unrendered("ansible_facts")
            .filter(|facts| self.node == Some(node) && facts.as_map().is_some());
        let is_whole = own.is_some();
        if !is_whole {
            // Other hosts have the same unknown `ansible_facts`, and may be assumed to have other
            // facts.
            self.depend_on_host();
        }
        let facts = own.unwrap_or_else(|| self.known_facts(node));
        let path = format!("ansible_facts.{name}");
        let fact = match facts.step(name) {
            _ if facts.as_map().is_none() => Some(facts),
            None if !is_whole && self.has_unknown_facts(node) => {
                self.dependencies.names.insert(format!("ansible_{name}").into());
                Some(self.unknown_until_gathered(&path))
            }
            found => found,
        };
        self.note_use(|| Used::other(path.clone(), fact.clone()));
        fact.as_ref().map_or_else(|| undefined_fact(&path), Object::from)
    }

    /// Returns the facts that are supplied or assumed, under their names in `ansible_facts`.
    fn known_facts(&self, node: NodeId) -> Value {
        let files = match self.project().facts().of(self.inventory().host_name(node), self.loader())
        {
            Ok(files) => files,
            Err(error) => return Value::unknown(error.to_string(), Origin::BUILT_IN),
        };
        let added = self.running_task().map(|task| task.facts_of(node).added).unwrap_or_default();
        let supplied = files.iter().filter_map(|file| file.data());
        // A fact that a module adds on a live node may well be supplied.
        let is_unknown = |(_, fact): &(&Key, &Value)| matches!(fact.kind, Kind::Unknown(_));
        let facts = (added.iter().filter(is_unknown))
            .chain(supplied.flat_map(|facts| facts.iter()))
            .chain(added.iter().filter(|fact| !is_unknown(fact)));
        let origin = files.last().map_or(Origin::BUILT_IN, |file| file.source.whole());
        Value::map(
            facts.map(|(name, fact)| (without_prefix(name), fact.clone())).collect::<Map>(),
            origin,
        )
    }

    pub(super) fn unknown_until_gathered(&self, what: &str) -> Value {
        let source = if self.config().caches_facts { "gathered or cached" } else { "gathered" };
        Value::unknown(
            format!("{what} is {source} when Ansible runs, and no --facts-dir supplies it"),
            Origin::BUILT_IN,
        )
    }
}

/// Returns the undefined value for a name that is not set, and that may be meant as a fact.
pub fn undefined_fact(name: &str) -> Object {
    let cause = Diagnostic::new(format!("{name} is undefined")).for_want_of(name);
    Object::undefined_by(cause.with_help("if that is a fact, --facts-dir DIR supplies it"))
}

/// Returns the name that a fact has in `ansible_facts`.
fn without_prefix(name: &Key) -> Key {
    let short = name
        .as_str()
        .filter(|name| *name != "ansible_local")
        .and_then(|name| name.strip_prefix("ansible_"));
    short.map_or_else(|| name.clone(), Key::from)
}
