//! The `Steps` of a Puppet environment. Its resources are listed by `Catalogs`, so only the files
//! are given here.

use super::eval::Purpose;
use super::fleet::PuppetFleet;
use super::{files, graph};
use crate::diagnostic::Result;
use crate::fleet::catalog::Catalogs;
use crate::fleet::steps::{FileQuestion, NodeFile, Steps};
use crate::fleet::{Cx, NodeId};

impl Steps for PuppetFleet {
    fn noun(&self) -> &'static str {
        "resources"
    }

    fn lists_steps(&self) -> bool {
        false
    }

    fn has_code(&self) -> bool {
        Catalogs::has_code(self)
    }

    fn files(&self, node: NodeId, question: FileQuestion, cx: &mut Cx) -> Result<Vec<NodeFile>> {
        let compiled = self.compiled(node, Purpose::Files(question.detail), cx)?;
        let mut found = files::find(&compiled, question.path);
        // No two resources manage one path, so what was left out cannot replace a file that is there.
        if question.path.is_none() || found.files.is_empty() {
            cx.gaps.extend(compiled.missing.causes.iter().cloned());
            cx.gaps.extend(found.without_path);
        }
        let catalog = graph::outline(compiled.table, &compiled.missing, self.ordering)?;
        files::add_restarts(&mut found.files, &catalog);
        Ok(found.files)
    }
}
