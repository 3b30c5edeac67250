//! The plugin `constructed`: variables and groups from expressions about the hosts known so far.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use indexmap::IndexSet;

use super::{Reader, Setup, expected};
use crate::ansible::config::{Stage, Version, is_true};
use crate::ansible::dialect::{distrust, is_falsy};
use crate::ansible::fold::Fold;
use crate::ansible::inventory::{GroupId, Member, safe_group_name};
use crate::ansible::loader::VarsFile;
use crate::ansible::precedence::{Owner, Standing, Tier};
use crate::ansible::render::{Outcome, Scope, Shared, World, has_template};
use crate::ansible::resolve::Vantage;
use crate::ansible::vars_dir::{Beside, Besides};
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::NodeId;
use crate::python;
use crate::value::{Key, Kind, Map, Origin, Tag, Text, Value};

/// A group that a host comes to be in.
enum Joining {
    Conditional(String),
    /// With its parent's name.
    Keyed(String, Option<Value>),
}

struct Plugin<'r, 'a> {
    reader: &'r mut Reader<'a>,
    settings: &'r Value,
    rendering: Shared,
    /// With `use_vars_plugins`, the directories of the files that were read before this one.
    besides: Vec<Arc<Beside>>,
    /// The position of each entry in the inventory's history.
    joined_at: HashMap<(Member, GroupId), usize>,
}

impl Reader<'_> {
    pub(super) fn constructed(&mut self, settings: &Value) -> Result<()> {
        self.inventory.measure_depths();
        let mut besides = Vec::new();
        if flag(settings, "use_vars_plugins", false) && self.setup.config.stages.has(Stage::Listing)
        {
            let read = self.outcomes.iter().filter(|source| source.parser.is_some());
            let directories: IndexSet<&Path> =
                read.rev().filter_map(|source| source.path.parent()).collect();
            besides.extend(
                directories
                    .into_iter()
                    .rev()
                    .map(|path| Besides::default().of(path, self.setup.config)),
            );
        }
        let mut hosts = self.inventory.listed_hosts();
        let mut plugin = Plugin {
            reader: self,
            settings,
            rendering: Shared::default(),
            besides,
            joined_at: HashMap::new(),
        };
        hosts.try_for_each(|node| plugin.visit(node))
    }
}

impl Plugin<'_, '_> {
    fn visit(&mut self, node: NodeId) -> Result<()> {
        let mut variables = self.variables(node)?;
        let seen = self.with_extra_vars(&variables);
        for (name, expression) in entries(self.settings, "compose") {
            if let Some(value) =
                self.answer(node, &seen, expression, self.as_template(expression))?
            {
                let value = self
                    .reader
                    .setup
                    .loader
                    .noticed(self.as_composed(&value, &seen).all_at(expression.origin));
                self.reader.inventory.set_host_variable(node, name, &value)?;
            }
        }
        if entries(self.settings, "compose").next().is_some() {
            variables = self.variables(node)?;
        }
        // Ansible took `group_names` along with the variables, so new groups do not show in it.
        let mut joining = Vec::new();
        let outcome = self.find_groups(node, &variables, &mut joining);
        joining.iter().try_for_each(|joining| self.join(node, joining))?;
        outcome
    }

    /// What was found before a failure counts.
    fn find_groups(
        &mut self,
        node: NodeId,
        variables: &Arc<Map>,
        found: &mut Vec<Joining>,
    ) -> Result<()> {
        for (name, condition) in entries(self.settings, "groups") {
            if self.holds(node, variables, condition)? {
                found.push(Joining::Conditional(safe_group_name(&name.text())));
            }
        }
        let seen = self.with_extra_vars(variables);
        for rule in self.settings.get("keyed_groups").and_then(Value::as_list).unwrap_or_default() {
            found.extend(self.keyed(node, &seen, rule)?);
        }
        Ok(())
    }

    fn join(&mut self, node: NodeId, joining: &Joining) -> Result<()> {
        let (Joining::Conditional(name) | Joining::Keyed(name, _)) = joining;
        let inventory = &mut self.reader.inventory;
        if name.is_empty() {
            let message =
                format!("this gives {} a group with an empty name", inventory.nodes.name(node));
            return Err(Diagnostic::at(self.settings.origin, message));
        }
        let group = inventory.add_group(name);
        // A condition adds its member by name, and a key does not.
        if let (Joining::Conditional(_), Some(namesake)) = (joining, inventory.namesake(node)) {
            return self.link(group, namesake);
        }
        inventory.add_member(group, node);
        let Joining::Keyed(_, Some(parent)) = joining else { return Ok(()) };
        let parent = parent.as_str().ok_or_else(|| expected("a name for the parent", parent))?;
        let parent = inventory.add_group(&safe_group_name(parent));
        self.link(parent, group)
    }

