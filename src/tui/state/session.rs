//! The project as it is on disk, and the opening of it that the screen shows.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use crate::diagnostic::Diagnostic;
use crate::fleet::Options;
use crate::open::{Offer, Project};
use crate::tui::views::changes::Baseline;
use crate::tui::work::census::Census;
use crate::tui::work::findings::Findings;
use crate::tui::work::load::{Cause, Holding, Loaded};
use crate::tui::work::tally::{Tally, Transition};

pub struct Session {
    /// The newest look at the disk, with the newest settings, whether or not it opens.
    pub project: Project,
    /// The last opening that was good.
    pub shown: Option<Arc<Loaded>>,
    /// The last save, reload or what-if.
    pub transition: Option<Transition>,
    /// What that changed across the fleet, once it is counted.
    pub tally: Option<Arc<Tally>>,
    /// The files of the first opening.
    pub start: Option<Project>,
    pub baseline: Baseline,
    /// Why `shown` is stale, or missing.
    pub fault: Option<Diagnostic>,
    /// The paths at which `project` differs from `shown`.
    pub unshown: BTreeSet<PathBuf>,
    /// It may be that of an earlier opening, until the next one is done.
    pub census: Arc<Census>,
    /// So may these.
    pub findings: Arc<Findings>,
    /// The ways to open the directory, if there are several; each with what it holds once that is known.
    pub offers: Vec<(Offer, Option<Holding>)>,
    /// It changes when `HEAD` moves, once Changes has compared with a revision.
    pub head: Option<u64>,
    /// How often `project` was replaced.
    pub looks: u64,
    /// Why the newest load was started.
    pub loading: Cause,
    /// The options of the command line.
    pub typed: Options,
    /// Those, with the chosen offer's. The header shows how the settings differ from them.
    pub first: Options,
    pub watching: Watching,
    /// The disk stirred while a load was under way.
    pub must_look_again: bool,
    /// A node that was open lacked something. It stays set, so that the panes keep their height.
    pub has_met_gaps: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Watching {
    Live,
    Polling,
}

impl Session {
    pub fn new(mut project: Project, watching: Watching) -> Self {
        project.chosen.is_explored = true;
        let (
            shown,
            transition,
            tally,
            start,
            baseline,
            fault,
            unshown,
            census,
            offers,
            must_look_again,
        ) = Default::default();
        let (typed, first) = (project.chosen.clone(), project.chosen.clone());
        Self {
            project,
            shown,
            transition,
            tally,
            start,
            baseline,
            fault,
            unshown,
            census,
            findings: Arc::default(),
            offers,
            head: None,
            looks: 0,
            loading: Cause::Start,
            typed,
            first,
            watching,
            must_look_again,
            has_met_gaps: false,
        }
    }

    /// The values that a settings file gives an option, if one sets it.
    pub fn inherited(&self, option: &str) -> Option<&[String]> {
        self.shown
            .as_ref()
            .filter(|shown| shown.inherited.has(option))
            .map(|shown| shown.inherited.all(option))
    }

    /// Notes are clutter, and ask for no attention.
    pub fn problem_count(&self) -> usize {
        let faults =
            self.census.problems.iter().map(|problem| &problem.diagnostic).chain(&self.fault);
        self.findings.serious + faults.filter(|fault| !self.findings.tell_of(fault)).count()
    }
}
