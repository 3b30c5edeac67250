//! The options in force. The command line, the settings files and the Settings dialog all fill the
//! same `Options`, and nothing below them reads the environment.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, PoisonError};

use indexmap::IndexMap;
use zeroize::Zeroizing;

use super::{require_known_keys, strings_of, table_of};
use crate::diagnostic::{Diagnostic, Result};
use crate::format::glob::Glob;
use crate::value::{Map, Secrets, Source};

/// Options as text, by their long names. Each system settles its own into a typed value, and
/// `open::CommonOptions` settles the rest.
///
/// Besides its own, a system reads `env`, and `node`: names that the user asked about or made up,
/// which a system that can answer for any name adds to its nodes.
#[derive(Clone, Default, PartialEq)]
pub struct Options {
    /// A flag that is set has no values.
    values: IndexMap<&'static str, Vec<String>>,
    /// What was typed at the prompts of `Arity::Prompt` options.
    secrets: BTreeMap<&'static str, Zeroizing<String>>,
    /// The process's environment variables.
    pub environment: Arc<BTreeMap<String, String>>,
    /// Set where the answer may be published, so that the project must not read the environment.
    pub withheld_variables: Option<WithheldVariables>,
    /// All of the project's `.whowins.toml`, with its lines.
    pub project_file: Arc<Map>,
    /// The nodes that a command is about, if it is about no others. They are also the last values
    /// of `node`. A system that finds them all need not list its other nodes.
    pub asked: Vec<String>,
    /// The pattern of `--limit`. A system heeds it where leaving nodes out changes what others get.
    pub limit: Option<String>,
    /// The explorer is asking. Its defaults may differ from a command's: see `Fleet::implied_flag`.
    pub is_explored: bool,
    /// The question is what an edit does, so keys are merged as the project's code merges them.
    pub is_about_edits: bool,
    /// `diff` is asking, and compares what steps read beside the data.
    pub compares_revisions: bool,
}

/// The environment variables that a project asked for in vain. A clone shares them.
#[derive(Clone, Default)]
pub struct WithheldVariables(Arc<Mutex<BTreeSet<String>>>);

impl WithheldVariables {
    /// One gap for each variable.
    pub fn gaps(&self) -> Vec<Diagnostic> {
        let names = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let gap = |name: &String| {
            let source = Source::named(&format!("the environment variable {name}"));
            let gap = Diagnostic::at(
                source.whole(),
                "this is left out, because the answer may be published",
            );
            gap.with_help("--reveal reads it").lacking(source)
        };
        names.iter().map(gap).collect()
    }
}

impl PartialEq for WithheldVariables {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Options {
    /// Whether an environment variable that the project's own text names must stay unread. If so,
    /// it is noted, and the answer will have a gap for it.
    pub fn withholds_variable(&self, name: &str) -> bool {
        let Some(withheld) = &self.withheld_variables else { return false };
        withheld.0.lock().unwrap_or_else(PoisonError::into_inner).insert(name.to_owned());
        true
    }

    pub fn has(&self, name: &str) -> bool {
        self.values.contains_key(name)
    }

    /// The option's value, or the last of several.
    pub fn one(&self, name: &str) -> Option<&str> {
        self.all(name).last().map(String::as_str)
    }

    pub fn all(&self, name: &str) -> &[String] {
        self.values.get(name).map_or(&[], Vec::as_slice)
    }

    /// The names that the user added with `--node`, as opposed to asking about them.
    pub fn made_up_nodes(&self) -> &[String] {
        let names = self.all("node");
        names.strip_suffix(self.asked.as_slice()).unwrap_or(names)
    }

    /// Whether `--reveal` is given.
    pub fn secrets(&self) -> Secrets {
        if self.has("reveal") { Secrets::Revealed } else { Secrets::Masked }
    }

    /// What the user typed at an option's prompt.
    pub fn secret(&self, name: &str) -> Option<&str> {
        self.secrets.get(name).map(|secret| secret.as_str())
    }

    /// An environment variable of the process.
    pub fn variable(&self, name: &str) -> Option<&str> {
        self.environment.get(name).map(String::as_str)
    }

    /// `[expected] absent`: the sources that are known not to be in the checkout, or to be locked.
    pub fn expected_absent(&self) -> Result<Vec<Glob>> {
        let Some(expected) = self.project_file.get("expected") else { return Ok(Vec::new()) };
        let table = table_of(expected)?;
        require_known_keys(table, &["absent"])?;
        let Some(absent) = table.get("absent") else { return Ok(Vec::new()) };
        Ok(strings_of(absent)?.into_iter().map(Glob::new).collect())
    }

    pub fn iter(&self) -> impl Iterator<Item = (&'static str, &[String])> {
        self.values.iter().map(|(name, values)| (*name, values.as_slice()))
    }

    /// Replaces the option's values; with none, it sets a flag.
    pub fn set(&mut self, name: &'static str, values: Vec<String>) {
        self.values.insert(name, values);
    }

    pub fn add(&mut self, name: &'static str, value: impl Into<String>) {
        self.values.entry(name).or_default().push(value.into());
    }

    pub fn set_secret(&mut self, name: &'static str, secret: String) {
        self.set(name, Vec::new());
        self.secrets.insert(name, secret.into());
    }

    /// Each option that `stronger` has replaces this one's.
    pub fn lay_over(&mut self, stronger: &Options) {
        self.values.extend(stronger.values.clone());
        self.secrets.extend(stronger.secrets.clone());
        self.asked.extend_from_slice(&stronger.asked);
        self.limit = stronger.limit.clone().or(self.limit.take());
        self.is_explored |= stronger.is_explored;
        self.compares_revisions |= stronger.compares_revisions;
        self.is_about_edits |= stronger.is_about_edits;
    }

    pub fn unset(&mut self, name: &str) {
        self.values.shift_remove(name);
        self.secrets.remove(name);
    }
}
