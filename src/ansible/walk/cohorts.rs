//! All hosts of a circle, walked once and kept, for an editor's many questions about single tasks.
//!
//! The walk is a sketch: it leaves open the conditions on which nothing but their own task hangs.
//! Hosts then differ in far fewer ways, and those that go the same way are one `Cohort`.

use std::sync::{Arc, OnceLock};

use foldhash::HashSet;
use smallvec::SmallVec;

use super::circles::Circle;
use super::company::Company;
use super::host_run::{HostRun, HostTask};
use super::identity::Identity;
use super::inputs::KeptInputs;
use super::itinerary::{Itinerary, Verdict};
use super::run::Run;
use super::state::SetVariables;
use super::view::TaskView;
use crate::ansible::playbook::{Site, TaskLayer};
use crate::ansible::render::Truth;
use crate::diagnostic::Result;
use crate::fleet::lines::on_each;
use crate::fleet::{Cx, NodeId};
use crate::project::AnyName;
use crate::value::{Key, Map, OrderedMap, Value};

pub struct Cohorts {
    pub all: Vec<Cohort>,
    /// The gaps of the walks.
    cx: Cx,
    /// The keys that the layers of some task set, besides those of its host.
    keys_of_steps: OnceLock<HashSet<Key>>,
}

/// Hosts whose tasks have the same variables, but for the hosts' own layers.
pub struct Cohort {
    sketch: Arc<Run>,
    itinerary: Arc<Itinerary>,
    company: Option<Arc<Company>>,
    /// There is at least one.
    pub members: Vec<KeptInputs>,
    /// See `distinct_tasks`.
    distinct_tasks: OnceLock<Vec<usize>>,
}

impl<'a> Circle<'a> {
    /// Returns its hosts, and walks them if that is not done yet.
    pub fn cohorts(self, cx: &mut Cx) -> Result<&'a Cohorts> {
        // No thread waits for another here, since that one may be cancelled, or have a low priority.
        let kept = &self.cache().cohorts;
        let cohorts = match kept.get() {
            Some(known) => known,
            None => {
                let walked = Cohorts::walk(self.run.sketch(), self.index, cx.sibling())?;
                kept.get_or_init(|| walked)
            }
        };
        cx.absorb(&cohorts.cx);
        Ok(cohorts)
    }
}

impl Cohorts {
    fn walk(sketch: &Arc<Run>, index: usize, mut cx: Cx) -> Result<Self> {
        let circle = Circle { run: sketch, index };
        let hosts = circle.hosts().unwrap_or_else(|error| {
            cx.gap(error);
            Vec::new()
        });
        let walk = |node: &NodeId, cx: &mut Cx| {
            let Some(run) = sketch.of_host(*node, cx)? else { return Ok(None) };
            run.report_missing(cx)?;
            Ok(Some(run.into_parts()))
        };
        let chooses_files = circle.plays().any(|(_, play)| play.has_templated_vars_files());
        let mut cohorts: OrderedMap<_, Cohort> = OrderedMap::default();
        for (host, itinerary, company) in on_each(&hosts, &mut cx, walk)?.into_iter().flatten() {
            let identity = (Arc::as_ptr(&itinerary).addr(), chooses_files.then_some(host.node));
            let cohort = cohorts.entry(identity).or_insert_with(|| Cohort {
                sketch: sketch.clone(),
                itinerary,
                company,
                members: Vec::new(),
                distinct_tasks: OnceLock::new(),
            });
            cohort.members.push(host);
        }
        Ok(Self { all: cohorts.into_values().collect(), cx, keys_of_steps: OnceLock::new() })
    }

    /// Whether a role, a play or a task gives any of the hosts this variable.
    pub fn steps_set(&self, name: &str) -> bool {
        self.keys_of_steps.get_or_init(|| self.find_keys_of_steps()).contains(&Key::from(name))
    }

