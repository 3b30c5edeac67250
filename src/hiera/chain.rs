//! One layer as one node sees it: each path rendered, and what lies there.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use smallvec::SmallVec;

use super::Rules;
use super::config::{Backend, Form, Level, Location};
use super::data::DataFile;
use super::datadir::Directory;
use super::hierarchy::Hierarchy;
use super::key::{DottedKey, dig};
use super::near_miss;
use super::nodes::{Variable, variable_name};
use super::shape::{MAX_GLOB_LENGTH, Shape, Syntax};
use super::template::{OPEN, Template, open_variables, shown};
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::{Cx, Trial};
use crate::project::{Kind, Memo, Snapshot};
use crate::value::{Key, Source, Tag, Text, Value};

/// What nodes have found at the paths that they share.
pub type Spots = Memo<(Shape, Backend), Result<Found>>;
type Found = SmallVec<[Arc<Spot>; 1]>;

/// The levels without a personal path, by their address and the texts of their variables.
pub type Tiers = Memo<(usize, Texts), Result<Tier>>;
type Texts = SmallVec<[Text; 2]>;

/// Gives a variable by its key and its name.
pub type ValueOf<'a> = dyn FnMut(&DottedKey, &str) -> Result<Variable> + 'a;

/// A layer's levels, strongest first.
#[derive(Default)]
pub struct Chain<'a> {
    pub tiers: Vec<Cow<'a, Tier>>,
}

#[derive(Clone)]
pub struct Tier {
    pub level: Arc<Level>,
    pub stops: Vec<Stop>,
    /// The configured directory, and where it was taken to be.
    pub guess: Option<(String, String)>,
}

#[derive(Clone)]
pub struct Stop {
    /// Indexes the level's locations.
    pub location: usize,
    pub spot: Arc<Spot>,
}

pub struct Spot {
    /// As it is shown: with `%{name}` for an open variable.
    pub path: PathBuf,
    pub state: State,
    /// Other nodes meet this very spot, so what is worked out from it is worth keeping.
    pub is_shared: bool,
}

pub enum State {
    /// It is read on first use.
    File(OnceLock<Result<Arc<DataFile>>>),
    /// With a file beside it whose name is nearly the same.
    Missing(Option<PathBuf>),
    /// It needs variables that are not known.
    Open(Candidates),
    /// What it would give cannot be had here: in a word, and as a gap.
    Unavailable(&'static str, Diagnostic),
}

/// The files that a path with open variables could be.
pub struct Candidates {
    pub variables: Vec<String>,
    pub keys: foldhash::HashSet<Key>,
    pub lookup_options: Vec<Value>,
    /// One of them cannot be read, so it may hold anything.
    pub is_opaque: bool,
}

impl Chain<'_> {
    pub fn stops(&self) -> impl DoubleEndedIterator<Item = (&Tier, &Stop)> {
        self.tiers.iter().flat_map(|tier| tier.stops.iter().map(move |stop| (&**tier, stop)))
    }

    /// A warning for each file that no path leads to, and that has nearly the name of a missing one.
    pub fn near_misses(&self) -> impl Iterator<Item = Diagnostic> {
        self.stops().filter_map(|(_, stop)| {
            let State::Missing(Some(other)) = &stop.spot.state else { return None };
            if self.stops().any(|(_, stop)| stop.spot.path == *other) {
                return None;
            }
            let message =
                format!("Hiera does not read this file, since it looks for {}", stop.spot.source());
            Some(
                Diagnostic::at(Source::file(&other.to_string_lossy()).whole(), message)
                    .with_help("rename it"),
            )
        })
    }

    /// Puts the trial definition into its file, if this chain has that.
    pub fn try_out(&mut self, trial: &Trial, files: &Snapshot, cx: &Cx) -> Result<()> {
        let wanted = PathBuf::from(trial.file.name().as_str());
        let is_meant = |stop: &Stop| stop.spot.path == wanted && stop.spot.could_be_written();
        for tier in
            self.tiers.iter_mut().filter(|tier| tier.stops.iter().any(is_meant)).map(Cow::to_mut)
        {
            for stop in tier.stops.iter_mut().filter(|stop| is_meant(stop)) {
                let own = stop.spot.file(&tier.level, files)?;
                let data =
                    cx.tried(trial.file, own.map(|file| file.data.clone())).unwrap_or_default();
                let file = DataFile::new(
                    trial.file,
                    data,
                    own.and_then(|file| file.lookup_options.clone()),
                );
                let state = State::File(OnceLock::from(Ok(Arc::new(file))));
                stop.spot = Arc::new(Spot { path: wanted.clone(), state, is_shared: false });
            }
        }
        Ok(())
    }
}

impl Tier {
    pub fn location(&self, stop: &Stop) -> Option<&Location> {
        self.level.locations.get(stop.location)
    }

