//! Walking playbooks as `ansible-playbook` would, with no module running.
//!
//! A `Run` is one playbook. `walker.rs` takes hosts through it in step, and `evaluation.rs` settles
//! one task for one host. The result for a host is an `Itinerary` of `Visit`s, from each of which a
//! `TaskView` renders with exactly the variables that the task saw.
//!
//! A host is walked alone, and shares its itinerary with all hosts that agree on what the walk read
//! (`sharing.rs`). Other hosts of its batch come along where `run_once` and its like need them
//! (`party.rs`). For `hostvars`, the hosts of its circle are walked together, once (`circles.rs`,
//! `Company`). Only `group_by`, `add_host`, `delegate_facts` and a look into another circle need all.

mod casting;
mod circles;
mod cohorts;
mod company;
mod effects;
mod evaluation;
mod footprint;
mod growing_map;
mod handlers;
mod host_run;
mod identity;
mod include_vars;
mod includes;
mod inputs;
mod itinerary;
mod loops;
mod magic;
mod meta;
mod overrides;
mod party;
mod precedent;
mod progress;
mod reads;
mod run;
mod sharing;
mod state;
mod tags;
mod tracing;
mod view;
mod walker;
mod world;

use std::path::PathBuf;
use std::sync::Arc;

pub use casting::limited_hosts;
pub use circles::Circle;
pub use cohorts::{Cohort, alike_in, has_open_conditions};
pub use footprint::{Footprint, add_templates, could_quote};
pub use host_run::{HostRun, HostTask, ItineraryId};
pub use inputs::KeptInputs;
pub use itinerary::{Doubt, Skip, Verdict};
pub use reads::Reader;
pub use run::Run;
pub use view::TaskView;

use super::playbook::{Library, Playbook, imported_playbooks};
use super::plugins::{Plugins, has_plugins};
use super::render::Renderer;
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::{Cx, NodeId};
use crate::format::glob::Glob;
use crate::format::write::text::{counted, some_of};
use reads::References;

/// The playbook of `--playbook`, or else every playbook of the project that no other imports.
pub struct Runs {
    /// Sorted by path.
    runs: Vec<Run>,
    /// The gaps and warnings of playbooks that could not be followed.
    cx: Cx,
    references: References,
}

impl Runs {
    pub fn of_playbook(playbook: Arc<Playbook>, renderer: &Arc<Renderer>) -> Self {
        Self {
            runs: vec![Run::new(playbook, renderer.clone())],
            cx: Cx::default(),
            references: References::default(),
        }
    }

    pub fn of_project(renderer: &Arc<Renderer>, library: &Arc<Library>) -> Self {
        let mut runs = Vec::new();
        let mut cx = Cx::default();
        if renderer.project().playbooks().is_cut_short {
            let gap =
                Diagnostic::new("the project has too many files to be searched for all playbooks");
            cx.gap(gap.with_help("--playbook FILE names one").cannot_know());
        }
        let mut without_hosts = Vec::new();
        for path in top_playbooks(renderer) {
            match Playbook::found(renderer, library, &path) {
                Ok(playbook) => {
                    let mut plays = playbook.plays().iter();
                    if plays.any(|play| play.hosts_fault.is_some() && !play.pattern_reads_the_run())
                    {
                        without_hosts.push(path.display().to_string());
                    }
                    let renderer = with_plugins_of(&playbook, renderer, &mut cx);
                    runs.push(Run::new(playbook.into(), renderer));
                }
                Err(fault) => cx.gap(fault),
            }
        }
        if !without_hosts.is_empty() {
            let message = format!(
                "{} left out where the hosts of a play are not known: {}",
                counted(without_hosts.len(), "playbook"),
                some_of(without_hosts.iter(), 3)
            );
            cx.warn(Diagnostic::new(message).with_help("-e gives a variable that `hosts` needs"));
        }
        Self { runs, cx, references: References::default() }
    }

    pub fn references(&self) -> &References {
        &self.references
    }

    pub fn all(&self) -> &[Run] {
        &self.runs
    }

    /// Adds the gaps and warnings of the playbooks that could not be followed.
    pub fn report(&self, cx: &mut Cx) {
        cx.absorb(&self.cx);
    }

    /// Walks each run that reaches the host. The gaps of a run are told by `HostRun::report`.
    pub fn of_host(&self, node: NodeId, cx: &mut Cx) -> Result<Vec<HostRun<'_>>> {
        self.report(cx);
        let mut reaching = Vec::new();
        for run in &self.runs {
            reaching.extend(run.of_host(node, cx)?);
        }
        Ok(reaching)
    }
}

/// Returns a renderer that knows the Python plugins beside a playbook and in its roles, and adds a
/// gap for those that may add variables.
fn with_plugins_of(playbook: &Playbook, renderer: &Arc<Renderer>, cx: &mut Cx) -> Arc<Renderer> {
    let project = renderer.project();
    let mut homes = playbook.plugin_homes();
    homes.retain(|home| *home != project.playbook_dir().path && has_plugins(project.files(), home));
    if homes.is_empty() {
        return renderer.clone();
    }
    homes.push(project.playbook_dir().path.clone());
    let plugins = Plugins::new(project.files(), project.config(), homes);
    cx.gaps.extend(plugins.vars_gaps(project.config()));
    renderer.sibling().with_plugins(plugins).into()
}

/// Lists the project's playbooks that the option `playbooks` lets through, without loading any.
pub fn playbook_paths(renderer: &Renderer) -> Vec<PathBuf> {
    let project = renderer.project();
    let globs: Vec<_> = project.options().playbooks.iter().map(|glob| Glob::new(glob)).collect();
    let is_wanted = |path: &PathBuf| {
        globs.is_empty() || globs.iter().any(|glob| glob.matches(&path.to_string_lossy()))
    };
    project.playbooks_to_follow().into_iter().filter(is_wanted).collect()
}

/// Lists those of `playbook_paths` that none of the others imports, sorted.
fn top_playbooks(renderer: &Renderer) -> Vec<PathBuf> {
    let mut paths = playbook_paths(renderer);
    let mut imported = foldhash::HashSet::default();
    for path in &paths {
        imported.extend(imported_playbooks(renderer, path).into_iter().filter(|it| it != path));
    }
    paths.retain(|path| !imported.contains(path));
    paths.sort_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
    paths
}
