//! A YAML file as it is written: before typing, merging and aliases, and with its repeated keys.

use crate::format::MAX_DEPTH;
use crate::format::yaml::events::{Event, Mark, Parser, Scalar};

/// Stands for what Jinja would print.
pub const COMPUTED: char = '\u{e000}';

pub struct Node {
    pub mark: Mark,
    pub shape: Shape,
}

pub enum Shape {
    Scalar(Scalar),
    Alias,
    List(Vec<Node>),
    Map(Vec<(Node, Node)>),
}

impl Node {
    /// The first document, up to its first fault.
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let mut parser = Parser::new(bytes);
        parser.next_event().ok()?;
        Self::next(&mut parser, 0)
    }

    pub fn scalar(&self) -> Option<&Scalar> {
        match &self.shape {
            Shape::Scalar(scalar) => Some(scalar),
            _ => None,
        }
    }

    fn next(parser: &mut Parser, depth: usize) -> Option<Self> {
        let (event, mark) = parser.next_event().ok()?;
        let mut member = || Self::next(parser, depth + 1);
        let shape = match event {
            Event::Scalar(scalar) => Shape::Scalar(scalar),
            Event::Alias(_) => Shape::Alias,
            Event::ListStart(_) | Event::MapStart(_) if depth > MAX_DEPTH => {
                *parser = Parser::new(b"");
                return None;
            }
            Event::ListStart(_) => Shape::List(std::iter::from_fn(member).collect()),
            Event::MapStart(_) => Shape::Map(std::iter::from_fn(|| Some((member()?, member()?))).collect()),
            _ => return None,
        };
        Some(Self { mark, shape })
    }
}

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
        let is_in_a_value = || !out.trim_end_matches([' ', '\t', COMPUTED]).ends_with('\n') && !out.trim().is_empty();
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
        let template =
            "{% set a = {\n'b': 1} %}\nx: {{ a.b }} {# c #}\n{{ more() }}\ny: {% if a %}no{% endif %}\nz: {k: v}";
        assert_eq!(without_jinja(template).replace(COMPUTED, "?"), "\n\nx: ? \n\ny: ?no?\nz: {k: v}");
    }

    #[test]
    fn what_stands_before_a_fault_is_kept() {
        let Some(Node { shape: Shape::Map(entries), .. }) = Node::parse(b"a: 1\na: 2\nb: ]\n") else { panic!() };
        assert_eq!(entries.len(), 2);
        assert!(Node::parse("[".repeat(2000).as_bytes()).is_some());
    }
}
