//! Mistakes that only an INI inventory invites.

use std::collections::hash_map::{Entry, HashMap};
use std::path::Path;

use super::AnsibleChecks;
use crate::ansible::sources::ini::header;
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
        self.ini_files().for_each(|path| self.repeated_keys(path, audit));
        if !audit.wants(&INI_BOOLEAN) {
            return;
        }
        let variables = self.inline_variables();
        let in_ini =
            self.ini_files().filter_map(|path| variables.get(&self.files.source(path))).flatten();
        let suspects =
            in_ini.filter_map(|(key, value)| Some((key.as_str()?, value.as_str()?, value.origin)));
        let is_off =
            |text: &str| ["false", "no", "off"].iter().any(|word| text.eq_ignore_ascii_case(word));
        let suspects: Vec<_> = suspects
            .filter(|(key, text, _)| is_off(text) && !key.starts_with("ansible_"))
            .collect();
        if suspects.is_empty() {
            return;
        }
        let converted =
            self.always_converted(suspects.iter().map(|(key, ..)| (*key, None)).collect());
        for (key, text, at) in suspects.into_iter().filter(|(key, ..)| converted[key] != Some(true))
        {
            let problem =
                format!("{key} is the string \"{text}\", which a template takes for true");
            audit.report(INI_BOOLEAN.finding(at, key, problem).with_fix("write False"));
        }
    }

    /// For each name, whether every use goes through `| bool`; `None` stays for one without any use.
    fn always_converted<'k>(
        &self,
        mut names: HashMap<&'k str, Option<bool>>,
    ) -> HashMap<&'k str, Option<bool>> {
        let uses = |_: &Path, text: &str| {
            let uses = code_lines(text).flat_map(|line| {
                words(line).filter_map(|(at, word)| {
                    let (name, after) = (*names.get_key_value(word)?.0, &line[at + word.len()..]);
                    let is_test =
                        after.trim_start().starts_with("is ") && after.contains("defined");
                    (!is_key(&line[..at], after) && !is_test).then(|| (name, is_converted(after)))
                })
            });
            uses.collect::<Vec<_>>()
        };
        for (name, is_converted) in search(self.files, [], uses).into_iter().flatten() {
            names
                .entry(name)
                .and_modify(|always| *always = Some(is_converted && always.unwrap_or(true)));
        }
        names
    }

    fn repeated_keys(&self, path: &Path, audit: &mut Audit) {
        let Ok(contents) = self.files.read(path) else { return };
        let (text, source) = (String::from_utf8_lossy(&contents.bytes), self.files.source(path));
        let mut section = None;
        for (line, number) in text
            .split('\n')
            .map(str::trim)
            .zip(1..)
            .filter(|(line, _)| !line.starts_with(['#', ';']))
        {
            if let Some((_, kind)) = header(line) {
                section = (kind == "vars").then(HashMap::new);
            } else if let Some((seen, (key, _))) = section.as_mut().zip(line.split_once('=')) {
                match seen.entry(key.trim()) {
                    Entry::Occupied(first) => {
                        audit.report(duplicate_key(key.trim(), *first.get(), source.line(number)))
                    }
                    Entry::Vacant(place) => drop(place.insert(source.line(number))),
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
