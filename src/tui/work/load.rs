//! Opening the project, at the start and again after a save or a change of settings.

use std::hash::BuildHasher;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use super::next_step::NextStep;
use super::viewpoint::LastViewpoint;
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::steps::Steps;
use crate::fleet::{Cx, Fleet, NodeId, Options, Setting, SourceState, SourceStatus};
use crate::format::write::text::counted;
use crate::insight::data_cache::DataCache;
use crate::live;
use crate::open::{Offer, Opened, Project};
use crate::outside::Outside;
use crate::tui::look::{Line, Role};
use crate::tui::views::{self, View};
use crate::value::Text;

/// One "opening" of the project: what one load gave. Each save or change of settings makes another.
pub struct LoadedProject {
    /// A number that no other opening has. It is not a git revision.
    pub revision: u64,
    pub project: Project,
    pub opened: Opened,
    pub label: String,
    /// The whole fleet.
    pub all: Arc<[NodeId]>,
    /// The length of the longest node's name.
    pub longest_name: usize,
    pub pattern_example: String,
    /// What opening missed, without the gaps that the project expects.
    pub gaps: Vec<Diagnostic>,
    pub warnings: Vec<Diagnostic>,
    /// The sources that rest on a default or a guess.
    pub assumed: Vec<SourceStatus>,
    pub next_step: Option<NextStep>,
    /// The rows of the Settings dialog while no node is open.
    pub settings: Vec<Setting>,
    /// The `.whowins.toml` that keeps the choices.
    pub settings_text: String,
    /// The options that the settings files give.
    pub inherited: Options,
    /// The nodes' data, kept as the old side of the next save.
    pub data_cache: DataCache,
    /// The views that this fleet has, one for each key.
    pub views: Vec<&'static View>,
    pub last_viewpoint: LastViewpoint,
    /// The groups and fact tests that a pattern can name, found on first use.
    words: OnceLock<Vec<Text>>,
}

/// Why the project is loaded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LoadCause {
    Start,
    /// Something may have changed on the disk.
    Save,
    /// The user asked, so programs and servers are asked again too.
    Reload,
    Settings,
    /// A setting that alters a node's data and leaves the fleet as it is.
    WhatIf,
}

pub struct LoadRequest {
    pub revision: u64,
    pub cause: LoadCause,
    pub project: Project,
    /// A node that resolves in what is shown. If it no longer does, the project is broken.
    pub known_good_node: Option<Text>,
    pub shown: Option<Arc<LoadedProject>>,
    /// The paths that have changed since `shown` was opened, as far as they are known.
    pub unshown_paths: Vec<PathBuf>,
}

pub struct LoadResult {
    pub cause: LoadCause,
    /// The project with its files as they are now.
    pub project: Project,
    /// The paths at which those differ from the files of the request.
    pub changed: Vec<PathBuf>,
    /// A hash of those of git's own files that changed: a commit was made, or another checked out.
    pub head: Option<u64>,
    pub outcome: LoadOutcome,
}

pub enum LoadOutcome {
    /// No file that was read has changed.
    Unchanged,
    Opened(Arc<LoadedProject>),
    /// There are several ways to open the directory, and the user must choose.
    Several(Vec<Offer>),
    Broken(Diagnostic),
}

pub fn load(mut request: LoadRequest) -> LoadResult {
    let cause = request.cause;
    let (mut project, changed) = match cause {
        LoadCause::Start => (request.project.clone(), Vec::new()),
        _ => request.project.refreshed(),
    };
    let (of_git, changed): (Vec<_>, Vec<_>) =
        changed.into_iter().partition(|path| path.iter().any(|name| name == ".git"));
    let head = (!of_git.is_empty()).then(|| hash_of_files(&project, &of_git));
    if cause == LoadCause::Reload {
        // This forgets what programs and servers answered.
        project.outside = Outside::default();
    }
    let outcome = if cause == LoadCause::Save && changed.is_empty() {
        LoadOutcome::Unchanged
    } else {
        request.unshown_paths.extend(changed.iter().cloned());
        open(&project, &request)
    };
    match &outcome {
        LoadOutcome::Opened(loaded) => crate::open::log::assumptions(&loaded.opened),
        LoadOutcome::Broken(fault) => crate::log::diagnostics("error", [fault]),
        LoadOutcome::Unchanged | LoadOutcome::Several(_) => {}
    }
    LoadResult { cause, project, changed, head, outcome }
}

fn hash_of_files(project: &Project, paths: &[PathBuf]) -> u64 {
    let contents: Vec<_> =
        paths.iter().map(|path| project.files.read(path).ok().map(|file| file.bytes)).collect();
    foldhash::fast::FixedState::default().hash_one(contents)
}

