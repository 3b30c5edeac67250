//! Opening the project, at the start and again after a save or a change of settings.

use std::hash::BuildHasher;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::{Cx, Fleet, NodeId, Options, Setting, SourceState, SourceStatus};
use crate::format::write::text::counted;
use crate::insight::data_cache::DataCache;
use crate::open::{Offer, Opened, Project};
use crate::outside::Outside;
use crate::tui::look::{Line, Role};
use crate::value::{Source, Text};

/// One opening of the project.
pub struct Loaded {
    /// Tells openings apart.
    pub revision: u64,
    pub project: Project,
    pub opened: Opened,
    pub label: String,
    /// The whole fleet.
    pub all: Arc<[NodeId]>,
    pub longest_name: usize,
    pub pattern_example: String,
    /// Without those that the project expects.
    pub gaps: Vec<Diagnostic>,
    pub warnings: Vec<Diagnostic>,
    /// The sources that rest on a default or a guess.
    pub assumed: Vec<SourceStatus>,
    /// For when no node is open.
    pub settings: Vec<Setting>,
    /// The `.whowins.toml` that keeps the choices.
    pub settings_text: String,
    /// The options that the settings files give.
    pub inherited: Options,
    pub memory: DataCache,
    words: OnceLock<Vec<Text>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    Start,
    /// Something stirred on the disk.
    Save,
    /// The user asked, so programs and servers are asked again too.
    Reload,
    Settings,
    /// A setting that alters a node's data and leaves the fleet as it is.
    WhatIf,
}

pub struct Request {
    pub revision: u64,
    pub cause: Cause,
    pub project: Project,
    /// A node that resolves in what is shown. If it no longer does, the project is broken.
    pub witness: Option<Text>,
    pub shown: Option<Arc<Loaded>>,
    /// The paths that have changed since that was opened, as far as they are known.
    pub unshown: Vec<PathBuf>,
}

pub struct Load {
    pub cause: Cause,
    pub project: Project,
    pub changed: Vec<PathBuf>,
    /// What git's own files hold, as far as they changed: a commit was made, or another checked out.
    pub head: Option<u64>,
    pub outcome: Outcome,
}

pub enum Outcome {
    Unchanged,
    Opened(Arc<Loaded>),
    Several(Vec<Offer>),
    Broken(Diagnostic),
}

pub fn load(request: Request) -> Load {
    let Request { revision, cause, project, witness, shown, mut unshown } = request;
    let (mut project, changed) =
        if cause == Cause::Start { (project, Vec::new()) } else { project.refreshed() };
    let (of_git, changed): (Vec<_>, Vec<_>) =
        changed.into_iter().partition(|path| path.iter().any(|name| name == ".git"));
    let contents: Vec<_> =
        of_git.iter().map(|path| project.files.read(path).ok().map(|file| file.bytes)).collect();
    let head =
        (!of_git.is_empty()).then(|| foldhash::fast::FixedState::default().hash_one(contents));
    if cause == Cause::Reload {
        project.outside = Outside::default();
    }
    let outcome = if cause == Cause::Save && changed.is_empty() {
        Outcome::Unchanged
    } else {
        match Loaded::open(revision, &project, witness.as_deref()) {
            Ok(loaded) => {
                unshown.extend(changed.iter().cloned());
                match shown.and_then(|shown| loaded.new_fault(&shown, &unshown, witness.as_deref()))
                {
                    Some(fault) => Outcome::Broken(fault),
                    None => Outcome::Opened(Arc::new(loaded)),
                }
            }
            Err(fault) => match project.offers() {
                Ok(offers) if offers.len() > 1 => Outcome::Several(offers),
                _ => Outcome::Broken(fault),
            },
        }
    };
    match &outcome {
        Outcome::Opened(loaded) => crate::open::log::assumptions(&loaded.opened),
        Outcome::Broken(fault) => crate::log::diagnostics("error", [fault]),
        Outcome::Unchanged | Outcome::Several(_) => {}
    }
    Load { cause, project, changed, head, outcome }
}

/// An offer's count of nodes, and that in words.
pub type Holding = (usize, Line);

