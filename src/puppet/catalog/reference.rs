//! `Type[title]`: the name of a resource.

use std::fmt;

use crate::puppet::data::{Secrecy, Val};
use crate::value::Text;

#[derive(Clone, Debug)]
pub struct Reference {
    /// Each segment capitalized, as is a class's title.
    pub kind: Text,
    pub title: Text,
    /// Whether the title is made from a secret.
    pub secrecy: Secrecy,
}

impl Reference {
    pub fn new(kind: &str, title: &Text, secrecy: Secrecy) -> Self {
        let kind = capitalized(kind);
        let title = if kind == "Class" { capitalized(title) } else { title.clone() };
        Self { kind, title, secrecy }
    }

    pub fn class(name: &Text) -> Self {
        Self::new("Class", name, Secrecy::Open)
    }

    /// Reads `File[/etc/motd]`.
    pub fn parse(text: &str, secrecy: Secrecy) -> Option<Self> {
        let (kind, title) = text.strip_suffix(']')?.split_once('[')?;
        (!kind.is_empty() && !title.is_empty()).then(|| Self::new(kind, &title.into(), secrecy))
    }

    /// Like `parse`, but quotes round the title are dropped, as in a manifest.
    pub fn parse_quoted(text: &str, secrecy: Secrecy) -> Option<Self> {
        let Self { kind, title, .. } = Self::parse(text, secrecy)?;
        let inside = ['\'', '"'].into_iter().find_map(|quote| title.strip_prefix(quote)?.strip_suffix(quote));
        Some(Self::new(&kind, &inside.unwrap_or(&title).into(), secrecy))
    }

    /// A reference, or a string that spells one.
    pub fn of(value: &Val) -> Option<Self> {
        match value {
            Val::Str(text, secrecy) => Self::parse(text, *secrecy),
            _ => value.as_type()?.reference().cloned(),
        }
    }

    pub fn is_class(&self) -> bool {
        self.kind == "Class"
    }

    /// For a message.
    pub fn masked(&self) -> String {
        match self.secrecy {
            Secrecy::Open => self.to_string(),
            Secrecy::Secret => format!("{}[<secret>]", self.kind),
        }
    }
}

impl PartialEq for Reference {
    fn eq(&self, other: &Self) -> bool {
        self.kind == other.kind && self.title == other.title
    }
}

impl fmt::Display for Reference {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}[{}]", self.kind, self.title)
    }
}

/// `web::site` as `Web::Site`.
pub fn capitalized(name: &str) -> Text {
    let mut starts_segment = true;
    let letters = name.strip_prefix("::").unwrap_or(name).chars().map(|letter| {
        let is_first = std::mem::replace(&mut starts_segment, letter == ':');
        if is_first { letter.to_ascii_uppercase() } else { letter.to_ascii_lowercase() }
    });
    letters.collect::<String>().into()
}
