//! The interpreter, which runs a template's tree. This file has its statements and its printing.

mod assignments;
mod calls;
mod changes;
mod credentials;
mod decision;
mod expressions;
mod frames;
mod loops;
mod skipped;
mod templates;
mod tracing;

use std::ops::Range;
use std::sync::Arc;

pub use calls::Callable;
use frames::Frames;
use templates::BlockVersion;

pub use decision::Decision;

use super::lazy::{fetch_if_lazy, fetching_as_needed, settle};
use super::syntax::{Action, Expr, Node, Statement, Target};
use super::taint::Taint;
use super::{
    Host, NativeFile, Object, Omission, Output, Printing, Result, Template, budget, secrecy,
};
use crate::value::traced_text::Detail;
use crate::value::{Origin, Source, Text};

/// One render of a template, with all that it includes and imports.
pub struct Interpreter<'a> {
    host: &'a mut dyn Host,
    frames: Frames,
    /// The host's lists and dictionaries that have been asked for.
    globals: Vec<(Text, Object)>,
    sink: Sink,
    /// The statements that were left out, in the whole render.
    omissions: Vec<Omission>,
    /// The strongest taint of anything that a branch or a loop has depended on so far.
    control_taint: Taint,
    /// How many of the branches and loops that are running depend on a secret.
    secret_branches: usize,
    /// What each template that was imported without context has set.
    modules: Vec<(Source, Object)>,
    /// Each version of each block, the most derived template's first.
    blocks: Vec<BlockVersion>,
    /// The template that the running one extends.
    parent: Option<Arc<Template>>,
    /// The values that the innermost expression has got so far, if keys are traced.
    operands: Option<Vec<Object>>,
    /// Whether the output is a file's text, which is never read as data.
    is_for_file: bool,
    /// Whether the host copies literals, and a template has run in which that could matter.
    copies_literals: bool,
    /// The template that was last imported to its end.
    last_import: Source,
}

/// Where printed things go.
#[derive(Default)]
struct Sink {
    output: Output,
    /// How many texts and values have been printed.
    pieces: usize,
    /// In native printing, the first value is held back while it is the only piece, so that it can
    /// keep its type.
    held_piece: Option<(Object, Origin)>,
    /// Where slots were printed. It is `None` unless the output is a file's own text.
    slots: Option<Vec<Range<usize>>>,
}

/// Where a loop goes on after a statement.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Flow {
    Next,
    Break,
    Continue,
}

impl<'a> Interpreter<'a> {
    pub fn new(host: &'a mut dyn Host) -> Self {
        Self {
            operands: (host.detail() == Detail::Sources).then(Vec::new),
            is_for_file: false,
            copies_literals: false,
            last_import: Source::BUILT_IN,
            host,
            frames: Frames::default(),
            globals: Vec::new(),
            sink: Sink::default(),
            omissions: Vec::new(),
            control_taint: Taint::None,
            secret_branches: 0,
            modules: Vec::new(),
            blocks: Vec::new(),
            parent: None,
        }
    }

    pub fn text_of(mut self, template: &Template) -> Result<Output> {
        self.template(template)?;
        self.print_held_piece()?;
        self.sink.output.omissions = self.omissions;
        Ok(self.sink.output)
    }

    pub fn file_of(mut self, template: &Template) -> Result<NativeFile> {
        self.is_for_file = true;
        self.sink.slots = Some(Vec::new());
        self.template(template)?;
        let is_string = match &self.sink.held_piece {
            Some((piece, _)) => matches!(piece.peek(), Ok((Object::Str(_), _)) | Err(_)),
            None => self.sink.pieces > 0,
        };
        self.print_held_piece()?;
        let text = self.sink.output.into_traced_text(self.host.detail());
        Ok(NativeFile { text, is_string, slots: self.sink.slots.unwrap_or_default() })
    }

    pub fn value_of(mut self, template: &Template) -> Result<Object> {
        let value = self.printed(|this| this.template(template))?;
        settle(self.host, &value)?;
        Ok(self.control_taint.apply_to(value))
    }

    /// Runs `work`, and returns what it prints as a value for the rest of the template.
    fn capture(&mut self, work: impl FnOnce(&mut Self) -> Result<()>) -> Result<Object> {
        let printed = self.printed(work)?;
        self.host.captured(printed)
    }

    fn printed(&mut self, work: impl FnOnce(&mut Self) -> Result<()>) -> Result<Object> {
        let outer = std::mem::take(&mut self.sink);
        let result = work(self);
        let sink = std::mem::replace(&mut self.sink, outer);
        self.forget_operands();
        result?;
        Ok(match sink.held_piece {
            Some((piece, _)) => piece,
            None if sink.pieces == 0 && self.host.printing() == Printing::Native => Object::None,
            None => sink.output.into_object(),
        })
    }

    fn statements(&mut self, body: &[Statement]) -> Result<Flow> {
        for statement in body {
            // A secret that one statement looks at has no bearing on the next.
            let (flow, _) = secrecy::watch(|| budget::nested(|| self.statement(statement)));
            match flow.map_err(|error| error.or_at(statement.origin))? {
                Flow::Next => {}
                leaving => return Ok(leaving),
            }
        }
        Ok(Flow::Next)
    }

