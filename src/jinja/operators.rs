//! Python's arithmetic, comparison and membership.

use std::cmp::Ordering;

use super::object::HUGE_INTEGER;
use super::syntax::{Comparison, Operator};
use super::{Error, List, Object, Result, budget, fail, stdlib};
use crate::value::Kind;

pub fn apply(operator: Operator, left: &Object, right: &Object) -> Result<Object> {
    use Object::{Bool, Float, Int, Str};
    if operator == Operator::Concatenate {
        return joined(&left.text()?, &right.text()?);
    }
    match (operator, left.open()?, right.open()?) {
        (Operator::Modulo, Str(format), _) => stdlib::percent(format, right),
        (_, a @ (Int(_) | Bool(_)), b @ (Int(_) | Bool(_))) => {
            on_integers(operator, a.int()?, b.int()?)
        }
        (_, a @ (Int(_) | Bool(_) | Float(_)), b @ (Int(_) | Bool(_) | Float(_))) => {
            on_floats(operator, a.float()?, b.float()?)
        }
        (Operator::Add, Str(a), Str(b)) => joined(a, b),
        (Operator::Add | Operator::Multiply, Object::List(list), _)
        | (Operator::Add | Operator::Multiply, _, Object::List(list))
            if list.is_range() =>
        {
            fail("this operator does not take a range")
        }
        (Operator::Add, Object::List(a), Object::List(b)) if a.has_type_of(b) => {
            Ok(Object::List(List::new(a.shape(), [a.to_vec(), b.to_vec()].concat())))
        }
        (Operator::Multiply, part @ (Str(_) | Object::List(_)), count @ (Int(_) | Bool(_)))
        | (Operator::Multiply, count @ (Int(_) | Bool(_)), part @ (Str(_) | Object::List(_))) => {
            repeated(part, count.int()?)
        }
        (_, Object::Undefined(missing), _) | (_, _, Object::Undefined(missing)) => {
            Err(missing.error())
        }
        (Operator::Subtract, Object::Time(_), Object::Time(_)) => {
            Err(Error::unknown("arithmetic on dates is not supported"))
        }
        (_, a, b) => {
            fail(format!("this operator does not take {} and {}", a.type_name(), b.type_name()))
        }
    }
}

fn joined(a: &str, b: &str) -> Result<Object> {
    budget::reserve(a.len() + b.len())?;
    Ok([a, b].concat().into())
}

fn repeated(part: &Object, count: i128) -> Result<Object> {
    let count = usize::try_from(count.max(0)).unwrap_or(usize::MAX);
    if let Object::List(list) = part {
        let length = list.len().saturating_mul(count);
        budget::reserve(length.saturating_mul(size_of::<Object>()))?;
        return Ok(Object::List(List::new(
            list.shape(),
            list.to_vec().into_iter().cycle().take(length).collect(),
        )));
    }
    Ok(stdlib::repeat(part.str()?, count)?.into())
}

fn on_integers(operator: Operator, a: i128, b: i128) -> Result<Object> {
    let result = match operator {
        Operator::Add => a.checked_add(b),
        Operator::Subtract => a.checked_sub(b),
        Operator::Multiply => a.checked_mul(b),
        // Python rounds a quotient down, and gives a remainder the sign of the divisor.
        Operator::FloorDivide if b != 0 => {
            a.checked_div(b).map(|whole| whole - i128::from(a % b != 0 && (a < 0) != (b < 0)))
        }
        Operator::Modulo if b != 0 => a
            .checked_rem(b)
            .map(|rest| if rest != 0 && (rest < 0) != (b < 0) { rest + b } else { rest }),
        Operator::Power if b >= 0 => u32::try_from(b).ok().and_then(|b| a.checked_pow(b)),
        _ => return on_floats(operator, a as f64, b as f64),
    };
    result.map(Object::Int).ok_or_else(|| Error::unknown(HUGE_INTEGER))
}

fn on_floats(operator: Operator, a: f64, b: f64) -> Result<Object> {
    let rest =
        if a % b != 0.0 && (a % b < 0.0) != (b < 0.0) { a % b + b } else { (a % b).copysign(b) };
    Ok(Object::Float(match operator {
        Operator::Divide | Operator::FloorDivide | Operator::Modulo if b == 0.0 => {
            return fail("division by zero");
        }
        Operator::Power if a == 0.0 && b < 0.0 => return fail("division by zero"),
        Operator::Power if a < 0.0 && b.fract() != 0.0 => {
            return Err(Error::unknown("complex numbers are not supported"));
        }
        Operator::Add | Operator::Concatenate => a + b,
        Operator::Subtract => a - b,
        Operator::Multiply => a * b,
        Operator::Divide => a / b,
        Operator::FloorDivide => ((a - rest) / b).round(),
        Operator::Modulo => rest,
        Operator::Power => a.powf(b),
    }))
}

pub fn negative(number: &Object) -> Result<Object> {
    match number.open()? {
        Object::Float(number) => Ok(Object::Float(-number)),
        other => on_integers(Operator::Subtract, 0, other.int()?),
    }
}

