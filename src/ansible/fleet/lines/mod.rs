//! What the tasks at one line get, on all hosts. A variable is looked up once for all hosts of a
//! cohort whose own layers agree on it.

mod audience;
mod owner;

use std::path::Path;
use std::sync::Arc;

use super::{AnsibleFleet, key_views};
use crate::ansible::config::HashBehaviour;
use crate::ansible::dialect::has_template;
use crate::ansible::facts::could_be_fact;
use crate::ansible::files::has_yaml_extension;
use crate::ansible::precedence::Tier;
use crate::ansible::variables::is_magic;
use crate::ansible::walk::{Circle, Cohort, KeptInputs, TaskView, alike_in};
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::lines::{HeldLayer, Lines, Point, Seen, on_each};
use crate::fleet::{Cx, NodeId};
use crate::project::{AnyName, Memo};
use crate::value::{KeyPath, Kind, Map, OrderedMap, Origin, Source, Value};
use audience::{Audience, AudienceFinder, CirclePosition, Tie};

/// For each file that was asked about, the circles that may have to do with it.
pub type CirclesByFile = Memo<Source, Vec<CirclePosition>>;

/// What one host gets for a key.
#[derive(Default)]
struct Got {
    values: Vec<Option<Value>>,
    /// Another host may get something else, though its own layers agree on the key.
    is_personal: bool,
}

impl Lines for AnsibleFleet {
    fn nodes_at(&self, point: Point, cx: &mut Cx) -> Result<Vec<NodeId>> {
        let audiences = self.audiences(&AudienceFinder::new(&self.model, point), point.file, cx)?;
        Ok(audiences.iter().flat_map(|audience| self.known(&audience.members)).collect())
    }

    fn values_at(&self, point: Point, key: &KeyPath, cx: &mut Cx) -> Result<Vec<Seen>> {
        let finder = AudienceFinder::new(&self.model, point);
        let audiences = self.audiences(&finder, point.file, cx)?;
        let mut groups = Vec::new();
        for audience in &audiences {
            let alike = alike_in(audience.members.iter().copied(), key.root());
            groups.extend(alike.into_iter().map(|members| (audience, members)));
        }
        let ask = |(audience, members): &(&Audience, Vec<&KeptInputs>), cx: &mut Cx| {
            let first = Got::of(&finder, audience, members[0], key)?;
            if !first.is_personal {
                return Ok(self.seen(first.values, members));
            }
            let each = on_each(members, cx, |member, _| {
                Ok(self.seen(Got::of(&finder, audience, member, key)?.values, &[member]))
            })?;
            Ok(each.into_iter().flatten().collect())
        };
        Ok(on_each(&groups, cx, ask)?.into_iter().flatten().collect())
    }

    fn variables_at(&self, point: Point, nodes: &[NodeId]) -> Option<Vec<Arc<Map>>> {
        let finder = AudienceFinder::new(&self.model, point);
        let mut wanted: foldhash::HashSet<NodeId> = nodes.iter().copied().collect();
        let mut all = Vec::new();
        for audience in self.audiences(&finder, point.file, &mut Cx::default()).ok()? {
            for member in audience.members.iter().filter(|member| wanted.remove(&member.node)) {
                let run = audience.cohort.resume(member);
                let views = finder.views(run.task_at(audience.tasks[0])).ok()?;
                all.extend(views.first().and_then(|view| Some(view.variables().ok()?.whole())));
            }
        }
        (!all.is_empty()).then_some(all)
    }

    fn values_in_steps(&self, key: &str, is_in_data: bool, cx: &mut Cx) -> Result<Vec<Seen>> {
        self.model.runs().report(cx);
        let merges = self.model.project().config().hash_behaviour.value == HashBehaviour::Merge;
        let circles =
            on_each(self.model.runs().all(), cx, |run, _| Ok(Vec::from_iter(run.circles())))?;
        let circles = circles.concat();
        let defaults_count = merges || !is_in_data;
        let cohorts = on_each(&circles, cx, |circle, cx| {
            self.cohorts_that_may_set(*circle, key, defaults_count, cx)
        })?;
        let mut groups = Vec::new();
        for cohort in cohorts.into_iter().flatten() {
            groups.extend(alike_in(&cohort.members, key).into_iter().map(|alike| (cohort, alike)));
        }
        let ask = |(cohort, members): &(&Cohort, Vec<&KeptInputs>), _: &mut Cx| {
            let run = cohort.resume(members[0]);
            let mut got = Got::default();
            for position in cohort.distinct_tasks() {
                let view = run.task_at(*position).view();
                for written in view.variables()?.alternatives(key) {
                    got.add(Some(self.model.project().loader().decrypt_value(written)));
                }
            }
            Ok(self.seen(got.values, members))
        };
        Ok(on_each(&groups, cx, ask)?.into_iter().flatten().collect())
    }

