//! The variables that a task reads: in its arguments, its conditions and its template, directly or
//! through other values. They are read off the syntax, so a branch that is not taken counts too.

use std::cell::Cell;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::host_run::HostTask;
use super::view::TaskView;
use crate::ansible::dialect::{has_template, template_text};
use crate::ansible::playbook::Site;
use crate::ansible::references::needed_path;
use crate::ansible::render::Scope;
use crate::ansible::variables::VariableStack;
use crate::diagnostic::Result;
use crate::jinja::{self, Outline, Reference, Step, TagKind};
use crate::project::Memo;
use crate::value::{KeyPath, Kind, OrderedSet, Text, Value};

/// How many templates one template may bring in, by `include` and its like.
const MAX_TEMPLATES: usize = 200;

/// What templates refer to. All playbooks and hosts share it.
#[derive(Default)]
pub struct References {
    of_texts: Memo<Text, Arc<Reads>>,
    of_conditions: Memo<Text, Arc<Reads>>,
    of_files: Memo<PathBuf, Arc<Reads>>,
    /// By the address of a list or a dictionary, which is held so that no other can take it.
    of_collections: Memo<usize, (Value, Arc<Reads>)>,
    /// By the number of the site.
    of_sites: Memo<usize, Arc<Reads>>,
}

/// What some templates refer to themselves.
#[derive(Default)]
struct Reads {
    names: OrderedSet<Text>,
    /// The paths that they read without a default or a test.
    needs: OrderedSet<KeyPath>,
    /// The templates that they include, import or extend.
    templates: Vec<Text>,
    /// Only rendering can tell all that they read, since they compute a name.
    is_computed: bool,
}

/// Follows the reads of one task after another.
pub struct Reader<'a> {
    references: &'a References,
    /// The names that were met, in order. The caller clears it when the variables change.
    pub names: OrderedSet<Text>,
    /// The paths that are read without a default or a test, if `with_needs` asks for them.
    /// Names that are computed are then left out, since they take long to render.
    pub needs: Option<OrderedSet<KeyPath>>,
    /// How many of the names were followed into their values.
    followed: usize,
}

impl<'a> Reader<'a> {
    pub fn new(references: &'a References) -> Self {
        Self { references, names: OrderedSet::default(), needs: None, followed: 0 }
    }

    pub fn with_needs(self) -> Self {
        Self { needs: Some(OrderedSet::default()), ..self }
    }

    pub fn clear(&mut self) {
        self.names.clear();
        if let Some(needs) = &mut self.needs {
            needs.clear();
        }
        self.followed = 0;
    }

    /// Adds what a task reads to `names`. `variables` are those of `view`, which is one of its runs.
    pub fn read(
        &mut self,
        task: HostTask,
        view: &TaskView,
        variables: &VariableStack,
    ) -> Result<()> {
        // What other hosts have is no key of this one, and not worth walking them.
        let unheeded = Cell::new(false);
        let view = &view.alone(&unheeded);
        let reads = self.references.of_site(view)?;
        self.add(reads);
        if reads.is_computed {
            for run in task.runs() {
                self.add_by_rendering(&run.alone(&unheeded))?;
            }
        }
        while let Some(name) = self.names.get_index(self.followed).cloned() {
            self.followed += 1;
            for value in variables.alternatives(&name) {
                let Some(reads) = self.references.of_value(&value) else { continue };
                self.add(&reads);
                if reads.is_computed && self.needs.is_none() {
                    let mut scope = view.scope()?;
                    scope.render_written(&name, &value);
                    self.names.extend(scope.dependencies.names);
                }
            }
        }
        Ok(())
    }

    /// Whether the task may read one of the keys itself, and not through another value.
    pub fn may_read_itself(&self, view: &TaskView, keys: &[Text]) -> Result<bool> {
        let reads = self.references.of_site(view)?;
        Ok(reads.is_computed || keys.iter().any(|key| reads.names.contains(key)))
    }

    fn add(&mut self, reads: &Reads) {
        if let Some(needs) = &mut self.needs {
            needs.extend(reads.needs.iter().cloned());
        }
        for name in &reads.names {
            if !self.names.contains(name) {
                self.names.insert(name.clone());
            }
        }
    }

