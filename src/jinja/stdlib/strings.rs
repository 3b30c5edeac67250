//! The methods of strings. Positions count letters, as in Python.

use super::repeat;
use crate::jinja::{Args, Object, Param, Result, access, budget, fail};
use crate::python::strings::{
    capitalized, is_printable, is_space, is_word_letter, lines, titled, with_case_swapped,
};

/// The end of a string at which a method starts: `split` or `rsplit`.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Side {
    Left,
    Right,
}

/// Whether Python's strings have this method. [`method`] does not support all of them.
#[rustfmt::skip]
pub fn has_method(name: &str) -> bool {
    matches!(
        name,
        "capitalize" | "casefold" | "center" | "count" | "encode" | "endswith" | "expandtabs"
            | "find" | "format" | "format_map" | "index" | "isalnum" | "isalpha" | "isascii"
            | "isdecimal" | "isdigit" | "isidentifier" | "islower" | "isnumeric" | "isprintable"
            | "isspace" | "istitle" | "isupper" | "join" | "ljust" | "lower" | "lstrip"
            | "maketrans" | "partition" | "removeprefix" | "removesuffix" | "replace" | "rfind"
            | "rindex" | "rjust" | "rpartition" | "rsplit" | "rstrip" | "split" | "splitlines"
            | "startswith" | "strip" | "swapcase" | "title" | "translate" | "upper" | "zfill"
    )
}

pub fn method(text: &str, name: &str, args: &Args) -> Result<Object> {
    budget::steps(text.len() / 64)?;
    let first = || args.bind(["text"])?[0].required()?.str();
    let all = |test: fn(char) -> bool| Object::Bool(!text.is_empty() && text.chars().all(test));
    let has = |test: fn(char) -> bool| text.chars().any(test);
    Ok(match name {
        "lower" | "casefold" => text.to_lowercase().into(),
        "upper" => text.to_uppercase().into(),
        "capitalize" => capitalized(text).into(),
        "title" => titled(text).into(),
        "swapcase" => with_case_swapped(text).into(),
        "strip" | "lstrip" | "rstrip" => stripped(text, name, args.bind(["chars"])?[0])?.into(),
        "removeprefix" => text.strip_prefix(first()?).unwrap_or(text).into(),
        "removesuffix" => text.strip_suffix(first()?).unwrap_or(text).into(),
        "split" => split(text, Side::Left, args)?,
        "rsplit" => split(text, Side::Right, args)?,
        "splitlines" => {
            let keeps_ends = args.bind(["keepends"])?[0].flag(false)?;
            budget::reserve(text.len() * size_of::<Object>() / 4)?;
            lines(text)
                .map(|line| if keeps_ends { line.with_ending } else { line.content })
                .collect()
        }
        "partition" => partition(text, Side::Left, first()?)?,
        "rpartition" => partition(text, Side::Right, first()?)?,
        "join" => {
            let items = args.bind(["iterable"])?[0].required()?.items()?;
            join(&items.iter().map(Object::str).collect::<Result<Vec<_>>>()?, text)?.into()
        }
        "replace" => {
            let [old, new, count] = args.bind(["old", "new", "count"])?;
            replace(text, old.required()?.str()?, new.required()?.str()?, count)?.into()
        }
        "startswith" | "endswith" | "count" | "find" | "rfind" | "index" | "rindex" => {
            search(text, name, args)?
        }
        "center" | "ljust" | "rjust" | "zfill" => {
            let [width, fill] = args.bind(["width", "fillchar"])?;
            padded(text, name, width.size(0)?, fill.str(" ")?)?.into()
        }
        "format" => super::format::braces(text, args)?.into(),
        "isdigit" | "isdecimal" | "isnumeric" => all(char::is_numeric),
        "isalpha" => all(char::is_alphabetic),
        "isalnum" => all(char::is_alphanumeric),
        "isspace" => all(is_space),
        "isascii" => text.is_ascii().into(),
        "isprintable" => text.chars().all(is_printable).into(),
        "islower" => (has(char::is_lowercase) && !has(char::is_uppercase)).into(),
        "isupper" => (has(char::is_uppercase) && !has(char::is_lowercase)).into(),
        "istitle" => (has(char::is_uppercase) && titled(text) == text).into(),
        "isidentifier" => (text.starts_with(|first: char| !first.is_numeric())
            && text.chars().all(is_word_letter))
        .into(),
        _ => return Err(super::unsupported(&"".into(), name)),
    })
}

fn stripped<'a>(text: &'a str, method: &str, letters: Param) -> Result<&'a str> {
    let letters = letters.given()?.map(Object::str).transpose()?;
    let is_stripped =
        |letter| letters.map_or_else(|| is_space(letter), |letters| letters.contains(letter));
    Ok(match method {
        "lstrip" => text.trim_start_matches(is_stripped),
        "rstrip" => text.trim_end_matches(is_stripped),
        _ => text.trim_matches(is_stripped),
    })
}

