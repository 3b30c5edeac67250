//! `compare NODE OTHER`: where two nodes differ, or one node in two environments or inventories.

use clap::ArgAction;

use super::arguments::{self, Parsed};
use super::output::{Output, source_field};
use super::style::{self, Cell, FAINT, PLACE, PLAIN, STRONG, cell};
use super::{Command, CommandResult, Format, Session, Verdict};
use crate::diagnostic::{Diagnostic, Result};
use crate::format::write::text::counted;
use crate::insight::compare::Comparison;
use crate::insight::leaves::{Difference, KeyFilter};
use crate::open::{Opened, Project};
use crate::value::{Value, record};

/// An option that says from where the second node is read.
#[derive(Clone, Copy)]
struct RightOption {
    name: &'static str,
    /// The option of the project that it replaces for that node.
    replaces: &'static str,
}

const RIGHT_OPTIONS: [RightOption; 2] = [
    RightOption { name: "right-env", replaces: "env" },
    RightOption { name: "right-inventory", replaces: "inventory" },
];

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
            .required_unless_present_any(RIGHT_OPTIONS.map(|option| option.name)),
            arguments::key_filter(),
            arguments::run_limit(),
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
    formats: Format::USUAL,
    run,
};

struct Arguments<'a> {
    left: &'a str,
    right: &'a str,
    /// The `--right-` options that were given, with their values.
    right_options: Vec<(RightOption, Vec<&'a str>)>,
    keys: KeyFilter,
    with_sources: bool,
}

impl<'a> Arguments<'a> {
    fn of(parsed: Parsed<'a>) -> Self {
        let left = parsed.required("NODE");
        let right_options =
            RIGHT_OPTIONS.into_iter().map(|option| (option, parsed.values(option.name)));
        Self {
            left,
            right: parsed.value("OTHER").unwrap_or(left),
            right_options: right_options.filter(|(_, values)| !values.is_empty()).collect(),
            keys: parsed.key_filter(),
            with_sources: parsed.flag("sources"),
        }
    }

    /// The second node as text names it: "web1", or "web1 in staging".
    fn right_label(&self) -> String {
        if self.right_options.is_empty() {
            return self.right.to_owned();
        }
        let places: Vec<&str> =
            self.right_options.iter().flat_map(|(_, values)| values).copied().collect();
        format!("{} in {}", self.right, places.join(", "))
    }
}

fn run(session: &mut Session) -> CommandResult {
    let args = Arguments::of(session.parsed);
    let project = session.project(&[args.left, args.right])?;
    let left = session.open_project(&project)?;
    let right = match right_project(&args, &project, &left)? {
        Some(project) => session.open_project(&project)?,
        None => left.clone(),
    };
    let left_side = (&*left.fleet, left.fleet.nodes().require(args.left)?);
    let right_side = (&*right.fleet, right.fleet.nodes().require(args.right)?);
    let comparison = Comparison::of(left_side, right_side, &args.keys, &mut session.cx)?;

    let out = &mut session.out;
    if out.is_data() {
        let rows = comparison.differences.iter().map(|row| as_data(row, args.with_sources));
        out.data(&rows.collect())?;
    } else {
        out.raw(&as_text(args.left, &args.right_label(), &comparison, out))?;
    }
    Ok(Verdict::Yes)
}

/// The project from which the second node is read, unless that is the first node's.
fn right_project(args: &Arguments, left: &Project, opened: &Opened) -> Result<Option<Project>> {
    let mut right = left.clone();
    for (RightOption { name, replaces }, values) in &args.right_options {
        let settings = opened.fleet.settings(None);
        if !settings.iter().any(|setting| setting.option == *replaces)
            && !opened.system.options().iter().any(|spec| spec.name == *replaces)
        {
            return Err(Diagnostic::new(format!("--{name} does not apply to this project")));
        }
        right.chosen.set("system", vec![opened.system.name().to_owned()]);
        right.chosen.set(replaces, values.iter().map(|value| (*value).to_owned()).collect());
    }
    Ok((right.chosen != left.chosen).then_some(right))
}

fn as_data(Difference { path, left, right }: &Difference, with_sources: bool) -> Value {
    record([
        ("key", Some(path.to_string().into())),
        ("left", left.clone()),
        ("right", right.clone()),
        ("left_source", source_field(left.as_ref(), with_sources)),
        ("right_source", source_field(right.as_ref(), with_sources)),
    ])
}

fn as_text(left: &str, right: &str, comparison: &Comparison, out: &Output) -> String {
    let paint = out.paint;
    let verdict = match comparison.differences.len() {
        0 => "the same data".to_owned(),
        count => counted(count, "difference"),
    };
    let title =
        format!("{} and {} have {verdict}", paint.with(STRONG, left), paint.with(STRONG, right));

    let mut own_groups = Vec::new();
    for (name, groups) in [(left, &comparison.only_left), (right, &comparison.only_right)] {
        if !groups.is_empty() {
            own_groups
                .push(vec![cell(FAINT, format!("only {name}:")), cell(PLAIN, groups.join(", "))]);
        }
    }

    let value_and_place = |value: &Option<Value>| -> [Cell; 2] {
        match value {
            Some(value) => [style::short_value_cell(value, out.secrets), cell(PLACE, value.origin)],
            None => [cell(FAINT, "undefined"), cell(PLAIN, "")],
        }
    };
    let mut rows = Vec::new();
    if !comparison.differences.is_empty() {
        rows.push(vec![cell(PLAIN, ""), cell(STRONG, left), cell(PLAIN, ""), cell(STRONG, right)]);
    }
    for difference in &comparison.differences {
        let mut row = vec![cell(PLAIN, &difference.path)];
        row.extend(value_and_place(&difference.left));
        row.extend(value_and_place(&difference.right));
        rows.push(row);
    }
    format!("{title}\n{}{}", paint.table(&own_groups), paint.table(&rows))
}
