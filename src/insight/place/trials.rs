//! From which files a new definition would reach a node. The ordinary merge runs with the
//! definition put into a file, so precedence is not worked out a second way.
//!
//! Two things keep the trials few. Nodes whose layers look alike at the key share their results.
//! And among neighbouring layers that merge alike, those that reach lie on one side of a line,
//! which halving finds.

use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::Arc;

use crate::diagnostic::Result;
use crate::fleet::{Cx, Fleet, NodeId, Place, Trial};
use crate::project::BoundedMemo;
use crate::value::trace::{Content, Layer, Note, Trace};
use crate::value::{KeyPath, Kind, OrderedMap, Origin, Source, Value};

/// No file has this line, so a piece of a result that has it came from the trial.
const TRIAL_LINE: u32 = u32::MAX;
const MAX_REMEMBERED_LAYERS: usize = 2_000_000;

pub struct Trials<'a> {
    fleet: &'a dyn Fleet,
    path: &'a KeyPath,
    key: String,
    /// A value that no node has.
    sample: Value,
    places: &'a OrderedMap<Source, Place>,
    /// For each outline of a node's layers, whether each of its candidates reaches it.
    known: BoundedMemo<Outline, Arc<[bool]>, MAX_REMEMBERED_LAYERS>,
}

/// All that decides a trial on a node, as a hash for each layer and for each remark on the key.
type Outline = Vec<u64>;

/// A place that the node reads.
struct Candidate {
    /// An index into `Trials::places`.
    place: usize,
    file: Source,
    stage: u64,
}

impl<'a> Trials<'a> {
    pub fn new(
        fleet: &'a dyn Fleet,
        path: &'a KeyPath,
        sample: Value,
        places: &'a OrderedMap<Source, Place>,
    ) -> Self {
        Self { fleet, path, key: path.to_string(), sample, places, known: BoundedMemo::default() }
    }

    /// The indexes of the places from which a definition would reach the node.
    pub fn that_reach(&self, node: NodeId, cx: &mut Cx) -> Result<Vec<usize>> {
        let (found, trace) = cx.traced(|cx| self.fleet.lookup(node, &self.key, cx));
        if found.is_err() && trace.layers().next().is_none() {
            // A new definition may mend a key that fails, so the node's own places are tried one by
            // one.
            let own = self.fleet.places(node, self.path, cx)?.into_iter();
            let own = own.filter_map(|place| self.places.get_index_of(&place.file));
            return Ok(own.filter(|index| self.reaches(node, self.places[*index].file)).collect());
        }
        let (candidates, outline) = self.survey(&trace);
        if candidates.is_empty() {
            return Ok(Vec::new());
        }
        let size = outline.len();
        let (results, _) =
            self.known.get_or_make(outline, || (self.try_all(node, &candidates).into(), size));
        Ok(candidates
            .iter()
            .zip(&*results)
            .filter(|(_, reaches)| **reaches)
            .map(|(it, _)| it.place)
            .collect())
    }

    /// The places among the node's layers, strongest first, and the outline of all its layers.
    fn survey(&self, trace: &Trace) -> (Vec<Candidate>, Outline) {
        let mut candidates: OrderedMap<usize, Candidate> = OrderedMap::default();
        let mut outline = Outline::new();
        let fixed = foldhash::quality::FixedState::default();
        for layer in trace.layers().filter(|layer| layer.serves(self.path.root())) {
            let position = self.places.get_index_of(&layer.source).map(|place| {
                let entry = candidates.entry(place);
                let position = entry.index();
                entry.or_insert(Candidate { place, file: layer.source, stage: layer.stage });
                position
            });
            let mut hasher = fixed.build_hasher();
            (position, layer.stage).hash(&mut hasher);
            self.hash_definition(layer, &mut hasher);
            outline.push(hasher.finish());
        }
        // The merge rule, which may differ from node to node, is among the remarks.
        for note in trace.notes(self.path.root()) {
            if let Note::Remark { text, .. } = note {
                outline.push(fixed.hash_one(text));
            }
        }
        (candidates.into_values().collect(), outline)
    }

    /// One plain scalar hides a weaker value like any other. All else goes by where it is written.
    fn hash_definition(&self, layer: &Layer, hasher: &mut impl Hasher) {
        matches!(layer.content, Content::Skipped(_)).hash(hasher);
        let Some(value) = layer.data().and_then(|data| KeyPath::top(self.path.root()).find(data))
        else {
            return;
        };
        std::mem::discriminant(&value.kind).hash(hasher);
        match &value.kind {
            Kind::Int(_) | Kind::Float(_) => {}
            Kind::Bool(flag) => flag.hash(hasher),
            Kind::Str(text) if text.starts_with(char::is_alphanumeric) && !text.contains('{') => {}
            _ => (value.origin, value.children().count()).hash(hasher),
        }
    }

    fn try_all(&self, node: NodeId, candidates: &[Candidate]) -> Vec<bool> {
        let mut results = Vec::with_capacity(candidates.len());
        for alike in candidates.chunk_by(|one, next| one.stage == next.stage) {
            let first = self.reaches(node, alike[0].file);
            let is_like_first = |candidate: &Candidate| self.reaches(node, candidate.file) == first;
            let like_first = 1 + alike[1..].partition_point(is_like_first);
            results.extend((0..alike.len()).map(|position| (position < like_first) == first));
        }
        results
    }

    fn reaches(&self, node: NodeId, file: Source) -> bool {
        let origin = file.line(TRIAL_LINE);
        let trial = Trial { file, path: self.path.clone(), value: self.sample.all_at(origin) };
        let found = self.fleet.lookup(node, &self.key, &mut Cx::trying(trial));
        found
            .ok()
            .and_then(|found| found.value)
            .is_some_and(|value| holds_piece_from(&value, origin))
    }
}

fn holds_piece_from(value: &Value, origin: Origin) -> bool {
    let mut children = value.exposed().children().peekable();
    if children.peek().is_none() {
        value.origin == origin
    } else {
        children.any(|child| holds_piece_from(child, origin))
    }
}
