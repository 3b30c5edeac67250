//! A document with an entry for each node, printed as the nodes are resolved. In JSON each node
//! is one line.

use std::sync::Arc;

use super::{Session, Stop};
use crate::diagnostic::Result;
use crate::fleet::{Cx, Fleet, NodeId};
use crate::format::write::json::{self, Layout};
use crate::format::write::nodes::{NodeText, NodeWriter};
use crate::format::write::yaml;
use crate::insight::each::for_each;
use crate::value::{Key, KeyPath, Map, NodeData, Secrets, Value};

/// Stands in the frame where the nodes go.
const GAP: &str = "\u{0}nodes\u{0}";

const NODES_PER_WRITE: usize = 64;

/// `frame` is the document around the nodes' dictionary and the path to it; `None` for none.
pub fn print(
    session: &mut Session,
    fleet: &dyn Fleet,
    nodes: &[NodeId],
    frame: Option<(Arc<Map>, KeyPath)>,
    entry: impl Fn(NodeId, &mut Cx) -> Result<Option<NodeData>> + Sync,
) -> std::result::Result<(), Stop> {
    let Session { out, cx, .. } = session;
    let (is_yaml, secrets) = (out.format == "yaml", out.secrets);
    let depth = frame.as_ref().map_or(0, |(_, path)| path.steps().len());
    let document: Value =
        frame.map_or_else(|| GAP.into(), |(frame, path)| path.set(&frame, GAP.into()).into());
    let text = if is_yaml {
        yaml::to_string(&document, secrets)
    } else {
        json::to_string(&document, secrets, Layout::Indented) + "\n"
    };
    let gap = json::to_string(&GAP.into(), Secrets::Masked, Layout::Compact);
    let (before, after) = text.split_once(&gap).expect("the frame holds the gap");
    let indent = "  ".repeat(depth);

    let writer = NodeWriter::new(secrets);
    let render = |node: &NodeId, cx: &mut Cx| {
        let Some(data) = entry(*node, cx)? else { return Ok(None) };
        let name = fleet.nodes().name(*node);
        let mut text = String::with_capacity(256);
        if is_yaml {
            yaml::write_entry(
                &mut text,
                &Key::Str(name.clone()),
                &data.whole().into(),
                secrets,
                depth,
            );
            return Ok(Some(text.into()));
        }
        text.extend(["\n  ", &indent]);
        json::quote(&mut text, name);
        text.push_str(": ");
        Ok(Some(writer.write(text, &data)))
    };
    let (opening, joint, closing) = match (is_yaml, depth) {
        (true, 0) => (String::new(), "", String::new()),
        (true, _) => (format!("{}\n", before.trim_end()), "", after[1..].to_owned()),
        (false, _) => (format!("{before}{{"), ",", format!("\n{indent}}}{after}")),
    };
    // Nothing is printed before the first node has answered: a fleet that fails prints nothing.
    let (mut is_empty, mut waiting) = (true, Vec::new());
    let mut print = |waiting: Vec<NodeText>| {
        let lead = || if std::mem::take(&mut is_empty) { opening.as_str() } else { joint };
        let texts = waiting.iter().zip(std::iter::repeat_with(lead));
        out.raw_all(texts.flat_map(|(text, lead)| [lead].into_iter().chain(text.slices())))
    };
    let outcome = for_each(nodes, cx, render, |_, text: Option<NodeText>| {
        waiting.extend(text);
        if waiting.len() == NODES_PER_WRITE {
            print(std::mem::take(&mut waiting)).map_err(Stop::from)
        } else {
            Ok(())
        }
    });
    outcome.and(print(waiting).map_err(Stop::from))?;
    Ok(out.raw(&if is_empty { format!("{before}{{}}{after}") } else { closing })?)
}
