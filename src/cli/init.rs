//! `init`

use super::{Answer, Command, Outcome, Session, report};
use crate::diagnostic::Diagnostic;
use crate::open::{PROJECT_FILE, options};

pub const INIT: Command = Command {
    name: "init",
    about: "Print the .whowins.toml that keeps the present options",
    arguments: Vec::new,
    formats: &["text"],
    run,
};

fn run(session: &mut Session) -> Outcome {
    let mut project = session.project(&[])?;
    let offers = project.offers()?;
    let others = offers
        .iter()
        .skip(1)
        .map(|offer| format!("\n  {}", options::shell_line(options::words(&offer.options()))));
    let others: String = others.collect();
    if let Some(likeliest) = offers.first().filter(|_| !others.is_empty()) {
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
    Ok(Answer::Yes)
}
