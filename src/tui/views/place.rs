//! Where to set the key so that it wins on exactly the pattern's nodes. `Enter` edits that file.

use super::{Inputs, Item, Listing, NO_KEY, View};
use crate::diagnostic::Result;
use crate::fleet::Cx;
use crate::format::write::text::{counted, some_of};
use crate::insight::place::{Advice, Blocked, Placement};
use crate::tui::look::{Line, Role};
use crate::tui::work::detail::About;

pub static PLACE: View = View {
    key: "a",
    name: "Where to set it",
    help: "Say where to set this key for the pattern's nodes",
    list,
    ..View::PLAIN
};

const MOST_PLACES: usize = 200;
const MOST_NAMED: usize = 30;

fn list(inputs: &Inputs, cx: &mut Cx) -> Result<Listing> {
    let (loaded, targets) = (&inputs.loaded, &inputs.targets);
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
    let wanted = counted(advice.wanted.len(), "node");
    let verdict = match advice.exact.len() {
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
    };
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
        intro: vec![verdict],
        items: items.collect(),
        command: (!pattern.is_empty()).then(|| loaded.project.command(&["place", &key, pattern])),
        ..Listing::default()
    })
}

fn item(inputs: &Inputs, advice: &Advice, index: usize) -> Item {
    let option @ Placement { place, reached, extra } = &advice.options[index];
    let named =
        |nodes: &[_], most| some_of(nodes.iter().map(|node| inputs.loaded.name(*node)), most);
    let mark = match advice.exact.as_slice() {
        [only] if *only == index => Line::of("✓ ", Role::Winner),
        exact if exact.contains(&index) => Line::of("+ ", Role::Merged),
        _ => Line::plain("  "),
    };
    let others = match extra.len() {
        0 => Line::muted("no others"),
        _ => Line::of(format!("also {}", named(extra, 2)), Role::Warning),
    };

    let origin = line_of_key(inputs, advice, option).unwrap_or(place.file.whole());
    let mut notes = vec![(
        Line::plain(if place.exists { "Enter edits" } else { "Enter starts" }),
        Some(origin),
    )];
    let mut note = |words: &str, role, nodes: &[_]| {
        notes.extend(
            (!nodes.is_empty())
                .then(|| (Line::of(words, role).and(named(nodes, MOST_NAMED), Role::Text), None)),
        );
    };
    note("It reaches ", Role::Winner, reached);
    note("It also changes ", Role::Warning, extra);
    if index == 0 {
        notes.extend(advice.blocked.iter().take(MOST_NAMED).map(|Blocked { winner, nodes }| {
            let verdict = if winner.is_some() {
                ", where this still wins:"
            } else {
                ", where it stays undefined"
            };
            (
                Line::of("It misses ", Role::Warning)
                    .and(named(nodes, 5), Role::Text)
                    .and(verdict, Role::Muted),
                *winner,
            )
        }));
    } else {
        note("It misses ", Role::Warning, &advice.missed(option));
    }
    Item {
        id: place.file.to_string(),
        cells: vec![
            mark.and(place.file.name(), Role::Source),
            Line::muted(if place.exists { "" } else { "new" }),
            Line::plain(format!("reaches {} of {}", reached.len(), advice.wanted.len())),
            others,
        ],
        about: About::Notes { title: format!("If {} sets it", place.file), notes },
        origin: Some(origin),
        ..Item::default()
    }
}

/// Where the file sets the key already, if it does.
fn line_of_key(
    inputs: &Inputs,
    advice: &Advice,
    option: &Placement,
) -> Option<crate::value::Origin> {
    let node = *option.reached.first().filter(|_| option.place.exists)?;
    let (_, trace) =
        Cx::default().traced(|cx| inputs.loaded.fleet().lookup(node, &advice.path.to_string(), cx));
    let own = trace.layers().filter(|layer| layer.source == option.place.file);
    own.filter_map(|layer| advice.path.find(layer.data()?)).map(|value| value.origin).next()
}
