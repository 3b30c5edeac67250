//! Read-only SQL queries with one bound parameter. Each kind of database is a cargo feature.
#![cfg_attr(
    not(any(feature = "mysql", feature = "postgres", feature = "sqlite")),
    allow(unused, reason = "only the drivers use most of this")
)]

#[cfg(feature = "mysql")]
mod mysql;
#[cfg(feature = "postgres")]
mod postgres;
#[cfg(feature = "postgres")]
mod postgres_tls;
#[cfg(feature = "sqlite")]
mod sqlite;

use std::collections::HashMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError, mpsc};
use std::thread;
use std::time::Duration;

use super::outages::Setback;
use super::{Answer, Failure, Outside, leftovers};
use crate::diagnostic::Diagnostic;
use crate::project::Snapshot;
use crate::value::{Kind, Text};

/// A query with its one parameter. Equal queries are made once.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Query {
    pub database: Database,
    /// In the style of Python's drivers: the parameter is `?` for SQLite, else `%s`.
    pub text: Text,
    pub parameter: Text,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Database {
    /// `name` is for messages, and `copy` is the private copy of the file that is opened.
    Sqlite {
        name: Text,
        copy: PathBuf,
    },
    Postgres(Login),
    Mysql(Login),
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Login {
    pub host: String,
    pub port: u16,
    pub user: String,
    pub password: String,
    pub database: String,
    /// Only MySQL has this option. PostgreSQL's comes from the environment.
    pub encryption: Encryption,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Encryption {
    Off,
    /// TLS is used if the server offers it.
    Preferred,
    Required {
        /// The file of the authority that must have signed the server's certificate.
        authority: Option<PathBuf>,
        /// The files of the client's certificate and of its key.
        identity: Option<(PathBuf, PathBuf)>,
    },
}

#[derive(Default)]
pub struct Rows {
    pub columns: Vec<Text>,
    pub rows: Vec<Vec<Cell>>,
}

pub enum Cell {
    Scalar(Kind),
    /// JSON text that stands for the value.
    Json(String),
}

trait Connection: Send {
    fn query(&mut self, query: &Query, timeout: Duration) -> Result<Rows, Setback>;
}

type ByDatabase = HashMap<Database, Vec<Box<dyn Connection>>>;

/// Connections that no query is using.
#[derive(Default)]
pub(super) struct IdleConnections(Mutex<ByDatabase>);

impl Outside {
    /// Runs the query, if that is allowed. A SQLite file needs no consent.
    pub fn query(&self, query: &Query) -> Answer<Rows> {
        let database = &query.database;
        if !self.consent.net && !matches!(database, Database::Sqlite { .. }) {
            return Failure::may_not_contact(database).into();
        }
        self.shared.rows.once(query, || self.shared.outages.guard(database, || self.ask(query)))
    }

    /// Asks on a thread that can be left behind, since a driver may wait for a frozen server for ever.
    fn ask(&self, query: &Query) -> Result<Rows, Setback> {
        let _step = tracing::info_span!("query", server = query.database.host()).entered();
        let idle = self.shared.connections.lock().get_mut(&query.database).and_then(Vec::pop);
        let timeout = self.request_timeout();
        let connect_timeout = self.connect_timeout();
        let (sender, outcome) = mpsc::channel();
        let own = query.clone();
        let ask = move || -> Result<_, Setback> {
            let mut connection = match idle {
                Some(connection) => connection,
                None => own.database.connect(connect_timeout)?,
            };
            // The database's own limit is the longer one: it only ends the work that we gave up on.
            let rows = connection.query(&own, timeout * 2)?;
            Ok((rows, connection))
        };
        thread::spawn(move || sender.send(ask()));
        let slow = |_| {
            Setback::Slow(Failure::Failed(format!(
                "{} timed out after {timeout:?}",
                query.database
            )))
        };
        let (rows, connection) = outcome.recv_timeout(timeout).map_err(slow)??;
        self.shared.connections.lock().entry(query.database.clone()).or_default().push(connection);
        Ok(rows)
    }
}

impl Database {
    /// The SQLite file as the snapshot has it. SQLite gets a private copy, since even a reader may
    /// create files beside a database.
    pub fn sqlite(files: &Snapshot, path: &Path) -> Result<Self, Diagnostic> {
        let data = files.read(path)?.bytes;
        // The newest rows may be in the write-ahead log beside the file.
        let mut log_path = path.as_os_str().to_owned();
        log_path.push("-wal");
        let log = files.read(log_path).ok().map(|log| log.bytes);
        let copy = leftovers::folder_for(&(&data, &log), |folder| {
            std::fs::write(folder.join("db"), &data)?;
            if let Some(log) = &log {
                std::fs::write(folder.join("db-wal"), log)?;
            }
            Ok(())
        });
        let source = files.source(path);
        Ok(Self::Sqlite {
            name: source.name(),
            copy: copy.map_err(|failure| failure.at(source.whole()))?.join("db"),
        })
    }

    fn connect(&self, timeout: Duration) -> Result<Box<dyn Connection>, Setback> {
        let connection: Result<Box<dyn Connection>, String> = match self {
            #[cfg(feature = "sqlite")]
            Self::Sqlite { copy, .. } => sqlite::connect(copy, timeout),
            #[cfg(feature = "postgres")]
            Self::Postgres(login) => postgres::connect(login, timeout),
            #[cfg(feature = "mysql")]
            Self::Mysql(login) => mysql::connect(login, timeout),
            #[cfg(not(all(feature = "sqlite", feature = "postgres", feature = "mysql")))]
            _ => Err("this build of whowins lacks the cargo feature for it".to_owned()),
        };
        connection.map_err(|cause| {
            Setback::Down(Failure::Failed(format!("cannot connect to {self}: {cause}")))
        })
    }

    /// `None` for a database that is a file.
    fn host(&self) -> Option<&str> {
        match self {
            Self::Sqlite { .. } => None,
            Self::Postgres(login) | Self::Mysql(login) => Some(&login.host),
        }
    }

    fn refuses(&self, cause: impl fmt::Display) -> Setback {
        Failure::Failed(format!("the query to {self} failed: {cause}")).into()
    }
}

/// The address, without the user and the password.
impl fmt::Display for Database {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Sqlite { name, .. } => out.write_str(name),
            Self::Postgres(login) | Self::Mysql(login) => {
                write!(out, "{}:{}/{}", login.host, login.port, login.database)
            }
        }
    }
}

