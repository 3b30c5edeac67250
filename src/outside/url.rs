//! The little that has to be known about URLs: what may be shown, and where a redirect leads.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
pub(super) const ESCAPE_HINT: &str =
    "in a password, write / as %2F, ? as %3F, # as %23 and @ as %40";
const ENDS_OF_HOST: [char; 3] = ['/', '?', '#'];

/// `text` as one segment of a path, or one value of a query, whatever it holds.
pub fn escape_segment(text: &str) -> String {
    match text {
        "." | ".." => text.replace('.', "%2E"),
        _ => utf8_percent_encode(text, RESERVED).to_string(),
    }
}

/// The URL without user, password, query and fragment, any of which may be a credential.
///
/// A password may hold a bare `/`, `?` or `#`, which by the standard would end it. So all that comes
/// before the last `@` is left out, and `***` marks a URL of which that may have cut too much.
pub fn without_credentials(url: &str) -> String {
    let (scheme, rest) = split_scheme(url);
    let (before, address) = rest.rsplit_once('@').unwrap_or(("", rest));
    let may_end_in_query =
        before.split_once(['?', '#']).is_some_and(|(_, query)| query.contains('='));
    if may_end_in_query {
        return format!("{scheme}***");
    }
    let mark = if before.contains(ENDS_OF_HOST) { "***@" } else { "" };
    let address = address.split(['?', '#']).next().unwrap_or_default();
    format!("{scheme}{mark}{address}")
}

/// The scheme and the host, as messages may name them.
pub(super) fn shown_server(url: &str) -> String {
    let shown = without_credentials(url);
    let parts = Url::split(&shown);
    shown.strip_suffix(parts.path).unwrap_or(&shown).to_owned()
}

fn split_scheme(url: &str) -> (&str, &str) {
    let is_scheme = |name: &str| {
        name.chars().all(|letter| letter.is_ascii_alphanumeric() || "+-.".contains(letter))
    };
    match url.split_once("://") {
        Some((name, _)) if is_scheme(name) => url.split_at(name.len() + "://".len()),
        _ => ("", url),
    }
}

/// The parts of a URL as the standard reads it. Only `without_credentials` is fit for a message.
pub(super) struct Url<'a> {
    /// The scheme with its `://`; empty if there is none.
    pub scheme: &'a str,
    /// The user and the password.
    pub user: &'a str,
    /// The host and its port.
    pub host: &'a str,
    pub path: &'a str,
    /// The query and the fragment.
    pub query: &'a str,
}

impl<'a> Url<'a> {
    pub fn split(url: &'a str) -> Self {
        let (scheme, rest) = split_scheme(url);
        let (rest, query) = rest.split_once(['?', '#']).unwrap_or((rest, ""));
        let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        let (user, host) = authority.rsplit_once('@').unwrap_or(("", authority));
        Self { scheme, user, host, path, query }
    }

    /// Whether what reads as the host, the path or the query may be a part of a password.
    pub fn is_ambiguous(&self) -> bool {
        self.path.contains('@') || self.query.contains('@')
    }

    /// The host and the port, unless they may be a part of a password.
    pub fn host_for_log(&self) -> Option<&'a str> {
        (!self.is_ambiguous() && self.has_valid_port()).then_some(self.host)
    }

    /// Whether the port, if there is one, is a number. If it is not, it is likely the start of a password.
    pub fn has_valid_port(&self) -> bool {
        self.name_and_port().1.is_none_or(|port| port.is_empty() || port.parse::<u16>().is_ok())
    }

    fn name_and_port(&self) -> (&'a str, Option<&'a str>) {
        match self.host.rsplit_once(':') {
            Some((name, port)) if !self.host.ends_with(']') => (name, Some(port)),
            _ => (self.host, None),
        }
    }

    /// Scheme, host and port: who gets to see a request.
    pub fn server(&self) -> String {
        format!("{}{}", self.scheme, self.host).to_ascii_lowercase()
    }

    pub fn is_loopback(&self) -> bool {
        let (name, _) = self.name_and_port();
        name == "localhost"
            || name
                .trim_matches(['[', ']'])
                .parse()
                .is_ok_and(|ip: std::net::IpAddr| ip.is_loopback())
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_part_of_a_credential_is_shown() {
        for (url, shown) in [
            ("https://me:secret@example.com:8/a?key=secret#secret", "https://example.com:8/a"),
            ("https://me:se@cret@example.com/a", "https://example.com/a"),
            ("https://me:se/cret@example.com/a", "https://***@example.com/a"),
            ("https://me:12/cret@example.com/a", "https://***@example.com/a"),
            ("https://me:se#cret@example.com/a", "https://***@example.com/a"),
            ("https://me:s@e?cret@example.com/a?key=secret", "https://***@example.com/a"),
            ("https://example.com/a?key=se@cret", "https://***"),
            ("me:se://cret@example.com/a", "***@example.com/a"),
            ("git@example.com:team/pillar.git", "example.com:team/pillar.git"),
        ] {
            assert_eq!(without_credentials(url), shown);
        }
        assert_eq!(shown_server("https://me:se/cret@example.com:8/a"), "https://***@example.com:8");
    }
}
