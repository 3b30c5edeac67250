//! Reading a playbook's plays, and those of the playbooks that it imports.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Play;
use super::compile::{Compiler, Faults};
use super::invocation::action_of;
use super::library::Library;
use super::paths::PathSearch;
use super::site::{Context, Site, unique_number};
use super::syntax::{Action, Keywords, Task, TaskParser};
use crate::ansible::config::{CONNECTION_SETTINGS, HashBehaviour, Version};
use crate::ansible::dialect::{as_items, expected, is_falsy};
use crate::ansible::loader::{Secrecy, VarsFile};
use crate::ansible::precedence::Tier;
use crate::ansible::project::AnsibleProject;
use crate::ansible::render::Renderer;
use crate::ansible::variables::{LayerPosition, LayerSet, VariableStack};
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::Cx;
use crate::format::write::text::inline;
use crate::value::{Kind, Map, Secrets, Source, Value};

/// How many plays and imports one playbook may have. Imports can multiply.
const MAX_PLAYS: usize = 10_000;
/// How deep playbooks, roles and task files may import each other.
pub const MAX_IMPORT_DEPTH: usize = 64;

/// Reads the plays in order, with those of each imported playbook in its place.
pub fn plays(
    renderer: &Renderer,
    library: &Arc<Library>,
    path: &Path,
    faults: Faults,
) -> Result<Vec<Play>> {
    let mut reader = PlaybookReader {
        project: renderer.project(),
        renderer,
        library,
        faults,
        plays: Vec::new(),
        open_files: Vec::new(),
        imports: Vec::new(),
        entry_count: 0,
        load_cx: Cx::default(),
    };
    reader.file(path)?;
    // Nobody knows which hosts a missing playbook would have touched.
    for play in &mut reader.plays {
        if let Some(body) = Arc::get_mut(&mut play.body) {
            body.cx.absorb(&reader.load_cx);
        }
    }
    Ok(reader.plays)
}

struct PlaybookReader<'a> {
    project: &'a AnsibleProject,
    renderer: &'a Renderer,
    library: &'a Arc<Library>,
    faults: Faults,
    plays: Vec<Play>,
    /// The playbooks that led here, outermost first.
    open_files: Vec<PathBuf>,
    /// Each `import_playbook` that led here, outermost first.
    imports: Vec<Import>,
    /// How many plays and imports were met so far.
    entry_count: usize,
    /// The gaps and warnings of finding imported playbooks.
    load_cx: Cx,
}

struct Import {
    /// The playbook in which it stands.
    source: Source,
    vars: Vec<VarsFile>,
    keywords: Keywords,
}

