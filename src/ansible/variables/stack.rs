//! Variables that stay in their layers. Each task has a few layers of its own and reads a few
//! names, so a name is looked up from the strongest layer down, and nothing is merged beforehand.

use std::sync::Arc;

use smallvec::SmallVec;

use super::fold::{Fold, FoldedLayer};
use super::position::LayerPosition;
use crate::ansible::config::HashBehaviour;
use crate::ansible::loader::VarsFile;
use crate::ansible::precedence::Tier;
use crate::value::{Key, Kind, Map, NodeData, OrderedMap, OrderedSet, Text, Value};

/// All the variables that one template sees.
#[derive(Clone)]
pub struct VariableStack {
    /// Weakest first.
    layers: SmallVec<[StackLayer; 16]>,
    behaviour: HashBehaviour,
}

#[derive(Clone)]
enum StackLayer {
    Plain(Arc<Map>),
    /// Its values replace weaker ones, whatever `hash_behaviour` says.
    Replacing(Arc<Map>),
    OfHost(Arc<NodeData>),
    Doubtful(Arc<DoubtfulVariables>),
}

/// Variables that may or may not have been set.
pub type DoubtfulVariables = OrderedMap<Key, Doubtful>;

/// What a variable may have been set to.
#[derive(Clone)]
pub struct Doubtful {
    /// There is at least one.
    pub values: Vec<Value>,
    pub reason: Text,
}

/// Some files of variables, with what they give together.
#[derive(Clone, Default)]
pub struct LayerSet {
    data: Arc<Map>,
    /// Weakest first. A file that was added twice stands at its stronger place.
    files: Vec<(LayerPosition, VarsFile)>,
}

impl VariableStack {
    pub fn new(behaviour: HashBehaviour) -> Self {
        Self { layers: SmallVec::new(), behaviour }
    }

    /// Adds variables that beat all so far.
    pub fn push(&mut self, data: &Arc<Map>) {
        if !data.is_empty() {
            self.layers.push(StackLayer::Plain(data.clone()));
        }
    }

    /// Like `push`, for variables that never merge with weaker ones.
    pub fn push_replacing(&mut self, data: &Arc<Map>) {
        if !data.is_empty() {
            self.layers.push(StackLayer::Replacing(data.clone()));
        }
    }

    pub fn push_host(&mut self, data: &Arc<NodeData>) {
        self.layers.push(StackLayer::OfHost(data.clone()));
    }

    /// Adds variables that are unknown, unless they agree with the weaker layers.
    pub fn push_doubtful(&mut self, data: &Arc<DoubtfulVariables>) {
        if !data.is_empty() {
            self.layers.push(StackLayer::Doubtful(data.clone()));
        }
    }

    pub fn get(&self, name: &str) -> Option<Value> {
        self.get_below(self.layers.len(), name)
    }

    pub fn contains_key(&self, name: &str) -> bool {
        self.get(name).is_some()
    }

    /// Returns each value that the variable may have. There are several only where `get` gives an
    /// unknown one.
    pub fn alternatives(&self, name: &str) -> Vec<Value> {
        let mut values = Vec::new();
        for (position, layer) in self.layers.iter().enumerate().rev() {
            if let StackLayer::Doubtful(data) = layer {
                values.extend(data.get(name).into_iter().flat_map(|it| it.values.iter().cloned()));
            } else if layer.sure_value(name).is_some() {
                values.extend(self.get_below(position + 1, name));
                break;
            }
        }
        values
    }

    /// Lists the place at which each layer sets the variable, or may. Weaker layers come first.
    pub fn places_of(&self, name: &str) -> Vec<crate::value::Origin> {
        let mut places = Vec::new();
        for layer in &self.layers {
            if let StackLayer::Doubtful(data) = layer
                && let Some(doubtful) = data.get(name)
            {
                places.extend(doubtful.values.iter().map(|value| value.origin));
            }
            places.extend(layer.sure_value(name).map(|value| value.origin));
        }
        places
    }

    /// Lists the names, each at the place at which its weakest layer has it.
    pub fn keys(&self) -> OrderedSet<Key> {
        let mut keys = OrderedSet::default();
        for layer in &self.layers {
            match layer {
                StackLayer::Plain(data) | StackLayer::Replacing(data) => {
                    keys.extend(data.keys().cloned());
                }
                StackLayer::OfHost(data) => keys.extend(data.whole().keys().cloned()),
                StackLayer::Doubtful(data) => keys.extend(data.keys().cloned()),
            }
        }
        keys
    }

    /// Returns the variables as one dictionary.
    pub fn whole(&self) -> Arc<Map> {
        if let [StackLayer::Plain(only)] = self.layers.as_slice() {
            return only.clone();
        }
        let entry = |key: Key| {
            let value = self.get_below(self.layers.len(), &key)?;
            Some((key, value))
        };
        Arc::new(self.keys().into_iter().filter_map(entry).collect())
    }

