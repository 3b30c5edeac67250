//! `export`: the whole fleet, in the document that the real tool prints.

use super::{Command, CommandResult, Format, Session, Verdict, arguments, stream};
use crate::diagnostic::Diagnostic;

pub const EXPORT: Command = Command {
    name: "export",
    about: "Print the document that `ansible-inventory --list` prints",
    arguments: || vec![arguments::limit()],
    // The document is JSON, so that is its text too.
    formats: &[Format::Json, Format::Yaml, Format::Text],
    run,
};

fn run(session: &mut Session) -> CommandResult {
    let limit = session.parsed.value("limit");
    let opened = session.open(&[])?;
    let fleet = &*opened.fleet;
    let lacking = || {
        Diagnostic::new(format!("{} has no export format", opened.system.name()))
            .with_help("use vars --all")
    };
    let export = fleet.export().ok_or_else(lacking)?;
    let nodes = session.targets(fleet, None, limit)?;
    stream::print(session, fleet, &nodes, Some(export.frame(&nodes)), |node, cx| {
        export.entry(node, cx)
    })?;
    session.out.flush()?;
    super::other_views::note_for_data(&opened, &nodes);
    Ok(Verdict::Yes)
}
