//! An opened project: each stage, built whole from the earlier ones.

use std::sync::{Arc, OnceLock};

use super::config::Affects;
use super::inventory::Inventory;
use super::options::AnsibleOptions;
use super::playbook::{ActivePlay, Library, Playbook};
use super::plugins::Plugins;
use super::project::AnsibleProject;
use super::render::Renderer;
use super::sources::LoadedInventory;
use super::variables::Variables;
use super::walk::Runs;
use super::writes::Writes;
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::{Cx, NodeId, SourceState, SourceStatus};
use crate::outside::Outside;
use crate::project::Snapshot;

pub struct Model {
    project: Arc<AnsibleProject>,
    sources: LoadedInventory,
    variables: Arc<Variables>,
    renderer: Arc<Renderer>,
    library: Arc<Library>,
    playbook: Option<Arc<Playbook>>,
    /// Most commands never look at a task, so the playbooks are found and loaded on first use.
    runs: OnceLock<Runs>,
    writes: Writes,
    left_out: Vec<SourceStatus>,
}

impl Model {
    pub fn open(
        files: &Snapshot,
        options: AnsibleOptions,
        outside: &Outside,
        cx: &mut Cx,
    ) -> Result<Self> {
        let project = Arc::new(AnsibleProject::open(files, options, outside, cx)?);
        let sources = LoadedInventory::load(&project, cx)?;
        let variables = Arc::new(Variables::new(
            project.clone(),
            sources.inventory().clone(),
            sources.source_dirs().to_vec(),
        ));
        let renderer = Renderer::new(variables.clone());
        let library = Arc::new(Library::new(&project));
        let playbook = Playbook::chosen(&renderer, &library)?.map(Arc::new);

        let mut plugin_homes = vec![project.playbook_dir().path.clone()];
        plugin_homes.extend(playbook.iter().flat_map(|playbook| playbook.plugin_homes()));
        let plugins = Plugins::new(files, project.config(), plugin_homes);
        let mut left_out = Vec::new();
        for gap in plugins.vars_gaps(project.config()) {
            let name = gap.unavailable().map(|source| source.to_string()).unwrap_or_default();
            left_out.push(leave_out(name, "vars plugin", gap, cx));
        }
        for gap in unsupported_settings(&project, &sources) {
            let name = gap.origin.map(|at| at.source.to_string()).unwrap_or_default();
            left_out.push(leave_out(name, "setting", gap, cx));
        }
        let renderer = renderer.with_plugins(plugins).into();
        let runs = OnceLock::new();
        let writes = Writes::default();
        Ok(Self {
            project,
            sources,
            variables,
            renderer,
            library,
            playbook,
            runs,
            writes,
            left_out,
        })
    }

    pub fn project(&self) -> &AnsibleProject {
        &self.project
    }

    pub fn sources(&self) -> &LoadedInventory {
        &self.sources
    }

    pub fn inventory(&self) -> &Inventory {
        self.sources.inventory()
    }

    pub fn variables(&self) -> &Variables {
        &self.variables
    }

    pub fn renderer(&self) -> &Renderer {
        &self.renderer
    }

    pub fn playbook(&self) -> Option<&Playbook> {
        self.playbook.as_deref()
    }

    pub fn writes(&self) -> &Writes {
        &self.writes
    }

    /// Returns the playbook of `--playbook`, or else every playbook that no other imports.
    pub fn runs(&self) -> &Runs {
        self.runs.get_or_init(|| match &self.playbook {
            Some(playbook) => Runs::of_playbook(playbook.clone(), &self.renderer),
            None => Runs::of_project(&self.renderer, &self.library),
        })
    }

    /// Returns a status for each plugin and setting that could change an answer, and is not
    /// applied.
    pub fn left_out(&self) -> &[SourceStatus] {
        &self.left_out
    }

    /// Returns the plays that the options choose. There are none without a playbook.
    pub fn chosen_plays(&self) -> impl Iterator<Item = ActivePlay<'_>> {
        self.playbook.iter().flat_map(|playbook| {
            playbook.chosen_plays().map(|play| ActivePlay::new(playbook, play, &self.renderer))
        })
    }

    /// Returns the play in which a host is shown. A host that no chosen play targets still reads
    /// the inventory's files, so it is shown without a play, unless the user asked for it by name.
    pub fn play_of(&self, node: NodeId) -> Result<Option<ActivePlay<'_>>> {
        let Some(playbook) = &self.playbook else { return Ok(None) };
        let name = self.inventory().host_name(node);
        match playbook.play_of(self.inventory().resolve_localhost(node)) {
            Some(play) => Ok(Some(ActivePlay::new(playbook, play, &self.renderer))),
            None if self.project.loader().is_asked_about(name) => {
                Err(playbook.not_targeted_error(node, name))
            }
            None => Ok(None),
        }
    }
}

/// Returns the gaps of those unsupported settings that bear on what this opening shows.
fn unsupported_settings(project: &AnsibleProject, sources: &LoadedInventory) -> Vec<Diagnostic> {
    let matters = |affects| match affects {
        Affects::Templates => project.options().renders || sources.has_plugins(),
        // Only the answers that these affect report them.
        Affects::TasksElsewhere | Affects::Export => false,
    };
    let settings = project.config().unsupported.iter();
    settings.filter(|setting| matters(setting.affects)).map(|setting| setting.gap.clone()).collect()
}

/// Adds a gap, and returns its row for the Sources view.
fn leave_out(name: String, what: &str, gap: Diagnostic, cx: &mut Cx) -> SourceStatus {
    cx.gap(gap.clone());
    SourceStatus { origin: gap.origin, ..SourceStatus::new(name, what, SourceState::Failed(gap)) }
}
