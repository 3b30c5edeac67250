//! Targets, files and sources as groups: of the whole fleet, and of one minion.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use foldhash::HashMap;
use indexmap::{IndexMap, IndexSet};

use super::{Pillars, names};
use crate::diagnostic::Result;
use crate::fleet::{Cx, Graph, Group, NodeGroup, NodeId};
use crate::parallel::{self, ParallelIterator};
use crate::salt::Job;
use crate::salt::compile::{Sls, included_names, target_name};
use crate::salt::target::Verdict;
use crate::salt::top::Entry;
use crate::salt::tree::Environment;
use crate::value::{OrderedMap, Text};

/// Minions whose findings are held at once.
const BATCH: usize = 1024;
/// A minion's groups list the targets that do not match only in a top file up to this size.
const MAX_LISTED_TARGETS: usize = 200;

/// What one minion adds to the graph.
#[derive(Default)]
struct Findings {
    /// Environment, target, and whether it matches.
    targets: Vec<(Text, Arc<Entry>, bool)>,
    /// Environment, includer and included.
    includes: Vec<(Text, Text, Text)>,
    applied: Vec<(Text, Text)>,
    sources: Vec<Text>,
    cx: Cx,
}

#[derive(Default)]
struct Builder {
    groups: OrderedMap<Text, (Group, IndexSet<usize>)>,
    /// By group, the entry that it was last filled from. Most minions bring the same one again.
    entries: HashMap<usize, Weak<Entry>>,
    /// The files that no minion has been seen to get, by group.
    unseen: IndexMap<usize, (Text, Text)>,
}

impl Pillars {
    pub(super) fn whole_graph(&self, cx: &mut Cx) -> Graph {
        let mut graph = Builder::default();
        for (environment, entry) in self.common_targets() {
            self.add_target(&mut graph, environment, entry);
        }
        let nodes: Vec<NodeId> = self.minions.nodes.ids().collect();
        let (progress, mut seen) = (cx.progress.clone(), IndexSet::new());
        progress.total.fetch_add(nodes.len(), Relaxed);
        for batch in nodes.chunks(BATCH).take_while(|_| !progress.is_cancelled.load(Relaxed)) {
            let all: Vec<_> = parallel::over(batch).map(|node| self.findings(*node)).collect();
            for (node, findings) in batch.iter().zip(all) {
                let Ok(findings) = findings.map_err(|cause| cx.gap(cause)) else { continue };
                cx.absorb(&findings.cx);
                for (environment, entry, matches) in &findings.targets {
                    let index = self.add_target(&mut graph, environment, entry);
                    graph.groups[index].0.nodes.extend(matches.then_some(*node));
                }
                for (environment, includer, included) in &findings.includes {
                    let (parent, child) =
                        (graph.file(environment, includer), graph.file(environment, included));
                    graph.groups[parent].1.insert(child);
                }
                seen.extend(
                    findings
                        .applied
                        .iter()
                        .map(|(environment, name)| graph.file(environment, name)),
                );
                for source in findings.sources {
                    let index = graph.group(source);
                    graph.groups[index].0.nodes.push(*node);
                }
            }
            progress.done.fetch_add(batch.len(), Relaxed);
        }
        names::as_any_minion(&self.master, |job| {
            while let Some((index, (environment, name))) = graph.unseen.pop() {
                let Some(environment) =
                    self.tree.environment(&environment).filter(|_| seen.insert(index))
                else {
                    continue;
                };
                for included in includes_of(job, environment, &name) {
                    let child = graph.file(&environment.name, &included);
                    graph.groups[index].1.insert(child);
                }
            }
        });
        self.externals.names().into_iter().for_each(|name| _ = graph.group(name));
        let groups = graph
            .groups
            .into_values()
            .map(|(group, children)| Group { children: children.into_iter().collect(), ..group });
        Graph { groups: groups.collect() }
    }

