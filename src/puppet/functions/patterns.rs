//! Functions that apply regular expressions.

use std::sync::Arc;

use super::text::require_room;
use super::{Args, Function, whole};
use crate::puppet::data::{Flow, Val};
use crate::puppet::types::patterns;
use crate::ruby::{Match, Regexp};

pub const ALL: &[Function] = &[
    whole("split", 2..=2, split),
    whole("match", 2..=2, |args| each_string(args, &|text| first_match(text, args))),
    whole("regsubst", 3..=5, regsubst),
];

/// Applies `change` to the first argument, or to each string in it.
fn each_string(args: &Args, change: &dyn Fn(&str) -> Flow<Val>) -> Flow<Val> {
    let one = |value: &Val| {
        value.as_text().map_or_else(|| args.wrong(0, "a string or strings"), |text| change(text))
    };
    match args.get(0) {
        Val::Array(items) => items.iter().map(one).collect::<Flow<Vec<_>>>().map(Val::array),
        value => one(value),
    }
}

/// Ruby's: groups are kept, and empty parts at the end are dropped.
fn split(args: &Args) -> Flow<Val> {
    let text = args.text(0)?;
    let mut parts = Vec::new();
    let mut start = 0;
    for Match { range, groups } in args.pattern(1)?.find_all(text)? {
        if range.is_empty() && (range.start == start || range.start == text.len()) {
            continue;
        }
        parts.push(text[start..range.start].into());
        parts.extend(groups.into_iter().skip(1).flatten());
        start = range.end;
    }
    parts.push(text[start..].into());
    parts.truncate(
        parts
            .iter()
            .rposition(|part: &crate::value::Text| !part.is_empty())
            .map_or(0, |last| last + 1),
    );
    Ok(parts.into_iter().map(Val::text).collect())
}

fn first_match(text: &str, args: &Args) -> Flow<Val> {
    for choice in args.get(1).flattened() {
        for pattern in
            patterns(&choice).map_or_else(|| args.wrong(1, "a regular expression"), Ok)?
        {
            if let Some(found) = pattern.find(text, 0)? {
                return Ok(found
                    .groups
                    .into_iter()
                    .map(|group| group.map_or(Val::Undef, Val::text))
                    .collect());
            }
        }
    }
    Ok(Val::Undef)
}

fn regsubst(args: &Args) -> Flow<Val> {
    let flags = args.text_or(3, "")?;
    if !flags
        .chars()
        .all(|flag| flag == 'G' || ("EIM".contains(flag) && args.get(1).as_text().is_some()))
    {
        return args.wrong(3, "some of the flags G, E, I and M");
    }
    let modes = flags.replace('G', "").replace('E', "x").to_lowercase();
    let pattern = args.pattern(1)?;
    let pattern = if modes.is_empty() {
        pattern
    } else {
        Arc::new(Regexp::new(format!("(?{modes}){}", pattern.source)))
    };
    each_string(args, &|text| {
        let found = if flags.contains('G') {
            pattern.find_all(text)?
        } else {
            Vec::from_iter(pattern.find(text, 0)?)
        };
        let mut out = String::new();
        let mut start = 0;
        for found in &found {
            out.push_str(&text[start..found.range.start]);
            match args.get(2) {
                table @ Val::Hash(_) => {
                    out +=
                        &table.get(&text[found.range.clone()]).unwrap_or(&Val::Undef).to_string();
                }
                _ => expand(args.text(2)?, text, found, &pattern, &mut out)?,
            }
            require_room(out.len())?;
            start = found.range.end;
        }
        Ok(Val::text(out + &text[start..]))
    })
}

/// Writes a replacement, in which `\1`, `\k<name>` and their like stand for parts of the match.
fn expand(
    replacement: &str,
    text: &str,
    found: &Match,
    pattern: &Regexp,
    out: &mut String,
) -> Flow<()> {
    let group =
        |number: usize| found.groups.get(number).and_then(Option::as_deref).unwrap_or_default();
    let mut rest = replacement;
    while let Some((before, after)) = rest.split_once('\\') {
        let named = after.strip_prefix("k<").and_then(|name| Some(name.split_once('>')?.0));
        let (part, length) = match (after.bytes().next(), named) {
            (_, Some(name)) => (pattern.group_named(name).map_or("", group), name.len() + 3),
            (Some(digit @ b'0'..=b'9'), _) => (group(usize::from(digit - b'0')), 1),
            (Some(b'&'), _) => (group(0), 1),
            (Some(b'`'), _) => (&text[..found.range.start], 1),
            (Some(b'\''), _) => (&text[found.range.end..], 1),
            (Some(b'\\'), _) => ("\\", 1),
            _ => ("\\", 0),
        };
        out.extend([before, part]);
        require_room(out.len())?;
        rest = &after[length..];
    }
    out.push_str(rest);
    Ok(())
}
