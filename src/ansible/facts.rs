//! Facts: those of `--facts-dir`, over those that `.whowins.toml` and `--distribution` assume.

use std::sync::Arc;

use super::dialect::mark_unsafe;
use super::distributions;
use super::loader::{Loader, VarsFile};
use super::options::AnsibleOptions;
use super::vars_dir::VarsDir;
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::Assumptions;
use crate::project::Snapshot;
use crate::value::{Map, Value};

/// A host must not be able to say how it is reached, so Ansible makes no variables of these facts.
#[rustfmt::skip]
const CONNECTION_NAMES: &[&str] = &[
    "become", "connection", "connection_user", "docker_extra_args", "facts", "host",
    "module_compression", "network_os", "password", "pipelining", "playbook_python", "port",
    "private_key_file", "scp_extra_args", "sftp_extra_args", "shell_executable", "shell_type",
    "timeout", "user",
];
const CONNECTION_PREFIXES: [&str; 5] = ["become_", "local_", "psrp_", "ssh_", "winrm_"];

/// Names that look like facts, but that Ansible itself or a connection or become plugin reads or
/// sets.
#[rustfmt::skip]
const OTHER_NAMES: &[&str] = &[
    "async_dir", "async_path", "collection_name", "command_timeout", "common_remote_group",
    "connect_timeout", "executable", "failed_result", "failed_task", "group_priority",
    "host_key_checking", "index_var", "loop", "loop_var", "managed", "parent_role_names",
    "parent_role_paths", "pass", "private_key", "private_key_passphrase", "remote_tmp", "role_name",
    "search_path", "system_tmpdirs",
];
#[rustfmt::skip]
const OTHER_PREFIXES: &[&str] = &[
    "aws_ssm_", "doas_", "docker_", "httpapi_", "kubectl_", "libssh_", "netconf_", "network_cli_",
    "paramiko_", "persistent_", "podman_", "runas_", "su_", "sudo", "terminal_",
];

/// The variables that gathering sets besides those that start with `ansible_`.
const UNPREFIXED_FACTS: [&str; 3] =
    ["discovered_interpreter_python", "gather_subset", "module_setup"];

/// The facts that `setup` reports on any Linux host, without `ansible_`. Each network interface
/// adds its name.
const USUAL_FACTS: &str = "\
    all_ipv4_addresses all_ipv6_addresses apparmor architecture bios_date bios_vendor \
    bios_version board_name board_serial chassis_serial cmdline date_time default_ipv4 \
    default_ipv6 device_links devices distribution distribution_major_version \
    distribution_release distribution_version dns domain effective_group_id effective_user_id env \
    fips form_factor fqdn hostname interfaces is_chroot kernel kernel_version lo loadavg local \
    locally_reachable_ips lsb lvm machine machine_id memfree_mb memory_mb memtotal_mb mounts \
    nodename os_family pkg_mgr processor processor_cores processor_count processor_vcpus \
    product_name product_serial product_uuid product_version python python_version selinux \
    service_mgr swaptotal_mb system system_capabilities system_vendor uptime_seconds user_dir \
    user_gid user_id user_shell user_uid userspace_architecture userspace_bits \
    virtualization_role virtualization_type";

/// The facts that are known here without gathering any.
pub struct Facts {
    directory: Option<VarsDir>,
    assumptions: Assumptions,
    /// Those of `--distribution`.
    usual: Option<VarsFile>,
}

impl Facts {
    pub fn open(files: &Snapshot, options: &AnsibleOptions) -> Result<Self> {
        let mut directory = None;
        if let Some(typed) = &options.facts_dir {
            let path = files.relative(options.expand_path(typed));
            if !files.is_dir(&path) {
                let message = format!("--facts-dir: there is no directory {}", path.display());
                return Err(Diagnostic::new(message));
            }
            directory = Some(VarsDir::new(path, &[".json", ".yaml", ".yml", ""]));
        }
        let usual = options.distribution.as_deref().and_then(distributions::facts_of);
        let usual = usual.map(|(source, facts)| VarsFile::new(source, facts.into()));
        Ok(Self { directory, assumptions: options.assumptions()?, usual })
    }

