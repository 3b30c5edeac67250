//! Ansible's order of precedence, and the words for why one layer beats another.

use super::config::Config;
use super::inventory::{GroupId, Inventory};
use crate::value::trace::Layer;
use crate::value::{Source, Text};

/// Weakest first. Within a tier, later sources, deeper groups and later files win.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tier {
    RoleDefaults,
    InlineAll,
    InlineGroups,
    AllBesideInventory,
    AllBesidePlaybook,
    GroupsBesideInventory,
    GroupsBesidePlaybook,
    InlineHost,
    HostBesideInventory,
    HostBesidePlaybook,
    Facts,
    PlayVars,
    VarsFiles,
    RoleVars,
    ExtraVars,
}

/// Where a layer stands in that order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Standing {
    pub tier: Tier,
    pub owner: Owner,
    /// Which inventory source's directory it lies in.
    pub source_number: usize,
    /// It is a file that was read with the inventory, and so ranks with the inline variables.
    pub joins_inline: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Owner {
    /// The tier says it all.
    Tier,
    Group(GroupId),
    Role(Text),
}

impl Tier {
    /// The tiers that the setting `precedence` can reorder, under its names for them.
    pub const OF_GROUPS: [(&str, Self); 6] = [
        ("all_inventory", Self::InlineAll),
        ("groups_inventory", Self::InlineGroups),
        ("all_plugins_inventory", Self::AllBesideInventory),
        ("all_plugins_play", Self::AllBesidePlaybook),
        ("groups_plugins_inventory", Self::GroupsBesideInventory),
        ("groups_plugins_play", Self::GroupsBesidePlaybook),
    ];

    /// The tiers above those of groups, which differ from host to host.
    pub const OF_HOST: [Self; 8] = [
        Self::InlineHost,
        Self::HostBesideInventory,
        Self::HostBesidePlaybook,
        Self::Facts,
        Self::PlayVars,
        Self::VarsFiles,
        Self::RoleVars,
        Self::ExtraVars,
    ];

    pub fn named(name: &str) -> Option<Self> {
        Self::OF_GROUPS.iter().find(|(known, _)| *known == name).map(|(_, tier)| *tier)
    }

    /// The tiers that hosts of the same groups have in common, weakest first.
    pub fn shared(config: &Config) -> impl Iterator<Item = Self> {
        [Self::RoleDefaults].into_iter().chain(config.precedence.value.iter().copied())
    }

    pub fn is_inline(self) -> bool {
        matches!(self, Self::InlineAll | Self::InlineGroups | Self::InlineHost)
    }

    pub fn is_beside_playbook(self) -> bool {
        matches!(
            self,
            Self::AllBesidePlaybook | Self::GroupsBesidePlaybook | Self::HostBesidePlaybook
        )
    }

    pub fn is_of_host(self) -> bool {
        (Self::InlineHost..=Self::HostBesidePlaybook).contains(&self)
    }

    /// What it holds, in the plural.
    pub fn noun(self) -> &'static str {
        match self {
            Self::RoleDefaults => "role defaults",
            Self::InlineHost | Self::HostBesideInventory | Self::HostBesidePlaybook => {
                "host variables"
            }
            Self::Facts => "facts",
            Self::PlayVars => "play vars",
            Self::VarsFiles => "vars_files",
            Self::RoleVars => "role vars",
            Self::ExtraVars => "extra vars",
            _ => "group variables",
        }
    }
}

impl Standing {
    pub fn new(tier: Tier, owner: Owner) -> Self {
        Self { tier, owner, source_number: 0, joins_inline: false }
    }

    /// Whether the layer is written in an inventory source.
    pub fn is_inline(&self) -> bool {
        self.tier.is_inline() && !self.joins_inline
    }

    pub fn layer_name(&self, inventory: &Inventory) -> Text {
        match (&self.owner, self.tier) {
            (Owner::Group(group), _) if self.is_inline() => {
                format!("group {}", inventory.group(*group).name).into()
            }
            (Owner::Group(group), _) => {
                format!("group_vars/{}", inventory.group(*group).name).into()
            }
            (Owner::Role(role), Tier::RoleDefaults) => format!("role {role} defaults").into(),
            (Owner::Role(role), _) => format!("role {role} vars").into(),
            (Owner::Tier, _) if self.is_inline() => "host".into(),
            (Owner::Tier, tier) if tier.is_of_host() => "host_vars".into(),
            (Owner::Tier, tier) => tier.noun().into(),
        }
    }
}

