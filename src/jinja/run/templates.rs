//! Other templates: `include`, `import`, `extends` and blocks.

use std::sync::Arc;

use super::{Callable, Interpreter};
use crate::diagnostic::DiagnosticKind;
use crate::jinja::syntax::{Action, Context, Expr, Include, Statement};
use crate::jinja::{Error, Object, Result, Template, budget, fail};
use crate::value::Text;

/// One template's body for the block of this name.
pub(super) struct BlockVersion {
    name: Text,
    body: Arc<Vec<Statement>>,
}

impl Interpreter<'_> {
    pub(super) fn template(&mut self, template: &Template) -> Result<()> {
        self.in_frame(None, |this| this.run_with_own_blocks(template))
    }

    /// Runs a template in the current frame, apart from the blocks of the one that has named it.
    fn run_with_own_blocks(&mut self, template: &Template) -> Result<()> {
        let outer_blocks = std::mem::take(&mut self.blocks);
        let outer_parent = self.parent.take();
        let result = self.run_with_parents(template);
        self.blocks = outer_blocks;
        self.parent = outer_parent;
        result
    }

    /// Runs a template, and then those that it extends.
    fn run_with_parents(&mut self, template: &Template) -> Result<()> {
        self.copies_literals |= template.may_change_data && self.host.copies_literals();
        self.declare_blocks(&template.body);
        for (index, statement) in template.body.iter().enumerate() {
            self.statements(std::slice::from_ref(statement))?;
            if let Some(parent) = self.parent.clone() {
                // After `extends`, a template sets names but prints nothing itself.
                self.capture(|this| this.statements(&template.body[index + 1..]).map(drop))?;
                self.parent = None;
                return budget::nested(|| self.run_with_parents(&parent));
            }
        }
        Ok(())
    }

    fn declare_blocks(&mut self, body: &[Statement]) {
        for statement in body {
            match &statement.action {
                Action::Block(name, body) => {
                    self.blocks.push(BlockVersion { name: name.clone(), body: body.clone() });
                    self.declare_blocks(body);
                }
                Action::If { branches, otherwise } => {
                    for (_, body) in branches {
                        self.declare_blocks(body);
                    }
                    self.declare_blocks(otherwise);
                }
                _ => {}
            }
        }
    }

    /// Prints the most derived version of a block, unless an extended template will do that.
    pub(super) fn block(&mut self, name: &Text, own: &Arc<Vec<Statement>>) -> Result<()> {
        if self.parent.is_some() {
            return Ok(());
        }
        if let Some(version) = self.blocks.iter().position(|block| block.name == *name) {
            return self.block_version(version);
        }
        // A block inside a loop or a macro has not been declared.
        self.blocks.push(BlockVersion { name: name.clone(), body: own.clone() });
        self.block_version(self.blocks.len() - 1)
    }

    /// `super()`, which prints the next less derived version of a block.
    pub(super) fn parent_block(&mut self, version: usize) -> Result<()> {
        let is_same_block = |other: &usize| self.blocks[*other].name == self.blocks[version].name;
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
                .map(|(at, block)| (block.name.clone(), Object::from(Callable::Block(at))))
                .collect(),
        )
    }

    pub(super) fn block_version(&mut self, version: usize) -> Result<()> {
        let Some(body) = self.blocks.get(version).map(|block| block.body.clone()) else {
            return Err(Error::unknown("a block is called from outside its template"));
        };
        self.in_frame(self.frames.current(), |this| {
            this.frames.set(&"super".into(), Callable::Super(version).into());
            this.statements(&body).map(drop)
        })
    }

    pub(super) fn extend(&mut self, statement: &Statement, name: &Expr) -> Result<()> {
        match self.load(name) {
            Ok(parent) => self.parent = Some(parent?),
            Err(error) => {
                self.skip(statement, error)?;
            }
        }
        Ok(())
    }

    pub(super) fn include(&mut self, statement: &Statement, include: &Include) -> Result<()> {
        match self.load(&include.name) {
            Ok(Ok(template)) => {
                self.in_context(include.context, |this| this.run_with_own_blocks(&template))
            }
            Ok(Err(_)) if include.ignores_missing => Ok(()),
            Ok(Err(missing)) => Err(missing),
            Err(error) => self.skip(statement, error).map(drop),
        }
    }

    /// What a template sets, as `import` gives it. Without context a template runs once in a
    /// render, so all its importers share what it sets.
    pub(super) fn module(&mut self, name: &Expr, context: Context) -> Result<Object> {
        let template = self.load(name)??;
        let is_shared = context == Context::Without;
        if let Some((_, module)) =
            self.modules.iter().find(|(source, _)| is_shared && *source == template.source)
        {
            self.last_import = template.source;
            return Ok(module.clone());
        }
        let module = self.in_context(context, |this| {
            this.capture(|this| this.run_with_own_blocks(&template))?;
            Ok(Object::Namespace(this.frames.exports()))
        })?;
        self.last_import = template.source;
        if is_shared {
            self.modules.push((template.source, module.clone()));
        }
        Ok(module)
    }

    /// What a template prints, as a value.
    pub(super) fn rendering(&mut self, name: &Expr, context: Context) -> Result<Object> {
        let template = self.load(name)??;
        let text = self
            .in_context(context, |this| this.capture(|this| this.run_with_own_blocks(&template)));
        self.last_import = template.source;
        text
    }

    /// Runs `work` in a frame for the template that was just loaded.
    fn in_context<T>(
        &mut self,
        context: Context,
        work: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        self.in_frame(self.frames.current().filter(|_| context == Context::With), |this| {
            if context == Context::Without {
                for (name, value) in this.host.detached_variables() {
                    this.frames.set_imported(&name.into(), value);
                }
            }
            work(this)
        })
    }

    /// The first template that exists of those that `names` gives. The inner error says that none
    /// does, and the outer one that the names cannot be computed.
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
