//! `nodes [PATTERN]`

use clap::Arg;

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
    session.out.nodes(&*fleet, &nodes)?;
    Ok(if nodes.is_empty() && session.flag("fail-if-empty") { Answer::No } else { Answer::Yes })
}
