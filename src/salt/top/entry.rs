//! One entry of a top file: a target, and the list under it.

use super::TopFault;
use crate::diagnostic::Diagnostic;
use crate::python;
use crate::salt::target::{MATCHERS, Nodegroups, Target};
use crate::value::{Key, Kind, Origin, Text, Value};

pub struct TopEntry {
    /// The target as it is written.
    pub text: Text,
    pub origin: Origin,
    /// The value of `match:`, which says how to read the text.
    pub matcher: Text,
    /// The parsed target, or an error if Salt has no such matcher.
    pub target: Result<Target, Diagnostic>,
    /// The value of `order:`. A higher one is applied later.
    pub order: i64,
    /// The SLS names and globs in the list, each with its line.
    pub names: Vec<(Text, Origin)>,
    pub(super) ignores_missing: bool,
}

impl TopEntry {
    /// Reads an entry as `Pillar.merge_tops` does, with all that Python lets pass for a list.
    pub fn read(target: &Key, list: &Value, nodegroups: &Nodegroups) -> Result<Self, TopFault> {
        let mut entry = Self {
            text: target.as_str().map_or_else(|| target.text().as_ref().into(), Text::from),
            origin: list.origin,
            matcher: arcstr::literal!("compound"),
            target: Ok(Target::Nobody),
            order: 0,
            names: Vec::new(),
            ignores_missing: false,
        };
        let no_list = || {
            TopFault::void(
                list.origin,
                format!("the target {target} has {}, not a list", list.type_name()),
            )
        };
        for item in python::members(list).ok_or_else(no_list)?.iter() {
            if let Kind::Str(name) = &item.kind {
                entry.names.push((name.clone(), item.origin));
            }
            if let Some(matcher) = item.get("match") {
                entry.matcher = python::text(matcher).as_ref().into();
            }
            if let Some(order) = item.get("order") {
                let no_number = || {
                    TopFault::void(
                        order.origin,
                        format!("order is {}, not a number", order.type_name()),
                    )
                };
                entry.order = order_of(order).ok_or_else(no_number)?;
            }
            entry.ignores_missing |= item.get("ignore_missing").is_some_and(python::is_true);
        }
        entry.target = match Target::of_matcher(&entry.matcher, &entry.text, ":", nodegroups) {
            Some(_) if target.as_str().is_none() => Ok(Target::Nobody),
            Some(target) => Ok(target),
            None => {
                Err(Diagnostic::at(list.origin, format!("there is no matcher {}", entry.matcher))
                    .suggesting(&entry.matcher, MATCHERS.iter().copied()))
            }
        };
        Ok(entry)
    }

    /// The same target as a compound expression, if one can say it.
    pub fn pattern(&self) -> Option<String> {
        let engine = match self.matcher.as_str() {
            "compound" => return Some(self.text.to_string()),
            "glob" => "",
            "pcre" => "E@",
            "list" => "L@",
            "grain" => "G@",
            "grain_pcre" => "P@",
            "pillar" => "I@",
            "pillar_pcre" => "J@",
            "ipcidr" => "S@",
            "nodegroup" => "N@",
            _ => return None,
        };
        (!self.text.contains(char::is_whitespace)).then(|| format!("{engine}{}", self.text))
    }
}

/// Python's `int`, with 0 for text that is no number. The result is `None` where `int` refuses the
/// type.
fn order_of(order: &Value) -> Option<i64> {
    match &order.kind {
        Kind::Int(number) => Some(*number),
        Kind::Bool(flag) => Some((*flag).into()),
        Kind::Float(number) => Some(*number as i64),
        Kind::BigInt(digits) => Some(if digits.starts_with('-') { i64::MIN } else { i64::MAX }),
        Kind::Str(text) => Some(text.trim().parse().unwrap_or(0)),
        Kind::Null | Kind::List(_) | Kind::Map(_) => None,
        _ => Some(0),
    }
}