    fn is_template(&self, written: &Value) -> bool {
        has_template(written)
    }

    fn built_in(&self, key: &str) -> Option<Value> {
        let is_built_in = is_magic(key) || could_be_fact(key) || matches!(key, "item" | "omit");
        is_built_in.then(|| Value::text(format!("{{{{ {key} }}}}"), Origin::BUILT_IN))
    }

    fn computed(
        &self,
        node: NodeId,
        key: &str,
        written: &Value,
        cx: &mut Cx,
    ) -> Result<Vec<Value>> {
        key_views::rendered(&self.model, node, key, written, cx)
    }

    fn layers_in(&self, file: Source, cx: &mut Cx) -> Result<Vec<HeldLayer>> {
        let name = AnyName::of(self.model.project().files(), file);
        let walked = on_each(&self.circles_near(file, cx)?, cx, |circle, cx| circle.cohorts(cx))?;
        let cohorts: Vec<&Cohort> = walked.into_iter().flat_map(|cohorts| &cohorts.all).collect();
        let held_by = |cohort: &&Cohort, _: &mut Cx| {
            let run = cohort.resume(&cohort.members[0]);
            let mut layers = OrderedMap::default();
            for position in cohort.distinct_tasks() {
                for data in run.task_at(*position).view().layers_from(&name)? {
                    layers.insert(Arc::as_ptr(&data).addr(), data);
                }
            }
            let members: Vec<&KeptInputs> = cohort.members.iter().collect();
            let held = |data| HeldLayer { data, nodes: self.known(&members), merged: None };
            Ok(Vec::from_iter(layers.into_values().map(held)))
        };
        Ok(on_each(&cohorts, cx, held_by)?.into_iter().flatten().collect())
    }

    fn syntax_fault(&self, path: &Path) -> Option<Diagnostic> {
        let project = self.model.project();
        let is_in = |names: &[&str]| path.iter().any(|it| names.iter().any(|name| it == *name));
        let is_yaml = has_yaml_extension(path);
        let fault = if is_in(&["templates", "files"]) {
            None
        } else if is_in(&["group_vars", "host_vars"]) && (is_yaml || path.extension().is_none()) {
            project.loader().variables(path).err()
        } else {
            is_yaml.then(|| project.loader().document(path).err())?
        };
        fault.filter(Diagnostic::is_failure)
    }

    fn keys_taken(&self, node: NodeId) -> Map {
        let behaviour = self.model.project().config().hash_behaviour.value;
        let mut keys = Map::default();
        for run in self.model.runs().all() {
            for play in run.playbook().chosen_plays().filter(|play| play.hosts().contains(&node)) {
                for set in play.public_roles.sets(Tier::RoleDefaults, behaviour) {
                    keys.extend(set.data().iter().map(|(key, it)| (key.clone(), it.clone())));
                }
            }
        }
        keys
    }
}

