//! What becomes of a template's result: its type in each version, `omit`, and plain data at the end.

use super::scope::{Done, Scope, Trail};
use crate::ansible::sources::literal;
use crate::diagnostic::Diagnostic;
use crate::jinja::{self, Dict, Error, Object, Output, Result, Template};
use crate::value::{Kind, Origin, Value};

/// `omit` is passed around as a function of this name.
pub const OMIT: &str = "omit";

#[derive(Clone)]
pub enum Outcome {
    Data(Value),
    Omitted,
    Undefined(Diagnostic),
    /// Ansible stops at it too, or a limit is passed.
    Failed(Diagnostic),
}

impl Outcome {
    fn of(result: Result<Value>, origin: Origin) -> Self {
        match result {
            Ok(value) => Self::Data(value),
            Err(Error::Undefined(cause)) => Self::Undefined(cause.or_at(origin)),
            Err(Error::Unknown(reason)) => Self::Data(Value::unknown(reason, origin)),
            Err(Error::Encrypted) => Self::Data(Value::new(Kind::Encrypted("".into()), origin)),
            Err(other) => Self::Failed(Diagnostic::from(other).or_at(origin)),
        }
    }

    /// The result as data, if nothing of it is lost that way.
    pub(super) fn exact(result: &Result<Object>, origin: Origin) -> Option<Self> {
        let data = match result {
            Ok(object) => jinja::with_budget(|| {
                if is_plain(object)? { object.to_value(origin).map(Some) } else { Ok(None) }
            }),
            Err(error) => return Some(Self::of(Err(error.clone()), origin)),
        };
        data.ok().flatten().map(Self::Data)
    }

    pub(super) fn to_object(&self) -> Result<Object> {
        match self {
            Self::Data(value) => Ok(value.into()),
            Self::Omitted => Ok(Object::Function(OMIT.into())),
            Self::Undefined(cause) => Err(Error::Undefined(Box::new(cause.clone()))),
            Self::Failed(cause) => Err(cause.clone().into()),
        }
    }

    /// The data, if all of it is known; else why not.
    pub fn known(self) -> std::result::Result<Value, Diagnostic> {
        fn reason(value: &Value) -> Option<&str> {
            match &value.exposed().kind {
                Kind::Unknown(reason) => Some(reason),
                _ => value.exposed().children().find_map(reason),
            }
        }
        match self {
            Self::Data(value) => match reason(&value) {
                Some(reason) => Err(Diagnostic::new(reason).cannot_know()),
                None => Ok(value),
            },
            Self::Omitted => {
                Err(Diagnostic::new("it is omit, which only a task's argument can be")
                    .cannot_know())
            }
            Self::Undefined(cause) | Self::Failed(cause) => Err(cause),
        }
    }

    pub(super) fn shown(self, origin: Origin) -> Value {
        self.known().unwrap_or_else(|cause| Value::unknown(cause.message, origin))
    }
}

fn is_omit(object: &Object) -> bool {
    matches!(object.peek(), Ok((Object::Function(name), _)) if name == OMIT)
}

/// Whether it holds no tuple or range, and nothing that is still to be rendered.
fn is_plain(object: &Object) -> Result<bool> {
    let members = match object.peek() {
        Err(Error::Pending(_)) => return Ok(false),
        // Single entries of it may still be known.
        Err(Error::Unknown(_)) if matches!(object, Object::Lazy(_)) => return Ok(false),
        Ok((Object::List(list), _)) if list.is_tuple() || list.is_range() => return Ok(false),
        Ok((Object::Undefined(_), _)) => return Ok(false),
        Ok((opened, _)) => opened.changeable_members(),
        Err(_) => return Ok(true),
    };
    jinja::nested(|| members.iter().try_fold(true, |all, member| Ok(all && is_plain(member)?)))
}

/// Whether it is what `a if false` gives, which is undefined but lets itself be printed.
pub fn is_void(object: &Object) -> bool {
    matches!(object.peek(), Ok((Object::Undefined(_), _))) && object.is_defined_or_fail().is_ok()
}

