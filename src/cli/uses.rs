//! `uses KEY`: each line that reads a key.

use super::{Command, CommandResult, Format, Session, Verdict, arguments, output};
use crate::fleet::references::Certainty;
use crate::insight::uses::{Use, Uses};
use crate::value::{Value, record};

pub const USES: Command = Command {
    name: "uses",
    about: "List each line that reads a key",
    arguments: || vec![arguments::key()],
    formats: Format::USUAL,
    run,
};

fn run(session: &mut Session) -> CommandResult {
    let opened = session.open(&[])?;
    let uses = Uses::of(&*opened.fleet, session.parsed.required("KEY"), &mut session.cx)?;
    if session.out.is_data() {
        session.out.data(&uses.lines().into_iter().map(as_data).collect())?;
    } else {
        session
            .out
            .raw(&uses.lines().iter().map(|it| format!("{}\n", it.spot.at)).collect::<String>())?;
    }
    Ok(if uses.uses.is_empty() { Verdict::Undefined } else { Verdict::Yes })
}

fn as_data(found: &Use) -> Value {
    let maybe = (found.certainty == Certainty::Maybe).then(|| true.into());
    record(output::place_fields(found.spot.at).into_iter().chain([("maybe", maybe)]))
}
