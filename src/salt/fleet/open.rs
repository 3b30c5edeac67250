//! Opening a project: its master, its roots and its minions, and what the user should know of them.

use std::collections::HashSet;
use std::sync::OnceLock;

use super::made_up::{MadeUpFiles, debian_grains};
use super::own_files::{OwnFiles, own_files};
use super::{Roster, SaltFleet, as_any_minion, names};
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::Cx;
use crate::fleet::steps::Steps;
use crate::format::write::text::counted;
use crate::outside::Outside;
use crate::project::{Kind, Snapshot};
use crate::salt::external::ExtPillars;
use crate::salt::master::{Master, PillarRoot};
use crate::salt::minions::{ListedMinions, Minions};
use crate::salt::options::SaltOptions;
use crate::salt::states::States;
use crate::salt::target::Target;
use crate::salt::top::Top;
use crate::salt::tree::{Environment, Root, Tree, dangling_link};
use crate::value::{Map, Text};

/// The minions of a project that has no directory of grains.
#[derive(Default)]
struct MinionsByName {
    listed: ListedMinions,
    roster: Option<Roster>,
    own_files: Vec<OwnFiles>,
    /// Those of them that are made up.
    samples: HashSet<Text>,
    made_up: MadeUpFiles,
}

impl SaltFleet {
    pub fn open(
        files: &Snapshot,
        options: &SaltOptions,
        outside: &Outside,
        cx: &mut Cx,
    ) -> Result<Self> {
        let mut options = options.clone();
        let mut opening = Cx::default();
        let mut fleet = Self::open_alone(files, &options, outside, &mut opening)?;
        // An empty screen helps nobody.
        let is_empty = fleet.minions.nodes.is_empty()
            || !(options.sample_minions || has_source(&fleet.master, &fleet.tree));
        if options.is_explored && options.grains_dir.is_none() && is_empty {
            options.sample_minions = true;
            opening = Cx::default();
            fleet = Self::open_alone(files, &options, outside, &mut opening)?;
            fleet.implies_samples = true;
        }
        cx.absorb(&opening);
        fleet.rivals = fleet.open_rivals(&options)?;
        Ok(fleet)
    }

    /// Opens the project with just these options, and without rivals.
    pub(super) fn open_alone(
        files: &Snapshot,
        options: &SaltOptions,
        outside: &Outside,
        cx: &mut Cx,
    ) -> Result<Self> {
        let mut master = Master::read(files, options, outside, cx)?;
        cx.gaps.extend(master.unfollowed_options());
        let roots = master.pillar_roots(options, cx)?;
        for root in roots.iter().filter(|root| files.kind(&root.directory) == Kind::Dangling) {
            cx.gap(dangling_link(files.source(&root.directory)));
        }
        let added_state_roots = master.added_state_roots(options)?;
        let by_name = match options.grains_dir {
            Some(_) => MinionsByName::default(),
            None => MinionsByName::find(&mut master, &roots, &added_state_roots, options, cx),
        };
        cx.gaps.extend(by_name.made_up.gap.clone());
        let made_up_roots = [("base".into(), by_name.made_up.pillar_roots.clone())];
        let fleet = Self {
            minions: Minions::new(&master, options, by_name.listed)?,
            tree: Tree::new(roots_of(files, &roots).chain(made_up_roots)),
            ext_pillars: ExtPillars::new(&master),
            states: States::new(added_state_roots),
            made_up: by_name.made_up,
            formula: options.formula.map(Text::from),
            master,
            roots,
            roster: by_name.roster,
            own_files: by_name.own_files,
            samples: by_name.samples,
            implies_samples: false,
            rivals: Vec::new(),
            has_source: OnceLock::new(),
            seems_to_lack_a_root: OnceLock::new(),
            common_targets: OnceLock::new(),
            unread_masters: OnceLock::new(),
            named_files: OnceLock::new(),
        };
        fleet.warn_of_misspelled_tops(cx);
        fleet.report_empty_pillars(options, cx);
        fleet.warn_of_minions(cx);
        fleet.warn_of_missing_nodegroups(cx);
        Ok(fleet)
    }

