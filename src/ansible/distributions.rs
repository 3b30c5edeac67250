//! The facts that `--distribution` assumes for hosts whose own are not supplied.

use crate::value::{Map, Source, Value};

/// The values of `--distribution`, in the order of `RELEASES`.
pub const NAMES: [&str; 12] = [
    "debian11",
    "debian12",
    "debian13",
    "ubuntu22.04",
    "ubuntu24.04",
    "rhel8",
    "rhel9",
    "rhel10",
    "rocky9",
    "alma9",
    "fedora42",
    "amazon2023",
];

/// For each name: `distribution`, `os_family`, `distribution_major_version`, `distribution_version`
/// and `distribution_release`. One that differs between the hosts of a release is empty.
const RELEASES: [[&str; 5]; 12] = [
    ["Debian", "Debian", "11", "", "bullseye"],
    ["Debian", "Debian", "12", "", "bookworm"],
    ["Debian", "Debian", "13", "", "trixie"],
    ["Ubuntu", "Debian", "22", "22.04", "jammy"],
    ["Ubuntu", "Debian", "24", "24.04", "noble"],
    ["RedHat", "RedHat", "8", "", "Ootpa"],
    ["RedHat", "RedHat", "9", "", "Plow"],
    ["RedHat", "RedHat", "10", "", "Coughlan"],
    ["Rocky", "RedHat", "9", "", "Blue Onyx"],
    ["AlmaLinux", "RedHat", "9", "", ""],
    ["Fedora", "RedHat", "42", "42", ""],
    ["Amazon", "RedHat", "2023", "2023", ""],
];

/// Returns the facts that every host of a distribution has, with the source that they are shown as.
pub fn facts_of(name: &str) -> Option<(Source, Map)> {
    let position = NAMES.iter().position(|known| *known == name)?;
    let [distribution, family, major_version, version, release] = RELEASES[position];
    let package_manager = match distribution {
        "Fedora" => "dnf5",
        _ if family == "Debian" => "apt",
        _ => "dnf",
    };
    let facts = [
        ("ansible_distribution", distribution),
        ("ansible_distribution_major_version", major_version),
        ("ansible_distribution_release", release),
        ("ansible_distribution_version", version),
        ("ansible_os_family", family),
        ("ansible_pkg_mgr", package_manager),
        ("ansible_service_mgr", "systemd"),
        ("ansible_system", "Linux"),
    ];
    let source = Source::named(&format!("--distribution {name}"));
    let known = facts.into_iter().filter(|(_, text)| !text.is_empty());
    Some((
        source,
        known.map(|(fact, text)| (fact.into(), Value::text(text, source.whole()))).collect(),
    ))
}
