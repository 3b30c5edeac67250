//! `place KEY PATTERN`

use super::output::{Output, names};
use super::style::{self, DOUBTFUL, FAINT, GOOD, PLACE, PLAIN, STRONG, cell};
use super::{Answer, Command, Outcome, Session, arguments};
use crate::diagnostic::Diagnostic;
use crate::fleet::Fleet;
use crate::format::write::text::{counted, some_of};
use crate::insight::place::{Advice, Placement};
use crate::value::{Value, record};

/// Places that are printed without `--all`.
const MAX_PLACES: usize = 10;

pub const PLACE_COMMAND: Command = Command {
    name: "place",
    about: "Say in which file to set a key so that it wins on exactly the nodes that a pattern targets",
    arguments: || {
        vec![
            arguments::key(),
            arguments::positional("PATTERN", "The nodes that are to get the new value"),
            arguments::flag("all", "Every place, and not only the best ten"),
        ]
    },
    formats: &["text", "json", "yaml"],
    run,
};

fn run(session: &mut Session) -> Outcome {
    let mut project = session.project(&[])?;
    project.chosen.is_about_edits = true;
    let fleet = &*session.open_project(&project)?.fleet;
    let pattern = session.required("PATTERN");
    let wanted = session.targets(fleet, Some(pattern))?;
    if wanted.is_empty() {
        return Err(Diagnostic::new(format!("{pattern} targets no node")).into());
    }
    let advice = Advice::ask(
        fleet,
        &project.files,
        pattern,
        &wanted,
        session.required("KEY"),
        &mut session.cx,
    )?;
    let most = if session.flag("all") { usize::MAX } else { MAX_PLACES };
    let out = &mut session.out;
    if out.is_data() {
        out.data(
            &advice
                .options
                .iter()
                .take(most)
                .map(|option| as_data(fleet, &advice, option))
                .collect(),
        )?;
    } else {
        out.raw(
            &[
                verdict(fleet, &advice, out),
                options(fleet, &advice, most, out),
                blocked(fleet, &advice, most, out),
            ]
            .concat(),
        )?;
    }
    Ok(Answer::Yes)
}

fn as_data(fleet: &dyn Fleet, advice: &Advice, option: &Placement) -> Value {
    record([
        ("file", Some(option.place.file.name().into())),
        ("exists", Some(option.place.exists.into())),
        ("extra", Some(names(fleet, &option.extra))),
        ("missed", Some(names(fleet, &advice.missed(option)))),
    ])
}

fn verdict(fleet: &dyn Fleet, advice: &Advice, out: &Output) -> String {
    let (paint, key) = (out.paint, out.paint.with(STRONG, advice.path.to_string()));
    let wanted = match advice.wanted.as_slice() {
        [only] => paint.with(PLAIN, fleet.nodes().name(*only)),
        nodes => format!("the {} nodes", nodes.len()),
    };
    let files = advice
        .exact
        .iter()
        .map(|index| paint.with(PLACE, advice.options[*index].place.file.name()));
    let (mark, text) = match (advice.exact.len(), advice.options.is_empty()) {
        (_, true) => {
            (paint.with(DOUBTFUL, "✗"), format!("No file can make {key} win on {wanted}."))
        }
        (0, _) => (
            paint.with(DOUBTFUL, "✗"),
            format!("No set of files makes {key} win on {wanted} and no others."),
        ),
        (1, _) => (
            paint.with(GOOD, "✓"),
            format!("Set {key} in {}: it reaches exactly {wanted}.", some_of(files, 1)),
        ),
        (count, _) => (
            paint.with(GOOD, "✓"),
            format!(
                "No one file is exact. Set {key} in {count} files to reach exactly {wanted}: {}.",
                some_of(files, MAX_PLACES)
            ),
        ),
    };
    format!("{mark} {text}\n")
}

fn options(fleet: &dyn Fleet, advice: &Advice, most: usize, out: &Output) -> String {
    let rows = advice.options.iter().take(most).map(|option| {
        let extra = match option.extra.as_slice() {
            [] => cell(FAINT, "no others"),
            nodes => cell(DOUBTFUL, format!("also {}", style::some_nodes(fleet, nodes))),
        };
        vec![
            cell(PLACE, format!("  {}", option.place.file)),
            cell(FAINT, if option.place.exists { "" } else { "new" }),
            cell(PLAIN, format!("reaches {} of {}", option.reached.len(), advice.wanted.len())),
            extra,
        ]
    });
    out.paint.table(&rows.collect::<Vec<_>>())
        + &out.paint.rest(advice.options.len(), most, "--all")
}

fn blocked(fleet: &dyn Fleet, advice: &Advice, most: usize, out: &Output) -> String {
    let missed = advice.blocked.iter().map(|(_, nodes)| nodes.len()).sum();
    let title = match advice.options.first() {
        _ if missed == 0 => return String::new(),
        Some(best) => {
            format!(
                "{} misses {}:\n",
                out.paint.with(PLACE, best.place.file.name()),
                counted(missed, "node")
            )
        }
        None => String::new(),
    };
    let rows = advice.blocked.iter().take(most).map(|(winner, nodes)| {
        let nodes = cell(PLAIN, format!("  {}", style::some_nodes(fleet, nodes)));
        match winner {
            Some(winner) => vec![nodes, cell(PLACE, winner), cell(PLAIN, "still wins")],
            None => vec![nodes, cell(FAINT, "still undefined")],
        }
    });
    title
        + &out.paint.table(&rows.collect::<Vec<_>>())
        + &out.paint.rest(advice.blocked.len(), most, "--all")
}
