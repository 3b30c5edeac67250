//! The `Steps` of a Puppet environment. Its resources are listed by `Catalogs`, so only the files
//! and the parameters of classes are given here.

use super::eval::Purpose;
use super::fleet::PuppetFleet;
use super::{files, graph};
use crate::diagnostic::Result;
use crate::fleet::catalog::Catalogs;
use crate::fleet::steps::{FileQuestion, NodeFile, Scope, Steps};
use crate::fleet::{Cx, Fleet, NodeId};
use crate::value::Map;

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

    /// A node to which Hiera gives nothing has its data in the parameters of its classes.
    fn scopes(&self, node: NodeId, cx: &mut Cx) -> Result<Vec<Scope>> {
        if !self.data(node, &mut cx.sibling())?.is_empty() {
            return Ok(Vec::new());
        }
        let mut scopes = Vec::new();
        for class in self.compile(node, cx)?.resources.iter().filter(|it| it.kind == "Class") {
            let name = class.title.to_lowercase();
            let mut values = Map::default();
            for parameter in class.parameters.iter().filter(|_| name != "main") {
                let key = format!("{name}::{}", parameter.name);
                values.insert(key.as_str().into(), parameter.value.clone());
            }
            let name = format!("class {name}").into();
            scopes.push(Scope { name, options: Vec::new(), values: values.into() });
        }
        Ok(scopes)
    }

    fn files(&self, node: NodeId, question: FileQuestion, cx: &mut Cx) -> Result<Vec<NodeFile>> {
        let compiled = self.compiled(node, Purpose::Files(question.detail), cx)?;
        let mut found = files::find(&compiled, question.path);
        // No two resources manage one path, so what was left out cannot replace a file that is there.
        if question.path.is_none() || found.files.is_empty() {
            cx.gaps.extend(compiled.missing.causes.iter().cloned());
            cx.gaps.extend(found.without_path);
        }
        if question.with_restarts {
            let catalog = graph::outline(compiled.table, &compiled.missing, self.ordering)?;
            files::add_restarts(&mut found.files, &catalog);
        } else {
            graph::validate(compiled.table, &compiled.missing)?;
        }
        Ok(found.files)
    }
}
