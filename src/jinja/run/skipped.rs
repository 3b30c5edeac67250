//! A branch or loop that depends on an unknown is left out. That is reported, and all that it might
//! have set or changed becomes unknown.

use super::super::omissions::MARK;
use super::super::syntax::{Action, Expr, Statement, Target};
use super::super::taint::Taint;
use super::super::{Error, Object, Result};
use super::changes::Changes;
use super::{Flow, Run};

/// Whether the names that a body sets are seen after it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Scope {
    Shared,
    Own,
}

impl Run<'_> {
    /// Goes on past a statement that met `error`, if that is one to go on past.
    pub(super) fn skip(&mut self, statement: &Statement, error: Error) -> Result<Flow> {
        let taint = Taint::of(&error).ok_or_else(|| error.clone())?;
        // Whether the rest of the loop runs is unknown too, so the loop is left out as a whole.
        if may_leave_loop(statement) {
            return Err(error);
        }
        self.steering.raise_to(&taint);
        self.gaps.note_gap(statement.origin, error);
        self.print_sole()?;
        Changes::new(self, &taint).of_statement(statement);
        let mut sketch = self.sink.output.open_line().to_owned();
        self.forget(statement, Scope::Shared, &taint, &mut sketch)?;
        self.sink.output.mark(statement.origin);
        let before = self.sink.output.position();
        self.sink.output.stand_in_for(&sketch, &taint);
        self.sink.pieces += usize::from(self.sink.output.position() != before);
        Ok(Flow::Next)
    }

    /// For a part of an expression that is not evaluated, since the test before it met `error`.
    pub(super) fn leave_out(&mut self, expr: &Expr, error: &Error) {
        if let Some(taint) = Taint::of(error) {
            Changes::new(self, &taint).of_expression(expr);
        }
    }

    /// Makes the names that the statement sets unknown, and gathers, roughly, the text that the statement could print.
    fn forget(
        &mut self,
        statement: &Statement,
        scope: Scope,
        taint: &Taint,
        printed: &mut String,
    ) -> Result<()> {
        let (bodies, scope): (Vec<&[Statement]>, _) = match &statement.action {
            Action::If { branches, otherwise } => (
                branches
                    .iter()
                    .map(|(_, body)| body)
                    .chain([otherwise])
                    .map(Vec::as_slice)
                    .collect(),
                scope,
            ),
            Action::For(definition) => (vec![&definition.body, &definition.otherwise], Scope::Own),
            Action::With(_, body) => (vec![body], Scope::Own),
            Action::Text(text) => {
                printed.push_str(text);
                return Ok(());
            }
            Action::Print(_) | Action::Include { .. } | Action::Block(..) => {
                printed.push(MARK);
                return Ok(());
            }
            Action::Set(target, _) => return self.forget_target(target, scope, taint),
            _ => return Ok(()),
        };
        let line = printed.rsplit('\n').next().unwrap_or_default();
        let indentation = line.trim().is_empty().then(|| line.to_owned());
        for (index, body) in bodies.into_iter().filter(|body| !body.is_empty()).enumerate() {
            // Where the statement starts a line, so does each of its branches.
            if let Some(indentation) = indentation.as_ref().filter(|_| index > 0) {
                printed.push('\n');
                printed.push_str(indentation);
            }
            for statement in body {
                self.forget(statement, scope, taint, printed)?;
            }
        }
        Ok(())
    }

    fn forget_target(&mut self, target: &Target, scope: Scope, taint: &Taint) -> Result<()> {
        match target {
            Target::Tuple(targets) => {
                targets.iter().try_for_each(|target| self.forget_target(target, scope, taint))
            }
            Target::Attribute(name, _) if self.frames.get(name).is_none() => Ok(()),
            Target::Name(_) | Target::Imports(_) if scope == Scope::Own => Ok(()),
            _ => self.assign(target, taint.apply_to(Object::None)),
        }
    }
}

/// Whether it holds a `break` or `continue` of the loop around it.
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
