//! Taking URLs apart, as Python's `urllib` does: nothing is checked or tidied.

use super::Filter;
use crate::jinja::{self, Args, Dict, Error, Object, Result};

pub fn named(name: &str) -> Option<Filter> {
    Some(match name {
        "urlsplit" => split,
        "urldecode" => |subject, _| {
            let text = subject.str()?.replace('+', " ");
            Ok(percent_encoding::percent_decode_str(&text).decode_utf8_lossy().as_ref().into())
        },
        _ => return None,
    })
}

struct UrlParts<'a> {
    scheme: String,
    /// The login, the host and the port.
    location: &'a str,
    /// The path, the query and the fragment.
    rest: &'a str,
}

fn parts(url: &str) -> UrlParts<'_> {
    let is_scheme = |scheme: &str| {
        scheme.starts_with(|first: char| first.is_ascii_alphabetic())
            && scheme.chars().all(|letter| letter.is_ascii_alphanumeric() || "+-.".contains(letter))
    };
    let (scheme, rest) =
        url.split_once(':').filter(|(scheme, _)| is_scheme(scheme)).unwrap_or(("", url));
    let (location, rest) = match rest.strip_prefix("//") {
        Some(rest) => rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len())),
        None => ("", rest),
    };
    UrlParts { scheme: scheme.to_lowercase(), location, rest }
}

fn split(subject: &Object, args: &Args) -> Result<Object> {
    let UrlParts { scheme, location, rest } = parts(subject.str()?);
    let (rest, fragment) = rest.split_once('#').unwrap_or((rest, ""));
    let (path, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (login, address) = location
        .rsplit_once('@')
        .map_or((None, location), |(login, address)| (Some(login), address));
    let (host, port) = match address.strip_prefix('[').and_then(|address| address.split_once(']')) {
        Some((host, port)) => (host, port.trim_start_matches(':')),
        None => address.split_once(':').unwrap_or((address, "")),
    };
    let port = (!port.is_empty())
        .then(|| port.parse::<u16>().map_err(|_| Error::new("the URL's port is no port number")));
    let fields: [(&str, Object); 9] = [
        ("fragment", fragment.into()),
        ("hostname", (!host.is_empty()).then(|| host.to_lowercase()).into()),
        ("netloc", location.into()),
        ("password", login.and_then(|login| Some(login.split_once(':')?.1)).into()),
        ("path", path.into()),
        ("port", port.transpose()?.map(usize::from).into()),
        ("query", query.into()),
        ("scheme", scheme.into()),
        ("username", login.and_then(|login| login.split(':').next()).into()),
    ];
    let fields = Dict::from_iter(fields);
    match args.pick(["query"])[0].str("")? {
        "" => Ok(fields.into()),
        name => fields.get_str(name).ok_or_else(|| Error::new(format!("a URL has no part {name}"))),
    }
}

/// The tests `uri`, `url` and `urn`.
pub fn test(name: &str, subject: &Object, args: &Args) -> Result<bool> {
    let UrlParts { scheme, location, .. } = parts(subject.str()?);
    let is_allowed = match args.bind(["schemes"])?[0].given()? {
        Some(schemes) if schemes.is_true()? => jinja::contains(schemes, &scheme.as_str().into())?,
        _ => true,
    };
    Ok(match name {
        "urn" => scheme == "urn",
        "url" => is_allowed && (!location.is_empty() || scheme == "file"),
        _ => is_allowed,
    })
}
