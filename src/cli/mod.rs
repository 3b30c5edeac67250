//! The command line: one file for each command, which asks `insight` and prints the answer.
//!
//! This is the way of `whowins explain web1 port`, and of every other command:
//!
//! 1. [`run`] has `arguments::parse` read the words, and finds the [`Command`] in [`COMMANDS`].
//! 2. The command's own `run` (here `explain::explain`) parses its arguments into a struct.
//! 3. It has the [`Session`] open the project, which gives a fleet of whichever system was found.
//! 4. It puts its question to `insight` (here `Explanation::ask`). Gaps and warnings collect in the
//!    session's `Cx`.
//! 5. It prints the answer through `output`, as text or as data, and returns a [`Verdict`].
//! 6. [`run`] has the session `report` warnings and gaps on stderr, and [`exit_code`] picks the code.
//!
//! Without a command, [`explore`] opens the explorer.

mod arguments;
mod check;
mod compare;
mod completions;
mod demo;
mod diagram;
mod diff;
mod explain;
mod export;
mod files;
mod graph;
mod init;
mod lsp;
mod man;
mod nodes;
mod other_views;
mod output;
mod place;
mod progress;
#[cfg(test)]
mod reference;
mod rename;
mod report;
mod resources;
mod session;
mod steps;
mod stream;
mod style;
mod uses;
mod vars;
mod vars_text;
mod where_key;

use std::io::{self, IsTerminal};
use std::process::ExitCode;

use clap::{Arg, ArgMatches};

use crate::diagnostic::Diagnostic;
use crate::log;
use crate::outside::CleanupGuard;
use output::Format;
use session::Session;

/// All commands, in the order of the help.
static COMMANDS: &[Command] = &[
    nodes::NODES,
    vars::VARS,
    explain::GET,
    explain::EXPLAIN,
    where_key::WHERE,
    compare::COMPARE,
    diff::DIFF,
    check::CHECK,
    place::PLACE_COMMAND,
    graph::GRAPH,
    export::EXPORT,
    steps::TASKS,
    resources::RESOURCES,
    steps::STATES,
    files::FILES,
    uses::USES,
    rename::RENAME,
    lsp::LSP,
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
    formats: &'static [Format],
    run: fn(&mut Session) -> CommandResult,
}

type CommandResult = Result<Verdict, Stop>;

/// How a command that printed its answer ends. Gaps turn `Yes` and `Undefined` into exit 3.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Verdict {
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
    let Some((command, own_matches)) = chosen_command(&matches) else {
        let path = matches.get_one::<String>("path").map(String::as_str);
        return exit_code(explore(&matches, path), Completeness::Whole);
    };
    // `demo` opens the explorer, which catches signals itself and keeps the terminal.
    if command.name != demo::DEMO.name {
        cleanup.heed_signals();
        crate::outside::terminal::share();
    }
    let mut session = Session::new(command, own_matches);
    let result = progress::while_showing(session.cx.progress.clone(), || {
        let _step = tracing::info_span!("command").entered();
        let verdict = (command.run)(&mut session)?;
        session.out.flush()?;
        Ok(verdict)
    });
    let completeness = session.report();
    session.end();
    exit_code(result, completeness)
}

/// The command that was typed, and its own part of the parsed line.
fn chosen_command(matches: &ArgMatches) -> Option<(&'static Command, &ArgMatches)> {
    let (name, own_matches) = matches.subcommand()?;
    Some((COMMANDS.iter().find(|command| command.name == name)?, own_matches))
}

/// Starts the log if the user asked for one. Without a command's name, the explorer was asked for.
fn start_log(command: Option<&str>) {
    if let Err(error) = log::start() {
        let cause = format!("the file that {} names cannot be written: {error}", log::VARIABLE);
        report::warning(&Diagnostic::new(cause));
    }
    tracing::info!(version = env!("CARGO_PKG_VERSION"), command, "whowins");
}

/// Opens the explorer on `path`, or else on the project that the options name.
fn explore(matches: &ArgMatches, path: Option<&str>) -> CommandResult {
    let project = arguments::project(matches, path)?;
    if project.offers().is_ok_and(|offers| offers.is_empty()) {
        // This fails, and its error says what was looked for.
        project.open(&mut crate::fleet::Cx::default())?;
    }
    if !io::stdin().is_terminal() || !io::stdout().is_terminal() {
        // A fault in the settings is the more useful thing to report.
        project.options()?;
        let names: Vec<_> = COMMANDS.iter().map(|command| command.name).collect();
        let help = format!("in a script, use a command: {}", names.join(", "));
        return Err(Diagnostic::new("the explorer needs a terminal").with_help(help).into());
    }
    progress::retire();
    crate::tui::run(project)?;
    Ok(Verdict::Yes)
}

/// Whether an answer rests on all its sources, or some could not be read or computed.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Completeness {
    Whole,
    Incomplete,
}

impl Completeness {
    fn with_gaps(count: usize) -> Self {
        if count == 0 { Self::Whole } else { Self::Incomplete }
    }
}

/// The one place that picks exit codes.
fn exit_code(result: CommandResult, completeness: Completeness) -> ExitCode {
    let code = match (result, completeness) {
        (Ok(Verdict::Yes | Verdict::Undefined), Completeness::Incomplete) => 3,
        (Ok(Verdict::Yes), _) => 0,
        (Ok(Verdict::Undefined | Verdict::No), _) => 1,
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
