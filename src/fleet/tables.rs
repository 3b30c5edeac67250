//! Reading the tables of `.whowins.toml`, with errors at their lines.

use crate::diagnostic::{Diagnostic, Result};
use crate::value::{Map, Value};

/// Refuses a key of a settings table that is not among `valid`, naming the nearest that is.
pub fn require_known_keys(table: &Map, valid: &[&str]) -> Result<()> {
    for (key, value) in table {
        let name = key.text();
        if !valid.contains(&name.as_ref()) {
            return Err(Diagnostic::at(value.origin, format!("there is no setting {key} here"))
                .with_help(format!("the settings here are {}", valid.join(", ")))
                .suggesting(&name, valid.iter().copied()));
        }
    }
    Ok(())
}

/// Reads a setting that must be a table.
pub fn table_of(value: &Value) -> Result<&Map> {
    match value.as_map() {
        Some(table) => Ok(table),
        None => Err(expected("a table", value)),
    }
}

/// Reads a setting that must be one string or a list of them.
pub fn strings_of(value: &Value) -> Result<Vec<&str>> {
    let items = value.items_or_self().iter();
    items.map(|item| item.as_str().ok_or_else(|| expected("a string", item))).collect()
}

fn expected(what: &str, found: &Value) -> Diagnostic {
    Diagnostic::at(found.origin, format!("expected {what}, not {}", found.type_name()))
}
