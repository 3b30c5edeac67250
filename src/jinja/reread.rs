//! Reads a template's output as data. Values get the lines of the template on disk, and each scalar
//! that has a secret or a placeholder in it is a secret or unknown.

use std::cell::RefCell;
use std::ops::Range;

use super::omissions::{MARK, StandIns};
use super::taint::Taint;
use super::{Error, Omission, Output};
use crate::diagnostic::{Diagnostic, Result};
use crate::format::json;
use crate::format::yaml::events::Scalar;
use crate::format::yaml::python::PyYaml;
use crate::format::yaml::{self, Dialect, Entry, Library};
use crate::value::{Key, Kind, Map, Origin, Source, Text, Value};

impl Output {
    /// Parses the text as YAML.
    ///
    /// A dictionary with a key that is made from a secret or an unknown is secret or unknown as a
    /// whole. At the top level the entry is left out instead, and added to `omissions`. A list or
    /// dictionary that an omitted statement could have added to is unknown.
    pub fn read_yaml(&mut self, dialect: &impl Dialect) -> Result<Value> {
        let error = match self.read_with_stand_ins(dialect) {
            Ok(value) => return Ok(value),
            Err(error) => error,
        };
        let Some(taint) = self.first_stand_in().cloned() else { return Err(error) };
        // The stand-ins do not fit in, so there is no telling which values they bear on.
        let mut rest = super::with_budget(|| self.without_stand_ins())?;
        let value = rest.read_with_stand_ins(dialect)?;
        self.omissions = rest.omissions;
        Ok(match value.as_map() {
            Some(_) => value.map_children(|child| tainted(child.clone(), &taint)),
            None => tainted(value, &taint),
        })
    }

    fn read_with_stand_ins(&mut self, dialect: &impl Dialect) -> Result<Value> {
        let locate = |mark: yaml::events::Mark| self.origin_at(mark.offset);
        if self.taints.is_empty() {
            return yaml::parse_mapped(self.text().as_bytes(), dialect, &locate);
        }
        let tainting = TaintingDialect {
            dialect,
            output: self,
            keys: RefCell::default(),
            stand_ins: RefCell::default(),
        };
        let mut value = yaml::parse_mapped(self.text().as_bytes(), &tainting, &locate)
            .map_err(|error| self.without_quoted_secret(error))?;
        let keys = tainting.keys.into_inner();
        let stand_ins = tainting.stand_ins.into_inner();
        if !stand_ins.is_empty() {
            if stand_ins.hides_keys(&value)
                && let Some(error) = self.first_stand_in().and_then(|taint| taint.is_secret().err())
                && self.omissions.is_empty()
            {
                Omission::record(&mut self.omissions, value.origin, error);
            }
            value = stand_ins.resolve_document(&value);
        }
        Ok(if keys.is_empty() { value } else { self.without_tainted_keys(&value, &keys) })
    }

    fn without_tainted_keys(&mut self, document: &Value, keys: &[(Key, Taint)]) -> Value {
        let document = document.map_children(|child| tainted_by_keys(child, keys));
        let Some(map) = document.as_map() else { return document };
        let mut map = Map::clone(map);
        for (key, taint) in keys {
            if let Some(entry) = map.shift_remove(key) {
                let secret = || Error::new("a top-level key is made from a secret");
                let cause = taint.is_secret().err().unwrap_or_else(secret);
                Omission::record(&mut self.omissions, entry.origin, cause);
            }
        }
        Value::map(map, document.origin)
    }

    /// Parses the text as JSON, with the same care for secrets and unknowns as `read_yaml`.
    pub fn read_json(&mut self) -> Result<Value> {
        let ends = self.text().match_indices('\n').map(|(offset, _)| offset + 1);
        let starts: Vec<usize> = [0].into_iter().chain(ends).collect();
        let locate = |origin: Origin| {
            let start = starts.get(origin.line.saturating_sub(1) as usize).copied().unwrap_or(0);
            self.origin_at(self.text().len() - self.text()[start..].trim_start().len())
        };
        // Stand-ins are no JSON.
        if self.first_stand_in().is_some() {
            return self.read_yaml(&PyYaml);
        }
        let value =
            json::parse(self.text(), Source::BUILT_IN, json::Flavor::Python).map_err(|error| {
                let origin = error.origin.map(locate);
                self.without_quoted_secret(Diagnostic { origin, column: None, ..error })
            })?;
        // Only the YAML reader says where each scalar lies, and JSON is YAML.
        if self.taints.is_empty() {
            Ok(relocated(&value, &locate))
        } else {
            self.read_yaml(&PyYaml)
        }
    }

