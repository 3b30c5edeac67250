//! A branch or loop that depends on an unknown is left out. That is reported, and all that it might
//! have set or changed becomes unknown.

use super::changes::ChangeFinder;
use super::{Flow, Interpreter};
use crate::jinja::omissions::MARK;
use crate::jinja::syntax::{Action, Expr, Statement, Target};
use crate::jinja::taint::Taint;
use crate::jinja::{Error, Object, Omission, Result};

/// Whether the names that a body sets are seen after it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Scope {
    Shared,
    Own,
}

impl Interpreter<'_> {
    /// Leaves out a statement that needs an unknown or encrypted value. Any other `error` is passed
    /// up.
    pub(super) fn skip(&mut self, statement: &Statement, error: Error) -> Result<Flow> {
        let taint = Taint::of(&error).ok_or_else(|| error.clone())?;
        // Whether the rest of the loop runs is unknown too, so the loop is left out as a whole.
        if may_leave_loop(statement) {
            return Err(error);
        }
        self.control_taint.raise_to(&taint);
        Omission::record(&mut self.omissions, statement.origin, error);
        self.print_held_piece()?;
        ChangeFinder::new(self, &taint).statement(statement);
        let open_line = if self.is_for_file { "" } else { self.sink.output.open_line() };
        let mut sketch = open_line.to_owned();
        self.forget(statement, Scope::Shared, &taint, &mut sketch)?;
        self.sink.output.mark(statement.origin);
        let before = self.sink.output.checkpoint();
        if self.is_for_file {
            self.sink.output.gap_for(&sketch, taint);
        } else {
            self.sink.output.stand_in_for(&sketch, &taint);
        }
        if self.sink.output.checkpoint() != before {
            self.sink.pieces += 1;
        }
        Ok(Flow::Next)
    }

    /// Leaves out a part of an expression, because the test before it met `error`.
    pub(super) fn leave_out(&mut self, expr: &Expr, error: &Error) {
        if let Some(taint) = Taint::of(error) {
            ChangeFinder::new(self, &taint).expression(expr);
        }
    }

    /// Makes the names that the statement sets unknown, and adds to `sketch`, roughly, the text
    /// that the statement could print.
    fn forget(
        &mut self,
        statement: &Statement,
        scope: Scope,
        taint: &Taint,
        sketch: &mut String,
    ) -> Result<()> {
        let (bodies, scope): (Vec<&[Statement]>, _) = match &statement.action {
            Action::If { branches, otherwise } => {
                let bodies = branches.iter().map(|(_, body)| body).chain([otherwise]);
                (bodies.map(Vec::as_slice).collect(), scope)
            }
            Action::For(definition) => (vec![&definition.body, &definition.otherwise], Scope::Own),
            Action::With(_, body) => (vec![body], Scope::Own),
            Action::Text(text) => {
                sketch.push_str(text);
                return Ok(());
            }
            Action::Print(_) | Action::Include(_) | Action::Block(..) => {
                sketch.push(MARK);
                return Ok(());
            }
            Action::Extends(_) if self.is_for_file => {
                sketch.push(MARK);
                return Ok(());
            }
            Action::Set(target, _) => return self.forget_target(target, scope, taint),
            _ => return Ok(()),
        };
        let line = sketch.rsplit('\n').next().unwrap_or_default();
        let indentation = (line.trim().is_empty() && !self.is_for_file).then(|| line.to_owned());
        for (index, body) in bodies.into_iter().filter(|body| !body.is_empty()).enumerate() {
            // Where the statement starts a line, so does each of its branches.
            if let Some(indentation) = indentation.as_ref().filter(|_| index > 0) {
                sketch.push('\n');
                sketch.push_str(indentation);
            }
            for statement in body {
                self.forget(statement, scope, taint, sketch)?;
            }
        }
        Ok(())
    }

    fn forget_target(&mut self, target: &Target, scope: Scope, taint: &Taint) -> Result<()> {
        match target {
            Target::Tuple(targets) => {
                for target in targets {
                    self.forget_target(target, scope, taint)?;
                }
                Ok(())
            }
            Target::Attribute(name, _) if self.frames.get(name).is_none() => Ok(()),
            Target::Name(_) | Target::Imports(_) if scope == Scope::Own => Ok(()),
            _ => self.assign(target, taint.apply_to(Object::None)),
        }
    }
}

/// Whether the statement holds a `break` or `continue` of the loop around it.
fn may_leave_loop(statement: &Statement) -> bool {
    match &statement.action {
        Action::Break | Action::Continue => true,
        Action::If { branches, otherwise } => {
            branches.iter().flat_map(|(_, body)| body).chain(otherwise).any(may_leave_loop)
        }
        Action::With(_, body) => body.iter().any(may_leave_loop),
        _ => false,
    }
}
