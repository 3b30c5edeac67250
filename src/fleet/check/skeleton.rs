//! A Jinja template of YAML, as far as it can be read without rendering it.

/// Stands for what Jinja would print.
pub const COMPUTED: char = '\u{e000}';

/// The template with every line in its place: statements and comments are gone, so that all
/// branches stand side by side, and what would be printed is `COMPUTED`.
pub fn without_jinja(template: &str) -> String {
    let (mut out, mut rest) = (String::with_capacity(template.len()), template);
    while let Some((text, after)) = rest.split_once('{') {
        out.push_str(text);
        let closer = match after.as_bytes().first() {
            Some(b'{') => "}}",
            Some(b'%') => "%}",
            Some(b'#') => "#}",
            _ => {
                out.push('{');
                rest = after;
                continue;
            }
        };
        let (inside, after) = after.split_once(closer).unwrap_or((after, ""));
        let is_in_a_value = || {
            out.trim_end_matches([' ', '\t', COMPUTED])
                .chars()
                .next_back()
                .is_some_and(|last| last != '\n')
        };
        if closer == "}}" || (closer == "%}" && is_in_a_value()) {
            out.push(COMPUTED);
        }
        out.extend(inside.matches('\n'));
        rest = after;
    }
    out.push_str(rest);
    // A macro's call on a line of its own prints whole entries.
    let is_call = |line: &str| line.trim().chars().all(|letter| letter == COMPUTED);
    out.split('\n').map(|line| if is_call(line) { "" } else { line }).collect::<Vec<_>>().join("\n")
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
