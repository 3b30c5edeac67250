//! The Settings dialog and the Sources view.

use super::Pillars;
use crate::diagnostic::Diagnostic;
use crate::fleet::{Choice, NodeId, Setting, SettingKind, SourceState, SourceStatus};
use crate::format::write::text::{counted, inline};
use crate::salt::detect;
use crate::salt::master::Version;
use crate::value::{Kind, Origin, Secrets, Text};

/// The grains that the dialog offers, and the minions whose values it suggests.
const MAX_GRAINS: usize = 12;
const SAMPLED_MINIONS: usize = 200;

impl Pillars {
    pub(super) fn choices(&self, node: Option<NodeId>) -> Vec<Setting> {
        let version = if self.master.version == Version::V3007 { "3007" } else { "3008" };
        let environments =
            self.tree.environments().filter(|environment| !environment.roots.is_empty());
        let mut settings = vec![
            Setting {
                current: self.master.pillarenv.as_ref().map(Text::to_string),
                choices: environments.map(|environment| environment.name.as_str().into()).collect(),
                ..Setting::new("Pillarenv", "env", SettingKind::Pick)
            },
            Setting {
                current: Some(version.to_owned()),
                choices: vec!["3008".into(), "3007".into()],
                ..Setting::new("Salt version", "salt-version", SettingKind::Pick)
            },
        ];
        if self.master.file.is_none() {
            let usable = self.unread_masters().iter().filter(|master| master.is_readable);
            let choices = usable.map(|master| master.origin.source.to_string().into()).collect();
            settings.push(Setting {
                choices,
                ..Setting::new("Master's file", "salt-config", SettingKind::Text)
            });
        }
        if self.minions.directory.is_none() {
            let current = (self.samples > 0).then(|| "true".to_owned());
            settings.push(Setting {
                current,
                ..Setting::new("Sample minions", "sample-minions", SettingKind::Flag)
            });
        }
        settings.push(Setting::new("Make up a node", "node", SettingKind::Text));
        settings.splice(..0, node.into_iter().flat_map(|node| self.grain_settings(node)));
        settings
    }

    /// "What if this grain were different?", for each that the minion's pillar depends on.
    fn grain_settings(&self, node: NodeId) -> Vec<Setting> {
        let Ok(minion) = self.minions.get(node) else { return Vec::new() };
        let tests =
            self.common_targets().iter().filter_map(|(_, entry)| entry.target.as_ref().ok());
        let mut names: indexmap::IndexSet<Text> =
            tests.clone().flat_map(|target| target.grains()).map(Text::from).collect();
        let (pillar, _) = crate::fleet::Cx::default().traced(|cx| self.pillar(node, cx));
        names.extend(pillar.into_iter().flat_map(|pillar| pillar.grains_read));
        names.retain(|name| name != "id" && name != "*");
        let step = self.minions.nodes.len().div_ceil(SAMPLED_MINIONS).max(1);
        let others: Vec<_> = self
            .minions
            .nodes
            .ids()
            .step_by(step)
            .filter_map(|other| self.minions.keep(other).ok())
            .collect();
        let shown = |value: &crate::value::Value| match &value.kind {
            Kind::Str(text) if crate::salt::yaml::typed_word(text).is_none() => text.to_string(),
            _ => inline(value, Secrets::Masked),
        };
        let setting = |name: &Text| {
            let tested =
                tests.clone().flat_map(|target| target.grain_values(name)).map(str::to_owned);
            let mut values: Vec<String> = others
                .iter()
                .filter_map(|other| other.grains.get(name.as_str()))
                .map(shown)
                .chain(tested)
                .collect();
            values.sort();
            values.dedup();
            Setting {
                prefix: format!("{name}="),
                current: minion.grains.get(name.as_str()).map(shown),
                choices: values.into_iter().map(Choice::from).collect(),
                ..Setting::new(name.as_str(), "grain", SettingKind::Text)
            }
        };
        names.iter().take(MAX_GRAINS).map(setting).collect()
    }

