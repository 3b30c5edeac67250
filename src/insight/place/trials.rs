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
use crate::insight::key_views::{ViewAnswers, values_at};
use crate::project::BoundedMemo;
use crate::value::trace::{Content, Layer, Note, Trace};
use crate::value::{KeyPath, Kind, OrderedMap, Origin, Source, Text, Value};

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

/// Gives the values that the key may have in a node's data, or for some of its steps.
type LookUp<'a> = &'a dyn Fn(&mut Cx) -> Result<Vec<Value>>;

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

    /// The indexes of the places from which a definition would reach the node. Where steps run on
    /// it, one of those that read the key must see the definition.
    pub fn that_reach(&self, node: NodeId, cx: &mut Cx) -> Result<Vec<usize>> {
        let in_data =
            |cx: &mut Cx| Ok(Vec::from_iter(self.fleet.lookup(node, &self.key, cx)?.value));
        let (found, trace) = cx.traced(in_data);
        if found.is_err() && trace.layers().next().is_none() {
            // A new definition may mend a key that fails, so the node's own places are tried one by
            // one.
            let own = self.fleet.places(node, self.path, cx)?.into_iter();
            let own = own.filter_map(|place| self.places.get_index_of(&place.file));
            return Ok(own.filter(|it| self.reaches(&in_data, self.places[*it].file)).collect());
        }
        let views = ViewAnswers::ask(self.fleet, node, self.path, cx, |view| {
            let in_view = |cx: &mut Cx| values_at(view, self.path, cx);
            let (found, trace) = Cx::default().traced(in_view);
            found.map(|_| self.that_reach_in(&in_view, &trace))
        });
        let of_views = views.into_deciding();
        if of_views.is_empty() {
            return Ok(self.that_reach_in(&in_data, &trace));
        }
        let mut reaching = of_views.concat();
        reaching.sort_unstable();
        reaching.dedup();
        Ok(reaching)
    }

    /// The scopes on the node whose steps read the key, and would not see a definition in the file.
    /// Each comes with the place that would still win there.
    pub fn winners_over(&self, node: NodeId, file: Option<Source>) -> Vec<(Text, Option<Origin>)> {
        let views = ViewAnswers::ask(self.fleet, node, self.path, &mut Cx::default(), |view| {
            let in_view = |cx: &mut Cx| values_at(view, self.path, cx);
            if file.is_some_and(|file| self.reaches(&in_view, file)) {
                return Ok(None);
            }
            let winner = in_view(&mut Cx::default())?.first().map(|value| value.origin);
            Ok(Some((view.scope.clone(), winner)))
        });
        views.into_deciding().into_iter().flatten().collect()
    }

    /// Like `that_reach`, for one way to look the key up. `trace` is that of the plain lookup.
    fn that_reach_in(&self, look_up: LookUp, trace: &Trace) -> Vec<usize> {
        let (candidates, fingerprint) = self.candidates_and_fingerprint(trace);
        if candidates.is_empty() {
            return Vec::new();
        }
        let size = fingerprint.len();
        let (results, _) = self
            .known
            .get_or_make(fingerprint, || (self.try_all(look_up, &candidates).into(), size));
        candidates
            .iter()
            .zip(&*results)
            .filter(|(_, reaches)| **reaches)
            .map(|(it, _)| it.place)
            .collect()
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
    fn try_all(&self, look_up: LookUp, candidates: &[Candidate]) -> Vec<bool> {
        let mut results = Vec::with_capacity(candidates.len());
        for alike in candidates.chunk_by(|one, next| one.stage == next.stage) {
            let first_reaches = self.reaches(look_up, alike[0].file);
            let is_like_first =
                |other: &Candidate| self.reaches(look_up, other.file) == first_reaches;
            let like_first = 1 + alike[1..].partition_point(is_like_first);
            results.extend(repeat_n(first_reaches, like_first));
            results.extend(repeat_n(!first_reaches, alike.len() - like_first));
        }
        results
    }

    /// Whether a definition in this file would win or merge.
    fn reaches(&self, look_up: LookUp, file: Source) -> bool {
        let origin = file.line(TRIAL_LINE);
        let trial = Trial { file, path: self.path.clone(), value: self.sample.all_at(origin) };
        let values = look_up(&mut Cx::trying(trial)).unwrap_or_default();
        values.iter().any(|value| holds_piece_from(value, origin))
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
