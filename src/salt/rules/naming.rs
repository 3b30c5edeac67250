//! The SLS names and the files that a text names, in any branch of its Jinja. Each is a glob, with
//! `*` for what is computed.

use crate::fleet::check::skeleton::{COMPUTED, without_jinja};
use crate::jinja::{Outline, TagKind};

const IMPORTED_ENDINGS: [&str; 4] = [".sls", ".yaml", ".yml", ".json"];

/// Which lists of a file hold SLS names.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lists {
    /// All of them do, as in a top file.
    All,
    /// Only the list under `include` does.
    Include,
}

/// The SLS names in the lists of a file, as they are written.
pub fn listed(text: &str, lists: Lists) -> Vec<String> {
    let mut names = Vec::new();
    let mut is_inside = lists == Lists::All;
    if !is_inside && !text.contains("include") {
        return names;
    }
    for line in without_jinja(text).lines() {
        let line = line.split(" #").next().unwrap_or(line).trim();
        let item = line.strip_prefix("- ");
        if lists == Lists::Include && item.is_none() && !line.is_empty() && !line.starts_with('#') {
            // An item may have settings under it.
            let key = line.split(':').next().unwrap_or(line);
            is_inside = key == "include"
                || (is_inside && (key != line.trim_end_matches(':') || key == "defaults"));
        }
        let items = match (item, line.split_once(": [")) {
            (Some(item), _) if !item.starts_with("match:") => item.split(':').next(),
            (None, Some((_, flow))) => Some(flow),
            _ => None,
        };
        let items = items.filter(|_| is_inside).into_iter().flat_map(|items| items.split(','));
        let items = items
            .map(|item| item.trim_matches([' ', '"', '\'', ']', '{', '}']).replace(COMPUTED, "*"));
        names.extend(items.filter(|name| {
            !matches!(name.as_str(), "" | "ignore_missing" | "order") && !name.contains(':')
        }));
    }
    names
}

/// The ends of the paths that a template could import. An import that is commented out counts too.
pub fn imported(text: &str) -> Vec<String> {
    let mut paths = Vec::new();
    for tag in Outline::of(text).tags {
        let inside = tag.inside(text);
        if tag.kind == TagKind::Comment {
            for commented_out in Outline::of(inside).tags {
                add_paths(commented_out.inside(inside), &mut paths);
            }
        } else {
            add_paths(inside, &mut paths);
        }
    }
    paths
}

/// Adds each string of a tag that ends like a data file, after any directory that is joined to it.
fn add_paths(code: &str, paths: &mut Vec<String>) {
    // Code and strings take turns among the pieces.
    let pieces: Vec<&str> = code.split(['"', '\'']).collect();
    let mut directory = None;
    for [before, string] in pieces.as_chunks::<2>().0 {
        if IMPORTED_ENDINGS.iter().any(|ending| string.ends_with(ending)) {
            if before.trim_end().ends_with(['~', '+']) {
                paths.push(as_glob(&format!("{}*{string}", directory.unwrap_or_default())));
            } else {
                paths.push(as_glob(string));
            }
        }
        if directory.is_none() && string.contains('/') {
            directory = Some(*string);
        }
    }
}

/// The path without its start, and with `*` for each field of a format: `%s` or `{name}`.
fn as_glob(path: &str) -> String {
    let path = path.trim_start_matches("salt://").trim_start_matches(['.', '/']).replace("%s", "*");
    let between_fields: Vec<&str> = path.split(['{', '}']).step_by(2).collect();
    between_fields.join("*")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_read_from_every_branch() {
        let top = "base:\n  'a*': [x, 'y']\n  'b':\n    - match: glob\n{% if z %}\n    - hosts.{{ id }} # own\n{% endif %}\n";
        assert_eq!(listed(top, Lists::All), ["x", "y", "hosts.*"]);
        let sls = "include:\n  - a:\n      key: k\n  - .b\npackages:\n  - vim\n";
        assert_eq!(listed(sls, Lists::Include), ["a", ".b"]);
    }

    #[test]
    fn what_is_joined_to_a_path_is_a_wildcard() {
        let text = "{% import_yaml './a.sls' as a %}{% set p = 'dc/' ~ dc ~ '.yaml' %}{{ f('r/{}.sls'.format(r)) }} 'b.sls'";
        assert_eq!(imported(text), ["a.sls", "dc/*.yaml", "r/*.sls"]);
    }
}
