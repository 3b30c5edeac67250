//! When Ansible reads `group_vars` and `host_vars`: `run_vars_plugins`, and the `stage` of the
//! plugin `host_group_vars`, which overrides it.

use super::raw::SettingSources;
use super::short_name;
use crate::diagnostic::Result;

/// A moment at which Ansible may read `group_vars` and `host_vars`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum VarsStage {
    /// Right after the sources are parsed. The files beside them then join the inline variables of
    /// their group or host, and those beside a playbook are not seen.
    Inventory,
    /// When a task needs a host's variables.
    Task,
    /// When `ansible-inventory` shows a host, and when `constructed` asks about one.
    Listing,
}

/// The stages at which `group_vars` and `host_vars` are read. There are none if their plugin is
/// off.
#[derive(Clone, Copy)]
pub struct VarsStages(&'static [VarsStage]);

impl VarsStages {
    pub(super) fn read(sources: &SettingSources, vars_plugins: &[String]) -> Result<Self> {
        use VarsStage::{Inventory, Listing, Task};
        let for_all_plugins =
            sources.in_defaults("run_vars_plugins", "RUN_VARS_PLUGINS").choice(&[
                ("demand", Self(&[Task, Listing])),
                ("start", Self(&[Inventory, Listing])),
            ])?;
        if !vars_plugins.iter().any(|name| short_name(name) == "host_group_vars") {
            return Ok(Self(&[]));
        }
        let own = sources.get(&[("vars_host_group_vars", "stage")], &["VARS_PLUGIN_STAGE"]);
        if own.origin().is_none() {
            return Ok(for_all_plugins.value);
        }
        let choices = [
            ("all", Self(&[Inventory, Task, Listing])),
            ("task", Self(&[Task])),
            ("inventory", Self(&[Inventory])),
        ];
        Ok(own.choice(&choices)?.value)
    }

    pub fn has(self, stage: VarsStage) -> bool {
        self.0.contains(&stage)
    }

    pub fn is_empty(self) -> bool {
        self.0.is_empty()
    }
}
