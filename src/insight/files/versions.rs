//! The files of many nodes, with equal ones grouped.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::hash::BuildHasher;

use super::{Standing, gap_of};
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::steps::{FileQuestion, NodeFile, Steps};
use crate::fleet::{Cx, NodeId};
use crate::insight::each::for_each;
use crate::value::{OrderedMap, Origin, Source, Text};

/// The texts that nodes get at one path.
pub struct FileVersions {
    pub path: Text,
    /// Those of most nodes come first.
    pub versions: Vec<Version>,
}

/// One text, and the nodes that get it.
pub struct Version {
    /// The template of the first node, or else the step that writes the file there.
    pub source: Origin,
    pub standing: Standing,
    pub nodes: Vec<NodeId>,
}

/// The files of these nodes, sorted by path. No text is kept, so the fleet may be of any size.
pub fn versions(steps: &dyn Steps, nodes: &[NodeId], cx: &mut Cx) -> Result<Vec<FileVersions>> {
    let describe = |node: &NodeId, cx: &mut Cx| {
        let mut described = Vec::new();
        for file in steps.files(*node, FileQuestion::default(), cx)? {
            cx.gaps.extend(gap_of(&file));
            let source = file.template.map_or(file.writer.at, Source::whole);
            let version = Version { source, standing: Standing::of(&file), nodes: Vec::new() };
            described.push((digest(&file, &version.standing), file.path, version));
        }
        Ok(described)
    };
    let mut by_path: BTreeMap<Text, OrderedMap<u64, Version>> = BTreeMap::new();
    for_each(nodes, cx, describe, |node, described| {
        for (digest, path, version) in described {
            by_path.entry(path).or_default().entry(digest).or_insert(version).nodes.push(*node);
        }
        Ok::<_, Diagnostic>(())
    })?;
    let sorted = by_path.into_iter().map(|(path, versions)| {
        let mut versions: Vec<Version> = versions.into_values().collect();
        versions.sort_by_key(|version| Reverse(version.nodes.len()));
        FileVersions { path, versions }
    });
    Ok(sorted.collect())
}

/// The standing counts, since a secret that is grouped with its equal in the clear is given away.
fn digest(file: &NodeFile, standing: &Standing) -> u64 {
    let text = file.content.as_ref().ok().map(|content| &content.text);
    foldhash::quality::FixedState::default().hash_one((text, standing))
}
