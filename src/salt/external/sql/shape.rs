//! Rows to nested data (`salt.pillar.sql_base`).

use indexmap::{IndexMap, IndexSet};

use crate::format::json::{self, Flavor};
use crate::salt::external::{Result, fail};
use crate::salt::merge::{Lists, Merging};
use crate::value::{Key, Kind, Map, Origin, Text, Value};

/// How one query's rows become nested data.
pub struct Shape {
    /// How many columns become keys. With 0, all but the last do.
    pub depth: usize,
    /// The columns, from 1, under which values are always a list.
    pub with_lists: Vec<usize>,
    pub as_list: bool,
    pub as_json: bool,
    pub ignore_null: bool,
}

/// Builds the data row by row. Its nodes are numbered, since a later step must find a dictionary
/// again wherever it has moved. The first node is the top.
pub struct Shaper {
    nodes: Vec<Node>,
    origin: Origin,
    /// The dictionaries, and their keys, that become lists once the query's rows are in.
    to_list: IndexMap<usize, IndexSet<Key>>,
}

enum Node {
    Scalar(Value),
    List(Vec<usize>),
    Dictionary(IndexMap<Key, usize>),
}

/// What becomes of a value whose key has one already.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Repeats {
    Replace,
    Collect,
}

const TOP: usize = 0;

