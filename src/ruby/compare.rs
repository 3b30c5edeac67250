//! Ruby's `<=>`, by which `Array#sort` orders its items.

use std::cmp::Ordering;

use crate::value::{Kind, Tag, Value};

/// The result of comparing two values.
#[derive(Clone, Copy)]
pub struct Comparison {
    /// This is a total order, which agrees with Ruby wherever Ruby has an answer.
    pub order: Ordering,
    /// Ruby's `<=>` has an answer. Where it has none, `sort` fails.
    pub is_comparable: bool,
}

pub fn compare(a: &Value, b: &Value) -> Comparison {
    if let (Some(x), Some(y)) = (as_number(a), as_number(b)) {
        return Comparison { order: x.total_cmp(&y), is_comparable: true };
    }
    if let (Some(x), Some(y)) = (as_string(a), as_string(b)) {
        return Comparison { order: x.cmp(y), is_comparable: true };
    }
    if let (Some(x), Some(y)) = (a.as_list(), b.as_list()) {
        return compare_arrays(x, y);
    }
    // Values of different classes are ordered by class, only so that the order is total.
    let class =
        |value| (as_number(value).is_some(), as_string(value).is_some(), value.as_list().is_some());
    Comparison { order: class(a).cmp(&class(b)), is_comparable: a == b }
}

fn compare_arrays(left: &[Value], right: &[Value]) -> Comparison {
    let mut is_comparable = true;
    for (a, b) in left.iter().zip(right) {
        let items = compare(a, b);
        is_comparable &= items.is_comparable;
        if items.order.is_ne() {
            return Comparison { order: items.order, is_comparable };
        }
    }
    Comparison { order: left.len().cmp(&right.len()), is_comparable }
}

/// The text of a value that is a `String` to Ruby. A decrypted string is one, and a `Sensitive`
/// value is not.
pub fn as_string(value: &Value) -> Option<&str> {
    value.exposed().as_str().filter(|_| value.tag != Tag::Sensitive)
}

fn as_number(value: &Value) -> Option<f64> {
    match &value.kind {
        Kind::Int(number) => Some(*number as f64),
        Kind::Float(number) => Some(*number),
        Kind::BigInt(digits) => digits.parse().ok(),
        _ => None,
    }
}
