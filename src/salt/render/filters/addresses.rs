//! Salt's filters on IP addresses.

use std::net::{IpAddr, Ipv6Addr};

use super::Filter;
use crate::jinja::{Args, Error, Object, Result, common, fail};

pub fn filter(name: &str) -> Option<Filter> {
    Some(match name {
        "is_ip" => |subject, args| Ok(address(subject, args, Family::Any)?.is_some().into()),
        "is_ipv4" => |subject, args| Ok(address(subject, args, Family::V4)?.is_some().into()),
        "is_ipv6" => |subject, args| Ok(address(subject, args, Family::V6)?.is_some().into()),
        "ipaddr" => |subject, args| each_address(subject, |item| address(item, args, Family::Any)),
        "ipv4" => |subject, args| each_address(subject, |item| address(item, args, Family::V4)),
        "ipv6" => |subject, args| each_address(subject, |item| address(item, args, Family::V6)),
        "ip_host" => |subject, args| {
            let with_prefix = |text: String| Some(common::interface(&text)?.to_string());
            each_address(
                subject,
                |item| Ok(address(item, args, Family::Any)?.and_then(with_prefix)),
            )
        },
        "ipwrap" => |subject, _| match subject.open()? {
            Object::List(list) => list.to_vec().iter().map(wrapped).collect(),
            _ => wrapped(subject),
        },
        _ => return None,
    })
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Family {
    Any,
    V4,
    V6,
}

/// An address, with or without a prefix length, as Python spells it.
fn address(subject: &Object, args: &Args, family: Family) -> Result<Option<String>> {
    if args.pick(["options"])[0].flag(false)? {
        return Err(Error::unknown("the options of Salt's address filters are not supported"));
    }
    let text = match subject.open()? {
        Object::Str(text) => text,
        Object::Int(_) => return Err(Error::unknown("a number as an address is not supported")),
        _ => return Ok(None),
    };
    if text.contains('%') && text.contains(':') {
        return Err(Error::unknown("an address with a zone is not supported"));
    }
    let is_wanted =
        |address: IpAddr| family == Family::Any || address.is_ipv4() == (family == Family::V4);
    let found = common::interface(text).filter(|found| is_wanted(found.addr()));
    Ok(found
        .map(|found| if text.contains('/') { found.to_string() } else { found.addr().to_string() }))
}

fn each_address(
    subject: &Object,
    pick: impl Fn(&Object) -> Result<Option<String>>,
) -> Result<Object> {
    match subject.open()? {
        Object::List(list) => {
            list.to_vec().iter().filter_map(|item| pick(item).transpose()).collect()
        }
        _ => pick(subject).map(Object::from),
    }
}

/// An IPv6 address in square brackets, and anything else as it is.
fn wrapped(item: &Object) -> Result<Object> {
    let Object::Str(text) = item.open()? else { return Ok(item.clone()) };
    if text.contains('/') && common::interface(text).is_some_and(|it| it.addr().is_ipv6()) {
        return fail(format!("{text} is a network, and ipwrap takes addresses"));
    }
    Ok(text.parse::<Ipv6Addr>().map_or(item.clone(), |address| format!("[{address}]").into()))
}
