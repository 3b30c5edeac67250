//! The log that `WHOWINS_LOG=FILE` asks for, which a user can send along with a report.
//!
//! An event may hold names of files, directories, options, programs and servers, and counts and
//! times. It never holds a value, a diagnostic's message, a program's arguments, a URL's path or the
//! value of an option that was typed. A path counts as a value until its file has been read, since
//! it may be made from one: `roles/%{facts.role}.yaml`.
//!
//! Events are written with `tracing::info!`, and a step is timed by `tracing::info_span!`. Without
//! the variable, each costs one comparison and does not compute its fields.

use std::collections::BTreeSet;
use std::fs::File;
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::format::FmtSpan;
use tracing_subscriber::layer::SubscriberExt;

use crate::diagnostic::{Diagnostic, DiagnosticKind};
use crate::value::Origin;

pub const VARIABLE: &str = "WHOWINS_LOG";

static LOG_FILE: OnceLock<PathBuf> = OnceLock::new();
/// The files and directories that the log has named, and so may name again as places.
static PATHS_READ: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());

/// Starts the log if the environment asks for one. The file is added to, so a slip overwrites nothing.
pub fn start() -> io::Result<()> {
    let Some(path) = std::env::var_os(VARIABLE).filter(|path| !path.is_empty()) else {
        return Ok(());
    };
    let file = File::options().create(true).append(true).mode(0o600).open(&path)?;
    if let Ok(real_path) = Path::new(&path).canonicalize() {
        LOG_FILE.get_or_init(|| real_path);
    }
    let lines = tracing_subscriber::fmt::layer()
        .with_writer(file)
        .with_level(false)
        .with_target(false)
        .with_span_events(FmtSpan::CLOSE)
        // A complaint about a full disk would land in the middle of the explorer's screen.
        .log_internal_errors(false);
    // A library's events do not keep to the rule above.
    let own_events = Targets::new().with_target(env!("CARGO_CRATE_NAME"), Level::INFO);
    let subscriber = tracing_subscriber::registry().with(lines).with(own_events);
    tracing::subscriber::set_global_default(subscriber).map_err(io::Error::other)
}

/// Whether a log is being written. It guards work that only the log needs.
pub fn is_on() -> bool {
    tracing::enabled!(Level::INFO)
}

/// Whether this is the log's own file, whose growth must not count as a save.
pub fn is_log_file(path: &Path) -> bool {
    LOG_FILE.get().is_some_and(|log_file| log_file == path)
}

pub fn file_read(path: &Path, bytes: usize) {
    if is_on() {
        paths_read().insert(path.to_owned());
        tracing::info!(?path, bytes, "read a file");
    }
}

pub fn directory_listed(path: &Path, entries: usize) {
    if is_on() {
        paths_read().insert(path.to_owned());
        tracing::info!(?path, entries, "listed a directory");
    }
}

/// Logs the kind and the place of each diagnostic. `label` is `error`, `gap` or `warning`.
pub fn diagnostics<'a>(label: &'static str, diagnostics: impl IntoIterator<Item = &'a Diagnostic>) {
    if !is_on() {
        return;
    }
    for diagnostic in diagnostics {
        let place = diagnostic.origin.and_then(place);
        tracing::info!(kind = kind_name(diagnostic.kind), place, "{label}");
    }
}

/// The origin as `file:line`, if it lies in a file or directory that was read.
pub fn place(origin: Origin) -> Option<String> {
    let name = origin.source.name();
    let was_read = origin.source.is_file() && paths_read().contains(Path::new(name.as_str()));
    was_read.then(|| origin.to_string())
}

/// The name of the kind, without the source that some kinds hold.
fn kind_name(kind: DiagnosticKind) -> String {
    format!("{kind:?}").chars().take_while(char::is_ascii_alphabetic).collect()
}

fn paths_read() -> MutexGuard<'static, BTreeSet<PathBuf>> {
    PATHS_READ.lock().unwrap_or_else(PoisonError::into_inner)
}
