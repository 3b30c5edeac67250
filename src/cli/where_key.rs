//! `where KEY`: the values that a key has across the fleet, or the places that set it.

use super::arguments::{self, Parsed};
use super::output::{self, Output, names};
use super::style::{self, Cell, DOUBTFUL, FAINT, GOOD, PLACE, PLAIN, STRONG, Verbosity, cell};
use super::{Command, CommandResult, Format, Session, Verdict, other_views, report};
use crate::diagnostic::Diagnostic;
use crate::fleet::{Cx, Fleet, NodeId};
use crate::format::write::text::{counted, some_of};
use crate::insight::explain::nearest_key;
use crate::insight::groups::Membership;
use crate::insight::spread::{DefinitionSite, Spread, definition_sites};
use crate::value::{KeyPath, Value, record};

/// Text shows this many rows, unless `--verbose` is given.
const MAX_ROWS: usize = 20;
/// A mistyped key is looked for in this many nodes' data.
const NODES_FOR_SUGGESTION: usize = 50;

pub const WHERE: Command = Command {
    name: "where",
    about: "List every value that a key has across the fleet",
    arguments: || {
        vec![
            arguments::key(),
            arguments::limit(),
            arguments::flag(
                "all-definitions",
                "Instead, every place that sets the key, with where it wins and loses",
            ),
            arguments::flag("undefined", "Instead, the nodes that lack the key")
                .conflicts_with("all-definitions"),
        ]
    },
    formats: Format::USUAL,
    run,
};

struct Arguments<'a> {
    key: &'a str,
    limit: Option<&'a str>,
    lists_definitions: bool,
    lists_undefined: bool,
    verbosity: Verbosity,
}

impl<'a> Arguments<'a> {
    fn of(parsed: Parsed<'a>) -> Self {
        Self {
            key: parsed.required("KEY"),
            limit: parsed.value("limit"),
            lists_definitions: parsed.flag("all-definitions"),
            lists_undefined: parsed.flag("undefined"),
            verbosity: parsed.verbosity(),
        }
    }
}

fn run(session: &mut Session) -> CommandResult {
    let args = Arguments::of(session.parsed);
    let opened = session.open(&[])?;
    let fleet = &*opened.fleet;
    let nodes = session.targets(fleet, None, args.limit)?;
    let most = args.verbosity.most(MAX_ROWS);
    let Session { out, cx, .. } = session;
    let is_defined = if args.lists_definitions {
        let sites = definition_sites(fleet, &nodes, args.key, cx)?;
        if out.is_data() {
            out.data(&definitions_as_data(fleet, &sites))?;
        } else {
            out.raw(&definitions_as_text(fleet, &sites, most, out))?;
        }
        // A key that the tool itself gives has no place.
        !sites.is_empty() || !Spread::of(fleet, &nodes, args.key, cx)?.values.is_empty()
    } else {
        let spread = Spread::of(fleet, &nodes, args.key, cx)?;
        if args.lists_undefined {
            out.nodes(fleet, &spread.undefined)?;
        } else if out.is_data() {
            out.data(&values_as_data(fleet, &spread))?;
        } else if !spread.values.is_empty() {
            out.raw(&values_as_text(fleet, args.key, &spread, most, out))?;
        }
        out.flush()?;
        other_views::note_for_key(&opened, &nodes, args.key);
        args.lists_undefined || !spread.values.is_empty()
    };
    if is_defined {
        return Ok(Verdict::Yes);
    }
    report_undefined(fleet, &nodes, args.key);
    Ok(Verdict::Undefined)
}

/// Says that no node has the key, with the nearest key that some of them have.
fn report_undefined(fleet: &dyn Fleet, nodes: &[NodeId], key: &str) {
    let path = KeyPath::parse(key);
    let mut sample = nodes.iter().step_by(nodes.len().div_ceil(NODES_FOR_SUGGESTION).max(1));
    let near = sample
        .find_map(|node| nearest_key(&*fleet.resolve(*node, &mut Cx::default()).ok()?, &path));
    let help = near.map(|near| format!("did you mean {near}?"));
    report::note(&Diagnostic { help, ..Diagnostic::new(format!("no node has {key}")) });
}

fn values_as_data(fleet: &dyn Fleet, spread: &Spread) -> Value {
    let values = spread.values.iter().map(|held| {
        record([
            ("value", Some(held.value.clone())),
            ("nodes", Some(names(fleet, &held.nodes))),
            ("sources", Some(held.sources.iter().copied().map(output::place).collect())),
        ])
    });
    values.collect()
}

fn definitions_as_data(fleet: &dyn Fleet, sites: &[DefinitionSite]) -> Value {
    let sites = sites.iter().map(|site| {
        record(output::place_fields(site.value.origin).into_iter().chain([
            ("value", Some(site.value.clone())),
            ("wins", Some(names(fleet, &site.wins))),
            ("loses", Some(names(fleet, &site.loses))),
        ]))
    });
    sites.collect()
}

fn values_as_text(
    fleet: &dyn Fleet,
    key: &str,
    spread: &Spread,
    most: usize,
    out: &Output,
) -> String {
    let mut membership = Membership::of(fleet);
    let mut row = |value: Cell, nodes: &[NodeId], sources: String| {
        let who = membership
            .name_for(nodes)
            .map_or_else(|| style::some_nodes(fleet, nodes), |group| format!("group {group}"));
        vec![cell(STRONG, format!("{:>6}", nodes.len())), value, (PLACE, sources), (PLAIN, who)]
    };
    let values = spread.values.iter().take(most).map(|held| {
        let sources = some_of(held.sources.iter().map(ToString::to_string), 1);
        row(style::short_value_cell(&held.value, out.secrets), &held.nodes, sources)
    });
    let mut rows: Vec<_> = values.collect();
    if !spread.undefined.is_empty() {
        rows.push(row(cell(DOUBTFUL, "undefined"), &spread.undefined, String::new()));
    }
    let nodes = spread.values.iter().map(|held| held.nodes.len()).sum();
    let title = format!(
        "{} has {} on {}",
        out.paint.with(STRONG, key),
        counted(spread.values.len(), "value"),
        counted(nodes, "node")
    );
    format!(
        "{title}\n{}{}",
        out.paint.table(&rows),
        out.paint.rest(spread.values.len(), most, "--verbose")
    )
}

fn definitions_as_text(
    fleet: &dyn Fleet,
    sites: &[DefinitionSite],
    most: usize,
    out: &Output,
) -> String {
    let outcome = |style, verb: &str, nodes: &[NodeId]| match nodes.len() {
        0 => cell(FAINT, format!("never {verb}")),
        1 | 2 => cell(style, format!("{verb} on {}", style::some_nodes(fleet, nodes))),
        count => cell(style, format!("{verb} on {count} nodes")),
    };
    let rows = sites.iter().take(most).map(|site| {
        let value = style::short_value_cell(&site.value, out.secrets);
        vec![
            cell(PLACE, site.value.origin),
            value,
            outcome(GOOD, "wins", &site.wins),
            outcome(PLAIN, "loses", &site.loses),
        ]
    });
    out.paint.table(&rows.collect::<Vec<_>>()) + &out.paint.rest(sites.len(), most, "--verbose")
}