    fn link(&mut self, parent: GroupId, group: GroupId) -> Result<()> {
        let inventory = &mut self.reader.inventory;
        if !inventory.group(parent).children.contains(&group) {
            inventory.add_child(parent, group, self.settings.origin)?;
            // Depth decides only between groups that have something to say.
            let child = inventory.group(group);
            if !child.variables.is_empty() || !child.children.is_empty() {
                inventory.measure_depths();
            }
        }
        Ok(())
    }

    fn holds(&mut self, node: NodeId, variables: &Arc<Map>, condition: &Value) -> Result<bool> {
        let template = match (condition.as_bool(), condition.as_str()) {
            (Some(holds), _) => return Ok(holds),
            _ if !self.is_recent() => {
                Some(format!("{{{{ not not ({}) }}}}", python_text(condition)?))
            }
            (_, Some(text)) if text.starts_with("{{") => Some(text.to_owned()),
            _ => self.as_template(condition),
        };
        let Some(answer) = self.answer(node, variables, condition, template)? else {
            return Ok(false);
        };
        match answer.exposed().kind {
            Kind::Bool(holds) => return Ok(holds),
            Kind::Unknown(_) => {}
            Kind::Encrypted(_) => {
                self.note_gap(condition.origin, "it needs a value that is encrypted")
            }
            _ if self.reader.setup.config.allows_broken_conditionals => {
                return Ok(!is_falsy(answer.exposed()));
            }
            _ => self.refuse(
                node,
                condition.origin,
                "since 2.19 a condition must give true or false",
            )?,
        }
        Ok(false)
    }

    /// The groups that one entry of `keyed_groups` gives the host.
    fn keyed(&mut self, node: NodeId, variables: &Arc<Map>, rule: &Value) -> Result<Vec<Joining>> {
        rule.as_map()
            .filter(|rule| !rule.is_empty())
            .ok_or_else(|| expected("a dictionary with a key", rule))?;
        let expression = rule.get("key").cloned().unwrap_or(Value::new(Kind::Null, rule.origin));
        let Some(key) = self.answer(node, variables, &expression, self.as_template(&expression))?
        else {
            return Ok(Vec::new());
        };
        let [default, trailing] = fallbacks(rule);
        if default.is_some() && trailing.is_some() {
            return Err(Diagnostic::at(
                rule.origin,
                "default_value and trailing_separator exclude each other",
            ));
        }
        let Some(key) = self.nameable(key) else { return Ok(Vec::new()) };
        // A parent that cannot be rendered skips the entry before a key of the wrong type fails it.
        let names = self.names(node, &key, rule);
        let has_names = !names.as_ref().is_ok_and(Vec::is_empty);
        let mut parent = None;
        if let Some(written) =
            rule.get("parent_group").filter(|parent| !is_falsy(parent) && has_names)
        {
            let answer =
                self.answer(node, variables, written, written.as_str().map(str::to_owned))?;
            let Some(name) = answer.and_then(|name| self.nameable(name)) else {
                return Ok(Vec::new());
            };
            parent = Some(name).filter(|name| !is_falsy(name));
        }
        let prefix = rule.get("prefix").map_or(Ok(Text::new()), python_text)?;
        let is_bare = prefix.is_empty() && !flag(self.settings, "leading_separator", true);
        let separator = if is_bare { Text::new() } else { separator(rule)? };
        let names =
            names?.into_iter().map(|name| safe_group_name(&format!("{prefix}{separator}{name}")));
        Ok(names.map(|name| Joining::Keyed(name, parent.clone())).collect())
    }

