//! Functions on arrays and hashes that take no lambda.

use super::{Args, Function, MANY, compiling, shape, whole};
use crate::hiera::{DottedKey, Engine, KeyStep};
use crate::puppet::data::{Flow, Stop, Val, fail, flatten};
use crate::puppet::eval::{Compiler, entry};

pub const ALL: &[Function] = &[
    shape("length", 1..=1, length),
    shape("size", 1..=1, length),
    shape("empty", 1..=1, |args| match args.get(0).unwrapped() {
        Val::Undef => Ok(Val::Bool(true)),
        Val::Int(_) | Val::Float(_) => Ok(Val::Bool(false)),
        Val::Str(text) => Ok(Val::Bool(text.is_empty())),
        secret if secret.is_filled_secret() => Ok(Val::Bool(false)),
        other => Ok(Val::Bool(other.known().and_then(|_| length(args))? == Val::Int(0))),
    }),
    shape("keys", 1..=1, |args| Ok(args.hash(0)?.keys().cloned().collect())),
    shape("values", 1..=1, |args| Ok(args.hash(0)?.values().cloned().collect())),
    shape("flatten", 0..=MANY, |args| {
        args.values.iter().try_for_each(|value| value.known_or_hidden().map(drop))?;
        Ok(flatten(&args.values).into())
    }),
    whole("join", 1..=2, |args| Ok(Val::text(joined(args.array(0)?, args.text_or(1, "")?)?))),
    compiling("dig", 1..=MANY, |it, args| dig(it, args.get(0), args.from(1), args)),
    compiling("get", 2..=3, |it, args| match args.text(1)?.as_str() {
        "" => navigate(it, args.get(0), &[], args.get(2), args),
        path => navigate(it, args.get(0), &steps(&format!("x.{path}"))?.1, args.get(2), args),
    }),
    compiling("getvar", 1..=2, |it, args| {
        let (name, path) = steps(args.text(0)?)?;
        let value = it.variable(&name, args.at)?.unwrap_or_default();
        navigate(it, &value, &path, args.get(1), args)
    }),
];

fn length(args: &Args) -> Flow<Val> {
    match args.get(0) {
        Val::Str(text) => Ok(Val::count(text.chars().count())),
        Val::Array(items) => Ok(Val::count(items.len())),
        Val::Hash(entries) => Ok(Val::count(entries.len())),
        _ => args.wrong(0, "a string, an array or a hash"),
    }
}

/// Ruby's `Array#join`.
pub fn joined(items: &[Val], separator: &str) -> Flow<String> {
    super::text::require_room(items.len().saturating_mul(separator.len()))?;
    let part = |item: &Val| {
        item.as_array().map_or_else(|| Ok(item.ruby_text()), |inner| joined(inner, separator))
    };
    Ok(items.iter().map(part).collect::<Flow<Vec<_>>>()?.join(separator))
}

/// The first segment of `a.b."c.d".0`, and the others as keys.
pub fn steps(dotted: &str) -> Flow<(String, Vec<Val>)> {
    let key = DottedKey::parse(dotted, Engine::Puppet)?;
    let step = |step: &KeyStep| match step {
        KeyStep::Word(word) => Val::text(word),
        KeyStep::Number(number) => Val::Int(*number),
    };
    Ok((key.root.to_string(), key.steps.iter().map(step).collect()))
}

/// A block takes the place of an error; what it gets here is the message alone.
fn navigate(
    compiler: &mut Compiler,
    value: &Val,
    path: &[Val],
    default: &Val,
    args: &Args,
) -> Flow<Val> {
    match dig(compiler, value, path, args) {
        Ok(Val::Undef) => Ok(default.clone()),
        Err(Stop::Error(error)) if args.lambda.is_some() && error.is_failure() => {
            compiler.yield_to(args, vec![Val::text(error.message)])
        }
        other => other,
    }
}

pub fn dig(compiler: &mut Compiler, value: &Val, path: &[Val], args: &Args) -> Flow<Val> {
    let mut value = value.clone();
    for key in path {
        value = match (entry(&value, key.wholly_known()?), &value, key) {
            (_, Val::Undef, _) | (_, _, Val::Undef) => return Ok(Val::Undef),
            (Some(found), ..) => found.unwrap_or_else(|fact| compiler.unknown_fact(&fact, args.at)),
            (_, Val::Hash(_), _) => Val::Undef,
            (_, Val::Array(items), Val::Int(index)) => {
                let index = if *index < 0 { index + items.len() as i64 } else { *index };
                usize::try_from(index)
                    .ok()
                    .and_then(|index| items.get(index))
                    .cloned()
                    .unwrap_or_default()
            }
            _ => {
                return fail(format!(
                    "{} cannot look for {} in {}",
                    args.name,
                    key.describe(),
                    value.known()?.describe()
                ));
            }
        };
    }
    Ok(value)
}
