//! `export`

use super::{Answer, Command, Outcome, Session, arguments, stream};
use crate::diagnostic::Diagnostic;

pub const EXPORT: Command = Command {
    name: "export",
    about: "Print the document that `ansible-inventory --list` prints",
    arguments: || vec![arguments::limit()],
    // The document is JSON, so that is its text too.
    formats: &["json", "yaml", "text"],
    run,
};

fn run(session: &mut Session) -> Outcome {
    let opened = session.open(&[])?;
    let fleet = &*opened.fleet;
    let lacking = || {
        Diagnostic::new(format!("{} has no export format", opened.system.name()))
            .with_help("use vars --all")
    };
    let export = fleet.export().ok_or_else(lacking)?;
    let nodes = session.targets(fleet, None)?;
    stream::print(session, fleet, &nodes, Some(export.frame(&nodes)), |node, cx| {
        export.entry(node, cx)
    })?;
    Ok(Answer::Yes)
}
