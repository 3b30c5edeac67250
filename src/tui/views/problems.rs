//! Problems: the findings of `check`, what failed to load, and what is missing. Errors come first.

use super::{Inputs, Item, Listing, View};
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::Cx;
use crate::fleet::check::Severity;
use crate::format::write::text::counted;
use crate::insight::check::Problem as Finding;
use crate::tui::look::{Line, Role};
use crate::tui::state::Command;
use crate::tui::work::census::{Level, MOST_NODES_NAMED, MOST_PROBLEMS, Problem};
use crate::tui::work::detail::About;
use crate::value::{KeyPath, Text};

pub static PROBLEMS: View = View {
    key: "5",
    name: "Problems",
    help: "Problems: what is broken, missing or suspect",
    list,
    follows_census: true,
    ..View::PLAIN
};

/// In the order of the list.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Error,
    Gap,
    Warning,
    Note,
}

enum Row<'a> {
    Fault(&'a Problem),
    /// With the first of its nodes that the pattern targets.
    Finding(&'a Finding, Option<&'a Text>),
}

fn list(inputs: &Inputs, _: &mut Cx) -> Result<Listing> {
    let Inputs { census, findings, loaded, .. } = inputs;
    let targeted = inputs.is_targeted();
    let is_targeted =
        |name: &&Text| loaded.fleet().nodes().id(name).is_some_and(|node| targeted[node.index()]);
    let concerns_targets = |problem: &&Problem| {
        problem.count == 0
            || problem.count > problem.nodes.len()
            || problem.nodes.iter().any(|name| is_targeted(&name))
    };
    let stale = inputs.fault.clone().map(|fault| Problem::new(Level::Error, fault));
    let faults = stale.iter().chain(census.problems.iter().filter(concerns_targets));
    let faults = faults.filter(|problem| !findings.tell_of(&problem.diagnostic)).map(Row::Fault);
    let found = findings.problems.iter().filter_map(|finding| {
        let node = finding.nodes.iter().find(is_targeted);
        (node.is_some() || finding.nodes.is_empty()).then_some(Row::Finding(finding, node))
    });
    let rows: Vec<_> = faults.chain(found).collect();
    let is_current = [census.revision, findings.revision] == [loaded.revision; 2];
    let remark = match rows.len() {
        0 if !is_current => Some("Looking at every node…".to_owned()),
        _ if !loaded.may_survey() => Some(
            "Each node may run a program or ask a server, so only what they share was looked at."
                .to_owned(),
        ),
        0 => Some("Nothing is broken, missing or suspect.".to_owned()),
        count => (count > MOST_PROBLEMS)
            .then(|| format!("These are the first {MOST_PROBLEMS}; a pattern narrows them.")),
    };
    let silence = findings.silence.iter().map(|why| format!("check: {why}"));
    let intro = remark.into_iter().chain(silence).map(Line::muted).collect();
    Ok(Listing { intro, command: Some(loaded.project.command(&["check"])), ..of(rows) })
}

/// For a project that does not open at all.
pub fn of_fault(fault: &Diagnostic) -> Listing {
    let intro = vec![Line::muted("The project opens as soon as the fix is saved.")];
    Listing { intro, ..of(vec![Row::Fault(&Problem::new(Level::Error, fault.clone()))]) }.measured()
}

fn of(mut rows: Vec<Row>) -> Listing {
    rows.sort_by_key(Row::rank);
    let counts = rows.chunk_by(|a, b| a.rank() == b.rank()).map(|same| {
        let (_, word, role) = same[0].rank().look();
        Line::of(counted(same.len(), word), role)
    });
    Listing {
        title: Line::plain("Problems"),
        summary: Line::joined(counts, &Line::muted(", ")),
        items: rows.iter().take(MOST_PROBLEMS).map(Row::item).collect(),
        ..Listing::default()
    }
}

impl Row<'_> {
    fn rank(&self) -> Rank {
        match self {
            Self::Fault(Problem { level: Level::Error, .. })
            | Self::Finding(Finding { severity: Severity::Error, .. }, _) => Rank::Error,
            Self::Fault(Problem { level: Level::Gap, .. }) => Rank::Gap,
            Self::Finding(Finding { severity: Severity::Note, .. }, _) => Rank::Note,
            _ => Rank::Warning,
        }
    }

    fn item(&self) -> Item {
        let (mark, word, role) = self.rank().look();
        let cells = |place: String, what: &str, count: usize| {
            let whom = if count == 0 { String::new() } else { counted(count, "node") };
            vec![
                Line::of(format!("{mark} {word}"), role),
                Line::of(place, Role::Source),
                Line::plain(what),
                Line::muted(whom),
            ]
        };
        match *self {
            Self::Fault(Problem { diagnostic, count, nodes, .. }) => Item {
                id: format!(
                    "{:?} {}",
                    diagnostic.origin.map(|origin| origin.source),
                    diagnostic.message
                ),
                cells: cells(diagnostic.place().unwrap_or_default(), &diagnostic.message, *count),
                members: nodes.clone(),
                about: About::diagnostic("What is wrong", diagnostic),
                origin: diagnostic.origin,
                ..Item::default()
            },
            Self::Finding(finding @ Finding { at, what, nodes, .. }, node) => Item {
                id: finding.fingerprint(""),
                cells: cells(at.to_string(), what, nodes.len()),
                members: nodes.iter().take(MOST_NODES_NAMED).cloned().collect(),
                about: about(finding),
                origin: Some(*at),
                // Where two definitions meet on a node, Explore shows them side by side.
                command: node
                    .filter(|_| finding.other.is_some() && finding.severity < Severity::Error)
                    .map(|node| Command::Explore {
                        node: node.clone(),
                        key: Some(KeyPath::parse(&finding.key)),
                    }),
                ..Item::default()
            },
        }
    }
}

fn about(Finding { rule, at, what, fix, other, .. }: &Finding) -> About {
    let fix = fix.iter().map(|fix| (Line::of("Fix: ", Role::Strong).and(fix, Role::Text), None));
    let other = other.map(|other| (Line::muted("The other place"), Some(other)));
    let silence =
        (Line::muted(format!("If it is meant: # whowins: ignore {} -- reason", rule.id)), None);
    let notes = [(Line::plain(what), Some(*at))]
        .into_iter()
        .chain(fix)
        .chain(other)
        .chain([silence])
        .collect();
    About::Notes { title: rule.id.to_owned(), notes }
}

impl Rank {
    fn look(self) -> (char, &'static str, Role) {
        match self {
            Self::Error => ('!', "error", Role::Error),
            Self::Gap => ('?', "gap", Role::Warning),
            Self::Warning => ('!', "warning", Role::Warning),
            Self::Note => ('·', "note", Role::Muted),
        }
    }
}
