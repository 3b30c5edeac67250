//! Telling definitions apart without a look into lists and dictionaries.

use std::sync::Arc;

use crate::value::{Kind, Origin, Value};

/// Equal for two copies of one definition. Equal lists and dictionaries may have different ones.
#[derive(PartialEq, Eq, Hash)]
pub enum Identity<'a> {
    Scalar(Origin, &'a Value),
    Shared(Origin, usize),
}

impl<'a> Identity<'a> {
    pub fn of(value: &'a Value) -> Self {
        let address = match &value.kind {
            Kind::List(items) => Arc::as_ptr(items).addr(),
            Kind::Map(map) => Arc::as_ptr(map).addr(),
            Kind::Secret(inner) => Arc::as_ptr(inner).addr(),
            _ => return Self::Scalar(value.origin, value),
        };
        Self::Shared(value.origin, address)
    }
}
