//! `include_vars`: one file, the files of a directory, or any of several where the name is unknown.

use std::path::{Path, PathBuf};

use super::evaluation::{Evaluator, Turn};
use super::includes::Named;
use super::state::ChangeKind;
use crate::ansible::dialect::{as_items, has_template};
use crate::ansible::facts::could_be_fact;
use crate::ansible::files::{WalkLimit, extension, file_name};
use crate::ansible::playbook::candidates::{matching_files, name_patterns};
use crate::ansible::playbook::{Play, Site, is_on};
use crate::ansible::project::AnsibleProject;
use crate::ansible::render::Outcome;
use crate::ansible::variables::merged;
use crate::diagnostic::{Diagnostic, Result};
use crate::format::regex;
use crate::jinja;
use crate::project::Kind;
use crate::value::{Key, Map, Value};

/// Which files of a directory are read.
struct DirectoryOptions {
    /// How many levels are read, or 0 for all.
    depth: usize,
    matching: Option<String>,
    ignored: Vec<String>,
    extensions: Vec<String>,
    ignores_other_extensions: bool,
}

impl Evaluator<'_> {
    pub fn include_vars(&mut self, turn: &mut Turn) -> Result<()> {
        if let Some(directory) = option(turn, "dir")? {
            let paths = self.files_in_directory(turn, &directory)?;
            return self.load(turn, &paths);
        }
        match self.named_file(turn)? {
            Named::Known(name) => {
                let found = jinja::with_budget(|| turn.scope.find_file("vars", &name))?;
                let path = found.ok_or_else(|| not_found(turn.view.project(), &name))?;
                self.load(turn, &[path])
            }
            Named::OneOf(patterns, doubt) => {
                let homes =
                    turn.scope.search_path().flat_map(|home| [home.join("vars"), home.into()]);
                let paths =
                    matching_files(turn.scope.files(), &homes.collect::<Vec<_>>(), &patterns);
                let sure = turn.doubt.replace(doubt);
                for path in paths {
                    // A file that holds no variables is not what the name means.
                    self.load(turn, &[path]).ok();
                }
                turn.doubt = sure;
                Ok(())
            }
        }
    }

    /// Sets the variables of these files, of which the later ones replace the earlier ones' keys.
    fn load(&mut self, turn: &mut Turn, paths: &[PathBuf]) -> Result<()> {
        let mut values = Map::default();
        for path in paths {
            let file = turn.view.project().loader().variables(path)?;
            self.result.cx.gaps.extend(file.gap.clone());
            values.extend(file.data().into_iter().flat_map(|data| Map::clone(data)));
        }
        if let Some(name) = option(turn, "name")?
            && let Some(key) = Key::from_value(name.exposed()).filter(|_| !name.is_null())
        {
            values = Map::from_iter([(key, Value::map(values, name.origin))]);
        }
        if option(turn, "hash_behaviour")?.as_ref().and_then(Value::as_str) == Some("merge") {
            for (key, value) in values.iter_mut().filter(|(_, value)| value.as_map().is_some()) {
                turn.scope.dependencies.names.insert(key.text().as_ref().into());
                if let Some(existing) = turn.scope.variables.get(&key.text()) {
                    *value = merged(existing, value);
                }
            }
        }
        self.change(turn, ChangeKind::IncludeVars, values)
    }

    fn files_in_directory(&self, turn: &mut Turn, name: &Value) -> Result<Vec<PathBuf>> {
        let project = turn.view.project();
        let name = name.as_str().ok_or_else(|| {
            Diagnostic::new("the name of this directory is a secret, or no text").cannot_know()
        })?;
        let top = directory_named(project, turn.view.site(), name)?;
        let options = DirectoryOptions::of(turn)?;
        let mut listed = Vec::new();
        list_files(project, &top, 1, options.depth, &mut WalkLimit::default(), &mut listed)?;
        // Ansible sorts the directories by their paths as text, and then the files of each.
        listed
            .sort_by(|a, b| a.parent().map(Path::as_os_str).cmp(&b.parent().map(Path::as_os_str)));
        let mut paths = Vec::new();
        for path in listed {
            if options.takes(&path)? {
                paths.push(path);
            }
        }
        Ok(paths)
    }
}

impl DirectoryOptions {
    fn of(turn: &mut Turn) -> Result<Self> {
        let texts = |listed: Value| -> Vec<String> {
            let items = as_items(&listed).iter().filter_map(Value::as_str);
            items.flat_map(str::split_whitespace).map(str::to_owned).collect()
        };
        let depth = option(turn, "depth")?.as_ref().and_then(Key::from_value);
        let usual = || ["yaml", "yml", "json"].map(str::to_owned).to_vec();
        Ok(Self {
            depth: depth.and_then(|depth| depth.text().parse().ok()).unwrap_or(0),
            matching: option(turn, "files_matching")?.and_then(|it| it.as_str().map(str::to_owned)),
            ignored: option(turn, "ignore_files")?.map(texts).unwrap_or_default(),
            extensions: option(turn, "extensions")?.map_or_else(usual, texts),
            ignores_other_extensions: option(turn, "ignore_unknown_extensions")?
                .as_ref()
                .is_some_and(is_on),
        })
    }

