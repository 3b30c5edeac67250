//! Runs a template's statements.

mod calls;
mod changes;
mod credentials;
mod expressions;
mod frames;
mod loops;
mod skipped;
mod templates;

use std::sync::Arc;

pub use calls::Callable;
use frames::Frames;

use super::access::{fetch_if_lazy, patiently, settle};
use super::syntax::{Action, Expr, Statement, Target};
use super::taint::Taint;
use super::{Error, Host, Object, Output, Printing, Result, Template, ambient, fail};
use crate::value::{Origin, Source, Text};

pub struct Run<'a> {
    host: &'a mut dyn Host,
    frames: Frames,
    /// The host's lists and dictionaries that have been asked for.
    globals: Vec<(Text, Object)>,
    sink: Sink,
    /// Gathers the gaps of the whole render.
    gaps: Output,
    /// What the branches so far have depended on.
    steering: Taint,
    /// How many of the branches and loops that are running depend on a secret.
    secret_branches: usize,
    modules: Vec<(Source, Object)>,
    /// Each version of each block, the most derived template's first.
    blocks: Vec<(Text, Arc<Vec<Statement>>)>,
    /// The template that the running one extends.
    parent: Option<Arc<Template>>,
}

/// Where printed things go.
#[derive(Default)]
struct Sink {
    output: Output,
    pieces: usize,
    /// In native printing, the first piece while it is the only one.
    sole: Option<(Object, Origin)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Flow {
    Next,
    Break,
    Continue,
}

impl<'a> Run<'a> {
    pub fn new(host: &'a mut dyn Host) -> Self {
        Self {
            host,
            frames: Frames::default(),
            globals: Vec::new(),
            sink: Sink::default(),
            gaps: Output::default(),
            steering: Taint::None,
            secret_branches: 0,
            modules: Vec::new(),
            blocks: Vec::new(),
            parent: None,
        }
    }

    pub fn text_of(mut self, template: &Template) -> Result<Output> {
        self.template(template)?;
        self.print_sole()?;
        self.sink.output.gaps = self.gaps.gaps;
        Ok(self.sink.output)
    }

    pub fn value_of(mut self, template: &Template) -> Result<Object> {
        let value = self.printed(|run| run.template(template))?;
        settle(self.host, &value)?;
        Ok(self.steering.apply_to(value))
    }

    /// What `work` prints, as a value for the rest of the template.
    fn capture(&mut self, work: impl FnOnce(&mut Self) -> Result<()>) -> Result<Object> {
        let printed = self.printed(work)?;
        self.host.captured(printed)
    }

    fn printed(&mut self, work: impl FnOnce(&mut Self) -> Result<()>) -> Result<Object> {
        let outer = std::mem::take(&mut self.sink);
        let result = work(self);
        let sink = std::mem::replace(&mut self.sink, outer);
        result?;
        Ok(match sink.sole {
            Some((piece, _)) => piece,
            None if sink.pieces == 0 && self.host.printing() == Printing::Native => Object::None,
            None => sink.output.into_object(),
        })
    }

    fn statements(&mut self, body: &[Statement]) -> Result<Flow> {
        for statement in body {
            let flow = ambient::watch(|| ambient::nested(|| self.statement(statement))).0;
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
                self.print_sole()?;
                self.sink.pieces += 1;
                self.sink.output.mark(origin);
                self.sink.output.push(text);
            }
            Action::Print(expr) => self.eval(expr).and_then(|value| self.print(value, origin))?,
            Action::Do(expr) => drop(self.eval(expr)?),
            Action::Set(target, expr) => {
                self.eval(expr).and_then(|value| self.assign(target, value))?
            }
            Action::If { branches, otherwise } => {
                return self.branch(statement, branches, otherwise);
            }
            Action::For(for_loop) => return self.for_loop(statement, for_loop),
            Action::With(assignments, body) => return self.with(assignments, body),
            Action::Block(name, body) => self.block(name, body)?,
            Action::Extends(name) => self.extend(statement, name)?,
            Action::Include { name, ignores_missing, context } => {
                self.include(statement, name, *ignores_missing, *context)?;
            }
            Action::Break => return Ok(Flow::Break),
            Action::Continue => return Ok(Flow::Continue),
        }
        Ok(Flow::Next)
    }