    fn statement(&mut self, statement: &Statement) -> Result<Flow> {
        let origin = statement.origin;
        match &statement.action {
            Action::Text(text) => {
                self.print_held_piece()?;
                self.sink.pieces += 1;
                self.sink.output.mark(origin);
                self.sink.output.push(text);
            }
            Action::Print(expr) if self.print_slot(expr, origin)? => {}
            Action::Print(expr) => {
                let value = self.eval(expr)?;
                self.print(value, origin)?;
            }
            Action::Do(expr) => {
                self.eval(expr)?;
            }
            Action::Set(target, expr) => {
                let value = self.eval(expr)?;
                self.assign(target, value)?;
                if self.operands.is_some() {
                    self.report_imports(origin, target, expr);
                }
            }
            Action::If { branches, otherwise } => {
                return self.branch(statement, branches, otherwise);
            }
            Action::For(for_loop) => return self.for_loop(statement, for_loop),
            Action::With(assignments, body) => return self.with(assignments, body),
            Action::Block(name, body) => self.block(name, body)?,
            Action::Extends(name) => self.extend(statement, name)?,
            Action::Include(include) => self.include(statement, include)?,
            Action::Break => return Ok(Flow::Break),
            Action::Continue => return Ok(Flow::Continue),
        }
        Ok(Flow::Next)
    }

    /// Prints the expression if it is one of the host's slots, and returns whether it is.
    fn print_slot(&mut self, expr: &Expr, origin: Origin) -> Result<bool> {
        let (Node::Name(name), Some(_)) = (&*expr.node, &self.sink.slots) else { return Ok(false) };
        let Some(text) = self.host.slot(name).filter(|_| self.frames.get(name).is_none()) else {
            return Ok(false);
        };
        self.print_held_piece()?;
        let Sink { output, pieces, slots, .. } = &mut self.sink;
        *pieces += 1;
        let start = output.text().len();
        output.mark(origin);
        output.push(&text);
        slots.get_or_insert_default().push(start..start + text.len());
        Ok(true)
    }

    fn print(&mut self, value: Object, origin: Origin) -> Result<()> {
        if self.host.printing() == Printing::Native {
            fetch_if_lazy(self.host, &value);
            if matches!(value.peek(), Ok((Object::None, false))) {
                return Ok(());
            }
        }
        self.print_held_piece()?;
        self.sink.pieces += 1;
        if self.sink.pieces == 1 && self.host.printing() == Printing::Native {
            self.sink.held_piece = Some((value, origin));
            return Ok(());
        }
        self.print_as_text(&value, origin)
    }

    fn print_held_piece(&mut self) -> Result<()> {
        match self.sink.held_piece.take() {
            Some((value, origin)) => self.print_as_text(&value, origin),
            None => Ok(()),
        }
    }

    fn print_as_text(&mut self, value: &Object, origin: Origin) -> Result<()> {
        fetch_if_lazy(self.host, value);
        if self.host.printing() != Printing::Python && matches!(value.peek(), Ok((Object::None, _)))
        {
            return Ok(());
        }
        let quoting = self.host.entry_quoting();
        let keys = if self.operands.is_some() { value.keys_of_whole_text() } else { Vec::new() };
        let value = &self.host.printable(value)?;
        let output = &mut self.sink.output;
        output.mark(origin);
        let start = output.checkpoint();
        fetching_as_needed(self.host, [value], |_| {
            // An earlier try may have printed a part of the value.
            output.rewind(start);
            output.print_quoting(value, quoting)
        })?;
        output.note_keys(start, keys);
        Ok(())
    }

    fn branch(
        &mut self,
        statement: &Statement,
        branches: &[(Expr, Vec<Statement>)],
        otherwise: &[Statement],
    ) -> Result<Flow> {
        let mut is_secret = false;
        let mut taken = otherwise;
        for (test, body) in branches {
            let (holds, saw_secret) = secrecy::watch(|| self.is_true(test));
            is_secret |= saw_secret;
            match holds {
                Ok(false) => {}
                Ok(true) => {
                    taken = body;
                    break;
                }
                Err(error) => return self.skip(statement, error),
            }
        }
        self.in_branch(is_secret, |this| this.statements(taken))
    }

    /// Runs the body of a branch or loop. If a secret has chosen it, the scalars that it sets are
    /// secrets too, and so is what it prints into a file.
    fn in_branch<T>(
        &mut self,
        is_secret: bool,
        body: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        if !is_secret {
            return body(self);
        }
        self.control_taint.raise_to(&Taint::Secret);
        let is_first = self.sink.pieces == 0;
        let start = self.sink.output.checkpoint();
        self.secret_branches += 1;
        let result = body(self);
        self.secret_branches -= 1;
        if self.is_for_file {
            self.sink.output.conceal_since(start);
            if let Some((piece, _)) = self.sink.held_piece.as_mut().filter(|_| is_first) {
                *piece = piece.clone().into_secret();
            }
        }
        result
    }

    fn with(&mut self, assignments: &[(Target, Expr)], body: &[Statement]) -> Result<Flow> {
        let values =
            assignments.iter().map(|(_, expr)| self.eval(expr)).collect::<Result<Vec<_>>>()?;
        self.in_frame(self.frames.current(), |this| {
            for ((target, _), value) in assignments.iter().zip(values) {
                this.assign(target, value)?;
            }
            this.statements(body)
        })
    }

    /// Runs `work` with new variables of its own, inside those of the frame `parent`.
    fn in_frame<T>(
        &mut self,
        parent: frames::FrameId,
        work: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let outer = self.frames.enter(parent);
        let result = work(self);
        self.frames.leave(outer);
        result
    }
}
