//! Everything that asks the fleet, and so may take time. It runs on worker threads, reads only what
//! it was handed, and gives back plain data.

pub mod census;
pub mod detail;
mod excerpt;
pub mod findings;
pub mod inspect;
pub mod load;
pub mod select;
pub mod tally;

use std::sync::Arc;

use super::views::Listing;
use crate::fleet::{Cx, PatternError, Progress};

/// A kind of work. One job of each kind runs at a time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Slot {
    Load,
    Offers,
    Select,
    Inspect,
    Detail,
    View,
    Tally,
    Census,
    Check,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ticket {
    pub slot: Slot,
    pub number: u64,
}

pub struct Job {
    pub ticket: Ticket,
    pub progress: Arc<Progress>,
    pub work: Box<dyn FnOnce(&mut Cx) -> Answer + Send>,
}

pub enum Answer {
    Load(Box<load::Load>),
    Offers(Vec<load::Holding>),
    /// The list to show, if there is a new one, and what is wrong with the pattern.
    Select(Option<Arc<select::Targets>>, Option<PatternError>),
    Inspect(Arc<inspect::Inspection>),
    Detail(Box<detail::Detail>),
    View(&'static str, Box<Listing>),
    Census(Arc<census::Census>),
    Findings(Arc<findings::Findings>),
    Tally(crate::diagnostic::Result<tally::Tally>),
    Crashed(String),
}

impl Slot {
    /// It follows the cursor. Its answers take a moment, and a late one is better than none.
    pub fn is_quick(self) -> bool {
        matches!(self, Self::Select | Self::Inspect | Self::Detail)
    }

    /// It runs unasked, and nobody waits for it.
    pub fn is_unhurried(self) -> bool {
        self == Self::Census
    }

    /// It may resolve every node.
    pub fn spans_fleet(self) -> bool {
        !self.is_quick() && self != Self::Load
    }
}

impl Job {
    pub fn run(self) -> Answer {
        let _step = tracing::info_span!("job", kind = ?self.ticket.slot).entered();
        let mut cx = Cx::default();
        cx.progress = self.progress;
        (self.work)(&mut cx)
    }
}
