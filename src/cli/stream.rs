//! A document with an entry for each node, printed as the nodes are resolved. In JSON each node
//! is one line.

use std::io;
use std::sync::Arc;

use super::output::Output;
use super::{Format, Session, Stop};
use crate::diagnostic::Result;
use crate::fleet::{Cx, Fleet, NodeId};
use crate::format::write::json::{self, Layout};
use crate::format::write::nodes::{NodeText, NodeWriter};
use crate::format::write::yaml;
use crate::insight::each::for_each;
use crate::value::{Key, KeyPath, Map, NodeData, Secrets, Value};

/// Stands in the frame where the nodes go.
const PLACEHOLDER: &str = "\u{0}nodes\u{0}";

const NODES_PER_WRITE: usize = 64;

/// Prints a dictionary from each node's name to its `entry`; a node without one is left out. `frame`
/// is the document around that dictionary, if there is one, and the path to it.
pub fn print(
    session: &mut Session,
    fleet: &dyn Fleet,
    nodes: &[NodeId],
    frame: Option<(Arc<Map>, KeyPath)>,
    entry: impl Fn(NodeId, &mut Cx) -> Result<Option<NodeData>> + Sync,
) -> std::result::Result<(), Stop> {
    let Session { out, cx, .. } = session;
    let Output { format, secrets, .. } = *out;
    let depth = frame.as_ref().map_or(0, |(_, path)| path.steps().len());
    let indent = "  ".repeat(depth);
    let writer = NodeWriter::new(secrets);
    let render = |node: &NodeId, cx: &mut Cx| {
        let Some(data) = entry(*node, cx)? else { return Ok(None) };
        let name = fleet.nodes().name(*node);
        let mut text = String::with_capacity(256);
        if format == Format::Yaml {
            let key = Key::Str(name.clone());
            yaml::write_entry(&mut text, &key, &data.whole().into(), secrets, depth);
            return Ok(Some(text.into()));
        }
        text.extend(["\n  ", &indent]);
        json::quote(&mut text, name);
        text.push_str(": ");
        Ok(Some(writer.write(text, &data)))
    };

    let punctuation = Punctuation::of(frame, depth, out);
    let mut printer = Printer { out, punctuation, waiting: Vec::new(), has_begun: false };
    let outcome = for_each(nodes, cx, render, |_, text: Option<NodeText>| match text {
        Some(text) => printer.add(text).map_err(Stop::from),
        None => Ok(()),
    });
    // The nodes before a failure are printed too.
    let written = printer.write_waiting();
    outcome?;
    written?;
    Ok(printer.finish()?)
}

/// All the text of the document that is not a node's entry.
struct Punctuation {
    opening: String,
    between_nodes: &'static str,
    closing: String,
    /// The whole document if no node has an entry.
    without_nodes: String,
}

impl Punctuation {
    /// Writes the frame with a placeholder for the nodes, and cuts the text there.
    fn of(frame: Option<(Arc<Map>, KeyPath)>, depth: usize, out: &Output) -> Self {
        let document: Value = match frame {
            Some((frame, path)) => path.set(&frame, PLACEHOLDER.into()).into(),
            None => PLACEHOLDER.into(),
        };
        let text = match out.format {
            Format::Yaml => yaml::to_string(&document, out.secrets),
            _ => json::to_string(&document, out.secrets, Layout::Indented) + "\n",
        };
        // YAML quotes the placeholder just as JSON does.
        let quoted = json::to_string(&PLACEHOLDER.into(), Secrets::Masked, Layout::Compact);
        let (before, after) = text.split_once(&quoted).expect("the frame holds the placeholder");
        let (opening, between_nodes, closing) = match (out.format, depth) {
            (Format::Yaml, 0) => (String::new(), "", String::new()),
            (Format::Yaml, _) => (format!("{}\n", before.trim_end()), "", after[1..].to_owned()),
            _ => (format!("{before}{{"), ",", format!("\n{}}}{after}", "  ".repeat(depth))),
        };
        Self { opening, between_nodes, closing, without_nodes: format!("{before}{{}}{after}") }
    }
}

/// Writes entries in batches. The opening waits for the first, so a fleet that fails prints nothing.
struct Printer<'a> {
    out: &'a mut Output,
    punctuation: Punctuation,
    waiting: Vec<NodeText>,
    has_begun: bool,
}

impl Printer<'_> {
    fn add(&mut self, entry: NodeText) -> io::Result<()> {
        self.waiting.push(entry);
        if self.waiting.len() == NODES_PER_WRITE {
            self.write_waiting()?;
        }
        Ok(())
    }

    fn write_waiting(&mut self) -> io::Result<()> {
        let entries = std::mem::take(&mut self.waiting);
        let Punctuation { opening, between_nodes, .. } = &self.punctuation;
        let first_lead = if self.has_begun { between_nodes } else { opening.as_str() };
        self.has_begun |= !entries.is_empty();
        let leads = [first_lead].into_iter().chain(std::iter::repeat(*between_nodes));
        let slices = entries
            .iter()
            .zip(leads)
            .flat_map(|(entry, lead)| [lead].into_iter().chain(entry.slices()));
        self.out.raw_all(slices)
    }

    fn finish(self) -> io::Result<()> {
        let Punctuation { closing, without_nodes, .. } = &self.punctuation;
        self.out.raw(if self.has_begun { closing } else { without_nodes })
    }
}
