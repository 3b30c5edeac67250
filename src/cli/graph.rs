//! `graph`: the groups, and which contains which, as a tree, as data or as a diagram.

use std::collections::BTreeSet;

use super::diagram::{Arrow, Diagram};
use super::output::Output;
use super::style::{FAINT, PLAIN, STRONG};
use super::{Command, CommandResult, Format, Session, Verdict};
use crate::fleet::{Graph, Group, Nodes};
use crate::format::write::text::{counted, some_of};
use crate::value::{Map, Text, Value, record};

/// A group with more nodes than this shows some and their count.
const MAX_NAMES: usize = 4;

pub const GRAPH: Command = Command {
    name: "graph",
    about: "Print the groups (Ansible), levels (Hiera), or top-file targets and sources (Salt)",
    arguments: Vec::new,
    formats: &[Format::Text, Format::Json, Format::Yaml, Format::Dot, Format::Mermaid],
    run,
};

fn run(session: &mut Session) -> CommandResult {
    let fleet = session.open(&[])?.fleet;
    let graph = fleet.graph(&mut session.cx);
    let out = &mut session.out;
    match out.format {
        Format::Text => print_tree(&graph, &SortedNames::of(fleet.nodes()), out)?,
        Format::Dot => out.raw(&as_diagram(&graph).to_dot())?,
        Format::Mermaid => out.raw(&as_diagram(&graph).to_mermaid())?,
        _ => out.data(&as_data(&graph, &SortedNames::of(fleet.nodes())))?,
    }
    Ok(Verdict::Yes)
}

/// The nodes' names, sorted once however many groups each is in.
struct SortedNames<'a> {
    names: Vec<&'a Text>,
    /// For each node, its index in `names`.
    ranks: Vec<usize>,
}

impl<'a> SortedNames<'a> {
    fn of(nodes: &'a Nodes) -> Self {
        let order = nodes.by_name(nodes.ids().collect());
        let mut ranks = vec![0; order.len()];
        for (rank, node) in order.iter().enumerate() {
            ranks[node.index()] = rank;
        }
        Self { names: order.into_iter().map(|node| nodes.name(node)).collect(), ranks }
    }

    fn members(&self, group: &Group) -> impl ExactSizeIterator<Item = &'a Text> {
        let mut ranks: Vec<usize> =
            group.nodes.iter().map(|node| self.ranks[node.index()]).collect();
        ranks.sort_unstable();
        ranks.dedup();
        ranks.into_iter().map(|rank| self.names[rank])
    }
}

fn as_data(graph: &Graph, sorted_names: &SortedNames) -> Value {
    let groups = graph.groups.iter().map(|group| {
        let children: BTreeSet<&Text> =
            group.children.iter().map(|child| &graph.groups[*child].name).collect();
        let children = children.into_iter().cloned().collect();
        let nodes = sorted_names.members(group).cloned().collect();
        (group.name.clone().into(), record([("children", Some(children)), ("nodes", Some(nodes))]))
    });
    record([("groups", Some(groups.collect::<Map>().into()))])
}

fn as_diagram(graph: &Graph) -> Diagram {
    let label = |group: &Group| match group.nodes.len() {
        0 => group.name.to_string(),
        count => format!("{} ({})", group.name, counted(count, "node")),
    };
    let mut arrows = Vec::new();
    for (from, group) in graph.groups.iter().enumerate() {
        arrows.extend(group.children.iter().map(|&to| Arrow { from, to, label: None }));
    }
    Diagram { labels: graph.groups.iter().map(label).collect(), arrows }
}

/// A group that is yet to be printed, with the lines of the tree to its left.
#[derive(Default)]
struct Branch {
    group: usize,
    own_lines: String,
    lines_of_children: String,
}

/// Prints the groups as a tree. A group with several parents opens under the first.
fn print_tree(graph: &Graph, sorted_names: &SortedNames, out: &mut Output) -> std::io::Result<()> {
    let paint = out.paint;
    let mut is_child = vec![false; graph.groups.len()];
    for child in graph.groups.iter().flat_map(|group| &group.children) {
        is_child[*child] = true;
    }
    let mut is_shown = vec![false; graph.groups.len()];
    // Groups in a loop have no root above them, and come last.
    let (children, roots): (Vec<usize>, Vec<usize>) =
        (0..graph.groups.len()).partition(|group| is_child[*group]);
    for root in roots.into_iter().chain(children) {
        if is_shown[root] {
            continue;
        }
        let mut waiting = vec![Branch { group: root, ..Branch::default() }];
        while let Some(branch) = waiting.pop() {
            let group = &graph.groups[branch.group];
            let lines = paint.with(FAINT, branch.own_lines);
            if is_shown[branch.group] {
                out.line(lines + &paint.with(FAINT, format!("{} (see above)", group.name)))?;
                continue;
            }
            is_shown[branch.group] = true;
            let names = some_of(sorted_names.members(group), MAX_NAMES);
            let gap = if names.is_empty() { "" } else { "  " };
            let name = paint.with(STRONG, &group.name);
            out.line(format!("{lines}{name}{gap}{}", paint.with(PLAIN, names)))?;
            // The last child goes onto the stack first.
            for (position, child) in group.children.iter().rev().enumerate() {
                let (fork, trunk) =
                    if position == 0 { ("└─ ", "   ") } else { ("├─ ", "│  ") };
                waiting.push(Branch {
                    group: *child,
                    own_lines: format!("{}{fork}", branch.lines_of_children),
                    lines_of_children: format!("{}{trunk}", branch.lines_of_children),
                });
            }
        }
    }
    Ok(())
}
