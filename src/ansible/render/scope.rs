//! One set of variables while it is rendered: each template runs once, and loops are caught.

use std::path::PathBuf;
use std::sync::Arc;

use foldhash::HashMap;

use super::PlayContext;
use super::cache::RenderCache;
use super::header::TemplateStyle;
use super::results::{Outcome, Rendered, VerbatimStrings, hide_secret_template};
use super::task::TaskContext;
use super::uses::{Dependencies, Used};
use crate::ansible::config::{Config, Version};
use crate::ansible::dialect::template_text;
use crate::ansible::inventory::Inventory;
use crate::ansible::loader::Loader;
use crate::ansible::options::AnsibleOptions;
use crate::ansible::plugins::Plugins;
use crate::ansible::project::AnsibleProject;
use crate::ansible::variables::{VariableStack, Variables};
use crate::diagnostic::Diagnostic;
use crate::fleet::NodeId;
use crate::jinja::{self, Cost, Dict, Error, Object, Result, Syntax};
use crate::project::Snapshot;
use crate::value::traced_text::Detail;
use crate::value::{Kind, Origin, Text, Value};

/// All templates of one host together get this many times the budget of one.
const BUDGETS_OF_HOST: usize = 3;

/// The counterpart of Ansible's `Templar`.
pub struct Scope<'a> {
    pub context: Context<'a>,
    pub kind: ScopeKind,
    /// `None` while a play loads.
    pub node: Option<NodeId>,
    /// The play that is running or loading. See `visible_play` for the one that templates see.
    pub play: Option<&'a dyn PlayContext>,
    /// The variables as they are written.
    pub variables: VariableStack,
    /// Whether someone asks what each template used.
    pub is_traced: bool,
    /// For a template in a file: the directories in which `include` and `import` look, and the style
    /// in which they read what they find.
    pub template_path: Option<Arc<[PathBuf]>>,
    pub template_style: Option<Arc<TemplateStyle>>,
    /// How much is asked about the text, if the scope renders a file that a task writes.
    pub file_detail: Option<Detail>,
    /// The variable of the task's loop, as a value that knows its keys.
    pub traced_item: Option<(Text, Object)>,
    /// The members of collections that were handed out before they were rendered.
    pub deferred: Vec<TemplateString>,
    pub verbatim: VerbatimStrings,
    /// What the innermost running template has depended on so far.
    pub dependencies: Dependencies,
    /// The magic variables that were asked for.
    pub magic: HashMap<&'static str, Value>,
    /// The templates that are running, outermost first.
    pub running: Vec<TemplateString>,
    /// The results so far, by `TemplateString::key`. As in Ansible 2.19, a variable is rendered
    /// once.
    pub results: HashMap<(Text, Origin), Arc<Rendered>>,
    cost_at_start: Cost,
}

/// All that templates can see beyond their own variables.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub project: &'a AnsibleProject,
    pub inventory: &'a Inventory,
    pub plugins: &'a Plugins,
    pub cache: &'a RenderCache,
    /// What `hostvars` shows, or `None` while the inventory sources are being read.
    pub host_variables: Option<&'a Variables>,
}

/// What the variables of a scope are rendered for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ScopeKind {
    Task,
    /// A name in a playbook, which is rendered before the play's hosts and roles are settled.
    Loading,
    /// `hostvars[host]`, in which Ansible has no play and no further `hostvars`.
    Hostvars,
}

/// A string with a template in it.
#[derive(Clone)]
pub struct TemplateString {
    /// The name of the variable that the string is in.
    pub variable: Text,
    pub text: Text,
    pub origin: Origin,
    pub is_secret: bool,
}

impl TemplateString {
    pub fn of(variable: &Text, scalar: &Value) -> Option<Self> {
        Some(Self {
            text: template_text(scalar)?.clone(),
            variable: variable.clone(),
            origin: scalar.origin,
            is_secret: matches!(scalar.kind, Kind::Secret(_)),
        })
    }

    pub fn key(&self) -> (Text, Origin) {
        (self.text.clone(), self.origin)
    }
}

impl<'a> Scope<'a> {
    pub fn new(
        context: Context<'a>,
        kind: ScopeKind,
        node: Option<NodeId>,
        play: Option<&'a dyn PlayContext>,
        variables: VariableStack,
    ) -> Self {
        Self {
            context,
            kind,
            node,
            play,
            variables,
            is_traced: false,
            template_path: None,
            template_style: None,
            file_detail: None,
            traced_item: None,
            deferred: Vec::new(),
            verbatim: VerbatimStrings::default(),
            dependencies: Dependencies::default(),
            magic: HashMap::default(),
            running: Vec::new(),
            results: HashMap::default(),
            cost_at_start: Cost::so_far(),
        }
    }

