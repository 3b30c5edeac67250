//! `text % values` and `text.format(...)`. Fields are found here; minijinja lays out each number.

use minijinja::formatting::{FormatStyle, format};

use super::{repr, strings};
use crate::jinja::{Args, Error, Object, Result, budget, fail};
use crate::value::Key;

/// This is more digits than a float has. Far more would be refused by Rust's own formatting.
const MAX_WIDTH_OF_NUMBER: usize = 10_000;

/// `text % values`
pub fn percent(text: &str, values: &Object) -> Result<Object> {
    let opened = if values.is_undefined()? { values } else { values.open()? };
    // Python complains of unused values unless the one value can be indexed.
    let (items, may_be_unused) = match opened {
        Object::List(list) if list.is_tuple() => (list.to_vec(), false),
        other => (vec![other.clone()], matches!(other, Object::Dict(_) | Object::List(_))),
    };
    let mut items = items.into_iter();
    let mut next = || {
        items.next().ok_or_else(|| Error::new("the format has more fields than there are values"))
    };
    let mut out = String::new();
    let mut rest = text;
    while let Some((before, mut field)) = rest.split_once('%') {
        out.push_str(before);
        let mut named = None;
        if let Some((name, after)) = field.strip_prefix('(').and_then(|field| field.split_once(')'))
        {
            let missing = || Error::new(format!("there is no key {name}"));
            named = Some(opened.dict()?.get_str(name).ok_or_else(missing)?);
            field = after;
        }
        let length =
            field.find(|letter: char| !letter.is_ascii_digit() && !"#-+ .*".contains(letter));
        let (layout, after) = field.split_at(length.unwrap_or(field.len()));
        let mut layout = layout.to_owned();
        // A `*` takes a width or a precision from the values.
        while layout.contains('*') {
            layout = layout.replacen('*', &next()?.int()?.to_string(), 1);
        }
        // Python accepts and ignores the length letters of C.
        let mut letters = after.trim_start_matches(['h', 'l', 'L']).chars();
        match letters.next() {
            None => return fail("the format ends in the middle of a field"),
            Some('%') => out.push('%'),
            Some(kind) => {
                let value = named.map_or_else(&mut next, Ok)?;
                out.push_str(&percent_field(&layout, kind, &value)?);
            }
        }
        budget::reserve(out.len())?;
        rest = letters.as_str();
    }
    if !may_be_unused && next().is_ok() {
        return fail("the format has fewer fields than there are values");
    }
    Ok((out + rest).into())
}

/// Formats one value. `layout` is what stands between the `%` and the letter `kind`.
fn percent_field(layout: &str, kind: char, value: &Object) -> Result<String> {
    let number =
        |kind: char, number| laid_out(FormatStyle::Printf, &format!("%{layout}{kind}"), number);
    let text = match (kind, value.open()?) {
        ('s', _) | ('c', Object::Str(_)) => value.text()?,
        ('r', _) => repr(value)?,
        ('c', _) => letter(value)?.into(),
        ('d' | 'i' | 'u', Object::Float(float)) => return number('d', (*float as i128).into()),
        ('d' | 'i' | 'u', _) => return number('d', value.int()?.into()),
        ('x' | 'X' | 'o', _) => return number(kind, value.int()?.into()),
        ('e' | 'E' | 'f' | 'F' | 'g' | 'G', _) => return number(kind, value.float()?.into()),
        _ => return fail(format!("%{kind} is no format")),
    };
    let side = if layout.contains('-') { '<' } else { '>' };
    fitted(&text, ' ', side, layout.trim_start_matches(['#', '-', '+', ' ']))
}

fn letter(code: &Object) -> Result<String> {
    let letter = u32::try_from(code.int()?).ok().and_then(char::from_u32);
    letter.map(String::from).ok_or_else(|| Error::new("no letter has this number"))
}

fn laid_out(style: FormatStyle, field: &str, number: minijinja::Value) -> Result<String> {
    let mut sizes =
        field.split(|letter: char| !letter.is_ascii_digit()).filter(|digits| !digits.is_empty());
    if sizes.any(|digits| !digits.parse().is_ok_and(|size: usize| size <= MAX_WIDTH_OF_NUMBER)) {
        return Err(Error::past_limit(format!(
            "a number's format is wider than the limit of {MAX_WIDTH_OF_NUMBER}"
        )));
    }
    format(style, field, &[number])
        .map_err(|_| Error::unknown(format!("the format {field} is not supported")))
}

