//! The whole fleet as a graph of groups: targets, the SLS files under them, and external pillars.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use foldhash::{HashMap, HashSet};
use indexmap::{IndexMap, IndexSet};

use super::{SaltFleet, as_any_minion};
use crate::diagnostic::Result;
use crate::fleet::{Cx, Graph, Group, NodeId};
use crate::parallel::{self, ParallelIterator};
use crate::salt::MinionView;
use crate::salt::compile::{Sls, included_names, target_name};
use crate::salt::top::TopEntry;
use crate::salt::tree::{Environment, Tree};
use crate::value::{OrderedMap, Text};

/// How many minions are compiled before what they add goes into the graph.
const BATCH: usize = 1024;

/// What one minion adds to the graph.
#[derive(Default)]
struct Contribution {
    targets: Vec<MetTarget>,
    files: Vec<AppliedFile>,
    /// The groups of the external pillars that gave it data.
    ext_pillars: Vec<Text>,
    cx: Cx,
}

struct MetTarget {
    environment: Text,
    entry: Arc<TopEntry>,
    matches: bool,
}

struct AppliedFile {
    environment: Text,
    name: Text,
    /// The SLS that includes it, unless the top file names it.
    includer: Option<Text>,
}

/// Groups are known by their index in `groups`.
struct GraphBuilder<'a> {
    tree: &'a Tree,
    groups: OrderedMap<Text, GroupDraft>,
    /// The entry that each target's group was last filled from. Most minions bring the same one.
    last_entries: HashMap<usize, Weak<TopEntry>>,
    /// The environment and the name of each file whose includes may have yet to be followed.
    pending_files: IndexMap<usize, (Text, Text)>,
    /// The files whose includes are in the graph.
    followed_files: HashSet<usize>,
}

struct GroupDraft {
    group: Group,
    children: IndexSet<usize>,
}

impl SaltFleet {
    pub(super) fn whole_graph(&self, cx: &mut Cx) -> Graph {
        let mut graph = GraphBuilder::new(&self.tree);
        for (environment, entry) in self.common_targets() {
            graph.target(environment, entry);
        }
        let nodes: Vec<NodeId> = self.minions.nodes.ids().collect();
        let progress = cx.progress.clone();
        progress.total.fetch_add(nodes.len(), Relaxed);
        for batch in nodes.chunks(BATCH).take_while(|_| !progress.is_cancelled.load(Relaxed)) {
            let all: Vec<_> = parallel::over(batch).map(|node| self.contribution(*node)).collect();
            for (node, contribution) in batch.iter().zip(all) {
                match contribution {
                    Ok(contribution) => {
                        cx.absorb(&contribution.cx);
                        graph.add_minion(*node, contribution);
                    }
                    Err(cause) => cx.gap(cause),
                }
            }
            progress.done.fetch_add(batch.len(), Relaxed);
        }
        as_any_minion(&self.master, |view| graph.follow_remaining_files(view));
        for name in self.ext_pillars.names() {
            graph.group(name);
        }
        graph.finish()
    }

    fn contribution(&self, node: NodeId) -> Result<Contribution> {
        let mut found = Contribution::default();
        let (pillar, trace) = found.cx.traced(|cx| self.pillar(node, cx));
        let pillar = pillar?;
        for section in &pillar.top.sections {
            let met = |entry: &Arc<TopEntry>, matches| MetTarget {
                environment: section.environment.clone(),
                entry: entry.clone(),
                matches,
            };
            // A templated top file may have targets that only this minion's has.
            found.targets.extend(section.entries_of_small_blocks().map(|entry| met(entry, false)));
            let matching = section.matching(pillar.view(&self.master), &mut found.cx)?;
            found.targets.extend(matching.into_iter().map(|entry| met(entry, true)));
        }
        for position in pillar.positions.iter() {
            let Some((name, includers)) = position.chain.split_last() else { continue };
            let environment = position.environment.clone();
            if self.tree.environment(&environment).is_some_and(|it| it.sls(name).is_ok()) {
                let includer = includers.last().cloned();
                found.files.push(AppliedFile { environment, name: name.clone(), includer });
            }
        }
        let gave_data = trace
            .layers()
            .filter(|layer| layer.rank == 0 && layer.data().is_some_and(|data| !data.is_empty()));
        found.ext_pillars = gave_data.filter_map(|layer| layer.node_group.clone()).collect();
        found.ext_pillars.dedup();
        Ok(found)
    }
}

