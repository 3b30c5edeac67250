//! The explorer in a real pseudo-terminal, on a real disk.

mod files;
mod hygiene;
mod keys;
mod pages;
mod progress;
mod prompts;
pub mod pty;
mod reload;

use crate::sandbox::Sandbox;
use pty::Terminal;

fn shop() -> Sandbox {
    Sandbox::new(&[
        ("hosts.ini", "[web]\nweb1\nweb2\n[db]\ndb1\n[prod]\nweb1\ndb1\n"),
        ("group_vars/all.yml", "port: 80\n"),
        ("group_vars/web.yml", "port: 8080\nnginx:\n  workers: 4\n"),
    ])
}

/// The explorer on `shop`, once its first screen is whole.
fn opened(sandbox: &Sandbox, line: &str) -> Terminal {
    let mut terminal = Terminal::open(sandbox, line);
    terminal.shows(&["Why port is 8080"]);
    terminal
}
