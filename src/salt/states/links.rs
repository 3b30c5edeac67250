//! Which states each requisite names (`DependencyGraph.add_requisites`, `State.call_listen`).

use foldhash::HashMap;

use super::gather::GatheredFile;
use super::highstate::Faults;
use super::requisite::{Reference, Requisite};
use super::state::State;
use super::tree::StateTree;
use crate::diagnostic::Diagnostic;
use crate::format::glob::{Glob, has_wildcards};
use crate::salt::master::Version;
use crate::value::Origin;

/// How many links one minion's states may have. A few globs can link every state to every other.
const MAX_LINKS: usize = 2_000_000;

/// The modules of Salt and of its extensions that have a `mod_watch`.
const WATCHING_MODULES: [&str; 13] = [
    "at",
    "cmd",
    "docker_container",
    "docker_image",
    "etcd",
    "kernelpkg",
    "module",
    "mount",
    "pkg",
    "service",
    "supervisord",
    "test",
    "tomcat",
];

/// Says that the state `to` has a requisite on the state `from`.
#[derive(Clone, Copy)]
pub struct Link {
    pub from: usize,
    pub to: usize,
    pub kind: LinkKind,
    /// The line that declares it.
    pub at: Origin,
    /// A number that the links of one item of a requisite share, and no others.
    pub item: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LinkKind {
    Orders(Requisite),
    /// `listen`, which acts at the end of the run and so orders nothing.
    Listens,
}

/// Finds states by the names that requisites give them.
pub struct Finder<'a> {
    states: &'a [State],
    files: &'a [GatheredFile],
    version: Version,
    /// The states that have each id or name, in order.
    by_name: HashMap<&'a str, Vec<usize>>,
}

impl Link {
    /// Whether a change of `from` makes `to` act.
    pub fn reacts(&self) -> bool {
        match self.kind {
            LinkKind::Orders(requisite) => requisite.reacts(),
            LinkKind::Listens => true,
        }
    }

    /// The state that runs first, and the other. A `prereq` runs before the state that it names.
    pub fn in_run_order(&self) -> (usize, usize) {
        let is_prereq = self.kind == LinkKind::Orders(Requisite::Prereq);
        if is_prereq { (self.to, self.from) } else { (self.from, self.to) }
    }

    pub fn word(&self) -> &'static str {
        match self.kind {
            LinkKind::Orders(requisite) => requisite.word(),
            LinkKind::Listens => "listen",
        }
    }
}

impl<'a> Finder<'a> {
    pub fn new(states: &'a [State], files: &'a [GatheredFile], version: Version) -> Self {
        let mut by_name: HashMap<&str, Vec<usize>> = HashMap::default();
        for (index, state) in states.iter().enumerate() {
            let name = state.name_text().filter(|name| *name != state.id);
            for name in [state.id.as_str()].into_iter().chain(name) {
                by_name.entry(name).or_default().push(index);
            }
        }
        Self { states, files, version, by_name }
    }

    /// The links of all states, by the state that has the requisite and then as Salt takes them.
    pub fn links(&self, tree: &StateTree, faults: &mut Faults) -> Vec<Link> {
        let mut links = Vec::new();
        for (index, state) in self.states.iter().enumerate() {
            let first = links.len();
            for written in Requisite::ALL {
                let Some(list) = state.arguments.get(written.word()) else { continue };
                let is_watch = written != written.without_watching();
                let ignores =
                    is_watch && !tree.can_watch(state, &self.files[state.file].environment);
                let kind =
                    LinkKind::Orders(if ignores { written.without_watching() } else { written });
                for reference in list.exposed().children().filter_map(Reference::read) {
                    let item = links.len();
                    match self.named_by(&reference) {
                        Some(found) => links.extend(found.into_iter().map(|from| Link {
                            from,
                            to: index,
                            kind,
                            at: reference.at,
                            item,
                        })),
                        None => {
                            faults.unresolved.push(self.missing(state, written.word(), &reference));
                        }
                    }
                }
            }
            // A `watch` that has become a `require` is taken with the others of that kind.
            let place = |kind| Requisite::ALL.iter().position(|it| LinkKind::Orders(*it) == kind);
            links[first..].sort_by_key(|link: &Link| place(link.kind));
            self.add_listeners(index, &mut links, faults);
            if links.len() > MAX_LINKS {
                let message = format!("the requisites pass the limit of {MAX_LINKS} links");
                faults.errors.push(Diagnostic::at(state.at, message).cannot_know());
                return Vec::new();
            }
        }
        links
    }

