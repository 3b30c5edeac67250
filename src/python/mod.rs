//! Python's rules for values, for all the code that imitates Ansible, Salt or Jinja: truth,
//! equality, printing, and the escapes and methods of strings.
//!
//! Each rule is written for a [`Scalar`]. This module applies it to a finished [`Value`], and
//! `jinja` to the objects of a running template. Two rules lie further down, because the readers
//! and writers of data need them too: `value::float_text`, and `format::yaml::python::same_key`.

mod escapes;
mod print;
mod scalar;
pub mod strings;

use std::borrow::Cow;

pub use escapes::{control_letter, unescape};
pub use print::{Unprintable, Writer, text, try_text, write_dict, write_items};
pub use scalar::Scalar;

use crate::value::{Kind, Value};

/// What `if value:` decides. It looks inside a secret, and takes what is unknown to be true.
pub fn is_true(value: &Value) -> bool {
    match &value.exposed().kind {
        Kind::List(items) => !items.is_empty(),
        Kind::Map(map) => !map.is_empty(),
        other => Scalar::of(other).is_none_or(Scalar::is_true),
    }
}

/// Python's `==`, for which `1`, `1.0` and `true` are equal.
pub fn equal(left: &Value, right: &Value) -> bool {
    match (&left.exposed().kind, &right.exposed().kind) {
        (Kind::List(left), Kind::List(right)) => {
            left.len() == right.len() && left.iter().zip(right.iter()).all(|(a, b)| equal(a, b))
        }
        (Kind::Map(left), Kind::Map(right)) => {
            let is_in_right = |(key, value)| right.get(key).is_some_and(|it| equal(value, it));
            left.len() == right.len() && left.iter().all(is_in_right)
        }
        // Two values that nobody knows need not be the same.
        (Kind::Unknown(_), _) => false,
        (left_kind, right_kind) => match Scalar::of(left_kind).zip(Scalar::of(right_kind)) {
            Some((left, right)) => left.equals(right),
            None => left == right,
        },
    }
}

/// What a `for` loop visits: a list's items, a dictionary's keys or a string's letters. An unknown
/// value has no members. The result is `None` for a value that Python cannot loop over.
pub fn members(value: &Value) -> Option<Cow<'_, [Value]>> {
    Some(match &value.kind {
        Kind::List(items) => Cow::Borrowed(items),
        Kind::Map(map) => map.iter().map(|(key, value)| key.to_value(value.origin)).collect(),
        Kind::Str(text) => {
            text.chars().map(|letter| Value::text(letter.to_string(), value.origin)).collect()
        }
        Kind::Unknown(_) => Cow::Borrowed(&[]),
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::format::yaml::{self, python::PyYaml};
    use crate::value::Source;

    fn value(text: &str) -> Value {
        yaml::parse(text.as_bytes(), Source::BUILT_IN, &PyYaml).unwrap()
    }

    #[test]
    fn only_what_is_empty_or_zero_is_false() {
        for text in ["~", "false", "0", "0.0", "''", "[]", "{}"] {
            assert!(!is_true(&value(text)), "{text}");
        }
        for text in ["'0'", ".nan", "[~]", "2001-02-03", "99999999999999999999"] {
            assert!(is_true(&value(text)), "{text}");
        }
    }

    #[test]
    fn numbers_are_equal_across_their_types() {
        assert!(equal(&value("{a: [1, 0]}"), &value("{a: [1.0, false]}")));
        assert!(!equal(&value("1"), &value("'1'")));
        assert!(!equal(&value(".nan"), &value(".nan")));
    }

    #[test]
    fn a_string_is_quoted_only_inside_a_collection() {
        assert_eq!(text(&value("it's")), "it's");
        assert_eq!(
            text(&value(r#"{1: [~, yes, 1.0e+16, -.inf], "it's": "a\n\x01", d: 2001-02-03}"#)),
            r#"{1: [None, True, 1e+16, -inf], "it's": 'a\n\x01', 'd': datetime.date(2001, 2, 3)}"#
        );
    }
}
