//! The project as it is on disk, and the opening of it that the screen shows.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use crate::diagnostic::Diagnostic;
use crate::fleet::Options;
use crate::live::Watching;
use crate::open::{Offer, Project};
use crate::tui::views::changes::Baseline;
use crate::tui::work::change_count::{ChangeCount, Transition};
use crate::tui::work::findings::Findings;
use crate::tui::work::load::{LoadCause, LoadedProject, OfferSummary};
use crate::tui::work::problems::FleetProblems;

pub struct Session {
    /// The newest look at the disk, with the newest settings, whether or not it opens.
    pub project: Project,
    /// The last opening that was good.
    pub shown: Option<Arc<LoadedProject>>,
    /// The last save, reload or what-if.
    pub transition: Option<Transition>,
    /// What the transition changed across the fleet, once that is counted.
    pub change_count: Option<Arc<ChangeCount>>,
    /// The project with the files of its first opening.
    pub at_start: Option<Project>,
    pub baseline: Baseline,
    /// Why `shown` is stale, or missing.
    pub fault: Option<Diagnostic>,
    /// The paths at which `project` differs from `shown`.
    pub unshown_paths: BTreeSet<PathBuf>,
    /// The problems of all nodes. They are those of an earlier opening until the job is done again.
    pub fleet_problems: Arc<FleetProblems>,
    /// The findings of `check`, which lag behind in the same way.
    pub findings: Arc<Findings>,
    /// The ways to open the directory, if there are several; each with what it holds once that is known.
    pub offers: Vec<(Offer, Option<OfferSummary>)>,
    /// A hash that changes when `HEAD` moves, once Changes has compared with a revision.
    pub head: Option<u64>,
    /// How often `project` was replaced.
    pub project_version: u64,
    /// Why the newest load was started.
    pub load_cause: LoadCause,
    /// The options of the command line.
    pub typed_options: Options,
    /// The typed options with those of the chosen offer. The header shows how the settings differ
    /// from them.
    pub initial_options: Options,
    pub watching: Watching,
    /// The disk may have changed while a load was under way.
    pub must_look_again: bool,
    /// Some node that was open lacked something. This stays set, so that the panes keep their
    /// height.
    pub has_met_gaps: bool,
}

impl Session {
    pub fn new(mut project: Project, watching: Watching) -> Self {
        project.chosen.is_explored = true;
        Self {
            shown: None,
            transition: None,
            change_count: None,
            at_start: None,
            baseline: Baseline::default(),
            fault: None,
            unshown_paths: BTreeSet::new(),
            fleet_problems: Arc::default(),
            findings: Arc::default(),
            offers: Vec::new(),
            head: None,
            project_version: 0,
            load_cause: LoadCause::Start,
            typed_options: project.chosen.clone(),
            initial_options: project.chosen.clone(),
            watching,
            must_look_again: false,
            has_met_gaps: false,
            project,
        }
    }

    /// The values that a settings file gives an option, if one sets it.
    pub fn inherited(&self, option: &str) -> Option<&[String]> {
        self.shown
            .as_ref()
            .filter(|shown| shown.inherited.has(option))
            .map(|shown| shown.inherited.all(option))
    }

    /// The count in the header. It leaves out notes, which ask for no attention.
    pub fn problem_count(&self) -> usize {
        let faults = self
            .fleet_problems
            .problems
            .iter()
            .map(|problem| &problem.diagnostic)
            .chain(&self.fault);
        self.findings.serious + faults.filter(|fault| !self.findings.covers(fault)).count()
    }
}
