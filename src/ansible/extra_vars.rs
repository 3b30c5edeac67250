//! `-e`: `key=value` words, YAML or JSON text, or `@FILE`.

use super::config::{expand_path, unquote};
use super::loader::{Loader, VarsFile};
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::Options;
use crate::python::unescape;
use crate::value::{Map, Origin, Source, Value};

/// Weakest first. Messages do not quote the text, since it may hold a password.
pub fn read(loader: &Loader, options: &Options) -> Result<Vec<VarsFile>> {
    let typed = Source::named("--extra-vars");
    let one = |(text, number): (&String, u32)| {
        let at = typed.line(number);
        let value = match text.as_bytes()[0] {
            b'@' => {
                let path = expand_path(&text[1..], options);
                let located = loader.files.locate(&path).filter(|located| !located.is_guess);
                return file(loader, &located.map_or(path, |located| located.path));
            }
            b'/' | b'.' => return Err(Diagnostic::at(at, "a file of variables is given as @FILE")),
            b'{' | b'[' => loader.noticed(loader.parse_bytes(text.as_bytes(), typed)?.all_at(at)),
            _ => Value::map(key_values(text, at)?, at),
        };
        let data = value
            .as_map()
            .ok_or_else(|| super::sources::expected("a dictionary of variables", &value))?;
        Ok(VarsFile::new(typed, data.clone()))
    };
    options.all("extra-vars").iter().filter(|text| !text.is_empty()).zip(1..).map(one).collect()
}

/// Unlike a file of `group_vars`, this one may not be empty.
fn file(loader: &Loader, path: &std::path::Path) -> Result<VarsFile> {
    match loader.document(path) {
        Ok(document) if document.contents.as_map().is_none() => {
            let error = super::sources::expected("a dictionary of variables", &document.contents);
            Err(Diagnostic { origin: Some(loader.files.source(path).line(1)), ..error })
        }
        _ => loader.variables(path),
    }
}

/// Ansible's short form of arguments, in which every value is text. What has no `=` is gathered
/// under `_raw_params`.
pub fn key_values(text: &str, at: Origin) -> Result<Map> {
    let (mut map, mut loose) = (Map::default(), Vec::new());
    for word in words(text).ok_or_else(|| Diagnostic::at(at, "a quote or a {{ is not closed"))? {
        let plain = unescaped(word);
        let sign =
            plain.match_indices('=').find(|(at, _)| *at > 0 && !plain[..*at].ends_with('\\'));
        match sign {
            Some((sign, _)) => drop(map.insert(
                plain[..sign].trim().into(),
                Value::text(unquote(plain[sign + 1..].trim()), at),
            )),
            None => loose.push(word.replace("\\=", "=")),
        }
    }
    if !loose.is_empty() {
        map.insert("_raw_params".into(), Value::text(loose.join(" "), at));
    }
    Ok(map)
}

/// Splits at white space outside quotes and templates; `None` if one of those is left open.
fn words(text: &str) -> Option<Vec<&str>> {
    let (mut quote, mut depth, mut previous) = (None, 0_usize, ' ');
    let is_separator = |letter: char| {
        match (std::mem::replace(&mut previous, letter), letter) {
            (before, '"' | '\'') if before != '\\' && quote.is_none_or(|open| open == letter) => {
                quote = quote.xor(Some(letter));
            }
            ('{', '{' | '%' | '#') => (depth, previous) = (depth + 1, ' '),
            ('}' | '%' | '#', '}') => (depth, previous) = (depth.saturating_sub(1), ' '),
            _ => {}
        }
        matches!(letter, ' ' | '\n') && quote.is_none() && depth == 0
    };
    let words = text.split(is_separator).filter(|word| !word.is_empty()).collect();
    (quote.is_none() && depth == 0).then_some(words)
}

fn unescaped(mut rest: &str) -> String {
    let mut text = String::new();
    while let Some((before, after)) = rest.split_once('\\') {
        text.push_str(before);
        let is_octal = after.starts_with(|letter: char| letter.is_ascii_digit());
        rest = (!is_octal).then(|| unescape(after, &mut text)).flatten().unwrap_or_else(|| {
            text.push('\\');
            after
        });
    }
    text + rest
}
