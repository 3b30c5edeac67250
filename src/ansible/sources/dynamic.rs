//! Sources that are programs: running one, and adding the groups and hosts that it prints.

use std::path::Path;

use indexmap::IndexSet;

use super::tree::{expected, name_of};
use super::{Reader, Refusal};
use crate::ansible::config::Version;
use crate::ansible::dialect;
use crate::ansible::inventory::GroupId;
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::NodeId;
use crate::outside::{Failure, Interaction, Program};
use crate::value::{Key, Map, Source, Value};

/// An executable file that the kernel would refuse to run is just a file.
pub fn is_program(bytes: &[u8]) -> bool {
    [&b"#!"[..], b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe"]
        .iter()
        .any(|magic| bytes.starts_with(magic))
}

impl Reader<'_> {
    pub(super) fn script(&mut self, path: &Path) -> std::result::Result<(), Refusal> {
        let files = &self.setup.loader.files;
        let file = files.source(path);
        let script = Program::script(files, path).interaction(Interaction::MayAsk);
        let listing = self.ask(&script.clone().arguments(["--list"]), file, None)?;
        let Some(hosts) = self.groups(&listing)? else { return Ok(()) };
        for node in hosts {
            let question = script.clone().arguments(["--host", self.inventory.nodes.name(node)]);
            let variables = self.ask(&question, file, Some("{}"))?;
            self.host_variables(node, &variables)?;
        }
        Ok(())
    }

    /// What a program prints, as data that has the program for its origin. `if_silent` stands in
    /// where it prints nothing.
    pub(super) fn ask(
        &mut self,
        program: &Program,
        file: Source,
        if_silent: Option<&str>,
    ) -> std::result::Result<Value, Refusal> {
        let answer = self.setup.outside.run(program);
        self.timing = self.timing.or(answer.timing);
        let failed =
            |cause: String| Diagnostic::at(file.whole(), format!("{} {cause}", program.shown()));
        let output = answer.result.map_err(|failure| match failure {
            Failure::NotAllowed { .. } => Refusal::NotAllowed(failure),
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
        Ok(self.setup.loader.noticed(value))
    }

    /// Adds what `--list` printed. Returns the hosts to ask about, if their variables were not in it.
    pub(super) fn groups(&mut self, listing: &Value) -> Result<Option<IndexSet<NodeId>>> {
        let mut hosts = IndexSet::new();
        let mut known = None;
        let groups = listing.as_map().ok_or_else(|| expected("a dictionary of groups", listing))?;
        for (name, body) in groups.iter() {
            if name.as_str() != Some("_meta") {
                let group = self.inventory.add_group(name_of(name, body.origin)?);
                self.group(group, &spelled_out(name, body), &mut hosts)?;
                continue;
            }
            known = body.get("hostvars").filter(|known| !known.is_null());
            // Up to 2.18, a `_meta` without `hostvars` is as good as none.
            let may_lack = self.setup.config.version < Version::DATA_TAGGING;
            if known.map_or(!may_lack, |known| known.as_map().is_none()) {
                return Err(Diagnostic::at(body.origin, "_meta lacks the dictionary hostvars"));
            }
        }
        let Some(known) = known else { return Ok(Some(hosts)) };
        for node in hosts {
            if let Some(variables) = known.get(self.inventory.nodes.name(node)) {
                self.host_variables(node, variables)?;
            }
        }
        Ok(None)
    }

    fn group(&mut self, group: GroupId, body: &Value, hosts: &mut IndexSet<NodeId>) -> Result<()> {
        for name in names(body.get("hosts"))? {
            let node = self.inventory.add_host(name, None, body.origin)?;
            self.inventory.add_member(group, node);
            hosts.insert(node);
        }
        if let Some(variables) = body.get("vars") {
            for (key, value) in variables
                .as_map()
                .ok_or_else(|| expected("a dictionary of vars", variables))?
                .iter()
            {
                let value = self.set_apart(value);
                self.inventory.set_group_variable(group, key, &value)?;
            }
        }
        for name in names(body.get("children"))? {
            let child = self.inventory.add_group(name);
            self.inventory.add_child(group, child, body.origin)?;
        }
        Ok(())
    }

    fn host_variables(&mut self, node: NodeId, variables: &Value) -> Result<()> {
        for (key, value) in variables
            .as_map()
            .ok_or_else(|| expected("a dictionary of variables", variables))?
            .iter()
        {
            let value = self.set_apart(value);
            self.inventory.set_host_variable(node, key, &value)?;
        }
        Ok(())
    }

    /// Output is often one long line, but winners are told by their origins, so each gets its own.
    fn set_apart(&mut self, value: &Value) -> Value {
        self.printed_values += 1;
        value.all_at(value.origin.source.line(self.printed_values))
    }
}

/// A bare list is a group's hosts. Any other dictionary is the variables of a group with one host.
fn spelled_out(name: &Key, body: &Value) -> Value {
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
