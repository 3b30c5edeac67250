//! The explorer's dealings with the world: one channel brings keys, signals, saves and answers; all
//! that is waiting is taken in, and then the screen is drawn once.

mod clipboard;
mod editor;
mod input;
mod paint;
mod terminal;

use std::io;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use signal_hook::consts::{SIGCONT, SIGTSTP, SIGWINCH};

use super::draw::draw;
use super::look::Theme;
use super::look::glyphs::Glyphs;
use super::look::theme::ColourDepth;
use super::state::{Mouse, State, Watching};
use super::update::{Effect, Event, update};
use super::work::JobKind;
use crate::diagnostic::{Diagnostic, Result};
use crate::live::{REST, Watcher, Workers, until};
use crate::open::{CommonOptions, Project};
use crate::value::Origin;

/// A frame waits this long for the panes to catch up with a key, so that they change together.
const GRACE: Duration = Duration::from_millis(6);

/// What the other threads send to the loop.
enum Message {
    Event(Event),
    Signal(i32),
}

/// `Break` ends the explorer, with the signal that asked for it, if one did.
type Flow = io::Result<ControlFlow<Option<i32>>>;

struct Host {
    state: State,
    terminal: terminal::Terminal,
    reader: input::KeyReader,
    workers: Workers<JobKind>,
    watcher: Watcher,
    messages: Sender<Message>,
    /// The terminal is lent to the editor, or to the shell after `^Z`.
    is_lent: Arc<AtomicBool>,
}

/// Runs the explorer until the user quits. Standard input and output must be a terminal.
pub fn run(project: Project) -> Result<()> {
    // A fault in the settings files shows in Problems, and is watched like any other.
    let options = project.options().unwrap_or_else(|_| project.chosen.clone());
    let common = CommonOptions::of(&options);
    let variable = |name: &str| options.variable(name).filter(|value| !value.is_empty());
    // As no-color.org asks, an option on the command line beats the variable.
    let typed_theme = CommonOptions::of(&project.chosen).explorer.theme;
    let name = match (typed_theme.as_deref(), variable("NO_COLOR")) {
        (Some(typed), _) => typed,
        (None, Some(_)) => "mono",
        (None, None) => common.explorer.theme.as_deref().unwrap_or("default"),
    };
    // The theme has settled it, so crossterm must not heed NO_COLOR on its own.
    crossterm::style::force_color_output(true);
    let theme = Theme::load(
        name,
        &project.files,
        ColourDepth::of(variable("COLORTERM"), variable("TERM")),
    )?;
    let locale = ["LC_ALL", "LC_CTYPE", "LANG"].into_iter().find_map(variable);
    let glyphs = if common.explorer.is_ascii { Glyphs::Ascii } else { Glyphs::for_locale(locale) };

    let failed = |error| Diagnostic::new(format!("the explorer cannot go on: {error}"));
    let (sender, messages) = mpsc::channel();
    let mut host = Host::start(project, &common, sender).map_err(failed)?;
    let ending = host.serve(&messages, &theme, glyphs);
    // The process is about to end, and freeing a large fleet first would only delay the prompt.
    std::mem::forget(host.state);
    drop(host.terminal);
    if let Some(signal) = ending.map_err(failed)? {
        crate::outside::clean_up();
        // The shell is to see that a signal ended the explorer.
        let _ = signal_hook::low_level::emulate_default_handler(signal);
    }
    Ok(())
}

/// Stops the whole process group, as the terminal does for `^Z`. Under a wrapper script, the shell
/// waits for the script, and would not notice if only the explorer stopped.
fn stop_job() -> io::Result<()> {
    // Another thread may be the one to take the signal, so this one waits to be continued.
    let mut continued = signal_hook::iterator::Signals::new([SIGCONT])?;
    rustix::process::kill_current_process_group(rustix::process::Signal::STOP)?;
    continued.forever().next();
    Ok(())
}

impl Host {
    fn start(
        project: Project,
        common: &CommonOptions,
        messages: Sender<Message>,
    ) -> io::Result<Self> {
        let watching = if common.explorer.polls { Watching::Polling } else { Watching::Live };
        let mouse = if common.explorer.takes_mouse { Mouse::On } else { Mouse::Off };
        let is_lent = Arc::new(AtomicBool::new(false));
        input::forward_signals(messages.clone(), is_lent.clone())?;
        let _ = messages.send(Message::Event(Event::Resized(terminal::area()?)));
        let _ = messages.send(Message::Event(Event::Start));
        let answers = messages.clone();
        let saves = messages.clone();
        Ok(Self {
            state: State::new(project, watching, mouse, common.secrets, Instant::now()),
            terminal: terminal::Terminal::take(mouse)?,
            reader: input::KeyReader::start(messages.clone()),
            workers: Workers::new(move |id, answer| {
                let _ = answers.send(Message::Event(Event::Answered(id, answer)));
            }),
            watcher: Watcher::start(watching, move |watching| {
                let _ = saves.send(Message::Event(Event::DiskMayHaveChanged(watching)));
            }),
            messages,
            is_lent,
        })
    }

