//! Compare: two nodes side by side, only where they differ.

use super::{Inputs, Item, Listing, View, WIDEST_VALUE};
use crate::diagnostic::Result;
use crate::fleet::Cx;
use crate::format::write::text::{counted, some_of};
use crate::insight::compare::Comparison;
use crate::insight::leaves::{Difference, KeyFilter};
use crate::tui::look::{Line, Role, values};
use crate::tui::work::detail::About;
use crate::value::Text;

pub static COMPARE: View = View {
    key: "3",
    name: "Compare",
    help: "Compare: where the marked node and this one differ",
    list,
    ..View::PLAIN
};

fn list(inputs: &Inputs, cx: &mut Cx) -> Result<Listing> {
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

    let only = [(&left, &comparison.only_left), (&right, &comparison.only_right)].into_iter();
    let only = only.filter(|(_, groups)| !groups.is_empty()).map(|(node, groups)| {
        Line::muted("Only ")
            .and(node, Role::Strong)
            .and(" has ", Role::Muted)
            .and(some_of(groups.iter(), 6), Role::Text)
    });
    let same =
        comparison.differences.is_empty().then(|| Line::muted("All their values are the same."));
    let item = |difference: &Difference| {
        let sides = [&difference.left, &difference.right].into_iter().flat_map(|side| {
            let origin = side.as_ref().map(|value| values::origin(value.origin));
            [
                values::optional(side.as_ref(), inputs.secrets, WIDEST_VALUE),
                origin.unwrap_or_default(),
            ]
        });
        Item {
            id: difference.path.to_string(),
            cells: [Line::of(difference.path.to_string(), Role::Key)]
                .into_iter()
                .chain(sides)
                .collect(),
            about: About::Key {
                nodes: vec![left.clone(), right.clone()],
                key: difference.path.clone(),
            },
            origin: difference
                .right
                .as_ref()
                .or(difference.left.as_ref())
                .map(|value| value.origin),
            ..Item::default()
        }
    };
    Ok(Listing {
        title: Line::of(&left, Role::Strong).and(" and ", Role::Text).and(&right, Role::Strong),
        summary: Line::muted(counted(comparison.differences.len(), "difference")),
        intro: only.chain(same).collect(),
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
fn pair(inputs: &Inputs) -> Option<[Text; 2]> {
    let (node, targets) = (inputs.node.clone()?, &inputs.targets);
    if let Some(marked) = inputs.marked.clone().filter(|marked| *marked != node) {
        return Some([marked, node]);
    }
    let at = targets.row_of(&node)?;
    let neighbour = targets.row(at + 1).or_else(|| targets.row(at.checked_sub(1)?))?;
    Some([node, inputs.loaded.name(neighbour).clone()])
}
