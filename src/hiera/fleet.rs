//! An opened Hiera project.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use super::Rules;
use super::hierarchy::Hierarchy;
use super::key::DottedKey;
use super::lookup::{Run, Scope, Tables};
use super::merge::{Deep, Merge};
use super::nodes::{ENVIRONMENT, Node, Roster, Variable, names_a_node, variable_name};
use super::pattern::{self, Pattern, Test, Verdict};
use super::taken::{Alternative, TakenMerges};
use super::variables::MainManifest;
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::{
    Cx, DataVariant, Fleet, Graph, Lookup, NodeGroup, NodeId, Nodes, Options, PatternError, Place,
    Reach, Selection, Setting, SourceStatus, Term, UnlistedFile,
};
use crate::outside::Outside;
use crate::parallel::{self, ParallelIterator};
use crate::project::{Memo, Snapshot};
use crate::ruby;
use crate::value::trace::Note;
use crate::value::{KeyPath, NodeData, Source, Text};

pub struct HieraFleet {
    pub(super) hierarchy: Hierarchy,
    pub(super) roster: Roster,
    pub(super) options: Options,
    /// `--merge`
    pub(super) merge: Option<Merge>,
    pub(super) tables: Tables,
    pub(super) alternatives: Vec<Alternative>,
    pub(super) main_manifest: Option<Arc<dyn MainManifest>>,
    /// A version 3 configuration as Puppet reads it when it compiles: as its global layer.
    pub(super) as_global: OnceLock<Result<(Hierarchy, Tables)>>,
    /// The configurations that could be chosen.
    pub(super) configs: OnceLock<Vec<PathBuf>>,
    /// A variable of every node, kept so that the next keystroke in a pattern reads no file.
    columns: Memo<DottedKey, Arc<Column>>,
}

struct Column {
    values: Vec<Variable>,
    /// Facts that could not be read.
    faults: Vec<Diagnostic>,
}

impl HieraFleet {
    pub fn open(
        files: &Snapshot,
        options: &Options,
        outside: &Outside,
        cx: &mut Cx,
    ) -> Result<Self> {
        let merge = chosen_merge(options)?;
        let hierarchy = Hierarchy::open(files, options, cx)?;
        let roster = Roster::open(&hierarchy, options, outside, cx)?;
        Ok(Self {
            hierarchy,
            roster,
            options: options.clone(),
            merge,
            tables: Tables::new(TakenMerges::default()),
            alternatives: Vec::new(),
            main_manifest: None,
            as_global: OnceLock::new(),
            configs: OnceLock::new(),
            columns: Memo::default(),
        })
    }

    /// The node's facts, trusted data and environment.
    pub fn node(&self, node: NodeId) -> Result<Node> {
        self.roster.node(node)
    }