    fn add_listeners(&self, index: usize, links: &mut Vec<Link>, faults: &mut Faults) {
        let state = &self.states[index];
        for word in ["listen", "listen_in"] {
            let Some(list) = state.arguments.get(word) else { continue };
            for reference in list.exposed().children().filter_map(Reference::read) {
                let found = self.exactly(reference.module, reference.name().unwrap_or_default());
                // Salt looks for the other end of `listen_in` only once there is a change.
                if found.is_empty() && reference.module.is_some() && word == "listen" {
                    faults.unresolved.push(self.missing(state, word, &reference));
                }
                let item = links.len();
                for other in found {
                    let (from, to) = if word == "listen" { (other, index) } else { (index, other) };
                    links.push(Link { from, to, kind: LinkKind::Listens, at: reference.at, item });
                }
            }
        }
    }

    /// The states that have this id or name, in this module if one is given.
    pub fn exactly(&self, module: Option<&str>, name: &str) -> Vec<usize> {
        let found = self.by_name.get(name).into_iter().flatten().copied();
        found.filter(|index| self.is_of(*index, module)).collect()
    }

    fn is_of(&self, index: usize, module: Option<&str>) -> bool {
        let module = module.and_then(|module| module.split('.').next());
        module.is_none_or(|module| module == "id" || self.states[index].module == module)
    }

    /// The states that a requisite names, or `None` if Salt refuses it for naming none.
    pub fn named_by(&self, reference: &Reference) -> Option<Vec<usize>> {
        let name = reference.name()?;
        if reference.module == Some("sls") {
            return self.in_files(name);
        }
        let found = if has_wildcards(name) {
            let glob = Glob::new(name);
            let fits = |index: &usize| {
                let state = &self.states[*index];
                self.is_of(*index, reference.module)
                    && (glob.matches(&state.id)
                        || state.name_text().is_some_and(|it| glob.matches(it)))
            };
            (0..self.states.len()).filter(fits).collect()
        } else {
            self.exactly(reference.module, name)
        };
        (!found.is_empty()).then_some(found)
    }

    /// The states of the files that a name or glob fits, and of those that they were the first to
    /// include.
    fn in_files(&self, name: &str) -> Option<Vec<usize>> {
        let glob = Glob::new(name);
        let mut is_inside = Vec::new();
        let mut is_handed_down = Vec::new();
        for file in self.files {
            let fits = glob.matches(&file.sls);
            let is_included = file.includer.is_some_and(|includer| is_handed_down[includer]);
            // In Salt 3007 a glob does not reach what its files include.
            let hands_down = fits && (self.version == Version::V3008 || file.sls == name);
            is_inside.push(fits || is_included);
            is_handed_down.push(hands_down || is_included);
        }
        let inside = |index: &usize| is_inside[self.states[*index].file];
        let found: Vec<usize> = (0..self.states.len()).filter(inside).collect();
        let may_be_empty = match self.version {
            Version::V3007 => is_inside.contains(&true),
            Version::V3008 => has_wildcards(name),
        };
        (may_be_empty || !found.is_empty()).then_some(found)
    }

    fn missing(&self, state: &State, word: &str, reference: &Reference) -> Diagnostic {
        let message = format!("{} has {word} on {reference}, which is no state", state.id);
        let fault = Diagnostic::at(reference.at, message);
        let Some(name) = reference.target.as_str() else { return fault };
        if reference.module == Some("sls") {
            return fault.with_help("the file must be included, and must have a state");
        }
        match self.exactly(None, name).first() {
            Some(other) => {
                fault.with_help(format!("did you mean {}: {name}?", self.states[*other].module))
            }
            None => fault.suggesting(name, self.states.iter().map(|state| state.id.as_str())),
        }
    }
}

impl StateTree {
    /// Whether a state's module does anything about `watch`. To any other, that is a `require`.
    fn can_watch(&self, state: &State, environment: &str) -> bool {
        let is_own_module = || {
            let path = format!("_states/{}.py", state.module);
            let file = self.environment(environment)?.files.file(&path).ok()?;
            Some(file.files.read_text(&file.path).ok()?.contains("mod_watch"))
        };
        WATCHING_MODULES.contains(&state.module.as_str()) || is_own_module() == Some(true)
    }
}
