//! `tasks NODE` and `states NODE`: the steps that a node runs, in order.

use std::sync::Arc;

use super::arguments;
use super::output::Output;
use super::resources::as_diagram;
use super::style::{Cell, DOUBTFUL, FAINT, PLACE, PLAIN, STRONG, cell, place_cell};
use super::{Command, CommandResult, Format, Session, Verdict};
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::steps::Restarts;
use crate::fleet::steps::{Outcome, Step, Steps};
use crate::fleet::{Cx, Fleet};
use crate::format::write::text::counted;
use crate::value::OrderedSet;
use crate::value::{Kind, Value};

pub const TASKS: Command = Command {
    name: "tasks",
    about: "Print the Ansible tasks that run on a node, in order",
    arguments: || vec![arguments::node(), skipped(), arguments::run_limit()],
    formats: Format::USUAL,
    run: |session| {
        let skipped =
            if session.parsed.flag("skipped") { Skipped::Listed } else { Skipped::LeftOut };
        run(session, "task", skipped)
    },
};

pub const STATES: Command = Command {
    name: "states",
    about: "Print the Salt states that run on a minion, in order",
    arguments: || {
        let help = "List what restarts when this changes: an id, a path, or MODULE:NAME";
        let changed = arguments::valued("changed", "STATE", help).action(clap::ArgAction::Append);
        vec![arguments::node(), changed]
    },
    formats: &[Format::Text, Format::Json, Format::Yaml, Format::Dot, Format::Mermaid],
    run: |session| {
        let is_diagram = matches!(session.out.format, Format::Dot | Format::Mermaid);
        if is_diagram || !session.parsed.values("changed").is_empty() {
            return run_on_graph(session, "state");
        }
        run(session, "state", Skipped::LeftOut)
    },
};

/// Whether the steps that do not run are listed too.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Skipped {
    LeftOut,
    Listed,
}

fn skipped() -> clap::Arg {
    arguments::flag("skipped", "Also list those that do not run, each with the reason")
}

/// `noun` is the command's word for one step.
fn run(session: &mut Session, noun: &str, skipped: Skipped) -> CommandResult {
    let name = session.parsed.required("NODE");
    let (opened, node) = session.open_node(name)?;
    let mut steps = steps_called(&*opened.fleet, noun)?.steps(node, &mut session.cx)?;
    let tally = Tally::of(&steps);
    if skipped == Skipped::LeftOut {
        steps.retain(|step| !matches!(step.outcome, Outcome::Skipped(_)));
    }
    add_gaps(&steps, noun, &mut session.cx);
    let out = &mut session.out;
    if out.is_data() {
        out.data(&steps.iter().map(as_data).collect())?;
    } else {
        out.raw(&as_text(&steps, out))?;
        out.line(out.paint.with(STRONG, tally.summary(noun, name)))?;
    }
    Ok(Verdict::Yes)
}

/// Draws the steps, or lists those that `--changed` sets off.
fn run_on_graph(session: &mut Session, noun: &str) -> CommandResult {
    let changed = session.parsed.values("changed");
    let (opened, node) = session.open_node(session.parsed.required("NODE"))?;
    let steps = steps_called(&*opened.fleet, noun)?;
    let graph = steps.graph(node, &mut session.cx)?.unwrap_or_default();
    let Restarts { changed, restarted } = steps.restarts(node, &changed, &mut session.cx)?;
    let shown = (!changed.is_empty()).then(|| [changed, restarted.clone()].concat());
    let restarted = restarted.iter().map(|index| &graph.resources[*index]);
    let out = &mut session.out;
    match out.format {
        Format::Dot => out.raw(&as_diagram(&graph, shown).to_dot())?,
        Format::Mermaid => out.raw(&as_diagram(&graph, shown).to_mermaid())?,
        Format::Text if restarted.len() == 0 => out.line("nothing restarts")?,
        Format::Text => {
            let rows = restarted.map(|step| {
                vec![cell(PLAIN, &step.title), cell(FAINT, &step.kind), place_cell(step.at)]
            });
            out.raw(&out.paint.table(&rows.collect::<Vec<_>>()))?;
        }
        _ => {
            let ids: OrderedSet<_> = restarted.map(|step| step.title.clone()).collect();
            out.data(&ids.into_iter().collect())?;
        }
    }
    Ok(Verdict::Yes)
}

