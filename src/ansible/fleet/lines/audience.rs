//! The hosts and tasks that come to a point: the tasks that are written there, those that render
//! its file as a template, and those that have its file among their variables.

use std::path::Path;

use super::owner::{Owner, Part};
use crate::ansible::dialect::has_template;
use crate::ansible::model::Model;
use crate::ansible::playbook::{Section, Site};
use crate::ansible::walk::{
    Circle, Cohort, Footprint, HostTask, KeptInputs, Skip, TaskView, Verdict, has_open_conditions,
};
use crate::diagnostic::Result;
use crate::fleet::Cx;
use crate::fleet::lines::{Point, on_each};
use crate::project::{AnyName, Memo};
use crate::source::outline::Node;
use crate::value::{OrderedMap, Origin, Source, Value};

/// Hosts of one cohort that come to a point by the same tasks.
pub struct Audience<'a> {
    pub cohort: &'a Cohort,
    pub members: Vec<&'a KeptInputs>,
    /// The positions of the tasks in the cohort's walk.
    pub tasks: Vec<usize>,
}

pub struct AudienceFinder<'a> {
    model: &'a Model,
    file: AnyName<'a>,
    line: u32,
    owner: Option<Owner>,
    /// Whether the file could hold variables. That is so unless it is a list.
    may_be_layer: bool,
    /// Whether a task whose `src` is written out renders the file, by the number of its site.
    renders: Memo<usize, bool>,
}

/// Where a circle stands among those of all runs.
#[derive(Clone, Copy)]
pub struct CirclePosition {
    pub run: usize,
    pub circle: usize,
}

/// What ties a task to the point.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tie {
    /// The point is in the task, or in what is around it.
    Written,
    Template,
    /// The point is in the value of one of the task's variables, which the task need not read.
    Variable,
}

impl<'a> AudienceFinder<'a> {
    pub fn new(model: &'a Model, point: Point) -> Self {
        let files = model.project().files();
        let file = AnyName::of(files, point.file);
        let outline = |bytes: &[u8], _| Ok(Node::parse(bytes).map(std::sync::Arc::new));
        let document = files.parse(&file.path, "outline for lines", outline).ok().flatten();
        let owner = document.and_then(|document| Owner::at(&document, point.position));
        let may_be_layer = owner.is_none();
        Self {
            model,
            file,
            line: point.position.line,
            owner,
            may_be_layer,
            renders: Memo::default(),
        }
    }

