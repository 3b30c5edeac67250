//! The further views. Each is a function from `Inputs` to a `Listing`, run on a worker; the list's
//! keys, folds, search, drawing and the Why pane under it are shared. A new view costs a file and a
//! line in `VIEWS`.

pub mod changes;
pub mod compare;
pub mod fleet;
mod place;
pub mod problems;
mod resources;
mod sources;
pub mod tree;

use std::hash::Hash;
use std::sync::Arc;

use super::keys::Action;
use super::look::{Line, Role, table, values};
use super::state::Command;
use super::work::census::Census;
use super::work::detail::About;
use super::work::findings::Findings;
use super::work::load::Loaded;
use super::work::select::Targets;
use super::work::tally::Transition;
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::{Cx, Fleet, NodeId, PatternError};
use crate::open::Project;
use crate::value::{KeyPath, Origin, Secrets, Text};

/// In the order of the header and the help.
pub static VIEWS: &[&View] = &[
    &fleet::FLEET,
    &compare::COMPARE,
    &changes::CHANGES,
    &problems::PROBLEMS,
    &sources::SOURCES,
    &resources::RESOURCES,
    &place::PLACE,
];

/// In a cell. Why has the whole value.
const WIDEST_VALUE: usize = 60;
const NO_KEY: &str = "This is about one key: put the cursor on it in Explore.";

pub struct View {
    /// The key that opens it. With a digit, it has a tab in the header.
    pub key: &'static str,
    pub name: &'static str,
    pub help: &'static str,
    /// Whether this fleet has the capability that it needs.
    pub exists: fn(&dyn Fleet) -> bool,
    pub list: fn(&Inputs, &mut Cx) -> Result<Listing>,
    pub has_why: bool,
    /// It is listed again when every node has been looked at, and gets `census`, `findings` and `fault`.
    pub follows_census: bool,
    /// In this view the pattern box holds a query on its rows, and not a pattern of nodes.
    pub takes_query: bool,
    /// A key that matters in this view only, and its word in the hint line.
    pub hint: Option<(Action, &'static str)>,
}

/// All that a view may depend on. It is listed again whenever any of it changes.
pub struct Inputs {
    pub loaded: Arc<Loaded>,
    /// What the pattern targets.
    pub targets: Arc<Targets>,
    /// The node and the key under Explore's cursors.
    pub node: Option<Text>,
    pub key: Option<KeyPath>,
    pub marked: Option<Text>,
    pub query: String,
    pub baseline: changes::Baseline,
    /// It changes when `HEAD` moves.
    pub head: Option<u64>,
    pub transition: Option<Transition>,
    /// The files as they were when the explorer opened.
    pub start: Option<Project>,
    pub census: Arc<Census>,
    pub findings: Arc<Findings>,
    pub fault: Option<Diagnostic>,
    pub secrets: Secrets,
}

#[derive(Default)]
pub struct Listing {
    pub title: Line,
    /// At the right of the title: a count.
    pub summary: Line,
    /// Above the rows, and all there is to see if there are none.
    pub intro: Vec<Line>,
    /// Of the columns; may be empty.
    pub headings: Vec<Line>,
    pub items: Vec<Item>,
    /// The command that prints the same answer.
    pub command: Option<String>,
    /// The width that each column would like. `listing` fills it in.
    pub columns: Vec<usize>,
    pub queried: Queried,
}

/// What the pattern box shows beside a query.
#[derive(Default)]
pub struct Queried {
    pub example: String,
    pub count: Line,
    /// While there is one, all rows are listed.
    pub error: Option<PatternError>,
}

/// A row. The deeper items that follow it are its children, and fold under it.
#[derive(Default)]
pub struct Item {
    /// By it, the cursor and the folds find the row again after a reload.
    pub id: String,
    pub depth: usize,
    /// A single cell spans all columns.
    pub cells: Vec<Line>,
    /// Nodes, which unfold under it.
    pub members: Vec<Text>,
    pub starts_unfolded: bool,
    pub about: About,
    /// What `e` edits.
    pub origin: Option<Origin>,
    /// What `Enter` does, if not to explore the key of `about` or else to edit `origin`.
    pub command: Option<Command>,
}

impl View {
    /// For the fields that most views leave as they are.
    pub const PLAIN: Self = Self {
        key: "",
        name: "",
        help: "",
        exists: |_| true,
        list: |_, _| Ok(Listing::default()),
        has_why: true,
        follows_census: false,
        takes_query: false,
        hint: None,
    };

    pub fn is_tab(&self) -> bool {
        self.key.parse::<u8>().is_ok()
    }
}

impl Inputs {
    pub fn identity(&self) -> impl Hash + use<> {
        let cursors = (
            self.targets.pattern.clone(),
            self.node.clone(),
            self.key.clone(),
            self.marked.clone(),
            self.query.clone(),
        );
        (
            self.loaded.revision,
            cursors,
            (self.baseline.clone(), self.head),
            (self.census.revision, self.findings.revision),
            self.fault.clone(),
            self.secrets == Secrets::Revealed,
        )
    }

    fn names(&self, nodes: &[NodeId]) -> Vec<Text> {
        nodes.iter().map(|node| self.loaded.name(*node).clone()).collect()
    }

    /// For each node of the fleet, by its index.
    fn is_targeted(&self) -> Vec<bool> {
        let mut is_targeted = vec![false; self.loaded.fleet().nodes().len()];
        self.targets.nodes.iter().for_each(|node| is_targeted[node.index()] = true);
        is_targeted
    }

    /// The shell command, with the pattern as its `--limit`.
    fn limited_command(&self, words: &[&str]) -> String {
        let limit = Some(self.targets.pattern.trim())
            .filter(|pattern| !pattern.is_empty())
            .map(|pattern| ["--limit", pattern]);
        self.loaded
            .project
            .command(&words.iter().copied().chain(limit.into_iter().flatten()).collect::<Vec<_>>())
    }
}

/// A view that fails shows why.
pub fn listing(view: &View, inputs: &Inputs, cx: &mut Cx) -> Listing {
    let listing = (view.list)(inputs, cx).unwrap_or_else(|fault| {
        let cells = vec![Line::of("! ", Role::Error).then(values::diagnostic(&fault))];
        let item = Item {
            cells,
            about: About::diagnostic("Why there is no answer", &fault),
            origin: fault.origin,
            ..Item::default()
        };
        Listing { title: Line::plain(view.name), items: vec![item], ..Listing::default() }
    });
    listing.measured()
}

impl Listing {
    /// Nothing but a few words.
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
