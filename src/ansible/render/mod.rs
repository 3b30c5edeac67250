//! `--render`: a host's variables with their templates filled in, as a task would get them.

mod facts;
mod filters;
mod host;
mod hostvars;
mod lookups;
mod magic;
mod predicates;
mod results;
mod scope;
mod shared;
mod versions;

use std::sync::Arc;

pub use results::Outcome;
pub use scope::Scope;
pub use shared::Shared;

use super::config::{Config, Version};
use super::facts::Facts;
use super::fleet::AnsibleFleet;
use super::inventory::Inventory;
use super::loader::Loader;
use super::playbook::Play;
use super::plugins::Plugins;
use crate::diagnostic::{Diagnostic, DiagnosticKind, Result};
use crate::fleet::{Cx, NodeId, Options};
use crate::jinja::{self, Syntax};
use crate::outside::Outside;
use crate::value::trace::Note;
use crate::value::{Key, Kind, Map, Tag, Text, Value};

/// All that templates can see beyond their host's variables.
#[derive(Clone, Copy)]
pub struct World<'a> {
    pub config: &'a Config,
    pub options: &'a Options,
    pub outside: &'a Outside,
    pub loader: &'a Loader,
    pub facts: &'a Facts,
    pub plugins: &'a Plugins,
    pub inventory: &'a Inventory,
    pub shared: &'a Shared,
    /// `None` while the sources are being read, when there are no `groups` and no `hostvars` yet.
    pub fleet: Option<&'a AnsibleFleet>,
}

impl World<'_> {
    /// Since 2.19 results keep their types, members are rendered only when they are used, and an
    /// undefined value passes through filters.
    pub fn is_lazy(&self) -> bool {
        self.config.version >= Version::DATA_TAGGING
    }

    fn syntax(&self) -> Syntax {
        Syntax {
            trim_blocks: true,
            lacks_do: !self.config.has_jinja_extension("jinja2.ext.do"),
            lacks_loop_controls: !self.config.has_jinja_extension("jinja2.ext.loopcontrols"),
            ..Syntax::default()
        }
    }
}

/// The text of a scalar that Ansible would render.
fn template_text(scalar: &Value) -> Option<&Text> {
    match &scalar.exposed().kind {
        Kind::Str(text) if scalar.tag != Tag::Unsafe => {
            (jinja::is_template(text) || text.starts_with(shared::HEADER)).then_some(text)
        }
        _ => None,
    }
}

pub fn has_template(value: &Value) -> bool {
    value.any(&|piece| template_text(piece).is_some())
}

impl AnsibleFleet {
    fn scope<'a>(
        &'a self,
        node: Option<NodeId>,
        play: Option<&'a Play>,
        data: &Arc<Map>,
    ) -> Scope<'a> {
        let Self {
            config,
            options,
            outside,
            loader,
            facts,
            plugins,
            inventory,
            rendering: shared,
            ..
        } = self;
        let world = World {
            config,
            options,
            outside,
            loader,
            facts,
            plugins,
            inventory,
            shared,
            fleet: Some(self),
        };
        Scope::new(world, node.map(|node| inventory.actual(node)), self.vantage(play), data.clone())
    }

    /// The host's variables rendered; with `only`, just that one, whose failure is then an error.
    /// A variable that needs anything undefined or unknown is unknown as a whole.
    pub(super) fn rendered(
        &self,
        node: NodeId,
        only: Option<&str>,
        raw: &Arc<Map>,
        cx: &mut Cx,
    ) -> Result<Arc<Map>> {
        let mut scope = self.scope(Some(node), self.play_of(node)?, raw);
        scope.is_traced = cx.trace().is_some();
        let mut data = raw.clone();
        let is_asked = |key: &Key| only.is_none_or(|only| key.text() == only);
        for (index, (key, written)) in raw.iter().enumerate() {
            if !is_asked(key) || !self.rendering.has_template(written) {
                continue;
            }
            let name = Text::from(key.text().as_ref());
            let (outcome, uses) = scope.noting_uses(|scope| scope.finished(&name, written));
            if let Some(trace) = cx.trace() {
                trace.note(&name, Note::Raw(written.clone()));
                uses.into_iter().for_each(|used| trace.note(&name, scope.describe(used)));
            }
            if let (Outcome::Failed(cause), Some(_)) = (&outcome, only) {
                let message = format!("{name} cannot be rendered: {}", cause.message);
                return Err(Diagnostic { message, ..cause.clone().or_at(written.origin) });
            }
            Arc::make_mut(&mut data)[index] = outcome.known().unwrap_or_else(|cause| {
                let gap =
                    Diagnostic::at(written.origin, format!("{name} is unknown: {}", cause.message));
                // A task may yet define what is undefined here.
                let kind = if cause.kind == DiagnosticKind::Undefined {
                    DiagnosticKind::CannotKnow
                } else {
                    cause.kind
                };
                cx.gap(Diagnostic { help: cause.help, ..gap.with_kind(kind) });
                Value::unknown(cause.message, written.origin)
            });
        }
        cx.gaps.extend(scope.into_gaps());
        Ok(data)
    }

    /// What a playbook names with a template: hosts, a file, a role. An error says why it cannot be known.
    pub fn render_name(
        &self,
        written: &Value,
        node: Option<NodeId>,
        play: Option<&Play>,
        data: &Arc<Map>,
    ) -> Result<Value> {
        let name =
            match self.scope(node, play, data).before_play().finished(&"this name".into(), written)
            {
                Outcome::Omitted => Value::new(Kind::Null, written.origin),
                other => other.known().map_err(|cause| {
                    Diagnostic::at(written.origin, cause.message).with_kind(cause.kind)
                })?,
            };
        if name.any(&|piece| matches!(piece.kind, Kind::Secret(_) | Kind::Encrypted(_))) {
            return Err(Diagnostic::at(
                written.origin,
                "this name is made from a secret, and would show it",
            )
            .cannot_know());
        }
        Ok(name)
    }
}
