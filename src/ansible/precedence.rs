//! Ansible's order of precedence, as its manual lists it under "Understanding variable precedence".
//! `variables/tiers.rs` says what each tier holds.

/// The levels of precedence, weakest first. Within a tier, later sources, deeper groups and later
/// files win. Variables are "inline" if they are written in an inventory source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tier {
    /// The `defaults` of the play's roles.
    RoleDefaults,
    /// The `defaults` of the task's own role, its dependencies and the roles that led to it.
    OwnRoleDefaults,
    /// The inline variables of the group `all`.
    InlineAll,
    /// The inline variables of the host's other groups.
    InlineGroups,
    /// `group_vars/all` beside the inventory sources.
    AllBesideInventory,
    /// `group_vars/all` beside the playbook.
    AllBesidePlaybook,
    /// The other `group_vars` beside the inventory sources.
    GroupsBesideInventory,
    /// The other `group_vars` beside the playbook.
    GroupsBesidePlaybook,
    /// The host's own inline variables.
    InlineHost,
    /// `host_vars` beside the inventory sources.
    HostBesideInventory,
    /// `host_vars` beside the playbook.
    HostBesidePlaybook,
    /// The facts that Ansible also makes variables of.
    Facts,
    /// The play's `vars`.
    PlayVars,
    /// The answers to the play's `vars_prompt`.
    Prompts,
    /// The play's `vars_files`.
    VarsFiles,
    /// The `vars` of the play's roles.
    RoleVars,
    /// The `vars` of the task's own role and the roles around it, and of the entries that name them.
    OwnRoleVars,
    /// The `vars` of the blocks and imports around the task.
    BlockVars,
    /// The task's own `vars`.
    TaskVars,
    /// What `include_vars` has loaded.
    IncludeVars,
    /// What `set_fact` and `register` have set.
    SetFact,
    /// The parameters of the task's role, and of the roles that led to it.
    RoleParameters,
    /// The `vars` and the loop variables of the includes around the task.
    IncludeParameters,
    /// `-e`.
    ExtraVars,
    /// The variables of the task's own loop.
    LoopVars,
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

    /// The tiers above those of groups that a whole play has, weakest first. They may differ from
    /// host to host.
    pub const ABOVE_GROUPS: [Self; 8] = [
        Self::InlineHost,
        Self::HostBesideInventory,
        Self::HostBesidePlaybook,
        Self::Facts,
        Self::PlayVars,
        Self::VarsFiles,
        Self::RoleVars,
        Self::ExtraVars,
    ];

    /// Returns the tier that the setting `precedence` calls by this name.
    pub fn named(name: &str) -> Option<Self> {
        Self::OF_GROUPS.iter().find(|(known, _)| *known == name).map(|(_, tier)| *tier)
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

    /// Whether a play or its roles fill the tier.
    pub fn is_of_play(self) -> bool {
        matches!(self, Self::RoleDefaults | Self::PlayVars | Self::VarsFiles | Self::RoleVars)
    }

    pub fn is_role_defaults(self) -> bool {
        matches!(self, Self::RoleDefaults | Self::OwnRoleDefaults)
    }

    /// Whether the tier holds variables that are written for one host.
    pub fn is_of_host(self) -> bool {
        (Self::InlineHost..=Self::HostBesidePlaybook).contains(&self)
    }

    /// Says what the tier holds, in the plural.
    pub fn noun(self) -> &'static str {
        match self {
            Self::RoleDefaults | Self::OwnRoleDefaults => "role defaults",
            Self::InlineHost | Self::HostBesideInventory | Self::HostBesidePlaybook => {
                "host variables"
            }
            Self::Facts => "facts",
            Self::PlayVars => "play vars",
            Self::VarsFiles => "vars_files",
            Self::Prompts => "answers to vars_prompt",
            Self::RoleVars | Self::OwnRoleVars => "role vars",
            Self::BlockVars => "block vars",
            Self::TaskVars => "task vars",
            Self::IncludeVars => "include_vars",
            Self::SetFact => "set_fact and register",
            Self::RoleParameters => "role parameters",
            Self::IncludeParameters => "include parameters",
            Self::LoopVars => "loop variables",
            Self::ExtraVars => "extra vars",
            _ => "group variables",
        }
    }
}
