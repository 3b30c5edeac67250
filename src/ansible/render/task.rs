//! What only a task asks of a scope: its conditions, and the items of its loop.

use std::path::PathBuf;
use std::sync::Arc;

use super::results::Outcome;
use super::scope::{Scope, TemplateString};
use crate::ansible::dialect::{has_template, is_falsy};
use crate::ansible::variables::VariableStack;
use crate::diagnostic::{self, Diagnostic};
use crate::fleet::{Cx, NodeId};
use crate::jinja::{self, Error, Object};
use crate::value::{Kind, Map, Origin, Text, Value};

/// What templates can learn about the task in which they are rendered, and about the run so far.
pub trait TaskContext {
    /// Returns the directories in which the task looks for files before the playbook's: its role,
    /// the roles that led to it, and the directory of its own file.
    fn search_path(&self) -> &[PathBuf];

    /// Returns the name of the task's module.
    fn module(&self) -> &str;

    /// Returns a magic variable of the task, its role or the run. No other variable hides it.
    fn magic(&self, name: &str) -> Option<Value>;

    /// Returns what the tasks so far have done to a host's facts.
    fn facts_of(&self, node: NodeId) -> RunFacts;

    /// Returns what `hostvars` has for a host at this point of the run.
    fn hostvars(&self, node: NodeId, cx: &mut Cx) -> diagnostic::Result<VariableStack>;

    /// Identifies the result of `hostvars` among all that one renderer meets for the host.
    fn hostvars_version(&self, node: NodeId) -> [usize; 2];

    /// Whether every host whose play has the same number gets the same from `hostvars`.
    fn shares_hostvars(&self) -> bool;

    /// Says why the hosts of a group cannot be known. `None` asks about any group.
    fn doubt_about_group(&self, name: Option<&str>) -> Option<Text>;

    /// Says why the groups of a host cannot be known.
    fn doubt_about_groups_of(&self, node: NodeId) -> Option<Text>;
}

/// What tasks have done to one host's facts.
#[derive(Clone, Default)]
pub struct RunFacts {
    pub may_be_gathered: bool,
    /// A module may have added facts that no file of facts is expected to have.
    pub may_be_extended: bool,
    /// The facts that tasks added, under their names in `ansible_facts`.
    pub added: Arc<Map>,
}

/// What a condition gives.
pub enum Truth {
    Known(bool),
    /// Only a live node can tell, for this reason.
    Unknown(Text),
    /// Ansible fails at the condition, or it passes a limit.
    Failed(Diagnostic),
}

