//! How much of each playbook `diff` must follow after an edit.

use std::cell::LazyCell;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashSet;

use super::lookups::LookupSearch;
use super::places;
use crate::ansible::files::{extension, file_name};
use crate::ansible::model::Model;
use crate::ansible::owners::is_named_by_option;
use crate::ansible::walk::{Footprint, HostRun, Run, could_quote};
use crate::fleet::steps::{Edit, Traces};
use crate::fleet::{Cx, NodeId, Reach};
use crate::parallel::{self, ParallelIterator};
use crate::project::Memo;
use crate::value::{Map, OrderedSet, Text};

/// The directories whose files hold variables.
const OF_VARIABLES: [&str; 4] = ["defaults", "vars", "group_vars", "host_vars"];
/// The directories whose files a walk reads only by way of a lookup.
const OF_CONTENTS: [&str; 2] = ["templates", "files"];
/// A walk that reads one of these can depend on a variable or a file without naming it.
const WITHOUT_NAMING: [&str; 5] = ["lookup", "query", "q", "hostvars", "vars"];

/// What one edit means for each run, in the order of the runs.
pub struct EditPlan(Vec<RunPlan>);

#[derive(Default)]
pub struct RunPlan {
    /// The edit can change any reading of any host.
    is_whole: bool,
    /// The edit concerns all hosts, and not only those of `nodes`.
    is_for_all: bool,
    nodes: Arc<HashSet<NodeId>>,
    /// If the edit is known to stay among some hosts, these are all that it can concern.
    confined_to: Option<OrderedSet<NodeId>>,
    /// A task may carry a value from one of `nodes` to any other host.
    may_spread: bool,
    /// The variables that were edited.
    keys: Vec<Text>,
    /// Whether a variable of the playbook could read one of `keys`.
    is_quoted: bool,
    /// Whether the variables that hosts share could, by their address.
    quoting_bases: Memo<usize, (Arc<Map>, bool)>,
}

/// Which readings of a host are wanted.
#[derive(Clone, Copy)]
pub enum Wanted<'a> {
    All,
    Keys(&'a [Text]),
    /// Like `Keys`, where no variable reads one of them, so that only a task itself can.
    DirectKeys(&'a [Text]),
}

impl Wanted<'_> {
    pub fn includes(self, key: &Text) -> bool {
        match self {
            Self::All => true,
            Self::Keys(keys) | Self::DirectKeys(keys) => keys.contains(key),
        }
    }
}

/// Returns the variables in a file that holds nothing else. An absent one has none.
pub fn variables_in(model: &Model, path: &Path) -> Option<Arc<Map>> {
    let project = model.project();
    if !is_below(path, &OF_VARIABLES)
        || is_below(path, &OF_CONTENTS)
        || is_named_by_option(project, path)
    {
        return None;
    }
    if !project.files().exists(path) {
        return Some(Arc::default());
    }
    project.loader().variables(path).ok()?.data().cloned()
}

/// An edit, as one side of it sees it.
struct EditOfSide<'a> {
    model: &'a Model,
    edit: &'a Edit,
    /// The edited files that hold no variables, each with whether it holds plays or tasks.
    others: Vec<(&'a Path, bool)>,
    has_inventory_files: bool,
    /// The hosts whose own files were edited, or `None` for all.
    nodes: Option<Arc<HashSet<NodeId>>>,
    lookups: LookupSearch<'a>,
}