    pub(super) fn run<'a>(&'a self, id: NodeId, node: &'a Node, cx: &'a mut Cx) -> Result<Run<'a>> {
        if let Some(trace) = cx.trace() {
            self.assumptions(id, node).into_iter().for_each(|note| trace.note_all(note));
        }
        Run::new(&self.hierarchy, &self.tables, Scope { fleet: self, node, variables: None }, cx)
    }

    /// The variables that choose the node's files, and that neither facts nor an option gave.
    fn assumptions(&self, id: NodeId, node: &Node) -> Vec<Note> {
        let is_only_named = self.roster.is_only_named(id);
        let assumed =
            self.hierarchy.variables().filter(|name| !names_a_node(name)).filter_map(|name| {
                let key = DottedKey::parse(&name, Rules::Puppet).ok()?;
                let Ok(Variable::Set(value)) = self.variable(node, &key, Rules::Puppet) else {
                    return None;
                };
                let source = value.origin.source;
                let basis = match source.name().as_str() {
                    _ if self.set_by_manifest(node, &key).is_some() => "by the main manifest",
                    _ if source == Source::BUILT_IN && name == ENVIRONMENT => "Puppet's default",
                    ".whowins.toml" => "by the project's settings",
                    _ if is_only_named && source.is_file() && !name.ends_with("domain") => {
                        "by a file's name"
                    }
                    _ => return None,
                };
                let text = format!(
                    "{name} is {}, {basis}",
                    if value.has_secret() { "sensitive".to_owned() } else { ruby::to_s(&value) }
                );
                Some(Note::Assumed { text, at: source.is_file().then_some(value.origin) })
            });
        assumed.collect()
    }

    fn column(&self, key: &DottedKey) -> Arc<Column> {
        self.columns.get_or_make(key, || {
            let ids: Vec<NodeId> = self.nodes().ids().collect();
            // A step into something that has no such entry is a missing fact here.
            let read = |id: &NodeId| {
                Ok(self.variable(&self.node(*id)?, key, Rules::Puppet).unwrap_or(Variable::Unset))
            };
            let read: Vec<Result<Variable>> = parallel::over(&ids).map(read).collect();
            let faults =
                read.iter().filter_map(|variable| variable.as_ref().err().cloned()).collect();
            let values =
                read.into_iter().map(|variable| variable.unwrap_or(Variable::NotKnown)).collect();
            Arc::new(Column { values, faults })
        })
    }

    fn verdicts(&self, test: &Test) -> Vec<Verdict> {
        let names = self.nodes().ids().map(|id| self.nodes().name(id));
        match test {
            Test::All => vec![Verdict::Yes; self.nodes().len()],
            Test::Glob(glob) => names.map(|name| glob.matches(name).into()).collect(),
            Test::Regex(regex) => names.map(|name| pattern::finds(regex, name)).collect(),
            Test::Fact(key, condition) => {
                self.column(key).values.iter().map(|value| condition.verdict(value)).collect()
            }
        }
    }

    fn report_undecided(&self, test: &Test, text: &str, cx: &mut Cx) {
        match test {
            Test::Fact(key, _) if self.column(key).faults.is_empty() => {
                let name = variable_name(key);
                let gap = Diagnostic::new(format!(
                    "{text} cannot be told for nodes whose {name} nobody supplied"
                ));
                cx.gap(
                    gap.with_help("--facts-dir, --puppetdb or --fact supplies it").cannot_know(),
                );
            }
            Test::Fact(key, _) => cx.gaps.extend(self.column(key).faults.iter().cloned()),
            _ => cx.gap(
                Diagnostic::new(format!("{text} backtracks beyond the limit on some names"))
                    .cannot_know(),
            ),
        }
    }
}

impl Fleet for HieraFleet {
    fn label(&self) -> String {
        self.hierarchy.configs().last().map(|config| config.source.to_string()).unwrap_or_default()
    }

    fn nodes(&self) -> &Nodes {
        &self.roster.nodes
    }

    fn select(
        &self,
        text: Option<&str>,
        cx: &mut Cx,
    ) -> std::result::Result<Selection, PatternError> {
        let Some(text) = text.filter(|text| !text.trim().is_empty()) else {
            return Ok(Selection { nodes: self.nodes().ids().collect(), ..Selection::default() });
        };
        let pattern = Pattern::parse(text)?;
        let verdicts: Vec<Vec<Verdict>> =
            pattern.tests.iter().map(|(test, _)| self.verdicts(test)).collect();
        let mut selection = Selection::default();
        for id in self.nodes().ids() {
            match pattern.verdict(&|test| verdicts[test][id.index()]) {
                Verdict::Yes => selection.nodes.push(id),
                Verdict::NotKnown => selection.undecided.push(id),
                Verdict::No => {}
            }
        }
        for ((test, span), verdicts) in pattern.tests.iter().zip(&verdicts) {
            let text = &text[span.clone()];
            if selection.undecided.iter().any(|id| verdicts[id.index()] == Verdict::NotKnown) {
                self.report_undecided(test, text, cx);
            }
            let count = verdicts.iter().filter(|verdict| **verdict == Verdict::Yes).count();
            let matches_nothing = verdicts.iter().all(|verdict| *verdict == Verdict::No);
            selection.terms.push(Term {
                text: text.to_owned(),
                name: span.clone(),
                count,
                matches_nothing,
            });
        }
        Ok(selection)
    }

