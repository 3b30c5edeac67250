//! What Ruby makes of a value: its truth, its text, its order, and regular expressions. Hiera and
//! Puppet are written in Ruby, so their answers follow these rules. The reference is Ruby 3.1.

mod compare;
mod dump;
mod print;
mod regexp;

pub use compare::{as_string, compare};
pub use dump::{to_json, to_pretty_json, to_yaml};
pub use print::{
    SENSITIVE_INSPECTED, SENSITIVE_TEXT, float_to_s, inspect_string, to_s, write_to_s,
};
pub use regexp::{Match, Regexp, cached_regex};

use crate::value::{Kind, Value};

/// Only `nil` and `false` are false in Ruby. Zero and empty strings, arrays and hashes are true.
pub fn is_truthy(value: &Value) -> bool {
    !matches!(value.kind, Kind::Null | Kind::Bool(false))
}
