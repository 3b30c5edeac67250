//! Which keys some plays could set beside those of their hosts, told without walking them. For most
//! keys that is none, and then an editor's question about one needs no walk.

use std::sync::Arc;

use foldhash::HashSet;

use super::circles::Circle;
use super::inputs::HostInputs;
use crate::ansible::playbook::{Action, Play, Site, Survey};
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
    cx: Cx,
}

#[derive(Default)]
struct Keys {
    all: HashSet<Key>,
    /// The layers that were added, by their addresses.
    layers: foldhash::HashMap<usize, Arc<Map>>,
}

impl<'a> Circle<'a> {
    /// Adds the gaps of the files that it reads, as a walk would.
    pub fn overrides(self, cx: &mut Cx) -> &'a Overrides {
        // No thread waits for another here, since that one may have a low priority.
        let kept = &self.cache().overrides;
        let overrides = kept.get().unwrap_or_else(|| {
            let unknown = |_| Overrides { is_open: true, ..Overrides::default() };
            let found = Overrides::of(self).unwrap_or_else(unknown);
            kept.get_or_init(|| found)
        });
        cx.absorb(&overrides.cx);
        overrides
    }
}

impl Overrides {
    /// Whether a task could have something else for the key than a host that has it.
    pub fn may_replace(&self, key: &str) -> bool {
        self.is_open || OF_LOOPS.contains(&key) || self.stronger.all.contains(&Key::from(key))
    }

    pub fn has_default(&self, key: &str) -> bool {
        self.defaults.all.contains(&Key::from(key))
    }

    fn of(circle: Circle) -> Result<Self> {
        let run = circle.run;
        let mut overrides = Self { is_open: run.regroups(), ..Self::default() };
        for (position, play) in circle.plays() {
            let casting = run.first_casting(position)?;
            if overrides.is_open || casting.batches.is_empty() {
                continue;
            }
            overrides.add_play(play, circle);
            let stage = run.stage(position, &run.start, Arc::default());
            let choosers = if play.has_templated_vars_files() { usize::MAX } else { 1 };
            for node in casting.hosts().take(choosers) {
                let files = HostInputs::new(node, None).vars_files(run, &stage)?;
                overrides.cx.absorb(&files.cx);
                overrides.stronger.add(&files.sets);
            }
        }
        Ok(overrides)
    }

    fn add_play(&mut self, play: &Play, circle: Circle) {
        self.cx.absorb(play.load_cx());
        self.stronger.add(play.own_layers());
        let renderer = &circle.run.start.renderer;
        let survey = Survey::with_handlers(play, renderer, &mut |site| self.add_site(site));
        self.is_open |= survey.is_open || survey.lacks_includes || survey.crosses_hosts;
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
        self.is_open |= task.action == Action::IncludeVars;
    }
}

impl Keys {
    fn add<'a>(&mut self, sets: impl IntoIterator<Item = &'a LayerSet>) {
        for data in sets.into_iter().map(LayerSet::data).filter(|data| !data.is_empty()) {
            if self.layers.insert(Arc::as_ptr(data).addr(), data.clone()).is_none() {
                self.all.extend(data.keys().cloned());
            }
        }
    }
}
