//! The driver for MySQL and MariaDB.

use std::time::Duration;

use mysql::consts::ColumnType;
use mysql::prelude::Queryable;
use mysql::{
    AccessMode, ClientIdentity, Column, Conn, DriverError, OptsBuilder, Row, SslOpts, TxOpts, Value,
};

use super::{Cell, Connection, Encryption, Login, NOT_A_READER, Query, Rows, Setback};
use crate::value::Kind;

pub(super) fn connect(login: &Login, timeout: Duration) -> Result<Box<dyn Connection>, String> {
    let options = OptsBuilder::new()
        .ip_or_hostname(Some(&login.host))
        .tcp_port(login.port)
        .user(Some(&login.user))
        .pass(Some(&login.password))
        .db_name(Some(&login.database))
        .tcp_connect_timeout(Some(timeout))
        .prefer_socket(false)
        .init(vec!["SET SESSION TRANSACTION READ ONLY"]);
    let connection = match Conn::new(options.clone().ssl_opts(tls_options(&login.encryption))) {
        // The server says so in its greeting, before anything is sent to it.
        Err(mysql::Error::DriverError(DriverError::TlsNotSupported))
            if login.encryption == Encryption::Preferred =>
        {
            Conn::new(options)
        }
        connection => connection,
    };
    Ok(Box::new(connection.map_err(|error| describe(&error))?))
}

/// Like MySQL's own client, it verifies the server only where it is given an authority.
fn tls_options(encryption: &Encryption) -> Option<SslOpts> {
    let (authority, identity) = match encryption.clone() {
        Encryption::Off => return None,
        Encryption::Preferred => (None, None),
        Encryption::Required { authority, identity } => (authority, identity),
    };
    let options = SslOpts::default()
        .with_danger_accept_invalid_certs(authority.is_none())
        .with_root_cert_path(authority)
        .with_client_identity(
            identity.map(|(certificate, key)| ClientIdentity::new(certificate, key)),
        );
    Some(options)
}

impl Connection for Conn {
    fn query(&mut self, query: &Query, timeout: Duration) -> Result<Rows, Setback> {
        let refuses = |error| query.database.refuses(describe(&error));
        let statement = self.prep(query.with_placeholder("?")?).map_err(refuses)?;
        // SELECT INTO OUTFILE writes although the transaction is read-only.
        if statement.num_columns() == 0 {
            return Err(query.database.refuses(NOT_A_READER));
        }
        // MariaDB and MySQL each know one of the two settings.
        self.query_drop(format!("SET max_statement_time = {}", timeout.as_secs_f64()))
            .or_else(|_| {
                self.query_drop(format!("SET max_execution_time = {}", timeout.as_millis()))
            })
            .map_err(refuses)?;
        let read_only = TxOpts::default().set_access_mode(Some(AccessMode::ReadOnly));
        let mut transaction = self.start_transaction(read_only).map_err(refuses)?;
        let mut rows =
            transaction.exec_iter(&statement, (query.parameter.as_str(),)).map_err(refuses)?;
        let columns = rows.columns().as_ref().to_vec();
        let names: Vec<_> = columns.iter().map(Column::name_str).collect();
        let cells = |row: Row| {
            columns
                .iter()
                .enumerate()
                .map(|(index, column)| cell(column, row.as_ref(index)))
                .collect()
        };
        query.gather(names.iter().map(AsRef::as_ref), || {
            Ok(rows.next().transpose().map_err(refuses)?.map(cells))
        })
    }
}

fn cell(column: &Column, value: Option<&Value>) -> Cell {
    let fraction = |micros: u32| if micros == 0 { String::new() } else { format!(".{micros:06}") };
    Cell::Scalar(match *value.unwrap_or(&Value::NULL) {
        Value::NULL => Kind::Null,
        Value::Bytes(ref bytes) => return Cell::text(bytes),
        Value::Int(number) => Kind::Int(number),
        Value::UInt(number) => {
            number.try_into().map_or_else(|_| Kind::BigInt(number.to_string().into()), Kind::Int)
        }
        // Through its digits, so that 0.1 stays 0.1.
        Value::Float(number) => Kind::Float(number.to_string().parse().unwrap_or(number.into())),
        Value::Double(number) => Kind::Float(number),
        Value::Date(year, month, day, hour, minute, second, micros) => {
            let time = match column.column_type() {
                ColumnType::MYSQL_TYPE_DATE => String::new(),
                _ => format!("T{hour:02}:{minute:02}:{second:02}{}", fraction(micros)),
            };
            Kind::Time(format!("{year:04}-{month:02}-{day:02}{time}").into())
        }
        Value::Time(is_negative, days, hours, minutes, seconds, micros) => {
            let sign = if is_negative { "-" } else { "" };
            let hours = days * 24 + u32::from(hours);
            Kind::Time(
                format!("{sign}{hours:02}:{minutes:02}:{seconds:02}{}", fraction(micros)).into(),
            )
        }
    })
}

fn describe(error: &mysql::Error) -> String {
    match error {
        mysql::Error::MySqlError(refusal) => refusal.message.clone(),
        mysql::Error::IoError(cause) => cause.to_string(),
        mysql::Error::DriverError(cause) => cause.to_string(),
        other => other.to_string(),
    }
}
