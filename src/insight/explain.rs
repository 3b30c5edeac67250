//! Who wins, who lost and why. A definition takes part if a piece of the merged value has its
//! origin, so the outcome is read off the value and not worked out a second way.

use foldhash::{HashMap, HashMapExt, HashSet, HashSetExt};

use crate::diagnostic::Result;
use crate::fleet::{Cx, Fleet, NodeId};
use crate::value::trace::{Content, Layer, Note, Trace};
use crate::value::{KeyPath, Map, Origin, Source, Text, Value};

/// The answer of `explain`: one key of one node, and every layer that was asked for it.
#[derive(Clone, Debug)]
pub struct Explanation {
    pub path: KeyPath,
    /// `None` if the key is undefined.
    pub value: Option<Value>,
    /// The definitions, strongest first. A place that applies twice is listed once. The name is
    /// that of the field in the JSON, and has nothing to do with the type `Source`.
    pub sources: Vec<Definition>,
    pub searched: Vec<Searched>,
    pub notes: Vec<Note>,
}

/// What one layer gives the key, and what became of that.
#[derive(Clone, Debug)]
pub struct Definition {
    /// The value as the layer gives it. Its origin is the definition's place.
    pub value: Value,
    pub layer: Layer,
    pub outcome: Outcome,
    /// Why the definition is overridden, if it is and reasons were asked for.
    pub why: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// This definition alone gives the value.
    Wins,
    /// This definition gives a part of the value.
    Merged,
    Overridden,
}

/// Whether to say why each loser lost. In a deep graph of groups, that costs far more than the
/// rest.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reasons {
    Given,
    /// `Definition::why` stays `None`.
    Spared,
}

/// A layer that does not set the key.
#[derive(Clone, Debug)]
pub struct Searched {
    pub source: Source,
    pub layer: Text,
    /// `no such key`, `no such file`, or why it was skipped.
    pub result: Text,
    /// There is no such file.
    pub is_absent: bool,
}

impl Explanation {
    /// Asks the fleet about one key, as the user typed it.
    pub fn ask(fleet: &dyn Fleet, node: NodeId, key: &str, cx: &mut Cx) -> Result<Self> {
        Self::ask_with(Reasons::Given, fleet, node, key, cx)
    }

    pub fn ask_with(
        reasons: Reasons,
        fleet: &dyn Fleet,
        node: NodeId,
        key: &str,
        cx: &mut Cx,
    ) -> Result<Self> {
        let (found, trace) = cx.traced(|cx| fleet.lookup(node, key, cx));
        let found = found?;
        let top = KeyPath::top(found.path.root());
        // To follow a path through joined lists, the value of its top-level key is needed too.
        let whole = if top == found.path {
            found.value.clone()
        } else {
            fleet
                .lookup(node, &top.to_string(), &mut Cx::default())
                .ok()
                .and_then(|whole| whole.value)
        };
        Ok(Self::new(reasons, &trace, found.path, found.value, whole.as_ref()))
    }

    /// Explains one key of a node that was resolved with this trace, without the reasons.
    pub fn of(data: &Map, trace: &Trace, path: &KeyPath) -> Self {
        Self::new(
            Reasons::Spared,
            trace,
            path.clone(),
            path.find(data),
            KeyPath::top(path.root()).find(data).as_ref(),
        )
    }

    /// The places that win or merge, strongest first.
    pub fn winners(&self) -> impl Iterator<Item = Origin> {
        self.sources
            .iter()
            .filter(|source| source.outcome != Outcome::Overridden)
            .map(|source| source.value.origin)
    }

