//! Where a layer stands in the order of precedence, what it is called, and why it beats another.

use crate::ansible::inventory::{GroupId, Inventory};
use crate::ansible::precedence::Tier;
use crate::fleet::NodeId;
use crate::value::trace::Layer;
use crate::value::{Source, Text};

/// The place of one layer in the order of precedence.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LayerPosition {
    pub tier: Tier,
    pub owner: Owner,
    /// The position of the inventory source in whose directory the file lies.
    pub source_number: usize,
    /// Whether the layer is a `group_vars` or `host_vars` file that was read with the inventory
    /// (see `VarsStage`), and so ranks with the inline variables.
    pub joins_inline: bool,
}

/// Whose variables a layer holds, in the tiers that hold those of several groups or roles.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Owner {
    /// The tier has no groups and no roles.
    Tier,
    Group(GroupId),
    Role(Text),
    /// The `vars` of the entry or the import that names this role.
    RoleEntry(Text),
}

impl LayerPosition {
    pub fn new(tier: Tier, owner: Owner) -> Self {
        Self { tier, owner, source_number: 0, joins_inline: false }
    }

    /// Returns the position of a layer in a tier that has no groups and no roles.
    pub fn of(tier: Tier) -> Self {
        Self::new(tier, Owner::Tier)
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
            (Owner::Role(role), tier) if tier.is_role_defaults() => {
                format!("role {role} defaults").into()
            }
            (Owner::Role(role), Tier::RoleParameters | Tier::IncludeParameters) => {
                format!("role {role} parameters").into()
            }
            (Owner::RoleEntry(role), _) => format!("vars given to the role {role}").into(),
            (Owner::Role(role), _) => format!("role {role} vars").into(),
            (Owner::Tier, _) if self.is_inline() => "host".into(),
            (Owner::Tier, tier) if tier.is_of_host() => "host_vars".into(),
            (Owner::Tier, tier) => tier.noun().into(),
        }
    }

    /// Names the layer's entry among the groups of a host: a group, the host itself or a tier.
    pub fn node_group_name(&self, inventory: &Inventory, node: NodeId) -> Text {
        if let Owner::Group(group) = self.owner {
            return inventory.group(group).name.clone();
        }
        let (name, kind) = if self.tier.is_of_host() {
            (inventory.host_name(node).clone(), "host")
        } else {
            (self.tier.noun().into(), "no group")
        };
        // The names must differ even if a group is called the same.
        if inventory.group_id(&name).is_some() { format!("{name} ({kind})").into() } else { name }
    }
}

/// Says why the first layer beats the second. The `rank` of each layer indexes `positions`.
pub fn why(
    inventory: &Inventory,
    positions: &[LayerPosition],
    stronger: &Layer,
    weaker: &Layer,
) -> String {
    let strong = &positions[stronger.rank];
    let weak = &positions[weaker.rank];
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
        (Owner::RoleEntry(strong), Owner::Role(weak)) if strong == weak => {
            "the vars given to a role beat those in its vars directory".to_owned()
        }
        (
            Owner::Role(own) | Owner::RoleEntry(own),
            Owner::Role(other) | Owner::RoleEntry(other),
        ) if own != other && !strong.tier.is_of_play() => {
            format!("the role nearer to the task wins: {own} is nearer than {other}")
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

fn between_tiers(strong: &LayerPosition, weak: &LayerPosition) -> String {
    let is_one_kind = strong.tier.noun() == weak.tier.noun();
    let reason = match (&strong.owner, &weak.owner) {
        _ if strong.tier == Tier::ExtraVars => "extra vars beat everything",
        _ if strong.tier == Tier::OwnRoleDefaults => {
            "a task gets its own role's defaults over those of the play's other roles"
        }
        _ if weak.tier.is_role_defaults() => "role defaults lose to everything",
        _ if strong.tier == Tier::OwnRoleVars && is_one_kind => {
            "a task gets its own role's vars over those of the play's other roles"
        }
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
    let strong = inventory.group(strong_id);
    let weak = inventory.group(weak_id);
    let winner = &strong.name;
    let loser = &weak.name;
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
        Tier::BlockVars => "the vars of the inner block or import win",
        Tier::IncludeVars | Tier::SetFact => "what was set later wins",
        Tier::IncludeParameters => "the parameters of the inner include win",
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
