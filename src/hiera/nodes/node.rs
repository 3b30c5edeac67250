//! One node's variables.

use std::sync::{Arc, OnceLock};

use arcstr::literal;

use super::facts::Sheet;
use crate::diagnostic::{Diagnostic, Result};
use crate::format::json::{self, Flavor};
use crate::hiera::Rules;
use crate::hiera::key::{DottedKey, dig};
use crate::hiera::template::{Template, open_variables};
use crate::hiera::variables::ManifestVariables;
use crate::ruby;
use crate::value::{Key, KeyPath, Kind, Map, Origin, Source, Text, Value, merge};

pub const ENVIRONMENT: &str = "environment";
const DEFAULT_ENVIRONMENT: Text = literal!("production");
const CERTNAME: Text = literal!("certname");

#[derive(Clone, Debug)]
pub struct Node {
    pub name: Text,
    /// With `clientcert`, and without `trusted`.
    pub facts: Arc<Map>,
    pub trusted: Arc<Map>,
    /// Text, whose origin says who chose it.
    pub environment: Value,
    /// If not, a variable that is not here is not known, rather than unset.
    pub has_all_facts: bool,
    /// The main manifest runs when one of its variables is first needed.
    pub(in crate::hiera) from_manifest: OnceLock<Box<ManifestVariables>>,
}

#[derive(Clone, Debug)]
pub enum Variable {
    Set(Value),
    Unset,
    NotKnown,
}

/// One `--fact NAME=VALUE`.
pub struct GivenFact {
    /// As `variable_name` spells it.
    pub name: String,
    pub value: Template,
    path: KeyPath,
}

impl Node {
    pub(super) fn of_sheet(name: Text, sheet: &Sheet) -> Self {
        let origin = sheet.certname.origin;
        let mut trusted = host_names(CERTNAME, sheet.certname.as_str().unwrap_or_default(), origin);
        trusted.insert(literal!("extensions").into(), Value::map(Map::default(), origin));
        sheet.trusted.iter().for_each(|given| merge::replace(&mut trusted, given));
        let environment = sheet.environment.clone().unwrap_or_else(|| DEFAULT_ENVIRONMENT.into());
        Self {
            name,
            facts: sheet.facts.clone(),
            trusted: trusted.into(),
            environment,
            has_all_facts: true,
            from_manifest: OnceLock::new(),
        }
    }

    /// A node of which only the name is known.
    pub(super) fn named(name: Text, origin: Origin) -> Self {
        let mut facts = host_names(literal!("fqdn"), &name, origin);
        facts.insert("networking".into(), Value::map(facts.clone(), origin));
        facts.insert("clientcert".into(), Value::text(name.clone(), origin));
        let trusted = host_names(CERTNAME, &name, origin).into();
        Self {
            name,
            facts: facts.into(),
            trusted,
            environment: DEFAULT_ENVIRONMENT.into(),
            has_all_facts: false,
            from_manifest: OnceLock::new(),
        }
    }

    pub fn variable(&self, key: &DottedKey, rules: Rules) -> Result<Variable> {
        let follow = |root: &Value| dig(root, &key.steps, rules);
        let found = match key.root.strip_prefix("::").unwrap_or(&key.root) {
            "facts" => follow(&self.facts.clone().into()),
            "trusted" => follow(&self.trusted.clone().into()),
            ENVIRONMENT => follow(&self.environment),
            "server_facts" => {
                follow(&Map::from_iter([(ENVIRONMENT.into(), self.environment.clone())]).into())
            }
            name => self.facts.get(name).map_or(Ok(None), follow),
        }?;
        Ok(match found {
            Some(Value { kind: Kind::Map(_), .. }) | None
                if !self.has_all_facts && self.lacks(key, &found) =>
            {
                Variable::NotKnown
            }
            found => Variable::from(found),
        })
    }

    /// Whether this variable comes with the node, so that no manifest or classifier has a say in it.
    pub fn is_given(&self, name: &str) -> bool {
        matches!(name, "facts" | "trusted" | "server_facts" | ENVIRONMENT)
            || self.facts.contains_key(name)
    }

    /// Of a node without facts, the hashes that its name fills are known only in part.
    fn lacks(&self, key: &DottedKey, found: &Option<Value>) -> bool {
        found.is_none()
            || matches!(
                variable_name(key).as_str(),
                "facts" | "trusted" | "networking" | "server_facts"
            )
    }

    /// Sets a variable whose path starts with a fact's name, or with `trusted`.
    pub(super) fn set(&mut self, path: &KeyPath, value: Value) {
        match path.steps() {
            [first, rest @ ..] if first == "trusted" && !rest.is_empty() => {
                self.trusted =
                    rest.iter().cloned().collect::<KeyPath>().set(&self.trusted, value).into();
            }
            _ => self.facts = path.set(&self.facts, value).into(),
        }
    }