    /// As `explain` names the stop's layer.
    pub fn name(&self, stop: &Stop) -> &Text {
        self.location(stop).map_or(&self.level.name, |location| &location.name)
    }
}

impl Spot {
    /// `None` if there is no file.
    pub fn file(&self, level: &Level, files: &Snapshot) -> Result<Option<&Arc<DataFile>>> {
        let State::File(slot) = &self.state else { return Ok(None) };
        if let Some(refusal) = &level.refusal {
            return Err(refusal.clone());
        }
        let read =
            slot.get_or_init(|| DataFile::read(files, &self.path, &level.backend, level.rules));
        read.as_ref().map(Some).map_err(Diagnostic::clone)
    }

    pub fn could_be_written(&self) -> bool {
        matches!(self.state, State::File(_) | State::Missing(_))
    }

    pub fn source(&self) -> Source {
        Source::file(&self.path.to_string_lossy())
    }

    /// Why it gives nothing, as `explain` prints that.
    pub fn obstacle(&self) -> Option<String> {
        match &self.state {
            State::File(_) | State::Missing(_) => None,
            State::Open(candidates) => Some(super::nodes::needs(&candidates.variables.join(", "))),
            State::Unavailable(word, _) => Some((*word).to_owned()),
        }
    }
}

impl Candidates {
    pub fn may_have(&self, key: &str) -> bool {
        self.is_opaque || self.keys.contains(&Key::from(key))
    }
}

impl Hierarchy {
    pub fn chain(&self, levels: &[Arc<Level>], value_of: &mut ValueOf) -> Result<Chain<'_>> {
        let mut tiers = Vec::with_capacity(levels.len());
        for level in levels {
            let key = shared_texts(level, value_of).map(|texts| (Arc::as_ptr(level).addr(), texts));
            let mut render = || self.tier(level, value_of);
            tiers.push(match key {
                Some(key) => Cow::Borrowed(
                    self.tiers.find_or_make(&key, render).as_ref().map_err(Diagnostic::clone)?,
                ),
                None => Cow::Owned(render()?),
            });
        }
        Ok(Chain { tiers })
    }

    fn tier(&self, level: &Arc<Level>, mut value_of: &mut ValueOf) -> Result<Tier> {
        let mut tier = Tier {
            level: level.clone(),
            stops: Vec::with_capacity(level.locations.len()),
            guess: None,
        };
        let unavailable = |mut tier: Tier, name: &str, word, gap| {
            let spot =
                Spot { path: name.into(), state: State::Unavailable(word, gap), is_shared: false };
            tier.stops.push(Stop { location: usize::MAX, spot: spot.into() });
            Ok(tier)
        };
        if let Backend::Custom(name) = &level.backend {
            return unavailable(tier, name, "not run", not_run(level));
        }
        let configured = level.datadir.render(&mut value_of)?;
        let directory = match self.directory(level, &configured, value_of) {
            Directory::Here(directory) => directory,
            Directory::Guessed(directory) => {
                tier.guess = Some((shown(&configured), shown(&directory)));
                directory
            }
            Directory::Absent => {
                return unavailable(
                    tier,
                    &shown(&configured),
                    "not here",
                    not_here(level, &configured),
                );
            }
        };
        for (index, location) in level.locations.iter().enumerate() {
            for path in rendered_paths(level, location, value_of)? {
                if level.rules == Rules::Hiera3 && path.split('/').any(str::is_empty) {
                    continue;
                }
                let key = (level.shape(directory.clone(), path), level.backend.clone());
                let find = || self.find(&key.0, level, location);
                let spots =
                    if location.is_personal { find() } else { self.spots.get_or_make(&key, find) }?;
                tier.stops.extend(spots.into_iter().map(|spot| Stop { location: index, spot }));
            }
        }
        Ok(tier)
    }

    fn find(&self, shape: &Shape, level: &Level, location: &Location) -> Result<Found> {
        let spot = |path, state| Arc::new(Spot { path, state, is_shared: !location.is_personal });
        let at = |path: PathBuf| {
            let spares_listing = location.is_personal && self.is_for_few_nodes;
            let kind =
                if spares_listing { self.files.probe(&path) } else { self.files.kind(&path) };
            let state = match kind {
                Kind::Missing if spares_listing => {
                    State::Missing(near_miss::by_ending(&path, &self.files))
                }
                Kind::Missing => State::Missing(self.near_misses.beside(&path, &self.files)),
                Kind::Dangling => State::Unavailable("dangling link", self.dangling(&path)),
                _ => match self.files.require_not_left_out(&path) {
                    Ok(()) => State::File(OnceLock::new()),
                    Err(gap) => State::Unavailable("left out", gap),
                },
            };
            spot(path, state)
        };
        let joined = shape.joined();
        if let Some(submodule) =
            self.absent_submodules.iter().find(|it| self.files.relative(&joined).starts_with(it))
        {
            let source = self.files.source(submodule);
            let gap =
                Diagnostic::new(format!("{source} is a git submodule that is not checked out"));
            let gap = gap.with_help("`git submodule update --init` fetches it").lacking(source);
            return Ok([spot(
                self.files.relative(shown(&joined)),
                State::Unavailable("not checked out", gap),
            )]
            .into());
        }
        if !joined.contains(OPEN) && shape.syntax == Syntax::Path {
            return Ok([at(self.files.relative(joined))].into());
        }
        let shown_path = self.files.relative(shown(&joined));
        let found = shape.files(&self.files).map_err(|_| {
            let message = format!(
                "this path is longer than {MAX_GLOB_LENGTH} bytes, or fits too many names to try"
            );
            Diagnostic::at(location.path.origin, message).cannot_know()
        })?;
        if !joined.contains(OPEN) {
            return Ok(found.into_iter().map(|found| at(found.path)).collect());
        }
        let list = match &level.form {
            Form::Mapped { list, .. } => variable_name(list),
            _ => String::new(),
        };
        let names =
            open_variables(&joined).map(|name| if level.is_item(name) { &list } else { name });
        let variables =
            names.map(str::to_owned).collect::<indexmap::IndexSet<_>>().into_iter().collect();
        let (keys, lookup_options) = Default::default();
        let mut candidates = Candidates { variables, keys, lookup_options, is_opaque: false };
        for found in found.into_iter().filter(|found| !self.is_coincidence(location, &found.path)) {
            match DataFile::read(&self.files, &found.path, &level.backend, level.rules) {
                Ok(file) => {
                    candidates.keys.extend(file.data.keys().cloned());
                    candidates.lookup_options.extend(file.lookup_options.clone());
                }
                Err(_) => candidates.is_opaque = true,
            }
        }
        Ok([spot(shown_path, State::Open(candidates))].into())
    }

    fn dangling(&self, path: &Path) -> Diagnostic {
        let source = self.files.source(path);
        Diagnostic::at(
            source.whole(),
            "this link leads nowhere, so a weaker level may be winning in its stead",
        )
        .lacking(source)
    }
}

