//! What stands at a position of a YAML file.

use super::outline::{Node, Shape};
use crate::value::{KeyPath, Text};

/// Both count from 1. A column counts characters, and a byte-order mark is none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Position {
    pub line: u32,
    pub column: u32,
}

/// The innermost key or value at a position. The path leads there from the top of the file, with
/// the keys as they are written.
#[derive(Debug, PartialEq, Eq)]
pub enum Within {
    /// From the start of a key up to its value, or to the end of the key's line.
    Key(KeyPath),
    /// From there up to the next key or item.
    Value(KeyPath),
}

impl Node {
    /// What stands at a position of this document. The time grows with the depth of the position,
    /// and only with the logarithm of the number of keys.
    pub fn at(&self, position: Position) -> Within {
        let mut steps: Vec<Text> = Vec::new();
        let mut node = self;
        loop {
            match &node.shape {
                Shape::Map(entries) => {
                    let begun = entries.partition_point(|entry| entry.key.start <= position);
                    let Some(entry) = entries[..begun].last() else { break };
                    steps.push(entry.name().into());
                    if position.line == entry.key.start.line && position < entry.value.start {
                        return Within::Key(steps.into_iter().collect());
                    }
                    node = &entry.value;
                }
                Shape::List(items) => {
                    let begun = items.partition_point(|item| item.start <= position);
                    let Some(index) = begun.checked_sub(1) else { break };
                    steps.push(index.to_string().into());
                    node = &items[index];
                }
                Shape::Scalar(_) | Shape::Alias => break,
            }
        }
        Within::Value(steps.into_iter().collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_position_is_in_the_innermost_key_or_value() {
        let text = "a:\n  b: [x, {c: 1}]\n  d: |\n    text\ne:\n";
        let document = Node::parse(text.as_bytes()).unwrap();
        let at = |line, column| document.at(Position { line, column });
        assert_eq!(at(1, 1), Within::Key(KeyPath::parse("a")));
        assert_eq!(at(2, 3), Within::Key(KeyPath::parse("a.b")));
        assert_eq!(at(2, 6), Within::Value(KeyPath::parse("a.b")));
        assert_eq!(at(2, 7), Within::Value(KeyPath::parse("a.b.0")));
        assert_eq!(at(2, 11), Within::Key(KeyPath::parse("a.b.1.c")));
        assert_eq!(at(2, 14), Within::Value(KeyPath::parse("a.b.1.c")));
        assert_eq!(at(4, 5), Within::Value(KeyPath::parse("a.d")));
        assert_eq!(at(5, 1), Within::Key(KeyPath::parse("e")));
    }
}