    fn print(&mut self, value: Object, origin: Origin) -> Result<()> {
        if self.host.printing() == Printing::Native {
            fetch_if_lazy(self.host, &value);
            if matches!(value.peek(), Ok((Object::None, false))) {
                return Ok(());
            }
        }
        self.print_sole()?;
        self.sink.pieces += 1;
        if self.sink.pieces == 1 && self.host.printing() == Printing::Native {
            self.sink.sole = Some((value, origin));
            return Ok(());
        }
        self.print_as_text(&value, origin)
    }

    fn print_sole(&mut self) -> Result<()> {
        self.sink.sole.take().map_or(Ok(()), |(value, origin)| self.print_as_text(&value, origin))
    }

    fn print_as_text(&mut self, value: &Object, origin: Origin) -> Result<()> {
        fetch_if_lazy(self.host, value);
        if self.host.printing() != Printing::Python && matches!(value.peek(), Ok((Object::None, _)))
        {
            return Ok(());
        }
        let quoting = self.host.entry_quoting();
        let (value, output) = (&self.host.printable(value)?, &mut self.sink.output);
        output.mark(origin);
        let start = output.position();
        patiently(self.host, [value], |_| {
            output.rewind(start);
            output.print_quoting(value, quoting)
        })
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
            let (holds, saw_secret) = ambient::watch(|| self.is_true(test));
            is_secret |= saw_secret;
            match holds {
                Ok(false) => continue,
                Ok(true) => taken = body,
                Err(error) => return self.skip(statement, error),
            }
            break;
        }
        self.steered(is_secret, |run| run.statements(taken))
    }

    /// Runs the body of a branch or loop. What it sets is a secret if the choice was one.
    fn steered<T>(
        &mut self,
        is_secret: bool,
        body: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        if is_secret {
            self.steering.raise_to(&Taint::Secret);
        }
        self.secret_branches += usize::from(is_secret);
        let result = body(self);
        self.secret_branches -= usize::from(is_secret);
        result
    }

    fn with(&mut self, assignments: &[(Target, Expr)], body: &[Statement]) -> Result<Flow> {
        let values =
            assignments.iter().map(|(_, expr)| self.eval(expr)).collect::<Result<Vec<_>>>()?;
        self.in_frame(self.frames.current(), |run| {
            assignments
                .iter()
                .zip(values)
                .try_for_each(|((target, _), value)| run.assign(target, value))?;
            run.statements(body)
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

    fn assign(&mut self, target: &Target, value: Object) -> Result<()> {
        let is_scalar = || {
            matches!(value, Object::Str(_) | Object::Int(_) | Object::Float(_) | Object::Printed(_))
        };
        let value =
            if self.secret_branches > 0 && is_scalar() { value.into_secret() } else { value };
        match target {
            Target::Name(name) => self.frames.set(name, value),
            Target::Attribute(name, attribute) => match self.lookup(name)?.peek() {
                Ok((Object::Namespace(namespace), _)) => {
                    namespace.insert(attribute.clone().into(), value)
                }
                Err(Error::Unknown(_) | Error::Encrypted) => {}
                _ => {
                    return fail(format!(
                        "{name} is no namespace, so its attributes cannot be set"
                    ));
                }
            },
            Target::Tuple(targets) => {
                for (target, part) in targets.iter().zip(self.unpacked(&value, targets.len())?) {
                    self.assign(target, part)?;
                }
            }
            Target::Imports(names) => {
                for (name, alias) in names {
                    let found = ambient::derive(|| match value.open()? {
                        Object::Namespace(module) => {
                            Ok(module.get_str(name).unwrap_or_else(|| {
                                Object::undefined(format!(
                                    "the imported template does not set {name}"
                                ))
                            }))
                        }
                        other => Err(other.is_not("a template")),
                    })?;
                    self.frames.set_imported(alias, found);
                }
            }
        }
        Ok(())
    }

    fn unpacked(&mut self, value: &Object, count: usize) -> Result<Vec<Object>> {
        match self.members(value) {
            Ok((parts, _)) if parts.len() == count => Ok(parts),
            Ok((parts, _)) => {
                fail(format!("expected {count} values to unpack, found {}", parts.len()))
            }
            Err(error) => Ok(vec![Taint::of(&error).ok_or(error)?.apply_to(Object::None); count]),
        }
    }

    /// The items of a value, each a secret if the whole is one; and whether it is.
    fn members(&mut self, value: &Object) -> Result<(Vec<Object>, bool)> {
        fetch_if_lazy(self.host, value);
        match ambient::watch(|| value.items()) {
            (items, true) => Ok((items?.into_iter().map(Object::into_secret).collect(), true)),
            (items, false) => Ok((items?, false)),
        }
    }
}
