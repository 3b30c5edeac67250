//! HOCON, as Ruby's hocon gem reads a string, with the line of every key and item.
//!
//! A document is a list of assignments to paths. Each lays its value over what is there, and a
//! substitution replays those that bear on its path.

use super::MAX_DEPTH;
use super::json::{self, Flavor};
use crate::diagnostic::{Diagnostic, Result};
use crate::value::{Key, Kind, Map, Origin, Source, Text, Value, merge};

/// How many assignments substitutions may look at, and how many values and bytes they may copy.
const MAX_STEPS: usize = 20_000_000;
const RESERVED: &str = "$\"{}[]:=,+#`^?!@*&\\";

pub fn parse(text: &str, source: Source) -> Result<Value> {
    let mut parser = Parser { rest: text, line: 1, source };
    parser.skip();
    let mut all = Vec::new();
    if parser.rest.starts_with('[') {
        return Err(parser.error("a HOCON file must hold an object"));
    }
    let close = parser.take("{").then_some("}");
    parser.fields(close, &mut all, 0)?;
    parser.skip();
    if !parser.rest.is_empty() {
        return Err(parser.error("there is more text after the closing }"));
    }
    let mut resolver =
        Resolver { all: &all, values: vec![None; all.len()], open: Vec::new(), steps: 0 };
    Ok(Value::map(resolver.replay(&[], all.len())?, source.line(1)))
}

struct Assignment {
    path: Vec<(Text, Origin)>,
    /// They are joined into one value.
    pieces: Vec<Piece>,
}

#[derive(Clone)]
enum Piece {
    /// A value, and how it is spelled inside a longer text.
    Scalar(Value, Text),
    Space(Text),
    List(Vec<(Origin, Vec<Piece>)>),
    Object(std::rc::Rc<Vec<Assignment>>),
    Substitution {
        path: Vec<Text>,
        is_optional: bool,
    },
    /// What the path held before a `+=`.
    Previous,
}

struct Parser<'a> {
    rest: &'a str,
    line: u32,
    source: Source,
}

impl<'a> Parser<'a> {
    fn fields(
        &mut self,
        close: Option<&str>,
        all: &mut Vec<Assignment>,
        depth: usize,
    ) -> Result<()> {
        while !self.ends(close)? {
            if self.rest.strip_prefix("include").is_some_and(|rest| {
                rest.starts_with([' ', '\t'])
                    && !rest.trim_start().starts_with(['=', ':', '{', '+'])
            }) {
                return Err(self.error("whowins does not follow a HOCON include"));
            }
            let origin = self.origin();
            let path: Vec<_> = self.path()?.into_iter().map(|step| (step, origin)).collect();
            self.skip();
            let appends = self.take("+=");
            if !appends && !self.take("=") && !self.take(":") && !self.rest.starts_with('{') {
                return Err(self.error("expected =, : or { after the key"));
            }
            self.skip();
            let mut pieces = self.pieces(depth + path.len())?;
            if appends {
                pieces = vec![Piece::Previous, Piece::List(vec![(origin, pieces)])];
            }
            match pieces.as_slice() {
                // Its fields are assignments of their own, so that they can refer to each other.
                [Piece::Object(fields)] if !fields.is_empty() => {
                    all.extend(fields.iter().map(|field| Assignment {
                        path: [&path[..], &field.path].concat(),
                        pieces: field.pieces.clone(),
                    }))
                }
                _ => all.push(Assignment { path, pieces }),
            }
            self.separator();
        }
        Ok(())
    }

    fn path(&mut self) -> Result<Vec<Text>> {
        let mut steps = vec![None::<String>];
        loop {
            let (quoted, word) =
                (self.rest.starts_with('"').then(|| self.quoted()).transpose()?, self.word());
            let space = self.space();
            let goes_on = !self
                .rest
                .starts_with(|next| RESERVED.contains(next) && next != '"' || next == '\n');
            let goes_on = goes_on && !self.rest.is_empty() && !self.rest.starts_with("//");
            let mut add = |text: &str, is_new_step| {
                steps.extend(if is_new_step { Some(None) } else { None });
                steps
                    .last_mut()
                    .into_iter()
                    .for_each(|step| step.get_or_insert_default().push_str(text));
            };
            quoted.iter().for_each(|text| add(text, false));
            let parts =
                word.split('.').enumerate().filter(|(index, part)| *index > 0 || !part.is_empty());
            parts.for_each(|(index, part)| add(part, index > 0));
            if !goes_on {
                let steps: Option<_> = steps.into_iter().map(|step| step.map(Text::from)).collect();
                let is_whole = !word.ends_with('.') && !word.contains("..");
                return steps.filter(|_| is_whole).ok_or_else(|| self.error("expected a key"));
            }
            add(space, false);
        }
    }