impl Scope<'_> {
    /// Renders an argument or a keyword of the task. `name` says which, for messages.
    pub fn render_written(&mut self, name: &str, written: &Value) -> Outcome {
        let written = self.loader().decrypt_value(written.clone());
        if has_template(&written) {
            self.render(&name.into(), &written)
        } else {
            Outcome::Data(written)
        }
    }

    /// Whether anything gives this variable.
    pub fn is_given(&self, name: &str) -> bool {
        self.variables.contains_key(name)
    }

    /// Evaluates one condition of a `when`.
    pub fn condition(&mut self, written: &Value) -> Truth {
        let at = written.origin;
        let is_secret = matches!(written.kind, Kind::Secret(_));
        let Some(text) = written.exposed().as_str().map(str::trim) else {
            return self.truth_of(written.exposed(), at);
        };
        let truth = if self.renders_first(text, at) {
            let trimmed = Value::text(text, at);
            let trimmed = if is_secret { trimmed.into_secret() } else { trimmed };
            match self.render(&"this condition".into(), &trimmed) {
                Outcome::Data(value) => match value.exposed().as_str() {
                    Some(expression) if value.has_secret() => {
                        return self.expression(expression, at).without_words(at);
                    }
                    Some(expression) => self.expression(expression, at),
                    None => self.truth_of(value.exposed(), at),
                },
                Outcome::Omitted => Truth::Failed(Diagnostic::at(at, "a condition cannot be omit")),
                Outcome::Undefined(cause) | Outcome::Failed(cause) => Truth::Failed(cause),
            }
        } else {
            self.expression(text, at)
        };
        if is_secret { truth.without_words(at) } else { truth }
    }

    /// Whether a condition is a template that gives the expression. Since 2.19 only a whole
    /// template is, and one inside a string literal.
    fn renders_first(&self, text: &str, at: Origin) -> bool {
        let is_whole = text.starts_with('{') && text.ends_with('}');
        jinja::is_template(text)
            && (!self.is_lazy()
                || is_whole
                || self.cache().condition(text, at, self.syntax()).template.is_ok())
    }

    fn expression(&mut self, text: &str, at: Origin) -> Truth {
        if text.is_empty() {
            return if self.takes_any_condition() {
                Truth::Known(true)
            } else {
                Truth::Failed(Diagnostic::at(at, "since 2.19 a condition cannot be empty"))
            };
        }
        let compiled = self.cache().condition(text, at, self.syntax());
        let template = match &compiled.template {
            Ok(template) => template,
            Err(error) => return Truth::Failed(error.clone()),
        };
        let variable = arcstr::literal!("this condition");
        let text = compiled.text.clone();
        self.running.push(TemplateString { variable, text, origin: at, is_secret: false });
        let decided = template.decide(self);
        self.running.pop();
        match decided {
            Ok(decision) if decision.is_boolean || self.takes_any_condition() => {
                Truth::Known(decision.holds)
            }
            Ok(_) => Truth::Failed(not_boolean(at)),
            Err(Error::Unknown(reason)) => Truth::Unknown(reason),
            Err(Error::Encrypted) => Truth::Unknown(ENCRYPTED.into()),
            Err(error) => Truth::Failed(Diagnostic::from(error).or_at(at)),
        }
    }

    fn truth_of(&self, value: &Value, at: Origin) -> Truth {
        match &value.kind {
            Kind::Bool(holds) => Truth::Known(*holds),
            Kind::Unknown(reason) => Truth::Unknown(reason.clone()),
            Kind::Encrypted(_) => Truth::Unknown(ENCRYPTED.into()),
            _ if self.takes_any_condition() => Truth::Known(!is_falsy(value)),
            _ => Truth::Failed(not_boolean(at)),
        }
    }

    fn takes_any_condition(&self) -> bool {
        !self.is_lazy() || self.config().templates.allows_broken_conditionals
    }

    /// Returns the items of `with_LOOKUP: written`, as a list.
    pub fn lookup_items(&mut self, lookup: &str, written: &Value) -> Outcome {
        let name = Text::from(format!("with_{lookup}"));
        let rendered = match lookup {
            "first_found" => self.without_undefined(&name, written),
            _ => self.render(&name, written),
        };
        let Outcome::Data(terms) = rendered else { return rendered };
        let found = jinja::with_budget(|| {
            jinja::derive(|| {
                let terms = Object::from(&terms);
                let terms = match terms.open()? {
                    Object::List(list) => list.to_vec(),
                    _ => vec![terms.clone()],
                };
                self.look_up_for_loop(lookup, &terms)
            })
        });
        self.finish_result(&found, written.origin).outcome
    }

    /// Renders the terms of `with_first_found`, which passes over those that are undefined.
    fn without_undefined(&mut self, name: &Text, written: &Value) -> Outcome {
        if !has_template(written) || (written.as_list().is_none() && written.as_map().is_none()) {
            return self.render(name, written);
        }
        let mut members = Vec::new();
        for member in written.children() {
            members.push(match self.without_undefined(name, member) {
                Outcome::Data(value) => Some(value),
                Outcome::Omitted | Outcome::Undefined(_) => None,
                failed @ Outcome::Failed(_) => return failed,
            });
        }
        Outcome::Data(match written.as_map() {
            Some(map) => {
                let entries = map.keys().zip(members);
                let kept = entries.filter_map(|(key, member)| Some((key.clone(), member?)));
                Value::map(kept.collect::<Map>(), written.origin)
            }
            None => Value::list(members.into_iter().flatten().collect(), written.origin),
        })
    }
}

const ENCRYPTED: &str = "it reads an encrypted value that no password opens";

fn not_boolean(at: Origin) -> Diagnostic {
    Diagnostic::at(at, "since 2.19 a condition must give true or false")
        .with_help("--ansible-version 2.18 answers like the releases before")
}

impl Truth {
    /// Rewords the reason, which may quote a secret.
    fn without_words(self, at: Origin) -> Self {
        match self {
            Self::Known(_) => self,
            Self::Unknown(_) => Self::Unknown("a secret condition needs something unknown".into()),
            Self::Failed(cause) => {
                Self::Failed(Diagnostic::at(at, "a secret condition fails").with_kind(cause.kind))
            }
        }
    }
}
