//! What the Why pane says about the row under the cursor.

use std::collections::HashMap;
use std::sync::Arc;

use indexmap::IndexMap;

pub use super::excerpt::Excerpt;
use super::excerpt::SecretMask;
use super::key_uses::KeyUses;
use super::load::LoadedProject;
use super::node_steps::NodeSteps;
use super::open_node::OpenNode;
use super::viewpoint::Viewpoint;
use crate::diagnostic::Diagnostic;
use crate::fleet::Cx;
use crate::format::write::text::some_of;
use crate::insight::explain::{Definition, Explanation, Outcome, Searched};
use crate::project::Snapshot;
use crate::tui::look::{Line, Role, values};
use crate::tui::state::Command;
use crate::value::trace::Note;
use crate::value::{KeyPath, Origin, Secrets, Source, Text, Value};

/// Later entries get no excerpt.
const MOST_EXCERPTS: usize = 64;
const MOST_SEARCHED_NAMED: usize = 12;
const WIDEST_VALUE: usize = 300;
/// Variables has room for an old value this short beside the new one.
const SHORT_VALUE: usize = 5;
/// The line of a definition has room for a template this short.
const SHORT_TEMPLATE: usize = 40;

/// What the Why pane is to explain about a row.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum Subject {
    #[default]
    Nothing,
    /// One key, on each of these nodes.
    Key { nodes: Vec<Text>, key: KeyPath },
    /// Some keys of one node, as a role or a step sees them.
    Seen {
        node: Text,
        viewpoint: Viewpoint,
        keys: Vec<SeenKey>,
        /// The reason for each part of the line that cannot be computed.
        unknowns: Vec<Text>,
        /// The line of a template that prints the keys.
        printed_by: Option<Origin>,
    },
    /// Words that need no lookup. Each place among them gets its excerpt.
    Remarks { title: String, remarks: Vec<Remark> },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SeenKey {
    pub path: KeyPath,
    /// The line that wins, where that is known already.
    pub winner: Option<Origin>,
}

/// A sentence for the Why pane, and the place that it speaks of.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Remark {
    /// The text hangs beside this, which may be empty.
    label: Line,
    text: Line,
    origin: Option<Origin>,
}

impl Remark {
    pub fn new(text: Line, origin: Option<Origin>) -> Self {
        Self::labelled(Line::default(), text, origin)
    }

    pub fn labelled(label: Line, text: Line, origin: Option<Origin>) -> Self {
        Self { label, text, origin }
    }

    /// A label of fixed width, so that the texts beside the labels line up.
    pub fn label(mark: &str, words: &str, role: Role) -> Line {
        Line::of(format!("{mark:<2} {words:<12}"), role)
    }
}

/// What the Why pane shows, before it is laid out for a width.
#[derive(Default)]
pub struct WhyContent {
    pub subject: Subject,
    pub title: Line,
    pub entries: Vec<WhyEntry>,
    /// The final value, where the subject is one key on one node.
    pub value: Option<Value>,
    /// The command that prints the same answer.
    pub command: Option<String>,
    /// For each group that sets the key, its definition that fares best.
    pub by_group: HashMap<Text, Definition>,
    pub secrets: Secrets,
}

/// One definition or remark, which may take several lines.
#[derive(Default)]
pub struct WhyEntry {
    pub mark: Line,
    /// The outcome and the value, if this is a definition. Definitions line up in columns.
    pub definition: Option<(Outcome, Value)>,
    pub origin: Option<Origin>,
    pub text: Line,
    /// What `Enter` does, if not to edit `origin`.
    pub command: Option<Command>,
    pub excerpt: Option<Excerpt>,
    /// It is much the same for every key, so where room is short, one line of it will do.
    pub is_minor: bool,
}

pub struct WhyRequest {
    pub subject: Subject,
    /// The files from which excerpts are taken.
    pub files: Snapshot,
    pub loaded: Option<Arc<LoadedProject>>,
    /// The open node, from which the excerpts learn what is secret.
    pub open_node: Option<Arc<OpenNode>>,
    pub node_steps: Option<Arc<NodeSteps>>,
    /// What reads the subject's key, once that is found.
    pub key_uses: Option<Arc<KeyUses>>,
    pub secrets: Secrets,
}

