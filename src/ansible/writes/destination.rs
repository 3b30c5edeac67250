//! The path that a task writes, as far as it is known.

use crate::diagnostic::Diagnostic;
use crate::value::Text;
use crate::value::traced_text::TracedText;

#[derive(Clone)]
pub enum Destination {
    Path(Text),
    Unknown(Box<UnknownPath>),
}

#[derive(Clone)]
pub struct UnknownPath {
    pub cause: Diagnostic,
    /// What the path starts and ends with.
    start: String,
    end: String,
}

impl Destination {
    /// `parts` is what is known of the path's text, if anything is.
    pub fn unknown(cause: Diagnostic, parts: Option<TracedText>) -> Self {
        let around = |parts: &TracedText| {
            let start = &parts.text[..parts.hidden.first()?.range.start];
            let end = &parts.text[parts.hidden.last()?.range.end..];
            // A directory is followed by the template's name.
            Some((start.to_owned(), if end.ends_with('/') { "" } else { end }.to_owned()))
        };
        let (start, end) = parts.as_ref().and_then(around).unwrap_or_default();
        Self::Unknown(Box::new(UnknownPath { cause, start, end }))
    }

    /// A file of unknown name in a known directory.
    pub fn somewhere_in(directory: &str, cause: Diagnostic) -> Self {
        Self::Unknown(Box::new(UnknownPath { cause, start: directory.into(), end: String::new() }))
    }
}

impl UnknownPath {
    pub fn could_be(&self, path: &str) -> bool {
        path.strip_prefix(&self.start).is_some_and(|rest| rest.ends_with(&self.end))
    }

    /// Whether enough of it is known to point at this path. One of which nothing is known is a gap
    /// of the whole list, and puts no single file in doubt.
    pub fn points_at(&self, path: &str) -> bool {
        (self.start.len() > 1 || !self.end.is_empty()) && self.could_be(path)
    }
}
