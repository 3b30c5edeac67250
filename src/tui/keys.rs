//! The one table of keys. It gives dispatch, the hint line, `?` and `docs/keys.md`.

use std::sync::LazyLock;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::state::Pane;
use super::views::VIEWS;

#[derive(Clone, Copy, Debug)]
pub struct Binding {
    pub context: Context,
    /// The keys, spelled as `name` spells them, with spaces between. The hint line shows the first.
    pub keys: &'static str,
    pub action: Action,
    pub help: &'static str,
    /// Its word in the hint line. Neighbours with the same word share it.
    pub hint: &'static str,
    /// The panes whose hint line has it; empty for all.
    pub hinted_in: &'static [Pane],
}

/// Where a key is pressed, which decides what it means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Context {
    Browsing,
    /// After `y`.
    Copying,
    /// In the pattern box, in find, and in a dialog that takes text.
    Typing,
    /// In any other dialog.
    Choosing,
    Anywhere,
}

/// What a key stands for. The table has the help of each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Move(Motion),
    Unfold,
    Fold,
    Follow,
    Back,
    Pane(Direction),
    Zoom,
    Find,
    Pattern,
    Complete(Direction),
    /// Opens the view that has this key, or Explore.
    View(&'static str),
    Edit,
    StartCopy,
    Copy(Part),
    Mark,
    /// Goes to the neighbouring node, in whichever view.
    Node(Direction),
    Viewpoint,
    Change(Direction),
    Baseline,
    Contested,
    Render,
    Reload,
    Reveal,
    /// Takes the step that the screen offers where little can be shown.
    NextStep,
    Settings,
    Help,
    Mouse,
    Redraw,
    Suspend,
    Quit,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Motion {
    Row(Direction),
    Page(Direction),
    End(Direction),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Backward,
    Forward,
}

/// What can be copied of the row under the cursor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Value,
    Key,
    Source,
    Command,
}

/// The key of the Explore view.
pub const EXPLORE: &str = "1";

/// The keys that are not spelled as the letter that they type.
pub const NAMED: [(KeyCode, &str); 14] = [
    (KeyCode::Up, "↑"),
    (KeyCode::Down, "↓"),
    (KeyCode::Left, "←"),
    (KeyCode::Right, "→"),
    (KeyCode::PageUp, "PgUp"),
    (KeyCode::PageDown, "PgDn"),
    (KeyCode::Home, "Home"),
    (KeyCode::End, "End"),
    (KeyCode::Enter, "Enter"),
    (KeyCode::Esc, "Esc"),
    (KeyCode::Tab, "Tab"),
    (KeyCode::BackTab, "S-Tab"),
    (KeyCode::Backspace, "Backspace"),
    (KeyCode::Char(' '), "Space"),
];

