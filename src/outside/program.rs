//! Which program to run and how, and what it printed. `process` sees a started program to its end.

use std::ffi::OsString;
use std::hash::BuildHasher;
use std::io::{self, IsTerminal};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::time::Duration;

use super::outages::Setback;
use super::process::{Abort, Answerer, Process};
use super::revision_copy::RevisionCopy;
use super::terminal::{self, Prompting};
use super::{Answer, Failure, Outside};
use crate::project::Snapshot;

/// One run of a program. Equal runs are made once. The program inherits whowins' environment.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Program {
    executable: OsString,
    arguments: Vec<OsString>,
    directory: PathBuf,
    /// Stands in for `directory`, also where the executable or an argument lies in that.
    copy: Option<RevisionCopy>,
    /// `None` removes the variable.
    variables: Vec<(String, Option<OsString>)>,
    input: Arc<[u8]>,
    /// Stands for the contents of the files that it depends on.
    revision: u64,
    tool: Option<Tool>,
    interaction: Interaction,
    /// How messages name it.
    shown: String,
}

/// whowins' own tools, which need no consent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Tool {
    Git,
    Gpg,
}

/// How far a program is meant to deal with the user. On the command line, any program that opens
/// the terminal gets it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Interaction {
    /// It reads the input that it is given.
    Unattended,
    /// It reads whowins' own input, if that is a terminal.
    MayAsk,
    /// It reads whowins' own input, and its stderr shows on a terminal.
    Asks,
}

pub struct Output {
    pub status: ExitStatus,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

impl Outside {
    /// Runs the program, if that is allowed. One that ends with a bad status has still answered: see
    /// `Output::complaint`.
    pub fn run(&self, program: &Program) -> Answer<Output> {
        self.run_once(program, None)
    }

    /// Like `run`, but each line that starts with `?` is a question, and its answer is the program's
    /// next input. The same input must lead to the same answers.
    pub fn converse(&self, program: &Program, answer: Answerer) -> Answer<Output> {
        self.run_once(program, Some(answer))
    }

    fn run_once(&self, program: &Program, answer: Option<Answerer>) -> Answer<Output> {
        if program.tool.is_none() && !self.consent.exec {
            return Failure::may_not_run(&program.shown).into();
        }
        let timeout = self.program_timeout();
        let party = (&program.shown, program.revision);
        self.shared.outputs.once(program, || {
            self.shared.outages.guard(&party, || program.execute(timeout, answer))
        })
    }
}

impl Program {
    /// A program on the `PATH`, or at a path, to be run in `directory`.
    pub fn new(executable: impl Into<OsString>, directory: &Path) -> Self {
        let executable = executable.into();
        Self {
            shown: executable.to_string_lossy().into_owned(),
            executable,
            arguments: Vec::new(),
            directory: directory.to_owned(),
            copy: None,
            variables: Vec::new(),
            input: Arc::default(),
            revision: 0,
            tool: None,
            interaction: Interaction::Unattended,
        }
    }

    /// Like `new`, to be run in the project directory.
    pub fn in_project(executable: impl Into<OsString>, files: &Snapshot) -> Self {
        Self { copy: RevisionCopy::of(files), ..Self::new(executable, files.root()) }
    }

    /// An executable file of the project, to be run in the project directory, and run again once
    /// the file has changed.
    pub fn script(files: &Snapshot, path: impl AsRef<Path>) -> Self {
        let path = path.as_ref();
        let on_disk =
            files.store().on_disk(&files.relative(path)).into_iter().find(|place| place.exists());
        Self::in_project(on_disk.unwrap_or_else(|| files.absolute(path)), files)
            .shown_as(files.source(path).to_string())
            .depending_on(files, path)
    }

    pub fn tool(tool: Tool, directory: &Path) -> Self {
        let executable = match tool {
            Tool::Git => "git",
            Tool::Gpg => "gpg",
        };
        Self { tool: Some(tool), ..Self::new(executable, directory) }
    }

    /// Adds arguments. Messages show them, unless `shown_as` follows.
    pub fn arguments(mut self, arguments: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        for argument in arguments.into_iter().map(Into::into) {
            self.shown = format!("{} {}", self.shown, argument.to_string_lossy());
            self.arguments.push(argument);
        }
        self
    }

    pub fn input(self, input: impl Into<Arc<[u8]>>) -> Self {
        Self { input: input.into(), ..self }
    }

    pub fn interaction(self, interaction: Interaction) -> Self {
        Self { interaction, ..self }
    }

    pub fn variable(mut self, name: &str, value: impl Into<OsString>) -> Self {
        self.variables.push((name.to_owned(), Some(value.into())));
        self
    }

