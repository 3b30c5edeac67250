//! What the workers are asked. Each question follows from the state alone and is asked again only
//! when it differs, so no key has to remember what it makes stale.

use std::hash::Hash;
use std::sync::Arc;

use super::Effect;
use crate::fleet::Cx;
use crate::tui::look::Line;
use crate::tui::state::list::ListPane;
use crate::tui::state::variables::VariableRow;
use crate::tui::state::{Pane, State};
use crate::tui::views::{self, View, ViewInputs};
use crate::tui::work::key_uses::KeyUses;
use crate::tui::work::load::{self, LoadCause, LoadedProject};
use crate::tui::work::node_steps::{self, NodeSteps};
use crate::tui::work::why::{self, Remark, SeenKey, Subject};
use crate::tui::work::{Answer, JobKind, change_count, findings, open_node, problems, select};
use crate::value::{Secrets, Text};

/// In a larger fleet `check` takes much time and memory, and waits until Problems is opened.
const MOST_NODES_CHECKED_UNASKED: usize = 20_000;

impl State {
    pub(super) fn load(&mut self, cause: LoadCause) {
        let open_node = self.variables.open_node.as_ref().filter(|open| open.data.is_ok());
        let request = load::LoadRequest {
            revision: self.jobs.fresh_number(),
            cause,
            project: self.session.project.clone(),
            known_good_node: open_node.map(|open_node| open_node.name.clone()),
            shown: self.session.shown.clone(),
            unshown_paths: self.session.unshown_paths.iter().cloned().collect(),
        };
        self.session.load_cause = cause;
        self.ask(JobKind::Load, request.revision, move |_| {
            Answer::Load(Box::new(load::load(request)))
        });
    }

    /// Starts a job for each thing on the screen that no longer fits the state.
    pub(super) fn ask_questions(&mut self) {
        if let Some(loaded) = self.session.shown.clone() {
            self.ask_for_targets(loaded.clone());
            self.ask_for_open_node(loaded.clone());
            self.ask_for_node_steps(loaded.clone());
            self.ask_for_listing(loaded.clone());
            self.ask_about_fleet(loaded);
        }
        self.ask_why();
    }

    /// Has a worker do `work`, unless `question`, which is all that the answer depends on, is
    /// unchanged.
    pub(super) fn ask(
        &mut self,
        kind: JobKind,
        question: impl Hash,
        work: impl FnOnce(&mut Cx) -> Answer + Send + 'static,
    ) {
        if let Some(job) = self.jobs.ask(kind, question, self.now, work) {
            self.effects.push(Effect::Work(job));
        }
    }

    fn ask_for_targets(&mut self, loaded: Arc<LoadedProject>) {
        let pattern = self.pattern.input.value().to_owned();
        // Under an unfinished pattern the last good list stays, and it must follow a reload too.
        let last_good = match &self.nodes.targets {
            None => Some(String::new()),
            Some(targets) if targets.loaded.revision != loaded.revision => {
                Some(targets.pattern.clone())
            }
            Some(_) => None,
        };
        self.ask(JobKind::SelectNodes, (loaded.revision, pattern.clone()), move |_| {
            match select::select(&loaded, &pattern) {
                Ok(targets) => Answer::Select { targets: Some(targets), error: None },
                Err(error) => {
                    let targets = last_good.and_then(|good| select::select(&loaded, &good).ok());
                    Answer::Select { targets, error: Some(error) }
                }
            }
        });
    }

    fn ask_for_open_node(&mut self, loaded: Arc<LoadedProject>) {
        let Some(name) = self.nodes.current().cloned() else {
            self.jobs.withdraw(JobKind::OpenNode);
            if self.variables.open_node.is_some() {
                self.show_open_node(None);
            }
            return;
        };
        // A node that a reload removed stays until the list has caught up.
        let Some(node) = loaded.fleet().nodes().id(&name) else { return };
        let previous = self.session.transition.as_ref().map(|transition| transition.before.clone());
        let viewpoint = self.variables.viewpoint.clone();
        let revisions = (loaded.revision, previous.as_ref().map(|previous| previous.revision));
        self.ask(JobKind::OpenNode, (revisions, name, viewpoint.clone()), move |_| {
            Answer::OpenNode(Arc::new(match viewpoint {
                Some(viewpoint) => {
                    open_node::resolve_as_seen(viewpoint, loaded, previous.as_ref(), node)
                }
                None => open_node::resolve(loaded, previous.as_deref(), node),
            }))
        });
    }

