//! Top files: which SLS files a minion gets, and in which order (`Pillar.get_top` and
//! `top_matches`).

mod block;
mod entry;
mod file;
mod plain;
mod runs;

use std::sync::Arc;

use block::TargetBlock;
pub use entry::TopEntry;
use file::TopTemplate;
pub use file::Tops;
use indexmap::IndexMap;

use super::MinionView;
use super::doubt::Doubt;
use super::target::Verdict;
use super::tree::{Environment, Tree};
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::Cx;
use crate::value::{Origin, Source, Text};

/// The top files of a tree, as one minion sees them.
#[derive(Default)]
pub struct Top {
    /// The sections in the order in which they are applied.
    pub sections: Vec<Section>,
    /// Why a top file gives nothing.
    pub faults: Vec<Diagnostic>,
    /// The files that top files import, and that are not here.
    pub missing_imports: Vec<Source>,
    /// A template met something unknown, which may be the cause of the faults.
    pub has_gaps: bool,
    /// The included top files that do not exist.
    pub missing: Vec<MissingSls>,
    /// One of the faults makes Salt drop all that the top files say.
    is_void: bool,
}

/// A name in a top file or an `include` for which there is no file.
pub struct MissingSls {
    pub environment: Text,
    pub name: Text,
    pub named_at: Origin,
}

/// All that the top files say of one environment.
pub struct Section {
    pub environment: Text,
    blocks: Vec<Arc<TargetBlock>>,
    /// More than one file has this section, so a target may come again.
    is_pooled: bool,
}

/// What a malformed top file does to Salt.
#[derive(Clone)]
pub enum TopFault {
    /// This file gives nothing.
    Unrendered(Diagnostic),
    /// No top file gives anything.
    Void(Diagnostic),
    /// The master sends no pillar at all.
    Crash(Diagnostic),
}

impl TopFault {
    fn void(origin: Origin, message: String) -> Self {
        Self::Void(
            Diagnostic::at(origin, message)
                .with_help("for this, Salt drops all that the top files say"),
        )
    }
}

/// Words `cause` as an error at which the master gives up on a minion.
pub fn crash(cause: Diagnostic) -> Diagnostic {
    Diagnostic { message: format!("{}, so the master sends no pillar", cause.message), ..cause }
}

impl Top {
    /// Reads the top files of `pillarenv`, or of all environments. An error is one at which the
    /// master gives up on the minion.
    pub fn read(
        view: MinionView,
        tree: &Tree,
        pillarenv: Option<&str>,
        cx: &mut Cx,
    ) -> Result<Self> {
        let settings = &view.master.settings;
        let only = pillarenv.or(settings.keeps_environments_apart().then_some("base"));
        let is_read = |environment: &&Environment| only.is_none_or(|only| environment.name == only);
        let mut top = Self::default();
        for environment in tree.environments().filter(is_read) {
            let Some(main) = environment.main_top(view.master, cx) else { continue };
            match top.add(main, view, environment, cx) {
                Ok(includes) => top.add_included(includes, view, environment, cx)?,
                // Salt reads the top files of all environments in one `try`.
                Err(fault @ TopFault::Unrendered(_)) => {
                    top.report(fault, cx)?;
                    break;
                }
                Err(fault) => top.report(fault, cx)?,
            }
        }
        if top.is_void {
            top.sections.clear();
        }
        top.sections.retain(|section| pillarenv.is_none_or(|only| section.environment == only));
        let place = |name: &Text| settings.env_order.iter().position(|listed| listed == name);
        top.sections.sort_by_key(|section| place(&section.environment).unwrap_or(usize::MAX));
        Ok(top)
    }

    /// Reads the top files of the master's pillarenv, and drops the gaps and warnings.
    pub fn read_quietly(view: MinionView, tree: &Tree) -> Result<Self> {
        Self::read(view, tree, view.master.pillarenv.as_deref(), &mut Cx::default())
    }

    /// The top files of a minion on which the master gives up.
    pub fn of_crash(cause: Diagnostic) -> Self {
        Self { faults: vec![cause], ..Self::default() }
    }

    /// Adds the files that a top file includes. Salt does not follow their own includes.
    fn add_included(
        &mut self,
        includes: Vec<(Text, Origin)>,
        view: MinionView,
        environment: &Environment,
        cx: &mut Cx,
    ) -> Result<()> {
        for (name, named_at) in includes {
            let Some(included) = environment.included_top(&name, view.master) else {
                let message = format!("there is no top file {name}; Salt goes on without it");
                cx.warn(environment.with_near_miss(Diagnostic::at(named_at, message), &name));
                self.missing.push(MissingSls {
                    environment: environment.name.clone(),
                    name,
                    named_at,
                });
                continue;
            };
            if let Err(fault) = self.add(&included, view, environment, cx) {
                self.report(fault, cx)?;
            }
        }
        Ok(())
    }

