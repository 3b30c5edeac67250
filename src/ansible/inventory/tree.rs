//! YAML, JSON and TOML inventories: groups that hold `hosts`, `vars` and `children`.

use std::sync::Arc;

use super::{GroupId, InventoryBuilder, address};
use crate::ansible::dialect::{entries_of, expected, has_template, is_falsy, mark_unsafe};
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::Cx;
use crate::value::{Key, Kind, Map, Origin, Value};

const SECTIONS: [&str; 3] = ["hosts", "vars", "children"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Syntax {
    Yaml,
    Toml,
}

/// Adds the groups of a parsed document, with their hosts and variables.
pub fn read(
    document: &Value,
    syntax: Syntax,
    inventory: &mut InventoryBuilder,
    cx: &mut Cx,
) -> Result<()> {
    let groups = document.as_map().filter(|groups| !groups.is_empty());
    let groups = groups.ok_or_else(|| expected("a dictionary of groups", document))?;
    if let Some(plugin) = document.get("plugin").filter(|plugin| !is_falsy(plugin)) {
        return Err(Diagnostic::at(plugin.origin, "this file configures an inventory plugin"));
    }
    let mut parser = TreeParser { syntax, inventory, cx };
    for (name, body) in groups.iter() {
        parser.group(name, body)?;
    }
    Ok(())
}

/// Returns the name of a group or a host, which YAML must not have given another type.
pub fn name_of(key: &Key, at: Origin) -> Result<&str> {
    let error = || {
        Diagnostic::at(at, format!("the name `{key}` must be text that is not empty"))
            .with_help("quote it")
    };
    key.as_str().filter(|name| !name.is_empty()).ok_or_else(error)
}

struct TreeParser<'a> {
    syntax: Syntax,
    inventory: &'a mut InventoryBuilder,
    cx: &'a mut Cx,
}

impl TreeParser<'_> {
    /// Adds a group with all that is in it. Returns `None` for a group that Ansible skips.
    fn group(&mut self, name: &Key, body: &Value) -> Result<Option<GroupId>> {
        if !matches!(body.kind, Kind::Map(_) | Kind::Null) {
            let message = format!(
                "Ansible skips this group, which is {} and no dictionary",
                body.type_name()
            );
            self.cx.warn(Diagnostic::at(body.origin, message));
            return Ok(None);
        }
        let group = self.inventory.add_group(name_of(name, body.origin)?);
        if self.syntax == Syntax::Yaml {
            // Ansible's YAML plugin checks the types of all sections before it adds anything.
            for kind in SECTIONS {
                if let Some(section) = body.get(kind) {
                    self.entries(kind, section)?;
                }
            }
        }
        for (key, section) in entries_of(body) {
            let Some(kind) = key.as_str().filter(|key| SECTIONS.contains(key)) else {
                let message = format!(
                    "Ansible skips the key {key}: a group takes only hosts, vars and children"
                );
                self.cx.warn(
                    Diagnostic::at(section.origin, message).suggesting(&key.text(), SECTIONS),
                );
                continue;
            };
            for (name, value) in self.entries(kind, section)?.iter() {
                match kind {
                    "vars" => {
                        let value = self.with_trust(value);
                        self.inventory.set_group_variable(group, name, &value)?;
                    }
                    "hosts" => self.hosts(group, name, value)?,
                    _ => self.child(group, name, value)?,
                }
            }
        }
        Ok(Some(group))
    }

    /// Marks the value as unsafe if Ansible would not render it. That happens only to TOML, which
    /// does not mark its own text as trusted.
    fn with_trust(&mut self, value: &Value) -> Value {
        if self.syntax == Syntax::Yaml || self.inventory.settle_trust_for_toml() {
            return value.clone();
        }
        if has_template(value) {
            let message = "Ansible never renders this template: a TOML source loses that trust \
                after another source's variables";
            self.cx.warn(
                Diagnostic::at(value.origin, message)
                    .with_help("read this source first, or move the variable to group_vars"),
            );
        }
        mark_unsafe(value)
    }

    /// Returns a section of a group as a dictionary. A name without a body gets null.
    fn entries(&self, kind: &str, section: &Value) -> Result<Arc<Map>> {
        let bare = |name: &Value| {
            (Key::from_value(name).unwrap_or(Key::Null), Value::new(Kind::Null, name.origin))
        };
        let is_list = self.syntax == Syntax::Toml && kind == "children";
        match &section.kind {
            Kind::List(names) if is_list => Ok(Map::from_iter(names.iter().map(bare)).into()),
            _ if is_list => Err(expected("a list of groups", section)),
            Kind::Map(entries) => Ok(entries.clone()),
            Kind::Null => Ok(Map::default().into()),
            Kind::Str(_) if self.syntax == Syntax::Yaml => {
                Ok(Map::from_iter([bare(section)]).into())
            }
            Kind::List(_) => Err(expected(&format!("a dictionary of {kind}"), section)
                .with_help("write `name:`, not `- name`")),
            _ => Err(expected(&format!("a dictionary of {kind}"), section)),
        }
    }

    fn child(&mut self, parent: GroupId, name: &Key, body: &Value) -> Result<()> {
        if let Some(child) =
            self.group(name, body)?.or_else(|| self.inventory.group_id(name.as_str()?))
        {
            if self.syntax == Syntax::Toml && self.inventory.group(child).name != name.text() {
                let message = format!(
                    "force_valid_group_names renames {name}, and in TOML Ansible then fails to \
                     find it"
                );
                return Err(Diagnostic::at(body.origin, message));
            }
            return self.inventory.add_child(parent, child, body.origin);
        }
        // Ansible goes on to link the skipped child by its name, which may also be a host's.
        let node = self
            .inventory
            .listed_host(&name.text())
            .ok_or_else(|| expected("a group's dictionary", body))?;
        self.inventory.add_member(parent, node);
        Ok(())
    }

    fn hosts(&mut self, group: GroupId, pattern: &Key, body: &Value) -> Result<()> {
        let at = body.origin;
        let (names, port) =
            address::expand(name_of(pattern, at)?).map_err(|error| error.or_at(at))?;
        if body.as_map().is_none() && (self.syntax == Syntax::Toml || !is_falsy(body)) {
            return Err(expected("a dictionary of the host's variables", body));
        }
        for name in names {
            let node = self.inventory.add_host(&name, port, at)?;
            self.inventory.add_member(group, node);
            for (key, value) in entries_of(body) {
                let value = self.with_trust(value);
                self.inventory.set_host_variable(node, key, &value)?;
            }
        }
        Ok(())
    }
}
