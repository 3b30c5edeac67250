//! Python's lists and dictionaries: shared when assigned, and changed in place. One that stands for
//! a `Value` converts its members only as they are used, so handing a template large data is free.

use std::cell::{Cell, RefCell, RefMut};
use std::rc::Rc;
use std::sync::Arc;

use indexmap::IndexMap;

use super::taint::Taint;
use super::{Object, budget, replacements};
use crate::format::yaml::python::spellings_of_number;
use crate::value::{Key, Kind, Map, Value};

/// A list, a tuple or the like. A clone is the same list, as a second name for one is in Python.
#[derive(Clone)]
pub struct List(Rc<ListCell>);

/// A dictionary. A clone is the same dictionary, as a second name for one is in Python.
#[derive(Clone, Default)]
pub struct Dict(Rc<DictCell>);

/// Which of Python's sequences a [`List`] is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    List,
    Tuple,
    /// The pair that `groupby` makes, with the attributes `grouper` and `list`.
    Group,
    /// What `range` gives, which can be looped over and indexed, but is no list.
    Range,
    /// What `keys`, `values` or `items` gives, with the start of its printed form.
    View(&'static str),
}

struct ListCell {
    shape: Shape,
    /// The data that the list was made from, until its items are converted into `items`.
    base: RefCell<Option<Arc<Vec<Value>>>>,
    items: RefCell<Vec<Object>>,
    /// It is raised when the list is changed by way of a secret or an unknown.
    taint: RefCell<Taint>,
    is_literal: Cell<bool>,
}

type Entries = IndexMap<Key, Object, foldhash::fast::FixedState>;

#[derive(Default)]
struct DictCell {
    /// The data that the dictionary was made from, until all of it is converted. Till then
    /// `entries` has only the collections that were handed out, which may have been changed since.
    base: RefCell<Option<Arc<Map>>>,
    entries: RefCell<Entries>,
    /// It stands for an `OrderedDict`, whose keys Salt does not sort when it writes YAML.
    is_ordered: Cell<bool>,
    /// It is raised when the dictionary is changed by way of a secret or an unknown.
    taint: RefCell<Taint>,
    is_literal: Cell<bool>,
}

impl List {
    pub(super) fn new(shape: Shape, items: Vec<Object>) -> Self {
        budget::count_bytes(size_of::<ListCell>() + size_of_val(items.as_slice()));
        Self(Rc::new(ListCell {
            shape,
            base: RefCell::new(None),
            items: items.into(),
            taint: RefCell::default(),
            is_literal: Cell::new(false),
        }))
    }

    pub(super) fn over(base: Arc<Vec<Value>>) -> Self {
        let list = Self::new(Shape::List, Vec::new());
        list.0.base.replace(Some(base));
        list
    }

    pub(super) fn shape(&self) -> Shape {
        self.0.shape
    }

    pub fn is_tuple(&self) -> bool {
        matches!(self.0.shape, Shape::Tuple | Shape::Group)
    }

    pub fn is_range(&self) -> bool {
        self.0.shape == Shape::Range
    }

    /// Whether the two are both lists, both tuples or both ranges, which Python never mixes.
    pub(super) fn has_type_of(&self, other: &List) -> bool {
        self.is_tuple() == other.is_tuple() && self.is_range() == other.is_range()
    }

    pub fn is_view(&self) -> bool {
        matches!(self.0.shape, Shape::View(_))
    }

    pub fn len(&self) -> usize {
        self.0.base.borrow().as_ref().map_or_else(|| self.0.items.borrow().len(), |base| base.len())
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn get(&self, index: usize) -> Option<Object> {
        if let Some(base) = &*self.0.base.borrow()
            && !is_mutable(base.get(index)?)
        {
            return base.get(index).map(Object::from);
        }
        self.edit().get(index).cloned()
    }

    pub fn to_vec(&self) -> Vec<Object> {
        self.edit().clone()
    }

    /// The items, to change. Look at no object while holding them, since it might be this list.
    pub fn edit(&self) -> RefMut<'_, Vec<Object>> {
        let mut items = self.0.items.borrow_mut();
        if let Some(base) = self.0.base.take() {
            items.extend(base.iter().map(Object::from));
        }
        items
    }

    /// The data that the list was made from, as long as no item has been converted.
    pub(super) fn base(&self) -> Option<Arc<Vec<Value>>> {
        self.0.base.borrow().clone()
    }

    /// Whether the template has spelled it out. See `literals`.
    pub(super) fn is_literal(&self) -> &Cell<bool> {
        &self.0.is_literal
    }

    pub(super) fn taint(&self) -> RefMut<'_, Taint> {
        self.0.taint.borrow_mut()
    }
}

impl Dict {
    pub fn over(base: Arc<Map>) -> Self {
        let dict = Self::default();
        dict.0.base.replace(Some(base));
        dict
    }

