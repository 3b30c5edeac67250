//! What a play's tasks could do, whichever host they run on. Includes are followed to all that they
//! could name, and conditions are not looked at.

use std::path::PathBuf;

use foldhash::HashSet;

use super::candidates::{matching_files, name_patterns};
use super::site::{Body, Site, Target};
use super::syntax::{Action, is_on};
use super::{Play, Playbook};
use crate::ansible::dialect::has_template;
use crate::ansible::render::Renderer;
use crate::ansible::variables::LayerSet;
use crate::fleet::Cx;
use crate::value::Value;

/// How deep includes are followed.
const MAX_DEPTH: usize = 32;

#[derive(Clone, Copy, Default)]
pub struct Survey {
    /// What a task does on one host may change what any other host runs or sees.
    pub crosses_hosts: bool,
    /// It may change that for the other hosts of the batch, whose own walks would not show it.
    pub crosses_batch: bool,
    /// A task may be for a whole batch, or may take hosts out of the play.
    pub binds_hosts: bool,
    /// An include could lead anywhere.
    pub is_open: bool,
    /// Some of what an include names could not be read.
    pub lacks_includes: bool,
    /// A task may bring a host into a group, and so into a later play.
    pub adds_hosts: bool,
    /// A task may end the play for the batches that are still to come.
    pub ends_play: bool,
    /// A task may take hosts out of the play.
    pub ends_hosts: bool,
    gathers_own_facts: bool,
    /// A task may gather the facts of a host that is not in the play.
    gathers_any_facts: bool,
}

/// What an include could name.
enum Targets {
    Among(Vec<Target>),
    /// No file fits what is known of the name.
    NoneFits,
    /// Nothing is known of the name.
    Any,
}

struct Surveyor<'a> {
    renderer: &'a Renderer,
    play: &'a Play,
    survey: Survey,
    /// Each file and role is looked at once, so a circle of includes ends.
    seen: HashSet<Target>,
    has_handlers: bool,
    /// Is called for each task.
    on_task: &'a mut dyn FnMut(&Site),
}

impl Survey {
    pub fn of(play: &Play, renderer: &Renderer) -> Self {
        Self::visiting(play, renderer, &mut |_| {})
    }

    /// Like `of`, and calls `on_task` for each task.
    pub fn visiting(play: &Play, renderer: &Renderer, on_task: &mut dyn FnMut(&Site)) -> Self {
        Surveyor::new(play, renderer, on_task).whole_play()
    }

    /// Like `visiting`, with the handlers among the tasks.
    pub fn with_handlers(play: &Play, renderer: &Renderer, on_task: &mut dyn FnMut(&Site)) -> Self {
        Surveyor { has_handlers: true, ..Surveyor::new(play, renderer, on_task) }.whole_play()
    }

    /// Whether an include could lead to a task that passes the test.
    pub fn finds(
        play: &Play,
        renderer: &Renderer,
        include: &Site,
        test: &dyn Fn(&Site) -> bool,
    ) -> bool {
        let mut is_found = false;
        let on_task = &mut |site: &Site| is_found |= test(site);
        Surveyor::new(play, renderer, on_task).include(include, 0);
        is_found
    }
}

impl<'a> Surveyor<'a> {
    fn new(play: &'a Play, renderer: &'a Renderer, on_task: &'a mut dyn FnMut(&Site)) -> Self {
        let survey = Survey { gathers_own_facts: play.gathers_first, ..Survey::default() };
        Self { renderer, play, survey, seen: HashSet::default(), has_handlers: false, on_task }
    }

    fn whole_play(mut self) -> Survey {
        self.body(&self.play.body, 0);
        self.survey.binds_hosts |= self.survey.crosses_batch || self.survey.ends_hosts;
        self.survey
    }

