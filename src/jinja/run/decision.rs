//! A condition with three answers. `and` and `or` are decided where their known parts settle them.

use super::Interpreter;
use crate::jinja::syntax::{Action, Expr, Node, Statement};
use crate::jinja::{Error, Object, Result, Template, fail};

/// What a condition gives, if that is known.
#[derive(Clone, Copy)]
pub struct Decision {
    pub holds: bool,
    /// Whether its value is true or false itself, and no other value that counts as one of them.
    pub is_boolean: bool,
}

impl Interpreter<'_> {
    /// Decides the template `{{ condition }}`.
    pub fn decision_of(mut self, template: &Template) -> Result<Decision> {
        match template.body.as_slice() {
            [Statement { action: Action::Print(expr), .. }] => self.decide(expr),
            _ => fail("a condition must be one expression"),
        }
    }

    fn decide(&mut self, expr: &Expr) -> Result<Decision> {
        match &*expr.node {
            Node::And(left, right) => self.decide_pair(left, right, false),
            Node::Or(left, right) => self.decide_pair(left, right, true),
            Node::Not(operand) => {
                Ok(Decision { holds: !self.decide(operand)?.holds, is_boolean: true })
            }
            _ => {
                let value = self.fetched(expr)?;
                let holds = value.is_true().map_err(|error| error.or_at(expr.origin))?;
                Ok(Decision { holds, is_boolean: matches!(value.open()?, Object::Bool(_)) })
            }
        }
    }

    /// Decides `and` or `or`. `settling` is the truth with which one side decides the whole.
    fn decide_pair(&mut self, left: &Expr, right: &Expr, settling: bool) -> Result<Decision> {
        match crate::jinja::nested(|| self.decide(left)) {
            Ok(decision) if decision.holds == settling => Ok(decision),
            Ok(_) => self.decide(right),
            Err(unknown @ (Error::Unknown(_) | Error::Encrypted)) => match self.decide(right) {
                Ok(decision) if decision.holds == settling => {
                    Ok(Decision { holds: settling, is_boolean: true })
                }
                _ => Err(unknown),
            },
            Err(error) => Err(error),
        }
    }
}
