//! The Variables pane: one node's data as a flat list of rows.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::{Cursor, Needle};
use crate::tui::work::open_node::OpenNode;
use crate::value::{KeyPath, Map, Origin, Secrets, Source, Text, Value};

#[derive(Default)]
pub struct VariablesPane {
    pub open_node: Option<Arc<OpenNode>>,
    pub rows: Vec<VariableRow>,
    pub cursor: Cursor,
    /// The key under the cursor. It stays from node to node, whether or not the node has it.
    pub key: Option<KeyPath>,
    pub unfolded: HashSet<KeyPath>,
    pub filter: String,
    pub is_contested_only: bool,
    pub widths: Widths,
}

/// The widest text of each column so far. They only grow, so that the columns stand still from node
/// to node.
#[derive(Default)]
pub struct Widths {
    /// The widest key, with its indentation.
    pub key: usize,
    pub source: usize,
    /// The widest source without its folders.
    pub file_name: usize,
    /// The most definitions that one key beats.
    pub losers: usize,
}

pub struct VariableRow {
    pub path: KeyPath,
    /// How many steps of the path the rows above show. Only a missing key has more than one left.
    pub depth: usize,
    pub value: Option<Value>,
    pub change: Change,
    pub fold: Fold,
}

/// How a row's value differs from that before the last save.
pub enum Change {
    None,
    Added,
    /// Changed, or removed if the row has no value.
    Was(Value),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fold {
    Leaf,
    Folded,
    Unfolded,
}

impl VariablesPane {
    pub fn row(&self) -> Option<&VariableRow> {
        self.rows.get(self.cursor.at)
    }

    pub fn select(&mut self, at: usize) {
        if let Some(row) = self.rows.get(at) {
            self.cursor.at = at;
            self.key = Some(row.path.clone());
        }
    }

    /// Puts the cursor on a key, wherever it is folded away. `rebuild` must follow.
    pub fn go_to(&mut self, key: KeyPath) {
        self.unfolded.extend(std::iter::successors(key.parent(), KeyPath::parent));
        self.filter.clear();
        self.key = Some(key);
    }

    /// Makes the rows anew from the node's data, the folds and the filter.
    pub fn rebuild(&mut self, secrets: Secrets) {
        let Some(open_node) = self.open_node.clone() else { return self.rows.clear() };
        let whole = |data: &Arc<Map>| Value::map(data.clone(), Origin::BUILT_IN);
        let now = open_node.data.as_ref().ok().map(whole);
        let before = open_node.before.as_ref().map(whole).or(now.clone());
        let mut top =
            now.as_ref().map_or_else(Vec::new, |now| children(Some(now), before.as_ref(), secrets));
        top.sort_by(|a, b| a.step.cmp(&b.step));
        top.retain(|child| !self.is_contested_only || open_node.contests.contains_key(&child.step));

        let mut rows = Vec::new();
        let needle = (!self.filter.is_empty()).then(|| Needle::new(&self.filter));
        for child in top {
            self.add(&mut rows, &KeyPath::default(), child, needle.as_ref(), secrets);
        }
        self.rows = rows;
        let at = self.place_of_key(&open_node, needle.as_ref());
        if self.key.is_some() {
            self.cursor.carry(at);
        } else {
            self.cursor.top = 0;
        }
        self.select(at);
        self.measure(&open_node);
    }

    /// Widens the columns for the present rows.
    fn measure(&mut self, open_node: &OpenNode) {
        let widths = &mut self.widths;
        // Of each file, the highest line number makes the widest place.
        let mut last_lines: HashMap<Source, u32> = HashMap::new();
        for row in &self.rows {
            widths.key = widths.key.max(row.depth * 2 + row.label().chars().count());
            if let Some(Value { origin, .. }) = &row.value {
                let last = last_lines.entry(origin.source).or_default();
                *last = origin.line.max(*last);
            }
        }
        for place in last_lines.into_iter().map(|(source, line)| source.line(line).to_string()) {
            widths.source = widths.source.max(place.chars().count());
            widths.file_name = widths
                .file_name
                .max(place.chars().rev().take_while(|letter| *letter != '/').count());
        }
        widths.losers = open_node
            .contests
            .values()
            .map(|contest| contest.overridden)
            .fold(widths.losers, usize::max);
    }

