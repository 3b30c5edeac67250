//! Rendering a layer for one node: putting its variables into each level's paths, and finding what
//! lies at them.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use indexmap::IndexSet;
use smallvec::{SmallVec, smallvec};

use super::config::{Backend, Form, Level, Location, namespace_of};
use super::data::DataFile;
use super::datadir::Directory;
use super::hierarchy::Hierarchy;
use super::key::{DottedKey, dig};
use super::layer::{
    GuessedDirectory, PathState, PathTarget, PossibleFiles, RenderedLayer, RenderedLevel,
    SearchedPath,
};
use super::nodes::{Variable, variable_name};
use super::path_pattern::{MAX_GLOB_LENGTH, PathMatch, PathPattern, Syntax};
use super::template::{Template, UNKNOWN_MARK, shown, unknown_variables};
use super::{Engine, near_miss};
use crate::diagnostic::{Diagnostic, Result};
use crate::project::{Kind as FileKind, Memo};
use crate::value::{Kind, Source, Tag, Text, Value};

/// Gives one of the node's variables. It is passed the parsed variable, and its name.
pub type ValueOf<'a> = dyn FnMut(&DottedKey, &str) -> Result<Variable> + 'a;

/// What one rendered path leads to. Only a glob leads to more or less than one target.
type Targets = SmallVec<[Arc<PathTarget>; 1]>;

/// The values of a level's variables, in the order in which its templates use them.
type VariableTexts = SmallVec<[Text; 2]>;

/// What nodes share of their rendered layers. Nothing with a per-node path is kept.
#[derive(Default)]
pub struct RenderCache {
    /// By the address of the `Level` and the values of its variables. Without it, `graph` on 2,000
    /// nodes takes 1.2 times the instructions.
    levels: Memo<(usize, VariableTexts), Result<RenderedLevel>>,
    /// A path with an unknown variable reads every file that it could match. Without this table,
    /// `vars --all` on a real project without facts takes 1.8 times the instructions.
    targets: Memo<(PathPattern, Backend), Result<Targets>>,
}

