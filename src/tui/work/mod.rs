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
use crate::fleet::PatternError;
use crate::live::{self, Pace};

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

pub type Job = live::Job<JobKind>;
pub type JobId = live::JobId<JobKind>;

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

impl live::JobKind for JobKind {
    type Answer = Answer;

    fn pace(self) -> Pace {
        match self {
            // These run unasked, so nobody waits for them.
            Self::FindProblems | Self::KeyUses => Pace::Unhurried,
            // These may resolve every node.
            Self::SummariseOffers | Self::ListView | Self::CountChanges | Self::Check => {
                Pace::Background(0)
            }
            _ => Pace::Prompt,
        }
    }

    fn follows_cursor(self) -> bool {
        matches!(self, Self::SelectNodes | Self::OpenNode | Self::Why)
    }

    fn crashed(message: String) -> Answer {
        Answer::Crashed(message)
    }
}
