//! The list of a further view, with its folds and its filter.

use std::collections::HashSet;

use super::variables::Fold;
use super::{Command, Cursor, Needle};
use crate::tui::views::{Item, Listing};
use crate::tui::work::detail::About;
use crate::value::{Origin, Text};

#[derive(Default)]
pub struct ListPane {
    /// `None` until the view's first answer.
    pub listing: Option<Listing>,
    pub rows: Vec<Row>,
    pub cursor: Cursor,
    pub filter: String,
    /// The items, by id, that are not folded as the view first had them.
    toggled: HashSet<String>,
}

#[derive(Clone, Copy)]
pub struct Row {
    pub item: usize,
    /// One of the item's nodes, rather than the item itself.
    pub member: Option<usize>,
    pub fold: Fold,
}

impl ListPane {
    /// The cursor stays on the row of the same name. Gives the listing that was there.
    pub fn show(&mut self, listing: Listing) -> Option<Listing> {
        let place = self.place();
        let old = self.listing.replace(listing);
        self.rebuild(place);
        old
    }

    pub fn clear(&mut self) {
        self.listing = None;
        self.rows.clear();
    }

    pub fn set_filter(&mut self, filter: &str) {
        filter.clone_into(&mut self.filter);
        self.rebuild(self.place());
    }

    pub fn toggle(&mut self) {
        let Some((id, member)) = self.place() else { return };
        if !self.toggled.remove(&id) {
            self.toggled.insert(id.clone());
        }
        self.rebuild(Some((id, member)));
    }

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
    pub fn about(&self) -> About {
        match self.get(self.cursor.at) {
            Some((Item { about: About::Key { key, .. }, .. }, Some(node))) => About::key(node, key),
            Some((item, _)) => item.about.clone(),
            None => About::Nothing,
        }
    }

    /// What `Enter` does.
    pub fn command(&self) -> Option<Command> {
        let (item, member) = self.get(self.cursor.at)?;
        match (self.about(), member) {
            (_, None) if item.command.is_some() => item.command.clone(),
            (About::Key { nodes, key }, _) => {
                Some(Command::Explore { node: nodes.last()?.clone(), key: Some(key) })
            }
            (_, Some(node)) => Some(Command::Explore { node: node.clone(), key: None }),
            (_, None) => item.origin.map(Command::Edit),
        }
    }

    /// The row under the cursor, by name.
    fn place(&self) -> Option<(String, Option<Text>)> {
        self.get(self.cursor.at).map(|(item, member)| (item.id.clone(), member.cloned()))
    }

    fn rebuild(&mut self, place: Option<(String, Option<Text>)>) {
        let items = self.listing.as_ref().map_or(&[][..], |listing| &listing.items);
        let needle = Needle::new(&self.filter);
        self.rows.clear();
        let mut hidden_below = usize::MAX;
        for (index, item) in items.iter().enumerate() {
            let members = (0..item.members.len()).map(|at| Row {
                item: index,
                member: Some(at),
                fold: Fold::Leaf,
            });
            let has_children = items.get(index + 1).is_some_and(|next| next.depth > item.depth);
            let fold = match item.starts_unfolded != self.toggled.contains(&item.id) {
                _ if item.members.is_empty() && !has_children => Fold::Leaf,
                true => Fold::Unfolded,
                false => Fold::Folded,
            };
            let own = Row { item: index, member: None, fold };
            if !self.filter.is_empty()
                && !item.cells.iter().any(|cell| needle.is_in(&cell.to_string()))
            {
                let mut found = members
                    .filter(|row| row.member.is_some_and(|at| needle.is_in(&item.members[at])))
                    .peekable();
                self.rows.extend(found.peek().map(|_| Row { fold: Fold::Unfolded, ..own }));
                self.rows.extend(found);
            } else if item.depth <= hidden_below || !self.filter.is_empty() {
                hidden_below = if fold == Fold::Folded { item.depth } else { usize::MAX };
                self.rows.push(own);
                self.rows.extend(members.take_while(|_| fold == Fold::Unfolded));
            }
        }
        let Some((id, member)) = place else { return };
        let is_it = |at: &usize| {
            self.get(*at).is_some_and(|(item, node)| item.id == id && node == member.as_ref())
        };
        if let Some(at) = (0..self.rows.len()).find(is_it) {
            self.cursor.carry(at);
        }
    }
}
