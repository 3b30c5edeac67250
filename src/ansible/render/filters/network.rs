//! The `ipaddr` family of the collection `ansible.utils`, which is taken to be installed.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::IpNet;

use super::Filter;
use crate::jinja::common::{interface, kept};
use crate::jinja::{self, Args, Error, Object, Result, fail};

/// The networks that the query `private` takes, and `public` does not.
const NOT_GLOBAL: [&str; 22] = [
    "0.0.0.0/8",
    "10.0.0.0/8",
    "100.64.0.0/10",
    "127.0.0.0/8",
    "169.254.0.0/16",
    "172.16.0.0/12",
    "192.0.0.0/24",
    "192.0.2.0/24",
    "192.168.0.0/16",
    "198.18.0.0/15",
    "198.51.100.0/24",
    "203.0.113.0/24",
    "240.0.0.0/4",
    "::/127",
    "::ffff:0:0/96",
    "64:ff9b:1::/48",
    "100::/64",
    "2001::/23",
    "2001:db8::/32",
    "2002::/16",
    "fc00::/7",
    "fe80::/10",
];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Family {
    V4,
    V6,
}

pub fn named(name: &str) -> Option<Filter> {
    Some(match short_name(name) {
        "ipaddr" => |subject, args| ipaddr(subject, &query(args)?, None),
        "ipv4" => |subject, args| ipaddr(subject, &query(args)?, Some(Family::V4)),
        "ipv6" => |subject, args| ipaddr(subject, &query(args)?, Some(Family::V6)),
        "ipwrap" => wrap,
        "ipsubnet" => subnet,
        "ipmath" => ipmath,
        "nthhost" => |subject, args| {
            let host = Subject::of(subject)?
                .zip(query(args)?.parse().ok())
                .and_then(|(given, index)| nth(given.net, index));
            Ok(host.map_or(Object::Bool(false), text))
        },
        "next_nth_usable" => {
            |subject, args| nth_usable(subject, args.bind(["offset"])?[0].required()?.int()?)
        }
        "previous_nth_usable" => |subject, args| {
            nth_usable(subject, args.bind(["offset"])?[0].required()?.int()?.saturating_neg())
        },
        "network_in_network" => |subject, args| {
            let pair = Subject::of(subject)?.zip(Subject::of(args.bind(["test"])?[0].required()?)?);
            let (outer, inner) =
                pair.ok_or_else(|| Error::new("network_in_network needs two networks"))?;
            Ok(outer.net.contains(&inner.net).into())
        },
        _ => return None,
    })
}

/// Returns a filter's name without that of the collection, which has been renamed once.
pub(super) fn short_name(name: &str) -> &str {
    name.trim_start_matches("ansible.utils.").trim_start_matches("ansible.netcommon.")
}

fn ipmath(subject: &Object, args: &Args) -> Result<Object> {
    let net = interface(subject.str()?).ok_or_else(|| Error::new("ipmath needs an address"))?;
    let amount = args.bind(["amount"])?[0].required()?.int()?;
    let sum = number(net.addr()).checked_add_signed(amount).and_then(|sum| with_number(net, sum));
    sum.map(text).ok_or_else(|| Error::new("the sum is no address"))
}

fn query(args: &Args) -> Result<String> {
    Ok(args.pick(["query"])[0].or("").text()?.to_string())
}

fn text(shown: impl ToString) -> Object {
    shown.to_string().into()
}

fn number(address: IpAddr) -> u128 {
    match address {
        IpAddr::V4(address) => address.to_bits().into(),
        IpAddr::V6(address) => address.to_bits(),
    }
}

/// Returns the address with this number, of the same family as `like`.
fn with_number(like: IpNet, number: u128) -> Option<IpAddr> {
    match like {
        IpNet::V4(_) => u32::try_from(number).ok().map(|number| Ipv4Addr::from_bits(number).into()),
        IpNet::V6(_) => Some(Ipv6Addr::from_bits(number).into()),
    }
}

