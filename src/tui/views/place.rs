//! Where to set the key so that it wins on exactly the pattern's nodes. `Enter` edits that file.

use super::{Item, Listing, NO_KEY, View, ViewInputs};
use crate::diagnostic::Result;
use crate::fleet::{Cx, NodeId};
use crate::format::write::text::{counted, some_of};
use crate::insight::place::{Advice, Blocked, Placement};
use crate::tui::look::{Line, Role};
use crate::tui::work::why::{Remark, Subject};
use crate::value::Origin;

pub static PLACE: View = View {
    key: "a",
    name: "Where to set it",
    help: "Say where to set this key for the pattern's nodes",
    list,
    ..View::PLAIN
};

const MOST_PLACES: usize = 200;
const MOST_NAMED: usize = 30;

fn list(inputs: &ViewInputs, cx: &mut Cx) -> Result<Listing> {
    let ViewInputs { loaded, targets, .. } = inputs;
    let Some(key) = inputs.key.as_ref().map(ToString::to_string) else {
        return Ok(Listing::saying(PLACE.name, NO_KEY));
    };
    if targets.nodes.is_empty() {
        return Ok(Listing::saying(PLACE.name, "The pattern targets no node."));
    }
    let advice = Advice::ask(
        loaded.fleet(),
        &loaded.project.files,
        &targets.pattern,
        &targets.nodes,
        &key,
        cx,
    )?;
    // The files that are exact together come first.
    let others =
        (0..advice.options.len().min(MOST_PLACES)).filter(|index| !advice.exact.contains(index));
    let items = advice
        .exact
        .iter()
        .copied()
        .take(MOST_PLACES)
        .chain(others)
        .map(|index| item(inputs, &advice, index));
    let pattern = targets.pattern.trim();
    Ok(Listing {
        title: Line::plain("Where to set ")
            .and(&key, Role::Strong)
            .and(" for ", Role::Text)
            .and(if pattern.is_empty() { "every node" } else { pattern }, Role::Strong),
        summary: Line::muted(counted(advice.options.len(), "file")),
        intro: vec![verdict(&advice)],
        items: items.collect(),
        command: (!pattern.is_empty()).then(|| loaded.project.command(&["place", &key, pattern])),
        ..Listing::default()
    })
}

/// Whether some file, or set of files, reaches exactly the wanted nodes.
fn verdict(advice: &Advice) -> Line {
    let wanted = counted(advice.wanted.len(), "node");
    match advice.exact.len() {
        _ if advice.options.is_empty() => {
            Line::of("✗ No file can make it win there.", Role::Warning)
        }
        0 => Line::of(
            format!("✗ No set of files reaches these {wanted} and no others."),
            Role::Warning,
        ),
        1 => Line::of("✓ ", Role::Winner)
            .and(format!("One file reaches exactly {wanted}."), Role::Text),
        files => Line::of("+ ", Role::Merged).and(
            format!("No one file is exact. These {files} together reach exactly {wanted}."),
            Role::Text,
        ),
    }
}

fn item(inputs: &ViewInputs, advice: &Advice, index: usize) -> Item {
    let option @ Placement { place, reached, extra } = &advice.options[index];
    let mark = match advice.exact.as_slice() {
        [only] if *only == index => Line::of("✓ ", Role::Winner),
        exact if exact.contains(&index) => Line::of("+ ", Role::Merged),
        _ => Line::plain("  "),
    };
    let others = match extra.len() {
        0 => Line::muted("no others"),
        _ => Line::of(format!("also {}", some_names(inputs, extra, 2)), Role::Warning),
    };

    let origin = line_of_key(inputs, advice, option).unwrap_or(place.file.whole());
    let remarks = remarks(inputs, advice, index, origin);
    Item {
        id: place.file.to_string(),
        cells: vec![
            mark.and(place.file.name(), Role::Source),
            Line::muted(if place.exists { "" } else { "new" }),
            Line::plain(format!("reaches {} of {}", reached.len(), advice.wanted.len())),
            others,
        ],
        subject: Subject::Remarks { title: format!("If {} sets it", place.file), remarks },
        origin: Some(origin),
        ..Item::default()
    }
}

/// What Why says about one file: whom it reaches and misses.
fn remarks(inputs: &ViewInputs, advice: &Advice, index: usize, origin: Origin) -> Vec<Remark> {
    let option = &advice.options[index];
    let action = if option.place.exists { "Enter edits" } else { "Enter starts" };
    let mut remarks = vec![Remark::new(Line::plain(action), Some(origin))];
    let mut add = |words: &str, role, nodes: &[NodeId]| {
        if !nodes.is_empty() {
            let names = some_names(inputs, nodes, MOST_NAMED);
            remarks.push(Remark::new(Line::of(words, role).and(names, Role::Text), None));
        }
    };
    add("It reaches ", Role::Winner, &option.reached);
    add("It also changes ", Role::Warning, &option.extra);
    if index > 0 {
        add("It misses ", Role::Warning, &advice.missed(option));
        return remarks;
    }
    // Only for the best file is it known what still wins on the nodes that it misses.
    for Blocked { winner, nodes } in advice.blocked.iter().take(MOST_NAMED) {
        let verdict = if winner.is_some() {
            ", where this still wins:"
        } else {
            ", where it stays undefined"
        };
        let text = Line::of("It misses ", Role::Warning)
            .and(some_names(inputs, nodes, 5), Role::Text)
            .and(verdict, Role::Muted);
        remarks.push(Remark::new(text, *winner));
    }
    remarks
}

fn some_names(inputs: &ViewInputs, nodes: &[NodeId], most: usize) -> String {
    some_of(nodes.iter().map(|node| inputs.loaded.name(*node)), most)
}

/// Where the file sets the key already, if it does.
fn line_of_key(inputs: &ViewInputs, advice: &Advice, option: &Placement) -> Option<Origin> {
    let node = *option.reached.first().filter(|_| option.place.exists)?;
    let (_, trace) =
        Cx::default().traced(|cx| inputs.loaded.fleet().lookup(node, &advice.path.to_string(), cx));
    let own = trace.layers().filter(|layer| layer.source == option.place.file);
    own.filter_map(|layer| advice.path.find(layer.data()?)).map(|value| value.origin).next()
}