fn open(project: &Project, request: &LoadRequest) -> LoadOutcome {
    let known_good_node = request.known_good_node.as_deref();
    let loaded = match LoadedProject::open(request.revision, project, known_good_node) {
        Ok(loaded) => loaded,
        Err(fault) => {
            return match project.offers() {
                Ok(offers) if offers.len() > 1 => LoadOutcome::Several(offers),
                _ => LoadOutcome::Broken(fault),
            };
        }
    };
    if let Some(shown) = &request.shown
        && let Some(fault) = loaded.new_fault(shown, &request.unshown_paths, known_good_node)
    {
        return LoadOutcome::Broken(fault);
    }
    LoadOutcome::Opened(Arc::new(loaded))
}

/// What the chooser says about one way to open the directory.
pub struct OfferSummary {
    pub has_nodes: bool,
    /// The count of nodes, or why it does not open.
    pub words: Line,
}

pub fn summarise(project: &Project, offer: &Offer) -> OfferSummary {
    let mut project = project.clone();
    project.choose(offer);
    let count = LoadedProject::open(0, &project, None).map(|loaded| loaded.all.len());
    let words = match &count {
        Ok(0) => Line::muted("no nodes"),
        Ok(count) => Line::plain(counted(*count, "node")),
        Err(fault) => Line::of(format!("! {}", fault.message), Role::Warning).cut(40),
    };
    OfferSummary { has_nodes: count.is_ok_and(|count| count > 0), words }
}

impl LoadedProject {
    pub fn open(revision: u64, project: &Project, known_good_node: Option<&str>) -> Result<Self> {
        let mut cx = Cx::default();
        let opened = project.open(&mut cx)?;
        let fleet = &opened.fleet;
        let all =
            fleet.select(None, &mut cx).map_err(|error| Diagnostic::new(error.message))?.nodes;
        // A node that the fleet no longer lists, as after choosing a play, proves nothing.
        if let Some(node) = known_good_node
            .and_then(|name| fleet.nodes().id(name))
            .filter(|node| all.contains(node))
        {
            fleet.resolve(node, &mut Cx::default())?;
        }
        let is_assumed =
            |source: &SourceStatus| matches!(source.state, SourceState::Assumed { .. });
        let sources = fleet.sources();
        let mut shown = project.clone();
        shown.implied_flag = fleet.implied_flag();
        // Without what the user chose, the options that remain are those of the settings files.
        let mut unchosen = project.clone();
        for (name, _) in project.chosen.iter() {
            unchosen.chosen.unset(name);
        }
        Ok(Self {
            revision,
            project: shown,
            label: fleet.label(),
            longest_name: all.iter().map(|node| fleet.nodes().name(*node).len()).max().unwrap_or(0),
            all: all.into(),
            pattern_example: fleet.pattern_example(),
            gaps: cx.gaps.into_iter().filter(|gap| !opened.expects(gap)).collect(),
            warnings: cx.warnings.into_iter().collect(),
            next_step: NextStep::among(&sources),
            assumed: sources.into_iter().filter(is_assumed).collect(),
            settings: fleet.settings(None),
            settings_text: project.settings_text(&opened),
            inherited: unchosen.options()?,
            data_cache: DataCache::default(),
            views: views::of_fleet(&**fleet),
            last_viewpoint: LastViewpoint::default(),
            words: OnceLock::new(),
            opened,
        })
    }

    /// A fault that a save has put into a file, where the tool goes on without that file. It breaks the
    /// project just as one at which the tool stops.
    fn new_fault(
        &self,
        shown: &Self,
        saved: &[PathBuf],
        known_good_node: Option<&str>,
    ) -> Option<Diagnostic> {
        let faults = self.faults_in(saved, known_good_node);
        if faults.is_empty() {
            return None;
        }
        let file_of = |fault: &Diagnostic| fault.origin.map(|origin| origin.source);
        let broken_before: Vec<_> =
            shown.faults_in(saved, known_good_node).iter().map(file_of).collect();
        faults.into_iter().find(|fault| !broken_before.contains(&file_of(fault)))
    }

    /// The faults in the saved files that the tool would pass over.
    fn faults_in(&self, saved: &[PathBuf], known_good_node: Option<&str>) -> Vec<Diagnostic> {
        let node = known_good_node.and_then(|name| self.fleet().nodes().id(name));
        live::faults_in(self.fleet(), &self.project.files, saved, node)
    }

    pub fn fleet(&self) -> &dyn Fleet {
        &*self.opened.fleet
    }

    /// The fleet's steps and files, if the project has code that whowins can follow.
    pub fn steps(&self) -> Option<&dyn Steps> {
        self.fleet().steps().filter(|steps| steps.has_code())
    }

    pub fn name(&self, node: NodeId) -> &Text {
        self.fleet().nodes().name(node)
    }

    /// All that a pattern can name: groups and fact tests, then nodes.
    pub fn words(&self) -> impl Iterator<Item = &str> + Clone {
        let words = self.words.get_or_init(|| self.fleet().pattern_words());
        words.iter().chain(self.all.iter().map(|node| self.name(*node))).map(Text::as_str)
    }

    /// Whether every node may be resolved without the user asking.
    pub fn may_resolve_all(&self) -> bool {
        live::may_resolve_unasked(&self.opened, self.all.len())
    }
}
