//! Jinja's filters on text.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::jinja::stdlib::{self, json, strings};
use crate::jinja::{Args, Dict, Error, Object, Output, Result, budget, fail};
use crate::python::strings::{Line, capitalized, is_space, is_word_letter, lines};

const QUOTED_IN_QUERY: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'_').remove(b'.').remove(b'-').remove(b'~');
const QUOTED_IN_PATH: &AsciiSet = &QUOTED_IN_QUERY.remove(b'/');

pub fn filter(name: &str, subject: &Object, args: &Args) -> Option<Result<Object>> {
    let filter: fn(&str, &Args) -> Result<Object> = match name {
        // These keep the places and taints of what a macro or another filter has printed.
        "string" | "safe" => return Some(Output::printing(subject).map(Output::into_object)),
        "trim" if args.all().next().is_none() => {
            return Some(Output::printing(subject).map(|out| out.trimmed().into_object()));
        }
        "indent" => return Some(indent(subject, args)),
        "urlencode" => return Some(url_encode(subject)),
        "trim" => |text, args| strings::method(text, "strip", args),
        "lower" => |text, _| Ok(text.to_lowercase().into()),
        "upper" => |text, _| Ok(text.to_uppercase().into()),
        "capitalize" => |text, _| Ok(capitalized(text).into()),
        "title" => |text, _| {
            let words = text.split_inclusive(|letter| is_space(letter) || "-({[<".contains(letter));
            Ok(words.map(capitalized).collect::<String>().into())
        },
        "center" => |text, args| {
            strings::padded(text, "center", args.bind(["width"])?[0].size(80)?, " ")
                .map(Object::from)
        },
        "replace" => |text, args| {
            let [old, new, count] = args.bind(["old", "new", "count"])?;
            strings::replace(text, &old.required()?.text()?, &new.required()?.text()?, count)
                .map(Object::from)
        },
        "format" => format,
        "escape" | "e" | "forceescape" => |text, _| Ok(html_escaped(text).into()),
        "truncate" => truncate,
        "wordcount" => |text, _| {
            let words = text.split(|letter| !is_word_letter(letter));
            Ok(words.filter(|word| !word.is_empty()).count().into())
        },
        "wordwrap" => wrap,
        _ => return None,
    };
    Some(subject.text().and_then(|text| {
        budget::steps(text.len() / 64)?;
        filter(&text, args)
    }))
}

fn html_escaped(text: &str) -> String {
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&#34;")
        .replace('\'', "&#39;")
}

fn format(text: &str, args: &Args) -> Result<Object> {
    match (args.positional.is_empty(), args.named.is_empty()) {
        (_, true) => stdlib::percent(text, &Object::tuple(args.positional.clone())),
        (true, _) => stdlib::percent(text, &args.named.iter().cloned().collect::<Dict>().into()),
        _ => fail("format takes arguments with names or without, not both"),
    }
}

fn indent(subject: &Object, args: &Args) -> Result<Object> {
    let [width, first, blank] = args.bind(["width", "first", "blank"])?;
    let indentation = json::indentation(&width.or(Object::Int(4)))?.unwrap_or_default();
    let first = first.flag(false)?;
    let blank = blank.flag(false)?;
    // This filter takes only a string.
    if !matches!(subject.untraced(), Object::Printed(_)) {
        subject.str()?;
    }
    let printed = Output::printing(subject)?;
    let mut out = Output::default();
    let mut start = 0;
    // Jinja adds a line break first, so that a last empty line counts as a line.
    let text = format!("{}\n", printed.text());
    for (index, Line { content: line, with_ending }) in lines(&text).enumerate() {
        budget::step()?;
        if index > 0 {
            out.push("\n");
        }
        let is_indented = if index == 0 { first } else { blank || !line.is_empty() };
        if is_indented {
            out.push(&indentation);
        }
        out.append(&printed, start..start + line.len());
        start += with_ending.len();
    }
    Ok(out.into_object())
}

fn truncate(text: &str, args: &Args) -> Result<Object> {
    let [length, cuts_words, end, leeway] = args.bind(["length", "killwords", "end", "leeway"])?;
    let length = length.size(255)?;
    let end = end.str("...")?;
    let Some(room) = length.checked_sub(end.chars().count()) else {
        return fail("the length is less than the ending's");
    };
    if text.chars().count() <= length.saturating_add(leeway.size(5)?) {
        return Ok(text.into());
    }
    let start: String = text.chars().take(room).collect();
    let kept = if cuts_words.flag(false)? {
        &start
    } else {
        start.rsplit_once(' ').map_or(&*start, |(words, _)| words)
    };
    Ok(format!("{kept}{end}").into())
}

/// The filter `wordwrap`. It follows Python's `textwrap` only where that breaks at spaces.
fn wrap(text: &str, args: &Args) -> Result<Object> {
    let [width, _, joint, _] =
        args.bind(["width", "break_long_words", "wrapstring", "break_on_hyphens"])?;
    let width = width.size(79)?;
    let mut wrapped = Vec::new();
    for paragraph in lines(text) {
        let mut rest = paragraph.content.trim_end_matches(' ');
        while let Some((end, letter)) = rest.char_indices().nth(width) {
            let head = rest[..end + letter.len_utf8()]
                .rsplit_once(' ')
                .map_or("", |(head, _)| head.trim_end_matches(' '));
            let tail = rest[head.len()..].trim_start_matches(' ');
            let next = tail.split(' ').next().unwrap_or_default();
            if head.is_empty() || next.contains(['-', '\t']) || next.chars().count() > width {
                return Err(Error::unknown("wordwrap inside a word is not supported"));
            }
            wrapped.push(head);
            rest = tail;
        }
        wrapped.push(rest);
    }
    strings::join(&wrapped, joint.str("\n")?).map(Object::from)
}

fn url_encode(subject: &Object) -> Result<Object> {
    let pairs = match subject.open()? {
        Object::Dict(dict) => dict.pairs(),
        Object::List(list) => list.to_vec(),
        other => return Ok(utf8_percent_encode(&other.text()?, QUOTED_IN_PATH).to_string().into()),
    };
    let quoted = |part: &Object| {
        Ok(utf8_percent_encode(&part.text()?, QUOTED_IN_QUERY).to_string().replace("%20", "+"))
    };
    let field = |pair: &Object| match &pair.items()?[..] {
        [key, value] => {
            Ok([quoted(key), quoted(value)].into_iter().collect::<Result<Vec<_>>>()?.join("="))
        }
        _ => fail("urlencode takes pairs"),
    };
    Ok(pairs.iter().map(field).collect::<Result<Vec<_>>>()?.join("&").into())
}
