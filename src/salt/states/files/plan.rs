//! Which state writes each path last, and from what. That depends on the highstate alone.

use std::collections::BTreeMap;

use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::steps::StepName;
use crate::python;
use crate::salt::doubt::unknown_parts;
use crate::salt::master::Master;
use crate::salt::states::highstate::Highstate;
use crate::salt::states::requisite::{is_unknown, shown};
use crate::salt::states::state::State;
use crate::salt::states::tree::StateTree;
use crate::value::{Kind, Map, Source, Text, Value};

const CONTENTS: [&str; 3] = ["contents", "contents_pillar", "contents_grains"];

/// The functions of the module `file` that change a file in place.
const EDITS: [&str; 10] = [
    "append",
    "blockreplace",
    "comment",
    "keyvalue",
    "line",
    "patch",
    "prepend",
    "replace",
    "sed",
    "uncomment",
];

/// The arguments of `file.managed` and of every state that a template does not get as variables.
/// They are sorted.
const NO_VARIABLES: &[&str] = &[
    "allow_empty",
    "backup",
    "check_cmd",
    "contents",
    "contents_delimiter",
    "contents_grains",
    "contents_newline",
    "contents_pillar",
    "context",
    "create",
    "creates",
    "defaults",
    "dir_mode",
    "encoding",
    "encoding_errors",
    "failhard",
    "fire_event",
    "follow_symlinks",
    "keep_source",
    "makedirs",
    "onlyif",
    "parallel",
    "reload_grains",
    "reload_modules",
    "reload_pillar",
    "replace",
    "retry",
    "runas",
    "saltenv",
    "selinux",
    "show_changes",
    "skip_verify",
    "source_hash",
    "source_hash_name",
    "template",
    "tmp_dir",
    "tmp_ext",
    "umask",
    "unless",
];

pub struct Plan {
    /// Sorted by path.
    pub files: Vec<PlannedFile>,
    /// The states that write a file whose path is not known.
    pub gaps: Vec<Diagnostic>,
}

pub struct PlannedFile {
    pub path: Text,
    /// The index of the state that writes it last.
    pub writer: usize,
    pub recipe: Recipe,
    pub template: Option<Source>,
    pub doubt: Option<Diagnostic>,
    pub restarts: Vec<Text>,
    pub editors: Vec<StepName>,
}

/// What a file's text is made from.
pub enum Recipe {
    /// The template at this path of an environment.
    Template {
        environment: Text,
        path: String,
        variables: Value,
    },
    /// `contents` or its kin. There are `variables` if that is a template.
    Contents {
        environment: Text,
        variables: Option<Value>,
    },
    Dataset,
    /// The state fails, or its text cannot be computed here.
    Nothing(Diagnostic),
}

/// What one state does to the file that it names.
enum Effect {
    Writes(Recipe),
    /// It removes the file, or copies another in its place.
    Displaces,
    Edits,
    LeavesAlone,
}

struct Planner<'a> {
    highstate: &'a Highstate,
    tree: &'a StateTree,
    master: &'a Master,
    /// The states of `file.accumulated`.
    accumulators: Vec<&'a State>,
}

impl Plan {
    pub fn new(highstate: &Highstate, tree: &StateTree, master: &Master) -> Self {
        let accumulators =
            highstate.states.iter().filter(|it| it.function == "accumulated").collect();
        let planner = Planner { highstate, tree, master, accumulators };
        let mut writers = BTreeMap::new();
        let mut editors: BTreeMap<&str, Vec<StepName>> = BTreeMap::new();
        let mut gaps = Vec::new();
        for (index, state) in highstate.states.iter().enumerate() {
            let path = state.name.as_str().filter(|path| !is_slot(path));
            // The text of a state with unknown arguments is unknown, so its id is a safe guess.
            let is_open = state.unknown_arguments.is_some() && state.id.starts_with('/');
            let path = path.or(is_open.then_some(state.id.as_str()));
            match (planner.effect(state), path) {
                (Effect::LeavesAlone, _) | (Effect::Edits, None) => {}
                (Effect::Writes(recipe), Some(path)) => drop(writers.insert(path, (index, recipe))),
                (Effect::Displaces, Some(path)) => drop(writers.remove(path)),
                (Effect::Edits, Some(path)) => {
                    editors.entry(path).or_default().push(state.step_name());
                }
                (Effect::Writes(_) | Effect::Displaces, None) => gaps.push(unknown_path(state)),
            }
        }
        let files = writers.into_iter().map(|(path, (writer, recipe))| PlannedFile {
            path: path.into(),
            writer,
            template: planner.template_of(&recipe),
            recipe,
            doubt: planner.doubt(path, writer),
            restarts: planner.restarts(writer),
            editors: editors.remove(path).unwrap_or_default(),
        });
        Self { files: files.collect(), gaps }
    }
}

