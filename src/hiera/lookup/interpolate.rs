//! From a definition as it is written to its value: checked, decrypted and interpolated.

use std::path::PathBuf;

use super::Resolver;
use crate::diagnostic::{Diagnostic, Result};
use crate::format::MAX_DEPTH;
use crate::hiera::Engine;
use crate::hiera::config::{Backend, Level};
use crate::hiera::eyaml::Decrypted;
use crate::hiera::nodes::{Variable, variable_name};
use crate::hiera::template::{Expression, split};
use crate::project::Audience;
use crate::ruby;
use crate::value::trace::Note;
use crate::value::{Key, Kind, Map, Origin, Tag, Text, Value, credentials};

/// How many keys and variables may be open at once.
pub const MAX_NESTING: usize = 200;
/// How many bytes interpolation may bring into one key's value.
pub const MAX_GROWTH: usize = 16 << 20;
/// What each value counts against `MAX_GROWTH`, besides its text.
const BYTES_PER_VALUE: usize = 32;

/// A string that is being put together, and whether any of its parts is hidden or unknown.
#[derive(Default)]
struct JoinedText {
    text: String,
    is_secret: bool,
    is_encrypted: bool,
    /// The reason of the first part that is unknown.
    unknown: Option<Text>,
}

impl Resolver<'_> {
    /// The value of a definition that stands in a file of this level.
    pub(super) fn expand(&mut self, value: &Value, level: &Level) -> Result<Value> {
        if level.engine == Engine::Puppet {
            require_lookup_value(value)?;
        }
        let outer = std::mem::replace(&mut self.is_in_version_3, level.is_of_version_3);
        let expanded =
            self.interpolate(value, Some(level).filter(|level| level.backend == Backend::Eyaml));
        self.is_in_version_3 = outer;
        expanded
    }

    /// Interpolates every string and key in the value. If it is of an eyaml level, `eyaml` is that
    /// level, and its strings are decrypted first.
    fn interpolate(&mut self, value: &Value, eyaml: Option<&Level>) -> Result<Value> {
        let origin = value.origin;
        match (&value.kind, eyaml) {
            _ if value.tag == Tag::Sensitive => Ok(value.clone()),
            (Kind::Str(text), Some(level)) if text.contains("ENC[") => {
                self.decrypt(text, origin, level)
            }
            (Kind::Str(text), _) if text.contains("%{") => {
                self.interpolate_string(text, origin).map_err(|error| error.or_at(origin))
            }
            (Kind::Secret(inner), _) => self.interpolate_secret(inner),
            (Kind::List(items), _) => {
                let items = items.iter().map(|item| self.interpolate(item, eyaml));
                Ok(Value::list(items.collect::<Result<_>>()?, origin))
            }
            (Kind::Map(entries), _) => self.interpolate_hash(entries, origin, eyaml),
            _ => Ok(value.clone()),
        }
    }

    fn interpolate_hash(
        &mut self,
        entries: &Map,
        origin: Origin,
        eyaml: Option<&Level>,
    ) -> Result<Value> {
        let mut map = Map::with_capacity_and_hasher(entries.len(), Default::default());
        for (key, entry) in entries {
            let key = self.interpolate(&key.to_value(entry.origin), None)?;
            let Some(name) = Key::from_value(&key) else {
                let reason = match &key.kind {
                    Kind::Unknown(reason) => reason.clone(),
                    _ => "one of its keys is made from a secret, a list or a hash".into(),
                };
                return Ok(Value::unknown(reason, entry.origin));
            };
            map.insert(name, self.interpolate(entry, eyaml)?);
        }
        Ok(Value::map(map, origin))
    }

    fn decrypt(&mut self, text: &Text, origin: Origin, level: &Level) -> Result<Value> {
        self.leave_to_each_node()?;
        let hierarchy = self.hierarchy;
        let configured =
            if hierarchy.private_key.is_none() { self.configured_key_file(level)? } else { None };
        let key_file = hierarchy.private_key.as_ref().or(configured.as_ref());
        match hierarchy.keyring.open(text, origin, key_file, &hierarchy.files)? {
            Decrypted::Plain(text) => self.interpolate(&Value::text(text, origin), None),
            Decrypted::Secret(text) => self.interpolate_secret(&Value::text(text, origin)),
            Decrypted::Locked => Ok(Value::new(Kind::Encrypted(text.clone()), origin)),
        }
    }

    /// The private key that the level names, if it is here and can be read.
    fn configured_key_file(&self, level: &Level) -> Result<Option<PathBuf>> {
        let Some(template) = &level.private_key else { return Ok(None) };
        let path = template
            .render(&mut |key, _| self.scope.variable(key, level.engine, level.is_of_version_3))?;
        let files = &self.hierarchy.files;
        let found = files.locate(path).map(|found| found.path);
        Ok(found.filter(|path| files.is_file(path) && files.read(path).is_ok()))
    }

    /// Interpolates a secret. Nothing of its text may show in a note, an error or a reason.
    fn interpolate_secret(&mut self, secret: &Value) -> Result<Value> {
        let notes = self.notes.take();
        let value = self.interpolate(secret, None);
        self.notes = notes;
        let value = value.map_err(|error| {
            Diagnostic::at(secret.origin, "a %{...} in this secret cannot be interpolated")
                .with_kind(error.kind)
        })?;
        Ok(match value.kind {
            Kind::Unknown(_) => {
                Value::unknown("a %{...} in this secret is not known", value.origin)
            }
            _ => value.with_secret_scalars(),
        })
    }

    /// Replaces each `%{...}` in a string. A string that is one `alias()` gives a value of any
    /// type.
    fn interpolate_string(&mut self, text: &str, origin: Origin) -> Result<Value> {
        let engine = self.hierarchy.engine;
        let mut joined =
            JoinedText { text: String::with_capacity(text.len() + 32), ..JoinedText::default() };
        let mut rest = text;
        while let Some((before, inside, after)) = split(rest) {
            let expression = Expression::parse(inside, engine)?;
            let is_whole = inside.len() + "%{}".len() == text.len();
            let stands_in_text = || {
                Diagnostic::new("alias() must be the whole string").with_help("lookup() gives text")
            };
            let is_alias = matches!(expression, Expression::Alias(_));
            if is_alias && !is_whole && engine == Engine::Puppet {
                return Err(stands_in_text());
            }
            let value = self.evaluate(expression, inside, origin)?;
            self.charge(&value, 0)?;
            match value.exposed().kind {
                _ if is_alias && is_whole => return Ok(value.all_at(origin)),
                Kind::Str(_) | Kind::Encrypted(_) | Kind::Unknown(_) => {}
                _ if is_alias => return Err(stands_in_text()),
                _ => {}
            }
            joined.text.push_str(before);
            joined.push(&value);
            rest = after;
        }
        joined.text.push_str(rest);
        Ok(joined.finish(origin))
    }

    /// The value of one `%{...}`. `inside` is the text between its braces.
    fn evaluate(&mut self, expression: Expression, inside: &str, origin: Origin) -> Result<Value> {
        let engine = self.hierarchy.engine;
        let nothing = Value::new(
            if engine == Engine::Puppet { Kind::Str(Text::new()) } else { Kind::Null },
            origin,
        );
        // Interpolation must not carry a credential into published output under another name.
        let is_public = self.hierarchy.files.audience() == Audience::Public;
        let shown = |name: &str, value: Value| {
            if is_public { credentials::masked(name, &value) } else { value }
        };
        let value = match expression {
            Expression::Empty => return Ok(Value::text("", origin)),
            Expression::Literal(text) if engine == Engine::Hiera3 => {
                return Ok(Value::text(text, origin));
            }
            Expression::Literal(text) => Some(Value::text(text, origin)),
            Expression::Variable(name) | Expression::Scope(name) => {
                self.variable(name)?.map(|value| shown(name, value))
            }
            Expression::Alias(key) if engine == Engine::Puppet => {
                return Ok(self.key(key)?.map_or(nothing, |value| shown(key, value)));
            }
            Expression::Alias(key) | Expression::Lookup(key) => {
                self.key(key)?.map(|value| shown(key, value))
            }
        };
        let value = value.unwrap_or(nothing);
        if !has_interpolation(&value) {
            return Ok(value);
        }
        self.interpolate_again(value, expression, inside, origin)
    }

    /// Interpolates the result of an expression, where that result holds a `%{...}` itself.
    fn interpolate_again(
        &mut self,
        value: Value,
        expression: Expression,
        inside: &str,
        origin: Origin,
    ) -> Result<Value> {
        let engine = self.hierarchy.engine;
        let name = match expression {
            Expression::Variable(name) | Expression::Scope(name) => format!("%{{{name}}}").into(),
            Expression::Literal(name) | Expression::Alias(name) | Expression::Lookup(name) => {
                name.into()
            }
            Expression::Empty => Text::new(),
        };
        let again = match (engine, value.exposed().as_str().and_then(split)) {
            (Engine::Puppet, _) => self.within(name, |resolver| resolver.interpolate(&value, None)),
            // The gem keeps nothing of such a result but its first `%{...}`.
            (Engine::Hiera3, Some((_, first, _))) if !value.has_secret() => self
                .within(format!("%{{{inside}}} again").into(), |resolver| {
                    resolver.evaluate(Expression::parse(first, engine)?, first, origin)
                }),
            (Engine::Hiera3, Some(_)) => {
                Ok(Value::unknown("a secret is interpolated twice", origin))
            }
            (Engine::Hiera3, None) => Ok(value),
        };
        // The text at fault may be a fact, which has no line to show.
        again.map_err(|error| Diagnostic {
            origin: error.origin.filter(|at| at.source.is_file()),
            ..error
        })
    }

    /// The value of a variable that a string interpolates.
    fn variable(&mut self, name: &str) -> Result<Option<Value>> {
        let key = self.hierarchy.dotted_key(name)?;
        self.leave_to_each_node()?;
        let variable = self.scope.variable(key, self.hierarchy.engine, self.is_in_version_3);
        let variable = variable
            .map_err(|error| Diagnostic::new(format!("cannot read {name}: {}", error.message)))?;
        let value = match variable {
            Variable::Set(value) => Some(value),
            Variable::Unset if self.hierarchy.server.is_strict() && self.scope.lacks(key) => {
                return Err(super::not_set(key));
            }
            Variable::Unset => {
                if key.steps.is_empty() {
                    self.cx.gaps.extend(self.hierarchy.server.unset_variable(name));
                }
                None
            }
            Variable::NotKnown => {
                Some(self.unknown_for_variables(vec![variable_name(key)], Origin::BUILT_IN))
            }
        };
        self.note_use(name, &value, None);
        Ok(value)
    }

    /// The value of a key that a string interpolates.
    fn key(&mut self, name: &str) -> Result<Option<Value>> {
        let value = match self.known.get(name) {
            Some(known) => known.clone(),
            None => {
                let key = self.hierarchy.dotted_key(name)?;
                let value =
                    self.lookup(key, name.into(), None)?.or_else(|| self.in_unread_source(key));
                self.known.insert(name.into(), value.clone());
                if let Some(keys) = &mut self.interpolated {
                    keys.insert(key.root.clone());
                }
                value
            }
        };
        self.note_use(name, &value, Some(name));
        Ok(value)
    }

    /// Notes, once, that the outermost key's own text used this variable or key.
    fn note_use(&mut self, name: &str, value: &Option<Value>, key: Option<&str>) {
        let Some(notes) = self.notes.as_mut().filter(|_| self.stack.len() == 1) else { return };
        let is_this = |note: &Note| matches!(note, Note::Used { name: known, .. } if known == name);
        if !notes.iter().any(is_this) {
            let key = key.map(str::to_owned);
            notes.push(Note::Used { name: name.to_owned(), value: value.clone(), key });
        }
    }

    /// Takes the value's size off the budget.
    fn charge(&mut self, value: &Value, depth: usize) -> Result<()> {
        let value = value.exposed();
        let size = match &value.kind {
            Kind::Str(text) | Kind::Encrypted(text) => text.len(),
            Kind::Map(map) => map.keys().filter_map(Key::as_str).map(str::len).sum(),
            _ => 0,
        };
        let too_large = || {
            Diagnostic::new(format!(
                "interpolation adds more than the limit of {} MiB",
                MAX_GROWTH >> 20
            ))
            .cannot_know()
        };
        self.budget = self.budget.checked_sub(size + BYTES_PER_VALUE).ok_or_else(too_large)?;
        if depth > MAX_DEPTH {
            return Err(Diagnostic::new(format!(
                "aliases nest deeper than the limit of {MAX_DEPTH}"
            ))
            .cannot_know());
        }
        value.children().try_for_each(|child| self.charge(child, depth + 1))
    }
}

