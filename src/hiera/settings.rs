//! The rows of the Settings dialog.

use super::key::DottedKey;
use super::merge::{Deep, Merge};
use super::nodes::{ENVIRONMENT, Node, Variable};
use super::options::{DEEP_OPTIONS, KNOCK_OUT_PREFIX, MERGE_HASH_ARRAYS, SORT_MERGED_ARRAYS};
use super::{Engine, HieraFleet, detect};
use crate::fleet::{Choice, NodeId, Setting, SettingKind};
use crate::format::write::json::{self, Layout};
use crate::format::write::text::counted;
use crate::ruby;
use crate::value::Secrets;

/// What each of `Merge::NAMES` gives.
const MERGE_DETAILS: [&str; 4] = [
    "the strongest value",
    "the items of all lists",
    "the top-level entries of all hashes",
    "hashes and lists at every depth",
];

impl HieraFleet {
    /// The rows, with the values that are in force for the node which the user is looking at.
    pub(super) fn setting_rows(&self, node: Option<NodeId>) -> Vec<Setting> {
        let node = node.and_then(|id| self.node(id).ok());
        let options = &self.options.nodes;
        let mut rows = self.variable_rows(node.as_ref());
        rows.push(merge_row(self.chosen_merge()));
        if let Some(Merge::Deep(deep)) = self.chosen_merge() {
            rows.extend(deep_merge_rows(deep));
        }
        rows.push(text_row("Make up a node", "node", options.named.last().cloned()));
        if !self.known_nodes.is_complete {
            rows.push(self.node_per_row());
            rows.push(flag_row("Other facts are unset", "assume-unset", options.assumes_unset));
        }
        rows.push(text_row("Facts directory", "facts-dir", options.facts_directory.clone()));
        rows.push(self.config_row());
        rows.push(Setting {
            current: Some(self.hierarchy.server.version.name().to_owned()),
            choices: super::Version::NAMES.map(Into::into).into(),
            ..Setting::new("Puppet's version", "puppet-version", SettingKind::Pick)
        });
        rows
    }

    /// One row for each variable of the hierarchy. The environment's comes last.
    fn variable_rows(&self, node: Option<&Node>) -> Vec<Setting> {
        let suggested = self.hierarchy.suggested_values();
        let row = |label: &str, option, name: &str| {
            let values = suggested.get(name).into_iter().flatten();
            Setting {
                choices: values.map(|value| value.as_str().into()).collect(),
                ..text_row(label, option, node.and_then(|node| self.variable_text(node, name)))
            }
        };
        let mut rows = Vec::new();
        // A name with a parenthesis is a lookup in a path of version 3, and no variable.
        for name in suggested.keys().filter(|name| *name != ENVIRONMENT && !name.contains('(')) {
            rows.push(Setting { prefix: format!("{name}="), ..row(name, "fact", name) });
        }
        rows.push(row("Environment", "env", ENVIRONMENT));
        rows
    }

    /// The node's value of a variable, as `--fact` would take it.
    fn variable_text(&self, node: &Node, name: &str) -> Option<String> {
        let key = DottedKey::parse(name, Engine::Puppet).ok()?;
        let Ok(Variable::Set(value)) = self.variable(node, &key, Engine::Puppet) else {
            return None;
        };
        Some(match value.as_str() {
            Some(_) => ruby::to_s(&value),
            None => json::to_string(&value, Secrets::default(), Layout::Compact),
        })
    }

    fn node_per_row(&self) -> Setting {
        let suggested = self.hierarchy.suggested_values().iter();
        let choices = suggested.filter(|(_, values)| !values.is_empty()).map(|(name, values)| {
            Choice { value: name.clone(), detail: Some(counted(values.len(), "value")) }
        });
        Setting {
            current: self.known_nodes.made_up_for.clone(),
            choices: choices.collect(),
            ..Setting::new("Make up a node for each", "node-per", SettingKind::Pick)
        }
    }

    fn config_row(&self) -> Setting {
        let configs = self.configs.get_or_init(|| detect::configs(&self.hierarchy.files));
        let current = self.hierarchy.environment.as_ref().map(|config| config.source.to_string());
        Setting {
            choices: configs.iter().map(|path| path.to_string_lossy().into()).collect(),
            ..text_row("Configuration", "hiera-config", current)
        }
    }
}

fn merge_row(chosen: Option<&Merge>) -> Setting {
    let choices = Merge::NAMES
        .into_iter()
        .zip(MERGE_DETAILS)
        .map(|(name, detail)| Choice { value: name.into(), detail: Some(detail.into()) });
    Setting {
        current: chosen.map(|merge| merge.name().to_owned()),
        choices: choices.collect(),
        resets: &DEEP_OPTIONS,
        ..Setting::new("Merge", "merge", SettingKind::Pick)
    }
}

fn deep_merge_rows(deep: &Deep) -> [Setting; 3] {
    let prefix = deep.knockout_prefix.as_ref().map(ToString::to_string);
    [
        Setting {
            choices: vec!["--".into()],
            ..text_row("Knockout prefix", KNOCK_OUT_PREFIX, prefix)
        },
        flag_row("Sort merged lists", SORT_MERGED_ARRAYS, deep.sort_merged_arrays),
        flag_row("Merge lists of hashes", MERGE_HASH_ARRAYS, deep.merge_hash_arrays),
    ]
}

fn text_row(label: &str, option: &'static str, current: Option<String>) -> Setting {
    Setting { current, ..Setting::new(label, option, SettingKind::Text) }
}

fn flag_row(label: &str, option: &'static str, is_set: bool) -> Setting {
    let current = is_set.then(|| "true".to_owned());
    Setting { current, ..Setting::new(label, option, SettingKind::Flag) }
}
