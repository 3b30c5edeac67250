//! A node's variables outside a compilation: its own, the server's, and those that the main
//! manifest sets.

use super::key::{DottedKey, KeyStep, dig};
use super::nodes::{ENVIRONMENT, Node, Variable};
use super::server::SERVER_VARIABLES;
use super::{Engine, HieraFleet};
use crate::diagnostic::Result;
use crate::value::{Map, Value};

/// The code that runs for a node before any class does.
pub trait MainManifest: Send + Sync {
    /// Whether the code assigns this variable for any node. This is cheap, and runs no code.
    fn may_set(&self, name: &str) -> bool;

    /// The function that is assumed to set this variable, since it is not run.
    fn assumed_setter(&self, name: &str) -> Option<&str>;

    fn run(&self, fleet: &HieraFleet, node: &Node) -> ManifestVariables;
}

/// What the main manifest sets for one node. A value's origin is its assignment.
#[derive(Clone, Debug, Default)]
pub struct ManifestVariables {
    pub at_top: Map,
    pub in_node_block: Map,
    /// The unknown value that stands for every other variable, if the code could not be run to its
    /// end.
    pub any_other: Option<Value>,
}

impl HieraFleet {
    /// A node's variable. A value that was supplied beats one that the main manifest sets.
    pub(super) fn variable(
        &self,
        node: &Node,
        key: &DottedKey,
        engine: Engine,
    ) -> Result<Variable> {
        match self.set_by_manifest(node, key) {
            Some(value) => dig(value, &key.steps, engine).map(Variable::from),
            None => self.given_variable(node, key, engine),
        }
    }

    /// The whole value of the key's variable, if that comes from the main manifest.
    pub(super) fn set_by_manifest<'n>(&self, node: &'n Node, key: &DottedKey) -> Option<&'n Value> {
        let name = key.root.strip_prefix("::").unwrap_or(&key.root);
        let manifest = self
            .main_manifest
            .as_ref()
            .filter(|manifest| !node.is_given(name) && manifest.may_set(name))?;
        let variables = node.from_manifest.get_or_init(|| manifest.run(self, node).into());
        let in_node_block =
            variables.in_node_block.get(name).filter(|_| !key.root.starts_with("::"));
        in_node_block.or(variables.at_top.get(name)).or(variables.any_other.as_ref())
    }

    /// A variable as it stands before any manifest runs.
    pub(super) fn given_variable(
        &self,
        node: &Node,
        key: &DottedKey,
        engine: Engine,
    ) -> Result<Variable> {
        let own = node.variable(key, engine)?;
        if matches!(own, Variable::Set(_)) {
            return Ok(own);
        }
        let server = &self.hierarchy.server;
        let name = key.root.strip_prefix("::").unwrap_or(&key.root);
        let may_be_classified = server.classifier().is_some() && !node.is_given(name);
        if let Some(setting) = name.strip_prefix("settings::") {
            return Ok(match setting {
                ENVIRONMENT => Variable::Set(node.environment.clone()),
                _ => server.variable(setting).map_or(Variable::NotKnown, Variable::Set),
            });
        }
        // The hiera 3 gem has no server around it.
        if engine == Engine::Hiera3 && !may_be_classified {
            return Ok(own);
        }
        let first_step = match key.steps.first() {
            Some(KeyStep::Word(word)) => Some(word.as_str()),
            _ => None,
        };
        Ok(match (name, first_step) {
            // The top scope belongs to the class `main`.
            ("title" | "name", _) if key.steps.is_empty() => Variable::Set("main".into()),
            _ if may_be_classified || SERVER_VARIABLES.contains(&name) => Variable::NotKnown,
            ("server_facts", Some(fact)) if SERVER_VARIABLES.contains(&fact) => {
                node.facts.get(fact).cloned().map_or(Variable::NotKnown, Variable::Set)
            }
            ("trusted", Some("external"))
                if server.of_server("trusted_external_command").is_some() =>
            {
                Variable::NotKnown
            }
            _ => own,
        })
    }
}
