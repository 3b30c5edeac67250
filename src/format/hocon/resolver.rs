//! Applying a document's assignments in order, and filling in their substitutions.

use std::sync::Arc;

use super::{Assignment, Piece};
use crate::diagnostic::{Diagnostic, Result};
use crate::format::MAX_DEPTH;
use crate::value::{Key, Kind, Map, Origin, Text, Value, merge};

/// How many assignments substitutions may look at, and how many values and bytes they may copy.
const MAX_STEPS: usize = 20_000_000;
/// What copying one value costs, besides its text.
const STEPS_PER_VALUE: usize = 32;

pub(super) fn resolve(all: &[Assignment]) -> Result<Map> {
    let mut resolver = Resolver { all, values: vec![None; all.len()], open: Vec::new(), steps: 0 };
    resolver.replay(&[], all.len())
}

struct Resolver<'a> {
    all: &'a [Assignment],
    /// What each assignment came to, once it is worked out. An optional substitution may leave
    /// nothing.
    values: Vec<Option<Option<Value>>>,
    /// The assignments that are being worked out.
    open: Vec<usize>,
    steps: usize,
}

impl Resolver<'_> {
    /// What the assignments before `end` make of `path`, from the root down.
    fn replay(&mut self, path: &[Text], end: usize) -> Result<Map> {
        let mut root = Map::default();
        for (index, assignment) in
            self.all.iter().enumerate().take(end).filter(|(_, it)| it.bears_on(path))
        {
            if self.values[index].is_none() {
                self.open.push(index);
                self.values[index] = Some(self.joined(&assignment.pieces, assignment.origin())?);
                self.open.pop();
            }
            if let Some(Some(value)) = &self.values[index] {
                assignment.apply(value, &mut root);
            }
        }
        Ok(root)
    }

    /// The one value that the pieces make together, if any of them is defined.
    fn joined(&mut self, pieces: &[Piece], origin: Origin) -> Result<Option<Value>> {
        let mut parts = Vec::new();
        for piece in pieces {
            if let Some(value) = self.value(piece, origin)? {
                parts.push((value, piece));
            }
        }
        if let Some((unknown, _)) =
            parts.iter().find(|(value, _)| matches!(value.kind, Kind::Unknown(_)))
        {
            return Ok(Some(unknown.clone()));
        }
        let is_collection = |value: &Value| value.as_list().is_some() || value.as_map().is_some();
        if parts.len() > 1 && !parts.iter().any(|(value, _)| is_collection(value)) {
            let spelled = parts.iter().map(|part| match part {
                (_, Piece::Scalar(_, text)) => text.to_string(),
                (value, _) => {
                    Key::from_value(value).map(|text| text.to_string()).unwrap_or_default()
                }
            });
            return Ok(Some(Value::text(spelled.collect::<String>(), origin)));
        }
        let mut values = parts
            .into_iter()
            .filter(|(_, piece)| !matches!(piece, Piece::Space(_)))
            .map(|(value, _)| value);
        let Some(mut sum) = values.next() else { return Ok(None) };
        for next in values {
            append(&mut sum, &next).map_err(|error| error.or_at(origin))?;
        }
        Ok(Some(sum.at(origin)))
    }

    fn value(&mut self, piece: &Piece, origin: Origin) -> Result<Option<Value>> {
        Ok(Some(match piece {
            Piece::Scalar(value, _) => value.clone(),
            Piece::Space(text) => Value::text(text.clone(), origin),
            Piece::List(items) => {
                let items = items
                    .iter()
                    .filter_map(|(origin, pieces)| self.joined(pieces, *origin).transpose());
                Value::list(items.collect::<Result<_>>()?, origin)
            }
            Piece::Object(fields) => {
                let mut map = Map::default();
                for field in fields.iter() {
                    if let Some(value) = self.joined(&field.pieces, field.origin())? {
                        field.apply(&value, &mut map);
                    }
                }
                Value::map(map, origin)
            }
            Piece::Previous => {
                let own = self.open.last().into_iter().flat_map(|index| &self.all[*index].path);
                let path: Vec<Text> = own.map(|(step, _)| step.clone()).collect();
                return self.substitute(&path, origin);
            }
            Piece::Substitution { path, is_optional } => {
                let value = self.substitute(path, origin)?;
                if value.is_none() && !is_optional {
                    let name = path.join(".");
                    let message = format!("${{{name}}} is not set, or leads round in a loop");
                    return Err(Diagnostic::at(origin, message));
                }
                return Ok(value);
            }
        }))
    }

    /// The value at a path, if it is set. A path that is just being set stands for what it was
    /// before.
    fn substitute(&mut self, path: &[Text], origin: Origin) -> Result<Option<Value>> {
        let too_much = || Diagnostic::at(origin, "substitutions grow or nest beyond the limit");
        self.steps += self.all.len();
        if self.steps > MAX_STEPS || self.open.len() > MAX_DEPTH {
            return Err(too_much());
        }
        let end = self.open.iter().copied().filter(|index| self.all[*index].bears_on(path)).min();
        let root = Value::from(self.replay(path, end.unwrap_or(self.all.len()))?);
        let name = path.join(".");
        match path.iter().try_fold(&root, |value, step| value.get(step)) {
            Some(value) if self.charge(value, 0) => Ok(Some(value.all_at(origin))),
            Some(_) => Err(too_much()),
            // HOCON falls back on the environment.
            None if end.is_none() && is_environment_variable(&name) => {
                let reason = format!("it reads the server's environment variable {name}");
                Ok(Some(Value::unknown(reason, origin)))
            }
            None => Ok(None),
        }
    }

    /// Counts the value's size, and says whether that is still within the limits.
    fn charge(&mut self, value: &Value, depth: usize) -> bool {
        self.steps += STEPS_PER_VALUE + value.as_str().map_or(0, str::len);
        self.steps <= MAX_STEPS
            && depth <= MAX_DEPTH
            && value.children().all(|child| self.charge(child, depth + 1))
    }
}

/// Joins two lists, or merges two objects.
fn append(sum: &mut Value, next: &Value) -> Result<()> {
    match (&mut sum.kind, &next.kind) {
        (Kind::List(items), Kind::List(more)) => Arc::make_mut(items).extend_from_slice(more),
        (Kind::Map(map), Kind::Map(more)) => {
            merge::recurse(Arc::make_mut(map), more, &merge::stronger_wins);
        }
        _ => {
            let message = format!("{} cannot be joined with {}", sum.type_name(), next.type_name());
            return Err(Diagnostic::new(message));
        }
    }
    Ok(())
}

fn is_environment_variable(name: &str) -> bool {
    name.bytes().all(|byte| matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b'_'))
}