impl PlaybookReader<'_> {
    fn file(&mut self, path: &Path) -> Result<()> {
        let document = self.project.playbook_document(path)?;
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
        let vars = self.own_variables(entry, secrecy)?;
        self.imports.push(Import {
            source: entry.origin.source,
            vars,
            keywords: without_vars(entry, secrecy),
        });
        let mut variables = VariableStack::new(HashBehaviour::Replace);
        let of_imports = self.imports.iter().rev().flat_map(|import| &import.vars);
        for data in of_imports.chain(self.project.extra_vars()).filter_map(VarsFile::data) {
            variables.push(data);
        }
        let name = self.renderer.render_name(&beside_playbook(written), None, None, variables)?;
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
        self.imports.pop();
        Ok(())
    }

    fn play(&mut self, entry: &Value, directory: &Path, secrecy: Secrecy) -> Result<()> {
        let mut play = self.play_without_tasks(entry, directory, secrecy)?;
        let mut compiler = Compiler::new(self.renderer, &play, self.faults);
        let parser = TaskParser { secrecy, version: self.project.config().version };
        if let Err(fault) = compiler.sections(entry, parser) {
            if self.faults == Faults::Stop {
                return Err(fault);
            }
            compiler.body.instructions.clear();
            compiler.body.cx.gap(fault);
        }
        if let Some(vars) =
            entry.get("vars").filter(|vars| vars.as_list().is_some_and(|it| !it.is_empty()))
            && parser.version >= Version(18)
        {
            let gap = Diagnostic::at(vars.origin, "since 2.18 the vars of a play cannot be a list");
            compiler
                .body
                .cx
                .gap(gap.with_help("--ansible-version 2.17 answers like the releases before"));
        }
        let gathers_first = compiler.gathers_first(entry);
        let has_tasks_elsewhere = compiler.has_loaded_files();
        let Compiler { body, public_roles, .. } = compiler;
        play.role_names = body.roles.iter().map(|added| added.role.name.clone()).collect();
        play.public_roles = public_roles.into();
        play.body = body.into();
        play.gathers_first = gathers_first;
        play.has_tasks_elsewhere = has_tasks_elsewhere;
        self.plays.push(play);
        Ok(())
    }

    fn play_without_tasks(
        &self,
        entry: &Value,
        directory: &Path,
        secrecy: Secrecy,
    ) -> Result<Play> {
        let pattern = entry.get("hosts").filter(|hosts| !is_falsy(hosts));
        let pattern = pattern.ok_or_else(|| Diagnostic::at(entry.origin, "a play needs hosts"))?;
        let name = entry.get("name").and_then(Value::as_str).filter(|name| !name.is_empty());
        let mut variables = self.own_variables(entry, secrecy)?;
        variables.extend(self.imports.iter().rev().flat_map(|import| &import.vars).cloned());
        let given = |key| entry.get(key).filter(|value| !value.is_null());
        let mut context = Context::default();
        for import in &self.imports {
            context = context.inside(&import.keywords);
            context.sources.push(import.source);
        }
        let context = Arc::new(context.inside(&without_vars(entry, secrecy)));
        let position = LayerPosition::of(Tier::PlayVars);
        Ok(Play {
            number: self.plays.len() + 1,
            number_of_view: unique_number(),
            name: name.map_or_else(|| pattern_text(pattern).into(), Into::into),
            origin: entry.origin,
            base_dir: self.project.base_dir(directory),
            pattern: pattern.clone(),
            hosts: Vec::new(),
            patterns: Vec::new(),
            hosts_fault: None,
            variables: LayerSet::of(&position, &variables, HashBehaviour::Replace),
            written_variables: variables,
            prompts: prompts(entry),
            vars_files: given("vars_files").map(|it| as_items(it).to_vec()).unwrap_or_default(),
            serial: given("serial").cloned(),
            order: given("order").cloned(),
            is_in_step: given("strategy").and_then(Value::as_str).is_none_or(|strategy| {
                !strategy.ends_with("free") && !strategy.ends_with("host_pinned")
            }),
            start: start_of(entry, &context),
            context,
            library: self.library.clone(),
            body: Arc::default(),
            public_roles: Arc::default(),
            role_names: Vec::new(),
            has_tasks_elsewhere: false,
            gathers_first: false,
            connection_variables: connection_variables(entry),
        })
    }

    /// Returns the `vars` of a play or an import. Before 2.18 they could also be a list of
    /// dictionaries.
    fn own_variables(&self, entry: &Value, secrecy: Secrecy) -> Result<Vec<VarsFile>> {
        let Some(variables) = entry.get("vars") else { return Ok(Vec::new()) };
        let parts = match &variables.kind {
            Kind::List(parts) if self.project.config().version < Version(18) => parts,
            // `play` adds the gap for this.
            Kind::List(parts) if self.faults == Faults::AreGaps => parts,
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

/// Returns the keywords of a play or an import. Its `vars` have a tier of their own.
fn without_vars(entry: &Value, secrecy: Secrecy) -> Keywords {
    Keywords { vars: None, ..Keywords::of(entry, secrecy) }
}

fn pattern_text(pattern: &Value) -> String {
    let items = as_items(pattern);
    match items.iter().map(Value::as_str).collect::<Option<Vec<_>>>() {
        Some(texts) => texts.join(","),
        None => inline(pattern, Secrets::Masked),
    }
}

/// Returns an unknown value for each variable that the play asks for.
fn prompts(play: &Value) -> LayerSet {
    let mut answers = Map::default();
    for prompt in play.get("vars_prompt").into_iter().flat_map(as_items) {
        if let Some(name) = prompt.get("name").and_then(Value::as_str) {
            let reason = format!("vars_prompt asks for {name} when the play starts");
            answers.insert(name.into(), Value::unknown(reason, prompt.origin));
        }
    }
    let file = (!answers.is_empty()).then(|| VarsFile::new(play.origin.source, answers.into()));
    LayerSet::of(&LayerPosition::of(Tier::Prompts), file.as_slice(), HashBehaviour::Replace)
}

/// Returns the task with which the play gathers facts. It has the tag `always`, unless the play has
/// tags of its own.
fn start_of(play: &Value, context: &Arc<Context>) -> Arc<Site> {
    let mut task = Task::implicit(play.origin, Action::GatherFacts);
    if context.keywords.tags.is_empty() {
        task.keywords.tags = vec!["always".into()];
    }
    task.keywords.run_once = Some(false.into());
    Site::new(task.into(), context.clone())
}

/// Lists the playbooks that a playbook imports itself, as far as their names can be known.
pub fn imported_playbooks(renderer: &Renderer, path: &Path) -> Vec<PathBuf> {
    let project = renderer.project();
    let Ok(document) = project.loader().document(path) else { return Vec::new() };
    let directory = path.parent().unwrap_or(Path::new(""));
    let imported = |entry: &Value| {
        let (_, written) = action_of(entry, &["import_playbook"])?;
        let name = beside_playbook(written);
        let search = PathSearch { project, directory, at: written.origin };
        search.playbook(name.as_str()?.trim(), &mut Cx::default()).ok()?
    };
    document.contents.children().filter_map(imported).collect()
}

/// In the name of an import, `playbook_dir` is the directory of the importing file, from which a
/// relative name is read anyway.
fn beside_playbook(written: &Value) -> Value {
    let rest = written.as_str().and_then(|name| {
        let (variable, rest) = name.trim_start().strip_prefix("{{")?.split_once("}}")?;
        (variable.trim() == "playbook_dir").then_some(rest)
    });
    rest.map_or_else(|| written.clone(), |rest| Value::text(format!(".{rest}"), written.origin))
}
