//! A YAML file as it is written: before typing, merging and aliases, and with its repeated keys.

use crate::format::MAX_DEPTH;
use crate::format::yaml::events::{Event, Mark, Parser, Scalar};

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
            Event::MapStart(_) => {
                Shape::Map(std::iter::from_fn(|| Some((member()?, member()?))).collect())
            }
            _ => return None,
        };
        Some(Self { mark, shape })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_stands_before_a_fault_is_kept() {
        let Some(Node { shape: Shape::Map(entries), .. }) = Node::parse(b"a: 1\na: 2\nb: ]\n")
        else {
            panic!()
        };
        assert_eq!(entries.len(), 2);
        assert!(Node::parse("[".repeat(2000).as_bytes()).is_some());
    }
}
