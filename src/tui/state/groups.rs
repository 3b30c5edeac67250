//! The Groups pane: a node's groups, strongest first, drawn like a commit log.

use super::Cursor;
use crate::fleet::NodeGroup;

/// With more, the graph becomes a list.
const MAX_LANES: usize = 4;

#[derive(Default)]
pub struct GroupsPane {
    pub rows: Vec<Row>,
    pub cursor: Cursor,
    /// There were too many lanes, so each row names its parents.
    pub is_list: bool,
    /// All rows, of which `rows` may leave some out.
    all: Vec<Row>,
    /// Whether `rows` does, once that is decided.
    is_abridged: Option<bool>,
}

#[derive(Clone)]
pub struct Row {
    /// The lines that pass through this row, with `DOT` where the group sits.
    pub lanes: String,
    /// `None` where lanes only fork or join.
    pub node_group: Option<usize>,
    /// How many groups that do not apply it stands for.
    pub idle: usize,
}

pub const DOT: char = '○';

impl GroupsPane {
    pub fn show(&mut self, node_groups: &[NodeGroup]) {
        let graph = graph(node_groups);
        self.is_list = graph.is_none();
        self.all = graph.unwrap_or_else(|| {
            (0..node_groups.len()).map(|at| Row::of(DOT.into(), at, &node_groups[at])).collect()
        });
        (self.rows, self.is_abridged) = (self.all.clone(), None);
    }

    /// Without the focus and without room for all, each run of groups that do not apply is one row.
    pub fn arrange(&mut self, height: usize, has_focus: bool) {
        let is_abridged = !has_focus && self.all.len() > height;
        if self.is_abridged.replace(is_abridged) == Some(is_abridged) {
            return;
        }
        let node_group = self.node_group();
        let runs = self.all.chunk_by(|a, b| is_abridged && a.idle > 0 && b.idle > 0);
        self.rows = runs
            .map(|run| Row { idle: run.iter().map(|row| row.idle).sum(), ..run[0].clone() })
            .collect();
        let at = self
            .rows
            .iter()
            .rposition(|row| row.node_group.is_some() && row.node_group <= node_group);
        self.cursor.carry(at.unwrap_or(0));
    }

    /// A row in which lanes only fork or join is passed over.
    pub fn select(&mut self, at: usize) {
        let is_node_group =
            |at: &usize| self.rows.get(*at).is_some_and(|row| row.node_group.is_some());
        let found = if at < self.cursor.at {
            (0..=at).rev().find(is_node_group)
        } else {
            (at..self.rows.len()).find(is_node_group)
        };
        self.cursor.at = found.unwrap_or(self.cursor.at);
    }

    pub fn node_group(&self) -> Option<usize> {
        self.rows.get(self.cursor.at)?.node_group
    }
}

impl Row {
    fn of(lanes: String, at: usize, node_group: &NodeGroup) -> Self {
        Self { lanes, node_group: Some(at), idle: (!node_group.applies).into() }
    }
}

fn graph(node_groups: &[NodeGroup]) -> Option<Vec<Row>> {
    // The group that each lane leads down to.
    let mut lanes: [Option<usize>; MAX_LANES] = [None; MAX_LANES];
    let mut rows = Vec::new();
    for (index, node_group) in node_groups.iter().enumerate() {
        let arriving: Vec<_> = (0..MAX_LANES).filter(|lane| lanes[*lane] == Some(index)).collect();
        let own = arriving.first().copied().or_else(|| lanes.iter().position(Option::is_none))?;
        if let [_, joining @ ..] = arriving.as_slice() {
            rows.extend(junction(&lanes, own, joining, ['┴', '╯']));
            joining.iter().for_each(|lane| lanes[*lane] = None);
        }
        let cell = |lane: usize| if lane == own { [DOT, ' '] } else { [passing(lanes[lane]), ' '] };
        rows.push(Row::of((0..MAX_LANES).flat_map(cell).collect(), index, node_group));

        let mut parents: Vec<_> =
            node_group.parents.iter().copied().filter(|parent| *parent > index).collect();
        parents.sort_unstable();
        lanes[own] = parents.first().copied();
        let mut forks = Vec::new();
        for parent in parents.iter().skip(1) {
            let free = (own + 1..MAX_LANES).find(|lane| lanes[*lane].is_none())?;
            lanes[free] = Some(*parent);
            forks.push(free);
        }
        rows.extend(junction(&lanes, own, &forks, ['┬', '╮']));
    }
    let width = rows.iter().map(|row| row.lanes.trim_end().chars().count()).max().unwrap_or(0);
    rows.iter_mut().for_each(|row| row.lanes = row.lanes.chars().take(width).collect());
    Some(rows)
}

/// A row that ties `others`, which lie to the right, to the lane `own`.
fn junction(
    lanes: &[Option<usize>],
    own: usize,
    others: &[usize],
    [tee, corner]: [char; 2],
) -> Option<Row> {
    let last = *others.last()?;
    let cell = |lane: usize| match lane {
        _ if lane < own || lane > last => [passing(lanes[lane]), ' '],
        _ if lane == own => ['├', '─'],
        _ if lane == last => [corner, ' '],
        _ if others.contains(&lane) => [tee, '─'],
        _ => [if lanes[lane].is_some() { '┼' } else { '─' }, '─'],
    };
    Some(Row { lanes: (0..lanes.len()).flat_map(cell).collect(), node_group: None, idle: 0 })
}

fn passing(lane: Option<usize>) -> char {
    if lane.is_some() { '│' } else { ' ' }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn drawn(parents: &[&[usize]]) -> Vec<String> {
        let node_groups: Vec<_> = parents
            .iter()
            .map(|parents| NodeGroup { parents: parents.to_vec(), ..NodeGroup::default() })
            .collect();
        let mut pane = GroupsPane::default();
        pane.show(&node_groups);
        pane.rows.iter().map(|row| row.lanes.trim_end().to_owned()).collect()
    }

    #[test]
    fn each_parent_gets_a_lane() {
        let rows = drawn(&[&[1, 3], &[2, 4], &[5], &[5], &[5], &[]]);
        assert_eq!(rows, ["○", "├─╮", "○ │", "├─┼─╮", "○ │ │", "│ ○ │", "│ │ ○", "├─┴─╯", "○"]);
    }

    #[test]
    fn node_groups_that_do_not_apply_give_way_until_the_pane_has_the_focus() {
        let node_groups = [false, false, false, true, false, true]
            .map(|applies| NodeGroup { applies, ..NodeGroup::default() });
        let mut pane = GroupsPane::default();
        pane.show(&node_groups);
        pane.select(3);
        pane.arrange(5, false);
        assert_eq!(pane.rows.iter().map(|row| row.idle).collect::<Vec<_>>(), [3, 0, 1, 0]);
        pane.arrange(5, true);
        assert_eq!((pane.rows.len(), pane.node_group()), (6, Some(3)));
    }

    #[test]
    fn five_lanes_become_a_list() {
        assert_eq!(drawn(&[&[1, 2, 3, 4, 5], &[], &[], &[], &[], &[]]), ["○"; 6]);
    }
}