    /// Adds the row of `child`, and its children if it is unfolded. With a needle, only what
    /// matches is added, and the way to it.
    fn add(
        &self,
        rows: &mut Vec<VariableRow>,
        parent: &KeyPath,
        child: Child,
        needle: Option<&Needle>,
        secrets: Secrets,
    ) {
        let path = parent.child(child.step);
        // Below a key that matches, all is shown.
        let needle = needle.filter(|needle| !needle.is_in(&path.steps().join(".")));
        let has_children = child
            .now
            .as_ref()
            .is_some_and(|now| unless_masked(now, secrets).children().next().is_some());
        let fold = if !has_children {
            Fold::Leaf
        } else if needle.is_some() || self.unfolded.contains(&path) {
            Fold::Unfolded
        } else {
            Fold::Folded
        };
        let inner = (fold == Fold::Unfolded)
            .then(|| children(child.now.as_ref(), child.before.as_ref(), secrets));
        let change = match child.before {
            before if before == child.now => Change::None,
            Some(before) => Change::Was(before),
            None => Change::Added,
        };
        let at = rows.len();
        rows.push(VariableRow {
            path: path.clone(),
            depth: parent.steps().len(),
            value: child.now,
            change,
            fold,
        });
        for child in inner.into_iter().flatten() {
            self.add(rows, &path, child, needle, secrets);
        }
        // Neither this key nor any below it matches.
        if needle.is_some() && rows.len() == at + 1 {
            rows.pop();
        }
    }

    /// The row on which the cursor belongs. A key that the node lacks gets a row of its own, so
    /// that the cursor can stay on it.
    fn place_of_key(&mut self, open_node: &OpenNode, needle: Option<&Needle>) -> usize {
        let key = self.key.clone().or_else(|| open_node.most_contested.clone());
        let found = self.rows.iter().position(|row| Some(&row.path) == key.as_ref());
        if let Some(needle) = needle {
            let matches = |at: &usize| needle.is_in(&self.rows[*at].path.steps().join("."));
            return found.into_iter().chain(0..self.rows.len()).find(matches).unwrap_or(0);
        }
        if let Some(at) = found {
            return at;
        }
        let (Some(key), Ok(data)) = (key, &open_node.data) else { return 0 };
        let ancestor = self.rows.iter().rposition(|row| key.starts_with(&row.path));
        let (at, depth) = match ancestor {
            Some(at) => (at + 1, self.rows[at].depth + 1),
            None => (self.rows.partition_point(|row| row.path.root() < key.root()), 0),
        };
        self.rows.insert(
            at,
            VariableRow {
                value: key.find(data),
                path: key,
                depth,
                change: Change::None,
                fold: Fold::Leaf,
            },
        );
        at
    }
}

impl VariableRow {
    pub fn label(&self) -> String {
        self.path.steps()[self.depth..].join(".")
    }

    pub fn is_changed(&self) -> bool {
        !matches!(self.change, Change::None)
    }
}

/// An entry of a dictionary or an item of a list, now and before the last save.
struct Child {
    step: Text,
    now: Option<Value>,
    before: Option<Value>,
}

/// The entries or items that a value has, then those that it had before and has lost.
fn children(now: Option<&Value>, before: Option<&Value>, secrets: Secrets) -> Vec<Child> {
    let [now, before] = [now, before].map(|value| value.map(|value| unless_masked(value, secrets)));
    let steps = |value: Option<&Value>| -> Vec<Text> {
        match value.and_then(Value::as_map) {
            Some(map) => map.keys().map(|key| key.text().as_ref().into()).collect(),
            None => (0..value.and_then(Value::as_list).map_or(0, <[_]>::len))
                .map(|at| at.to_string().into())
                .collect(),
        }
    };
    let child = |step: Text| Child {
        now: now.and_then(|now| now.step(&step)),
        before: before.and_then(|before| before.step(&step)),
        step,
    };
    let lost = steps(before.filter(|before| Some(*before) != now)).into_iter().map(child);
    steps(now).into_iter().map(child).chain(lost.filter(|child| child.now.is_none())).collect()
}

/// The value within a secret, if secrets are revealed. A secret's keys are part of the secret.
fn unless_masked(value: &Value, secrets: Secrets) -> &Value {
    if secrets == Secrets::Revealed { value.exposed() } else { value }
}
