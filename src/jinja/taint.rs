//! The mark on text or on a collection that says that it cannot simply be shown.

use super::{Error, Object, Result};
use crate::value::Text;

/// What a value was made from, where that matters. Each variant hides more than the one before it,
/// and what is made from several values has the strongest of their taints.
#[derive(Clone, Default, PartialEq, Eq)]
pub enum Taint {
    #[default]
    None,
    Secret,
    /// It needs a value that no key opens.
    Encrypted,
    /// It cannot be computed here, for this reason.
    Unknown(Text),
}

impl Taint {
    /// The taint of a value whose computation met `error`, or `None` if that error ends the render.
    pub fn of(error: &Error) -> Option<Self> {
        match error {
            Error::Unknown(reason) => Some(Self::Unknown(reason.clone())),
            Error::Encrypted => Some(Self::Encrypted),
            _ => None,
        }
    }

    /// Whether the value is a secret. It fails where there is no value to look at.
    pub fn is_secret(&self) -> Result<bool> {
        match self {
            Self::None => Ok(false),
            Self::Secret => Ok(true),
            Self::Encrypted => Err(Error::Encrypted),
            Self::Unknown(reason) => Err(Error::Unknown(reason.clone())),
        }
    }

    /// Becomes `other` if that hides more.
    pub fn raise_to(&mut self, other: &Self) {
        if other.strength() > self.strength() {
            *self = other.clone();
        }
    }

    fn strength(&self) -> u8 {
        match self {
            Self::None => 0,
            Self::Secret => 1,
            Self::Encrypted => 2,
            Self::Unknown(_) => 3,
        }
    }

    /// Makes `object` a secret, or replaces it by an encrypted or unknown value.
    pub fn apply_to(&self, object: Object) -> Object {
        match self {
            Self::None => object,
            Self::Secret => object.into_secret(),
            Self::Encrypted => Object::Encrypted,
            Self::Unknown(reason) => Object::Unknown(reason.clone()),
        }
    }
}
