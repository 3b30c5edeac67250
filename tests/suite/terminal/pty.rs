//! A program in a real pseudo-terminal, and the screen that its output draws. Tests wait for text,
//! never for time, so that a loaded machine only makes them slower.

use std::io::{Read, Write};
use std::num::NonZero;
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use portable_pty::{Child, CommandBuilder, ExitStatus, MasterPty, PtySize, native_pty_system};
use rustix::process::{Pid, Signal, kill_process};

use crate::sandbox::{PROGRAM, Sandbox};

pub const UP: &str = "\x1b[A";
pub const DOWN: &str = "\x1b[B";
pub const RIGHT: &str = "\x1b[C";
pub const LEFT: &str = "\x1b[D";
pub const ENTER: &str = "\r";
/// Wait for what it does before the next key: the two at once are that key with Alt.
pub const ESCAPE: &str = "\x1b";

/// Only a failing test waits this long.
pub const PATIENCE: Duration = Duration::from_secs(120);
const FRAME_BEGINS: &str = "\x1b[?2026h";
const FRAME_ENDS: &str = "\x1b[?2026l";

pub struct Terminal {
    /// All that the program has written so far.
    pub output: Vec<u8>,
    parser: vt100::Parser,
    chunks: Receiver<Vec<u8>>,
    keyboard: Box<dyn Write + Send>,
    master: Box<dyn MasterPty + Send>,
    child: Box<dyn Child + Send + Sync>,
    /// The terminal's modes before the program started.
    modes: String,
}

impl Terminal {
    /// The explorer at 120x32. `line` holds its arguments, after any `NAME=value` words.
    pub fn open(sandbox: &Sandbox, line: &str) -> Self {
        let words = shlex::split(line).unwrap();
        let (variables, arguments) =
            words.split_at(words.iter().take_while(|word| is_variable(word)).count());
        Self::run(sandbox, "env", &[variables, &[PROGRAM.to_owned()], arguments].concat())
    }

    pub fn run(
        sandbox: &Sandbox,
        program: &str,
        arguments: &[impl AsRef<std::ffi::OsStr>],
    ) -> Self {
        let pair = native_pty_system().openpty(size(120, 32)).unwrap();
        let mut command = CommandBuilder::new(program);
        command.args(arguments);
        command.cwd(&sandbox.root);
        command.env_clear();
        command.env("TERM", "xterm-256color");
        for (name, value) in sandbox.environment() {
            command.env(name, value);
        }
        let modes = modes(&*pair.master);
        let child = pair.slave.spawn_command(command).unwrap();
        let mut reader = pair.master.try_clone_reader().unwrap();
        let (sender, chunks) = mpsc::channel();
        std::thread::spawn(move || {
            let mut buffer = [0; 1 << 16];
            while let Ok(length @ 1..) = reader.read(&mut buffer) {
                let _ = sender.send(buffer[..length].to_vec());
            }
        });
        let parser = vt100::Parser::new(emulated(32), emulated(120), 0);
        let keyboard = pair.master.take_writer().unwrap();
        Self { output: Vec::new(), parser, chunks, keyboard, master: pair.master, child, modes }
    }

    pub fn press(&mut self, keys: &str) -> &mut Self {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        self
    }

    /// Waits until one line of the screen has all these texts, in this order.
    #[track_caller]
    pub fn shows(&mut self, texts: &[&str]) -> &mut Self {
        let has_all = |line: &str| {
            texts.iter().try_fold(line, |rest, text| Some(rest.split_once(text)?.1)).is_some()
        };
        self.until(&format!("a line has {texts:?}"), |terminal| {
            terminal.text().lines().any(has_all)
        })
    }

    #[track_caller]
    pub fn lacks(&mut self, text: &str) -> &mut Self {
        self.until(&format!("{text} is gone"), |terminal| !terminal.text().contains(text))
    }

    /// Waits until a whole frame passes the test.
    #[track_caller]
    pub fn until(&mut self, what: &str, holds: impl Fn(&Self) -> bool) -> &mut Self {
        let deadline = Instant::now() + PATIENCE;
        while self.is_within_frame() || !holds(self) {
            assert!(self.read(deadline), "it never came that {what}:\n{}", self.text());
        }
        self
    }

    pub fn screen(&self) -> &vt100::Screen {
        self.parser.screen()
    }

    pub fn text(&self) -> String {
        self.screen().rows(0, u16::MAX).collect::<Vec<_>>().join("\n")
    }

    pub fn has_written(&self, text: &str) -> bool {
        self.last(text).is_some()
    }

    /// Waits for the first frame at the new size.
    pub fn resize(&mut self, columns: u16, rows: u16) -> &mut Self {
        let before = self.output.len();
        self.parser.screen_mut().set_size(emulated(rows), emulated(columns));
        self.master.resize(size(columns, rows)).unwrap();
        self.until("the screen is drawn anew", |terminal| terminal.last("\x1b[2J") >= Some(before))
    }

    pub fn process_id(&self) -> u32 {
        self.child.process_id().unwrap()
    }

    pub fn signal(&mut self, signal: Signal) -> &mut Self {
        kill_process(Pid::from_raw(self.process_id() as i32).unwrap(), signal).unwrap();
        self
    }

    /// Waits for the program's end.
    pub fn ending(&mut self) -> ExitStatus {
        let deadline = Instant::now() + PATIENCE;
        while self.read(deadline) {}
        assert!(Instant::now() < deadline, "it does not end:\n{}", self.text());
        self.child.wait().unwrap()
    }

    /// Whether the terminal is as the program found it.
    pub fn is_restored(&self) -> bool {
        let screen = self.screen();
        let has_mouse = screen.mouse_protocol_mode() != vt100::MouseProtocolMode::None;
        let is_taken = screen.alternate_screen()
            || screen.hide_cursor()
            || screen.bracketed_paste()
            || has_mouse;
        !is_taken && modes(&*self.master) == self.modes
    }

    fn read(&mut self, deadline: Instant) -> bool {
        let Ok(chunk) =
            self.chunks.recv_timeout(deadline.saturating_duration_since(Instant::now()))
        else {
            return false;
        };
        self.parser.process(&chunk);
        self.output.extend(chunk);
        true
    }

    fn is_within_frame(&self) -> bool {
        self.last(FRAME_BEGINS) > self.last(FRAME_ENDS)
    }

    fn last(&self, text: &str) -> Option<usize> {
        self.output.windows(text.len()).rposition(|bytes| bytes == text.as_bytes())
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if let Ok(None) = self.child.try_wait() {
            self.signal(Signal::KILL);
            let _ = self.child.wait();
        }
    }
}

fn is_variable(word: &str) -> bool {
    word.contains('=') && word.starts_with(|letter: char| letter.is_ascii_uppercase())
}

/// The emulator has no screens as small as a terminal can claim to be.
fn emulated(cells: u16) -> NonZero<u16> {
    NonZero::new(cells.max(2)).unwrap()
}

fn size(cols: u16, rows: u16) -> PtySize {
    PtySize { rows, cols, pixel_width: 0, pixel_height: 0 }
}

fn modes(master: &dyn MasterPty) -> String {
    let modes = master.get_termios().unwrap();
    format!("{:?} {:?} {:?}", modes.input_flags, modes.output_flags, modes.local_flags)
}