    fn pattern_example(&self) -> String {
        let last = self.nodes().ids().next_back().map_or("web", |id| self.nodes().name(id));
        let stem: String = last.chars().take_while(|letter| letter.is_alphabetic()).collect();
        let test =
            self.pattern_words().into_iter().nth(1).unwrap_or_else(|| "os.family=Debian".into());
        format!("{stem}* and not {test}")
    }

    fn pattern_words(&self) -> Vec<Text> {
        let suggested = self.hierarchy.suggested_values().iter();
        let tests = suggested.flat_map(|(name, values)| {
            values.iter().map(move |value| format!("{name}={}", pattern::spelled(value)))
        });
        ["all".into()].into_iter().chain(tests.map(Text::from)).collect()
    }

    fn graph(&self, cx: &mut Cx) -> Graph {
        self.levels_and_files(cx)
    }

    fn groups_of_node(&self, node: NodeId, cx: &mut Cx) -> Vec<NodeGroup> {
        self.node_groups_of(node).map_err(|error| cx.gap(error)).unwrap_or_default()
    }

    fn data(&self, id: NodeId, cx: &mut Cx) -> Result<NodeData> {
        let node = self.node(id)?;
        let mut run = self.run(id, &node, cx)?;
        let data = run.all(self.merge.as_ref())?;
        run.trace_layers(None);
        Ok(data)
    }

    fn lookup(&self, id: NodeId, text: &str, cx: &mut Cx) -> Result<Lookup> {
        let node = self.node(id)?;
        let mut run = self.run(id, &node, cx)?;
        let merge = |key: &DottedKey| self.merge.as_ref().or(self.tables.taken.of(&key.root));
        let mut key = DottedKey::top(text);
        let mut value = run.get(&key, merge(&key))?;
        if value.is_none() && text.contains(['.', '"', '\'']) {
            // A path that whowins printed doubles a quote, which Puppet's syntax cannot.
            key = DottedKey::parse(text, self.hierarchy.rules)
                .unwrap_or_else(|_| DottedKey::of_path(&KeyPath::parse(text)));
            value = run.get(&key, merge(&key))?;
        }
        run.note_key(&key, merge(&key));
        run.trace_layers(Some(&key.root));
        Ok(Lookup { path: key.path(), value })
    }

    fn places(&self, node: NodeId, key: &KeyPath, cx: &mut Cx) -> Result<Vec<Place>> {
        cx.gaps.extend(self.disputed(key.root()));
        self.places_of(node)
    }

    fn reach(&self, changed: &[PathBuf]) -> Reach {
        self.reach_of(changed)
    }

    fn data_variants(&self) -> Vec<Box<dyn DataVariant + '_>> {
        self.alternative_readings()
    }

    fn unlisted_files(&self, changed: Option<&[PathBuf]>) -> Vec<UnlistedFile> {
        self.unlisted_among(changed)
    }

    fn holds_only_values(&self, path: &Path) -> bool {
        self.is_data(path) && self.hierarchy.files.is_file(path)
    }

    fn settings(&self, node: Option<NodeId>) -> Vec<Setting> {
        self.what_if(node)
    }

    fn sources(&self) -> Vec<SourceStatus> {
        self.statuses()
    }
}

fn chosen_merge(options: &Options) -> Result<Option<Merge>> {
    let merge = options.one("merge").and_then(Merge::named);
    if let Some(Merge::Deep(_)) = merge {
        return Ok(Some(Merge::Deep(Deep {
            knockout_prefix: options.one("knock-out-prefix").map(Text::from),
            sort_merged_arrays: options.has("sort-merged-arrays"),
            merge_hash_arrays: options.has("merge-hash-arrays"),
            ..Deep::default()
        })));
    }
    match super::system::DEEP_OPTIONS.iter().find(|name| options.has(name)) {
        Some(name) => Err(Diagnostic::new(format!("--{name} needs --merge deep"))),
        None => Ok(merge),
    }
}
