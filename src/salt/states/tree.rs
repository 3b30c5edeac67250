//! The state tree: its environments, and the files found in them with their renderings.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use super::highstate::Highstates;
use super::sls::StateFile;
use super::top::TopFile;
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::Cx;
use crate::project::Memo;
use crate::salt::MinionView;
use crate::salt::master::{Master, StateRoots};
use crate::salt::render::{Template, TextTemplate};
use crate::salt::tree::{Environment, NoFile, Purpose, Root};
use crate::value::traced_text::Detail;
use crate::value::{OrderedMap, Origin, Source, Text};

type TopTemplate = Template<Result<Arc<TopFile>>>;

/// It remembers what was found, rendered and compiled, so minions should share one.
pub struct StateTree {
    /// `base` comes first, and the others in the order of `file_roots`.
    environments: OrderedMap<Text, StateEnvironment>,
    /// Why the master may have files that are not here.
    lacking: Option<Diagnostic>,
    pub(super) highstates: Highstates,
}

pub struct StateEnvironment {
    pub files: Environment,
    main_top: OnceLock<Option<TopTemplate>>,
    included_tops: Memo<Text, Option<TopTemplate>>,
    by_name: Memo<Text, std::result::Result<Template<StateFile>, NoFile>>,
    /// The templates of managed files, by their paths.
    templates: Memo<String, Option<TextTemplate>>,
    /// The templates that states have as their `contents`.
    inline_templates: Memo<(Text, Origin), TextTemplate>,
}

impl StateTree {
    /// With `Detail::Sources`, all that the tree renders knows the lines that its values won on.
    pub fn new(master: &Master, roots: &StateRoots, detail: Detail) -> Self {
        let environment = |name: &Text| StateEnvironment::new(name, detail);
        let mut environments = OrderedMap::default();
        let base = environments.entry(Text::from("base")).or_insert_with_key(environment);
        base.files.roots.extend(roots.made_up_top.clone());
        for root in &roots.roots {
            let found =
                environments.entry(root.environment.clone()).or_insert_with_key(environment);
            let root =
                Root { glob: root.glob.clone(), ..Root::new(&master.files, &root.directory) };
            found.files.roots.push(root);
        }
        Self { environments, lacking: roots.lacking.clone(), highstates: Highstates::default() }
    }

    pub fn environment(&self, name: &str) -> Option<&StateEnvironment> {
        self.environments.get(name)
    }

    /// The paths that a file has in the environments whose roots it lies in.
    pub fn names_of<'a>(&self, path: &'a Path) -> impl Iterator<Item = &'a Path> {
        self.environments.values().flat_map(|environment| environment.files.names_of(path))
    }

    pub fn has_directory(&self, path: &str) -> bool {
        self.environments.values().any(|environment| environment.files.has_directory(path))
    }

    pub fn has_top_file(&self, master: &Master) -> bool {
        self.environments.values().any(|environment| environment.main_top(master).is_some())
    }

    /// The environments whose top files are read, in order.
    pub(super) fn environments_with_tops(&self, master: &Master) -> Vec<&StateEnvironment> {
        let settings = &master.settings;
        let chosen = match &settings.states.top_environment {
            Some(only) => std::slice::from_ref(only),
            None => &settings.env_order,
        };
        if chosen.is_empty() {
            return self.environments.values().collect();
        }
        chosen.iter().filter_map(|name| self.environment(name)).collect()
    }

    /// Says that there is no file at `path`. That is a gap where the master may have it: in a
    /// formula that is not checked out, or in a root that is not here.
    pub fn absent(&self, environment: &str, path: &str, fault: Diagnostic) -> Diagnostic {
        let formula = path.split('/').next().unwrap_or(path);
        let is_formula_here = self.environment(environment).is_some_and(|found| {
            found.files.has_directory(formula) || found.files.sls_file(formula).is_ok()
        });
        match &self.lacking {
            _ if !is_formula_here => fault
                .with_help("if it is part of a formula, add that with --state-root DIR")
                .lacking(Source::named(&format!("formula {formula}"))),
            Some(lacking) => fault.with_help(lacking.message.clone()).with_kind(lacking.kind),
            None => fault,
        }
    }
}

impl StateEnvironment {
    fn new(name: &Text, detail: Detail) -> Self {
        Self {
            files: Environment::new(name, Purpose::States(detail)),
            main_top: OnceLock::new(),
            included_tops: Memo::default(),
            by_name: Memo::default(),
            templates: Memo::default(),
            inline_templates: Memo::default(),
        }
    }

    pub(super) fn main_top(&self, master: &Master) -> Option<&TopTemplate> {
        let find = || {
            let file = self.files.top_file(master).ok()?;
            Some(Template::top_file(file, master, str::to_owned))
        };
        self.main_top.get_or_init(find).as_ref()
    }

    pub(super) fn included_top(&self, name: &Text, master: &Master) -> Option<&TopTemplate> {
        let find = || {
            let file = self.files.sls_file(name).ok()?;
            Some(Template::top_file(file, master, str::to_owned))
        };
        self.included_tops.find_or_make(name, find).as_ref()
    }

    pub(super) fn render_top(
        &self,
        top: &TopTemplate,
        view: MinionView,
        cx: &mut Cx,
    ) -> Result<Arc<TopFile>> {
        let read = |document| TopFile::read(&document, &view.master.nodegroups);
        let rendering = top.render(view, &self.files, None, read);
        rendering.report(cx);
        match rendering.data.clone().flatten() {
            Err(cause) if !cause.is_failure() => {
                cx.gap(cause);
                Ok(Arc::default())
            }
            other => other,
        }
    }

    pub(super) fn sls(&self, name: &Text) -> std::result::Result<&Template<StateFile>, NoFile> {
        let find = || Ok(Template::new(self.files.sls_file(name)?, name.clone()));
        self.by_name.find_or_make(name, find).as_ref().map_err(|absent| *absent)
    }

    /// The template at a path of the environment.
    pub(super) fn template(&self, path: &str, master: &Master) -> Option<&TextTemplate> {
        // A list of sources may name a file for each minion, and absent ones are not worth keeping.
        if let Some(known) = self.templates.find(path) {
            return known.as_ref();
        }
        let file = self.files.file(path).ok()?;
        self.templates.keep(path.to_owned(), Some(TextTemplate::of_file(&file, master))).as_ref()
    }

    pub(super) fn inline_template(&self, text: Text, at: Origin, master: &Master) -> &TextTemplate {
        let key = (text, at);
        self.inline_templates.find_or_make(&key, || TextTemplate::inline(&key.0, at, master))
    }
}
