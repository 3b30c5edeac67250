//! What becomes of a template's result: its type in each version, `omit`, and plain data at the
//! end.

use foldhash::HashSet;

use super::scope::Scope;
use super::uses::Dependencies;
use crate::ansible::literal;
use crate::diagnostic::Diagnostic;
use crate::jinja::{self, Dict, Error, Object, Output, Result, Template};
use crate::value::{Kind, Origin, Text, Value};

/// `omit` is passed around as a function of this name.
pub const OMIT: &str = "omit";

/// What a template gave, as data.
#[derive(Clone)]
pub enum Outcome {
    Data(Value),
    /// The template gave `omit`.
    Omitted,
    /// The template needs something that is undefined.
    Undefined(Diagnostic),
    /// Ansible stops at the template too, or it passes a limit.
    Failed(Diagnostic),
}

/// A template's outcome, with what is needed to use it again.
pub struct Rendered {
    pub outcome: Outcome,
    /// Whether other templates may take the outcome for the result. Data cannot hold all that
    /// passes between templates: tuples, `omit`, a member that is undefined.
    pub is_exact: bool,
    /// Whether the result is one of the `VerbatimStrings`.
    pub is_verbatim: bool,
    pub dependencies: Dependencies,
}

/// The strings that `to_json` and its like have made, which 2.18 does not read back as data. They
/// are known by their addresses, since an equal string from elsewhere is read back.
#[derive(Default)]
pub struct VerbatimStrings {
    addresses: HashSet<usize>,
    /// Keeps the strings alive, so that no other can take their addresses.
    held: Vec<Text>,
}

impl Rendered {
    /// Estimates its size in bytes.
    pub fn size(&self) -> usize {
        fn size(value: &Value) -> usize {
            2 * size_of::<Value>()
                + value.exposed().as_str().map_or(0, str::len)
                + value.children().map(size).sum::<usize>()
        }
        let data = if let Outcome::Data(value) = &self.outcome { size(value) } else { 0 };
        size_of::<Self>() + self.dependencies.names.len() * size_of::<(Text, Value)>() + data
    }
}

impl VerbatimStrings {
    pub fn add(&mut self, object: &Object) {
        if let Ok((Object::Str(text), _)) = object.peek()
            && self.addresses.insert(text.as_ptr().addr())
        {
            self.held.push(text.clone());
        }
    }

    pub fn has(&self, object: &Object) -> bool {
        let Ok((Object::Str(text), _)) = object.peek() else { return false };
        self.addresses.contains(&text.as_ptr().addr())
    }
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

    /// Returns the result as data, if nothing of it is lost that way.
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

    /// Returns the data if all of it is known, and else the reason why it is not.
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

    /// Returns the data if all of it is known, and else an unknown value.
    pub(super) fn or_unknown(self, origin: Origin) -> Value {
        self.known().unwrap_or_else(|cause| Value::unknown(cause.message, origin))
    }
}

fn is_omit(object: &Object) -> bool {
    matches!(object.peek(), Ok((Object::Function(name), _)) if name == OMIT)
}

/// Whether data can stand for the object: it holds no tuple, no range, and nothing that is
/// undefined or still to be rendered.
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

/// Whether the object is what `a if false` gives, which is undefined but lets itself be printed.
pub fn is_void(object: &Object) -> bool {
    matches!(object.peek(), Ok((Object::Undefined(_), _))) && object.is_defined_or_fail().is_ok()
}

pub fn is_range(object: &Object) -> bool {
    matches!(object.peek(), Ok((Object::List(list), _)) if list.is_range())
}

/// Turns a range into a list. Ansible does that to what a filter gives, and up to 2.18 to what a
/// template gives.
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

/// Returns the object without the members that are `omit`, and with lists in place of tuples.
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

