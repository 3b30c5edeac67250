//! `where KEY`

use super::output::{self, Output, names};
use super::style::{self, Cell, DOUBTFUL, FAINT, GOOD, PLACE, PLAIN, STRONG, cell};
use super::{Answer, Command, Outcome, Session, arguments, report};
use crate::diagnostic::Diagnostic;
use crate::fleet::{Cx, Fleet, NodeId};
use crate::format::write::text::{counted, some_of};
use crate::insight::explain::nearest_key;
use crate::insight::groups::Membership;
use crate::insight::spread::Spread;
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
    formats: &["text", "json", "yaml"],
    run,
};

fn run(session: &mut Session) -> Outcome {
    let fleet = &*session.open(&[])?.fleet;
    let (nodes, key) = (session.targets(fleet, None)?, session.required("KEY"));
    let spread = Spread::of(fleet, &nodes, key, &mut session.cx)?;
    let (wants_sites, wants_undefined) =
        (session.flag("all-definitions"), session.flag("undefined"));
    let most = if session.flag("verbose") { usize::MAX } else { MAX_ROWS };
    let out = &mut session.out;
    if wants_undefined {
        out.nodes(fleet, &spread.undefined)?;
        return Ok(Answer::Yes);
    }
    match (out.is_data(), wants_sites) {
        (true, true) => out.data(&sites_as_data(fleet, &spread))?,
        (true, false) => out.data(&shares_as_data(fleet, &spread))?,
        (false, true) => out.raw(&sites_as_text(fleet, &spread, most, out))?,
        (false, false) if spread.values.is_empty() => {}
        (false, false) => out.raw(&shares_as_text(fleet, key, &spread, most, out))?,
    }
    if !spread.values.is_empty() || (wants_sites && !spread.sites.is_empty()) {
        return Ok(Answer::Yes);
    }
    let path = KeyPath::parse(key);
    let mut some = nodes.iter().step_by(nodes.len().div_ceil(NODES_FOR_SUGGESTION).max(1));
    let near =
        some.find_map(|node| nearest_key(&*fleet.resolve(*node, &mut Cx::default()).ok()?, &path));
    let help = near.map(|near| format!("did you mean {near}?"));
    report::note(&Diagnostic { help, ..Diagnostic::new(format!("no node has {key}")) });
    Ok(Answer::Undefined)
}

fn shares_as_data(fleet: &dyn Fleet, spread: &Spread) -> Value {
    let shares = spread.values.iter().map(|share| {
        record([
            ("value", Some(share.value.clone())),
            ("nodes", Some(names(fleet, &share.nodes))),
            ("sources", Some(share.sources.iter().copied().map(output::place).collect())),
        ])
    });
    shares.collect()
}

fn sites_as_data(fleet: &dyn Fleet, spread: &Spread) -> Value {
    let sites = spread.sites.iter().map(|site| {
        record(output::place_fields(site.value.origin).into_iter().chain([
            ("value", Some(site.value.clone())),
            ("wins", Some(names(fleet, &site.wins))),
            ("loses", Some(names(fleet, &site.loses))),
        ]))
    });
    sites.collect()
}

fn shares_as_text(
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
    let shares = spread.values.iter().take(most).map(|share| {
        let sources = some_of(share.sources.iter().map(ToString::to_string), 1);
        row(style::short_value_cell(&share.value, out.secrets), &share.nodes, sources)
    });
    let mut rows: Vec<_> = shares.collect();
    if !spread.undefined.is_empty() {
        rows.push(row(cell(DOUBTFUL, "undefined"), &spread.undefined, String::new()));
    }
    let nodes = spread.values.iter().map(|share| share.nodes.len()).sum();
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

fn sites_as_text(fleet: &dyn Fleet, spread: &Spread, most: usize, out: &Output) -> String {
    let outcome = |style, verb: &str, nodes: &[NodeId]| match nodes.len() {
        0 => cell(FAINT, format!("never {verb}")),
        1 | 2 => cell(style, format!("{verb} on {}", style::some_nodes(fleet, nodes))),
        count => cell(style, format!("{verb} on {count} nodes")),
    };
    let rows = spread.sites.iter().take(most).map(|site| {
        let value = style::short_value_cell(&site.value, out.secrets);
        vec![
            cell(PLACE, site.value.origin),
            value,
            outcome(GOOD, "wins", &site.wins),
            outcome(PLAIN, "loses", &site.loses),
        ]
    });
    out.paint.table(&rows.collect::<Vec<_>>())
        + &out.paint.rest(spread.sites.len(), most, "--verbose")
}
