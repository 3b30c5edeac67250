//! How a template is written, where that differs from Jinja's defaults.

use crate::value::Text;

/// The marks and line breaks of a template's text. Only Ansible lets a template choose them.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Layout {
    /// What opens and closes a statement, an expression and a comment.
    pub block: [Text; 2],
    pub variable: [Text; 2],
    pub comment: [Text; 2],
    /// What each line break of the template is printed as.
    pub newline: Text,
    /// How many lines of the file come before the text, as a header does.
    pub skipped_lines: u32,
}

impl Default for Layout {
    fn default() -> Self {
        use arcstr::literal;
        Self {
            block: [literal!("{%"), literal!("%}")],
            variable: [literal!("{{"), literal!("}}")],
            comment: [literal!("{#"), literal!("#}")],
            newline: literal!("\n"),
            skipped_lines: 0,
        }
    }
}

impl Layout {
    /// Whether the text has anything that opens a tag or a comment.
    pub fn finds_tag_in(&self, text: &str) -> bool {
        [&self.block, &self.variable, &self.comment]
            .iter()
            .any(|[start, _]| text.contains(&**start))
    }

    /// Whether the tokenizer can find these marks. It sees no backslashes, and only ASCII letters.
    pub fn is_supported(&self) -> bool {
        let is_masked =
            |letter: char| letter == '\\' || (letter.is_alphabetic() && !letter.is_ascii());
        let mut marks = [&self.block, &self.variable, &self.comment].into_iter().flatten();
        marks.all(|mark| !mark.is_empty() && !mark.contains(is_masked))
    }

    pub(super) fn has_usual_marks(&self) -> bool {
        *self
            == Self {
                newline: self.newline.clone(),
                skipped_lines: self.skipped_lines,
                ..Self::default()
            }
    }

    /// The text with the line breaks that are printed.
    pub(super) fn with_newlines(&self, text: &str) -> Text {
        if self.newline == "\n" { text.into() } else { text.replace('\n', &self.newline).into() }
    }
}
