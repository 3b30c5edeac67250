//! The methods of strings that need no pattern, and those of symbols.

use std::sync::LazyLock;

use super::enumerable::{each, unfolded};
use super::number::too_large;
use super::{Args, MANY, Method, itself, plain, yields};
use crate::erb::eval::Evaluator;
use crate::erb::object::{Kind, Object};
use crate::erb::stop::{Flow, lacking, raise};
use crate::ruby::Regexp;

pub const ALL: &[Method] = &[
    plain("+", 1..=1, sum),
    plain("<< concat", 1..=1, |it, args| {
        if matches!(args.get(0).kind(), Kind::Int(_)) {
            return lacking("appending a number to a string");
        }
        args.receiver.replace(sum(it, args)?.kind());
        itself(it, args)
    }),
    plain("*", 1..=1, |it, args| {
        let text = args.own_text(it)?;
        it.pay_for_bytes(text.len().saturating_mul(args.size(0)?))?;
        Ok(Object::text(text.repeat(args.size(0)?)))
    }),
    plain("%", 1..=1, |it, args| {
        let is_list = args.get(0).as_array().is_some();
        let values = if is_list { unfolded(it, &args.values[0])? } else { args.values.clone() };
        it.host.call(&"sprintf".into(), &[vec![args.receiver.clone()], values].concat())
    }),
    plain("+@ -@ to_str", 0..=0, itself),
    plain("length size", 0..=0, |it, args| Ok(Object::count(args.own_text(it)?.chars().count()))),
    plain("bytesize", 0..=0, |it, args| Ok(Object::count(args.own_text(it)?.len()))),
    plain("empty?", 0..=0, |it, args| Ok(args.own_text(it)?.is_empty().into())),
    plain("upcase", 0..=0, |it, args| changed(it, args, str::to_uppercase)),
    plain("downcase", 0..=0, |it, args| changed(it, args, str::to_lowercase)),
    plain("capitalize", 0..=0, |it, args| {
        changed(it, args, |text| {
            let (first, rest) = text.split_at(text.chars().next().map_or(0, char::len_utf8));
            first.to_uppercase() + &rest.to_lowercase()
        })
    }),
    plain("strip", 0..=0, |it, args| changed(it, args, |text| text.trim_matches(is_blank).into())),
    plain("lstrip", 0..=0, |it, args| {
        changed(it, args, |it| it.trim_start_matches(is_blank).into())
    }),
    plain("rstrip", 0..=0, |it, args| changed(it, args, |it| it.trim_end_matches(is_blank).into())),
    plain("reverse", 0..=0, |it, args| changed(it, args, |text| text.chars().rev().collect())),
    plain("chop", 0..=0, |it, args| {
        changed(it, args, |text| {
            let rest = text.strip_suffix("\r\n").or_else(|| text.strip_suffix(|_| true));
            rest.unwrap_or(text).into()
        })
    }),
    plain("chomp", 0..=1, |it, args| {
        let text = args.own_text(it)?;
        let rest = match args.text_or(0, "\n")?.as_str() {
            "" => return lacking("chomp of all line breaks"),
            "\n" => text.strip_suffix("\r\n").or_else(|| text.strip_suffix(['\n', '\r'])),
            suffix => text.strip_suffix(suffix),
        };
        Ok(Object::text(rest.unwrap_or(&text)))
    }),
    plain("delete_prefix", 1..=1, |it, args| {
        let text = args.own_text(it)?;
        Ok(Object::text(text.strip_prefix(args.text(0)?.as_str()).unwrap_or(&text)))
    }),
    plain("delete_suffix", 1..=1, |it, args| {
        let text = args.own_text(it)?;
        Ok(Object::text(text.strip_suffix(args.text(0)?.as_str()).unwrap_or(&text)))
    }),
    plain("include?", 1..=1, |it, args| {
        Ok(args.own_text(it)?.contains(args.text(0)?.as_str()).into())
    }),
    plain("start_with?", 0..=MANY, |it, args| {
        has_any(it, args, |text, part| text.starts_with(part))
    }),
    plain("end_with?", 0..=MANY, |it, args| has_any(it, args, |text, part| text.ends_with(part))),
    plain("casecmp casecmp?", 1..=1, |it, args| {
        let Kind::Str(other) = args.get(0).known()? else { return Ok(Object::nil()) };
        let own = args.own_text(it)?;
        Ok(match args.name {
            "casecmp" => (own.to_ascii_lowercase().cmp(&other.to_ascii_lowercase()) as i64).into(),
            _ => (own.to_lowercase() == other.to_lowercase()).into(),
        })
    }),
    plain("ljust rjust center", 1..=2, justified),
    plain("tr", 2..=2, |it, args| translated(it, args, &args.text(1)?)),
    plain("delete", 1..=1, |it, args| translated(it, args, "")),
    plain("count", 1..=1, |it, args| {
        let others = translated(it, args, "")?.as_text().unwrap_or_default();
        Ok(Object::count(args.own_text(it)?.chars().count() - others.chars().count()))
    }),
    plain("chars", 0..=0, |it, args| letters(it, args).map(Object::array)),
    yields("each_char", 0..=0, |it, args| each(it, args, letters)),
    plain("lines", 0..=0, |it, args| lines(it, args).map(Object::array)),
    yields("each_line", 0..=0, |it, args| each(it, args, lines)),
    plain("ord", 0..=0, |it, args| match args.own_text(it)?.chars().next() {
        Some(letter) => Ok(i64::from(u32::from(letter)).into()),
        None => raise("ArgumentError", "an empty string has no ord"),
    }),
    plain("to_i", 0..=1, |it, args| leading_integer(&args.own_text(it)?, args.int_or(0, 10)?)),
    plain("hex", 0..=0, |it, args| leading_integer(&args.own_text(it)?, 16)),
    plain("to_f", 0..=0, |it, args| {
        static FLOAT: LazyLock<Regexp> = LazyLock::new(|| {
            Regexp::new(r"\A\s*[-+]?(?:\d+(?:_\d+)*(?:\.\d+(?:_\d+)*)?|\.\d+)(?:[eE][-+]?\d+)?")
        });
        let text = args.own_text(it)?;
        let written = FLOAT.find(&text, 0)?.map_or("", |found| &text[found.range]);
        Ok(written.trim().replace('_', "").parse::<f64>().unwrap_or(0.0).into())
    }),
    plain("to_sym intern", 0..=0, |it, args| Ok(Object::new(Kind::Symbol(args.own_text(it)?)))),
];

