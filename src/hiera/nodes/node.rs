//! One node's variables.

use std::sync::{Arc, OnceLock};

use arcstr::literal;

use super::facts::NodeFacts;
use crate::diagnostic::{Diagnostic, Result};
use crate::format::json::{self, Flavor};
use crate::hiera::Engine;
use crate::hiera::key::{DottedKey, KeyStep, dig};
use crate::hiera::template::{Template, unknown_variables};
use crate::hiera::variables::ManifestVariables;
use crate::hiera::version::{are_from_new_agent, is_legacy_fact};
use crate::ruby;
use crate::value::{Key, KeyPath, Kind, Map, Origin, Source, Text, Value, merge};

pub const ENVIRONMENT: &str = "environment";
const DEFAULT_ENVIRONMENT: Text = literal!("production");
const CERTNAME: Text = literal!("certname");

/// One node's facts, trusted data and environment.
#[derive(Clone, Debug)]
pub struct Node {
    pub name: Text,
    /// The facts, with `clientcert` and without `trusted`.
    pub facts: Arc<Map>,
    pub trusted: Arc<Map>,
    /// The environment's name. Its origin says who chose it.
    pub environment: Value,
    /// The facts are complete, so a variable that is not among them is unset. Otherwise such a
    /// variable is not known.
    pub has_all_facts: bool,
    /// Its agent sends no legacy facts, so one that is not among the facts is unset.
    pub lacks_legacy_facts: bool,
    /// What the main manifest sets. It runs when one of its variables is first needed.
    pub(in crate::hiera) from_manifest: OnceLock<Box<ManifestVariables>>,
}

/// What a node has for a variable.
#[derive(Clone, Debug)]
pub enum Variable {
    Set(Value),
    /// The node lacks it, so it interpolates as empty text.
    Unset,
    /// Nobody supplied it, so whatever depends on it is unknown.
    NotKnown,
}

/// One `--fact NAME=VALUE`.
pub struct FactOption {
    /// The fact's name, as `variable_name` spells it.
    pub name: String,
    /// The value may interpolate the node's other variables.
    pub value: Template,
    path: KeyPath,
}

impl Node {
    pub(super) fn with_facts(name: Text, given_facts: &NodeFacts) -> Self {
        let origin = given_facts.certname.origin;
        let mut trusted =
            host_names(CERTNAME, given_facts.certname.as_str().unwrap_or_default(), origin);
        trusted.insert(literal!("extensions").into(), Value::map(Map::default(), origin));
        if let Some(given) = &given_facts.trusted {
            merge::replace(&mut trusted, given);
        }
        let environment =
            given_facts.environment.clone().unwrap_or_else(|| DEFAULT_ENVIRONMENT.into());
        Self {
            name,
            facts: given_facts.facts.clone(),
            trusted: trusted.into(),
            environment,
            has_all_facts: true,
            lacks_legacy_facts: false,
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
            lacks_legacy_facts: false,
            from_manifest: OnceLock::new(),
        }
    }

    /// Leaves the facts that an agent of Puppet 8 would send.
    pub(super) fn drop_legacy_facts(&mut self) {
        self.lacks_legacy_facts = true;
        let is_legacy = |name: &Key| name.as_str().is_some_and(is_legacy_fact);
        if !are_from_new_agent(&self.facts) && self.facts.keys().any(is_legacy) {
            Arc::make_mut(&mut self.facts).retain(|name, _| !is_legacy(name));
        }
    }

    /// A variable that comes with the node. `HieraFleet::variable` adds those of the server and the
    /// main manifest.
    pub fn variable(&self, key: &DottedKey, engine: Engine) -> Result<Variable> {
        let follow = |root: &Value| dig(root, &key.steps, engine);
        let found = match key.root.strip_prefix("::").unwrap_or(&key.root) {
            "facts" => follow(&self.facts.clone().into()),
            "trusted" => follow(&self.trusted.clone().into()),
            ENVIRONMENT => follow(&self.environment),
            "server_facts" => {
                follow(&Map::from_iter([(ENVIRONMENT.into(), self.environment.clone())]).into())
            }
            name => self.facts.get(name).map_or(Ok(None), follow),
        }?;
        let is_known = self.has_all_facts
            || match &found {
                Some(value) => value.as_map().is_none() || !is_filled_in_part(key),
                None => self.lacks_legacy_facts && is_legacy_fact(&variable_name(key)),
            };
        Ok(if is_known { Variable::from(found) } else { Variable::NotKnown })
    }

