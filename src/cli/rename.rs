//! `rename OLD NEW`: a patch that gives a key another name.

use super::{Command, CommandResult, Format, Session, Verdict, arguments, report};
use crate::diagnostic::Diagnostic;
use crate::format::write::text::counted;
use crate::insight::rename::{Reason, Refusal, Rename};

pub const RENAME: Command = Command {
    name: "rename",
    about: "Print a patch that renames a key, once it is proved to change nothing else",
    arguments: || {
        vec![
            arguments::positional("OLD", "The key as it is named now"),
            arguments::positional("NEW", "The same path with another last name"),
        ]
    },
    formats: &[Format::Text],
    run,
};

fn run(session: &mut Session) -> CommandResult {
    let project = session.project(&[])?;
    session.open_project(&project)?;
    let old = session.parsed.required("OLD");
    let new = session.parsed.required("NEW");
    let rename = match Rename::of(&project, old, new, &mut session.cx) {
        Ok(rename) => rename,
        Err(Refusal { reason: Reason::NoSuchKey, cause, .. }) => {
            report::note(&cause);
            return Ok(Verdict::Undefined);
        }
        Err(Refusal { cause, doubts, .. }) => {
            session.cx.gaps.extend(doubts);
            return Err((*cause).into());
        }
    };
    session.out.raw(&rename.patch())?;
    session.out.flush()?;
    report::note(&Diagnostic::new(format!(
        "the patch edits {}, and the values, steps and files of {} stay the same",
        counted(rename.files.len(), "file"),
        counted(rename.nodes_compared, "node")
    )));
    session.cx.gaps.extend(rename.doubts);
    Ok(Verdict::Yes)
}
