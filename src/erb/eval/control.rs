//! Statements, conditions, loops and `rescue`.

use super::Evaluator;
use crate::erb::methods;
use crate::erb::object::{Cause, Kind, Object};
use crate::erb::stop::{Exception, Flow, Jump, Stop, lacking};
use crate::erb::syntax::ast::{Case, Expr, Handler, Node};

impl Evaluator<'_> {
    /// The value of the last one.
    pub(super) fn statements(&mut self, statements: &[Expr]) -> Flow<Object> {
        let Some((last, others)) = statements.split_last() else { return Ok(Object::nil()) };
        for statement in others {
            let value = self.eval(statement)?;
            // Ruby that is run for no value, and that is not provided, is there for some effect.
            let is_lacking = value.as_opaque().is_some_and(
                |opaque| matches!(opaque.cause, Cause::Lacking(_, at) if at == statement.at),
            );
            if is_lacking && matches!(statement.node, Node::Call(_) | Node::Lacking(_)) {
                self.host.print(&value, statement.at)?;
            }
        }
        self.eval(last)
    }

    /// `and` goes on if the left side is true, and `or` if it is not.
    pub(super) fn either(&mut self, [left, right]: &[Expr; 2], goes_on_if: bool) -> Flow<Object> {
        let value = self.eval(left)?;
        match value.is_true() {
            Ok(is_true) if is_true == goes_on_if => self.eval(right),
            Ok(_) => Ok(value),
            Err(stop) => self.skip_branches(&[right], stop),
        }
    }

    /// Whether a condition holds. `unknown && false` and `unknown || true` are settled.
    fn holds(&mut self, test: &Expr) -> Flow<bool> {
        let (operands, settling) = match &test.node {
            Node::Sequence(inner) if inner.len() == 1 => {
                return self.nested(|it| it.holds(&inner[0]));
            }
            Node::And(operands) => (operands, false),
            Node::Or(operands) => (operands, true),
            _ => return self.eval(test)?.is_true(),
        };
        let [left, right] = &**operands;
        match self.nested(|it| it.holds(left)) {
            Ok(holds) if holds == settling => Ok(holds),
            Ok(_) => self.nested(|it| it.holds(right)),
            Err(Stop::Unknown(cause)) => {
                if self.is_harmless(right)? {
                    match self.nested(|it| it.holds(right)) {
                        Ok(holds) if holds == settling => return Ok(holds),
                        Ok(_) | Err(Stop::Unknown(_) | Stop::Raise(_)) => {}
                        Err(stop) => return Err(stop),
                    }
                }
                Err(Stop::Unknown(self.skip_branches(&[right], Stop::Unknown(cause))?))
            }
            Err(stop) => Err(stop),
        }
    }

    pub(super) fn conditional(&mut self, [test, then, otherwise]: &[Expr; 3]) -> Flow<Object> {
        match self.holds(test) {
            Ok(holds) => self.eval(if holds { then } else { otherwise }),
            Err(stop) => self.skip_branches(&[then, otherwise], stop),
        }
    }

    pub(super) fn case(&mut self, case: &Case, whole: &Expr) -> Flow<Object> {
        match self.chosen(case) {
            Ok(body) => self.eval(body),
            Err(stop) => self.skip_branches(&[whole], stop),
        }
    }

    fn chosen<'c>(&mut self, case: &'c Case) -> Flow<&'c Expr> {
        let subject = case.subject.as_ref().map(|subject| self.eval(subject)).transpose()?;
        for (patterns, body) in &case.choices {
            for written in patterns {
                for pattern in self.eval_all(std::slice::from_ref(written))? {
                    let fits = match &subject {
                        Some(subject) => methods::fits(self, &pattern, subject)?,
                        None => pattern.is_true()?,
                    };
                    if fits {
                        return Ok(body);
                    }
                }
            }
        }
        Ok(&case.otherwise)
    }

    /// `while`
    pub(super) fn repeat(&mut self, [test, body]: &[Expr; 2]) -> Flow<Object> {
        let cause = loop {
            match self.holds(test) {
                Ok(true) => {}
                Ok(false) => return Ok(Object::nil()),
                Err(stop) => break self.as_unknown(stop)?,
            }
            match self.eval(body) {
                Ok(_) | Err(Stop::Jump(Jump::Next, _)) => {}
                Err(Stop::Jump(Jump::Break, value)) => return Ok(value),
                Err(Stop::MaybeJump(Jump::Next | Jump::Break, cause)) => break cause,
                Err(stop) => return Err(stop),
            }
        };
        match self.skip(&[test, body], &cause)? {
            Some(Jump::Return) => Err(Stop::MaybeJump(Jump::Return, cause)),
            _ => Ok(cause),
        }
    }

    pub(super) fn rescue(
        &mut self,
        body: &Expr,
        handlers: &[Handler],
        whole: &Expr,
    ) -> Flow<Object> {
        let unknowns = self.unknowns;
        let result = self.eval(body);
        if self.unknowns > unknowns && !handlers.is_empty() {
            // What is unknown might have raised an exception, at any point of the body.
            let cause = match result {
                Ok(value) if value.as_opaque().is_some() => Stop::Unknown(value),
                Err(stop @ (Stop::Limit(_) | Stop::Fatal(_))) => return Err(stop),
                _ => Stop::Lacking("to know whether this raises an exception".to_owned()),
            };
            return self.skip_branches(&[whole], cause);
        }
        let Err(Stop::Raise(error)) = result else { return result };
        for handler in handlers {
            match self.catches(handler, &error) {
                Ok(true) => {
                    // Ruby words its own messages in another way.
                    let message =
                        (error.class == "RuntimeError").then(|| error.message.as_str().into());
                    let exception = Kind::Exception(error.class.clone(), message);
                    self.assign(&handler.target, Object::new(exception))?;
                    return self.eval(&handler.body);
                }
                Ok(false) => {}
                Err(stop) => return self.skip_branches(&[whole], stop),
            }
        }
        Err(Stop::Raise(error))
    }

    fn catches(&mut self, handler: &Handler, error: &Exception) -> Flow<bool> {
        let exception = Kind::Exception(error.class.clone(), None);
        for class in self.eval_all(&handler.classes)? {
            let Kind::Constant(class) = class.known()? else { return lacking("this rescue") };
            if methods::is_a(&exception, &class) {
                return Ok(true);
            }
        }
        Ok(handler.classes.is_empty())
    }
}
