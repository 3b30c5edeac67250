//! The top files of the states, and the SLS names that they give one minion
//! (`BaseHighState.get_top` and `top_matches`).

use std::sync::Arc;

use super::requisite::is_unknown;
use super::tree::StateTree;
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::Cx;
use crate::python;
use crate::salt::MinionView;
use crate::salt::master::{Master, TopMerging};
use crate::salt::target::{MATCHERS, Nodegroups, Target, Verdict};
use crate::value::{Kind, OrderedMap, Origin, Text, Value};

/// A rendered top file.
#[derive(Default)]
pub struct TopFile {
    /// The names and globs of the further top files.
    includes: Vec<Text>,
    sections: Vec<Section>,
}

struct Section {
    environment: Text,
    entries: Vec<Arc<Entry>>,
}

/// A target with its list.
struct Entry {
    text: Text,
    at: Origin,
    /// The target, read by the matcher that the list names. It is `None` without such a name.
    named_matcher: Option<Arc<Target>>,
    target: Arc<Target>,
    names: Vec<Listed>,
}

/// An SLS name or glob in a top file.
#[derive(Clone)]
pub struct Listed {
    pub name: Text,
    /// The environment, where the list names one: `- dev: webserver`.
    environment: Option<Text>,
    pub at: Origin,
}

/// The names that one minion gets from each environment, in order.
pub type Matches = OrderedMap<Text, Vec<Listed>>;

type Sections = OrderedMap<Text, OrderedMap<Text, Arc<Entry>>>;

/// The top files of each environment, in the order of reading.
type TopFiles = OrderedMap<Text, Vec<Arc<TopFile>>>;

impl TopFile {
    pub fn read(document: &Value, nodegroups: &Nodegroups) -> Result<Arc<Self>> {
        let mut file = Self::default();
        for (name, body) in entries_of(document, "a top file")? {
            if name == "include" {
                file.includes = body.children().filter_map(Value::as_str).map(Text::from).collect();
                continue;
            }
            let mut entries = Vec::new();
            for (target, list) in entries_of(body, &format!("the section {name}"))? {
                entries.push(Arc::new(Entry::read(target, list, nodegroups)?));
            }
            file.sections.push(Section { environment: name, entries });
        }
        Ok(Arc::new(file))
    }
}

/// The entries of a dictionary. That it is unknown is a gap already, so it then has none.
fn entries_of<'a>(value: &'a Value, what: &str) -> Result<Vec<(Text, &'a Value)>> {
    match &value.kind {
        Kind::Map(map) => {
            Ok(map.iter().map(|(key, it)| (key.text().as_ref().into(), it)).collect())
        }
        Kind::Unknown(_) => Ok(Vec::new()),
        _ => {
            let message = format!("{what} is a dictionary, not {}", value.type_name());
            Err(Diagnostic::at(value.origin, message))
        }
    }
}

impl Entry {
    fn read(text: Text, list: &Value, nodegroups: &Nodegroups) -> Result<Self> {
        if list.as_list().is_none() && !is_unknown(list) {
            let message = format!("the target {text} has {}, not a list", list.type_name());
            return Err(Diagnostic::at(list.origin, message));
        }
        let mut matcher = None;
        let mut names = Vec::new();
        for item in list.children() {
            if item.get("subfilter").is_some() || matches!(item.kind, Kind::Secret(_)) {
                let message = "a subfilter or a secret in a top file's list is not followed";
                return Err(Diagnostic::at(item.origin, message).cannot_know());
            }
            matcher = item.get("match").map(python::text).or(matcher);
            let (environment, name) = match item.as_map().and_then(|entries| entries.last()) {
                Some((environment, name)) => (Some(environment.text().as_ref().into()), name),
                None => (None, item),
            };
            let listed = |name: &str| Listed { name: name.into(), environment, at: item.origin };
            names.extend(name.as_str().map(listed));
        }
        let word = matcher.as_deref().unwrap_or("compound");
        let target = Target::of_matcher(word, &text, ":", nodegroups).ok_or_else(|| {
            Diagnostic::at(list.origin, format!("there is no matcher {word}"))
                .suggesting(word, MATCHERS.iter().copied())
        })?;
        let target = Arc::new(target);
        let named_matcher = matcher.map(|_| target.clone());
        Ok(Self { text, at: list.origin, named_matcher, target, names })
    }

