//! What stands between a collector's bars.

use super::Compiler;
use crate::diagnostic::Diagnostic;
use crate::puppet::data::{Flow, Val, fail};
use crate::puppet::syntax::ast::{Expr, Kind, Operator};
use crate::value::Text;

/// Its values are those that the variables in it had when the collector was reached.
pub enum Query {
    Everything,
    Both(Box<Query>, Box<Query>),
    Either(Box<Query>, Box<Query>),
    Tagged(Val),
    Equal(Text, Val),
    Unequal(Text, Val),
}

impl Query {
    /// `attribute` also gives the `title`.
    pub fn matches(
        &self,
        attribute: &dyn Fn(&str) -> Val,
        has_tag: &dyn Fn(&str) -> bool,
    ) -> Flow<bool> {
        let matches = |query: &Query| query.matches(attribute, has_tag);
        match self {
            Self::Everything => Ok(true),
            Self::Both(left, right) => match matches(left) {
                Ok(false) => Ok(false),
                left => Ok(matches(right)? && left?),
            },
            Self::Either(left, right) => match matches(left) {
                Ok(true) => Ok(true),
                left => Ok(matches(right)? || left?),
            },
            Self::Tagged(tags) => Ok(tags
                .wholly_known()?
                .items()
                .iter()
                .any(|tag| has_tag(&tag.to_string().to_lowercase()))),
            Self::Equal(name, wanted) => {
                let value = attribute(name);
                let mut verdicts = value.items().iter().map(|item| item.equals(wanted));
                verdicts.find(|verdict| !matches!(verdict, Ok(false))).unwrap_or(Ok(false))
            }
            Self::Unequal(name, wanted) => Ok(!attribute(name).equals(wanted)?),
        }
    }
}

impl Compiler<'_> {
    pub fn query(&mut self, expr: Option<&Expr>) -> Flow<Query> {
        let Some(expr) = expr else { return Ok(Query::Everything) };
        let refusal =
            || Diagnostic::at(expr.at, "a query has only ==, !=, and, or and parentheses");
        let Kind::Binary(operator, left, right) = &expr.kind else { return Err(refusal().into()) };
        Ok(match operator {
            Operator::And => {
                Query::Both(self.query(Some(left))?.into(), self.query(Some(right))?.into())
            }
            Operator::Or => {
                Query::Either(self.query(Some(left))?.into(), self.query(Some(right))?.into())
            }
            Operator::Equal | Operator::Unequal => {
                if matches!(
                    right.kind,
                    Kind::Array(_) | Kind::Hash(_) | Kind::Regex(_) | Kind::Call(_)
                ) {
                    return fail(
                        "a query compares with a string, a number, a boolean, undef or a variable",
                    );
                }
                let name = Text::from(self.eval(left)?.to_string());
                let value = self.eval(right)?;
                match operator {
                    Operator::Equal if name == "tag" => Query::Tagged(value),
                    Operator::Equal => Query::Equal(name, value),
                    _ => Query::Unequal(name, value),
                }
            }
            _ => return Err(refusal().into()),
        })
    }
}
