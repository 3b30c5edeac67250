//! The keys that could stand where the user is typing.
//!
//! Half-typed text has no syntax tree. So a made-up word is put at the cursor, what is open on its
//! line is closed, and the system's own reader says whether that word is a use or a definition.

use std::path::Path;
use std::sync::Arc;

use super::Inspector;
use crate::diagnostic::Result;
use crate::fleet::lines::on_each;
use crate::fleet::references::{FileReferences, Kind};
use crate::fleet::{Cx, NodeId};
use crate::open::Project;
use crate::project::AnyName;
use crate::value::{KeyPath, Map, OrderedMap, Source, Text, Value};

const PROBE: &str = "whowinsprobe";
/// Of more nodes, so many are asked, evenly spread.
const MAX_NODES_ASKED: usize = 500;

/// What the user is typing, and the keys that fit there.
pub struct Completions {
    /// How many bytes of the key stand before the cursor.
    pub typed_length: usize,
    /// Sorted by name, each with its commonest value.
    pub keys: Vec<(Text, Value)>,
}

/// How many nodes have each value. `Value::secrecy` keeps a secret apart from its equal in the clear.
type Counts = OrderedMap<(Value, Vec<bool>), usize>;

/// The place of the key that is being typed.
struct Blank {
    /// The path of the dictionary that is to have the key. It is empty at the top.
    parent: KeyPath,
    typed_length: usize,
    is_definition: bool,
}

impl Inspector {
    /// `typed` has the file with the text that is being typed, and `cursor` is a byte of that.
    /// `nearby` is a byte near it in the file as this opening has it.
    pub fn completions(
        &self,
        typed: &Project,
        file: &Path,
        cursor: usize,
        nearby: usize,
        cx: &mut Cx,
    ) -> Result<Option<Completions>> {
        let Some(Blank { parent, typed_length, is_definition }) = Blank::at(typed, file, cursor)
        else {
            return Ok(None);
        };
        let source = self.files.source(typed.path_of(file));
        let all = if is_definition {
            self.keys_to_define(source, cx)?
        } else {
            self.keys_to_use(source, nearby, cx)?
        };
        Ok(Some(Completions { typed_length, keys: commonest_under(&parent, &all) }))
    }

    /// What each of the nodes that come to a place could read there.
    fn keys_to_use(&self, file: Source, offset: usize, cx: &mut Cx) -> Result<Vec<Arc<Map>>> {
        let point = self.point(file, offset);
        let lines = self.fleet().lines();
        let mut nodes = lines.map_or(Ok(Vec::new()), |lines| lines.nodes_at(point, cx))?;
        if nodes.is_empty() {
            nodes = self.holders(file, cx)?.nodes();
        }
        let nodes = sample(if nodes.is_empty() { self.nodes.clone() } else { nodes });
        match lines.and_then(|lines| lines.variables_at(point, &nodes)) {
            Some(variables) => Ok(variables),
            None => on_each(&nodes, cx, |node, cx| Ok(self.data_of(*node, cx)?.whole())),
        }
    }

    /// For each node that has the file, the keys of its weaker layers and those that its code takes.
    fn keys_to_define(&self, file: Source, cx: &mut Cx) -> Result<Vec<Arc<Map>>> {
        let name = AnyName::of(&self.files, file);
        let nodes = sample(self.holders(file, cx)?.nodes());
        let stacks = self.layers_of(&nodes, cx)?;
        on_each(&nodes, cx, |node, cx| {
            let mut keys = self.fleet().lines().map(|it| it.keys_taken(*node)).unwrap_or_default();
            let own = stacks.partition_point(|(other, _)| other < node);
            for (_, layers) in stacks[own..].iter().take_while(|(other, _)| other == node) {
                let weaker = layers.iter().skip_while(|(source, _)| !name.is(*source)).skip(1);
                for key in weaker.flat_map(|(_, data)| data.keys()) {
                    // A layer may hold in the clear what the tool then treats as a secret.
                    if let Some(value) = self.value_in_data(*node, &key.text(), cx)? {
                        keys.insert(key.clone(), value);
                    }
                }
            }
            Ok(Arc::new(keys))
        })
    }
}