impl AnsibleFleet {
    fn audiences<'a>(
        &'a self,
        finder: &AudienceFinder<'a>,
        file: Source,
        cx: &mut Cx,
    ) -> Result<Vec<Audience<'a>>> {
        finder.find(&self.circles_near(file, cx)?, cx)
    }

    fn circles_near(&self, file: Source, cx: &mut Cx) -> Result<Vec<Circle<'_>>> {
        // Tasks have these files as a part of their hosts' data.
        if file.name().split('/').any(|name| matches!(name, "group_vars" | "host_vars")) {
            return Ok(Vec::new());
        }
        self.model.runs().report(cx);
        let positions = match self.circles_by_file.find(&file) {
            Some(known) => known,
            None => self.circles_by_file.keep(file, audience::circles_near(&self.model, file, cx)?),
        };
        let runs = self.model.runs().all();
        Ok(positions.iter().map(|it| Circle { run: &runs[it.run], index: it.circle }).collect())
    }

    /// Lists the cohorts whose tasks may have something else for a key than their hosts' data. The
    /// circle is walked only if its files could set the key.
    fn cohorts_that_may_set<'a>(
        &self,
        circle: Circle<'a>,
        key: &str,
        defaults_count: bool,
        cx: &mut Cx,
    ) -> Result<Vec<&'a Cohort>> {
        let has_files = self.has_files_of_its_own(circle);
        let mut may_set = has_files;
        for (position, _) in circle.plays() {
            let overrides = circle.run.overrides_of(position, cx);
            may_set |= overrides.may_replace(key) || (defaults_count && overrides.has_default(key));
        }
        if !may_set {
            return Ok(Vec::new());
        }
        let cohorts = circle.cohorts(cx)?;
        let differs = has_files || cohorts.steps_set(key);
        Ok(cohorts.all.iter().filter(|cohort| differs || cohort.may_be_regrouped()).collect())
    }

    /// Whether a play of the circle has other `group_vars` or `host_vars` than the hosts' data.
    fn has_files_of_its_own(&self, circle: Circle) -> bool {
        let project = self.model.project();
        let has_files = |home: &Path| {
            ["group_vars", "host_vars"].iter().any(|name| project.files().is_dir(home.join(name)))
        };
        let usual = &project.playbook_dir().path;
        let mut homes = circle.plays().map(|(_, play)| &play.base_dir().path);
        homes.any(|home| home != usual && (has_files(home) || has_files(usual)))
    }

    fn seen(&self, values: Vec<Option<Value>>, members: &[&KeptInputs]) -> Vec<Seen> {
        values.into_iter().map(|value| Seen { value, nodes: self.known(members) }).collect()
    }

    /// Lists the hosts, without those that only `add_host` makes.
    fn known(&self, members: &[&KeptInputs]) -> Vec<NodeId> {
        let count = self.model.inventory().nodes().len();
        members.iter().map(|member| member.node).filter(|node| node.index() < count).collect()
    }
}

impl Got {
    fn of(
        finder: &AudienceFinder,
        audience: &Audience,
        member: &KeptInputs,
        key: &KeyPath,
    ) -> Result<Self> {
        let name = key.root();
        let run = audience.cohort.resume(member);
        let mut got =
            Self { is_personal: is_magic(name) || name.starts_with("ansible_"), ..Self::default() };
        let mut is_only_variable = true;
        for task in audience.tasks.iter().map(|position| run.task_at(*position)) {
            is_only_variable &= finder.tie(task) == Tie::Variable;
            for view in finder.views(task)? {
                let mut written = view.variables()?.alternatives(name);
                if written.is_empty() || is_magic(name) {
                    written = Vec::from_iter(view.scope()?.unrendered(name));
                }
                if written.is_empty() && finder.tie(task) == Tie::Template {
                    written.extend(finder.given_to_template(task.site(), name));
                }
                // A loop for which no item runs has no variables of its own.
                if written.is_empty() && !view.could_be_of_loop(name) {
                    got.add(None);
                }
                for written in written {
                    let value = got.at_path(&view, key, written)?;
                    got.add(value);
                }
            }
        }
        // Not every task that has a variable reads it, and one that lacks what it needs hardly does.
        let is_known = |value: &Option<Value>| {
            value.as_ref().is_some_and(|value| !matches!(value.kind, Kind::Unknown(_)))
        };
        if is_only_variable && got.values.iter().any(is_known) {
            got.values.retain(is_known);
        }
        Ok(got)
    }

    /// Follows the path from the value of its top-level key, and renders what is at its end.
    fn at_path(&mut self, view: &TaskView, key: &KeyPath, whole: Value) -> Result<Option<Value>> {
        let mut written = view.project().loader().decrypt_value(whole);
        let mut steps = &key.steps()[1..];
        while let [step, rest @ ..] = steps
            && written.exposed().as_str().is_none()
        {
            let Some(part) = written.step(step) else { return Ok(None) };
            written = part;
            steps = rest;
        }
        let at = written.origin;
        let mut value = written;
        if has_template(&value) {
            self.is_personal = true;
            let rendered = view.scope()?.render_written(key.root(), &value).known();
            value = rendered.unwrap_or_else(|cause| Value::unknown(cause.message, at));
        }
        Ok(steps.iter().try_fold(value, |value, step| value.step(step)).map(|value| value.at(at)))
    }

    fn add(&mut self, value: Option<Value>) {
        let identity = |it: &Option<Value>| it.as_ref().map(|it| (it.origin, it.secrecy()));
        if !self.values.iter().any(|known| *known == value && identity(known) == identity(&value)) {
            self.values.push(value);
        }
    }
}
