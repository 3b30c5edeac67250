//! The pattern box and the Nodes pane under it.

use std::sync::Arc;

use tui_input::Input;

use super::Cursor;
use crate::fleet::PatternError;
use crate::tui::work::select::Targets;
use crate::value::Text;

#[derive(Default)]
pub struct PatternBox {
    pub input: Input,
    /// What is wrong with the text. Meanwhile the list is that of the last good pattern.
    pub error: Option<PatternError>,
    /// `Enter` was pressed on the present text, so an unfinished pattern is a wrong one.
    pub is_submitted: bool,
    pub completion: Option<Completion>,
}

/// The words that `Tab` goes round, the text on each side of them, and which one is in the box.
pub struct Completion {
    pub before: String,
    pub after: String,
    pub words: Vec<String>,
    pub at: usize,
}

#[derive(Default)]
pub struct NodesPane {
    pub targets: Option<Arc<Targets>>,
    pub cursor: Cursor,
    /// The node that the user last went to. The cursor returns to it whenever the list has it.
    pub wanted: Option<Text>,
    /// The left side of a comparison.
    pub marked: Option<Text>,
}

impl PatternBox {
    pub fn set(&mut self, text: &str) {
        *self = Self { input: Input::from(text), error: self.error.take(), ..Self::default() };
    }
}

impl NodesPane {
    pub fn rows(&self) -> usize {
        self.targets.as_ref().map_or(0, |targets| targets.rows())
    }

    pub fn name(&self, at: usize) -> Option<&Text> {
        let targets = self.targets.as_ref()?;
        Some(targets.loaded.name(targets.row(at)?))
    }

    pub fn current(&self) -> Option<&Text> {
        self.name(self.cursor.at)
    }

    pub fn select(&mut self, at: usize) {
        if let Some(name) = self.name(at).cloned() {
            self.cursor.at = at;
            self.wanted = Some(name);
        }
    }

    /// Puts the cursor on a node, and says whether the list has it. If not, the cursor goes there
    /// as soon as it does.
    pub fn go_to(&mut self, name: Text) -> bool {
        let found = self.targets.as_ref().and_then(|targets| targets.row_of(&name));
        self.cursor.at = found.unwrap_or(self.cursor.at);
        self.wanted = Some(name);
        found.is_some()
    }

    /// Shows another list. The cursor stays on its node, or else near it if the pattern is the
    /// same.
    pub fn show(&mut self, targets: Arc<Targets>) {
        let is_same_pattern =
            self.targets.as_ref().is_some_and(|old| old.pattern == targets.pattern);
        let kept = self
            .wanted
            .iter()
            .chain(self.current().filter(|_| is_same_pattern))
            .find_map(|name| targets.row_of(name));
        let nearby =
            if is_same_pattern { self.cursor.at.min(targets.rows().saturating_sub(1)) } else { 0 };
        self.cursor.carry(kept.unwrap_or(nearby));
        self.targets = Some(targets);
    }
}
