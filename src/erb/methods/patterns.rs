//! Regular expressions, their matches, and the methods of strings that take a pattern.

use std::rc::Rc;
use std::sync::Arc;

use super::args::position;
use super::string::is_blank;
use super::{Args, Method, may_yield, plain};
use crate::erb::eval::Evaluator;
use crate::erb::object::{Kind, Matched, Object};
use crate::erb::stop::{Flow, lacking, raise};
use crate::ruby::{Match, Regexp};
use crate::value::Text;

/// What a search costs besides the length of its text, since it may backtrack.
const SEARCH_STEPS: usize = 8;
/// What a pattern costs that is made while the template runs, and so must be compiled.
const COMPILING_STEPS: usize = 100;

pub const OF_STRING: &[Method] = &[
    plain("=~ match match?", 1..=1, |it, args| {
        let pattern = match args.get(0).known()? {
            Kind::Regexp(pattern) => pattern,
            Kind::Str(source) if args.name != "=~" => compiled(it, source)?,
            Kind::Str(_) => return raise("TypeError", "=~ takes a pattern, not a string"),
            _ => return lacking(format!("{} without a pattern", args.name)),
        };
        matching(it, args.name, &pattern, &args.receiver)
    }),
    plain("[] slice", 1..=2, slice),
    plain("index", 1..=1, |it, args| {
        let text = args.own_text(it)?;
        let start = first_match(it, args, &text)?.map(|found| found.start);
        Ok(start.map(|start| Object::count(text[..start].chars().count())).into())
    }),
    plain("rindex", 1..=1, |it, args| {
        let text = args.own_text(it)?;
        let start = text.rfind(args.text(0)?.as_str());
        Ok(start.map(|start| Object::count(text[..start].chars().count())).into())
    }),
    plain("partition rpartition", 1..=1, |it, args| {
        let text = args.own_text(it)?;
        let found = if args.name == "partition" {
            first_match(it, args, &text)?.unwrap_or(text.len()..text.len())
        } else {
            let separator = args.text(0)?;
            text.rfind(separator.as_str()).map_or(0..0, |start| start..start + separator.len())
        };
        let parts = [&text[..found.start], &text[found.clone()], &text[found.end..]];
        Ok(parts.into_iter().map(Object::text).collect())
    }),
    may_yield("sub gsub", 1..=2, substitute),
    plain("scan", 1..=1, |it, args| {
        let (pattern, matches) = all_matches(it, args, usize::MAX)?;
        let found = matches.iter().map(|found| match found.groups.as_slice() {
            [whole] => group(whole),
            groups => groups[1..].iter().map(group).collect(),
        });
        let found = found.collect();
        remember(it, &pattern, &args.receiver, matches.into_iter().next_back());
        Ok(found)
    }),
    plain("split", 0..=2, split),
];

pub const OF_REGEXP: &[Method] = &[plain("=~ match match?", 1..=1, |it, args| {
    let Kind::Regexp(pattern) = args.receiver.kind() else { return lacking(args.name) };
    match args.get(0).known()? {
        Kind::Str(_) | Kind::Symbol(_) | Kind::Nil => {
            matching(it, args.name, &pattern, &args.get(0))
        }
        _ => args.wrong(0, "a string"),
    }
})];

pub const OF_MATCH: &[Method] = &[
    plain("[]", 1..=1, |_, args| group_of(&args.receiver, &args.get(0))),
    plain("captures to_a", 0..=0, |_, args| {
        let groups = own_match(&args.receiver)?.found.groups.clone();
        let captures = groups.iter().skip(usize::from(args.name == "captures"));
        Ok(captures.map(|it| group(it).with_keys(args.receiver.keys.clone())).collect())
    }),
    plain("pre_match post_match", 0..=0, |it, args| {
        let Matched { text, found, .. } = &*own_match(&args.receiver)?;
        it.pay_for_bytes(text.len())?;
        let is_before = args.name == "pre_match";
        Ok(Object::text(if is_before {
            &text[..found.range.start]
        } else {
            &text[found.range.end..]
        }))
    }),
];

pub fn compiled(evaluator: &mut Evaluator, source: Text) -> Flow<Arc<Regexp>> {
    evaluator.spend(COMPILING_STEPS + source.len())?;
    Ok(Arc::new(Regexp::new(source)))
}

/// Finds the first match in `text`, which is that of `subject`, and makes it the last match.
pub fn search(
    evaluator: &mut Evaluator,
    pattern: &Arc<Regexp>,
    text: &str,
    subject: &Object,
) -> Flow<Option<std::ops::Range<usize>>> {
    evaluator.spend(SEARCH_STEPS)?;
    evaluator.pay_for_bytes(text.len())?;
    let found = pattern.find(text, 0)?;
    let range = found.as_ref().map(|found| found.range.clone());
    remember(evaluator, pattern, subject, found);
    Ok(range)
}

