//! The views other than Explore. Each is a function from `ViewInputs` to a `Listing`, run on a worker; the
//! list's keys, folds, search, drawing and the Why pane under it are shared. A new view costs a file
//! and a line in `VIEWS`.

pub mod changes;
pub mod compare;
mod file_changes;
mod file_text;
mod files;
pub mod fleet;
mod gaps;
mod place;
pub mod problems;
mod resources;
pub mod sources;
mod steps;
pub mod tree;
pub mod uses;

use std::hash::Hash;
use std::sync::Arc;

use super::keys::Action;
use super::look::{Line, Role, table, values};
use super::state::Command;
use super::work::change_count::Transition;
use super::work::findings::Findings;
use super::work::load::LoadedProject;
use super::work::problems::FleetProblems;
use super::work::select::Targets;
use super::work::why::Subject;
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::steps::{FileQuestion, NodeFile};
use crate::fleet::{Cx, Fleet, NodeId, PatternError};
use crate::open::Project;
use crate::value::{KeyPath, Origin, Secrets, Text};

/// The views, in the order of the header and the help. Of those with one key, a fleet has the first
/// that exists for it.
pub static VIEWS: &[&View] = &[
    &fleet::FLEET,
    &compare::COMPARE,
    &changes::CHANGES,
    &problems::PROBLEMS,
    &sources::SOURCES,
    &steps::STEPS,
    &resources::RESOURCES,
    &files::FILES,
    &place::PLACE,
    &uses::USES,
];

/// A value in a cell is cut to this width. Why has the whole value.
const WIDEST_VALUE: usize = 60;
const NO_KEY: &str = "This is about one key: put the cursor on it in Explore.";

const NO_NODE: &str = "This is about one node: put the cursor on it in Explore.";

/// Lists what stands beside the row with this id.
type Detail = fn(&ViewInputs, &str, &mut Cx) -> Result<Listing>;

pub struct View {
    /// The key that opens it. With a digit, it has a tab in the header.
    pub key: &'static str,
    pub name: &'static str,
    pub help: &'static str,
    /// Whether this fleet has the capability that it needs.
    pub exists: fn(&dyn Fleet) -> bool,
    pub list: fn(&ViewInputs, &mut Cx) -> Result<Listing>,
    /// A second list beside the first, which follows its cursor.
    pub detail: Option<Detail>,
    pub has_why: bool,
    /// It is listed again when every node has been looked at. Only such a view gets the problems,
    /// the findings and the fault among its inputs.
    pub follows_problems: bool,
    /// In this view the pattern box holds a query on its rows, and not a pattern of nodes.
    pub takes_query: bool,
    /// A key that matters in this view only, and its word in the hint line.
    pub hint: Option<(Action, &'static str)>,
}

/// All that a view may depend on. It is listed again whenever any of it changes.
#[derive(Clone)]
pub struct ViewInputs {
    pub loaded: Arc<LoadedProject>,
    /// What the pattern targets.
    pub targets: Arc<Targets>,
    /// The node and the key under Explore's cursors.
    pub node: Option<Text>,
    pub key: Option<KeyPath>,
    pub marked: Option<Text>,
    pub query: String,
    pub baseline: changes::Baseline,
    /// A hash that changes when `HEAD` moves.
    pub head: Option<u64>,
    pub transition: Option<Transition>,
    /// The files as they were when the explorer opened.
    pub at_start: Option<Project>,
    pub fleet_problems: Arc<FleetProblems>,
    pub findings: Arc<Findings>,
    pub fault: Option<Diagnostic>,
    pub secrets: Secrets,
}

#[derive(Default)]
pub struct Listing {
    pub title: Line,
    /// A count, or the like, at the right of the title.
    pub summary: Line,
    /// Words above the rows, and all there is to see if there are none.
    pub intro: Vec<Line>,
    /// The headings of the columns, if they have any.
    pub headings: Vec<Line>,
    pub items: Vec<Item>,
    /// The command that prints the same answer.
    pub command: Option<String>,
    /// The width that each column would like. `listing` fills it in.
    pub columns: Vec<usize>,
    pub query_status: QueryStatus,
}

/// What the pattern box shows beside a query.
#[derive(Default)]
pub struct QueryStatus {
    pub example: String,
    pub count: Line,
    /// What is wrong with the query. Meanwhile all rows are listed.
    pub error: Option<PatternError>,
}

/// A row. The deeper items that follow it are its children, and fold under it.
#[derive(Default)]
pub struct Item {
    /// The name by which the cursor and the folds find the row again after a reload.
    pub id: String,
    pub depth: usize,
    /// The row's cells. A single cell spans all columns.
    pub cells: Vec<Line>,
    /// The nodes that unfold under the row.
    pub members: Vec<Text>,
    pub starts_unfolded: bool,
    /// The last save changed the row, so it lights up.
    pub is_changed: bool,
    /// What the Why pane explains while the cursor is on the row.
    pub subject: Subject,
    /// What `e` edits.
    pub origin: Option<Origin>,
    /// What `Enter` does, if not to explore the subject's key or else to edit `origin`.
    pub command: Option<Command>,
}

impl View {
    /// The defaults, for the fields that most views leave as they are.
    pub const PLAIN: Self = Self {
        key: "",
        name: "",
        help: "",
        exists: |_| true,
        list: |_, _| Ok(Listing::default()),
        detail: None,
        has_why: true,
        follows_problems: false,
        takes_query: false,
        hint: None,
    };

