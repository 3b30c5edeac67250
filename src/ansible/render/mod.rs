//! `--render`: variables with their templates filled in, as a task would get them.
//!
//! A `Scope` renders one set of variables, and is what Jinja calls back (`host.rs`). The callers
//! bring the variables, so this module knows neither their precedence nor how plays are loaded.

mod cache;
mod facts;
mod file;
mod filters;
mod header;
mod host;
mod hostvars;
mod lookups;
mod magic;
mod predicates;
mod results;
mod reuse;
mod scope;
mod task;
mod uses;
mod versions;

use std::sync::Arc;

pub use file::{FileText, TemplateCall};
pub use header::TemplateStyle;
pub use results::Outcome;
pub use scope::Scope;
pub use task::{RunFacts, TaskContext, Truth};

use super::inventory::Inventory;
use super::plugins::Plugins;
use super::project::AnsibleProject;
use super::variables::{VariableStack, Variables};
use super::vars_dir::BaseDir;
use crate::diagnostic::{Diagnostic, DiagnosticKind, Result};
use crate::fleet::{Cx, NodeId};
use crate::value::trace::Note;
use crate::value::{Kind, Map, Origin, Text, Value};
use cache::RenderCache;
use scope::{Context, ScopeKind};

/// Renders templates once the inventory is whole.
pub struct Renderer {
    variables: Arc<Variables>,
    plugins: Plugins,
    cache: RenderCache,
}

/// Renders the expressions of an inventory plugin. The sources are still being read then, so there
/// are no `groups`, no `hostvars` and no play.
pub struct InventoryRenderer {
    plugins: Plugins,
    cache: RenderCache,
}

/// What templates can learn about the play in which they are rendered.
pub trait PlayContext {
    /// Hosts share what is rendered from equal variables under this number, so all else that a
    /// template can read must be the same wherever the number is.
    fn number(&self) -> usize;

    /// Returns the directory of the playbook.
    fn base_dir(&self) -> &Arc<BaseDir>;

    fn name(&self) -> &Text;

    fn hosts(&self) -> &[NodeId];

    /// Returns the roles as the play names them, without their dependencies.
    fn role_names(&self) -> &[Text];

    /// Whether a keyword of the play gives its tasks this variable, by way of the connection.
    fn sets_connection_variable(&self, name: &str) -> bool;

    /// Whether this play, or one before it, may have gathered the host's facts.
    fn may_have_gathered_facts(&self, node: NodeId) -> bool;

    /// Returns the task that is running, unless the play is seen as a whole.
    fn task(&self) -> Option<&dyn TaskContext> {
        None
    }
}

impl Renderer {
    pub fn new(variables: Arc<Variables>) -> Self {
        Self { plugins: variables.project().plugins(), variables, cache: RenderCache::default() }
    }

    /// Returns the renderer with other Python plugins. A playbook's roles can bring some, which are
    /// known only once it is loaded.
    pub fn with_plugins(self, plugins: Plugins) -> Self {
        Self { plugins, ..self }
    }

    /// Returns another renderer of the same variables.
    pub fn sibling(&self) -> Self {
        Self::new(self.variables.clone())
    }

    /// Returns a renderer for the same project, after tasks have changed its hosts or groups.
    pub fn with_inventory(&self, inventory: Inventory) -> Self {
        let variables = self.variables.with_inventory(inventory.into()).into();
        Self { variables, plugins: self.plugins.clone(), cache: RenderCache::default() }
    }

    pub fn variables(&self) -> &Variables {
        &self.variables
    }

    pub fn project(&self) -> &AnsibleProject {
        self.variables.project()
    }

    /// Renders the variables that a task on this host has. One that needs anything undefined or
    /// unknown becomes unknown as a whole, with a gap.
    ///
    /// With `only`, just the variable of that name is rendered, and its failure is an error.
    pub fn render_variables(
        &self,
        node: NodeId,
        play: Option<&dyn PlayContext>,
        unrendered: &Arc<Map>,
        only: Option<&str>,
        cx: &mut Cx,
    ) -> Result<Arc<Map>> {
        let scope = self.scope(ScopeKind::Task, Some(node), play, unrendered.clone().into());
        scope.render_all(unrendered, only, cx)
    }

