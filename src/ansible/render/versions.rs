//! The test `version`.

use std::cmp::Ordering;

use crate::jinja::{Args, Error, Object, Result, compare, fail};

pub fn test(subject: &Object, args: &Args) -> Result<bool> {
    let [other, operator, strict, kind] =
        args.bind(["version", "operator", "strict", "version_type"])?;
    let other = other.required()?;
    if !subject.is_true()? || !other.is_true()? {
        return fail("a version cannot be empty");
    }
    let left = subject.text()?;
    let right = other.text()?;
    let default_kind = if strict.flag(false)? { "strict" } else { "loose" };
    let order = match kind.str(default_kind)? {
        "loose" => compare(&loose(&left), &loose(&right))?,
        "strict" => strict_version(&left)?.cmp(&strict_version(&right)?),
        "semver" | "semantic" => semantic(&left)?.cmp(&semantic(&right)?),
        "pep440" => release(&left)?.cmp(&release(&right)?),
        other => return fail(format!("{other} is no type of version")),
    };
    let holds: fn(Ordering) -> bool = match operator.str("eq")? {
        "==" | "=" | "eq" => Ordering::is_eq,
        "!=" | "<>" | "ne" => Ordering::is_ne,
        "<" | "lt" => Ordering::is_lt,
        "<=" | "le" => Ordering::is_le,
        ">" | "gt" => Ordering::is_gt,
        ">=" | "ge" => Ordering::is_ge,
        other => return fail(format!("{other} is no way to compare versions")),
    };
    Ok(holds(order))
}

/// Splits a version as Python's `LooseVersion` does: into runs of digits, of small letters and of
/// anything else, without the dots. A number and a word cannot be compared.
fn loose(text: &str) -> Object {
    let class = |byte: &u8| (byte.is_ascii_digit(), byte.is_ascii_lowercase());
    let runs =
        text.split('.').flat_map(|part| part.as_bytes().chunk_by(|a, b| class(a) == class(b)));
    let part =
        |run: &str| number(run).map_or_else(|| run.into(), |number| Object::Int(number.into()));
    runs.map(|run| part(&String::from_utf8_lossy(run))).collect()
}

fn number(digits: &str) -> Option<u64> {
    digits.parse().ok().filter(|_| !digits.starts_with('+'))
}

fn numbers(text: &str) -> Option<Vec<u64>> {
    text.split('.').map(number).collect()
}

/// Returns the sort key of `1.2`, `1.2.3` or `1.2b3`.
fn strict_version(text: &str) -> Result<impl Ord + use<>> {
    let (core, preview) = text.split_at(text.find(['a', 'b']).unwrap_or(text.len()));
    let preview = match preview.split_at_checked(1) {
        Some((letter, digits)) => number(digits).map(|number| (letter.to_owned(), number)),
        // `z` sorts after `a` and `b`, as a release comes after its previews.
        None => Some(("z".to_owned(), 0)),
    };
    match (numbers(core).as_deref(), preview) {
        (Some(&[major, minor]), Some(preview)) => Ok(([major, minor, 0], preview)),
        (Some(&[major, minor, patch]), Some(preview)) => Ok(([major, minor, patch], preview)),
        _ => fail(format!("{text} is no strict version")),
    }
}

/// Returns the sort key of a semantic version.
fn semantic(text: &str) -> Result<impl Ord + use<>> {
    let version = text.split('+').next().unwrap_or(text);
    let (core, preview) = version.split_once('-').unwrap_or((version, ""));
    let core = numbers(core)
        .filter(|core| core.len() == 3)
        .ok_or_else(|| Error::new(format!("{text} is no semantic version")))?;
    // `Ok` sorts before `Err`, as numbers do before words.
    let labels: Vec<_> =
        preview.split('.').map(|label| number(label).ok_or_else(|| label.to_owned())).collect();
    Ok((core, preview.is_empty(), labels))
}

fn release(text: &str) -> Result<Vec<u64>> {
    let unsupported = || Error::unknown("pep440 versions are supported only with plain numbers");
    let mut numbers = numbers(text.trim_start_matches('v')).ok_or_else(unsupported)?;
    // `1.0` and `1` are the same release.
    while numbers.pop_if(|number| *number == 0).is_some() {}
    Ok(numbers)
}