    /// The view's name, in the system's own word where it has one.
    pub fn name_in(&self, fleet: &dyn Fleet) -> String {
        match fleet.steps() {
            Some(steps) if std::ptr::eq(self, &steps::STEPS) => steps::heading(steps),
            _ => self.name.to_owned(),
        }
    }

    pub fn is_tab(&self) -> bool {
        self.key.parse::<u8>().is_ok()
    }
}

impl ViewInputs {
    /// Stands for all the inputs: while it is the same, so is the listing.
    pub fn identity(&self) -> impl Hash + Clone + use<> {
        let cursors = (
            self.targets.pattern.clone(),
            self.node.clone(),
            self.key.clone(),
            self.marked.clone(),
            self.query.clone(),
        );
        (
            (self.loaded.revision, self.transition.is_some()),
            cursors,
            (self.baseline.clone(), self.head),
            (self.fleet_problems.revision, self.findings.revision),
            self.fault.clone(),
            self.secrets == Secrets::Revealed,
        )
    }

    /// The open node's files before the last save. It is `None` if there is nothing to compare with.
    fn files_before_save(&self, question: FileQuestion) -> Option<Vec<NodeFile>> {
        let before = &self.transition.as_ref()?.before;
        let node = before.fleet().nodes().id(self.node.as_ref()?)?;
        before.steps()?.files(node, question, &mut Cx::default()).ok()
    }

    fn names(&self, nodes: &[NodeId]) -> Vec<Text> {
        nodes.iter().map(|node| self.loaded.name(*node).clone()).collect()
    }

    /// Whether the pattern targets each node of the fleet, by its index.
    fn is_targeted(&self) -> Vec<bool> {
        let mut is_targeted = vec![false; self.loaded.fleet().nodes().len()];
        for node in self.targets.nodes.iter() {
            is_targeted[node.index()] = true;
        }
        is_targeted
    }

    /// The pattern, unless the box is empty.
    fn pattern(&self) -> Option<&str> {
        Some(self.targets.pattern.trim()).filter(|pattern| !pattern.is_empty())
    }

    /// The shell command, with the pattern as its `--limit`.
    fn limited_command(&self, words: &[&str]) -> String {
        let mut words = words.to_vec();
        if let Some(pattern) = self.pattern() {
            words.extend(["--limit", pattern]);
        }
        self.loaded.project.command(&words)
    }
}

pub fn of_fleet(fleet: &dyn Fleet) -> Vec<&'static View> {
    let mut views: Vec<_> = VIEWS.iter().copied().filter(|view| (view.exists)(fleet)).collect();
    views.dedup_by_key(|view| view.key);
    views
}

/// A view's answer, with its columns measured. A view that failed shows why.
pub fn listing(title: &str, answer: Result<Listing>) -> Listing {
    let listing = answer.unwrap_or_else(|fault| {
        let cells = vec![Line::of("! ", Role::Error).then(values::diagnostic(&fault))];
        let item = Item {
            cells,
            subject: Subject::diagnostic("Why there is no answer", &fault),
            origin: fault.origin,
            ..Item::default()
        };
        Listing { title: Line::plain(title), items: vec![item], ..Listing::default() }
    });
    listing.measured()
}

impl Listing {
    /// A listing with nothing but a few words.
    pub fn saying(title: &str, text: &str) -> Self {
        Self { title: Line::plain(title), intro: vec![Line::muted(text)], ..Self::default() }
    }

    pub fn intro_lines(&self, width: usize) -> Vec<Line> {
        self.intro.iter().flat_map(|line| line.wrap(width)).collect()
    }

    /// How many rows the introduction and the headings take.
    pub fn rows_above(&self, width: usize) -> usize {
        self.intro_lines(width).len() + usize::from(!self.headings.is_empty())
    }

    /// Fills in the widths of the columns.
    fn measured(mut self) -> Self {
        let rows = self.items.iter().map(|item| &item.cells[..]);
        self.columns = table::natural_widths(rows.chain([&self.headings[..]]));
        let indented = self
            .items
            .iter()
            .filter(|item| item.cells.len() > 1)
            .map(|item| item.depth * 2 + item.cells[0].width());
        if let Some(first) = self.columns.first_mut() {
            *first = indented.fold(*first, usize::max);
        }
        self
    }
}
