//! Compiles one minion's highstate, and tells what Salt refuses from what is only not known here.

use std::cell::OnceCell;
use std::path::Path;
use std::sync::Arc;

use super::highstate::Highstate;
use super::tree::StateTree;
use crate::diagnostic::{Diagnostic, DiagnosticKind, Result};
use crate::fleet::references::{Reached, References};
use crate::fleet::{Cx, NodeId};
use crate::salt::MinionView;
use crate::salt::fleet::SaltFleet;
use crate::salt::master::Master;
use crate::salt::minions::Minion;
use crate::salt::render::PillarLines;
use crate::value::Map;
use crate::value::traced_text::Detail;

/// One minion's highstate, with all that its templates can see.
pub struct Run<'a> {
    pub tree: &'a StateTree,
    pub highstate: Arc<Highstate>,
    pub detail: Detail,
    master: &'a Master,
    minion: Arc<Minion>,
    pillar: Arc<Map>,
    pillar_lines: OnceCell<PillarLines>,
    /// Why Salt runs no state at all on this minion.
    pub errors: Vec<Diagnostic>,
    /// The state files that are missing or cannot be rendered here, and the requisites that may
    /// lead into them.
    pub holes: Vec<Diagnostic>,
}

/// Why a minion's highstate fails.
#[derive(Default)]
pub struct StateErrors {
    /// Salt runs no state at all.
    pub of_states: Vec<Diagnostic>,
    /// A template of a file reads what is undefined.
    pub of_files: Vec<Diagnostic>,
}

impl StateErrors {
    /// Forgets what a pillar that is not read could mend.
    pub fn drop_undefined(&mut self) {
        self.of_states.retain(|error| error.kind != DiagnosticKind::Undefined);
        self.of_files.clear();
    }
}

impl Run<'_> {
    pub fn view(&self) -> MinionView<'_> {
        MinionView { master: self.master, minion: &self.minion, pillar: &self.pillar }
    }

    pub fn pillar_lines(&self) -> &PillarLines {
        self.pillar_lines.get_or_init(|| PillarLines::new(&self.pillar))
    }

    /// Reports all that is not known of the states, down to single arguments.
    pub fn report(&self, cx: &mut Cx) {
        cx.gaps.extend(self.holes.iter().cloned());
        for file in self.highstate.files.0.iter() {
            file.rendering.report(cx);
        }
    }
}

