//! The Variables pane: one node's data as a flat list of rows.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::{Cursor, Needle};
use crate::fleet::steps::{Scope, Steps};
use crate::tui::work::key_uses::KeyUses;
use crate::tui::work::node_steps::NodeSteps;
use crate::tui::work::open_node::OpenNode;
use crate::tui::work::viewpoint::Viewpoint;
use crate::value::{KeyPath, Map, Origin, Secrets, Source, Text, Value};

/// A node with at most so many keys is shown with the folds of its roles open.
const FEW_KEYS: usize = 3;
/// Those folds are opened until they hold about a screenful of keys.
const KEYS_TO_UNFOLD: usize = 20;

#[derive(Default)]
pub struct VariablesPane {
    pub open_node: Option<Arc<OpenNode>>,
    /// What roles and steps make of a node's data. It comes later than `open_node`, and so may still be
    /// about the node before.
    pub steps: Option<Arc<NodeSteps>>,
    /// What reads a key. It comes later than the cursor, and so may be about the key before.
    pub key_uses: Option<Arc<KeyUses>>,
    /// The role or step whose view is wanted, if not the inventory's.
    pub viewpoint: Option<Viewpoint>,
    pub rows: Vec<VariableRow>,
    pub cursor: Cursor,
    /// The key under the cursor. It stays from node to node, whether or not the node has it.
    pub key: Option<KeyPath>,
    /// The role or formula in whose fold the cursor is.
    pub scope: Option<Text>,
    unfolded: HashSet<RowName>,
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

/// Tells a row from the others.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct RowName {
    scope: Option<Text>,
    path: KeyPath,
}

