//! The syntax of `%{...}`, and the paths and options of a configuration that hold it.

use std::path::{Path, PathBuf};

use super::Engine;
use super::key::DottedKey;
use super::nodes::{Variable, variable_name};
use crate::diagnostic::{Diagnostic, Result};
use crate::ruby;
use crate::value::{Origin, Value};

/// In a rendered template, this mark stands on both sides of the name of a variable that is not
/// known. No path can hold it.
pub const UNKNOWN_MARK: char = '\0';

/// A path or an option of a configuration, which may interpolate variables.
#[derive(Clone, Debug)]
pub struct Template {
    pub written: String,
    pub origin: Origin,
    parts: Vec<Part>,
}

#[derive(Clone, Debug)]
enum Part {
    Text(String),
    /// A variable, with its name as `--fact` takes it.
    Variable(DottedKey, String),
    /// A lookup in a path, which only Hiera 3 allows. It counts as not known.
    Lookup(String),
}

/// What stands between `%{` and `}`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Expression<'a> {
    Empty,
    Variable(&'a str),
    /// `scope('name')`, which is another way to write a variable.
    Scope(&'a str),
    Literal(&'a str),
    Lookup(&'a str),
    /// `alias('key')`, which keeps the type of the key's value.
    Alias(&'a str),
}

/// The text before the first `%{...}`, what is between its braces, and the text after it.
pub fn split(text: &str) -> Option<(&str, &str, &str)> {
    let start = text.as_bytes().windows(2).position(|pair| pair == b"%{")?;
    let (inside, after) = text[start + 2..].split_once('}')?;
    Some((&text[..start], inside, after))
}

impl<'a> Expression<'a> {
    pub fn parse(inside: &'a str, engine: Engine) -> Result<Self> {
        let trimmed = inside.trim();
        if matches!(trimmed, "" | "::" | "\"\"" | "''" | "\"::\"" | "'::'") {
            return Ok(Self::Empty);
        }
        let text = if engine == Engine::Puppet { trimmed } else { inside };
        let is_word = |word: &str| {
            !word.is_empty()
                && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        };
        let call = text
            .strip_suffix(')')
            .and_then(|call| call.split_once('('))
            .filter(|(name, _)| is_word(name));
        let Some((function, argument)) = call else { return Ok(Self::Variable(text)) };
        let unquoted = ['"', '\''].into_iter().find_map(|quote| {
            let inner = argument.strip_prefix(quote)?.strip_suffix(quote)?;
            (!inner.is_empty() && !inner.contains(quote)).then_some(inner)
        });
        match (function, unquoted, engine) {
            (_, None, Engine::Puppet) => Ok(Self::Variable(text)),
            (_, None, Engine::Hiera3) => {
                Err(Diagnostic::new(format!("the argument of {function}() must be quoted")))
            }
            ("scope", Some(name), _) => Ok(Self::Scope(name)),
            ("literal", Some(text), _) => Ok(Self::Literal(text)),
            ("alias", Some(key), _) => Ok(Self::Alias(key)),
            ("hiera", Some(key), _) | ("lookup", Some(key), Engine::Puppet) => {
                Ok(Self::Lookup(key))
            }
            ("lookup", ..) => {
                Err(Diagnostic::new("Hiera 3 has no function lookup()").with_help("use hiera()"))
            }
            _ => Err(Diagnostic::new(format!("there is no interpolation function {function}()"))
                .with_help("there are lookup, hiera, alias, scope and literal")),
        }
    }
}

impl Template {
    pub fn parse(written: &str, origin: Origin, engine: Engine) -> Result<Self> {
        let mut parts = Vec::new();
        let mut rest = written;
        while let Some((before, inside, after)) = split(rest) {
            parts.push(Part::Text(before.to_owned()));
            parts.push(Part::parse(inside, engine).map_err(|error| error.or_at(origin))?);
            rest = after;
        }
        parts.push(Part::Text(rest.to_owned()));
        Ok(Self { written: written.to_owned(), origin, parts })
    }

    /// The names of the template's variables, as `--fact` takes them.
    pub fn variables(&self) -> impl Iterator<Item = &str> {
        self.keyed_variables().map(|(_, name)| name)
    }

    pub fn has_variables(&self) -> bool {
        self.variables().next().is_some()
    }

    /// Each of the template's variables, parsed and by name.
    pub fn keyed_variables(&self) -> impl Iterator<Item = (&DottedKey, &str)> {
        self.parts.iter().filter_map(|part| match part {
            Part::Variable(key, name) => Some((key, name.as_str())),
            _ => None,
        })
    }

    /// Fills in the variables. `value_of` is passed each one, parsed and by name. The name of one
    /// that is not known stays in the result, between two `UNKNOWN_MARK`s.
    pub fn render(
        &self,
        value_of: &mut impl FnMut(&DottedKey, &str) -> Result<Variable>,
    ) -> Result<String> {
        let mut out = String::with_capacity(self.written.len() + 32);

        for part in &self.parts {
            match part {
                Part::Text(text) => out.push_str(text),
                Part::Lookup(call) => write_unknown(&mut out, call),
                Part::Variable(key, name) => {
                    match value_of(key, name)
                        .map_err(|error| self.unreadable_variable(name, error))?
                    {
                        Variable::Set(value) => ruby::write_to_s(&mut out, &without_secrets(value)),
                        Variable::Unset => {}
                        Variable::NotKnown => write_unknown(&mut out, name),
                    }
                }
            }
        }
        Ok(out)
    }

    fn unreadable_variable(&self, variable: &str, error: Diagnostic) -> Diagnostic {
        Diagnostic::at(
            self.origin,
            format!("cannot read the variable {variable}: {}", error.message),
        )
    }
}

/// Makes a secret print as `Sensitive` does. Paths are shown, and Puppet does not put a `Sensitive`
/// value into one either.
fn without_secrets(value: Value) -> Value {
    if value.has_secret() { value.tagged(crate::value::Tag::Sensitive) } else { value }
}

impl Part {
    fn parse(inside: &str, engine: Engine) -> Result<Self> {
        Ok(match (Expression::parse(inside, engine)?, engine) {
            (Expression::Empty, _) => Self::Text(String::new()),
            (Expression::Variable(name), _) | (Expression::Scope(name), Engine::Hiera3) => {
                let key = DottedKey::parse(name, engine)?;
                let name = variable_name(&key);
                Self::Variable(key, name)
            }
            (Expression::Literal(text), Engine::Hiera3) => Self::Text(text.to_owned()),
            (_, Engine::Hiera3) => Self::Lookup(inside.to_owned()),
            (_, Engine::Puppet) => {
                return Err(Diagnostic::new("a configuration may use variables, but no functions"));
            }
        })
    }
}

/// The names of the unknown variables in a rendered template.
pub fn unknown_variables(rendered: &str) -> impl Iterator<Item = &str> {
    rendered.split(UNKNOWN_MARK).skip(1).step_by(2)
}

/// A rendered template as it is shown: `roles/%{role}.yaml`.
pub fn shown(rendered: &str) -> String {
    let mut text = String::new();
    for (index, piece) in rendered.split(UNKNOWN_MARK).enumerate() {
        let is_variable = index % 2 == 1;
        if is_variable {
            text.extend(["%{", piece, "}"]);
        } else {
            text.push_str(piece);
        }
    }
    text
}

/// The template rendered as if none of its variables were known.
pub fn with_unknown_variables(template: &Template) -> String {
    template.render(&mut |_, _| Ok(Variable::NotKnown)).unwrap_or_default()
}

/// The directories of a rendered path that come before its first unknown variable.
pub fn fixed_prefix(rendered: &str) -> PathBuf {
    Path::new(rendered)
        .iter()
        .take_while(|name| !name.to_string_lossy().contains(UNKNOWN_MARK))
        .collect()
}

fn write_unknown(out: &mut String, variable: &str) {
    out.push(UNKNOWN_MARK);
    out.push_str(variable);
    out.push(UNKNOWN_MARK);
}
