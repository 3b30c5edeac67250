//! stdlib's functions on arrays and hashes.

use indexmap::IndexSet;

use super::super::iterate::{integers, items, like_the_first, require_few, served};
use super::super::{Args, Function, MANY, compiling, shape, whole};
use crate::puppet::data::{Entries, Flow, Stop, Val, fail, flatten, pair_up, secret};
use crate::puppet::eval::{Compiler, entry};
use crate::ruby::Regexp;

pub const ALL: &[Function] = &[
    shape("pick", 1..=MANY, |args| {
        first_given(&args.values)?.map_or_else(|| fail("pick needs a value that is not empty"), Ok)
    }),
    shape("pick_default", 1..=MANY, |args| {
        Ok(first_given(&args.values)?.or(args.values.last().cloned()).unwrap_or_default())
    }),
    shape("has_key", 2..=2, |args| match entry(args.get(0), args.get(1).wholly_known()?) {
        Some(Ok(_)) => Ok(Val::Bool(true)),
        _ => args.hash(0).map(|_| Val::Bool(false)),
    }),
    compiling("merge", 0..=MANY, merge),
    shape("deep_merge", 2..=MANY, |args| {
        Ok(Val::hash(hashes(args)?.into_iter().fold(Entries::default(), merged_deeply)))
    }),
    shape("concat", 2..=MANY, |args| {
        args.array(0)?;
        args.values
            .iter()
            .map(|value| Ok(value.known_or_hidden()?.items()))
            .collect::<Flow<Vec<_>>>()
            .map(|parts| Val::array(parts.concat()))
    }),
    shape("any2array", 0..=MANY, |args| match args.values.as_slice() {
        [Val::Str(text)] if text.is_empty() => Ok(Val::array(Vec::new())),
        [Val::Hash(entries)] => {
            Ok(entries.iter().flat_map(|(key, value)| [key.clone(), value.clone()]).collect())
        }
        [only] if only.is_filled_secret() => Ok(Val::array(vec![only.clone()])),
        [only] => Ok(Val::array(only.known()?.items().to_vec())),
        all => Ok(Val::array(all.to_vec())),
    }),
    shape("hash", 1..=1, |args| pair_up(&flatten(args.array(0)?)).map(Val::hash)),
    shape("delete_undef_values", 1..=1, |args| without(args, |_, value| Ok(value.is_undef()))),
    shape("delete_values", 2..=2, |args| {
        args.hash(0)?;
        without(args, |_, value| Ok(value.wholly_known()? == args.get(1)))
    }),
    shape("delete", 2..=2, delete),
    shape("delete_regex", 2..=2, |args| {
        let as_word = |source: &Val| Regexp::new(format!(r"\b{source}\b"));
        let patterns: Vec<_> = args.get(1).wholly_known()?.items().iter().map(as_word).collect();
        without(args, |key, _| {
            let Val::Str(text) = key.known()? else { return Ok(false) };
            Ok(patterns
                .iter()
                .map(|it| it.is_match(text))
                .collect::<Result<Vec<_>, _>>()?
                .contains(&true))
        })
    }),
    shape("delete_at", 2..=2, |args| {
        let mut items = args.array(0)?.to_vec();
        let index = whole_part(args, 1)?;
        match usize::try_from(if index < 0 { index + items.len() as i64 } else { index }) {
            Ok(index) if index >= items.len() => return args.wrong(1, "an index into the array"),
            Ok(index) => drop(items.remove(index)),
            Err(_) => {}
        }
        Ok(Val::array(items))
    }),
    shape("grep", 2..=2, |args| matching(args, true)),
    shape("reject", 2..=2, |args| matching(args, false)),
    shape("member", 2..=2, |args| match args.get(1) {
        wanted @ (Val::Str(_) | Val::Int(_) | Val::Array(_)) if !wanted.items().is_empty() => {
            let held = set(args, 0)?;
            Ok(Val::Bool(wanted.wholly_known()?.items().iter().all(|item| held.contains(item))))
        }
        _ => args.wrong(1, "a string, an integer or an array that is not empty"),
    }),
    shape("union", 2..=MANY, |args| {
        let sets =
            (0..args.values.len()).map(|index| set(args, index)).collect::<Flow<Vec<_>>>()?;
        Ok(sets.into_iter().flatten().collect::<IndexSet<_>>().into_iter().cloned().collect())
    }),
    shape("intersection", 2..=2, |args| {
        Ok(set(args, 0)?.intersection(&set(args, 1)?).copied().cloned().collect())
    }),
    shape("difference", 2..=2, |args| {
        let dropped = set(args, 0).and(set(args, 1))?;
        Ok(args.array(0)?.iter().filter(|item| !dropped.contains(item)).cloned().collect())
    }),
    whole("count", 1..=2, |args| {
        let counts = |item: &&Val| {
            if args.get(1).is_undef() { !is_empty(item) } else { *item == args.get(1) }
        };
        let items = args.get(0).as_array().ok_or(Stop::NotModelled)?;
        Ok(Val::count(items.iter().filter(counts).count()))
    }),
    shape("reverse", 1..=1, |args| {
        Ok(like_the_first(args, items(args, 0)?.into_iter().rev().collect()))
    }),
    shape("zip", 2..=3, |args| {
        let seconds = args.array(1)?.iter().chain(std::iter::repeat(&Val::Undef));
        let pairs: Vec<_> = args
            .array(0)?
            .iter()
            .zip(seconds)
            .map(|(a, b)| Val::pair(a.clone(), b.clone()))
            .collect();
        Ok(Val::array(if args.values.len() > 2 && super::text::truth(args, 2)? {
            flatten(&pairs).into_vec()
        } else {
            pairs
        }))
    }),
    shape("values_at", 2..=2, values_at),
    whole("range", 1..=3, range),
    shape("prefix", 1..=2, |args| relabelled(args, args.text_or(1, "")?, "")),
    shape("suffix", 1..=2, |args| relabelled(args, "", args.text_or(1, "")?)),
    whole("join_keys_to_values", 2..=2, |args| {
        let separator = args.text(1)?;
        super::super::text::require_room(
            separator.len().saturating_mul(args.get(0).measure().weight / 16),
        )?;
        let line = |key: &Val, value: &Val| match value.ruby_text().as_str() {
            "undef" => Val::text(key.ruby_text()),
            text => Val::text(format!("{}{separator}{text}", key.ruby_text())),
        };
        Ok(args
            .hash(0)?
            .iter()
            .flat_map(|(key, value)| value.items().iter().map(move |item| line(key, item)))
            .collect())
    }),
    whole("clamp", 1..=3, |args| {
        let number = |value: &Val| {
            super::super::numbers::whole_number(
                value.to_string().parse().or(Err(Stop::NotModelled))?,
            )
        };
        let mut three = flatten(&args.values).iter().map(number).collect::<Flow<Vec<_>>>()?;
        three.sort_unstable();
        if let [_, middle, _] = three[..] {
            Ok(Val::Int(middle))
        } else {
            fail("clamp takes three numbers")
        }
    }),
];