    /// The parts of one value, up to the end of its line.
    fn pieces(&mut self, depth: usize) -> Result<Vec<Piece>> {
        if depth > MAX_DEPTH {
            return Err(
                self.error(format!("lists and objects nest deeper than the limit of {MAX_DEPTH}"))
            );
        }
        let mut pieces = Vec::new();
        loop {
            let space = self.space();
            if self.rest.is_empty()
                || self.rest.starts_with(['\n', ',', '}', ']', '#'])
                || self.rest.starts_with("//")
            {
                return if pieces.is_empty() {
                    Err(self.error("expected a value"))
                } else {
                    Ok(pieces)
                };
            }
            if !space.is_empty() {
                pieces.push(Piece::Space(space.into()));
            }
            pieces.push(self.piece(depth)?);
        }
    }

    fn piece(&mut self, depth: usize) -> Result<Piece> {
        let origin = self.origin();
        if self.take("{") {
            let mut fields = Vec::new();
            self.fields(Some("}"), &mut fields, depth)?;
            Ok(Piece::Object(fields.into()))
        } else if self.take("[") {
            let mut items = Vec::new();
            while !self.ends(Some("]"))? {
                items.push((self.origin(), self.pieces(depth + 1)?));
                self.separator();
            }
            Ok(Piece::List(items))
        } else if self.take("${") {
            let is_optional = self.take("?");
            self.space();
            let path = self.path()?;
            if self.take("}") {
                Ok(Piece::Substitution { path, is_optional })
            } else {
                Err(self.error("expected } after the path"))
            }
        } else if self.rest.starts_with('"') {
            let text = self.quoted()?;
            Ok(Piece::Scalar(Value::text(text.clone(), origin), text))
        } else {
            let exponent = self
                .rest
                .find(|letter: char| !letter.is_ascii_digit() && !"+-.eE".contains(letter));
            let number = &self.rest[..exponent.unwrap_or(self.rest.len())];
            let word = if number.contains('+') && number.parse::<f64>().is_ok() {
                self.advance(number.len())
            } else {
                self.word()
            };
            if word.is_empty() {
                return Err(self.error("this character needs quotes around it"));
            }
            Ok(Piece::Scalar(Value::new(typed(word), origin), word.into()))
        }
    }

    fn quoted(&mut self) -> Result<Text> {
        let unclosed = self.error("this string is never closed");
        if let Some(inside) = self.rest.strip_prefix("\"\"\"") {
            let end = inside.find("\"\"\"").ok_or(unclosed)?;
            let extra = inside[end + 3..].bytes().take_while(|byte| *byte == b'"').count();
            self.advance(end + extra + 6);
            return Ok(inside[..end + extra].into());
        }
        let mut is_escaped = false;
        let closes = |letter| {
            !std::mem::take(&mut is_escaped) && {
                is_escaped = letter == '\\';
                letter == '"'
            }
        };
        let (origin, end) = (self.origin(), self.rest[1..].find(closes).ok_or(unclosed)?);
        let text = json::parse(self.advance(end + 2), self.source, Flavor::Python);
        Ok(text
            .map_err(|error| Diagnostic::at(origin, error.message))?
            .as_str()
            .unwrap_or_default()
            .into())
    }

