//! `vars NODE` and `vars --all`: the merged data of one node, or of each.

use super::arguments::{self, Parsed};
use super::style::STRONG;
use super::vars_text::VarsWriter;
use super::{Command, CommandResult, Format, Session, Stop, Verdict, other_views, output, stream};
use crate::diagnostic::Result;
use crate::fleet::{Cx, Fleet, NodeId};
use crate::insight::each::for_each;
use crate::insight::explain::Explanation;
use crate::insight::leaves::KeyFilter;
use crate::value::{KeyPath, Map, NodeData, record};

pub const VARS: Command = Command {
    name: "vars",
    about: "Print a node's merged data",
    arguments: || {
        vec![
            arguments::node().required(false).required_unless_present("all").conflicts_with("all"),
            arguments::flag("all", "Every node's"),
            arguments::flag(
                "sources",
                "In JSON and YAML, give each top-level value with the places that win or merge",
            ),
            arguments::limit(),
            arguments::key_filter(),
        ]
    },
    formats: Format::USUAL,
    run,
};

struct Arguments<'a> {
    /// `None` with `--all`.
    node: Option<&'a str>,
    limit: Option<&'a str>,
    keys: KeyFilter,
    with_sources: bool,
}

impl<'a> Arguments<'a> {
    fn of(parsed: Parsed<'a>) -> Self {
        Self {
            node: parsed.value("NODE"),
            limit: parsed.value("limit"),
            keys: parsed.key_filter(),
            with_sources: parsed.flag("sources"),
        }
    }
}

fn run(session: &mut Session) -> CommandResult {
    let args = Arguments::of(session.parsed);
    match args.node {
        Some(name) => print_one(session, name, &args)?,
        None => print_all(session, &args)?,
    }
    Ok(Verdict::Yes)
}

fn print_one(session: &mut Session, name: &str, args: &Arguments) -> std::result::Result<(), Stop> {
    let (opened, node) = session.open_node(name)?;
    let Session { out, cx, .. } = session;
    if out.is_data() {
        out.data(&as_data(&*opened.fleet, node, args, cx)?.whole().into())?;
    } else {
        let data = filtered(&*opened.fleet, node, &args.keys, cx)?;
        out.raw(&VarsWriter::new(out.paint, out.secrets, 0).write(&data))?;
    }
    out.flush()?;
    other_views::note_for_data(&opened, &[node]);
    Ok(())
}

fn print_all(session: &mut Session, args: &Arguments) -> std::result::Result<(), Stop> {
    let opened = session.open(&[])?;
    let fleet = &*opened.fleet;
    let nodes = session.targets(fleet, None, args.limit)?;
    if session.out.is_data() {
        let entry = |node, cx: &mut Cx| as_data(fleet, node, args, cx).map(Some);
        stream::print(session, fleet, &nodes, None, entry)?;
    } else {
        print_all_as_text(session, fleet, &nodes, args)?;
    }
    session.out.flush()?;
    other_views::note_for_data(&opened, &nodes);
    Ok(())
}

fn print_all_as_text(
    session: &mut Session,
    fleet: &dyn Fleet,
    nodes: &[NodeId],
    args: &Arguments,
) -> std::result::Result<(), Stop> {
    let Session { out, cx, .. } = session;
    let paint = out.paint;
    let writer = VarsWriter::new(paint, out.secrets, 1);
    let render = |node: &NodeId, cx: &mut Cx| {
        let rows = writer.write(&filtered(fleet, *node, &args.keys, cx)?);
        Ok(format!("{}\n{rows}", paint.with(STRONG, fleet.nodes().name(*node))))
    };
    for_each(nodes, cx, render, |_, text| out.raw(&text).map_err(Stop::from))
}

/// The node's data as JSON and YAML give it.
fn as_data(fleet: &dyn Fleet, node: NodeId, args: &Arguments, cx: &mut Cx) -> Result<NodeData> {
    if args.with_sources {
        with_sources(fleet, node, &args.keys, cx)
    } else {
        filtered(fleet, node, &args.keys, cx)
    }
}

fn filtered(fleet: &dyn Fleet, node: NodeId, filter: &KeyFilter, cx: &mut Cx) -> Result<NodeData> {
    let data = fleet.data(node, cx)?;
    Ok(if filter.is_empty() { data } else { filter.apply(data.whole()).into() })
}

/// The node's data with `{"value", "sources"}` in place of each top-level value.
fn with_sources(
    fleet: &dyn Fleet,
    node: NodeId,
    filter: &KeyFilter,
    cx: &mut Cx,
) -> Result<NodeData> {
    let (data, trace) = cx.traced(|cx| fleet.resolve(node, cx));
    let data = filter.apply(data?);
    let entries = data.iter().map(|(key, value)| {
        let sources = Explanation::of(&data, &trace, &KeyPath::top(key.text().as_ref()))
            .winners()
            .map(output::place)
            .collect();
        (key.clone(), record([("value", Some(value.clone())), ("sources", Some(sources))]))
    });
    Ok(std::sync::Arc::new(entries.collect::<Map>()).into())
}
