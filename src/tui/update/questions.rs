//! What the workers are asked. Each question follows from the state alone and is asked again only
//! when it differs, so no key has to remember what it makes stale.

use std::hash::Hash;
use std::sync::Arc;

use super::Effect;
use crate::fleet::Cx;
use crate::tui::state::State;
use crate::tui::views::{self, Inputs};
use crate::tui::work::detail::{self, About};
use crate::tui::work::load::{self, Cause, Loaded};
use crate::tui::work::{Answer, Slot, census, findings, inspect, select, tally};

/// In a larger fleet `check` takes much time and memory, and waits until Problems is opened.
const MOST_NODES_CHECKED_UNASKED: usize = 20_000;

impl State {
    pub(super) fn load(&mut self, cause: Cause) {
        let inspection =
            self.variables.inspection.as_ref().filter(|inspection| inspection.data.is_ok());
        let request = load::Request {
            revision: self.requests.fresh_number(),
            cause,
            project: self.session.project.clone(),
            witness: inspection.map(|inspection| inspection.name.clone()),
            shown: self.session.shown.clone(),
            unshown: self.session.unshown.iter().cloned().collect(),
        };
        self.session.loading = cause;
        self.ask(Slot::Load, request.revision, move |_| {
            Answer::Load(Box::new(load::load(request)))
        });
    }

    pub(super) fn ask_questions(&mut self) {
        if let Some(loaded) = self.session.shown.clone() {
            self.ask_for_targets(loaded.clone());
            self.ask_for_inspection(loaded.clone());
            self.ask_for_listing(loaded.clone());
            self.ask_about_fleet(loaded);
        }
        self.ask_for_detail();
    }

    pub(super) fn ask(
        &mut self,
        slot: Slot,
        question: impl Hash,
        work: impl FnOnce(&mut Cx) -> Answer + Send + 'static,
    ) {
        self.effects.extend(self.requests.ask(slot, question, self.now, work).map(Effect::Work));
    }

    fn ask_for_targets(&mut self, loaded: Arc<Loaded>) {
        let pattern = self.pattern.input.value().to_owned();
        // Under an unfinished pattern the last good list stays, and it must follow a reload too.
        let last_good = self
            .nodes
            .targets
            .as_ref()
            .filter(|targets| targets.loaded.revision != loaded.revision);
        let last_good = last_good.map(|targets| targets.pattern.clone()).or(self
            .nodes
            .targets
            .is_none()
            .then(String::new));
        self.ask(Slot::Select, (loaded.revision, pattern.clone()), move |_| {
            match select::select(&loaded, &pattern) {
                Ok(targets) => Answer::Select(Some(targets), None),
                Err(error) => Answer::Select(
                    last_good.and_then(|good| select::select(&loaded, &good).ok()),
                    Some(error),
                ),
            }
        });
    }

    fn ask_for_inspection(&mut self, loaded: Arc<Loaded>) {
        let Some(name) = self.nodes.current().cloned() else {
            self.requests.withdraw(Slot::Inspect);
            if self.variables.inspection.is_some() {
                self.show_inspection(None);
            }
            return;
        };
        // A node that a reload removed stays until the list has caught up.
        let Some(node) = loaded.fleet().nodes().id(&name) else { return };
        let previous = self.session.transition.as_ref().map(|transition| transition.before.clone());
        let question = (loaded.revision, previous.as_ref().map(|previous| previous.revision), name);
        self.ask(Slot::Inspect, question, move |_| {
            Answer::Inspect(Arc::new(inspect::inspect(loaded, previous.as_deref(), node)))
        });
    }

    fn ask_for_detail(&mut self) {
        let inspection = self.variables.inspection.clone();
        let (subject, loaded) = match (self.view, &inspection) {
            (Some(_), _) => (
                self.list().map(|list| list.about()).unwrap_or_default(),
                self.session.shown.clone(),
            ),
            (None, None) => (About::Nothing, None),
            (None, Some(open)) => match (&open.data, self.variables.row()) {
                (Err(fault), _) => {
                    (About::diagnostic("Why it has no data", fault), Some(open.loaded.clone()))
                }
                (Ok(_), Some(row)) => {
                    (About::key(&open.name, &row.path), Some(open.loaded.clone()))
                }
                (Ok(_), None) => (About::Nothing, None),
            },
        };
        // A key's excerpts come from the files that gave its value, and a fault's from the broken ones.
        let is_of_key = matches!(subject, About::Key { .. });
        let project = loaded
            .as_ref()
            .filter(|_| is_of_key)
            .map_or(&self.session.project, |loaded| &loaded.project);
        let revision = if is_of_key {
            loaded.as_ref().map(|loaded| loaded.revision)
        } else {
            Some(self.session.looks)
        };
        let has_past = inspection.as_ref().is_some_and(|open| open.before.is_some());
        let question =
            (revision, has_past, subject.clone(), self.secrets == crate::value::Secrets::Revealed);
        let request = detail::Request {
            subject,
            files: project.files.clone(),
            loaded,
            inspection,
            secrets: self.secrets,
        };
        self.ask(Slot::Detail, question, move |_| {
            Answer::Detail(Box::new(detail::detail(&request)))
        });
    }

    fn ask_for_listing(&mut self, loaded: Arc<Loaded>) {
        let Some(view) = self.view else { return self.requests.withdraw(Slot::View) };
        let Some(targets) =
            self.nodes.targets.clone().filter(|targets| targets.loaded.revision == loaded.revision)
        else {
            return;
        };
        let inputs = Inputs {
            loaded,
            targets,
            node: self.nodes.current().cloned(),
            key: self.variables.key.clone(),
            marked: self.nodes.marked.clone(),
            query: self.query.input.value().to_owned(),
            baseline: self.session.baseline.clone(),
            head: self.session.head,
            transition: self.session.transition.clone(),
            start: self.session.start.clone(),
            census: if view.follows_census { self.session.census.clone() } else { Arc::default() },
            findings: if view.follows_census {
                self.session.findings.clone()
            } else {
                Arc::default()
            },
            fault: self.session.fault.clone().filter(|_| view.follows_census),
            secrets: self.secrets,
        };
        self.ask(Slot::View, (view.key, inputs.identity()), move |cx| {
            Answer::View(view.key, Box::new(views::listing(view, &inputs, cx)))
        });
    }

    /// The open node comes first, then the count of changes, the census, and `check` last, unless
    /// its findings are on the screen.
    fn ask_about_fleet(&mut self, loaded: Arc<Loaded>) {
        if self.requests.is_catching_up() {
            return;
        }
        if let Some(transition) = self.session.transition.clone().filter(|_| loaded.may_survey()) {
            let now = loaded.clone();
            self.ask(Slot::Tally, now.revision, move |cx| {
                Answer::Tally(tally::tally(&transition, &now, cx))
            });
        }
        let is_awaited = self.view.is_some_and(|view| view.key == views::problems::PROBLEMS.key);
        // Findings that were once asked for are kept fresh, since the header counts them.
        let is_wanted =
            loaded.all.len() <= MOST_NODES_CHECKED_UNASKED || self.session.findings.revision > 0;
        if is_awaited || is_wanted && self.session.census.revision == loaded.revision {
            let now = loaded.clone();
            self.ask(Slot::Check, now.revision, move |cx| {
                Answer::Findings(Arc::new(findings::findings(&now, cx)))
            });
        }
        if !self.requests.is_pending(Slot::Tally) {
            self.ask(Slot::Census, loaded.revision, move |cx| {
                Answer::Census(Arc::new(census::census(&loaded, cx)))
            });
        }
    }
}