/// Why the first layer beats the second. Each layer's rank indexes `standings`.
pub fn why(
    inventory: &Inventory,
    standings: &[Standing],
    stronger: &Layer,
    weaker: &Layer,
) -> String {
    let (strong, weak) = (&standings[stronger.rank], &standings[weaker.rank]);
    if strong.tier < weak.tier {
        let name = |tier| {
            Tier::OF_GROUPS.iter().find(|(_, known)| *known == tier).map_or("", |(name, _)| name)
        };
        return format!(
            "the precedence setting puts {} above {}",
            name(strong.tier),
            name(weak.tier)
        );
    }
    if strong.tier != weak.tier {
        return between_tiers(strong, weak);
    }
    if strong.source_number != weak.source_number {
        return "the files beside a later inventory source win".to_owned();
    }
    match (&strong.owner, &weak.owner) {
        (Owner::Group(strong), Owner::Group(weak)) if strong != weak => {
            between_groups(inventory, *strong, *weak)
        }
        (Owner::Role(strong), Owner::Role(weak)) if strong != weak => {
            format!(
                "a later role wins, and a role beats its dependencies: {strong} comes after {weak}"
            )
        }
        _ if strong.joins_inline => {
            "these files are read with the inventory, after its sources, and the later one wins"
                .to_owned()
        }
        _ => between_files(strong.tier, stronger.source, weaker.source),
    }
}

fn between_tiers(strong: &Standing, weak: &Standing) -> String {
    let is_one_kind = strong.tier.noun() == weak.tier.noun();
    let reason = match (&strong.owner, &weak.owner) {
        _ if strong.tier == Tier::ExtraVars => "extra vars beat everything",
        _ if weak.tier == Tier::RoleDefaults => "role defaults lose to everything",
        _ if !is_one_kind => return format!("{} beat {}", strong.tier.noun(), weak.tier.noun()),
        (Owner::Group(strong), Owner::Group(GroupId::ALL)) if *strong != GroupId::ALL => {
            "every group beats all"
        }
        _ if weak.tier == Tier::InlineHost => {
            "host_vars beats a host's variables in the inventory file"
        }
        _ if weak.tier.is_inline() => {
            "any group_vars file beats a group's variables in the inventory file"
        }
        _ => "files beside the playbook beat those beside the inventory",
    };
    reason.to_owned()
}

fn between_groups(inventory: &Inventory, strong_id: GroupId, weak_id: GroupId) -> String {
    let (strong, weak) = (inventory.group(strong_id), inventory.group(weak_id));
    let (winner, loser) = (&strong.name, &weak.name);
    if weak.children.contains(&strong_id) {
        format!("a child group beats its parent: {winner} is in {loser}")
    } else if inventory.contains(weak_id, strong_id) {
        format!("an inner group wins: {winner} is inside {loser}")
    } else if strong.depth != weak.depth {
        format!(
            "a deeper group wins: {winner} is at depth {}, {loser} at {}",
            strong.depth, weak.depth
        )
    } else if strong.priority != weak.priority {
        format!(
            "the higher ansible_group_priority wins: {winner} has {}, {loser} {}",
            strong.priority, weak.priority
        )
    } else {
        format!("at equal depth and priority the last name wins: {winner} sorts after {loser}")
    }
}

fn between_files(tier: Tier, stronger: Source, weaker: Source) -> String {
    let reason = match tier {
        Tier::ExtraVars => "the last -e wins",
        Tier::VarsFiles => "the later entry of vars_files wins",
        Tier::PlayVars => "the vars of import_playbook beat those of the plays that it imports",
        _ if stronger == weaker => "it is set again further down in the same source",
        _ if tier.is_inline() => {
            return format!("a later inventory source wins: {stronger} is read after {weaker}");
        }
        _ => "in one directory, the file whose name sorts last wins",
    };
    reason.to_owned()
}
