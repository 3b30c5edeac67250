//! `Type[title]`: the name of a resource.

use std::fmt;

use crate::puppet::data::Val;
use crate::puppet::syntax::ast::recased;
use crate::value::Text;

#[derive(Clone, Debug, PartialEq, Hash)]
pub struct Reference {
    /// Each segment capitalized, as is a class's title.
    pub kind: Text,
    pub title: Text,
}

impl Reference {
    pub fn new(kind: &str, title: &Text) -> Self {
        Self::of_kind(capitalized(kind), title)
    }

    /// Like `new`, for a type that is capitalized already.
    pub fn of_kind(kind: Text, title: &Text) -> Self {
        let title = if kind == "Class" { capitalized(title) } else { title.clone() };
        Self { kind, title }
    }

    pub fn class(name: &Text) -> Self {
        Self::of_kind(arcstr::literal!("Class"), name)
    }

    /// Reads `File[/etc/motd]`.
    pub fn parse(text: &str) -> Option<Self> {
        let (kind, title) = text.strip_suffix(']')?.split_once('[')?;
        (!kind.is_empty() && !title.is_empty()).then(|| Self::new(kind, &title.into()))
    }

    /// Like `parse`, but quotes round the title are dropped, as in a manifest.
    pub fn parse_quoted(text: &str) -> Option<Self> {
        let Self { kind, title } = Self::parse(text)?;
        let inside = ['\'', '"']
            .into_iter()
            .find_map(|quote| title.strip_prefix(quote)?.strip_suffix(quote));
        Some(Self::new(&kind, &inside.unwrap_or(&title).into()))
    }

    /// A reference, or a string that spells one.
    pub fn of(value: &Val) -> Option<Self> {
        match value {
            Val::Str(text) => Self::parse(text),
            _ => value.as_type()?.reference().cloned(),
        }
    }

    /// `Type[title]`
    pub fn text(&self) -> Text {
        [&self.kind, "[", &self.title, "]"].concat().into()
    }

    pub fn is_class(&self) -> bool {
        self.kind == "Class"
    }
}

impl fmt::Display for Reference {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}[{}]", self.kind, self.title)
    }
}

/// `web::site` as `Web::Site`.
pub fn capitalized(name: &str) -> Text {
    recased(name.strip_prefix("::").unwrap_or(name), |bytes| {
        let mut starts_segment = true;
        for byte in bytes {
            *byte =
                if starts_segment { byte.to_ascii_uppercase() } else { byte.to_ascii_lowercase() };
            starts_segment = *byte == b':';
        }
    })
}
