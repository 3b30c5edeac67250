//! Minions that the project names and that have no grains. With one of those, the fleet is not all
//! here.

use std::path::Path;

use foldhash::HashSet;

use super::SaltChecks;
use crate::fleet::Cx;
use crate::format::glob::Glob;
use crate::salt::MinionView;
use crate::salt::compile::{Sls, included_names};
use crate::salt::fleet::{as_any_minion, roster};
use crate::salt::target::Target;
use crate::salt::top::Top;
use crate::salt::tree::Environment;
use crate::value::{Source, Text};

impl SaltChecks<'_> {
    /// The first minion that has no grains and what names it, as a clause.
    pub(super) fn minion_without_grains(&self) -> Option<String> {
        let minions = &self.fleet.minions;
        let named = self.named_ids().into_iter().find(|(id, _)| minions.nodes.id(id).is_none());
        if let Some((id, by)) = named {
            return Some(format!("{by} names the minion {id}, which has no grains"));
        }
        let file = self.file_of_another_minion()?;
        Some(format!("{file} is for a minion that has no grains"))
    }

    /// The ids that targets, nodegroups and the roster spell out, each with its place.
    fn named_ids(&self) -> Vec<(Text, String)> {
        let master = &self.fleet.master;
        let mut named = Vec::new();
        // One line of a loop makes several targets, which share their place.
        let common = self.fleet.common_targets().iter().map(|(_, entry)| entry.clone());
        for entry in common.chain(self.all_targets()) {
            let ids = entry.target.iter().flat_map(Target::named_ids);
            named.extend(ids.map(|id| (id, entry.origin.to_string())));
        }
        for group in master.nodegroups.names() {
            let ids = Target::of_matcher("nodegroup", group, ":", &master.nodegroups).into_iter();
            named.extend(
                ids.flat_map(|target| target.named_ids())
                    .map(|id| (id, format!("the nodegroup {group}"))),
            );
        }
        if let Some((file, minions)) = roster(master, &self.fleet.tree, &mut Cx::default()) {
            named.extend(minions.into_keys().map(|id| (id, file.to_string())));
        }
        named
    }

    /// A file that is picked by a minion's id, and that none of the known minions has read.
    fn file_of_another_minion(&self) -> Option<Source> {
        let master = &self.fleet.master;
        let named_for_all = as_any_minion(master, |view| self.follow_all_targets(view));
        let is_unread =
            |file: &Source| self.applied.get(file).is_none() && !named_for_all.contains(file);
        for environment in self.fleet.tree.environments() {
            let patterns = environment.per_minion_globs();
            let globs: Vec<Glob> = patterns.iter().map(|pattern| Glob::new(pattern)).collect();
            // An id with dots in it is a path of several steps, but at the top of a root that would
            // fit any file.
            let fits = |name: &str, pattern: &str| {
                !pattern.starts_with('*') || depth(name) == depth(pattern)
            };
            let is_per_minion = |path: &Path| {
                let Some(name) = environment.name_of(path) else { return false };
                globs
                    .iter()
                    .zip(&patterns)
                    .any(|(glob, pattern)| glob.matches(&name) && fits(&name, pattern))
            };
            let paths =
                self.in_roots().iter().filter(|path| !globs.is_empty() && is_per_minion(path));
            let mut files = paths.map(|path| self.files.source(path));
            if let Some(file) =
                files.find(|file| is_unread(file) && !environment.has_consulted(*file))
            {
                return Some(file);
            }
        }
        let of_sources = self.fleet.ext_pillars.per_minion_files(master, &self.fleet.minions);
        of_sources.into_iter().map(|path| self.files.source(path)).find(is_unread)
    }

    /// Renders all that any target leads to, and returns those SLS files.
    fn follow_all_targets(&self, view: MinionView) -> HashSet<Source> {
        let tree = &self.fleet.tree;
        let top = Top::read_quietly(view, tree).unwrap_or_default();
        let mut reached = HashSet::default();
        for section in &top.sections {
            let Some(environment) = tree.environment(&section.environment) else { continue };
            let mut waiting = Vec::new();
            for (name, _) in section.entries().iter().flat_map(|entry| &entry.names) {
                waiting.extend_from_slice(
                    environment.globbed(name).as_deref().unwrap_or(std::slice::from_ref(name)),
                );
            }
            follow(view, environment, waiting, &mut reached);
        }
        reached
    }
}

/// Adds to `reached` the files of the `waiting` names, and all that they include.
fn follow(
    view: MinionView,
    environment: &Environment,
    mut waiting: Vec<Text>,
    reached: &mut HashSet<Source>,
) {
    while let Some(name) = waiting.pop() {
        let Ok(template) = environment.sls(&name) else { continue };
        if !reached.insert(template.file.source) {
            continue;
        }
        let rendering = template.render(view, environment, None, Sls::read);
        for include in rendering.data.iter().flat_map(|sls| &sls.includes).flatten() {
            waiting.extend(included_names(environment, &template, &include.name));
        }
    }
}

fn depth(path: &str) -> usize {
    path.matches('/').count()
}
