//! `yaml.dump`, as PyYAML's safe dumper does it on top of libyaml.

use std::ops::Range;

use super::json::sorted_entries;
use crate::format::yaml::emit::{self, Piece};
use crate::format::yaml::events::{Event, Parser};
use crate::format::yaml::python::plain;
use crate::jinja::Dict;
use crate::jinja::output::PLACEHOLDER;
use crate::jinja::taint::Taint;
use crate::jinja::{Args, Error, Object, Output, Result, budget};
use crate::value::Origin;
use crate::value::float_text;

/// The options of `yaml.dump`, with its defaults.
#[derive(Clone)]
pub struct Style {
    /// Whether collections are written in brackets. With `None`, those that hold only scalars are.
    pub flow: Option<bool>,
    pub indent: usize,
    pub width: usize,
    pub sort_keys: bool,
    /// The keys of an ordered dictionary are not sorted.
    pub spares_ordered: bool,
    pub allow_unicode: bool,
    pub explicit_start: bool,
    pub explicit_end: bool,
    /// The style of every scalar: one of `'"|>`.
    pub default_style: Option<char>,
}

impl Default for Style {
    fn default() -> Self {
        Self {
            flow: Some(false),
            indent: 2,
            width: 80,
            sort_keys: true,
            spares_ordered: false,
            allow_unicode: false,
            explicit_start: false,
            explicit_end: false,
            default_style: None,
        }
    }
}

impl Style {
    /// Applies the keyword arguments of `yaml.dump`, and ignores others.
    pub fn with(self, args: &Args) -> Result<Self> {
        let flow = args.keyword("default_flow_style");
        let width = args.keyword("width");
        Ok(Self {
            spares_ordered: self.spares_ordered,
            flow: if flow.value.is_some() {
                flow.given()?.map(Object::is_true).transpose()?
            } else {
                self.flow
            },
            indent: args.keyword("indent").size(self.indent)?,
            width: match width.given()?.map(Object::float).transpose()? {
                Some(width) if width < 0.0 => usize::MAX,
                width => width.map_or(self.width, |width| width as usize),
            },
            sort_keys: args.keyword("sort_keys").flag(self.sort_keys)?,
            allow_unicode: args.keyword("allow_unicode").flag(self.allow_unicode)?,
            explicit_start: args.keyword("explicit_start").flag(self.explicit_start)?,
            explicit_end: args.keyword("explicit_end").flag(self.explicit_end)?,
            default_style: args
                .keyword("default_style")
                .str("")?
                .chars()
                .next()
                .or(self.default_style),
        })
    }
}

/// Writes YAML in which each secret or unknown of the data taints only its own text.
pub fn dump(object: &Object, style: &Style) -> Result<Output> {
    let mut document =
        Document { style, pieces: Vec::new(), taints: Vec::new(), origins: Vec::new() };
    document.add(object)?;
    let &Style { indent, width, allow_unicode, explicit_start, explicit_end, .. } = style;
    let layout = emit::Layout { indent, width, allow_unicode, explicit_start, explicit_end };
    let text = emit::document(&document.pieces, &layout)
        .ok_or_else(|| Error::new("this cannot be written as YAML"))?;
    let mut out = Output::default();
    let mut copied = 0;
    if document.taints.iter().any(|taint| *taint != Taint::None)
        || document.origins.iter().any(Option::is_some)
    {
        // Reading the text again tells where each scalar came to lie.
        let mut parser = Parser::new(text.as_bytes());
        for (taint, origin) in document.taints.into_iter().zip(document.origins) {
            let bytes = next_scalar(&mut parser)?;
            out.push(text.get(copied..bytes.start).unwrap_or_default());
            copied = bytes.end;
            out.note_value(origin);
            out.push_tainted(text.get(bytes).unwrap_or_default(), taint);
        }
    }
    out.push(text.get(copied..).unwrap_or_default());
    Ok(out)
}