pub fn not_run(level: &Level) -> Diagnostic {
    let name = level.backend.name();
    Diagnostic::at(level.origin, format!("the backend {name} is Ruby that whowins does not run"))
        .lacking(Source::named(name))
}

pub fn not_here(level: &Level, configured: &str) -> Diagnostic {
    let configured = shown(configured);
    Diagnostic::at(level.datadir.origin, format!("the data directory {configured} is not here"))
        .with_help(format!("--map {configured}=DIR says where it is"))
        .lacking(Source::named(&configured))
}

/// All that the level's paths depend on, where that is some plain texts that many nodes have.
fn shared_texts(level: &Level, value_of: &mut ValueOf) -> Option<Texts> {
    let is_unusual =
        matches!(level.form, Form::Mapped { .. }) || matches!(level.backend, Backend::Custom(_));
    if is_unusual || level.locations.iter().any(|location| location.is_personal) {
        return None;
    }
    let mut texts = Texts::new();
    for (key, name) in level.templates().flat_map(Template::keyed_variables) {
        texts.push(match value_of(key, name).ok()? {
            Variable::Set(Value {
                kind: crate::value::Kind::Str(text), tag: Tag::None, ..
            }) => text,
            Variable::Unset => Text::new(),
            _ => return None,
        });
    }
    Some(texts)
}

/// One path, or with `mapped_paths` one for each item.
fn rendered_paths(
    level: &Level,
    location: &Location,
    mut value_of: &mut ValueOf,
) -> Result<Vec<String>> {
    let Form::Mapped { list, item } = &level.form else {
        return Ok(vec![location.path.render(&mut value_of)?]);
    };
    let name = variable_name(list);
    let items =
        match value_of(list, &name).map_err(|error| Diagnostic::at(level.origin, error.message))? {
            Variable::Unset => Vec::new(),
            Variable::NotKnown => vec![None],
            Variable::Set(value) => match (value.as_list(), value.as_map(), value.as_str()) {
                (Some(items), ..) => items.iter().cloned().map(Some).collect(),
                (_, Some(map), _) => map
                    .iter()
                    .map(|(key, entry)| {
                        Some([key.to_value(entry.origin), entry.clone()].into_iter().collect())
                    })
                    .collect(),
                (.., Some("")) => Vec::new(),
                (.., Some(_)) => vec![Some(value)],
                _ => {
                    let message = format!(
                        "mapped_paths takes a list or a string, and {name} is {}",
                        value.type_name()
                    );
                    return Err(Diagnostic::at(level.origin, message));
                }
            },
        };
    let render = |value: &Option<Value>| {
        location.path.render(&mut |key, name| match value {
            _ if key.root != *item => value_of(key, name),
            Some(value) => dig(value, &key.steps, Rules::Puppet).map(Variable::from),
            None => Ok(Variable::NotKnown),
        })
    };
    items.iter().map(render).collect()
}
