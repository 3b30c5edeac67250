//! Sources that are programs: running one, and adding the groups and hosts that it prints.

use std::path::Path;

use indexmap::IndexSet;

use super::reader::{InventoryReader, SourceFailure, SourceResult};
use crate::ansible::config::Version;
use crate::ansible::dialect::{self, expected};
use crate::ansible::inventory::GroupId;
use crate::ansible::inventory::tree::name_of;
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::NodeId;
use crate::outside::{Failure, Interaction, Program};
use crate::value::{Key, Map, Source, Value};

impl InventoryReader<'_> {
    pub(super) fn read_script(&mut self, path: &Path) -> SourceResult<()> {
        let files = self.project.files();
        let file = files.source(path);
        let script = Program::script(files, path).interaction(Interaction::MayAsk);
        let listing = self.run_for_json(&script.clone().arguments(["--list"]), file, None)?;
        let Some(hosts) = self.add_listing(&listing)? else { return Ok(()) };
        for node in hosts {
            let question = script.clone().arguments(["--host", self.inventory.host_name(node)]);
            let variables = self.run_for_json(&question, file, Some("{}"))?;
            self.add_host_variables(node, &variables)?;
        }
        Ok(())
    }

    /// Runs a program, and returns what it prints as data that has the program for its origin.
    /// `if_silent` stands in where it prints nothing.
    pub(super) fn run_for_json(
        &mut self,
        program: &Program,
        file: Source,
        if_silent: Option<&str>,
    ) -> SourceResult<Value> {
        let answer = self.project.outside().run(program);
        self.timing = self.timing.or(answer.timing);
        let failed =
            |cause: String| Diagnostic::at(file.whole(), format!("{} {cause}", program.shown()));
        let output = answer.result.map_err(|failure| match failure {
            Failure::NotAllowed { .. } => SourceFailure::NotAllowed(failure),
            // It was not found or ran out of time here, which says nothing about the server.
            Failure::Failed(_) => failure.at(file.whole()).cannot_know().into(),
        })?;
        if let Some(complaint) = output.complaint() {
            return Err(failed(complaint).into());
        }
        let printed = String::from_utf8_lossy(&output.stdout);
        let text = if_silent.filter(|_| printed.trim().is_empty()).unwrap_or(&printed);
        let value = dialect::parse_json(text, Source::named(program.shown()))
            .map_err(|error| failed(format!("printed no JSON: {}", error.message)))?;
        Ok(self.project.loader().scan_for_tags(value))
    }

    /// Adds what `--list` printed. Returns the hosts to ask about with `--host`, if their variables
    /// were not in it.
    pub(super) fn add_listing(&mut self, listing: &Value) -> Result<Option<IndexSet<NodeId>>> {
        let mut hosts = IndexSet::new();
        let mut hostvars = None;
        let groups = listing.as_map().ok_or_else(|| expected("a dictionary of groups", listing))?;
        for (name, body) in groups.iter() {
            if name.as_str() != Some("_meta") {
                let group = self.inventory.add_group(name_of(name, body.origin)?);
                self.fill_group(group, &normalized_group(name, body), &mut hosts)?;
                continue;
            }
            hostvars = body.get("hostvars").filter(|hostvars| !hostvars.is_null());
            // Up to 2.18, a `_meta` without `hostvars` is as good as none.
            let may_lack = self.project.config().version < Version::DATA_TAGGING;
            let is_valid = hostvars.map_or(may_lack, |hostvars| hostvars.as_map().is_some());
            if !is_valid {
                return Err(Diagnostic::at(body.origin, "_meta lacks the dictionary hostvars"));
            }
        }
        let Some(hostvars) = hostvars else { return Ok(Some(hosts)) };
        for node in hosts {
            if let Some(variables) = hostvars.get(self.inventory.host_name(node)) {
                self.add_host_variables(node, variables)?;
            }
        }
        Ok(None)
    }

    fn fill_group(
        &mut self,
        group: GroupId,
        body: &Value,
        hosts: &mut IndexSet<NodeId>,
    ) -> Result<()> {
        for name in names(body.get("hosts"))? {
            let node = self.inventory.add_host(name, None, body.origin)?;
            self.inventory.add_member(group, node);
            hosts.insert(node);
        }
        if let Some(variables) = body.get("vars") {
            let entries =
                variables.as_map().ok_or_else(|| expected("a dictionary of vars", variables))?;
            for (key, value) in entries.iter() {
                let value = self.with_own_origin(value);
                self.inventory.set_group_variable(group, key, &value)?;
            }
        }
        for name in names(body.get("children"))? {
            let child = self.inventory.add_group(name);
            self.inventory.add_child(group, child, body.origin)?;
        }
        Ok(())
    }

    fn add_host_variables(&mut self, node: NodeId, variables: &Value) -> Result<()> {
        let entries =
            variables.as_map().ok_or_else(|| expected("a dictionary of variables", variables))?;
        for (key, value) in entries.iter() {
            let value = self.with_own_origin(value);
            self.inventory.set_host_variable(node, key, &value)?;
        }
        Ok(())
    }

    /// Gives a printed value a line of its own. Output is often one long line, but the winner among
    /// values is told by its origin.
    fn with_own_origin(&mut self, value: &Value) -> Value {
        self.printed_values += 1;
        value.all_at(value.origin.source.line(self.printed_values))
    }
}

/// Spells out the short forms of a group, as Ansible's `_parse_group` reads them. A bare list is
/// the group's hosts, and a dictionary without a section is the variables of a group with one host.
fn normalized_group(name: &Key, body: &Value) -> Value {
    let entries = match body.as_map() {
        None => vec![("hosts", body.clone())],
        Some(map) if ["hosts", "vars", "children"].iter().any(|key| map.contains_key(*key)) => {
            return body.clone();
        }
        Some(_) => vec![
            ("hosts", Value::list(vec![name.to_value(body.origin)], body.origin)),
            ("vars", body.clone()),
        ],
    };
    Value::map(
        entries.into_iter().map(|(key, value)| (key.into(), value)).collect::<Map>(),
        body.origin,
    )
}

fn names(list: Option<&Value>) -> Result<Vec<&str>> {
    let Some(list) = list else { return Ok(Vec::new()) };
    let items = list.as_list().ok_or_else(|| expected("a list of names", list))?;
    items
        .iter()
        .map(|item| {
            item.as_str().filter(|name| !name.is_empty()).ok_or_else(|| expected("a name", item))
        })
        .collect()
}
