//! TOML data, with the line of every key and item.

use toml::Spanned;
use toml::de::{DeTable, DeValue};
use toml::value::{Datetime, Offset};

use super::yaml::python::digits_in;
use crate::diagnostic::{Diagnostic, Result};
use crate::value::{Kind, Map, Origin, Source, Value};

pub fn parse(text: &str, source: Source) -> Result<Map> {
    let converter = Converter {
        line_starts: [0]
            .into_iter()
            .chain(text.match_indices('\n').map(|(at, _)| at + 1))
            .collect(),
        source,
    };
    let document = DeTable::parse(text).map_err(|error| {
        let origin = error.span().map_or(source.whole(), |span| converter.origin(span.start));
        Diagnostic::at(origin, error.message())
    })?;
    converter.table(document.get_ref())
}

/// Makes values with lines of the `toml` crate's tree, which has byte offsets.
struct Converter {
    line_starts: Vec<usize>,
    source: Source,
}

impl Converter {
    fn origin(&self, offset: usize) -> Origin {
        self.source.line(self.line_starts.partition_point(|start| *start <= offset) as u32)
    }

    fn table(&self, table: &DeTable<'_>) -> Result<Map> {
        let mut map = Map::default();
        for (key, value) in table {
            let origin = self.origin(key.span().start);
            map.insert(key.get_ref().as_ref().into(), self.value(value)?.at(origin));
        }
        Ok(map)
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

/// Spells a date, a time or both as Python's `isoformat` does.
fn iso(moment: &Datetime) -> String {
    let mut text = moment.date.map(|date| date.to_string()).unwrap_or_default();
    let Some(time) = moment.time else { return text };
    if moment.date.is_some() {
        text.push('T');
    }
    text += &format!("{:02}:{:02}:{:02}", time.hour, time.minute, time.second.unwrap_or(0));
    let microseconds = time.nanosecond.unwrap_or(0) / 1000;
    if microseconds > 0 {
        text += &format!(".{microseconds:06}");
    }
    match moment.offset {
        Some(Offset::Z) => text + "+00:00",
        Some(zone) => text + &zone.to_string(),
        None => text,
    }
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
