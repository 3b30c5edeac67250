//! One file of a snapshot: its contents or why it has none, and what was parsed from them.

use std::any::Any;
use std::io;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use super::{Contents, confined, disk, git};
use crate::diagnostic::{Diagnostic, Result};
use crate::value::Source;

/// Snapshots in which a file has the same contents share one `File`, and so what was parsed.
pub(super) struct File {
    pub source: Source,
    pub contents: Result<Contents>,
    /// The result of each format's parser, by the format's name.
    parses: Mutex<Vec<(&'static str, ParseSlot)>>,
}

/// Holds a `Result<T>`, where `T` depends on the format.
type ParseSlot = Arc<OnceLock<Box<dyn Any + Send + Sync>>>;

impl File {
    /// `read` is what the store gave.
    pub fn new(source: Source, read: io::Result<Contents>) -> Self {
        let contents = match read {
            Ok(contents) => refuse_placeholder(&contents.bytes, source).map(|()| contents),
            Err(error) => Err(unreadable(source, &error)),
        };
        Self { source, contents, parses: Mutex::default() }
    }

    pub fn contents(&self) -> Result<&Contents> {
        self.contents.as_ref().map_err(Diagnostic::clone)
    }

    /// See `Snapshot::parse`.
    pub fn parse<T: Clone + Send + Sync + 'static>(
        &self,
        format: &'static str,
        parse: impl FnOnce(&[u8], Source) -> Result<T>,
    ) -> Result<T> {
        let contents = self.contents()?;
        let slot = self.slot(format);
        let parsed = slot.get_or_init(|| Box::new(parse(&contents.bytes, self.source)));
        parsed.downcast_ref::<Result<T>>().expect("a format always parses to the same type").clone()
    }

    fn slot(&self, format: &'static str) -> ParseSlot {
        let mut parses = self.parses.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, slot)) = parses.iter().find(|(known, _)| *known == format) {
            return slot.clone();
        }
        let slot = ParseSlot::default();
        // Most files have one format, and there may be a file for each node.
        parses.reserve_exact(1);
        parses.push((format, slot.clone()));
        slot
    }
}

fn unreadable(source: Source, error: &io::Error) -> Diagnostic {
    match error.get_ref().and_then(|cause| cause.downcast_ref::<confined::LeftOut>()) {
        Some(left_out) => left_out.of(source),
        None => {
            Diagnostic::at(source.whole(), format!("cannot be read: {}", disk::describe(error)))
        }
    }
}

/// Fails for a file that only stands in for its contents, because it is locked or not fetched.
fn refuse_placeholder(bytes: &[u8], source: Source) -> Result<()> {
    let (message, help) = if bytes.starts_with(b"\0GITCRYPT\0") {
        ("this file is locked by git-crypt", "run `git-crypt unlock`")
    } else if git::Pointer::parse(bytes).is_some() {
        ("this file is only a pointer of Git LFS", "run `git lfs pull`")
    } else {
        return Ok(());
    };
    Err(Diagnostic::at(source.whole(), message).with_help(help).lacking(source))
}

/// `bytes` as text, or an error at the line of the first byte that is no UTF-8.
pub fn utf8(bytes: &[u8], source: Source) -> Result<&str> {
    std::str::from_utf8(bytes).map_err(|error| {
        let (good, bad) = bytes.split_at(error.valid_up_to());
        let line = good.iter().filter(|byte| **byte == b'\n').count() + 1;
        let message = match bytes {
            [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => "this file is saved as UTF-16".to_owned(),
            _ => {
                format!("the byte 0x{:02x} is not UTF-8; the file may be saved as Latin-1", bad[0])
            }
        };
        Diagnostic::at(source.line(line as u32), message).with_help("save it as UTF-8")
    })
}
