//! The files that nodes get: how far each is known, its lines with their origins, and the lines in
//! which two of them differ.

mod hunks;
mod lines;
mod versions;

pub use hunks::{Hunk, Sign, changed_lines, comparable, hunks};
pub use lines::{Line, PieceKind, lines, shown_text};
pub use versions::{FileVersions, versions};

use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::steps::{FileQuestion, NodeFile, Steps};
use crate::fleet::{Cx, Fleet, NodeId};
use crate::value::traced_text::{Detail, Hidden, TracedText};
use crate::value::{Kind, OrderedSet, Origin, Source, Text, Value};

/// The fleet's steps, or an error that says that it has none.
pub fn steps_of(fleet: &dyn Fleet) -> Result<&dyn Steps> {
    fleet.steps().ok_or_else(|| Diagnostic::new("this project has no code that writes files"))
}

/// The `selected` nodes, and after them all others that may get files.
pub fn with_further_nodes(steps: &dyn Steps, selected: Vec<NodeId>) -> Result<Vec<NodeId>> {
    let all: OrderedSet<NodeId> = selected.into_iter().chain(steps.further_nodes()?).collect();
    Ok(all.into_iter().collect())
}

/// The warning for a project in which no code was found, so that no node gets a file.
pub fn lack_of_code(steps: &dyn Steps) -> Option<Diagnostic> {
    let message = format!("no {} were found, so no node gets a file", steps.noun());
    (!steps.has_code()).then(|| Diagnostic::new(message))
}

/// The file that a node gets at this path, if it gets one.
pub fn file_at(
    steps: &dyn Steps,
    node: NodeId,
    path: &str,
    detail: Detail,
    cx: &mut Cx,
) -> Result<Option<NodeFile>> {
    let files = steps.files(node, FileQuestion::at(path, detail), cx)?;
    Ok(files.into_iter().find(|file| file.path == path))
}

/// How far a file can be shown. Each variant hides more than the one before it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Standing {
    Known,
    /// It is known, and has a secret in it.
    Secret,
    /// It has a part that no key at hand opens.
    Encrypted,
    /// It has an unknown part, its step is undecided, or its template fails, for this reason.
    Unknown(Text),
}

impl Standing {
    pub fn of(file: &NodeFile) -> Self {
        match (&file.content, &file.doubt) {
            (Err(trouble), _) | (_, Some(trouble)) => Self::Unknown(trouble.to_string().into()),
            (Ok(text), None) => Self::of_parts(text.hidden.iter().map(|part| &part.reason)),
        }
    }

    /// The standing of a text that has these hidden parts.
    fn of_parts<'a>(reasons: impl Iterator<Item = &'a Hidden>) -> Self {
        let mut standing = Self::Known;
        for reason in reasons {
            match reason {
                Hidden::Unknown(reason) => return Self::Unknown(reason.clone()),
                Hidden::Encrypted => standing = Self::Encrypted,
                Hidden::Secret if standing == Self::Known => standing = Self::Secret,
                Hidden::Secret => {}
            }
        }
        standing
    }

    /// A text of this standing, as JSON and YAML give it.
    pub fn value_of(self, text: &str) -> Value {
        match self {
            Self::Known => text.into(),
            Self::Secret => Value::from(text).into_secret(),
            Self::Encrypted => Kind::Encrypted(Text::new()).into(),
            Self::Unknown(reason) => Value::unknown(reason, Origin::BUILT_IN),
        }
    }
}

/// The whole file as one value: its text, a secret, or what cannot be shown.
pub fn as_value(file: &NodeFile) -> Value {
    Standing::of(file).value_of(file.content.as_ref().map_or("", |content| &content.text))
}

/// The file's text. Where its template fails, that is one unknown part.
pub fn content_of(file: &NodeFile) -> std::sync::Arc<TracedText> {
    file.content.clone().unwrap_or_else(|error| TracedText::unknown(error.to_string()).into())
}

/// Why an answer that holds this file is incomplete, if it is.
pub fn gap_of(file: &NodeFile) -> Option<Diagnostic> {
    let path = &file.path;
    let trouble = match (&file.content, &file.doubt) {
        (Err(trouble), _) | (_, Some(trouble)) => trouble.clone(),
        (Ok(_), None) => match Standing::of(file) {
            Standing::Unknown(reason) => Diagnostic::new(reason.as_str()).cannot_know(),
            _ => return None,
        },
    };
    let message = format!("{path} is not known: {}", trouble.message);
    let place = file.template.map_or(file.writer.at, Source::whole);
    Some(Diagnostic { message, ..trouble }.or_at(place))
}
