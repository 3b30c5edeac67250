//! The lookups that only make a list of their terms.

use crate::ansible::arguments::key_values;
use crate::ansible::render::filters::collections;
use crate::jinja::{self, Args, Error, Object, Result, fail, stdlib};
use crate::value::{Map, Origin, Value};

/// Returns the terms, with the items of each list in its place.
pub fn flatten_once(terms: &[Object]) -> Result<Vec<Object>> {
    let mut flat = Vec::new();
    for term in terms {
        match term.open()? {
            Object::List(list) => flat.extend(list.to_vec()),
            _ => flat.push(term.clone()),
        }
    }
    Ok(flat)
}

/// Makes a list of one item of each term that is a string or a single value.
pub fn each_as_list(terms: &[Object]) -> Result<Vec<Object>> {
    let as_list = |term: &Object| {
        Ok(match term.open()? {
            Object::List(_) | Object::Dict(_) => term.clone(),
            Object::Str(text) => vec![text.trim().into()].into(),
            _ => vec![term.clone()].into(),
        })
    };
    terms.iter().map(as_list).collect()
}

/// The lookup `subelements`. Unlike the filter, it takes its flags as a third term, passes over
/// skipped results, and takes the list out of each item that it gives.
pub fn subelements(terms: &[Object]) -> Result<Vec<Object>> {
    let flag = |object: &Object, name| {
        object.dict()?.get_str(name).map_or(Ok(false), |flag| flag.is_true())
    };
    let skips_missing = terms.get(2).map_or(Ok(false), |flags| flag(flags, "skip_missing"))?;
    let items = match terms[0].open()? {
        Object::Dict(_) if flag(&terms[0], "skipped")? => Vec::new(),
        Object::Dict(dict) => dict.entries().into_iter().map(|(_, value)| value).collect(),
        _ => terms[0].items()?,
    };
    let items = jinja::common::kept(items, |item| Ok(!flag(item, "skipped")?))?;
    let args = Args::of([terms[1].clone(), skips_missing.into()]);
    let path: Vec<&str> = terms[1].str()?.split('.').collect();
    let mut pairs = Vec::new();
    for pair in collections::subelements(&items.into(), &args)?.items()? {
        let pair = pair.items()?;
        pairs.push(Object::tuple(vec![without_path(&pair[0], &path)?, pair[1].clone()]));
    }
    Ok(pairs)
}

/// Returns a copy of the dictionary without the entry that the path leads to.
fn without_path(object: &Object, path: &[&str]) -> Result<Object> {
    let dict = object.dict()?.copy();
    if let Some((step, rest)) = path.split_first()
        && let Some(inner) = dict.get_str(step)
    {
        if rest.is_empty() {
            dict.remove(&(*step).into());
        } else {
            dict.insert((*step).into(), without_path(&inner, rest)?);
        }
    }
    Ok(dict.into())
}

/// The lookup `flattened` of `community.general`. In each list it stops at `'None'` or `'null'`.
pub fn flattened(terms: &[Object]) -> Result<Vec<Object>> {
    let mut flat = Vec::new();
    for term in terms {
        let term = without_lone_lists(term)?;
        match term.open()? {
            Object::Str(text) if matches!(text.as_str(), "None" | "null") => break,
            Object::Str(text) if text.trim() != text.as_str() => flat.push(text.trim().into()),
            Object::List(_) => flat.extend(jinja::nested(|| flattened(&term.items()?))?),
            _ => flat.push(term),
        }
    }
    Ok(flat)
}

/// Returns `x` for `[[x]]`.
fn without_lone_lists(term: &Object) -> Result<Object> {
    match term.open()? {
        Object::List(list) if list.len() == 1 => {
            jinja::nested(|| without_lone_lists(&list.get(0).into()))
        }
        _ => Ok(term.clone()),
    }
}

/// The lookup `sequence`: numbers as text, from `start=1 end=9 stride=2 format=%02d` in the term or
/// as arguments, or from the short form `1-9/2:%02d`.
pub fn sequence(term: &str, args: &Args) -> Result<Vec<Object>> {
    let inline = match short_form(term) {
        Some(options) => options,
        None => key_values(term, Origin::BUILT_IN).map_err(|error| Error::new(error.message))?,
    };
    let option =
        |name| inline.get(name).map(Object::from).or_else(|| args.keyword(name).value.cloned());
    let unsupported =
        || Error::unknown("the lookup sequence is supported only with decimal numbers");
    let number = |name| {
        option(name)
            .map(|given| given.text()?.parse::<i32>().map(i128::from).map_err(|_| unsupported()))
            .transpose()
    };
    let start = number("start")?.unwrap_or(1);
    let stride = number("stride")?.unwrap_or(1);
    let count = match (number("count")?, number("end")?) {
        _ if inline.contains_key("_raw_params") => return Err(unsupported()),
        (Some(_), None) | (None, Some(_)) if stride == 0 => 0,
        (Some(0), None) => 0,
        // Ansible works out the end as if it counted upwards.
        (Some(count), None) if count > 0 && stride < 0 => (count * stride - 1) / stride + 1,
        (Some(count), None) if count > 0 => count,
        (None, Some(end)) if (end - start) * stride >= 0 => (end - start) / stride + 1,
        _ => return fail("sequence takes a count, or an end that its stride leads to"),
    };
    let length = usize::try_from(count).unwrap_or_default();
    jinja::reserve(length.saturating_mul(size_of::<Object>()))?;
    let format = option("format").map_or(Ok("%d".into()), |format| format.text())?;
    let item = |at| {
        jinja::step()?;
        stdlib::percent(&format, &Object::Int(start + at * stride))
    };
    (0..count).map(item).collect()
}

/// Reads `[start-]end[/stride][:format]`.
fn short_form(term: &str) -> Option<Map> {
    let (numbers, format) = term.split_once(':').map_or((term, None), |(a, b)| (a, Some(b)));
    let (range, stride) = numbers.split_once('/').map_or((numbers, None), |(a, b)| (a, Some(b)));
    let (start, end) = range.split_once('-').map_or((None, range), |(a, b)| (Some(a), b));
    let numbers = [("start", start), ("end", Some(end)), ("stride", stride)];
    if numbers.iter().filter_map(|(_, text)| *text).any(|text| text.parse::<u32>().is_err()) {
        return None;
    }
    let given = numbers.into_iter().chain([("format", format)]);
    Some(
        given
            .filter_map(|(name, text)| Some((name.into(), Value::text(text?, Origin::BUILT_IN))))
            .collect(),
    )
}