/// The fleet's steps, if its system calls them by this word.
fn steps_called<'a>(fleet: &'a dyn Fleet, noun: &str) -> Result<&'a dyn Steps> {
    let error = Diagnostic::new(format!("this project has no {noun}s"));
    match fleet.steps() {
        Some(steps) if steps.noun().strip_suffix('s') == Some(noun) => Ok(steps),
        Some(steps) => Err(error.with_help(format!("`whowins {}` lists its steps", steps.noun()))),
        None => Err(error),
    }
}

/// Makes the answer incomplete if it holds an undecided step or an unknown value.
fn add_gaps(steps: &[Step], noun: &str, cx: &mut Cx) {
    let mut undecided = steps.iter().filter(|step| matches!(step.outcome, Outcome::Undecided(_)));
    if let Some(first) = undecided.next() {
        let message = match undecided.count() {
            0 => format!("only a live node can tell whether this {noun} runs"),
            others => {
                format!("only a live node can tell whether this {noun} and {others} more run")
            }
        };
        cx.gap(Diagnostic::at(first.at, message).cannot_know());
    }
    let is_unknown = |value: &Value| matches!(value.kind, Kind::Unknown(_));
    let has_unknown = |step: &&Step| step.record.values().any(|value| value.any(&is_unknown));
    if cx.gaps.is_empty()
        && let Some(step) = steps.iter().find(has_unknown)
    {
        cx.gap(Diagnostic::at(step.at, format!("a part of this {noun} is unknown")).cannot_know());
    }
}

fn as_data(step: &Step) -> Value {
    let (field, reason) = match &step.outcome {
        Outcome::Runs => return step.record.clone().into(),
        Outcome::Skipped(reason) => ("skipped", reason),
        Outcome::Undecided(reason) => ("undecided", reason),
    };
    let mut record = Arc::unwrap_or_clone(step.record.clone());
    record.entry(field.into()).or_insert_with(|| reason.clone().into());
    record.into()
}

/// A row for each step, under a heading wherever the role or the SLS changes.
fn as_text(steps: &[Step], out: &Output) -> String {
    let mut rows = Vec::new();
    for run in steps.chunk_by(|a, b| a.within == b.within) {
        if !run[0].within.is_empty() {
            rows.push(vec![cell(STRONG, run[0].within.join(" › "))]);
        }
        for step in run {
            add_rows(&mut rows, step);
        }
    }
    out.paint.table(&rows)
}

fn add_rows(rows: &mut Vec<Vec<Cell>>, step: &Step) {
    let (style, sign, reason) = match &step.outcome {
        Outcome::Runs => (PLAIN, ' ', None),
        Outcome::Skipped(reason) => (FAINT, '-', Some(reason)),
        Outcome::Undecided(reason) => (DOUBTFUL, '?', Some(reason)),
    };
    let mut row = vec![
        (style, format!("{sign} {}", step.name.as_ref().unwrap_or(&step.kind))),
        cell(FAINT, &step.kind),
        cell(PLACE, step.at),
    ];
    if !step.restarts.is_empty() {
        let names: Vec<&str> = step.restarts.iter().map(|other| other.name.as_str()).collect();
        row.push((FAINT, format!("~> {}", names.join(", "))));
    }
    rows.push(row);
    if let Some(reason) = reason {
        rows.push(vec![(FAINT, format!("    {reason}"))]);
    }
}

/// How many steps have each outcome.
#[derive(Default)]
struct Tally {
    running: usize,
    undecided: usize,
    skipped: usize,
}

impl Tally {
    fn of(steps: &[Step]) -> Self {
        let mut tally = Self::default();
        for step in steps {
            match step.outcome {
                Outcome::Runs => tally.running += 1,
                Outcome::Undecided(_) => tally.undecided += 1,
                Outcome::Skipped(_) => tally.skipped += 1,
            }
        }
        tally
    }

    /// "12 tasks run on web1; 2 undecided; 5 skipped".
    fn summary(&self, noun: &str, node: &str) -> String {
        let verb = if self.running == 1 { "runs" } else { "run" };
        let mut text = format!("{} {verb} on {node}", counted(self.running, noun));
        for (count, word) in [(self.undecided, "undecided"), (self.skipped, "skipped")] {
            if count > 0 {
                text += &format!("; {count} {word}");
            }
        }
        text
    }
}
