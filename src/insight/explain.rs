//! Who wins, who lost and why. A definition takes part if a piece of the merged value has its
//! origin, so the outcome is read off the value and not worked out a second way.

use foldhash::{HashMap, HashMapExt, HashSet, HashSetExt};

use crate::diagnostic::Result;
use crate::fleet::{Cx, Fleet, NodeId};
use crate::value::trace::{Content, Layer, Note, Trace};
use crate::value::{KeyPath, Map, Origin, Source, Text, Value};

#[derive(Clone, Debug)]
pub struct Explanation {
    pub path: KeyPath,
    /// `None` if the key is undefined.
    pub value: Option<Value>,
    /// Strongest first. A place that applies twice is listed once.
    pub sources: Vec<Definition>,
    pub searched: Vec<Searched>,
    pub notes: Vec<Note>,
}

#[derive(Clone, Debug)]
pub struct Definition {
    /// As that place gives it; its origin is the place.
    pub value: Value,
    pub layer: Layer,
    pub outcome: Outcome,
    /// Why it is overridden.
    pub why: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// It alone gives the value.
    Wins,
    /// It gives a part of the value.
    Merged,
    Overridden,
}

/// Whether to say why each loser lost. In a deep graph of groups, that costs far more than the
/// rest.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reasons {
    Given,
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
        let layers: Vec<&Layer> =
            trace.layers().filter(|layer| layer.serves(path.root())).collect();
        let top = KeyPath::top(path.root());
        let top_values: Vec<Option<Value>> =
            layers.iter().map(|layer| top.find(layer.data()?)).collect();
        let mut set: Vec<(usize, Value)> = Vec::new();
        for (index, top_value) in top_values.iter().enumerate() {
            let Some(own) =
                top_value.clone().and_then(|own| dig(own, whole.cloned(), &path.steps()[1..]))
            else {
                continue;
            };
            if !set.iter().any(|(_, stronger)| stronger.origin == own.origin && *stronger == own) {
                set.push((index, own));
            }
        }

        let notes: Vec<Note> = trace.notes(path.root()).cloned().collect();
        let takers = takers(&set, value.as_ref(), &notes);
        let why = |loser: usize| match takers.first().map(|taker| (set[*taker].0, &set[*taker].1)) {
            Some((winner, _)) if winner < loser => trace.why(layers[winner], layers[loser]),
            Some((_, kept)) => format!("the merge keeps the value of {}", kept.origin),
            None => {
                match top_values[..loser]
                    .iter()
                    .enumerate()
                    .find_map(|(index, own)| Some((index, own.as_ref()?)))
                {
                    Some((winner, own)) if top != path => {
                        format!(
                            "{} replaces it along with what holds it: {}",
                            own.origin,
                            trace.why(layers[winner], layers[loser])
                        )
                    }
                    _ => "it is not in the result".to_owned(),
                }
            }
        };
        let sources: Vec<Definition> = (set.iter().enumerate())
            .map(|(position, (index, own))| {
                let outcome = match (takers.contains(&position), takers.len()) {
                    (false, _) => Outcome::Overridden,
                    (true, 1) => Outcome::Wins,
                    (true, _) => Outcome::Merged,
                };
                let why = (outcome == Outcome::Overridden && reasons == Reasons::Given)
                    .then(|| why(*index));
                Definition { value: own.clone(), layer: layers[*index].clone(), outcome, why }
            })
            .collect();
        let searched = searched(&layers, &sources);
        Self { path, value, sources, searched, notes }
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

/// What one layer has at a path of the result, given both values at the path's start.
fn dig(own: Value, result: Option<Value>, steps: &[Text]) -> Option<Value> {
    let Some((step, rest)) = steps.split_first() else { return Some(own) };
    let next = result.as_ref().and_then(|result| result.step(step));
    let plain = own.exposed();
    if plain.as_map().is_none() && plain.as_list().is_none() {
        // A template that made the collection, or a scalar that a merge took as an item.
        let made_it = rest
            .iter()
            .fold(next, |value, step| value?.step(step))
            .is_some_and(|made| made.origin == own.origin);
        return made_it.then_some(own);
    }
    // In a joined list positions have moved: look for the item itself.
    if let (Some(items), Some(joined), Some(item)) =
        (plain.as_list(), result.as_ref().and_then(|result| result.exposed().as_list()), &next)
    {
        let is_here = |one: &Value| items.iter().any(|own| own.origin == one.origin);
        if joined.iter().any(is_here)
            && (joined.len() != items.len()
                || !joined.iter().zip(items).all(|(a, b)| a.origin == b.origin))
        {
            let position = (items.iter().position(|own| own == item))
                .or_else(|| items.iter().position(|own| own.origin == item.origin))?;
            return dig(own.step(&position.to_string())?, next, rest);
        }
    }
    dig(own.step(step)?, next, rest)
}

/// The positions in `set`, strongest first, of the definitions that the value is made of.
fn takers(set: &[(usize, Value)], value: Option<&Value>, notes: &[Note]) -> Vec<usize> {
    let Some(value) = value else { return Vec::new() };
    if let [(_, only)] = set
        && only.origin == value.origin
    {
        return vec![0];
    }
    // Two definitions can share a line, so a piece goes by its value too, if it still has it.
    let mut by_value: HashMap<(Origin, &Value), usize> = HashMap::new();
    let mut by_origin: HashMap<Origin, usize> = HashMap::new();
    for (position, (_, own)) in set.iter().enumerate() {
        visit(own, &mut |piece| {
            by_origin.entry(piece.origin).or_insert(position);
            if is_leaf(piece) {
                by_value.entry((piece.origin, piece)).or_insert(position);
            }
        });
    }
    let mut takers = HashSet::new();
    visit(value, &mut |piece| {
        if is_leaf(piece) {
            takers.extend(
                by_value
                    .get(&(piece.origin, piece))
                    .or_else(|| by_origin.get(&piece.origin))
                    .copied(),
            );
        }
    });
    for note in notes {
        if let Note::TookPart(origin) = note {
            takers.extend(by_origin.get(origin).copied());
        }
    }
    if takers.is_empty() {
        takers.extend(by_origin.get(&value.origin).copied());
    }
    (0..set.len()).filter(|position| takers.contains(position)).collect()
}

fn visit<'a>(value: &'a Value, each: &mut impl FnMut(&'a Value)) {
    each(value);
    value.exposed().children().for_each(|child| visit(child, each));
}

fn is_leaf(value: &Value) -> bool {
    value.exposed().children().next().is_none()
}

/// Each source once, and none that sets the key somewhere else.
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
