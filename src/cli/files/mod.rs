//! `files NODE [PATH]` and `files --all`: the files that nodes get.

mod list;
mod one;
mod tree;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::Arg;

use super::arguments::{self, Parsed};
use super::{Command, CommandResult, Format, Session, Stop, Verdict, stream};
use crate::diagnostic::Result;
use crate::fleet::steps::{FileQuestion, NodeFile, Steps};
use crate::fleet::{Cx, Fleet, NodeId};
use crate::format::write::text::counted;
use crate::insight::each::for_each;
use crate::insight::files::{self, steps_of};
use crate::value::Map;
use tree::Tree;

pub const FILES: Command = Command {
    name: "files",
    about: "List the files that a node gets, or print one",
    arguments: || {
        vec![
            arguments::node().required(false).required_unless_present("all").conflicts_with("all"),
            Arg::new("PATH").help("The file's path on the node"),
            arguments::flag("all", "Every node's, with equal files grouped"),
            arguments::flag(
                "sources",
                "Give each line its template line, and the winning line of each value in it",
            )
            .requires("PATH"),
            arguments::valued("out", "DIR", "Write the files below DIR, outside the project")
                .conflicts_with("sources"),
            arguments::limit(),
        ]
    },
    formats: Format::USUAL,
    run,
};

struct Arguments<'a> {
    /// `None` with `--all`.
    node: Option<&'a str>,
    path: Option<&'a str>,
    limit: Option<&'a str>,
    out: Option<PathBuf>,
}

impl<'a> Arguments<'a> {
    fn of(parsed: Parsed<'a>) -> Self {
        let directory = Path::new(parsed.value("directory").unwrap_or_default());
        Self {
            node: parsed.value("NODE"),
            path: parsed.value("PATH"),
            limit: parsed.value("limit"),
            out: parsed.value("out").map(|out| directory.join(out)),
        }
    }
}

fn run(session: &mut Session) -> CommandResult {
    let args = Arguments::of(session.parsed);
    let project = session.project(args.node.as_slice())?;
    let opened = session.open_project(&project)?;
    let fleet = &*opened.fleet;
    let steps = steps_of(fleet)?;
    session.cx.warnings.extend(files::lack_of_code(steps));
    let nodes = match args.node {
        Some(name) => vec![fleet.nodes().require(name)?],
        None => files::with_further_nodes(steps, session.targets(fleet, None, args.limit)?)?,
    };
    if let Some(directory) = &args.out {
        let tree = Tree::create(directory, project.files.root(), session.out.secrets)?;
        return write_tree(session, fleet, &nodes, &args, &tree);
    }
    match (args.node, args.path) {
        (Some(_), Some(path)) => return one::print(session, fleet, nodes[0], path),
        (Some(name), None) => {
            let files = files_of(steps, nodes[0], None, &mut session.cx)?;
            let out = &mut session.out;
            if out.is_data() {
                out.data(&as_data(&files).into())?;
            } else {
                out.raw(&list::of_node(name, &files, out))?;
            }
        }
        (None, _) if session.out.is_data() => {
            let entry = |node, cx: &mut Cx| {
                let files = files_of(steps, node, None, cx)?;
                Ok((!files.is_empty()).then(|| as_data(&files).into()))
            };
            stream::print(session, fleet, &nodes, None, entry)?;
        }
        (None, _) => {
            let versions = files::versions(steps, &nodes, &mut session.cx)?;
            let verbosity = session.parsed.verbosity();
            let text = list::of_fleet(fleet, nodes.len(), &versions, verbosity, &session.out);
            session.out.raw(&text)?;
        }
    }
    Ok(Verdict::Yes)
}

/// The node's files, or the one at `path`. Each that is not known is a gap in `cx`.
fn files_of(
    steps: &dyn Steps,
    node: NodeId,
    path: Option<&str>,
    cx: &mut Cx,
) -> Result<Vec<NodeFile>> {
    let mut found = steps.files(node, FileQuestion { path, ..FileQuestion::default() }, cx)?;
    found.retain(|file| path.is_none_or(|path| file.path == path));
    cx.gaps.extend(found.iter().filter_map(files::gap_of));
    Ok(found)
}

fn as_data(found: &[NodeFile]) -> Arc<Map> {
    Arc::new(found.iter().map(|file| (file.path.clone().into(), files::as_value(file))).collect())
}

/// Writes the files into the tree. With `--all`, each node has a folder of its own there.
fn write_tree(
    session: &mut Session,
    fleet: &dyn Fleet,
    nodes: &[NodeId],
    args: &Arguments,
    tree: &Tree,
) -> CommandResult {
    let steps = steps_of(fleet)?;
    let write = |node: &NodeId, cx: &mut Cx| {
        let folder = args.node.is_none().then(|| fleet.nodes().name(*node).as_str());
        let mut written = Vec::new();
        for file in files_of(steps, *node, args.path, cx)? {
            written.extend(tree.write(folder, &file, cx));
        }
        Ok(written)
    };
    let mut written = Vec::new();
    for_each(nodes, &mut session.cx, write, |_, paths| {
        written.extend(paths);
        Ok::<_, Stop>(())
    })?;
    let out = &mut session.out;
    if out.is_data() {
        out.data(&written.iter().map(String::as_str).collect())?;
    } else {
        let summary = format!("{} written to {tree}", counted(written.len(), "file"));
        out.line(out.paint.with(super::style::STRONG, summary))?;
    }
    Ok(if args.path.is_some() && written.is_empty() { Verdict::Undefined } else { Verdict::Yes })
}
