//! Ruby's values.
//!
//! An `Object` is a reference, as in Ruby: all its copies see a change in place. Its `Kind` is a
//! snapshot that is cheap to take, and that later changes leave alone.

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use super::stop::{Flow, Stop};
use crate::ruby::{Match, Regexp};
use crate::value::{OrderedMap, OrderedSet, Origin, Text};

#[derive(Clone)]
pub struct Object {
    slot: Rc<Slot>,
    pub keys: Keys,
}

/// The keys of the node's data that a value is, or is made from, each with its winning line.
pub type Keys = Option<Rc<[(Text, Origin)]>>;

struct Slot {
    kind: RefCell<Kind>,
    is_changed: Cell<bool>,
    watch: OnceCell<(Watch, Token)>,
}

/// Collects the tokens of a host's objects that were changed in place.
pub type Watch = Rc<RefCell<OrderedSet<Token>>>;

#[derive(Clone, Default)]
pub enum Kind {
    #[default]
    Nil,
    Bool(bool),
    Int(i64),
    Float(f64),
    Str(Text),
    Symbol(Text),
    Array(Rc<Vec<Object>>),
    Hash(Rc<Entries>),
    Range(Range),
    Regexp(Arc<Regexp>),
    Match(Rc<Matched>),
    /// A class or a module, by its full name.
    Constant(Text),
    /// An iterating method that was called without a block: its receiver, and then its arguments.
    Enumerator(Text, Rc<Vec<Object>>),
    /// An exception's class, and its message if the template gave that.
    Exception(Text, Option<Text>),
    /// Puppet's `Sensitive`, whose one item is what it holds.
    Sensitive(Rc<Vec<Object>>),
    /// Puppet's `scope`.
    Scope,
    /// `_erbout`, to which a template prints.
    Output,
    Opaque(Rc<Opaque>),
}

/// The entries of a hash, each with its key as an object.
pub type Entries = OrderedMap<HashKey, (Object, Object)>;

/// What Ruby's `eql?` compares, by which keys and unique items are told apart.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum HashKey {
    Str(Text),
    /// Any other value, as `inspect` shows it.
    Inspected(String),
}

/// A range of integers, which may lack either end.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Range {
    pub start: Option<i64>,
    pub end: Option<i64>,
    pub excludes_end: bool,
}

/// Ruby's `MatchData`.
pub struct Matched {
    pub pattern: Arc<Regexp>,
    pub text: Text,
    pub found: Match,
}

/// A value that a template cannot look into, since it is secret or cannot be known.
pub struct Opaque {
    pub cause: Cause,
    pub shape: Shape,
}

/// The number by which a host knows one of its own values.
pub type Token = usize;

#[derive(Clone)]
pub enum Cause {
    /// It is this value of the host.
    Given(Token),
    /// It is computed from this value of the host.
    Derived(Token),
    /// This line needs a part of Ruby that is not provided, or passes a limit.
    Lacking(Text, Origin),
    /// It is a string that is joined from these strings and opaque values, none of them joined.
    Joined(Vec<Object>),
}

/// What is known of an opaque value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    Anything,
    Text,
    /// A string that is not empty.
    FilledText,
    /// A hash of which the host may know some entries.
    Hash,
}

impl Object {
    pub fn new(kind: Kind) -> Self {
        let slot =
            Slot { kind: RefCell::new(kind), is_changed: Cell::new(false), watch: OnceCell::new() };
        Self { slot: Rc::new(slot), keys: None }
    }

    pub fn nil() -> Self {
        Self::new(Kind::Nil)
    }

    pub fn text(text: impl Into<Text>) -> Self {
        Self::new(Kind::Str(text.into()))
    }

    pub fn count(count: usize) -> Self {
        Self::new(Kind::Int(count as i64))
    }

    pub fn array(items: Vec<Object>) -> Self {
        Self::new(Kind::Array(Rc::new(items)))
    }

    pub fn pair(first: Object, second: Object) -> Self {
        Self::array(vec![first, second])
    }

    pub fn hash(entries: Entries) -> Self {
        Self::new(Kind::Hash(Rc::new(entries)))
    }

    pub fn opaque(cause: Cause, shape: Shape) -> Self {
        Self::new(Kind::Opaque(Rc::new(Opaque { cause, shape })))
    }

    pub fn with_keys(self, keys: Keys) -> Self {
        Self { keys, ..self }
    }

    pub fn kind(&self) -> Kind {
        self.slot.kind.borrow().clone()
    }

    /// The kind, unless the value is opaque.
    pub fn known(&self) -> Flow<Kind> {
        match self.kind() {
            Kind::Opaque(_) => Err(Stop::Unknown(self.clone())),
            kind => Ok(kind),
        }
    }

    /// Changes the value in place, for all who refer to it.
    pub fn change<T>(&self, change: impl FnOnce(&mut Kind) -> T) -> T {
        self.slot.is_changed.set(true);
        if let Some((watch, token)) = self.slot.watch.get() {
            watch.borrow_mut().insert(*token);
        }
        change(&mut self.slot.kind.borrow_mut())
    }

    pub fn replace(&self, kind: Kind) {
        self.change(|own| std::mem::replace(own, kind));
    }