    pub fn without_variable(mut self, name: &str) -> Self {
        self.variables.push((name.to_owned(), None));
        self
    }

    /// Makes it a new run whenever this file has changed.
    pub fn depending_on(self, files: &Snapshot, path: impl AsRef<Path>) -> Self {
        let hasher = foldhash::fast::FixedState::default();
        let is_executable = files.read(&path).ok().map(|contents| contents.is_executable);
        let digest = files.parse(path, "digest", |bytes, _| Ok(hasher.hash_one(bytes))).ok();
        Self { revision: hasher.hash_one((self.revision, is_executable, digest)), ..self }
    }

    /// Sets how messages name it. Runs that are shown alike count as one command, which is given up on
    /// if it keeps running out of time.
    pub fn shown_as(self, shown: impl Into<String>) -> Self {
        Self { shown: shown.into(), ..self }
    }

    pub fn shown(&self) -> &str {
        &self.shown
    }

    fn execute(&self, timeout: Duration, answer: Option<Answerer>) -> Result<Output, Setback> {
        let _step = tracing::info_span!("program").entered();
        let copy = self.copy.as_ref().map(RevisionCopy::directory).transpose()?;
        let prompting = Prompting::new(self.interaction);
        let child = self
            .spawn(copy.as_ref().unwrap_or(&self.directory))
            .map_err(|error| self.cannot_start(&error))?;
        // Until it has started, the name may be any word of a command line, such as `TOKEN=secret`.
        tracing::info!(program = ?self.executable, "started a program");
        let process = Process::attend(child, self.input.clone(), answer, prompting);
        process.finish(timeout).map_err(|abort| match abort {
            Abort::TooMuchOutput => Failure::too_large(&self.shown).into(),
            Abort::NeedsTerminal => self.cannot_ask().into(),
            Abort::CannotWait(error) => Failure::Failed(format!("{}: {error}", self.shown)).into(),
            Abort::TimedOut => Setback::Slow(Failure::Failed(format!(
                "{} timed out after {timeout:?} and was stopped",
                self.shown
            ))),
        })
    }

    /// Starts the program in `directory`, which is its own or the copy of a revision.
    fn spawn(&self, directory: &Path) -> io::Result<Child> {
        let in_directory = |word: &OsString| match Path::new(word).strip_prefix(&self.directory) {
            Ok(inside) if self.copy.is_some() => directory.join(inside).into_os_string(),
            _ => word.clone(),
        };
        let mut command = Command::new(in_directory(&self.executable));
        for (name, value) in &self.variables {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        if !terminal::is_shared() {
            // GnuPG's agent opens this terminal by name, where the kernel would not stop it.
            command.env_remove("GPG_TTY");
        }
        let shares_input = terminal::is_shared()
            && match self.interaction {
                Interaction::Unattended => false,
                Interaction::MayAsk => io::stdin().is_terminal(),
                Interaction::Asks => true,
            };
        command.stdin(if shares_input { Stdio::inherit() } else { Stdio::piped() });
        // A group of its own, so that what it starts can be stopped with it.
        command
            .args(self.arguments.iter().map(in_directory))
            .current_dir(directory)
            .process_group(0);
        crate::pages::spawn(command.stdout(Stdio::piped()).stderr(Stdio::piped()))
    }

    fn cannot_ask(&self) -> Failure {
        let place = if terminal::is_shared() { "from the background" } else { "in the explorer" };
        Failure::Failed(format!("{} asks on the terminal, which it cannot do {place}", self.shown))
    }

    fn cannot_start(&self, error: &io::Error) -> Failure {
        let executable = Path::new(&self.executable);
        let cause = match error.kind() {
            io::ErrorKind::NotFound if self.directory.join(executable).is_file() => {
                "the interpreter on its #! line was not found".to_owned()
            }
            io::ErrorKind::NotFound => format!("{} was not found", executable.display()),
            io::ErrorKind::PermissionDenied => "permission denied".to_owned(),
            _ => error.to_string(),
        };
        Failure::Failed(format!("cannot run {}: {cause}", self.shown))
    }
}

impl Output {
    /// "ended with status 1: the last line of its stderr", unless it succeeded.
    pub fn complaint(&self) -> Option<String> {
        let ending = match self.status.code() {
            Some(0) => return None,
            Some(code) => format!("ended with status {code}"),
            None => "was ended by a signal".to_owned(),
        };
        let stderr = String::from_utf8_lossy(&self.stderr);
        Some(match stderr.lines().map(str::trim).rfind(|line| !line.is_empty()) {
            Some(line) => format!("{ending}: {line:.300}"),
            None => ending,
        })
    }
}