    /// Reads each line as a string of its own.
    pub fn read_lines(&self) -> impl Iterator<Item = Value> {
        self.text().lines().map(|line| {
            let start = line.as_ptr().addr() - self.text().as_ptr().addr();
            tainted(
                Value::text(line, self.origin_at(start)),
                &self.taint_of(start..start + line.len()),
            )
        })
    }

    /// Replaces a parser's message, which may quote the text, if the text holds a secret.
    fn without_quoted_secret(&self, error: Diagnostic) -> Diagnostic {
        if self.taints.iter().all(|(_, taint)| *taint != Taint::Secret) {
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

fn tainted(value: Value, taint: &Taint) -> Value {
    match taint {
        Taint::None => value,
        Taint::Secret => value.into_secret(),
        Taint::Encrypted => Value::new(Kind::Encrypted(Text::new()), value.origin),
        Taint::Unknown(reason) => Value::unknown(reason.clone(), value.origin),
    }
}

/// Taints each dictionary that has one of these keys, as that key is tainted.
fn tainted_by_keys(value: &Value, keys: &[(Key, Taint)]) -> Value {
    let mut strongest = Taint::None;
    for (key, taint) in keys {
        if value.as_map().is_some_and(|map| map.contains_key(key)) {
            strongest.raise_to(taint);
        }
    }
    tainted(value.map_children(|child| tainted_by_keys(child, keys)), &strongest)
}

/// Reads YAML as `dialect` does, and gives each scalar the taint of its bytes in `output`.
struct TaintingDialect<'a, D> {
    dialect: &'a D,
    output: &'a Output,
    /// The keys met so far that are made from a secret or an unknown.
    keys: RefCell<Vec<(Key, Taint)>>,
    stand_ins: RefCell<StandIns>,
}

impl<D> TaintingDialect<'_, D> {
    /// Records the scalar and returns its name in the data, if it is a stand-in.
    fn stand_in(&self, scalar: &Scalar, origin: Origin) -> Option<Value> {
        if !scalar.is_plain || !scalar.text.contains(MARK) {
            return None;
        }
        // The mark may also be text that the template itself has printed.
        let taint = self.output.taint_of(scalar.bytes.clone());
        if matches!(taint, Taint::None | Taint::Secret) {
            return None;
        }
        let missing = tainted(Value::new(Kind::Null, origin), &taint);
        Some(self.stand_ins.borrow_mut().add(&scalar.text, missing))
    }
}

impl<D: Dialect> Dialect for TaintingDialect<'_, D> {
    const LIBRARY: Library = D::LIBRARY;

    fn scalar(&self, scalar: &Scalar, origin: Origin) -> Result<Value> {
        if let Some(stand_in) = self.stand_in(scalar, origin) {
            return Ok(stand_in);
        }
        Ok(match self.output.taint_of(scalar.bytes.clone()) {
            taint @ (Taint::None | Taint::Secret) => {
                tainted(self.dialect.scalar(scalar, origin)?, &taint)
            }
            taint => tainted(Value::new(Kind::Null, origin), &taint),
        })
    }

    /// A key is a secret also where it is only a part of one: `{{ {password: 1} | json }}`.
    fn key(&self, scalar: &Scalar, origin: Origin) -> Result<Option<Value>> {
        if let Some(stand_in) = self.stand_in(scalar, origin) {
            return Ok(Some(stand_in));
        }
        let Range { start, end } = scalar.bytes;
        let mut strongest = Taint::None;
        for (tainted, taint) in self.output.taints_in(start..end) {
            if (*taint == Taint::Secret && !self.output.has_secret_documents)
                || (start <= tainted.start && tainted.end <= end)
            {
                strongest.raise_to(taint);
            }
        }
        let key = match strongest {
            Taint::None => return self.dialect.key(scalar, origin),
            Taint::Secret => self.dialect.key(scalar, origin)?,
            _ => Some(Value::text(format!("<unknown key at byte {start}>"), origin)),
        };
        if let Some(key) = key.as_ref().and_then(Key::from_value) {
            self.keys.borrow_mut().push((key, strongest));
        }
        Ok(key)
    }

    fn mapping(&self, entries: Vec<Entry>) -> Result<Map> {
        self.dialect.mapping(entries)
    }

    fn tagged(&self, tag: &str, collection: Value) -> Result<Value> {
        self.dialect.tagged(tag, collection)
    }
}