    pub(super) fn statuses(&self) -> Vec<SourceStatus> {
        let mut all = self.configuration_statuses();
        let (roots, sources) = (self.root_statuses(), self.externals.statuses());
        let in_order =
            if self.master.is_on("ext_pillar_first") { [sources, roots] } else { [roots, sources] };
        all.extend(in_order.into_iter().flatten());
        all.extend(self.minion_statuses());
        let guesses = self.master.guesses().into_iter();
        all.extend(guesses.map(|(path, here)| {
            assumed(&path, format!("taken to be {here}"), Some(("map", format!("{path}={here}"))))
        }));
        all
    }

    fn configuration_statuses(&self) -> Vec<SourceStatus> {
        let read = |file: &crate::value::Source| {
            read(&file.name(), "the master's configuration".to_owned(), file.whole())
        };
        if self.master.file.is_some() {
            return self.master.files_read.iter().map(read).collect();
        }
        let mut all = vec![assumed(
            "the master's configuration",
            format!("none found, so {}", self.master.merging.describe()),
            None,
        )];
        all.extend(self.unread_masters().iter().map(|master| {
            let (option, source) = (master.option, master.origin.source);
            let next = match option {
                _ if master.is_readable => "",
                "pillar_roots" => "; it is a template, so give those with --pillar-root",
                "ext_pillar" => "; it is a template, so give its result with --salt-config",
                _ => "; it is a template, so copy that into [salt] in .whowins.toml",
            };
            let detail = format!("not read, but it looks like a master's and sets {option}{next}");
            let offer = master.is_readable.then(|| ("salt-config", source.to_string()));
            SourceStatus { origin: Some(master.origin), ..assumed(&source.name(), detail, offer) }
        }));
        all
    }

    fn root_statuses(&self) -> Vec<SourceStatus> {
        let files = &self.master.files;
        let statuses = self.roots.iter().map(|root| {
            let source = files.source(&root.directory);
            let detail = format!("a pillar root of {}", root.environment);
            let state = match files.is_dir(&root.directory) {
                true => SourceState::Read,
                false => SourceState::Failed(
                    Diagnostic::new("it is not here, so it counts as empty").lacking(source),
                ),
            };
            SourceStatus {
                origin: root.origin,
                ..SourceStatus::new(format!("{source}/"), detail, state)
            }
        });
        let mut all: Vec<_> = statuses.collect();
        if !self.has_top_file() {
            let others = detect::pillar_roots(files)
                .into_iter()
                .filter_map(|roots| Some(files.source(roots.first()?).to_string()));
            all.extend(others.map(|root| {
                assumed(
                    &format!("{root}/"),
                    "not read, but it has a top file".to_owned(),
                    Some(("pillar-root", root)),
                )
            }));
        }
        all
    }

    fn minion_statuses(&self) -> Vec<SourceStatus> {
        let count = counted(self.minions.nodes.len(), "minion");
        let mut all = Vec::new();
        if let Some(directory) = &self.minions.directory {
            let source = self.master.files.source(directory);
            all.push(read(&format!("{source}/"), format!("the grains of {count}"), source.whole()));
        } else {
            all.extend(self.roster.map(|(roster, count)| {
                read(
                    &roster.name(),
                    format!("a roster of {}", counted(count, "minion")),
                    roster.whole(),
                )
            }));
            let offer = (self.samples == 0).then(|| ("sample-minions", String::new()));
            let samples = if self.samples > 0 {
                format!(", {} of them made up", self.samples)
            } else {
                String::new()
            };
            all.push(assumed(
                "minions",
                format!("no --grains-dir: {count} by name only{samples}"),
                offer,
            ));
        }
        if self.minions.has_assumptions() {
            all.push(assumed(".whowins.toml", "grains by the minions' names".to_owned(), None));
        }
        all
    }
}

fn read(name: &str, detail: String, origin: Origin) -> SourceStatus {
    SourceStatus { origin: Some(origin), ..SourceStatus::new(name, detail, SourceState::Read) }
}

fn assumed(name: &str, detail: String, offer: Option<(&'static str, String)>) -> SourceStatus {
    SourceStatus::new(name, detail, SourceState::Assumed { offer })
}
