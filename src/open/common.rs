//! The options that belong to no system, settled into typed values. `options` declares them.

use std::path::PathBuf;
use std::time::Duration;

use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::Options;
use crate::outside::Consent;
use crate::project::{ServerPaths, Snapshot};
use crate::value::Secrets;

const MAX_TIMEOUT_SECONDS: f64 = 3600.0;

/// Settling never fails, since the explorer starts even on faulty settings. `Project::open`
/// reports a wrong value.
///
/// `--env` and `--node` mean something else to each system, which settles them with its own.
#[derive(Clone)]
pub struct CommonOptions {
    /// `--system`
    pub system: Option<String>,
    /// `--allow-exec` and `--allow-net`
    pub consent: Consent,
    /// `--reveal`
    pub secrets: Secrets,
    /// `--timeout`, if it is given.
    pub timeout: Option<Result<Duration>>,
    pub mounts: Mounts,
    pub explorer: ExplorerOptions,
}

/// What is laid over the project directory, and where the server's paths lie in it.
#[derive(Clone, Default, PartialEq)]
pub struct Mounts {
    /// `--map`, each as it was typed: `FROM=TO`.
    maps: Vec<String>,
    /// `--overlay`
    pub overlays: Vec<PathBuf>,
}

/// How the explorer looks and behaves. These change no answer.
#[derive(Clone)]
pub struct ExplorerOptions {
    /// `--theme`
    pub theme: Option<String>,
    /// `--ascii`
    pub is_ascii: bool,
    /// The opposite of `--no-mouse`.
    pub takes_mouse: bool,
    /// `--poll`
    pub polls: bool,
}

impl CommonOptions {
    pub fn of(options: &Options) -> Self {
        Self {
            system: options.one("system").map(str::to_owned),
            consent: Consent { exec: options.has("allow-exec"), net: options.has("allow-net") },
            secrets: options.secrets(),
            timeout: options.one("timeout").map(parse_timeout),
            mounts: Mounts {
                maps: options.all("map").to_vec(),
                overlays: options.all("overlay").iter().map(PathBuf::from).collect(),
            },
            explorer: ExplorerOptions {
                theme: options.one("theme").map(str::to_owned),
                is_ascii: options.has("ascii"),
                takes_mouse: !options.has("no-mouse"),
                polls: options.has("poll"),
            },
        }
    }
}

impl Mounts {
    pub(super) fn server_paths(&self) -> ServerPaths {
        let pairs = self.maps.iter().filter_map(|map| map.split_once('='));
        pairs.map(|(from, to)| (from.into(), to.into())).collect()
    }

    /// Refuses a map without its two sides, and an overlay that is no directory.
    pub(super) fn check(&self, files: &Snapshot) -> Result<()> {
        for map in &self.maps {
            if map.split_once('=').is_none_or(|(from, _)| from.is_empty()) {
                return Err(Diagnostic::new(format!("--map takes FROM=TO, not {map}")));
            }
        }
        for overlay in &self.overlays {
            if !files.is_dir(overlay) {
                let message = format!("--overlay: there is no directory {}", overlay.display());
                return Err(Diagnostic::new(message));
            }
        }
        Ok(())
    }
}

fn parse_timeout(text: &str) -> Result<Duration> {
    match text.parse() {
        Ok(seconds @ 0.001..=MAX_TIMEOUT_SECONDS) => Ok(Duration::from_secs_f64(seconds)),
        _ => Err(Diagnostic::new(format!(
            "--timeout takes seconds, up to {MAX_TIMEOUT_SECONDS}, not {text}"
        ))),
    }
}
