//! Where one definition wins, and who beats it elsewhere. As in `explain`, it wins on a node if a
//! piece of the merged value has its origin.

use foldhash::HashSet;

use super::data::{Outcome, StepValues, at_path};
use super::{Inspector, Subject, Values, settle};
use crate::diagnostic::Result;
use crate::fleet::lines::{HeldLayer, Seen, on_each};
use crate::fleet::{Cx, NodeId};
use crate::insight::spread::contributions_on;
use crate::value::trace::Note;
use crate::value::{KeyPath, Kind, Map, Origin, Value};

pub struct Contest {
    /// The key that wins or loses. For a key inside a list, it is the list's.
    pub key: KeyPath,
    /// The nodes on which the definition wins, or is merged.
    pub wins: Vec<NodeId>,
    /// The nodes that get the definition, and whose value is not known.
    pub undecided: Vec<NodeId>,
    /// What wins on the other nodes that get it.
    pub beaten_by: Values,
}

/// The definition as one layer has it.
struct Entry<'a> {
    /// Its path in the layer, which a merge may have put elsewhere than the file says.
    path: KeyPath,
    written: Value,
    /// The origins of the value and of everything in it.
    origins: HashSet<Origin>,
    layer: &'a HeldLayer,
}

enum Verdict {
    Wins,
    /// It loses to this value, or to the dictionary above it that this value replaces.
    Loses(Value),
    Undecided,
    /// Nothing on the node has the key, so the definition is no data there.
    Absent,
}

impl Inspector {
    pub fn contest(&self, definition: &Subject, cx: &mut Cx) -> Result<Contest> {
        let Subject { key, at, .. } = self.contested(definition);
        let layers = &self.holders(at.source, cx)?.layers;
        let entries: Vec<Entry> = layers.iter().filter_map(|it| Entry::of(it, &key, at)).collect();
        let mut verdicts = Vec::new();
        for same in entries.chunk_by(|one, next| one.path == next.path) {
            let mut pairs = Vec::new();
            for entry in same {
                pairs.extend(entry.layer.nodes.iter().map(|node| (*node, entry)));
            }
            // One layer can reach a node in several ways.
            pairs.sort_by_key(|(node, _)| *node);
            pairs.dedup_by_key(|(node, entry)| (*node, entry.written.origin));
            let nodes: Vec<NodeId> = pairs.iter().map(|(node, _)| *node).collect();
            let of_steps = self.step_values(same[0].path.root(), &nodes, cx)?;
            verdicts.extend(on_each(&pairs, cx, |(node, entry), cx| {
                Ok((*node, *entry, self.verdict(*node, entry, &of_steps, cx)?))
            })?);
        }
        Ok(self.count(key, verdicts))
    }

    fn verdict(
        &self,
        node: NodeId,
        entry: &Entry,
        of_steps: &StepValues,
        cx: &mut Cx,
    ) -> Result<Verdict> {
        let root = entry.path.root();
        if let Some(merged) = &entry.layer.merged {
            return Ok(entry.against(merged.get(root)));
        }
        if let Outcome::Settled(whole) = self.outcome(node, root, of_steps, cx)? {
            return Ok(entry.against(whole.as_ref()));
        }
        let all = contributions_on(self.fleet(), node, &entry.path.to_string(), cx)?;
        let own = all.iter().find(|it| it.value.origin == entry.written.origin);
        Ok(match (own, all.iter().find(|it| it.counts)) {
            (None, _) => Verdict::Absent,
            (Some(own), _) if own.counts => Verdict::Wins,
            (_, Some(winner)) => Verdict::Loses(winner.value.clone()),
            (_, None) => Verdict::Undecided,
        })
    }

