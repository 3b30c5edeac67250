//! Reads a template's output as data. Values get the lines of the template on disk, and each scalar
//! that has a secret or a placeholder in it is a secret or unknown.

use std::cell::RefCell;
use std::ops::Range;

use super::Output;
use super::collections::Veil;
use super::omissions::{MARK, StandIns};
use crate::diagnostic::{Diagnostic, Result};
use crate::format::json;
use crate::format::yaml::events::Scalar;
use crate::format::yaml::python::PyYaml;
use crate::format::yaml::{self, Dialect, Entry, Library};
use crate::value::{Key, Kind, Map, Origin, Source, Text, Value};

impl Output {
    /// A dictionary with a key that is made from a secret or an unknown is that as a whole. At the
    /// top level the entry is left out instead, and added to `gaps`.
    ///
    /// A list or dictionary that an omitted statement could have added to is unknown.
    pub fn read_yaml(&mut self, dialect: &impl Dialect) -> Result<Value> {
        let error = match self.read_with_stand_ins(dialect) {
            Ok(value) => return Ok(value),
            Err(error) => error,
        };
        let Some(veil) = self.omitted().cloned() else { return Err(error) };
        // The stand-ins do not fit in, so there is no telling which values they bear on.
        let mut rest = super::with_budget(|| self.without_stand_ins())?;
        let value = rest.read_with_stand_ins(dialect)?;
        self.gaps = rest.gaps;
        Ok(match value.as_map() {
            Some(_) => value.map_children(|child| veiled(child.clone(), &veil)),
            None => veiled(value, &veil),
        })
    }

    fn read_with_stand_ins(&mut self, dialect: &impl Dialect) -> Result<Value> {
        let locate = |mark: yaml::events::Mark| self.origin_at(mark.offset);
        if self.veils.is_empty() {
            return yaml::parse_mapped(self.text().as_bytes(), dialect, &locate);
        }
        let veiling = Veiling {
            dialect,
            output: self,
            keys: RefCell::default(),
            stand_ins: RefCell::default(),
        };
        let mut value = yaml::parse_mapped(self.text().as_bytes(), &veiling, &locate)
            .map_err(|error| self.discreet(error))?;
        let keys = veiling.keys.into_inner();
        let stand_ins = veiling.stand_ins.into_inner();
        if !stand_ins.is_empty() {
            if stand_ins.hides_keys(&value)
                && let Some(error) = self.omitted().and_then(|veil| veil.is_secret().err())
                && self.gaps.is_empty()
            {
                self.note_gap(value.origin, error);
            }
            value = stand_ins.settle_document(&value);
        }
        if keys.is_empty() {
            return Ok(value);
        }
        let value = value.map_children(|child| veil_by_keys(child, &keys));
        let Some(map) = value.as_map() else { return Ok(value) };
        let mut map = Map::clone(map);
        for (key, veil) in keys {
            if let Some(entry) = map.shift_remove(&key) {
                let secret = || super::Error::new("a top-level key is made from a secret");
                self.note_gap(entry.origin, veil.is_secret().err().unwrap_or_else(secret));
            }
        }
        Ok(Value::map(map, value.origin))
    }

    pub fn read_json(&mut self) -> Result<Value> {
        let ends = self.text().match_indices('\n').map(|(offset, _)| offset + 1);
        let starts: Vec<usize> = [0].into_iter().chain(ends).collect();
        let locate = |origin: Origin| {
            let start = starts.get(origin.line.saturating_sub(1) as usize).copied().unwrap_or(0);
            self.origin_at(self.text().len() - self.text()[start..].trim_start().len())
        };
        // Stand-ins are no JSON.
        if self.omitted().is_some() {
            return self.read_yaml(&PyYaml);
        }
        let value =
            json::parse(self.text(), Source::BUILT_IN, json::Flavor::Python).map_err(|error| {
                self.discreet(Diagnostic {
                    origin: error.origin.map(locate),
                    column: None,
                    ..error
                })
            })?;
        // Only the YAML reader says where each scalar lies, and JSON is YAML.
        if self.veils.is_empty() { Ok(relocated(&value, &locate)) } else { self.read_yaml(&PyYaml) }
    }

