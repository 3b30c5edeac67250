//! A node's variables outside a compilation: its own, the server's, and those that the main manifest sets.

use super::key::{DottedKey, Step, dig};
use super::nodes::{ENVIRONMENT, Node, Variable};
use super::server::SERVER_VARIABLES;
use super::{HieraFleet, Rules};
use crate::diagnostic::Result;
use crate::value::{Map, Value};

/// The code that runs for a node before any class does.
pub trait MainManifest: Send + Sync {
    /// Whether it assigns this variable for any node. This is cheap, and runs no code.
    fn may_set(&self, name: &str) -> bool;

    fn run(&self, fleet: &HieraFleet, node: &Node) -> ManifestVariables;
}

/// What the main manifest sets for one node. A value's origin is its assignment.
#[derive(Clone, Debug, Default)]
pub struct ManifestVariables {
    pub at_top: Map,
    pub in_node_block: Map,
    /// The unknown that stands for the others, if the code could not be run to its end.
    pub any_other: Option<Value>,
}

impl HieraFleet {
    /// A supplied value goes first, and then one that the main manifest sets.
    pub(super) fn variable(&self, node: &Node, key: &DottedKey, rules: Rules) -> Result<Variable> {
        match self.set_by_manifest(node, key) {
            Some(value) => dig(value, &key.steps, rules).map(Variable::from),
            None => self.given_variable(node, key, rules),
        }
    }

    /// The whole value of the key's variable, if that comes from the main manifest.
    pub(super) fn set_by_manifest<'n>(&self, node: &'n Node, key: &DottedKey) -> Option<&'n Value> {
        let name = key.root.strip_prefix("::").unwrap_or(&key.root);
        let manifest =
            self.main_manifest.as_ref().filter(|it| !node.is_given(name) && it.may_set(name))?;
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
        rules: Rules,
    ) -> Result<Variable> {
        let own = node.variable(key, rules)?;
        if matches!(own, Variable::Set(_)) {
            return Ok(own);
        }
        let server = &self.hierarchy.server;
        let name = key.root.strip_prefix("::").unwrap_or(&key.root);
        let is_step =
            |word: &str| matches!(key.steps.first(), Some(Step::Word(first)) if first == word);
        let has_classifier = server.classifier().is_some() && !node.is_given(name);
        Ok(match name.strip_prefix("settings::") {
            // The hiera 3 gem has no server around it.
            _ if rules == Rules::Hiera3 && !name.starts_with("settings::") && !has_classifier => {
                own
            }
            Some(ENVIRONMENT) => Variable::Set(node.environment.clone()),
            Some(setting) => server.variable(setting).map_or(Variable::NotKnown, Variable::Set),
            None if matches!(name, "title" | "name") && key.steps.is_empty() => {
                Variable::Set("main".into())
            }
            None if has_classifier || SERVER_VARIABLES.contains(&name) => Variable::NotKnown,
            None if name == "server_facts" && SERVER_VARIABLES.into_iter().any(is_step) => node
                .facts
                .get(key.steps[0].text().as_str())
                .cloned()
                .map_or(Variable::NotKnown, Variable::Set),
            None if name == "trusted"
                && is_step("external")
                && server.of_server("trusted_external_command").is_some() =>
            {
                Variable::NotKnown
            }
            None => own,
        })
    }
}