fn split(text: &str, side: Side, args: &Args) -> Result<Object> {
    let [separator, most] = args.bind(["sep", "maxsplit"])?;
    let most = usize::try_from(most.int(-1)?).map_or(usize::MAX, |cuts| cuts.saturating_add(1));
    let mut parts: Vec<&str> = match separator.given()?.map(Object::str).transpose()? {
        Some("") => return fail("the separator is empty"),
        Some(separator) if side == Side::Right => text.rsplitn(most, separator).collect(),
        Some(separator) => text.splitn(most, separator).collect(),
        None => words(text, side, most),
    };
    budget::reserve(parts.len() * size_of::<Object>())?;
    if side == Side::Right {
        parts.reverse();
    }
    Ok(parts.into_iter().collect())
}

/// Splits at runs of white space, into at most `most` parts.
fn words(mut rest: &str, side: Side, most: usize) -> Vec<&str> {
    let mut words = Vec::new();
    loop {
        let cut = match side {
            Side::Left => {
                rest = rest.trim_start_matches(is_space);
                rest.split_once(is_space)
            }
            Side::Right => {
                rest = rest.trim_end_matches(is_space);
                rest.rsplit_once(is_space).map(|(before, word)| (word, before))
            }
        };
        let Some((word, others)) = cut.filter(|_| words.len() + 1 < most) else { break };
        words.push(word);
        rest = others;
    }
    if !rest.is_empty() {
        words.push(rest);
    }
    words
}

fn partition(text: &str, side: Side, separator: &str) -> Result<Object> {
    if separator.is_empty() {
        return fail("the separator is empty");
    }
    let around = |(before, after)| [before, separator, after];
    let parts = match side {
        Side::Left => text.split_once(separator).map_or([text, "", ""], around),
        Side::Right => text.rsplit_once(separator).map_or(["", "", text], around),
    };
    Ok(Object::tuple(parts.map(Object::from).into()))
}

pub fn join(parts: &[&str], separator: &str) -> Result<String> {
    budget::reserve(parts.iter().map(|part| part.len() + separator.len()).sum())?;
    Ok(parts.join(separator))
}

pub fn replace(text: &str, old: &str, new: &str, count: Param) -> Result<String> {
    let count = usize::try_from(count.int(-1)?).unwrap_or(usize::MAX);
    budget::reserve(text.matches(old).take(count).count().saturating_mul(new.len()))?;
    Ok(text.replacen(old, new, count))
}

/// The methods that look for a text, perhaps between the positions `start` and `end`.
fn search(text: &str, method: &str, args: &Args) -> Result<Object> {
    let [wanted, start, end] = args.bind(["sub", "start", "end"])?;
    let wanted = wanted.required()?;
    let mut part = text;
    let mut skipped = 0;
    let window;
    if start.value.is_some() {
        window = access::slice(
            &text.into(),
            &[start.or(Object::None), end.or(Object::None), Object::None],
        )?;
        part = window.str()?;
        let start = start.int(0)?;
        skipped = if start < 0 { (start + text.chars().count() as i128).max(0) } else { start };
    }
    let found = match method {
        "startswith" => return any_affix(wanted, |affix| part.starts_with(affix)),
        "endswith" => return any_affix(wanted, |affix| part.ends_with(affix)),
        "count" => return Ok(part.matches(wanted.str()?).count().into()),
        "find" | "index" => part.find(wanted.str()?),
        _ => part.rfind(wanted.str()?),
    };
    match found {
        Some(offset) => {
            Ok(Object::Int(skipped.saturating_add(part[..offset].chars().count() as i128)))
        }
        None if method.ends_with("find") => Ok(Object::Int(-1)),
        None => fail("the text is not in the string"),
    }
}

/// Whether a string, or any of a tuple of strings, fits.
fn any_affix(affixes: &Object, fits: impl Fn(&str) -> bool) -> Result<Object> {
    let affixes = match affixes.open()? {
        Object::List(list) if list.is_tuple() => list.to_vec(),
        one => vec![one.clone()],
    };
    let affixes = affixes.iter().map(Object::str).collect::<Result<Vec<_>>>()?;
    Ok(affixes.into_iter().any(fits).into())
}

/// The methods `center`, `ljust`, `rjust` and `zfill`.
pub fn padded(text: &str, method: &str, width: usize, fill: &str) -> Result<String> {
    if fill.chars().count() != 1 {
        return fail("the filling must be one letter");
    }
    let missing = width.saturating_sub(text.chars().count());
    let before = match method {
        "zfill" => {
            let (sign, digits) = text.split_at(usize::from(text.starts_with(['+', '-'])));
            return Ok([sign, &repeat("0", missing)?, digits].concat());
        }
        // The side that gets an odd letter depends on the width, as in CPython's `unicode_center`.
        "center" => missing / 2 + (missing & width & 1),
        "rjust" => missing,
        _ => 0,
    };
    Ok([&repeat(fill, before)?, text, &repeat(fill, missing - before)?].concat())
}