impl JoinedText {
    fn push(&mut self, value: &Value) {
        self.note_hidden_parts(value);
        ruby::write_to_s(&mut self.text, value);
    }

    /// Notes which parts of the value are secret, encrypted or unknown.
    fn note_hidden_parts(&mut self, value: &Value) {
        match &value.kind {
            // A `Sensitive` value prints as a notice, whatever it holds.
            _ if value.tag == Tag::Sensitive => {}
            Kind::Secret(inner) => {
                self.is_secret = true;
                self.note_hidden_parts(inner);
            }
            Kind::Encrypted(_) => self.is_encrypted = true,
            Kind::Unknown(reason) => {
                self.unknown.get_or_insert_with(|| reason.clone());
            }
            _ => {
                for child in value.children() {
                    self.note_hidden_parts(child);
                }
            }
        }
    }

    fn finish(self, origin: Origin) -> Value {
        match self.unknown {
            Some(reason) => Value::unknown(reason, origin),
            None if self.is_encrypted => {
                // The result only has to differ where the text does, and must not hold what was
                // decrypted.
                let digest = <sha2::Sha256 as sha2::Digest>::digest(&self.text);
                Value::new(Kind::Encrypted(hex::encode(digest).into()), origin)
            }
            None if self.is_secret => Value::text(self.text, origin).into_secret(),
            None => Value::text(self.text, origin),
        }
    }
}

