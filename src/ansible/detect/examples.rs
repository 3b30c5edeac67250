//! Telling an example that waits to be filled in from an inventory that somebody uses.

use std::path::Path;

use super::search::is_sample;
use super::sniff;
use crate::ansible::inventory::ini;
use crate::project::Snapshot;

/// What stands in an example where a name or an address belongs, in lower case.
const PLACEHOLDERS: [&str; 11] = [
    "<",
    "your",
    "changeme",
    "change_me",
    "change-me",
    "replace",
    "x.x.x",
    "xxx",
    "example.com",
    "example.org",
    "example.net",
];

/// Whether the file is named as an example, and has placeholders or no host of its own.
pub fn is_unfilled(files: &Snapshot, path: &Path) -> bool {
    if !path.iter().any(|name| is_sample(&name.to_string_lossy())) {
        return false;
    }
    let Ok(contents) = files.store().read(path) else { return false };
    let text = String::from_utf8_lossy(&contents.bytes).to_lowercase();
    // `<<` is YAML's merge key.
    let text = text.replace("<<", "");
    let has_placeholder = |line: &str| PLACEHOLDERS.iter().any(|word| line.contains(word));
    let names_no_host = |line: &str| ini::header(line).is_some() || line == "localhost";
    sniff::content_lines(&text).any(has_placeholder)
        || sniff::content_lines(&text).all(names_no_host)
}
