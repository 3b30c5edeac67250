//! Tasks or States: the open node's steps in the order of running, folded by what holds them.

use std::collections::HashMap;

use super::{Item, Listing, NO_NODE, View, ViewInputs, gaps};
use crate::diagnostic::Result;
use crate::fleet::Cx;
use crate::fleet::steps::{Outcome, Step, Steps};
use crate::format::write::text::some_of;
use crate::tui::keys::{Action, Direction};
use crate::tui::look::{Line, Role};
use crate::tui::state::Command;
use crate::tui::work::node_steps::viewpoint_of_step;
use crate::tui::work::why::{Remark, SeenKey, Subject};
use crate::value::{KeyPath, Text};

pub static STEPS: View = View {
    key: "7",
    name: "Steps",
    help: "Tasks, Resources or States: what the node runs, in order",
    exists: |fleet| fleet.steps().is_some_and(|steps| steps.lists_steps() && steps.has_code()),
    list,
    hint: Some((Action::Node(Direction::Forward), "next node")),
    ..View::PLAIN
};

/// In a longer list, the innermost folds start closed.
const MOST_STEPS_UNFOLDED: usize = 40;
const MOST_KEYS_NAMED: usize = 12;
const WIDEST_NAME: usize = 48;
const WIDEST_REMARK: usize = 40;

fn list(inputs: &ViewInputs, cx: &mut Cx) -> Result<Listing> {
    let (Some(name), Some(source)) = (&inputs.node, inputs.loaded.steps()) else {
        return Ok(Listing::saying(STEPS.name, NO_NODE));
    };
    let steps = source.steps(inputs.loaded.fleet().nodes().require(name)?, cx)?;
    let mut rows = Rows { source, node: name, items: Vec::new(), ids: HashMap::new() };
    rows.add_all(&steps);
    let mut items = rows.items;
    items.extend(gaps::items(inputs, cx));
    let mut intro = Vec::new();
    if steps.is_empty() {
        intro.push(Line::muted(format!("No {} run on this node.", source.noun())));
    }
    Ok(Listing {
        title: Line::plain(format!("{} of ", heading(source))).and(name, Role::Strong),
        summary: summary(&steps),
        intro,
        items,
        command: Some(inputs.loaded.project.command(&[source.noun(), name])),
        ..Listing::default()
    })
}

/// The system's word for its steps, with a capital: `Tasks`.
pub fn heading(steps: &dyn Steps) -> String {
    let (first, rest) = steps.noun().split_at(1);
    first.to_uppercase() + rest
}

/// How many steps have each outcome: `12 run, 3 skipped`.
fn summary(steps: &[Step]) -> Line {
    let count = |has: fn(&Outcome) -> bool| steps.iter().filter(|step| has(&step.outcome)).count();
    let counts = [
        (count(|outcome| matches!(outcome, Outcome::Runs)), "to run", Role::Muted),
        (count(|outcome| matches!(outcome, Outcome::Undecided(_))), "undecided", Role::Warning),
        (count(|outcome| matches!(outcome, Outcome::Skipped(_))), "skipped", Role::Muted),
    ];
    let present = counts.into_iter().filter(|(count, ..)| *count > 0);
    let parts = present.map(|(count, word, role)| Line::of(format!("{count} {word}"), role));
    Line::joined(parts, &Line::muted(", "))
}

struct Rows<'a> {
    source: &'a dyn Steps,
    node: &'a Text,
    items: Vec<Item>,
    /// How often each id was given out. A role can run twice, and its rows must still differ.
    ids: HashMap<String, usize>,
}

