//! Reading a playbook's plays, and those of the playbooks that it imports.

use std::path::{Path, PathBuf};

use super::invocation::action_of;
use super::paths::PathSearch;
use super::roles::Roles;
use super::tasks::PlayWalker;
use super::{Gathers, Play};
use crate::ansible::config::{CONNECTION_SETTINGS, Version};
use crate::ansible::dialect::{as_items, expected, is_falsy};
use crate::ansible::loader::{Secrecy, VarsFile};
use crate::ansible::project::AnsibleProject;
use crate::ansible::render::Renderer;
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::Cx;
use crate::format::write::text::inline;
use crate::value::{Kind, Map, Secrets, Value};

/// How many plays and imports one playbook may have. Imports can multiply.
const MAX_PLAYS: usize = 10_000;
/// ChangeKind deep playbooks, roles and task files may import each other.
pub const MAX_IMPORT_DEPTH: usize = 64;

/// Reads the plays in order, with those of each imported playbook in its place.
pub fn plays(renderer: &Renderer, path: &Path) -> Result<Vec<Play>> {
    let mut reader = PlaybookReader {
        project: renderer.project(),
        renderer,
        plays: Vec::new(),
        open_files: Vec::new(),
        import_vars: Vec::new(),
        entry_count: 0,
        load_cx: Cx::default(),
    };
    reader.file(path)?;
    // Nobody knows which hosts a missing playbook would have touched.
    for play in &mut reader.plays {
        play.load_cx.absorb(&reader.load_cx);
    }
    Ok(reader.plays)
}

struct PlaybookReader<'a> {
    project: &'a AnsibleProject,
    renderer: &'a Renderer,
    plays: Vec<Play>,
    /// The playbooks that led here, outermost first.
    open_files: Vec<PathBuf>,
    /// The `vars` of each `import_playbook` that led here, outermost first.
    import_vars: Vec<Vec<VarsFile>>,
    /// How many plays and imports were met so far.
    entry_count: usize,
    /// The gaps and warnings of finding imported playbooks.
    load_cx: Cx,
}

impl PlaybookReader<'_> {
    fn file(&mut self, path: &Path) -> Result<()> {
        let document = self.project.loader().document(path)?;
        let whole = self.project.files().source(path).line(1);
        let entries = document.contents.as_list().filter(|entries| !entries.is_empty());
        let entries = entries.ok_or_else(|| Diagnostic {
            origin: Some(whole),
            ..expected("a list of plays", &document.contents)
        })?;
        self.open_files.push(path.to_owned());
        for entry in entries {
            if entry.as_map().is_none() {
                return Err(expected("a play", entry));
            }
            self.entry_count += 1;
            if self.entry_count > MAX_PLAYS {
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
        self.import_vars.push(self.own_variables(entry, secrecy)?);
        let mut data = Map::default();
        let files = self.import_vars.iter().rev().flatten().chain(self.project.extra_vars());
        for variables in files.filter_map(VarsFile::data) {
            data.extend(variables.iter().map(|(key, value)| (key.clone(), value.clone())));
        }
        let name = self.renderer.render_name(written, None, None, &data.into())?;
        let name = name.as_str().ok_or_else(|| expected("the name of a playbook", &name))?.trim();
        let search = PathSearch { project: self.project, directory, at: written.origin };
        match search.playbook(name, &mut self.load_cx)? {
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
        self.import_vars.pop();
        Ok(())
    }

    fn play(&mut self, entry: &Value, directory: &Path, secrecy: Secrecy) -> Result<()> {
        let pattern = entry.get("hosts").filter(|hosts| !is_falsy(hosts));
        let pattern = pattern.ok_or_else(|| Diagnostic::at(entry.origin, "a play needs hosts"))?;
        let hosts = || match as_items(pattern) {
            items if items.iter().all(|item| item.as_str().is_some()) => {
                items.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(",")
            }
            _ => inline(pattern, Secrets::Masked),
        };
        let name = entry.get("name").and_then(Value::as_str).filter(|name| !name.is_empty());
        let mut variables = self.own_variables(entry, secrecy)?;
        variables.extend(self.import_vars.iter().rev().flatten().cloned());
        let vars_files = entry.get("vars_files").filter(|files| !files.is_null());
        let mut play = Play {
            number: self.plays.len() + 1,
            name: name.map_or_else(|| hosts().into(), Into::into),
            origin: entry.origin,
            base_dir: self.project.base_dir(directory),
            pattern: pattern.clone(),
            hosts: Vec::new(),
            variables,
            vars_files: vars_files.map(|files| as_items(files).to_vec()).unwrap_or_default(),
            roles: Roles::default(),
            has_tasks_elsewhere: false,
            gathers: Gathers::Nobody,
            connection_variables: connection_variables(entry),
            changes: Vec::new(),
            load_cx: Cx::default(),
        };
        PlayWalker::new(self.renderer, &mut play).play(entry)?;
        self.plays.push(play);
        Ok(())
    }

    /// Returns the `vars` of a play or an import. Before 2.18 they could also be a list of
    /// dictionaries.
    fn own_variables(&self, entry: &Value, secrecy: Secrecy) -> Result<Vec<VarsFile>> {
        let Some(variables) = entry.get("vars") else { return Ok(Vec::new()) };
        let parts = match &variables.kind {
            Kind::List(parts) if self.project.config().version < Version(18) => parts,
            _ => std::slice::from_ref(variables),
        };
        parts.iter().map(|part| VarsFile::of(entry.origin.source, &secrecy.protect(part))).collect()
    }
}

fn connection_variables(play: &Value) -> Vec<&'static str> {
    let given = CONNECTION_SETTINGS
        .iter()
        .filter(|setting| setting.keywords.iter().any(|it| play.get(it).is_some()));
    given.flat_map(|setting| setting.variables).collect()
}
