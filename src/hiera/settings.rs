//! The rows of the Settings dialog and of the Sources view.

use super::chain::{not_here, not_run};
use super::config::{Backend, Config, Level, Owner};
use super::datadir::Directory;
use super::hierarchy::left_open;
use super::key::DottedKey;
use super::merge::Merge;
use super::nodes::{ENVIRONMENT, Variable};
use super::system::{self, DEEP_OPTIONS};
use super::template::shown;
use super::{HieraFleet, Rules};
use crate::fleet::{Choice, NodeId, Setting, SettingKind, SourceState, SourceStatus};
use crate::format::write::text::counted;
use crate::ruby;

impl HieraFleet {
    pub(super) fn what_if(&self, node: Option<NodeId>) -> Vec<Setting> {
        let node = node.and_then(|id| self.node(id).ok());
        let suggested = self.hierarchy.suggested_values();
        let choices = |name: &str| {
            suggested.get(name).into_iter().flatten().map(|value| value.as_str().into()).collect()
        };
        let current = |name: &str| match self.variable(
            node.as_ref()?,
            &DottedKey::parse(name, Rules::Puppet).ok()?,
            Rules::Puppet,
        ) {
            Ok(Variable::Set(value)) if value.as_str().is_none() => {
                Some(crate::format::write::json::to_string(
                    &value,
                    Default::default(),
                    crate::format::write::json::Layout::Compact,
                ))
            }
            Ok(Variable::Set(value)) => Some(ruby::to_s(&value)),
            _ => None,
        };
        let plain = |label: &str, option, kind| Setting {
            current: self.options.one(option).map(str::to_owned),
            ..Setting::new(label, option, kind)
        };
        let flag = |label: &str, option| Setting {
            current: self.options.has(option).then(|| "true".to_owned()),
            ..Setting::new(label, option, SettingKind::Flag)
        };

        let facts = suggested
            .keys()
            .filter(|name| *name != ENVIRONMENT && !name.contains('('))
            .map(|name| Setting {
                prefix: format!("{name}="),
                current: current(name),
                choices: choices(name),
                ..Setting::new(name, "fact", SettingKind::Text)
            });
        let mut settings: Vec<Setting> = facts.collect();
        let environment = plain("Environment", "env", SettingKind::Text);
        settings.push(Setting {
            current: current(ENVIRONMENT),
            choices: choices(ENVIRONMENT),
            ..environment
        });
        let merges = Merge::NAMES.into_iter().zip([
            "the strongest value",
            "the items of all lists",
            "the top-level entries of all hashes",
            "hashes and lists at every depth",
        ]);
        let merges =
            merges.map(|(name, detail)| Choice { value: name.into(), detail: Some(detail.into()) });
        settings.push(Setting {
            choices: merges.collect(),
            resets: &DEEP_OPTIONS,
            ..plain("Merge", "merge", SettingKind::Pick)
        });
        if let Some(Merge::Deep(_)) = self.merge {
            settings.push(Setting {
                choices: vec!["--".into()],
                ..plain("Knockout prefix", DEEP_OPTIONS[0], SettingKind::Text)
            });
            settings.push(flag("Sort merged lists", DEEP_OPTIONS[1]));
            settings.push(flag("Merge lists of hashes", DEEP_OPTIONS[2]));
        }
        settings.push(plain("Make up a node", "node", SettingKind::Text));
        if !self.roster.is_closed {
            let variables = suggested.iter().filter(|(_, values)| !values.is_empty());
            let choices = variables.map(|(name, values)| Choice {
                value: name.clone(),
                detail: Some(counted(values.len(), "value")),
            });
            let setting = Setting::new("Make up a node for each", "node-per", SettingKind::Pick);
            settings.push(Setting {
                current: self.roster.made_up_for.clone(),
                choices: choices.collect(),
                ..setting
            });
            settings.push(flag("Other facts are unset", "assume-unset"));
        }
        settings.push(plain("Facts directory", "facts-dir", SettingKind::Text));
        let configs = self
            .configs
            .get_or_init(|| system::configs(&self.hierarchy.files))
            .iter()
            .map(|path| path.to_string_lossy().into_owned().into());
        let current = self.hierarchy.environment.as_ref().map(|config| config.source.to_string());
        settings.push(Setting {
            current,
            choices: configs.collect(),
            ..plain("Configuration", "hiera-config", SettingKind::Text)
        });
        settings
    }

    pub(super) fn statuses(&self) -> Vec<SourceStatus> {
        let mut statuses = Vec::new();
        for config in self.hierarchy.configs() {
            statuses.push(config_status(config));
            statuses.extend(config.levels.iter().map(|level| self.level_status(level)));
        }
        statuses.extend(self.roster.sources.iter().cloned());
        statuses
    }

    fn level_status(&self, level: &Level) -> SourceStatus {
        let backend = level.backend.name();
        let configured = left_open(&level.datadir);
        let (detail, state) = match self.hierarchy.open_directory(level) {
            _ if matches!(level.backend, Backend::Custom(_)) => {
                (format!("the backend {backend}"), SourceState::Failed(not_run(level)))
            }
            Directory::Here(path) => {
                let state = self
                    .hierarchy
                    .lacks_directory(level)
                    .map_or(SourceState::Read, SourceState::Failed);
                (format!("{backend} in {}", self.hierarchy.files.source(shown(&path))), state)
            }
            Directory::Guessed(path) => {
                let (configured, path) = (shown(&configured), shown(&path));
                let offer = (configured.starts_with('/') && !configured.contains("%{"))
                    .then(|| ("map", format!("{configured}={path}")));
                (
                    format!("{backend} in {path}, taken for {configured}"),
                    SourceState::Assumed { offer },
                )
            }
            Directory::Absent => (
                format!("{backend} in {}", shown(&configured)),
                SourceState::Failed(not_here(level, &configured)),
            ),
        };
        SourceStatus {
            origin: Some(level.origin),
            ..SourceStatus::new(level.name.as_str(), detail, state)
        }
    }
}

fn config_status(config: &Config) -> SourceStatus {
    let layer = if config.owner == Owner::Global { "global layer" } else { "environment" };
    let paths = config.levels.iter().map(|level| level.locations.len()).sum();
    let detail = format!("{layer}, version {}, {}", config.version, counted(paths, "path"));
    SourceStatus {
        origin: Some(config.source.whole()),
        ..SourceStatus::new(config.source.to_string(), detail, SourceState::Read)
    }
}
