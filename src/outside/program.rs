//! Running a program to its end, within a time limit and a limit on what it prints.

use std::ffi::OsString;
use std::hash::BuildHasher;
use std::io::{self, BufRead, BufReader, IsTerminal, Read, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::{Duration, Instant};

use rustix::io::retry_on_intr;
use rustix::process::{Pid, WaitOptions, waitpid};
use signal_hook::consts::{SIGTSTP, SIGTTIN, SIGTTOU};

use super::leftovers::Running;
use super::outages::Trouble;
use super::revision_copy::RevisionCopy;
use super::terminal::{self, User, resume};
use super::{Answer, Failure, MAX_ANSWER_BYTES, Outside, PROGRAM_TIMEOUT};
use crate::project::Snapshot;

/// How much of a program's stderr is kept.
const MAX_STDERR_BYTES: u64 = 64 << 10;

/// One run of a program. Two that are equal are made once. It inherits whowins' environment.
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

type Answerer<'a> = &'a mut dyn FnMut(&[u8]) -> Vec<u8>;

impl Outside {
    /// A program that ends with a bad status has still answered: see `Output::complaint`.
    pub fn run(&self, program: &Program) -> Answer<Output> {
        self.attend(program, None)
    }

    /// Like `run`, but each line that starts with `?` is a question, and its answer is the program's
    /// next input. The same input must lead to the same answers.
    pub fn converse(&self, program: &Program, answer: Answerer) -> Answer<Output> {
        self.attend(program, Some(answer))
    }

    fn attend(&self, program: &Program, answer: Option<Answerer>) -> Answer<Output> {
        if program.tool.is_none() && !self.consent.exec {
            return Failure::may_not_run(&program.shown).into();
        }
        let timeout = self.timeout.unwrap_or(PROGRAM_TIMEOUT);
        let party = (&program.shown, program.revision);
        self.memory.outputs.once(program, || {
            self.memory.outages.guard(&party, || program.execute(timeout, answer))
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

    /// Messages show these, unless `shown_as` follows.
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

    /// It is run again once this file has changed.
    pub fn depending_on(self, files: &Snapshot, path: impl AsRef<Path>) -> Self {
        let hasher = foldhash::fast::FixedState::default();
        let contents = files.read(&path).ok().map(|contents| contents.is_executable);
        let digest = files.parse(path, "digest", |bytes, _| Ok(hasher.hash_one(bytes))).ok();
        Self { revision: hasher.hash_one((self.revision, contents, digest)), ..self }
    }

    /// How messages name it. Runs that are shown alike count as one command, which is given up on
    /// if it keeps running out of time.
    pub fn shown_as(self, shown: impl Into<String>) -> Self {
        Self { shown: shown.into(), ..self }
    }

    pub fn shown(&self) -> &str {
        &self.shown
    }

    fn execute(&self, timeout: Duration, mut answer: Option<Answerer>) -> Result<Output, Trouble> {
        let _step = tracing::info_span!("program").entered();
        let mut deadline = Instant::now() + timeout;
        let copy = self.copy.as_ref().map(RevisionCopy::directory).transpose()?;
        let mut user = User::new(self.interaction);
        let child = self
            .spawn(copy.as_ref().unwrap_or(&self.directory))
            .map_err(|error| self.cannot_start(&error))?;
        // Until it has started, the name may be any word of a command line, such as `TOKEN=secret`.
        tracing::info!(program = ?self.executable, "started a program");
        let leader = Pid::from_child(&child);
        let group = Running::new(leader);
        let (sender, events) = mpsc::channel();
        let (inputs, to_write) = mpsc::channel();
        // Input is lost only if the program has stopped reading.
        let _ = inputs.send(self.input.clone());
        // Without a sender, its stdin is closed.
        let inputs = answer.is_some().then_some(inputs);
        serve(child, to_write, inputs.is_some(), sender);

        let mut status = None;
        let mut stdout = None;
        let mut stderr = Vec::new();
        let mut has_stderr_ended = false;
        let trouble = loop {
            match deadline
                .checked_duration_since(Instant::now())
                .and_then(|left| events.recv_timeout(left).ok())
            {
                Some(Event::Question(line)) => {
                    if let Some((inputs, answer)) = inputs.as_ref().zip(answer.as_mut()) {
                        let _ = inputs.send(answer(&line).into());
                    }
                }
                Some(Event::Stdout(bytes)) if bytes.len() as u64 > MAX_ANSWER_BYTES => {
                    break Failure::too_large(&self.shown).into();
                }
                Some(Event::Stdout(bytes)) => stdout = Some(bytes),
                Some(Event::Stderr(bytes)) => stderr.extend(bytes),
                Some(Event::StderrEnded) => has_stderr_ended = true,
                Some(Event::Stopped(SIGTTIN | SIGTTOU)) => {
                    if !user.hand_over(leader, &stderr) {
                        break self.cannot_ask().into();
                    }
                    deadline = Instant::now() + timeout;
                }
                // The shell knows nothing of this group, and so could never continue it.
                Some(Event::Stopped(SIGTSTP)) => resume(leader),
                Some(Event::Stopped(_)) => {}
                Some(Event::Ended(Ok(ended))) => {
                    user.take_back(ended);
                    status = Some(ended);
                }
                Some(Event::Ended(Err(error))) => {
                    break Failure::Failed(format!("{}: {error}", self.shown)).into();
                }
                None => {
                    let cause =
                        format!("{} timed out after {timeout:?} and was stopped", self.shown);
                    break Trouble::Slow(Failure::Failed(cause));
                }
            }
            user.show(&stderr);
            if let (Some(status), Some(stdout), true) = (status, &mut stdout, has_stderr_ended) {
                return Ok(Output { status, stdout: std::mem::take(stdout), stderr });
            }
        };
        group.kill();
        user.discard_input();
        Err(trouble)
    }

    fn spawn(&self, directory: &Path) -> io::Result<Child> {
        let moved = |word: &OsString| match Path::new(word).strip_prefix(&self.directory) {
            Ok(inside) if self.copy.is_some() => directory.join(inside).into_os_string(),
            _ => word.clone(),
        };
        let mut command = Command::new(moved(&self.executable));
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
        command.args(self.arguments.iter().map(moved)).current_dir(directory).process_group(0);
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

enum Event {
    Question(Vec<u8>),
    Stdout(Vec<u8>),
    /// The next piece of it.
    Stderr(Vec<u8>),
    StderrEnded,
    /// With the signal that stopped it.
    Stopped(i32),
    Ended(io::Result<ExitStatus>),
}

/// Serves each pipe from a thread of its own, so that none can block another. The threads are not
/// joined: a process that left the group could keep a pipe open for ever. A pipe that breaks just
/// ends early, and the exit status tells the rest.
fn serve(mut child: Child, inputs: Receiver<Arc<[u8]>>, asks: bool, events: Sender<Event>) {
    if let Some(mut stdin) = child.stdin.take() {
        thread::spawn(move || inputs.iter().try_for_each(|input| stdin.write_all(&input)));
    }
    if let (Some(stdout), Some(mut stderr)) = (child.stdout.take(), child.stderr.take()) {
        let (for_stdout, for_stderr) = (events.clone(), events.clone());
        thread::spawn(move || {
            let mut stdout = BufReader::new(stdout);
            while asks && stdout.fill_buf().is_ok_and(|next| next.starts_with(b"?")) {
                let mut line = Vec::new();
                stdout.consume(1);
                let _ = stdout.by_ref().take(MAX_ANSWER_BYTES).read_until(b'\n', &mut line);
                for_stdout.send(Event::Question(line))?;
            }
            for_stdout.send(Event::Stdout(read_up_to(&mut stdout, MAX_ANSWER_BYTES + 1)))
        });
        thread::spawn(move || {
            let mut kept = stderr.by_ref().take(MAX_STDERR_BYTES);
            let mut piece = [0; 4096];
            while let Ok(length @ 1..) = kept.read(&mut piece) {
                for_stderr.send(Event::Stderr(piece[..length].to_vec()))?;
            }
            let _ = io::copy(&mut stderr, &mut io::sink());
            for_stderr.send(Event::StderrEnded)
        });
    }
    thread::spawn(move || events.send(Event::Ended(wait(&child, &events))));
}

/// Waits for the program's end, and tells of each time that it stops on the way.
fn wait(child: &Child, events: &Sender<Event>) -> io::Result<ExitStatus> {
    loop {
        let changed =
            retry_on_intr(|| waitpid(Some(Pid::from_child(child)), WaitOptions::UNTRACED))?;
        let Some((_, status)) = changed else { continue };
        match status.stopping_signal() {
            // Even if nobody listens any more, the program has to be reaped.
            Some(signal) => _ = events.send(Event::Stopped(signal)),
            None => return Ok(ExitStatus::from_raw(status.as_raw())),
        }
    }
}

fn read_up_to(pipe: &mut impl Read, limit: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    let _ = pipe.take(limit).read_to_end(&mut bytes);
    bytes
}
