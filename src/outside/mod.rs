//! Programs and servers: behind consent, with timeouts, each distinct request made once.
//!
//! The protocols (Vault, Consul, PuppetDB) stay with their systems. AnswerTable are kept in memory only.

mod answer;
mod connection;
mod git;
mod gpg;
mod http;
mod leftovers;
mod outages;
mod pipe;
mod process;
mod program;
mod retries;
mod revision_copy;
pub mod sql;
pub mod terminal;
mod tls;
mod trust;
mod url;
mod waiting;

use std::sync::Arc;
use std::time::Duration;

pub use answer::{Answer, Failure};
pub use git::{Fetched, Remote};
pub use gpg::Keyring;
pub use http::{Request, Response};
pub use leftovers::{CleanupGuard, clean_up, folder_for};
pub use program::{Interaction, Output, Program, Tool};
pub use tls::Tls;
pub use url::{escape_segment, without_credentials};
pub use waiting::{MAX_WAITS, side_by_side};

use answer::AnswerTable;
use outages::Outages;

/// How long a program may run.
pub const PROGRAM_TIMEOUT: Duration = Duration::from_secs(120);
/// How long a server may take to accept a connection.
pub const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// How long one request or query may take in all.
pub const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);
/// The most that a program may print, or a server send in one reply.
pub const MAX_ANSWER_BYTES: u64 = 256 << 20;

/// The only way to run a program or contact a server. A clone shares its remembered answers; a new
/// one (`default`) has none.
#[derive(Clone, Default)]
pub struct Outside {
    consent: Consent,
    timeout: Option<Duration>,
    shared: Arc<Shared>,
}

/// What the user allowed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Consent {
    /// `--allow-exec`: run the project's own programs.
    pub exec: bool,
    /// `--allow-net`: contact the servers that the project's configuration names.
    pub net: bool,
}

/// What the clones of an `Outside` share: the answers, the open connections, and who is down.
#[derive(Default)]
struct Shared {
    outputs: AnswerTable<Program, Output>,
    responses: AnswerTable<Request, Response>,
    rows: AnswerTable<sql::Query, sql::Rows>,
    commits: AnswerTable<Remote, Fetched>,
    connections: sql::IdleConnections,
    agents: http::Agents,
    outages: Outages,
    retries: retries::Retries,
}

impl Outside {
    /// The same remembered answers under another consent.
    pub fn with_consent(&self, consent: Consent) -> Self {
        Self { consent, ..self.clone() }
    }

    /// The same remembered answers, with one time limit in place of those for programs and requests.
    pub fn with_timeout(&self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self.clone() }
    }

    pub fn consent(&self) -> Consent {
        self.consent
    }

    fn program_timeout(&self) -> Duration {
        self.timeout.unwrap_or(PROGRAM_TIMEOUT)
    }

    fn request_timeout(&self) -> Duration {
        self.timeout.unwrap_or(REQUEST_TIMEOUT)
    }

    fn connect_timeout(&self) -> Duration {
        self.request_timeout().min(CONNECT_TIMEOUT)
    }
}
