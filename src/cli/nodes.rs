//! `nodes [PATTERN]`: the nodes that a pattern targets.

use clap::Arg;

use super::arguments::{self, Parsed};
use super::{Command, CommandResult, Format, Session, Verdict};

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
    formats: Format::USUAL,
    run,
};

struct Arguments<'a> {
    pattern: Option<&'a str>,
    limit: Option<&'a str>,
    fails_if_empty: bool,
}

impl<'a> Arguments<'a> {
    fn of(parsed: Parsed<'a>) -> Self {
        Self {
            pattern: parsed.value("PATTERN"),
            limit: parsed.value("limit"),
            fails_if_empty: parsed.flag("fail-if-empty"),
        }
    }
}

fn run(session: &mut Session) -> CommandResult {
    let args = Arguments::of(session.parsed);
    let fleet = session.open(&[])?.fleet;
    let nodes = session.targets(&*fleet, args.pattern, args.limit)?;
    session.out.nodes(&*fleet, &nodes)?;
    Ok(if nodes.is_empty() && args.fails_if_empty { Verdict::No } else { Verdict::Yes })
}
