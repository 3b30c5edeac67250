//! YAML to values with lines. The syntax is libyaml's for every tool; typing, `<<`, repeated keys
//! and tags differ, and are left to a `Dialect`.

pub mod emit;
pub mod events;
pub mod psych;
pub mod python;
pub mod timestamp;

use std::collections::HashMap;

use events::{Event, Mark, Parser, Properties, Scalar, SyntaxError};

use super::MAX_DEPTH;
use crate::diagnostic::{Diagnostic, Result};
use crate::value::{Kind, Map, Origin, Source, Value};

/// How many values aliases may add to one file, counted as if each were written out.
pub const MAX_ALIASED_VALUES: usize = 5_000_000;

/// How one tool makes values of YAML. An error without a place is put at the node in question.
pub trait Dialect {
    const LIBRARY: Library;

    fn scalar(&self, scalar: &Scalar, origin: Origin) -> Result<Value>;

    /// Types a scalar in a key's place. It gives `None` for the merge key `<<`.
    fn key(&self, scalar: &Scalar, origin: Origin) -> Result<Option<Value>>;

    /// Puts a mapping together from its entries, in written order.
    fn mapping(&self, entries: Vec<Entry>) -> Result<Map>;

    /// Applies a tag to a finished list or dictionary.
    fn tagged(&self, tag: &str, collection: Value) -> Result<Value>;
}

/// The library that a tool reads YAML with.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Library {
    /// Refuses a repeated anchor and a second document.
    PyYaml,
    /// Takes the later anchor, reads only the first document, and does not skip a byte-order mark.
    Psych,
}

/// A key (`None` for `<<`) and its value, whose origin is the key's.
pub struct Entry {
    pub key: Option<Value>,
    pub value: Value,
}

/// Reads the first document. A file without one is null.
pub fn parse(bytes: &[u8], source: Source, dialect: &impl Dialect) -> Result<Value> {
    parse_mapped(bytes, dialect, &|mark| source.line(mark.line))
}

/// Like `parse`, for text that a template made: `locate` says where each place in it came from.
pub fn parse_mapped<D: Dialect>(
    bytes: &[u8],
    dialect: &D,
    locate: &dyn Fn(Mark) -> Origin,
) -> Result<Value> {
    let parser =
        if D::LIBRARY == Library::Psych { Parser::of_utf8(bytes) } else { Parser::new(bytes) };
    let mut builder = ValueBuilder {
        bytes,
        parser,
        dialect,
        locate,
        anchors: HashMap::new(),
        values: 0,
        aliased: 0,
        deepest: 0,
    };
    if matches!(builder.next()?, (Event::StreamEnd, _)) {
        return Ok(Value::new(Kind::Null, locate(Mark { line: 1, column: 1, offset: 0 })));
    }
    let (event, mark) = builder.next()?;
    let document = builder.node(event, mark, 0)?;
    let _document_end = builder.next()?;
    if D::LIBRARY == Library::PyYaml
        && let (Event::DocumentStart, mark) = builder.next()?
    {
        return Err(
            builder.error(mark, "a second YAML document starts here, and only one is allowed")
        );
    }
    Ok(document)
}

struct ValueBuilder<'a, D> {
    bytes: &'a [u8],
    parser: Parser<'a>,
    dialect: &'a D,
    locate: &'a dyn Fn(Mark) -> Origin,
    /// The anchors so far. One is `None` while its node is still being read.
    anchors: HashMap<String, Option<Anchored>>,
    /// How many values there are so far, counting each alias as if it were written out.
    values: usize,
    /// How many of those came from aliases.
    aliased: usize,
    /// The greatest depth reached inside the innermost anchor that is being read.
    deepest: usize,
}

/// An anchor's value, and what an alias of it adds towards the limits.
#[derive(Clone)]
struct Anchored {
    value: Value,
    /// How many values it holds.
    values: usize,
    /// How deep it nests.
    height: usize,
}