    /// Each line as a string of its own.
    pub fn read_lines(&self) -> impl Iterator<Item = Value> {
        self.text().lines().map(|line| {
            let start = line.as_ptr().addr() - self.text().as_ptr().addr();
            veiled(
                Value::text(line, self.origin_at(start)),
                &self.veil_over(start..start + line.len()),
            )
        })
    }

    /// A parser's message may quote the text.
    fn discreet(&self, error: Diagnostic) -> Diagnostic {
        if self.veils.iter().all(|(_, veil)| *veil != Veil::Secret) {
            return error;
        }
        Diagnostic {
            message: "the rendered text, which holds a secret, is not valid data".into(),
            help: None,
            ..error
        }
    }
}

fn relocated(value: &Value, locate: &impl Fn(Origin) -> Origin) -> Value {
    value.map_children(|child| relocated(child, locate)).at(locate(value.origin))
}

fn veiled(value: Value, veil: &Veil) -> Value {
    match veil {
        Veil::None => value,
        Veil::Secret => value.into_secret(),
        Veil::Encrypted => Value::new(Kind::Encrypted(Text::new()), value.origin),
        Veil::Unknown(reason) => Value::unknown(reason.clone(), value.origin),
    }
}

fn veil_by_keys(value: &Value, keys: &[(Key, Veil)]) -> Value {
    let mut thickest = Veil::None;
    let own =
        keys.iter().filter(|(key, _)| value.as_map().is_some_and(|map| map.contains_key(key)));
    own.for_each(|(_, veil)| thickest.thicken(veil));
    veiled(value.map_children(|child| veil_by_keys(child, keys)), &thickest)
}

struct Veiling<'a, D> {
    dialect: &'a D,
    output: &'a Output,
    keys: RefCell<Vec<(Key, Veil)>>,
    stand_ins: RefCell<StandIns>,
}

impl<D> Veiling<'_, D> {
    fn stand_in(&self, scalar: &Scalar, origin: Origin) -> Option<Value> {
        let veil = (scalar.is_plain && scalar.text.contains(MARK))
            .then(|| self.output.veil_over(scalar.bytes.clone()));
        let veil = veil.filter(|veil| veil.is_secret().is_err())?;
        Some(
            self.stand_ins
                .borrow_mut()
                .add(&scalar.text, veiled(Value::new(Kind::Null, origin), &veil)),
        )
    }
}

impl<D: Dialect> Dialect for Veiling<'_, D> {
    const LIBRARY: Library = D::LIBRARY;

    fn scalar(&self, scalar: &Scalar, origin: Origin) -> Result<Value> {
        if let Some(stand_in) = self.stand_in(scalar, origin) {
            return Ok(stand_in);
        }
        Ok(match self.output.veil_over(scalar.bytes.clone()) {
            veil @ (Veil::None | Veil::Secret) => {
                veiled(self.dialect.scalar(scalar, origin)?, &veil)
            }
            veil => veiled(Value::new(Kind::Null, origin), &veil),
        })
    }

    /// A key is a secret also where it is only a part of one: `{{ {password: 1} | json }}`.
    fn key(&self, scalar: &Scalar, origin: Origin) -> Result<Option<Value>> {
        if let Some(stand_in) = self.stand_in(scalar, origin) {
            return Ok(Some(stand_in));
        }
        let Range { start, end } = scalar.bytes;
        let mut thickest = Veil::None;
        for (veiled, veil) in self.output.veils_near(start..end) {
            if (*veil == Veil::Secret && !self.output.has_secret_documents)
                || (start <= veiled.start && veiled.end <= end)
            {
                thickest.thicken(veil);
            }
        }
        let key = match thickest {
            Veil::None => return self.dialect.key(scalar, origin),
            Veil::Secret => self.dialect.key(scalar, origin)?,
            _ => Some(Value::text(format!("<unknown key at byte {start}>"), origin)),
        };
        self.keys
            .borrow_mut()
            .extend(key.as_ref().and_then(Key::from_value).map(|key| (key, thickest)));
        Ok(key)
    }

    fn mapping(&self, entries: Vec<Entry>) -> Result<Map> {
        self.dialect.mapping(entries)
    }

    fn tagged(&self, tag: &str, collection: Value) -> Result<Value> {
        self.dialect.tagged(tag, collection)
    }
}
