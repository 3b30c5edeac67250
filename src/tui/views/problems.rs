//! Problems: what failed to load, what is missing, and what is worth a warning. Errors come first.

use super::{Inputs, Item, Listing, View};
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::Cx;
use crate::format::write::text::counted;
use crate::tui::look::{Line, Role};
use crate::tui::work::census::{Level, Problem};
use crate::tui::work::detail::About;

pub static PROBLEMS: View = View {
    key: "5",
    name: "Problems",
    help: "Problems: what is broken, missing or suspect",
    list,
    follows_census: true,
    ..View::PLAIN
};

fn list(inputs: &Inputs, _: &mut Cx) -> Result<Listing> {
    let Inputs { census, loaded, .. } = inputs;
    let fault = inputs.fault.iter().map(|fault| Problem::new(Level::Error, fault.clone()));
    let is_targeted = inputs.is_targeted();
    let concerns_targets = |problem: &&Problem| {
        let mut nodes = problem.nodes.iter().filter_map(|name| loaded.fleet().nodes().id(name));
        problem.count == 0 || problem.count > problem.nodes.len() || nodes.any(|node| is_targeted[node.index()])
    };
    let problems: Vec<_> = fault.chain(census.problems.iter().filter(concerns_targets).cloned()).collect();
    let remark = match problems.is_empty() {
        _ if census.revision != loaded.revision && problems.is_empty() => Some("Looking at every node…"),
        _ if !loaded.may_survey() => {
            Some("Each node may run a program or ask a server, so only what they share was looked at.")
        }
        true => Some("Nothing is broken or missing."),
        false => None,
    };
    Ok(Listing { intro: remark.map(Line::muted).into_iter().collect(), ..of(&problems) })
}

/// For a project that does not open at all.
pub fn of_fault(fault: &Diagnostic) -> Listing {
    let intro = vec![Line::muted("The project opens as soon as the fix is saved.")];
    Listing { intro, ..of(&[Problem::new(Level::Error, fault.clone())]) }.measured()
}

fn of(problems: &[Problem]) -> Listing {
    let counts = problems.chunk_by(|a, b| a.level == b.level).map(|same| {
        let (_, word, role) = look(same[0].level);
        Line::of(counted(same.len(), word), role)
    });
    let summary = Line::joined(counts, &Line::muted(", "));
    Listing {
        title: Line::plain("Problems"),
        summary,
        items: problems.iter().map(item).collect(),
        ..Listing::default()
    }
}

fn item(problem: &Problem) -> Item {
    let Problem { diagnostic, count, nodes, .. } = problem;
    let (mark, word, role) = look(problem.level);
    let whom = match nodes.as_slice() {
        [] => String::new(),
        [only] => only.to_string(),
        _ => counted(*count, "node"),
    };
    let place = Line::of(diagnostic.place().unwrap_or_default(), Role::Source);
    Item {
        id: format!("{:?} {}", diagnostic.origin.map(|origin| origin.source), diagnostic.message),
        cells: vec![
            Line::of(format!("{mark} {word}"), role),
            place,
            Line::plain(&diagnostic.message),
            Line::muted(whom),
        ],
        members: nodes.clone(),
        about: About::diagnostic("What is wrong", diagnostic),
        origin: diagnostic.origin,
        ..Item::default()
    }
}

fn look(level: Level) -> (char, &'static str, Role) {
    match level {
        Level::Error => ('!', "error", Role::Error),
        Level::Gap => ('?', "gap", Role::Warning),
        Level::Warning => ('!', "warning", Role::Warning),
    }
}
