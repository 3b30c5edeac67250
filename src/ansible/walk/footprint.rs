//! The files and variables that some plays are made of, whichever host they run on. `diff` follows
//! only those that an edit touches.

use std::path::Path;
use std::sync::Arc;

use foldhash::HashSet;

use super::run::Run;
use crate::ansible::dialect::{has_template, template_text};
use crate::ansible::files::file_name;
use crate::ansible::playbook::{Action, Context, Site};
use crate::ansible::variables::LayerSet;
use crate::value::{Map, OrderedSet, Source, Text, Value};

#[derive(Default)]
pub struct Footprint {
    /// The files of its plays and tasks.
    sources: HashSet<Source>,
    /// The names of the directories of its roles.
    roles: HashSet<Text>,
    /// The text of all that can name a file of variables.
    names: OrderedSet<Text>,
    /// The templates and conditions that decide what its tasks set.
    texts_of_setters: OrderedSet<Text>,
    /// How the names end of those of its templates that may lie in a role which it does not use.
    templates: HashSet<Text>,
    /// Its written variables, by their addresses.
    layers: foldhash::HashMap<usize, Arc<Map>>,
    /// The context of the task that was added last, which the next one mostly has too.
    last_context: Option<Arc<Context>>,
    /// An include can lead anywhere.
    pub is_open: bool,
    /// Variables choose some of its hosts, roles or files, or tasks load further variables.
    pub is_variable: bool,
    /// A task may change another host's facts, or a host's groups.
    pub crosses_hosts: bool,
    /// A task sets variables, and may take their values from another host.
    pub sets_variables: bool,
}

impl Footprint {
    /// Returns the footprint of the run's play at this position.
    pub fn of(run: &Run, position: usize) -> Self {
        let play = &run.playbook().plays()[position];
        let mut footprint = Self { sources: play.sources().collect(), ..Self::default() };
        let survey = run.survey_play(position, &mut |site| footprint.add_site(site));
        footprint.is_open = survey.is_open;
        footprint.crosses_hosts = survey.crosses_hosts;
        footprint.is_variable |= play.is_chosen_by_variables();
        for name in play.vars_file_names() {
            footprint.add_names(name);
        }
        let of_files = run.vars_files_without_host(position).ok();
        for set in of_files.iter().flat_map(|files| &files.sets).chain(play.own_layers()) {
            footprint.add_layer(set);
        }
        footprint
    }

    fn add_site(&mut self, site: &Site) {
        let task = &site.task;
        self.sources.insert(task.at.source);
        if self.last_context.as_ref().is_none_or(|last| !Arc::ptr_eq(last, &site.context)) {
            self.add_context(site);
        }
        self.add_layer(site.vars());
        if let Some(end) = site.end_of_template_name().filter(|_| may_leave_role(site)) {
            self.templates.insert(end.into());
        }
        self.is_variable |= task.action == Action::IncludeVars;
        if matches!(task.action, Action::IncludeVars | Action::SetFact) {
            self.sets_variables = true;
            let of_loop = task.repetition.iter().map(|repetition| &repetition.terms);
            for written in task.arguments.values().chain(of_loop).chain(site.vars().data().values())
            {
                self.add_names(written);
            }
            self.add_setter(site);
        } else if task.is_include() {
            self.add_setter(site);
        }
    }

    /// Adds a task that sets variables, or that decides whether others do.
    fn add_setter(&mut self, site: &Site) {
        let texts = &mut self.texts_of_setters;
        for written in site.task.arguments.values() {
            add_templates(written, texts);
        }
        texts.extend(site.conditions().filter_map(|it| it.exposed().as_str()).map(Text::from));
        if let Some(repetition) = &site.task.repetition {
            add_templates(&repetition.terms, texts);
            texts.extend(repetition.lookup.iter().map(|name| format!("query('{name}')").into()));
        }
    }

