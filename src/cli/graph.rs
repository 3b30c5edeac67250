//! `graph`

use super::output::Output;
use super::style::{FAINT, PLAIN, STRONG};
use super::{Answer, Command, Outcome, Session};
use crate::fleet::{Graph, Group, Nodes};
use crate::format::write::text::{counted, some_of};
use crate::value::{Map, Text, Value, record};

/// A group with more nodes than this shows some and their count.
const MAX_NAMES: usize = 4;

pub const GRAPH: Command = Command {
    name: "graph",
    about: "Print the groups (Ansible), levels (Hiera), or top-file targets and sources (Salt)",
    arguments: Vec::new,
    formats: &["text", "json", "yaml", "dot", "mermaid"],
    run,
};

fn run(session: &mut Session) -> Outcome {
    let fleet = session.open(&[])?.fleet;
    let graph = fleet.graph(&mut session.cx);
    let out = &mut session.out;
    match out.format {
        "text" => tree(&graph, &Roll::of(fleet.nodes()), out)?,
        "dot" | "mermaid" => out.raw(&super::diagram::draw(out.format, &diagram(&graph)))?,
        _ => out.data(&as_data(&graph, &Roll::of(fleet.nodes())))?,
    }
    Ok(Answer::Yes)
}

fn sorted(names: impl Iterator<Item = Text>) -> Vec<Text> {
    let mut names: Vec<Text> = names.collect();
    names.sort();
    names.dedup();
    names
}

/// The nodes' names, sorted once however many groups each is in.
struct Roll<'a> {
    names: Vec<&'a Text>,
    /// For each node, its index in `names`.
    ranks: Vec<usize>,
}

impl<'a> Roll<'a> {
    fn of(nodes: &'a Nodes) -> Self {
        let order = nodes.by_name(nodes.ids().collect());
        let mut ranks = vec![0; order.len()];
        order.iter().enumerate().for_each(|(rank, node)| ranks[node.index()] = rank);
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

fn as_data(graph: &Graph, roll: &Roll) -> Value {
    let groups = graph.groups.iter().map(|group| {
        let children = sorted(group.children.iter().map(|child| graph.groups[*child].name.clone()));
        let (children, nodes) =
            (children.into_iter().collect(), roll.members(group).cloned().collect());
        (group.name.clone().into(), record([("children", Some(children)), ("nodes", Some(nodes))]))
    });
    record([("groups", Some(groups.collect::<Map>().into()))])
}

fn diagram(graph: &Graph) -> super::diagram::Diagram {
    let label = |group: &Group| match group.nodes.len() {
        0 => group.name.to_string(),
        count => format!("{} ({})", group.name, counted(count, "node")),
    };
    let edges = graph
        .groups
        .iter()
        .enumerate()
        .flat_map(|(from, group)| group.children.iter().map(move |to| (from, *to, None)));
    super::diagram::Diagram {
        labels: graph.groups.iter().map(label).collect(),
        edges: edges.collect(),
    }
}

/// A group with several parents opens under the first.
fn tree(graph: &Graph, roll: &Roll, out: &mut Output) -> std::io::Result<()> {
    let mut is_child = vec![false; graph.groups.len()];
    graph.groups.iter().flat_map(|group| &group.children).for_each(|child| is_child[*child] = true);
    let mut is_shown = vec![false; graph.groups.len()];
    // Groups in a loop have no root above them, and come last.
    let (children, roots): (Vec<usize>, Vec<usize>) =
        (0..graph.groups.len()).partition(|group| is_child[*group]);
    for root in roots.into_iter().chain(children) {
        let mut waiting =
            if is_shown[root] { Vec::new() } else { vec![(root, String::new(), String::new())] };
        while let Some((index, own_lines, lines_below)) = waiting.pop() {
            let (group, paint) = (&graph.groups[index], out.paint);
            let lines = paint.with(FAINT, own_lines);
            if std::mem::replace(&mut is_shown[index], true) {
                out.line(format!(
                    "{lines}{}",
                    paint.with(FAINT, format!("{} (see above)", group.name))
                ))?;
                continue;
            }
            let names = some_of(roll.members(group), MAX_NAMES);
            let names =
                if names.is_empty() { names } else { format!("  {}", paint.with(PLAIN, names)) };
            out.line(format!("{lines}{}{names}", paint.with(STRONG, &group.name)))?;
            for (position, child) in group.children.iter().rev().enumerate() {
                let (branch, trunk) =
                    if position == 0 { ("└─ ", "   ") } else { ("├─ ", "│  ") };
                waiting.push((
                    *child,
                    format!("{lines_below}{branch}"),
                    format!("{lines_below}{trunk}"),
                ));
            }
        }
    }
    Ok(())
}
