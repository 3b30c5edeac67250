//! Nodes that are inferred from the names of data files, for a project that holds no facts.

use std::collections::{BTreeMap, HashSet};

use super::node::{ENVIRONMENT, names_a_host, names_a_node};
use crate::hiera::hierarchy::Hierarchy;
use crate::hiera::path_pattern::PathMatch;
use crate::value::{Origin, Text, Value};

/// What the files and node blocks that name a node say about it.
#[derive(Clone)]
pub struct InferredNode {
    /// The first file or block that names the node.
    pub origin: Origin,
    /// The values that those files' paths give to other variables. One is `None` where two files
    /// disagree.
    pub variables: BTreeMap<String, Option<Value>>,
    pub naming: Naming,
}

/// How far a node's name can be trusted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Naming {
    /// A file, a node block or the user spells it out.
    Stated,
    /// Only its first label is known.
    HostOnly,
    /// A file gives its first label, and the pattern of a node block suggests the rest.
    Completed,
    MadeUp,
}

/// Inferred nodes by their names.
#[derive(Default)]
pub struct InferredNodes(pub BTreeMap<Text, InferredNode>);

/// Variables that options give to every node, and their values.
pub type Fixed<'a> = [(&'a str, &'a str)];

impl InferredNode {
    pub fn at(origin: Origin) -> Self {
        Self::named(Naming::Stated, origin)
    }

    pub fn named(naming: Naming, origin: Origin) -> Self {
        Self { origin, variables: BTreeMap::new(), naming }
    }

    /// Adds what another file says about the same node.
    fn join(&mut self, other: &Self) {
        if other.naming == Naming::Stated {
            self.naming = Naming::Stated;
        }
        for (name, value) in &other.variables {
            let known = self.variables.entry(name.clone()).or_insert_with(|| value.clone());
            let is_production = |value: &Option<Value>| {
                value.as_ref().and_then(Value::as_str) == Some("production")
            };
            match name.as_str() {
                _ if known == value => {}
                // A node has to be in some environment.
                ENVIRONMENT if is_production(value) => known.clone_from(value),
                ENVIRONMENT => {}
                _ => *known = None,
            }
        }
    }
}

impl InferredNodes {
    /// The nodes that per-node paths name.
    pub fn of_node_files(hierarchy: &Hierarchy, fixed: &Fixed) -> Self {
        let mut nodes = Self::default();
        for found in
            hierarchy.matches_where(|variables| variables.iter().any(|name| names_a_node(name)))
        {
            // A full name is preferred to a host name.
            let names = found.values.iter().filter(|(variable, _)| names_a_node(variable));
            let Some((variable, name)) = names.min_by_key(|(variable, _)| names_a_host(variable))
            else {
                continue;
            };
            let is_host_name = names_a_host(variable);
            let is_no_name = name.is_empty() || (is_host_name && name.contains('.'));
            if !is_no_name && agrees(&found, fixed) {
                let naming = if is_host_name { Naming::HostOnly } else { Naming::Stated };
                nodes.add(name, InferredNode { naming, ..inferred_from(hierarchy, &found) });
            }
        }
        nodes
    }

    /// One node for each value that the files give `variable`, and for each environment that has a
    /// file of its own for that value: `web`, `web@staging`.
    pub fn one_for_each(variable: &str, hierarchy: &Hierarchy, fixed: &Fixed) -> Self {
        let mut nodes = Self::default();
        let is_settled = |name: &&str| {
            *name == variable
                || *name == ENVIRONMENT
                || fixed.iter().any(|(known, _)| known == name)
        };
        let mut matches = hierarchy.matches_where(|variables| {
            variables.contains(&variable) && variables.iter().all(is_settled)
        });
        if matches.is_empty() {
            matches = hierarchy.matches_where(|variables| variables.contains(&variable));
        }
        for found in matches.iter().filter(|found| agrees(found, fixed)) {
            let is_fixed = |name: &str| fixed.iter().any(|(known, _)| *known == name);
            let value = |name: &str| found.value(name).filter(|value| !value.is_empty());
            let Some(role) = value(variable) else { continue };
            let environment =
                value(ENVIRONMENT).filter(|_| variable != ENVIRONMENT && !is_fixed(ENVIRONMENT));
            let name = environment
                .map_or_else(|| role.to_owned(), |environment| format!("{role}@{environment}"));
            nodes.add(
                &name,
                InferredNode { naming: Naming::MadeUp, ..inferred_from(hierarchy, found) },
            );
        }
        nodes
    }

    pub fn add(&mut self, name: &str, inferred: InferredNode) {
        self.0.entry(name.into()).and_modify(|known| known.join(&inferred)).or_insert(inferred);
    }

    /// Joins a node that is only a host name into each node whose name starts with that label. The
    /// short name is then dropped, unless it is among `kept`.
    pub fn fold_host_names(&mut self, kept: &[String]) {
        let mut folded = HashSet::new();
        let full_names: Vec<Text> =
            self.0.keys().filter(|name| name.contains('.')).cloned().collect();
        for name in full_names {
            let host = name.split('.').next().unwrap_or_default();
            if let Some(short) =
                self.0.get(host).filter(|short| short.naming == Naming::HostOnly).cloned()
            {
                self.add(&name, short);
                folded.insert(host.to_owned());
            }
        }
        self.0.retain(|name, _| {
            !folded.contains(name.as_str()) || kept.iter().any(|kept| kept == name.as_str())
        });
    }
}

/// The variable that most likely names a node's role: by its name, or else by its many files.
pub fn role_variable(hierarchy: &Hierarchy) -> Option<String> {
    let suggested = hierarchy.suggested_values();
    let likelihood = |name: &str| {
        ["group", "type", "class", "role"].iter().rposition(|word| name.contains(word))
    };
    let possible =
        suggested.iter().filter(|(name, values)| !values.is_empty() && !names_a_node(name));
    possible
        .rev()
        .max_by_key(|(name, values)| (likelihood(name), values.len()))
        .map(|(name, _)| name.clone())
}

/// Whether the file's name is consistent with the fixed variables.
fn agrees(found: &PathMatch, fixed: &Fixed) -> bool {
    fixed.iter().all(|(name, value)| found.value(name).is_none_or(|read| read == *value))
}

/// What one matched file says about the node that it names.
fn inferred_from(hierarchy: &Hierarchy, found: &PathMatch) -> InferredNode {
    let origin = hierarchy.files.source(&found.path).whole();
    let others = found.values.iter().filter(|(name, _)| !names_a_node(name));
    let variables =
        others.map(|(name, value)| (name.clone(), Some(Value::text(value, origin)))).collect();
    InferredNode { variables, ..InferredNode::at(origin) }
}
