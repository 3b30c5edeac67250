//! What the Why pane says about the row under the cursor.

use std::collections::HashMap;
use std::sync::Arc;

use indexmap::IndexMap;

use super::excerpt::Censor;
pub use super::excerpt::Excerpt;
use super::inspect::Inspection;
use super::load::Loaded;
use crate::diagnostic::Diagnostic;
use crate::fleet::Cx;
use crate::format::write::text::some_of;
use crate::insight::explain::{Definition, Explanation, Outcome, Searched};
use crate::project::Snapshot;
use crate::tui::look::{Line, Role, values};
use crate::tui::state::Command;
use crate::value::trace::Note;
use crate::value::{KeyPath, Origin, Secrets, Source, Text, Value};

const MOST_EXCERPTS: usize = 64;
const MOST_SEARCHED_NAMED: usize = 12;
const WIDEST_VALUE: usize = 300;
/// Variables has room for an old value this short beside the new one.
const SHORT_VALUE: usize = 5;
const SHORT_TEMPLATE: usize = 40;

/// The question that a row stands for.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum About {
    #[default]
    Nothing,
    /// One key, on each of these nodes.
    Key { nodes: Vec<Text>, key: KeyPath },
    /// Words that need no lookup. Each place among them gets its excerpt.
    Notes { title: String, notes: Vec<(Line, Option<Origin>)> },
    /// Like `Notes`, each with a label that its text hangs beside.
    Labelled { title: String, notes: Vec<(Line, Line, Option<Origin>)> },
}

#[derive(Default)]
pub struct Detail {
    pub subject: About,
    pub title: Line,
    pub entries: Vec<Entry>,
    pub value: Option<Value>,
    /// The command that prints the same answer.
    pub command: Option<String>,
    /// For each group that sets the key, its definition that fares best.
    pub by_group: HashMap<Text, Definition>,
    pub secrets: Secrets,
}

#[derive(Default)]
pub struct Entry {
    pub mark: Line,
    /// Definitions line up in columns: value, place, text.
    pub definition: Option<(Outcome, Value)>,
    pub origin: Option<Origin>,
    pub text: Line,
    /// What `Enter` does, if not to edit `origin`.
    pub command: Option<Command>,
    pub excerpt: Option<Excerpt>,
    /// Much the same for every key: where room is short, one line of it will do.
    pub is_lesser: bool,
}

pub struct Request {
    pub subject: About,
    pub files: Snapshot,
    pub loaded: Option<Arc<Loaded>>,
    /// The open node, from which the excerpts learn what is secret.
    pub inspection: Option<Arc<Inspection>>,
    pub secrets: Secrets,
}

pub fn detail(request: &Request) -> Detail {
    let mut detail =
        Detail { subject: request.subject.clone(), secrets: request.secrets, ..Detail::default() };
    let mut censor = Censor::new(request.secrets);
    if let Some(inspection) = &request.inspection {
        censor.learn(inspection.data.as_deref().ok(), &inspection.trace);
    }
    match (&request.subject, &request.loaded) {
        (About::Key { nodes, key }, Some(loaded)) => {
            for name in nodes {
                let is_open = request
                    .inspection
                    .as_ref()
                    .is_some_and(|open| open.name == *name && Arc::ptr_eq(&open.loaded, loaded));
                if let Some(node) = loaded.fleet().nodes().id(name).filter(|_| !is_open) {
                    let (data, trace) = Cx::default().traced(|cx| loaded.fleet().resolve(node, cx));
                    censor.learn(data.as_deref().ok(), &trace);
                }
                detail.entries.extend(
                    (nodes.len() > 1)
                        .then(|| Entry::said(Line::default(), Line::of(name, Role::Strong), None)),
                );
                let before = request
                    .inspection
                    .as_ref()
                    .filter(|_| is_open)
                    .and_then(|open| open.before.as_deref());
                detail.explain(loaded, name, key, before.and_then(|before| key.find(before)));
            }
            match nodes.as_slice() {
                [_] => {}
                _ => {
                    (detail.title, detail.value) = (
                        Line::plain("Why ")
                            .and(key.to_string(), Role::Strong)
                            .and(" differs", Role::Text),
                        None,
                    )
                }
            }
        }
        (About::Labelled { title, notes }, _) => {
            detail.title = Line::plain(title);
            detail.entries.extend(
                notes
                    .iter()
                    .map(|(label, text, origin)| Entry::said(label.clone(), text.clone(), *origin)),
            );
        }
        (About::Notes { title, notes }, _) => {
            detail.title = Line::plain(title);
            detail.entries.extend(
                notes
                    .iter()
                    .map(|(text, origin)| Entry::said(Line::default(), text.clone(), *origin)),
            );
        }
        _ => {}
    }
    for entry in detail.entries.iter_mut().take(MOST_EXCERPTS) {
        entry.excerpt = entry.origin.and_then(|origin| censor.excerpt(&request.files, origin));
    }
    detail
}

