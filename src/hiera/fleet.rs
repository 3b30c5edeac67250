//! An opened Hiera project, and its answers to the questions that every fleet is asked.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use super::Engine;
use super::hierarchy::Hierarchy;
use super::key::DottedKey;
use super::lookup::{OptionsTables, Resolver, Scope};
use super::merge::Merge;
use super::nodes::{ENVIRONMENT, KnownNodes, Node, Variable, names_a_node};
use super::options::HieraOptions;
use super::select::Columns;
use super::taken::{Alternative, TakenMerges};
use super::variables::MainManifest;
use crate::diagnostic::Result;
use crate::fleet::{
    Assumptions, Cx, DataVariant, Fleet, Graph, Lookup, NodeGroup, NodeId, Nodes, Options,
    PatternError, Place, Reach, Selection, Setting, SourceStatus, StandIns, UnlistedFile,
};
use crate::outside::Outside;
use crate::project::Snapshot;
use crate::ruby;
use crate::value::trace::Note;
use crate::value::{KeyPath, NodeData, Source, Text};

pub struct HieraFleet {
    pub(super) hierarchy: Hierarchy,
    pub(super) known_nodes: KnownNodes,
    pub(super) options: HieraOptions,
    pub(super) tables: OptionsTables,
    /// The merges that some calls in the manifests ask for, besides the one that a key is shown
    /// under.
    pub(super) alternatives: Vec<Alternative>,
    pub(super) main_manifest: Option<Arc<dyn MainManifest>>,
    /// A version 3 configuration as Puppet reads it when it compiles: as its global layer.
    pub(super) as_global: OnceLock<Result<(Hierarchy, OptionsTables)>>,
    /// The configurations that the Settings dialog offers.
    pub(super) configs: OnceLock<Vec<PathBuf>>,
    pub(super) columns: Columns,
    pub stand_ins: StandIns,
}

impl HieraFleet {
    pub fn open(
        files: &Snapshot,
        options: &Options,
        outside: &Outside,
        cx: &mut Cx,
    ) -> Result<Self> {
        let settled = HieraOptions::read(options)?;
        let hierarchy = Hierarchy::open(files, &settled.hierarchy, cx)?;
        let assumptions = Assumptions::read(options)?;
        let known_nodes = KnownNodes::open(&hierarchy, &settled.nodes, assumptions, outside, cx)?;
        Ok(Self {
            hierarchy,
            known_nodes,
            options: settled,
            tables: OptionsTables::new(TakenMerges::default()),
            alternatives: Vec::new(),
            main_manifest: None,
            as_global: OnceLock::new(),
            configs: OnceLock::new(),
            columns: Columns::default(),
            stand_ins: StandIns::read(options)?,
        })
    }

    /// The node's facts, trusted data and environment.
    pub fn node(&self, node: NodeId) -> Result<Node> {
        self.known_nodes.node(node)
    }

    /// The merge that `--merge` puts in the place of every key's own.
    pub fn chosen_merge(&self) -> Option<&Merge> {
        self.options.merge.as_ref()
    }

    /// Prepares lookups for a node outside a compilation, and tells the trace what was assumed.
    pub(super) fn resolver<'a>(
        &'a self,
        id: NodeId,
        node: &'a Node,
        cx: &'a mut Cx,
    ) -> Result<Resolver<'a>> {
        if let Some(trace) = cx.trace() {
            if let Some(note) = self.known_nodes.note_on_name(id) {
                trace.note_all(note);
            }
            for wrapper in self.hierarchy.wrappers() {
                trace.note_all(Note::Assumed {
                    text: wrapper.assumption(),
                    at: Some(wrapper.origin),
                });
            }
            self.stand_ins.note(trace);
            for name in self.hierarchy.variables().filter(|name| !names_a_node(name)) {
                if let Some(note) = self.assumption(id, node, &name) {
                    trace.note_all(note);
                }
            }
        }
        Resolver::new(
            &self.hierarchy,
            &self.tables,
            Scope { fleet: self, node, variables: None },
            cx,
        )
    }

    /// The note for a variable of the hierarchy whose value neither facts nor an option gave.
    fn assumption(&self, id: NodeId, node: &Node, name: &str) -> Option<Note> {
        let key = DottedKey::parse(name, Engine::Puppet).ok()?;
        let Ok(Variable::Set(value)) = self.variable(node, &key, Engine::Puppet) else {
            return None;
        };
        let source = value.origin.source;
        let setter = self.main_manifest.as_ref().and_then(|code| code.assumed_setter(name));
        let by_function = setter.map(|function| format!("by {function}(), which is not run"));
        let basis = if self.set_by_manifest(node, &key).is_some() {
            by_function.as_deref().unwrap_or("by the main manifest")
        } else if source == Source::BUILT_IN && name == ENVIRONMENT {
            "Puppet's default"
        } else if source.name() == ".whowins.toml" {
            "by the project's settings"
        } else if self.known_nodes.is_only_named(id)
            && source.is_file()
            && !name.ends_with("domain")
        {
            // A domain follows from the node's name, so it is no assumption.
            "by a file's name"
        } else {
            return None;
        };
        let shown = if value.has_secret() { "sensitive".to_owned() } else { ruby::to_s(&value) };
        let text = format!("{name} is {shown}, {basis}");
        Some(Note::Assumed { text, at: source.is_file().then_some(value.origin) })
    }
}