    fn names(&self, node: NodeId, key: &Value, rule: &Value) -> Result<Vec<Text>> {
        let [default, trailing] = fallbacks(rule);
        let is_empty =
            |value: &Value| value.as_str() == Some("") || (value.is_null() && self.is_recent());
        let name =
            |value: &Value| python_text(default.filter(|_| is_empty(value)).unwrap_or(value));
        let pair = |(key, value): (&Key, &Value)| {
            let key = python_text(&key.to_value(value.origin))?;
            let is_bare = is_empty(value) && trailing.and_then(Value::as_bool) == Some(false);
            Ok(if is_bare {
                key
            } else {
                format!("{key}{}{}", separator(rule)?, name(value)?).into()
            })
        };
        match &key.kind {
            Kind::List(items) => items.iter().map(name).collect(),
            Kind::Map(map) => map.iter().map(pair).collect(),
            _ if is_empty(key) && default.is_some() => Ok(vec![name(key)?]),
            _ if is_falsy(key) => {
                self.refuse(node, rule.origin, "the key is empty").map(|()| Vec::new())
            }
            Kind::Str(text) => Ok(vec![text.clone()]),
            _ => Err(expected("a string, a list or a dictionary to name groups by", key)),
        }
    }

    /// A group's name is shown everywhere, so none is made from a secret.
    fn nameable(&mut self, value: Value) -> Option<Value> {
        if value.any(&|piece| matches!(piece.kind, Kind::Secret(_) | Kind::Encrypted(_))) {
            self.note_gap(value.origin, "a group would be named after a secret");
            return None;
        }
        Some(value).filter(|value| !matches!(value.kind, Kind::Unknown(_)))
    }

    /// Since 2.19 an expression must be a string.
    fn as_template(&self, expression: &Value) -> Option<String> {
        let text = python_text(expression)
            .ok()
            .filter(|_| expression.as_str().is_some() || !self.is_recent())?;
        Some(format!("{{{{ {text} }}}}"))
    }

    /// Since 2.19 text that a template made is unsafe, which `export` shows; what it passed on is not.
    fn as_composed(&self, value: &Value, variables: &Map) -> Value {
        let is_trusted = self.reader.inventory.trusts_toml == Some(true);
        value.map_scalars(&mut |scalar| {
            let text = scalar.exposed().as_str().filter(|text| !text.is_empty());
            let was_trusted = |old: &Value| {
                old.tag != Tag::Unsafe
                    && old.exposed().as_str().zip(text).is_some_and(|(a, b)| std::ptr::eq(a, b))
            };
            // Text with a template in it was either rendered just now, or is not meant to be.
            match is_trusted || variables.values().any(|variable| variable.any(&was_trusted)) {
                true if !has_template(scalar) => scalar.clone(),
                _ if text.is_some() && scalar.has_secret() => scalar.clone().tagged(Tag::Unsafe),
                _ => distrust(scalar),
            }
        })
    }

    /// What the template that stands for `written` gives; `None` if Ansible skips it.
    fn answer(
        &mut self,
        node: NodeId,
        variables: &Arc<Map>,
        written: &Value,
        template: Option<String>,
    ) -> Result<Option<Value>> {
        let Some(template) = template else {
            return self
                .refuse(node, written.origin, "an expression must be a string")
                .map(|()| None);
        };
        let Setup { config, options, outside, loader, facts, plugins, .. } = self.reader.setup;
        let inventory = &self.reader.inventory;
        let shared = &self.rendering;
        let world = World {
            config,
            options,
            outside,
            loader,
            facts,
            plugins,
            inventory,
            shared,
            fleet: None,
        };
        let template = inventory.reading.1.guarded(&Value::text(template, written.origin));
        match Scope::new(world, Some(node), Vantage::default(), variables.clone())
            .finished(&"this expression".into(), &template)
        {
            outcome @ Outcome::Data(_) => Ok(Some(outcome.known().unwrap_or_else(|cause| {
                self.note_gap(written.origin, &cause.message);
                Value::unknown(cause.message, written.origin)
            }))),
            other => {
                let cause = other.known().err().map(|cause| cause.message).unwrap_or_default();
                self.refuse(node, written.origin, &cause).map(|()| None)
            }
        }
    }

    /// An error if the plugin is `strict`.
    fn refuse(&self, node: NodeId, at: Origin, cause: &str) -> Result<()> {
        if !flag(self.settings, "strict", false) {
            return Ok(());
        }
        let host = self.reader.inventory.nodes.name(node);
        Err(Diagnostic::at(at, format!("this fails for {host}, and the plugin is strict: {cause}")))
    }