    /// `whole` is the merged value of the path's top-level key.
    fn new(
        reasons: Reasons,
        trace: &Trace,
        path: KeyPath,
        value: Option<Value>,
        whole: Option<&Value>,
    ) -> Self {
        let stack = KeyStack::new(trace, &path, whole);
        let notes: Vec<Note> = trace.notes(path.root()).cloned().collect();
        let contributors = match &value {
            Some(value) => contributors(&stack.candidates, value, &notes),
            None => Vec::new(),
        };
        let winner = contributors.first().map(|position| &stack.candidates[*position]);
        let mut sources = Vec::with_capacity(stack.candidates.len());
        for (position, candidate) in stack.candidates.iter().enumerate() {
            let outcome = if !contributors.contains(&position) {
                Outcome::Overridden
            } else if contributors.len() == 1 {
                Outcome::Wins
            } else {
                Outcome::Merged
            };
            let needs_reason = outcome == Outcome::Overridden && reasons == Reasons::Given;
            sources.push(Definition {
                value: candidate.value.clone(),
                layer: stack.layers[candidate.layer].clone(),
                outcome,
                why: needs_reason.then(|| stack.why_overridden(candidate, winner)),
            });
        }
        let searched = searched(&stack.layers, &sources);
        Self { path, value, sources, searched, notes }
    }
}

/// What each of a node's layers has for one key path.
struct KeyStack<'a> {
    trace: &'a Trace,
    /// The path leads below its top-level key.
    is_nested: bool,
    /// The layers that are consulted for the top-level key, strongest first.
    layers: Vec<&'a Layer>,
    /// Each layer's value of the top-level key.
    top_values: Vec<Option<Value>>,
    /// The definitions of the path itself, strongest first.
    candidates: Vec<Candidate>,
}

/// A definition whose outcome is not known yet.
struct Candidate {
    /// An index into `KeyStack::layers`.
    layer: usize,
    value: Value,
}

impl<'a> KeyStack<'a> {
    /// `whole` is the merged value of the path's top-level key.
    fn new(trace: &'a Trace, path: &KeyPath, whole: Option<&Value>) -> Self {
        let layers: Vec<&Layer> =
            trace.layers().filter(|layer| layer.serves(path.root())).collect();
        let top = KeyPath::top(path.root());
        let top_values: Vec<Option<Value>> =
            layers.iter().map(|layer| top.find(layer.data()?)).collect();
        let mut candidates: Vec<Candidate> = Vec::new();
        for (layer, top_value) in top_values.iter().enumerate() {
            let Some(top_value) = top_value.clone() else { continue };
            let Some(value) = part_at(top_value, whole.cloned(), &path.steps()[1..]) else {
                continue;
            };
            let is_same = |stronger: &Candidate| {
                stronger.value.origin == value.origin && stronger.value == value
            };
            if !candidates.iter().any(is_same) {
                candidates.push(Candidate { layer, value });
            }
        }
        Self { trace, is_nested: top != *path, layers, top_values, candidates }
    }

    /// `winner` is the strongest definition that the value is made of, if any is.
    fn why_overridden(&self, loser: &Candidate, winner: Option<&Candidate>) -> String {
        let why_stronger =
            |layer: usize| self.trace.why(self.layers[layer], self.layers[loser.layer]);
        if let Some(winner) = winner {
            return if winner.layer < loser.layer {
                why_stronger(winner.layer)
            } else {
                format!("the merge keeps the value of {}", winner.value.origin)
            };
        }
        // Nothing wins at the path, so a stronger layer may have replaced a dictionary above it.
        let mut stronger = self.top_values[..loser.layer].iter().enumerate();
        match stronger.find_map(|(layer, value)| Some((layer, value.as_ref()?.origin))) {
            Some((layer, origin)) if self.is_nested => {
                format!("{origin} replaces it along with what holds it: {}", why_stronger(layer))
            }
            _ => "it is not in the result".to_owned(),
        }
    }
}

impl Outcome {
    pub fn word(self) -> &'static str {
        match self {
            Self::Wins => "wins",
            Self::Merged => "merged",
            Self::Overridden => "overridden",
        }
    }
}

/// The defined path that an undefined one was most likely meant to be.
pub fn nearest_key(data: &Map, path: &KeyPath) -> Option<KeyPath> {
    let mut above = Value::from(data.clone());
    let mut mended = KeyPath::default();
    for step in path.steps() {
        let step = if above.step(step).is_some() {
            step.to_string()
        } else {
            let keys: Vec<_> = above.as_map()?.keys().map(|key| key.text()).collect();
            crate::suggest::nearest(step, keys.iter().map(AsRef::as_ref))?.to_owned()
        };
        above = above.step(&step)?;
        mended = mended.child(step);
    }
    (mended != *path).then_some(mended)
}

