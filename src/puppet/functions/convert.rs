//! CauseKind, converting and checking values by their types.

use std::rc::Rc;

use super::numbers::whole_number;
use super::{Args, Function, MANY, compiling, iterate, shape, sprintf};
use crate::puppet::data::{Flow, Stop, Style, Val, fail, pair_up};
use crate::puppet::eval::Compiler;
use crate::puppet::syntax::Number;
use crate::puppet::types::{Detail, Type, Wrapper};

pub const ALL: &[Function] = &[
    compiling("new", 1..=MANY, new),
    compiling("convert_to", 2..=MANY, |it, args| {
        let mut swapped = args.clone();
        swapped.values.swap(0, 1);
        new(it, &swapped)
    }),
    compiling("assert_type", 2..=2, assert_type),
    shape("type", 1..=2, |args| match args.text_or(1, "detailed")? {
        "detailed" => Ok(Type::of(args.get(0).wholly_known()?, Detail::Full).into()),
        "generalized" => Ok(Type::of(args.get(0).wholly_known()?, Detail::General).into()),
        _ => Err(Stop::NotModelled),
    }),
    compiling("unwrap", 1..=1, |it, args| then_block(it, args, args.get(0).unwrapped().clone())),
];

fn then_block(compiler: &mut Compiler, args: &Args, value: Val) -> Flow<Val> {
    if args.lambda.is_some() { compiler.yield_to(args, vec![value]) } else { Ok(value) }
}

fn assert_type(compiler: &mut Compiler, args: &Args) -> Flow<Val> {
    let value = args.get(1);
    let expected = match compiler.type_from(args.get(0), args.at) {
        // A type that is not known accepts anything.
        Err(Stop::Unknown(_)) => return Ok(value.clone()),
        expected => expected?,
    };
    compiler.pay_for(value)?;
    if args.lambda.is_some() && !expected.accepts(value)? {
        return compiler
            .yield_to(args, vec![Val::Type(expected), Type::of(value, Detail::Full).into()]);
    }
    compiler
        .require_type(&expected, value, args.at, || "assert_type".to_owned())
        .map(|()| value.clone())
}

fn new(compiler: &mut Compiler, args: &Args) -> Flow<Val> {
    let of_type = args.of_type(0)?;
    let made = match of_type.resolved() {
        Type::Foreign("Deferred") => compiler.unknown(
            format!("deferred {}", args.text(1)?),
            args.at,
            "is known only to the agent",
        ),
        Type::Foreign(name) => compiler.unknown(format!("type {name}"), args.at, "is not modelled"),
        resolved => {
            compiler.pay_for(args.get(1))?;
            make(resolved, args)?
        }
    };
    compiler.require_type(of_type, &made, args.at, || format!("{of_type}.new"))?;
    then_block(compiler, args, made)
}