    fn findings(&self, node: NodeId) -> Result<Findings> {
        let mut findings = Findings::default();
        let (pillar, trace) = findings.cx.traced(|cx| self.pillar(node, cx));
        let pillar = pillar?;
        let job = Job { master: &self.master, minion: &pillar.minion, pillar: &pillar.seen };
        for section in &pillar.top.sections {
            let own = section
                .blocks
                .iter()
                .filter(|block| !block.is_large())
                .flat_map(|block| block.entries.values());
            findings
                .targets
                .extend(own.map(|entry| (section.environment.clone(), entry.clone(), false)));
            let matching = section.matching(job, &mut findings.cx)?.into_iter();
            findings
                .targets
                .extend(matching.map(|entry| (section.environment.clone(), entry.clone(), true)));
        }
        for standing in pillar.standings.iter() {
            let environment = &standing.environment;
            let exists = |name: &Text| {
                self.tree.environment(environment).is_some_and(|found| found.sls(name).is_ok())
            };
            match standing.chain.as_slice() {
                [.., name] if !exists(name) => {}
                [.., includer, name] => {
                    findings.includes.push((environment.clone(), includer.clone(), name.clone()));
                    findings.applied.push((environment.clone(), name.clone()));
                }
                chain => findings
                    .applied
                    .extend(chain.iter().map(|name| (environment.clone(), name.clone()))),
            }
        }
        let gave_data = trace
            .layers()
            .filter(|layer| layer.rank == 0 && layer.data().is_some_and(|data| !data.is_empty()));
        findings.sources = gave_data.filter_map(|layer| layer.node_group.clone()).collect();
        findings.sources.dedup();
        Ok(findings)
    }

    fn add_target(&self, graph: &mut Builder, environment: &Text, entry: &Arc<Entry>) -> usize {
        let index = graph.group(target_name(environment, entry));
        if graph
            .entries
            .insert(index, Arc::downgrade(entry))
            .is_some_and(|last| last.as_ptr() == Arc::as_ptr(entry))
        {
            return index;
        }
        graph.groups[index].0.pattern = entry.pattern();
        let Some(environment) = self.tree.environment(environment) else { return index };
        for (pattern, _) in &entry.names {
            let globbed = environment.globbed(pattern);
            let names = globbed.as_deref().unwrap_or(std::slice::from_ref(pattern));
            for name in names.iter().filter(|name| environment.sls(name).is_ok()) {
                let child = graph.file(&environment.name, name);
                graph.groups[index].1.insert(child);
            }
        }
        index
    }

    pub(super) fn node_groups_of(&self, node: NodeId, cx: &mut Cx) -> Result<Vec<NodeGroup>> {
        let pillar = self.pillar(node, cx)?;
        let job = Job { master: &self.master, minion: &pillar.minion, pillar: &pillar.seen };
        let mut node_groups = Vec::new();
        for section in &pillar.top.sections {
            let entries = section.entries();
            let lists_all = entries.len() <= MAX_LISTED_TARGETS;
            for entry in entries {
                let verdict = entry.target.as_ref().map_or(Verdict::No, |target| job.test(target));
                let applies = verdict == Verdict::Yes;
                let detail = match verdict {
                    Verdict::No if !lists_all => continue,
                    Verdict::Undecided(why) => why.reason().to_string(),
                    _ => entry
                        .names
                        .iter()
                        .map(|(name, _)| name.as_str())
                        .collect::<Vec<_>>()
                        .join(", "),
                };
                let name = target_name(&section.environment, entry);
                let label = (pillar.top.sections.len() == 1).then(|| entry.text.as_str().into());
                node_groups.push(NodeGroup {
                    name,
                    label,
                    detail: Some(detail),
                    applies,
                    pattern: entry.pattern(),
                    parents: Vec::new(),
                });
            }
        }
        let sources = self.externals.names().into_iter().map(|name| NodeGroup {
            name,
            applies: true,
            ..NodeGroup::default()
        });
        let at = if self.master.is_on("ext_pillar_first") { 0 } else { node_groups.len() };
        node_groups.splice(at..at, sources);
        node_groups.reverse();
        (1..node_groups.len()).for_each(|weaker| node_groups[weaker - 1].parents.push(weaker));
        Ok(node_groups)
    }
}

/// The files that an SLS includes, as far as that is the same for all minions.
fn includes_of(job: Job, environment: &Environment, name: &Text) -> Vec<Text> {
    let Ok(template) = environment.sls(name) else { return Vec::new() };
    let rendering = template.render(job, environment, None, Sls::read);
    let includes = rendering.data.iter().flat_map(|sls| &sls.includes).flatten();
    let names = includes.flat_map(|include| included_names(environment, &template, &include.name));
    names.filter(|name| environment.sls(name).is_ok()).collect()
}

impl Builder {
    fn group(&mut self, name: Text) -> usize {
        let entry = self.groups.entry(name.clone());
        let index = entry.index();
        entry.or_insert_with(|| (Group { name, ..Group::default() }, IndexSet::new()));
        index
    }

    fn file(&mut self, environment: &Text, name: &Text) -> usize {
        let count = self.groups.len();
        let index = self.group(format!("sls:{environment}:{name}").into());
        if index == count {
            self.unseen.insert(index, (environment.clone(), name.clone()));
        }
        index
    }
}
