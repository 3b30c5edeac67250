//! Problems: the findings of `check`, what failed to load, and what is missing. Errors come first.

use super::{Item, Listing, View, ViewInputs};
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::Cx;
use crate::fleet::check::Severity;
use crate::format::write::text::counted;
use crate::insight::check::Problem as Finding;
use crate::tui::look::{Line, Role};
use crate::tui::state::Command;
use crate::tui::work::problems::{Level, MOST_NODES_NAMED, MOST_PROBLEMS, Problem};
use crate::tui::work::why::{Remark, Subject};
use crate::value::{KeyPath, Text};

pub static PROBLEMS: View = View {
    key: "5",
    name: "Problems",
    help: "Problems: what is broken, missing or suspect",
    list,
    follows_problems: true,
    ..View::PLAIN
};

/// How grave a row is, in the order of the list.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Error,
    Gap,
    Warning,
    Note,
}

enum ProblemRow<'a> {
    /// Something that opening the project or resolving its nodes met.
    Fault(&'a Problem),
    /// A finding of `check`, with the first of its nodes that the pattern targets.
    Finding(&'a Finding, Option<&'a Text>),
}

fn list(inputs: &ViewInputs, _: &mut Cx) -> Result<Listing> {
    let ViewInputs { fleet_problems, findings, loaded, .. } = inputs;
    let targeted = inputs.is_targeted();
    let is_targeted =
        |name: &&Text| loaded.fleet().nodes().id(name).is_some_and(|node| targeted[node.index()]);
    // A problem stays if it is the whole project's, or has more nodes than it names.
    let concerns_targets = |problem: &&Problem| {
        problem.count == 0
            || problem.count > problem.nodes.len()
            || problem.nodes.iter().any(|name| is_targeted(&name))
    };
    let stale = inputs.fault.clone().map(|fault| Problem::new(Level::Error, fault));
    let faults = stale.iter().chain(fleet_problems.problems.iter().filter(concerns_targets));
    let faults =
        faults.filter(|problem| !findings.covers(&problem.diagnostic)).map(ProblemRow::Fault);
    let found = findings.problems.iter().filter_map(|finding| {
        let node = finding.nodes.iter().find(is_targeted);
        (node.is_some() || finding.nodes.is_empty()).then_some(ProblemRow::Finding(finding, node))
    });
    let rows: Vec<_> = faults.chain(found).collect();
    let is_current = [fleet_problems.revision, findings.revision] == [loaded.revision; 2];
    let remark = match rows.len() {
        0 if !is_current => Some("Looking at every node…".to_owned()),
        _ if !loaded.may_resolve_all() => Some(
            "Each node may run a program or ask a server, so only what they share was looked at."
                .to_owned(),
        ),
        0 => Some("Nothing is broken, missing or suspect.".to_owned()),
        count => (count > MOST_PROBLEMS)
            .then(|| format!("These are the first {MOST_PROBLEMS}; a pattern narrows them.")),
    };
    let skipped = findings.skipped.iter().map(|why| format!("check: {why}"));
    let intro = remark.into_iter().chain(skipped).map(Line::muted).collect();
    Ok(Listing { intro, command: Some(loaded.project.command(&["check"])), ..listing(rows) })
}

/// The listing for a project that does not open at all.
pub fn of_fault(fault: &Diagnostic) -> Listing {
    let intro = vec![Line::muted("The project opens as soon as the fix is saved.")];
    Listing {
        intro,
        ..listing(vec![ProblemRow::Fault(&Problem::new(Level::Error, fault.clone()))])
    }
    .measured()
}

fn listing(mut rows: Vec<ProblemRow>) -> Listing {
    rows.sort_by_key(ProblemRow::rank);
    let counts = rows.chunk_by(|a, b| a.rank() == b.rank()).map(|same| {
        let (_, word, role) = same[0].rank().look();
        Line::of(counted(same.len(), word), role)
    });
    Listing {
        title: Line::plain("Problems"),
        summary: Line::joined(counts, &Line::muted(", ")),
        items: rows.iter().take(MOST_PROBLEMS).map(ProblemRow::item).collect(),
        ..Listing::default()
    }
}

impl ProblemRow<'_> {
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
                subject: Subject::diagnostic("What is wrong", diagnostic),
                origin: diagnostic.origin,
                ..Item::default()
            },
            Self::Finding(finding @ Finding { at, what, nodes, .. }, node) => Item {
                id: finding.fingerprint(""),
                cells: cells(at.to_string(), what, nodes.len()),
                members: nodes.iter().take(MOST_NODES_NAMED).cloned().collect(),
                subject: subject_of(finding),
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

fn subject_of(Finding { rule, at, what, fix, other, .. }: &Finding) -> Subject {
    let mut remarks = vec![Remark::new(Line::plain(what), Some(*at))];
    if let Some(fix) = fix {
        remarks.push(Remark::new(Line::of("Fix: ", Role::Strong).and(fix, Role::Text), None));
    }
    if other.is_some() {
        remarks.push(Remark::new(Line::muted("The other place"), *other));
    }
    let silencing = format!("If it is meant: # whowins: ignore {} -- reason", rule.id);
    remarks.push(Remark::new(Line::muted(silencing), None));
    Subject::Remarks { title: rule.id.to_owned(), remarks }
}

impl Rank {
    /// The mark, the word and the role of this rank.
    fn look(self) -> (char, &'static str, Role) {
        match self {
            Self::Error => ('!', "error", Role::Error),
            Self::Gap => ('?', "gap", Role::Warning),
            Self::Warning => ('!', "warning", Role::Warning),
            Self::Note => ('·', "note", Role::Muted),
        }
    }
}
