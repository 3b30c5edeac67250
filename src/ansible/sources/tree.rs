//! YAML, JSON and TOML inventories: groups that hold `hosts`, `vars` and `children`.

use crate::ansible::dialect::{distrust, is_falsy};
use crate::ansible::inventory::{GroupId, Inventory, address};
use crate::ansible::render::has_template;
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::Cx;
use crate::value::{Key, Kind, Map, Origin, Value};

const SECTIONS: [&str; 3] = ["hosts", "vars", "children"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Syntax {
    Yaml,
    Toml,
}

pub fn read(
    document: &Value,
    syntax: Syntax,
    inventory: &mut Inventory,
    cx: &mut Cx,
) -> Result<()> {
    let groups = document.as_map().filter(|groups| !groups.is_empty());
    let groups = groups.ok_or_else(|| expected("a dictionary of groups", document))?;
    if let Some(plugin) = document.get("plugin").filter(|plugin| !is_falsy(plugin)) {
        return Err(Diagnostic::at(plugin.origin, "this file configures an inventory plugin"));
    }
    let mut reader = Reader { syntax, inventory, cx };
    groups.iter().try_for_each(|(name, body)| reader.group(name, body).map(drop))
}

/// A group's or a host's name, which YAML must not have given another type.
pub fn name_of(key: &Key, at: Origin) -> Result<&str> {
    let error = || {
        Diagnostic::at(at, format!("the name `{key}` must be text that is not empty"))
            .with_help("quote it")
    };
    key.as_str().filter(|name| !name.is_empty()).ok_or_else(error)
}

pub fn expected(what: &str, found: &Value) -> Diagnostic {
    let is_empty = (found.as_map().is_some() || found.as_list().is_some()) && is_falsy(found);
    let which = if is_empty { " that is empty" } else { "" };
    Diagnostic::at(found.origin, format!("expected {what}, found {}{which}", found.type_name()))
}

struct Reader<'a> {
    syntax: Syntax,
    inventory: &'a mut Inventory,
    cx: &'a mut Cx,
}

impl Reader<'_> {
    /// `None` for a group that is skipped.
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
            SECTIONS
                .iter()
                .filter_map(|name| Some((name, body.get(name)?)))
                .try_for_each(|(name, section)| self.entries(name, section).map(drop))?;
        }
        for (key, section) in body.as_map().into_iter().flat_map(|body| body.iter()) {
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
                        let value = self.as_trusted(value);
                        self.inventory.set_group_variable(group, name, &value)?;
                    }
                    "hosts" => self.hosts(group, name, value)?,
                    _ => self.child(group, name, value)?,
                }
            }
        }
        Ok(Some(group))
    }

    /// Since 2.19 the first source that sets a variable decides for all whether text is trusted
    /// by default, which only TOML relies on (`_InventoryDataWrapper`).
    fn as_trusted(&mut self, value: &Value) -> Value {
        if self.syntax == Syntax::Yaml || *self.inventory.trusts_toml.get_or_insert(true) {
            return value.clone();
        }
        if has_template(value) {
            let message = "Ansible never renders this template: a TOML source loses that trust after another source's variables";
            self.cx.warn(
                Diagnostic::at(value.origin, message)
                    .with_help("read this source first, or move the variable to group_vars"),
            );
        }
        distrust(value)
    }

    fn entries(&self, kind: &str, section: &Value) -> Result<std::sync::Arc<Map>> {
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
                    "force_valid_group_names renames {name}, and in TOML Ansible then fails to find it"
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
            for (key, value) in body.as_map().into_iter().flat_map(|variables| variables.iter()) {
                let value = self.as_trusted(value);
                self.inventory.set_host_variable(node, key, &value)?;
            }
        }
        Ok(())
    }
}