    fn find_keys_of_steps(&self) -> HashSet<Key> {
        let mut keys = HashSet::default();
        let mut itineraries = HashSet::default();
        let mut layers = HashSet::default();
        let mut add = |data: &Arc<Map>, keys: &mut HashSet<Key>| {
            if layers.insert(Arc::as_ptr(data)) {
                keys.extend(data.keys().cloned());
            }
        };
        for cohort in &self.all {
            for data in cohort.members[0].data_of_vars_files() {
                add(data, &mut keys);
            }
            if !itineraries.insert(Arc::as_ptr(&cohort.itinerary)) {
                continue;
            }
            let run = cohort.resume(&cohort.members[0]);
            for position in cohort.distinct_tasks() {
                let view = run.task_at(*position).view();
                let Ok(vars_files) = view.vars_files() else { continue };
                for layer in view.written_layers(&vars_files).in_order() {
                    if let TaskLayer::Written(set) = layer {
                        add(set.data(), &mut keys);
                    }
                }
                for set in view.set_by_tasks() {
                    for part in set.sure.parts() {
                        add(part, &mut keys);
                    }
                    keys.extend(set.doubtful.keys().cloned());
                }
            }
        }
        keys
    }
}

impl Cohort {
    /// Returns the walk of one of the members.
    pub fn resume(&self, member: &KeptInputs) -> HostRun<'_> {
        HostRun::new(&self.sketch, member.resume(), self.itinerary.clone(), self.company.clone())
    }

    /// Whether tasks may have changed the hosts' groups.
    pub fn may_be_regrouped(&self) -> bool {
        let last = self.itinerary.visits.last();
        last.is_some_and(|it| !Arc::ptr_eq(&it.place.stage.world, &self.sketch.start))
    }

    /// Lists the position of each task that can run and has other variables than the one before.
    pub fn distinct_tasks(&self) -> &[usize] {
        self.distinct_tasks.get_or_init(|| {
            let run = self.resume(&self.members[0]);
            let is_skipped = |task: &HostTask| matches!(task.verdict(), Verdict::Skipped(_));
            let mut tasks: Vec<HostTask> = run.tasks().filter(|task| !is_skipped(task)).collect();
            tasks.dedup_by(|later, earlier| later.view().has_variables_of(&earlier.view()));
            tasks.iter().map(HostTask::position).collect()
        })
    }
}

/// Sorts hosts of one cohort into groups whose own layers give a variable the same definitions.
pub fn alike_in<'a>(
    members: impl IntoIterator<Item = &'a KeptInputs>,
    name: &str,
) -> Vec<Vec<&'a KeptInputs>> {
    let mut groups: OrderedMap<SmallVec<[Option<Identity>; 2]>, Vec<_>> = OrderedMap::default();
    for member in members {
        let definitions = member.own_data().map(|data| data.get(name).map(Identity::of));
        groups.entry(definitions.collect()).or_default().push(member);
    }
    groups.into_values().collect()
}

/// Whether a sketch may leave the task's own conditions open.
pub fn has_open_conditions(site: &Site) -> bool {
    let task = &site.task;
    !task.keywords.when.is_empty()
        && !task.leaves_traces()
        && task.repetition.is_none()
        && site.keyword(|keywords| &keywords.notify).is_none()
}

impl<'a> TaskView<'a> {
    /// Returns the first of the conditions that a sketch may have left open, and that is false.
    pub fn false_open_condition(&self) -> Result<Option<&'a Value>> {
        if !has_open_conditions(self.site()) {
            return Ok(None);
        }
        let mut scope = self.scope()?;
        let mut conditions = self.task().keywords.when.iter();
        Ok(conditions.find(|condition| matches!(scope.condition(condition), Truth::Known(false))))
    }

    /// Lists the layers that the task has from this file, besides those of its host.
    pub fn layers_from(&self, file: &AnyName) -> Result<Vec<Arc<Map>>> {
        let mut layers = Vec::new();
        let vars_files = self.vars_files()?;
        for layer in self.written_layers(&vars_files).in_order() {
            if let TaskLayer::Written(set) = layer {
                let of_file = set.files().filter(|it| file.is(it.source));
                layers.extend(of_file.filter_map(|it| it.data().cloned()));
            }
        }
        let is_of_file = |(_, value): &(&Key, &Value)| file.is(value.origin.source);
        let owned = |(key, value): (&Key, &Value)| (key.clone(), value.clone());
        for set in self.set_by_tasks() {
            let sure: Map = set.sure.iter().filter(is_of_file).map(owned).collect();
            layers.extend((!sure.is_empty()).then(|| Arc::new(sure)));
            for (key, doubtful) in set.doubtful.iter() {
                let entries = doubtful.values.iter().map(|value| (key, value)).filter(is_of_file);
                layers.extend(entries.map(|entry| Arc::new(Map::from_iter([owned(entry)]))));
            }
        }
        Ok(layers)
    }

    fn set_by_tasks(&self) -> [&'a SetVariables; 2] {
        [&self.place.state.included, &self.place.state.set]
    }
}
