//! The pillar under the other values that a master's option may have, where the project's files
//! do not agree on one.

use std::sync::Arc;

use super::SaltFleet;
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::{Cx, NodeId};
use crate::python;
use crate::salt::options::SaltOptions;
use crate::value::{Map, Value};

/// The same project, opened with one option of the master set otherwise.
pub struct Rival {
    fleet: SaltFleet,
    /// The gap for an answer that this fleet gives differently.
    gap: Diagnostic,
}

impl SaltFleet {
    pub(super) fn open_rivals(&self, options: &SaltOptions) -> Result<Vec<Rival>> {
        let master = &self.master;
        let mut rivals = Vec::new();
        for option in master.managed.iter().filter(|option| option.settled().is_none()) {
            for value in &option.values {
                let name = option.name;
                let mut options = options.clone();
                options.supposed = Some((name, value.clone()));
                let fleet =
                    Self::open_alone(&master.files, &options, &master.outside, &mut Cx::default())?;
                let message = format!(
                    "the master may have {name}: {}, which would change this answer",
                    python::text(value)
                );
                let help = format!("set {name} under [salt] in .whowins.toml");
                let gap = Diagnostic::at(value.origin, message).with_help(help).cannot_know();
                rivals.push(Rival { fleet, gap });
            }
        }
        Ok(rivals)
    }

    /// Adds a gap for each rival under which the asked `part` of the minion's pillar differs.
    pub(super) fn doubt_by_rivals(
        &self,
        node: NodeId,
        part: impl Fn(&Arc<Map>) -> Option<Value>,
        cx: &mut Cx,
    ) {
        if self.rivals.is_empty() {
            return;
        }
        let answer_of = |fleet: &Self| {
            let node = fleet.minions.nodes.id(self.minions.nodes.name(node))?;
            part(&fleet.pillar(node, &mut Cx::default()).ok()?.part.data.whole())
        };
        let own = answer_of(self);
        for rival in self.rivals.iter().filter(|rival| answer_of(&rival.fleet) != own) {
            cx.gap(rival.gap.clone());
        }
    }
}
