//! Where an applied file stands in a minion's order, and why that beats another.

use std::sync::Arc;

use crate::salt::top::TopEntry;
use crate::value::Text;

#[derive(Clone)]
pub struct SlsPosition {
    pub environment: Text,
    pub target: Arc<TopEntry>,
    /// The SLS that the top file names, each that it includes on the way, and the file itself.
    pub chain: Vec<Text>,
}

impl SlsPosition {
    /// Why the file at this position is applied after the one at `weaker`, as a clause.
    pub fn why_it_beats(&self, weaker: &Self) -> String {
        let ours = &self.target;
        let theirs = &weaker.target;
        if self.environment != weaker.environment {
            return format!(
                "the environment {} is applied after {}",
                self.environment, weaker.environment
            );
        }
        if ours.order != theirs.order {
            let TopEntry { text, order, .. } = &**ours;
            return format!(
                "the target '{text}' has order {order}, and '{}' has {}",
                theirs.text, theirs.order
            );
        }
        if ours.text != theirs.text {
            return format!(
                "the target '{}' comes after '{}' in the top file ({})",
                ours.text, theirs.text, ours.origin
            );
        }
        let shared = self.chain.iter().zip(&weaker.chain).take_while(|(a, b)| a == b).count();
        match (self.chain[..shared].last(), self.chain.get(shared), weaker.chain.get(shared)) {
            (None, Some(later), Some(earlier)) => {
                format!("the target '{}' lists {later} after {earlier}", ours.text)
            }
            (Some(includer), Some(later), Some(earlier)) => {
                format!("{includer} includes {later} after {earlier}")
            }
            (Some(includer), None, Some(included)) => {
                format!("{includer} includes {included}, and a file's own keys beat its includes")
            }
            (Some(includer), Some(included), None) => {
                format!(
                    "{includer} includes {included}, and pillar_includes_override_sls lets an \
                    include win"
                )
            }
            _ => "it is applied again later".to_owned(),
        }
    }
}

/// The name of a target in the graph and among a minion's groups.
pub fn target_name(environment: &str, target: &TopEntry) -> Text {
    format!("top:{environment}:{}", target.text).into()
}
