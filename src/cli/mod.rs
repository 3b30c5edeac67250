//! The command line: a thin face on `insight`. One file for each command.

mod arguments;
mod check;
mod compare;
mod completions;
mod demo;
mod diagram;
mod diff;
mod explain;
mod export;
mod graph;
mod init;
mod man;
mod nodes;
mod output;
mod place;
mod progress;
#[cfg(test)]
mod reference;
mod report;
mod resources;
mod session;
mod spread;
mod stream;
mod style;
mod vars;
mod vars_text;

use std::io;
use std::process::ExitCode;

use clap::Arg;

use crate::diagnostic::Diagnostic;
use crate::log;
use crate::outside::CleanupGuard;
use session::Session;

/// In the order of the help.
static COMMANDS: &[Command] = &[
    nodes::NODES,
    vars::VARS,
    explain::GET,
    explain::EXPLAIN,
    spread::WHERE,
    compare::COMPARE,
    diff::DIFF,
    check::CHECK,
    place::PLACE_COMMAND,
    graph::GRAPH,
    export::EXPORT,
    resources::RESOURCES,
    init::INIT,
    demo::DEMO,
    completions::COMPLETIONS,
    man::MAN,
];

struct Command {
    name: &'static str,
    about: &'static str,
    arguments: fn() -> Vec<Arg>,
    /// What `--format` takes; the first is the default.
    formats: &'static [&'static str],
    run: fn(&mut Session) -> Outcome,
}

type Outcome = Result<Answer, Stop>;

/// How a command that printed its answer ends. Gaps turn `Yes` and `Undefined` into exit 3.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Answer {
    Yes,
    /// The key is undefined, as far as is known.
    Undefined,
    /// Exit 1, whatever is missing: errors, changes or a cycle were found.
    No,
}

/// Why there is no answer.
enum Stop {
    Failed(Diagnostic),
    Output(io::Error),
}

impl From<Diagnostic> for Stop {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::Failed(diagnostic)
    }
}

impl From<io::Error> for Stop {
    fn from(error: io::Error) -> Self {
        Self::Output(error)
    }
}

pub fn run() -> ExitCode {
    let matches = match arguments::parse(std::env::args_os().collect()) {
        Ok(matches) => matches,
        Err(error) => {
            // A closed pipe is the only way for this to fail, and changes nothing.
            let _ = error.print();
            return ExitCode::from(if error.use_stderr() { 2 } else { 0 });
        }
    };
    start_log(matches.subcommand_name());
    let cleanup = CleanupGuard;
    let asked = matches
        .subcommand()
        .and_then(|(name, own)| Some((COMMANDS.iter().find(|command| command.name == name)?, own)));
    let Some((command, own)) = asked else {
        return exit_code(
            explore(&matches, matches.get_one::<String>("path").map(String::as_str)),
            Completeness::Whole,
        );
    };
    if command.name != demo::DEMO.name {
        cleanup.heed_signals();
        crate::outside::terminal::share();
    }
    let mut session = Session::new(command, own);
    let outcome = progress::while_showing(session.cx.progress.clone(), || {
        tracing::info_span!("command").in_scope(|| (command.run)(&mut session))
    });
    let outcome = outcome.and_then(|answer| Ok(session.out.flush().map(|()| answer)?));
    let completeness = session.report();
    session.end();
    exit_code(outcome, completeness)
}

/// Starts the log if the user asked for one. Without a command's name, the explorer was asked for.
fn start_log(command: Option<&str>) {
    if let Err(error) = log::start() {
        let cause = format!("the file that {} names cannot be written: {error}", log::VARIABLE);
        report::warning(&Diagnostic::new(cause));
    }
    tracing::info!(version = env!("CARGO_PKG_VERSION"), command, "whowins");
}

fn explore(matches: &clap::ArgMatches, path: Option<&str>) -> Outcome {
    use std::io::IsTerminal;
    let project = arguments::project(matches, path)?;
    if project.offers().is_ok_and(|offers| offers.is_empty()) {
        project.open(&mut crate::fleet::Cx::default())?;
    }
    if !io::stdin().is_terminal() || !io::stdout().is_terminal() {
        project.options()?;
        let names: Vec<_> = COMMANDS.iter().map(|command| command.name).collect();
        let help = format!("in a script, use a command: {}", names.join(", "));
        return Err(Diagnostic::new("the explorer needs a terminal").with_help(help).into());
    }
    progress::retire();
    crate::tui::run(project)?;
    Ok(Answer::Yes)
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Completeness {
    Whole,
    Incomplete,
}

/// The one place that picks exit codes.
fn exit_code(outcome: Outcome, completeness: Completeness) -> ExitCode {
    let code = match (outcome, completeness) {
        (Ok(Answer::Yes | Answer::Undefined), Completeness::Incomplete) => 3,
        (Ok(Answer::Yes), _) => 0,
        (Ok(Answer::Undefined | Answer::No), _) => 1,
        (Err(Stop::Output(error)), _) if error.kind() == io::ErrorKind::BrokenPipe => 0,
        (Err(Stop::Output(error)), _) => {
            report::error(&Diagnostic::new(format!("the answer could not be written: {error}")));
            2
        }
        (Err(Stop::Failed(diagnostic)), _) => {
            log::diagnostics("error", [&diagnostic]);
            report::error(&diagnostic);
            2
        }
    };
    tracing::info!(code, "exit");
    ExitCode::from(code)
}
