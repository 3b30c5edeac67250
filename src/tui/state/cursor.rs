//! A cursor in a list, and the part of the list that shows.

use std::ops::Range;

use crate::tui::keys::{Direction, Motion};

#[derive(Clone, Copy, Debug, Default)]
pub struct Cursor {
    /// The row that the cursor is on.
    pub at: usize,
    /// The first row that shows.
    pub top: usize,
}

impl Cursor {
    /// Rows kept in sight beyond the cursor, where there is room.
    const MARGIN: usize = 2;

    /// The row to which a motion leads, in a list of `rows` of which `height` show.
    pub fn moved(self, motion: Motion, rows: usize, height: usize) -> usize {
        let (direction, step) = match motion {
            Motion::Row(direction) => (direction, 1),
            Motion::Page(direction) => (direction, height.saturating_sub(1).max(1)),
            Motion::End(direction) => (direction, rows),
        };
        match direction {
            Direction::Backward => self.at.saturating_sub(step),
            Direction::Forward => (self.at + step).min(rows.saturating_sub(1)),
        }
    }

    /// Goes to the place that the same row has in a new list, and keeps it where it was on screen.
    pub fn carry(&mut self, at: usize) {
        *self = Self { at, top: at.saturating_sub(self.at.saturating_sub(self.top)) };
    }

    pub fn scroll_into_view(&mut self, rows: usize, height: usize) {
        let margin = Self::MARGIN.min(height / 5);
        self.at = self.at.min(rows.saturating_sub(1));
        self.top = self
            .top
            .min(self.at.saturating_sub(margin))
            .max((self.at + margin + 1).saturating_sub(height));
        self.top = self.top.min(rows.saturating_sub(height));
    }

    /// Moves what shows by some rows, and gives the row to which that pushes the cursor. At the end
    /// of the list the cursor moves instead.
    pub fn scroll(
        &mut self,
        direction: Direction,
        step: usize,
        rows: usize,
        height: usize,
    ) -> usize {
        let top = match direction {
            Direction::Backward => self.top.saturating_sub(step),
            Direction::Forward => (self.top + step).min(rows.saturating_sub(height)),
        };
        if std::mem::replace(&mut self.top, top) == top {
            return self.moved(Motion::Row(direction), rows, height);
        }
        let margin = Self::MARGIN.min(height / 5);
        self.at.max(top + margin).min((top + height).saturating_sub(margin + 1))
    }

    pub fn visible(self, rows: usize, height: usize) -> Range<usize> {
        self.top.min(rows)..(self.top + height).min(rows)
    }
}

impl Direction {
    /// The neighbour of `at` in a ring of `count`, which is not empty.
    pub fn around(self, at: usize, count: usize) -> usize {
        match self {
            Self::Forward => (at + 1) % count,
            Self::Backward => (at + count - 1) % count,
        }
    }
}
