//! Taking the terminal and giving it back. Quitting, a panic, a signal, the editor and `^Z` all
//! share one pair of `enter` and `leave`.

use std::io::{self, BufWriter, Stdout, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::{panic, thread};

use crossterm::event::{DisableBracketedPaste, EnableBracketedPaste};
use crossterm::terminal::{self, BeginSynchronizedUpdate, EndSynchronizedUpdate};
use crossterm::{cursor, execute, queue, style};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::paint::paint;
use crate::tui::draw::Picture;
use crate::tui::state::Mouse;

/// Buttons and the wheel. crossterm's own command also asks for every movement of the pointer,
/// which would wake an idle explorer.
const MOUSE_ON: &str = "\x1b[?1000h\x1b[?1006h";
const MOUSE_OFF: &str = "\x1b[?1006l\x1b[?1000l";

/// Holds a whole frame, so that the terminal gets it in one write.
const OUTPUT_BUFFER_BYTES: usize = 1 << 16;

static IS_TAKEN: AtomicBool = AtomicBool::new(false);

/// The terminal while the explorer has it. Dropping this restores the terminal.
pub struct Terminal {
    out: BufWriter<Stdout>,
    shown: Picture,
    mouse: Mouse,
}

impl Terminal {
    pub fn take(mouse: Mouse) -> io::Result<Self> {
        restore_on_panic();
        let out = BufWriter::with_capacity(OUTPUT_BUFFER_BYTES, io::stdout());
        let mut terminal = Self { out, shown: Picture::default(), mouse };
        terminal.enter()?;
        Ok(terminal)
    }

    /// Puts the terminal into the explorer's modes. The next frame is drawn whole.
    pub fn enter(&mut self) -> io::Result<()> {
        // After a stop by a signal the shell has reset the mode that crossterm believes to be on.
        terminal::disable_raw_mode()?;
        terminal::enable_raw_mode()?;
        if !IS_TAKEN.swap(true, Ordering::SeqCst) {
            execute!(io::stdout(), terminal::EnterAlternateScreen)?;
        }
        execute!(io::stdout(), EnableBracketedPaste)?;
        self.shown = Picture::default();
        self.set_mouse(self.mouse)
    }

    pub fn set_mouse(&mut self, mouse: Mouse) -> io::Result<()> {
        self.mouse = mouse;
        execute!(io::stdout(), style::Print(if mouse == Mouse::On { MOUSE_ON } else { MOUSE_OFF }))
    }

    /// Sends only the cells that differ, and nothing if none does.
    pub fn show(&mut self, picture: Picture) -> io::Result<()> {
        if picture == self.shown {
            return Ok(());
        }
        queue!(self.out, BeginSynchronizedUpdate, cursor::Hide)?;
        if self.shown.cells.area != picture.cells.area {
            queue!(self.out, terminal::Clear(terminal::ClearType::All))?;
            self.shown.cells = Buffer::empty(picture.cells.area);
        }
        paint(&mut self.out, self.shown.cells.diff(&picture.cells))?;
        if let Some(caret) = picture.caret {
            queue!(self.out, cursor::MoveTo(caret.x, caret.y), cursor::Show)?;
        }
        self.shown = picture;
        execute!(self.out, EndSynchronizedUpdate)
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        // What is still buffered belongs on the explorer's screen, not on the shell's.
        let _ = self.out.flush();
        leave();
    }
}

pub fn area() -> io::Result<Rect> {
    // A terminal can claim any size, and each cell takes memory.
    const LARGEST: u16 = 2000;
    let size = terminal::window_size()?;
    Ok(Rect::new(0, 0, size.columns.min(LARGEST), size.rows.min(LARGEST)))
}

/// Restores the terminal. Errors are ignored: it may be gone, and each step is worth trying.
pub fn leave() {
    if IS_TAKEN.swap(false, Ordering::SeqCst) {
        let _ = execute!(
            io::stdout(),
            EndSynchronizedUpdate,
            style::Print(MOUSE_OFF),
            DisableBracketedPaste,
            terminal::LeaveAlternateScreen,
            cursor::Show
        );
        let _ = terminal::disable_raw_mode();
    }
}

/// Has a panic of this thread restore the terminal before its message. A worker's panic is caught
/// and shown in the status line, so it must print nothing.
fn restore_on_panic() {
    let drawing_thread = thread::current().id();
    let report = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        if thread::current().id() == drawing_thread {
            leave();
            report(panic);
        }
    }));
}

#[cfg(test)]
mod tests {
    use portable_pty::{CommandBuilder, PtySize, native_pty_system};

    use super::*;

    /// It runs itself again in a pseudo-terminal, and there it panics.
    #[test]
    fn a_panic_restores_the_terminal_before_its_message() {
        if std::env::var_os("MUST_PANIC").is_some() {
            // Only the hook is left to restore it.
            std::mem::forget(Terminal::take(Mouse::On).unwrap());
            panic!("on purpose");
        }
        let pair = native_pty_system().openpty(PtySize::default()).unwrap();
        let modes =
            || pair.master.get_termios().map(|modes| (modes.local_flags, modes.output_flags));
        let before = modes();
        let mut command = CommandBuilder::new(std::env::current_exe().unwrap());
        command.args(["--exact", thread::current().name().unwrap(), "--nocapture"]);
        command.env("MUST_PANIC", "1");
        command.env("RUST_BACKTRACE", "0");
        let mut child = pair.slave.spawn_command(command).unwrap();
        drop(pair.slave);
        let mut parser = vt100::Parser::default();
        // The end of a terminal's output is an error on Linux.
        let _ = io::copy(&mut pair.master.try_clone_reader().unwrap(), &mut parser);
        assert!(!child.wait().unwrap().success());
        let screen = parser.screen();
        assert!(screen.contents().contains("on purpose"), "{}", screen.contents());
        assert!(!screen.alternate_screen() && !screen.bracketed_paste() && modes() == before);
        assert_eq!(screen.mouse_protocol_mode(), vt100::MouseProtocolMode::None);
    }
}