/// What one layer has at a path of the merged value. `own` is the layer's value at the start of the
/// path, and `merged` the result there.
fn part_at(own: Value, merged: Option<Value>, steps: &[Text]) -> Option<Value> {
    let Some((step, rest)) = steps.split_first() else { return Some(own) };
    let merged_child = merged.as_ref().and_then(|merged| merged.step(step));
    let plain = own.exposed();
    if plain.as_map().is_none() && plain.as_list().is_none() {
        // A scalar still counts if it is a template that made the collection, or if a merge took it
        // as an item.
        let result = rest.iter().try_fold(merged_child?, |value, step| value.step(step))?;
        return (result.origin == own.origin).then_some(own);
    }
    if let Some(items) = plain.as_list()
        && let Some(joined) = merged.as_ref().and_then(|merged| merged.exposed().as_list())
        && let Some(item) = &merged_child
        && have_items_moved(items, joined)
    {
        let position = items
            .iter()
            .position(|own| own == item)
            .or_else(|| items.iter().position(|own| own.origin == item.origin))?;
        return part_at(own.step(&position.to_string())?, merged_child, rest);
    }
    part_at(own.step(step)?, merged_child, rest)
}

/// Whether a layer's items went into a joined list, where they have other positions.
fn have_items_moved(items: &[Value], joined: &[Value]) -> bool {
    let is_from_items = |one: &Value| items.iter().any(|own| own.origin == one.origin);
    let is_same_list = || joined.iter().map(|it| it.origin).eq(items.iter().map(|it| it.origin));
    joined.iter().any(is_from_items) && !is_same_list()
}

/// The positions among `candidates`, strongest first, of those that the value is made of.
fn contributors(candidates: &[Candidate], value: &Value, notes: &[Note]) -> Vec<usize> {
    if let [only] = candidates
        && only.value.origin == value.origin
    {
        return vec![0];
    }
    // Two definitions can share a line, so a piece goes by its value too, if it still has it.
    let mut by_value: HashMap<(Origin, &Value), usize> = HashMap::new();
    let mut by_origin: HashMap<Origin, usize> = HashMap::new();
    for (position, candidate) in candidates.iter().enumerate() {
        visit(&candidate.value, &mut |piece| {
            by_origin.entry(piece.origin).or_insert(position);
            if is_leaf(piece) {
                by_value.entry((piece.origin, piece)).or_insert(position);
            }
        });
    }
    let mut found = HashSet::new();
    visit(value, &mut |piece| {
        if is_leaf(piece)
            && let Some(position) =
                by_value.get(&(piece.origin, piece)).or_else(|| by_origin.get(&piece.origin))
        {
            found.insert(*position);
        }
    });
    for note in notes {
        if let Note::TookPart(origin) = note
            && let Some(position) = by_origin.get(origin)
        {
            found.insert(*position);
        }
    }
    // A template may have made the leaves of other keys' values, and is then known only by its
    // line.
    if found.is_empty()
        && let Some(position) = by_origin.get(&value.origin)
    {
        found.insert(*position);
    }
    (0..candidates.len()).filter(|position| found.contains(position)).collect()
}

/// Calls `each` with the value and everything in it, secrets included.
fn visit<'a>(value: &'a Value, each: &mut impl FnMut(&'a Value)) {
    each(value);
    for child in value.exposed().children() {
        visit(child, each);
    }
}

fn is_leaf(value: &Value) -> bool {
    value.exposed().children().next().is_none()
}

/// The layers that do not set the key. Each source is listed once, and not at all if it sets the
/// key in another layer.
fn searched(layers: &[&Layer], sources: &[Definition]) -> Vec<Searched> {
    let mut listed: HashSet<Source> = sources.iter().map(|source| source.layer.source).collect();
    let unlisted = layers.iter().filter(|layer| listed.insert(layer.source));
    unlisted
        .map(|layer| {
            let result = match &layer.content {
                Content::Data(_) => arcstr::literal!("no such key"),
                Content::NoFile => arcstr::literal!("no such file"),
                Content::Skipped(why) => why.clone(),
            };
            Searched {
                source: layer.source,
                layer: layer.name.clone(),
                result,
                is_absent: matches!(layer.content, Content::NoFile),
            }
        })
        .collect()
}