impl IdleConnections {
    fn lock(&self) -> MutexGuard<'_, ByDatabase> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

const NOT_A_READER: &str = "it is no query that only reads";

impl Query {
    /// The text with `placeholder` for its `%s`, and `%` for each `%%`.
    fn with_placeholder(&self, placeholder: &str) -> Result<String, Setback> {
        let parts = self.text.split("%%");
        if parts.clone().map(|part| part.matches("%s").count()).sum::<usize>() != 1 {
            return Err(self.database.refuses("it must have exactly one %s"));
        }
        Ok(parts.map(|part| part.replace("%s", placeholder)).collect::<Vec<_>>().join("%"))
    }

    /// Gathers rows up to the limit on an answer's size.
    fn gather<'a>(
        &self,
        columns: impl Iterator<Item = &'a str>,
        mut next_row: impl FnMut() -> Result<Option<Vec<Cell>>, Setback>,
    ) -> Result<Rows, Setback> {
        let mut rows = Rows { columns: columns.map(Text::from).collect(), rows: Vec::new() };
        let mut bytes = 0;
        while let Some(row) = next_row()? {
            bytes += row.iter().map(Cell::bytes).sum::<usize>();
            if bytes as u64 > super::MAX_ANSWER_BYTES {
                return Err(Failure::too_large(&self.database).into());
            }
            rows.rows.push(row);
        }
        Ok(rows)
    }
}

impl Cell {
    fn text(bytes: &[u8]) -> Self {
        Self::Scalar(Kind::Str(String::from_utf8_lossy(bytes).as_ref().into()))
    }

    /// Roughly how much memory the cell takes.
    fn bytes(&self) -> usize {
        size_of::<Self>()
            + match self {
                Self::Scalar(Kind::Str(text)) => text.len(),
                Self::Scalar(_) => 0,
                Self::Json(text) => text.len(),
            }
    }
}
