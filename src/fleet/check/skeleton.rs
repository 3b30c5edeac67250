//! A Jinja template of YAML, as far as it can be read without rendering it.

use crate::jinja::{Outline, TagKind, is_template};
use crate::source::Spelling;

/// Stands for what Jinja would print.
pub const COMPUTED: char = '\u{e000}';

/// The template with every line in its place: statements and comments are gone, so that all
/// branches stand side by side, and what would be printed is `COMPUTED`.
pub fn without_jinja(template: &str) -> String {
    if is_template(template) {
        skeleton_of(template).text().to_owned()
    } else {
        template.to_owned()
    }
}

/// Like `without_jinja`, with the place of each byte in the template.
pub fn skeleton_of(template: &str) -> Spelling {
    let mut out = Spelling::default();
    let mut copied = 0;
    for tag in Outline::of(template).tags {
        out.push(&Spelling::written(&template[copied..tag.bytes.start], copied));
        let is_computed = match tag.kind {
            TagKind::Print => true,
            TagKind::Statement | TagKind::Raw => has_text_on_last_line(out.text()),
            TagKind::Comment => false,
        };
        if is_computed {
            out.push(&Spelling::written(&COMPUTED.to_string(), tag.bytes.start));
        }
        copied = tag.bytes.end;
        out.push(&Spelling::unplaced(&template[tag.bytes].matches('\n').collect::<String>()));
    }
    out.push(&Spelling::written(&template[copied..], copied));

    let mut kept = Spelling::default();
    let mut start = 0;
    for line in out.text().split_inclusive('\n') {
        // A macro's call on a line of its own prints whole entries.
        let is_call = line.trim().chars().all(|letter| letter == COMPUTED);
        let skipped = if is_call { line.trim_end_matches('\n').len() } else { 0 };
        kept.push(&out.part(start + skipped..start + line.len()));
        start += line.len();
    }
    kept
}

/// A statement after such text is inside a value, and decides what that value is.
fn has_text_on_last_line(text: &str) -> bool {
    let trimmed = text.trim_end_matches([' ', '\t', COMPUTED]);
    !trimmed.is_empty() && !trimmed.ends_with('\n')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn jinja_leaves_every_line_in_its_place() {
        let template = "{% set a = {\n'b': 1} %}\nx: {{ a.b }} {# c #}\n{{ more() }}\ny: {% if a %}no{% endif %}\nz: {k: v}";
        assert_eq!(
            without_jinja(template).replace(COMPUTED, "?"),
            "\n\nx: ? \n\ny: ?no?\nz: {k: v}"
        );
    }
}