    /// Renders what computes a name, and follows a template whose own name is computed.
    fn add_by_rendering(&mut self, view: &TaskView) -> Result<()> {
        let references = self.references;
        let mut scope = view.scope()?;
        let renders = self.needs.is_none();
        let is_computed =
            |value: &&Value| renders && references.of_value(value).is_some_and(|it| it.is_computed);
        for written in written_values(view.site()).filter(is_computed) {
            scope.render_written("this argument", written);
        }
        for condition in conditions(view.site()) {
            if renders && references.of_condition(condition).is_computed {
                scope.condition(condition);
            }
        }
        if view.task().short_module() == "template"
            && let Ok(source) = view.argument(&mut scope, "src").known()
        {
            let reads = references.of_template(&mut scope, &source);
            self.add(&reads);
            if renders && reads.is_computed {
                scope.lookup_items("template", &source);
            }
        }
        self.names.extend(scope.dependencies.names);
        Ok(())
    }
}

impl References {
    fn of_site(&self, view: &TaskView) -> Result<&Reads> {
        let site = view.site();
        if let Some(known) = self.of_sites.find(&site.number) {
            return Ok(known);
        }
        let mut reads = Reads::default();
        for condition in conditions(site) {
            reads.add(&self.of_condition(condition));
        }
        for inner in written_values(site).filter_map(|written| self.of_value(written)) {
            reads.add(&inner);
        }
        if site.task.short_module() == "template" {
            match site.task.argument(&["src"]).filter(|source| !has_template(source)) {
                Some(source) => reads.add(&self.of_template(&mut view.scope()?, source)),
                None => reads.is_computed = true,
            }
        }
        Ok(self.of_sites.keep(site.number, reads.into()))
    }

    /// Returns what a template file reads, with all that it brings in.
    fn of_template(&self, scope: &mut Scope, source: &Value) -> Reads {
        let mut reads = Reads::default();
        for path in self.template_files(scope, source) {
            reads.add(&self.of_file(scope, &path));
        }
        reads
    }

    fn of_file(&self, scope: &Scope, path: &PathBuf) -> Arc<Reads> {
        self.of_files.get_or_make(path, || {
            let loaded = scope.loader().bytes(path).ok();
            let text = loaded.as_ref().and_then(|file| str::from_utf8(&file.contents).ok());
            Reads::of(text.unwrap_or_default()).into()
        })
    }

    /// Lists the template file that `source` names, and all that it brings in by a written name.
    pub fn template_files(&self, scope: &mut Scope, source: &Value) -> OrderedSet<PathBuf> {
        let find =
            |name: &str| jinja::with_budget(|| scope.find_file("templates", name)).ok().flatten();
        let mut paths = OrderedSet::from_iter(source.exposed().as_str().and_then(find));
        let mut done = 0;
        while let Some(path) = paths.get_index(done).filter(|_| done < MAX_TEMPLATES).cloned() {
            done += 1;
            let of_file = self.of_file(scope, &path);
            let beside_first = paths[0].parent().map(Path::to_owned).unwrap_or_default();
            for name in &of_file.templates {
                let beside = scope.files().relative(beside_first.join(name.as_str()));
                paths.extend(find(name).or(Some(beside).filter(|it| scope.files().is_file(it))));
            }
        }
        paths
    }

    /// Returns `None` if the value has no template.
    fn of_value(&self, value: &Value) -> Option<Arc<Reads>> {
        let address = match &value.kind {
            Kind::List(items) => Arc::as_ptr(items).addr(),
            Kind::Map(map) => Arc::as_ptr(map).addr(),
            _ => {
                let text = template_text(value)?;
                return Some(self.of_texts.get_or_make(text, || Reads::of(text).into()));
            }
        };
        if let Some((_, known)) = self.of_collections.find(&address) {
            return Some(known.clone());
        }
        let mut reads = Reads::default();
        for inner in value.children().filter_map(|child| self.of_value(child)) {
            reads.add(&inner);
        }
        // Plain data is quick to search again, and keeping it would keep each host's own.
        (!reads.names.is_empty())
            .then(|| self.of_collections.keep(address, (value.clone(), reads.into())).1.clone())
    }