    /// The entry that `merge_all` makes of this one and a later one with the same target.
    fn joined(&self, later: &Self) -> Self {
        let named_matcher = later.named_matcher.clone().or(self.named_matcher.clone());
        let names = self.names.iter().chain(&later.names);
        Self {
            text: self.text.clone(),
            at: self.at,
            target: named_matcher.clone().unwrap_or(self.target.clone()),
            named_matcher,
            names: names.filter(|listed| listed.environment.is_none()).cloned().collect(),
        }
    }
}

impl StateTree {
    /// The names that the top files give a minion. `cx` gains a gap wherever there may be more.
    pub(super) fn matches(&self, view: MinionView, cx: &mut Cx) -> Result<Matches> {
        let files = self.top_files(view, cx)?;
        let mut matches = Matches::default();
        for (environment, entries) in merged(&files, view.master) {
            for entry in entries.values() {
                if !is_match(view, entry, cx)? {
                    continue;
                }
                matches.entry(environment.clone()).or_default();
                for listed in &entry.names {
                    let own = listed.environment.as_ref();
                    // This also passes over `match: grain`.
                    if own.is_none_or(|name| self.environment(name).is_some()) {
                        let names = matches.entry(own.unwrap_or(&environment).clone()).or_default();
                        names.push(listed.clone());
                    }
                }
            }
        }
        Ok(matches)
    }

    fn top_files(&self, view: MinionView, cx: &mut Cx) -> Result<TopFiles> {
        let mut files = TopFiles::default();
        for environment in self.environments_with_tops(view.master) {
            let own = files.entry(environment.files.name.clone()).or_default();
            let Some(main) = environment.main_top(view.master) else { continue };
            let main = environment.render_top(main, view, cx)?;
            own.push(main.clone());
            let mut done = Vec::new();
            for name in main.includes.iter().flat_map(|name| environment.files.available(name)) {
                if !done.contains(&name)
                    && let Some(included) = environment.included_top(&name, view.master)
                {
                    own.push(environment.render_top(included, view, cx)?);
                    done.push(name);
                }
            }
        }
        Ok(files)
    }
}

fn is_match(view: MinionView, entry: &Entry, cx: &mut Cx) -> Result<bool> {
    match view.test(&entry.target) {
        Verdict::Yes => Ok(true),
        Verdict::No => Ok(false),
        Verdict::Undecided(doubt) => {
            cx.gap(doubt.gap(&format!("the target {} is left out", entry.text)).or_at(entry.at));
            Ok(false)
        }
        Verdict::Broken(cause) => Err(Diagnostic::at(entry.at, cause)),
    }
}

/// The sections that count, by `top_file_merging_strategy`.
fn merged(files: &TopFiles, master: &Master) -> Sections {
    let settings = &master.settings.states;
    let mut sections = Sections::default();
    let mut homes: Vec<_> = files.iter().collect();
    if settings.top_merging == TopMerging::Merge {
        homes.sort_by_key(|(home, _)| *home != "base");
    }
    for (home, own) in homes {
        let fallback = files.get(&settings.default_top).filter(|_| {
            settings.top_merging == TopMerging::Same && own.iter().all(|it| it.sections.is_empty())
        });
        for section in fallback.unwrap_or(own).iter().flat_map(|file| &file.sections) {
            let is_own = section.environment == *home;
            let counts = match settings.top_merging {
                TopMerging::Merge => home == "base" || is_own && !sections.contains_key(home),
                TopMerging::Same => is_own,
                TopMerging::MergeAll => true,
            };
            for entry in section.entries.iter().filter(|_| counts) {
                let entries = sections.entry(section.environment.clone()).or_default();
                let entry = match entries.get(&entry.text) {
                    Some(earlier) if settings.top_merging == TopMerging::MergeAll => {
                        Arc::new(earlier.joined(entry))
                    }
                    _ => entry.clone(),
                };
                entries.insert(entry.text.clone(), entry);
            }
        }
    }
    sections
}