impl Fleet for HieraFleet {
    fn label(&self) -> String {
        self.hierarchy.configs().last().map(|config| config.source.to_string()).unwrap_or_default()
    }

    fn nodes(&self) -> &Nodes {
        &self.known_nodes.nodes
    }

    fn is_made_up(&self, node: NodeId) -> bool {
        self.known_nodes.is_made_up(node)
    }

    fn select(
        &self,
        text: Option<&str>,
        cx: &mut Cx,
    ) -> std::result::Result<Selection, PatternError> {
        match text.filter(|text| !text.trim().is_empty()) {
            Some(text) => self.select_by_pattern(text, cx),
            None => Ok(Selection { nodes: self.nodes().ids().collect(), ..Selection::default() }),
        }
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
            values
                .iter()
                .map(move |value| format!("{name}={}", super::node_pattern::spelled(value)))
        });
        ["all".into()].into_iter().chain(tests.map(Text::from)).collect()
    }

    fn graph(&self, cx: &mut Cx) -> Graph {
        self.levels_and_files(cx)
    }

    fn graph_among(&self, nodes: &[NodeId], cx: &mut Cx) -> Graph {
        self.files_read_by(nodes, cx)
    }

    fn groups_of_node(&self, node: NodeId, cx: &mut Cx) -> Vec<NodeGroup> {
        self.node_groups_of(node).map_err(|error| cx.gap(error)).unwrap_or_default()
    }

    fn data(&self, id: NodeId, cx: &mut Cx) -> Result<NodeData> {
        let node = self.node(id)?;
        let mut resolver = self.resolver(id, &node, cx)?;
        let data = resolver.all(self.chosen_merge())?;
        resolver.trace_layers(None);
        Ok(data)
    }

    fn lookup(&self, id: NodeId, text: &str, cx: &mut Cx) -> Result<Lookup> {
        let node = self.node(id)?;
        let mut resolver = self.resolver(id, &node, cx)?;
        let merge = |key: &DottedKey| self.chosen_merge().or(self.tables.taken.of(&key.root));
        // A top-level key may itself have dots, so the text is tried as one before it is split.
        let mut key = DottedKey::top(text);
        let mut value = resolver.get(&key, merge(&key))?;
        if value.is_none() && text.contains(['.', '"', '\'']) {
            // A path that whowins printed doubles a quote, which Puppet's syntax cannot.
            key = DottedKey::parse(text, self.hierarchy.engine)
                .unwrap_or_else(|_| DottedKey::of_path(&KeyPath::parse(text)));
            value = resolver.get(&key, merge(&key))?;
        }
        resolver.note_key(&key, merge(&key));
        resolver.trace_layers(Some(&key.root));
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
        self.alternative_variants()
    }

    fn lists_every_key(&self) -> bool {
        false
    }

    fn unlisted_files(&self, changed: Option<&[PathBuf]>) -> Vec<UnlistedFile> {
        self.unlisted_among(changed)
    }

    fn holds_only_values(&self, path: &Path) -> bool {
        self.is_data(path) && self.hierarchy.files.is_file(path)
    }

    fn settings(&self, node: Option<NodeId>) -> Vec<Setting> {
        self.setting_rows(node)
    }

    fn sources(&self) -> Vec<SourceStatus> {
        self.source_rows()
    }
}