    /// Looks a name up in the `count` weakest layers.
    fn get_below<K>(&self, count: usize, name: &K) -> Option<Value>
    where
        K: std::hash::Hash + indexmap::Equivalent<Key> + ?Sized,
    {
        for (position, layer) in self.layers[..count].iter().enumerate().rev() {
            if let StackLayer::Doubtful(data) = layer
                && let Some(doubtful) = data.get(name)
            {
                return Some(doubtful.over(self.get_below(position, name)));
            }
            let Some(value) = layer.sure_value(name) else { continue };
            let merges = self.behaviour == HashBehaviour::Merge
                && !matches!(layer, StackLayer::Replacing(_))
                && value.as_map().is_some();
            return Some(match merges.then(|| self.get_below(position, name)).flatten() {
                Some(weaker) => merged(weaker, value),
                None => value.clone(),
            });
        }
        None
    }
}

impl From<Arc<Map>> for VariableStack {
    fn from(data: Arc<Map>) -> Self {
        let layers = SmallVec::from_iter([StackLayer::Plain(data)]);
        Self { layers, behaviour: HashBehaviour::Replace }
    }
}

impl StackLayer {
    fn sure_value<K>(&self, name: &K) -> Option<&Value>
    where
        K: std::hash::Hash + indexmap::Equivalent<Key> + ?Sized,
    {
        match self {
            Self::Plain(data) | Self::Replacing(data) => data.get(name),
            Self::OfHost(data) => data.get(name),
            Self::Doubtful(_) => None,
        }
    }
}

impl Doubtful {
    /// Returns the weaker value if every alternative agrees with it, and else an unknown one.
    fn over(&self, weaker: Option<Value>) -> Value {
        let agrees = |weaker: &Value| {
            self.values.iter().all(|value| value == weaker && value.secrecy() == weaker.secrecy())
        };
        weaker.filter(agrees).unwrap_or_else(|| self.unknown())
    }

    /// Returns the unknown value that stands for the alternatives, at the place of the last.
    pub fn unknown(&self) -> Value {
        let last = self.values.last().expect("a doubtful variable has a value");
        Value::unknown(self.reason.clone(), last.origin)
    }
}

/// Lays a dictionary over a weaker value, as `hash_behaviour = merge` does.
pub fn merged(weaker: Value, stronger: &Value) -> Value {
    if matches!(weaker.kind, Kind::Unknown(_)) {
        return weaker;
    }
    let alone = |value: Value| Map::from_iter([(Key::from(""), value)]);
    let mut data = alone(weaker);
    HashBehaviour::Merge.combine(&mut data, &alone(stronger.clone()));
    data.swap_remove_index(0).map_or_else(|| stronger.clone(), |(_, value)| value)
}

impl LayerSet {
    /// Combines files that stand at one position, weakest first.
    pub fn of(position: &LayerPosition, files: &[VarsFile], behaviour: HashBehaviour) -> Self {
        let mut set = Self::default();
        for file in files {
            set.add_file(position.clone(), file, behaviour);
        }
        set
    }

    /// Returns the set of one file that a fold has recorded.
    pub fn of_layer(layer: FoldedLayer) -> Self {
        let file = VarsFile { source: layer.source, content: layer.content, gap: None };
        Self::of(&layer.position, &[file], HashBehaviour::Replace)
    }

    pub fn data(&self) -> &Arc<Map> {
        &self.data
    }

    /// Adds a file that beats all so far.
    pub fn add_file(&mut self, position: LayerPosition, file: &VarsFile, behaviour: HashBehaviour) {
        if let Some(data) = file.data() {
            self.combine(data, behaviour);
        }
        self.list(position, file);
    }

    /// Adds a set that beats all so far.
    pub fn add(&mut self, stronger: &LayerSet, behaviour: HashBehaviour) {
        self.combine(&stronger.data, behaviour);
        for (position, file) in &stronger.files {
            self.list(position.clone(), file);
        }
    }

    /// Returns the same set, with all its files in another tier.
    pub fn in_tier(mut self, tier: Tier) -> Self {
        for (position, _) in &mut self.files {
            position.tier = tier;
        }
        self
    }

    /// Adds the set to a fold, as one part.
    pub fn fold(&self, fold: &mut Fold) {
        fold.combine(&self.data);
        for (position, file) in &self.files {
            fold.record(position, file);
        }
    }

    /// Lists the files, weakest first.
    pub fn files(&self) -> impl Iterator<Item = &VarsFile> {
        self.files.iter().map(|(_, file)| file)
    }

    /// Returns the records of the files, weakest first.
    pub fn layers(&self) -> impl Iterator<Item = FoldedLayer> {
        self.files.iter().map(|(position, file)| FoldedLayer::new(position, file))
    }

    fn combine(&mut self, stronger: &Arc<Map>, behaviour: HashBehaviour) {
        if self.data.is_empty() {
            self.data = stronger.clone();
        } else if !stronger.is_empty() && !Arc::ptr_eq(&self.data, stronger) {
            behaviour.combine(Arc::make_mut(&mut self.data), stronger);
        }
    }

    fn list(&mut self, position: LayerPosition, file: &VarsFile) {
        // One file can hold several layers, which their first entries tell apart.
        let identity = |file: &VarsFile| {
            let first = file.data().and_then(|data| data.first());
            (file.source, first.map(|(key, value)| (key.clone(), value.origin)))
        };
        let added = identity(file);
        self.files
            .retain(|(_, earlier)| earlier.source != file.source || identity(earlier) != added);
        self.files.push((position, file.clone()));
    }
}
