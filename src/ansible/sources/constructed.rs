//! The plugin `constructed`: variables and groups from expressions about the hosts known so far.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use indexmap::IndexSet;

use super::reader::InventoryReader;
use crate::ansible::config::{VarsStage, Version, is_true};
use crate::ansible::dialect::{entries_of, expected, has_template, is_falsy, mark_unsafe};
use crate::ansible::inventory::{GroupId, Member, safe_group_name};
use crate::ansible::precedence::Tier;
use crate::ansible::render::{InventoryRenderer, Outcome};
use crate::ansible::variables::{Fold, LayerPosition};
use crate::ansible::vars_dir::BaseDir;
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::NodeId;
use crate::python;
use crate::value::{Key, Kind, Map, Origin, Tag, Text, Value};

/// A group that a host comes to be in.
enum NewGroup {
    /// One of `groups`, whose condition holds.
    Conditional { name: String },
    /// One that an entry of `keyed_groups` names.
    Keyed { name: String, parent: Option<Value> },
}

/// One run of the plugin.
struct Constructed<'r, 'a> {
    reader: &'r mut InventoryReader<'a>,
    /// The plugin's file.
    settings: &'r Value,
    renderer: InventoryRenderer,
    /// With `use_vars_plugins`, the directories of the sources that were read before this one.
    base_dirs: Vec<Arc<BaseDir>>,
    /// The position of each entry in the inventory's history.
    joined_at: HashMap<(Member, GroupId), usize>,
}

/// What an entry of `keyed_groups` says about empty values.
struct EmptyValueOptions<'a> {
    default_value: Option<&'a Value>,
    trailing_separator: Option<&'a Value>,
}

impl InventoryReader<'_> {
    pub(super) fn read_constructed(&mut self, settings: &Value) -> Result<()> {
        let project = self.project;
        self.inventory.measure_depths();
        let mut base_dirs = Vec::new();
        if flag(settings, "use_vars_plugins", false)
            && project.config().vars_stages.has(VarsStage::Listing)
        {
            // A directory with several sources counts once, at the place of the last.
            let read = self.outcomes.iter().filter(|source| source.parser.is_some());
            let last_first: IndexSet<&Path> =
                read.rev().filter_map(|source| source.path.parent()).collect();
            base_dirs.extend(last_first.into_iter().rev().map(|path| project.base_dir(path)));
        }
        let hosts = self.inventory.listed_hosts();
        let mut plugin = Constructed {
            reader: self,
            settings,
            renderer: InventoryRenderer::new(project),
            base_dirs,
            joined_at: HashMap::new(),
        };
        for node in hosts {
            plugin.visit(node)?;
        }
        Ok(())
    }
}

impl Constructed<'_, '_> {
    /// Gives one host the variables of `compose`, and then its groups.
    fn visit(&mut self, node: NodeId) -> Result<()> {
        let mut variables = self.variables(node)?;
        let seen = self.with_extra_vars(&variables);
        for (name, expression) in entries(self.settings, "compose") {
            let template = self.as_template(expression);
            if let Some(value) = self.evaluate(node, &seen, expression, template)? {
                let value = self.as_composed(&value, &seen).all_at(expression.origin);
                let value = self.reader.project.loader().scan_for_tags(value);
                self.reader.inventory.set_host_variable(node, name, &value)?;
            }
        }
        if entries(self.settings, "compose").next().is_some() {
            variables = self.variables(node)?;
        }
        // Ansible took `group_names` along with the variables, so new groups do not show in it.
        let mut new_groups = Vec::new();
        let outcome = self.find_groups(node, &variables, &mut new_groups);
        for group in &new_groups {
            self.join(node, group)?;
        }
        outcome
    }

    /// Adds the host's new groups to `found`. As in Ansible, those found before a failure count.
    fn find_groups(
        &mut self,
        node: NodeId,
        variables: &Arc<Map>,
        found: &mut Vec<NewGroup>,
    ) -> Result<()> {
        for (name, condition) in entries(self.settings, "groups") {
            if self.holds(node, variables, condition)? {
                found.push(NewGroup::Conditional { name: safe_group_name(&name.text()) });
            }
        }
        let seen = self.with_extra_vars(variables);
        for rule in self.settings.get("keyed_groups").and_then(Value::as_list).unwrap_or_default() {
            found.extend(self.keyed_groups(node, &seen, rule)?);
        }
        Ok(())
    }