    /// Whether this variable comes with the node, so that no manifest or classifier has a say in
    /// it.
    pub fn is_given(&self, name: &str) -> bool {
        matches!(name, "facts" | "trusted" | "server_facts" | ENVIRONMENT)
            || self.facts.contains_key(name)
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

    /// Sets a variable unless real facts have it. The name may be dotted, and `environment` sets
    /// the node's environment if nothing has chosen one.
    pub(super) fn assume(&mut self, name: &str, value: &Value) {
        let Ok(key) = DottedKey::parse(name, Engine::Puppet) else { return };
        match (variable_name(&key).as_str(), value.as_map()) {
            (ENVIRONMENT, _) if self.environment.origin == Origin::BUILT_IN => {
                self.environment = Value::text(ruby::to_s(value), value.origin);
            }
            (ENVIRONMENT, _) => {}
            // A hash is assumed entry by entry, so that it adds to a real one.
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
                && !matches!(self.variable(&key, Engine::Puppet), Ok(Variable::Unset)) => {}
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

impl FactOption {
    pub fn parse(pair: &str) -> Result<Self> {
        let origin = Source::named("--fact").whole();
        let (name, value) =
            pair.split_once('=').filter(|(name, _)| !name.is_empty()).ok_or_else(|| {
                Diagnostic::new(format!("--fact takes NAME=VALUE, not {pair}"))
                    .with_help("--fact os.family=Debian")
            })?;
        let key = DottedKey::parse(name, Engine::Puppet).map_err(|error| error.or_at(origin))?;
        let value = Template::parse(value, origin, Engine::Puppet)?;
        let path = fact_path(&key);
        let fact = Self { name: variable_name(&key), value, path };
        if !fact.value.has_variables() {
            // Broken JSON is refused now, and not for each node.
            fact.parsed(fact.value.written.clone())?;
        }
        Ok(fact)
    }

    pub(super) fn apply(&self, node: &mut Node) -> Result<()> {
        let text = self.value.render(&mut |key, _| node.variable(key, Engine::Puppet))?;
        let unknown_variable = unknown_variables(&text).next();
        let value = match unknown_variable {
            Some(name) => Value::unknown(needs(name), self.value.origin),
            None => self.parsed(text)?,
        };
        node.set(&self.path, value);
        Ok(())
    }

    /// The rendered text as a value. One that is written with `[` or `{` first is JSON.
    fn parsed(&self, text: String) -> Result<Value> {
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

/// The reason of a value that is unknown because this variable is.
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

/// Whether this is one of the hashes that a node without facts fills from its name alone.
fn is_filled_in_part(key: &DottedKey) -> bool {
    matches!(variable_name(key).as_str(), "facts" | "trusted" | "networking" | "server_facts")
}

/// The variable's path among the facts, without a leading `::` or `facts.`.
fn fact_path(key: &DottedKey) -> KeyPath {
    let root = key.root.strip_prefix("::").unwrap_or(&key.root);
    let first = (root != "facts" || key.steps.is_empty()).then(|| Text::from(root));
    first.into_iter().chain(key.steps.iter().map(KeyStep::text)).collect()
}

/// Whether the variable holds a node's name, or the first label of that.
pub fn names_a_node(variable: &str) -> bool {
    matches!(variable, "trusted.certname" | "clientcert" | "fqdn" | "networking.fqdn")
        || names_a_host(variable)
}

/// Whether the variable holds only the first label of a node's name.
pub fn names_a_host(variable: &str) -> bool {
    matches!(variable, "hostname" | "networking.hostname" | "trusted.hostname")
}

/// A hash with the name under the key `whole`, and its parts under `hostname` and `domain`.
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