    fn count(&self, key: KeyPath, verdicts: Vec<(NodeId, &Entry, Verdict)>) -> Contest {
        let mut wins = Vec::new();
        let mut undecided = Vec::new();
        let mut losses: Vec<(NodeId, Value)> = Vec::new();
        for (node, entry, verdict) in verdicts {
            match verdict {
                Verdict::Wins => wins.push(node),
                Verdict::Loses(_) if self.leaves_a_mark(node, entry) => wins.push(node),
                Verdict::Loses(winner) => losses.push((node, winner)),
                Verdict::Undecided => undecided.push(node),
                Verdict::Absent => {}
            }
        }
        settle(&mut wins);
        undecided.retain(|node| wins.binary_search(node).is_err());
        settle(&mut undecided);
        losses.retain(|(node, _)| wins.binary_search(node).is_err());
        let mut seen: Vec<Seen> = Vec::new();
        losses.sort_by_key(|(_, winner)| winner.origin.line);
        for same in losses.chunk_by(|(_, one), (_, next)| one.origin == next.origin && one == next)
        {
            let nodes = same.iter().map(|(node, _)| *node).collect();
            seen.push(Seen { value: Some(same[0].1.clone()), nodes });
        }
        Contest { key, wins, undecided, beaten_by: Values::of(seen) }
    }

    /// Whether the definition shapes the value though no piece of it is left, as a knockout does.
    /// Only a fleet that merges key by key, and so does not list them all, has such definitions.
    fn leaves_a_mark(&self, node: NodeId, entry: &Entry) -> bool {
        let is_marked = |piece: &Value| {
            let keys = piece.as_map().into_iter().flat_map(|map| map.keys()).map(|key| key.text());
            let mut texts = keys.chain(piece.as_str().map(Into::into));
            texts.any(|text| {
                text.starts_with(|first: char| first.is_ascii_punctuation() && first != '/')
            })
        };
        if self.fleet().lists_every_key() || !entry.written.any(&is_marked) {
            return false;
        }
        let typed = entry.path.to_string();
        let (_, trace) = Cx::default().traced(|cx| self.fleet().lookup(node, &typed, cx));
        let mut notes = trace.notes(entry.path.root());
        notes.any(|note| matches!(note, Note::TookPart(at) if entry.origins.contains(at)))
    }
}

impl Contest {
    /// How many nodes get the definition.
    pub fn node_count(&self) -> usize {
        self.wins.len() + self.undecided.len() + self.beaten_by.node_count
    }
}

impl<'a> Entry<'a> {
    /// Finds the key that is written at this line, if the layer has it.
    fn of(layer: &'a HeldLayer, key: &KeyPath, at: Origin) -> Option<Self> {
        let (path, written) = match key.find(&layer.data).filter(|it| it.origin.line == at.line) {
            Some(written) => (key.clone(), written),
            None => search(&layer.data, &KeyPath::default(), key.steps().last()?, at.line)?,
        };
        let mut origins = HashSet::default();
        let mut waiting = vec![&written];
        while let Some(piece) = waiting.pop() {
            origins.insert(piece.origin);
            waiting.extend(piece.exposed().children());
        }
        Some(Self { path, written, origins, layer })
    }

    /// `whole` is the merged value of the top-level key.
    fn against(&self, whole: Option<&Value>) -> Verdict {
        let Some(whole) = whole else { return Verdict::Absent };
        let Some(value) = at_path(whole, &self.path) else {
            let mut above = std::iter::successors(self.path.parent(), KeyPath::parent);
            let holder = above.find_map(|path| at_path(whole, &path)).unwrap_or(whole.clone());
            // A key whose name is computed stands under another name in the result.
            return if self.has_a_leaf_of(&holder) {
                Verdict::Wins
            } else {
                Verdict::Loses(holder)
            };
        };
        // A template is known only by its line, whatever it has become.
        let is_scalar = self.written.exposed().children().next().is_none();
        if (is_scalar && value.origin == self.written.origin) || self.has_a_leaf_of(&value) {
            Verdict::Wins
        } else if matches!(value.kind, Kind::Unknown(_)) {
            Verdict::Undecided
        } else {
            Verdict::Loses(value)
        }
    }

    fn has_a_leaf_of(&self, value: &Value) -> bool {
        let mut children = value.exposed().children().peekable();
        match children.peek() {
            Some(_) => children.any(|child| self.has_a_leaf_of(child)),
            None => self.origins.contains(&value.origin),
        }
    }
}

/// The entry of this name and line, in a dictionary or in those inside it.
fn search(data: &Map, above: &KeyPath, name: &str, line: u32) -> Option<(KeyPath, Value)> {
    data.iter().find_map(|(key, value)| {
        if value.origin.line == line && key.text() == name {
            return Some((above.child(name), value.clone()));
        }
        search(value.exposed().as_map()?, &above.child(key.text()), name, line)
    })
}