pub static BINDINGS: LazyLock<Vec<Binding>> = LazyLock::new(|| {
    use self::Pane::{Groups, List, Nodes, Variables, Why};
    use Action::*;
    use Context::*;
    use Direction::*;
    use Motion::*;

    let browsing = [
        Browsing.bind("↑ k", Move(Row(Backward)), "Move up").hint("move", &[]),
        Browsing.bind("↓ j", Move(Row(Forward)), "Move down").hint("move", &[]),
        Browsing.bind("PgUp ^U", Move(Page(Backward)), "Move up by a page"),
        Browsing.bind("PgDn ^D", Move(Page(Forward)), "Move down by a page"),
        Browsing.bind("Home g", Move(End(Backward)), "Go to the first row"),
        Browsing.bind("End G", Move(End(Forward)), "Go to the last row"),
        Browsing
            .bind("← h", Fold, "Fold, then go to the parent, then back to Nodes")
            .hint("fold", &[Variables, List]),
        Browsing
            .bind("→ l", Unfold, "Unfold; from Nodes, go to Variables")
            .hint("fold", &[Variables, List]),
        Browsing.bind("Enter", Follow, "Follow the row").hint("follow", &[Groups, Why, List]),
        Browsing.bind("Esc", Back, "Go back one step").hint("back", &[Why, List]),
        Browsing.bind("Tab", Pane(Forward), "Go to the next pane").hint("pane", &[]),
        Browsing.bind("S-Tab", Pane(Backward), "Go to the previous pane"),
        Browsing
            .bind("/", Find, "Find in this pane; in Nodes, the pattern")
            .hint("find", &[Variables, List]),
        Browsing
            .bind("p", Pattern, "Type a pattern")
            .hint("pattern", &[Nodes, Variables, Groups, List]),
        Browsing.bind("e", Edit, "Edit the source under the cursor, at its line").hint("edit", &[]),
        Browsing
            .bind("y", StartCopy, "Copy; the next key says what")
            .hint("copy", &[Variables, Why, List]),
        Browsing
            .bind("z", Zoom, "Zoom the pane; Groups shows the whole tree")
            .hint("zoom", &[Groups, Why]),
        Browsing
            .bind("w", View("2"), "Show this key across the fleet")
            .hint("across the fleet", &[Variables]),
        Browsing
            .bind("c", Mark, "Mark a node; on another, compare the two")
            .hint("compare", &[Nodes]),
        Browsing.bind("]", Node(Forward), "Go to the next node, in any view"),
        Browsing.bind("[", Node(Backward), "Go to the previous node, in any view"),
        Browsing.bind("v", Viewpoint, "Show the values as a role or a task sees them"),
        Browsing.bind("s", Settings, "Open the settings").hint("settings", &[Nodes]),
        Browsing.bind("n", Change(Forward), "Go to the next change"),
        Browsing.bind("N", Change(Backward), "Go to the previous change"),
        Browsing.bind("b", Baseline, "Choose what Changes compares with"),
        Browsing.bind("o", Contested, "Show only contested keys, or all"),
        Browsing.bind("t", Render, "Show templates rendered, or raw"),
        Browsing.bind("r", Reload, "Reload everything, scripts and servers too"),
        Browsing.bind("R", Reveal, "Reveal secrets (asks first), or mask them again"),
        Browsing.bind(
            "A",
            NextStep,
            "Take the step that is offered; to run a program, it asks first",
        ),
        Browsing.bind(EXPLORE, View(EXPLORE), "Explore: one node's values, and why"),
    ];
    // Views of which a fleet has only one can share a key, and the first of them gives its help.
    let by_key = VIEWS.chunk_by(|a, b| a.key == b.key).map(|views| views[0]);
    let views = by_key.map(|view| Browsing.bind(view.key, View(view.key), view.help));
    let rest = [
        Browsing.bind("m", Mouse, "Hand the mouse back to the terminal, or take it"),
        Browsing.bind("?", Help, "List all keys"),
        Browsing.bind("q", Quit, "Quit"),
        Copying.bind("y", Copy(Part::Value), "Copy the value").hint("value", &[]),
        Copying.bind("k", Copy(Part::Key), "Copy the key path").hint("key path", &[]),
        Copying.bind("s", Copy(Part::Source), "Copy the file and line").hint("file:line", &[]),
        Copying
            .bind("c", Copy(Part::Command), "Copy the command that gives this answer")
            .hint("command", &[]),
        Copying.bind("Esc", Back, "Copy nothing").hint("cancel", &[]),
        Typing.bind("↑ ^P", Move(Row(Backward)), "Move up in the list").hint("move", &[]),
        Typing.bind("↓ ^N", Move(Row(Forward)), "Move down in the list").hint("move", &[]),
        Typing.bind("PgUp", Move(Page(Backward)), "Move up by a page"),
        Typing.bind("PgDn", Move(Page(Forward)), "Move down by a page"),
        Typing
            .bind("Tab", Complete(Forward), "Complete a group, node or fact")
            .hint("complete", &[Nodes]),
        Typing.bind("S-Tab", Complete(Backward), "Take the previous completion"),
        Typing.bind("Enter", Follow, "Keep the text, or take the row").hint("accept", &[]),
        Typing.bind("Esc", Back, "Restore what was there").hint("cancel", &[]),
        Choosing.bind("↑ k", Move(Row(Backward)), "Move up").hint("move", &[]),
        Choosing.bind("↓ j", Move(Row(Forward)), "Move down").hint("move", &[]),
        Choosing.bind("PgUp", Move(Page(Backward)), "Move up by a page"),
        Choosing.bind("PgDn", Move(Page(Forward)), "Move down by a page"),
        Choosing
            .bind("← h", Fold, "Give a setting its previous choice")
            .hint("change", &[Variables]),
        Choosing.bind("→ l", Unfold, "Give a setting its next choice").hint("change", &[Variables]),
        Choosing.bind("Enter Space", Follow, "Take the row").hint("choose", &[]),
        Choosing.bind("Esc q", Back, "Close the dialog").hint("close", &[]),
        Anywhere.bind("^L", Redraw, "Draw the screen anew"),
        Anywhere.bind("^Z", Suspend, "Stop, and go back to the shell"),
        Anywhere.bind("^C", Quit, "Quit"),
    ];
    browsing.into_iter().chain(views).chain(rest).collect()
});

impl Context {
    fn bind(self, keys: &'static str, action: Action, help: &'static str) -> Binding {
        Binding { context: self, keys, action, help, hint: "", hinted_in: &[] }
    }
}

impl Binding {
    fn hint(self, hint: &'static str, hinted_in: &'static [Pane]) -> Self {
        Self { hint, hinted_in, ..self }
    }

    fn first_key(&self) -> &'static str {
        self.keys.split(' ').next().unwrap_or_default()
    }
}

/// What this key stands for in this context.
pub fn action(context: Context, key: KeyEvent) -> Option<Action> {
    let name = name(key)?;
    let mut in_force =
        BINDINGS.iter().filter(|binding| [context, Context::Anywhere].contains(&binding.context));
    let binding = in_force.find(|binding| binding.keys.split(' ').any(|key| key == name))?;
    Some(binding.action)
}

/// The key that a message should name for an action.
pub fn key_for(action: Action) -> &'static str {
    BINDINGS.iter().find(|binding| binding.action == action).map_or("", Binding::first_key)
}

/// The keys for the hint line, each with its word, most useful first.
pub fn hints(context: Context, pane: Pane) -> Vec<(String, &'static str)> {
    let pane = if pane == Pane::Detail { Pane::List } else { pane };
    let is_shown = |binding: &&Binding| {
        let is_here = binding.hinted_in.is_empty() || binding.hinted_in.contains(&pane);
        binding.context == context && !binding.hint.is_empty() && is_here
    };
    let shown: Vec<_> = BINDINGS.iter().filter(is_shown).collect();
    let groups = shown.chunk_by(|a, b| a.hint == b.hint);
    groups
        .map(|group| (group.iter().map(|binding| binding.first_key()).collect(), group[0].hint))
        .collect()
}

/// The key as the table spells it: `q`, `^U`, `PgUp`. No key of the table has Alt.
fn name(key: KeyEvent) -> Option<String> {
    let named = NAMED.iter().find(|(code, _)| *code == key.code);
    match (key.code, named) {
        _ if key.modifiers.contains(KeyModifiers::ALT) => None,
        (KeyCode::Char(letter), _) if key.modifiers.contains(KeyModifiers::CONTROL) => {
            Some(format!("^{}", letter.to_ascii_uppercase()))
        }
        (KeyCode::Char(letter), None) => Some(letter.into()),
        _ => named.map(|(_, name)| (*name).to_owned()),
    }
}
