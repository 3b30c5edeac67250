//! The list of any view but Explore, with its folds and its filter.

use std::collections::HashSet;

use super::variables::Fold;
use super::{Command, Cursor, Needle};
use crate::tui::views::{Item, Listing};
use crate::tui::work::why::Subject;
use crate::value::{Origin, Text};

#[derive(Default)]
pub struct ListPane {
    /// `None` until the view's first answer.
    pub listing: Option<Listing>,
    pub rows: Vec<ListRow>,
    pub cursor: Cursor,
    pub filter: String,
    /// The items, by id, that are not folded as the view first had them.
    toggled: HashSet<String>,
    /// The row that the user last went to. The cursor returns to it whenever a listing has it.
    wanted: Option<RowName>,
}

#[derive(Clone, Copy)]
pub struct ListRow {
    /// The index among the listing's items.
    pub item: usize,
    /// The index among the item's nodes, if the row is one of them and not the item itself.
    pub member: Option<usize>,
    pub fold: Fold,
}

/// Tells a row from the others, also after the list was made anew.
#[derive(Clone)]
struct RowName {
    id: String,
    member: Option<Text>,
}

impl ListPane {
    /// Shows a listing, and returns the one that it replaces. The cursor stays on the row of the
    /// same name.
    pub fn show(&mut self, listing: Listing) -> Option<Listing> {
        let selected = self.row_name();
        let old = self.listing.replace(listing);
        self.rebuild(selected);
        if let Some(wanted) = self.wanted.clone() {
            self.go_to(&wanted);
        }
        old
    }

    pub fn select(&mut self, at: usize) {
        self.cursor.at = at.min(self.rows.len().saturating_sub(1));
        self.wanted = self.row_name();
    }

    /// The id of the item under the cursor.
    pub fn selected_id(&self) -> Option<&str> {
        self.get(self.cursor.at).map(|(item, _)| item.id.as_str())
    }

    pub fn clear(&mut self) {
        self.listing = None;
        self.rows.clear();
    }

    pub fn set_filter(&mut self, filter: &str) {
        filter.clone_into(&mut self.filter);
        self.wanted = None;
        self.rebuild(self.row_name());
    }

    pub fn toggle(&mut self) {
        let Some(selected) = self.row_name() else { return };
        if !self.toggled.remove(&selected.id) {
            self.toggled.insert(selected.id.clone());
        }
        self.rebuild(Some(selected));
    }

    /// The item of a row, and the node, if the row is one of its members.
    pub fn get(&self, at: usize) -> Option<(&Item, Option<&Text>)> {
        let row = self.rows.get(at)?;
        let item = &self.listing.as_ref()?.items[row.item];
        Some((item, row.member.map(|member| &item.members[member])))
    }

    /// The place of the item under the cursor. Each of its nodes may have another.
    pub fn origin(&self) -> Option<Origin> {
        let (item, member) = self.get(self.cursor.at)?;
        item.origin.filter(|_| member.is_none())
    }

    pub fn fold(&self) -> Fold {
        self.rows.get(self.cursor.at).map_or(Fold::Leaf, |row| row.fold)
    }

    pub fn depth(&self, at: usize) -> usize {
        self.get(at).map_or(0, |(item, member)| item.depth + usize::from(member.is_some()))
    }

    /// What Why should explain. One of an item's nodes asks the item's question about itself.
    pub fn subject(&self) -> Subject {
        match self.get(self.cursor.at) {
            Some((Item { subject: Subject::Key { key, .. }, .. }, Some(node))) => {
                Subject::key(node, key)
            }
            Some((item, _)) => item.subject.clone(),
            None => Subject::Nothing,
        }
    }

    /// What `Enter` does.
    pub fn command(&self) -> Option<Command> {
        let (item, member) = self.get(self.cursor.at)?;
        match (self.subject(), member) {
            (_, None) if item.command.is_some() => item.command.clone(),
            (Subject::Key { nodes, key }, _) => {
                Some(Command::Explore { node: nodes.last()?.clone(), key: Some(key) })
            }
            (_, Some(node)) => Some(Command::Explore { node: node.clone(), key: None }),
            (_, None) => item.origin.map(Command::Edit),
        }
    }

    /// The row under the cursor, by name.
    fn row_name(&self) -> Option<RowName> {
        let (item, member) = self.get(self.cursor.at)?;
        Some(RowName { id: item.id.clone(), member: member.cloned() })
    }

    /// Makes the rows anew, and puts the cursor on the `selected` one if that is still there.
    fn rebuild(&mut self, selected: Option<RowName>) {
        self.rows = self.visible_rows();
        if let Some(selected) = selected {
            self.go_to(&selected);
        }
    }

    /// Puts the cursor on a row, if the list has it.
    fn go_to(&mut self, RowName { id, member }: &RowName) {
        let is_selected = |at: &usize| {
            self.get(*at).is_some_and(|(item, node)| item.id == *id && node == member.as_ref())
        };
        if let Some(at) = (0..self.rows.len()).find(is_selected) {
            self.cursor.carry(at);
        }
    }

    /// The rows that are neither folded away nor filtered out. A filter looks into folds too.
    fn visible_rows(&self) -> Vec<ListRow> {
        let items = self.listing.as_ref().map_or(&[][..], |listing| &listing.items);
        let needle = (!self.filter.is_empty()).then(|| Needle::new(&self.filter));
        let mut rows = Vec::new();
        // Items deeper than this lie under a folded one.
        let mut deepest_shown = usize::MAX;
        for (index, item) in items.iter().enumerate() {
            let own_row = |fold| ListRow { item: index, member: None, fold };
            let member_row = |at| ListRow { item: index, member: Some(at), fold: Fold::Leaf };
            let members = 0..item.members.len();
            if let Some(needle) = &needle
                && !item.cells.iter().any(|cell| needle.is_in(&cell.to_string()))
            {
                let mut found = members.filter(|at| needle.is_in(&item.members[*at])).peekable();
                if found.peek().is_some() {
                    rows.push(own_row(Fold::Unfolded));
                    rows.extend(found.map(member_row));
                }
            } else if item.depth <= deepest_shown || needle.is_some() {
                let fold = self.fold_of(item, items.get(index + 1));
                deepest_shown = if fold == Fold::Folded { item.depth } else { usize::MAX };
                rows.push(own_row(fold));
                if fold == Fold::Unfolded {
                    rows.extend(members.map(member_row));
                }
            }
        }
        rows
    }

    fn fold_of(&self, item: &Item, next: Option<&Item>) -> Fold {
        let has_children = next.is_some_and(|next| next.depth > item.depth);
        if item.members.is_empty() && !has_children {
            Fold::Leaf
        } else if item.starts_unfolded == self.toggled.contains(&item.id) {
            Fold::Folded
        } else {
            Fold::Unfolded
        }
    }
}