    fn note_gap(&mut self, at: Origin, cause: &str) {
        self.reader.cx.gap(
            Diagnostic::at(at, format!("what this adds to the inventory is unknown: {cause}"))
                .cannot_know(),
        );
    }

    fn is_recent(&self) -> bool {
        self.reader.setup.config.version >= Version::DATA_TAGGING
    }

    /// Inline variables of the groups, their files, the host's own, its files, then facts.
    fn variables(&mut self, node: NodeId) -> Result<Arc<Map>> {
        let joined = if self.besides.is_empty() { Vec::new() } else { self.groups_as_joined(node) };
        let Setup { config, loader, facts, .. } = self.reader.setup;
        let Reader { ref inventory, ref mut cx, .. } = *self.reader;
        let (host, standing) =
            (inventory.nodes.name(node), Standing::new(Tier::InlineHost, Owner::Tier));
        let mut fold = Fold::new(config.hash_behaviour.value, cx);
        for group in inventory.groups_of(node) {
            fold.inline(&standing, &inventory.group(group).variables)?;
        }
        for (beside, group) in
            self.besides.iter().flat_map(|beside| joined.iter().map(move |group| (beside, group)))
        {
            fold.files(
                &standing,
                &beside.group_vars.load_shared(&inventory.group(*group).name, loader)?.files,
            )?;
        }
        fold.inline(&standing, &inventory.host(node).variables)?;
        for beside in &self.besides {
            fold.files(&standing, &beside.host_vars.load(host, loader)?.files)?;
        }
        fold.files(&standing, &facts.of(host, loader)?)?;
        Ok(loader.unlock(fold.data.whole()))
    }

    fn with_extra_vars(&self, variables: &Arc<Map>) -> Arc<Map> {
        let Setup { config, loader, extra_vars, .. } = self.reader.setup;
        let mut variables = variables.clone();
        if flag(self.settings, "use_extra_vars", config.plugins_see_extra_vars) {
            for extra in extra_vars.iter().filter_map(VarsFile::data) {
                config
                    .hash_behaviour
                    .value
                    .combine(Arc::make_mut(&mut variables), &loader.unlock(extra.clone()));
            }
        }
        variables
    }

    /// The plugin reads `group_vars` in the order in which the host came to be in each group, and
    /// not by depth: a parent that is linked after its child has its hosts beats that child.
    fn groups_as_joined(&mut self, node: NodeId) -> Vec<GroupId> {
        let inventory = &self.reader.inventory;
        self.joined_at
            .extend(inventory.history.iter().copied().zip(0..).skip(self.joined_at.len()));
        let direct =
            inventory.host(node).groups.iter().map(|group| (Member::Host(node), *group, 0));
        let (mut waiting, mut since): (Vec<_>, HashMap<GroupId, usize>) =
            (direct.collect(), HashMap::new());
        while let Some((member, group, not_before)) = waiting.pop() {
            let time = self
                .joined_at
                .get(&(member, group))
                .map_or(not_before, |time| not_before.max(*time));
            if since.get(&group).is_none_or(|known| time < *known) {
                since.insert(group, time);
                waiting.extend(
                    inventory
                        .group(group)
                        .parents
                        .iter()
                        .map(|above| (Member::Group(group), *above, time)),
                );
            }
        }
        let mut groups = inventory.groups_of(node);
        groups.sort_by_key(|group| since.get(group).copied());
        groups
    }
}

fn entries<'a>(
    settings: &'a Value,
    section: &str,
) -> impl Iterator<Item = (&'a Key, &'a Value)> + use<'a> {
    settings.get(section).and_then(Value::as_map).into_iter().flat_map(|map| map.iter())
}

fn flag(settings: &Value, name: &str, default: bool) -> bool {
    let given = settings.get(name).filter(|value| !value.is_null());
    given.map_or(default, |value| value.as_str().map_or(!is_falsy(value), is_true))
}

/// What an entry of `keyed_groups` says about empty values.
fn fallbacks(rule: &Value) -> [Option<&Value>; 2] {
    ["default_value", "trailing_separator"]
        .map(|name| rule.get(name).filter(|value| !value.is_null()))
}

fn separator(rule: &Value) -> Result<Text> {
    rule.get("separator").map_or(Ok("_".into()), python_text)
}

fn python_text(value: &Value) -> Result<Text> {
    python::try_text(value).map(|text| text.as_ref().into())
}
