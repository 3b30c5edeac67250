//! `json.dumps`.

use super::repeat;
use crate::jinja::{Args, Dict, Object, Output, Result, compare, fail, sorted};
use crate::value::{Key, float_text};

/// The options of `json.dumps`, with its defaults.
#[derive(Clone)]
pub struct Style {
    pub indent: Option<String>,
    pub sort_keys: bool,
    pub ensure_ascii: bool,
    /// What stands between items, and what stands after a key.
    pub separators: Option<(String, String)>,
}

impl Default for Style {
    fn default() -> Self {
        Self { indent: None, sort_keys: false, ensure_ascii: true, separators: None }
    }
}

impl Style {
    /// Applies the keyword arguments of `json.dumps`, and ignores others.
    pub fn with(mut self, args: &Args) -> Result<Self> {
        if let Some(indent) = args.keyword("indent").value {
            self.indent = indentation(indent)?;
        }
        if let Some(separators) = args.keyword("separators").given()? {
            let [item, key] = &separators.items()?[..] else {
                return fail("separators must be a pair");
            };
            self.separators = Some((item.str()?.to_owned(), key.str()?.to_owned()));
        }
        self.sort_keys = args.keyword("sort_keys").flag(self.sort_keys)?;
        self.ensure_ascii = args.keyword("ensure_ascii").flag(self.ensure_ascii)?;
        Ok(self)
    }
}

/// One level of indentation, from a width, a text or `None`.
pub fn indentation(indent: &Object) -> Result<Option<String>> {
    match indent.open()? {
        Object::None => Ok(None),
        Object::Str(text) => Ok(Some(text.to_string())),
        width => repeat(" ", usize::try_from(width.int()?).unwrap_or(0)).map(Some),
    }
}

/// Writes JSON in which each secret or unknown of the data taints only its own text.
pub fn dumps(object: &Object, style: &Style) -> Result<Object> {
    Output::of(|out| write(out, object, style, 0)).map(Output::into_object)
}

fn write(out: &mut Output, object: &Object, style: &Style, depth: usize) -> Result<()> {
    out.write(object, |out, opened| {
        match opened {
            Object::None => out.push("null"),
            Object::Bool(flag) => out.push(if *flag { "true" } else { "false" }),
            Object::Int(number) => out.push(itoa::Buffer::new().format(*number)),
            Object::Float(number) => out.push(&float_text(*number)),
            Object::Str(text) | Object::Time(text) => out.push(&quoted(text, style.ensure_ascii)),
            Object::List(list) => {
                let items = list.to_vec().into_iter().map(|item| (None, item));
                write_members(out, ["[", "]"], items, style, depth)?;
            }
            Object::Dict(dict) => {
                let entries = if style.sort_keys { sorted_entries(dict)? } else { dict.entries() };
                let entries = entries.into_iter().map(|(key, value)| (Some(key), value));
                write_members(out, ["{", "}"], entries, style, depth)?;
            }
            other => return Err(other.is_not("data that JSON can hold")),
        }
        Ok(())
    })
}

pub fn sorted_entries(dict: &Dict) -> Result<Vec<(Key, Object)>> {
    sorted(dict.entries(), &|a: &Key, b: &Key| compare(&a.into(), &b.into()))
}

fn write_members(
    out: &mut Output,
    [open, close]: [&str; 2],
    members: impl ExactSizeIterator<Item = (Option<Key>, Object)>,
    style: &Style,
    depth: usize,
) -> Result<()> {
    let (comma, colon) = match &style.separators {
        Some((comma, colon)) => (comma.as_str(), colon.as_str()),
        None => (if style.indent.is_some() { "," } else { ", " }, ": "),
    };
    let indent = style.indent.as_ref().filter(|_| members.len() > 0);
    let new_line = |out: &mut Output, depth| -> Result<()> {
        if let Some(indent) = indent {
            out.push(&format!("\n{}", repeat(indent, depth)?));
        }
        Ok(())
    };
    out.push(open);
    for (index, (key, value)) in members.enumerate() {
        if index > 0 {
            out.push(comma);
        }
        new_line(out, depth + 1)?;
        if let Some(key) = key {
            out.push(&quoted(&key.text(), style.ensure_ascii));
            out.push(colon);
        }
        write(out, &value, style, depth + 1)?;
    }
    new_line(out, depth)?;
    out.push(close);
    Ok(())
}

fn quoted(text: &str, ensure_ascii: bool) -> String {
    let quoted = serde_json::Value::from(text).to_string();
    if !ensure_ascii || quoted.bytes().all(|byte| byte < 0x7f) {
        return quoted;
    }
    let escaped = |unit| {
        if unit < 0x7f { char::from(unit as u8).to_string() } else { format!("\\u{unit:04x}") }
    };
    quoted.encode_utf16().map(escaped).collect()
}

/// Jinja's `tojson`: JSON that is safe inside HTML.
pub fn dumps_for_html(object: &Object, style: &Style) -> Result<Object> {
    let json = Output::of(|out| write(out, object, style, 0))?;
    let mut out = Output::default();
    let mut done = 0;
    for (at, letter) in json.text().match_indices(['<', '>', '&', '\'']) {
        out.append(&json, done..at);
        out.push_tainted(&format!("\\u{:04x}", letter.as_bytes()[0]), json.taint_of(at..at + 1));
        done = at + 1;
    }
    out.append(&json, done..json.text().len());
    Ok(out.into_object())
}
