//! A Jinja template of YAML, as far as it can be read without rendering it.

use crate::jinja::{Outline, TagKind};

/// Stands for what Jinja would print.
pub const COMPUTED: char = '\u{e000}';

/// The template with every line in its place: statements and comments are gone, so that all
/// branches stand side by side, and what would be printed is `COMPUTED`.
pub fn without_jinja(template: &str) -> String {
    let mut out = String::with_capacity(template.len());
    let mut copied = 0;
    for tag in Outline::of(template).tags {
        out.push_str(&template[copied..tag.bytes.start]);
        let is_computed = match tag.kind {
            TagKind::Print => true,
            TagKind::Statement | TagKind::Raw => has_text_on_last_line(&out),
            TagKind::Comment => false,
        };
        if is_computed {
            out.push(COMPUTED);
        }
        copied = tag.bytes.end;
        out.extend(template[tag.bytes].matches('\n'));
    }
    out.push_str(&template[copied..]);
    // A macro's call on a line of its own prints whole entries.
    let is_call = |line: &str| line.trim().chars().all(|letter| letter == COMPUTED);
    out.split('\n').map(|line| if is_call(line) { "" } else { line }).collect::<Vec<_>>().join("\n")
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