    fn warn_of_misspelled_tops(&self, cx: &mut Cx) {
        let top_name = self.master.settings.top_name();
        for environment in self.tree.environments() {
            if environment.top_file(&self.master).is_err()
                && let Some(file) = environment.near_miss(top_name)
            {
                let message = format!("Salt looks for {top_name}, and never reads this file");
                cx.warn(Diagnostic::at(file.whole(), message).with_help("rename it"));
            }
        }
    }

    /// Says why a pillar is empty, where that is for want of a root or a top file.
    fn report_empty_pillars(&self, options: &SaltOptions, cx: &mut Cx) {
        let has_top_file = self.has_top_file();
        if !self.ext_pillars.names().is_empty() {
            return;
        }
        let master_has_roots = self.master.settings.pillar_roots.is_some();
        if !has_top_file {
            // States need no pillar, so where there are some, only questions on the pillar tell.
            if !self.has_code() {
                self.report_missing_top(cx);
            }
            return;
        }
        let Some(name) = &self.master.pillarenv else { return };
        let has_root = self.roots.iter().any(|root| root.environment == *name);
        let are_roots_configured = master_has_roots && options.pillar_roots.is_none();
        let help = format!("name its directory with --pillar-root {name}=DIR");
        if !has_root {
            let rootless = Diagnostic::new(format!("the environment {name} has no pillar root"))
                .with_help(help);
            if are_roots_configured {
                cx.warn(rootless);
            } else {
                cx.gap(rootless.cannot_know());
            }
        } else if !are_roots_configured && !self.may_have_section_for(name) {
            let message = format!(
                "the top file has no section for {name}, which may have another root on the master"
            );
            cx.gap(Diagnostic::new(message).with_help(help).cannot_know());
        }
    }

    /// Says so if every pillar is empty for want of a top file.
    pub(in crate::salt) fn report_missing_top(&self, cx: &mut Cx) {
        if *self
            .has_source
            .get_or_init(|| self.has_top_file() || !self.ext_pillars.names().is_empty())
        {
            return;
        }
        let help = "name the pillar's directory with --pillar-root, or a server's path with --map";
        let empty = Diagnostic::new("no pillar root has a top file, so every pillar is empty")
            .with_help(help);
        // The master has a root by default, and it was not found here.
        if self.roots.is_empty() && self.master.settings.pillar_roots.is_none() {
            cx.gap(empty.cannot_know());
        } else {
            cx.warn(empty);
        }
    }

    /// This errs towards yes where the top file cannot be read without a minion.
    fn may_have_section_for(&self, environment: &str) -> bool {
        let top = as_any_minion(&self.master, |view| {
            Top::read(view, &self.tree, Some(environment), &mut Cx::default())
        });
        top.map_or(true, |top| !top.sections.is_empty() || top.has_gaps || !top.faults.is_empty())
    }

    fn warn_of_minions(&self, cx: &mut Cx) {
        self.minions.warn_of_unread_files(cx);
        if !self.samples.is_empty() {
            let made_up = counted(self.samples.len(), "made-up minion");
            let message = format!("the fleet has {made_up}, named after the top file's targets");
            let help = "--grains-dir or --node names the real ones";
            cx.warn(Diagnostic::new(message).with_help(help));
        } else if self.minions.nodes.is_empty() && self.minions.directory.is_none() {
            let message = "neither a top file nor a roster names a minion";
            let help = "give --grains-dir, name one with --node, or have some made up with \
                --sample-minions";
            cx.warn(Diagnostic::new(message).with_help(help));
        }
    }

    fn warn_of_missing_nodegroups(&self, cx: &mut Cx) {
        if !self.master.settings.lacks_nodegroups {
            return;
        }
        let mut entries = self.common_targets().iter().map(|(_, entry)| entry);
        let Some(entry) = entries.find(|entry| entry.matcher == "nodegroup") else { return };
        let group = &entry.text;
        let whom =
            if self.master.nodegroups.contains(group) { "only a made-up minion" } else { "nobody" };
        let message = format!("no nodegroups are configured, so {group} and its like match {whom}");
        let help = "give --salt-config, or [salt.nodegroups] in .whowins.toml";
        cx.warn(Diagnostic::at(entry.origin, message).with_help(help));
    }
}