    /// Starts a scope with other variables, in the same play and on the same budget.
    pub fn inner(&self, kind: ScopeKind, node: Option<NodeId>, variables: VariableStack) -> Self {
        let scope = Self::new(self.context, kind, node, self.play, variables);
        Self { cost_at_start: self.cost_at_start, ..scope }
    }

    /// Returns why results may be incomplete although they are known: another host's file is
    /// locked, for example.
    pub fn into_gaps(self) -> impl Iterator<Item = Diagnostic> {
        self.dependencies.gaps.into_iter()
    }

    /// Renders `written`, the value of the variable `name` or a part of it, into plain data.
    pub fn render(&mut self, name: &Text, written: &Value) -> Outcome {
        if let Some(string) = TemplateString::of(name, written) {
            let rendered = self.recall(&string).unwrap_or_else(|| self.run_to_data(&string));
            self.dependencies.absorb(&rendered.dependencies);
            for used in &rendered.dependencies.uses {
                self.note_use(|| used.clone());
            }
            return rendered.outcome.clone();
        }
        if !self.cache().has_template(written) {
            return Outcome::Data(written.clone());
        }
        let mut members = Vec::new();
        for member in written.children() {
            members.push(match self.render(name, member) {
                Outcome::Data(value) => Some(value),
                // Since 2.19, `omit` takes a member out of its collection.
                Outcome::Omitted if self.is_lazy() => None,
                other => return other,
            });
        }
        let kind = match written.as_map() {
            Some(map) => {
                let entries = map
                    .keys()
                    .zip(members)
                    .filter_map(|(key, member)| Some((key.clone(), member?)));
                Kind::Map(Arc::new(entries.collect()))
            }
            None => Kind::List(Arc::new(members.into_iter().flatten().collect())),
        };
        Outcome::Data(Value { kind, ..*written })
    }

    /// Returns a variable as a template gets it, or `None` if it is not set.
    pub fn read(&mut self, name: &str) -> Result<Option<Object>> {
        // A name that was read before is not allocated again.
        let name = self.dependencies.names.get(name).cloned().unwrap_or_else(|| name.into());
        self.dependencies.names.insert(name.clone());
        if let Some(object) = self.lazy_magic_variable(&name) {
            return Ok(Some(object));
        }
        let Some(written) = self.unrendered(&name) else { return Ok(None) };
        let written = self.with_masked_credentials(&name, written);
        self.note_use(|| Used::Variable(name.clone()));
        match jinja::nested(|| self.object(&name, &written)) {
            Err(Error::Undefined(cause)) => Ok(Some(Object::undefined_by(*cause))),
            Err(error @ Error::Failed(_)) if self.is_lazy() => Ok(Some(Object::failed(error))),
            other => other.map(Some),
        }
    }

    /// Returns `written`, the value of the variable `name`, as another template gets it.
    pub fn object(&mut self, name: &Text, written: &Value) -> Result<Object> {
        match TemplateString::of(name, written) {
            Some(string) => self.string_object(&string),
            None => self.member_object(name, written),
        }
    }

    /// Like `object`, for what is inside a collection. Since 2.19 that is rendered only when used.
    fn member_object(&mut self, name: &Text, written: &Value) -> Result<Object> {
        if let Some(string) = TemplateString::of(name, written) {
            if self.is_lazy() {
                return Ok(self.defer(string));
            }
            let member = self.string_object(&string)?;
            member.is_defined_or_fail()?;
            return Ok(member);
        }
        if !self.cache().has_template(written) {
            return Ok(written.into());
        }
        let Kind::Map(map) = &written.kind else {
            return written.children().map(|member| self.member_object(name, member)).collect();
        };
        let entries =
            map.iter().map(|(key, member)| Ok((key.clone(), self.member_object(name, member)?)));
        entries.collect::<Result<Dict>>().map(Object::Dict)
    }

    /// Renders one string for another template, which may get more than data can hold.
    pub fn string_object(&mut self, string: &TemplateString) -> Result<Object> {
        if let Some(rendered) = self.recall(string).filter(|rendered| rendered.is_exact) {
            self.dependencies.absorb(&rendered.dependencies);
            return self.reuse_result(&rendered);
        }
        let cost_before = Cost::so_far();
        let outer = std::mem::take(&mut self.dependencies);
        let result = self.run(string);
        let dependencies = std::mem::replace(&mut self.dependencies, outer);
        self.dependencies.absorb(&dependencies);
        if let Some(outcome) = Outcome::exact(&result, string.origin) {
            let is_verbatim = result.as_ref().is_ok_and(|object| self.verbatim.has(object));
            let rendered = Rendered { outcome, is_exact: true, is_verbatim, dependencies };
            self.keep(string, rendered, cost_before);
        }
        result
    }

