//! Binary operators.

use std::cmp::Ordering;
use std::sync::Arc;

use indexmap::IndexSet;

use super::Compiler;
use crate::puppet::data::{Flow, Stop, Val, fail, pair_up};
use crate::puppet::syntax::Number;
use crate::puppet::syntax::ast::{Expr, Operator};
use crate::ruby::Regexp;

impl Compiler<'_> {
    pub(super) fn binary(&mut self, operator: Operator, left: &Expr, right: &Expr) -> Flow<Val> {
        use Operator::*;
        let at = left.at;
        let left = self.eval(left)?;
        if matches!(operator, And | Or) && left.is_true()? == (operator == Or) {
            return Ok(Val::Bool(operator == Or));
        }
        let right = self.eval(right)?;
        if matches!(operator, Equal | Unequal | In | Match | Mismatch | Subtract) {
            self.budget.read(&left)?;
            self.budget.read(&right)?;
        }
        Ok(Val::Bool(match operator {
            And | Or => right.is_true()?,
            Equal | Unequal => left.equals(&right)? == (operator == Equal),
            Less | LessOrEqual | Greater | GreaterOrEqual => is_ordered(operator, &left, &right)?,
            Match | Mismatch => {
                // A type that is not on disk is no gap until something is decided by it.
                if let Val::Unknown(cause) = &right {
                    self.gap(at, format!("this match depends on {}", cause.reason));
                }
                self.matches(&left, &right)? == (operator == Match)
            }
            In => self.is_in(&left, &right)?,
            Add | Subtract | Multiply | Divide | Modulo | ShiftLeft | ShiftRight => {
                if !matches!(left.known()?, Val::Array(_) | Val::Hash(_)) {
                    self.note_coercion(&left, at)?;
                    self.note_coercion(&right, at)?;
                }
                return calculate(operator, left.known()?, &right);
            }
        }))
    }

    fn matches(&mut self, subject: &Val, pattern: &Val) -> Flow<bool> {
        let pattern = match pattern.known()? {
            Val::Type(of_type) => return of_type.decides(subject),
            Val::Regex(pattern) => pattern.clone(),
            Val::Str(source) => Arc::new(Regexp::new(source)),
            other => {
                return fail(format!(
                    "=~ takes a regular expression, a string or a type, not {}",
                    other.describe()
                ));
            }
        };
        if !matches!(subject, Val::Str(_) | Val::Unknown(_)) {
            return fail(format!(
                "only a string can match a regular expression, not {}",
                subject.describe()
            ));
        }
        self.match_capturing(subject, &pattern)
    }

    /// Sets `$0`, `$1` and so on. What is no string does not match.
    pub(super) fn match_capturing(&mut self, subject: &Val, pattern: &Regexp) -> Flow<bool> {
        match subject {
            Val::Unknown(unknown) => {
                self.capture(vec![unknown.clone().anything()]);
                Err(Stop::Unknown(unknown.clone()))
            }
            Val::Str(text) => {
                let Some(found) = pattern.find(text, 0)? else { return Ok(false) };
                let group = |group: Option<_>| group.map_or(Val::Undef, Val::Str);
                self.capture(found.groups.into_iter().map(group).collect());
                Ok(true)
            }
            _ => Ok(false),
        }
    }

    fn is_in(&mut self, wanted: &Val, holder: &Val) -> Flow<bool> {
        if super::access::entry(holder, wanted).is_some_and(|entry| entry.is_ok()) {
            return Ok(true);
        }
        let items: Vec<&Val> = match (wanted.known()?, holder.known()?) {
            (Val::Str(part), Val::Str(text)) => {
                return Ok(text.to_lowercase().contains(&part.to_lowercase()));
            }
            (Val::Regex(_), Val::Str(_)) => vec![holder],
            (_, Val::Array(items)) => items.iter().collect(),
            (_, Val::Hash(entries)) => entries.keys().collect(),
            _ => return Ok(false),
        };
        let mut verdict = Ok(false);
        for item in items {
            let is_it = match wanted {
                Val::Regex(pattern) => self.match_capturing(item, pattern),
                Val::Type(of_type) => of_type.decides(item),
                _ => item.equals(wanted),
            };
            match is_it {
                Ok(true) => return Ok(true),
                other => verdict = verdict.and(other),
            }
        }
        verdict
    }
}