    /// From now on, a change in place adds the token to the watch.
    pub fn watch(&self, watch: &Watch, token: Token) {
        self.slot.watch.get_or_init(|| (watch.clone(), token));
    }

    pub fn is_changed(&self) -> bool {
        self.slot.is_changed.get()
    }

    /// Where the value lies in memory, which all references to it share.
    pub fn address(&self) -> usize {
        Rc::as_ptr(&self.slot).addr()
    }

    /// Ruby's `equal?`, for values that can change.
    pub fn is_same(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.slot, &other.slot)
    }

    pub fn is_nil(&self) -> bool {
        matches!(*self.slot.kind.borrow(), Kind::Nil)
    }

    pub fn as_text(&self) -> Option<Text> {
        if let Kind::Str(text) = &*self.slot.kind.borrow() { Some(text.clone()) } else { None }
    }

    pub fn as_array(&self) -> Option<Rc<Vec<Object>>> {
        if let Kind::Array(items) = self.kind() { Some(items) } else { None }
    }

    pub fn as_opaque(&self) -> Option<Rc<Opaque>> {
        if let Kind::Opaque(opaque) = &*self.slot.kind.borrow() {
            Some(opaque.clone())
        } else {
            None
        }
    }

    /// Like `known`, for code that only has to tell strings from other classes. An opaque string
    /// gives the empty one.
    pub fn known_class(&self) -> Flow<Kind> {
        match self.as_opaque().map(|opaque| opaque.shape) {
            Some(Shape::Text | Shape::FilledText) => Ok(Kind::Str(Text::new())),
            Some(Shape::Hash) => Ok(Kind::Hash(Rc::default())),
            _ => self.known(),
        }
    }

    pub fn is_true(&self) -> Flow<bool> {
        Ok(!matches!(self.known_class()?, Kind::Nil | Kind::Bool(false)))
    }

    /// An unknown value that is computed from this opaque one.
    pub fn derived(&self) -> Self {
        let Some(opaque) = self.as_opaque() else { return self.clone() };
        match &opaque.cause {
            Cause::Given(token) => Self::opaque(Cause::Derived(*token), Shape::Anything),
            Cause::Joined(parts) => {
                parts.iter().find(|part| part.as_opaque().is_some()).unwrap_or(self).derived()
            }
            cause => Self::opaque(cause.clone(), Shape::Anything),
        }
    }
}

impl Kind {
    /// The name of its class in Ruby.
    pub fn class(&self) -> &str {
        match self {
            Self::Nil => "NilClass",
            Self::Bool(true) => "TrueClass",
            Self::Bool(false) => "FalseClass",
            Self::Int(_) => "Integer",
            Self::Float(_) => "Float",
            Self::Str(_) | Self::Output => "String",
            Self::Symbol(_) => "Symbol",
            Self::Array(_) => "Array",
            Self::Hash(_) => "Hash",
            Self::Range(_) => "Range",
            Self::Regexp(_) => "Regexp",
            Self::Match(_) => "MatchData",
            Self::Constant(_) => "Class",
            Self::Enumerator(..) => "Enumerator",
            Self::Exception(class, _) => class,
            Self::Sensitive(_) => SENSITIVE_CLASS,
            Self::Scope => "Puppet::Parser::Scope",
            Self::Opaque(_) => "Object",
        }
    }

    pub fn as_float(&self) -> Option<f64> {
        match self {
            Self::Int(number) => Some(*number as f64),
            Self::Float(number) => Some(*number),
            _ => None,
        }
    }

    /// Moves out the objects that only this value holds.
    fn release(&mut self, released: &mut Vec<Object>) {
        match self {
            Self::Array(items) | Self::Enumerator(_, items) | Self::Sensitive(items) => {
                released.extend(Rc::get_mut(items).map(std::mem::take).unwrap_or_default());
            }
            Self::Hash(entries) => {
                let entries = Rc::get_mut(entries).map(std::mem::take).unwrap_or_default();
                released.extend(entries.into_values().flat_map(<[Object; 2]>::from));
            }
            _ => {}
        }
    }
}

pub const SENSITIVE_CLASS: &str = "Puppet::Pops::Types::PSensitiveType::Sensitive";

/// A template can nest arrays as deep as it has steps, so they are not freed by recursion.
impl Drop for Slot {
    fn drop(&mut self) {
        let mut released = Vec::new();
        self.kind.get_mut().release(&mut released);
        while let Some(object) = released.pop() {
            if let Some(mut slot) = Rc::into_inner(object.slot) {
                slot.kind.get_mut().release(&mut released);
            }
        }
    }
}

impl From<bool> for Object {
    fn from(flag: bool) -> Self {
        Self::new(Kind::Bool(flag))
    }
}

impl From<i64> for Object {
    fn from(number: i64) -> Self {
        Self::new(Kind::Int(number))
    }
}

impl From<f64> for Object {
    fn from(number: f64) -> Self {
        Self::new(Kind::Float(number))
    }
}

impl From<Option<Object>> for Object {
    fn from(object: Option<Object>) -> Self {
        object.unwrap_or_else(Self::nil)
    }
}

impl FromIterator<Object> for Object {
    fn from_iter<I: IntoIterator<Item = Object>>(items: I) -> Self {
        Self::array(items.into_iter().collect())
    }
}