pub const OF_SYMBOL: &[Method] = &[
    plain("to_sym", 0..=0, itself),
    plain("length size empty? start_with? end_with? [] =~", 0..=MANY, |it, args| {
        let text = Object::text(args.own_text(it)?);
        it.send(&text, args.name, args.values.clone())
    }),
];

/// What `strip` takes away.
pub fn is_blank(letter: char) -> bool {
    matches!(letter, ' ' | '\t'..='\r' | '\0')
}

fn sum(evaluator: &mut Evaluator, args: &Args) -> Flow<Object> {
    let Kind::Str(_) = args.get(0).known_class()? else { return args.wrong(0, "a string") };
    evaluator.joined(&[args.receiver.clone(), args.get(0)])
}

fn changed(evaluator: &mut Evaluator, args: &Args, change: fn(&str) -> String) -> Flow<Object> {
    Ok(Object::text(change(&args.own_text(evaluator)?)))
}

fn has_any(evaluator: &mut Evaluator, args: &Args, has: fn(&str, &str) -> bool) -> Flow<Object> {
    let text = args.own_text(evaluator)?;
    let parts = (0..args.values.len()).map(|index| args.text(index)).collect::<Flow<Vec<_>>>()?;
    Ok(parts.iter().any(|part| has(&text, part)).into())
}

fn letters(evaluator: &mut Evaluator, args: &Args) -> Flow<Vec<Object>> {
    pieces(evaluator, args, |_| true)
}