pub fn is_range(object: &Object) -> bool {
    matches!(object.peek(), Ok((Object::List(list), _)) if list.is_range())
}

/// Ansible makes a list of a range that a filter gives, and up to 2.18 of one that a template gives.
pub fn with_range_as_list(object: Object) -> Object {
    match object.peek() {
        Ok((Object::List(list), true)) if list.is_range() => {
            Object::from(list.to_vec()).into_secret()
        }
        Ok((Object::List(list), false)) if list.is_range() => list.to_vec().into(),
        _ => object,
    }
}

/// Up to 2.18 a range inside a result is printed as Python's own text.
fn refuse_inner_ranges(object: &Object) -> Result<()> {
    for member in object.peek().map(|(opened, _)| opened.changeable_members()).unwrap_or_default() {
        if is_range(&member) {
            return Err(Error::unknown("a range is printed as Python's own text"));
        }
        jinja::nested(|| refuse_inner_ranges(&member))?;
    }
    Ok(())
}

/// Since 2.19 only data can be the value of a variable.
fn require_data(object: &Object) -> Result<()> {
    if is_range(object) {
        return jinja::fail("since 2.19 a range is no value, unless `| list` follows it");
    }
    if is_void(object) {
        return jinja::fail("an inline if is false and has no else, which since 2.19 is no value");
    }
    let members = object.peek().map(|(opened, _)| opened.changeable_members()).unwrap_or_default();
    jinja::nested(|| members.iter().try_for_each(require_data))
}

/// With lists for tuples, and without the members that are `omit`.
pub fn without_omitted(object: &Object) -> Result<Object> {
    let Ok((opened, is_secret)) = object.peek() else { return Ok(object.clone()) };
    let plain = jinja::nested(|| match opened {
        Object::List(list) if list.is_tuple() || !opened.changeable_members().is_empty() => {
            list.to_vec().iter().filter(|item| !is_omit(item)).map(without_omitted).collect()
        }
        Object::Dict(dict) if !opened.changeable_members().is_empty() => {
            let kept = dict.entries().into_iter().filter(|(_, value)| !is_omit(value));
            kept.map(|(key, value)| Ok((key, without_omitted(&value)?)))
                .collect::<Result<Dict>>()
                .map(Object::Dict)
        }
        _ => Ok(object.clone()),
    })?;
    Ok(if is_secret { plain.into_secret() } else { plain })
}

/// The result of a template that is itself a secret, so that no message may quote it.
pub fn discreet(result: Result<Object>, origin: Origin) -> Result<Object> {
    let message = |what: &str| format!("a template in an encrypted file {what}");
    let reworded = |kind, what| Box::new(Diagnostic::at(origin, message(what)).with_kind(kind));
    match result
        .and_then(|object| object.peek().and_then(|_| object.is_defined_or_fail()).map(|()| object))
    {
        Ok(object) => Ok(object.into_secret()),
        Err(Error::Encrypted) => Err(Error::Encrypted),
        Err(Error::Undefined(cause)) => {
            Err(Error::Undefined(reworded(cause.kind, "needs something undefined")))
        }
        Err(Error::Unknown(_)) => Err(Error::unknown(message("needs something unknown"))),
        Err(other) => Err(Error::Failed(reworded(Diagnostic::from(other).kind, "fails"))),
    }
}

/// Jinja drops a last newline, and Ansible puts back as many as the source had.
pub fn with_newlines_of(source: &str, result: Object) -> Object {
    let newlines = |text: &str| text.len() - text.trim_end_matches('\n').len();
    match result.peek() {
        Ok((Object::Str(text), is_secret)) if newlines(text) < newlines(source) => {
            let whole =
                Object::from(format!("{text}{}", "\n".repeat(newlines(source) - newlines(text))));
            if is_secret { whole.into_secret() } else { whole }
        }
        _ => result,
    }
}