impl<D: Dialect> ValueBuilder<'_, D> {
    /// Builds the node that starts with this event, and remembers it if it has an anchor.
    fn node(&mut self, mut event: Event, mark: Mark, depth: usize) -> Result<Value> {
        let anchor = match &mut event {
            Event::Scalar(Scalar { properties, .. })
            | Event::ListStart(properties)
            | Event::MapStart(properties) => properties.anchor.take(),
            _ => None,
        };
        let Some(anchor) = anchor else { return self.content(event, mark, depth) };
        if self.anchors.insert(anchor.clone(), None).is_some() && D::LIBRARY == Library::PyYaml {
            return Err(self.error(mark, format!("the anchor &{anchor} is set a second time")));
        }
        let values_before = self.values;
        let deepest_before = std::mem::take(&mut self.deepest);
        let value = self.content(event, mark, depth)?;
        let anchored = Anchored {
            value: value.clone(),
            values: self.values - values_before,
            height: self.deepest - depth,
        };
        self.anchors.insert(anchor, Some(anchored));
        self.deepest = self.deepest.max(deepest_before);
        Ok(value)
    }

    fn content(&mut self, event: Event, mark: Mark, depth: usize) -> Result<Value> {
        self.descend(depth, mark)?;
        self.values += 1;
        let origin = (self.locate)(mark);
        let built = match event {
            Event::Scalar(scalar) => self.dialect.scalar(&scalar, origin),
            Event::Alias(name) => return Ok(self.alias(&name, mark, depth)?.at(origin)),
            Event::ListStart(properties) => {
                let mut items = Vec::new();
                while let Some((event, mark)) = self.member()? {
                    items.push(self.node(event, mark, depth + 1)?);
                }
                items.shrink_to_fit();
                self.tag(&properties, Value::list(items, origin))
            }
            Event::MapStart(properties) => {
                let mut entries = Vec::new();
                while let Some((event, mark)) = self.member()? {
                    entries.push(self.entry(event, mark, depth + 1)?);
                }
                self.dialect
                    .mapping(entries)
                    .and_then(|map| self.tag(&properties, Value::map(map, origin)))
            }
            _ => Err(Diagnostic::new("expected a value")),
        };
        built.map_err(|error| error.or_at(origin))
    }

    fn entry(&mut self, event: Event, mark: Mark, depth: usize) -> Result<Entry> {
        let origin = (self.locate)(mark);
        let key = match event {
            Event::Scalar(scalar) if scalar.properties.anchor.is_none() => {
                self.dialect.key(&scalar, origin).map_err(|error| error.or_at(origin))?
            }
            other => Some(self.node(other, mark, depth)?),
        };
        let (event, mark) = self.next()?;
        Ok(Entry { key, value: self.node(event, mark, depth)?.at(origin) })
    }

    /// The value shares its lists and dictionaries with the anchor's, which Salt's merges rely on.
    fn alias(&mut self, name: &str, mark: Mark, depth: usize) -> Result<Value> {
        let Anchored { value, values, height } = match self.anchors.get(name) {
            Some(Some(anchored)) => anchored.clone(),
            Some(None) => {
                return Err(
                    self.error(mark, format!("the alias *{name} stands inside its own anchor"))
                );
            }
            None => {
                return Err(self.error(
                    mark,
                    format!("the alias *{name} has no anchor above it in this file"),
                ));
            }
        };
        self.descend(depth + height, mark)?;
        self.values += values;
        self.aliased += values;
        if self.aliased > MAX_ALIASED_VALUES {
            let message =
                format!("aliases expand to more than the limit of {MAX_ALIASED_VALUES} values");
            return Err(self.error(mark, message).cannot_know());
        }
        Ok(value)
    }

    /// Notes that this depth is reached, and fails beyond the limit.
    fn descend(&mut self, depth: usize, mark: Mark) -> Result<()> {
        self.deepest = self.deepest.max(depth);
        if depth > MAX_DEPTH {
            return Err(self
                .error(
                    mark,
                    format!("lists and dictionaries nest deeper than the limit of {MAX_DEPTH}"),
                )
                .cannot_know());
        }
        Ok(())
    }

    fn tag(&self, properties: &Properties, collection: Value) -> Result<Value> {
        match properties.tag.as_deref() {
            None | Some("!") => Ok(collection),
            Some(tag) => self.dialect.tagged(tag, collection),
        }
    }

    /// The event that starts the next item or key, unless the list or mapping ends.
    fn member(&mut self) -> Result<Option<(Event, Mark)>> {
        Ok(Some(self.next()?).filter(|(event, _)| !matches!(event, Event::End | Event::StreamEnd)))
    }

    fn next(&mut self) -> Result<(Event, Mark)> {
        self.parser.next_event().map_err(|error| self.syntax_error(error))
    }

    fn syntax_error(&self, SyntaxError { problem, context, mark }: SyntaxError) -> Diagnostic {
        if mark.line == 0 {
            return self.encoding_error(problem, mark.offset);
        }
        let message = match context {
            Some((context, start)) if start.line != mark.line => {
                format!("{problem} {context} that starts on line {}", (self.locate)(start).line)
            }
            Some((context, _)) => format!("{problem} {context}"),
            None => problem,
        };
        Diagnostic { help: self.likely_cause(mark).map(str::to_owned), ..self.error(mark, message) }
    }

    /// For bytes that it cannot decode, libyaml gives only their offset.
    fn encoding_error(&self, problem: String, offset: usize) -> Diagnostic {
        let lines = self.bytes.iter().take(offset).filter(|byte| **byte == b'\n').count();
        let mark = Mark { line: lines as u32 + 1, column: 1, offset };
        match crate::project::utf8(self.bytes, Source::BUILT_IN) {
            Err(Diagnostic { message, help, .. }) if problem.contains("UTF-8") => {
                Diagnostic { help, ..self.error(mark, message) }
            }
            _ => self
                .error(mark, problem)
                .with_help("save the file as UTF-8, without control characters"),
        }
    }

    /// A common mistake that would explain a syntax error at this place.
    fn likely_cause(&self, mark: Mark) -> Option<&'static str> {
        let line =
            self.bytes.split(|byte| *byte == b'\n').nth(mark.line as usize - 1).unwrap_or_default();
        if line.iter().take_while(|byte| byte.is_ascii_whitespace()).any(|byte| *byte == b'\t') {
            Some("this line is indented with a tab, which YAML forbids")
        } else if line.windows(4).any(|part| part == b": {{" || part == b"- {{") {
            Some("a value that starts with {{ must be quoted")
        } else if D::LIBRARY == Library::Psych && self.bytes.starts_with(b"\xef\xbb\xbf") {
            Some(
                "this file starts with a byte-order mark, which Ruby counts as part of the first \
                 line",
            )
        } else {
            None
        }
    }

    fn error(&self, mark: Mark, message: impl Into<String>) -> Diagnostic {
        Diagnostic::at((self.locate)(mark), message).with_column(mark.column)
    }
}