impl Rows<'_> {
    fn add_all(&mut self, steps: &[Step]) {
        let mut open: &[Text] = &[];
        for (index, step) in steps.iter().enumerate() {
            let shared = open.iter().zip(&step.within).take_while(|(old, new)| old == new).count();
            for depth in shared..step.within.len() {
                let holder = &step.within[..=depth];
                let rest = &steps[index..];
                let count = rest.iter().take_while(|next| next.within.starts_with(holder)).count();
                let is_innermost = depth + 1 == step.within.len();
                let is_short = steps.len() <= MOST_STEPS_UNFOLDED;
                let heading = self.holder(holder, &rest[..count]);
                self.items.push(Item { starts_unfolded: is_short || !is_innermost, ..heading });
            }
            open = &step.within;
            self.add_step(step);
        }
    }

    /// The row of a playbook, a role or an SLS.
    fn holder(&mut self, path: &[Text], steps: &[Step]) -> Item {
        let name = path.last().map_or("", Text::as_str);
        let is_skipped = steps.iter().all(|step| matches!(step.outcome, Outcome::Skipped(_)));
        let role = if is_skipped { Role::Muted } else { Role::Strong };
        let start = steps.first().map(|step| step.at);
        Item {
            id: self.unique_id(path.join(" ")),
            depth: path.len() - 1,
            cells: vec![Line::of(name, role).gap(2).then(summary(steps))],
            subject: Subject::Remarks {
                title: name.to_owned(),
                remarks: vec![Remark::new(Line::muted("It starts at"), start)],
            },
            origin: start,
            ..Item::default()
        }
    }

    /// The row of a step, and under it a row for each key that the step reads.
    fn add_step(&mut self, step: &Step) {
        let name = step.name.as_ref().unwrap_or(&step.kind);
        let id = self.unique_id(format!("{} {name}", step.within.join(" ")));
        let viewpoint = viewpoint_of_step(self.source, step);
        let depth = step.within.len();
        self.items.push(Item {
            id: id.clone(),
            depth,
            cells: cells(step, name),
            subject: Subject::Remarks { title: name.to_string(), remarks: remarks(step) },
            origin: Some(step.at),
            command: viewpoint.clone().map(|viewpoint| Command::SeeAs(Some(viewpoint))),
            ..Item::default()
        });
        for key in &step.keys {
            self.items.push(Item {
                id: format!("{id} {key}"),
                depth: depth + 1,
                cells: vec![Line::of("↪ ", Role::Accent).and(key, Role::Key)],
                subject: Subject::Seen {
                    node: self.node.clone(),
                    viewpoint: viewpoint.clone().unwrap_or_default(),
                    keys: vec![SeenKey { path: KeyPath::parse(key), winner: None }],
                    unknowns: Vec::new(),
                    printed_by: None,
                },
                ..Item::default()
            });
        }
    }

    fn unique_id(&mut self, id: String) -> String {
        let count = self.ids.entry(id.clone()).or_default();
        *count += 1;
        format!("{id} {count}")
    }
}

fn cells(step: &Step, name: &str) -> Vec<Line> {
    let restarted = some_of(step.restarts.iter().map(|relation| &relation.name), 1);
    let (name, remark) = match &step.outcome {
        Outcome::Runs if restarted.is_empty() => (Line::plain(name), Line::default()),
        Outcome::Runs => {
            (Line::plain(name), Line::of("~> ", Role::Changed).and(restarted, Role::Text))
        }
        Outcome::Skipped(reason) => (Line::muted(format!("· {name}")), Line::muted(reason)),
        Outcome::Undecided(reason) => {
            (Line::of("? ", Role::Warning).and(name, Role::Text), Line::of(reason, Role::Unknown))
        }
    };
    let kind = Line::muted(&step.kind);
    // The fold says whose file it is, and Why has the whole path.
    let place = step.at.to_string();
    let place = Line::of(place.rsplit('/').next().unwrap_or_default(), Role::Source);
    vec![name.cut(WIDEST_NAME), kind, remark.cut(WIDEST_REMARK), place]
}

/// What Why says about a step.
fn remarks(step: &Step) -> Vec<Remark> {
    let (outcome, reason) = match &step.outcome {
        Outcome::Runs => (Remark::label("✓", "runs", Role::Winner), &step.kind),
        Outcome::Skipped(reason) => (Remark::label("·", "skipped", Role::Muted), reason),
        Outcome::Undecided(reason) => (Remark::label("?", "undecided", Role::Warning), reason),
    };
    let mut remarks = vec![Remark::labelled(outcome, Line::plain(reason), Some(step.at))];
    if !step.keys.is_empty() {
        let keys = Line::of(some_of(step.keys.iter(), MOST_KEYS_NAMED), Role::Key);
        let label = Remark::label("↪", "reads", Role::Accent);
        remarks.push(Remark::labelled(label, keys, None));
    }
    for relation in &step.waits_for {
        let label = Remark::label("->", "waits for", Role::Muted);
        remarks.push(Remark::labelled(label, Line::plain(&relation.name), Some(relation.at)));
    }
    for relation in &step.restarts {
        let label = Remark::label("~>", "restarts", Role::Changed);
        remarks.push(Remark::labelled(label, Line::plain(&relation.name), Some(relation.at)));
    }
    remarks
}