    pub fn len(&self) -> usize {
        self.0
            .base
            .borrow()
            .as_ref()
            .map_or_else(|| self.0.entries.borrow().len(), |base| base.len())
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn get(&self, key: &Key) -> Option<Object> {
        self.exact(key).or_else(|| self.exact(&self.other_spelling(key)?))
    }

    pub fn get_str(&self, key: &str) -> Option<Object> {
        self.exact(key)
    }

    fn exact<Q: std::hash::Hash + indexmap::Equivalent<Key> + ?Sized>(
        &self,
        key: &Q,
    ) -> Option<Object> {
        let mut entries = self.0.entries.borrow_mut();
        let base = self.0.base.borrow();
        let Some(base) = base.as_ref() else { return entries.get(key).cloned() };
        let (key, value) = base.get_key_value(key)?;
        // A collection is converted once, so that a change to it is seen by the next reader.
        Some(if is_mutable(value) {
            entries.entry(key.clone()).or_insert_with(|| value.into()).clone()
        } else {
            value.into()
        })
    }

    /// The key of this dictionary that is the same number as `key`. To Python, `1`, `1.0` and
    /// `True` are one key.
    fn other_spelling(&self, key: &Key) -> Option<Key> {
        spellings_of_number(key)?.find(|key| self.exact(key).is_some())
    }

    pub fn insert(&self, key: Key, value: Object) {
        budget::count_bytes(size_of::<(Key, Object)>());
        let key = self.other_spelling(&key).unwrap_or(key);
        let (index, old) = self.edit().insert_full(key, value);
        if let Some(old @ (Object::Traced(_) | Object::Secret(_))) = &old {
            let entry = self.edit().get_index(index).map(|(key, new)| (key.clone(), new.clone()));
            if let Some((key, new)) = entry {
                replacements::note(&key, &new, old);
            }
        }
    }

    pub fn remove(&self, key: &Key) -> Option<Object> {
        let key = self.other_spelling(key).unwrap_or_else(|| key.clone());
        self.edit().shift_remove(&key)
    }

    pub fn keys(&self) -> Vec<Key> {
        match &*self.0.base.borrow() {
            Some(base) => base.keys().cloned().collect(),
            None => self.0.entries.borrow().keys().cloned().collect(),
        }
    }

    pub fn entries(&self) -> Vec<(Key, Object)> {
        self.edit().iter().map(|(key, value)| (key.clone(), value.clone())).collect()
    }

    /// Each key and its value, as a tuple.
    pub fn pairs(&self) -> Vec<Object> {
        self.entries()
            .into_iter()
            .map(|(key, value)| Object::tuple(vec![Self::key_object(&key, &value), value]))
            .collect()
    }

    pub fn is_ordered(&self) -> bool {
        self.0.is_ordered.get()
    }

    /// Says whether this dictionary stands for one of Python's `OrderedDict`.
    pub fn ordered_if(self, is_ordered: bool) -> Self {
        self.0.is_ordered.set(is_ordered);
        self
    }

    /// A new dictionary with the same members.
    pub fn copy(&self) -> Self {
        self.entries().into_iter().collect()
    }

    pub(super) fn edit(&self) -> RefMut<'_, Entries> {
        let mut entries = self.0.entries.borrow_mut();
        if let Some(base) = self.0.base.take() {
            let mut handed_out = std::mem::take(&mut *entries);
            let converted = |(key, value): (&Key, &Value)| {
                (key.clone(), handed_out.swap_remove(key).unwrap_or_else(|| value.into()))
            };
            entries.extend(base.iter().map(converted));
        }
        entries
    }

    /// Whether the dictionary is still just the data that it was made from.
    pub(super) fn is_untouched(&self) -> bool {
        self.0.base.borrow().is_some() && self.0.entries.borrow().is_empty()
    }

    /// Whether the template has spelled it out. See `literals`.
    pub(super) fn is_literal(&self) -> &Cell<bool> {
        &self.0.is_literal
    }

    pub(super) fn taint(&self) -> RefMut<'_, Taint> {
        self.0.taint.borrow_mut()
    }
}

fn is_mutable(value: &Value) -> bool {
    matches!(value.exposed().kind, Kind::List(_) | Kind::Map(_))
}

impl<K: Into<Key>> FromIterator<(K, Object)> for Dict {
    fn from_iter<I: IntoIterator<Item = (K, Object)>>(entries: I) -> Self {
        let dict = Self::default();
        for (key, value) in entries {
            dict.insert(key.into(), value);
        }
        dict
    }
}

impl Drop for ListCell {
    fn drop(&mut self) {
        budget::free(self.items.take());
    }
}

impl Drop for DictCell {
    fn drop(&mut self) {
        budget::free(self.entries.take());
    }
}
