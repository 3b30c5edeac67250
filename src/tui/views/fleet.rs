//! Fleet: one key's distinct values, commonest first, so that the odd one out is plain at once.

use super::{Item, Listing, NO_KEY, View, ViewInputs, WIDEST_VALUE};
use crate::diagnostic::Result;
use crate::fleet::{Cx, NodeId};
use crate::format::write::text::{counted, some_of};
use crate::insight::spread::Spread;
use crate::tui::look::{Line, Role, values};
use crate::tui::work::why::Subject;
use crate::value::{KeyPath, Origin, Value};

pub static FLEET: View = View {
    key: "2",
    name: "Fleet",
    help: "Fleet: the values that this key has across the nodes",
    list,
    ..View::PLAIN
};

/// The width of the bar of a value that all nodes have.
const FULL_BAR: usize = 16;

/// The nodes that have one value, or that lack the key.
struct Share<'a> {
    value: Option<&'a Value>,
    nodes: &'a [NodeId],
    sources: &'a [Origin],
}

fn list(inputs: &ViewInputs, cx: &mut Cx) -> Result<Listing> {
    let Some(key) = &inputs.key else { return Ok(Listing::saying(FLEET.name, NO_KEY)) };
    let spelled = key.to_string();
    let spread = Spread::of(inputs.loaded.fleet(), &inputs.targets.nodes, &spelled, cx)?;
    let mut shares = Vec::new();
    for held in &spread.values {
        shares.push(Share { value: Some(&held.value), nodes: &held.nodes, sources: &held.sources });
    }
    if !spread.undefined.is_empty() {
        shares.push(Share { value: None, nodes: &spread.undefined, sources: &[] });
    }
    shares.sort_by_key(|share| std::cmp::Reverse(share.nodes.len()));
    let nodes = counted(inputs.targets.nodes.len(), "node");
    Ok(Listing {
        title: Line::of(&spelled, Role::Strong).and(" across the fleet", Role::Text),
        summary: Line::muted(format!("{} on {nodes}", counted(spread.values.len(), "value"))),
        items: shares.iter().map(|share| item(inputs, key, share)).collect(),
        command: Some(inputs.limited_command(&["where", &spelled])),
        ..Listing::default()
    })
}

fn item(inputs: &ViewInputs, key: &KeyPath, &Share { value, nodes, sources }: &Share) -> Item {
    let all = inputs.targets.nodes.len();
    let digits = all.to_string().len();
    let bar = match nodes.len() * FULL_BAR / all.max(1) {
        0 => "▌".to_owned(),
        filled => "█".repeat(filled),
    };
    let count = Line::of(format!("{:>digits$} ", nodes.len()), Role::Strong)
        .and(bar, if value.is_some() { Role::Focus } else { Role::Muted });
    let shown = values::optional(value, inputs.secrets, WIDEST_VALUE);
    let members = inputs.names(nodes);
    Item {
        id: format!("{shown} {:?}", sources.first().map(|origin| origin.source)),
        cells: vec![
            shown,
            count,
            values::origins(sources),
            Line::muted(some_of(members.iter(), 2)),
        ],
        subject: members.first().map(|node| Subject::key(node, key)).unwrap_or_default(),
        members,
        ..Item::default()
    }
}
