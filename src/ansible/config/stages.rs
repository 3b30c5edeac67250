//! When Ansible reads `group_vars` and `host_vars`: `run_vars_plugins`, and the `stage` of the
//! plugin `host_group_vars`, which overrides it.

use super::built_in;
use super::raw::Raw;
use crate::diagnostic::Result;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Stage {
    /// Right after the sources are parsed. The files beside them then join the inline variables of
    /// their group or host, and those beside a playbook are not seen.
    Inventory,
    /// When a task needs a host's variables.
    Task,
    /// When `ansible-inventory` shows a host, and when `constructed` asks about one.
    #[default]
    Listing,
}

/// The stages at which the files are read.
#[derive(Clone, Copy)]
pub struct Stages(&'static [Stage]);

impl Stages {
    pub(super) fn of(raw: &Raw, enabled: &[String]) -> Result<Self> {
        use Stage::{Inventory, Listing, Task};
        let for_all_plugins = raw.default("run_vars_plugins", "RUN_VARS_PLUGINS").choice(&[
            ("demand", Self(&[Task, Listing])),
            ("start", Self(&[Inventory, Listing])),
        ])?;
        if !enabled.iter().any(|name| built_in(name) == "host_group_vars") {
            return Ok(Self(&[]));
        }
        let own = raw.get(&[("vars_host_group_vars", "stage")], &["VARS_PLUGIN_STAGE"]);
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

    pub fn has(self, stage: Stage) -> bool {
        self.0.contains(&stage)
    }

    pub fn is_empty(self) -> bool {
        self.0.is_empty()
    }
}
