//! `lsp`: the language server, on standard input and output.

use std::path::Path;

use super::arguments;
use super::{Command, CommandResult, Format, Session, Verdict, progress};
use crate::lsp::{self, Ending};

pub const LSP: Command = Command {
    name: "lsp",
    about: "Serve an editor by the Language Server Protocol, on standard input and output",
    arguments: || {
        let polling = arguments::for_explorer().filter(|argument| argument.get_id() == "poll");
        let stdio = arguments::flag("stdio", "Changes nothing; some clients add it").hide(true);
        polling.map(|argument| argument.help_heading(None)).chain([stdio]).collect()
    },
    formats: &[Format::Text],
    run,
};

fn run(session: &mut Session) -> CommandResult {
    progress::retire();
    let matches = session.parsed.0;
    let has_directory = session.parsed.value("directory").is_some();
    // No password is asked for: a terminal, if there is one, is the editor's.
    let locate = |root: Option<&Path>| {
        arguments::located(matches, root.filter(|_| !has_directory).and_then(Path::to_str))
    };
    Ok(match lsp::run(locate)? {
        Ending::Orderly => Verdict::Yes,
        Ending::Abrupt => Verdict::No,
    })
}
