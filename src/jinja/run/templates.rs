//! Other templates: `include`, `import`, `extends` and blocks.

use std::sync::Arc;

use super::super::syntax::{Action, Context, Expr, Statement};
use super::super::{Error, Object, Result, Template, ambient, fail};
use super::{Callable, Run};
use crate::diagnostic::DiagnosticKind;
use crate::value::Text;

impl Run<'_> {
    pub(super) fn template(&mut self, template: &Template) -> Result<()> {
        self.in_frame(None, |run| run.whole(template))
    }

    /// Runs a template in the current frame, and then those that it extends.
    fn whole(&mut self, template: &Template) -> Result<()> {
        let outer = (std::mem::take(&mut self.blocks), self.parent.take());
        let result = self.lineage(template);
        (self.blocks, self.parent) = outer;
        result
    }

    fn lineage(&mut self, template: &Template) -> Result<()> {
        self.declare_blocks(&template.body);
        for (index, statement) in template.body.iter().enumerate() {
            self.statements(std::slice::from_ref(statement))?;
            if let Some(parent) = self.parent.clone() {
                // After `extends`, a template sets names but prints nothing itself.
                self.capture(|run| run.statements(&template.body[index + 1..]).map(drop))?;
                self.parent = None;
                return ambient::nested(|| self.lineage(&parent));
            }
        }
        Ok(())
    }

    fn declare_blocks(&mut self, body: &[Statement]) {
        for statement in body {
            match &statement.action {
                Action::Block(name, body) => {
                    self.blocks.push((name.clone(), body.clone()));
                    self.declare_blocks(body);
                }
                Action::If { branches, otherwise } => {
                    branches
                        .iter()
                        .map(|(_, body)| body)
                        .chain([otherwise])
                        .for_each(|body| self.declare_blocks(body));
                }
                _ => {}
            }
        }
    }

    pub(super) fn block(&mut self, name: &Text, own: &Arc<Vec<Statement>>) -> Result<()> {
        if self.parent.is_some() {
            return Ok(());
        }
        let version =
            self.blocks.iter().position(|(known, _)| known == name).unwrap_or_else(|| {
                self.blocks.push((name.clone(), own.clone()));
                self.blocks.len() - 1
            });
        self.block_version(version)
    }

    /// `super()`
    pub(super) fn block_after(&mut self, version: usize) -> Result<()> {
        let is_same_block = |other: &usize| self.blocks[*other].0 == self.blocks[version].0;
        match (version + 1..self.blocks.len()).find(is_same_block) {
            Some(next) => self.block_version(next),
            None => fail("no extended template has this block"),
        }
    }

    /// `self`, whose attributes print the blocks again.
    pub(super) fn own_blocks(&self) -> Object {
        let versions = self.blocks.iter().enumerate().rev();
        Object::Namespace(
            versions
                .map(|(at, (name, _))| (name.clone(), Object::from(Callable::Block(at))))
                .collect(),
        )
    }

    pub(super) fn block_version(&mut self, version: usize) -> Result<()> {
        let Some((_, body)) = self.blocks.get(version).cloned() else {
            return Err(Error::unknown("a block is called from outside its template"));
        };
        self.in_frame(self.frames.current(), |run| {
            run.frames.set(&"super".into(), Callable::Super(version).into());
            run.statements(&body).map(drop)
        })
    }

    pub(super) fn extend(&mut self, statement: &Statement, name: &Expr) -> Result<()> {
        match self.load(name) {
            Ok(parent) => self.parent = Some(parent?),
            Err(error) => drop(self.skip(statement, error)?),
        }
        Ok(())
    }

    pub(super) fn include(
        &mut self,
        statement: &Statement,
        name: &Expr,
        ignores_missing: bool,
        context: Context,
    ) -> Result<()> {
        match self.load(name) {
            Ok(Ok(template)) => self.in_context(context, |run| run.whole(&template)),
            Ok(Err(missing)) => {
                if ignores_missing {
                    Ok(())
                } else {
                    Err(missing)
                }
            }
            Err(error) => self.skip(statement, error).map(drop),
        }
    }

    /// Without context a template runs once in a render, so all its importers share what it sets.
    pub(super) fn module(&mut self, name: &Expr, context: Context) -> Result<Object> {
        let template = self.load(name)??;
        let is_shared = context == Context::Without;
        if let Some((_, module)) =
            self.modules.iter().find(|(source, _)| is_shared && *source == template.source)
        {
            return Ok(module.clone());
        }
        let module = self.in_context(context, |run| {
            run.capture(|run| run.whole(&template))?;
            Ok(Object::Namespace(run.frames.exports()))
        })?;
        self.modules.extend(is_shared.then(|| (template.source, module.clone())));
        Ok(module)
    }

    pub(super) fn rendering(&mut self, name: &Expr, context: Context) -> Result<Object> {
        let template = self.load(name)??;
        self.in_context(context, |run| run.capture(|run| run.whole(&template)))
    }

    /// Runs `work` in a frame for the template that was just loaded.
    fn in_context<T>(
        &mut self,
        context: Context,
        work: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        self.in_frame(self.frames.current().filter(|_| context == Context::With), |run| {
            if context == Context::Without {
                let variables = run.host.detached_variables();
                variables
                    .into_iter()
                    .for_each(|(name, value)| run.frames.set_imported(&name.into(), value));
            }
            work(run)
        })
    }

    /// The first that exists of the templates named; the inner error says that none does.
    fn load(&mut self, names: &Expr) -> Result<Result<Arc<Template>>> {
        let value = self.fetched(names)?;
        let candidates =
            if let Object::List(list) = value.open()? { list.to_vec() } else { vec![value] };
        for name in &candidates {
            if let Some(template) = self.host.template(name.str()?, names.origin.source)? {
                return Ok(Ok(template));
            }
        }
        let names = candidates.iter().map(Object::str).collect::<Result<Vec<_>>>()?;
        Ok(Err(Error::of_kind(
            DiagnosticKind::MissingTemplate,
            format!("there is no template {}", names.join(" or ")),
        )))
    }
}
