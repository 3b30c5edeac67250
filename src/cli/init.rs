//! `init`: the `.whowins.toml` that would keep the present options.

use super::{Command, CommandResult, Format, Session, Verdict, report};
use crate::diagnostic::Diagnostic;
use crate::open::{Offer, PROJECT_FILE, options};

pub const INIT: Command = Command {
    name: "init",
    about: "Print the .whowins.toml that keeps the present options",
    arguments: Vec::new,
    formats: &[Format::Text],
    run,
};

fn run(session: &mut Session) -> CommandResult {
    let mut project = session.project(&[])?;
    let offers = project.offers()?;
    if let [likeliest, others @ ..] = offers.as_slice()
        && !others.is_empty()
    {
        let line = |offer: &Offer| options::shell_line(options::words(&offer.options()));
        let others: String = others.iter().map(|offer| format!("\n  {}", line(offer))).collect();
        project.choose(likeliest);
        let chosen =
            Diagnostic::new(format!("this is for {}, the likeliest", likeliest.candidate.label));
        report::note(&chosen.with_help(format!("for another, add its options:{others}")));
    }
    // What the fleet lacks has no bearing on this answer.
    let opened = project.open(&mut crate::fleet::Cx::default())?;
    session.out.raw(&project.settings_text(&opened))?;
    report::note(&Diagnostic::new(format!(
        "save this as {}",
        project.files.absolute(PROJECT_FILE).display()
    )));
    Ok(Verdict::Yes)
}