impl SaltFleet {
    /// The minion's highstate, or the first reason for which Salt refuses it.
    pub(super) fn run(&self, node: NodeId, detail: Detail, cx: &mut Cx) -> Result<Run<'_>> {
        let run = self.attempt(node, detail, cx)?;
        match run.errors.first() {
            Some(error) => Err(error.clone()),
            None => Ok(run),
        }
    }

    /// Every reason for which Salt refuses to run a minion's states, and with `renders_files` then
    /// those for which it fails at a file for want of a key.
    pub(in crate::salt) fn state_errors(&self, node: NodeId, renders_files: bool) -> StateErrors {
        let mut cx = Cx::default();
        let mut errors = StateErrors::default();
        match self.attempt(node, Detail::Text, &mut cx) {
            Ok(run) if run.errors.is_empty() && renders_files && cx.gaps.is_empty() => {
                let files =
                    run.files(None, &mut cx).into_iter().filter(|file| file.doubt.is_none());
                let failures = files.filter_map(|file| file.content.err());
                errors.of_files.extend(failures.filter(|failure| failure.missing.is_some()));
            }
            Ok(run) => errors.of_states = run.errors,
            Err(error) => errors.of_states.extend(error.is_failure().then_some(error)),
        }
        // A project that has no pillar may keep it elsewhere.
        let mut missing = Cx::default();
        self.report_missing_top(&mut missing);
        if !missing.gaps.is_empty() {
            errors.drop_undefined();
        }
        errors
    }

    /// The state files that a minion gets, and which of their states.
    pub(in crate::salt) fn reached_states(&self, node: NodeId, cx: &mut Cx) -> Result<Reached> {
        let mut reached = Reached::default();
        if !self.state_tree(Detail::Text).has_top_file(&self.master) {
            return Ok(reached);
        }
        let run = self.run(node, Detail::Text, cx)?;
        cx.gaps.extend(run.holes.iter().cloned());
        reached.running.extend(run.highstate.states.iter().map(|state| state.at));
        for file in run.highstate.files.0.iter() {
            reached.files.insert(file.source);
            if !file.is_partial() {
                let found = self.of_file(Path::new(file.source.name().as_str()));
                let states = found.sections.iter().filter(|it| !it.label.ends_with(": extend"));
                reached.skipped.extend(states.map(|state| file.source.line(*state.lines.start())));
            }
        }
        Ok(reached)
    }

    /// `cx` gains the gaps of the pillar and of the top files.
    pub(super) fn attempt(&self, node: NodeId, detail: Detail, cx: &mut Cx) -> Result<Run<'_>> {
        let master = &self.master;
        let tree = self.state_tree(detail);
        let mut own = cx.sibling();
        let pillar = self.pillar(node, &mut own)?;
        let is_pillar_whole = own.gaps.is_empty() && self.made_up.gap.is_none();
        let minion = pillar.minion;
        let pillar = pillar.part.data.whole();
        let view = MinionView { master, minion: &minion, pillar: &pillar };
        own.gaps.extend(self.gap_in_state_tops(tree));
        let matches = tree.matches(view, &mut own);
        cx.absorb(&own);
        let gathered = tree.gather(view, &matches?);
        if gathered.files.iter().any(|file| file.rendering.reads_pillar()) {
            let mut missing = Cx::default();
            self.report_missing_top(&mut missing);
            cx.warnings.extend(missing.gaps.into_iter().chain(missing.warnings));
        }
        let highstate = tree.highstate(gathered.files, master);

        let mut errors = Vec::new();
        let mut holes = Vec::new();
        // What is missing from the pillar may be the very cause of a failure.
        let is_certain = |fault: &Diagnostic| fault.is_failure() && is_pillar_whole;
        let as_gap = |fault: &Diagnostic| {
            if fault.is_failure() { fault.clone().cannot_know() } else { fault.clone() }
        };
        for fault in gathered.faults.iter().chain(&highstate.faults.errors) {
            if is_certain(fault) { errors.push(fault.clone()) } else { holes.push(as_gap(fault)) }
        }
        let unresolved = &highstate.faults.unresolved;
        // A state that is not known here may be the one that a requisite names.
        let is_whole = || {
            is_pillar_whole && own.gaps.is_empty() && holes.is_empty() && highstate.has_all_names()
        };
        if unresolved.is_empty() || is_whole() {
            errors.extend_from_slice(unresolved);
        } else {
            holes.extend(unresolved.iter().map(as_gap));
        }
        Ok(Run {
            tree,
            highstate,
            detail,
            master,
            minion,
            pillar,
            pillar_lines: OnceCell::new(),
            errors,
            holes,
        })
    }

    /// Why a minion may get states that no top file here gives it.
    fn gap_in_state_tops(&self, tree: &StateTree) -> Option<Diagnostic> {
        if let Some(origin) = self.master.settings.states.master_tops {
            let message = "master_tops may give a minion further states, and is not followed";
            return Some(Diagnostic::at(origin, message).cannot_know());
        }
        if tree.has_top_file(&self.master) {
            let roots = self.state_roots();
            let gap = roots.lacking.clone().filter(|_| roots.lacks_first)?;
            return Some(
                gap.with_help("its files would hide those that are here; --map says where it is"),
            );
        }
        let gap = self.state_roots().lacking.clone();
        let gap =
            gap.unwrap_or_else(|| Diagnostic::new("no state root has a top file").cannot_know());
        Some(gap.with_help(
            "name the states' directory with --state-root, or a server's path with --map",
        ))
    }
}
