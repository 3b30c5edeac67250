//! Minions that each have a pillar file of their own, which the top file picks by the minion's id.

use std::collections::HashSet;
use std::path::Path;

use crate::format::regex;
use crate::project::{Kind, Snapshot};
use crate::value::{Source, Text};

/// A directory's name, followed by the start of what a template adds to it: `id.{{` or `id/' ~`.
const BEFORE_NAME: &str = r#"([\w./-]*\w)[./](?:\{\{|['"]\s*[~+]|%s|\{0?\})"#;

/// A directory with a file for each minion.
pub struct OwnFiles {
    pub directory: Source,
    pub ids: Vec<Text>,
}

/// Finds the directories in `root` from which its top file picks a file by the minion's id. The text
/// is searched, since the file may not render for an id that has no file.
pub fn own_files(files: &Snapshot, root: &Path, top_name: &str) -> Vec<OwnFiles> {
    let top = root.join(top_name);
    let Some(text) = files.is_file(&top).then(|| files.read_text(&top).ok()).flatten() else {
        return Vec::new();
    };
    let lines = lines_with_id(&text);
    let Some(pattern) = lines.first().and_then(|_| regex::python(BEFORE_NAME).ok()) else {
        return Vec::new();
    };
    let mut directories = indexmap::IndexSet::new();
    for line in lines {
        let Ok(Some(found)) = pattern.captures(line) else { continue };
        let Some(written) = found.get(1).map(|name| name.as_str().replace('.', "/")) else {
            continue;
        };
        // A path on the master starts with the root's own.
        let parts: Vec<&str> = written.split('/').filter(|part| !part.is_empty()).collect();
        let mut tails = (0..parts.len()).map(|start| root.join(parts[start..].join("/")));
        directories.extend(tails.find(|tail| files.is_dir(tail)));
    }
    // An SLS name cannot have the dots of an id, so a top file often puts `_` in their place.
    let squeezed = text.replace(' ', "").replace('"', "'");
    let dot = if squeezed.contains("replace('.','_')") { "." } else { "_" };
    let of_directory = |directory: &Path| OwnFiles {
        directory: files.source(directory),
        ids: names_in(files, directory).iter().map(|name| name.replace('_', dot).into()).collect(),
    };
    directories.iter().map(|directory| of_directory(directory)).collect()
}

/// The lines of Jinja that use the minion's id, or a variable that was set from it.
fn lines_with_id(text: &str) -> Vec<&str> {
    let mut holds_id = HashSet::from(["id", "minion_id"]);
    let mut lines = Vec::new();
    for line in text.lines().filter(|line| !line.trim_start().starts_with('#')) {
        let Some(start) = ["{{", "{%"].iter().filter_map(|tag| line.find(tag)).min() else {
            continue;
        };
        let words = line[start..].split(|letter: char| !letter.is_alphanumeric() && letter != '_');
        let words: Vec<&str> = words.filter(|word| !word.is_empty()).collect();
        if !words.iter().any(|word| holds_id.contains(word)) {
            continue;
        }
        lines.push(line);
        // What is loaded from the minion's file, such as its roles, is no longer its id.
        let is_loaded =
            ["renderer", "load", "import", "pillar.get"].iter().any(|it| line.contains(it));
        if let ["set", name, ..] = words[..]
            && !is_loaded
        {
            holds_id.insert(name);
        }
    }
    lines
}

fn names_in(files: &Snapshot, directory: &Path) -> Vec<String> {
    let Some(listing) = files.list(directory) else { return Vec::new() };
    let mut names = Vec::new();
    for entry in listing.entries().iter().filter(|entry| !entry.name.starts_with('.')) {
        let name = match entry.name.rsplit_once('.') {
            _ if entry.kind == Kind::Directory => {
                let has_init = files.is_file(directory.join(entry.name.as_str()).join("init.sls"));
                has_init.then_some(entry.name.as_str())
            }
            Some((name, "sls" | "yaml" | "yml")) => Some(name),
            _ => None,
        };
        names.extend(name.filter(|name| !["init", "default"].contains(name)).map(str::to_owned));
    }
    names
}