    /// The loop. It ends when the user quits, or with the signal that ended it.
    fn serve(
        &mut self,
        messages: &Receiver<Message>,
        theme: &Theme,
        glyphs: Glyphs,
    ) -> io::Result<Option<i32>> {
        loop {
            let mut next = Some(self.await_message(messages));
            let draw_by = Instant::now() + GRACE;
            while let Some(message) = next {
                if let ControlFlow::Break(signal) = self.receive(message)? {
                    return Ok(signal);
                }
                let expects_answer =
                    self.state.jobs.is_catching_up() || self.state.awaits_first_listing();
                let patience = if expects_answer { until(draw_by) } else { Duration::ZERO };
                next = messages.recv_timeout(patience).ok();
            }
            // A program may have written its prompt over the screen.
            if crate::outside::terminal::take_disturbance() {
                let _ = self.perform(Effect::Redraw)?;
            }
            self.terminal.show(draw(&self.state, theme, glyphs))?;
            self.watcher.follow(&self.state.session.project.files);
        }
    }

    /// Waits for the next message, or for the state's deadline. A long wait is used to give memory
    /// back.
    fn await_message(&mut self, messages: &Receiver<Message>) -> Message {
        let deadline = self.state.deadline();
        let patience = || deadline.map_or(Duration::MAX, until);
        if self.workers.has_freed && self.state.jobs.are_answered() && patience() > REST {
            match messages.recv_timeout(REST) {
                Ok(message) => return message,
                Err(_) => self.workers.give_back_memory(),
            }
        }
        messages.recv_timeout(patience()).unwrap_or(Message::Event(Event::Tick))
    }

    fn receive(&mut self, message: Message) -> Flow {
        match message {
            Message::Event(event) => self.handle(event),
            Message::Signal(SIGWINCH) => self.handle(Event::Resized(terminal::area()?)),
            Message::Signal(SIGCONT) => self.perform(Effect::Redraw),
            Message::Signal(SIGTSTP) => self.perform(Effect::Suspend),
            Message::Signal(signal) => Ok(ControlFlow::Break(Some(signal))),
        }
    }

    /// Lets the state take in an event, and does what it then asks for.
    fn handle(&mut self, event: Event) -> Flow {
        for effect in update(&mut self.state, event, Instant::now()) {
            if let ending @ ControlFlow::Break(_) = self.perform(effect)? {
                return Ok(ending);
            }
        }
        Ok(ControlFlow::Continue(()))
    }

    fn perform(&mut self, effect: Effect) -> Flow {
        match effect {
            Effect::Work(job) => self.workers.start(job)?,
            Effect::Discard(garbage) => self.workers.discard(garbage),
            Effect::Rewatch => self.watcher.forget(),
            Effect::Edit(origin) => self.edit(origin)?,
            Effect::Copy(text) => clipboard::copy(&self.state.session.project.chosen, &text)?,
            Effect::Mouse(mouse) => self.terminal.set_mouse(mouse)?,
            Effect::Redraw => {
                self.terminal.enter()?;
                return self.handle(Event::Resized(terminal::area()?));
            }
            Effect::Suspend => self.lend(stop_job)??,
            Effect::Quit => return Ok(ControlFlow::Break(None)),
        }
        Ok(ControlFlow::Continue(()))
    }

    fn edit(&mut self, origin: Origin) -> io::Result<()> {
        let project = self.state.session.project.clone();
        // With overlays a path has several places, of which the last is the project's own.
        let places = project.files.store().on_disk(origin.source.name().as_str().as_ref());
        let Some(file) = places.iter().find(|place| place.exists()).or(places.last()) else {
            return Ok(());
        };
        let result = self.lend(|| editor::edit(&project.chosen, file, origin.line))?;
        let _ = self.messages.send(Message::Event(Event::Edited(result)));
        Ok(())
    }

    /// Gives the terminal to the editor or the shell, and takes it back at its present size.
    fn lend<T>(&mut self, borrower: impl FnOnce() -> T) -> io::Result<T> {
        self.reader.stop();
        terminal::leave();
        self.is_lent.store(true, Ordering::SeqCst);
        let result = borrower();
        self.is_lent.store(false, Ordering::SeqCst);
        self.terminal.enter()?;
        self.reader = input::KeyReader::start(self.messages.clone());
        let _ = self.messages.send(Message::Signal(SIGWINCH));
        Ok(result)
    }
}