pub fn explain(request: &WhyRequest) -> WhyContent {
    let mut content = WhyContent {
        subject: request.subject.clone(),
        secrets: request.secrets,
        ..WhyContent::default()
    };
    let mut mask = SecretMask::new(request.secrets);
    if let Some(open_node) = &request.open_node {
        mask.learn(open_node.data.as_deref().ok(), &open_node.trace);
    }
    for scope in request.node_steps.iter().flat_map(|steps| &steps.scopes) {
        mask.learn_entries(&scope.values);
    }
    match (&request.subject, &request.loaded) {
        (Subject::Key { nodes, key }, Some(loaded)) => {
            content.explain_on_nodes(request, loaded, nodes, key, &mut mask);
        }
        (Subject::Seen { node, viewpoint, keys, unknowns, printed_by }, Some(loaded)) => {
            content.explain_seen(loaded, node, viewpoint, keys, &mut mask);
            for reason in unknowns {
                content.add_remark(Line::of("?", Role::Warning), Line::plain(reason), None);
            }
            if let Some(at) = printed_by {
                content.add_printer(loaded, *at, &mask);
            }
        }
        (Subject::Remarks { title, remarks }, _) => {
            content.title = Line::plain(title);
            for Remark { label, text, origin } in remarks {
                content.add_remark(label.clone(), text.clone(), *origin);
            }
        }
        (Subject::Key { .. } | Subject::Seen { .. }, None) | (Subject::Nothing, _) => {}
    }
    content.entries.extend(request.key_uses.as_ref().map(|uses| uses.entry()));
    for entry in content.entries.iter_mut().take(MOST_EXCERPTS) {
        entry.excerpt = entry.origin.and_then(|origin| mask.excerpt(&request.files, origin));
    }
    content
}

impl Subject {
    pub fn key(node: &Text, key: &KeyPath) -> Self {
        Self::Key { nodes: vec![node.clone()], key: key.clone() }
    }

    pub fn diagnostic(title: &str, diagnostic: &Diagnostic) -> Self {
        let mut remarks = vec![Remark::new(Line::plain(&diagnostic.message), diagnostic.origin)];
        let help = diagnostic.help.iter().flat_map(|help| help.lines());
        remarks.extend(help.map(|line| Remark::new(Line::muted(line), None)));
        Self::Remarks { title: title.to_owned(), remarks }
    }
}

impl WhyContent {
    fn explain_on_nodes(
        &mut self,
        request: &WhyRequest,
        loaded: &Arc<LoadedProject>,
        nodes: &[Text],
        key: &KeyPath,
        mask: &mut SecretMask,
    ) {
        for name in nodes {
            let is_this_node =
                |open: &&OpenNode| open.name == *name && Arc::ptr_eq(&open.loaded, loaded);
            let open = request.open_node.as_deref().filter(is_this_node);
            // Another node may have secrets in places where the open one has none.
            if open.is_none() {
                mask.learn_node(loaded, name);
            }
            if nodes.len() > 1 {
                self.add_remark(Line::default(), Line::of(name, Role::Strong), None);
            }
            let before = open.and_then(|open| key.find(open.before.as_deref()?));
            self.explain_key(loaded, name, key, before);
        }
        let [name] = nodes else {
            self.title =
                Line::plain("Why ").and(key.to_string(), Role::Strong).and(" differs", Role::Text);
            self.value = None;
            return;
        };
        let steps = request.node_steps.as_ref().filter(|steps| steps.name == *name);
        if let Some(views) = steps.and_then(|steps| steps.differences.get(key.root())) {
            self.add_other_views(key, views);
            self.entries.sort_by_key(|entry| entry.is_minor);
        }
    }

    pub(super) fn add_remark(&mut self, mark: Line, text: Line, origin: Option<Origin>) {
        self.entries.push(WhyEntry::remark(mark, text, origin));
    }

