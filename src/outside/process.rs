//! Seeing a started program to its end, within a time limit and a limit on what it prints.
//!
//! Each pipe is served by a thread of its own, so that none can block another. They all send events to
//! the one thread that waits in [`Process::finish`].

use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, ChildStderr, ChildStdout, ExitStatus};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, SendError, Sender};
use std::thread;
use std::time::{Duration, Instant};

use rustix::io::retry_on_intr;
use rustix::process::{Pid, WaitOptions, waitpid};
use signal_hook::consts::{SIGTSTP, SIGTTIN, SIGTTOU};

use super::leftovers::ProcessGroup;
use super::terminal::{Prompting, resume};
use super::{MAX_ANSWER_BYTES, Output};

/// How much of a program's stderr is kept.
const MAX_STDERR_BYTES: u64 = 64 << 10;

/// Turns a question that the program printed into its next input.
pub(super) type Answerer<'a> = &'a mut dyn FnMut(&[u8]) -> Vec<u8>;

pub(super) struct Process<'a> {
    leader: Pid,
    group: ProcessGroup,
    events: Receiver<Event>,
    conversation: Option<Conversation<'a>>,
    prompting: Prompting,
}

/// For a program whose questions whowins answers. Its stdin stays open as long as this lives.
struct Conversation<'a> {
    answer: Answerer<'a>,
    inputs: Sender<Arc<[u8]>>,
}

/// Why a program was killed before its end.
pub(super) enum Abort {
    TooMuchOutput,
    /// It wants to ask the user something, and cannot be given the terminal.
    NeedsTerminal,
    CannotWait(io::Error),
    TimedOut,
}

enum Event {
    /// A line of stdout that starts with `?`, without that mark.
    Question(Vec<u8>),
    /// All the rest of stdout, once that is closed.
    Stdout(Vec<u8>),
    /// The next piece of stderr.
    Stderr(Vec<u8>),
    StderrEnded,
    /// The program was stopped by this signal.
    Stopped(i32),
    Ended(io::Result<ExitStatus>),
}

impl<'a> Process<'a> {
    /// Starts to serve the pipes of `child`, which leads a process group of its own.
    ///
    /// The threads are not joined: a process that left the group could keep a pipe open for ever. A
    /// pipe that breaks just ends early, and the exit status tells the rest.
    pub fn attend(
        mut child: Child,
        input: Arc<[u8]>,
        answer: Option<Answerer<'a>>,
        prompting: Prompting,
    ) -> Self {
        let leader = Pid::from_child(&child);
        let group = ProcessGroup::new(leader);
        let (inputs, unwritten) = mpsc::channel();
        // Input is lost only if the program has stopped reading.
        let _ = inputs.send(input);
        // Without a conversation the sender is dropped here, which closes the program's stdin.
        let conversation = answer.map(|answer| Conversation { answer, inputs });
        let has_questions = conversation.is_some();

        let (sender, events) = mpsc::channel();
        if let Some(mut stdin) = child.stdin.take() {
            thread::spawn(move || -> io::Result<()> {
                for input in unwritten {
                    stdin.write_all(&input)?;
                }
                Ok(())
            });
        }
        if let Some(stdout) = child.stdout.take() {
            let sender = sender.clone();
            thread::spawn(move || read_stdout(stdout, has_questions, &sender));
        }
        if let Some(stderr) = child.stderr.take() {
            let sender = sender.clone();
            thread::spawn(move || read_stderr(stderr, &sender));
        }
        thread::spawn(move || sender.send(Event::Ended(wait(&child, &sender))));
        Self { leader, group, events, conversation, prompting }
    }

    /// Waits for the program's end. If that fails, the program and all that it started are killed.
    pub fn finish(mut self, timeout: Duration) -> Result<Output, Abort> {
        let result = self.collect_output(timeout);
        if result.is_err() {
            self.group.kill();
            self.prompting.discard_input();
        }
        result
    }