pub fn describe(project: &Project, offer: &Offer) -> Holding {
    let mut project = project.clone();
    project.choose(offer);
    match Loaded::open(0, &project, None) {
        Ok(loaded) if loaded.all.is_empty() => (0, Line::muted("no nodes")),
        Ok(loaded) => (loaded.all.len(), Line::plain(counted(loaded.all.len(), "node"))),
        Err(fault) => (0, Line::of(format!("! {}", fault.message), Role::Warning).cut(40)),
    }
}

impl Loaded {
    fn open(revision: u64, project: &Project, witness: Option<&str>) -> Result<Self> {
        let mut cx = Cx::default();
        let opened = project.open(&mut cx)?;
        let fleet = &opened.fleet;
        let all =
            fleet.select(None, &mut cx).map_err(|error| Diagnostic::new(error.message))?.nodes;
        // A node that the fleet no longer lists, as after choosing a play, proves nothing.
        if let Some(node) =
            witness.and_then(|name| fleet.nodes().id(name)).filter(|node| all.contains(node))
        {
            fleet.resolve(node, &mut Cx::default())?;
        }
        let is_assumed =
            |source: &SourceStatus| matches!(source.state, SourceState::Assumed { .. });
        let (mut unchosen, mut shown) = (project.clone(), project.clone());
        shown.implied_flag = fleet.implied_flag();
        project.chosen.iter().for_each(|(name, _)| unchosen.chosen.unset(name));
        Ok(Self {
            revision,
            project: shown,
            label: fleet.label(),
            longest_name: all.iter().map(|node| fleet.nodes().name(*node).len()).max().unwrap_or(0),
            all: all.into(),
            pattern_example: fleet.pattern_example(),
            gaps: cx.gaps.into_iter().filter(|gap| !opened.expects(gap)).collect(),
            warnings: cx.warnings.into_iter().collect(),
            assumed: fleet.sources().into_iter().filter(is_assumed).collect(),
            settings: fleet.settings(None),
            settings_text: project.settings_text(&opened),
            inherited: unchosen.options()?,
            memory: DataCache::default(),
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
        witness: Option<&str>,
    ) -> Option<Diagnostic> {
        let faults = self.faults_in(saved, witness);
        if faults.is_empty() {
            return None;
        }
        let file_of = |fault: &Diagnostic| fault.origin.map(|origin| origin.source);
        let broken_before: Vec<_> = shown.faults_in(saved, witness).iter().map(file_of).collect();
        faults.into_iter().find(|fault| !broken_before.contains(&file_of(fault)))
    }

    fn faults_in(&self, saved: &[PathBuf], witness: Option<&str>) -> Vec<Diagnostic> {
        let fleet = self.fleet();
        let mut cx = Cx::default();
        if let Some(node) =
            witness.and_then(|name| fleet.nodes().id(name)).filter(|_| !saved.is_empty())
        {
            // An error here has kept the project from opening.
            _ = fleet.data(node, &mut cx);
        }
        let sources: Vec<Source> =
            saved.iter().map(|path| self.project.files.source(path)).collect();
        let is_in_saved =
            |gap: &Diagnostic| gap.origin.is_some_and(|origin| sources.contains(&origin.source));
        let met = cx.gaps.into_iter().filter(|gap| gap.is_failure() && is_in_saved(gap));
        met.chain(saved.iter().filter_map(|path| fleet.fault_in(path))).collect()
    }

    pub fn fleet(&self) -> &dyn Fleet {
        &*self.opened.fleet
    }

    pub fn name(&self, node: NodeId) -> &Text {
        self.fleet().nodes().name(node)
    }

    /// All that a pattern can name: groups and fact tests, then nodes.
    pub fn words(&self) -> impl Iterator<Item = &str> + Clone {
        let words = self.words.get_or_init(|| self.fleet().pattern_words());
        words.iter().chain(self.all.iter().map(|node| self.name(*node))).map(Text::as_str)
    }

    /// Whether every node may be resolved without the user asking. With consent, each node can
    /// cost a run of a program or a request to a server.
    pub fn may_survey(&self) -> bool {
        const MOST_NODES_WITH_CONSENT: usize = 500;
        let consent = self.opened.common.consent;
        let has_consent = consent.exec || consent.net;
        !has_consent || self.all.len() <= MOST_NODES_WITH_CONSENT
    }
}
