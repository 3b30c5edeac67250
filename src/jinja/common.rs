//! What Ansible's and Salt's own filters both need.

use std::net::IpAddr;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use foldhash::HashSet;
use ipnet::IpNet;
use sha2::Digest;

use super::operators::index_of;
use super::{Error, Object, Result, budget};
use crate::value::Text;

pub fn base64_encode(text: &str) -> String {
    STANDARD.encode(text)
}

/// Like Python, this passes over letters that are no base 64.
pub fn base64_decode(text: &str) -> Result<String> {
    let letters: String = text
        .chars()
        .filter(|letter| letter.is_ascii_alphanumeric() || "+/=".contains(*letter))
        .collect();
    let bytes = STANDARD.decode(letters).map_err(|_| Error::new("this is not valid base 64"))?;
    String::from_utf8(bytes).map_err(|_| Error::unknown("binary data"))
}

/// The hash of `bytes` in hexadecimal, by `hashlib`'s name for the algorithm.
pub fn digest(algorithm: &str, bytes: &[u8]) -> Result<String> {
    budget::steps(bytes.len() / 64)?;
    Ok(match algorithm.to_ascii_lowercase().as_str() {
        "md5" => hex::encode(md5::Md5::digest(bytes)),
        "sha1" => hex::encode(sha1::Sha1::digest(bytes)),
        "sha224" => hex::encode(sha2::Sha224::digest(bytes)),
        "sha256" => hex::encode(sha2::Sha256::digest(bytes)),
        "sha384" => hex::encode(sha2::Sha384::digest(bytes)),
        "sha512" => hex::encode(sha2::Sha512::digest(bytes)),
        _ => return Err(Error::unknown(format!("the hash {algorithm} is not supported"))),
    })
}

/// A set by Python's `==`. Strings, of which long lists are made, are found by their hash.
#[derive(Default)]
pub struct Set {
    strings: HashSet<Text>,
    others: Vec<Object>,
}

impl Set {
    fn of(items: &Object) -> Result<Self> {
        let mut set = Self::default();
        for item in items.items()? {
            set.insert(&item)?;
        }
        Ok(set)
    }

    fn contains(&self, item: &Object) -> Result<bool> {
        match item.open()? {
            Object::Str(text) => Ok(self.strings.contains(text)),
            other => {
                budget::steps(self.others.len() / 16)?;
                Ok(index_of(&self.others, other)?.is_some())
            }
        }
    }

    /// Adds the item, and returns whether the set lacked it.
    pub fn insert(&mut self, item: &Object) -> Result<bool> {
        match item.open()? {
            Object::Str(text) => Ok(self.strings.insert(text.clone())),
            other if self.contains(other)? => Ok(false),
            other => {
                self.others.push(other.clone());
                Ok(true)
            }
        }
    }
}

/// The items that pass the test.
pub fn kept(
    items: Vec<Object>,
    mut test: impl FnMut(&Object) -> Result<bool>,
) -> Result<Vec<Object>> {
    items
        .into_iter()
        .filter_map(|item| test(&item).map(|passes| passes.then_some(item)).transpose())
        .collect()
}

/// The items in their order, without repeats.
pub fn unique(items: Vec<Object>) -> Result<Vec<Object>> {
    let mut seen = Set::default();
    kept(items, |item| seen.insert(item))
}

pub fn union(a: &Object, b: &Object) -> Result<Vec<Object>> {
    unique([a.items()?, b.items()?].concat())
}

pub fn intersect(a: &Object, b: &Object) -> Result<Vec<Object>> {
    let others = Set::of(b)?;
    unique(kept(a.items()?, |item| others.contains(item))?)
}

pub fn difference(a: &Object, b: &Object) -> Result<Vec<Object>> {
    let others = Set::of(b)?;
    unique(kept(a.items()?, |item| Ok(!others.contains(item)?))?)
}

pub fn symmetric_difference(a: &Object, b: &Object) -> Result<Vec<Object>> {
    Ok([difference(a, b)?, difference(b, a)?].concat())
}

/// Parses an IP address, perhaps with a prefix length or a netmask after a slash.
pub fn interface(text: &str) -> Option<IpNet> {
    let Some((address, prefix)) = text.split_once('/') else {
        return text.parse::<IpAddr>().ok().map(IpNet::from);
    };
    match prefix.parse::<IpAddr>() {
        Ok(mask) => IpNet::with_netmask(address.parse().ok()?, mask).ok(),
        Err(_) => IpNet::new(address.parse().ok()?, prefix.parse().ok()?).ok(),
    }
}

/// `shlex.quote`
pub fn shell_quote(text: &str) -> String {
    let is_safe = |letter: char| letter.is_ascii_alphanumeric() || "_@%+=:,./-".contains(letter);
    if !text.is_empty() && text.chars().all(is_safe) {
        return text.to_owned();
    }
    format!("'{}'", text.replace('\'', "'\"'\"'"))
}
