//! Which code takes which Hiera key, as far as reading it tells. Nothing is run, so this also works
//! where modules or facts are lacking and no catalog could be compiled.

mod merges;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use merges::Disagreement;

use super::data::{Style, Val};
use super::environment::Environment;
use super::syntax::ast::{Call, Definition, Expr, Kind, Parameter, Role};
use crate::format::glob::Glob;
use crate::format::write::text::counted;
use crate::hiera::Merge;
use crate::parallel::{self, ParallelIterator};
use crate::project::Memo;
use crate::value::trace::Note;
use crate::value::{Origin, Text};

/// A key's explanation names no more calls than this.
const MAX_CALLS_NAMED: usize = 5;
/// A longer default is only pointed to.
const MAX_DEFAULT_LENGTH: usize = 60;

#[derive(Default)]
pub struct Takers {
    /// By the top-level key that they name.
    named: HashMap<Text, Vec<Asking>>,
    /// Those that put their key together, with `*` for each part that is computed.
    computed: Vec<(Glob, Asking)>,
    /// Those that compute all of their key.
    unnamed: Vec<Asking>,
    classes: Memo<Text, Option<Arc<Definition>>>,
}

/// A call of `lookup` or of a `hiera` function.
#[derive(Clone)]
pub struct Asking {
    pub function: Text,
    pub merge: Asked,
    pub at: Origin,
}

#[derive(Clone)]
pub enum Asked {
    /// What `lookup_options` say.
    AsConfigured,
    Merge(Merge),
    Computed,
}

impl Takers {
    /// A file that does not parse is passed over; compiling reports it.
    pub fn read(environment: &Environment) -> Self {
        let mut takers = Self::default();
        let may_ask = |path: &PathBuf| {
            let text = environment.files.read_text(path).unwrap_or_default();
            // Parsing here spreads that work over the threads.
            let may_ask = ["lookup", "hiera"].iter().any(|word| text.contains(word));
            if may_ask {
                walk_file(environment, path, &mut |_| {});
            }
            may_ask
        };
        for path in parallel::over(environment.all_code()).filter(may_ask).collect::<Vec<_>>() {
            walk_file(environment, &path, &mut |expr| takers.add(expr));
        }
        for manifest in
            environment.main_manifests().iter().flat_map(|path| environment.manifest_at(path))
        {
            for class in
                manifest.definitions.iter().filter(|it| matches!(it.role, Role::Class { .. }))
            {
                takers.classes.keep(class.name.clone(), Some(class.clone()));
            }
        }
        takers
    }

    fn add(&mut self, expr: &Expr) {
        let Kind::Call(call) = &expr.kind else { return };
        let Some((names, merge)) = question(call) else { return };
        let asking = Asking { function: call.name.clone(), merge, at: expr.at };
        let names =
            if let Kind::Array(names) = &names.kind { names } else { std::slice::from_ref(names) };
        for name in names {
            let part = |part: &Expr| {
                part.literal().map_or("*".into(), |text| text.replace(['*', '?', '['], "?"))
            };
            match (name.literal(), &name.kind) {
                (Some(key), _) => {
                    self.named.entry(root(key).into()).or_default().push(asking.clone());
                }
                (_, Kind::Interpolated(parts)) => {
                    match root(&parts.iter().map(part).collect::<String>()) {
                        shape if shape.trim_matches('*').is_empty() => {
                            self.unnamed.push(asking.clone());
                        }
                        shape => self.computed.push((Glob::new(shape), asking.clone())),
                    }
                }
                _ => self.unnamed.push(asking.clone()),
            }
        }
    }

    /// The calls that name this key.
    pub fn calls(&self, key: &str) -> &[Asking] {
        self.named.get(key).map_or(&[], Vec::as_slice)
    }

    /// Whether any call computes a key that might be this one.
    pub fn could_compute(&self, key: &str) -> bool {
        !self.unnamed.is_empty() || self.likely_calls(key).next().is_some()
    }

    /// The calls that put their key together from parts that fit this one.
    pub fn likely_calls(&self, key: &str) -> impl Iterator<Item = &Asking> {
        self.computed.iter().filter(move |(shape, _)| shape.matches(key)).map(|(_, asking)| asking)
    }

    /// The class whose parameter the key would set, and that parameter's name.
    pub fn class_of<'k>(
        &self,
        key: &'k str,
        environment: &Environment,
    ) -> Option<(Arc<Definition>, &'k str)> {
        let (name, parameter) = key.rsplit_once("::")?;
        let find = || {
            let manifests = environment
                .manifests_for(name)
                .into_iter()
                .flat_map(|path| environment.manifest_at(&path));
            let mut definitions = manifests.flat_map(|manifest| manifest.definitions.clone());
            definitions.find(|it| it.name == name && matches!(it.role, Role::Class { .. }))
        };
        Some((self.classes.get_or_make(&Text::from(name), find)?, parameter))
    }

    pub fn notes(&self, key: &str, environment: &Environment) -> Vec<Note> {
        let remark = |text, at| Note::Remark { text, at: Some(at) };
        let mut notes = Vec::new();
        if let Some((class, name)) = self.class_of(key, environment) {
            notes.push(match class.code.parameter(name) {
                Some(it) => remark(
                    format!("taken by ${name} of class {}, {}", class.name, default(key, it)),
                    it.at,
                ),
                None if self.calls(key).is_empty() => {
                    remark(format!("class {} has no parameter ${name}", class.name), class.at)
                }
                None => return self.notes_on_calls(key),
            });
        }
        notes.extend(self.notes_on_calls(key));
        notes
    }

    fn notes_on_calls(&self, key: &str) -> Vec<Note> {
        let calls = self.calls(key);
        let mut notes: Vec<Note> = calls.iter().take(MAX_CALLS_NAMED).map(Asking::note).collect();
        if calls.len() > MAX_CALLS_NAMED {
            let text = format!("taken by {}", counted(calls.len() - MAX_CALLS_NAMED, "more call"));
            notes.push(Note::Remark { text, at: None });
        }
        notes
    }
}

