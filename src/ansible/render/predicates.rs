//! Ansible's own tests.

use super::filters::{self, urls};
use super::scope::Scope;
use super::versions;
use crate::jinja::{self, Args, Error, Object, Result, common, fail};

/// Applies a test, or returns `None` if Ansible has none of this name.
pub fn test(scope: &mut Scope, name: &str, subject: &Object, args: &Args) -> Option<Result<bool>> {
    let other = || args.bind(["other"])?[0].required();
    let result_says = |key| subject.dict()?.get_str(key).map_or(Ok(false), |flag| flag.is_true());
    let truths = || subject.items()?.iter().map(Object::is_true).collect::<Result<Vec<_>>>();
    let is_within = |a: &Object, b: &Object| Ok(common::difference(a, b)?.is_empty());
    Some(match name {
        "match" | "search" | "regex" => matches(name, subject, args),
        "version" | "version_compare" => versions::test(subject, args),
        "contains" => other().and_then(|value| jinja::contains(subject, value)),
        "subset" | "issubset" => other().and_then(|other| is_within(subject, other)),
        "superset" | "issuperset" => other().and_then(|other| is_within(other, subject)),
        "any" => truths().map(|truths| truths.contains(&true)),
        "all" => truths().map(|truths| !truths.contains(&false)),
        "truthy" => is_truthy(subject, args),
        "falsy" => is_truthy(subject, args).map(|is_truthy| !is_truthy),
        "nan" | "isnan" => {
            subject.open().map(|value| matches!(value, Object::Float(number) if number.is_nan()))
        }
        "failed" | "failure" => result_says("failed"),
        "succeeded" | "success" | "successful" => {
            result_says("failed").map(|has_failed| !has_failed)
        }
        "changed" | "change" => has_changed(subject),
        "skipped" | "skip" => result_says("skipped"),
        "unreachable" => result_says("unreachable"),
        "reachable" => result_says("unreachable").map(|is_unreachable| !is_unreachable),
        "abs" | "is_abs" => subject.str().map(|path| path.starts_with('/')),
        "uri" | "url" | "urn" => urls::test(name, subject, args),
        "exists" | "file" | "is_file" | "directory" | "is_dir" => is_on_disk(scope, name, subject),
        _ => return filters::addresses::test(name, subject, args),
    })
}

fn matches(test: &str, subject: &Object, args: &Args) -> Result<bool> {
    let [pattern, ignore_case, multiline, match_type] =
        args.bind(["pattern", "ignorecase", "multiline", "match_type"])?;
    let pattern = filters::text::pattern(pattern, ignore_case, multiline)?;
    let text = subject.text()?;
    let match_type = if test == "regex" { match_type.str("search")? } else { test };
    let found = match match_type {
        "match" => pattern.match_start(&text)?,
        "search" => pattern.search(&text)?,
        "fullmatch" => pattern.full_match(&text)?,
        _ => return fail("match_type must be search, match or fullmatch"),
    };
    Ok(found.is_some())
}

fn is_truthy(subject: &Object, args: &Args) -> Result<bool> {
    match (subject.open()?, args.bind(["convert_bool"])?[0].flag(false)?) {
        (Object::Str(text), true) => Ok(!text.is_empty()
            && !["n", "no", "off", "0", "false", "f"]
                .contains(&text.trim().to_lowercase().as_str())),
        (other, _) => other.is_true(),
    }
}

fn is_on_disk(scope: &Scope, test: &str, subject: &Object) -> Result<bool> {
    let files = scope.files();
    let path = files.relative(subject.str()?);
    if !files.is_inside(&path) {
        return Err(Error::unknown(
            "whether a path outside the project exists depends on where Ansible runs",
        ));
    }
    jinja::steps(100)?;
    Ok(match test {
        "exists" => files.exists(path),
        "file" | "is_file" => files.is_file(path),
        _ => files.is_dir(path),
    })
}

/// Whether a task's result says that it changed anything. That of a loop may say so in its items.
fn has_changed(result: &Object) -> Result<bool> {
    let fields = result.dict()?;
    if let Some(flag) = fields.get_str("changed") {
        return flag.is_true();
    }
    for item in fields.get_str("results").map_or(Ok(Vec::new()), |items| items.items())? {
        if item.dict()?.get_str("changed").map_or(Ok(false), |flag| flag.is_true())? {
            return Ok(true);
        }
    }
    Ok(false)
}
