//! stdlib's `is_*` and `validate_*` functions. An unknown passes every validation.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use super::super::{Args, Function, MANY, compiling, shape};
use crate::puppet::data::{Flow, Val, fail};
use crate::puppet::graph::is_absolute;
use crate::ruby::Regexp;

pub const ALL: &[Function] = &[
    shape("is_array", 1..=1, |args| is(args, is_array)),
    shape("is_hash", 1..=1, |args| is(args, is_hash)),
    shape("is_bool", 1..=1, |args| is(args, is_bool)),
    shape("is_string", 1..=1, |args| {
        is(args, |value| is_string(value) && !is_integer(value) && !is_float(value))
    }),
    shape("is_integer", 1..=1, |args| is(args, is_integer)),
    shape("is_float", 1..=1, |args| is(args, is_float)),
    shape("is_numeric", 1..=1, |args| is(args, is_numeric)),
    shape("is_absolute_path", 1..=1, |args| is(args, is_path)),
    shape("is_domain_name", 1..=1, |args| is(args, is_domain_name)),
    shape("is_ip_address", 1..=1, |args| is(args, is_address::<IpAddr>)),
    shape("is_ipv4_address", 1..=1, |args| is(args, is_address::<Ipv4Addr>)),
    shape("is_ipv6_address", 1..=1, |args| is(args, is_address::<Ipv6Addr>)),
    shape("validate_array", 1..=MANY, |args| validate(args, "an array", is_array)),
    shape("validate_hash", 1..=MANY, |args| validate(args, "a hash", is_hash)),
    shape("validate_bool", 1..=MANY, |args| validate(args, "a boolean", is_bool)),
    shape("validate_string", 1..=MANY, |args| validate(args, "a string", is_string)),
    shape("validate_absolute_path", 1..=MANY, |args| {
        validate(args, "an absolute path", |paths| {
            paths.items().iter().all(|path| is_path(path) || path.known().is_err())
        })
    }),
    shape("validate_ip_address", 1..=MANY, |args| {
        validate(args, "an IP address", is_address::<IpAddr>)
    }),
    shape("validate_ipv4_address", 1..=MANY, |args| {
        validate(args, "an IPv4 address", is_address::<Ipv4Addr>)
    }),
    shape("validate_ipv6_address", 1..=MANY, |args| {
        validate(args, "an IPv6 address", is_address::<Ipv6Addr>)
    }),
    shape("validate_integer", 1..=3, |args| {
        validate_size(args, "an integer", |value| {
            size(value).filter(|_| !value.to_string().contains('.'))
        })
    }),
    shape("validate_numeric", 1..=3, |args| validate_size(args, "a number", size)),
    shape("validate_slength", 2..=3, |args| {
        validate_size(args, "a string", |value| Some(value.as_text()?.chars().count() as f64))
    }),
    shape("validate_re", 2..=3, |args| {
        let text = args.text(0)?;
        for source in args.get(1).wholly_known()?.flattened() {
            if Regexp::new(if let Val::Regex(it) = &source {
                it.source.to_string()
            } else {
                source.to_string()
            })
            .is_match(text)?
            {
                return Ok(Val::Undef);
            }
        }
        let plain =
            format!("validate_re: {} does not match {}", args.get(0).describe(), args.get(1));
        fail(args.get(2).as_text().map_or(plain, ToString::to_string))
    }),
    compiling("validate_legacy", 3..=MANY, |it, args| {
        // It fails only where the type and the old function both refuse the value.
        if it.type_from(args.get(0), args.at)?.accepts(args.get(2))? {
            return Ok(Val::Undef);
        }
        it.call_named(&Args {
            name: args.text(1)?.clone(),
            values: args.from(2).to_vec(),
            ..args.clone()
        })
    }),
];

fn is(args: &Args, test: fn(&Val) -> bool) -> Flow<Val> {
    Ok(Val::Bool(test(args.get(0).known()?)))
}

fn validate(args: &Args, wanted: &str, test: fn(&Val) -> bool) -> Flow<Val> {
    let refused =
        args.values.iter().position(|value| value.known().is_ok_and(|value| !test(value)));
    refused.map_or(Ok(Val::Undef), |index| args.wrong(index, wanted))
}

/// The arguments are the value or values, the most and the least.
fn validate_size(args: &Args, wanted: &str, measure: fn(&Val) -> Option<f64>) -> Flow<Val> {
    let range = size(args.get(2)).unwrap_or(f64::MIN)..=size(args.get(1)).unwrap_or(f64::MAX);
    let fits = |value: &Val| {
        value.known().is_err() || measure(value).is_some_and(|size| range.contains(&size))
    };
    if args.get(0).items().iter().all(fits) {
        Ok(Val::Undef)
    } else {
        args.wrong(0, &format!("{wanted} within its bounds"))
    }
}

fn size(value: &Val) -> Option<f64> {
    Some(value.to_number().ok()?.as_float())
}

fn is_array(value: &Val) -> bool {
    value.as_array().is_some()
}

fn is_hash(value: &Val) -> bool {
    value.as_hash().is_some()
}

fn is_bool(value: &Val) -> bool {
    matches!(value, Val::Bool(_))
}

fn is_string(value: &Val) -> bool {
    matches!(value, Val::Str(_) | Val::Undef)
}

/// A number, or a string that spells it just as it prints.
fn spells(value: &Val, number: Option<Val>) -> bool {
    matches!(value, Val::Int(_) | Val::Float(_) | Val::Str(_))
        && number.is_some_and(|it| it.to_string() == value.to_string())
}

fn is_integer(value: &Val) -> bool {
    spells(value, value.to_string().parse().ok().map(Val::Int))
}

fn is_float(value: &Val) -> bool {
    spells(value, size(value).map(Val::Float))
}

fn is_numeric(value: &Val) -> bool {
    let text = value.to_string();
    size(value).is_some()
        && !matches!(
            text.trim_start_matches('-').as_bytes(),
            [b'0', b'0'..=b'9' | b'x' | b'X', ..] | [b'+' | b' ', ..]
        )
}

fn is_path(value: &Val) -> bool {
    value.as_text().is_some_and(|path| is_absolute(path))
}

fn is_domain_name(value: &Val) -> bool {
    let Some(text) = value.as_text() else { return false };
    let name = text.strip_suffix('.').unwrap_or(text);
    let is_label = |label: &str| {
        (1..64).contains(&label.len())
            && label.trim_matches('-') == label
            && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
    };
    let ends_in_letters = name
        .rsplit_once('.')
        .is_none_or(|(_, last)| last.bytes().all(|byte| byte.is_ascii_alphabetic()));
    text == "." || (name.len() < 256 && ends_in_letters && name.split('.').all(is_label))
}

/// Ruby's `IPAddr` also takes a network.
fn is_address<A: std::str::FromStr>(value: &Val) -> bool {
    let Some(text) = value.as_text() else { return false };
    let (address, mask) = text.split_once('/').unwrap_or((text, "0"));
    let bits = if address.contains(':') { 128 } else { 32 };
    address.parse::<A>().is_ok()
        && (mask.parse::<u8>().is_ok_and(|mask| mask <= bits) || mask.parse::<A>().is_ok())
}