impl<'a> EditOfSide<'a> {
    fn new(model: &'a Model, edit: &'a Edit) -> Self {
        let files = model.project().files();
        let of_inventory: Vec<PathBuf> = (edit.variables.iter().map(|(path, _)| path))
            .filter(|path| is_of_inventory(path))
            .cloned()
            .collect();
        let nodes = match places::reach_by_names(model, &of_inventory) {
            Reach::Nodes(nodes) => Some(Arc::new(nodes.into_iter().collect())),
            Reach::All => None,
        };
        let footprints: Vec<_> = parallel::over(model.runs().all()).map(Run::footprint).collect();
        let is_code = |path: &Path| {
            let source = files.source(path);
            footprints.iter().any(|footprint| footprint.has_source(source))
        };
        // A file that this side lacks is followed on the other side.
        let others = edit.others.iter().filter(|path| files.exists(path) && !is_prose(path));
        let others = others.map(|path| (path.as_path(), is_code(path))).collect();
        let has_inventory_files = !of_inventory.is_empty();
        Self { model, edit, others, has_inventory_files, nodes, lookups: LookupSearch::new(model) }
    }

    /// Lists the hosts of the plays that the edit touches, if it leaves most hosts of the run out.
    fn few_touched_hosts(&self, run: &Run) -> Option<OrderedSet<NodeId>> {
        let is_touched = |footprint: &Footprint| RunPlan::new(self, footprint).is_for_all;
        // Any host can read another's inventory variables.
        if self.has_inventory_files || !is_touched(run.footprint()) {
            return None;
        }
        let touched = run.hosts_of_plays(is_touched)?;
        (2 * touched.len() <= run.hosts().ok()?.len()).then_some(touched)
    }
}

/// Walks the hosts that an edit touches, in each run where those are few, for what they leave to
/// the others. If that is the same on both sides, the others need no walk.
pub fn traces(model: &Model, edit: &Edit) -> Traces {
    let side = EditOfSide::new(model, edit);
    let of_run = |run: &Run| {
        let of_host = |node| run.of_host(node, &mut Cx::default()).ok()??.trace_for_others();
        let traces = parallel::over(Vec::from_iter(side.few_touched_hosts(run)?)).map(of_host);
        Some((run.name().clone(), traces.collect::<Option<Vec<u64>>>()?))
    };
    parallel::over(model.runs().all()).filter_map(of_run).collect()
}

impl EditPlan {
    pub fn new(model: &Model, edit: &Edit) -> Self {
        let side = EditOfSide::new(model, edit);
        let plan_of = |run: &Run| {
            let is_confined = edit.confined_in.contains(run.name());
            let confined_to = is_confined.then(|| side.few_touched_hosts(run)).flatten();
            RunPlan { confined_to, ..RunPlan::new(&side, run.footprint()) }
        };
        Self(parallel::over(model.runs().all()).map(plan_of).collect())
    }

    /// Does the walks in step that the plan needs. Each uses one thread, so they are best begun
    /// together, and on both sides at once. That spares a quarter of such a diff's time.
    pub fn walk_ahead(&self, model: &Model) {
        let runs = model.runs().all().iter().zip(&self.0);
        let mut walks = Vec::new();
        for (run, _) in runs.filter(|(_, plan)| plan.is_for_all && plan.confined_to.is_none()) {
            walks.extend(run.first_hosts().into_iter().map(|node| (run, node)));
        }
        // A fault shows again when the host is compared.
        parallel::over(walks).for_each(|(run, node)| drop(run.of_host(node, &mut Cx::default())));
    }

    /// Lists the runs that the edit can change for a host.
    pub fn runs<'a>(
        &'a self,
        model: &'a Model,
        node: NodeId,
    ) -> impl Iterator<Item = (&'a Run, &'a RunPlan)> {
        let all = model.runs().all().iter().zip(&self.0);
        all.filter(move |(_, plan)| plan.may_spread || plan.concerns(node))
    }
}

