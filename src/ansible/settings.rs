//! What the Settings dialog offers and the Sources view lists.

use std::path::Path;

use super::detect::Surroundings;
use super::fleet::AnsibleFleet;
use super::sources::Given;
use crate::fleet::{Choice, Setting, SettingKind, SourceState, SourceStatus};
use crate::format::write::text::counted;
use crate::value::Source;

impl AnsibleFleet {
    pub fn surroundings(&self) -> &Surroundings {
        self.surroundings.get_or_init(|| Surroundings::of(&self.loader.files, &self.config))
    }

    pub fn choices(&self) -> Vec<Setting> {
        let around = self.surroundings();
        let shown = |path: &Path| self.loader.files.source(path).to_string();
        let row = |label, option, kind, choices: Vec<Choice>| {
            let current = self.options.has(option).then(|| self.options.all(option).join(" "));
            Setting { current, choices, ..Setting::new(label, option, kind) }
        };
        let paths =
            |paths: &[std::path::PathBuf]| paths.iter().map(|path| shown(path).into()).collect();
        let given = self.given.iter().map(|source| match source {
            Given::Path(path) => shown(path),
            Given::Hosts(list) => list.clone(),
        });
        let inventory = Some(given.collect::<Vec<_>>().join(" ")).filter(|names| !names.is_empty());
        let mut rows = vec![
            Setting {
                current: inventory,
                ..row("Inventory", "inventory", SettingKind::Pick, paths(&around.inventories))
            },
            Setting {
                resets: &["play"],
                ..row("Playbook", "playbook", SettingKind::Pick, paths(&around.playbooks))
            },
        ];
        rows.push(match &self.playbook {
            Some(playbook) => {
                let plays = playbook.plays.iter().map(|play| Choice {
                    value: play.number.to_string(),
                    detail: Some(play.name.to_string()),
                });
                row("Play", "play", SettingKind::Pick, plays.collect())
            }
            None => row(
                "Playbook directory",
                "playbook-dir",
                SettingKind::Text,
                paths(&around.playbook_directories),
            ),
        });
        let configurations = around.configurations.iter().map(|found| Choice {
            value: shown(&found.path),
            detail: found.merges_at.map(|_| "hash_behaviour = merge".to_owned()),
        });
        let configuration =
            row("Configuration", "ansible-config", SettingKind::Pick, configurations.collect());
        let version = row(
            "ansible-core",
            "ansible-version",
            SettingKind::Text,
            ["2.18", "2.19", "2.22"].map(Choice::from).into(),
        );
        rows.extend([
            row("Render templates", "render", SettingKind::Flag, Vec::new()),
            row("Extra vars", "extra-vars", SettingKind::Text, Vec::new()),
            row("Facts directory", "facts-dir", SettingKind::Text, Vec::new()),
            row("Vault password", "ask-vault-pass", SettingKind::Secret, Vec::new()),
            Setting { current: self.config.file.as_deref().map(shown), ..configuration },
            Setting { current: Some(format!("2.{}", self.config.version.0)), ..version },
            row("Made-up hosts", "made-up-hosts", SettingKind::Flag, Vec::new()),
        ]);
        rows
    }

    pub fn all_statuses(&self) -> Vec<SourceStatus> {
        let files = &self.loader.files;
        let read = |source: Source, detail: String| SourceStatus {
            origin: source.is_file().then(|| source.line(1)),
            ..SourceStatus::new(source.to_string(), detail, SourceState::Read)
        };
        let mut statuses = vec![match &self.config.file {
            Some(path) => read(files.source(path), "configuration".to_owned()),
            None => self.default_configuration(),
        }];
        statuses.extend(self.statuses.iter().cloned());
        statuses.extend(self.unread_playbook_directory());
        if let Some(directory) = &self.facts.directory {
            let status = read(
                files.source(&directory.path),
                format!("facts of {}", counted(directory.names(files).len(), "host")),
            );
            statuses.push(SourceStatus { origin: None, ..status });
        }
        if let Some(playbook) = &self.playbook {
            statuses.push(read(
                files.source(&playbook.path),
                format!("playbook, {}", counted(playbook.plays.len(), "play")),
            ));
            let gaps: indexmap::IndexSet<_> =
                playbook.chosen_plays().flat_map(|play| &play.missed.gaps).collect();
            statuses.extend(gaps.into_iter().map(|gap| {
                let name = gap.unavailable().unwrap_or(files.source(&playbook.path)).to_string();
                SourceStatus {
                    origin: gap.origin,
                    ..SourceStatus::new(name, "part of a play", SourceState::Failed(gap.clone()))
                }
            }));
        }
        statuses.extend(self.extra_vars.iter().map(|file| SourceStatus {
            keys: file.data().map(|data| data.len()),
            state: file.gap.clone().map_or(SourceState::Read, SourceState::Failed),
            ..read(file.source, "extra vars".to_owned())
        }));
        statuses
    }

    fn default_configuration(&self) -> SourceStatus {
        if let Some(at) = self.config.hash_behaviour.at {
            let status = SourceStatus::new(
                at.source.to_string(),
                "settings, without an ansible.cfg",
                SourceState::Read,
            );
            return SourceStatus { origin: Some(at), ..status };
        }
        let (detail, origin) = self.default_behaviour();
        let offered = self
            .surroundings()
            .configurations
            .iter()
            .find(|found| origin.is_none() || found.merges_at == origin);
        let offer = offered.map(|found| ("ansible-config", found.path.display().to_string()));
        SourceStatus {
            origin,
            ..SourceStatus::new("ansible.cfg", detail, SourceState::Assumed { offer })
        }
    }

    /// Variables beside a playbook count only when it runs, which is easy to overlook.
    fn unread_playbook_directory(&self) -> Option<SourceStatus> {
        if self.playbook.is_some()
            || self.options.has("playbook-dir")
            || self.config.playbook_dir.is_some()
        {
            return None;
        }
        let directory = ["playbooks", "plays"].into_iter().find(|directory| {
            self.beside_sources.iter().all(|beside| beside.directory != Path::new(directory))
                && super::detect::has_variables(&self.loader.files, Path::new(directory))
        })?;
        let detail =
            format!("no playbook is chosen, so the variables in {directory}/ are left out");
        Some(SourceStatus::new(
            directory,
            detail,
            SourceState::Assumed { offer: Some(("playbook-dir", directory.to_owned())) },
        ))
    }
}