impl Planner<'_> {
    fn effect(&self, state: &State) -> Effect {
        match (state.module.as_str(), state.function.as_str()) {
            ("file", "managed" | "serialize") => match self.recipe(state) {
                Ok(effect) => effect,
                Err(cause) => Effect::Writes(Recipe::Nothing(cause)),
            },
            ("file", "absent") => Effect::Displaces,
            ("file", function) if EDITS.contains(&function) => Effect::Edits,
            ("ini", _) => Effect::Edits,
            _ => Effect::LeavesAlone,
        }
    }

    fn recipe(&self, state: &State) -> Result<Effect> {
        if let Some(unknown) = &state.unknown_arguments {
            return Err(unknown_argument("an argument", unknown));
        }
        if state.function == "serialize" {
            return without_slots(state).map(|()| Effect::Writes(Recipe::Dataset));
        }
        let source = state.argument("source").filter(|it| is_unknown(it) || python::is_true(it));
        let engine = state.argument("template").filter(|it| is_unknown(it) || python::is_true(it));
        let contents = CONTENTS.iter().filter(|name| state.argument(name).is_some()).count();
        match (source, contents) {
            (None, 0) => return Ok(Effect::LeavesAlone),
            (Some(_), 0) if engine.is_none() => return Ok(Effect::Displaces),
            (Some(_), 0) | (None, 1) => {}
            _ => {
                let message = "file.managed takes only one of source, contents and their kin";
                return Err(Diagnostic::at(state.at, message));
            }
        }
        without_slots(state)?;
        if let Some(engine) = engine.filter(|engine| engine.as_str() != Some("jinja")) {
            let message = format!("the template engine {} needs Salt itself", shown(engine));
            return Err(Diagnostic::at(engine.origin, message).cannot_know());
        }
        let is_utf8 =
            |name: &str| name.eq_ignore_ascii_case("utf-8") || name.eq_ignore_ascii_case("utf8");
        if let Some(encoding) =
            state.argument("encoding").filter(|it| !it.as_str().is_some_and(is_utf8))
        {
            return Err(Diagnostic::at(encoding.origin, "only UTF-8 is followed").cannot_know());
        }
        let own = state.argument("saltenv").and_then(Value::as_str).map(Text::from);
        let environment = own.unwrap_or_else(|| self.highstate.file_of(state).environment.clone());
        Ok(Effect::Writes(match source {
            Some(sources) => self.template_recipe(state, sources, &environment)?,
            None => {
                let variables =
                    engine.map(|_| self.variables(state, Map::default())).transpose()?;
                Recipe::Contents { environment, variables }
            }
        }))
    }

    /// The recipe for the first of a state's sources that exists (`file.source_list`).
    fn template_recipe(&self, state: &State, sources: &Value, home: &Text) -> Result<Recipe> {
        let mut last_path = String::new();
        for item in sources.items_or_self() {
            // An item may be `address: hash`.
            let keyed = item.as_map().and_then(|entry| entry.first()?.0.as_str());
            let address =
                keyed.or(item.as_str()).ok_or_else(|| unknown_argument("source", item))?;
            let Some(path) = address.strip_prefix("salt://") else {
                let message = "this template is not in the state tree";
                return Err(Diagnostic::at(item.origin, message).cannot_know());
            };
            let (path, environment) = path.split_once("?saltenv=").unwrap_or((path, home));
            last_path = path.trim_start_matches('/').to_owned();
            let tree = self.tree.environment(environment);
            // In a list Salt compares the path with those of its files, letter by letter.
            let is_plain =
                sources.as_list().is_none() || !path.starts_with('/') && !path.contains("//");
            if is_plain && tree.is_some_and(|tree| tree.template(&last_path, self.master).is_some())
            {
                let variables = self.variables(state, own_variables(state, address, home))?;
                return Ok(Recipe::Template {
                    environment: environment.into(),
                    path: last_path,
                    variables,
                });
            }
        }
        let message = match sources.as_list() {
            Some(_) => "none of these sources is there".to_owned(),
            None => format!("there is no template salt://{last_path}"),
        };
        Err(self.tree.absent(home, &last_path, Diagnostic::at(sources.origin, message)))
    }

    /// A template's variables: `context` over `defaults`, over those that the state has.
    fn variables(&self, state: &State, mut variables: Map) -> Result<Value> {
        let is_for_state = |other: &&&State| other.argument("filename") == Some(&state.name);
        if let Some(other) = self.accumulators.iter().find(is_for_state) {
            let unknown = Value::unknown("file.accumulated is not followed", other.at);
            variables.insert("accumulator".into(), unknown);
        }
        for name in ["defaults", "context"] {
            let Some(given) = state.argument(name) else { continue };
            match &given.kind {
                Kind::Map(entries) => crate::value::merge::replace(&mut variables, entries),
                Kind::Secret(inner) if inner.as_map().is_some() => {
                    let entries = inner.as_map().into_iter().flat_map(|entries| entries.iter());
                    variables
                        .extend(entries.map(|(key, it)| (key.clone(), it.clone().into_secret())));
                }
                _ if is_unknown(given) => return Err(unknown_argument(name, given)),
                _ if !python::is_true(given) && name == "defaults" => {}
                _ => {
                    let message = format!("{name} is a dictionary, not {}", given.type_name());
                    return Err(Diagnostic::at(given.origin, message));
                }
            }
        }
        Ok(variables.into())
    }

    fn template_of(&self, recipe: &Recipe) -> Option<Source> {
        let Recipe::Template { environment, path, .. } = recipe else { return None };
        Some(self.tree.environment(environment)?.template(path, self.master)?.source)
    }

    fn restarts(&self, writer: usize) -> Vec<Text> {
        let restarted = self.highstate.restarted_by(&[writer]).into_iter();
        let mut ids: Vec<Text> =
            restarted.map(|state| self.highstate.states[state].id.clone()).collect();
        ids.sort();
        ids.dedup();
        ids
    }

    /// Why the minion may get another text: a part of a state file that is left out may write the
    /// same path, or extend or exclude the state that writes it.
    fn doubt(&self, path: &str, writer: usize) -> Option<Diagnostic> {
        let state = &self.highstate.states[writer];
        let mut partial =
            self.highstate.files.0.iter().enumerate().filter(|(_, it)| it.is_partial());
        let (_, file) = partial.find(|(index, file)| {
            let text = self.master.files.read_text(file.source.name().as_str()).unwrap_or_default();
            // The state's own file names it once.
            let own = usize::from(*index == state.file);
            let count = |word: &str| text.lines().filter(|line| ends_in(line, word)).count();
            let may_change = text.contains("extend:") || text.contains("exclude:");
            let writers = text.lines().filter(|line| is_declaration_of(line, path)).count();
            writers > own || may_change && count(&state.id) > own
        })?;
        let message = format!("a part of this file is left out, and may bear on {path}");
        Some(Diagnostic::at(file.source.whole(), message).cannot_know())
    }
}

