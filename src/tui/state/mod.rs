//! All that the explorer shows and remembers.

mod cursor;
pub mod dialog;
pub mod groups;
pub mod layout;
pub mod list;
pub mod nodes;
mod session;
pub mod tabs;
pub mod variables;
mod why;

use std::collections::HashMap;
use std::time::{Duration, Instant};

use ratatui::layout::Rect;
use tui_input::Input;

pub use crate::live::Watching;
pub use cursor::Cursor;

use super::keys::{Action, Context};
use super::look::Line;
use super::update::Effect;
use super::views::View;
use super::work::JobKind;
use super::work::viewpoint::Viewpoint;
use crate::fleet::Setting;
use crate::live::Jobs;
use crate::open::Project;
use crate::value::{KeyPath, Origin, Secrets, Text};

/// How often the screen follows the progress of long work.
const PROGRESS_EVERY: Duration = Duration::from_millis(250);

pub struct State {
    /// The whole screen.
    pub area: Rect,
    pub layout: layout::Layout,
    /// When the last event came.
    pub now: Instant,
    pub session: session::Session,
    pub jobs: Jobs<JobKind>,
    /// The view that is shown; `None` is Explore.
    pub view: Option<&'static View>,
    pub focus: Pane,
    pub is_zoomed: bool,
    pub mode: Mode,
    /// The open dialogs. The last one is on top and takes the keys.
    pub dialogs: Vec<dialog::Dialog>,
    pub pattern: nodes::PatternBox,
    /// The query, which takes the place of the pattern in a view that has queries.
    pub query: nodes::PatternBox,
    pub nodes: nodes::NodesPane,
    pub variables: variables::VariablesPane,
    pub groups: groups::GroupsPane,
    pub why: why::WhyPane,
    /// The list of each view but Explore, by the view's key.
    pub lists: HashMap<&'static str, list::ListPane>,
    /// The second list of a view that has one.
    pub detail: list::ListPane,
    /// Where `Esc` leads back to.
    pub history: Vec<HistoryStep>,
    /// Words for the status line, which last until the next key.
    pub message: Option<Line>,
    /// An action that waits for the answers to the keys before it.
    pub deferred: Option<Action>,
    /// Problems shows only because nothing else could, and gives way once something can.
    pub awaits_repair: bool,
    /// Until then, the rows that a save changed are lit up.
    pub flash_until: Option<Instant>,
    pub secrets: Secrets,
    pub mouse: Mouse,
    /// What the host is to do once the present event is handled.
    pub(super) effects: Vec<Effect>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pane {
    Nodes,
    Variables,
    Groups,
    Why,
    /// The rows of any view but Explore.
    List,
    /// The second list of such a view, beside the first.
    Detail,
}

/// What keys mean while no dialog is open.
pub enum Mode {
    Browsing,
    /// `y` was pressed, and the next key says what to copy.
    Copying,
    /// The pattern is being typed. `before` is what `Esc` restores.
    Pattern {
        before: String,
    },
    /// A text to find in the focused pane is being typed.
    Find {
        before: String,
        input: Input,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mouse {
    On,
    Off,
}

/// Where the user stood before following something.
pub struct HistoryStep {
    pub view: Option<&'static View>,
    pub focus: Pane,
    pub pattern: String,
    pub node: Option<Text>,
    pub key: Option<KeyPath>,
}

/// What `Enter` does on a row.
#[derive(Clone)]
pub enum Command {
    Close,
    Act(Action),
    Explore {
        node: Text,
        key: Option<KeyPath>,
    },
    /// Shows the data as a role or step sees it; `None` is the inventory's view.
    SeeAs(Option<Viewpoint>),
    /// Narrows Nodes to a pattern.
    Narrow(String),
    Edit(Origin),
    /// Asks for a setting's value.
    Ask(Box<Setting>),
    /// Gives a setting a value; `None` unsets it.
    Set(Box<Setting>, Option<String>),
    /// Asks whether `option` may be set, which would do `action`.
    Consent {
        option: &'static str,
        action: String,
    },
    Reveal,
    /// Opens the dialog with the ways to open the directory.
    Chooser,
    /// Opens the offer with this index.
    Choose(usize),
    Baseline(super::views::changes::Baseline),
    ResetSettings,
    CopySettings,
}

/// Text to find, in any case.
pub struct Needle(String);

impl State {
    pub fn new(
        project: Project,
        watching: Watching,
        mouse: Mouse,
        secrets: Secrets,
        now: Instant,
    ) -> Self {
        Self {
            area: Rect::ZERO,
            layout: layout::Layout::default(),
            now,
            session: session::Session::new(project, watching),
            jobs: Jobs::default(),
            view: None,
            focus: Pane::Nodes,
            is_zoomed: false,
            mode: Mode::Browsing,
            dialogs: Vec::new(),
            pattern: nodes::PatternBox::default(),
            query: nodes::PatternBox::default(),
            nodes: nodes::NodesPane::default(),
            variables: variables::VariablesPane::default(),
            groups: groups::GroupsPane::default(),
            why: why::WhyPane::default(),
            lists: HashMap::new(),
            detail: list::ListPane::default(),
            history: Vec::new(),
            message: None,
            deferred: None,
            awaits_repair: false,
            flash_until: None,
            secrets,
            mouse,
            effects: Vec::new(),
        }
    }

    /// The panes of the present view, in the order of `Tab`.
    pub fn panes(&self) -> &'static [Pane] {
        match self.view {
            None => &[Pane::Nodes, Pane::Variables, Pane::Why, Pane::Groups],
            Some(view) if view.detail.is_some() => &[Pane::List, Pane::Detail, Pane::Why],
            Some(view) if view.has_why => &[Pane::List, Pane::Why],
            Some(_) => &[Pane::List],
        }
    }

    pub fn view_key(&self) -> &'static str {
        self.view.map_or(super::keys::EXPLORE, |view| view.key)
    }