/// Whether the comparison is true of the two operands.
pub fn holds(comparison: Comparison, left: &Object, right: &Object) -> Result<bool> {
    Ok(match comparison {
        Comparison::Equal => equal(left, right)?,
        Comparison::NotEqual => !equal(left, right)?,
        Comparison::In => contains(right, left)?,
        Comparison::NotIn => !contains(right, left)?,
        Comparison::Less => order(left, right)?.is_some_and(Ordering::is_lt),
        Comparison::LessOrEqual => order(left, right)?.is_some_and(Ordering::is_le),
        Comparison::Greater => order(left, right)?.is_some_and(Ordering::is_gt),
        Comparison::GreaterOrEqual => order(left, right)?.is_some_and(Ordering::is_ge),
    })
}

/// Python's `==`: `1`, `1.0` and `True` are equal, a list and a tuple are not.
pub fn equal(left: &Object, right: &Object) -> Result<bool> {
    use Object::{Dict, Function, List, Namespace, Undefined};
    match (left.open()?, right.open()?) {
        (Undefined(_), Undefined(_)) => Ok(true),
        (Function(left), Function(right)) => Ok(left == right),
        (List(left), List(right)) if left.has_type_of(right) && left.len() == right.len() => {
            for (left, right) in left.to_vec().iter().zip(&right.to_vec()) {
                if !budget::nested(|| equal(left, right))? {
                    return Ok(false);
                }
            }
            Ok(true)
        }
        (Dict(left), Dict(right)) | (Namespace(left), Namespace(right))
            if left.len() == right.len() =>
        {
            for (key, value) in left.entries() {
                let Some(other) = right.get(&key) else { return Ok(false) };
                if !budget::nested(|| equal(&value, &other))? {
                    return Ok(false);
                }
            }
            Ok(true)
        }
        (left, right) => {
            let scalars = left.as_scalar().zip(right.as_scalar());
            Ok(scalars.is_some_and(|(left, right)| left.equals(right)))
        }
    }
}

/// Python's ordering, which fails for different types. A NaN counts as equal to every number.
pub fn compare(left: &Object, right: &Object) -> Result<Ordering> {
    Ok(order(left, right)?.unwrap_or(Ordering::Equal))
}

/// The order is `None` where a NaN decides it.
fn order(left: &Object, right: &Object) -> Result<Option<Ordering>> {
    let left = left.open()?;
    let right = right.open()?;
    if let Some((left, right)) = left.as_scalar().zip(right.as_scalar()) {
        let order = left.order(right);
        if order.is_some() || (left.is_number() && right.is_number()) {
            return Ok(order);
        }
    }
    match (left, right) {
        (Object::List(left), Object::List(right)) if left.has_type_of(right) => {
            budget::nested(|| order_of_lists(left, right))
        }
        (Object::Undefined(missing), _) | (_, Object::Undefined(missing)) => Err(missing.error()),
        _ => fail(format!("{} and {} cannot be compared", left.type_name(), right.type_name())),
    }
}

/// The first items that differ decide, and failing those the lengths.
fn order_of_lists(left: &List, right: &List) -> Result<Option<Ordering>> {
    for (left, right) in left.to_vec().iter().zip(&right.to_vec()) {
        if !equal(left, right)? {
            return order(left, right);
        }
    }
    Ok(Some(left.len().cmp(&right.len())))
}

/// Python's `needle in container`.
pub fn contains(container: &Object, needle: &Object) -> Result<bool> {
    match container.open()? {
        Object::Str(text) => {
            budget::steps(text.len() / 256)?;
            Ok(text.contains(needle.str()?))
        }
        Object::Dict(dict) => Ok(dict.get(&needle.key()?).is_some()),
        Object::List(list) => {
            budget::steps(list.len() / 16)?;
            // Every host may ask whether it is in a group of all hosts: that converts nothing.
            if let (Some(items), Object::Str(wanted)) = (list.base(), needle.open()?) {
                let decides = |kind: &Kind| !matches!(kind, Kind::Str(text) if text != wanted);
                match items.iter().find(|item| decides(&item.kind)) {
                    None => return Ok(false),
                    Some(item) if item.as_str().is_some() => return Ok(true),
                    Some(_) => {}
                }
            }
            Ok(index_of(&list.to_vec(), needle)?.is_some())
        }
        Object::Undefined(_) => Ok(false),
        other => Err(other.is_not("a list, a dictionary or a string")),
    }
}

pub fn index_of(items: &[Object], needle: &Object) -> Result<Option<usize>> {
    for (index, item) in items.iter().enumerate() {
        if equal(item, needle)? {
            return Ok(Some(index));
        }
    }
    Ok(None)
}

/// Sorts the items by their keys, and keeps equal ones in their order. It is a merge sort of our
/// own, because a comparison can fail and need not be consistent.
pub fn sorted<K>(
    mut keyed: Vec<(K, Object)>,
    order: &impl Fn(&K, &K) -> Result<Ordering>,
) -> Result<Vec<(K, Object)>> {
    if keyed.len() < 2 {
        return Ok(keyed);
    }
    budget::steps(keyed.len())?;
    let mut merged = Vec::with_capacity(keyed.len());
    let mut right = sorted(keyed.split_off(keyed.len() / 2), order)?.into_iter().peekable();
    for left in sorted(keyed, order)? {
        while let Some(next) = right.peek()
            && order(&next.0, &left.0)?.is_lt()
        {
            merged.extend(right.next());
        }
        merged.push(left);
    }
    merged.extend(right);
    Ok(merged)
}
