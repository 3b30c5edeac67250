//! Which code takes which Hiera key, as far as reading it tells. Nothing is run, so this also works
//! where modules or facts are lacking and no catalog could be compiled.

mod merges;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use merges::Disagreement;

use super::data::{Style, Val};
use super::environment::Environment;
use super::references::{constant, may_look_up};
use super::syntax::ast::{Definition, Expr, Kind, Parameter, Role};
use crate::fleet::references::Reference;
use crate::format::glob::Glob;
use crate::format::write::text::counted;
use crate::hiera::Merge;
use crate::parallel::{self, ParallelIterator};
use crate::project::Memo;
use crate::source::HOLE;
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
    /// Sorts the calls in the references of manifests and EPP templates by their keys.
    pub fn read(environment: &Environment) -> Self {
        let mut takers = Self::default();
        let of_file = |path: PathBuf| {
            let (bytes, source) = environment.files.bytes(&path).ok()?;
            may_look_up(&bytes).then(|| (source, environment.references_of(&path)))
        };
        let files: Vec<_> = parallel::over(environment.all_code()).filter_map(of_file).collect();
        for (source, found) in files {
            for reference in &found.references {
                takers.add(reference, source.line(reference.line));
            }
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

    fn add(&mut self, reference: &Reference, at: Origin) {
        let (Some(call), Some(key)) = (&reference.call, reference.path.first()) else { return };
        let merge = call.merge.as_ref().map_or(Asked::AsConfigured, |merge| {
            Merge::from_value(merge).map_or(Asked::Computed, Asked::Merge)
        });
        let asking = Asking { function: call.function.clone(), merge, at };
        if !key.is_computed() {
            self.named.entry(key.text.clone()).or_default().push(asking);
        } else if key.text.trim_matches(HOLE).is_empty() {
            self.unnamed.push(asking);
        } else {
            let pattern = key.text.replace(['*', '?', '['], "?").replace(HOLE, "*");
            self.computed.push((Glob::new(&pattern), asking));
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