    fn takes(&self, path: &Path) -> Result<bool> {
        let name = file_name(path);
        let finds = |pattern: &str| {
            let regex = regex::python(pattern).map_err(Diagnostic::new)?;
            regex.is_match(name).map_err(|error| Diagnostic::new(error.to_string()))
        };
        if !self.matching.as_deref().map_or(Ok(true), finds)? {
            return Ok(false);
        }
        for ignored in &self.ignored {
            if finds(&format!("{ignored}$"))? {
                return Ok(false);
            }
        }
        let is_known =
            self.extensions.iter().any(|it| it == extension(path).trim_start_matches('.'));
        if !is_known && !self.ignores_other_extensions {
            return Err(Diagnostic::new(format!(
                "{name} has no extension that include_vars reads"
            )));
        }
        Ok(is_known)
    }
}

/// Lists all files that the task could read, whichever host it runs on. Returns `None` unless their
/// names are made of written text and facts alone.
pub fn possible_files(
    project: &AnsibleProject,
    play: &Play,
    site: &Site,
) -> Result<Option<Vec<PathBuf>>> {
    let task = &site.task;
    let mut paths = Vec::new();
    if !task.argument_templates.is_empty() || task.argument(&["name"]).is_some() {
        return Ok(None);
    }
    if let Some(written) = task.argument(&["dir"]) {
        let Some(name) = written.as_str().filter(|_| !has_template(written)) else {
            return Ok(None);
        };
        let top = directory_named(project, site, name)?;
        list_files(project, &top, 1, 0, &mut WalkLimit::default(), &mut paths)?;
        return Ok(Some(paths));
    }
    let Some(written) = task.argument(&["file", "_raw_params"]) else { return Ok(None) };
    let is_item = |part: &Value| part.as_str().is_some_and(|it| it.replace(' ', "") == "{{item}}");
    let mut reads_variables = false;
    let patterns = name_patterns(task, written, &mut |part| {
        reads_variables |= !(is_fact(part) || (is_item(part) && is_item(written)));
        None
    });
    let Some(patterns) = patterns.filter(|_| !reads_variables) else { return Ok(None) };
    for home in site.search_path().iter().chain([&play.base_dir().path]) {
        for directory in [home.join("vars"), home.clone()] {
            paths.extend(matching_files(project.files(), &[directory], &patterns));
        }
    }
    Ok(Some(paths).filter(|paths| !paths.is_empty()))
}

/// Whether one `{{ }}` reads only facts, whose values name no other directory.
fn is_fact(part: &Value) -> bool {
    let references = jinja::Outline::of(part.as_str().unwrap_or_default()).references();
    let names_fact = |name: &str| name == "ansible_facts" || could_be_fact(name);
    references.is_some_and(|all| all.iter().all(|reference| names_fact(&reference.name)))
}

/// Finds the directory that the argument `dir` names.
fn directory_named(project: &AnsibleProject, site: &Site, name: &str) -> Result<PathBuf> {
    let own_file = site.task.at.source.name();
    let home = match site.context.own_role() {
        Some(role) if Path::new(name).starts_with("vars") => role.path.clone(),
        Some(role) => role.path.join("vars"),
        None => Path::new(own_file.as_str()).parent().map(Path::to_owned).unwrap_or_default(),
    };
    let top = project.files().relative(home.join(name));
    if project.files().is_dir(&top) { Ok(top) } else { Err(not_found(project, name)) }
}

/// Lists the files in a directory at this level, and in those below it down to the level `depth`.
fn list_files(
    project: &AnsibleProject,
    directory: &Path,
    level: usize,
    depth: usize,
    limit: &mut WalkLimit,
    found: &mut Vec<PathBuf>,
) -> Result<()> {
    limit.enter(project.files().source(directory), level)?;
    let Some(listing) = project.files().list(directory) else { return Ok(()) };
    for entry in listing.entries() {
        let path = directory.join(entry.name.as_str());
        match entry.kind {
            Kind::File => found.push(path),
            Kind::Directory if level != depth => {
                list_files(project, &path, level + 1, depth, limit, found)?;
            }
            _ => {}
        }
    }
    Ok(())
}

/// Renders an argument that must be known if it is given.
fn option(turn: &mut Turn, name: &str) -> Result<Option<Value>> {
    match turn.view.argument(turn.scope, name) {
        Outcome::Omitted => Ok(None),
        other => other.known().map(Some),
    }
}

/// A file outside the project may well be on the server, so that is no failure.
fn not_found(project: &AnsibleProject, name: &str) -> Diagnostic {
    let files = project.files();
    if files.relative(name).is_relative() {
        return Diagnostic::new(format!("include_vars finds no {name}"));
    }
    Diagnostic::new(format!("{name} is not in this checkout, and may set variables on the server"))
        .with_help("--map FROM=TO says where a server path is")
        .lacking(files.source(name))
}
