//! A template as nodes get it.

use std::path::Path;

use super::Inspector;
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::steps::{FileQuestion, NodeFile};
use crate::fleet::{Cx, NodeId};
use crate::insight::files::steps_of;
use crate::project::AnyName;

/// Outside a directory of templates or files, these are code or data, and become no node's file.
const NO_TEMPLATES: [&str; 6] = ["yml", "yaml", "eyaml", "json", "sls", "pp"];

impl Inspector {
    /// The first nodes, by name and at most so many, that get a file from this template.
    pub fn nodes_rendering(
        &self,
        template: &Path,
        most: usize,
        cx: &mut Cx,
    ) -> Result<Vec<NodeId>> {
        let is_shelved = template.iter().any(|name| name == "templates" || name == "files");
        let is_code =
            template.extension().is_some_and(|it| NO_TEMPLATES.iter().any(|no| it == *no));
        let Some(lines) = self.fleet().lines().filter(|_| is_shelved || !is_code) else {
            return Ok(Vec::new());
        };
        let mut nodes = lines.nodes_at(self.point(self.files.source(template), 0), cx)?;
        super::settle(&mut nodes);
        let mut nodes = self.fleet().nodes().by_name(nodes);
        nodes.truncate(most);
        // A file that other templates only import or include is no file of its own on any node.
        let is_whole = nodes.iter().any(|node| self.rendered(template, *node, cx).is_ok());
        Ok(if is_whole { nodes } else { Vec::new() })
    }

    /// The first file that a node gets from this template.
    pub fn rendered(&self, template: &Path, node: NodeId, cx: &mut Cx) -> Result<NodeFile> {
        let name = AnyName::of(&self.files, self.files.source(template));
        let mut files =
            steps_of(self.fleet())?.files(node, FileQuestion::default(), cx)?.into_iter();
        files.find(|file| file.template.is_some_and(|source| name.is(source))).ok_or_else(|| {
            let node = self.fleet().nodes().name(node);
            Diagnostic::new(format!("{node} gets no file from {}", name.source))
        })
    }
}
