//! An opened pillar, as the `Fleet` that the rest of whowins asks.

mod faults;
mod groups;
mod names;
mod pillar;
mod reach;
mod select;
mod status;

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

pub use names::{ANY_ID, as_any_minion, roster};

use super::detect::{self, Elsewhere};
use super::doubt::unknown_parts;
use super::external::Externals;
use super::master::{Master, PillarRoot};
use super::minions::{Listed, Minions};
use super::path;
use super::top::{Entry, Top};
use super::tree::{Root, Tree, dangling_link};
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::check::Checks;
use crate::fleet::{
    Cx, Fleet, Graph, Lookup, NodeGroup, NodeId, Nodes, Options, PatternError, Place, Reach,
    Selection, Setting, SourceStatus,
};
use crate::format::write::text::counted;
use crate::outside::Outside;
use crate::project::{Kind, Snapshot};
use crate::value::trace::Content;
use crate::value::{KeyPath, Map, NodeData, Source, Text};

pub struct Pillars {
    pub master: Master,
    pub roots: Vec<PillarRoot>,
    pub tree: Tree,
    pub externals: Externals,
    pub minions: Minions,
    /// The file, and how many minions it has.
    roster: Option<(Source, usize)>,
    /// How many of the minions are made up.
    samples: usize,
    common_targets: OnceLock<Vec<(Text, Arc<Entry>)>>,
    unread_masters: OnceLock<Vec<Elsewhere>>,
}

impl Pillars {
    pub fn open(
        files: &Snapshot,
        options: &Options,
        outside: &Outside,
        cx: &mut Cx,
    ) -> Result<Self> {
        let mut master = Master::read(files, options, outside, cx)?;
        cx.gaps.extend(master.unfollowed_options());
        let roots = master.pillar_roots(options, cx)?;
        let tree = || {
            let root = |root: &PillarRoot| Root {
                glob: root.glob.clone(),
                ..Root::new(files, &root.directory)
            };
            Tree::new(roots.iter().map(|it| (it.environment.clone(), vec![root(it)])))
        };
        let links = roots.iter().filter(|root| files.kind(&root.directory) == Kind::Dangling);
        cx.gaps.extend(links.map(|root| dangling_link(files.source(&root.directory))));

        let (mut listed, mut roster, mut samples) = (Listed::default(), None, 0);
        if !options.has("grains-dir") {
            if options.has("sample-minions") {
                for (_, entry) in names::common_targets(&master, &tree())
                    .iter()
                    .filter(|(_, entry)| entry.matcher == "nodegroup")
                {
                    samples += usize::from(master.nodegroups.assume(&entry.text));
                }
            }
            let tree = tree();
            if let Some((source, minions)) = names::roster(&master, &tree, cx) {
                roster = Some((source, minions.len()));
                listed = minions;
            }
            let entries = names::common_targets(&master, &tree);
            let targets = || entries.iter().filter_map(|(_, entry)| entry.target.as_ref().ok());
            targets()
                .flat_map(|target| target.named_ids())
                .for_each(|id| _ = listed.entry(id).or_default());
            if options.has("sample-minions") {
                let count = listed.len();
                targets()
                    .filter_map(names::sample)
                    .for_each(|(id, grains)| _ = listed.entry(id).or_insert(grains));
                if listed.is_empty() {
                    listed.insert("minion".into(), Map::default());
                }
                samples += listed.len() - count;
            }
        }
        let minions = Minions::new(&master, options, listed)?;
        let tree = tree();
        let externals = Externals::new(&master);
        let (common_targets, unread_masters) = Default::default();
        let pillars = Self {
            master,
            roots,
            tree,
            externals,
            minions,
            roster,
            samples,
            common_targets,
            unread_masters,
        };
        pillars.report_missing_tops(options, cx);
        pillars.warn_of_doubts(cx);
        Ok(pillars)
    }

    /// Says why a pillar is empty, where that is for want of a root or a top file.
    fn report_missing_tops(&self, options: &Options, cx: &mut Cx) {
        let master = &self.master;
        for environment in
            self.tree.environments().filter(|environment| environment.top_file(master).is_err())
        {
            if let Some(file) = environment.near_miss(master.top_name()) {
                let message =
                    format!("Salt looks for {}, and never reads this file", master.top_name());
                cx.warn(Diagnostic::at(file.whole(), message).with_help("rename it"));
            }
        }
        let has_sources = !self.externals.names().is_empty();
        if !self.has_top_file() && !has_sources {
            let help =
                "name the pillar's directory with --pillar-root, or a server's path with --map";
            let empty = Diagnostic::new("no pillar root has a top file, so every pillar is empty")
                .with_help(help);
            // The master has a root by default, and it was not found here.
            if self.roots.is_empty() && master.option("pillar_roots").is_none() {
                cx.gap(empty.cannot_know());
            } else {
                cx.warn(empty);
            }
            return;
        }
        let Some(name) = master.pillarenv.as_ref().filter(|_| !has_sources) else { return };
        let has_root = self.roots.iter().any(|root| root.environment == *name);
        let are_roots_configured =
            master.option("pillar_roots").is_some() && !options.has("pillar-root");
        let help = format!("name its directory with --pillar-root {name}=DIR");
        if !has_root {
            let rootless = Diagnostic::new(format!("the environment {name} has no pillar root"))
                .with_help(help);
            if are_roots_configured { cx.warn(rootless) } else { cx.gap(rootless.cannot_know()) }
        } else if !are_roots_configured && !self.has_section_for(name) {
            let message = format!(
                "the top file has no section for {name}, which may have another root on the master"
            );
            cx.gap(Diagnostic::new(message).with_help(help).cannot_know());
        }
    }