impl Asking {
    fn note(&self) -> Note {
        let merge = match &self.merge {
            Asked::AsConfigured => String::new(),
            Asked::Merge(merge) => format!(", with merge: {merge}"),
            Asked::Computed => ", with a merge that it computes".to_owned(),
        };
        Note::Remark { text: format!("taken by {}(){merge}", self.function), at: Some(self.at) }
    }
}

/// Visits every expression of a manifest or an EPP template.
pub fn walk_file(environment: &Environment, path: &Path, visit: &mut dyn FnMut(&Expr)) {
    let mut walk_all = |code: &mut dyn Iterator<Item = &Expr>| {
        for expr in code {
            expr.walk(&mut |part| visit(part));
        }
    };
    let extension = path.extension().and_then(|extension| extension.to_str());
    if extension == Some("epp")
        && let Ok(template) = environment.template_at(path)
    {
        walk_all(&mut template.expressions());
    } else if extension == Some("pp")
        && let Ok(manifest) = environment.manifest_at(path)
    {
        walk_all(&mut manifest.expressions());
    }
}

/// The expression for the key or keys, if this call asks Hiera.
fn question(call: &Call) -> Option<(&Expr, Asked)> {
    let first = call.arguments.first()?;
    let option = |options: &'_ Expr, name: &str| match &options.kind {
        Kind::Hash(entries) => {
            entries.iter().position(|(key, _)| key.literal().is_some_and(|key| key == name))
        }
        _ => None,
    };
    let entry = |index: usize, name: &str| {
        let options = call.arguments.get(index)?;
        let Kind::Hash(entries) = &options.kind else { return None };
        Some(&entries[option(options, name)?].1)
    };
    let merge = match call.name.as_str() {
        "hiera" => Asked::Merge(Merge::First),
        "hiera_array" | "hiera_include" => Asked::Merge(Merge::Unique),
        "hiera_hash" => Asked::Merge(Merge::Hash),
        // A second argument that is computed may be a hash of options.
        "lookup"
            if matches!(
                &call.arguments[..],
                [_, Expr { kind: Kind::Variable(_) | Kind::Call(_), .. }]
            ) =>
        {
            Asked::Computed
        }
        "lookup" => {
            match entry(0, "merge").or(entry(1, "merge")).or(call.arguments.get(2)).map(constant) {
                None | Some(Some(Val::Undef)) => Asked::AsConfigured,
                Some(written) => {
                    let merge =
                        written.and_then(|merge| Merge::from_value(&merge.to_value(first.at)).ok());
                    merge.map_or(Asked::Computed, Asked::Merge)
                }
            }
        }
        _ => return None,
    };
    Some((entry(0, "name").unwrap_or(first), merge))
}

fn root(key: &str) -> &str {
    match key.strip_prefix(['"', '\'']) {
        Some(quoted) => quoted.split(['"', '\'']).next(),
        None => key.split('.').next(),
    }
    .unwrap_or(key)
}

/// The value of an expression that is written out in full.
fn constant(expr: &Expr) -> Option<Val> {
    match &expr.kind {
        Kind::Undef => Some(Val::Undef),
        Kind::Bool(flag) => Some(Val::Bool(*flag)),
        Kind::Number(number) => Some((*number).into()),
        Kind::Array(items) => items.iter().map(constant).collect(),
        Kind::Hash(entries) => {
            entries.iter().map(|(key, value)| constant(key).zip(constant(value))).collect()
        }
        _ => expr.literal().map(Val::text),
    }
}

/// A string is not quoted where the key may stand for a secret.
fn default(key: &str, parameter: &Parameter) -> String {
    let Some(expr) = &parameter.default else { return "which has no default".to_owned() };
    let may_be_secret = ["pass", "secret", "token", "key"].iter().any(|word| key.contains(word));
    let shown = match (&expr.kind, constant(expr)) {
        (Kind::Variable(name), _) => Some(format!("${name}")),
        (_, Some(Val::Str(_) | Val::Array(_) | Val::Hash(_))) if may_be_secret => None,
        (_, value) => value
            .map(|value| value.shown(Style::Source))
            .filter(|text| text.len() <= MAX_DEFAULT_LENGTH),
    };
    shown.map_or_else(
        || "which has a default".to_owned(),
        |shown| format!("whose default is {shown}"),
    )
}
