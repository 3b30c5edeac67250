//! What the Settings dialog offers.

use std::path::{Path, PathBuf};

use crate::ansible::distributions;
use crate::ansible::model::Model;
use crate::ansible::project::InventorySource;
use crate::fleet::{Choice, Setting, SettingKind};

pub fn rows(model: &Model) -> Vec<Setting> {
    let project = model.project();
    let config = project.config();
    let discovered = project.discovered();
    let shown = |path: &Path| project.files().source(path).to_string();
    let paths = |paths: &[PathBuf]| paths.iter().map(|path| shown(path).into()).collect();
    let row = |label, option, kind, choices: Vec<Choice>| Setting {
        current: project.options().as_typed(option),
        choices,
        ..Setting::new(label, option, kind)
    };

    let sources = project.inventory_sources().iter().map(|source| match source {
        InventorySource::Path(path) => shown(path),
        InventorySource::Hosts(list) => list.clone(),
    });
    let sources = sources.collect::<Vec<_>>().join(" ");
    let play_or_directory = match model.playbook() {
        Some(playbook) => {
            let plays = playbook.plays().iter().map(|play| Choice {
                value: play.number().to_string(),
                detail: Some(play.name().to_string()),
            });
            row("Play", "play", SettingKind::Pick, plays.collect())
        }
        None => {
            let directories = paths(&discovered.playbook_directories);
            row("Playbook directory", "playbook-dir", SettingKind::Text, directories)
        }
    };
    let configurations = discovered.configurations.iter().map(|found| Choice {
        value: shown(&found.path),
        detail: found.merges_at.map(|_| "hash_behaviour = merge".to_owned()),
    });
    let versions = ["2.18", "2.19", "2.22"].map(Choice::from);
    vec![
        Setting {
            current: (!sources.is_empty()).then_some(sources),
            ..row("Inventory", "inventory", SettingKind::Pick, paths(&discovered.inventories))
        },
        Setting {
            resets: &["play"],
            ..row("Playbook", "playbook", SettingKind::Pick, paths(&discovered.playbooks))
        },
        play_or_directory,
        row("Render templates", "render", SettingKind::Flag, Vec::new()),
        row("Extra vars", "extra-vars", SettingKind::Text, Vec::new()),
        row("Facts directory", "facts-dir", SettingKind::Text, Vec::new()),
        row(
            "Assume facts of",
            "distribution",
            SettingKind::Pick,
            distributions::NAMES.map(Choice::from).into(),
        ),
        row("Vault password", "ask-vault-pass", SettingKind::Secret, Vec::new()),
        Setting {
            current: config.file.as_deref().map(shown),
            ..row("Configuration", "ansible-config", SettingKind::Pick, configurations.collect())
        },
        Setting {
            current: Some(format!("2.{}", config.version.0)),
            ..row("ansible-core", "ansible-version", SettingKind::Text, versions.into())
        },
        row("Made-up hosts", "made-up-hosts", SettingKind::Flag, Vec::new()),
    ]
}
