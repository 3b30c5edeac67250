//! What `ansible.utils` has for addresses beside `ipaddr`: filters for sets of networks and for
//! hardware addresses, and its tests.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::IpNet;

use super::Filter;
use super::network::{short_name, usable};
use crate::jinja::common::{interface, kept};
use crate::jinja::{self, Args, Error, Object, Result, fail};

pub fn named(name: &str) -> Option<Filter> {
    Some(match short_name(name) {
        "cidr_merge" => cidr_merge,
        "hwaddr" | "macaddr" => hardware_address,
        "slaac" => slaac,
        "ip4_hex" => |subject, args| {
            let address: Ipv4Addr = subject.str()?.parse().map_err(|_| no_address())?;
            let octets = address.octets().map(|octet| format!("{octet:02x}"));
            Ok(octets.join(args.bind(["delimiter"])?[0].str("")?).into())
        },
        "network_in_usable" => |subject, args| {
            let outer = network(subject)?;
            let inner = network(args.bind(["test"])?[0].required()?)?;
            let (first, last) = usable(outer).unwrap_or((outer.addr(), outer.addr()));
            Ok((first <= inner.network() && inner.broadcast() <= last).into())
        },
        "reduce_on_network" => |subject, args| {
            let outer = network(args.bind(["network"])?[0].required()?)?;
            kept(subject.items()?, |item| Ok(outer.contains(&network(item)?))).map(Object::from)
        },
        _ => return None,
    })
}

/// Applies a test of `ansible.utils`. Ansible knows these only by their full names.
pub fn test(name: &str, subject: &Object, args: &Args) -> Option<Result<bool>> {
    let name = name.strip_prefix("ansible.utils.")?;
    let on_network = |holds: fn(IpNet) -> bool| Ok(exact_network(subject)?.is_some_and(holds));
    let on_address = |holds: fn(IpAddr) -> bool| Ok(subject.str()?.parse().is_ok_and(holds));
    let other = || args.all().next().ok_or_else(|| Error::new(format!("{name} needs a network")));
    let holders = || Ok(kept(other()?.items()?, |outer| is_within(subject, outer))?.len());
    Some(match name {
        "ip" => on_network(|_| true),
        "ipv4" => on_network(|net| net.addr().is_ipv4()),
        "ipv6" => on_network(|net| net.addr().is_ipv6()),
        "ip_address" => on_address(|_| true),
        "ipv4_address" => on_address(|ip| ip.is_ipv4()),
        "ipv6_address" => on_address(|ip| ip.is_ipv6()),
        "loopback" => on_address(|ip| ip.is_loopback()),
        "multicast" => on_address(|ip| ip.is_multicast()),
        "unspecified" => on_address(|ip| ip.is_unspecified()),
        "in_network" | "subnet_of" => other().and_then(|outer| is_within(subject, outer)),
        "supernet_of" => other().and_then(|inner| is_within(inner, subject)),
        "in_any_network" => holders().map(|count: usize| count > 0),
        "in_one_network" => holders().map(|count: usize| count == 1),
        _ => return None,
    })
}

/// netaddr reads more spellings than this, so one that is not read here proves nothing.
fn no_address() -> Error {
    Error::unknown("an address is not in a form that is supported")
}

fn network(subject: &Object) -> Result<IpNet> {
    interface(subject.str()?).ok_or_else(no_address)
}

/// Python's `ip_network`, which takes no network with host bits.
fn exact_network(subject: &Object) -> Result<Option<IpNet>> {
    Ok(interface(subject.str()?).filter(|net| *net == net.trunc()))
}

fn is_within(inner: &Object, outer: &Object) -> Result<bool> {
    let pair = exact_network(inner)?.zip(exact_network(outer)?);
    Ok(pair.is_some_and(|(inner, outer)| outer.contains(&inner)))
}

fn cidr_merge(subject: &Object, args: &Args) -> Result<Object> {
    let networks = subject.items()?.iter().map(network).collect::<Result<Vec<_>>>()?;
    // netaddr keeps the host bits of a network that it does not merge.
    if networks.iter().any(|net| *net != net.trunc()) {
        return Err(no_address());
    }
    jinja::steps(networks.len() * 16)?;
    match args.bind(["action"])?[0].str("merge")? {
        "merge" => Ok(IpNet::aggregate(&networks).iter().map(IpNet::to_string).collect()),
        "span" => {
            let Some(first) = networks.first() else { return Ok(Object::None) };
            let span = std::iter::successors(Some(*first), IpNet::supernet)
                .find(|outer| networks.iter().all(|net| outer.contains(net)));
            Ok(span
                .ok_or_else(|| Error::new("the networks are of two families"))?
                .to_string()
                .into())
        }
        _ => fail("the action of cidr_merge must be merge or span"),
    }
}

/// Reads a hardware address of 48 bits, in any of the usual groupings.
fn octets(text: &str) -> Option<[u8; 6]> {
    let groups: Vec<&str> = text.split([':', '-', '.']).collect();
    let width = match groups.len() {
        count @ (1 | 2) if groups.iter().all(|group| group.len() == 12 / count) => 12 / count,
        3 => 4,
        6 if !text.contains('.') => 2,
        _ => return None,
    };
    let digits: String = groups.iter().map(|group| format!("{group:0>width$}")).collect();
    hex::decode(digits).ok()?.try_into().ok().filter(|_| !groups.contains(&""))
}

fn hardware_address(subject: &Object, args: &Args) -> Result<Object> {
    let query = args.pick(["query"])[0].str("")?;
    let text = subject.text()?;
    let Some(octets) = octets(&text) else {
        // A number, or an address of 64 bits, is one to netaddr.
        let may_be_one = text.chars().all(|it| it.is_ascii_hexdigit() || ":-".contains(it));
        return match query {
            "" | "bool" if !may_be_one || text.is_empty() => Ok(Object::None),
            _ => Err(no_address()),
        };
    };
    let grouped = |size: usize, separator: &str| {
        octets.chunks(size).map(hex::encode).collect::<Vec<_>>().join(separator)
    };
    Ok(match query {
        "" => subject.clone(),
        "bool" => true.into(),
        "int" => Object::Int(octets.iter().fold(0, |sum, octet| sum << 8 | i128::from(*octet))),
        "bare" => grouped(6, "").to_uppercase().into(),
        "cisco" => grouped(2, ".").into(),
        "eui48" | "win" => grouped(1, "-").to_uppercase().into(),
        "linux" => grouped(1, ":").into(),
        "pgsql" | "postgresql" | "psql" => grouped(3, ":").into(),
        "unix" => octets.map(|octet| format!("{octet:x}")).join(":").into(),
        _ => return fail(format!("a hardware address has no form {query}")),
    })
}

/// The address that a host with this hardware address gives itself in the network.
fn slaac(subject: &Object, args: &Args) -> Result<Object> {
    let IpAddr::V6(prefix) = network(subject)?.network() else { return Ok(false.into()) };
    let hardware = args.bind(["query"])?[0].required()?.str()?;
    let octets = octets(hardware).ok_or_else(no_address)?;
    // EUI-64 has two fixed bytes in its middle, and one bit turned.
    let mut host = [0, 0, 0, 0xff, 0xfe, 0, 0, 0];
    host[..3].copy_from_slice(&octets[..3]);
    host[5..].copy_from_slice(&octets[3..]);
    host[0] ^= 2;
    let host = u64::from_be_bytes(host);
    let address = prefix.to_bits().checked_add(host.into()).ok_or_else(no_address)?;
    Ok(Ipv6Addr::from_bits(address).to_string().into())
}