fn host_bits(net: IpNet) -> u32 {
    (net.max_prefix_len() - net.prefix_len()).into()
}

/// Returns the address at this index in the network. An index below zero counts from the end.
fn nth(net: IpNet, index: i128) -> Option<IpAddr> {
    let (base, offset) =
        if index < 0 { (net.broadcast(), index + 1) } else { (net.network(), index) };
    with_number(net, number(base).checked_add_signed(offset)?).filter(|found| net.contains(found))
}

/// Returns the first and the last address that a host can have.
pub(super) fn usable(net: IpNet) -> Option<(IpAddr, IpAddr)> {
    match host_bits(net) {
        0 => None,
        1 => Some((net.network(), net.broadcast())),
        _ => nth(net, 1).zip(nth(net, -2)),
    }
}

fn usable_at_offset(net: IpNet, offset: i128) -> Option<IpAddr> {
    let (first, last) = usable(net)?;
    with_number(net, number(net.addr()).checked_add_signed(offset)?)
        .filter(|found| (first..=last).contains(found))
}

fn nth_usable(subject: &Object, offset: i128) -> Result<Object> {
    Ok(Subject::of(subject)?
        .map_or(Object::Bool(false), |given| usable_at_offset(given.net, offset).map(text).into()))
}

/// The address or network that a filter is applied to.
struct Subject {
    net: IpNet,
    has_prefix: bool,
    /// What a query that only filters gives back.
    written: Object,
}

impl Subject {
    /// Returns `None` for a value that is no address, for which the filters give false.
    fn of(subject: &Object) -> Result<Option<Self>> {
        if !matches!(subject.open()?, Object::Str(_) | Object::Int(_)) || !subject.is_true()? {
            return Ok(None);
        }
        let written = subject.text()?;
        let (first, prefix) = written
            .split_once('/')
            .map_or((&*written, None), |(first, prefix)| (first, Some(prefix)));
        let has_prefix = prefix.is_some();
        let Ok(number) = first.parse::<u128>() else {
            return Ok(interface(&written).map(|net| Self {
                net,
                has_prefix,
                written: written.into(),
            }));
        };
        // A number is an IPv4 address if it and its prefix fit one, and else an IPv6 address.
        let as_net = |address: IpAddr| match prefix {
            Some(prefix) => IpNet::new(address, prefix.parse().ok()?).ok(),
            None => Some(address.into()),
        };
        let as_v4 = u32::try_from(number)
            .ok()
            .and_then(|number| as_net(Ipv4Addr::from_bits(number).into()));
        let net = as_v4.or_else(|| as_net(Ipv6Addr::from_bits(number).into()));
        Ok(net.map(|net| Self { net, has_prefix, written: text(net) }))
    }

    fn is_network(&self) -> bool {
        host_bits(self.net) > 0 && self.net.addr() == self.net.network()
    }

