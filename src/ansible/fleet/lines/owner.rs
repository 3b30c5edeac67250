//! The task, block, role or play in whose text a position lies.

use std::ops::Range;

use crate::source::Position;
use crate::source::outline::{Entry, Node, Shape};

/// The keys under which a play or a block lists further owners.
const NESTING: [&str; 8] =
    ["pre_tasks", "tasks", "post_tasks", "handlers", "roles", "block", "rescue", "always"];

pub struct Owner {
    /// It goes on to the line before the next one of its kind.
    pub lines: Range<u32>,
    pub part: Part,
}

/// The keyword of an owner under which the position lies.
#[derive(Clone, PartialEq, Eq)]
pub enum Part {
    /// `when`, which takes these lines.
    Condition(Range<u32>),
    /// The items of a loop.
    Loop,
    /// `vars`, which are computed only where they are read.
    Variables,
    Other,
}

impl Owner {
    /// Returns `None` if the document is no list of tasks or plays.
    pub fn at(document: &Node, position: Position) -> Option<Self> {
        Self::in_list(document, position, u32::MAX)
    }

    /// `end` is the first line after the list.
    fn in_list(list: &Node, position: Position, end: u32) -> Option<Self> {
        let Shape::List(items) = &list.shape else { return None };
        let (item, lines) = holding(items, |item| item.start, position, end)?;
        let Shape::Map(entries) = &item.shape else {
            return Some(Self { lines, part: Part::Other });
        };
        let Some((entry, own)) = holding(entries, |it: &Entry| it.key.start, position, lines.end)
        else {
            return Some(Self { lines, part: Part::Other });
        };
        if NESTING.contains(&entry.name())
            && let Some(inner) = Self::in_list(&entry.value, position, own.end)
        {
            return Some(inner);
        }
        let part = match entry.name() {
            "when" => Part::Condition(own),
            "vars" => Part::Variables,
            name if name == "loop" || name.starts_with("with_") => Part::Loop,
            _ => Part::Other,
        };
        Some(Self { lines, part })
    }
}

/// Returns the last of some items that starts by the position, with the lines that it takes.
fn holding<T>(
    items: &[T],
    start: impl Fn(&T) -> Position,
    position: Position,
    end: u32,
) -> Option<(&T, Range<u32>)> {
    let begun = items.partition_point(|item| start(item) <= position);
    let item = items[..begun].last()?;
    let first = start(item).line;
    let end = items.get(begun).map_or(end, |next| start(next).line);
    Some((item, first..end.max(first + 1)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_innermost_task_owns_a_position() {
        let text = "- hosts: all\n  vars: {a: 1}\n  tasks:\n    - when: x\n      block:\n        \
                    - debug:\n          loop:\n            - {b: 2}\n        - ping:\n- hosts: db\n";
        let document = Node::parse(text.as_bytes()).unwrap();
        let at = |line, column| {
            let owner = Owner::at(&document, Position { line, column }).unwrap();
            (owner.lines, owner.part)
        };
        assert!(at(2, 12) == (1..10, Part::Variables));
        assert!(at(4, 13) == (4..10, Part::Condition(4..5)));
        assert!(at(8, 17) == (6..9, Part::Loop));
        assert!(at(9, 12) == (9..10, Part::Other));
    }
}