impl RunPlan {
    /// Plans for the plays that have this footprint.
    fn new(side: &EditOfSide, footprint: &Footprint) -> Self {
        let EditOfSide { model, edit, others, nodes, .. } = side;
        let files = model.project().files();
        let looks_up = LazyCell::new(|| side.lookups.finds_one_in(footprint));
        let mut plan = Self::default();
        for (path, is_code) in others {
            let is_touched = footprint.has_source(files.source(path))
                || uses_role_of(footprint, path).unwrap_or(!is_code || footprint.is_open);
            let is_content = !is_code && is_below(path, &OF_CONTENTS);
            plan.is_whole |= is_touched && !is_content;
            plan.is_for_all = plan.is_for_all || is_touched || (!is_code && *looks_up);
        }
        for (path, keys) in &edit.variables {
            let by_name =
                nodes.as_ref().filter(|_| is_of_inventory(path) && !footprint.crosses_hosts);
            match by_name.filter(|_| !footprint.names("_vars/")) {
                Some(nodes) => {
                    plan.nodes = nodes.clone();
                    plan.may_spread = footprint.sets_variables;
                }
                None if uses_role_of(footprint, path) == Some(false) && !*looks_up => continue,
                None => plan.is_for_all = true,
            }
            plan.keys.extend_from_slice(keys);
        }
        let keys: Vec<&str> = plan.keys.iter().map(Text::as_str).collect();
        plan.is_quoted = !keys.is_empty() && footprint.quotes(&keys);
        plan
    }

    /// Whether the edit is of something that the host itself has.
    fn concerns(&self, node: NodeId) -> bool {
        match &self.confined_to {
            Some(hosts) => hosts.contains(&node),
            None => self.is_for_all || self.nodes.contains(&node),
        }
    }

    /// Says which readings of a host the edit can change. They are those of the edited keys, unless
    /// the walk itself may have depended on the edit.
    pub fn wanted(&self, model: &Model, run: &HostRun) -> Wanted<'_> {
        let footprint = run.run().footprint();
        let mut names = self.keys.iter().map(Text::as_str).chain(WITHOUT_NAMING);
        if self.is_whole
            || model.project().options().renders
            || names.any(|name| run.has_walk_read(name))
        {
            return Wanted::All;
        }
        if !self.concerns(run.node()) {
            return Wanted::DirectKeys(&[]);
        }
        if !self.keys.is_empty() && (footprint.is_variable || footprint.is_open) {
            return Wanted::All;
        }
        if self.keys.is_empty()
            || !(self.is_quoted || footprint.crosses_hosts || self.is_quoted_by_host(run))
        {
            return Wanted::DirectKeys(&self.keys);
        }
        Wanted::Keys(&self.keys)
    }

    fn is_quoted_by_host(&self, run: &HostRun) -> bool {
        let keys: Vec<&str> = self.keys.iter().map(Text::as_str).collect();
        let Ok(layers) = run.own_layers() else { return true };
        layers.iter().any(|data| {
            let base = data.base();
            let search = || base.values().any(|value| could_quote(value, &keys));
            let in_base = if data.has_shared_base() {
                let address = Arc::as_ptr(base).addr();
                self.quoting_bases.find_or_make(&address, || (base.clone(), search())).1
            } else {
                search()
            };
            in_base
                || data.own_keys().filter_map(|key| data.get(key)).any(|it| could_quote(it, &keys))
        })
    }
}

/// Whether a playbook may use the role in which the path lies. Returns `None` if it lies in none.
fn uses_role_of(footprint: &Footprint, path: &Path) -> Option<bool> {
    if footprint.has_role_of(path) {
        return Some(true);
    }
    let role =
        path.ancestors().find(|above| above.parent().is_some_and(|it| it.ends_with("roles")))?;
    Some(footprint.is_open || footprint.names(&format!("{}/", file_name(role))))
}

fn is_of_inventory(path: &Path) -> bool {
    is_below(path, &["group_vars", "host_vars"])
}

fn is_below(path: &Path, directories: &[&str]) -> bool {
    path.parent()
        .is_some_and(|above| above.iter().any(|name| directories.iter().any(|it| name == *it)))
}

/// Whether the file is written for people, or for the tools around the repository.
fn is_prose(path: &Path) -> bool {
    let is_aside = path.starts_with(".github") || file_name(path).starts_with(".git");
    is_aside || (matches!(extension(path), ".md" | ".rst") && !is_below(path, &OF_CONTENTS))
}
