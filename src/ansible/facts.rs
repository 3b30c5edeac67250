//! Facts: those of `--facts-dir`, over those that `.whowins.toml` assumes.

use std::sync::Arc;

use super::config::expand_path;
use super::dialect::distrust;
use super::fleet::AnsibleFleet;
use super::loader::{Loader, VarsFile};
use super::vars_dir::VarsDir;
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::{Assumptions, NodeId, Options};
use crate::project::Snapshot;
use crate::value::{Map, Origin, Source, Value};

/// A host must not be able to say how it is reached, so Ansible makes no variables of these facts.
const CONNECTION_NAMES: &str = "become connection connection_user docker_extra_args facts host module_compression \
    network_os password pipelining playbook_python port private_key_file scp_extra_args sftp_extra_args \
    shell_executable shell_type timeout user";
const CONNECTION_PREFIXES: [&str; 5] = ["become_", "local_", "psrp_", "ssh_", "winrm_"];

/// Names that look like facts, but that Ansible itself or a connection or become plugin reads or sets.
const OTHER_NAMES: &str = "async_dir async_path collection_name command_timeout common_remote_group connect_timeout \
    executable failed_result failed_task group_priority host_key_checking index_var loop loop_var managed \
    parent_role_names parent_role_paths pass private_key private_key_passphrase remote_tmp role_name search_path \
    system_tmpdirs";
const OTHER_PREFIXES: &str = "aws_ssm_ doas_ docker_ httpapi_ kubectl_ libssh_ netconf_ network_cli_ paramiko_ \
    persistent_ podman_ runas_ su_ sudo terminal_";

/// What gathering sets besides the names that start with `ansible_`.
const UNPREFIXED_FACTS: [&str; 3] =
    ["discovered_interpreter_python", "gather_subset", "module_setup"];

/// What `setup` reports on any Linux host, without `ansible_`. Each network interface adds its name.
const USUAL_FACTS: &str = "all_ipv4_addresses all_ipv6_addresses apparmor architecture bios_date bios_vendor \
    bios_version board_name board_serial chassis_serial cmdline date_time default_ipv4 default_ipv6 device_links \
    devices distribution distribution_major_version distribution_release distribution_version dns domain \
    effective_group_id effective_user_id env fips form_factor fqdn hostname interfaces is_chroot kernel \
    kernel_version lo loadavg local locally_reachable_ips lsb lvm machine machine_id memfree_mb memory_mb memtotal_mb \
    mounts nodename os_family pkg_mgr processor processor_cores processor_count processor_vcpus product_name \
    product_serial product_uuid product_version python python_version selinux service_mgr swaptotal_mb system \
    system_capabilities system_vendor uptime_seconds user_dir user_gid user_id user_shell user_uid \
    userspace_architecture userspace_bits virtualization_role virtualization_type";

pub struct Facts {
    pub directory: Option<VarsDir>,
    pub assumptions: Assumptions,
}

impl Facts {
    pub fn open(files: &Snapshot, options: &Options) -> Result<Self> {
        let path =
            options.one("facts-dir").map(|typed| files.relative(expand_path(typed, options)));
        if let Some(path) = path.as_ref().filter(|path| !files.is_dir(path)) {
            return Err(Diagnostic::new(format!(
                "--facts-dir: there is no directory {}",
                path.display()
            )));
        }
        let directory = path.map(|path| VarsDir::new(path, &[".json", ".yaml", ".yml", ""]));
        Ok(Self { directory, assumptions: Assumptions::read(options)? })
    }

    /// A host's facts as `setup` prints them, weakest first. Their text is never rendered.
    pub fn of(&self, host: &str, loader: &Loader) -> Result<Vec<VarsFile>> {
        let assumed = Some(self.assumptions.of(host).facts).filter(|facts| !facts.is_empty());
        let assumed = assumed
            .and_then(|facts| Some(VarsFile::new(facts.first()?.1.origin.source, facts.into())));
        let found =
            self.directory.as_ref().map(|directory| directory.load(host, loader)).transpose()?;
        let files = assumed.into_iter().chain(found.into_iter().flat_map(|found| found.files));
        let unwrapped = |data: &Arc<Map>| {
            let facts = data.get("ansible_facts").and_then(Value::as_map).unwrap_or(data);
            facts
                .iter()
                .map(|(name, value)| (name.clone(), loader.noticed(distrust(value))))
                .collect()
        };
        Ok(files.map(|file| file.changed(unwrapped)).collect())
    }

    /// Whether a file has all of the host's facts, so that one which it lacks is undefined. For a
    /// host that it could not reach, `setup --tree` writes a file that says only that.
    pub fn are_supplied(&self, host: &str, loader: &Loader) -> bool {
        let Some(Ok(found)) = self.directory.as_ref().map(|directory| directory.load(host, loader))
        else {
            return false;
        };
        let tells_of_failure = |data: &Map| {
            ["unreachable", "failed"]
                .iter()
                .any(|key| data.get(*key).and_then(Value::as_bool) == Some(true))
        };
        found.files.iter().filter_map(VarsFile::data).any(|data| !tells_of_failure(data))
    }
}

impl AnsibleFleet {
    /// The facts that are variables too, weakest first.
    pub fn fact_variables(&self, node: NodeId) -> Result<Vec<VarsFile>> {
        let injects = self.config.injects_facts;
        let is_variable = |name: &str| name == "ansible_local" || (injects && !is_withheld(name));
        let variables = |facts: &Arc<Map>| {
            let kept = facts.iter().filter(|(name, _)| is_variable(&name.text()));
            kept.map(|(name, value)| (name.clone(), value.clone())).collect()
        };
        let no_local_facts = (!injects).then(|| {
            let empty = Map::from_iter([(
                "ansible_local".into(),
                Value::map(Map::default(), Origin::BUILT_IN),
            )]);
            VarsFile::new(Source::BUILT_IN, empty.into())
        });
        let files = self.facts.of(self.inventory.nodes.name(node), &self.loader)?;
        Ok(no_local_facts
            .into_iter()
            .chain(files.into_iter().map(|file| file.changed(variables)))
            .collect())
    }
}

/// Whether gathering could make a variable of this name. Any name after `ansible_` could be that of
/// a network interface, so this goes by what is known to be none.
pub fn could_be_fact(name: &str) -> bool {
    let Some(rest) = name.strip_prefix("ansible_") else {
        return UNPREFIXED_FACTS.contains(&name)
            || name.starts_with("facter_")
            || name.starts_with("ohai_");
    };
    !is_withheld(name)
        && !OTHER_NAMES.split(' ').any(|known| known == rest)
        && !OTHER_PREFIXES.split(' ').any(|prefix| rest.starts_with(prefix))
}

/// The variables that gathering makes on most hosts.
pub fn usual_facts() -> impl Iterator<Item = String> {
    USUAL_FACTS
        .split(' ')
        .map(|name| format!("ansible_{name}"))
        .chain(UNPREFIXED_FACTS.map(str::to_owned))
}

fn is_withheld(name: &str) -> bool {
    let Some(name) = name.strip_prefix("ansible_") else { return name.starts_with("_ansible_") };
    let is_device = name.ends_with("_bridge") || name.ends_with("_gwbridge");
    let is_of_connection =
        CONNECTION_PREFIXES.iter().any(|prefix| name.starts_with(prefix)) && !is_device;
    !name.starts_with("ssh_host_key_")
        && (is_of_connection
            || CONNECTION_NAMES.split(' ').any(|known| known == name)
            || name.ends_with("_interpreter"))
}
