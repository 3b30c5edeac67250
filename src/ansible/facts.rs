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

pub struct Facts {
    pub directory: Option<VarsDir>,
    pub assumptions: Assumptions,
}

impl Facts {
    pub fn open(files: &Snapshot, options: &Options) -> Result<Self> {
        let path = options.one("facts-dir").map(|typed| files.relative(expand_path(typed, options)));
        if let Some(path) = path.as_ref().filter(|path| !files.is_dir(path)) {
            return Err(Diagnostic::new(format!("--facts-dir: there is no directory {}", path.display())));
        }
        let directory = path.map(|path| VarsDir::new(path, &[".json", ".yaml", ".yml", ""]));
        Ok(Self { directory, assumptions: Assumptions::read(options)? })
    }

    /// A host's facts as `setup` prints them, weakest first. Their text is never rendered.
    pub fn of(&self, host: &str, loader: &Loader) -> Result<Vec<VarsFile>> {
        let assumed = Some(self.assumptions.of(host).facts).filter(|facts| !facts.is_empty());
        let assumed = assumed.and_then(|facts| Some(VarsFile::new(facts.first()?.1.origin.source, facts.into())));
        let found = self.directory.as_ref().map(|directory| directory.load(host, loader)).transpose()?;
        let files = assumed.into_iter().chain(found.into_iter().flat_map(|found| found.files));
        let unwrapped = |data: &Arc<Map>| {
            let facts = data.get("ansible_facts").and_then(Value::as_map).unwrap_or(data);
            facts.iter().map(|(name, value)| (name.clone(), loader.noticed(distrust(value)))).collect()
        };
        Ok(files.map(|file| file.changed(unwrapped)).collect())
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
            let empty = Map::from_iter([("ansible_local".into(), Value::map(Map::default(), Origin::BUILT_IN))]);
            VarsFile::new(Source::BUILT_IN, empty.into())
        });
        let files = self.facts.of(self.inventory.nodes.name(node), &self.loader)?;
        Ok(no_local_facts.into_iter().chain(files.into_iter().map(|file| file.changed(variables))).collect())
    }
}

fn is_withheld(name: &str) -> bool {
    let Some(name) = name.strip_prefix("ansible_") else { return name.starts_with("_ansible_") };
    let is_device = name.ends_with("_bridge") || name.ends_with("_gwbridge");
    let is_of_connection = CONNECTION_PREFIXES.iter().any(|prefix| name.starts_with(prefix)) && !is_device;
    !name.starts_with("ssh_host_key_")
        && (is_of_connection
            || CONNECTION_NAMES.split(' ').any(|known| known == name)
            || name.ends_with("_interpreter"))
}
