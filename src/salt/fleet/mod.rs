//! An opened pillar, as the `Fleet` that the rest of whowins asks.

mod dialog;
mod faults;
mod graph;
mod made_up;
mod names;
mod node_groups;
mod open;
mod own_files;
mod pillar;
mod reach;
mod rivals;
mod select;
mod status;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

pub use made_up::{MadeUpStateTop, has_loose_files};
pub use names::{ANY_ID, as_any_minion, roster};

use super::doubt::unknown_parts;
use super::external::ExtPillars;
use super::master::{self, Master, PillarRoot, UnreadMaster};
use super::minions::Minions;
use super::path;
use super::states::States;
use super::top::TopEntry;
use super::tree::Tree;
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::check::Checks;
use crate::fleet::lines::Lines;
use crate::fleet::references::{NamedFile, References};
use crate::fleet::steps::Steps;
use crate::fleet::{
    Cx, Fleet, Graph, Lookup, NodeGroup, NodeId, Nodes, PatternError, Place, Reach, Selection,
    Setting, SourceStatus,
};
use crate::value::trace::Content;
use crate::value::{KeyPath, NodeData, Source, Text};

pub struct SaltFleet {
    pub master: Master,
    pub roots: Vec<PillarRoot>,
    pub tree: Tree,
    pub ext_pillars: ExtPillars,
    pub minions: Minions,
    pub states: States,
    /// The files that states render or copy.
    pub named_files: OnceLock<Vec<NamedFile>>,
    pub made_up: made_up::MadeUpFiles,
    /// The formula whose values stand in for the pillar, if `--formula` names one.
    formula: Option<Text>,
    roster: Option<Roster>,
    /// The directories whose files name minions.
    own_files: Vec<own_files::OwnFiles>,
    /// The ids of the minions that are made up.
    samples: HashSet<Text>,
    /// Minions were made up without the option, since the explorer had none to show.
    implies_samples: bool,
    rivals: Vec<rivals::Rival>,
    /// Whether there is a top file or an external pillar.
    has_source: OnceLock<bool>,
    seems_to_lack_a_root: OnceLock<bool>,
    common_targets: OnceLock<Vec<(Text, Arc<TopEntry>)>>,
    unread_masters: OnceLock<Vec<UnreadMaster>>,
}

/// salt-ssh's list of minions.
#[derive(Clone, Copy)]
struct Roster {
    file: Source,
    minion_count: usize,
}

impl SaltFleet {
    fn has_top_file(&self) -> bool {
        self.tree.environments().any(|environment| environment.top_file(&self.master).is_ok())
    }

    /// The files that look like a master's configuration, if none was found.
    pub(super) fn unread_masters(&self) -> &[UnreadMaster] {
        let look_around =
            || self.master.file.is_none().then(|| master::unread_masters(&self.master.files));
        self.unread_masters.get_or_init(|| look_around().unwrap_or_default())
    }

    /// Whether the top files name so many absent files that the master must have a root which is
    /// not known here.
    pub(super) fn seems_to_lack_a_root(&self) -> bool {
        const FEWEST_ABSENT: usize = 20;
        *self.seems_to_lack_a_root.get_or_init(|| {
            let mut absent = HashSet::new();
            for (environment, entry) in self.common_targets() {
                let Some(environment) = self.tree.environment(environment) else { continue };
                let names = entry.names.iter().map(|(name, _)| name);
                absent.extend(names.filter(|name| environment.sls(name).is_err()));
            }
            self.master.settings.pillar_roots.is_none() && absent.len() >= FEWEST_ABSENT
        })
    }

    /// The targets that the top files have for every minion, each with its environment.
    pub fn common_targets(&self) -> &[(Text, Arc<TopEntry>)] {
        self.common_targets.get_or_init(|| names::common_targets(&self.master, &self.tree))
    }
}

impl Fleet for SaltFleet {
    fn label(&self) -> String {
        let pillarenv = self.master.pillarenv.as_ref();
        let root =
            self.roots.iter().find(|root| pillarenv.is_none_or(|name| root.environment == *name));
        let place = root.map(|root| format!("{}/", self.master.files.source(&root.directory)));
        let place = place
            .or_else(|| Some(self.master.file.as_ref()?.display().to_string()))
            .unwrap_or_else(|| "no pillar root".to_owned());
        pillarenv.map_or(place.clone(), |name| format!("{place} ({name})"))
    }

    fn nodes(&self) -> &Nodes {
        &self.minions.nodes
    }

    fn is_made_up(&self, node: NodeId) -> bool {
        self.samples.contains(self.nodes().name(node))
    }

