//! The work of rendering that all hosts share: compiled templates, costly results, `hostvars`.

use std::hash::BuildHasher;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, PoisonError, RwLock};

use foldhash::fast::FixedState;

use super::file::{PreparedTemplate, TemplateKey};
use super::header::{TemplateStyle, without_header};
use super::results::Rendered;
use crate::ansible::dialect::template_text;
use crate::ansible::inventory::GroupId;
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::NodeId;
use crate::jinja::{Syntax, Template};
use crate::project::{BoundedMemo, Memo};
use crate::value::{Kind, Origin, Source, Text, Value};

/// Roughly how many bytes of results, and of compiled templates, are kept. The rest is redone.
const MAX_KEPT_BYTES: usize = 64 << 20;
/// How many results of one template are kept, each for other inputs.
const MAX_RESULTS: usize = 256;
/// How many templates of tasks are kept, each as one task finds it.
const MAX_PREPARED_TEMPLATES: usize = 200_000;
/// From this many members on it pays to remember whether a collection holds a template.
const MANY_MEMBERS: usize = 64;

/// The gain of each table is that of `vars --all --render`.
#[derive(Default)]
pub struct RenderCache {
    /// Each template, with its costly results. Without this, the real inventory of the Fedora
    /// project takes twice as long.
    compiled: Memo<(Text, Origin), Arc<CompiledTemplate>>,
    /// Each condition, by its place and the hash of its expression.
    conditions: Memo<(Origin, u64), Arc<CompiledCondition>>,
    /// Each template in a file, in each style in which it is read.
    files: Memo<(Source, TemplateStyle), Result<Arc<Template>>>,
    /// Those of `files` that may be included, which therefore need not be read again.
    included: Memo<(Source, TemplateStyle), Arc<Template>>,
    /// The template of each task, with its texts.
    pub prepared_templates:
        BoundedMemo<TemplateKey, Result<Arc<PreparedTemplate>>, MAX_PREPARED_TEMPLATES>,
    /// Whether a large collection holds a template, by its address. The collection is held so that
    /// no other can take that address. Without this, 2,000 hosts that share a dictionary of 500
    /// users take 1.4 times as many instructions.
    has_template: Memo<usize, (Value, bool)>,
    /// Without this, a loop over `hostvars` on several hundred hosts takes 3.3 times as long.
    pub hostvars: Memo<HostvarsKey, Arc<Rendered>>,
    /// The names of each group's hosts. Without this, `groups.web[0]` on 2,000 hosts takes 5.9
    /// times as many instructions.
    pub group_members: Memo<GroupId, Value>,
    /// The names of each play's hosts, by its number. Without this, `ansible_play_hosts[0]` on
    /// 2,000 hosts takes 12 times as many instructions.
    pub play_hosts: Memo<usize, Value>,
    /// What `password_hash` gave, by a digest of what it was given. One takes a third of a second.
    pub password_hashes: Memo<String, Text>,
    template_bytes: AtomicUsize,
    result_bytes: AtomicUsize,
}

/// `hostvars[node][name]`, as it is asked for in one play.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct HostvarsKey {
    pub node: NodeId,
    pub name: Text,
    pub play: Option<usize>,
    /// See `TaskContext::hostvars_version`.
    pub version: Option<[usize; 2]>,
}

/// The expression of a `when`.
pub struct CompiledCondition {
    pub text: Text,
    pub template: Result<Template>,
}

pub struct CompiledTemplate {
    pub template: Result<Template>,
    results: RwLock<Vec<Arc<SharedResult>>>,
}

/// A template's result, which holds for every scope that agrees with the other fields.
pub struct SharedResult {
    pub rendered: Arc<Rendered>,
    /// The number of the play.
    pub play: Option<usize>,
    pub is_of_hostvars: bool,
    /// Each variable that was read, directly or not, with its value before rendering.
    pub inputs: Vec<(Text, Option<Value>)>,
}