    /// Renders one string, and all that is deferred in its result.
    fn run_to_data(&mut self, string: &TemplateString) -> Arc<Rendered> {
        let cost_before = Cost::so_far();
        let outer = std::mem::take(&mut self.dependencies);
        let result = self.run(string);
        let mut rendered = self.finish_result(&result, string.origin);
        rendered.dependencies = std::mem::replace(&mut self.dependencies, outer);
        self.keep(string, rendered, cost_before)
    }

    fn run(&mut self, string: &TemplateString) -> Result<Object> {
        if let Some(start) = self.running.iter().position(|other| other.key() == string.key()) {
            let circle = self.running[start..].iter().chain([string]);
            let names: Vec<&str> = circle.map(|string| &*string.variable).collect();
            let message = format!("the template is a loop: {}", names.join(" needs "));
            return Err(Diagnostic::at(string.origin, message).into());
        }
        self.require_budget(string.origin)?;
        let compiled = self.cache().compiled(&string.text, string.origin, self.syntax());
        self.running.push(string.clone());
        let result = match &compiled.template {
            Ok(template) => self.evaluate(template, &string.text),
            Err(error) => Err(error.clone().into()),
        };
        self.running.pop();
        // A chain of variables is entered before any of it has cost anything, so look again.
        let result = result.and_then(|object| self.require_budget(string.origin).map(|()| object));
        if string.is_secret {
            self.dependencies.uses.clear();
            return hide_secret_template(result, string.origin);
        }
        result.map_err(|error| error.or_at(string.origin))
    }

    /// Fails once the host's templates have cost too much. Each template starts with a budget of
    /// its own, so without this one could go on starting others.
    pub fn require_budget(&mut self, at: Origin) -> Result<()> {
        if !Cost::so_far().since(self.cost_at_start).exceeds(BUDGETS_OF_HOST) {
            return Ok(());
        }
        self.depend_on_host();
        let message = format!(
            "this host's templates take more than the limit of {BUDGETS_OF_HOST} whole budgets"
        );
        Err(Error::past_limit(message).or_at(at))
    }

    /// Whether templates work as they do since 2.19: results keep their types, members are rendered
    /// only when they are used, and an undefined value passes through filters.
    pub fn is_lazy(&self) -> bool {
        self.config().version >= Version::DATA_TAGGING
    }

    pub fn syntax(&self) -> Syntax {
        let config = &self.config().templates;
        Syntax {
            trim_blocks: true,
            lacks_do: !config.has_extension("jinja2.ext.do"),
            lacks_loop_controls: !config.has_extension("jinja2.ext.loopcontrols"),
            ..Syntax::default()
        }
    }

    /// Whether all inventory sources have been read. Most magic variables exist only then.
    pub fn has_whole_inventory(&self) -> bool {
        self.context.host_variables.is_some()
    }

    /// Returns the play whose magic variables templates see.
    pub fn visible_play(&self) -> Option<&'a dyn PlayContext> {
        self.play.filter(|_| self.kind != ScopeKind::Hostvars)
    }

    /// Returns the task that is running. Even `hostvars` shows the run as it stands for that task.
    pub fn running_task(&self) -> Option<&'a dyn TaskContext> {
        self.play?.task()
    }

    /// Returns the task whose magic variables and search path templates see.
    pub fn visible_task(&self) -> Option<&'a dyn TaskContext> {
        self.visible_play()?.task()
    }

    /// Whether there is a play, and its hosts and roles are not settled yet.
    pub fn is_play_loading(&self) -> bool {
        self.kind == ScopeKind::Loading && self.play.is_some()
    }

    pub fn project(&self) -> &'a AnsibleProject {
        self.context.project
    }

    pub fn config(&self) -> &'a Config {
        self.project().config()
    }

    pub fn options(&self) -> &'a AnsibleOptions {
        self.project().options()
    }

    pub fn loader(&self) -> &'a Loader {
        self.project().loader()
    }

    pub fn files(&self) -> &'a Snapshot {
        self.project().files()
    }

    pub fn inventory(&self) -> &'a Inventory {
        self.context.inventory
    }

    pub fn cache(&self) -> &'a RenderCache {
        self.context.cache
    }
}
