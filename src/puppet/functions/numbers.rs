//! Functions on numbers, and comparisons that give one.

use std::cmp::Ordering;

use super::{Args, Function, MANY, compiling, random, whole};
use crate::puppet::data::{Flow, Val, fail};
use crate::puppet::eval::Compiler;
use crate::puppet::syntax::Number;

pub const ALL: &[Function] = &[
    whole("abs", 1..=1, |args| match args.get(0).to_number()? {
        Number::Int(number) => Ok(Val::Int(number.saturating_abs())),
        Number::Float(number) => Ok(Val::Float(number.abs())),
    }),
    whole("ceiling", 1..=1, |args| rounded(args, f64::ceil)),
    whole("floor", 1..=1, |args| rounded(args, f64::floor)),
    whole("round", 1..=1, |args| rounded(args, f64::round)),
    whole("compare", 2..=3, |args| {
        let a = args.get(0);
        let b = args.get(1);
        Ok(Val::Int(if args.flag_or(2, true)? { a.compare(b) } else { a.order(b) }? as i64))
    }),
    whole("versioncmp", 2..=3, |args| {
        let version = |index| {
            Ok::<_, crate::puppet::data::Stop>(without_zeroes(
                args.text(index)?,
                args.flag_or(2, false)?,
            ))
        };
        Ok(Val::Int(compare_versions(&version(0)?, &version(1)?) as i64))
    }),
    compiling("fqdn_rand", 1..=MANY, fqdn_rand),
];

fn rounded(args: &Args, round: fn(f64) -> f64) -> Flow<Val> {
    match args.get(0).to_number()? {
        Number::Int(number) => Ok(Val::Int(number)),
        Number::Float(number) => whole_number(round(number)).map(Val::Int),
    }
}

/// Drops the fraction.
pub fn whole_number(number: f64) -> Flow<i64> {
    if number.abs() < i64::MAX as f64 {
        Ok(number as i64)
    } else {
        fail("this number is too large for an integer")
    }
}

fn without_zeroes(version: &str, drops_them: bool) -> String {
    let (first, rest) = version.split_at(version.find('-').unwrap_or(version.len()));
    format!("{}{rest}", if drops_them { first.trim_end_matches(['.', '0']) } else { first })
}

/// Puppet::Util::Package.versioncmp
pub fn compare_versions(left: &str, right: &str) -> Ordering {
    fn parts(version: &str) -> impl Iterator<Item = &[u8]> {
        let is_mark = |byte: &u8| b"-.".contains(byte);
        version.as_bytes().chunk_by(move |a, b| {
            !is_mark(a) && !is_mark(b) && a.is_ascii_digit() == b.is_ascii_digit()
        })
    }
    let Some((a, b)) = parts(left).zip(parts(right)).find(|(a, b)| a != b) else {
        return left.cmp(right);
    };
    match (a, b) {
        (b"-", _) => Ordering::Less,
        (_, b"-") => Ordering::Greater,
        (b".", _) => Ordering::Less,
        (_, b".") => Ordering::Greater,
        ([b'1'..=b'9', ..], [b'1'..=b'9', ..]) => (a.len(), a).cmp(&(b.len(), b)),
        _ => a.to_ascii_uppercase().cmp(&b.to_ascii_uppercase()),
    }
}

fn fqdn_rand(compiler: &mut Compiler, args: &Args) -> Flow<Val> {
    let Number::Int(limit @ 1..) = args.get(0).to_number()? else {
        return args.wrong(0, "an integer above zero");
    };
    let name = fqdn(compiler, args)?;
    let name = if args.get(2).is_true()? { name.to_lowercase() } else { name };
    let seed = super::collections::joined(
        &[Val::text(name), Val::Int(limit), args.get(1).wholly_known()?.clone()],
        ":",
    )?;
    Ok(Val::Int(random::below(limit.unsigned_abs(), &seed) as i64))
}

pub fn fqdn(compiler: &mut Compiler, args: &Args) -> Flow<String> {
    let facts = compiler.variable("::facts", args.at)?.unwrap_or_default();
    Ok(super::collections::dig(compiler, &facts, &["networking", "fqdn"].map(Val::text), args)?
        .known()?
        .to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_compare_by_their_parts() {
        let rising = ["1.2", "1.2-1", "1.2.0", "1.2.9", "1.2.10", "1.2.a", "1.10"];
        for pair in rising.windows(2) {
            assert_eq!(compare_versions(pair[0], pair[1]), Ordering::Less, "{pair:?}");
        }
        assert_eq!(compare_versions("18.04", "18.1"), Ordering::Less);
    }
}