    /// Answers one query of `ipaddr`.
    fn answer(&self, query: &str) -> Result<Object> {
        let net = self.net;
        let ip = net.addr();
        let bits = host_bits(net);
        let when = |holds: bool, answer: Object| if holds { answer } else { Object::None };
        let is_host = !self.is_network() || bits == 1;
        let size = || {
            1_i128
                .checked_shl(bits)
                .filter(|size| *size > 0)
                .ok_or_else(|| Error::unknown("the network is too large to count"))
        };
        if !self.has_prefix
            && (query.ends_with("_usable") || query == "peer")
            && query != "size_usable"
        {
            return fail(format!("{query} needs a network"));
        }
        Ok(match query {
            "" if self.has_prefix => text(net),
            "" => text(ip),
            "address" | "ip" => when(is_host || ip.is_ipv6(), text(ip)),
            "address/prefix" | "host/prefix" | "gateway" | "gw" | "hostnet" | "router" => {
                let is_reserved = bits > 1 && [net.network(), net.broadcast()].contains(&ip);
                if is_reserved { false.into() } else { text(net) }
            }
            "host" => when(is_host, text(net)),
            "ip/prefix" => when(is_host && bits > 0, text(net)),
            "ip_netmask" => when(is_host && bits > 0, format!("{ip} {}", net.netmask()).into()),
            "bool" => true.into(),
            "broadcast" => when(bits > 1, text(net.broadcast())),
            "cidr" => text(net),
            "net" => when(self.is_network(), text(net)),
            "subnet" | "network/prefix" => text(net.trunc()),
            "network" | "network_id" => text(net.network()),
            "netmask" => text(net.netmask()),
            "hostmask" | "wildcard" => text(net.hostmask()),
            "network_netmask" => format!("{} {}", net.network(), net.netmask()).into(),
            "network_wildcard" => format!("{} {}", net.network(), net.hostmask()).into(),
            "prefix" => Object::Int(net.prefix_len().into()),
            "size" => Object::Int(size()?),
            "size_usable" => Object::Int(if bits > 1 { size()? - 2 } else { i128::from(bits) * 2 }),
            "int" if self.has_prefix => format!("{}/{}", number(ip), net.prefix_len()).into(),
            "int" => Object::Int(
                number(ip)
                    .try_into()
                    .map_err(|_| Error::unknown("the address is too large a number"))?,
            ),
            "type" if self.is_network() => "network".into(),
            "type" => "address".into(),
            "version" => Object::Int(if ip.is_ipv4() { 4 } else { 6 }),
            "first_usable" => usable(net).map(|(first, _)| text(first)).into(),
            "last_usable" => usable(net).map(|(_, last)| text(last)).into(),
            "range_usable" => usable(net).map(|(first, last)| format!("{first}-{last}")).into(),
            "next_usable" => usable_at_offset(net, 1).map(text).into(),
            "previous_usable" => usable_at_offset(net, -1).map(text).into(),
            "peer" => {
                let peer =
                    usable(net).filter(|(first, last)| bits <= 2 && (*first..=*last).contains(&ip));
                let (first, last) =
                    peer.ok_or_else(|| Error::new("this is no end of a point-to-point link"))?;
                text(if ip == first { last } else { first })
            }
            _ => return self.convert_or_filter(query),
        })
    }

    /// Answers the queries that spell the address another way, or give it back only if it passes a
    /// test.
    fn convert_or_filter(&self, query: &str) -> Result<Object> {
        let net = self.net;
        let ip = net.addr();
        let only = |holds: bool| if holds { self.written.clone() } else { Object::None };
        let is_in = |nets: &[&str]| {
            nets.iter().filter_map(|net| interface(net)).any(|net| net.contains(&ip))
        };
        Ok(match query {
            "revdns" => reverse_name(ip).into(),
            "wrap" if ip.is_ipv6() && self.has_prefix => {
                format!("[{ip}]/{}", net.prefix_len()).into()
            }
            "wrap" if ip.is_ipv6() => format!("[{ip}]").into(),
            "wrap" => self.written.clone(),
            "ipv4" | "v4" if ip.is_ipv4() => self.written.clone(),
            "ipv4" | "v4" if !is_in(&["::/96", "::ffff:0:0/96"]) => false.into(),
            "ipv6" | "v6" if ip.is_ipv6() => self.written.clone(),
            "ipv6" | "v6" => format!("::ffff:{ip}/{}", net.prefix_len() + 96).into(),
            "loopback" | "lo" => only(ip.is_loopback()),
            "multicast" => only(ip.is_multicast()),
            "unicast" => only(!ip.is_multicast()),
            "link-local" => only(is_in(&["169.254.0.0/16", "fe80::/10"])),
            "private" => only(is_in(&NOT_GLOBAL)),
            "public" => only(!is_in(&NOT_GLOBAL) && !ip.is_multicast() && !is_mask(ip)),
            // Any other query is the index of a host, or a network that has to contain this one.
            _ => match (query.parse::<i128>(), interface(query)) {
                (Ok(_), _) if host_bits(net) == 0 => return self.answer(""),
                (Ok(index), _) => nth(net, index)
                    .map_or(false.into(), |host| format!("{host}/{}", net.prefix_len()).into()),
                (_, Some(outer)) => only(outer.contains(&net)),
                _ => {
                    return Err(Error::unknown(format!("ipaddr's query {query} is not supported")));
                }
            },
        })
    }
}

