//! Which rules run, and how loudly: `--only`, `--skip`, and `[check]` in `.whowins.toml`.

use super::manual::{every_rule, require};
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::check::{Rule, Severity};
use crate::fleet::{require_known_keys, strings_of, table_of};
use crate::format::glob::Glob;
use crate::value::Map;

type Id = &'static str;

#[derive(Clone, Default)]
pub struct RuleChoice {
    only: Vec<Id>,
    skip: Vec<Id>,
    /// `None` is `"off"`.
    severities: Vec<(Id, Option<Severity>)>,
    ignored: Vec<(Glob, Vec<Id>)>,
}

impl RuleChoice {
    /// With nothing in `only`, all rules are chosen.
    pub fn new(only: &[&str], skip: &[&str]) -> Result<Self> {
        Ok(Self { only: ids(only)?, skip: ids(skip)?, ..Self::default() })
    }

    /// The rules that `--only` and `--skip` take.
    pub fn ids() -> impl Iterator<Item = Id> {
        every_rule().map(|(_, rule)| rule.id).collect::<indexmap::IndexSet<_>>().into_iter()
    }

    pub(super) fn with_settings(&self, project_file: &Map) -> Result<Self> {
        let mut choice = self.clone();
        let Some(settings) = project_file.get("check").map(table_of).transpose()? else {
            return Ok(choice);
        };
        require_known_keys(settings, &["ignore", "severity"])?;
        let entries = |name: &str| {
            settings.get(name).map(table_of).transpose().map(|it| it.into_iter().flatten())
        };
        for (id, word) in entries("severity")? {
            let wrong = || {
                Diagnostic::at(
                    word.origin,
                    "a severity is \"error\", \"warning\", \"note\" or \"off\"",
                )
            };
            let severity = match word.as_str() {
                Some("off") => None,
                other => Some(other.and_then(Severity::named).ok_or_else(wrong)?),
            };
            choice
                .severities
                .push((require(&id.text()).map_err(|error| error.or_at(word.origin))?, severity));
        }
        for (glob, rules) in entries("ignore")? {
            let rules = ids(&strings_of(rules)?).map_err(|error| error.or_at(rules.origin))?;
            let glob = glob.text();
            // `**/x` also means an `x` at the top, and a directory means all that is in it.
            let spellings = [
                glob.to_string(),
                glob.replace("**/", ""),
                format!("{}/*", glob.trim_end_matches('/')),
            ];
            choice.ignored.extend(spellings.map(|spelling| (Glob::new(&spelling), rules.clone())));
        }
        Ok(choice)
    }

    /// `None` if the rule is not to run. `--only` turns on a rule that the project has turned off.
    pub(super) fn severity(&self, rule: &Rule) -> Option<Severity> {
        let is_named = self.only.contains(&rule.id);
        if self.skip.contains(&rule.id) || !(is_named || self.only.is_empty()) {
            return None;
        }
        let set = self.severities.iter().find(|(id, _)| *id == rule.id);
        set.map_or(Some(rule.severity), |(_, severity)| {
            severity.or(is_named.then_some(rule.severity))
        })
    }

    pub(super) fn ignores(&self, rule: &Rule, file: &str) -> bool {
        self.ignored.iter().any(|(glob, rules)| rules.contains(&rule.id) && glob.matches(file))
    }
}

fn ids(typed: &[&str]) -> Result<Vec<Id>> {
    typed.iter().flat_map(|list| list.split(',')).map(|id| require(id.trim())).collect()
}