fn remember(
    evaluator: &mut Evaluator,
    pattern: &Arc<Regexp>,
    subject: &Object,
    found: Option<Match>,
) {
    evaluator.last_match = match (subject.kind(), found) {
        (Kind::Str(text) | Kind::Symbol(text), Some(found)) => {
            let matched = Matched { pattern: pattern.clone(), text, found };
            Object::new(Kind::Match(Rc::new(matched))).with_keys(subject.keys.clone())
        }
        _ => Object::nil(),
    };
}

/// `=~`, `match` and `match?`, which differ in what they give.
fn matching(
    evaluator: &mut Evaluator,
    name: &str,
    pattern: &Arc<Regexp>,
    subject: &Object,
) -> Flow<Object> {
    let earlier = std::mem::replace(&mut evaluator.last_match, Object::nil());
    let mut start = None;
    if let Kind::Str(text) | Kind::Symbol(text) = subject.kind() {
        let found = search(evaluator, pattern, &text, subject)?;
        start = found.map(|found| Object::count(text[..found.start].chars().count()));
    }
    Ok(match name {
        "=~" => start.into(),
        "match" => evaluator.last_match.clone(),
        _ => {
            evaluator.last_match = earlier;
            start.is_some().into()
        }
    })
}

fn first_match(
    evaluator: &mut Evaluator,
    args: &Args,
    text: &str,
) -> Flow<Option<std::ops::Range<usize>>> {
    if let Kind::Regexp(pattern) = args.get(0).kind() {
        return search(evaluator, &pattern, text, &args.receiver);
    }
    let part = args.text(0)?;
    Ok(text.find(part.as_str()).map(|start| start..start + part.len()))
}

/// The matches of the call's first argument in its receiver. A string stands for itself.
fn all_matches(
    evaluator: &mut Evaluator,
    args: &Args,
    most: usize,
) -> Flow<(Arc<Regexp>, Vec<Match>)> {
    let text = args.own_text(evaluator)?;
    let mut matches = Vec::new();
    let Kind::Regexp(pattern) = args.get(0).kind() else {
        let part = args.text(0)?;
        for (start, _) in text.match_indices(part.as_str()).take(most) {
            evaluator.spend(1)?;
            matches
                .push(Match { range: start..start + part.len(), groups: vec![Some(part.clone())] });
        }
        // Such a match has no groups, so nobody asks this pattern.
        return Ok((Arc::new(Regexp::new("")), matches));
    };
    let mut from = 0;
    while from <= text.len() && matches.len() < most {
        evaluator.spend(SEARCH_STEPS)?;
        let Some(found) = pattern.find(&text, from)? else { break };
        evaluator.pay_for_bytes(found.groups.iter().flatten().map(Text::len).sum())?;
        from = found.range.end;
        if found.range.is_empty() {
            from += text[from..].chars().next().map_or(1, char::len_utf8);
        }
        matches.push(found);
    }
    Ok((pattern, matches))
}

fn group(text: &Option<Text>) -> Object {
    text.as_ref().map(Object::text).into()
}

fn own_match(matched: &Object) -> Flow<Rc<Matched>> {
    if let Kind::Match(matched) = matched.known()? { Ok(matched) } else { lacking("this match") }
}

/// `$1`, of the last match.
pub fn capture(last_match: &Object, number: usize) -> Flow<Object> {
    group_of(last_match, &Object::count(number))
}

/// A group by its number or name. No match has no groups.
pub fn group_of(matched: &Object, which: &Object) -> Flow<Object> {
    if matched.is_nil() {
        return Ok(Object::nil());
    }
    let Matched { pattern, found, .. } = &*own_match(matched)?;
    let index = match which.known()? {
        Kind::Int(index) => position(index, found.groups.len()),
        Kind::Str(name) | Kind::Symbol(name) => match pattern.group_named(&name) {
            None => return raise("IndexError", format!("the pattern has no group {name}")),
            index => index,
        },
        other => return lacking(format!("a {} as a group", other.class())),
    };
    let text = index.and_then(|index| found.groups.get(index)).unwrap_or(&None);
    Ok(group(text).with_keys(matched.keys.clone()))
}