fn is_ordered(operator: Operator, left: &Val, right: &Val) -> Flow<bool> {
    let order = match (left, right) {
        (Val::Type(a), Val::Type(b)) => match (b.accepts_type(a), a.accepts_type(b)) {
            (true, true) => Ordering::Equal,
            (true, false) => Ordering::Less,
            (false, true) => Ordering::Greater,
            (false, false) => return Ok(false),
        },
        _ => left.compare(right)?,
    };
    Ok(match operator {
        Operator::Less => order.is_lt(),
        Operator::LessOrEqual => order.is_le(),
        Operator::Greater => order.is_gt(),
        _ => order.is_ge(),
    })
}

fn calculate(operator: Operator, left: &Val, right: &Val) -> Flow<Val> {
    match (operator, left) {
        (Operator::ShiftLeft, Val::Array(items)) => {
            Ok(items.iter().chain([right]).cloned().collect())
        }
        (Operator::Add, Val::Array(items)) => {
            Ok(items.iter().cloned().chain(right.known_or_hidden()?.unfolded()).collect())
        }
        (Operator::Subtract, Val::Array(items)) => {
            let dropped: IndexSet<Val> =
                left.wholly_known().and(right.wholly_known())?.unfolded().into_iter().collect();
            Ok(items.iter().filter(|item| !dropped.contains(*item)).cloned().collect())
        }
        (Operator::Add, Val::Hash(entries)) => {
            let mut sum = (**entries).clone();
            match right.known()? {
                Val::Hash(more) => {
                    sum.extend(more.iter().map(|(key, value)| (key.clone(), value.clone())));
                }
                Val::Array(items) => sum.extend(pair_up(items)?),
                other => return fail(format!("{} cannot be added to a hash", other.describe())),
            }
            Ok(Val::hash(sum))
        }
        (Operator::Subtract, Val::Hash(entries)) => {
            let dropped: IndexSet<&Val> = match right {
                Val::Hash(other) => other.keys().collect(),
                _ => right.wholly_known()?.items().iter().collect(),
            };
            Ok(entries
                .iter()
                .filter(|(key, _)| !dropped.contains(key))
                .map(|it| (it.0.clone(), it.1.clone()))
                .collect())
        }
        _ => arithmetic(operator, right.known().and(left.to_number())?, right.to_number()?),
    }
}

fn arithmetic(operator: Operator, left: Number, right: Number) -> Flow<Val> {
    use Operator::*;
    if matches!(operator, Divide | Modulo) && right.as_float() == 0.0 {
        return fail("division by zero");
    }
    let result = match (left, right) {
        (Number::Int(a), Number::Int(b)) => integers(operator, a.into(), b.into()).map(Val::Int),
        _ => {
            let a = left.as_float();
            let b = right.as_float();
            let result = match operator {
                Add => a + b,
                Subtract => a - b,
                Multiply => a * b,
                Divide => a / b,
                _ => return fail("%, << and >> take integers, not floats"),
            };
            result.is_finite().then_some(Val::Float(result))
        }
    };
    result.map_or_else(|| fail("the result is too large a number"), Ok)
}

/// Division rounds down, as in Ruby.
fn integers(operator: Operator, a: i128, b: i128) -> Option<i64> {
    let quotient = || a.div_euclid(b) - i128::from(b < 0 && a.rem_euclid(b) != 0);
    let shifted = |by: i128| if by < 0 { a >> (-by).min(127) } else { a << by.min(64) };
    let result = match operator {
        Operator::Add => a + b,
        Operator::Subtract => a - b,
        Operator::Multiply => a * b,
        Operator::Divide => quotient(),
        Operator::Modulo => a - quotient() * b,
        Operator::ShiftLeft => shifted(b),
        _ => shifted(-b),
    };
    result.try_into().ok()
}