/// Cuts and pads text to `sizes`, which is `WIDTH.PRECISION`. `side` is one of `<`, `>` and `^`.
fn fitted(text: &str, fill: char, side: char, sizes: &str) -> Result<String> {
    let size = |digits: &str| match digits {
        "" => Ok(0),
        _ => digits
            .parse::<usize>()
            .map_err(|_| Error::new(format!("{sizes} is no format for a string"))),
    };
    let (width, most) = match sizes.split_once('.') {
        Some((width, most)) => (size(width)?, size(most)?),
        None => (size(sizes)?, usize::MAX),
    };
    let text: String = text.chars().take(most).collect();
    let fill = fill.to_string();
    let width_with_left_padding = match side {
        '>' => width,
        '^' => width.midpoint(text.chars().count()),
        _ => 0,
    };
    let text = strings::padded(&text, "rjust", width_with_left_padding, &fill)?;
    strings::padded(&text, "ljust", width, &fill)
}

/// `text.format(args)`
pub fn braces(text: &str, args: &Args) -> Result<String> {
    fill_braces(text, args, &mut 0)
}

/// `next` is the index of the argument that the next `{}` takes.
fn fill_braces(text: &str, args: &Args, next: &mut usize) -> Result<String> {
    let mut out = String::new();
    let mut rest = text;
    while let Some(start) = rest.find(['{', '}']) {
        out.push_str(&rest[..start]);
        rest = &rest[start..];
        if rest.starts_with("{{") || rest.starts_with("}}") {
            out.push_str(&rest[..1]);
            rest = &rest[2..];
            continue;
        }
        let mut depth = 0;
        let end = rest.find(|letter| {
            depth += i64::from(letter == '{') - i64::from(letter == '}');
            depth <= 0
        });
        let Some(end) = end.filter(|end| *end > 0) else {
            return fail("the format has a lone brace");
        };
        let (field, layout) = rest[1..end].split_once(':').unwrap_or((&rest[1..end], ""));
        let value = match field.split_once('!') {
            None => brace_value(field, args, next)?,
            Some((field, "s")) => brace_value(field, args, next)?.text()?.into(),
            Some((field, _)) => repr(&brace_value(field, args, next)?)?.into(),
        };
        // The layout may have fields of its own: `{:>{width}}`.
        let layout = budget::nested(|| fill_braces(layout, args, next))?;
        out.push_str(&brace_field(&layout, &value)?);
        budget::reserve(out.len())?;
        rest = &rest[end + 1..];
    }
    Ok(out + rest)
}

/// The value that a field names: by `0`, by `name[key]`, or by nothing at all.
fn brace_value(field: &str, args: &Args, next: &mut usize) -> Result<Object> {
    if field.contains('.') {
        return Err(Error::unknown("attributes in a format are not supported"));
    }
    let mut steps = field.split('[').map(|step| step.trim_end_matches(']'));
    let missing = || Error::new(format!("the format's field {{{field}}} has no value"));
    let first = match steps.next().unwrap_or_default() {
        "" => args.positional.get(std::mem::replace(next, *next + 1)),
        name => match name.parse::<usize>() {
            Ok(index) => args.positional.get(index),
            Err(_) => args.named.iter().find(|(given, _)| given == name).map(|(_, value)| value),
        },
    };
    let mut value = first.ok_or_else(missing)?.clone();
    for step in steps {
        let found = match (value.open()?, step.parse::<u32>()) {
            (Object::List(list), Ok(index)) => list.get(index as usize),
            (other, Ok(index)) => other.dict()?.get(&Key::Int(index.into())),
            (other, Err(_)) => other.dict()?.get(&step.into()),
        };
        value = found.ok_or_else(missing)?;
    }
    Ok(value)
}

fn brace_field(layout: &str, value: &Object) -> Result<String> {
    let number = |number| laid_out(FormatStyle::StrFormat, &format!("{{:{layout}}}"), number);
    let is_side = |letter: &char| "<>^".contains(*letter);
    match value.open()? {
        _ if layout.is_empty() => Ok(value.text()?.to_string()),
        Object::Int(_) | Object::Bool(_)
            if !layout.ends_with(['e', 'E', 'f', 'F', 'g', 'G', '%']) =>
        {
            number(value.int()?.into())
        }
        Object::Int(_) | Object::Bool(_) | Object::Float(_) => number(value.float()?.into()),
        Object::Str(text) => {
            let layout = layout.strip_suffix('s').unwrap_or(layout);
            let mut letters = layout.chars();
            match (letters.next(), letters.next().filter(is_side)) {
                (Some(fill), Some(side)) => fitted(text, fill, side, letters.as_str()),
                (Some(side), _) if is_side(&side) => fitted(text, ' ', side, &layout[1..]),
                (first, _) => fitted(text, if first == Some('0') { '0' } else { ' ' }, '<', layout),
            }
        }
        Object::Time(_) => Err(Error::unknown("formatting a date is not supported")),
        other => Err(other.is_not("a number or a string to format")),
    }
}