/// Whether a line of a state file ends in this word, as a key or as a value.
fn ends_in(line: &str, word: &str) -> bool {
    let rest = line.trim_end_matches([' ', ':', '"', '\'']).strip_suffix(word);
    rest.is_some_and(|rest| rest.is_empty() || rest.ends_with([' ', '"', '\'']))
}

/// Whether a line of a state file has this path as an id or as a name.
fn is_declaration_of(line: &str, path: &str) -> bool {
    ends_in(line, path) && (line.trim_end().ends_with(':') || line.contains("name:"))
}

/// The variables that a template file has from its state, whatever its `context` is.
fn own_variables(state: &State, source: &str, environment: &Text) -> Map {
    let mut variables = state.plain_arguments();
    variables.retain(|name, _| NO_VARIABLES.binary_search(&&*name.text()).is_err());
    for name in ["user", "group", "mode", "attrs"] {
        variables.entry(name.into()).or_insert(Kind::Null.into());
    }
    // `salt.utils.files.normalize_mode`
    if let Some(mode) =
        state.argument("mode").filter(|it| it.as_str().is_some() || it.as_int().is_some())
    {
        let digits = python::text(mode);
        let digits = digits.trim_matches(['"', '\'']).trim_start_matches(['0', 'o', 'O']);
        variables.insert("mode".into(), Value::text(format!("{digits:0>4}"), mode.origin));
    }
    variables.insert("name".into(), state.name.clone());
    variables.insert("source".into(), source.into());
    variables.insert("saltenv".into(), environment.clone().into());
    variables
}

/// A slot is replaced, on the minion, by the result of a function.
fn is_slot(text: &str) -> bool {
    text.starts_with("__slot__:")
}

fn without_slots(state: &State) -> Result<()> {
    let has_slot = |value: &&Value| value.any(&|it| it.exposed().as_str().is_some_and(is_slot));
    let mut bearing = ["source", "contents", "context", "defaults", "dataset"].into_iter();
    match bearing.find_map(|name| state.argument(name).filter(has_slot)) {
        Some(value) => {
            Err(Diagnostic::at(value.origin, "a slot needs a live minion").cannot_know())
        }
        None => Ok(()),
    }
}

/// Says that an argument, which the text depends on, is unknown or a secret.
pub fn unknown_argument(name: &str, value: &Value) -> Diagnostic {
    let message = match unknown_parts(value).first() {
        Some(part) => format!("{name} is unknown: {}", part.reason),
        None if is_unknown(value) || value.has_secret() => format!("{name} is made from a secret"),
        None => {
            return Diagnostic::at(value.origin, format!("{name} cannot be {}", value.type_name()));
        }
    };
    Diagnostic::at(value.origin, message).cannot_know()
}

fn unknown_path(state: &State) -> Diagnostic {
    let gap = unknown_argument(&format!("the path of {}", state.id), &state.name);
    let is_computed = state.name.as_str().is_some();
    let gap = if is_computed { Diagnostic::new("a slot needs a live minion") } else { gap };
    Diagnostic { origin: Some(state.at), ..gap }.cannot_know()
}
