//! What Ansible makes of file names, directories and bytes before it parses anything.

use std::borrow::Cow;
use std::path::Path;

use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::Cx;
use crate::project::{Located, Snapshot, utf8};
use crate::value::{Origin, Source};

const MAX_WALK_DEPTH: usize = 24;
const MAX_WALK_DIRECTORIES: usize = 10_000;

/// Stops a walk through directories that goes too deep or too far, as only a loop of links does.
#[derive(Default)]
pub struct WalkLimit {
    directories: usize,
}

impl WalkLimit {
    pub fn enter(&mut self, directory: Source, depth: usize) -> Result<()> {
        self.directories += 1;
        if depth <= MAX_WALK_DEPTH && self.directories <= MAX_WALK_DIRECTORIES {
            return Ok(());
        }
        let message = format!(
            "directories go past the limit of {MAX_WALK_DEPTH} levels or {MAX_WALK_DIRECTORIES} \
             in all"
        );
        Err(Diagnostic::at(directory.whole(), message)
            .with_help("a link here probably leads back to a directory above it")
            .cannot_know())
    }
}

/// Returns the extension with its dot, or `""`. As in Python's `splitext`, leading dots start none.
pub fn extension(path: &Path) -> &str {
    let name = file_name(path).trim_start_matches('.');
    name.rfind('.').map_or("", |dot| &name[dot..])
}

/// Returns the last step of the path, or `""`.
pub fn file_name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

pub fn has_yaml_extension(path: &Path) -> bool {
    matches!(extension(path), ".yml" | ".yaml")
}

/// Whether the bytes start like a script, or like a binary of Linux or macOS. The kernel refuses to
/// run any other file, even an executable one.
pub fn is_program(bytes: &[u8]) -> bool {
    [&b"#!"[..], b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe"]
        .iter()
        .any(|magic| bytes.starts_with(magic))
}

/// Decodes an INI or TOML inventory, in which Ansible reads on past bytes that are not UTF-8.
pub fn lenient_text<'b>(bytes: &'b [u8], source: Source, cx: &mut Cx) -> Result<Cow<'b, str>> {
    match utf8(bytes, source) {
        Ok(text) => Ok(text.into()),
        // Zero bytes mean UTF-16 or a binary file, of which nothing could be read.
        Err(error) if bytes.contains(&0) => Err(error),
        Err(warning) => {
            cx.warn(warning);
            Ok(String::from_utf8_lossy(bytes))
        }
    }
}

/// Returns the warning for a path on the server that was matched to a file here by its tail alone.
pub fn guessed_path_warning(
    files: &Snapshot,
    written: &Path,
    located: &Located,
    at: Option<Origin>,
) -> Option<Diagnostic> {
    let message = format!("{} is taken to be {}", written.display(), files.source(&located.path));
    let guess = Diagnostic { origin: at, ..Diagnostic::new(message) }
        .with_help("--map FROM=TO settles where a server path is");
    located.is_guess.then_some(guess)
}