    /// Adds the entries for one key on one node. `before` is its value before the last save.
    pub(super) fn explain_key(
        &mut self,
        loaded: &LoadedProject,
        name: &Text,
        key: &KeyPath,
        before: Option<Value>,
    ) {
        let spelled = key.to_string();
        self.title = Line::plain("Why ").and(&spelled, Role::Strong);
        self.command = Some(loaded.project.command(&["explain", name, &spelled]));
        let ask = |node| Explanation::ask(loaded.fleet(), node, &spelled, &mut Cx::default());
        let explanation = match loaded.fleet().nodes().require(name).and_then(ask) {
            Ok(explanation) => explanation,
            Err(fault) => {
                self.add_remark(
                    Line::of("!", Role::Error),
                    Line::plain(&fault.message),
                    fault.origin,
                );
                return;
            }
        };
        let value = values::optional(explanation.value.as_ref(), self.secrets, 40);
        self.title = std::mem::take(&mut self.title).and(" is ", Role::Text).then(value);
        self.value.clone_from(&explanation.value);
        for definition in &explanation.sources {
            self.add_definition(definition);
        }
        if let Some(before) = before.filter(|before| Some(before) != self.value.as_ref()) {
            let was = values::value(&before, self.secrets, WIDEST_VALUE);
            if was.width() > SHORT_VALUE {
                self.add_remark(Line::of("*", Role::Changed), Line::muted("was ").then(was), None);
            }
        }
        self.add_notes(&explanation, name);
        // Beside another node, where a key was looked for matters only if it was not found.
        let is_alone = matches!(&self.subject, Subject::Key { nodes, .. } if nodes.len() == 1);
        if is_alone || self.value.is_none() {
            self.entries.extend(searched(&explanation.searched));
        }
    }

    fn add_definition(&mut self, definition: &Definition) {
        self.entries.push(WhyEntry::of_definition(definition));
        let Some(group) = definition.layer.node_group.clone() else { return };
        let best = self.by_group.entry(group).or_insert_with(|| definition.clone());
        if best.outcome == Outcome::Overridden && definition.outcome != Outcome::Overridden {
            *best = definition.clone();
        }
    }

    fn add_notes(&mut self, explanation: &Explanation, node: &Text) {
        // The line of a definition shows a short template whole already.
        let is_shown_already = |note: &Note| {
            let Note::Raw(raw) = note else { return false };
            raw.as_str().is_some_and(|text| text.len() <= SHORT_TEMPLATE)
                && explanation.sources.iter().any(|source| source.value == *raw)
        };
        let notes = explanation.notes.iter().filter(|note| !is_shown_already(note));
        let mut entries: Vec<_> =
            notes.filter_map(|note| WhyEntry::of_note(note, node, self.secrets)).collect();
        entries.sort_by_key(|entry| entry.is_minor);
        self.entries.extend(entries);
    }
}

impl WhyEntry {
    fn remark(mark: Line, text: Line, origin: Option<Origin>) -> Self {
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
                Self::remark(Line::muted("="), text, Some(raw.origin))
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
                    ..Self::remark(
                        Line::of("↪", Role::Accent),
                        text,
                        value.as_ref().map(|value| value.origin),
                    )
                }
            }
            Note::Remark { text, at } => Self::remark(Line::muted("•"), Line::plain(text), *at),
            Note::Assumed { text, at } => {
                let text = Line::of("assumed: ", Role::Warning).and(text, Role::Text);
                Self { is_minor: true, ..Self::remark(Line::of("?", Role::Warning), text, *at) }
            }
            Note::TookPart(_) => return None,
        })
    }
}

/// Where else the key was looked for, with one entry for each result. What could not be read comes
/// first, as it may hide the true winner.
fn searched(searched: &[Searched]) -> Vec<WhyEntry> {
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
        WhyEntry { is_minor: true, ..WhyEntry::remark(mark, text, None) }
    };
    by_result.into_iter().map(entry).collect()
}

/// The paths, with each folder named once: `hosts.ini, group_vars/{web.yml, eu.yml}`.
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