fn slice(evaluator: &mut Evaluator, args: &Args) -> Flow<Object> {
    let text = args.own_text(evaluator)?;
    match args.get(0).kind() {
        Kind::Regexp(_) => {
            first_match(evaluator, args, &text)?;
            group_of(&evaluator.last_match, args.values.get(1).unwrap_or(&0.into()))
        }
        Kind::Str(part) => Ok(text.contains(part.as_str()).then(|| Object::text(part)).into()),
        first => {
            let is_one_letter = matches!(first, Kind::Int(_)) && args.values.len() == 1;
            let span = args.span(text.chars().count())?;
            let span = span.filter(|span| !(is_one_letter && span.is_empty()));
            let part =
                span.map(|it| text.chars().skip(it.start).take(it.len()).collect::<String>());
            Ok(part.map(Object::text).into())
        }
    }
}

fn substitute(evaluator: &mut Evaluator, args: &Args) -> Flow<Object> {
    let text = args.own_text(evaluator)?;
    let (pattern, matches) =
        all_matches(evaluator, args, if args.name == "sub" { 1 } else { usize::MAX })?;
    evaluator.last_match = Object::nil();
    let mut parts = Vec::new();
    let mut end = 0;
    for found in matches {
        parts.push(Object::text(&text[end..found.range.start]));
        end = found.range.end;
        let matched = Object::text(&text[found.range.clone()]);
        remember(evaluator, &pattern, &Object::text(&text), Some(found));
        let own_match = evaluator.last_match.clone();
        let replacement = match args.values.get(1).map(Object::known).transpose()? {
            Some(Kind::Hash(_)) => evaluator.send(&args.values[1], "[]", vec![matched])?,
            Some(_) => expanded(evaluator, &args.text(1)?)?,
            None if args.block.is_some() => args.yield_one(evaluator, &matched)?,
            None => return lacking(format!("{} without a replacement", args.name)),
        };
        // The block may have made matches of its own.
        evaluator.last_match = own_match;
        parts.push(evaluator.text_of(&replacement)?);
    }
    parts.push(Object::text(&text[end..]));
    evaluator.joined(&parts)
}

/// A replacement, with the last match's groups in place of `\1` and `\k<name>`.
fn expanded(evaluator: &mut Evaluator, replacement: &str) -> Flow<Object> {
    evaluator.pay_for_bytes(replacement.len())?;
    let matched = evaluator.last_match.clone();
    let mut parts = Vec::new();
    let mut rest = replacement;
    while let Some((before, after)) = rest.split_once('\\') {
        evaluator.spend(1)?;
        parts.push(Object::text(before));
        let named = after.strip_prefix("k<").and_then(|after| after.split_once('>'));
        let part;
        (part, rest) = match (after.bytes().next(), named) {
            (_, Some((name, after))) => (group_of(&matched, &Object::text(name))?, after),
            (Some(digit @ b'0'..=b'9'), _) => {
                (capture(&matched, (digit - b'0').into())?, &after[1..])
            }
            (Some(b'&'), _) => (capture(&matched, 0)?, &after[1..]),
            (Some(b'`'), _) => (evaluator.send(&matched, "pre_match", Vec::new())?, &after[1..]),
            (Some(b'\''), _) => (evaluator.send(&matched, "post_match", Vec::new())?, &after[1..]),
            (Some(b'\\'), _) => (Object::text("\\"), &after[1..]),
            _ => (Object::text("\\"), after),
        };
        parts.push(evaluator.text_of(&part)?);
    }
    parts.push(Object::text(rest));
    evaluator.joined(&parts)
}

fn split(evaluator: &mut Evaluator, args: &Args) -> Flow<Object> {
    let text = args.own_text(evaluator)?;
    let limit = args.int_or(1, 0)?;
    let most_cuts = usize::try_from(limit.saturating_sub(1)).unwrap_or(usize::MAX);
    let is_by_blanks = args.get(0).is_nil() || args.get(0).as_text().is_some_and(|it| it == " ");
    let mut parts = Vec::new();
    let mut rest = text.as_str();
    if is_by_blanks && limit != 1 {
        rest = rest.trim_start_matches(is_blank);
        while let Some((word, after)) =
            rest.split_once(is_blank).filter(|_| parts.len() < most_cuts)
        {
            evaluator.spend(1)?;
            parts.push(word.into());
            rest = after.trim_start_matches(is_blank);
        }
    } else if !is_by_blanks {
        let (_, matches) = all_matches(evaluator, args, usize::MAX)?;
        let mut start = 0;
        let mut cuts = 0;
        for found in matches {
            // An empty match cuts only after at least one letter.
            if cuts < most_cuts && found.range.end > start {
                parts.push(Text::from(&text[start..found.range.start]));
                parts.extend(found.groups.into_iter().skip(1).flatten());
                start = found.range.end;
                cuts += 1;
            }
        }
        rest = &text[start..];
    }
    parts.extend((!text.is_empty()).then(|| rest.into()));
    while limit == 0 && parts.pop_if(|part| part.is_empty()).is_some() {}
    Ok(parts.into_iter().map(Object::text).collect())
}