impl Blank {
    /// `file` is an absolute path.
    fn at(typed: &Project, file: &Path, cursor: usize) -> Option<Self> {
        let path = typed.path_of(file);
        let text = typed.files.read_text(&path).ok()?;
        let (before, after) = text.split_at_checked(cursor)?;
        let line = before.rsplit('\n').next().unwrap_or_default();
        let is_at_end = after.lines().next().is_none_or(|rest| rest.trim().is_empty());
        let is_first_word = !line.trim_start().contains([' ', '{', '(', '[']);
        let closers = closers_of(line);
        let mut endings = vec![""];
        if is_at_end && is_first_word {
            endings.insert(0, ": 0");
        } else if is_at_end && !closers.is_empty() {
            endings.insert(0, &closers);
        }
        endings.into_iter().find_map(|ending| {
            let mut buffers = typed.buffers().clone();
            buffers.insert(file.to_owned(), [before, PROBE, ending, after].concat().into());
            let opened = typed.with_buffers(buffers).0.open(&mut Cx::default()).ok()?;
            Self::among(&opened.fleet.references()?.of_file(&path), cursor)
        })
    }

    fn among(found: &FileReferences, cursor: usize) -> Option<Self> {
        for reference in found.references.iter().filter(|it| it.kind != Kind::Parameter) {
            for (step, name) in reference.path.iter().enumerate() {
                if let Some(typed_length) = name.text.find(PROBE) {
                    let parent = reference.path[..step].iter().map(|it| it.text.clone()).collect();
                    return Some(Self { parent, typed_length, is_definition: false });
                }
            }
        }
        let index = found.definitions.iter().position(|it| it.bytes.contains(&cursor))?;
        let typed_length = found.definitions[index].name.find(PROBE)?;
        let parent = found.path_of(index).parent().unwrap_or_default();
        Some(Self { parent, typed_length, is_definition: true })
    }
}

/// What closes the quotes, brackets and tags that are open at the end of a line.
fn closers_of(line: &str) -> String {
    let mut open: Vec<&str> = Vec::new();
    let mut rest = line;
    while let Some(letter) = rest.chars().next() {
        let pairs = [
            ("{%", "%}"),
            ("<%", "%>"),
            ("{", "}"),
            ("(", ")"),
            ("[", "]"),
            ("'", "'"),
            ("\"", "\""),
        ];
        let mut length = letter.len_utf8();
        if let Some(closer) = open.pop_if(|closer| rest.starts_with(*closer)) {
            length = closer.len();
        } else if let Some((opener, closer)) = pairs.iter().find(|(it, _)| rest.starts_with(it)) {
            open.push(closer);
            length = opener.len();
        }
        rest = &rest[length..];
    }
    open.into_iter().rev().collect()
}

fn sample(mut nodes: Vec<NodeId>) -> Vec<NodeId> {
    super::settle(&mut nodes);
    let step = nodes.len().div_ceil(MAX_NODES_ASKED).max(1);
    nodes.into_iter().step_by(step).collect()
}

/// The keys at a path of any of these dictionaries, each with its commonest value.
fn commonest_under(parent: &KeyPath, all: &[Arc<Map>]) -> Vec<(Text, Value)> {
    let mut counts: OrderedMap<Text, Counts> = OrderedMap::default();
    for data in all {
        let holder = match parent.steps() {
            [] => Some(Value::from(data.clone())),
            _ => parent.find(data),
        };
        // The keys inside a secret are a part of it.
        for (key, value) in holder.iter().filter_map(Value::as_map).flat_map(|map| map.iter()) {
            let of_key = counts.entry(key.text().as_ref().into()).or_default();
            *of_key.entry((value.clone(), value.secrecy())).or_default() += 1;
        }
    }
    counts.sort_keys();
    let commonest = |(key, counts): (Text, Counts)| {
        let ((value, _), _) = counts.into_iter().rev().max_by_key(|(_, count)| *count)?;
        Some((key, value))
    };
    counts.into_iter().filter_map(commonest).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_open_on_a_line_is_closed_from_the_inside() {
        assert_eq!(closers_of("url: \"{{ a }}:{{ b['c"), "']}}\"");
        assert_eq!(closers_of("{% set é = salt['pillar.get']('a:"), "')%}");
        assert_eq!(closers_of("a: \"%{lookup('"), "')}\"");
        assert_eq!(closers_of("when: a"), "");
    }
}
