//! An opened Ansible project, and its answers to what every system is asked.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use super::config::{Config, expand_path};
use super::detect::Surroundings;
use super::facts::Facts;
use super::inventory::{GroupId, Inventory};
use super::loader::{Loader, VarsFile};
use super::pattern::{self, Written};
use super::playbook::{Play, Playbook};
use super::plugins::Plugins;
use super::resolve::SharedFolds;
use super::sources::{Given, SourceOutcome};
use super::vars_dir::{Beside, Besides};
use crate::diagnostic::Result;
use crate::fleet::check::Checks;
use crate::fleet::{
    Cx, Export, Fleet, Graph, Lookup, NodeGroup, NodeId, Nodes, Options, PatternError, Place,
    Reach, Selection, Setting, SourceStatus,
};
use crate::outside::Outside;
use crate::value::{KeyPath, NodeData, Text};

type Selected = std::result::Result<Selection, PatternError>;

pub struct AnsibleFleet {
    pub config: Config,
    pub options: Options,
    pub outside: Outside,
    pub loader: Loader,
    pub given: Vec<Given>,
    /// How each file among the sources fared.
    pub outcomes: Vec<SourceOutcome>,
    pub inventory: Arc<Inventory>,
    /// An inventory plugin ran, so that groups may depend on any variable or fact.
    pub has_plugins: bool,
    pub plugins: Plugins,
    pub besides: Besides,
    /// One for each source that is a path, in order.
    pub beside_sources: Vec<Arc<Beside>>,
    /// The playbook directory, where no play has one of its own.
    pub beside_project: Arc<Beside>,
    /// Weakest first.
    pub extra_vars: Vec<VarsFile>,
    pub facts: Facts,
    pub playbook: Option<Playbook>,
    pub shared: SharedFolds,
    pub rendering: super::render::Shared,
    pub statuses: Vec<SourceStatus>,
    /// Looked for only when a choice is to be offered.
    pub surroundings: OnceLock<Surroundings>,
}

impl AnsibleFleet {
    /// The play in which a node is shown. A host that no chosen play targets still reads the
    /// inventory's files, so it is seen without a play, unless the user asked for it by name.
    pub fn play_of(&self, node: NodeId) -> Result<Option<&Play>> {
        let Some(playbook) = &self.playbook else { return Ok(None) };
        let play = playbook.play_of(self.inventory.actual(node));
        let name = self.inventory.nodes.name(node);
        if play.is_none() && self.options.asked.iter().any(|asked| asked == name.as_str()) {
            return Err(playbook.leaves_out(node, name));
        }
        Ok(play)
    }

    pub fn beside_playbook<'a>(&'a self, play: Option<&'a Play>) -> &'a Arc<Beside> {
        play.map_or(&self.beside_project, |play| &play.beside)
    }

    /// Where new files of variables belong.
    pub fn beside_last_source(&self) -> &Beside {
        self.beside_sources.last().unwrap_or(&self.beside_project)
    }

    pub fn select_terms(&self, terms: &[Written]) -> Selected {
        let selection = pattern::select(&self.inventory, terms)?;
        match selection
            .terms
            .iter()
            .find(|term| term.matches_nothing && self.config.mismatch_is_error)
        {
            Some(term) => Err(PatternError {
                message: format!(
                    "{} matches nothing, and host_pattern_mismatch makes that an error",
                    term.text
                ),
                at: term.name.start,
            }),
            None => Ok(selection),
        }
    }
}

impl Fleet for AnsibleFleet {
    fn label(&self) -> String {
        let files = &self.loader.files;
        let names = self.given.iter().map(|source| match source {
            Given::Path(path) if files.is_dir(path) => format!("{}/", files.source(path)),
            Given::Path(path) => files.source(path).to_string(),
            Given::Hosts(list) => list.clone(),
        });
        let made_up = self.options.has("made-up-hosts").then(|| "made-up hosts".to_owned());
        names.chain(made_up).collect::<Vec<_>>().join(" + ")
    }

    fn nodes(&self) -> &Nodes {
        &self.inventory.nodes
    }

    fn select(&self, pattern: Option<&str>, cx: &mut Cx) -> Selected {
        let pattern = pattern.unwrap_or_default();
        let terms = pattern::split(pattern, self.config.version);
        if pattern::has_unclosed_bracket(pattern)
            && !terms.iter().any(|term| self.nodes().id(term.text).is_some())
        {
            cx.warn(crate::diagnostic::Diagnostic::new("a [ in the pattern is never closed"));
        }
        let mut selection = self.select_terms(&terms)?;
        if let Some(playbook) = &self.playbook {
            let mut is_selected = vec![matches!(pattern, "" | "all"); self.nodes().len()];
            selection.nodes.iter().for_each(|node| is_selected[node.index()] = true);
            selection.nodes =
                playbook.hosts.iter().copied().filter(|node| is_selected[node.index()]).collect();
        }
        Ok(selection)
    }

