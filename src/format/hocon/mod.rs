//! HOCON, as Ruby's hocon gem reads a string, with the line of every key and item.
//!
//! A document is a list of assignments to paths. Each lays its value over what is there, and a
//! substitution replays those that bear on its path.

mod parser;
mod resolver;

use std::rc::Rc;

use crate::diagnostic::Result;
use crate::value::{Map, Origin, Source, Text, Value, merge};

pub fn parse(text: &str, source: Source) -> Result<Value> {
    let assignments = parser::assignments(text, source)?;
    Ok(Value::map(resolver::resolve(&assignments)?, source.line(1)))
}

/// `a.b.c = value`
struct Assignment {
    path: Vec<(Text, Origin)>,
    /// The parts of the value, which are joined into one.
    pieces: Vec<Piece>,
}

/// A part of a value. HOCON joins the parts that stand on one line.
#[derive(Clone)]
enum Piece {
    /// A value, and how it is spelled inside a longer text.
    Scalar(Value, Text),
    /// The white space between two other pieces.
    Space(Text),
    /// Each item's line and pieces.
    List(Vec<(Origin, Vec<Piece>)>),
    Object(Rc<Vec<Assignment>>),
    /// `${path}`, or `${?path}` if it is optional.
    Substitution {
        path: Vec<Text>,
        is_optional: bool,
    },
    /// What the path held before a `+=`.
    Previous,
}

impl Assignment {
    /// Whether the assignment sets this path, something in it, or something that holds it.
    fn bears_on(&self, path: &[Text]) -> bool {
        self.path.iter().zip(path).all(|((own, _), step)| own == step)
    }

    fn origin(&self) -> Origin {
        self.path.last().map_or(Origin::BUILT_IN, |(_, origin)| *origin)
    }

    /// Merges `value` into `root`, at the assignment's path.
    fn apply(&self, value: &Value, root: &mut Map) {
        let wrap = |inner: Value, (step, origin): &(Text, Origin)| {
            Value::from(Map::from_iter([(step.clone().into(), inner.at(*origin))]))
        };
        if let Some(wrapped) = self.path.iter().rev().fold(value.clone(), wrap).as_map() {
            merge::recurse(root, wrapped, &merge::stronger_wins);
        }
    }
}