/// Makes a secret of the result of a template that is itself a secret, and rewords its errors so
/// that none quotes it.
pub fn hide_secret_template(result: Result<Object>, origin: Origin) -> Result<Object> {
    let message = |what: &str| format!("a template in an encrypted file {what}");
    let reworded = |kind, what| Box::new(Diagnostic::at(origin, message(what)).with_kind(kind));
    // An error that the object only carries would quote the template later.
    let checked = result.and_then(|object| {
        object.peek()?;
        object.is_defined_or_fail()?;
        Ok(object)
    });
    match checked {
        Ok(object) => Ok(object.into_secret()),
        Err(Error::Encrypted) => Err(Error::Encrypted),
        Err(Error::Undefined(cause)) => {
            Err(Error::Undefined(reworded(cause.kind, "needs something undefined")))
        }
        Err(Error::Unknown(_)) => Err(Error::unknown(message("needs something unknown"))),
        Err(other) => Err(Error::Failed(reworded(Diagnostic::from(other).kind, "fails"))),
    }
}

/// Ends the result with as many newlines as its source has. Jinja drops a last newline, and Ansible
/// puts it back.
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
        if self.is_lazy() {
            return Ok(with_newlines_of(text, template.evaluate(self)?));
        }
        let is_textual = !self.config().templates.has_native_types;
        self.read_variables_first(template)?;
        let object = template.evaluate(self)?;
        if is_textual
            && template
                .bare_name()
                .and_then(|name| self.unrendered(name))
                .is_some_and(|value| keeps_its_type(&value))
        {
            return Ok(object);
        }
        let object = jinja::with_budget(|| jinja::derive(|| self.read_back(&object)))?;
        Ok(with_newlines_of(text, object))
    }

    /// Renders the variables that the template names, and fails if one is broken. Up to 2.18 that
    /// happens when Jinja fetches them, even for a branch that is not taken.
    pub(super) fn read_variables_first(&mut self, template: &Template) -> Result<()> {
        let used = self.dependencies.uses.len();
        for name in template.names_fetched_first() {
            if let Err(Error::Failed(cause)) = jinja::with_budget(|| self.read(name)) {
                return Err(Error::Failed(cause));
            }
        }
        self.dependencies.uses.truncate(used);
        Ok(())
    }

    /// Prints a result and reads back what then looks like a collection or a boolean, as Ansible
    /// does up to 2.18. With `jinja2_native`, only text is read back, and any literal counts.
    pub(super) fn read_back(&mut self, object: &Object) -> Result<Object> {
        let is_textual = !self.config().templates.has_native_types;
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
        if is_candidate
            && let Some(data) = literal::rendered(&text, is_textual)
            && data.as_str().is_none()
        {
            return Ok(Object::from(&data));
        }
        Ok(text.as_str().into())
    }

    /// Renders all that is deferred in a result, and makes data of it.
    pub(super) fn finish_result(&mut self, result: &Result<Object>, origin: Origin) -> Rendered {
        let mut rendered = Rendered {
            outcome: Outcome::Omitted,
            is_exact: true,
            is_verbatim: false,
            dependencies: Dependencies::default(),
        };
        let object = match result {
            Ok(object) if is_omit(object) => return rendered,
            Ok(object) => object,
            Err(error) => {
                return Rendered { outcome: Outcome::of(Err(error.clone()), origin), ..rendered };
            }
        };
        let settled = jinja::with_budget(|| jinja::settle(self, object));
        rendered.is_exact = false;
        rendered.is_verbatim = self.verbatim.has(object);
        let to_data = || {
            if self.is_lazy() {
                require_data(object)?;
            }
            if let Ok(data) = object.to_value(origin) {
                rendered.is_exact = is_plain(object)?;
                return Ok(data);
            }
            without_omitted(object)?.to_value(origin)
        };
        let data = settled.and_then(|()| jinja::with_budget(to_data));
        rendered.outcome = Outcome::of(data, origin);
        rendered
    }

    /// Hands an earlier result to another template.
    pub(super) fn reuse_result(&mut self, rendered: &Rendered) -> Result<Object> {
        let object = rendered.outcome.to_object()?;
        if rendered.is_verbatim {
            self.verbatim.add(&object);
        }
        Ok(object)
    }
}

/// Whether 2.18 keeps the type of a variable with this value in a bare `{{ name }}`.
fn keeps_its_type(value: &Value) -> bool {
    matches!(value.exposed().kind, Kind::Null | Kind::Int(_) | Kind::BigInt(_) | Kind::Float(_))
}
