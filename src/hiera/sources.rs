//! The rows of the Sources view: each configuration, its levels, and where the facts come from.

use super::HieraFleet;
use super::config::{Backend, Config, ConfiguredLayer, Level};
use super::datadir::Directory;
use super::made_up;
use super::render::{not_here, not_run};
use super::template::{shown, with_unknown_variables};
use crate::fleet::{SourceState, SourceStatus};
use crate::format::write::text::counted;

impl HieraFleet {
    pub(super) fn source_rows(&self) -> Vec<SourceStatus> {
        let mut statuses = self.known_nodes.made_up_sources.clone();
        if let Some(directory) = &self.options.hierarchy.loose_data {
            let state = SourceState::Assumed { offer: None };
            statuses.insert(0, SourceStatus::new("levels", made_up::gap(directory).message, state));
        }
        for wrapper in self.hierarchy.wrappers() {
            let state = SourceState::Assumed { offer: None };
            let status = SourceStatus::new(wrapper.name.as_str(), wrapper.assumption(), state);
            statuses.push(SourceStatus { origin: Some(wrapper.origin), ..status });
        }
        for config in self.hierarchy.configs() {
            statuses.push(config_status(config));
            statuses.extend(config.levels.iter().map(|level| self.level_status(level)));
        }
        statuses.extend(self.known_nodes.sources.iter().cloned());
        statuses.extend(self.stand_ins.statuses());
        statuses
    }

    fn level_status(&self, level: &Level) -> SourceStatus {
        let backend = level.backend.name();
        let configured = with_unknown_variables(&level.datadir);
        let (detail, state) = match self.hierarchy.directory_pattern(level) {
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
                let configured = shown(&configured);
                let path = shown(&path);
                // `--map` can confirm the guess, for an absolute path without variables.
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
    let layer =
        if config.owner == ConfiguredLayer::Global { "global layer" } else { "environment" };
    let paths = config.levels.iter().map(|level| level.locations.len()).sum();
    let detail = format!("{layer}, version {}, {}", config.version, counted(paths, "path"));
    SourceStatus {
        origin: Some(config.source.whole()),
        ..SourceStatus::new(config.source.to_string(), detail, SourceState::Read)
    }
}
