//! What the explorer's Settings dialog offers.

use super::SaltFleet;
use crate::fleet::{Choice, Cx, NodeId, Setting, SettingKind};
use crate::format::write::text::inline;
use crate::salt::master::Version;
use crate::salt::yaml::typed_word;
use crate::value::{Kind, Secrets, Text, Value};

/// How many grains the dialog offers.
const MAX_GRAINS: usize = 12;
/// From how many minions it suggests values for those.
const SAMPLED_MINIONS: usize = 200;

impl SaltFleet {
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
            let current = (!self.samples.is_empty()).then(|| "true".to_owned());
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
        let (pillar, _) = Cx::default().traced(|cx| self.pillar(node, cx));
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
}

/// A grain's value as `--grain` takes it. A string needs quotes only where it looks like another
/// type.
fn shown(grain: &Value) -> String {
    match &grain.kind {
        Kind::Str(text) if typed_word(text).is_none() => text.to_string(),
        _ => inline(grain, Secrets::Masked),
    }
}