impl RenderCache {
    /// Returns the template in a variable's string.
    pub fn compiled(&self, text: &Text, origin: Origin, syntax: Syntax) -> Arc<CompiledTemplate> {
        let key = (text.clone(), origin);
        if let Some(compiled) = self.compiled.get(&key) {
            return compiled;
        }
        let syntax = Syntax { literal_backslashes: true, ..syntax };
        let template = without_header(text, syntax, origin)
            .and_then(|(text, syntax)| Template::value(text, origin, syntax));
        let compiled = Arc::new(CompiledTemplate { template, results: RwLock::default() });
        let estimated_bytes = 512 + text.len() * 16;
        if take_room(&self.template_bytes, estimated_bytes) {
            self.compiled.keep(key, compiled).clone()
        } else {
            compiled
        }
    }

    /// Returns the expression of a condition. Unlike in a variable, backslashes escape there.
    pub fn condition(&self, text: &str, origin: Origin, syntax: Syntax) -> Arc<CompiledCondition> {
        let key = (origin, FixedState::default().hash_one(text));
        if let Some(compiled) = self.conditions.find(&key).filter(|known| known.text == text) {
            return compiled.clone();
        }
        let template = Template::value(&format!("{{{{ {text} }}}}"), origin, syntax);
        let compiled = Arc::new(CompiledCondition { text: text.into(), template });
        if take_room(&self.template_bytes, 512 + text.len() * 16) {
            self.conditions.keep(key, compiled.clone());
        }
        compiled
    }

    /// Returns the template in a file, whose `text` is what follows its header.
    pub fn compiled_file(
        &self,
        text: &str,
        source: Source,
        style: &TemplateStyle,
    ) -> Result<Arc<Template>> {
        if !style.layout.is_supported() {
            let message = "the marks that this template chooses for its tags are not supported";
            return Err(Diagnostic::at(source.whole(), message).cannot_know());
        }
        let key = (source, style.clone());
        if let Some(compiled) = self.files.get(&key) {
            return compiled;
        }
        let compiled = Template::laid_out(text, source, style.syntax, &style.layout).map(Arc::new);
        if take_room(&self.template_bytes, 512 + text.len() * 4) {
            self.files.keep(key, compiled.clone());
        }
        compiled
    }

    pub fn included_file(&self, source: Source, style: &TemplateStyle) -> Option<Arc<Template>> {
        self.included.get(&(source, style.clone()))
    }

    pub fn keep_included_file(
        &self,
        source: Source,
        style: TemplateStyle,
        template: &Arc<Template>,
    ) {
        if self.files.find(&(source, style.clone())).is_some() {
            self.included.keep((source, style), template.clone());
        }
    }

    /// Counts a result of this size as kept, or returns false if there is no room for it.
    pub fn take_room(&self, bytes: usize) -> bool {
        take_room(&self.result_bytes, bytes)
    }

    /// Like `dialect::has_template`, but searches a large collection only once.
    pub fn has_template(&self, value: &Value) -> bool {
        let (address, members) = match &value.kind {
            Kind::List(items) => (Arc::as_ptr(items).addr(), items.len()),
            Kind::Map(map) => (Arc::as_ptr(map).addr(), map.len()),
            _ => return template_text(value).is_some(),
        };
        let search = || value.children().any(|child| self.has_template(child));
        if members < MANY_MEMBERS {
            return search();
        }
        if let Some((_, has_template)) = self.has_template.find(&address) {
            return *has_template;
        }
        let has_template = search();
        if self.take_room(members * size_of::<Value>()) {
            self.has_template.keep(address, (value.clone(), has_template));
        }
        has_template
    }
}

impl CompiledTemplate {
    pub fn find_result(
        &self,
        mut fits: impl FnMut(&SharedResult) -> bool,
    ) -> Option<Arc<Rendered>> {
        let results = self.results.read().unwrap_or_else(PoisonError::into_inner);
        results.iter().find(|result| fits(result)).map(|result| result.rendered.clone())
    }

    pub fn add_result(&self, result: SharedResult) {
        let mut results = self.results.write().unwrap_or_else(PoisonError::into_inner);
        if results.len() < MAX_RESULTS {
            results.push(result.into());
        }
    }
}

fn take_room(used: &AtomicUsize, bytes: usize) -> bool {
    // The load spares the threads a contended write once the room is full.
    used.load(Ordering::Relaxed) < MAX_KEPT_BYTES
        && used.fetch_add(bytes, Ordering::Relaxed) < MAX_KEPT_BYTES
}
