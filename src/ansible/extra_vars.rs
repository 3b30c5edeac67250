//! `-e`: `key=value` words, YAML or JSON text, or `@FILE`.

use std::path::Path;

use super::arguments::key_values;
use super::dialect::expected;
use super::loader::{Loader, VarsFile};
use super::options::AnsibleOptions;
use crate::diagnostic::{Diagnostic, Result};
use crate::value::{Origin, Source, Value};

/// Returns one file of variables for each `-e`, weakest first. Errors do not quote the text, since
/// it may hold a password.
pub fn read(loader: &Loader, options: &AnsibleOptions) -> Result<Vec<VarsFile>> {
    let source = Source::named("--extra-vars");
    let mut files = Vec::new();
    for (text, number) in options.extra_vars.iter().zip(1..) {
        files.push(match text.strip_prefix('@') {
            Some(path) => read_file(loader, &options.expand_path(path))?,
            None => parse_text(loader, text, source.line(number))?,
        });
    }
    Ok(files)
}

fn parse_text(loader: &Loader, text: &str, at: Origin) -> Result<VarsFile> {
    if text.starts_with(['/', '.']) {
        return Err(Diagnostic::at(at, "a file of variables is given as @FILE"));
    }
    let value = if text.starts_with(['{', '[']) {
        loader.scan_for_tags(loader.parse_bytes(text.as_bytes(), at.source)?.all_at(at))
    } else {
        Value::map(key_values(text, at)?, at)
    };
    let data = value.as_map().ok_or_else(|| expected("a dictionary of variables", &value))?;
    Ok(VarsFile::new(at.source, data.clone()))
}

/// Reads `@FILE`. Unlike a file of `group_vars`, it may not be empty.
fn read_file(loader: &Loader, typed: &Path) -> Result<VarsFile> {
    let mapped = loader.files().locate(typed).filter(|located| !located.is_guess);
    let path = mapped.as_ref().map_or(typed, |located| &located.path);
    match loader.document(path) {
        Ok(document) if document.contents.as_map().is_none() => {
            let error = expected("a dictionary of variables", &document.contents);
            Err(Diagnostic { origin: Some(loader.files().source(path).line(1)), ..error })
        }
        _ => loader.variables(path),
    }
}
