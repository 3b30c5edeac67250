//! The Groups pane: a node's groups, strongest first, drawn like a commit log.

use super::Cursor;
use crate::fleet::NodeGroup;

/// A lane is a vertical line from a group down to its parent. With more, the graph becomes a list.
const MAX_LANES: usize = 4;

#[derive(Default)]
pub struct GroupsPane {
    pub rows: Vec<GroupRow>,
    pub cursor: Cursor,
    /// There were too many lanes, so each row names its parents.
    pub is_list: bool,
    /// All rows, of which `rows` may leave some out.
    all: Vec<GroupRow>,
    /// Whether `rows` leaves some out, once that is decided.
    is_abridged: Option<bool>,
}

#[derive(Clone)]
pub struct GroupRow {
    /// The lines that pass through this row, with `DOT` where the group sits.
    pub lanes: String,
    /// The index among the node's groups; `None` where lanes only fork or join.
    pub group: Option<usize>,
    /// How many groups that do not apply to the node this row stands for.
    pub not_applying: usize,
}

pub const DOT: char = '○';

impl GroupsPane {
    pub fn show(&mut self, groups: &[NodeGroup]) {
        let graph = graph(groups);
        self.is_list = graph.is_none();
        self.all = graph.unwrap_or_else(|| {
            (0..groups.len()).map(|at| GroupRow::of(DOT.into(), at, &groups[at])).collect()
        });
        self.rows = self.all.clone();
        self.is_abridged = None;
    }

    /// Without the focus and without room for all, each run of groups that do not apply is one row.
    pub fn arrange(&mut self, height: usize, has_focus: bool) {
        let is_abridged = !has_focus && self.all.len() > height;
        if self.is_abridged.replace(is_abridged) == Some(is_abridged) {
            return;
        }
        let selected = self.selected_group();
        let runs =
            self.all.chunk_by(|a, b| is_abridged && a.not_applying > 0 && b.not_applying > 0);
        self.rows = runs
            .map(|run| GroupRow {
                not_applying: run.iter().map(|row| row.not_applying).sum(),
                ..run[0].clone()
            })
            .collect();
        let at = self.rows.iter().rposition(|row| row.group.is_some() && row.group <= selected);
        self.cursor.carry(at.unwrap_or(0));
    }

    /// Puts the cursor on a row. One in which lanes only fork or join is passed over.
    pub fn select(&mut self, at: usize) {
        let has_group = |at: &usize| self.rows.get(*at).is_some_and(|row| row.group.is_some());
        let found = if at < self.cursor.at {
            (0..=at).rev().find(has_group)
        } else {
            (at..self.rows.len()).find(has_group)
        };
        self.cursor.at = found.unwrap_or(self.cursor.at);
    }

    /// The index, among the node's groups, of the one under the cursor.
    pub fn selected_group(&self) -> Option<usize> {
        self.rows.get(self.cursor.at)?.group
    }
}

impl GroupRow {
    fn of(lanes: String, at: usize, group: &NodeGroup) -> Self {
        Self { lanes, group: Some(at), not_applying: (!group.applies).into() }
    }
}

/// The rows of the graph, or `None` if it takes more than `MAX_LANES`.
fn graph(groups: &[NodeGroup]) -> Option<Vec<GroupRow>> {
    // The group that each lane leads down to.
    let mut lanes: [Option<usize>; MAX_LANES] = [None; MAX_LANES];
    let mut rows = Vec::new();
    for (index, group) in groups.iter().enumerate() {
        let arriving: Vec<_> = (0..MAX_LANES).filter(|lane| lanes[*lane] == Some(index)).collect();
        let own = arriving.first().copied().or_else(|| lanes.iter().position(Option::is_none))?;
        if let [_, joining @ ..] = arriving.as_slice() {
            rows.extend(junction(&lanes, own, joining, ['┴', '╯']));
            for lane in joining {
                lanes[*lane] = None;
            }
        }
        let cell = |lane: usize| if lane == own { [DOT, ' '] } else { [passing(lanes[lane]), ' '] };
        rows.push(GroupRow::of((0..MAX_LANES).flat_map(cell).collect(), index, group));

        // The strongest parent goes on in this lane, and each other one forks off to the right.
        let mut parents: Vec<_> =
            group.parents.iter().copied().filter(|parent| *parent > index).collect();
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
    for row in &mut rows {
        row.lanes = row.lanes.chars().take(width).collect();
    }
    Some(rows)
}

/// A row that ties `others`, which lie to the right, to the lane `own`.
fn junction(
    lanes: &[Option<usize>],
    own: usize,
    others: &[usize],
    [tee, corner]: [char; 2],
) -> Option<GroupRow> {
    let last = *others.last()?;
    let cell = |lane: usize| match lane {
        _ if lane < own || lane > last => [passing(lanes[lane]), ' '],
        _ if lane == own => ['├', '─'],
        _ if lane == last => [corner, ' '],
        _ if others.contains(&lane) => [tee, '─'],
        _ => [if lanes[lane].is_some() { '┼' } else { '─' }, '─'],
    };
    Some(GroupRow {
        lanes: (0..lanes.len()).flat_map(cell).collect(),
        group: None,
        not_applying: 0,
    })
}

/// The glyph of a lane that only passes through a row.
fn passing(lane: Option<usize>) -> char {
    if lane.is_some() { '│' } else { ' ' }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn drawn(parents: &[&[usize]]) -> Vec<String> {
        let groups: Vec<_> = parents
            .iter()
            .map(|parents| NodeGroup { parents: parents.to_vec(), ..NodeGroup::default() })
            .collect();
        let mut pane = GroupsPane::default();
        pane.show(&groups);
        pane.rows.iter().map(|row| row.lanes.trim_end().to_owned()).collect()
    }

    #[test]
    fn each_parent_gets_a_lane() {
        let rows = drawn(&[&[1, 3], &[2, 4], &[5], &[5], &[5], &[]]);
        assert_eq!(rows, ["○", "├─╮", "○ │", "├─┼─╮", "○ │ │", "│ ○ │", "│ │ ○", "├─┴─╯", "○"]);
    }

    #[test]
    fn groups_that_do_not_apply_give_way_until_the_pane_has_the_focus() {
        let groups = [false, false, false, true, false, true]
            .map(|applies| NodeGroup { applies, ..NodeGroup::default() });
        let mut pane = GroupsPane::default();
        pane.show(&groups);
        pane.select(3);
        pane.arrange(5, false);
        assert_eq!(pane.rows.iter().map(|row| row.not_applying).collect::<Vec<_>>(), [3, 0, 1, 0]);
        pane.arrange(5, true);
        assert_eq!((pane.rows.len(), pane.selected_group()), (6, Some(3)));
    }

    #[test]
    fn five_lanes_become_a_list() {
        assert_eq!(drawn(&[&[1, 2, 3, 4, 5], &[], &[], &[], &[], &[]]), ["○"; 6]);
    }
}