    fn implied_flag(&self) -> Option<&'static str> {
        self.implies_samples.then_some("sample-minions")
    }

    fn select(
        &self,
        pattern: Option<&str>,
        cx: &mut Cx,
    ) -> std::result::Result<Selection, PatternError> {
        match pattern.filter(|pattern| !pattern.trim().is_empty()) {
            Some(pattern) => self.targeted(pattern, cx),
            None => Ok(Selection { nodes: self.nodes().ids().collect(), ..Selection::default() }),
        }
    }

    fn pattern_example(&self) -> String {
        let last = self.nodes().ids().next_back().map_or("web", |node| self.nodes().name(node));
        let stem = last.split(|letter: char| !letter.is_alphabetic()).next().unwrap_or_default();
        let test = self.known_terms().into_iter().find(|word| word.starts_with(['G', 'N']));
        format!("{stem}* and not {}", test.as_deref().unwrap_or("*test*"))
    }

    fn pattern_words(&self) -> Vec<Text> {
        self.known_terms()
    }

    fn graph(&self, cx: &mut Cx) -> Graph {
        self.whole_graph(cx)
    }

    fn groups_of_node(&self, node: NodeId, cx: &mut Cx) -> Vec<NodeGroup> {
        self.node_groups_of(node, cx).unwrap_or_else(|cause| {
            cx.gap(cause);
            Vec::new()
        })
    }

    fn data(&self, node: NodeId, cx: &mut Cx) -> Result<NodeData> {
        if let Some(formula) = &self.formula {
            return self.formula_data(node, formula, cx);
        }
        self.report_missing_top(cx);
        cx.gaps.extend(self.gap_in_master_options());
        self.doubt_by_rivals(node, |pillar| Some(pillar.clone().into()), cx);
        Ok(self.pillar(node, cx)?.part.data)
    }

    fn lookup(&self, node: NodeId, key: &str, cx: &mut Cx) -> Result<Lookup> {
        let data = match &self.formula {
            Some(formula) => self.formula_data(node, formula, cx)?.whole(),
            None => {
                self.report_missing_top(cx);
                self.pillar(node, cx)?.part.data.whole_for(key)
            }
        };
        let path = path::path_of_key(key, &data);
        let value = path.find(&data);
        self.doubt_by_rivals(node, |pillar| path.find(pillar), cx);
        if path.root() == pillar::MASTER_KEY
            && value.as_ref().is_none_or(|value| !unknown_parts(value).is_empty())
        {
            cx.gaps.extend(self.gap_in_master_options());
        }
        Ok(Lookup { value, path })
    }

    fn places(&self, node: NodeId, _key: &KeyPath, cx: &mut Cx) -> Result<Vec<Place>> {
        if self.formula.is_some() {
            let error = Diagnostic::new("a formula's value is set through a key of the pillar");
            return Err(error.with_help("name that key, without --formula"));
        }
        let (pillar, trace) = cx.traced(|cx| self.pillar(node, cx));
        let positions = pillar?.positions;
        let is_from_top = |rank: usize| {
            rank.checked_sub(1)
                .and_then(|at| positions.get(at))
                .is_some_and(|found| found.chain.len() == 1)
        };
        let layers = trace.layers().filter(|layer| {
            is_from_top(layer.rank) && !matches!(layer.content, Content::Skipped(_))
        });
        let places: indexmap::IndexSet<Place> = layers
            .map(|layer| Place { file: layer.source, exists: layer.data().is_some() })
            .collect();
        Ok(places.into_iter().collect())
    }

    fn reach(&self, changed: &[PathBuf]) -> Reach {
        if self.formula.is_some() || !self.rivals.is_empty() || self.made_up.gap.is_some() {
            return Reach::All;
        }
        self.reached_by(changed).map_or(Reach::All, Reach::Nodes)
    }

    fn fault_in(&self, path: &Path) -> Option<Diagnostic> {
        self.fault_of_top(path).or_else(|| self.fault_of_sls(path))
    }

    fn holds_only_values(&self, path: &Path) -> bool {
        self.is_plain_sls(path)
    }

    fn settings(&self, node: Option<NodeId>) -> Vec<Setting> {
        self.choices(node)
    }

    fn sources(&self) -> Vec<SourceStatus> {
        self.statuses()
    }

    fn references(&self) -> Option<&dyn References> {
        Some(self)
    }

    fn lines(&self) -> Option<&dyn Lines> {
        Some(self)
    }

    fn steps(&self) -> Option<&dyn Steps> {
        Some(self)
    }

    fn checks(&self) -> Option<Box<dyn Checks + '_>> {
        Some(Box::new(super::rules::SaltChecks::new(self)))
    }
}