    /// Fills in what real facts leave open. A name may be dotted, and `environment` sets that.
    pub(super) fn assume(&mut self, name: &str, value: &Value) {
        let Ok(key) = DottedKey::parse(name, Rules::Puppet) else { return };
        match (variable_name(&key).as_str(), value.as_map()) {
            (ENVIRONMENT, _) if self.environment.origin == Origin::BUILT_IN => {
                self.environment = Value::text(ruby::to_s(value), value.origin);
            }
            (ENVIRONMENT, _) => {}
            (_, Some(entries)) if !entries.is_empty() => {
                for (step, entry) in entries.iter() {
                    let dotted = if step.text().contains('.') {
                        format!("\"{step}\"")
                    } else {
                        step.to_string()
                    };
                    self.assume(&format!("{name}.{dotted}"), entry);
                }
            }
            _ if self.has_all_facts
                && !matches!(self.variable(&key, Rules::Puppet), Ok(Variable::Unset)) => {}
            _ => self.set(&fact_path(&key), value.clone()),
        }
    }
}

impl From<Option<Value>> for Variable {
    fn from(value: Option<Value>) -> Self {
        match value {
            Some(value) if value.any(&|inner| matches!(inner.kind, Kind::Unknown(_))) => {
                Self::NotKnown
            }
            Some(value) if !value.is_null() => Self::Set(value),
            _ => Self::Unset,
        }
    }
}

impl GivenFact {
    pub fn parse(pair: &str) -> Result<Self> {
        let origin = Source::named("--fact").whole();
        let (name, value) =
            pair.split_once('=').filter(|(name, _)| !name.is_empty()).ok_or_else(|| {
                Diagnostic::new(format!("--fact takes NAME=VALUE, not {pair}"))
                    .with_help("--fact os.family=Debian")
            })?;
        let key = DottedKey::parse(name, Rules::Puppet).map_err(|error| error.or_at(origin))?;
        let value = Template::parse(value, origin, Rules::Puppet)?;
        let path = fact_path(&key);
        let fact = Self { name: variable_name(&key), value, path };
        if fact.value.variables().next().is_none() {
            fact.typed(fact.value.written.clone())?;
        }
        Ok(fact)
    }

    pub(super) fn apply(&self, node: &mut Node) -> Result<()> {
        let text = self.value.render(&mut |key, _| node.variable(key, Rules::Puppet))?;
        let unknown =
            open_variables(&text).next().map(|name| Value::unknown(needs(name), self.value.origin));
        node.set(&self.path, unknown.map_or_else(|| self.typed(text), Ok)?);
        Ok(())
    }

    fn typed(&self, text: String) -> Result<Value> {
        let origin = self.value.origin;
        if !self.value.written.starts_with(['[', '{']) {
            return Ok(Value::text(text, origin));
        }
        let value = json::parse(&text, origin.source, Flavor::Ruby).map_err(|error| {
            Diagnostic::at(
                origin,
                format!("the value of {} is no JSON: {}", self.name, error.message),
            )
        });
        Ok(value?.all_at(origin))
    }
}

/// Why something that uses a variable which is not known has no value.
pub fn needs(variable: &str) -> String {
    format!("needs {variable}")
}

/// One spelling for `::os.family` and `facts.os.family`: `os.family`.
pub fn variable_name(key: &DottedKey) -> String {
    let path = fact_path(key);
    let is_spelled_as_fact = key.root.trim_start_matches("::") == "facts" && !key.steps.is_empty();
    match path.steps() {
        [only] if only == ENVIRONMENT && is_spelled_as_fact => format!("facts.{ENVIRONMENT}"),
        [first, second] if first == "server_facts" && second == ENVIRONMENT => {
            ENVIRONMENT.to_owned()
        }
        _ => path.to_string(),
    }
}

fn fact_path(key: &DottedKey) -> KeyPath {
    let root = key.root.strip_prefix("::").unwrap_or(&key.root);
    let first = (root != "facts" || key.steps.is_empty()).then(|| Text::from(root));
    first.into_iter().chain(key.steps.iter().map(|step| step.text())).collect()
}

pub fn names_a_node(variable: &str) -> bool {
    matches!(variable, "trusted.certname" | "clientcert" | "fqdn" | "networking.fqdn")
        || names_a_host(variable)
}

/// Whether it is the first label of a node's name.
pub fn names_a_host(variable: &str) -> bool {
    matches!(variable, "hostname" | "networking.hostname" | "trusted.hostname")
}

/// The name under the key `whole`, with its `hostname` and `domain`.
fn host_names(whole: Text, name: &str, origin: Origin) -> Map {
    let (hostname, domain) =
        name.split_once('.').map_or((name, None), |(host, domain)| (host, Some(domain)));
    let value = |text: Option<&str>| {
        Value::new(text.map_or(Kind::Null, |text| Kind::Str(text.into())), origin)
    };
    let names =
        [(whole, Some(name)), (literal!("hostname"), Some(hostname)), (literal!("domain"), domain)];
    // Each caller adds a key or two.
    let mut map = Map::with_capacity_and_hasher(names.len() + 2, Default::default());
    map.extend(names.map(|(key, text)| (Key::from(key), value(text))));
    map
}
