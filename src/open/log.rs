//! What the log says about opening a project. `crate::log` has the rule for what it may hold.

use std::path::Path;

use super::{Offer, Opened};
use crate::fleet::{Options, SourceState};
use crate::log;

/// Logs the project's root, the names of the options in force, and each way to open it.
pub(super) fn found(root: &Path, options: &Options, offers: &[Offer]) {
    if !log::is_on() {
        return;
    }
    let names: Vec<&str> = options.iter().map(|(name, _)| name).collect();
    tracing::info!(?root, options = ?names, "found a project");
    for offer in offers {
        // An offer's options name what was detected, and nothing that was typed.
        tracing::info!(system = offer.system.name(), options = ?offer.candidate.options, "offer");
    }
}

/// Logs the sources that rest on a default or a guess. Their details may quote facts, and stay out.
pub fn assumptions(opened: &Opened) {
    if !log::is_on() {
        return;
    }
    for source in opened.fleet.sources() {
        if let SourceState::Assumed { offer } = source.state {
            let place = source.origin.and_then(log::place);
            let settled_by = offer.map(|(option, _)| option);
            tracing::info!(source = source.name, place, settled_by, "assumed");
        }
    }
}