fn is_empty(value: &Val) -> bool {
    value.is_undef() || *value == Val::text("")
}

fn first_given(values: &[Val]) -> Flow<Option<Val>> {
    match values.iter().find(|value| !is_empty(value)) {
        // An encrypted value is taken not to be empty, since nobody encrypts nothing.
        Some(value) if value.is_filled_secret() || value.is_encrypted() => Ok(Some(value.clone())),
        found => found.map(|value| value.known().cloned()).transpose(),
    }
}

fn set<'a>(args: &'a Args, index: usize) -> Flow<IndexSet<&'a Val>> {
    args.get(index).wholly_known()?;
    Ok(args.array(index)?.iter().collect())
}

fn whole_part(args: &Args, index: usize) -> Flow<i64> {
    match args.get(index) {
        Val::Str(text) => text.parse().or_else(|_| args.wrong(index, "an integer")),
        _ => args.int(index),
    }
}

/// The arguments, but for empty ones.
fn hashes<'a>(args: &'a Args) -> Flow<Vec<&'a Entries>> {
    (0..args.values.len())
        .filter(|index| !is_empty(args.get(*index)))
        .map(|index| args.hash(index))
        .collect()
}

fn merge(compiler: &mut Compiler, args: &Args) -> Flow<Val> {
    let mut merged = Entries::default();
    let Some(lambda) = args.lambda else {
        for hash in hashes(args)? {
            merged.extend(hash.clone());
        }
        return Ok(Val::hash(merged));
    };
    for (position, item) in items(args, 0)?.iter().enumerate() {
        let so_far = Val::hash(merged.clone());
        compiler.pay_for(&so_far)?;
        let values = [
            vec![so_far],
            served(args, position, item, lambda.parameters().len().saturating_sub(1)),
        ]
        .concat();
        match compiler.yield_to(args, values) {
            Err(Stop::Break) => break,
            result => merged.extend(result?.known()?.as_hash().cloned().unwrap_or_default()),
        }
    }
    Ok(Val::hash(merged))
}

fn merged_deeply(mut weaker: Entries, stronger: &Entries) -> Entries {
    for (key, strong) in stronger {
        let merged = match (weaker.get(key), strong) {
            (Some(Val::Hash(weak)), Val::Hash(strong)) => {
                Val::hash(merged_deeply((***weak).clone(), strong))
            }
            (Some(Val::Unknown(unknown)), Val::Hash(_)) if !unknown.is_text => {
                unknown.clone().anything()
            }
            _ => strong.clone(),
        };
        weaker.insert(key.clone(), merged);
    }
    weaker
}

