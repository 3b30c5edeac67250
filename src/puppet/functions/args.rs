//! One call's arguments, read by position and type.

use std::sync::Arc;

use crate::puppet::catalog::Keys;
use crate::puppet::data::{Entries, Flow, Val, fail, secret};
use crate::puppet::syntax::ast::Lambda;
use crate::puppet::types::Type;
use crate::ruby::Regexp;
use crate::value::{Origin, Text};

#[derive(Clone)]
pub struct Args<'a> {
    pub name: Text,
    pub values: Vec<Val>,
    pub lambda: Option<&'a Lambda>,
    pub at: Origin,
    /// The Hiera keys that the values were made from.
    pub keys: Keys,
}

impl<'a> Args<'a> {
    /// `undef` if it is not given.
    pub fn get(&self, index: usize) -> &Val {
        self.values.get(index).unwrap_or(&Val::Undef)
    }

    pub fn from(&self, index: usize) -> &[Val] {
        self.values.get(index..).unwrap_or_default()
    }

    /// The error for an argument of another type. An unknown one stops as that.
    pub fn wrong<T>(&self, index: usize, wanted: &str) -> Flow<T> {
        let given = self.get(index).known()?.describe();
        fail(format!("{} expects {wanted} as argument {}, not {given}", self.name, index + 1))
    }

    pub fn text(&self, index: usize) -> Flow<&Text> {
        self.get(index).as_text().map_or_else(|| self.wrong(index, "a string"), Ok)
    }

    pub fn text_or<'s>(&'s self, index: usize, default: &'s str) -> Flow<&'s str> {
        if self.get(index).is_undef() { Ok(default) } else { self.text(index).map(Text::as_str) }
    }

    pub fn int(&self, index: usize) -> Flow<i64> {
        if let Val::Int(number) = self.get(index) {
            Ok(*number)
        } else {
            self.wrong(index, "an integer")
        }
    }

    /// An integer above zero.
    pub fn size(&self, index: usize) -> Flow<usize> {
        usize::try_from(self.int(index)?)
            .ok()
            .filter(|size| *size > 0)
            .map_or_else(|| self.wrong(index, "at least 1"), Ok)
    }

    pub fn flag_or(&self, index: usize, default: bool) -> Flow<bool> {
        match self.get(index) {
            Val::Undef => Ok(default),
            Val::Bool(flag) => Ok(*flag),
            _ => self.wrong(index, "a boolean"),
        }
    }

    pub fn array(&self, index: usize) -> Flow<&[Val]> {
        self.get(index).as_array().map_or_else(|| self.wrong(index, "an array"), Ok)
    }

    pub fn hash(&self, index: usize) -> Flow<&Entries> {
        self.get(index).as_hash().map_or_else(|| self.wrong(index, "a hash"), Ok)
    }

    pub fn of_type(&self, index: usize) -> Flow<&Type> {
        self.get(index)
            .as_type()
            .map_or_else(|| self.wrong(index, "a type"), |of_type| Ok(&**of_type))
    }

    /// A regular expression, or a string or a type that spells one.
    pub fn pattern(&self, index: usize) -> Flow<Arc<Regexp>> {
        match crate::puppet::types::patterns(self.get(index)).as_deref() {
            Some([only]) => Ok(only.clone()),
            _ => self.wrong(index, "a regular expression"),
        }
    }

    pub fn block(&self) -> Flow<&'a Lambda> {
        self.lambda.map_or_else(|| fail(format!("{} needs a block: |$x| {{ ... }}", self.name)), Ok)
    }

    /// How many values its lambda takes, where one that takes the rest counts as two.
    pub fn block_size(&self) -> Flow<usize> {
        Ok(self
            .block()?
            .parameters()
            .iter()
            .map(|parameter| 1 + usize::from(parameter.takes_rest))
            .sum())
    }

    /// Runs a function that reads all of its arguments. An unknown in them stops it, and a secret makes its result one.
    pub fn read_whole(&self, function: impl Fn(&Args) -> Flow<Val>) -> Flow<Val> {
        if self.values.iter().any(Val::has_hidden) {
            let with_values =
                |values: &[Val]| function(&Args { values: values.to_vec(), ..self.clone() });
            return secret::computed(&self.name, &self.values, with_values);
        }
        self.values.iter().try_for_each(|value| value.wholly_known().map(drop))?;
        function(self)
    }
}
