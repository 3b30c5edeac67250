//! `sqlite3`, `postgres` and `mysql`: the rows of queries that are given the minion's id.

mod shape;

use std::sync::Arc;

use shape::{Shape, Shaper};

use super::{Call, Result, SourceError, fail};
use crate::format::json::{self, Flavor};
use crate::outside::sql::{Cell, Database, Encryption, Login, Query};
use crate::python;
use crate::salt::merge::PillarPart;
use crate::value::{Key, Source, Text, Value};

pub fn ask_sqlite(call: &mut Call) -> Result<PillarPart> {
    let Some(file) = call.option("sqlite3")?.and_then(|options| options.get("database")?.as_str())
    else {
        return fail("the option sqlite3:database is missing");
    };
    let database = Database::sqlite(&call.master.files, &call.master.locate(file))?;
    ask(call, &database)
}

pub fn ask_postgres(call: &mut Call) -> Result<PillarPart> {
    ask(call, &Database::Postgres(login(call, 5432)?))
}

pub fn ask_mysql(call: &mut Call) -> Result<PillarPart> {
    ask(call, &Database::Mysql(login(call, 3306)?))
}

fn login(call: &Call, default_port: u16) -> Result<Login> {
    let options = call.option(&call.entry.name)?;
    let get = |name| options?.get(name);
    let text = |name, default: &str| get(name).map_or(default.into(), python::text).into_owned();
    let port = text("port", &default_port.to_string());
    Ok(Login {
        host: text("host", "localhost"),
        port: port.parse().or_else(|_| fail(format!("{port} is no port")))?,
        user: text("user", "salt"),
        password: text("pass", "salt"),
        database: text("db", "salt"),
        encryption: encryption(call, get("ssl")),
    })
}

/// The encryption that MySQL's option `ssl` asks for, which is a flag or names files.
fn encryption(call: &Call, option: Option<&Value>) -> Encryption {
    let file =
        |name| Some(call.master.files.absolute(call.master.locate(option?.get(name)?.as_str()?)));
    match option {
        Some(option) if python::is_true(option) => {
            Encryption::Required { authority: file("ca"), identity: file("cert").zip(file("key")) }
        }
        Some(option) if option.as_bool() == Some(false) => Encryption::Off,
        _ => Encryption::Preferred,
    }
}

fn ask(call: &mut Call, database: &Database) -> Result<PillarPart> {
    let source = Source::named(&format!("{} {database}", call.entry.name));
    let mut shaper = Shaper::new(source.whole());
    for (name, query) in queries(&call.entry.arguments) {
        let Some((text, shape)) = details(query) else { continue };
        let query = Query { database: database.clone(), text, parameter: call.id().into() };
        let rows = match call.timed(call.master.outside.query(&query)) {
            Ok(rows) => rows,
            // Salt keeps what the queries before it gave.
            Err(error) if !shaper.is_empty() => {
                call.fail_in_part(error);
                break;
            }
            Err(error) => return Err(error),
        };
        let row = |row: &Vec<Cell>| {
            row.iter().map(|cell| value(cell, source)).collect::<Result<Vec<_>>>()
        };
        shaper.add(name, &shape, &rows.columns, rows.rows.iter().map(row))?;
    }
    let data = Arc::new(shaper.finish());
    call.layer(source, &data);
    Ok(PillarPart::new(data))
}

/// Each query with the key that its rows go under. Salt sorts named queries.
fn queries(arguments: &Value) -> Vec<(Option<&Key>, &Value)> {
    let Some(named) = arguments.as_map() else {
        let unnamed = super::arguments::one_or_many(arguments);
        return unnamed.iter().map(|query| (None, query)).collect();
    };
    let mut queries: Vec<_> = named.iter().map(|(name, query)| (Some(name), query)).collect();
    queries.sort_by_key(|(name, _)| name.map(Key::text));
    queries
}

/// The text of a query and the shape of its result. A query is text, `[TEXT, DEPTH]` or `{query:
/// TEXT, ...}`, and Salt passes over anything else.
fn details(query: &Value) -> Option<(Text, Shape)> {
    let items = query.as_list().unwrap_or_default();
    let text = items
        .first()
        .or_else(|| query.get("query"))
        .unwrap_or(query)
        .as_str()
        .filter(|text| !text.is_empty())?;
    let number = |value: &Value| usize::try_from(value.as_int()?).ok();
    let flag = |name| query.get(name).is_some_and(python::is_true);
    let with_lists = query.get("with_lists").map(|columns| match columns.as_str() {
        Some(text) => text.split(',').filter_map(|column| column.trim().parse().ok()).collect(),
        None => columns.children().filter_map(number).collect(),
    });
    let shape = Shape {
        depth: items.get(1).or_else(|| query.get("depth")).and_then(number).unwrap_or(0),
        with_lists: with_lists.unwrap_or_default(),
        as_list: flag("as_list"),
        as_json: flag("as_json"),
        ignore_null: flag("ignore_null"),
    };
    Some((text.into(), shape))
}

fn value(cell: &Cell, source: Source) -> Result<Value> {
    match cell {
        Cell::Scalar(kind) => Ok(Value::new(kind.clone(), source.whole())),
        Cell::Json(text) => json::parse(text, source, Flavor::Python).map_err(SourceError::from),
    }
}
