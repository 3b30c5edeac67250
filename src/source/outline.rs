//! A YAML file as it is written: before typing, merging and aliases, and with its repeated keys.

use super::Position;
use crate::format::MAX_DEPTH;
use crate::format::yaml::events::{Event, Parser, Scalar};

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// A key, a value or an item of a list.
pub struct Node {
    pub start: Position,
    pub shape: Shape,
    /// It has an anchor, by which an alias can repeat it.
    pub is_anchored: bool,
}

pub enum Shape {
    /// `Scalar::bytes` counts bytes from the start of the file, a byte-order mark included.
    Scalar(Scalar),
    Alias,
    List(Vec<Node>),
    Map(Vec<Entry>),
}

/// A key of a mapping, and its value.
pub struct Entry {
    pub key: Node,
    pub value: Node,
}

impl Node {
    /// Reads the file's first document, up to its first fault.
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let has_mark = bytes.starts_with(BYTE_ORDER_MARK);
        let mut builder = OutlineBuilder {
            parser: Parser::new(bytes),
            skipped_bytes: if has_mark { BYTE_ORDER_MARK.len() } else { 0 },
            is_too_deep: false,
        };
        let _document_start = builder.parser.next_event().ok()?;
        builder.node(0)
    }

    pub fn scalar(&self) -> Option<&Scalar> {
        match &self.shape {
            Shape::Scalar(scalar) => Some(scalar),
            _ => None,
        }
    }

    /// The entries, if this is a mapping.
    pub fn entries(&self) -> &[Entry] {
        if let Shape::Map(entries) = &self.shape { entries } else { &[] }
    }

    /// The items of a list, or else the node itself.
    pub fn items(&self) -> &[Node] {
        if let Shape::List(items) = &self.shape { items } else { std::slice::from_ref(self) }
    }

    /// The value of a mapping's key.
    pub fn get(&self, name: &str) -> Option<&Node> {
        self.entries().iter().rfind(|entry| entry.name() == name).map(|entry| &entry.value)
    }

    /// From the first scalar in it, key or value, to the end of the last.
    pub fn bytes(&self) -> Option<std::ops::Range<usize>> {
        Some(self.edge(true)?.bytes.start..self.edge(false)?.bytes.end)
    }

    fn edge(&self, is_first: bool) -> Option<&Scalar> {
        let mut parts: Box<dyn DoubleEndedIterator<Item = &Node>> = match &self.shape {
            Shape::Scalar(scalar) => return Some(scalar),
            Shape::Alias => return None,
            Shape::List(items) => Box::new(items.iter()),
            Shape::Map(entries) => Box::new(entries.iter().flat_map(|it| [&it.key, &it.value])),
        };
        let edge = |part| Node::edge(part, is_first);
        if is_first { parts.find_map(edge) } else { parts.rev().find_map(edge) }
    }

    /// The scalars that are values or items, at any depth, in the order of the file.
    pub fn scalars(&self) -> Vec<&Scalar> {
        match &self.shape {
            Shape::Scalar(scalar) => vec![scalar],
            Shape::Alias => Vec::new(),
            Shape::List(items) => items.iter().flat_map(Node::scalars).collect(),
            Shape::Map(entries) => entries.iter().flat_map(|it| it.value.scalars()).collect(),
        }
    }
}

impl Entry {
    /// The key's text, without its quotes. It is empty for a key that is no scalar.
    pub fn name(&self) -> &str {
        self.key.scalar().map_or("", |scalar| &scalar.text)
    }
}

struct OutlineBuilder<'a> {
    parser: Parser<'a>,
    /// The length of the byte-order mark, which libyaml leaves out of its offsets.
    skipped_bytes: usize,
    /// Nothing is read after a list or a mapping that nests deeper than the limit.
    is_too_deep: bool,
}

impl OutlineBuilder<'_> {
    /// Reads the next node. There is none at the end of a list or a mapping, or after a fault.
    fn node(&mut self, depth: usize) -> Option<Node> {
        if self.is_too_deep {
            return None;
        }
        let (event, mark) = self.parser.next_event().ok()?;
        let is_anchored = match &event {
            Event::Scalar(Scalar { properties, .. })
            | Event::ListStart(properties)
            | Event::MapStart(properties) => properties.anchor.is_some(),
            _ => false,
        };
        let shape = match event {
            Event::Scalar(mut scalar) => {
                scalar.bytes.start += self.skipped_bytes;
                scalar.bytes.end += self.skipped_bytes;
                Shape::Scalar(scalar)
            }
            Event::Alias(_) => Shape::Alias,
            Event::ListStart(_) | Event::MapStart(_) if depth > MAX_DEPTH => {
                self.is_too_deep = true;
                return None;
            }
            Event::ListStart(_) => {
                Shape::List(std::iter::from_fn(|| self.node(depth + 1)).collect())
            }
            Event::MapStart(_) => {
                Shape::Map(std::iter::from_fn(|| self.entry(depth + 1)).collect())
            }
            _ => return None,
        };
        Some(Node { start: Position { line: mark.line, column: mark.column }, shape, is_anchored })
    }

    fn entry(&mut self, depth: usize) -> Option<Entry> {
        Some(Entry { key: self.node(depth)?, value: self.node(depth)? })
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

    #[test]
    fn a_span_holds_the_scalar_as_it_is_written() {
        for text in ["é: !!str 'ü' # c\n", "\u{feff}é: !!str 'ü'\n"] {
            let Shape::Map(entries) = Node::parse(text.as_bytes()).unwrap().shape else { panic!() };
            let written = |node: &Node| &text[node.scalar().unwrap().bytes.clone()];
            assert_eq!([written(&entries[0].key), written(&entries[0].value)], ["é", "!!str 'ü'"]);
        }
    }
}