/// The first argument without the entries that `drops(key, value)`. An array's item is both.
fn without(args: &Args, drops: impl Fn(&Val, &Val) -> Flow<bool>) -> Flow<Val> {
    match args.get(0) {
        Val::Array(items) => items
            .iter()
            .filter_map(|it| drops(it, it).map(|no| (!no).then(|| it.clone())).transpose())
            .collect(),
        Val::Hash(entries) => {
            let kept = |(key, value): (&Val, &Val)| {
                drops(key, value).map(|no| (!no).then(|| (key.clone(), value.clone())))
            };
            entries.iter().filter_map(|entry| kept(entry).transpose()).collect()
        }
        _ => args.wrong(0, "an array or a hash"),
    }
}

fn delete(args: &Args) -> Flow<Val> {
    let dropped: IndexSet<Val> = args.get(1).wholly_known()?.unfolded().into_iter().collect();
    match args.get(0) {
        Val::Str(_) if dropped.iter().any(|part| part.as_text().is_none()) => {
            Err(Stop::NotModelled)
        }
        Val::Str(text) => {
            let rest = dropped
                .iter()
                .fold(text.to_string(), |text, part| text.replace(&part.to_string(), ""));
            Ok(Val::text(rest))
        }
        _ => without(args, |key, _| Ok(dropped.contains(key.wholly_known()?))),
    }
}

fn matching(args: &Args, wanted: bool) -> Flow<Val> {
    if args.get(0).as_hash().is_some() {
        return Err(Stop::NotModelled);
    }
    let pattern = args.array(0).and(args.pattern(1))?;
    without(args, |item, _| {
        Ok(item.known()?.as_text().map_or(Ok(false), |text| pattern.is_match(text))? != wanted)
    })
}

/// An array with text round each item, or a hash with text round each key.
fn relabelled(args: &Args, before: &str, after: &str) -> Flow<Val> {
    super::super::text::require_room(
        (before.len() + after.len()).saturating_mul(args.get(0).children().count()),
    )?;
    let label = |item: &Val| match item {
        _ if item.is_hidden() => {
            Ok(secret::joined(&[Val::text(before), item.clone(), Val::text(after)]))
        }
        Val::Unknown(_) => Ok(item.clone()),
        _ => Ok(Val::text(format!("{before}{}{after}", item.wholly_known()?.ruby_text()))),
    };
    match args.get(0) {
        Val::Hash(entries) => {
            entries.iter().map(|(key, value)| Ok((label(key)?, value.clone()))).collect()
        }
        _ => args.array(0)?.iter().map(label).collect(),
    }
}

fn values_at(args: &Args) -> Flow<Val> {
    let items = args.array(0)?;
    let mut picked = Vec::new();
    for index in args.get(1).wholly_known()?.flattened().iter().map(Val::to_string) {
        let (first, last) =
            index.split_once("..").or(index.split_once('-')).unwrap_or((&index, &index));
        let end = |last: usize, text: &str| {
            if text.starts_with('.') { last } else { last.saturating_add(1) }
        };
        let span = first
            .parse()
            .ok()
            .zip(last.trim_start_matches('.').parse().ok())
            .map(|(a, b)| a..end(b, last));
        let Some(part) = span.and_then(|span| items.get(span)) else {
            return args.wrong(1, "indexes into the array");
        };
        picked.extend(part.iter().filter(|item| !item.is_undef()).cloned());
        require_few(picked.len() as i128)?;
    }
    Ok(Val::array(picked))
}

/// Of ranges of strings, those of one letter or of a stem and a number, as `host01` to `host10`.
fn range(args: &Args) -> Flow<Val> {
    let first = args.get(0).to_string();
    let last = args.get(1).to_string();
    let (first, last) = match args.values.len() {
        1 => first
            .split_once("..")
            .or(first.split_once('-'))
            .filter(|it| !it.1.starts_with('.'))
            .ok_or(Stop::NotModelled)?,
        _ => (first.as_str(), last.as_str()),
    };
    let step =
        if args.get(2).is_undef() { 1 } else { whole_part(args, 2)?.unsigned_abs() as usize };
    if step == 0 {
        return args.wrong(2, "a step that is not 0");
    }
    let stem = first.trim_end_matches(|letter: char| letter.is_ascii_digit());
    let ends = [first, last]
        .map(|end| end.strip_prefix(stem).and_then(|digits| digits.parse::<i64>().ok()));
    match (ends, first.as_bytes(), last.as_bytes()) {
        ([Some(from), Some(to)], ..) if stem.is_empty() => integers(from, to, step).map(Val::array),
        ([Some(from), Some(to)], ..) if first.len() == last.len() && stem.len() < 256 => {
            let digits = first.len() - stem.len();
            Ok(integers(from, to, step)?
                .iter()
                .map(|it| Val::text(format!("{stem}{:0>digits$}", it.to_string())))
                .collect())
        }
        (_, [from], [to]) if !from.is_ascii_digit() && !to.is_ascii_digit() => Ok((*from..=*to)
            .step_by(step)
            .map(|byte| Val::text(char::from(byte).to_string()))
            .collect()),
        _ => Err(Stop::NotModelled),
    }
}
