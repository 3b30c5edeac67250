//! The syntax of `%{...}`, and the paths and options of a configuration that hold it.

use super::Rules;
use super::key::DottedKey;
use super::nodes::{Variable, variable_name};
use crate::diagnostic::{Diagnostic, Result};
use crate::ruby;
use crate::value::{Origin, Value};

/// Stands on both sides of the name of a variable that is not known, in a rendered template.
pub const OPEN: char = '\0';

/// A path or an option of a configuration.
#[derive(Clone, Debug)]
pub struct Template {
    pub written: String,
    pub origin: Origin,
    parts: Vec<Part>,
}

#[derive(Clone, Debug)]
enum Part {
    Text(String),
    /// With its name as `--fact` takes it.
    Variable(DottedKey, String),
    /// A lookup in a path, which only Hiera 3 allows. It counts as not known.
    Lookup(String),
}

/// What stands between `%{` and `}`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Expression<'a> {
    Empty,
    Variable(&'a str),
    Scope(&'a str),
    Literal(&'a str),
    Lookup(&'a str),
    Alias(&'a str),
}

/// The text before the first `%{...}`, what is between its braces, and the text after it.
pub fn split(text: &str) -> Option<(&str, &str, &str)> {
    let start = text.as_bytes().windows(2).position(|pair| pair == b"%{")?;
    let (inside, after) = text[start + 2..].split_once('}')?;
    Some((&text[..start], inside, after))
}

impl<'a> Expression<'a> {
    pub fn parse(inside: &'a str, rules: Rules) -> Result<Self> {
        let trimmed = inside.trim();
        if matches!(trimmed, "" | "::" | "\"\"" | "''" | "\"::\"" | "'::'") {
            return Ok(Self::Empty);
        }
        let text = if rules == Rules::Puppet { trimmed } else { inside };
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
        match (function, unquoted, rules) {
            (_, None, Rules::Puppet) => Ok(Self::Variable(text)),
            (_, None, Rules::Hiera3) => {
                Err(Diagnostic::new(format!("the argument of {function}() must be quoted")))
            }
            ("scope", Some(name), _) => Ok(Self::Scope(name)),
            ("literal", Some(text), _) => Ok(Self::Literal(text)),
            ("alias", Some(key), _) => Ok(Self::Alias(key)),
            ("hiera", Some(key), _) | ("lookup", Some(key), Rules::Puppet) => Ok(Self::Lookup(key)),
            ("lookup", ..) => {
                Err(Diagnostic::new("Hiera 3 has no function lookup()").with_help("use hiera()"))
            }
            _ => Err(Diagnostic::new(format!("there is no interpolation function {function}()"))
                .with_help("there are lookup, hiera, alias, scope and literal")),
        }
    }
}

impl Template {
    pub fn parse(written: &str, origin: Origin, rules: Rules) -> Result<Self> {
        let mut parts = Vec::new();
        let mut rest = written;
        while let Some((before, inside, after)) = split(rest) {
            parts.push(Part::Text(before.to_owned()));
            parts.push(Part::parse(inside, rules).map_err(|error| error.or_at(origin))?);
            rest = after;
        }
        parts.push(Part::Text(rest.to_owned()));
        Ok(Self { written: written.to_owned(), origin, parts })
    }

    /// The names of its variables, as `--fact` takes them.
    pub fn variables(&self) -> impl Iterator<Item = &str> {
        self.keyed_variables().map(|(_, name)| name)
    }

    pub fn keyed_variables(&self) -> impl Iterator<Item = (&DottedKey, &str)> {
        self.parts.iter().filter_map(|part| match part {
            Part::Variable(key, name) => Some((key, name.as_str())),
            _ => None,
        })
    }

    /// `value_of` is given each variable and its name. One that is not known is left in the result
    /// between two `OPEN`s.
    pub fn render(
        &self,
        value_of: &mut impl FnMut(&DottedKey, &str) -> Result<Variable>,
    ) -> Result<String> {
        let mut out = String::with_capacity(self.written.len() + 32);
        let leave_open = |out: &mut String, name: &str| {
            out.extend([OPEN].into_iter().chain(name.chars()).chain([OPEN]))
        };
        for part in &self.parts {
            match part {
                Part::Text(text) => out.push_str(text),
                Part::Lookup(call) => leave_open(&mut out, call),
                Part::Variable(key, name) => {
                    match value_of(key, name).map_err(|error| self.blame(name, error))? {
                        Variable::Set(value) => ruby::write_to_s(&mut out, &without_secrets(value)),
                        Variable::Unset => {}
                        Variable::NotKnown => leave_open(&mut out, name),
                    }
                }
            }
        }
        Ok(out)
    }

    fn blame(&self, variable: &str, error: Diagnostic) -> Diagnostic {
        Diagnostic::at(
            self.origin,
            format!("cannot read the variable {variable}: {}", error.message),
        )
    }
}

/// Paths are shown, and Puppet does not put what is Sensitive into one either.
fn without_secrets(value: Value) -> Value {
    if value.has_secret() { value.tagged(crate::value::Tag::Sensitive) } else { value }
}

impl Part {
    fn parse(inside: &str, rules: Rules) -> Result<Self> {
        Ok(match (Expression::parse(inside, rules)?, rules) {
            (Expression::Empty, _) => Self::Text(String::new()),
            (Expression::Variable(name), _) | (Expression::Scope(name), Rules::Hiera3) => {
                let key = DottedKey::parse(name, rules)?;
                let name = variable_name(&key);
                Self::Variable(key, name)
            }
            (Expression::Literal(text), Rules::Hiera3) => Self::Text(text.to_owned()),
            (_, Rules::Hiera3) => Self::Lookup(inside.to_owned()),
            (_, Rules::Puppet) => {
                return Err(Diagnostic::new("a configuration may use variables, but no functions"));
            }
        })
    }
}

/// The variables that a rendered template leaves open.
pub fn open_variables(rendered: &str) -> impl Iterator<Item = &str> {
    rendered.split(OPEN).skip(1).step_by(2)
}

/// A rendered template as it is shown: `roles/%{role}.yaml`.
pub fn shown(rendered: &str) -> String {
    let pieces = rendered.split(OPEN).enumerate();
    pieces
        .map(
            |(index, piece)| {
                if index % 2 == 0 { piece.to_owned() } else { format!("%{{{piece}}}") }
            },
        )
        .collect()
}
