//! Functions on strings.

use md5::Md5;
use sha1::Sha1;
use sha2::{Digest, Sha256};

use super::{Args, Function, MANY, shape, sprintf, whole};
use crate::puppet::data::{Flow, Stop, Val, flatten, give_up};
use crate::puppet::eval::MAX_VALUE_BYTES;

pub const ALL: &[Function] = &[
    whole("upcase", 1..=1, |args| changed(args, &str::to_uppercase)),
    whole("downcase", 1..=1, |args| changed(args, &str::to_lowercase)),
    whole("capitalize", 1..=1, |args| changed(args, &capitalize)),
    whole("camelcase", 1..=1, |args| {
        changed(args, &|text| text.split('_').map(capitalize).collect())
    }),
    whole("strip", 1..=1, |args| changed(args, &|text| text.trim_matches(is_blank).into())),
    whole("lstrip", 1..=1, |args| changed(args, &|text| text.trim_start_matches(is_blank).into())),
    whole("rstrip", 1..=1, |args| changed(args, &|text| text.trim_end_matches(is_blank).into())),
    whole("chomp", 1..=1, |args| {
        changed(args, &|text| {
            text.strip_suffix("\r\n").or(text.strip_suffix(['\n', '\r'])).unwrap_or(text).into()
        })
    }),
    whole("chop", 1..=1, |args| {
        changed(args, &|text| {
            text.strip_suffix("\r\n").or(text.strip_suffix(|_| true)).unwrap_or(text).into()
        })
    }),
    whole("sprintf", 1..=MANY, |args| sprintf::format(args.text(0)?, args.from(1)).map(Val::text)),
    whole("shellquote", 0..=MANY, |args| {
        Ok(Val::text(
            flatten(&args.values)
                .iter()
                .map(|word| quoted(&word.to_string()))
                .collect::<Vec<_>>()
                .join(" "),
        ))
    }),
    whole("md5", 1..=1, digest::<Md5>),
    whole("sha1", 1..=1, digest::<Sha1>),
    whole("sha256", 1..=1, digest::<Sha256>),
    whole("digest", 1..=1, digest::<Sha256>),
    whole("scanf", 2..=2, sprintf::scan),
    shape("strftime", 1..=3, |_| Err(Stop::NotModelled)),
];

/// Refuses to make a text of this length.
pub fn require_room(bytes: usize) -> Flow<()> {
    if bytes > MAX_VALUE_BYTES {
        give_up(format!("this text grows beyond {} MiB", MAX_VALUE_BYTES >> 20))
    } else {
        Ok(())
    }
}

/// The first argument with every string in it changed. Numbers stay as they are.
pub fn changed(args: &Args, change: &dyn Fn(&str) -> String) -> Flow<Val> {
    fn apply(value: &Val, change: &dyn Fn(&str) -> String) -> Option<Val> {
        match value {
            Val::Str(text) => Some(Val::text(change(text))),
            Val::Int(_) | Val::Float(_) => Some(value.clone()),
            Val::Array(items) => items.iter().map(|item| apply(item, change)).collect(),
            Val::Hash(entries) => entries
                .iter()
                .map(|it| Some((apply(it.0, change)?, apply(it.1, change)?)))
                .collect(),
            _ => None,
        }
    }
    apply(args.get(0), change)
        .map_or_else(|| args.wrong(0, "a string, a number or an array of them"), Ok)
}

pub fn capitalize(text: &str) -> String {
    let mut letters = text.chars();
    letters
        .next()
        .into_iter()
        .flat_map(char::to_uppercase)
        .chain(letters.flat_map(char::to_lowercase))
        .collect()
}

fn is_blank(letter: char) -> bool {
    matches!(letter, '\0' | '\t'..='\r' | ' ')
}

fn digest<D: Digest>(args: &Args) -> Flow<Val> {
    Ok(Val::text(hex::encode(D::digest(args.text(0)?.as_bytes()))))
}

fn quoted(word: &str) -> String {
    const SPECIAL: [char; 5] = ['!', '"', '`', '$', '\\'];
    if !word.is_empty()
        && word
            .chars()
            .all(|letter| letter.is_ascii_alphanumeric() || "@%_+=:,./-".contains(letter))
    {
        word.to_owned()
    } else if word.contains(SPECIAL) && !word.contains('\'') {
        format!("'{word}'")
    } else {
        format!("\"{}\"", escaped(word, |letter| SPECIAL.contains(&letter)))
    }
}

/// With a backslash before each special letter.
pub fn escaped(text: &str, is_special: impl Fn(char) -> bool) -> String {
    text.chars()
        .flat_map(|letter| is_special(letter).then_some('\\').into_iter().chain([letter]))
        .collect()
}