impl Hierarchy {
    /// Renders the levels of one configuration with the variables that `value_of` gives.
    pub fn render_layer(
        &self,
        levels: &[Arc<Level>],
        value_of: &mut ValueOf,
    ) -> Result<RenderedLayer<'_>> {
        let mut rendered = Vec::with_capacity(levels.len());
        for level in levels {
            let Some(texts) = shared_variable_texts(level, value_of) else {
                rendered.push(Cow::Owned(self.render_level(level, value_of)?));
                continue;
            };
            let key = (Arc::as_ptr(level).addr(), texts);
            let shared =
                self.render_cache.levels.find_or_make(&key, || self.render_level(level, value_of));
            rendered.push(Cow::Borrowed(shared.as_ref().map_err(Diagnostic::clone)?));
        }
        Ok(RenderedLayer { levels: rendered })
    }

    fn render_level(
        &self,
        level: &Arc<Level>,
        mut value_of: &mut ValueOf,
    ) -> Result<RenderedLevel> {
        if let Backend::Custom(name) = &level.backend {
            return Ok(unavailable_level(level, name, "not run", not_run(level)));
        }
        let configured = level.datadir.render(&mut value_of)?;
        let mut guess = None;
        let directory = match self.directory(level, &configured, value_of) {
            Directory::Here(directory) => directory,
            Directory::Guessed(directory) => {
                let found = shown(&directory);
                guess = Some(GuessedDirectory { configured: shown(&configured), found });
                directory
            }
            Directory::Absent => {
                let gap = not_here(level, &configured);
                return Ok(unavailable_level(level, &shown(&configured), "not here", gap));
            }
        };
        let mut paths = Vec::with_capacity(level.locations.len());
        for (index, location) in level.locations.iter().enumerate() {
            for path in rendered_paths(level, location, value_of)? {
                // The gem's `Backend.datasources` passes over a path with an empty part.
                if level.engine == Engine::Hiera3 && path.split('/').any(str::is_empty) {
                    continue;
                }
                let key = (level.path_pattern(directory.clone(), path), level.backend.clone());
                let find = || self.find_targets(&key.0, level, location);
                let targets = if location.is_per_node {
                    find()?
                } else {
                    self.render_cache.targets.get_or_make(&key, find)?
                };
                paths.extend(
                    targets.into_iter().map(|target| SearchedPath { location: index, target }),
                );
            }
        }
        Ok(RenderedLevel { config: level.clone(), paths, guess })
    }

    fn find_targets(
        &self,
        pattern: &PathPattern,
        level: &Level,
        location: &Location,
    ) -> Result<Targets> {
        let target =
            |path, state| Arc::new(PathTarget { path, state, is_shared: !location.is_per_node });
        let target_at = |path: PathBuf| {
            let state = match self.state_at(&path, location) {
                PathState::File(_) if level.is_by_namespace() => {
                    PathState::File(self.read_match(&path, &pattern.joined(), level).into())
                }
                state => state,
            };
            target(path, state)
        };
        let joined = pattern.joined();
        if let Some(gap) = self.absent_submodule_above(&joined) {
            let state = PathState::Unavailable { label: "not checked out", gap };
            return Ok(smallvec![target(self.files.relative(shown(&joined)), state)]);
        }
        let has_unknown_variables = joined.contains(UNKNOWN_MARK);
        if !has_unknown_variables && pattern.syntax == Syntax::Path {
            return Ok(smallvec![target_at(self.files.relative(joined))]);
        }
        let matches = pattern.files(&self.files).map_err(|_| {
            let message = format!(
                "this path is longer than {MAX_GLOB_LENGTH} bytes, or fits too many names to try"
            );
            Diagnostic::at(location.path.origin, message).cannot_know()
        })?;
        if !has_unknown_variables {
            return Ok(matches.into_iter().map(|found| target_at(found.path)).collect());
        }
        let state =
            PathState::NeedsVariables(self.possible_files(&joined, &matches, level, location));
        Ok(smallvec![target(self.files.relative(shown(&joined)), state)])
    }

    /// Reads a file that the level's rendered path matches.
    fn read_match(&self, path: &Path, rendered: &str, level: &Level) -> Result<Arc<DataFile>> {
        let file = DataFile::read(&self.files, path, &level.backend, level.engine)?;
        if !level.is_by_namespace() {
            return Ok(file);
        }
        Ok(file.of_namespace(&namespace_of(path, &self.files.relative(shown(rendered)))))
    }

    fn state_at(&self, path: &Path, location: &Location) -> PathState {
        // A directory with a file for each node is large, and not worth listing for a few of them.
        let avoids_listing = location.is_per_node && self.is_for_few_nodes;
        let kind = if avoids_listing { self.files.probe(path) } else { self.files.kind(path) };
        match kind {
            FileKind::Missing if avoids_listing => {
                PathState::Missing { near_miss: near_miss::by_ending(path, &self.files) }
            }
            FileKind::Missing => {
                PathState::Missing { near_miss: self.near_misses.beside(path, &self.files) }
            }
            FileKind::Dangling => {
                let source = self.files.source(path);
                let message =
                    "this link leads nowhere, so a weaker level may be winning in its stead";
                let gap = Diagnostic::at(source.whole(), message).lacking(source);
                PathState::Unavailable { label: "dangling link", gap }
            }
            _ => match self.files.require_not_left_out(path) {
                Ok(()) => PathState::File(OnceLock::new()),
                Err(gap) => PathState::Unavailable { label: "left out", gap },
            },
        }
    }

    /// The gap for a path that lies in a git submodule which is not checked out.
    fn absent_submodule_above(&self, path: &str) -> Option<Diagnostic> {
        let mut submodules = self.absent_submodules.iter();
        let submodule = submodules.find(|above| self.files.relative(path).starts_with(above))?;
        let source = self.files.source(submodule);
        let gap = Diagnostic::new(format!("{source} is a git submodule that is not checked out"));
        Some(gap.with_help("`git submodule update --init` fetches it").lacking(source))
    }

    /// Reads the `matches` of a rendered path that has unknown variables.
    fn possible_files(
        &self,
        rendered: &str,
        matches: &[PathMatch],
        level: &Level,
        location: &Location,
    ) -> PossibleFiles {
        // The item of `mapped_paths` is unknown because its list is, so the list is what is named.
        let variables = unknown_variables(rendered).map(|name| level.node_variable(name));
        let mut possible = PossibleFiles {
            variables: variables.collect::<IndexSet<_>>().into_iter().collect(),
            keys: foldhash::HashSet::default(),
            lookup_options: Vec::new(),
            has_unreadable: false,
        };
        for found in matches.iter().filter(|found| !self.is_coincidence(location, &found.path)) {
            if self.is_spelled_out(level, location, found) {
                continue;
            }
            match self.read_match(&found.path, rendered, level) {
                Ok(file) => {
                    possible.keys.extend(file.data.keys().cloned());
                    possible.lookup_options.extend(file.lookup_options.clone());
                }
                Err(_) => possible.has_unreadable = true,
            }
        }
        possible
    }
}

