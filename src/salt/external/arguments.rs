//! A source's arguments, bound as Salt calls it: a list is positional, a dictionary keywords, and
//! anything else the one argument.

use super::{Result, fail};
use crate::python;
use crate::value::Value;

pub struct Arguments<'a> {
    written: &'a Value,
    parameters: &'static [&'static str],
}

impl<'a> Arguments<'a> {
    pub fn bind(written: &'a Value, parameters: &'static [&'static str]) -> Result<Self> {
        let is_parameter = |name: &str| parameters.contains(&name);
        if let Some(name) =
            written.as_map().and_then(|named| named.keys().find(|name| !is_parameter(&name.text())))
        {
            return fail(format!("it has no argument {name}, only {}", parameters.join(", ")));
        }
        if positional(written).len() > parameters.len() {
            return fail(format!("it has too many arguments; it takes {}", parameters.join(", ")));
        }
        Ok(Self { written, parameters })
    }

    /// An argument, unless it is missing or null.
    pub fn get(&self, name: &str) -> Option<&'a Value> {
        let by_position = || {
            positional(self.written).get(self.parameters.iter().position(|known| *known == name)?)
        };
        self.written.get(name).or_else(by_position).filter(|value| !value.is_null())
    }

    /// An argument, unless it is missing, empty or false.
    pub fn given(&self, name: &str) -> Option<&'a Value> {
        self.get(name).filter(|value| python::is_true(value))
    }

    pub fn required_text(&self, name: &str) -> Result<&'a str> {
        let Some(value) = self.get(name) else {
            return fail(format!("its argument {name} is missing"));
        };
        match value.as_str() {
            Some(text) => Ok(text),
            None => fail(format!("its argument {name} is {}, not a string", value.type_name())),
        }
    }
}

pub fn positional(written: &Value) -> &[Value] {
    if written.as_map().is_some() { &[] } else { one_or_many(written) }
}

pub fn one_or_many(value: &Value) -> &[Value] {
    value.as_list().unwrap_or(std::slice::from_ref(value))
}
