//! Reading a playbook's plays, and those of the playbooks that it imports.

use std::path::{Path, PathBuf};

use super::invocation::action_of;
use super::paths;
use super::tasks::Walk;
use super::{Gathers, Play};
use crate::ansible::config::{CONNECTION_SETTINGS, Version};
use crate::ansible::fleet::AnsibleFleet;
use crate::ansible::loader::{Secrecy, VarsFile};
use crate::ansible::sources::expected;
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::Cx;
use crate::format::write::text::inline;
use crate::value::{Kind, Secrets, Value};

/// Imports can multiply.
const MAX_PLAYS: usize = 10_000;
/// How deep playbooks, roles and task files may import each other.
pub const MAX_IMPORT_DEPTH: usize = 64;

pub fn plays(fleet: &AnsibleFleet, path: &Path) -> Result<Vec<Play>> {
    let mut reader = Reader {
        fleet,
        plays: Vec::new(),
        open_files: Vec::new(),
        passed: Vec::new(),
        entries: 0,
        missed: Cx::default(),
    };
    reader.file(path)?;
    // Nobody knows which hosts a missing playbook would have touched.
    reader.plays.iter_mut().for_each(|play| play.missed.absorb(&reader.missed));
    Ok(reader.plays)
}

struct Reader<'a> {
    fleet: &'a AnsibleFleet,
    plays: Vec<Play>,
    /// The imports that led here, outermost first, and their `vars`.
    open_files: Vec<PathBuf>,
    passed: Vec<Vec<VarsFile>>,
    entries: usize,
    missed: Cx,
}

impl Reader<'_> {
    fn file(&mut self, path: &Path) -> Result<()> {
        let document = self.fleet.loader.document(path)?;
        let whole = self.fleet.loader.files.source(path).line(1);
        let entries = document.contents.as_list().filter(|entries| !entries.is_empty());
        let entries = entries.ok_or_else(|| Diagnostic {
            origin: Some(whole),
            ..expected("a list of plays", &document.contents)
        })?;
        self.open_files.push(path.to_owned());
        for entry in entries {
            entry.as_map().ok_or_else(|| expected("a play", entry))?;
            self.entries += 1;
            if self.entries > MAX_PLAYS {
                return Err(Diagnostic::at(
                    entry.origin,
                    format!("there are more plays than the limit of {MAX_PLAYS}"),
                )
                .cannot_know());
            }
            let directory = path.parent().unwrap_or(Path::new(""));
            match action_of(entry, &["import_playbook"]) {
                Some((_, name)) => self.import(entry, name, directory, document.secrecy)?,
                None => self.play(entry, directory, document.secrecy)?,
            }
        }
        self.open_files.pop();
        Ok(())
    }

    fn import(
        &mut self,
        entry: &Value,
        written: &Value,
        directory: &Path,
        secrecy: Secrecy,
    ) -> Result<()> {
        self.passed.push(self.own_variables(entry, secrecy)?);
        let mut data = crate::value::Map::default();
        for file in self.passed.iter().rev().flatten().chain(&self.fleet.extra_vars) {
            data.extend(
                file.data()
                    .into_iter()
                    .flat_map(|data| data.iter())
                    .map(|(key, value)| (key.clone(), value.clone())),
            );
        }
        let name = self.fleet.render_name(written, None, None, &data.into())?;
        let name = name.as_str().ok_or_else(|| expected("the name of a playbook", &name))?.trim();
        match paths::playbook(self.fleet, name, directory, written.origin, &mut self.missed)? {
            Some(path)
                if self.open_files.contains(&path) || self.open_files.len() > MAX_IMPORT_DEPTH =>
            {
                return Err(Diagnostic::at(
                    written.origin,
                    format!("{name} imports itself, or imports go deeper than {MAX_IMPORT_DEPTH}"),
                ));
            }
            Some(path) => self.file(&path)?,
            None => {}
        }
        self.passed.pop();
        Ok(())
    }

    fn play(&mut self, entry: &Value, directory: &Path, secrecy: Secrecy) -> Result<()> {
        let pattern = entry.get("hosts").filter(|hosts| !crate::ansible::dialect::is_falsy(hosts));
        let pattern = pattern.ok_or_else(|| Diagnostic::at(entry.origin, "a play needs hosts"))?;
        let hosts = || match pattern.as_list().unwrap_or(std::slice::from_ref(pattern)) {
            items if items.iter().all(|item| item.as_str().is_some()) => {
                items.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(",")
            }
            _ => inline(pattern, Secrets::Masked),
        };
        let name = entry.get("name").and_then(Value::as_str).filter(|name| !name.is_empty());
        let mut variables = self.own_variables(entry, secrecy)?;
        variables.extend(self.passed.iter().rev().flatten().cloned());
        let vars_files = entry.get("vars_files").filter(|files| !files.is_null());
        let mut play = Play {
            number: self.plays.len() + 1,
            name: name.map_or_else(|| hosts().into(), Into::into),
            origin: entry.origin,
            beside: self.fleet.besides.of(directory, &self.fleet.config),
            pattern: pattern.clone(),
            hosts: Vec::new(),
            variables,
            vars_files: vars_files
                .map(|files| files.as_list().unwrap_or(std::slice::from_ref(files)).to_vec())
                .unwrap_or_default(),
            roles: Default::default(),
            has_tasks_elsewhere: false,
            gathers: Gathers::Nobody,
            connection_variables: connection_variables(entry),
            changes: Vec::new(),
            missed: Cx::default(),
        };
        Walk::new(self.fleet, &mut play).play(entry)?;
        self.plays.push(play);
        Ok(())
    }

    /// Before 2.18, `vars` could also be a list of dictionaries.
    fn own_variables(&self, entry: &Value, secrecy: Secrecy) -> Result<Vec<VarsFile>> {
        let Some(variables) = entry.get("vars") else { return Ok(Vec::new()) };
        let parts = match &variables.kind {
            Kind::List(parts) if self.fleet.config.version < Version(18) => parts,
            _ => std::slice::from_ref(variables),
        };
        parts.iter().map(|part| VarsFile::of(entry.origin.source, &secrecy.guarded(part))).collect()
    }
}

fn connection_variables(play: &Value) -> Vec<&'static str> {
    let given = CONNECTION_SETTINGS
        .iter()
        .filter(|setting| setting.keywords.iter().any(|it| play.get(it).is_some()));
    given.flat_map(|setting| setting.variables).collect()
}
