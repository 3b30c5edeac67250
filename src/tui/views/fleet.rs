//! Fleet: one key's distinct values, commonest first, so that the odd one out is plain at once.

use super::{Inputs, Item, Listing, NO_KEY, View, WIDEST_VALUE};
use crate::diagnostic::Result;
use crate::fleet::{Cx, NodeId};
use crate::format::write::text::{counted, some_of};
use crate::insight::spread::Spread;
use crate::tui::look::{Line, Role, values};
use crate::tui::work::detail::About;
use crate::value::{Origin, Value};

pub static FLEET: View = View {
    key: "2",
    name: "Fleet",
    help: "Fleet: the values that this key has across the nodes",
    list,
    ..View::PLAIN
};

const BAR: usize = 16;

fn list(inputs: &Inputs, cx: &mut Cx) -> Result<Listing> {
    let Some(key) = &inputs.key else { return Ok(Listing::saying(FLEET.name, NO_KEY)) };
    let (spelled, all) = (key.to_string(), inputs.targets.nodes.len());
    let spread = Spread::of(inputs.loaded.fleet(), &inputs.targets.nodes, &spelled, cx)?;
    let shares = spread
        .values
        .iter()
        .map(|share| (Some(&share.value), &share.nodes[..], &share.sources[..]));
    let undefined =
        (!spread.undefined.is_empty()).then_some((None, &spread.undefined[..], &[][..]));
    let mut shares: Vec<_> = shares.chain(undefined).collect();
    shares.sort_by_key(|(_, nodes, _)| std::cmp::Reverse(nodes.len()));

    let digits = all.to_string().len();
    let item = |(value, nodes, sources): (Option<&Value>, &[NodeId], &[Origin])| {
        let members = inputs.names(nodes);
        let filled = nodes.len() * BAR / all.max(1);
        let bar = Line::of(
            if filled == 0 { "▌".to_owned() } else { "█".repeat(filled) },
            if value.is_some() { Role::Focus } else { Role::Muted },
        );
        let shown = values::optional(value, inputs.secrets, WIDEST_VALUE);
        Item {
            id: format!("{shown} {:?}", sources.first().map(|origin| origin.source)),
            cells: vec![
                shown,
                Line::of(format!("{:>digits$} ", nodes.len()), Role::Strong).then(bar),
                values::origins(sources),
                Line::muted(some_of(members.iter(), 2)),
            ],
            about: members.first().map(|node| About::key(node, key)).unwrap_or_default(),
            members,
            ..Item::default()
        }
    };
    Ok(Listing {
        title: Line::of(&spelled, Role::Strong).and(" across the fleet", Role::Text),
        summary: Line::muted(format!(
            "{} on {}",
            counted(spread.values.len(), "value"),
            counted(all, "node")
        )),
        items: shares.into_iter().map(item).collect(),
        command: Some(inputs.limited_command(&["where", &spelled])),
        ..Listing::default()
    })
}
