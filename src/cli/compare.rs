//! `compare NODE NODE`

use clap::ArgAction;

use super::output::{Output, side_fields};
use super::style::{self, Cell, FAINT, PLACE, PLAIN, STRONG, cell};
use super::{Answer, Command, Outcome, Session, arguments};
use crate::diagnostic::{Diagnostic, Result};
use crate::format::write::text::counted;
use crate::insight::compare::Comparison;
use crate::open::{Opened, Project};
use crate::value::{Text, Value, record};

/// Each option for the second node, and the option of the project that it stands for there.
const RIGHT_OPTIONS: [(&str, &str); 2] = [("right-env", "env"), ("right-inventory", "inventory")];

pub const COMPARE: Command = Command {
    name: "compare",
    about: "Show where two nodes differ, or one node in two environments or inventories",
    arguments: || {
        vec![
            arguments::node(),
            arguments::positional(
                "OTHER",
                "The second node; with a --right option it may be left out",
            )
            .required(false)
            .required_unless_present_any(RIGHT_OPTIONS.map(|(name, _)| name)),
            arguments::key_filter(),
            arguments::flag("sources", "In JSON and YAML, give each side's source"),
            arguments::valued("right-env", "NAME", "Read the second node from this environment"),
            arguments::valued(
                "right-inventory",
                "SOURCE",
                "Read the second node from this inventory",
            )
            .action(ArgAction::Append),
        ]
    },
    formats: &["text", "json", "yaml"],
    run,
};

fn run(session: &mut Session) -> Outcome {
    let names =
        [session.required("NODE"), session.value("OTHER").unwrap_or(session.required("NODE"))];
    let project = session.project(&names)?;
    let left = session.open_project(&project)?;
    let right = match right_project(session, &project, &left)? {
        Some(project) => session.open_project(&project)?,
        None => left.clone(),
    };
    let (left, right) = (&*left.fleet, &*right.fleet);
    let sides =
        ((left, left.nodes().require(names[0])?), (right, right.nodes().require(names[1])?));
    let comparison = Comparison::of(sides.0, sides.1, &session.key_filter(), &mut session.cx)?;

    let with_sources = session.flag("sources");
    let elsewhere: Vec<&str> =
        RIGHT_OPTIONS.iter().flat_map(|(name, _)| session.values(name)).collect();
    let right_name = if elsewhere.is_empty() {
        names[1].to_owned()
    } else {
        format!("{} in {}", names[1], elsewhere.join(", "))
    };
    let out = &mut session.out;
    if out.is_data() {
        let rows = comparison.differences.iter().map(|difference| {
            let sides = [&difference.left, &difference.right];
            let sources =
                sides.map(|side| side.as_ref().filter(|_| with_sources).map(|value| value.origin));
            let fields =
                side_fields(["left", "right", "left_source", "right_source"], difference, sources);
            record([("key", Some(difference.path.to_string().into()))].into_iter().chain(fields))
        });
        out.data(&rows.collect())?;
    } else {
        out.raw(&as_text([names[0], &right_name], &comparison, out))?;
    }
    Ok(Answer::Yes)
}

/// `None` if both nodes are read from the same.
fn right_project(session: &Session, left: &Project, opened: &Opened) -> Result<Option<Project>> {
    let mut right = left.clone();
    for (name, meant) in RIGHT_OPTIONS {
        let values: Vec<String> = session.values(name).into_iter().map(str::to_owned).collect();
        if values.is_empty() {
            continue;
        }
        let settings = opened.fleet.settings(None);
        if !settings.iter().any(|setting| setting.option == meant)
            && !opened.system.options().iter().any(|spec| spec.name == meant)
        {
            return Err(Diagnostic::new(format!("--{name} does not apply to this project")));
        }
        right.chosen.set("system", vec![opened.system.name().to_owned()]);
        right.chosen.set(meant, values);
    }
    Ok((right.chosen != left.chosen).then_some(right))
}

fn as_text(names: [&str; 2], comparison: &Comparison, out: &Output) -> String {
    let paint = out.paint;
    let own_groups = |(name, groups): (&str, &Vec<Text>)| {
        (!groups.is_empty())
            .then(|| vec![cell(FAINT, format!("only {name}:")), cell(PLAIN, groups.join(", "))])
    };
    let groups: Vec<_> = names
        .into_iter()
        .zip([&comparison.only_left, &comparison.only_right])
        .filter_map(own_groups)
        .collect();
    let side = |value: &Option<Value>| -> [Cell; 2] {
        match value {
            Some(value) => [style::short_value_cell(value, out.secrets), cell(PLACE, value.origin)],
            None => [cell(FAINT, "undefined"), cell(PLAIN, "")],
        }
    };
    let head =
        vec![cell(PLAIN, ""), cell(STRONG, names[0]), cell(PLAIN, ""), cell(STRONG, names[1])];
    let rows = comparison.differences.iter().map(|difference| {
        [cell(PLAIN, &difference.path)]
            .into_iter()
            .chain(side(&difference.left))
            .chain(side(&difference.right))
            .collect()
    });
    let (table, verdict) = match comparison.differences.len() {
        0 => (String::new(), "the same data".to_owned()),
        count => (
            paint.table(&[head].into_iter().chain(rows).collect::<Vec<_>>()),
            counted(count, "difference"),
        ),
    };
    let [left, right] = names.map(|name| paint.with(STRONG, name));
    format!("{left} and {right} have {verdict}\n{}{table}", paint.table(&groups))
}
