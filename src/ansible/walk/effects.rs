//! What the modules that work on the controller do: `set_fact`, `group_by`, `add_host`, `register`,
//! and what other modules mean for a host's facts.

use std::sync::Arc;

use super::evaluation::{Evaluator, Turn, doubt_in};
use super::itinerary::{Doubt, Skip, Verdict};
use super::state::{Change, ChangeKind};
use super::world::Regrouping;
use crate::ansible::dialect::{as_items, entries_of, has_template, template_text};
use crate::ansible::inventory::address;
use crate::ansible::playbook::candidates::name_pattern;
use crate::ansible::playbook::{Action, is_on};
use crate::ansible::render::Outcome;
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::NodeId;
use crate::value::{Key, Kind, Map, Tag, Value};

/// The arguments of `add_host` that are no variables of the host.
const NO_HOST_VARIABLES: [&str; 4] = ["name", "hostname", "groupname", "groups"];

impl Evaluator<'_> {
    /// Whether running the task does anything that the walk must follow.
    pub fn has_effects(&self) -> bool {
        match self.task.action {
            Action::Meta | Action::ValidateArguments => false,
            Action::Module => self.task.adds_facts(),
            _ => true,
        }
    }

    /// Does what the task does for one item. An error says where Ansible fails, or what was missed.
    pub fn perform(&mut self, turn: &mut Turn) -> Result<()> {
        match self.task.action {
            _ if !self.has_effects() => Ok(()),
            Action::SetFact => self.set_fact(turn),
            Action::IncludeVars => self.include_vars(turn),
            Action::IncludeTasks => self.include_tasks(turn),
            Action::IncludeRole => self.include_role(turn),
            Action::GroupBy => self.group_by(turn),
            Action::AddHost => self.add_host(turn),
            Action::GatherFacts => self.change(turn, ChangeKind::Gather, Map::default()),
            _ => self.add_facts(turn),
        }
    }

    fn set_fact(&mut self, turn: &mut Turn) -> Result<()> {
        let (mut values, failure) = self.all_arguments(turn)?;
        let is_cacheable = values.shift_remove("cacheable").as_ref().is_some_and(is_on);
        if !turn.scope.is_lazy() && !turn.scope.config().templates.has_native_types {
            for value in values.values_mut() {
                read_switch(value);
            }
        }
        let kind = if is_cacheable { ChangeKind::CacheableFact } else { ChangeKind::SetFact };
        self.change(turn, kind, values)?;
        failure.map_or(Ok(()), Err)
    }

    /// Renders all arguments with their names. If one fails, Ansible uses none: they are then all
    /// unknown, and the failure is returned beside them.
    fn all_arguments(&self, turn: &mut Turn) -> Result<(Map, Option<Diagnostic>)> {
        let unknown_names = |cause: Diagnostic| {
            let message = format!("what this task sets is not known: {}", cause.message);
            Diagnostic::at(self.task.at, message).cannot_know()
        };
        let mut values = Map::default();
        let mut failure = None;
        for template in &self.task.argument_templates {
            let all = turn
                .scope
                .render_written("the arguments", template)
                .known()
                .map_err(unknown_names)?;
            let entry =
                |name: &Key| Some((name.clone(), all.step(&name.text())?.all_at(template.origin)));
            values.extend(entries_of(all.exposed()).filter_map(|(name, _)| entry(name)));
        }
        for (name, written) in self.task.arguments.iter() {
            let as_value = Value::text(name.text().as_ref(), written.origin);
            let name =
                turn.scope.render_written("this name", &as_value).known().map_err(unknown_names)?;
            let Some(name) = Key::from_value(&name) else {
                return Err(unknown_names(Diagnostic::new("a name is a secret, or no text")));
            };
            match turn.scope.render_written(&name.text(), written) {
                // The task's line sets all of the value, wherever its parts were written.
                Outcome::Data(value) if has_template(written) => {
                    values.insert(name, value.all_at(written.origin));
                }
                Outcome::Data(value) => {
                    values.insert(name, value);
                }
                Outcome::Omitted => {}
                Outcome::Undefined(cause) | Outcome::Failed(cause) => {
                    values.insert(name, written.clone());
                    failure = failure.or(Some(cause));
                }
            }
        }
        for value in values.values_mut() {
            *value = match &failure {
                Some(cause) => Value::unknown(
                    format!("the task at {} fails: {}", self.task.at, cause.message),
                    value.origin,
                ),
                None => inert(value),
            };
        }
        Ok((values, failure))
    }

    /// Records a change for the host, or for its delegate if `delegate_facts` says so.
    pub fn change(&mut self, turn: &mut Turn, kind: ChangeKind, values: Map) -> Result<()> {
        let delegate = self.delegate_of_facts(turn)?;
        self.result.changes.push((Change { kind, values, doubt: turn.doubt.clone() }, delegate));
        Ok(())
    }

    fn delegate_of_facts(&self, turn: &mut Turn) -> Result<Option<NodeId>> {
        let unknown = |cause: Diagnostic| {
            let message = format!("it is not known which host gets these facts: {}", cause.message);
            Diagnostic::at(self.task.at, message).cannot_know()
        };
        let Some(switch) = turn.view.site().keyword(|keywords| &keywords.delegate_facts) else {
            return Ok(None);
        };
        if !is_on(&turn.scope.render_written("delegate_facts", switch).known().map_err(unknown)?) {
            return Ok(None);
        }
        let name = match turn.view.delegate(turn.scope) {
            Outcome::Omitted => return Ok(None),
            other => other.known().map_err(unknown)?,
        };
        let inventory = turn.view.inventory();
        let node = name.exposed().as_str().and_then(|name| inventory.nodes().id(name));
        let node =
            node.ok_or_else(|| unknown(Diagnostic::new("the delegate is in no inventory")))?;
        Ok(Some(inventory.resolve_localhost(node)))
    }

    /// Records that a module such as `package_facts` adds facts, which only the node knows.
    fn add_facts(&mut self, turn: &mut Turn) -> Result<()> {
        let name = match self.task.short_module() {
            "package_facts" => Some("packages".to_owned()),
            "service_facts" => Some("services".to_owned()),
            "getent" => {
                let database = turn.view.argument(turn.scope, "database").known().ok();
                database.as_ref().and_then(Value::as_str).map(|name| format!("getent_{name}"))
            }
            _ => None,
        };
        let at = self.task.at;
        let fact = |name: String| {
            let reason = format!("{name} is gathered by the task at {at}, on a live node");
            (Key::from(name), Value::unknown(reason, at))
        };
        self.change(turn, ChangeKind::AddFacts, name.map(fact).into_iter().collect())
    }

    fn group_by(&mut self, turn: &mut Turn) -> Result<()> {
        let dashed = |names: Vec<String>| names.iter().map(|name| name.replace(' ', "-")).collect();
        let mut doubt = turn.doubt.clone();
        let groups = dashed(self.group_names(turn, &["key"], &mut doubt)?);
        let parents = dashed(self.group_names(turn, &["parents"], &mut doubt)?);
        self.result.regroupings.push(Regrouping {
            host: Some(turn.view.inventory().host_name(self.result.node).clone()),
            groups,
            parents,
            variables: Map::default(),
            doubt,
            at: self.task.at,
        });
        Ok(())
    }

    fn add_host(&mut self, turn: &mut Turn) -> Result<()> {
        let (mut variables, failure) = self.all_arguments(turn)?;
        if let Some(failure) = failure {
            return Err(failure);
        }
        let mut doubt = turn.doubt.clone();
        let groups = self.group_names(turn, &["groupname", "groups", "group"], &mut doubt)?;
        let groups = groups.iter().flat_map(|names| names.split(',')).map(str::trim);
        let name = ["name", "hostname", "host"].iter().find_map(|key| variables.get(*key));
        let name = name.ok_or_else(|| Diagnostic::new("add_host needs a name"))?.clone();
        let address = name.as_str().map(|name| address::parse(name).unwrap_or((name, None)));
        if let Some((_, Some(port))) = address {
            variables.insert("ansible_ssh_port".into(), Value::new(Kind::Int(port), name.origin));
        }
        if address.is_none() {
            let cause = "the name of the new host is not known".to_owned();
            doubt = doubt.or(Some(doubt_in(turn.scope, name.origin, cause)));
        }
        variables.retain(|key, _| !NO_HOST_VARIABLES.contains(&key.text().as_ref()));
        self.result.regroupings.push(Regrouping {
            host: address.map(|(host, _)| host.into()),
            groups: groups.filter(|name| !name.is_empty()).map(str::to_owned).collect(),
            parents: Vec::new(),
            variables,
            doubt,
            at: self.task.at,
        });
        Ok(())
    }

    /// Renders the first of these arguments that is given into the names of groups. Where they are
    /// not known, it returns globs for them and leaves a doubt.
    fn group_names(
        &self,
        turn: &mut Turn,
        arguments: &[&str],
        doubt: &mut Option<Arc<Doubt>>,
    ) -> Result<Vec<String>> {
        for argument in arguments {
            let why = match turn.view.argument(turn.scope, argument) {
                Outcome::Omitted => continue,
                Outcome::Undefined(cause) | Outcome::Failed(cause) => return Err(cause),
                data => match data.known() {
                    Ok(names) if !names.any(&is_hidden) => {
                        let names = as_items(&names).iter().filter_map(Key::from_value);
                        return Ok(names.map(|name| name.to_string()).collect());
                    }
                    Ok(_) => "it is made from a secret".to_owned(),
                    Err(cause) => cause.message,
                },
            };
            let cause = format!("the name of the group is not known: {why}");
            *doubt = doubt.take().or(Some(doubt_in(turn.scope, self.task.at, cause)));
            let Some(written) = self.task.arguments.get(*argument) else {
                return Ok(vec!["*".into()]);
            };
            let glob = |name| name_pattern(name, &mut |part| turn.known_text(part));
            return Ok(as_items(written).iter().map(glob).collect());
        }
        Ok(Vec::new())
    }

    /// Sets the variables of `register`. `skipped` are the results of the loop's skipped items.
    pub fn register(&mut self, skipped: Vec<Value>) {
        match self.result.verdict.clone() {
            _ if self.task.register.is_empty() || !self.result.items.is_empty() => {}
            Verdict::Skipped(skip) if !self.task.has_projections => {
                let mut fields = Map::default();
                if self.task.repetition.is_some() {
                    fields.insert("results".into(), Value::list(skipped, self.task.at));
                }
                self.set_registered(&self.skipped_result(&skip, fields));
            }
            _ => self.register_unknown(),
        }
    }

    pub fn register_unknown(&mut self) {
        let Some(name) = self.task.register.first() else { return };
        let reason =
            format!("{name} is the result of the task at {}, on a live node", self.task.at);
        self.set_registered(&Value::unknown(reason, self.task.at));
    }

    fn set_registered(&mut self, result: &Value) {
        let values = self.task.register.iter().map(|name| (name.clone(), result.clone())).collect();
        let is_unknown = matches!(result.kind, Kind::Unknown(_));
        let doubt = self.doubt.clone().filter(|_| !is_unknown);
        self.result.changes.push((Change { kind: ChangeKind::Register, values, doubt }, None));
        self.apply_own_changes(self.result.changes.len() - 1);
    }

    /// Returns the result that Ansible gives a skipped task or item, with these further fields.
    pub fn skipped_result(&self, skip: &Skip, fields: Map) -> Value {
        let mut result = Map::default();
        result.insert("changed".into(), false.into());
        result.insert("failed".into(), false.into());
        result.insert("skipped".into(), true.into());
        match skip {
            Skip::Condition(_) if fields.contains_key("results") => {
                result.insert("msg".into(), "All items skipped".into());
            }
            Skip::Condition(condition) => {
                result.insert("skip_reason".into(), "Conditional result was False".into());
                result.insert("false_condition".into(), inert(condition));
            }
            _ => {
                result.insert("skip_reason".into(), "No items in the list".into());
            }
        }
        result.extend(fields);
        Value::from(result).all_at(self.task.at)
    }
}

impl Turn<'_, '_> {
    /// Renders a part of a name, if it is known and no secret.
    pub fn known_text(&mut self, part: &Value) -> Option<String> {
        let value = self.scope.render_written("this name", part).known().ok()?;
        Key::from_value(&value).filter(|_| !is_hidden(&value)).map(|text| text.to_string())
    }
}

pub fn is_hidden(value: &Value) -> bool {
    matches!(value.kind, Kind::Secret(_) | Kind::Encrypted(_))
}

/// Returns a rendered value that no later task renders again.
pub fn inert(value: &Value) -> Value {
    if !has_template(value) {
        return value.clone();
    }
    value.map_scalars(&mut |scalar| match template_text(scalar) {
        Some(_) => scalar.clone().tagged(Tag::Unsafe),
        None => scalar.clone(),
    })
}

/// Up to 2.18, `set_fact` takes the words for true and false as those.
fn read_switch(value: &mut Value) {
    match value.as_str().map(str::to_lowercase).as_deref() {
        Some("true" | "yes") => value.kind = Kind::Bool(true),
        Some("false" | "no") => value.kind = Kind::Bool(false),
        _ => {}
    }
}