    pub fn directory(&self) -> Option<&VarsDir> {
        self.directory.as_ref()
    }

    pub fn assumptions(&self) -> &Assumptions {
        &self.assumptions
    }

    /// Returns the facts that `--distribution` assumes for a host, unless its own are supplied.
    pub fn usual_for(&self, host: &str, loader: &Loader) -> Option<&VarsFile> {
        self.usual.as_ref().filter(|_| !self.are_supplied(host, loader))
    }

    /// Returns a host's facts as `setup` prints them, weakest first. Their text is never rendered.
    pub fn of(&self, host: &str, loader: &Loader) -> Result<Vec<VarsFile>> {
        let mut files = Vec::from_iter(self.usual_for(host, loader).cloned());
        let assumed = self.assumptions.of(host).facts;
        if let Some((_, first)) = assumed.first() {
            files.push(VarsFile::new(first.origin.source, assumed.into()));
        }
        if let Some(directory) = &self.directory {
            files.extend(directory.load(host, loader)?.files);
        }
        // `setup --tree` wraps the facts in `ansible_facts`, and a fact cache does not.
        let unwrapped = |data: &Arc<Map>| {
            let facts = data.get("ansible_facts").and_then(Value::as_map).unwrap_or(data);
            facts
                .iter()
                .map(|(name, value)| (name.clone(), loader.scan_for_tags(mark_unsafe(value))))
                .collect()
        };
        Ok(files.into_iter().map(|file| file.map_data(unwrapped)).collect())
    }

    /// Whether a file has all of the host's facts, so that a fact which it lacks is undefined. For
    /// a host that it could not reach, `setup --tree` writes a file that says only that.
    pub fn are_supplied(&self, host: &str, loader: &Loader) -> bool {
        let Some(directory) = &self.directory else { return false };
        let Ok(found) = directory.load(host, loader) else { return false };
        let tells_of_failure = |data: &Map| {
            ["unreachable", "failed"]
                .iter()
                .any(|key| data.get(*key).and_then(Value::as_bool) == Some(true))
        };
        found.files.iter().filter_map(VarsFile::data).any(|data| !tells_of_failure(data))
    }
}

/// Whether gathering could make a variable of this name. Any name after `ansible_` could be that of
/// a network interface, so this rules out the names that are known not to be facts.
pub fn could_be_fact(name: &str) -> bool {
    let Some(rest) = name.strip_prefix("ansible_") else {
        return UNPREFIXED_FACTS.contains(&name)
            || name.starts_with("facter_")
            || name.starts_with("ohai_");
    };
    !is_withheld(name)
        && !OTHER_NAMES.contains(&rest)
        && !OTHER_PREFIXES.iter().any(|prefix| rest.starts_with(prefix))
}

/// Lists the variables that gathering makes on most hosts.
pub fn usual_facts() -> impl Iterator<Item = String> {
    USUAL_FACTS
        .split(' ')
        .map(|name| format!("ansible_{name}"))
        .chain(UNPREFIXED_FACTS.map(str::to_owned))
}

/// Whether Ansible refuses to make a variable of this fact, as its `clean_facts` does.
pub fn is_withheld(name: &str) -> bool {
    let Some(name) = name.strip_prefix("ansible_") else { return name.starts_with("_ansible_") };
    let is_device = name.ends_with("_bridge") || name.ends_with("_gwbridge");
    let is_of_connection =
        CONNECTION_PREFIXES.iter().any(|prefix| name.starts_with(prefix)) && !is_device;
    !name.starts_with("ssh_host_key_")
        && (is_of_connection || CONNECTION_NAMES.contains(&name) || name.ends_with("_interpreter"))
}
