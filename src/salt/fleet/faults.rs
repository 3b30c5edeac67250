//! The faults in one file that do not depend on the minion that reads it.

use std::path::Path;

use super::{SaltFleet, as_any_minion};
use crate::diagnostic::{Diagnostic, DiagnosticKind};
use crate::salt::compile::Sls;
use crate::salt::top::Top;

impl SaltFleet {
    pub(super) fn fault_of_top(&self, path: &Path) -> Option<Diagnostic> {
        let master = &self.master;
        let top = as_any_minion(master, |view| Top::read_quietly(view, &self.tree));
        let faults = top.map_or_else(|crash| vec![crash], |top| top.faults);
        let file = master.files.source(path);
        // What is undefined for a made-up id may be defined for the real ones.
        let is_general = |fault: &Diagnostic| {
            fault.kind != DiagnosticKind::Undefined || self.minions.nodes.is_empty()
        };
        faults.into_iter().find(|fault| {
            fault.is_failure()
                && is_general(fault)
                && fault.origin.is_some_and(|origin| origin.source == file)
        })
    }

    pub(super) fn fault_of_sls(&self, path: &Path) -> Option<Diagnostic> {
        let mut environments = self.tree.environments();
        let (environment, name) =
            environments.find_map(|environment| Some((environment, environment.name_of(path)?)))?;
        let template =
            environment.sls(&name.strip_suffix(".sls")?.replace('/', ".").into()).ok()?;
        // A top file, or a file that is imported, is not read as an SLS.
        if environment.has_consulted(template.file.source) || !template.fails_alike(&self.master) {
            return None;
        }
        let rendering =
            as_any_minion(&self.master, |view| template.render(view, environment, None, Sls::read));
        rendering.data.as_ref().err().filter(|cause| cause.is_failure()).cloned()
    }
}