impl<'a> GraphBuilder<'a> {
    fn new(tree: &'a Tree) -> Self {
        Self {
            tree,
            groups: OrderedMap::default(),
            last_entries: HashMap::default(),
            pending_files: IndexMap::new(),
            followed_files: HashSet::default(),
        }
    }

    fn add_minion(&mut self, node: NodeId, contribution: Contribution) {
        for MetTarget { environment, entry, matches } in &contribution.targets {
            let index = self.target(environment, entry);
            if *matches {
                self.groups[index].group.nodes.push(node);
            }
        }
        for AppliedFile { environment, name, includer } in &contribution.files {
            if let Some(includer) = includer {
                let parent = self.file(environment, includer);
                self.add_file_under(parent, environment, name);
            }
        }
        for AppliedFile { environment, name, .. } in &contribution.files {
            let index = self.file(environment, name);
            self.followed_files.insert(index);
        }
        for name in contribution.ext_pillars {
            let index = self.group(name);
            self.groups[index].group.nodes.push(node);
        }
    }

    /// Adds the includes of the files that no minion gets.
    fn follow_remaining_files(&mut self, view: MinionView) {
        while let Some((index, (environment, name))) = self.pending_files.pop() {
            if let Some(environment) = self.tree.environment(&environment)
                && self.followed_files.insert(index)
            {
                for included in includes_of(view, environment, &name) {
                    self.add_file_under(index, &environment.name, &included);
                }
            }
        }
    }

    /// The group of a target, which gains the files that the entry lists.
    fn target(&mut self, environment: &Text, entry: &Arc<TopEntry>) -> usize {
        let index = self.group(target_name(environment, entry));
        let last = self.last_entries.insert(index, Arc::downgrade(entry));
        if last.is_some_and(|last| last.as_ptr() == Arc::as_ptr(entry)) {
            return index;
        }
        self.groups[index].group.pattern = entry.pattern();
        let Some(environment) = self.tree.environment(environment) else { return index };
        for (pattern, _) in &entry.names {
            let globbed = environment.globbed(pattern);
            let names = globbed.as_deref().unwrap_or(std::slice::from_ref(pattern));
            for name in names.iter().filter(|name| environment.sls(name).is_ok()) {
                self.add_file_under(index, &environment.name, name);
            }
        }
        index
    }

    fn add_file_under(&mut self, parent: usize, environment: &Text, name: &Text) {
        let child = self.file(environment, name);
        self.groups[parent].children.insert(child);
    }

    /// The group of an SLS file.
    fn file(&mut self, environment: &Text, name: &Text) -> usize {
        let next_index = self.groups.len();
        let index = self.group(format!("sls:{environment}:{name}").into());
        if index == next_index {
            self.groups[index].group.is_content = true;
            self.pending_files.insert(index, (environment.clone(), name.clone()));
        }
        index
    }

    /// The group of this name, which is made if there is none.
    fn group(&mut self, name: Text) -> usize {
        let entry = self.groups.entry(name.clone());
        let index = entry.index();
        entry.or_insert_with(|| GroupDraft {
            group: Group { name, ..Group::default() },
            children: IndexSet::new(),
        });
        index
    }

    fn finish(self) -> Graph {
        let finished = |GroupDraft { group, children }| Group {
            children: children.into_iter().collect(),
            ..group
        };
        Graph { groups: self.groups.into_values().map(finished).collect() }
    }
}

/// The files that an SLS includes, as far as that is the same for all minions.
fn includes_of(view: MinionView, environment: &Environment, name: &Text) -> Vec<Text> {
    let Ok(template) = environment.sls(name) else { return Vec::new() };
    let rendering = template.render(view, environment, None, Sls::read);
    let includes = rendering.data.iter().flat_map(|sls| &sls.includes).flatten();
    let names = includes.flat_map(|include| included_names(environment, &template, &include.name));
    names.filter(|name| environment.sls(name).is_ok()).collect()
}