    /// `circles` are those that may have to do with the file.
    pub fn find(&self, circles: &[Circle<'a>], cx: &mut Cx) -> Result<Vec<Audience<'a>>> {
        let walked = on_each(circles, cx, |circle, cx| circle.cohorts(cx))?;
        let cohorts: Vec<&Cohort> = walked.into_iter().flat_map(|cohorts| &cohorts.all).collect();
        let audiences = on_each(&cohorts, cx, |cohort, cx| self.in_cohort(cohort, cx))?;
        Ok(audiences.into_iter().flatten().collect())
    }

    fn in_cohort(&self, cohort: &'a Cohort, cx: &mut Cx) -> Result<Vec<Audience<'a>>> {
        let first = cohort.resume(&cohort.members[0]);
        let mut tasks: Vec<HostTask> = Vec::new();
        for task in first.tasks() {
            if self.is_written_in(task) || self.may_render(task)? {
                tasks.push(task);
            }
        }
        if tasks.is_empty() && self.may_be_layer {
            for position in cohort.distinct_tasks() {
                let task = first.task_at(*position);
                if !task.view().layers_from(&self.file)?.is_empty() {
                    tasks.push(task);
                }
            }
            // A role's variables are there for the whole play, but are meant for its own tasks.
            if tasks.iter().any(|task| self.is_in_role_of(task.site())) {
                tasks.retain(|task| self.is_in_role_of(task.site()));
            }
        }
        let differs = |task: &HostTask| match self.tie(*task) {
            Tie::Written => has_open_conditions(task.site()),
            Tie::Template => {
                has_open_conditions(task.site()) || written_source(task.site()).is_none()
            }
            Tie::Variable => false,
        };
        let positions: Vec<usize> = tasks.iter().map(HostTask::position).collect();
        let reached_by = |member: &KeptInputs| -> Result<Vec<usize>> {
            let run = cohort.resume(member);
            let mut reached = Vec::new();
            for position in &positions {
                if !self.views(run.task_at(*position))?.is_empty() {
                    reached.push(*position);
                }
            }
            Ok(reached)
        };
        let mut groups: OrderedMap<Vec<usize>, Vec<&KeptInputs>> = OrderedMap::default();
        if tasks.iter().any(differs) {
            for (member, reached) in
                on_each(&cohort.members, cx, |it, _| Ok((it, reached_by(it)?)))?
            {
                groups.entry(reached).or_default().push(member);
            }
        } else if !tasks.is_empty() {
            groups.insert(reached_by(&cohort.members[0])?, cohort.members.iter().collect());
        }
        let reaching = groups.into_iter().filter(|(tasks, _)| !tasks.is_empty());
        Ok(reaching.map(|(tasks, members)| Audience { cohort, members, tasks }).collect())
    }

    /// Says what ties a task of an `Audience` to the point.
    pub fn tie(&self, task: HostTask) -> Tie {
        match &self.owner {
            Some(Owner { part: Part::Variables, .. }) if !self.has(task.task().at) => Tie::Variable,
            _ if self.is_written_in(task) => Tie::Written,
            _ if self.is_layer_of(task) => Tie::Variable,
            _ => Tie::Template,
        }
    }

    /// Lists the times that the task comes to the point on its host: one for each item of a loop.
    pub fn views<'r>(&self, task: HostTask<'r>) -> Result<Vec<TaskView<'r>>> {
        let tie = self.tie(task);
        let part = self.owner.as_ref().filter(|_| tie == Tie::Written).map(|owner| &owner.part);
        let false_condition = match task.verdict() {
            Verdict::Skipped(Skip::Condition(condition)) => Some(condition),
            Verdict::Skipped(Skip::EmptyLoop) if part == Some(&Part::Loop) => None,
            Verdict::Skipped(Skip::Rescue) if task.site().context.section == Section::Rescue => {
                None
            }
            Verdict::Skipped(_) => return Ok(Vec::new()),
            _ if tie == Tie::Variable => None,
            _ => task.view().false_open_condition()?,
        };
        if false_condition.is_some_and(|it| !self.is_evaluated_before(it, task.site(), part)) {
            return Ok(Vec::new());
        }
        let mut views: Vec<TaskView> = task.runs().collect();
        if views.is_empty() || part == Some(&Part::Loop) {
            views = vec![task.view()];
        }
        if tie == Tie::Template && written_source(task.site()).is_none() {
            views.retain(|view| self.is_rendered_by(view).unwrap_or(false));
        }
        Ok(views)
    }

    /// Returns an unknown value if a variable that the task lacks may still reach the template.
    pub fn given_to_template(&self, site: &Site, name: &str) -> Option<Value> {
        let giver = if name == "ansible_managed" || name.starts_with("template_") {
            "the template module"
        } else if written_source(site).is_some() && !could_name(site, &self.file.path) {
            "the template that brings this one in"
        } else {
            return None;
        };
        Some(Value::unknown(format!("{giver} may give it"), Origin::BUILT_IN))
    }

    /// Whether the point is in a condition of the task that comes no later than the false one.
    fn is_evaluated_before(&self, false_one: &Value, site: &Site, part: Option<&Part>) -> bool {
        let Some(Part::Condition(lines)) = part else { return false };
        let starts_by_point = |(_, it): &(usize, &Value)| {
            self.file.is(it.origin.source) && (lines.start..=self.line).contains(&it.origin.line)
        };
        let own = site.conditions().enumerate().filter(starts_by_point).last().map(|(at, _)| at);
        own <= site.conditions().position(|it| it.origin == false_one.origin && it == false_one)
    }

    /// Whether the point's owner is the task, or hands something down to it.
    fn is_written_in(&self, task: HostTask) -> bool {
        if self.owner.is_none() {
            return false;
        }
        let site = task.site();
        let context = &site.context;
        let of_roles = context.role.iter().flat_map(|chain| &chain.roles);
        let sets = of_roles.flat_map(|role| [&role.parameters, &role.given_vars]);
        let sets = sets.chain([&context.vars, &context.parameters]);
        let mut handed_down =
            sets.flat_map(|set| set.data().values()).chain(&context.keywords.when);
        self.has(site.task.at)
            || self.has_play(task.view().play().origin())
            || handed_down.any(|value| self.has(value.origin))
    }

    /// Whether this place lies in the point's owner.
    fn has(&self, at: Origin) -> bool {
        self.owner.as_ref().is_some_and(|it| it.lines.contains(&at.line)) && self.file.is(at.source)
    }

    fn has_play(&self, play: Origin) -> bool {
        self.owner.as_ref().is_some_and(|owner| owner.lines.start == play.line) && self.has(play)
    }

    fn is_layer_of(&self, task: HostTask) -> bool {
        let has_layer = || task.view().layers_from(&self.file).is_ok_and(|it| !it.is_empty());
        self.may_be_layer && (task.task().short_module() != "template" || has_layer())
    }

    fn is_in_role_of(&self, site: &Site) -> bool {
        let role = site.context.own_role().and_then(|role| role.path.file_name());
        self.file.path.iter().any(|name| Some(name) == role)
    }

    fn may_render(&self, task: HostTask) -> Result<bool> {
        let site = task.site();
        if site.task.short_module() != "template" {
            return Ok(false);
        }
        if written_source(site).is_none() {
            return Ok(self.is_in_role_of(site) && is_among_templates(&self.file.path)
                || could_name(site, &self.file.path));
        }
        if let Some(known) = self.renders.find(&site.number) {
            return Ok(*known);
        }
        Ok(*self.renders.keep(site.number, self.is_rendered_by(&task.view())?))
    }

    fn is_rendered_by(&self, view: &TaskView) -> Result<bool> {
        let mut scope = view.scope()?;
        let Ok(source) = view.argument(&mut scope, "src").known() else { return Ok(false) };
        let paths = self.model.runs().references().template_files(&mut scope, &source);
        let files = self.model.project().files();
        let is_it = |path| -> bool { self.file.is(files.source(path)) };
        Ok(paths.iter().any(is_it))
    }
}

/// Lists the circles that may have to do with a file, without walking any.
pub fn circles_near(model: &Model, file: Source, cx: &mut Cx) -> Result<Vec<CirclePosition>> {
    let file = AnyName::of(model.project().files(), file);
    let runs: Vec<_> = model.runs().all().iter().enumerate().collect();
    let has_as_code = |footprint: &Footprint| footprint.sources().any(|it| file.is(it));
    let is_code =
        on_each(&runs, cx, |(_, run), _| Ok(has_as_code(run.footprint())))?.contains(&true);
    let is_in_role = runs.iter().any(|(_, run)| run.footprint().has_role_of(&file.path));
    let is_near = |footprint: &Footprint| {
        if footprint.is_open || is_code {
            return footprint.is_open || has_as_code(footprint);
        }
        !is_in_role
            || footprint.has_role_of(&file.path)
            || footprint.templates().any(|source| could_be(source, &file.path))
    };
    let near = on_each(&runs, cx, |&(position, run), _| {
        if !is_near(run.footprint()) {
            return Ok(Vec::new());
        }
        let are_near: Vec<bool> =
            run.plays().map(|(it, _)| is_near(run.footprint_of(it))).collect();
        let circles = run.circles().filter(|it| it.plays().any(|(play, _)| are_near[play]));
        Ok(Vec::from_iter(circles.map(|it| CirclePosition { run: position, circle: it.index })))
    })?;
    Ok(near.concat())
}

/// Returns the `src` of a task, unless that is computed.
fn written_source(site: &Site) -> Option<&Value> {
    site.task.argument(&["src"]).filter(|source| !has_template(source))
}

/// Whether the `src` of a task could be the template at this path, as far as its text says.
fn could_name(site: &Site, path: &Path) -> bool {
    site.end_of_template_name().is_some_and(|end| could_be(end, path))
}

fn could_be(end_of_name: &str, path: &Path) -> bool {
    path.as_os_str().as_encoded_bytes().ends_with(end_of_name.as_bytes())
}

fn is_among_templates(path: &Path) -> bool {
    !path.parent().is_some_and(|above| above.ends_with("defaults") || above.ends_with("vars"))
}
