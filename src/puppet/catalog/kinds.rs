//! The resource types that are modelled: their attributes, and whether they refresh. Their
//! automatic edges are in `graph::automatic`.

use std::sync::LazyLock;

use foldhash::HashSet;

use crate::fleet::catalog::Nature;

#[derive(Debug, PartialEq, Eq)]
pub struct Kind {
    pub name: &'static str,
    pub namevar: &'static str,
    pub nature: Nature,
    pub home: Home,
    /// Separated by spaces.
    attributes: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Home {
    Puppet,
    Stdlib,
    /// A module, whose version on disk may have further attributes.
    Module,
}

/// The attributes that every resource takes, besides the relationships.
pub const METAPARAMETERS: [&str; 7] =
    ["noop", "schedule", "audit", "loglevel", "alias", "tag", "stage"];

/// Types in Ruby that come with Puppet's own packages, and so need no module.
pub const BUNDLED: [&str; 9] = [
    "augeas",
    "scheduled_task",
    "selboolean",
    "selmodule",
    "sshkey",
    "yumrepo",
    "zfs",
    "zone",
    "zpool",
];

pub fn named(name: &str) -> Option<&'static Kind> {
    KINDS.iter().find(|kind| kind.name.eq_ignore_ascii_case(name))
}

pub fn names() -> impl Iterator<Item = &'static str> {
    KINDS.iter().map(|kind| kind.name)
}

/// The namevar of a type in Ruby, as far as a look at its source tells.
pub fn namevar_in(source: &str) -> &str {
    let parameters = source
        .split("newparam")
        .skip(1)
        .map(|rest| rest.split("newproperty").next().unwrap_or(rest));
    let marks = ["isnamevar", "namevar: true", "namevar => true"];
    let marked = parameters.filter(|text| marks.iter().any(|mark| text.contains(mark)));
    let is_in_name = |letter: char| letter.is_ascii_alphanumeric() || letter == '_';
    let names: Vec<&str> = marked
        .filter_map(|text| text.split(|it| !is_in_name(it)).find(|it| !it.is_empty()))
        .collect();
    if let [only] = names.as_slice() { only } else { "name" }
}

impl Kind {
    pub fn attributes(&self) -> impl Iterator<Item = &'static str> {
        self.attributes.split(' ').chain(["name", self.namevar])
    }

    pub fn has_attribute(&self, name: &str) -> bool {
        static ALL: LazyLock<HashSet<(&str, &str)>> = LazyLock::new(|| {
            let of_kind = |kind: &'static Kind| kind.attributes().map(|name| (kind.name, name));
            KINDS.iter().flat_map(of_kind).collect()
        });
        ALL.contains(&(self.name, name))
    }

    const fn new(name: &'static str, home: Home, attributes: &'static str) -> Self {
        Self { name, namevar: "name", nature: Nature::Plain, home, attributes }
    }

    const fn named_by(self, namevar: &'static str) -> Self {
        Self { namevar, ..self }
    }

    const fn being(self, nature: Nature) -> Self {
        Self { nature, ..self }
    }
}

static KINDS: [Kind; 21] = [
    Kind::new(
        "file",
        Home::Puppet,
        "backup checksum checksum_value content ctime ensure force group ignore links max_files mode mtime owner \
         provider purge recurse recurselimit replace selinux_ignore_defaults selrange selrole seltype seluser \
         show_diff source source_permissions sourceselect staging_location target type validate_cmd \
         validate_replacement",
    )
    .named_by("path"),
    Kind::new(
        "package",
        Home::Puppet,
        "adminfile allow_virtual allowcdrom category command configfiles description enable_only ensure flavor \
         install_only install_options instance mark package_settings platform provider reinstall_on_refresh \
         responsefile root source status uninstall_options vendor",
    )
    .being(Nature::Refreshable),
    Kind::new(
        "service",
        Home::Puppet,
        "binary control enable ensure flags hasrestart hasstatus logonaccount logonpassword manifest path pattern \
         provider restart start status stop timeout",
    )
    .being(Nature::Refreshable),
    Kind::new(
        "exec",
        Home::Puppet,
        "creates cwd environment group logoutput onlyif path provider refresh refreshonly returns timeout tries \
         try_sleep umask unless user",
    )
    .named_by("command")
    .being(Nature::Refreshable),
    Kind::new(
        "user",
        Home::Puppet,
        "allowdupe attribute_membership attributes auth_membership auths comment ensure expiry forcelocal gid groups \
         home ia_load_module iterations key_membership keys loginclass managehome membership password \
         password_max_age password_min_age password_warn_days profile_membership profiles project provider \
         purge_ssh_keys role_membership roles salt shell system uid",
    ),
    Kind::new(
        "group",
        Home::Puppet,
        "allowdupe attribute_membership attributes auth_membership ensure forcelocal gid ia_load_module members \
         provider system",
    ),
    Kind::new("notify", Home::Puppet, "message withpath"),
    Kind::new("stage", Home::Puppet, "name").being(Nature::Container),
    Kind::new("schedule", Home::Puppet, "period periodmatch range repeat weekday"),
    Kind::new("tidy", Home::Puppet, "age backup matches max_files recurse rmdirs size type").named_by("path"),
    Kind::new("filebucket", Home::Puppet, "path port server"),
    Kind::new("resources", Home::Puppet, "purge unless_system_user unless_uid"),
    Kind::new("anchor", Home::Stdlib, "name").being(Nature::Refreshable),
    Kind::new(
        "file_line",
        Home::Stdlib,
        "after append_on_no_match encoding ensure line match match_for_absence multiple path provider replace \
         replace_all_matches_not_matching_line",
    ),
    Kind::new(
        "cron",
        Home::Module,
        "command ensure environment hour minute month monthday provider special target user weekday",
    ),
    Kind::new("host", Home::Module, "comment ensure host_aliases ip provider target"),
    Kind::new(
        "mount",
        Home::Module,
        "atboot blockdevice device dump ensure fstype options pass provider remounts target",
    )
    .being(Nature::SelfRefreshing),
    Kind::new("ssh_authorized_key", Home::Module, "drop_privileges ensure key options provider target type user"),
    Kind::new(
        "ini_setting",
        Home::Module,
        "ensure force_new_section_creation indent_char indent_width key_val_separator path provider refreshonly \
         section section_prefix section_suffix setting show_diff value",
    )
    .being(Nature::Refreshable),
    Kind::new(
        "concat_file",
        Home::Module,
        "backup create_empty_file ensure ensure_newline force format group mode order owner replace \
         selinux_ignore_defaults selrange selrole seltype seluser show_diff validate_cmd",
    )
    .named_by("path"),
    Kind::new("concat_fragment", Home::Module, "content order source target"),
];