/// Whether the address is a netmask or a host mask.
fn is_mask(ip: IpAddr) -> bool {
    let inverse = with_number(ip.into(), !number(ip) & number(IpNet::from(ip).netmask()));
    [Some(ip), inverse].into_iter().flatten().any(|mask| ipnet::ip_mask_to_prefix(mask).is_ok())
}

fn reverse_name(ip: IpAddr) -> String {
    match ip {
        IpAddr::V4(ip) => {
            format!("{}.in-addr.arpa.", Ipv4Addr::from_bits(ip.to_bits().swap_bytes()))
        }
        IpAddr::V6(ip) => {
            let digits = format!("{:032x}", ip.to_bits());
            let labels: String = digits.chars().rev().flat_map(|digit| [digit, '.']).collect();
            labels + "ip6.arpa."
        }
    }
}

/// Answers the query for an address. For a list, it returns the answers that are not false or
/// empty.
fn ipaddr(subject: &Object, query: &str, family: Option<Family>) -> Result<Object> {
    if let Object::List(_) = subject.open()? {
        let answer = |item: &Object| jinja::nested(|| ipaddr(item, query, family));
        return kept(subject.items()?.iter().map(answer).collect::<Result<_>>()?, Object::is_true)
            .map(Object::from);
    }
    let given = Subject::of(subject)?.filter(|given| {
        family.is_none_or(|family| (family == Family::V4) == given.net.addr().is_ipv4())
    });
    given.map_or(Ok(false.into()), |given| given.answer(query))
}

fn wrap(subject: &Object, _args: &Args) -> Result<Object> {
    let one = |item: &Object| {
        Subject::of(item)?.map_or_else(|| Ok(item.clone()), |given| given.answer("wrap"))
    };
    match subject.open()? {
        Object::List(_) => subject.items()?.iter().map(one).collect(),
        _ => match ipaddr(subject, "", None)? {
            tidy @ Object::Str(_) => one(&tidy),
            _ => one(subject),
        },
    }
}

fn subnet(subject: &Object, args: &Args) -> Result<Object> {
    let [length, index] = args.bind(["query", "index"])?;
    let Some(net) = Subject::of(subject)?.map(|given| given.net.trunc()) else {
        return Ok(false.into());
    };
    let Some(length) = length.given()? else { return Ok(text(net)) };
    let unsupported = || Error::unknown("this use of ipsubnet is not supported");
    let length: u8 = length.text()?.parse().map_err(|_| unsupported())?;
    let Ok(first) = IpNet::new(net.addr(), length) else { return Ok(false.into()) };
    let index = index
        .given()?
        .map(|index| index.text()?.parse::<i128>().map_err(|_| unsupported()))
        .transpose()?;
    let extra_bits = length.checked_sub(net.prefix_len()).filter(|bits| *bits < 127);
    match (host_bits(net), extra_bits, index) {
        // The subnet of this length that holds a single address.
        (0, None, None) => Ok(text(first.trunc())),
        // How many subnets of this length the network has.
        (1.., Some(more), None) => Ok(text(1_i128 << more)),
        // One of those subnets.
        (1.., Some(more), Some(index)) => {
            let count = 1 << more;
            let index = if index < 0 { index + count } else { index };
            if !(0..count).contains(&index) {
                return Ok(false.into());
            }
            let start =
                with_number(net, number(net.addr()) + ((index as u128) << host_bits(first)));
            Ok(start.map_or(false.into(), |start| format!("{start}/{length}").into()))
        }
        _ => Err(unsupported()),
    }
}
