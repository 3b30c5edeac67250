//! `nodes [PATTERN]`

use clap::Arg;

use super::style::PLAIN;
use super::{Answer, Command, Outcome, Session, arguments};

pub const NODES: Command = Command {
    name: "nodes",
    about: "List the nodes that a pattern targets",
    arguments: || {
        vec![
            Arg::new("PATTERN").help("In the system's own pattern language; without it, all nodes"),
            arguments::limit(),
            arguments::flag("fail-if-empty", "Exit 1 if no node is targeted"),
        ]
    },
    formats: &["text", "json", "yaml"],
    run,
};

fn run(session: &mut Session) -> Outcome {
    let fleet = session.open(&[])?.fleet;
    let nodes = session.targets(&*fleet, session.value("PATTERN"))?;
    let mut names = nodes.iter().map(|node| fleet.nodes().name(*node));
    let out = &mut session.out;
    if out.is_data() {
        out.data(&names.cloned().collect())?;
    } else {
        names.try_for_each(|name| out.line(out.paint.with(PLAIN, name)))?;
    }
    Ok(if nodes.is_empty() && session.flag("fail-if-empty") { Answer::No } else { Answer::Yes })
}