    fn add_context(&mut self, site: &Site) {
        // A file of imports alone has no task of its own, and a role may have only dependencies.
        self.sources.extend(site.context.sources.iter().copied());
        for role in site.context.role.iter().flat_map(|chain| &chain.roles) {
            if !self.roles.contains(file_name(&role.path)) {
                self.roles.insert(file_name(&role.path).into());
            }
            for set in [&role.defaults, &role.vars, &role.given_vars, &role.parameters] {
                self.add_layer(set);
            }
        }
        self.last_context = Some(site.context.clone());
    }

    fn add_layer(&mut self, set: &LayerSet) {
        let data = set.data();
        if !data.is_empty() {
            self.layers.entry(Arc::as_ptr(data).addr()).or_insert_with(|| data.clone());
        }
    }

    fn add_names(&mut self, written: &Value) {
        self.names
            .extend(written.exposed().as_str().filter(|text| text.contains('/')).map(Text::from));
        for child in written.children() {
            self.add_names(child);
        }
    }

    /// Lists the files of its plays and tasks.
    pub fn sources(&self) -> impl Iterator<Item = Source> {
        self.sources.iter().copied()
    }

    /// Lists how the names end of the templates that it may take from other roles.
    pub fn templates(&self) -> impl Iterator<Item = &Text> {
        self.templates.iter()
    }

    pub fn texts_of_setters(&self) -> &OrderedSet<Text> {
        &self.texts_of_setters
    }

    /// Lists what its written variables give to a name.
    pub fn definitions(&self, name: &str) -> impl Iterator<Item = &Value> {
        self.layers.values().filter_map(move |data| data.get(name))
    }

    pub fn has_source(&self, source: Source) -> bool {
        self.sources.contains(&source)
    }

    /// Whether the path may lie in one of the playbook's roles. That goes by the name alone, since
    /// a link may lead to the role.
    pub fn has_role_of(&self, path: &Path) -> bool {
        path.ancestors().any(|above| self.roles.contains(file_name(above)))
    }

    /// Whether the name of a file of variables has this text in it.
    pub fn names(&self, text: &str) -> bool {
        self.names.iter().any(|name| name.contains(text))
    }

    /// Whether a template among the playbook's variables could read one of the keys.
    pub fn quotes(&self, keys: &[&str]) -> bool {
        self.layers.values().flat_map(|data| data.values()).any(|value| could_quote(value, keys))
    }
}

impl<'a> FromIterator<&'a Footprint> for Footprint {
    fn from_iter<I: IntoIterator<Item = &'a Footprint>>(parts: I) -> Self {
        let mut whole = Self::default();
        for part in parts {
            whole.sources.extend(&part.sources);
            whole.roles.extend(part.roles.iter().cloned());
            whole.names.extend(part.names.iter().cloned());
            whole.texts_of_setters.extend(part.texts_of_setters.iter().cloned());
            whole.templates.extend(part.templates.iter().cloned());
            whole.layers.extend(part.layers.iter().map(|(address, data)| (*address, data.clone())));
            whole.is_open |= part.is_open;
            whole.is_variable |= part.is_variable;
            whole.crosses_hosts |= part.crosses_hosts;
            whole.sets_variables |= part.sets_variables;
        }
        whole
    }
}

/// Without a directory in its name, a role's template is looked for among that role's files.
fn may_leave_role(site: &Site) -> bool {
    let source = site.task.argument(&["src"]).and_then(|source| source.exposed().as_str());
    site.context.role.is_none() || source.is_some_and(|text| text.contains('/'))
}

/// Whether a template in the value could read one of the keys, by its name or by a computed one.
pub fn could_quote(value: &Value, keys: &[&str]) -> bool {
    has_template(value) && (mentions(value, keys) || mentions(value, &["vars", "template"]))
}

/// Adds the text of each template in the value.
pub fn add_templates(value: &Value, texts: &mut OrderedSet<Text>) {
    texts.extend(template_text(value).cloned());
    for child in value.exposed().children() {
        add_templates(child, texts);
    }
}

fn mentions(value: &Value, words: &[&str]) -> bool {
    let has_one = |text: &Text| words.iter().any(|word| text.contains(word));
    value.any(&|part| template_text(part).is_some_and(has_one))
}
