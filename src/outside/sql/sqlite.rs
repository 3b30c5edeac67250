//! The SQLite driver.

use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use rusqlite::types::ValueRef;
use rusqlite::{OpenFlags, Row};

use super::{Cell, Connection, NOT_A_READER, Query, Rows, Setback};
use crate::value::Kind;

pub(super) fn connect(file: &Path, timeout: Duration) -> Result<Box<dyn Connection>, String> {
    let connection = rusqlite::Connection::open_with_flags(file, OpenFlags::SQLITE_OPEN_READ_ONLY)
        .and_then(|connection| connection.busy_timeout(timeout).map(|()| connection));
    Ok(Box::new(connection.map_err(|error| error.to_string())?))
}

impl Connection for rusqlite::Connection {
    fn query(&mut self, query: &Query, timeout: Duration) -> Result<Rows, Setback> {
        // SQLite has no time limit, so a thread interrupts it unless `_running` is dropped in time.
        let interrupt = self.get_interrupt_handle();
        let (_running, ended) = mpsc::channel::<()>();
        thread::spawn(move || {
            if ended.recv_timeout(timeout) == Err(RecvTimeoutError::Timeout) {
                interrupt.interrupt();
            }
        });

        let refuses = |error| query.database.refuses(error);
        let mut statement = self.prepare_cached(&query.text).map_err(refuses)?;
        // ATTACH and VACUUM INTO could create files although the database is read-only.
        if !statement.readonly() || statement.column_count() == 0 {
            return Err(query.database.refuses(NOT_A_READER));
        }
        let columns: Vec<String> = statement.column_names().map(str::to_owned).collect();
        let mut rows = statement.query([query.parameter.as_str()]).map_err(refuses)?;
        let cells =
            |row: &Row| (0..columns.len()).map(|index| row.get_ref(index).map(cell)).collect();
        query.gather(columns.iter().map(String::as_str), || {
            rows.next().and_then(|row| row.map(cells).transpose()).map_err(refuses)
        })
    }
}

fn cell(value: ValueRef) -> Cell {
    match value {
        ValueRef::Null => Cell::Scalar(Kind::Null),
        ValueRef::Integer(number) => Cell::Scalar(Kind::Int(number)),
        ValueRef::Real(number) => Cell::Scalar(Kind::Float(number)),
        ValueRef::Text(bytes) | ValueRef::Blob(bytes) => Cell::text(bytes),
    }
}
