//! `place KEY PATTERN`: the files in which to set a key, so that it wins on just those nodes.

use super::arguments::{self, Parsed};
use super::output::{Output, names};
use super::style::{self, DOUBTFUL, FAINT, GOOD, PLACE, PLAIN, STRONG, cell};
use super::{Command, CommandResult, Format, Session, Verdict};
use crate::diagnostic::Diagnostic;
use crate::fleet::Fleet;
use crate::format::write::text::{counted, some_of};
use crate::insight::place::{Advice, Blocked, Placement};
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
    formats: Format::USUAL,
    run,
};

struct Arguments<'a> {
    key: &'a str,
    pattern: &'a str,
    most_places: usize,
}

impl<'a> Arguments<'a> {
    fn of(parsed: Parsed<'a>) -> Self {
        Self {
            key: parsed.required("KEY"),
            pattern: parsed.required("PATTERN"),
            most_places: if parsed.flag("all") { usize::MAX } else { MAX_PLACES },
        }
    }
}

fn run(session: &mut Session) -> CommandResult {
    let Arguments { key, pattern, most_places } = Arguments::of(session.parsed);
    let mut project = session.project(&[])?;
    project.chosen.is_about_edits = true;
    let fleet = &*session.open_project(&project)?.fleet;
    let wanted = session.targets(fleet, Some(pattern), None)?;
    if wanted.is_empty() {
        return Err(Diagnostic::new(format!("{pattern} targets no node")).into());
    }
    let advice = Advice::ask(fleet, &project.files, pattern, &wanted, key, &mut session.cx)?;
    let out = &mut session.out;
    if out.is_data() {
        let best = advice.options.iter().take(most_places);
        out.data(&best.map(|option| as_data(fleet, &advice, option)).collect())?;
    } else {
        out.raw(&recommendation(fleet, &advice, out))?;
        out.raw(&table_of_places(fleet, &advice, most_places, out))?;
        out.raw(&table_of_missed_nodes(fleet, &advice, most_places, out))?;
    }
    Ok(Verdict::Yes)
}

fn as_data(fleet: &dyn Fleet, advice: &Advice, option: &Placement) -> Value {
    record([
        ("file", Some(option.place.file.name().into())),
        ("exists", Some(option.place.exists.into())),
        ("extra", Some(names(fleet, &option.extra))),
        ("missed", Some(names(fleet, &advice.missed(option)))),
    ])
}

/// The first line: whether some file, or set of files, reaches exactly the wanted nodes.
fn recommendation(fleet: &dyn Fleet, advice: &Advice, out: &Output) -> String {
    let paint = out.paint;
    let key = paint.with(STRONG, advice.path.to_string());
    let wanted = match advice.wanted.as_slice() {
        [only] => paint.with(PLAIN, fleet.nodes().name(*only)),
        nodes => format!("the {} nodes", nodes.len()),
    };
    let files = advice
        .exact
        .iter()
        .map(|index| paint.with(PLACE, advice.options[*index].place.file.name()));
    let yes = paint.with(GOOD, "✓");
    let no = paint.with(DOUBTFUL, "✗");
    match advice.exact.len() {
        _ if advice.options.is_empty() => format!("{no} No file can make {key} win on {wanted}.\n"),
        0 => format!("{no} No set of files makes {key} win on {wanted} and no others.\n"),
        1 => format!("{yes} Set {key} in {}: it reaches exactly {wanted}.\n", some_of(files, 1)),
        count => format!(
            "{yes} No one file is exact. Set {key} in {count} files to reach exactly {wanted}: {}.\n",
            some_of(files, MAX_PLACES)
        ),
    }
}

fn table_of_places(fleet: &dyn Fleet, advice: &Advice, most: usize, out: &Output) -> String {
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

/// The wanted nodes that even the best place misses, by what still wins there.
fn table_of_missed_nodes(fleet: &dyn Fleet, advice: &Advice, most: usize, out: &Output) -> String {
    let missed = advice.blocked.iter().map(|blocked| blocked.nodes.len()).sum();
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
    let rows = advice.blocked.iter().take(most).map(|Blocked { winner, nodes }| {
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
