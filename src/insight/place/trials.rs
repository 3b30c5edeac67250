//! From which files a new definition would reach a node. The ordinary merge runs with the
//! definition put into a file, so precedence is not worked out a second way.
//!
//! Two things keep the trials few. Nodes whose layers look alike at the key share their results.
//! And among neighbouring layers that merge alike, those that reach lie on one side of a line,
//! which halving finds.

use std::hash::{BuildHasher, Hash, Hasher};
use std::iter::repeat_n;
use std::sync::Arc;

use crate::diagnostic::Result;
use crate::fleet::{Cx, Fleet, NodeId, Place, Trial};
use crate::project::BoundedMemo;
use crate::value::trace::{Content, Layer, Note, Trace};
use crate::value::{KeyPath, Kind, OrderedMap, Origin, Source, Value};

/// No file has this line, so a piece of a result that has it came from the trial.
const TRIAL_LINE: u32 = u32::MAX;
const MAX_REMEMBERED_LAYERS: usize = 2_000_000;

/// Tries a new definition of one key in each of some files.
pub struct Trials<'a> {
    fleet: &'a dyn Fleet,
    path: &'a KeyPath,
    /// `path`, as `Fleet::lookup` takes it.
    key: String,
    /// A value that no node has.
    sample: Value,
    places: &'a OrderedMap<Source, Place>,
    /// For each fingerprint of a node's layers, whether each of its candidates reaches it. Without
    /// it, `place` on 10,000 nodes takes 2 to 6 times as long.
    known: BoundedMemo<Fingerprint, Arc<[bool]>, MAX_REMEMBERED_LAYERS>,
}

/// All that decides a trial on a node, as a hash for each layer and for each remark on the key.
type Fingerprint = Vec<u64>;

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
        let (candidates, fingerprint) = self.candidates_and_fingerprint(&trace);
        if candidates.is_empty() {
            return Ok(Vec::new());
        }
        let size = fingerprint.len();
        let (results, _) =
            self.known.get_or_make(fingerprint, || (self.try_all(node, &candidates).into(), size));
        Ok(candidates
            .iter()
            .zip(&*results)
            .filter(|(_, reaches)| **reaches)
            .map(|(it, _)| it.place)
            .collect())
    }

    /// The places among the node's layers, strongest first, and the fingerprint of all its layers.
    fn candidates_and_fingerprint(&self, trace: &Trace) -> (Vec<Candidate>, Fingerprint) {
        let mut candidates: OrderedMap<usize, Candidate> = OrderedMap::default();
        let mut fingerprint = Fingerprint::new();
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
            fingerprint.push(hasher.finish());
        }
        // The merge rule, which may differ from node to node, is among the remarks.
        for note in trace.notes(self.path.root()) {
            if let Note::Remark { text, .. } = note {
                fingerprint.push(fixed.hash_one(text));
            }
        }
        (candidates.into_values().collect(), fingerprint)
    }

    /// Hashes what matters of a layer's value for the key. One plain scalar hides a weaker value
    /// like any other, so only its type counts. Any other value goes by where it is written.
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

    /// Whether each candidate reaches the node.
    fn try_all(&self, node: NodeId, candidates: &[Candidate]) -> Vec<bool> {
        let mut results = Vec::with_capacity(candidates.len());
        for alike in candidates.chunk_by(|one, next| one.stage == next.stage) {
            let first_reaches = self.reaches(node, alike[0].file);
            let is_like_first = |other: &Candidate| self.reaches(node, other.file) == first_reaches;
            let like_first = 1 + alike[1..].partition_point(is_like_first);
            results.extend(repeat_n(first_reaches, like_first));
            results.extend(repeat_n(!first_reaches, alike.len() - like_first));
        }
        results
    }

    /// Whether a definition in this file would win or merge on the node.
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