    /// Takes in events until the program has ended and both its outputs are closed.
    fn collect_output(&mut self, timeout: Duration) -> Result<Output, Abort> {
        let mut deadline = Instant::now() + timeout;
        let mut status = None;
        let mut stdout = None;
        let mut stderr = Vec::new();
        let mut has_stderr_ended = false;
        loop {
            let time_left =
                deadline.checked_duration_since(Instant::now()).ok_or(Abort::TimedOut)?;
            match self.events.recv_timeout(time_left).map_err(|_| Abort::TimedOut)? {
                Event::Question(line) => {
                    if let Some(Conversation { answer, inputs }) = &mut self.conversation {
                        let _ = inputs.send(answer(&line).into());
                    }
                }
                Event::Stdout(bytes) if bytes.len() as u64 > MAX_ANSWER_BYTES => {
                    return Err(Abort::TooMuchOutput);
                }
                Event::Stdout(bytes) => stdout = Some(bytes),
                Event::Stderr(bytes) => stderr.extend(bytes),
                Event::StderrEnded => has_stderr_ended = true,
                // The kernel stops a background group that touches the terminal.
                Event::Stopped(SIGTTIN | SIGTTOU) => {
                    if !self.prompting.hand_over(self.leader, &stderr) {
                        return Err(Abort::NeedsTerminal);
                    }
                    // It may have waited long for its turn, and the user needs time to answer.
                    deadline = Instant::now() + timeout;
                }
                // The shell knows nothing of this group, and so could never continue it.
                Event::Stopped(SIGTSTP) => resume(self.leader),
                Event::Stopped(_) => {}
                Event::Ended(ended) => {
                    let ended = ended.map_err(Abort::CannotWait)?;
                    self.prompting.take_back(ended);
                    status = Some(ended);
                }
            }
            self.prompting.show(&stderr);
            if has_stderr_ended
                && let Some(status) = status
                && let Some(stdout) = stdout.take()
            {
                return Ok(Output { status, stdout, stderr });
            }
        }
    }
}

/// Sends the questions with which stdout begins, if there may be any, and then the rest of it.
fn read_stdout(
    stdout: ChildStdout,
    has_questions: bool,
    events: &Sender<Event>,
) -> Result<(), SendError<Event>> {
    let mut stdout = BufReader::new(stdout);
    while has_questions && stdout.fill_buf().is_ok_and(|next| next.starts_with(b"?")) {
        let mut line = Vec::new();
        stdout.consume(1);
        let _ = stdout.by_ref().take(MAX_ANSWER_BYTES).read_until(b'\n', &mut line);
        events.send(Event::Question(line))?;
    }
    // One byte over the limit shows that there is too much.
    let mut rest = Vec::new();
    let _ = stdout.by_ref().take(MAX_ANSWER_BYTES + 1).read_to_end(&mut rest);
    events.send(Event::Stdout(rest))
}

/// Sends stderr piece by piece, since it may hold a prompt that the user must see at once.
fn read_stderr(mut stderr: ChildStderr, events: &Sender<Event>) -> Result<(), SendError<Event>> {
    let mut kept = stderr.by_ref().take(MAX_STDERR_BYTES);
    let mut piece = [0; 4096];
    while let Ok(length @ 1..) = kept.read(&mut piece) {
        events.send(Event::Stderr(piece[..length].to_vec()))?;
    }
    // The rest is read too, or the program would block on a full pipe.
    let _ = io::copy(&mut stderr, &mut io::sink());
    events.send(Event::StderrEnded)
}

/// Waits for the program's end, and tells of each time that it stops on the way.
fn wait(child: &Child, events: &Sender<Event>) -> io::Result<ExitStatus> {
    loop {
        let changed =
            retry_on_intr(|| waitpid(Some(Pid::from_child(child)), WaitOptions::UNTRACED))?;
        let Some((_, status)) = changed else { continue };
        let Some(signal) = status.stopping_signal() else {
            return Ok(ExitStatus::from_raw(status.as_raw()));
        };
        // Even if nobody listens any more, the program has to be reaped.
        let _ = events.send(Event::Stopped(signal));
    }
}
