//! The language server: `whowins lsp`. It turns positions into questions for `insight`, and its
//! answers into the protocol's.
//!
//! | file | its job |
//! |---|---|
//! | `transport` | messages on standard input and output |
//! | `handshake` | `initialize`: what the client can do, and what the server offers |
//! | `server`, `tasks` | the loop, which only hands out work and so never waits for any |
//! | `editor`, `page`, `text` | the client's buffers, and its positions and addresses |
//! | `workspace` | opening the project with those buffers |
//! | `diagnostics`, `requests/` | the jobs, which run on worker threads |
//!
//! `docs/architecture.md` follows one keystroke through them.

mod diagnostics;
mod editor;
mod handshake;
mod page;
mod requests;
mod server;
mod tasks;
mod text;
mod transport;
mod workspace;

use std::io;
use std::path::Path;
use std::sync::mpsc;

use crate::diagnostic::Result;
use crate::open::Project;

/// How the client has left.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Orderly,
    /// It sent `exit` without `shutdown`.
    Abrupt,
}

/// Serves one client until it leaves. `locate` finds the project, given the workspace's root if the
/// client names one.
pub fn run(locate: impl Fn(Option<&Path>) -> Result<Project>) -> io::Result<Ending> {
    let (sender, events) = mpsc::channel();
    transport::listen(sender.clone());
    match handshake::perform(&events)? {
        Ok(editor) => {
            let project = locate(editor.root());
            server::Server::new(editor, project, sender)?.serve(&events)
        }
        Err(ending) => Ok(ending),
    }
}