    fn everyone(&self, _cx: &mut Cx) -> std::result::Result<Vec<NodeId>, PatternError> {
        let targeted = self.playbook.iter().flat_map(|playbook| &playbook.hosts).copied();
        let implicit = targeted.filter(|node| self.inventory.is_implicit(*node));
        Ok(self.inventory.listed_hosts().chain(implicit).collect())
    }

    fn limit(&self, pattern: &str, _cx: &mut Cx) -> Selected {
        let typed = pattern::split(pattern, self.config.version);
        let mut lists = Vec::new();
        for term in &typed {
            let read = |path| self.loader.files.read_text(expand_path(path, &self.options));
            let unreadable = |error: crate::diagnostic::Diagnostic| PatternError {
                message: error.to_string(),
                at: term.at,
            };
            lists.push(term.text.strip_prefix('@').map(read).transpose().map_err(unreadable)?);
        }
        let mut terms = Vec::new();
        for (term, list) in typed.iter().zip(&lists) {
            let lines = list
                .as_deref()
                .unwrap_or(term.text)
                .lines()
                .map(str::trim)
                .filter(|line| !line.is_empty());
            terms.extend(lines.map(|text| Written { text, at: term.at }));
        }
        self.select_terms(&terms)
    }

    fn pattern_example(&self) -> String {
        let named = self
            .inventory
            .groups()
            .filter(|(id, _)| ![GroupId::ALL, GroupId::UNGROUPED].contains(id));
        let mut named: Vec<_> = named
            .filter(|(_, group)| !group.hosts.is_empty())
            .map(|(_, group)| group)
            .take(200)
            .collect();
        named.sort_by_key(|group| std::cmp::Reverse(group.hosts.len()));
        let Some(first) = named.first() else { return "all".to_owned() };
        let shared = |other: &&&super::inventory::Group| {
            let id = self.inventory.group_id(&other.name);
            let is_in = |node: &NodeId| {
                self.inventory.host(*node).groups.iter().any(|group| Some(*group) == id)
            };
            first.hosts.iter().any(is_in) && !first.hosts.iter().all(is_in)
        };
        match named.iter().skip(1).find(shared) {
            Some(other) => format!("{}:&{}", first.name, other.name),
            None => format!("{}:!{}", first.name, self.nodes().name(first.hosts[0])),
        }
    }

    fn pattern_words(&self) -> Vec<Text> {
        self.inventory.groups().map(|(_, group)| group.name.clone()).collect()
    }

    fn graph(&self, _cx: &mut Cx) -> Graph {
        super::groups::graph(&self.inventory)
    }

    fn groups_of_node(&self, node: NodeId, _cx: &mut Cx) -> Vec<NodeGroup> {
        self.ladder(node)
    }

    fn data(&self, node: NodeId, cx: &mut Cx) -> Result<NodeData> {
        let raw = self.variables(node, self.vantage(self.play_of(node)?), cx)?;
        if self.options.has("render") {
            self.rendered(node, None, &raw.whole(), cx).map(NodeData::from)
        } else {
            Ok(raw)
        }
    }

    /// Only the key that is asked for is rendered, so no other can fail it or run a command.
    fn lookup(&self, node: NodeId, key: &str, cx: &mut Cx) -> Result<Lookup> {
        let raw = self.variables(node, self.vantage(self.play_of(node)?), cx)?;
        let is_rendered = self.options.has("render");
        let mut data = if is_rendered { raw.whole() } else { raw.whole_for(key) };
        let path = KeyPath::within(key, &data);
        if is_rendered {
            data = self.rendered(node, Some(path.root()), &data, cx)?;
        }
        Ok(Lookup { value: path.find(&data), path })
    }

    fn places(&self, node: NodeId, key: &KeyPath, _cx: &mut Cx) -> Result<Vec<Place>> {
        self.places_for(node, key)
    }

    fn reach(&self, changed: &[PathBuf]) -> Reach {
        self.readers_of(changed).map_or(Reach::All, Reach::Nodes)
    }

    fn settings(&self, _node: Option<NodeId>) -> Vec<Setting> {
        self.choices()
    }

    fn sources(&self) -> Vec<SourceStatus> {
        self.all_statuses()
    }

    fn checks(&self) -> Option<Box<dyn Checks + '_>> {
        Some(Box::new(super::rules::AnsibleChecks::new(self)))
    }

    fn render_flag(&self) -> Option<&'static str> {
        Some("render")
    }

    fn export(&self) -> Option<&dyn Export> {
        Some(self)
    }
}
