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

use super::outages::Trouble;
use super::{Answer, Failure, Outside, leftovers};
use crate::diagnostic::Result;
use crate::project::Snapshot;
use crate::value::{Kind, Text};

/// Two that are equal are made once.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Query {
    pub database: Database,
    /// In the style of Python's drivers: the parameter is `?` for SQLite, else `%s`.
    pub text: Text,
    pub parameter: Text,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Database {
    Sqlite { name: Text, copy: PathBuf },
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
    /// Wherever the server offers it.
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
    fn query(&mut self, query: &Query, timeout: Duration) -> std::result::Result<Rows, Trouble>;
}

/// Connections that no query is using.
#[derive(Default)]
pub(super) struct Idle(Mutex<HashMap<Database, Vec<Box<dyn Connection>>>>);

impl Outside {
    pub fn query(&self, query: &Query) -> Answer<Rows> {
        let database = &query.database;
        if !self.consent.net && !matches!(database, Database::Sqlite { .. }) {
            return Failure::may_not_contact(database).into();
        }
        self.memory.rows.once(query, || self.memory.outages.guard(database, || self.ask(query)))
    }

    /// Asks on a thread that can be left behind, since a driver may wait for a frozen server for ever.
    fn ask(&self, query: &Query) -> std::result::Result<Rows, Trouble> {
        let _step = tracing::info_span!("query", server = query.database.host()).entered();
        let idle = self.memory.connections.lock().get_mut(&query.database).and_then(Vec::pop);
        let (timeout, connect_timeout) = (self.request_timeout(), self.connect_timeout());
        let (sender, outcome) = mpsc::channel();
        let own = query.clone();
        thread::spawn(move || {
            let connection = idle.map_or_else(|| own.database.connect(connect_timeout), Ok);
            // The database's own limit is the longer one: it only ends the work that we gave up on.
            sender.send(
                connection.and_then(|mut connection| {
                    Ok((connection.query(&own, timeout * 2)?, connection))
                }),
            )
        });
        let slow = |_| {
            Trouble::Slow(Failure::Failed(format!(
                "{} timed out after {timeout:?}",
                query.database
            )))
        };
        let (rows, connection) = outcome.recv_timeout(timeout).map_err(slow)??;
        self.memory.connections.lock().entry(query.database.clone()).or_default().push(connection);
        Ok(rows)
    }
}

impl Database {
    /// The SQLite file as the snapshot has it. SQLite gets a private copy, since even a reader may
    /// create files beside a database.
    pub fn sqlite(files: &Snapshot, path: &Path) -> Result<Self> {
        let mut log = path.as_os_str().to_owned();
        log.push("-wal");
        let (data, log) = (files.read(path)?.bytes, files.read(log).ok().map(|log| log.bytes));
        let copy = leftovers::folder_for(&(&data, &log), |folder| {
            std::fs::write(folder.join("db"), &data)?;
            log.iter().try_for_each(|log| std::fs::write(folder.join("db-wal"), log))
        });
        let source = files.source(path);
        Ok(Self::Sqlite {
            name: source.name(),
            copy: copy.map_err(|failure| failure.at(source.whole()))?.join("db"),
        })
    }

    fn connect(&self, timeout: Duration) -> std::result::Result<Box<dyn Connection>, Trouble> {
        let connection: std::result::Result<Box<dyn Connection>, String> = match self {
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
            Trouble::Down(Failure::Failed(format!("cannot connect to {self}: {cause}")))
        })
    }

    /// `None` for a database that is a file.
    fn host(&self) -> Option<&str> {
        match self {
            Self::Sqlite { .. } => None,
            Self::Postgres(login) | Self::Mysql(login) => Some(&login.host),
        }
    }

    fn refuses(&self, cause: impl fmt::Display) -> Trouble {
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

impl Idle {
    fn lock(&self) -> MutexGuard<'_, HashMap<Database, Vec<Box<dyn Connection>>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

const NOT_A_READER: &str = "it is no query that only reads";

impl Query {
    /// The text with `placeholder` for its `%s`, and `%` for each `%%`.
    fn with_placeholder(&self, placeholder: &str) -> std::result::Result<String, Trouble> {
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
        mut next_row: impl FnMut() -> std::result::Result<Option<Vec<Cell>>, Trouble>,
    ) -> std::result::Result<Rows, Trouble> {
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

    fn bytes(&self) -> usize {
        size_of::<Self>()
            + match self {
                Self::Scalar(Kind::Str(text)) => text.len(),
                Self::Scalar(_) => 0,
                Self::Json(text) => text.len(),
            }
    }
}
