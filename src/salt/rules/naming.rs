//! The SLS names and the files that a text names, in any branch of its Jinja. Each is a glob, with
//! `*` for what is computed.

use crate::fleet::check::skeleton::{COMPUTED, without_jinja};

const IMPORTED_ENDINGS: [&str; 4] = [".sls", ".yaml", ".yml", ".json"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Part {
    /// Of a top file, where every list holds names.
    Whole,
    Include,
}

/// The items of the lists, as they are written.
pub fn listed(text: &str, part: Part) -> Vec<String> {
    let (mut names, mut is_inside) = (Vec::new(), part == Part::Whole);
    if !is_inside && !text.contains("include") {
        return names;
    }
    for line in
        without_jinja(text).lines().map(|line| line.split(" #").next().unwrap_or(line).trim())
    {
        let item = line.strip_prefix("- ");
        if part == Part::Include && item.is_none() && !line.is_empty() && !line.starts_with('#') {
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

/// The ends of the paths that Jinja could import: each string that ends like a data file, after any
/// directory that is joined to it.
pub fn imported(text: &str) -> Vec<String> {
    let tags = ["{%", "{{"].into_iter().zip(["%}", "}}"]).flat_map(|(opening, closing)| {
        text.split(opening).skip(1).map(move |rest| rest.split(closing).next().unwrap_or(rest))
    });
    let mut paths = Vec::new();
    for tag in tags {
        let pieces: Vec<&str> = tag.split(['"', '\'']).collect();
        let strings = || pieces.iter().enumerate().skip(1).step_by(2);
        for (at, end) in
            strings().filter(|(_, string)| IMPORTED_ENDINGS.iter().any(|it| string.ends_with(it)))
        {
            let is_joined = pieces[at - 1].trim_end().ends_with(['~', '+']);
            let directory = strings()
                .map(|(_, string)| *string)
                .take(at / 2)
                .find(|string| string.contains('/'));
            let path = if is_joined {
                format!("{}*{end}", directory.unwrap_or_default())
            } else {
                (*end).to_owned()
            };
            let path = path
                .trim_start_matches("salt://")
                .trim_start_matches(['.', '/'])
                .replace("%s", "*");
            let mut between_fields = path.split(['{', '}']).step_by(2);
            let first = between_fields.next().unwrap_or_default().to_owned();
            paths.push(between_fields.fold(first, |path, more| format!("{path}*{more}")));
        }
    }
    paths
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_read_from_every_branch() {
        let top = "base:\n  'a*': [x, 'y']\n  'b':\n    - match: glob\n{% if z %}\n    - hosts.{{ id }} # own\n{% endif %}\n";
        assert_eq!(listed(top, Part::Whole), ["x", "y", "hosts.*"]);
        let sls = "include:\n  - a:\n      key: k\n  - .b\npackages:\n  - vim\n";
        assert_eq!(listed(sls, Part::Include), ["a", ".b"]);
    }

    #[test]
    fn what_is_joined_to_a_path_is_a_wildcard() {
        let text = "{% import_yaml './a.sls' as a %}{% set p = 'dc/' ~ dc ~ '.yaml' %}{{ f('r/{}.sls'.format(r)) }} 'b.sls'";
        assert_eq!(imported(text), ["a.sls", "dc/*.yaml", "r/*.sls"]);
    }
}