    fn body(&mut self, body: &Body, depth: usize) {
        for site in body.role_ends() {
            (self.on_task)(site);
        }
        let handlers = self.has_handlers.then(|| self.play.handlers(self.renderer, body));
        let handlers = handlers.into_iter().flat_map(|it| it.lists.iter().flatten());
        for site in body.sites().chain(handlers.map(|handler| &handler.site)) {
            (self.on_task)(site);
            let task = &site.task;
            let may_be_on =
                |switch: Option<&Value>| switch.is_some_and(|it| has_template(it) || is_on(it));
            let delegates_facts = may_be_on(site.keyword(|it| &it.delegate_facts));
            self.survey.adds_hosts |= task.action == Action::AddHost;
            let is_for_all = may_be_on(site.keyword(|it| &it.run_once))
                || task.short_module() == "pause"
                || matches!(task.meta(), Some("end_play" | "end_batch" | "clear_facts"));
            // Outside includes, each host's own walk comes to a task that is for all.
            self.survey.crosses_hosts |=
                delegates_facts || matches!(task.action, Action::AddHost | Action::GroupBy);
            self.survey.crosses_batch |= is_for_all && depth > 0 && task.leaves_traces();
            self.survey.binds_hosts |= is_for_all;
            self.survey.ends_play |= task.meta() == Some("end_play");
            self.survey.ends_hosts |=
                matches!(task.meta(), Some("end_play" | "end_batch" | "end_host"));
            if task.action == Action::GatherFacts {
                self.survey.gathers_own_facts = true;
                self.survey.gathers_any_facts |= delegates_facts;
            }
            if task.is_include() {
                self.include(site, depth);
            }
        }
    }

    fn include(&mut self, site: &Site, depth: usize) {
        let targets = match self.targets(site) {
            Targets::Among(targets) if depth < MAX_DEPTH => targets,
            Targets::NoneFits => return self.open(),
            _ => {
                let anywhere = self.play.library.any_crossings(self.renderer.project());
                self.survey.crosses_hosts |= anywhere.crosses_hosts;
                self.survey.adds_hosts |= anywhere.adds_hosts;
                return self.open();
            }
        };
        self.survey.lacks_includes |= targets.is_empty();
        for target in targets {
            if !self.seen.insert(target.clone()) {
                continue;
            }
            let Ok(body) = self.play.included(self.renderer, site, &target, &LayerSet::default())
            else {
                self.survey.lacks_includes = true;
                continue;
            };
            self.survey.lacks_includes |= !body.cx.gaps.is_empty();
            // A role that becomes public does so for all hosts of the play.
            self.survey.crosses_batch |= body.roles.iter().any(|added| added.is_public);
            self.body(&body, depth + 1);
        }
    }

    fn open(&mut self) {
        self.survey.crosses_batch = true;
        self.survey.is_open = true;
        self.survey.ends_hosts = true;
    }

    fn targets(&self, site: &Site) -> Targets {
        let task = &site.task;
        if task.action == Action::IncludeRole {
            let mut arguments = task.arguments.as_ref().clone();
            arguments.shift_remove("apply");
            let arguments = Value::map(arguments, task.at);
            if has_template(&arguments) {
                return Targets::Any;
            }
            return Targets::Among(vec![Target::Role(arguments)]);
        }
        let Some(written) = task.argument(&["file", "_raw_params"]) else {
            return Targets::NoneFits;
        };
        if !has_template(written) {
            let Some(name) = written.exposed().as_str() else { return Targets::NoneFits };
            let found = self.play.included_file(self.renderer, site, name, &mut Cx::default());
            return Targets::Among(found.ok().flatten().into_iter().map(Target::File).collect());
        }
        // A host's variables may choose another file, but hardly another directory.
        let mut directory = |part: &Value| {
            let rendered = self.play.render_without_host(self.renderer, site, part).ok()?;
            rendered.as_str().filter(|text| text.contains('/')).map(str::to_owned)
        };
        let Some(patterns) = name_patterns(task, written, &mut directory) else {
            return Targets::Any;
        };
        let directories: Vec<PathBuf> = self.play.task_directories(&site.context, task.action);
        let files = matching_files(self.renderer.project().files(), &directories, &patterns);
        if files.is_empty() {
            return Targets::NoneFits;
        }
        Targets::Among(files.into_iter().map(Target::File).collect())
    }
}

/// Returns, for each node, the number of the first play that may gather its facts.
pub fn first_gatherings(playbook: &Playbook, renderer: &Renderer) -> Vec<Option<usize>> {
    let mut first = vec![None; renderer.variables().inventory().nodes().len()];
    for play in playbook.plays.iter().rev() {
        let survey = Survey::of(play, renderer);
        if survey.gathers_any_facts || (survey.gathers_own_facts && play.hosts_fault.is_some()) {
            first.fill(Some(play.number));
        } else if survey.gathers_own_facts {
            for node in &play.hosts {
                first[node.index()] = Some(play.number);
            }
        }
    }
    first
}
