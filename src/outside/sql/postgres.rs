//! The PostgreSQL driver. The server turns each cell into JSON, so every type that it has can be read.

use std::error::Error;
use std::time::Duration;

use postgres::fallible_iterator::FallibleIterator;
use postgres::types::private::BytesMut;
use postgres::types::{Format, IsNull, ToSql, Type, to_sql_checked};
use postgres::{Client, Column, Row};

use super::{Cell, Connection, Login, NOT_A_READER, Query, Rows, Setback, postgres_tls};
use crate::value::Kind;

pub(super) fn connect(login: &Login, timeout: Duration) -> Result<Box<dyn Connection>, String> {
    let mut config = Client::configure();
    config
        .host(&login.host)
        .port(login.port)
        .user(&login.user)
        .password(&login.password)
        .dbname(&login.database);
    config.application_name("whowins").connect_timeout(timeout);
    let (mode, connector) = postgres_tls::settings()?;
    let client = config.ssl_mode(mode).connect(connector).map_err(|error| describe(&error))?;
    Ok(Box::new(client))
}

impl Connection for Client {
    fn query(&mut self, query: &Query, timeout: Duration) -> Result<Rows, Setback> {
        let refuses = |error| query.database.refuses(describe(&error));
        let text = query.with_placeholder("$1")?;
        let text = text.trim_end_matches(|last: char| last == ';' || last.is_whitespace());
        // Where nothing in the query says what type the parameter has, it is text.
        let written = self
            .prepare(text)
            .or_else(|_| self.prepare_typed(text, &[Type::TEXT]))
            .map_err(refuses)?;
        let columns = written.columns();
        if columns.is_empty() {
            return Err(query.database.refuses(NOT_A_READER));
        }
        let names: Vec<_> = (0..columns.len()).map(|index| format!("c{index}")).collect();
        let cells: Vec<_> =
            columns.iter().zip(&names).map(|(column, name)| as_json(column, name)).collect();
        let wrapped =
            format!("SELECT {} FROM ({text}\n) AS written({})", cells.join(", "), names.join(", "));

        // Dropping the transaction rolls it back, and with it any setting that the query changed.
        let mut transaction = self.build_transaction().read_only(true).start().map_err(refuses)?;
        transaction
            .batch_execute(&format!("SET LOCAL statement_timeout = {}", timeout.as_millis()))
            .map_err(refuses)?;
        let statement = transaction.prepare_typed(&wrapped, written.params()).map_err(refuses)?;
        let mut rows =
            transaction.query_raw(&statement, [Literal(&query.parameter)]).map_err(refuses)?;
        let cells = |row: Row| {
            columns
                .iter()
                .enumerate()
                .map(|(index, column)| Ok(cell(column, row.try_get(index)?)))
                .collect()
        };
        query.gather(columns.iter().map(Column::name), || {
            rows.next().and_then(|row| row.map(cells).transpose()).map_err(refuses)
        })
    }
}

/// The SQL that gives a column as JSON. An exact decimal stays text, since a float would round it.
fn as_json(column: &Column, name: &str) -> String {
    let cast = match *column.type_() {
        Type::NUMERIC => "::text",
        Type::NUMERIC_ARRAY => "::text[]",
        _ => "",
    };
    format!("to_json({name}{cast})::text")
}

fn cell(column: &Column, json: Option<String>) -> Cell {
    let Some(json) = json else { return Cell::Scalar(Kind::Null) };
    if !matches!(
        *column.type_(),
        Type::FLOAT4 | Type::FLOAT8 | Type::FLOAT4_ARRAY | Type::FLOAT8_ARRAY
    ) {
        return Cell::Json(json);
    }
    // The server writes the float 2.0 as `2`.
    let pieces = json.split_inclusive([',', ']']).map(|piece| {
        let number = piece.trim_end_matches([',', ']']);
        let is_whole = number.trim_start_matches('[').parse::<i64>().is_ok();
        format!("{number}{}{}", if is_whole { ".0" } else { "" }, &piece[number.len()..])
    });
    Cell::Json(pieces.collect())
}

fn describe(error: &postgres::Error) -> String {
    match (error.as_db_error(), error.source()) {
        (Some(refusal), _) => refusal.message().to_owned(),
        (None, Some(cause)) => cause.to_string(),
        (None, None) => error.to_string(),
    }
}

/// A parameter that the server reads as it would a quoted literal, whatever type it is compared with.
#[derive(Debug)]
struct Literal<'a>(&'a str);

impl ToSql for Literal<'_> {
    fn to_sql(&self, _: &Type, out: &mut BytesMut) -> Result<IsNull, Box<dyn Error + Sync + Send>> {
        out.extend_from_slice(self.0.as_bytes());
        Ok(IsNull::No)
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    fn encode_format(&self, _: &Type) -> Format {
        Format::Text
    }

    to_sql_checked!();
}