    fn of_condition(&self, condition: &Value) -> Arc<Reads> {
        let Kind::Str(text) = &condition.exposed().kind else { return Arc::default() };
        self.of_conditions.get_or_make(text, || {
            let mut reads = Reads::of(&format!("{{{{ {text} }}}}"));
            reads.add(&Reads::of(text));
            reads.into()
        })
    }
}

impl Reads {
    fn of(text: &str) -> Self {
        let outline = Outline::of(text);
        let Some(references) = outline.references() else {
            // It may have other delimiters, which only its task knows.
            return Self { is_computed: true, ..Self::default() };
        };
        let mut reads = Self::default();
        for reference in references {
            reads.needs.extend(needed_path(&reference));
            reads.add_reference(reference, text);
        }
        for tag in outline.tags.iter().filter(|tag| tag.kind == TagKind::Statement) {
            let statement =
                text[tag.bytes.clone()].trim_start_matches(['{', '%', '-', '+']).trim_start();
            let Some((keyword, rest)) = statement.split_once(char::is_whitespace) else { continue };
            if matches!(keyword, "include" | "import" | "from" | "extends") {
                match literal_at_start(rest) {
                    Some(name) => reads.templates.push(name.into()),
                    None => reads.is_computed = true,
                }
            }
        }
        reads
    }

    fn add_reference(&mut self, reference: Reference, text: &str) {
        match (reference.name.as_str(), reference.path.as_slice()) {
            ("vars", [Step::Key(_), Step::Call(_), ..]) => self.is_computed = true,
            ("vars", [Step::Key(name), ..]) if name.bytes().is_some() => {
                self.names.insert(name.text().into());
            }
            ("vars", _) => self.is_computed = true,
            // The host may be the task's own.
            ("hostvars", [_, Step::Key(name), ..])
                if name.bytes().is_some() && is_about_itself(&reference, text) =>
            {
                self.names.insert(name.text().into());
            }
            ("lookup" | "query" | "q", _) => {
                let call = text[reference.bytes.end..].trim_start().trim_start_matches('(');
                let plugin =
                    literal_at_start(call).map(|name| name.rsplit('.').next().unwrap_or(name));
                self.is_computed |= matches!(plugin, None | Some("vars" | "varnames" | "template"));
            }
            _ => {
                self.names.insert(reference.name);
            }
        }
    }

    fn add(&mut self, other: &Reads) {
        self.names.extend(other.names.iter().cloned());
        self.needs.extend(other.needs.iter().cloned());
        self.is_computed |= other.is_computed;
    }
}

/// Whether the reference starts `hostvars[inventory_hostname]`.
fn is_about_itself(reference: &Reference, text: &str) -> bool {
    let subscript = text[reference.bytes.end..].trim_start_matches(['[', ' ']);
    subscript
        .strip_prefix("inventory_hostname")
        .is_some_and(|rest| rest.trim_start().starts_with(']'))
}

/// Returns the string literal with which the text starts, unless an operator follows it.
fn literal_at_start(text: &str) -> Option<&str> {
    let text = text.trim_start();
    let quote = text.chars().next().filter(|first| matches!(first, '"' | '\''))?;
    let (literal, rest) = text[1..].split_once(quote)?;
    let rest = rest.trim_start();
    let goes_on = rest.starts_with(['~', '+', '%', '|', '.']) && !rest.starts_with("%}");
    (!goes_on).then_some(literal)
}

/// Lists the bare expressions of a task: its conditions, and what `debug` is to show.
fn conditions(site: &Site) -> impl Iterator<Item = &Value> {
    let task = &site.task;
    let shown = task.argument(&["var"]).filter(|_| task.short_module() == "debug");
    site.conditions().chain(&task.later_conditions).chain(shown)
}

/// Lists the values that a task renders.
fn written_values(site: &Site) -> impl Iterator<Item = &Value> {
    let task = &site.task;
    let of_loop = task.repetition.iter().flat_map(|it| [&it.terms].into_iter().chain(&it.control));
    let keywords = [site.keyword(|it| &it.delegate_to), site.keyword(|it| &it.notify)];
    (task.arguments.values())
        .chain(&task.argument_templates)
        .chain(&task.settings)
        .chain(of_loop)
        .chain(keywords.into_iter().flatten())
}
