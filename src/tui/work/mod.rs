//! Everything that asks the fleet, and so may take time. It runs on worker threads, reads only what
//! it was handed, and gives back plain data.

pub mod change_count;
pub mod excerpt;
pub mod findings;
pub mod key_uses;
pub mod load;
pub mod next_step;
pub mod node_steps;
pub mod open_node;
pub mod problems;
pub mod select;
pub mod viewpoint;
pub mod why;
mod why_seen;

use std::sync::Arc;

use super::views::Listing;
use crate::fleet::{Cx, PatternError, Progress};

/// What a job does. Each kind has a thread of its own, and a new job cancels the last of its kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum JobKind {
    /// Opens the project.
    Load,
    /// Counts the nodes in each of the ways to open the directory.
    SummariseOffers,
    /// Finds the nodes that the pattern targets.
    SelectNodes,
    /// Resolves the node under the cursor.
    OpenNode,
    /// Finds what that node's roles and steps make of its data.
    NodeSteps,
    /// Explains the row under the cursor.
    Why,
    /// Finds the lines that read the key under the cursor.
    KeyUses,
    /// Lists the rows of a view other than Explore.
    ListView,
    /// Lists what stands beside the chosen row of such a view.
    ListDetail,
    /// Counts what the last save changed.
    CountChanges,
    /// Resolves every node, to find those that fail or lack something.
    FindProblems,
    /// Runs the rules of `check`.
    Check,
}

/// Comes back with a job's answer, so that the answer to an outdated job can be told apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct JobId {
    pub kind: JobKind,
    pub number: u64,
}

pub struct Job {
    pub id: JobId,
    /// Through this the screen follows the job, and cancels it.
    pub progress: Arc<Progress>,
    pub work: Work,
}

type Work = Box<dyn FnOnce(&mut Cx) -> Answer + Send>;

/// What a job gives. There is one variant for each `JobKind`.
pub enum Answer {
    Load(Box<load::LoadResult>),
    Offers(Vec<load::OfferSummary>),
    Select {
        /// The list to show, if there is a new one.
        targets: Option<Arc<select::Targets>>,
        error: Option<PatternError>,
    },
    OpenNode(Arc<open_node::OpenNode>),
    NodeSteps(Arc<node_steps::NodeSteps>),
    Why(Box<why::WhyContent>),
    KeyUses(Arc<key_uses::KeyUses>),
    Listing {
        view_key: &'static str,
        listing: Box<Listing>,
    },
    Detail(Box<Listing>),
    ChangeCount(crate::diagnostic::Result<change_count::ChangeCount>),
    FleetProblems(Arc<problems::FleetProblems>),
    Findings(Arc<findings::Findings>),
    /// The job panicked, with this message.
    Crashed(String),
}

impl JobKind {
    /// Whether it follows the cursor. Such answers take a moment, and a late one is better than none.
    pub fn follows_cursor(self) -> bool {
        matches!(self, Self::SelectNodes | Self::OpenNode | Self::Why)
    }

    /// Whether it runs unasked, so that nobody waits for it.
    pub fn is_unhurried(self) -> bool {
        matches!(self, Self::FindProblems | Self::KeyUses)
    }

    /// Whether it may resolve every node.
    pub fn spans_fleet(self) -> bool {
        !self.follows_cursor() && !matches!(self, Self::Load | Self::NodeSteps | Self::ListDetail)
    }
}

impl Job {
    pub fn run(self) -> Answer {
        let _step = tracing::info_span!("job", kind = ?self.id.kind).entered();
        let mut cx = Cx::default();
        cx.progress = self.progress;
        (self.work)(&mut cx)
    }
}