    fn join(&mut self, node: NodeId, new_group: &NewGroup) -> Result<()> {
        let (NewGroup::Conditional { name } | NewGroup::Keyed { name, .. }) = new_group;
        let inventory = &mut self.reader.inventory;
        if name.is_empty() {
            let message =
                format!("this gives {} a group with an empty name", inventory.host_name(node));
            return Err(Diagnostic::at(self.settings.origin, message));
        }
        let group = inventory.add_group(name);
        // A condition adds its member by name, and a key does not.
        if let (NewGroup::Conditional { .. }, Some(namesake)) =
            (new_group, inventory.namesake(node))
        {
            return self.link(group, namesake);
        }
        inventory.add_member(group, node);
        let NewGroup::Keyed { parent: Some(parent), .. } = new_group else { return Ok(()) };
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

    /// Whether a condition under `groups` is true for the host. One that is unknown is not.
    fn holds(&mut self, node: NodeId, variables: &Arc<Map>, condition: &Value) -> Result<bool> {
        let template = match (condition.as_bool(), condition.as_str()) {
            (Some(holds), _) => return Ok(holds),
            _ if !self.has_data_tagging() => {
                Some(format!("{{{{ not not ({}) }}}}", python_text(condition)?))
            }
            (_, Some(text)) if text.starts_with("{{") => Some(text.to_owned()),
            _ => self.as_template(condition),
        };
        let Some(answer) = self.evaluate(node, variables, condition, template)? else {
            return Ok(false);
        };
        match answer.exposed().kind {
            Kind::Bool(holds) => return Ok(holds),
            Kind::Unknown(_) => {}
            Kind::Encrypted(_) => {
                self.note_gap(condition.origin, "it needs a value that is encrypted");
            }
            _ if self.reader.project.config().templates.allows_broken_conditionals => {
                return Ok(!is_falsy(answer.exposed()));
            }
            _ => self.fail_if_strict(
                node,
                condition.origin,
                "since 2.19 a condition must give true or false",
            )?,
        }
        Ok(false)
    }

    /// Returns the groups that one entry of `keyed_groups` gives the host.
    fn keyed_groups(
        &mut self,
        node: NodeId,
        variables: &Arc<Map>,
        rule: &Value,
    ) -> Result<Vec<NewGroup>> {
        if rule.as_map().is_none_or(|rule| rule.is_empty()) {
            return Err(expected("a dictionary with a key", rule));
        }
        let expression = rule.get("key").cloned().unwrap_or(Value::new(Kind::Null, rule.origin));
        let Some(key) =
            self.evaluate(node, variables, &expression, self.as_template(&expression))?
        else {
            return Ok(Vec::new());
        };
        let EmptyValueOptions { default_value: default, trailing_separator: trailing } =
            EmptyValueOptions::of(rule);
        if default.is_some() && trailing.is_some() {
            return Err(Diagnostic::at(
                rule.origin,
                "default_value and trailing_separator exclude each other",
            ));
        }
        let Some(key) = self.usable_in_name(key) else { return Ok(Vec::new()) };
        // A parent that cannot be rendered skips the entry before a key of the wrong type fails it.
        let names = self.name_endings(node, &key, rule);
        let has_names = !names.as_ref().is_ok_and(Vec::is_empty);
        let mut parent = None;
        if let Some(written) =
            rule.get("parent_group").filter(|parent| !is_falsy(parent) && has_names)
        {
            let answer =
                self.evaluate(node, variables, written, written.as_str().map(str::to_owned))?;
            let Some(name) = answer.and_then(|name| self.usable_in_name(name)) else {
                return Ok(Vec::new());
            };
            parent = Some(name).filter(|name| !is_falsy(name));
        }
        let prefix = rule.get("prefix").map_or(Ok(Text::new()), python_text)?;
        let is_bare = prefix.is_empty() && !flag(self.settings, "leading_separator", true);
        let separator = if is_bare { Text::new() } else { separator(rule)? };
        let names =
            names?.into_iter().map(|name| safe_group_name(&format!("{prefix}{separator}{name}")));
        Ok(names.map(|name| NewGroup::Keyed { name, parent: parent.clone() }).collect())
    }

    /// Returns what follows the prefix in the name of each group that the key's value stands for.
    fn name_endings(&self, node: NodeId, key: &Value, rule: &Value) -> Result<Vec<Text>> {
        let EmptyValueOptions { default_value: default, trailing_separator: trailing } =
            EmptyValueOptions::of(rule);
        let is_empty = |value: &Value| {
            value.as_str() == Some("") || (value.is_null() && self.has_data_tagging())
        };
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
                self.fail_if_strict(node, rule.origin, "the key is empty")?;
                Ok(Vec::new())
            }
            Kind::Str(text) => Ok(vec![text.clone()]),
            _ => Err(expected("a string, a list or a dictionary to name groups by", key)),
        }
    }

    /// Returns the value unless it is unknown or secret. A group's name is shown everywhere, so
    /// none is made from a secret.
    fn usable_in_name(&mut self, value: Value) -> Option<Value> {
        if value.any(&|piece| matches!(piece.kind, Kind::Secret(_) | Kind::Encrypted(_))) {
            self.note_gap(value.origin, "a group would be named after a secret");
            return None;
        }
        Some(value).filter(|value| !matches!(value.kind, Kind::Unknown(_)))
    }

    /// Wraps an expression in braces. Since 2.19 it must be a string, and else this returns `None`.
    fn as_template(&self, expression: &Value) -> Option<String> {
        let text = python_text(expression)
            .ok()
            .filter(|_| expression.as_str().is_some() || !self.has_data_tagging())?;
        Some(format!("{{{{ {text} }}}}"))
    }

    /// Marks the text that a template made as unsafe, as Ansible does since 2.19 and `export`
    /// shows. Text that the template only passed on keeps its trust.
    fn as_composed(&self, value: &Value, variables: &Map) -> Value {
        let is_trusted = self.reader.inventory.trusts_by_default();
        value.map_scalars(&mut |scalar| {
            let text = scalar.exposed().as_str().filter(|text| !text.is_empty());
            // Text that was only passed on is the very same string as in some variable.
            let was_trusted = |old: &Value| {
                old.tag != Tag::Unsafe
                    && old.exposed().as_str().zip(text).is_some_and(|(a, b)| std::ptr::eq(a, b))
            };
            let stays_trusted =
                is_trusted || variables.values().any(|variable| variable.any(&was_trusted));
            // Text with a template in it was either rendered just now, or is not meant to be.
            if stays_trusted && !has_template(scalar) {
                scalar.clone()
            } else if text.is_some() && scalar.has_secret() {
                scalar.clone().tagged(Tag::Unsafe)
            } else {
                mark_unsafe(scalar)
            }
        })
    }

    /// Renders the template that stands for `written`. Returns `None` if Ansible skips it.
    fn evaluate(
        &mut self,
        node: NodeId,
        variables: &Arc<Map>,
        written: &Value,
        template: Option<String>,
    ) -> Result<Option<Value>> {
        let Some(template) = template else {
            self.fail_if_strict(node, written.origin, "an expression must be a string")?;
            return Ok(None);
        };
        let inventory = &self.reader.inventory;
        let template = inventory.secrecy().protect(&Value::text(template, written.origin));
        let outcome =
            self.renderer.render(&template, self.reader.project, inventory, node, variables);
        let is_data = matches!(outcome, Outcome::Data(_));
        match outcome.known() {
            Ok(value) => Ok(Some(value)),
            Err(cause) if is_data => {
                self.note_gap(written.origin, &cause.message);
                Ok(Some(Value::unknown(cause.message, written.origin)))
            }
            Err(cause) => {
                self.fail_if_strict(node, written.origin, &cause.message)?;
                Ok(None)
            }
        }
    }

    /// Returns an error if the plugin is `strict`. Otherwise Ansible goes on in silence.
    fn fail_if_strict(&self, node: NodeId, at: Origin, cause: &str) -> Result<()> {
        if !flag(self.settings, "strict", false) {
            return Ok(());
        }
        let host = self.reader.inventory.host_name(node);
        Err(Diagnostic::at(at, format!("this fails for {host}, and the plugin is strict: {cause}")))
    }

    fn note_gap(&mut self, at: Origin, cause: &str) {
        self.reader.cx.gap(
            Diagnostic::at(at, format!("what this adds to the inventory is unknown: {cause}"))
                .cannot_know(),
        );
    }

    fn has_data_tagging(&self) -> bool {
        self.reader.project.config().version >= Version::DATA_TAGGING
    }

    /// Returns what the plugin sees of a host. From weak to strong, that is the inline variables of
    /// its groups, their files, its own inline variables, its files, and its facts.
    fn variables(&mut self, node: NodeId) -> Result<Arc<Map>> {
        let joined =
            if self.base_dirs.is_empty() { Vec::new() } else { self.groups_as_joined(node) };
        let project = self.reader.project;
        let loader = project.loader();
        let inventory = &self.reader.inventory;
        let host = inventory.host_name(node);
        // Nobody asks where these variables come from, so any position will do.
        let position = LayerPosition::of(Tier::InlineHost);
        let mut fold = Fold::new(project.config().hash_behaviour.value, self.reader.cx);
        for group in inventory.groups_of(node) {
            fold.inline(&position, &inventory.group(group).variables)?;
        }
        for base_dir in &self.base_dirs {
            for group in &joined {
                let found =
                    base_dir.group_vars.load_group(&inventory.group(*group).name, loader)?;
                fold.files(&position, &found.files)?;
            }
        }
        fold.inline(&position, &inventory.host(node).variables)?;
        for base_dir in &self.base_dirs {
            fold.files(&position, &base_dir.host_vars.load(host, loader)?.files)?;
        }
        fold.files(&position, &project.facts().of(host, loader)?)?;
        Ok(loader.decrypt_values(fold.variables()))
    }

    /// Returns the variables with the extra vars over them, if `use_extra_vars` is on.
    fn with_extra_vars(&self, variables: &Arc<Map>) -> Arc<Map> {
        let project = self.reader.project;
        let config = project.config();
        let mut variables = variables.clone();
        if flag(self.settings, "use_extra_vars", config.inventory.plugins_see_extra_vars) {
            for extra in project.extra_vars_data() {
                let extra = project.loader().decrypt_values(extra.clone());
                config.hash_behaviour.value.combine(Arc::make_mut(&mut variables), &extra);
            }
        }
        variables
    }

    /// Returns the host's groups in the order in which it came to be in each. The plugin reads
    /// `group_vars` in that order, and not by depth: a parent that is linked after its child has
    /// its hosts beats that child.
    fn groups_as_joined(&mut self, node: NodeId) -> Vec<GroupId> {
        let inventory = &self.reader.inventory;
        let history = inventory.history().iter().copied().zip(0..);
        self.joined_at.extend(history.skip(self.joined_at.len()));
        // A host is in a group from the moment at which the last link of some path to it is made.
        let mut since: HashMap<GroupId, usize> = HashMap::new();
        let direct = inventory.host(node).groups.iter();
        let mut waiting: Vec<_> = direct.map(|group| (Member::Host(node), *group, 0)).collect();
        while let Some((member, group, not_before)) = waiting.pop() {
            let linked = self.joined_at.get(&(member, group));
            let time = linked.map_or(not_before, |time| not_before.max(*time));
            if since.get(&group).is_none_or(|known| time < *known) {
                since.insert(group, time);
                for parent in &inventory.group(group).parents {
                    waiting.push((Member::Group(group), *parent, time));
                }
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
    settings.get(section).into_iter().flat_map(entries_of)
}

fn flag(settings: &Value, name: &str, default: bool) -> bool {
    let given = settings.get(name).filter(|value| !value.is_null());
    given.map_or(default, |value| value.as_str().map_or(!is_falsy(value), is_true))
}

impl<'a> EmptyValueOptions<'a> {
    fn of(rule: &'a Value) -> Self {
        let option = |name| rule.get(name).filter(|value| !value.is_null());
        Self {
            default_value: option("default_value"),
            trailing_separator: option("trailing_separator"),
        }
    }
}

fn separator(rule: &Value) -> Result<Text> {
    rule.get("separator").map_or(Ok("_".into()), python_text)
}

fn python_text(value: &Value) -> Result<Text> {
    python::try_text(value).map(|text| text.as_ref().into())
}
