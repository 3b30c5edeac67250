//! A task's arguments, rendered one at a time. Most are plain text, which needs no variables.

use crate::ansible::dialect::has_template;
use crate::ansible::playbook::is_on;
use crate::ansible::render::{Outcome, Scope};
use crate::ansible::walk::TaskView;
use crate::diagnostic::{Diagnostic, Result};
use crate::jinja::{self, Object};
use crate::value::{Key, Kind, Text, Value};

pub struct Arguments<'a> {
    pub view: &'a TaskView<'a>,
    scope: Option<Scope<'a>>,
}

impl<'a> Arguments<'a> {
    pub fn new(view: &'a TaskView<'a>) -> Self {
        Self { view, scope: None }
    }

    pub fn scope(&mut self) -> Result<&mut Scope<'a>> {
        match &mut self.scope {
            Some(scope) => Ok(scope),
            empty => Ok(empty.insert(self.view.scope()?)),
        }
    }

    /// Returns an argument as the task or its `module_defaults` write it.
    pub fn written(&self, name: &str) -> Option<&'a Value> {
        self.view.task().arguments.get(name).or_else(|| self.view.site().default_argument(name))
    }

    /// Whether the task may have an argument whose name passes the test.
    pub fn may_have(&self, is_wanted: impl Fn(&str) -> bool) -> bool {
        let task = self.view.task();
        !task.argument_templates.is_empty()
            || !task.keywords.module_defaults.is_empty()
            || !self.view.site().context.keywords.module_defaults.is_empty()
            || task.arguments.keys().filter_map(Key::as_str).any(is_wanted)
    }

    /// Returns an argument, which may be unknown. One that is null or `omit` is not given.
    pub fn value(&mut self, name: &str) -> Result<Option<Value>> {
        let view = self.view;
        let mut outcome = match view.task().arguments.get(name) {
            Some(written) => self.rendered(name, written)?,
            None if view.task().argument_templates.is_empty() => Outcome::Omitted,
            None => view.argument(self.scope()?, name),
        };
        if let (Outcome::Omitted, Some(written)) = (&outcome, view.site().default_argument(name)) {
            outcome = self.rendered(name, written)?;
        }
        given(outcome)
    }

    /// Returns the host that the task is delegated to, if it is.
    pub fn delegate(&mut self) -> Result<Option<Text>> {
        let Some(written) = self.view.site().keyword(|keywords| &keywords.delegate_to) else {
            return Ok(None);
        };
        let delegate = given(self.rendered("delegate_to", written)?)?;
        delegate.map(|value| self.as_text("delegate_to", &value)).transpose()
    }

    /// Returns an argument that must be known, as text.
    pub fn text(&mut self, name: &str) -> Result<Option<Text>> {
        self.value(name)?.map(|value| self.as_text(name, &value)).transpose()
    }

    /// Like `text`, for an argument that must be given.
    pub fn required(&mut self, name: &str) -> Result<Text> {
        let given = self.text(name).map_err(|cause| cause.or_at(self.view.task().at))?;
        given.ok_or_else(|| Diagnostic::at(self.view.task().at, format!("the task has no {name}")))
    }

    /// Returns an argument that must be known, as a switch.
    pub fn switch(&mut self, name: &str) -> Result<Option<bool>> {
        let Some(value) = self.value(name)? else { return Ok(None) };
        known(name, &value).map(|value| Some(is_on(value)))
    }

    /// The text is shown in paths and messages, so a secret counts as unknown unless it is revealed.
    pub fn as_text(&self, name: &str, value: &Value) -> Result<Text> {
        let plain = known(name, value)?;
        if value.has_secret() && !self.view.project().options().reveals_secrets {
            let hidden = Diagnostic::at(value.origin, format!("{name} is made from a secret"));
            return Err(hidden.with_help("--reveal shows it").cannot_know());
        }
        match &plain.kind {
            Kind::Str(text) => Ok(text.clone()),
            _ => Ok(jinja::with_budget(|| Object::from(plain).text())?),
        }
    }

    fn rendered(&mut self, name: &str, written: &Value) -> Result<Outcome> {
        if !has_template(written) && !matches!(written.kind, Kind::Encrypted(_)) {
            return Ok(Outcome::Data(written.clone()));
        }
        Ok(self.scope()?.render_written(name, written))
    }
}

fn given(outcome: Outcome) -> Result<Option<Value>> {
    match outcome {
        Outcome::Data(value) => Ok(Some(value).filter(|value| !value.exposed().is_null())),
        Outcome::Omitted => Ok(None),
        Outcome::Undefined(cause) | Outcome::Failed(cause) => Err(cause),
    }
}

fn known<'v>(name: &str, value: &'v Value) -> Result<&'v Value> {
    let cause = match &value.exposed().kind {
        Kind::Unknown(reason) => format!("{name} is not known: {reason}"),
        Kind::Encrypted(_) => format!("{name} is encrypted, and no password opens it"),
        _ => return Ok(value.exposed()),
    };
    Err(Diagnostic::at(value.origin, cause).cannot_know())
}