    /// The project's code is read only once the node's data is on the screen.
    fn ask_for_node_steps(&mut self, loaded: Arc<LoadedProject>) {
        let Some(open_node) = &self.variables.open_node else { return };
        if self.jobs.is_pending(JobKind::OpenNode) || loaded.fleet().steps().is_none() {
            return;
        }
        let name = open_node.name.clone();
        let previous = self.session.transition.as_ref().map(|transition| transition.before.clone());
        let revisions = (loaded.revision, previous.as_ref().map(|previous| previous.revision));
        let number = self.jobs.fresh_number();
        self.ask(JobKind::NodeSteps, (revisions, name.clone()), move |_| {
            let steps = node_steps::follow(&loaded, previous.as_deref(), name);
            Answer::NodeSteps(Arc::new(NodeSteps { number, ..steps }))
        });
    }

    fn ask_why(&mut self) {
        let open_node = self.variables.open_node.clone();
        let subject = self.why_subject();
        // Explore explains the node that it shows, which may still be from an earlier load.
        let loaded = match self.view {
            Some(_) => self.session.shown.clone(),
            None => open_node.as_ref().map(|open| open.loaded.clone()),
        };
        let key_uses = loaded.as_ref().and_then(|loaded| self.ask_for_key_uses(loaded, &subject));
        // A key's excerpts come from the files that gave its value, and a fault's from the broken ones.
        let (project, version) = match (&subject, &loaded) {
            (Subject::Key { .. } | Subject::Seen { .. }, Some(loaded)) => {
                (&loaded.project, Some(loaded.revision))
            }
            (Subject::Key { .. } | Subject::Seen { .. }, None) => (&self.session.project, None),
            _ => (&self.session.project, Some(self.session.project_version)),
        };
        let has_past = open_node.as_ref().is_some_and(|open| open.before.is_some());
        let node_steps = self.variables.own_steps().cloned();
        let steps_identity = node_steps.as_ref().map(|steps| steps.number);
        let found = (has_past, steps_identity, key_uses.as_ref().map(|uses| uses.revision));
        let question = (version, found, subject.clone(), self.secrets == Secrets::Revealed);
        let request = why::WhyRequest {
            subject,
            files: project.files.clone(),
            loaded,
            open_node,
            node_steps,
            key_uses,
            secrets: self.secrets,
        };
        self.ask(JobKind::Why, question, move |_| Answer::Why(Box::new(why::explain(&request))));
    }

    /// Has the uses of the key that Explore explains found, and returns those that are at hand. After
    /// a save, the last ones stay until the new ones have come.
    fn ask_for_key_uses(
        &mut self,
        loaded: &Arc<LoadedProject>,
        subject: &Subject,
    ) -> Option<Arc<KeyUses>> {
        let key = match subject {
            _ if self.view.is_some() || loaded.all.len() > MOST_NODES_CHECKED_UNASKED => {
                return None;
            }
            Subject::Key { key, .. } => key,
            Subject::Seen { keys, .. } => &keys.first()?.path,
            Subject::Nothing | Subject::Remarks { .. } => return None,
        };
        // Without code, nothing would ever read a key.
        if !self.variables.steps.as_ref()?.has_code {
            return None;
        }
        if !self.jobs.is_catching_up() {
            let loaded = loaded.clone();
            let key = key.clone();
            self.ask(JobKind::KeyUses, (loaded.revision, key.clone()), move |_| {
                Answer::KeyUses(Arc::new(KeyUses::find(&loaded, key)))
            });
        }
        self.variables.key_uses.clone().filter(|uses| uses.key == *key)
    }

    /// What the Why pane is to explain.
    fn why_subject(&self) -> Subject {
        if self.view.is_some() {
            let has_detail = self.panes().contains(&Pane::Detail) && self.focus != Pane::List;
            let list = self.list_in(if has_detail { Pane::Detail } else { Pane::List });
            return list.map(ListPane::subject).unwrap_or_default();
        }
        let Some(open) = &self.variables.open_node else { return Subject::Nothing };
        match (&open.data, self.variables.row()) {
            (Err(fault), _) => Subject::diagnostic("Why it has no data", fault),
            (Ok(_), Some(row)) if row.scope.is_some() => self.subject_in_scope(&open.name, row),
            (Ok(_), Some(row)) => Subject::key(&open.name, &row.path),
            (Ok(_), None) => Subject::Nothing,
        }
    }