/// The bytes of the next scalar that the parser meets.
fn next_scalar(parser: &mut Parser) -> Result<Range<usize>> {
    loop {
        match parser.next_event() {
            Ok((Event::Scalar(scalar), _)) => return Ok(scalar.bytes),
            Ok((Event::StreamEnd, _)) | Err(_) => {
                return Err(Error::unknown("its YAML cannot be read back"));
            }
            Ok(_) => {}
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Collection {
    Sequence,
    Mapping,
}

/// Gathers the pieces that the emitter writes.
struct Document<'a> {
    style: &'a Style,
    pieces: Vec<Piece>,
    /// The taint of each scalar among the pieces, in order.
    taints: Vec<Taint>,
    /// Where each of those scalars is written in the data, if keys are traced.
    origins: Vec<Option<Origin>>,
}

impl Document<'_> {
    fn add(&mut self, object: &Object) -> Result<()> {
        let origin = object.won_at();
        let (object, taint) = match object.peek() {
            Ok((scalar, true)) if !is_collection(scalar) => (scalar, Taint::Secret),
            Ok(_) => (object.open()?, Taint::None),
            Err(error) => {
                self.scalar(PLACEHOLDER.to_owned(), "int", Taint::of(&error).ok_or(error)?);
                self.origins.push(origin);
                return Ok(());
            }
        };
        let (text, tag) = match object {
            Object::None => ("null".to_owned(), "null"),
            Object::Bool(flag) => (flag.to_string(), "bool"),
            Object::Int(number) => (number.to_string(), "int"),
            Object::Float(number) => (float(*number), "float"),
            Object::Str(text) => (text.to_string(), "str"),
            Object::Time(text) => (text.replace('T', " "), "timestamp"),
            Object::List(list) => return self.collection(Collection::Sequence, &list.to_vec()),
            Object::Dict(dict) => {
                // PyYAML leaves keys in their order if they cannot be compared.
                let sorts =
                    self.style.sort_keys && !(self.style.spares_ordered && dict.is_ordered());
                let sorted = sorts.then(|| sorted_entries(dict).ok()).flatten();
                let entries = sorted.unwrap_or_else(|| dict.entries()).into_iter();
                let members: Vec<Object> = entries
                    .flat_map(|(key, value)| [Dict::key_object(&key, &value), value])
                    .collect();
                return self.collection(Collection::Mapping, &members);
            }
            other => return Err(other.is_not("data that YAML can hold")),
        };
        self.scalar(text, tag, taint);
        self.origins.push(origin);
        Ok(())
    }

    fn scalar(&mut self, text: String, tag: &'static str, taint: Taint) {
        budget::count_bytes(size_of::<Piece>() + text.len());
        let may_be_plain = tag != "str" || matches!(plain(&text), Ok(None));
        self.pieces.push(Piece::Scalar {
            text,
            tag,
            may_be_plain,
            style: self.style.default_style,
        });
        self.taints.push(taint);
    }

    /// The members of a mapping are its keys and values in turn.
    fn collection(&mut self, kind: Collection, members: &[Object]) -> Result<()> {
        let is_map = kind == Collection::Mapping;
        let is_simple =
            |member: &Object| !member.peek().is_ok_and(|(member, _)| is_collection(member));
        let has_only_plain_scalars =
            || self.style.default_style.is_none() && members.iter().all(is_simple);
        self.pieces.push(Piece::Start {
            is_map,
            is_flow: self.style.flow.unwrap_or_else(has_only_plain_scalars),
        });
        for member in members {
            budget::nested(|| self.add(member))?;
        }
        self.pieces.push(Piece::End { is_map });
        Ok(())
    }
}

fn is_collection(opened: &Object) -> bool {
    matches!(opened, Object::List(_) | Object::Dict(_))
}

/// YAML 1.1 needs a dot in every float.
fn float(number: f64) -> String {
    let text = float_text(number).replace("Infinity", ".inf").replace("NaN", ".nan");
    if text.contains('.') { text } else { text.replace('e', ".0e") }
}
