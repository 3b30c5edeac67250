//! Mistakes that only an INI inventory invites.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use super::AnsibleChecks;
use crate::ansible::inventory::ini::header;
use crate::fleet::check::text::{code_lines, is_key, search, words};
use crate::fleet::check::{Audit, Needs, Rule, Severity, duplicate_key};

pub static INI_BOOLEAN: Rule = Rule {
    id: "ini-boolean",
    severity: Severity::Warning,
    needs: Needs::AnyNodes,
    text: "\
A `false`, `no` or `off` in an INI inventory, where it is a string and therefore true.

INI values are Python literals, and Python spells it `False`.

    [web:vars]
    use_tls=false     # {% if use_tls %} is taken

Write `False`. Left alone are `ansible_*` variables, which Ansible converts itself, and a variable that the project
uses, and always with the `bool` filter.",
};

impl AnsibleChecks<'_> {
    pub(super) fn ini_values(&self, audit: &mut Audit) {
        for path in self.ini_files() {
            self.repeated_keys(path, audit);
        }
        if !audit.wants(&INI_BOOLEAN) {
            return;
        }
        let variables = self.inline_variables();
        let mut suspects = Vec::new();
        for path in self.ini_files() {
            for (key, value) in variables.get(&self.files.source(path)).into_iter().flatten() {
                if let (Some(name), Some(text)) = (key.as_str(), value.as_str())
                    && ["false", "no", "off"].iter().any(|word| text.eq_ignore_ascii_case(word))
                    && !name.starts_with("ansible_")
                {
                    suspects.push((name, text, value.origin));
                }
            }
        }
        if suspects.is_empty() {
            return;
        }
        let always_converted =
            self.always_converted(&suspects.iter().map(|(name, ..)| *name).collect());
        for (name, text, at) in suspects {
            if always_converted.get(name) != Some(&true) {
                let problem =
                    format!("{name} is the string \"{text}\", which a template takes for true");
                audit.report(INI_BOOLEAN.finding(at, name, problem).with_fix("write False"));
            }
        }
    }

    /// Says for each of the names that the project uses whether every use goes through `| bool`.
    fn always_converted<'k>(&self, names: &HashSet<&'k str>) -> HashMap<&'k str, bool> {
        let uses_in = |_: &Path, text: &str| {
            let mut uses = Vec::new();
            for line in code_lines(text) {
                for (at, word) in words(line) {
                    let Some(&name) = names.get(word) else { continue };
                    let after = &line[at + word.len()..];
                    let is_test =
                        after.trim_start().starts_with("is ") && after.contains("defined");
                    if !is_key(&line[..at], after) && !is_test {
                        uses.push((name, is_converted(after)));
                    }
                }
            }
            uses
        };
        let mut always = HashMap::new();
        for (name, is_converted) in search(self.files, [], uses_in).into_iter().flatten() {
            *always.entry(name).or_insert(true) &= is_converted;
        }
        always
    }

    /// Reports each key that is set twice in one `:vars` section.
    fn repeated_keys(&self, path: &Path, audit: &mut Audit) {
        let Ok(contents) = self.files.read(path) else { return };
        let text = String::from_utf8_lossy(&contents.bytes);
        let source = self.files.source(path);
        // The line of each key of the present section, if that is a `:vars` section.
        let mut section = None;
        for (line, number) in text.split('\n').map(str::trim).zip(1..) {
            if line.starts_with(['#', ';']) {
                continue;
            }
            if let Some((_, kind)) = header(line) {
                section = (kind == "vars").then(HashMap::new);
            } else if let (Some(seen), Some((key, _))) = (&mut section, line.split_once('=')) {
                let at = source.line(number);
                let first = *seen.entry(key.trim()).or_insert(at);
                if first != at {
                    audit.report(duplicate_key(key.trim(), first, at));
                }
            }
        }
    }
}

/// Whether the filters that follow a name lead to `bool`, with at most `default` before it.
fn is_converted(after: &str) -> bool {
    let mut filters = after
        .trim_start_matches(['\'', '"', ']', ')', ' '])
        .strip_prefix('|')
        .into_iter()
        .flat_map(|it| it.split('|'));
    let name = |filter| {
        words(filter).map(|(_, word)| word).find(|word| !matches!(*word, "ansible" | "builtin"))
    };
    filters.find(|filter| !matches!(name(filter), Some("default" | "d"))).and_then(name)
        == Some("bool")
}
