//! What cannot be known without Ruby, an agent or facts, and the ways in which evaluation stops.

use std::rc::Rc;

use super::{Entries, Secret, Val};
use crate::diagnostic::Diagnostic;
use crate::value::{Origin, Text};

pub type Flow<T> = Result<T, Stop>;

#[derive(Debug)]
pub enum Stop {
    Error(Box<Diagnostic>),
    /// An operand was unknown, so the expression that needed it is the same unknown.
    Unknown(Rc<Unknown>),
    /// A function was used in a way that only its Ruby knows.
    NotModelled,
    Break,
    Next(Val),
    Return(Val),
}

#[derive(Clone, Debug)]
pub struct Unknown {
    /// "function is_primary", "fact os"
    pub reason: Text,
    pub nature: Nature,
    /// It is known to be a string, and so is true and not `undef`.
    pub is_text: bool,
}

#[derive(Clone, Debug)]
pub enum Nature {
    Opaque,
    /// It is made from these templates, which could not be rendered in full.
    Templates(Vec<Text>),
    /// Ciphertext that no key at hand opens.
    Encrypted(Text),
    /// What Hiera has decrypted, and text that is made from that.
    Secret(Secret),
    /// It hangs on the text of a secret or encrypted value. That is a gap once a catalog holds it.
    FromHidden,
    /// A hash of facts of which only these are given. `path` leads to it, and ends with a dot.
    SomeFacts {
        path: Text,
        given: Entries,
    },
}

impl Unknown {
    pub fn value(reason: impl Into<Text>) -> Val {
        Val::Unknown(Rc::new(Self {
            reason: reason.into(),
            nature: Nature::Opaque,
            is_text: false,
        }))
    }

    /// The string that these templates make from this.
    pub fn text_of_templates(&self, names: Vec<Text>) -> Val {
        if names.is_empty() || self.is_hidden() || self.is_from_hidden() {
            return self.text();
        }
        let nature = Nature::Templates([self.templates(), &names].concat());
        Val::Unknown(Rc::new(Self { reason: self.reason.clone(), nature, is_text: true }))
    }

    pub fn templates(&self) -> &[Text] {
        if let Nature::Templates(names) = &self.nature { names } else { &[] }
    }

    /// A string that is made from this.
    pub fn text(&self) -> Val {
        Val::Unknown(Rc::new(Self { is_text: true, ..self.made_from() }))
    }

    /// Any value that is made from this.
    pub fn anything(self: Rc<Self>) -> Val {
        if !self.is_text && !self.is_hidden() {
            return Val::Unknown(self);
        }
        Val::Unknown(Rc::new(Self { is_text: false, ..self.made_from() }))
    }

    fn made_from(&self) -> Self {
        let nature = if self.is_hidden() { Nature::FromHidden } else { self.nature.clone() };
        Self { reason: self.reason.clone(), nature, is_text: self.is_text }
    }

    /// Whether it is a secret or an encrypted value, which a catalog may hold without a gap.
    pub fn is_hidden(&self) -> bool {
        matches!(self.nature, Nature::Encrypted(_) | Nature::Secret(_))
    }

    pub fn is_from_hidden(&self) -> bool {
        matches!(self.nature, Nature::FromHidden)
    }

    pub fn secret(&self) -> Option<&Secret> {
        if let Nature::Secret(secret) = &self.nature { Some(secret) } else { None }
    }

    /// For a hash of some facts, its name.
    pub fn fact_path(&self) -> Option<&str> {
        let Nature::SomeFacts { path, .. } = &self.nature else { return None };
        Some(path.strip_suffix('.').unwrap_or("facts"))
    }

    /// `facts` as all that is known of a hash that has more.
    pub fn some_facts(path: &str, facts: &Entries) -> Val {
        let given = facts.iter().map(|(name, value)| match value {
            Val::Hash(inner) => (name.clone(), Self::some_facts(&format!("{path}{name}."), inner)),
            _ => (name.clone(), value.clone()),
        });
        let reason = path
            .strip_suffix('.')
            .map_or_else(|| "facts".into(), |name| format!("fact {name}").into());
        Val::Unknown(Rc::new(Self {
            reason,
            is_text: false,
            nature: Nature::SomeFacts { path: path.into(), given: given.collect() },
        }))
    }

    /// For a hash of some facts, the one with this name: `Err` holds the path of one that is not given.
    pub fn fact(&self, name: &Val) -> Option<Result<Val, String>> {
        let Nature::SomeFacts { path, given } = &self.nature else { return None };
        Some(given.get(name).cloned().ok_or_else(|| format!("{path}{name}")))
    }
}

/// An error, which the expression being evaluated will give its place.
pub fn fail<T>(message: impl Into<String>) -> Flow<T> {
    Err(Diagnostic::new(message).into())
}

/// Like `fail`, where whowins gives up and Puppet may well go on.
pub fn give_up<T>(message: impl Into<String>) -> Flow<T> {
    Err(Diagnostic::new(message).cannot_know().into())
}

impl Stop {
    /// Gives an error a place, unless it has one.
    pub fn or_at(mut self, at: Origin) -> Self {
        if let Self::Error(error) = &mut self {
            error.origin.get_or_insert(at);
        }
        self
    }
}

impl From<Diagnostic> for Stop {
    fn from(error: Diagnostic) -> Self {
        Self::Error(Box::new(error))
    }
}

impl From<Stop> for Diagnostic {
    fn from(stop: Stop) -> Self {
        match stop {
            Stop::Error(error) => *error,
            Stop::Unknown(unknown) => {
                Self::new(format!("this depends on what cannot be known: {}", unknown.reason))
                    .cannot_know()
            }
            Stop::NotModelled => Self::new("this needs Ruby").cannot_know(),
            Stop::Break => Self::new("break() stands outside an iteration"),
            Stop::Next(_) => Self::new("next() stands outside a block"),
            Stop::Return(_) => {
                Self::new("return() stands outside a function, a class or a defined type")
            }
        }
    }
}
