//! Copying. OSC 52 reaches the user's own machine over SSH, but no terminal says whether it obeyed,
//! so tmux and the desktop's tool get the text too.

use std::io::{self, Write};
use std::process::{Command, Stdio};
use std::thread;

use crossterm::clipboard::CopyToClipboard;

use crate::fleet::Options;

/// The variable that shows a tool to be in reach, and its command line.
const TOOLS: &[(&str, &[&str])] = &[
    ("TMUX", &["tmux", "load-buffer", "-w", "-"]),
    ("WAYLAND_DISPLAY", &["wl-copy"]),
    ("DISPLAY", &["xclip", "-selection", "clipboard"]),
    ("DISPLAY", &["xsel", "--input", "--clipboard"]),
    ("__CF_USER_TEXT_ENCODING", &["pbcopy"]),
    ("WSL_DISTRO_NAME", &["clip.exe"]),
];

pub fn copy(options: &Options, text: &str) -> io::Result<()> {
    for (_, words) in TOOLS.iter().filter(|(variable, _)| options.variable(variable).is_some()) {
        let text = text.to_owned();
        thread::spawn(move || pipe(words, &text));
    }
    crossterm::execute!(io::stdout(), CopyToClipboard::to_clipboard_from(text))
}

fn pipe(words: &[&str], text: &str) -> io::Result<()> {
    let mut command = Command::new(words[0]);
    command.args(&words[1..]).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
    let mut tool = crate::pages::spawn(&mut command)?;
    let written = tool.stdin.take().map_or(Ok(()), |mut input| input.write_all(text.as_bytes()));
    tool.wait().and(written)
}
