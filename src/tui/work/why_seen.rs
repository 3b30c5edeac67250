//! What Why says about keys as a role or a step sees them: in a role's fold, under a step, and on a
//! line of a file.

use std::sync::Arc;

use super::excerpt::SecretMask;
use super::load::LoadedProject;
use super::viewpoint::Viewpoint;
use super::why::{SeenKey, WhyContent};
use crate::fleet::Cx;
use crate::insight::explain::{Explanation, Outcome};
use crate::insight::readings::OtherView;
use crate::tui::look::{Line, Role, values};
use crate::value::{KeyPath, Origin, Text};

/// Of a line with more keys, the rest are only named with their winners.
const MOST_KEYS_EXPLAINED: usize = 6;
const WIDEST_VALUE: usize = 40;

impl WhyContent {
    /// Adds the entries for some keys of a node, as they are seen from a viewpoint.
    pub(super) fn explain_seen(
        &mut self,
        loaded: &Arc<LoadedProject>,
        node: &Text,
        viewpoint: &Viewpoint,
        keys: &[SeenKey],
        mask: &mut SecretMask,
    ) {
        let seen = viewpoint.open(loaded).unwrap_or_else(|_| loaded.clone());
        mask.learn_node(&seen, node);
        for (index, key) in keys.iter().enumerate() {
            let spelled = key.path.to_string();
            if keys.len() > 1 {
                self.add_remark(Line::default(), Line::of(&spelled, Role::Strong), None);
            }
            match key.winner {
                Some(winner) if index >= MOST_KEYS_EXPLAINED || !leads_to(&seen, node, key) => {
                    self.title = Line::plain("Why ").and(&spelled, Role::Strong);
                    let mark = values::mark(Outcome::Wins);
                    self.add_remark(mark, Line::of("set at", Role::Winner), Some(winner));
                }
                _ => self.explain_key(&seen, node, &key.path, None),
            }
        }
        // The places that were searched would push the line of the template out of sight.
        self.entries.retain(|entry| !entry.is_minor || keys.iter().all(|key| key.winner.is_none()));
        if keys.len() != 1 {
            self.title = Line::plain("Where this line comes from");
            self.value = None;
        }
    }

    /// Adds the line of a template that printed the subject.
    pub(super) fn add_printer(&mut self, loaded: &LoadedProject, at: Origin, mask: &SecretMask) {
        let excerpt = mask.excerpt(&loaded.project.files, at);
        let own = excerpt.and_then(|excerpt| {
            excerpt.lines.get(excerpt.origin.line as usize - excerpt.first).cloned()
        });
        let written = own.unwrap_or_default().to_string();
        let text = Line::muted("printed by ").and(written.trim(), Role::Text);
        self.add_remark(Line::muted("="), text, Some(at));
        // Right under the winner, it stays in sight however many definitions lose.
        if self.entries[0].definition.is_some() {
            self.entries[1..].rotate_right(1);
        }
    }

    /// Adds a line for each role or step that sees another value at `key`. Each view has the value of
    /// the whole top-level key.
    pub(super) fn add_other_views(&mut self, key: &KeyPath, views: &[OtherView]) {
        for view in views {
            let steps = &key.steps()[1..];
            let seen = steps.iter().fold(view.value.clone(), |value, step| value?.step(step));
            if seen == self.value {
                continue;
            }
            let value = values::optional(seen.as_ref(), self.secrets, WIDEST_VALUE);
            let text = Line::plain(&view.scope).and(" sees ", Role::Muted).then(value);
            let at = seen.map_or(view.step.at, |value| value.origin);
            self.add_remark(Line::of("≠", Role::Warning), text, Some(at));
        }
    }
}

/// Whether this opening explains the key with the winner that it is known to have. It may not: a
/// loop's later item or a template's own variable can have given the value.
fn leads_to(seen: &LoadedProject, node: &str, key: &SeenKey) -> bool {
    let Some(node) = seen.fleet().nodes().id(node) else { return false };
    let asked = Explanation::ask(seen.fleet(), node, &key.path.to_string(), &mut Cx::default());
    asked.is_ok_and(|explanation| {
        let own = explanation.value.as_ref().map(|value| value.origin);
        explanation.winners().chain(own).any(|winner| Some(winner) == key.winner)
    })
}