    /// Errs towards yes where the top file cannot be read without a minion.
    fn has_section_for(&self, environment: &str) -> bool {
        let top = as_any_minion(&self.master, |job| {
            Top::read(job, &self.tree, Some(environment), &mut Cx::default())
        });
        top.map_or(true, |top| !top.sections.is_empty() || top.has_gaps || !top.faults.is_empty())
    }

    fn warn_of_doubts(&self, cx: &mut Cx) {
        self.minions.warn_of_unread_files(cx);
        if self.samples > 0 {
            let made_up = counted(self.samples, "made-up minion");
            let warning = Diagnostic::new(format!(
                "the fleet has {made_up}, named after the top file's targets"
            ));
            cx.warn(warning.with_help("--grains-dir or --node names the real ones"));
        } else if self.nodes().is_empty() && self.minions.directory.is_none() {
            let help = "give --grains-dir, name one with --node, or have some made up with --sample-minions";
            cx.warn(
                Diagnostic::new("neither a top file nor a roster names a minion").with_help(help),
            );
        }
        if self.master.option("nodegroups").is_none()
            && let Some((_, entry)) =
                self.common_targets().iter().find(|(_, entry)| entry.matcher == "nodegroup")
        {
            let whom = if self.master.nodegroups.contains(&entry.text) {
                "only a made-up minion"
            } else {
                "nobody"
            };
            let message = format!(
                "no nodegroups are configured, so {} and its like match {whom}",
                entry.text
            );
            cx.warn(
                Diagnostic::at(entry.origin, message)
                    .with_help("give --salt-config, or [salt.nodegroups] in .whowins.toml"),
            );
        }
    }

    fn has_top_file(&self) -> bool {
        self.tree.environments().any(|environment| environment.top_file(&self.master).is_ok())
    }

    /// Where no master's file was found: those that look like one.
    fn unread_masters(&self) -> &[Elsewhere] {
        let look_around =
            || self.master.file.is_none().then(|| detect::masters_elsewhere(&self.master.files));
        self.unread_masters.get_or_init(|| look_around().unwrap_or_default())
    }

    pub fn common_targets(&self) -> &[(Text, Arc<Entry>)] {
        self.common_targets.get_or_init(|| names::common_targets(&self.master, &self.tree))
    }
}

impl Fleet for Pillars {
    fn label(&self) -> String {
        let pillarenv = self.master.pillarenv.as_ref();
        let root =
            self.roots.iter().find(|root| pillarenv.is_none_or(|name| root.environment == *name));
        let place = root.map(|root| format!("{}/", self.master.files.source(&root.directory)));
        let place = place
            .or_else(|| Some(self.master.file.as_ref()?.display().to_string()))
            .unwrap_or_default();
        pillarenv.map_or(place.clone(), |name| format!("{place} ({name})"))
    }

    fn nodes(&self) -> &Nodes {
        &self.minions.nodes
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
        let test = self.words().into_iter().find(|word| word.starts_with(['G', 'N']));
        format!("{stem}* and not {}", test.as_deref().unwrap_or("*test*"))
    }

    fn pattern_words(&self) -> Vec<Text> {
        self.words()
    }

    fn graph(&self, cx: &mut Cx) -> Graph {
        self.whole_graph(cx)
    }

    fn groups_of_node(&self, node: NodeId, cx: &mut Cx) -> Vec<NodeGroup> {
        self.node_groups_of(node, cx).map_err(|cause| cx.gap(cause)).unwrap_or_default()
    }

    fn data(&self, node: NodeId, cx: &mut Cx) -> Result<NodeData> {
        cx.gaps.extend(self.gap_in_master_options());
        Ok(self.pillar(node, cx)?.part.data)
    }

    fn lookup(&self, node: NodeId, key: &str, cx: &mut Cx) -> Result<Lookup> {
        let data = self.pillar(node, cx)?.part.data.whole_for(key);
        let path = path::meaning(key, &data);
        let value = path.find(&data);
        if path.root() == pillar::MASTER_KEY
            && value.as_ref().is_none_or(|value| !unknown_parts(value).is_empty())
        {
            cx.gaps.extend(self.gap_in_master_options());
        }
        Ok(Lookup { value, path })
    }

    fn places(&self, node: NodeId, _key: &KeyPath, cx: &mut Cx) -> Result<Vec<Place>> {
        let (pillar, trace) = cx.traced(|cx| self.pillar(node, cx));
        let standings = pillar?.standings;
        let is_from_top = |rank: usize| {
            rank.checked_sub(1)
                .and_then(|at| standings.get(at))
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

    fn checks(&self) -> Option<Box<dyn Checks + '_>> {
        Some(Box::new(super::rules::SaltChecks::new(self)))
    }
}
