//! `vars NODE` and `vars --all`

use super::style::STRONG;
use super::vars_text::VarsWriter;
use super::{Answer, Command, Outcome, Session, Stop, arguments, output, stream};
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
            out.raw(&VarsWriter::new(out.paint, out.secrets, 0).write(&plain(
                &*opened.fleet,
                node,
                &filter,
                cx,
            )?))?;
        }
        return Ok(Answer::Yes);
    }
    let fleet = &*session.open(&[])?.fleet;
    let nodes = session.targets(fleet, None)?;
    if session.out.is_data() {
        stream::print(session, fleet, &nodes, None, |node, cx| {
            shape(fleet, node, &filter, cx).map(Some)
        })?;
        return Ok(Answer::Yes);
    }
    let Session { out, cx, .. } = session;
    let paint = out.paint;
    let writer = VarsWriter::new(paint, out.secrets, 1);
    let render = |node: &NodeId, cx: &mut Cx| {
        let rows = writer.write(&plain(fleet, *node, &filter, cx)?);
        Ok(format!("{}\n{rows}", paint.with(STRONG, fleet.nodes().name(*node))))
    };
    for_each(&nodes, cx, render, |_, text| out.raw(&text).map_err(Stop::from))?;
    Ok(Answer::Yes)
}

fn plain(fleet: &dyn Fleet, node: NodeId, filter: &KeyFilter, cx: &mut Cx) -> Result<NodeData> {
    let data = fleet.data(node, cx)?;
    Ok(if filter.is_empty() { data } else { filter.apply(data.whole()).into() })
}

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
