//! The versions of Puppet that can be followed, and the facts that the newer one's agents drop.

use crate::diagnostic::Diagnostic;
use crate::ruby;
use crate::value::{Map, Origin};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Version {
    #[default]
    Seven,
    /// Puppet 8 and OpenVox 8, which are strict by default.
    Eight,
}

impl Version {
    pub const NAMES: [&str; 2] = ["7", "8"];

    pub fn named(name: Option<&str>) -> Self {
        if name == Some("8") { Self::Eight } else { Self::Seven }
    }

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize]
    }

    /// The release whose answers these are, as `$clientversion` gives it.
    pub fn release(self) -> &'static str {
        match self {
            Self::Seven => "7.23.0",
            Self::Eight => "8.28.0",
        }
    }
}

/// The legacy facts that have a structured fact in their place, with the path of that.
const SUCCESSORS: [(&str, &str); 44] = [
    ("architecture", "os.architecture"),
    ("augeasversion", "augeas.version"),
    ("bios_release_date", "dmi.bios.release_date"),
    ("bios_vendor", "dmi.bios.vendor"),
    ("bios_version", "dmi.bios.version"),
    ("domain", "networking.domain"),
    ("fqdn", "networking.fqdn"),
    ("gid", "identity.group"),
    ("hardwareisa", "processors.isa"),
    ("hardwaremodel", "os.hardware"),
    ("hostname", "networking.hostname"),
    ("id", "identity.user"),
    ("ipaddress", "networking.ip"),
    ("ipaddress6", "networking.ip6"),
    ("lsbdistcodename", "os.distro.codename"),
    ("lsbdistdescription", "os.distro.description"),
    ("lsbdistid", "os.distro.id"),
    ("lsbdistrelease", "os.distro.release.full"),
    ("lsbmajdistrelease", "os.distro.release.major"),
    ("lsbminordistrelease", "os.distro.release.minor"),
    ("macaddress", "networking.mac"),
    ("manufacturer", "dmi.manufacturer"),
    ("memoryfree", "memory.system.available"),
    ("memorysize", "memory.system.total"),
    ("netmask", "networking.netmask"),
    ("netmask6", "networking.netmask6"),
    ("network", "networking.network"),
    ("network6", "networking.network6"),
    ("operatingsystem", "os.name"),
    ("operatingsystemmajrelease", "os.release.major"),
    ("operatingsystemrelease", "os.release.full"),
    ("osfamily", "os.family"),
    ("physicalprocessorcount", "processors.physicalcount"),
    ("processorcount", "processors.count"),
    ("productname", "dmi.product.name"),
    ("rubyplatform", "ruby.platform"),
    ("rubysitedir", "ruby.sitedir"),
    ("rubyversion", "ruby.version"),
    ("selinux", "os.selinux.enabled"),
    ("serialnumber", "dmi.product.serial_number"),
    ("swapsize", "memory.swap.total"),
    ("uptime", "system_uptime.uptime"),
    ("uptime_seconds", "system_uptime.seconds"),
    ("uuid", "dmi.product.uuid"),
];

/// The other legacy facts.
const OTHERS: &str = "blockdevices boardassettag boardmanufacturer boardproductname boardserialnumber \
    chassisassettag chassistype dhcp_servers interfaces lsbrelease memoryfree_mb memorysize_mb scope6 \
    selinux_config_mode selinux_config_policy selinux_current_mode selinux_enforced \
    selinux_policyversion sshdsakey sshecdsakey sshed25519key sshrsakey swapfree swapfree_mb \
    swapsize_mb system32 uptime_days uptime_hours windows_edition_id windows_installation_type \
    windows_product_name windows_release_id xendomains";

/// How the legacy facts start that exist once for each device.
const PREFIXES: &str = "blockdevice_ ipaddress6_ ipaddress_ macaddress_ macosx_ mtu_ netmask6_ \
    netmask_ network6_ scope6_ sshfp_";

/// Whether an agent of Puppet 8 leaves this fact out, unless `include_legacy_facts` is set.
pub fn is_legacy_fact(name: &str) -> bool {
    successor_of(name).is_some()
        || OTHERS.split(' ').any(|fact| fact == name)
        || PREFIXES.split(' ').any(|prefix| name.starts_with(prefix))
}

/// What `check` says of a line that reads this fact, if it is a legacy one.
pub fn legacy_fact_in_use(name: &str, at: Origin) -> Option<Diagnostic> {
    if !is_legacy_fact(name) {
        return None;
    }
    let help = match successor_of(name) {
        Some(path) => format!("use the fact {path}"),
        None => "use a structured fact".to_owned(),
    };
    let message = format!("{name} is a legacy fact, which the agents of Puppet 8 do not send");
    Some(Diagnostic::at(at, message).with_help(help))
}

/// The dotted path of the structured fact that stands for a legacy one.
fn successor_of(name: &str) -> Option<&'static str> {
    SUCCESSORS.iter().find(|(old, _)| *old == name).map(|(_, new)| *new)
}

/// Whether these facts come from an agent of Puppet 8 or later, and so are just what it sends.
pub fn are_from_new_agent(facts: &Map) -> bool {
    let version = ["clientversion", "puppetversion"].iter().find_map(|name| facts.get(*name));
    let major = version.and_then(|it| ruby::to_s(it).split('.').next()?.parse::<u32>().ok());
    major.is_some_and(|major| major >= 8)
}