/// A level that cannot be read at all. One path, which is shown as `name`, stands for it.
fn unavailable_level(
    level: &Arc<Level>,
    name: &str,
    label: &'static str,
    gap: Diagnostic,
) -> RenderedLevel {
    let state = PathState::Unavailable { label, gap };
    let target = Arc::new(PathTarget { path: name.into(), state, is_shared: false });
    RenderedLevel {
        config: level.clone(),
        paths: vec![SearchedPath { location: usize::MAX, target }],
        guess: None,
    }
}

/// The gap for a level whose backend is the project's own Ruby.
pub fn not_run(level: &Level) -> Diagnostic {
    let name = level.backend.name();
    Diagnostic::at(level.origin, format!("the backend {name} is Ruby that whowins does not run"))
        .lacking(Source::named(name))
}

/// The gap for a level whose rendered `datadir` is not in the checkout.
pub fn not_here(level: &Level, configured: &str) -> Diagnostic {
    let configured = shown(configured);
    Diagnostic::at(level.datadir.origin, format!("the data directory {configured} is not here"))
        .with_help(format!("--map {configured}=DIR says where it is"))
        .lacking(Source::named(&configured))
}

/// The values that the level's paths depend on, or `None` unless they are plain strings that other
/// nodes are likely to have too.
fn shared_variable_texts(level: &Level, value_of: &mut ValueOf) -> Option<VariableTexts> {
    let is_unusual =
        matches!(level.form, Form::Mapped { .. }) || matches!(level.backend, Backend::Custom(_));
    if is_unusual || level.locations.iter().any(|location| location.is_per_node) {
        return None;
    }
    let mut texts = VariableTexts::new();
    for (key, name) in level.templates().flat_map(Template::keyed_variables) {
        texts.push(match value_of(key, name).ok()? {
            Variable::Set(Value { kind: Kind::Str(text), tag: Tag::None, .. }) => text,
            Variable::Unset => Text::new(),
            _ => return None,
        });
    }
    Some(texts)
}

/// The location's path with the node's variables. With `mapped_paths`, there is one for each item.
fn rendered_paths(
    level: &Level,
    location: &Location,
    mut value_of: &mut ValueOf,
) -> Result<Vec<String>> {
    let Form::Mapped { list, item } = &level.form else {
        return Ok(vec![location.path.render(&mut value_of)?]);
    };
    let name = variable_name(list);
    let at_level = |message| Diagnostic::at(level.origin, message);
    let items = match value_of(list, &name).map_err(|error| at_level(error.message))? {
        Variable::Unset => Vec::new(),
        // One path with an unknown item stands for all that the list could give.
        Variable::NotKnown => vec![None],
        Variable::Set(value) => {
            let items = mapped_items(&value).ok_or_else(|| {
                let kind = value.type_name();
                at_level(format!("mapped_paths takes a list or a string, and {name} is {kind}"))
            })?;
            items.into_iter().map(Some).collect()
        }
    };
    let render = |value: &Option<Value>| {
        location.path.render(&mut |key, name| match value {
            _ if key.root != *item => value_of(key, name),
            Some(value) => dig(value, &key.steps, Engine::Puppet).map(Variable::from),
            None => Ok(Variable::NotKnown),
        })
    };
    items.iter().map(render).collect()
}

/// The items that `mapped_paths` takes from a variable, or `None` if it takes no such value. A hash
/// gives its entries as pairs, as Ruby's `map` does.
fn mapped_items(value: &Value) -> Option<Vec<Value>> {
    if let Some(items) = value.as_list() {
        return Some(items.to_vec());
    }
    if let Some(map) = value.as_map() {
        let pairs = map.iter().map(|(key, entry)| [key.to_value(entry.origin), entry.clone()]);
        return Some(pairs.map(Value::from_iter).collect());
    }
    Some(if value.as_str()?.is_empty() { Vec::new() } else { vec![value.clone()] })
}