pub struct VariableRow {
    /// The role or formula in whose fold the row stands. The row with an empty path heads that fold.
    pub scope: Option<Text>,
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
            self.key = Some(row.path.clone()).filter(|_| !row.is_heading());
            self.scope.clone_from(&row.scope);
        }
    }

    /// Puts the cursor on a key, wherever it is folded away. `rebuild` must follow.
    pub fn go_to(&mut self, key: KeyPath) {
        self.scope = None;
        self.key = Some(key);
        self.clear_filter();
    }

    /// Drops the filter, and unfolds the way to the row under the cursor so that it stays in sight.
    pub fn clear_filter(&mut self) {
        self.filter.clear();
        let Some(key) = &self.key else { return };
        let ancestors = std::iter::successors(key.parent(), KeyPath::parent);
        for path in ancestors.chain([KeyPath::default()]) {
            self.unfolded.insert(RowName { scope: self.scope.clone(), path });
        }
    }

    pub fn toggle_fold(&mut self, secrets: Secrets) {
        let Some(row) = self.row() else { return };
        let name = RowName { scope: row.scope.clone(), path: row.path.clone() };
        if !self.unfolded.remove(&name) {
            self.unfolded.insert(name);
        }
        self.rebuild(secrets);
    }

    /// Takes in what roles and steps make of a node's data, and returns the answer before. `rebuild`
    /// must follow.
    pub fn show_steps(&mut self, steps: Arc<NodeSteps>) -> Option<Arc<NodeSteps>> {
        let data = self.open_node.as_ref().and_then(|open| open.data.as_ref().ok());
        let is_other_node = self.steps.as_ref().is_none_or(|old| old.name != steps.name);
        if is_other_node && data.is_some_and(|data| data.len() <= FEW_KEYS) {
            let mut keys = 0;
            for scope in &steps.scopes {
                if keys >= KEYS_TO_UNFOLD {
                    break;
                }
                keys += scope.values.len();
                let scope = Some(scope.name.clone());
                self.unfolded.insert(RowName { scope, path: KeyPath::default() });
            }
        }
        self.steps.replace(steps)
    }

    /// What the roles and steps make of the data that is shown, once that is known.
    pub fn own_steps(&self) -> Option<&Arc<NodeSteps>> {
        let open_node = self.open_node.as_ref().filter(|open| open.viewpoint.is_none())?;
        self.steps.as_ref().filter(|steps| steps.name == open_node.name)
    }

    pub fn has_viewpoints(&self) -> bool {
        self.steps.as_ref().is_some_and(|steps| !steps.step_viewpoints.is_empty())
    }

    /// The role or formula in whose fold the cursor stands.
    pub fn selected_scope(&self) -> Option<&Scope> {
        let name = self.row()?.scope.as_ref()?;
        self.own_steps()?.scopes.iter().find(|scope| scope.name == *name)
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
            self.add(&mut rows, &RowName::default(), child, needle.as_ref(), secrets);
        }
        if let (Some(steps), Ok(data)) = (self.own_steps(), &open_node.data)
            && !self.is_contested_only
        {
            // A role's key is one of the node's, while a formula's values are data of their own.
            let shadows_data = open_node.loaded.steps().is_some_and(Steps::readings_shadow_data);
            let listed: &Map = if shadows_data { data } else { &Map::default() };
            for scope in &steps.scopes {
                self.add_scope(&mut rows, scope, listed, needle.as_ref(), secrets);
            }
        }
        self.rows = rows;
        if self.scope.is_some() && self.follow_scope(needle.as_ref()) {
            return self.measure(&open_node);
        }
        let at = self.place_of_key(&open_node, needle.as_ref());
        if self.key.is_some() {
            self.cursor.carry(at);
        } else {
            self.cursor.top = 0;
        }
        self.select(at);
        self.measure(&open_node);
    }

    /// Adds the fold with the keys of a role or formula, but for those that are `listed` above it.
    fn add_scope(
        &self,
        rows: &mut Vec<VariableRow>,
        scope: &Scope,
        listed: &Map,
        needle: Option<&Needle>,
        secrets: Secrets,
    ) {
        let own_values = |scope: &Scope| {
            let own = scope.values.iter().filter(|(key, _)| !listed.contains_key(*key));
            let own: Map = own.map(|(key, value)| (key.clone(), value.clone())).collect();
            Value::map(own, Origin::BUILT_IN)
        };
        let now = own_values(scope);
        let earlier = self.steps.iter().flat_map(|steps| &steps.scopes_before).flatten();
        let before = earlier.filter(|old| old.name == scope.name).map(own_values).next();
        let before = before.unwrap_or_else(|| now.clone());
        let mut keys = children(Some(&now), Some(&before), secrets);
        keys.sort_by(|a, b| a.step.cmp(&b.step));

        let name = RowName { scope: Some(scope.name.clone()), path: KeyPath::default() };
        let is_unfolded = needle.is_some() || self.unfolded.contains(&name);
        let mut inner = Vec::new();
        for child in keys {
            self.add(&mut inner, &name, child, needle, secrets);
        }
        if inner.is_empty() {
            return;
        }
        rows.push(VariableRow {
            scope: name.scope,
            path: name.path,
            depth: 0,
            change: if before == now { Change::None } else { Change::Was(before) },
            value: Some(now),
            fold: if is_unfolded { Fold::Unfolded } else { Fold::Folded },
        });
        if is_unfolded {
            rows.extend(inner);
        }
    }

    /// Keeps the cursor in the fold of its role, and says whether it did. While the roles are not known
    /// yet, the cursor waits at the end of the list without forgetting its row.
    fn follow_scope(&mut self, needle: Option<&Needle>) -> bool {
        let is_in_scope = |row: &VariableRow| row.scope == self.scope;
        let key = self.key.clone().unwrap_or_default();
        let own = self.rows.iter().position(|row| is_in_scope(row) && row.path == key);
        let matches = needle.is_none_or(|needle| needle.is_in(&key.steps().join(".")));
        match own.or_else(|| self.rows.iter().position(is_in_scope)) {
            Some(at) if matches => self.cursor.carry(at),
            None if self.own_steps().is_none() && self.viewpoint.is_none() => {
                self.cursor.at = self.rows.len().saturating_sub(1);
            }
            _ => return false,
        }
        true
    }

    /// Widens the columns for the present rows.
    fn measure(&mut self, open_node: &OpenNode) {
        let widths = &mut self.widths;
        // Of each file, the highest line number makes the widest place.
        let mut last_lines: HashMap<Source, u32> = HashMap::new();
        for row in self.rows.iter().filter(|row| !row.is_heading()) {
            widths.key = widths.key.max(row.indent() * 2 + row.label().chars().count());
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
        parent: &RowName,
        child: Child,
        needle: Option<&Needle>,
        secrets: Secrets,
    ) {
        let name = RowName { scope: parent.scope.clone(), path: parent.path.child(child.step) };
        let path = &name.path;
        // Below a key that matches, all is shown.
        let needle = needle.filter(|needle| !needle.is_in(&path.steps().join(".")));
        let has_children = child
            .now
            .as_ref()
            .is_some_and(|now| unless_masked(now, secrets).children().next().is_some());
        let fold = if !has_children {
            Fold::Leaf
        } else if needle.is_some() || self.unfolded.contains(&name) {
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
            scope: name.scope.clone(),
            path: path.clone(),
            depth: parent.path.steps().len(),
            value: child.now,
            change,
            fold,
        });
        for child in inner.into_iter().flatten() {
            self.add(rows, &name, child, needle, secrets);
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
        let own = self.rows.partition_point(|row| row.scope.is_none());
        let found = self.rows.iter().position(|row| Some(&row.path) == key.as_ref());
        if let Some(needle) = needle {
            let matches = |at: &usize| needle.is_in(&self.rows[*at].path.steps().join("."));
            return found.into_iter().chain(0..self.rows.len()).find(matches).unwrap_or(0);
        }
        if let Some(at) = found {
            return at;
        }
        let (Some(key), Ok(data)) = (key, &open_node.data) else { return 0 };
        let ancestor = self.rows[..own].iter().rposition(|row| key.starts_with(&row.path));
        let (at, depth) = match ancestor {
            Some(at) => (at + 1, self.rows[at].depth + 1),
            None => (self.rows[..own].partition_point(|row| row.path.root() < key.root()), 0),
        };
        self.rows.insert(
            at,
            VariableRow {
                scope: None,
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

    pub fn is_heading(&self) -> bool {
        self.path.steps().is_empty()
    }

    /// How many folds the row lies in.
    pub fn indent(&self) -> usize {
        self.depth + usize::from(self.scope.is_some() && !self.is_heading())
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
