//! The arguments of a call, and their binding to parameters as Python does it.

use super::{Error, Object, Result, fail};
use crate::value::Text;

#[derive(Clone, Default)]
pub struct Args {
    pub positional: Vec<Object>,
    pub named: Vec<(Text, Object)>,
}

/// One parameter, and the argument for it if there is one.
#[derive(Clone, Copy)]
pub struct Param<'a> {
    name: &'static str,
    pub value: Option<&'a Object>,
}

impl Args {
    pub fn of(positional: impl IntoIterator<Item = Object>) -> Self {
        Self { positional: positional.into_iter().collect(), named: Vec::new() }
    }

    /// Binds the arguments to parameters of these names, and fails on any other argument: `let
    /// [old, new, count] = args.bind(["old", "new", "count"])?`.
    pub fn bind<const N: usize>(&self, names: [&'static str; N]) -> Result<[Param<'_>; N]> {
        if self.positional.len() > N {
            return fail(format!(
                "expected at most {N} arguments, found {}",
                self.positional.len()
            ));
        }
        for (name, _) in &self.named {
            match names.iter().position(|known| *known == name.as_str()) {
                None => return fail(format!("there is no argument named {name}")),
                Some(index) if index < self.positional.len() => {
                    return fail(format!("{name} is given twice"));
                }
                Some(_) => {}
            }
        }
        Ok(self.pick(names))
    }

    /// Like [`Args::bind`], but it ignores other arguments.
    pub fn pick<const N: usize>(&self, names: [&'static str; N]) -> [Param<'_>; N] {
        std::array::from_fn(|index| {
            let param = self.keyword(names[index]);
            Param { value: self.positional.get(index).or(param.value), ..param }
        })
    }

    /// A parameter that can only be given by name.
    pub fn keyword(&self, name: &'static str) -> Param<'_> {
        Param {
            name,
            value: self.named.iter().find(|(given, _)| given == name).map(|(_, value)| value),
        }
    }

    /// The arguments without the first `count` positional ones.
    pub fn after(&self, count: usize) -> Self {
        Self {
            positional: self.positional.iter().skip(count).cloned().collect(),
            named: self.named.clone(),
        }
    }

    pub fn all(&self) -> impl Iterator<Item = &Object> {
        self.positional.iter().chain(self.named.iter().map(|(_, value)| value))
    }
}

impl<'a> Param<'a> {
    pub fn required(self) -> Result<&'a Object> {
        self.value.ok_or_else(|| Error::new(format!("the argument {} is missing", self.name)))
    }

    /// The argument, unless it is absent or `None`.
    pub fn given(self) -> Result<Option<&'a Object>> {
        match self.value {
            Some(value) if !value.is_none()? => Ok(Some(value)),
            _ => Ok(None),
        }
    }

    pub fn or(self, default: impl Into<Object>) -> Object {
        self.value.cloned().unwrap_or_else(|| default.into())
    }

    pub fn flag(self, default: bool) -> Result<bool> {
        self.value.map_or(Ok(default), Object::is_true)
    }

    pub fn int(self, default: i128) -> Result<i128> {
        self.given()?.map_or(Ok(default), Object::int)
    }

    /// The argument as a count or a width. One below zero counts as zero.
    pub fn size(self, default: usize) -> Result<usize> {
        Ok(usize::try_from(self.int(default as i128)?.max(0)).unwrap_or(usize::MAX))
    }

    pub fn str(self, default: &'a str) -> Result<&'a str> {
        self.given()?.map_or(Ok(default), Object::str)
    }
}