impl About {
    pub fn key(node: &Text, key: &KeyPath) -> Self {
        Self::Key { nodes: vec![node.clone()], key: key.clone() }
    }

    pub fn diagnostic(title: &str, diagnostic: &Diagnostic) -> Self {
        let help = diagnostic
            .help
            .iter()
            .flat_map(|help| help.lines())
            .map(|line| (Line::muted(line), None));
        let notes = [(Line::plain(&diagnostic.message), diagnostic.origin)]
            .into_iter()
            .chain(help)
            .collect();
        Self::Notes { title: title.to_owned(), notes }
    }
}

impl Detail {
    fn explain(&mut self, loaded: &Loaded, name: &Text, key: &KeyPath, before: Option<Value>) {
        let spelled = key.to_string();
        self.title = Line::plain("Why ").and(&spelled, Role::Strong);
        self.command = Some(loaded.project.command(&["explain", name, &spelled]));
        let ask = |node| Explanation::ask(loaded.fleet(), node, &spelled, &mut Cx::default());
        let mut explanation = match loaded.fleet().nodes().require(name).and_then(ask) {
            Ok(explanation) => explanation,
            Err(fault) => {
                return self.entries.push(Entry::said(
                    Line::of("!", Role::Error),
                    Line::plain(&fault.message),
                    fault.origin,
                ));
            }
        };
        let value = values::optional(explanation.value.as_ref(), self.secrets, 40);
        self.title = std::mem::take(&mut self.title).and(" is ", Role::Text).then(value);
        self.value = explanation.value;
        // The line of a definition shows a short template whole already.
        let is_defined =
            |raw: &Value| explanation.sources.iter().any(|source| source.value == *raw);
        let is_short = |raw: &Value| raw.as_str().is_some_and(|text| text.len() <= SHORT_TEMPLATE);
        explanation
            .notes
            .retain(|note| !matches!(note, Note::Raw(raw) if is_defined(raw) && is_short(raw)));
        for source in explanation.sources {
            self.entries.push(Entry::of_definition(&source));
            let Some(node_group) = source.layer.node_group.clone() else { continue };
            let best = self.by_group.entry(node_group).or_insert_with(|| source.clone());
            if best.outcome == Outcome::Overridden && source.outcome != Outcome::Overridden {
                *best = source;
            }
        }
        let secrets = self.secrets;
        let was = before.filter(|before| Some(before) != self.value.as_ref());
        let was = was
            .map(|was| values::value(&was, secrets, WIDEST_VALUE))
            .filter(|was| was.width() > SHORT_VALUE);
        self.entries.extend(was.map(|was| {
            Entry::said(Line::of("*", Role::Changed), Line::muted("was ").then(was), None)
        }));
        let mut notes: Vec<_> = explanation
            .notes
            .iter()
            .filter_map(|note| Entry::of_note(note, name, secrets))
            .collect();
        notes.sort_by_key(|note| note.is_lesser);
        self.entries.extend(notes);
        // Beside another node, where a key was looked for matters only if it was not found.
        let is_alone = matches!(&self.subject, About::Key { nodes, .. } if nodes.len() == 1);
        self.entries.extend(
            searched(&explanation.searched)
                .into_iter()
                .filter(|_| is_alone || self.value.is_none()),
        );
    }
}

