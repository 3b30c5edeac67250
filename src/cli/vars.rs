//! `vars NODE` and `vars --all`

use super::style::{self, Cell, FAINT, PLACE, PLAIN, Paint, STRONG, cell};
use super::{Answer, Command, Outcome, Session, Stop, arguments, output, stream};
use crate::diagnostic::Result;
use crate::fleet::{Cx, Fleet, NodeId};
use crate::insight::each::for_each;
use crate::insight::explain::Explanation;
use crate::insight::leaves::KeyFilter;
use crate::value::{KeyPath, Kind, Map, Patched, Secrets, Value, record};

/// A longer list or dictionary gets a row for each member.
const MAX_INLINE: usize = 48;

pub const VARS: Command = Command {
    name: "vars",
    about: "Print a node's merged data",
    arguments: || {
        vec![
            arguments::node().required(false).required_unless_present("all").conflicts_with("all"),
            arguments::flag("all", "Every node's"),
            arguments::flag("sources", "In JSON and YAML, give each top-level value with the places that win or merge"),
            arguments::limit(),
            arguments::key_filter(),
        ]
    },
    formats: &["text", "json", "yaml"],
    run,
};

fn run(session: &mut Session) -> Outcome {
    let filter = session.key_filter();
    let shape = if session.flag("sources") { with_sources } else { plain };
    if !session.flag("all") {
        let (opened, node) = session.open_node()?;
        let Session { out, cx, .. } = session;
        if out.is_data() {
            out.data(&shape(&*opened.fleet, node, &filter, cx)?.whole().into())?;
        } else {
            out.raw(&text(&filter.apply(opened.fleet.resolve(node, cx)?), 0, out.paint, out.secrets))?;
        }
        return Ok(Answer::Yes);
    }
    let fleet = &*session.open(&[])?.fleet;
    let nodes = session.targets(fleet, None)?;
    if session.out.is_data() {
        stream::print(session, fleet, &nodes, None, |node, cx| shape(fleet, node, &filter, cx).map(Some))?;
        return Ok(Answer::Yes);
    }
    let Session { out, cx, .. } = session;
    let (paint, secrets) = (out.paint, out.secrets);
    let render = |node: &NodeId, cx: &mut Cx| {
        let rows = text(&filter.apply(fleet.resolve(*node, cx)?), 1, paint, secrets);
        Ok(format!("{}\n{rows}", paint.with(STRONG, fleet.nodes().name(*node))))
    };
    for_each(&nodes, cx, render, |_, text| out.raw(&text).map_err(Stop::from))?;
    Ok(Answer::Yes)
}

fn plain(fleet: &dyn Fleet, node: NodeId, filter: &KeyFilter, cx: &mut Cx) -> Result<Patched> {
    let data = fleet.data(node, cx)?;
    Ok(if filter.is_empty() { data } else { filter.apply(data.whole()).into() })
}

fn with_sources(fleet: &dyn Fleet, node: NodeId, filter: &KeyFilter, cx: &mut Cx) -> Result<Patched> {
    let (data, trace) = cx.traced(|cx| fleet.resolve(node, cx));
    let data = filter.apply(data?);
    let entries = data.iter().map(|(key, value)| {
        let sources =
            Explanation::of(&data, &trace, &KeyPath::top(key.text().as_ref())).winners().map(output::place).collect();
        (key.clone(), record([("value", Some(value.clone())), ("sources", Some(sources))]))
    });
    Ok(std::sync::Arc::new(entries.collect::<Map>()).into())
}

/// A row for each key, in alphabetical order, with the place that its value comes from.
fn text(data: &Map, depth: usize, paint: Paint, secrets: Secrets) -> String {
    let mut entries: Vec<_> = data.iter().map(|(key, value)| (key.text(), value)).collect();
    entries.sort_by(|a, b| a.0.cmp(&b.0));
    let mut rows = Vec::new();
    entries.into_iter().for_each(|(name, value)| add_rows(&mut rows, &name, value, depth, secrets));
    paint.table(&rows)
}

fn add_rows(rows: &mut Vec<Vec<Cell>>, name: &str, value: &Value, depth: usize, secrets: Secrets) {
    let name = cell(PLAIN, format!("{}{name}", "  ".repeat(depth)));
    let is_merged = value.any(&|piece| piece.origin.source != value.origin.source);
    let place = if is_merged { cell(FAINT, "merged") } else { cell(PLACE, value.origin) };
    let is_long = || crate::format::write::text::inline_up_to(value, secrets, MAX_INLINE).len() > MAX_INLINE;
    match &value.kind {
        Kind::Map(map) if is_merged || is_long() => {
            rows.push(vec![name, cell(FAINT, format!("{{{}}}", map.len())), place]);
            map.iter().for_each(|(key, inner)| add_rows(rows, &key.text(), inner, depth + 1, secrets));
        }
        Kind::List(items) if is_merged || is_long() => {
            rows.push(vec![name, cell(FAINT, format!("[{}]", items.len())), place]);
            items
                .iter()
                .enumerate()
                .for_each(|(index, item)| add_rows(rows, &index.to_string(), item, depth + 1, secrets));
        }
        _ => rows.push(vec![name, style::value_cell(value, secrets), place]),
    }
}
