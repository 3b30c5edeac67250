//! Options as systems declare and receive them. The command line, the settings files and the
//! Settings dialog all fill the same `Options`; nothing below them reads the environment.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, PoisonError};

use indexmap::IndexMap;
use zeroize::Zeroizing;

use crate::diagnostic::{Diagnostic, Result};
use crate::format::glob::Glob;
use crate::value::{Map, Source, Value};

#[derive(Clone, Copy, Debug)]
pub struct OptionSpec {
    /// The long name, without dashes.
    pub name: &'static str,
    pub short: Option<char>,
    pub arity: Arity,
    /// The only values that it takes; empty for any.
    pub choices: &'static [&'static str],
    pub trust: Trust,
    pub help: &'static str,
}

/// `One` and `Many` hold the value's name in the help: `FILE`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arity {
    Flag,
    One(&'static str),
    Many(&'static str),
    /// A flag that asks for a secret on the terminal, with this prompt.
    Prompt(&'static str),
}

/// Whether a project's own `.whowins.toml`, which a stranger may have written, may set it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trust {
    Project,
    /// Yes, if the paths in it (after `@` or `=`, or between `:`) stay inside the project.
    ProjectPath,
    /// Never: consent, URLs, passwords, keys and tokens.
    User,
}

impl OptionSpec {
    pub const fn new(name: &'static str, arity: Arity, trust: Trust, help: &'static str) -> Self {
        Self { name, short: None, arity, choices: &[], trust, help }
    }

    pub const fn short(self, short: char) -> Self {
        Self { short: Some(short), ..self }
    }

    pub const fn choices(self, choices: &'static [&'static str]) -> Self {
        Self { choices, ..self }
    }
}

/// Besides its own, a system reads `env`, and `node`: names that the user asked about or made up,
/// which a system that can answer for any name adds to its nodes.
#[derive(Clone, Default, PartialEq)]
pub struct Options {
    /// A flag that is set has no values.
    values: IndexMap<&'static str, Vec<String>>,
    secrets: BTreeMap<&'static str, Zeroizing<String>>,
    /// The process's environment variables.
    pub environment: Arc<BTreeMap<String, String>>,
    /// Set where the answer may be published, so that the project must not read the environment.
    pub withheld_variables: Option<WithheldVariables>,
    /// All of the project's `.whowins.toml`, with its lines.
    pub project_file: Arc<Map>,
    /// The nodes that a command is about, if it is about no others; they also end `node`. A system
    /// that finds them all need not list the rest.
    pub asked: Vec<String>,
    /// The explorer asks, whose defaults may differ: see `Fleet::implied_flag`.
    pub is_explored: bool,
    /// The question is what an edit does, so data counts as the project's code takes it.
    pub is_about_edits: bool,
}

/// The environment variables that a project asked for in vain. A clone shares them.
#[derive(Clone, Default)]
pub struct WithheldVariables(Arc<Mutex<BTreeSet<String>>>);

impl WithheldVariables {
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
    /// Whether a variable that the project's own text names must stay unread. The reader is told if so.
    pub fn withholds_variable(&self, name: &str) -> bool {
        let Some(withheld) = &self.withheld_variables else { return false };
        withheld.0.lock().unwrap_or_else(PoisonError::into_inner).insert(name.to_owned());
        true
    }

    pub fn has(&self, name: &str) -> bool {
        self.values.contains_key(name)
    }

    /// The last value.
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

    pub fn secret(&self, name: &str) -> Option<&str> {
        self.secrets.get(name).map(|secret| secret.as_str())
    }

    pub fn variable(&self, name: &str) -> Option<&str> {
        self.environment.get(name).map(String::as_str)
    }

    /// `[expected] absent`: the sources that are known not to be in the checkout, or to be locked.
    pub fn expected_absent(&self) -> Result<Vec<Glob>> {
        let Some(table) = self.project_file.get("expected").map(table_of).transpose()? else {
            return Ok(Vec::new());
        };
        require_known_keys(table, &["absent"])?;
        Ok(table
            .get("absent")
            .map(strings_of)
            .transpose()?
            .into_iter()
            .flatten()
            .map(Glob::new)
            .collect())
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
        self.is_explored |= stronger.is_explored;
        self.is_about_edits |= stronger.is_about_edits;
    }

    pub fn unset(&mut self, name: &str) {
        self.values.shift_remove(name);
        self.secrets.remove(name);
    }
}

/// Refuses a key of a settings table that is not among `valid`, naming the nearest that is.
pub fn require_known_keys(table: &Map, valid: &[&str]) -> Result<()> {
    let Some((key, value)) = table.iter().find(|(key, _)| !valid.contains(&key.text().as_ref()))
    else {
        return Ok(());
    };
    let unknown = Diagnostic::at(value.origin, format!("there is no setting {key} here"));
    Err(unknown
        .with_help(format!("the settings here are {}", valid.join(", ")))
        .suggesting(&key.text(), valid.iter().copied()))
}

/// A setting that is a table.
pub fn table_of(value: &Value) -> Result<&Map> {
    let wrong =
        || Diagnostic::at(value.origin, format!("expected a table, not {}", value.type_name()));
    value.as_map().map(|table| &**table).ok_or_else(wrong)
}

/// A setting that is one string or a list of them.
pub fn strings_of(value: &Value) -> Result<Vec<&str>> {
    let wrong = |item: &Value| {
        Diagnostic::at(item.origin, format!("expected a string, not {}", item.type_name()))
    };
    value
        .as_list()
        .unwrap_or(std::slice::from_ref(value))
        .iter()
        .map(|item| item.as_str().ok_or_else(|| wrong(item)))
        .collect()
}