    /// Renders what a playbook names with a template: hosts, a file or a role. An error says why
    /// the name cannot be known.
    pub fn render_name(
        &self,
        written: &Value,
        node: Option<NodeId>,
        play: Option<&dyn PlayContext>,
        variables: VariableStack,
    ) -> Result<Value> {
        let at = written.origin;
        let mut scope = self.scope(ScopeKind::Loading, node, play, variables);
        let name = match scope.render(&"this name".into(), written) {
            Outcome::Omitted => Value::new(Kind::Null, at),
            other => other
                .known()
                .map_err(|cause| Diagnostic::at(at, cause.message).with_kind(cause.kind))?,
        };
        if name.any(&|piece| matches!(piece.kind, Kind::Secret(_) | Kind::Encrypted(_))) {
            let message = "this name is made from a secret, and would show it";
            return Err(Diagnostic::at(at, message).cannot_know());
        }
        Ok(name)
    }

    /// Starts rendering with the variables of one task.
    pub fn task_scope<'a>(
        &'a self,
        node: Option<NodeId>,
        play: &'a dyn PlayContext,
        variables: VariableStack,
    ) -> Scope<'a> {
        self.scope(ScopeKind::Task, node, Some(play), variables)
    }

    fn scope<'a>(
        &'a self,
        kind: ScopeKind,
        node: Option<NodeId>,
        play: Option<&'a dyn PlayContext>,
        variables: VariableStack,
    ) -> Scope<'a> {
        let inventory = self.variables.inventory();
        let context = Context {
            project: self.project(),
            inventory,
            plugins: &self.plugins,
            cache: &self.cache,
            host_variables: Some(&self.variables),
        };
        let node = node.map(|node| inventory.resolve_localhost(node));
        Scope::new(context, kind, node, play, variables)
    }
}

impl Scope<'_> {
    /// Does the work of `Renderer::render_variables`, for some of this scope's variables.
    pub fn render_all(
        mut self,
        unrendered: &Arc<Map>,
        only: Option<&str>,
        cx: &mut Cx,
    ) -> Result<Arc<Map>> {
        self.is_traced = cx.trace().is_some();
        let mut data = unrendered.clone();
        for (index, (key, written)) in unrendered.iter().enumerate() {
            if only.is_some_and(|only| key.text() != only) || !self.cache().has_template(written) {
                continue;
            }
            let name = Text::from(key.text().as_ref());
            let (outcome, uses) = self.noting_uses(|scope| scope.render(&name, written));
            if let Some(trace) = cx.trace() {
                trace.note(&name, Note::Raw(written.clone()));
                for used in uses {
                    trace.note(&name, self.describe(used));
                }
            }
            if let (Outcome::Failed(cause), Some(_)) = (&outcome, only) {
                let message = format!("{name} cannot be rendered: {}", cause.message);
                return Err(Diagnostic { message, ..cause.clone().or_at(written.origin) });
            }
            Arc::make_mut(&mut data)[index] = match outcome.known() {
                Ok(value) => value,
                Err(cause) => {
                    cx.gap(unknown_variable_gap(&name, written.origin, &cause));
                    Value::unknown(cause.message, written.origin)
                }
            };
        }
        cx.gaps.extend(self.into_gaps());
        Ok(data)
    }
}

impl InventoryRenderer {
    pub fn new(project: &AnsibleProject) -> Self {
        Self { plugins: project.plugins(), cache: RenderCache::default() }
    }

    /// Renders a template for one host of the inventory so far.
    pub fn render(
        &self,
        template: &Value,
        project: &AnsibleProject,
        inventory: &Inventory,
        node: NodeId,
        variables: &Arc<Map>,
    ) -> Outcome {
        let Self { plugins, cache } = self;
        let context = Context { project, inventory, plugins, cache, host_variables: None };
        let mut scope =
            Scope::new(context, ScopeKind::Task, Some(node), None, variables.clone().into());
        scope.render(&"this expression".into(), template)
    }
}

fn unknown_variable_gap(name: &str, at: Origin, cause: &Diagnostic) -> Diagnostic {
    let kind = match cause.kind {
        // A task may yet define what is undefined here.
        DiagnosticKind::Undefined => DiagnosticKind::CannotKnow,
        other => other,
    };
    let gap = Diagnostic::at(at, format!("{name} is unknown: {}", cause.message));
    Diagnostic { help: cause.help.clone(), ..gap.with_kind(kind) }
}