    pub fn has_query(&self) -> bool {
        self.view.is_some_and(|view| view.takes_query)
    }

    /// What the pattern box shows, and typing there changes.
    pub fn active_box(&self) -> &nodes::PatternBox {
        if self.has_query() { &self.query } else { &self.pattern }
    }

    pub fn active_box_mut(&mut self) -> &mut nodes::PatternBox {
        if self.has_query() { &mut self.query } else { &mut self.pattern }
    }

    pub fn list(&self) -> Option<&list::ListPane> {
        self.lists.get(self.view?.key)
    }

    /// Whether a view was opened and has no rows to show yet.
    pub fn awaits_first_listing(&self) -> bool {
        self.view.is_some() && self.list().is_none_or(|list| list.listing.is_none())
    }

    /// The rows of `Pane::List` or of `Pane::Detail`.
    pub fn list_in(&self, pane: Pane) -> Option<&list::ListPane> {
        if pane == Pane::Detail { Some(&self.detail) } else { self.list() }
    }

    pub fn list_in_mut(&mut self, pane: Pane) -> &mut list::ListPane {
        if pane == Pane::Detail {
            return &mut self.detail;
        }
        self.lists.entry(self.view_key()).or_default()
    }

    /// A pane's cursor and its count of rows.
    pub fn cursor_mut(&mut self, pane: Pane) -> (&mut Cursor, usize) {
        match pane {
            Pane::Nodes => {
                let rows = self.nodes.rows();
                (&mut self.nodes.cursor, rows)
            }
            Pane::Variables => (&mut self.variables.cursor, self.variables.rows.len()),
            Pane::Groups => (&mut self.groups.cursor, self.groups.rows.len()),
            Pane::Why => (&mut self.why.cursor, self.why.lines.len()),
            Pane::List | Pane::Detail => {
                let list = self.list_in_mut(pane);
                (&mut list.cursor, list.rows.len())
            }
        }
    }

    /// Which part of the table of keys is in force.
    pub fn context(&self) -> Context {
        match (self.dialogs.last(), &self.mode) {
            (Some(dialog), _) if dialog.placeholder().is_none() => Context::Choosing,
            (Some(_), _) | (None, Mode::Pattern { .. } | Mode::Find { .. }) => Context::Typing,
            (None, Mode::Copying) => Context::Copying,
            (None, Mode::Browsing) => Context::Browsing,
        }
    }

    /// When the screen changes by itself. An idle explorer has no such time.
    pub fn deadline(&self) -> Option<Instant> {
        let is_working = [JobKind::Load, JobKind::ListView, JobKind::ListDetail]
            .into_iter()
            .any(|kind| self.jobs.is_pending(kind));
        let next_progress = is_working.then(|| self.now + PROGRESS_EVERY);
        [self.flash_until, next_progress].into_iter().flatten().min()
    }
}

impl Needle {
    pub fn new(text: &str) -> Self {
        Self(text.to_lowercase())
    }

    pub fn is_in(&self, text: &str) -> bool {
        text.to_lowercase().contains(&self.0)
    }
}
