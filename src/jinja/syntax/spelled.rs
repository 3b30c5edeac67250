//! What can be told of the text that an expression gives, without running it.

use foldhash::HashMap;

use super::{Argument, Expr, Node, Operator};
use crate::source::Spelling;
use crate::value::Text;

/// A longer text is no name, and is not followed through variables.
const MAX_NAME_BYTES: usize = 400;
/// How deep formats and joins are followed into each other.
const MAX_DEPTH: usize = 8;

/// An argument of a call or a filter.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Given {
    pub keyword: Option<Text>,
    /// The argument as a text. For a list that is written out, there is one for each item.
    pub texts: Vec<Spelling>,
}

impl Given {
    /// The argument that has this position among those without a keyword, or else this keyword.
    pub fn among<'a>(all: &'a [Self], position: usize, keyword: &str) -> Option<&'a Self> {
        let by_position = all.iter().filter(|given| given.keyword.is_none()).nth(position);
        by_position.or_else(|| all.iter().find(|given| given.keyword.as_deref() == Some(keyword)))
    }
}

/// Spells the expressions of one template.
pub struct Speller<'a> {
    text: &'a str,
    /// What the template has set its own variables to.
    variables: HashMap<&'a str, Spelling>,
}

impl<'a> Speller<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, variables: HashMap::default() }
    }

    /// Notes that a variable is set. One that is set twice may have either value, so it is a hole.
    pub fn assign(&mut self, name: &'a str, value: Option<&Expr>) {
        let spelled = value.filter(|_| !self.variables.contains_key(name)).map(|it| self.spell(it));
        let known = spelled.filter(|it| it.text().len() <= MAX_NAME_BYTES);
        let value = known.map_or_else(Spelling::hole, |it| Spelling::unplaced(it.text()));
        self.variables.insert(name, value);
    }

    pub fn spell(&self, expr: &Expr) -> Spelling {
        self.spell_within(expr, 0)
    }

    pub fn items(&self, expr: &Expr) -> Vec<Spelling> {
        self.items_within(expr, 0)
    }

    pub fn given(&self, arguments: &[Argument]) -> Vec<Given> {
        let given = |argument: &Argument| Given {
            keyword: if let Argument::Named(name, _) = argument {
                Some(name.clone())
            } else {
                None
            },
            texts: self.items(argument.value()),
        };
        arguments.iter().map(given).collect()
    }

    fn items_within(&self, expr: &Expr, depth: usize) -> Vec<Spelling> {
        match &*expr.node {
            Node::List(items) | Node::Tuple(items) => {
                items.iter().map(|item| self.spell_within(item, depth)).collect()
            }
            _ => vec![self.spell_within(expr, depth)],
        }
    }

    /// A chain of operators is as deep as it is long, so this does not recurse along one.
    fn spell_within(&self, whole: &Expr, depth: usize) -> Spelling {
        if let Node::Int(number) = &*whole.node {
            return Spelling::written(&number.to_string(), whole.span.bytes().start);
        }
        let mut spelling = Spelling::default();
        let mut waiting = vec![whole];
        while let Some(expr) = waiting.pop() {
            if let Node::Binary(Operator::Add | Operator::Concatenate, left, right) = &*expr.node {
                waiting.extend([right, left]);
            } else {
                let part = (depth < MAX_DEPTH).then(|| self.operand(expr, depth + 1)).flatten();
                spelling.push(&part.unwrap_or_else(Spelling::hole));
            }
        }
        spelling
    }

    fn operand(&self, expr: &Expr, depth: usize) -> Option<Spelling> {
        match &*expr.node {
            Node::Str(value) => {
                let bytes = expr.span.bytes();
                let inside = self.text.get(bytes.start + 1..bytes.end.saturating_sub(1));
                Some(if inside == Some(value) {
                    Spelling::written(value, bytes.start + 1)
                } else {
                    Spelling::unplaced(value)
                })
            }
            Node::Name(name) => self.variables.get(name.as_str()).cloned(),
            Node::Binary(Operator::Modulo, format, _) => {
                Some(with_percent_holes(&self.literal(format)?))
            }
            Node::Filter(format, name, _) if name == "format" => {
                Some(with_percent_holes(&self.literal(format)?))
            }
            Node::Filter(list, name, arguments) if name == "join" => {
                let glue = arguments.first().map(|it| self.spell_within(it.value(), depth));
                Some(joined(&self.items_within(list, depth), &glue.unwrap_or_default()))
                    .filter(|_| matches!(*list.node, Node::List(_) | Node::Tuple(_)))
            }
            Node::Call(callee, _) => match &*callee.node {
                Node::Attribute(format, name) if name == "format" => {
                    Some(with_brace_holes(&self.literal(format)?))
                }
                _ => None,
            },
            _ => None,
        }
    }

    fn literal(&self, expr: &Expr) -> Option<Spelling> {
        matches!(*expr.node, Node::Str(_)).then(|| self.operand(expr, 1))?
    }
}

fn joined(items: &[Spelling], glue: &Spelling) -> Spelling {
    let mut result = Spelling::default();
    for (position, item) in items.iter().enumerate() {
        if position > 0 {
            result.push(glue);
        }
        result.push(item);
    }
    result
}

/// The format with a hole for each `%s` and its like.
fn with_percent_holes(format: &Spelling) -> Spelling {
    with_fields(format, '%', |field| {
        let name_length = if field.starts_with('(') { field.find(')')? } else { 0 };
        Some(name_length + field[name_length..].find(|it: char| it.is_ascii_alphabetic())?)
    })
}

/// The format with a hole for each `{}`.
fn with_brace_holes(format: &Spelling) -> Spelling {
    with_fields(format, '{', |field| field.find('}'))
}

/// `last_of` finds the last letter of a field in what follows its opening.
fn with_fields(format: &Spelling, opening: char, last_of: fn(&str) -> Option<usize>) -> Spelling {
    let text = format.text();
    let mut fields = Vec::new();
    let mut position = 0;
    while let Some(start) = text[position..].find(opening).map(|distance| position + distance)
        && let Some(last) = last_of(&text[start + 1..])
    {
        position = start + last + 2;
        fields.push(start..position);
    }
    format.with_holes(fields)
}
