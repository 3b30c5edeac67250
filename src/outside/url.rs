//! The little that has to be known about URLs: what may be shown, and where a redirect leads.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// `text` as one segment of a path, or one value of a query, whatever it holds.
pub fn escape_segment(text: &str) -> String {
    match text {
        "." | ".." => text.replace('.', "%2E"),
        _ => utf8_percent_encode(text, RESERVED).to_string(),
    }
}

/// The URL without user, password and query, any of which may be a credential.
pub fn without_credentials(url: &str) -> String {
    let url = Url::split(url);
    format!("{}{}{}", url.scheme, url.host, url.path)
}

/// The parts of a URL, which together spell it, but for the `@` and the `?`.
pub(super) struct Url<'a> {
    /// With its `://`; empty if there is none.
    pub scheme: &'a str,
    pub user: &'a str,
    /// With its port.
    pub host: &'a str,
    pub path: &'a str,
    pub query: &'a str,
}

impl<'a> Url<'a> {
    pub fn split(url: &'a str) -> Self {
        let (url, query) = url.split_once('?').unwrap_or((url, ""));
        let (scheme, rest) = url.split_at(url.find("://").map_or(0, |start| start + 3));
        let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        let (user, host) = authority.rsplit_once('@').unwrap_or(("", authority));
        Self { scheme, user, host, path, query }
    }

    /// Scheme, host and port: who gets to see a request.
    pub fn server(&self) -> String {
        format!("{}{}", self.scheme, self.host).to_ascii_lowercase()
    }

    pub fn is_loopback(&self) -> bool {
        let name = self.host.rsplit_once(':').filter(|_| !self.host.ends_with(']')).map_or(self.host, |(name, _)| name);
        name == "localhost" || name.trim_matches(['[', ']']).parse().is_ok_and(|ip: std::net::IpAddr| ip.is_loopback())
    }

    /// Where a `Location` header leads from here.
    pub fn join(&self, location: &str) -> String {
        let Self { scheme, user, host, path, .. } = self;
        let at = if user.is_empty() { "" } else { "@" };
        if let Some(rest) = location.strip_prefix("//") {
            format!("{scheme}{rest}")
        } else if location.starts_with('/') {
            format!("{scheme}{user}{at}{host}{location}")
        } else if Url::split(location).scheme.is_empty() {
            let directory = path.rsplit_once('/').map_or("", |(directory, _)| directory);
            format!("{scheme}{user}{at}{host}{directory}/{location}")
        } else {
            location.to_owned()
        }
    }
}