fn has_interpolation(value: &Value) -> bool {
    let value = value.exposed();
    match &value.kind {
        Kind::Str(text) => text.contains("%{"),
        Kind::Map(map) if map.keys().filter_map(Key::as_str).any(|key| key.contains("%{")) => true,
        _ => value.children().any(has_interpolation),
    }
}

/// Refuses a value that is no `Puppet::LookupValue`: one with a symbol, or with a key that is null
/// or a boolean.
fn require_lookup_value(value: &Value) -> Result<()> {
    let refusal = |at: &Value, what: &str| {
        Err(Diagnostic::at(at.origin, format!("{what}, which Puppet refuses"))
            .with_help("quote it"))
    };
    if value.tag == Tag::Symbol {
        return refusal(value, "text that starts with a colon reads as a Ruby symbol");
    }
    for (key, entry) in value.as_map().into_iter().flat_map(|map| map.iter()) {
        match (key, &entry.kind) {
            (Key::Null, Kind::Unknown(reason)) => {
                return Err(Diagnostic::at(entry.origin, reason.as_str()));
            }
            (Key::Null | Key::Bool(_), _) => {
                let error = refusal(
                    entry,
                    &format!("the key on line {} reads as {key}", entry.origin.line),
                );
                return error.map_err(|error| Diagnostic { origin: Some(value.origin), ..error });
            }
            _ => {}
        }
    }
    value.children().try_for_each(require_lookup_value)
}