    fn word(&mut self) -> &'a str {
        let ends = |(at, letter): &(usize, char)| {
            is_space(*letter) || RESERVED.contains(*letter) || self.rest[*at..].starts_with("//")
        };
        self.advance(self.rest.char_indices().find(ends).map_or(self.rest.len(), |(at, _)| at))
    }

    /// Whether the members end here.
    fn ends(&mut self, close: Option<&str>) -> Result<bool> {
        self.skip();
        match close {
            Some(close) if self.rest.is_empty() => {
                Err(self.error(format!("the file ends before its {close}")))
            }
            Some(close) => Ok(self.take(close)),
            None => Ok(self.rest.is_empty()),
        }
    }

    fn separator(&mut self) {
        self.skip();
        self.take(",");
    }

    /// Passes over white space and comments.
    fn skip(&mut self) {
        loop {
            self.advance(self.rest.len() - self.rest.trim_start_matches(is_space).len());
            if !self.rest.starts_with('#') && !self.rest.starts_with("//") {
                return;
            }
            self.advance(self.rest.find('\n').unwrap_or(self.rest.len()));
        }
    }

    /// White space within the line.
    fn space(&mut self) -> &'a str {
        self.advance(
            self.rest.len()
                - self.rest.trim_start_matches(|letter| is_space(letter) && letter != '\n').len(),
        )
    }

    fn take(&mut self, symbol: &str) -> bool {
        self.rest.starts_with(symbol) && !self.advance(symbol.len()).is_empty()
    }

    fn advance(&mut self, length: usize) -> &'a str {
        let taken;
        (taken, self.rest) = self.rest.split_at(length);
        self.line += taken.matches('\n').count() as u32;
        taken
    }

    fn origin(&self) -> Origin {
        self.source.line(self.line)
    }

    fn error(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::at(self.origin(), message)
    }
}

fn is_space(letter: char) -> bool {
    letter.is_whitespace() || letter == '\u{feff}'
}

fn typed(word: &str) -> Kind {
    let digits = word.strip_prefix('-').unwrap_or(word);
    let is_numeric =
        digits.starts_with(|first: char| first.is_ascii_digit()) && !digits.ends_with('.');
    let number = match word {
        "true" | "false" => return Kind::Bool(word == "true"),
        "null" => return Kind::Null,
        _ if !is_numeric => None,
        _ if word.contains(['.', 'e', 'E']) => word.parse().ok().map(|number: f64| {
            // The gem makes an integer of a float that is whole.
            if number.fract() == 0.0 && number.abs() < 1e18 {
                Kind::Int(number as i64)
            } else {
                Kind::Float(number)
            }
        }),
        _ => {
            let radix = if digits.starts_with('0') { 8 } else { 10 };
            let fits = digits.chars().all(|digit| digit.is_digit(radix));
            fits.then(|| super::yaml::python::digits_in(radix, word != digits, digits)).flatten()
        }
    };
    number.unwrap_or_else(|| Kind::Str(word.into()))
}

struct Resolver<'a> {
    all: &'a [Assignment],
    /// What each assignment came to; an optional substitution may leave nothing.
    values: Vec<Option<Option<Value>>>,
    /// The assignments that are being worked out.
    open: Vec<usize>,
    steps: usize,
}

