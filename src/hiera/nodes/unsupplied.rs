//! Nodes that the project names, and that the supplied facts lack.

use std::collections::HashSet;

use super::inferred::InferredNodes;
use super::{KnownNodes, blocks};
use crate::hiera::hierarchy::Hierarchy;
use crate::value::{Origin, Source, Text};

impl KnownNodes {
    /// The first node that the project names and the facts lack, with the per-node file or the node
    /// block that names it. `is_read` tells whether some node reads a file.
    pub fn unsupplied(
        &self,
        hierarchy: &Hierarchy,
        is_read: impl Fn(Source) -> bool,
    ) -> Option<(Text, Origin)> {
        let by_files = InferredNodes::of_node_files(hierarchy, &[]).0.into_iter();
        let by_files = by_files
            .map(|(name, inferred)| (name, inferred.origin))
            .filter(|(_, at)| !is_read(at.source));
        let blocks = blocks::heads(&hierarchy.files, &hierarchy.manifest).names;
        let by_blocks =
            blocks.iter().filter_map(|name| Some((Text::from(name.as_str()?), name.origin)));
        let mut named: Vec<(Text, Origin)> = by_files.chain(by_blocks).collect();
        named.retain(|(name, _)| self.nodes.id(name).is_none());
        if named.is_empty() {
            return None;
        }

        // A node also goes by its certname and by the names among its facts, in any letter case.
        let mut known = HashSet::new();
        for node in self.nodes.ids().filter_map(|id| self.node(id).ok()) {
            let networking = node.facts.get("networking").and_then(|value| value.as_map());
            for names in [&node.trusted, &node.facts].into_iter().chain(networking) {
                let own = ["certname", "fqdn", "hostname"]
                    .into_iter()
                    .filter_map(|key| names.get(key)?.as_str());
                known.extend(own.map(str::to_lowercase));
            }
            known.insert(node.name.to_lowercase());
        }
        named.into_iter().find(|(name, _)| !known.contains(&name.to_lowercase()))
    }
}