fn lines(evaluator: &mut Evaluator, args: &Args) -> Flow<Vec<Object>> {
    pieces(evaluator, args, |letter| letter == '\n')
}

fn pieces(evaluator: &mut Evaluator, args: &Args, ends: fn(char) -> bool) -> Flow<Vec<Object>> {
    let text = args.own_text(evaluator)?;
    evaluator.spend(text.matches(ends).count())?;
    let piece = |piece| Object::text(piece).with_keys(args.receiver.keys.clone());
    Ok(text.split_inclusive(ends).map(piece).collect())
}

fn justified(evaluator: &mut Evaluator, args: &Args) -> Flow<Object> {
    let text = args.own_text(evaluator)?;
    let filler = args.text_or(1, " ")?;
    if filler.is_empty() {
        return raise("ArgumentError", "the padding is empty");
    }
    let room = usize::try_from(args.int(0)?).unwrap_or(0).saturating_sub(text.chars().count());
    evaluator.pay_for_bytes(room)?;
    let before = match args.name {
        "ljust" => 0,
        "rjust" => room,
        _ => room / 2,
    };
    let padding = |count| filler.chars().cycle().take(count).collect::<String>();
    Ok(Object::text(padding(before) + &text + &padding(room - before)))
}

/// `tr`, which deletes if there is nothing to translate to.
fn translated(evaluator: &mut Evaluator, args: &Args, to: &str) -> Flow<Object> {
    let from = args.text(0)?;
    let complement = from.strip_prefix('^').filter(|rest| !rest.is_empty());
    let from = letter_set(evaluator, complement.unwrap_or(&from))?;
    let to = letter_set(evaluator, to)?;
    let indexes: foldhash::HashMap<char, usize> = from.into_iter().zip(0..).collect();
    let translate = |letter: char| match (indexes.get(&letter), complement) {
        (Some(index), None) => to.get(*index).or(to.last()).copied(),
        (None, Some(_)) => to.last().copied(),
        _ => Some(letter),
    };
    Ok(Object::text(args.own_text(evaluator)?.chars().filter_map(translate).collect::<String>()))
}

/// The letters of `a-z_`.
fn letter_set(evaluator: &mut Evaluator, written: &str) -> Flow<Vec<char>> {
    evaluator.spend(written.len() / 8)?;
    let written: Vec<char> = written.chars().collect();
    let mut rest = written.as_slice();
    let mut set = Vec::new();
    loop {
        rest = match rest {
            [] => return Ok(set),
            ['\\', letter @ ('-' | '\\' | '^'), after @ ..] => {
                set.push(*letter);
                after
            }
            ['\\', _, ..] => return lacking("this escape in a set of letters"),
            [first, '-', last, ..] if first > last => {
                return raise("ArgumentError", "this range of letters runs backwards");
            }
            [first, '-', last, after @ ..] => {
                evaluator.spend((*first..=*last).count() / 8)?;
                set.extend(*first..=*last);
                after
            }
            [letter, after @ ..] => {
                set.push(*letter);
                after
            }
        };
    }
}

/// `to_i`, which reads as far as it can.
fn leading_integer(text: &str, base: i64) -> Flow<Object> {
    let (base, prefix) = match base {
        2 => (2, "0b"),
        8 => (8, "0o"),
        10 => (10, "0d"),
        16 => (16, "0x"),
        _ => return lacking("to_i in this base"),
    };
    let text = text.trim_start_matches(is_blank).to_ascii_lowercase();
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(&text);
    let mut digits = String::from(if text.starts_with('-') { "-0" } else { "0" });
    for group in unsigned.strip_prefix(prefix).unwrap_or(unsigned).split('_') {
        let end = group.find(|letter: char| !letter.is_digit(base)).unwrap_or(group.len());
        digits.push_str(&group[..end]);
        if end == 0 || end < group.len() {
            break;
        }
    }
    i64::from_str_radix(&digits, base).map(Object::from).map_err(|_| too_large())
}