impl Entry {
    fn said(mark: Line, text: Line, origin: Option<Origin>) -> Self {
        Self {
            mark,
            text,
            origin: origin.filter(|origin| origin.source != Source::BUILT_IN),
            ..Self::default()
        }
    }

    fn of_definition(source: &Definition) -> Self {
        let text = match &source.why {
            Some(why) => Line::plain(why),
            None => Line::of(source.outcome.word(), values::role_of(source.outcome)),
        };
        let definition = Some((source.outcome, source.value.clone()));
        Self {
            mark: values::mark(source.outcome),
            definition,
            origin: Some(source.value.origin),
            text,
            ..Self::default()
        }
    }

    fn of_note(note: &Note, node: &Text, secrets: Secrets) -> Option<Self> {
        Some(match note {
            Note::Raw(raw) => {
                let text =
                    Line::muted("written as ").then(values::value(raw, secrets, WIDEST_VALUE));
                Self::said(Line::muted("="), text, Some(raw.origin))
            }
            Note::Used { name, value, key } => {
                let shown = values::optional(value.as_ref(), secrets, WIDEST_VALUE / 4);
                let text = Line::muted("uses ")
                    .and(name, Role::Strong)
                    .and(" = ", Role::Muted)
                    .then(shown);
                let command = key.as_ref().map(|key| Command::Explore {
                    node: node.clone(),
                    key: Some(KeyPath::parse(key)),
                });
                Self {
                    command,
                    ..Self::said(
                        Line::of("↪", Role::Accent),
                        text,
                        value.as_ref().map(|value| value.origin),
                    )
                }
            }
            Note::Remark { text, at } => Self::said(Line::muted("•"), Line::plain(text), *at),
            Note::Assumed { text, at } => {
                let text = Line::of("assumed: ", Role::Warning).and(text, Role::Text);
                Self { is_lesser: true, ..Self::said(Line::of("?", Role::Warning), text, *at) }
            }
            Note::TookPart(_) => return None,
        })
    }
}

/// One entry for each result. What could not be read comes first, as it may hide the true winner.
fn searched(searched: &[Searched]) -> Vec<Entry> {
    let mut by_result: IndexMap<&str, Vec<Text>> = IndexMap::new();
    for place in searched {
        by_result.entry(&place.result).or_default().push(place.source.name());
    }
    let order =
        |result: &str| ["no such key", "no such file"].iter().position(|known| *known == result);
    by_result.sort_by_key(|result, _| order(result));
    let entry = |(result, places): (&str, Vec<Text>)| {
        let places = by_folder(&places);
        let (mark, text) = match order(result) {
            None => (
                Line::of("?", Role::Warning),
                Line::plain(format!("{result}: ")).and(places, Role::Muted),
            ),
            Some(0) => (Line::muted("·"), Line::muted(format!("not set in {places}"))),
            Some(_) => (Line::muted("·"), Line::muted(format!("no such file: {places}"))),
        };
        Entry { is_lesser: true, ..Entry::said(mark, text, None) }
    };
    by_result.into_iter().map(entry).collect()
}

/// `hosts.ini, group_vars/{web.yml, eu.yml}`
fn by_folder(paths: &[Text]) -> String {
    let mut folders: IndexMap<&str, Vec<&str>> = IndexMap::new();
    for path in paths {
        let (folder, name) = path.split_at(path.rfind('/').map_or(0, |at| at + 1));
        folders.entry(folder).or_default().push(name);
    }
    let spell =
        |(folder, names): (&&str, &Vec<&str>)| match some_of(names.iter(), MOST_SEARCHED_NAMED) {
            listed if names.len() == 1 || folder.is_empty() => format!("{folder}{listed}"),
            listed => format!("{folder}{{{listed}}}"),
        };
    some_of(folders.iter().map(spell), MOST_SEARCHED_NAMED)
}
