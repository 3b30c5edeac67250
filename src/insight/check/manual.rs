//! The rules of all systems, and their texts as `--explain` and the manual show them.

use indexmap::IndexMap;

use super::rules::SHARED;
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::check::{Needs, Rule};
use crate::systems::SYSTEMS;

const INTRODUCTION: &str = "\
# The rules of `check`

[Checking a project](check.md) says how to choose and silence rules. `whowins check --explain RULE` prints these texts.

<!-- Made from the texts beside the rules' code: whowins check --explain all > docs/rules.md -->
";

/// Each rule, with the name of its system unless all share it.
pub fn every_rule() -> impl Iterator<Item = (Option<&'static str>, &'static Rule)> {
    let own = SYSTEMS
        .iter()
        .flat_map(|system| system.rules().iter().map(|rule| (Some(system.name()), *rule)));
    SHARED.iter().map(|rule| (None, *rule)).chain(own)
}

/// The id that the user typed, if a rule has it.
pub fn require(typed: &str) -> Result<&'static str> {
    let ids = || every_rule().map(|(_, rule)| rule.id);
    ids().find(|id| *id == typed).ok_or_else(|| {
        Diagnostic::new(format!("there is no rule {typed}")).suggesting(typed, ids())
    })
}

/// All that there is to say about a rule; for `all`, the manual's page of rules.
pub fn explain(typed: &str) -> Result<String> {
    if typed == "all" {
        return Ok(page());
    }
    let id = require(typed)?;
    let texts = every_rule().filter(|(_, rule)| rule.id == id);
    let texts =
        texts.map(|(system, rule)| format!("{id}: {}\n\n{}\n", byline(system, rule), rule.text));
    Ok(texts.collect::<Vec<_>>().join("\n"))
}

fn page() -> String {
    let mut by_id: IndexMap<&str, Vec<_>> = IndexMap::new();
    for (system, rule) in every_rule() {
        by_id.entry(rule.id).or_default().push((system, rule));
    }
    let mut table = "| rule | severity, system | finds |\n|---|---|---|\n".to_owned();
    let mut sections = String::new();
    for (id, rules) in by_id {
        sections += &format!("\n## {id}\n");
        for (system, rule) in rules {
            table +=
                &format!("| [`{id}`](#{id}) | {} | {} |\n", byline(system, rule), rule.summary());
            sections += &format!("\n*{}*\n\n{}\n", byline(system, rule), rule.text);
        }
    }
    format!("{INTRODUCTION}\n{table}{sections}")
}

/// For example "warning, all systems, needs the whole fleet".
fn byline(system: Option<&str>, rule: &Rule) -> String {
    let needs = if rule.needs == Needs::WholeFleet { ", needs the whole fleet" } else { "" };
    format!("{}, {}{needs}", rule.severity.word(), system.unwrap_or("all systems"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_text_has_a_summary_and_an_example() {
        for (_, rule) in every_rule() {
            assert!(rule.summary().ends_with('.') && rule.text.contains("\n\n    "), "{}", rule.id);
        }
    }
}
