//! Jinja's own tests.

use crate::jinja::stdlib::strings;
use crate::jinja::syntax::{Comparison, Operator};
use crate::jinja::{Args, Error, Host, Object, Result, access, equal, operators};

/// Applies Jinja's own test of this name, if there is one, whatever the host has.
pub fn test(
    host: &mut dyn Host,
    name: &str,
    subject: &Object,
    args: &Args,
) -> Option<Result<bool>> {
    let other = || args.bind(["other"])?[0].required();
    let is =
        |has_type: fn(&Object) -> bool| Ok(!subject.is_undefined()? && has_type(subject.open()?));
    let compared = |comparison| operators::holds(comparison, subject, other()?);
    let has_remainder = |divisor: &Object, rest| {
        equal(&operators::apply(Operator::Modulo, subject, divisor)?, &Object::Int(rest))
    };
    Some(match name {
        "defined" => subject.is_undefined().map(|is_undefined| !is_undefined),
        "undefined" => subject.is_undefined(),
        "none" => {
            subject.is_undefined().and_then(|is_undefined| Ok(!is_undefined && subject.is_none()?))
        }
        "boolean" => is(|value| matches!(value, Object::Bool(_))),
        "true" => is(|value| matches!(value, Object::Bool(true))),
        "false" => is(|value| matches!(value, Object::Bool(false))),
        "integer" => is(|value| matches!(value, Object::Int(_))),
        "float" => is(|value| matches!(value, Object::Float(_))),
        "number" => {
            is(|value| matches!(value, Object::Int(_) | Object::Float(_) | Object::Bool(_)))
        }
        "string" => is(|value| matches!(value, Object::Str(_))),
        "mapping" => is(|value| matches!(value, Object::Dict(_))),
        "callable" => is(|value| matches!(value, Object::Function(_) | Object::Callable(_))),
        "sequence" => {
            is(|value| matches!(value, Object::Str(_) | Object::List(_) | Object::Dict(_)))
        }
        "iterable" => subject.open().map(|value| {
            matches!(
                value,
                Object::Str(_) | Object::List(_) | Object::Dict(_) | Object::Undefined(_)
            )
        }),
        "lower" | "upper" => subject
            .text()
            .and_then(|text| strings::method(&text, &format!("is{name}"), args)?.is_true()),
        "odd" => has_remainder(&Object::Int(2), 1),
        "even" => has_remainder(&Object::Int(2), 0),
        "divisibleby" => {
            args.bind(["num"]).and_then(|[divisor]| has_remainder(divisor.required()?, 0))
        }
        "eq" | "==" | "equalto" => compared(Comparison::Equal),
        "ne" | "!=" => compared(Comparison::NotEqual),
        "lt" | "<" | "lessthan" => compared(Comparison::Less),
        "le" | "<=" => compared(Comparison::LessOrEqual),
        "gt" | ">" | "greaterthan" => compared(Comparison::Greater),
        "ge" | ">=" => compared(Comparison::GreaterOrEqual),
        "in" => args
            .bind(["seq"])
            .and_then(|[container]| access::has_member(host, container.required()?, subject)),
        "sameas" => other().and_then(|other| is_same(subject, other)),
        "escaped" | "filter" | "test" => {
            Err(Error::unknown(format!("the test {name} is not supported")))
        }
        _ => return None,
    })
}

/// Python's `is`. Only `None`, booleans and small integers are sure to be one object when they are
/// equal.
fn is_same(a: &Object, b: &Object) -> Result<bool> {
    if a.is_undefined()?
        || b.is_undefined()?
        || a.open()?.type_name() != b.open()?.type_name()
        || !equal(a, b)?
    {
        return Ok(false);
    }
    match a.open()? {
        Object::None | Object::Bool(_) | Object::Int(-5..=256) => Ok(true),
        _ => Err(Error::unknown("whether two equal values are one object is up to Python")),
    }
}
