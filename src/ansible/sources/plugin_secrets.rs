//! Finding the secrets again in what `ansible-inventory` prints, which has them in the clear.

use std::path::Path;

use crate::ansible::dialect::entries_of;
use crate::ansible::inventory::safe_group_name;
use crate::ansible::project::AnsibleProject;
use crate::ansible::vault::Keyring;
use crate::value::{Key, Kind, Map, Value};

/// The secrets that a plugin's file holds or names.
pub struct PluginSecrets<'a> {
    keyring: &'a Keyring,
    texts: Vec<String>,
    /// The variables that `compose` makes from a secret extra variable.
    composed: Vec<Key>,
}

impl<'a> PluginSecrets<'a> {
    /// `text` is that of the plugin's file at `path`.
    pub fn of(project: &'a AnsibleProject, path: &Path, text: &str) -> Self {
        let loader = project.loader();
        let settings =
            loader.document(path).ok().and_then(|document| document.contents.as_map().cloned());
        let settings = loader.decrypt_values(settings.unwrap_or_default());
        let mut secrets =
            Self { keyring: loader.keyring(), texts: Vec::new(), composed: Vec::new() };
        for value in settings.values() {
            secrets.add(value);
        }
        for extra in project.extra_vars_data() {
            for (name, value) in loader.decrypt_values(extra.clone()).iter() {
                let name = name.text();
                if !value.has_secret() || !text.contains(name.as_ref()) {
                    continue;
                }
                secrets.add(value);
                for (key, expression) in settings.get("compose").into_iter().flat_map(entries_of) {
                    if expression.as_str().is_some_and(|it| it.contains(name.as_ref())) {
                        secrets.composed.push(key.clone());
                    }
                }
            }
        }
        secrets
    }

    fn add(&mut self, value: &Value) {
        if let Kind::Secret(inner) = &value.kind {
            let text = inner.as_str().map(str::trim).filter(|text| !text.is_empty());
            self.texts.extend(text.map(str::to_owned));
        }
        for child in value.children() {
            self.add(child);
        }
    }

    /// Whether a host's or a group's name holds a secret. In a group's name, some of its letters
    /// may have become `_`.
    pub fn are_in_name(&self, name: &str) -> bool {
        self.texts
            .iter()
            .any(|secret| name.contains(secret) || name.contains(&safe_group_name(secret)))
    }

    /// Returns a group with its secret variables marked, and with only those hosts and children
    /// that may be shown.
    pub fn protect_group(&self, body: &Value, may_show: &mut dyn FnMut(&str) -> bool) -> Value {
        let mut protected = Map::default();
        for section in ["hosts", "children"] {
            let names = body.get(section).into_iter().flat_map(Value::children);
            // Since 2.19, a name that was a `!vault` value is printed as its ciphertext.
            let names = names.map(|name| self.keyring.open_value(name).exposed().clone());
            let shown = names.filter(|name| name.as_str().is_none_or(&mut *may_show));
            protected.insert(section.into(), Value::list(shown.collect(), body.origin));
        }
        if let Some(variables) = body.get("vars") {
            protected.insert("vars".into(), self.protect_variables(variables));
        }
        Value::map(protected, body.origin)
    }

    /// Returns `_meta` with the secret variables of each host marked.
    pub fn protect_meta(&self, meta: &Value) -> Value {
        let Some(hosts) = meta.get("hostvars").and_then(Value::as_map) else { return meta.clone() };
        let hosts: Map = hosts
            .iter()
            .map(|(host, variables)| (host.clone(), self.protect_variables(variables)))
            .collect();
        Value::map(
            Map::from_iter([("hostvars".into(), Value::map(hosts, meta.origin))]),
            meta.origin,
        )
    }

    fn protect_variables(&self, variables: &Value) -> Value {
        let has_secrets = !self.texts.is_empty() || !self.composed.is_empty();
        let Some(entries) = variables.as_map().filter(|_| has_secrets) else {
            return variables.clone();
        };
        let holds_secret = |text: &str| self.texts.iter().any(|secret| text.contains(secret));
        let protect = |name: &Key, value: &Value| {
            if self.composed.contains(name) {
                return value.with_secret_scalars();
            }
            value.map_scalars(&mut |scalar| match scalar.as_str() {
                Some(text) if holds_secret(text) => scalar.clone().into_secret(),
                _ => scalar.clone(),
            })
        };
        let protected = entries.iter().map(|(name, value)| (name.clone(), protect(name, value)));
        Value::map(protected.collect::<Map>(), variables.origin)
    }
}
