//! Integers and floats.

use super::enumerable::{each, items};
use super::{Args, Method, itself, plain, yields};
use crate::erb::eval::Evaluator;
use crate::erb::object::{Kind, Object, Range};
use crate::erb::stop::{Flow, Stop, lacking, raise};

pub const ALL: &[Method] = &[
    plain("+ - * / % **", 1..=1, |_, args| match (args.receiver.kind(), args.get(0).kind()) {
        (Kind::Int(left), Kind::Int(right)) => with_integers(args.name, left, right),
        (_, right) => match right.as_float() {
            Some(right) => Ok(with_floats(args.name, own_float(args), right).into()),
            None => args.wrong(0, "a number"),
        },
    }),
    plain("fdiv", 1..=1, |it, args| it.send(&own_float(args).into(), "/", args.values.clone())),
    plain("-@", 0..=0, |it, args| it.send(&args.receiver, "*", vec![(-1).into()])),
    plain("+@", 0..=0, itself),
    plain("abs", 0..=0, |it, args| {
        it.send(&args.receiver, if own_float(args) < 0.0 { "-@" } else { "+@" }, Vec::new())
    }),
    plain("to_f", 0..=0, |_, args| Ok(own_float(args).into())),
    plain("to_i to_int truncate", 0..=0, |_, args| whole(args, f64::trunc)),
    plain("floor", 0..=0, |_, args| whole(args, f64::floor)),
    plain("ceil", 0..=0, |_, args| whole(args, f64::ceil)),
    plain("round", 0..=1, round),
    plain("zero?", 0..=0, |_, args| Ok((own_float(args) == 0.0).into())),
    plain("positive?", 0..=0, |_, args| Ok((own_float(args) > 0.0).into())),
    plain("negative?", 0..=0, |_, args| Ok((own_float(args) < 0.0).into())),
    plain("integer?", 0..=0, |_, args| Ok(matches!(args.receiver.kind(), Kind::Int(_)).into())),
];

pub const OF_INTEGER: &[Method] = &[
    plain("& | ^ << >> div modulo", 1..=1, |_, args| {
        with_integers(args.name, own(args), args.int(0)?)
    }),
    plain("succ next", 0..=0, |_, args| with_integers("+", own(args), 1)),
    plain("pred", 0..=0, |_, args| with_integers("-", own(args), 1)),
    plain("even?", 0..=0, |_, args| Ok((own(args) % 2 == 0).into())),
    plain("odd?", 0..=0, |_, args| Ok((own(args) % 2 != 0).into())),
    plain("chr", 0..=0, |_, args| match u8::try_from(own(args)) {
        Ok(code) if code.is_ascii_graphic() || code.is_ascii_whitespace() => {
            Ok(Object::text(char::from(code).to_string()))
        }
        _ => lacking("chr beyond printable ASCII"),
    }),
    plain("to_s", 0..=1, |_, args| {
        let size = own(args).unsigned_abs();
        let digits = match args.int_or(0, 10)? {
            2 => format!("{size:b}"),
            8 => format!("{size:o}"),
            10 => size.to_string(),
            16 => format!("{size:x}"),
            _ => return lacking("to_s in this base"),
        };
        Ok(Object::text(if own(args) < 0 { format!("-{digits}") } else { digits }))
    }),
    yields("times", 0..=0, |it, args| {
        each(it, args, |it, args| numbers(it, 0, own(args).saturating_sub(1)))
    }),
    yields("upto", 1..=1, |it, args| {
        each(it, args, |it, args| numbers(it, own(args), args.int(0)?))
    }),
    yields("downto", 1..=1, |it, args| {
        each(it, args, |it, args| {
            Ok(numbers(it, args.int(0)?, own(args))?.into_iter().rev().collect())
        })
    }),
];

fn own(args: &Args) -> i64 {
    if let Kind::Int(number) = args.receiver.kind() { number } else { 0 }
}

fn own_float(args: &Args) -> f64 {
    args.receiver.kind().as_float().unwrap_or_default()
}

fn numbers(evaluator: &mut Evaluator, first: i64, last: i64) -> Flow<Vec<Object>> {
    let range = Range { start: Some(first), end: Some(last), excludes_end: false };
    items(evaluator, &Object::new(Kind::Range(range)))
}

pub fn too_large() -> Stop {
    Stop::Lacking("an integer of more than 64 bits".to_owned())
}

fn with_integers(operator: &str, left: i64, right: i64) -> Flow<Object> {
    // Ruby's division rounds down, and its remainder has the sign of the divisor.
    let is_rounded = |remainder: i64| remainder != 0 && (remainder < 0) != (right < 0);
    let exponent = u32::try_from(right).ok();
    let result = match operator {
        "/" | "div" | "%" | "modulo" if right == 0 => {
            return raise("ZeroDivisionError", "this divides by 0");
        }
        "+" => left.checked_add(right),
        "-" => left.checked_sub(right),
        "*" => left.checked_mul(right),
        "/" | "div" => left.checked_div(right).map(|it| it - i64::from(is_rounded(left % right))),
        "%" | "modulo" => {
            left.checked_rem(right).map(|it| if is_rounded(it) { it + right } else { it })
        }
        "**" => exponent.and_then(|exponent| left.checked_pow(exponent)),
        "<<" => exponent.and_then(|exponent| left.checked_mul(2_i64.checked_pow(exponent)?)),
        ">>" => exponent.and_then(|exponent| left.checked_shr(exponent)),
        "&" => Some(left & right),
        "|" => Some(left | right),
        _ => Some(left ^ right),
    };
    result.map(Object::from).ok_or_else(too_large)
}

fn with_floats(operator: &str, left: f64, right: f64) -> f64 {
    match operator {
        "+" => left + right,
        "-" => left - right,
        "*" => left * right,
        "/" => left / right,
        "**" => left.powf(right),
        _ => match left % right {
            remainder if remainder * right < 0.0 => remainder + right,
            remainder => remainder,
        },
    }
}

fn whole(args: &Args, round: fn(f64) -> f64) -> Flow<Object> {
    match args.receiver.kind() {
        Kind::Float(number) if number.abs() < 2_f64.powi(63) => Ok((round(number) as i64).into()),
        Kind::Float(_) => Err(too_large()),
        _ => Ok(args.receiver.clone()),
    }
}

fn round(_: &mut Evaluator, args: &Args) -> Flow<Object> {
    match (args.receiver.kind(), args.int_or(0, 0)?) {
        (_, 0) | (Kind::Int(_), 1..) => whole(args, f64::round),
        (Kind::Float(number), digits @ 1..=8) if number.abs() < 1e6 => {
            let scale = 10_f64.powi(digits as i32);
            let mut scaled = (number.abs() * scale).round();
            // The product may have been rounded down from a half.
            if (scaled + 0.5) / scale <= number.abs() {
                scaled += 1.0;
            }
            Ok((scaled / scale).copysign(number).into())
        }
        _ => lacking("rounding to these digits"),
    }
}