impl Scope<'_> {
    /// Runs a template whose source is `text`.
    pub(super) fn evaluate(&mut self, template: &Template, text: &str) -> Result<Object> {
        let is_textual = !self.world.is_lazy() && !self.world.config.has_native_types;
        if !self.world.is_lazy() {
            self.fetch_first(template)?;
        }
        let object = template.evaluate(self)?;
        if is_textual
            && template
                .bare_name()
                .and_then(|name| self.written(name))
                .is_some_and(|value| is_kept(&value))
        {
            return Ok(object);
        }
        let object = if self.world.is_lazy() {
            object
        } else {
            jinja::with_budget(|| jinja::derive(|| self.read_back(&object)))?
        };
        Ok(with_newlines_of(text, object))
    }

    /// Up to 2.18 a variable is rendered when Jinja fetches it, so that one which is broken fails the
    /// template even from a branch that is not taken.
    fn fetch_first(&mut self, template: &Template) -> Result<()> {
        let used = self.trail.uses.len();
        for name in template.names_fetched_first() {
            if let Err(Error::Failed(cause)) = jinja::with_budget(|| self.read(name)) {
                return Err(Error::Failed(cause));
            }
        }
        self.trail.uses.truncate(used);
        Ok(())
    }

    /// Up to 2.18 a result is printed, and what then looks like a collection or a boolean is read back.
    /// With `jinja2_native`, only text is read back, and any literal counts.
    pub(super) fn read_back(&mut self, object: &Object) -> Result<Object> {
        let is_textual = !self.world.config.has_native_types;
        jinja::settle(self, object)?;
        refuse_inner_ranges(object)?;
        let object = &with_range_as_list(object.clone());
        let text = match object.open()? {
            Object::List(list) if list.is_tuple() && is_textual => {
                return Ok(Output::printing(object)?.into_object());
            }
            // This fails if anything in it is undefined.
            Object::List(_) | Object::Dict(_) => {
                return object.to_value(Origin::BUILT_IN).map(|_| object.clone());
            }
            Object::None if is_textual => return Ok("".into()),
            Object::Str(text) if !self.verbatim.has(object) => text.clone(),
            Object::Int(_) | Object::Float(_) | Object::Time(_) | Object::Undefined(_)
                if is_textual =>
            {
                object.text()?
            }
            _ => return Ok(object.clone()),
        };
        let is_candidate = !is_textual
            || text.starts_with(['[', '{'])
            || matches!(text.as_str(), "True" | "False");
        let data = is_candidate.then(|| literal::rendered(&text, is_textual)).flatten();
        Ok(data
            .filter(|data| data.as_str().is_none())
            .map_or_else(|| text.as_str().into(), |data| Object::from(&data)))
    }

    /// Renders all that is left in a result, and makes data of it.
    pub(super) fn conclude(&mut self, result: &Result<Object>, origin: Origin) -> Done {
        let mut done = Done {
            outcome: Outcome::Omitted,
            is_exact: true,
            is_verbatim: false,
            trail: Trail::default(),
        };
        if !result.as_ref().is_ok_and(is_omit) {
            let data = result.clone().and_then(|object| {
                let settled = jinja::with_budget(|| jinja::settle(self, &object));
                (done.is_exact, done.is_verbatim) = (false, self.verbatim.has(&object));
                settled.and_then(|()| {
                    jinja::with_budget(|| {
                        if self.world.is_lazy() {
                            require_data(&object)?;
                        }
                        if let Ok(data) = object.to_value(origin) {
                            done.is_exact = is_plain(&object)?;
                            return Ok(data);
                        }
                        without_omitted(&object)?.to_value(origin)
                    })
                })
            });
            done.outcome = Outcome::of(data, origin);
        }
        done
    }
}

/// Whether 2.18 keeps the type of a variable with this value in a bare `{{ name }}`.
fn is_kept(value: &Value) -> bool {
    matches!(value.exposed().kind, Kind::Null | Kind::Int(_) | Kind::BigInt(_) | Kind::Float(_))
}
