//! Which keys a play could set beside those of its hosts, told without walking it. For most
//! keys that is none, and then an editor's question about one needs no walk.

use std::sync::Arc;

use foldhash::HashSet;

use super::include_vars::possible_files;
use super::inputs::HostInputs;
use super::run::Run;
use crate::ansible::playbook::{Action, Play, Site, Survey};
use crate::ansible::project::AnsibleProject;
use crate::ansible::variables::LayerSet;
use crate::diagnostic::Result;
use crate::fleet::Cx;
use crate::jinja;
use crate::value::{Key, Map, Value};

/// The variables of a loop, unless `loop_control` names others.
const OF_LOOPS: [&str; 4] = ["item", "ansible_loop", "ansible_loop_var", "ansible_index_var"];

#[derive(Default)]
pub struct Overrides {
    /// The keys of roles' defaults, which every layer of a host beats.
    defaults: Keys,
    stronger: Keys,
    /// Only a walk can tell which keys are set.
    is_open: bool,
    /// The gaps and warnings of the files that were read.
    pub(super) cx: Cx,
}

#[derive(Default)]
struct Keys {
    all: HashSet<Key>,
    /// The layers that were added, by their addresses.
    layers: foldhash::HashMap<usize, Arc<Map>>,
}

impl Overrides {
    /// Whether a task could have something else for the key than a host that has it.
    pub fn may_replace(&self, key: &str) -> bool {
        self.is_open || OF_LOOPS.contains(&key) || self.stronger.all.contains(&Key::from(key))
    }

    pub fn has_default(&self, key: &str) -> bool {
        self.defaults.all.contains(&Key::from(key))
    }

    /// `position` is that of the play in the run.
    pub(super) fn of(run: &Run, position: usize) -> Self {
        let mut overrides = Self::default();
        if run.regroups() || overrides.add_play(run, position).is_err() {
            overrides.is_open = true;
        }
        overrides
    }

    fn add_play(&mut self, run: &Run, position: usize) -> Result<()> {
        let play = &run.playbook().plays()[position];
        let casting = run.first_casting(position)?;
        if casting.batches.is_empty() {
            return Ok(());
        }
        self.cx.absorb(play.load_cx());
        self.stronger.add(play.own_layers());
        let renderer = &run.start.renderer;
        let survey = Survey::with_handlers(play, renderer, &mut |site| {
            self.add_site(site);
            if site.task.action == Action::IncludeVars {
                self.add_included_variables(renderer.project(), play, site);
            }
        });
        self.is_open |= survey.is_open || survey.lacks_includes || survey.crosses_hosts;
        let stage = run.stage(position, &run.start, Arc::default());
        let choosers = if play.has_templated_vars_files() { usize::MAX } else { 1 };
        for node in casting.hosts().take(choosers) {
            let files = HostInputs::new(node, None).vars_files(run, &stage)?;
            self.cx.absorb(&files.cx);
            self.stronger.add(&files.sets);
        }
        Ok(())
    }

    fn add_site(&mut self, site: &Site) {
        let task = &site.task;
        for role in site.context.role.iter().flat_map(|chain| &chain.roles) {
            self.defaults.add([&role.defaults]);
            self.stronger.add([&role.vars, &role.given_vars, &role.parameters]);
        }
        self.stronger.add([site.vars(), &site.context.parameters]);
        self.stronger.all.extend(task.register.iter().cloned());
        let control = task.repetition.iter().flat_map(|it| &it.control).flat_map(Value::children);
        self.stronger.all.extend(control.filter_map(Key::from_value));
        if task.action == Action::SetFact {
            let is_computed = |name: &Key| jinja::is_template(&name.text());
            self.stronger.all.extend(task.arguments.keys().cloned());
            self.is_open |=
                !task.argument_templates.is_empty() || task.arguments.keys().any(is_computed);
        }
    }

    fn add_included_variables(&mut self, project: &AnsibleProject, play: &Play, site: &Site) {
        let paths = match possible_files(project, play, site) {
            Ok(Some(paths)) => paths,
            Err(absent) if absent.unavailable().is_some() => {
                return self.cx.gap(absent.or_at(site.task.at));
            }
            Ok(None) | Err(_) => {
                self.is_open = true;
                return;
            }
        };
        for path in paths {
            match project.loader().variables(&path) {
                Ok(file) if file.gap.is_none() => self.stronger.add_maps(file.data()),
                _ => self.is_open = true,
            }
        }
    }
}

impl Keys {
    fn add<'a>(&mut self, sets: impl IntoIterator<Item = &'a LayerSet>) {
        self.add_maps(sets.into_iter().map(LayerSet::data));
    }

    fn add_maps<'a>(&mut self, maps: impl IntoIterator<Item = &'a Arc<Map>>) {
        for data in maps.into_iter().filter(|data| !data.is_empty()) {
            if self.layers.insert(Arc::as_ptr(data).addr(), data.clone()).is_none() {
                self.all.extend(data.keys().cloned());
            }
        }
    }
}
