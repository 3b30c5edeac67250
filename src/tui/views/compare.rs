//! Compare: two nodes side by side, only where they differ.

use super::{Item, Listing, View, ViewInputs, WIDEST_VALUE};
use crate::diagnostic::Result;
use crate::fleet::Cx;
use crate::format::write::text::{counted, some_of};
use crate::insight::compare::Comparison;
use crate::insight::leaves::{Difference, KeyFilter};
use crate::tui::look::{Line, Role, values};
use crate::tui::work::why::Subject;
use crate::value::Text;

pub static COMPARE: View = View {
    key: "3",
    name: "Compare",
    help: "Compare: where the marked node and this one differ",
    list,
    ..View::PLAIN
};

fn list(inputs: &ViewInputs, cx: &mut Cx) -> Result<Listing> {
    let Some([left, right]) = pair(inputs) else {
        return Ok(Listing::saying(
            COMPARE.name,
            "This takes two nodes: in Explore, press c on one and then on the other.",
        ));
    };
    let fleet = inputs.loaded.fleet();
    let [left_id, right_id] = [&left, &right].map(|name| fleet.nodes().require(name));
    let comparison =
        Comparison::of((fleet, left_id?), (fleet, right_id?), &KeyFilter::default(), cx)?;

    let mut intro = Vec::new();
    for (node, groups) in [(&left, &comparison.only_left), (&right, &comparison.only_right)] {
        if !groups.is_empty() {
            intro.push(
                Line::muted("Only ")
                    .and(node, Role::Strong)
                    .and(" has ", Role::Muted)
                    .and(some_of(groups.iter(), 6), Role::Text),
            );
        }
    }
    if comparison.differences.is_empty() {
        intro.push(Line::muted("All their values are the same."));
    }
    let item = |difference: &Difference| {
        let mut cells = vec![Line::of(difference.path.to_string(), Role::Key)];
        for side in [difference.left.as_ref(), difference.right.as_ref()] {
            cells.push(values::optional(side, inputs.secrets, WIDEST_VALUE));
            cells.push(side.map(|value| values::origin(value.origin)).unwrap_or_default());
        }
        let to_edit = difference.right.as_ref().or(difference.left.as_ref());
        Item {
            id: difference.path.to_string(),
            cells,
            subject: Subject::Key {
                nodes: vec![left.clone(), right.clone()],
                key: difference.path.clone(),
            },
            origin: to_edit.map(|value| value.origin),
            ..Item::default()
        }
    };
    Ok(Listing {
        title: Line::of(&left, Role::Strong).and(" and ", Role::Text).and(&right, Role::Strong),
        summary: Line::muted(counted(comparison.differences.len(), "difference")),
        intro,
        headings: ["", &left, "", &right, ""]
            .into_iter()
            .map(|name| Line::of(name, Role::Accent))
            .collect(),
        items: comparison.differences.iter().map(item).collect(),
        command: Some(inputs.loaded.project.command(&["compare", &left, &right])),
        ..Listing::default()
    })
}

/// The marked node and the open one. With no other node marked, the open one and its neighbour.
fn pair(inputs: &ViewInputs) -> Option<[Text; 2]> {
    let node = inputs.node.clone()?;
    let targets = &inputs.targets;
    if let Some(marked) = inputs.marked.clone().filter(|marked| *marked != node) {
        return Some([marked, node]);
    }
    let at = targets.row_of(&node)?;
    let neighbour = targets.row(at + 1).or_else(|| targets.row(at.checked_sub(1)?))?;
    Some([node, inputs.loaded.name(neighbour).clone()])
}
