//! The files that a task could mean, where a part of the name is known only to a live node.

use std::path::{Path, PathBuf};

use super::syntax::Task;
use crate::ansible::dialect::as_items;
use crate::format::glob::{Glob, has_wildcards};
use crate::jinja::{Outline, TagKind};
use crate::project::{Kind, Snapshot};
use crate::value::{OrderedSet, Value};

/// The facts whose values start with a capital, which tells `Debian.yml` from `install.yml`.
const CAPITALIZED_FACTS: [&str; 3] = ["os_family", "distribution", "system"];

/// Renders one `{{ }}` of a name, if that can be done.
pub type RenderPart<'a> = dyn FnMut(&Value) -> Option<String> + 'a;

/// Returns globs for the names that an argument could give, or `None` if it could give any.
pub fn name_patterns(task: &Task, written: &Value, render: &mut RenderPart) -> Option<Vec<String>> {
    let pattern = name_pattern(written, render);
    if pattern != "*" {
        return Some(vec![pattern]);
    }
    // The name is a loop's item or the result of `first_found`, and the task lists the choices.
    let of_loop = task.repetition.iter().map(|repetition| &repetition.terms);
    let of_vars =
        task.keywords.vars.iter().filter_map(|vars| vars.data()).flat_map(|it| it.values());
    let mut patterns = Vec::new();
    for choices in of_loop.chain(of_vars).filter(|it| it.children().next().is_some()) {
        add_choices(choices, render, &mut patterns);
    }
    (!patterns.is_empty() && patterns.iter().all(|pattern| pattern != "*")).then_some(patterns)
}

fn add_choices(choices: &Value, render: &mut RenderPart, patterns: &mut Vec<String>) {
    if let Some(items) = choices.as_list() {
        for item in items {
            add_choices(item, render, patterns);
        }
        return;
    }
    let Some(files) = choices.get("files") else {
        patterns.push(name_pattern(choices, render));
        return;
    };
    let paths = choices.get("paths").map(as_items).unwrap_or_default();
    for file in as_items(files) {
        let file = name_pattern(file, render);
        patterns.extend(paths.iter().map(|path| format!("{}/{file}", name_pattern(path, render))));
        if paths.is_empty() {
            patterns.push(file);
        }
    }
}

/// Returns a glob for a name, with a wildcard for each part that cannot be rendered.
pub fn name_pattern(written: &Value, render: &mut RenderPart) -> String {
    let Some(text) = written.as_str() else { return "*".to_owned() };
    let mut pattern = String::new();
    let mut copied = 0;
    for tag in Outline::of(text).tags {
        if tag.kind != TagKind::Print {
            return "*".to_owned();
        }
        pattern += &text[copied..tag.bytes.start];
        copied = tag.bytes.end;
        let part = &text[tag.bytes];
        match render(&Value::text(part, written.origin)) {
            Some(known) => pattern += &known,
            None => pattern += wildcard_for(part),
        }
    }
    (pattern + &text[copied..]).trim().to_owned()
}

fn wildcard_for(part: &str) -> &'static str {
    let words: Vec<&str> = part
        .split(|letter: char| !letter.is_alphanumeric() && letter != '_')
        .filter(|word| !word.is_empty() && *word != "ansible_facts")
        .collect();
    match words[..] {
        // The `o` is for openSUSE and openEuler.
        [fact] if CAPITALIZED_FACTS.contains(&fact.trim_start_matches("ansible_")) => "[A-Zo]*",
        _ => "*",
    }
}

/// Lists the files that match each pattern, in the first of the directories that has any.
pub fn matching_files(
    files: &Snapshot,
    directories: &[PathBuf],
    patterns: &[String],
) -> OrderedSet<PathBuf> {
    let mut found = OrderedSet::default();
    for pattern in patterns {
        let mut in_each = directories.iter().map(|directory| below(files, directory, pattern));
        found.extend(in_each.find(|paths| !paths.is_empty()).unwrap_or_default());
    }
    found
}

fn below(files: &Snapshot, directory: &Path, pattern: &str) -> Vec<PathBuf> {
    let whole = files.relative(directory.join(pattern));
    let mut paths = vec![PathBuf::new()];
    for step in &whole {
        let step = step.to_string_lossy();
        if !has_wildcards(&step) {
            paths = paths.iter().map(|path| path.join(&*step)).collect();
            continue;
        }
        let glob = Glob::new(&step);
        let mut matches = Vec::new();
        for path in paths.iter().filter(|path| files.is_inside(path) && files.is_dir(path)) {
            let Some(listing) = files.list(path) else { continue };
            // A role's `main` is loaded anyway, and is never what such a name means.
            let names = listing.entries().iter().map(|entry| entry.name.as_str());
            let names = names.filter(|name| glob.matches(name) && !name.starts_with("main."));
            matches.extend(names.map(|name| path.join(name)));
        }
        paths = matches;
    }
    paths.retain(|path| files.kind(path) == Kind::File);
    paths
}