impl MinionsByName {
    /// The minions that the roster and the top files name. With `--sample-minions`, one is made up
    /// for each other target, and the master gains the nodegroups that those need.
    ///
    /// Each step has a tree of its own, since a tree remembers the targets that it has parsed with
    /// the nodegroups of that time, and the files that it was asked for.
    fn find(
        master: &mut Master,
        roots: &[PillarRoot],
        added_state_roots: &[PillarRoot],
        options: &SaltOptions,
        cx: &mut Cx,
    ) -> Self {
        let mut found = Self::default();
        let mut for_nodegroups = Vec::new();
        if options.sample_minions {
            for (_, entry) in names::common_targets(master, &tree_of(&master.files, roots)) {
                if entry.matcher == "nodegroup" && master.nodegroups.assume(&entry.text) {
                    for_nodegroups.push(entry.text.clone());
                }
            }
        }
        let tree = tree_of(&master.files, roots);
        if let Some((file, minions)) = names::roster(master, &tree, cx) {
            found.roster = Some(Roster { file, minion_count: minions.len() });
            found.listed = minions;
        }
        for root in roots {
            found.own_files.extend(own_files(
                &master.files,
                &root.directory,
                master.settings.top_name(),
            ));
        }
        for id in found.own_files.iter().flat_map(|directory| &directory.ids) {
            found.listed.entry(id.clone()).or_default();
        }
        found.add_targets(master, &tree, options);
        if !options.sample_minions {
            return found;
        }
        found.samples.extend(for_nodegroups);
        let state_roots = master.state_roots(added_state_roots, roots).roots;
        if found.listed.is_empty() {
            // The top files of the states are written like the pillar's.
            found.add_targets(master, &tree_of(&master.files, &state_roots), options);
        }
        let has_pillar = has_source(master, &tree);
        if !has_pillar {
            found.made_up = MadeUpFiles::of_tops(master, roots, &state_roots);
        } else if found.listed.keys().all(|id| found.samples.contains(id)) {
            found.made_up = MadeUpFiles::of_examples(&master.files, roots);
        }
        found.add_samples(found.made_up.minions.clone());
        if found.listed.is_empty() {
            found.add_samples([("minion".into(), Map::default())]);
        }
        for (id, grains) in &mut found.listed {
            if !has_pillar && grains.is_empty() && found.samples.contains(id) {
                *grains = debian_grains();
            }
        }
        found
    }

    /// Adds the minions that a tree's top files name, and on request a sample of each other target.
    fn add_targets(&mut self, master: &Master, tree: &Tree, options: &SaltOptions) {
        let entries = names::common_targets(master, tree);
        let targets = entries.iter().filter_map(|(_, entry)| entry.target.as_ref().ok());
        for id in targets.clone().flat_map(Target::named_ids) {
            self.listed.entry(id).or_default();
        }
        if options.sample_minions {
            self.add_samples(targets.filter_map(names::sample));
        }
    }

    fn add_samples(&mut self, samples: impl IntoIterator<Item = (Text, Map)>) {
        for (id, grains) in samples {
            if !self.listed.contains_key(&id) {
                self.samples.insert(id.clone());
                self.listed.insert(id, grains);
            }
        }
    }
}

/// Whether a top file or an external pillar could give any minion data.
fn has_source(master: &Master, tree: &Tree) -> bool {
    let top_name = master.settings.top_name();
    let has_top =
        |it: &Environment| it.top_file(master).is_ok() || it.near_miss(top_name).is_some();
    master.option("ext_pillar").is_some() || tree.environments().any(has_top)
}

fn tree_of(files: &Snapshot, roots: &[PillarRoot]) -> Tree {
    Tree::new(roots_of(files, roots))
}

fn roots_of(files: &Snapshot, roots: &[PillarRoot]) -> impl Iterator<Item = (Text, Vec<Root>)> {
    roots.iter().map(|configured| {
        let root =
            Root { glob: configured.glob.clone(), ..Root::new(files, &configured.directory) };
        (configured.environment.clone(), vec![root])
    })
}