impl Shaper {
    pub fn new(origin: Origin) -> Self {
        Self { nodes: vec![Node::Dictionary(IndexMap::new())], origin, to_list: IndexMap::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.nodes.len() == 1
    }

    /// Adds one query's rows, under `name` or at the top.
    pub fn add(
        &mut self,
        name: Option<&Key>,
        shape: &Shape,
        columns: &[Text],
        rows: impl Iterator<Item = Result<Vec<Value>>>,
    ) -> Result<()> {
        let root = name.map_or(TOP, |name| self.new_dictionary_at(TOP, name));
        if shape.as_json && columns.len() == 1 {
            return self.add_json(root, shape, rows);
        }
        for row in rows {
            self.add_row(root, shape, columns, &row?)?;
        }
        for (dictionary, keys) in std::mem::take(&mut self.to_list).into_iter().rev() {
            for key in keys {
                let Some(old) = self.entry(dictionary, &key) else { continue };
                let items = match &self.nodes[old] {
                    Node::Dictionary(entries) => entries.values().copied().collect(),
                    Node::List(_) => vec![old],
                    Node::Scalar(_) => continue,
                };
                self.put(dictionary, &key, Node::List(items));
            }
        }
        Ok(())
    }

    pub fn finish(self) -> Map {
        self.map_of(TOP)
    }

    fn add_json(
        &mut self,
        root: usize,
        shape: &Shape,
        rows: impl Iterator<Item = Result<Vec<Value>>>,
    ) -> Result<()> {
        let mut merged = self.map_of(root);
        for row in rows {
            let cell = row?.swap_remove(0);
            let parsed = cell
                .as_str()
                .map(|text| json::parse(text, self.origin.source, Flavor::Python))
                .transpose()?;
            let cell = parsed.unwrap_or(cell);
            let Some(map) = cell.as_map() else {
                return fail(format!(
                    "as_json needs dictionaries, and a row is {}",
                    cell.type_name()
                ));
            };
            Merging::Recurse(Lists::extend_if(shape.as_list)).apply(&mut merged, map);
        }
        self.nodes[root] = self.node_of(&Value::map(merged, self.origin));
        Ok(())
    }

    fn add_row(
        &mut self,
        root: usize,
        shape: &Shape,
        columns: &[Text],
        row: &[Value],
    ) -> Result<()> {
        let last = row.len() - 1;
        let depth = if shape.depth == 0 { last } else { shape.depth.min(last) };
        let key = |index: usize| match Key::from_value(&row[index]) {
            Some(key) => Ok(key),
            None => fail(format!(
                "the column {} is {}, which cannot be a key",
                columns[index],
                row[index].type_name()
            )),
        };
        let repeats = if shape.as_list { Repeats::Collect } else { Repeats::Replace };
        let mut here = root;
        for index in 0..depth.saturating_sub(1) {
            self.note_list(here, &key(index)?, shape, index + 1);
            here = self.descend(here, &key(index)?, shape);
        }
        // A lone column is its own key.
        let own_key = key(depth.saturating_sub(1))?;
        // One column is left, and is the value. Several make a dictionary by their names.
        if depth == last {
            if shape.with_lists.contains(&depth) && self.entry(here, &own_key).is_none() {
                self.put(here, &own_key, Node::List(Vec::new()));
            }
            let repeats =
                if shape.with_lists.contains(&depth) { Repeats::Collect } else { repeats };
            self.set(here, &own_key, &row[last], shape, repeats);
            return Ok(());
        }
        self.note_list(here, &own_key, shape, depth);
        let record =
            self.entry(here, &own_key).unwrap_or_else(|| self.new_dictionary_at(here, &own_key));
        if !matches!(self.nodes[record], Node::Dictionary(_)) {
            return fail(format!("{own_key} already has a value that is no dictionary"));
        }
        for index in depth..=last {
            let name = Key::from(columns[index].clone());
            self.note_list(record, &name, shape, index + 1);
            self.set(record, &name, &row[index], shape, repeats);
        }
        Ok(())
    }

    /// The dictionary under `key`, which is made if there is none.
    fn descend(&mut self, dictionary: usize, key: &Key, shape: &Shape) -> usize {
        match self.entry(dictionary, key).map(|old| (old, &self.nodes[old])) {
            Some((old, Node::Dictionary(_))) => old,
            Some((old, node)) if shape.as_list || matches!(node, Node::List(_)) => {
                let new = self.push(Node::Dictionary(IndexMap::new()));
                self.append(dictionary, key, old, new);
                new
            }
            _ => self.new_dictionary_at(dictionary, key),
        }
    }

    fn set(
        &mut self,
        dictionary: usize,
        key: &Key,
        value: &Value,
        shape: &Shape,
        repeats: Repeats,
    ) {
        let node = self.node_of(value);
        if let Some(old) = self.entry(dictionary, key).filter(|_| repeats == Repeats::Collect) {
            let new = self.push(node);
            self.append(dictionary, key, old, new);
        } else if !(shape.ignore_null && value.is_null()) {
            self.put(dictionary, key, node);
        }
    }

    /// Adds `new` to the list under `key`; an `old` that is no list becomes the first item of one.
    fn append(&mut self, dictionary: usize, key: &Key, old: usize, new: usize) {
        if let Node::List(items) = &mut self.nodes[old] {
            items.push(new);
        } else {
            self.put(dictionary, key, Node::List(vec![old, new]));
        }
    }

    /// Notes that the key becomes a list, if `with_lists` names its column.
    fn note_list(&mut self, dictionary: usize, key: &Key, shape: &Shape, column: usize) {
        if shape.with_lists.contains(&column) {
            self.to_list.entry(dictionary).or_default().insert(key.clone());
        }
    }

    fn entry(&self, dictionary: usize, key: &Key) -> Option<usize> {
        let Node::Dictionary(entries) = &self.nodes[dictionary] else { return None };
        entries.get(key).copied()
    }

    fn new_dictionary_at(&mut self, dictionary: usize, key: &Key) -> usize {
        self.put(dictionary, key, Node::Dictionary(IndexMap::new()))
    }

    fn put(&mut self, dictionary: usize, key: &Key, node: Node) -> usize {
        let new = self.push(node);
        if let Node::Dictionary(entries) = &mut self.nodes[dictionary] {
            entries.insert(key.clone(), new);
        }
        new
    }

    fn push(&mut self, node: Node) -> usize {
        self.nodes.push(node);
        self.nodes.len() - 1
    }

    fn node_of(&mut self, value: &Value) -> Node {
        let mut number = |child| {
            let node = self.node_of(child);
            self.push(node)
        };
        match &value.kind {
            Kind::List(items) => Node::List(items.iter().map(number).collect()),
            Kind::Map(map) => Node::Dictionary(
                map.iter().map(|(key, value)| (key.clone(), number(value))).collect(),
            ),
            _ => Node::Scalar(value.clone()),
        }
    }

    fn value_of(&self, node: usize) -> Value {
        match &self.nodes[node] {
            Node::Scalar(value) => value.clone(),
            Node::List(items) => {
                Value::list(items.iter().map(|item| self.value_of(*item)).collect(), self.origin)
            }
            Node::Dictionary(_) => Value::map(self.map_of(node), self.origin),
        }
    }

    fn map_of(&self, dictionary: usize) -> Map {
        let Node::Dictionary(entries) = &self.nodes[dictionary] else { return Map::default() };
        entries.iter().map(|(key, node)| (key.clone(), self.value_of(*node))).collect()
    }
}
