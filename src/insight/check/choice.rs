//! Which rules run, and how loudly: `--only`, `--skip`, and `[check]` in `.whowins.toml`.

use super::manual::{every_rule, require};
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::check::{Rule, Severity};
use crate::fleet::{require_known_keys, strings_of, table_of};
use crate::format::glob::Glob;
use crate::value::{Map, Value};

type RuleId = &'static str;

#[derive(Clone, Default)]
pub struct RuleChoice {
    only: Vec<RuleId>,
    skip: Vec<RuleId>,
    /// The severities that the project sets. `None` is `"off"`.
    severities: Vec<(RuleId, Option<Severity>)>,
    /// The rules that the project ignores in the files that a glob matches.
    ignored: Vec<(Glob, Vec<RuleId>)>,
}

impl RuleChoice {
    /// Whether `--only` names the rule.
    pub(super) fn names(&self, rule: &Rule) -> bool {
        self.only.contains(&rule.id)
    }

    /// With nothing in `only`, all rules are chosen.
    pub fn new(only: &[&str], skip: &[&str]) -> Result<Self> {
        Ok(Self { only: ids(only)?, skip: ids(skip)?, ..Self::default() })
    }

    /// The rules that `--only` and `--skip` take.
    pub fn ids() -> impl Iterator<Item = RuleId> {
        every_rule().map(|(_, rule)| rule.id).collect::<indexmap::IndexSet<_>>().into_iter()
    }

    /// This choice, together with what the `[check]` table of `.whowins.toml` says.
    pub(super) fn with_settings(&self, project_file: &Map) -> Result<Self> {
        let mut choice = self.clone();
        let Some(settings) = project_file.get("check") else { return Ok(choice) };
        let settings = table_of(settings)?;
        require_known_keys(settings, &["ignore", "severity"])?;
        if let Some(table) = settings.get("severity") {
            for (id, word) in table_of(table)? {
                let severity = severity_of(word)?;
                let id = require(&id.text()).map_err(|error| error.or_at(word.origin))?;
                choice.severities.push((id, severity));
            }
        }
        if let Some(table) = settings.get("ignore") {
            for (glob, rules) in table_of(table)? {
                let rules = ids(&strings_of(rules)?).map_err(|error| error.or_at(rules.origin))?;
                choice.ignore(&glob.text(), &rules);
            }
        }
        Ok(choice)
    }

    fn ignore(&mut self, glob: &str, rules: &[RuleId]) {
        // `**/x` also means an `x` at the top, and a directory means all that is in it.
        let at_top = glob.replace("**/", "");
        let as_directory = format!("{}/*", glob.trim_end_matches('/'));
        for spelling in [glob, &at_top, &as_directory] {
            self.ignored.push((Glob::new(spelling), rules.to_vec()));
        }
    }

    /// The severity of a rule's findings; `None` if the rule is not to run. `--only` turns on a
    /// rule that the project has turned off.
    pub(super) fn severity(&self, rule: &Rule) -> Option<Severity> {
        let is_named = self.only.contains(&rule.id);
        if self.skip.contains(&rule.id) || !(is_named || self.only.is_empty()) {
            return None;
        }
        match self.severities.iter().find(|(id, _)| *id == rule.id) {
            Some((_, None)) if !is_named => None,
            Some((_, Some(severity))) => Some(*severity),
            _ => Some(rule.severity),
        }
    }

    pub(super) fn ignores(&self, rule: &Rule, file: &str) -> bool {
        self.ignored.iter().any(|(glob, rules)| rules.contains(&rule.id) && glob.matches(file))
    }
}

/// Reads a severity of `.whowins.toml`. `"off"` gives `None`.
fn severity_of(word: &Value) -> Result<Option<Severity>> {
    if word.as_str() == Some("off") {
        return Ok(None);
    }
    let message = r#"a severity is "error", "warning", "note" or "off""#;
    let severity = word.as_str().and_then(Severity::named);
    severity.map(Some).ok_or_else(|| Diagnostic::at(word.origin, message))
}

/// Each of `typed` is one id, or several with commas between them.
fn ids(typed: &[&str]) -> Result<Vec<RuleId>> {
    typed.iter().flat_map(|list| list.split(',')).map(|id| require(id.trim())).collect()
}
