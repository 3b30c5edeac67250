//! Keeps the line that won for each value while a state's template works on it. All of this is
//! done only for [`Detail::Sources`].

use foldhash::HashMap;

use super::data::mark_ordered;
use super::inputs::Inputs;
use crate::jinja::{Dict, Object};
use crate::value::traced_text::Detail;
use crate::value::{Kind, Map, Origin, Source, Text, Value};

/// A dictionary that a template has taken from another file, as from a formula's `map.jinja`.
#[derive(Clone)]
pub struct Import {
    pub from: Source,
    /// Its name in that file.
    pub name: Text,
    /// Each part of it has the origin that won.
    pub value: Value,
}

/// The dotted paths of the pillar's scalars, by the lines that they are written on.
#[derive(Default)]
pub struct PillarLines(HashMap<Origin, Vec<(String, Value)>>);

impl PillarLines {
    pub fn new(pillar: &Map) -> Self {
        let mut lines = Self::default();
        for (key, value) in pillar {
            lines.add(key.text().into_owned(), value);
        }
        lines
    }

    fn add(&mut self, path: String, value: &Value) {
        match &value.kind {
            Kind::Map(entries) => {
                for (key, entry) in entries.iter() {
                    self.add(format!("{path}.{key}"), entry);
                }
            }
            Kind::List(items) => {
                for (index, item) in items.iter().enumerate() {
                    self.add(format!("{path}.{index}"), item);
                }
            }
            _ => self.0.entry(value.origin).or_default().push((path, value.clone())),
        }
    }

    /// The path of the scalar that a value with this origin was made from.
    pub fn path_of(&self, value: &Value) -> Option<&str> {
        let on_line = self.0.get(&value.origin)?;
        let only = on_line.first().filter(|_| on_line.len() == 1);
        only.or_else(|| on_line.iter().find(|(_, own)| own == value)).map(|(path, _)| path.as_str())
    }
}

impl Inputs<'_> {
    /// Data that was read from text, as the template gets it. What came into that text from the
    /// pillar gets its key back.
    pub fn loaded(&mut self, data: &Value) -> Object {
        if self.detail == Detail::Text {
            return data.into();
        }
        let lines = self.pillar_lines.get_or_insert_with(|| PillarLines::new(self.view.pillar));
        with_origins(data, lines)
    }

    /// Like `loaded`, for data from Salt's YAML renderer, such as a state's `context`.
    pub fn rendered(&mut self, data: &Value) -> Object {
        let object = self.loaded(data);
        if self.is_on_minion() {
            mark_ordered(&object);
        }
        object
    }

    /// Records that the template has taken `object` from another file, if that is a dictionary.
    pub fn note_import(&mut self, from: Source, name: &str, object: &Object) {
        if self.detail == Detail::Sources
            && matches!(object.peek(), Ok((Object::Dict(_), _)))
            && let Ok(value) = object.to_value(from.whole())
        {
            self.imports.push(Import { from, name: name.into(), value });
        }
    }
}

fn with_origins(data: &Value, lines: &PillarLines) -> Object {
    let object = match &data.kind {
        Kind::Map(entries) => {
            let entries = entries.iter().map(|(key, it)| (key.clone(), with_origins(it, lines)));
            entries.collect::<Dict>().into()
        }
        Kind::List(items) => items.iter().map(|item| with_origins(item, lines)).collect(),
        _ => match lines.path_of(data) {
            Some(path) => return Object::from(data).with_key(path, data),
            None => Object::from(data),
        },
    };
    if data.origin == Origin::BUILT_IN { object } else { object.spelled_at(data.origin) }
}

/// The `plain` data of a state file, in which each argument has the origins that it has in `won`.
/// The two are the same data. Ids and requisites keep the lines of the state file.
pub fn with_won_arguments(plain: &Value, won: &Value) -> Value {
    /// An argument stands under an id, a module and an item of a list.
    const DEPTH: usize = 4;
    fn graft(plain: &Value, won: &Value, depth: usize) -> Value {
        // A gap tells of an unknown value at the line that computes it.
        if depth == 0 && !plain.any(&|part| matches!(part.kind, Kind::Unknown(_))) {
            return won.clone();
        }
        let mut names = plain.as_map().into_iter().flat_map(|map| map.keys());
        let mut others = won.children();
        plain.map_children(|child| match (names.next().and_then(|it| it.as_str()), others.next()) {
            (Some("extend"), Some(other)) if depth == DEPTH => graft(child, other, depth),
            (Some(name), _) if depth == 1 && crate::salt::states::is_requisite(name) => {
                child.clone()
            }
            (_, Some(other)) => graft(child, other, depth.saturating_sub(1)),
            (_, None) => child.clone(),
        })
    }
    graft(plain, won, DEPTH)
}