    /// What Why is to explain about a row in the fold of a role or formula.
    fn subject_in_scope(&self, node: &Text, row: &VariableRow) -> Subject {
        let Some(scope) = self.variables.selected_scope() else { return Subject::Nothing };
        if row.is_heading() {
            let mut words = "Only it gives these keys to this node.".to_owned();
            if !scope.options.is_empty() {
                words += " v shows all that it sees.";
            }
            let remarks = vec![Remark::new(Line::muted(words), None)];
            return Subject::Remarks { title: scope.name.to_string(), remarks };
        }
        let key = SeenKey {
            path: row.path.clone(),
            winner: row.value.as_ref().map(|value| value.origin),
        };
        Subject::Seen {
            node: node.clone(),
            viewpoint: node_steps::viewpoint_of_scope(scope),
            keys: vec![key],
            unknowns: Vec::new(),
            printed_by: None,
        }
    }

    fn ask_for_listing(&mut self, loaded: Arc<LoadedProject>) {
        let Some(view) = self.view else {
            self.jobs.withdraw(JobKind::ListDetail);
            return self.jobs.withdraw(JobKind::ListView);
        };
        let Some(targets) =
            self.nodes.targets.clone().filter(|targets| targets.loaded.revision == loaded.revision)
        else {
            return;
        };
        let inputs = ViewInputs {
            loaded,
            targets,
            node: self.nodes.current().cloned(),
            key: self.variables.key.clone(),
            marked: self.nodes.marked.clone(),
            query: self.query.input.value().to_owned(),
            baseline: self.session.baseline.clone(),
            head: self.session.head,
            transition: self.session.transition.clone(),
            at_start: self.session.at_start.clone(),
            fleet_problems: if view.follows_problems {
                self.session.fleet_problems.clone()
            } else {
                Arc::default()
            },
            findings: if view.follows_problems {
                self.session.findings.clone()
            } else {
                Arc::default()
            },
            fault: self.session.fault.clone().filter(|_| view.follows_problems),
            secrets: self.secrets,
        };
        self.ask_for_detail(view, &inputs);
        self.ask(JobKind::ListView, (view.key, inputs.identity()), move |cx| {
            let answer = (view.list)(&inputs, cx);
            let title = view.name_in(inputs.loaded.fleet());
            Answer::Listing {
                view_key: view.key,
                listing: Box::new(views::listing(&title, answer)),
            }
        });
    }

    fn ask_for_detail(&mut self, view: &View, inputs: &ViewInputs) {
        let id = self.list().and_then(ListPane::selected_id).map(str::to_owned);
        let (Some(detail), Some(id)) = (view.detail, id) else {
            self.detail.clear();
            return self.jobs.withdraw(JobKind::ListDetail);
        };
        let inputs = inputs.clone();
        self.ask(JobKind::ListDetail, (id.clone(), inputs.identity()), move |cx| {
            Answer::Detail(Box::new(views::listing(&id, detail(&inputs, &id, cx))))
        });
    }

    /// Starts the jobs that resolve every node. The open node comes first, then the count of
    /// changes, the problems of all nodes, and `check` last, unless its findings are on the screen.
    fn ask_about_fleet(&mut self, loaded: Arc<LoadedProject>) {
        if self.jobs.is_catching_up() {
            return;
        }
        if let Some(transition) =
            self.session.transition.clone().filter(|_| loaded.may_resolve_all())
        {
            let now = loaded.clone();
            self.ask(JobKind::CountChanges, now.revision, move |cx| {
                Answer::ChangeCount(change_count::count_changes(&transition, &now, cx))
            });
        }
        let is_awaited = self.view.is_some_and(|view| view.key == views::problems::PROBLEMS.key);
        // Findings that were once asked for are kept fresh, since the header counts them.
        let is_wanted =
            loaded.all.len() <= MOST_NODES_CHECKED_UNASKED || self.session.findings.revision > 0;
        if is_awaited || (is_wanted && self.session.fleet_problems.revision == loaded.revision) {
            let now = loaded.clone();
            self.ask(JobKind::Check, now.revision, move |cx| {
                Answer::Findings(Arc::new(findings::check(&now, cx)))
            });
        }
        if !self.jobs.is_pending(JobKind::CountChanges) {
            self.ask(JobKind::FindProblems, loaded.revision, move |cx| {
                Answer::FleetProblems(Arc::new(problems::find_problems(&loaded, cx)))
            });
        }
    }
}
