//! How much of each playbook `diff` must follow after an edit.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashSet;

use super::places;
use crate::ansible::files::{extension, file_name};
use crate::ansible::model::Model;
use crate::ansible::walk::{Footprint, HostRun, Run, could_quote};
use crate::fleet::steps::Edit;
use crate::fleet::{NodeId, Reach};
use crate::project::Memo;
use crate::value::{Map, Text};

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
        || places::is_named_by_option(project, path)
    {
        return None;
    }
    if !project.files().exists(path) {
        return Some(Arc::default());
    }
    project.loader().variables(path).ok()?.data().cloned()
}

impl EditPlan {
    pub fn new(model: &Model, edit: &Edit) -> Self {
        let runs = model.runs().all();
        let files = model.project().files();
        let of_inventory: Vec<PathBuf> = (edit.variables.iter().map(|(path, _)| path))
            .filter(|path| is_of_inventory(path))
            .cloned()
            .collect();
        let nodes = match places::reach_by_names(model, &of_inventory) {
            Reach::Nodes(nodes) => Some(Arc::new(nodes.into_iter().collect())),
            Reach::All => None,
        };
        // A file that this side lacks is followed on the other side.
        let others = edit.others.iter().filter(|path| files.exists(path) && !is_prose(path));
        let is_code = |path: &Path| {
            let source = files.source(path);
            runs.iter().any(|run| run.footprint().has_source(source))
        };
        let others: Vec<_> = others.map(|path| (path.as_path(), is_code(path))).collect();
        let mut plans = Vec::new();
        for run in runs {
            let plan = RunPlan::new(model, run, edit, &others, nodes.as_ref());
            // A walk of all hosts in step uses one thread. The plans of two sides are made at the
            // same time, so here their walks overlap. That spares a quarter of such a diff's time.
            if plan.is_for_all {
                run.walk_first_hosts();
            }
            plans.push(plan);
        }
        Self(plans)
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
    /// `others` are the edited files that hold no variables, each with whether it holds plays or
    /// tasks. `nodes` are the hosts whose own files were edited, or `None` for all.
    fn new(
        model: &Model,
        run: &Run,
        edit: &Edit,
        others: &[(&Path, bool)],
        nodes: Option<&Arc<HashSet<NodeId>>>,
    ) -> Self {
        let footprint = run.footprint();
        let files = model.project().files();
        let mut plan = Self::default();
        for (path, is_code) in others {
            let is_touched = footprint.has_source(files.source(path))
                || uses_role_of(footprint, path).unwrap_or(!is_code || footprint.is_open);
            let is_content = !is_code && is_below(path, &OF_CONTENTS);
            plan.is_whole |= is_touched && !is_content;
            plan.is_for_all |= is_touched;
        }
        for (path, keys) in &edit.variables {
            let by_name = nodes.filter(|_| is_of_inventory(path) && !footprint.crosses_hosts);
            match by_name.filter(|_| !footprint.names("_vars/")) {
                Some(nodes) => {
                    plan.nodes = nodes.clone();
                    plan.may_spread = footprint.sets_variables;
                }
                None if uses_role_of(footprint, path) == Some(false) => continue,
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
        self.is_whole || self.is_for_all || self.nodes.contains(&node)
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