    /// Adds a file's sections, and returns the top files that it includes.
    fn add(
        &mut self,
        top: &TopTemplate,
        view: MinionView,
        environment: &Environment,
        cx: &mut Cx,
    ) -> std::result::Result<Vec<(Text, Origin)>, TopFault> {
        let rendering = top.render(view, environment);
        rendering.report(cx);
        self.missing_imports.extend(rendering.missing_import);
        self.has_gaps |= !rendering.is_whole();
        let file = match &rendering.data {
            Ok(file) => file.as_ref().map_err(TopFault::clone)?,
            Err(cause) => {
                // Made-up minions are there to show what can be shown, so for them a top file that
                // only the master can render still gives its plain targets.
                let is_wanted = view.master.makes_up_minions && !cause.is_failure();
                let plain = is_wanted.then(|| top.plain_part(view.master)).flatten();
                let plain = plain.ok_or_else(|| TopFault::Unrendered(cause.clone()))?;
                let message =
                    format!("{}, so only the top file's plain lines are read", cause.message);
                cx.gap(Diagnostic { message, ..cause.clone() });
                self.has_gaps = true;
                plain
            }
        };
        for (environment, blocks) in file.sections.iter().cloned() {
            match self.sections.iter_mut().find(|section| section.environment == environment) {
                Some(section) => {
                    section.blocks.extend(blocks);
                    section.is_pooled = true;
                }
                None => self.sections.push(Section { environment, blocks, is_pooled: false }),
            }
        }
        Ok(file.includes.clone())
    }

    /// Records a fault as a gap, or fails if the master would give up.
    fn report(&mut self, fault: TopFault, cx: &mut Cx) -> Result<()> {
        self.is_void |= matches!(fault, TopFault::Void(_));
        let cause = match fault {
            TopFault::Unrendered(cause) | TopFault::Void(cause) => cause,
            TopFault::Crash(cause) => return Err(crash(cause)),
        };
        cx.gap(cause.clone());
        self.faults.push(cause);
        Ok(())
    }
}

impl Section {
    /// The targets that match, weakest first.
    pub fn matching(&self, view: MinionView, cx: &mut Cx) -> Result<Vec<&Arc<TopEntry>>> {
        let mut matching = Vec::new();
        let mut undecided: IndexMap<Doubt, Vec<&TopEntry>> = IndexMap::new();
        for entry in self.in_order(|block| block.candidates(view.minion)) {
            match view.test(entry.target.as_ref().map_err(|cause| crash(cause.clone()))?) {
                Verdict::Yes => matching.push(entry),
                Verdict::No => {}
                Verdict::Undecided(why) => undecided.entry(why).or_default().push(entry),
                Verdict::Broken(why) => return Err(crash(Diagnostic::at(entry.origin, why))),
            }
        }
        for (why, entries) in undecided {
            let more = if entries.len() > 1 { " and others like it are" } else { " is" };
            let consequence = format!("the target {}{more} taken not to match", entries[0].text);
            cx.gap(why.gap(&consequence).or_at(entries[0].origin));
        }
        Ok(matching)
    }

    /// All targets, weakest first.
    pub fn entries(&self) -> Vec<&Arc<TopEntry>> {
        self.in_order(|block| (0..block.entries.len()).collect())
    }

    /// Whether `ignore_missing` covers this name. Salt does not ask under which target it stands.
    pub fn excuses(&self, name: &str) -> bool {
        self.blocks.iter().any(|block| block.excuses(name))
    }

    /// The entries at the `positions` of each block, weakest first.
    fn in_order(&self, positions: impl Fn(&TargetBlock) -> Vec<usize>) -> Vec<&Arc<TopEntry>> {
        let mut placed = Vec::new();
        for (number, block) in self.blocks.iter().enumerate() {
            for position in positions(block) {
                let entry = &block.entries[position];
                if let Some(place) = self.final_place(entry, (number, position)) {
                    placed.push(((entry.order, place), entry));
                }
            }
        }
        placed.sort_by_key(|(rank, _)| *rank);
        placed.into_iter().map(|(_, entry)| entry).collect()
    }

    /// Where an entry is applied, as a block's number and a position in it. A target that comes
    /// again replaces the earlier entry, which then has no place, and takes over its position.
    fn final_place(&self, entry: &TopEntry, own: (usize, usize)) -> Option<(usize, usize)> {
        if !self.is_pooled {
            return Some(own);
        }
        let blocks = self.blocks.iter().enumerate();
        let mut places = blocks
            .filter_map(|(number, block)| Some((number, block.entries.get_index_of(&entry.text)?)));
        if places.clone().next_back() == Some(own) { places.next() } else { None }
    }

    /// The entries that are few enough to go through for each minion.
    pub fn entries_of_small_blocks(&self) -> impl Iterator<Item = &Arc<TopEntry>> {
        let small = self.blocks.iter().filter(|block| !block.is_large());
        small.flat_map(|block| block.entries.values())
    }
}
