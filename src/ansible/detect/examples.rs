//! Telling an example that waits to be filled in from an inventory that somebody uses.

use std::path::Path;

use super::search::is_sample;
use super::sniff;
use crate::ansible::inventory::{address, ini};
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
    sniff::content_lines(&text).any(has_placeholder)
        || sniff::content_lines(&text).all(names_no_remote_host)
}

/// Whether the file is an INI inventory with no host but the machine that runs Ansible.
pub fn is_only_local(files: &Snapshot, path: &Path) -> bool {
    let contents = files.store().read(path);
    contents.is_ok_and(|contents| {
        sniff::content_lines(&String::from_utf8_lossy(&contents.bytes)).all(names_no_remote_host)
    })
}

fn names_no_remote_host(line: &str) -> bool {
    ini::header(line).is_some()
        || line.split_whitespace().next().is_some_and(address::is_controller)
}