fn make(of_type: &Type, args: &Args) -> Flow<Val> {
    let value = args.get(1);
    let refusal =
        || fail(format!("{} cannot be converted to {of_type}", value.known()?.describe()));
    match (of_type, value) {
        (Type::Around(Wrapper::Sensitive, _), _) => Ok(Val::Sensitive(Rc::new(value.clone()))),
        (Type::Around(Wrapper::Optional | Wrapper::NotUndef, inner), _) => {
            make(inner.resolved(), args)
        }
        (Type::String(_) | Type::Enum(..) | Type::Pattern(_), _) => {
            args.read_whole(|args| string(args).map(Val::text))
        }
        (Type::Integer(_) | Type::Float(_) | Type::Numeric(_), _) => {
            let Some(number) = number(args, of_type)? else { return refusal() };
            let is_absolute = args.from(2).contains(&Val::Bool(true));
            Ok(match (of_type, number) {
                (Type::Integer(_), Number::Float(number)) => {
                    Val::Int(whole_number(if is_absolute { number.abs() } else { number })?)
                }
                (Type::Integer(_) | Type::Numeric(_), Number::Int(it)) => {
                    Val::Int(if is_absolute { it.saturating_abs() } else { it })
                }
                _ => Val::Float(if is_absolute {
                    number.as_float().abs()
                } else {
                    number.as_float()
                }),
            })
        }
        (Type::Boolean(_), Val::Bool(_)) => Ok(value.clone()),
        (Type::Boolean(_), Val::Int(_) | Val::Float(_)) => {
            Ok(Val::Bool(value.as_float() != Some(0.0)))
        }
        (Type::Boolean(_), Val::Str(text)) => match text.to_lowercase().as_str() {
            "true" | "yes" | "y" => Ok(Val::Bool(true)),
            "false" | "no" | "n" => Ok(Val::Bool(false)),
            _ => refusal(),
        },
        (Type::Array(..) | Type::Tuple(..), _) if args.flag_or(2, false)? => {
            Ok(Val::array(value.known_or_hidden()?.items().to_vec()))
        }
        (Type::Array(..) | Type::Tuple(..), _) => iterate::items(args, 1).map(Val::array),
        (Type::Hash(..) | Type::Struct(_), _) if args.values.len() > 2 => Err(Stop::NotModelled),
        (Type::Hash(..) | Type::Struct(_), Val::Hash(_)) => Ok(value.clone()),
        (Type::Hash(..) | Type::Struct(_), Val::Array(items)) => pair_up(items).map(Val::hash),
        (Type::Regexp(_), Val::Str(_)) if args.values.len() == 2 => args.pattern(1).map(Val::Regex),
        (Type::Boolean(_) | Type::Hash(..) | Type::Struct(_), _) => refusal(),
        _ => Err(Stop::NotModelled),
    }
}

fn number(args: &Args, of_type: &Type) -> Flow<Option<Number>> {
    Ok(match (args.get(1).known()?, of_type, args.get(2)) {
        (Val::Bool(flag), ..) => Some(Number::Int((*flag).into())),
        (Val::Hash(_), ..) => return Err(Stop::NotModelled),
        (Val::Str(text), Type::Integer(_), Val::Int(radix @ (2 | 8 | 10 | 16))) => {
            let prefix = match radix {
                2 => "0b",
                16 => "0x",
                _ => " ",
            };
            i64::from_str_radix(&text.to_lowercase().replacen(prefix, "", 1), *radix as u32)
                .ok()
                .map(Number::Int)
        }
        (Val::Str(text), ..) if text.starts_with("0b") => {
            i64::from_str_radix(&text[2..], 2).ok().map(Number::Int)
        }
        (text @ Val::Str(_), Type::Integer(_), _) => {
            text.to_number().ok().filter(|it| matches!(it, Number::Int(_)))
        }
        (Val::Str(text), Type::Float(_), _) if text.bytes().all(|byte| byte.is_ascii_digit()) => {
            text.parse().ok().map(Number::Float)
        }
        (other, ..) => other.to_number().ok(),
    })
}

/// Of the many formats, those that mean what they do in `sprintf`.
fn string(args: &Args) -> Flow<String> {
    let value = args.get(1).wholly_known()?;
    match (value, args.get(2)) {
        (Val::Array(_) | Val::Hash(_), Val::Undef | Val::Default) => Ok(value.shown(Style::Source)),
        (Val::Float(number), Val::Undef | Val::Default) => Ok(format!("{number:.6}")),
        (Val::Regex(pattern), Val::Undef | Val::Default) => Ok(pattern.source.to_string()),
        (_, Val::Undef | Val::Default) => Ok(value.to_string()),
        (_, Val::Str(format)) => match (value, format.chars().last()) {
            _ if format == "%p" => Ok(value.shown(Style::Source)),
            (Val::Int(_), Some('d' | 'x' | 'X' | 'o' | 'b' | 'e' | 'f' | 's'))
            | (Val::Float(_), Some('e' | 'E' | 'f'))
            | (Val::Str(_), Some('s')) => sprintf::format(format, std::slice::from_ref(value)),
            _ => Err(Stop::NotModelled),
        },
        _ => Err(Stop::NotModelled),
    }
}