impl Resolver<'_> {
    /// What the assignments before `end` make of `path`, from the root down.
    fn replay(&mut self, path: &[Text], end: usize) -> Result<Map> {
        let mut root = Map::default();
        for (index, assignment) in
            self.all.iter().enumerate().take(end).filter(|(_, it)| it.bears_on(path))
        {
            if self.values[index].is_none() {
                self.open.push(index);
                self.values[index] = Some(self.joined(&assignment.pieces, assignment.origin())?);
                self.open.pop();
            }
            self.values[index].iter().flatten().for_each(|value| assignment.lay(value, &mut root));
        }
        Ok(root)
    }

    fn joined(&mut self, pieces: &[Piece], origin: Origin) -> Result<Option<Value>> {
        let mut parts = Vec::new();
        for piece in pieces {
            parts.extend(self.value(piece, origin)?.map(|value| (value, piece)));
        }
        if let Some((unknown, _)) =
            parts.iter().find(|(value, _)| matches!(value.kind, Kind::Unknown(_)))
        {
            return Ok(Some(unknown.clone()));
        }
        let is_collection = |value: &Value| value.as_list().is_some() || value.as_map().is_some();
        if parts.len() > 1 && !parts.iter().any(|(value, _)| is_collection(value)) {
            let spelled = parts.iter().map(|part| match part {
                (_, Piece::Scalar(_, text)) => text.to_string(),
                (value, _) => {
                    Key::from_value(value).map(|text| text.to_string()).unwrap_or_default()
                }
            });
            return Ok(Some(Value::text(spelled.collect::<String>(), origin)));
        }
        let mut values = parts
            .into_iter()
            .filter(|(_, piece)| !matches!(piece, Piece::Space(_)))
            .map(|(value, _)| value);
        let Some(first) = values.next() else { return Ok(None) };
        let join = |mut sum: Value, next: Value| {
            match (&mut sum.kind, &next.kind) {
                (Kind::List(items), Kind::List(more)) => {
                    std::sync::Arc::make_mut(items).extend_from_slice(more)
                }
                (Kind::Map(map), Kind::Map(more)) => {
                    merge::recurse(std::sync::Arc::make_mut(map), more, &merge::stronger_wins)
                }
                _ => {
                    return Err(Diagnostic::at(
                        origin,
                        format!("{} cannot be joined with {}", sum.type_name(), next.type_name()),
                    ));
                }
            }
            Ok(sum)
        };
        Ok(Some(values.try_fold(first, join)?.at(origin)))
    }

    fn value(&mut self, piece: &Piece, origin: Origin) -> Result<Option<Value>> {
        Ok(Some(match piece {
            Piece::Scalar(value, _) => value.clone(),
            Piece::Space(text) => Value::text(text.clone(), origin),
            Piece::List(items) => {
                let items = items
                    .iter()
                    .filter_map(|(origin, pieces)| self.joined(pieces, *origin).transpose());
                Value::list(items.collect::<Result<_>>()?, origin)
            }
            Piece::Object(fields) => {
                let mut map = Map::default();
                for field in fields.iter() {
                    self.joined(&field.pieces, field.origin())?
                        .inspect(|value| field.lay(value, &mut map));
                }
                Value::map(map, origin)
            }
            Piece::Previous => {
                let own = self.open.last().into_iter().flat_map(|index| &self.all[*index].path);
                return self.substitute(
                    &own.map(|(step, _)| step.clone()).collect::<Vec<_>>(),
                    true,
                    origin,
                );
            }
            Piece::Substitution { path, is_optional } => {
                return self.substitute(path, *is_optional, origin);
            }
        }))
    }

    /// A path that is being set stands for what it was before.
    fn substitute(
        &mut self,
        path: &[Text],
        is_optional: bool,
        origin: Origin,
    ) -> Result<Option<Value>> {
        let too_much = || Diagnostic::at(origin, "substitutions grow or nest beyond the limit");
        self.steps += self.all.len();
        if self.steps > MAX_STEPS || self.open.len() > MAX_DEPTH {
            return Err(too_much());
        }
        let end = self.open.iter().copied().filter(|index| self.all[*index].bears_on(path)).min();
        let root = Value::from(self.replay(path, end.unwrap_or(self.all.len()))?);
        let name = path.join(".");
        match path.iter().try_fold(&root, |value, step| value.get(step)) {
            Some(value) if self.charge(value, 0) => Ok(Some(value.all_at(origin))),
            Some(_) => Err(too_much()),
            None if name.bytes().all(|byte| matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b'_'))
                && end.is_none() =>
            {
                Ok(Some(Value::unknown(
                    format!("it reads the server's environment variable {name}"),
                    origin,
                )))
            }
            None if is_optional => Ok(None),
            None => Err(Diagnostic::at(
                origin,
                format!("${{{name}}} is not set, or leads round in a loop"),
            )),
        }
    }

    /// Counts the value's size, and says whether that is still within the limits.
    fn charge(&mut self, value: &Value, depth: usize) -> bool {
        self.steps += 32 + value.as_str().map_or(0, str::len);
        self.steps <= MAX_STEPS
            && depth <= MAX_DEPTH
            && value.children().all(|child| self.charge(child, depth + 1))
    }
}

impl Assignment {
    fn bears_on(&self, path: &[Text]) -> bool {
        self.path.iter().zip(path).all(|((own, _), step)| own == step)
    }

    fn origin(&self) -> Origin {
        self.path.last().map_or(Origin::BUILT_IN, |(_, origin)| *origin)
    }

    fn lay(&self, value: &Value, root: &mut Map) {
        let wrap = |inner: Value, (step, origin): &(Text, Origin)| {
            Value::from(Map::from_iter([(step.clone().into(), inner.at(*origin))]))
        };
        if let Some(wrapped) = self.path.iter().rev().fold(value.clone(), wrap).as_map() {
            merge::recurse(root, wrapped, &merge::stronger_wins);
        }
    }
}
