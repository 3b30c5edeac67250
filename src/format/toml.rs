//! TOML data, with the line of every key and item.

use toml::Spanned;
use toml::de::{DeTable, DeValue};
use toml::value::{Datetime, Offset};

use super::yaml::python::digits_in;
use crate::diagnostic::{Diagnostic, Result};
use crate::value::{Kind, Map, Origin, Source, Value};

pub fn parse(text: &str, source: Source) -> Result<Map> {
    let lines = Lines {
        starts: [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect(),
        source,
    };
    let document = DeTable::parse(text).map_err(|error| {
        let origin = error.span().map_or(source.whole(), |span| lines.origin(span.start));
        Diagnostic::at(origin, error.message())
    })?;
    lines.table(document.get_ref())
}

struct Lines {
    starts: Vec<usize>,
    source: Source,
}

impl Lines {
    fn origin(&self, offset: usize) -> Origin {
        self.source.line(self.starts.partition_point(|start| *start <= offset) as u32)
    }

    fn table(&self, table: &DeTable<'_>) -> Result<Map> {
        let entry = |(key, value): (&Spanned<std::borrow::Cow<'_, str>>, _)| {
            Ok((
                key.get_ref().as_ref().into(),
                self.value(value)?.at(self.origin(key.span().start)),
            ))
        };
        table.iter().map(entry).collect()
    }

    fn value(&self, value: &Spanned<DeValue<'_>>) -> Result<Value> {
        let origin = self.origin(value.span().start);
        let kind = match value.get_ref() {
            DeValue::String(text) => Some(Kind::Str(text.as_ref().into())),
            DeValue::Integer(number) => {
                let digits = number.as_str();
                digits_in(
                    number.radix(),
                    digits.starts_with('-'),
                    digits.trim_start_matches(['-', '+']),
                )
            }
            DeValue::Float(number) => number.as_str().parse().ok().map(Kind::Float),
            DeValue::Boolean(flag) => Some(Kind::Bool(*flag)),
            DeValue::Datetime(time) => Some(Kind::Time(iso(time).into())),
            DeValue::Array(items) => Some(Kind::List(
                items.iter().map(|item| self.value(item)).collect::<Result<Vec<_>>>()?.into(),
            )),
            DeValue::Table(table) => Some(Kind::Map(self.table(table)?.into())),
        };
        kind.map(|kind| Value::new(kind, origin))
            .ok_or_else(|| Diagnostic::at(origin, "this is no valid number"))
    }
}

/// As Python's `isoformat`.
fn iso(moment: &Datetime) -> String {
    let time = moment.time.map(|time| {
        let microseconds = time.nanosecond.unwrap_or(0) / 1000;
        let fraction = if microseconds > 0 { format!(".{microseconds:06}") } else { String::new() };
        let zone = moment
            .offset
            .map(|zone| if zone == Offset::Z { "+00:00".to_owned() } else { zone.to_string() });
        format!(
            "{:02}:{:02}:{:02}{fraction}{}",
            time.hour,
            time.minute,
            time.second.unwrap_or(0),
            zone.unwrap_or_default()
        )
    });
    moment.date.map(|date| date.to_string()).into_iter().chain(time).collect::<Vec<_>>().join("T")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value::KeyPath;

    #[test]
    fn keys_have_their_lines_and_python_types() {
        let data =
            parse("[a]\nn = -1_0\n\nt = 2024-01-02 03:04:05.5Z\n", Source::file("a.toml")).unwrap();
        let at = |path| KeyPath::parse(path).find(&data).unwrap();
        assert_eq!((at("a.n").as_int(), at("a.n").origin.line), (Some(-10), 2));
        assert_eq!(at("a.t"), Kind::Time("2024-01-02T03:04:05.500000+00:00".into()).into());
        assert_eq!(
            parse("a = 1\nb = \n", Source::file("a.toml")).unwrap_err().place().unwrap(),
            "a.toml:2"
        );
    }
}
