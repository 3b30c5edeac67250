//! The work of rendering that all hosts share: compiled templates, costly results, `hostvars`.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, PoisonError, RwLock};

use super::scope::Done;
use crate::ansible::inventory::GroupId;
use crate::ansible::resolve::VantageId;
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::NodeId;
use crate::jinja::{Syntax, Template};
use crate::project::Memo;
use crate::value::{Kind, Origin, Text, Value};

/// Starts a first line that changes how the rest is read.
pub const HEADER: &str = "#jinja2:";

/// Roughly how many bytes of results, and of compiled templates, are kept. The rest is redone.
const MAX_KEPT_BYTES: usize = 64 << 20;
/// How many results of one template are kept, each for other inputs.
const MAX_RESULTS: usize = 256;
/// From this many members on it pays to remember whether a collection holds a template.
const MANY_MEMBERS: usize = 64;

#[derive(Default)]
pub struct Shared {
    compiled: Memo<(Text, Origin), Arc<Compiled>>,
    /// By address. The value is held so that no other can take its place.
    surveyed: Memo<usize, (Value, bool)>,
    /// `hostvars[host][name]`
    pub(super) of_hosts: Memo<(NodeId, Text, VantageId), Arc<Done>>,
    pub(super) members: Memo<GroupId, Value>,
    /// The names of each play's hosts, by its number.
    pub(super) play_hosts: Memo<usize, Value>,
    template_bytes: AtomicUsize,
    result_bytes: AtomicUsize,
}

pub struct Compiled {
    pub template: Result<Template>,
    results: RwLock<Vec<Arc<Remembered>>>,
}

/// A result, which holds for each host that has the same inputs.
pub struct Remembered {
    /// The play, and whether `hostvars` could be seen.
    pub setting: (VantageId, bool),
    /// Each variable that was read, directly or not, as it is written.
    pub inputs: Vec<(Text, Option<Value>)>,
    pub done: Arc<Done>,
}

fn take_room(used: &AtomicUsize, bytes: usize) -> bool {
    used.load(Ordering::Relaxed) < MAX_KEPT_BYTES
        && used.fetch_add(bytes, Ordering::Relaxed) < MAX_KEPT_BYTES
}

impl Shared {
    pub(super) fn compiled(&self, text: &Text, origin: Origin, syntax: Syntax) -> Arc<Compiled> {
        let key = (text.clone(), origin);
        self.compiled.get(&key).unwrap_or_else(|| {
            let syntax = Syntax { literal_backslashes: true, ..syntax };
            let template = without_header(text, syntax, origin)
                .and_then(|(text, syntax)| Template::value(text, origin, syntax));
            let compiled = Arc::new(Compiled { template, results: RwLock::default() });
            let has_room = take_room(&self.template_bytes, 512 + text.len() * 16);
            if has_room { self.compiled.keep(key, compiled).clone() } else { compiled }
        })
    }

    /// Whether a result of this size may be kept.
    pub(super) fn has_room(&self, bytes: usize) -> bool {
        take_room(&self.result_bytes, bytes)
    }

    pub fn has_template(&self, value: &Value) -> bool {
        let (address, members) = match &value.kind {
            Kind::List(items) => (Arc::as_ptr(items).addr(), items.len()),
            Kind::Map(map) => (Arc::as_ptr(map).addr(), map.len()),
            _ => return super::template_text(value).is_some(),
        };
        let survey = || value.children().any(|child| self.has_template(child));
        if members < MANY_MEMBERS {
            return survey();
        }
        self.surveyed.get(&address).map(|(_, has_template)| has_template).unwrap_or_else(|| {
            let has_template = survey();
            if self.has_room(members * size_of::<Value>()) {
                self.surveyed.keep(address, (value.clone(), has_template));
            }
            has_template
        })
    }
}

impl Compiled {
    pub fn find(&self, mut fits: impl FnMut(&Remembered) -> bool) -> Option<Arc<Done>> {
        let results = self.results.read().unwrap_or_else(PoisonError::into_inner);
        results.iter().find(|result| fits(result)).map(|result| result.done.clone())
    }

    pub fn remember(&self, result: Remembered) {
        let mut results = self.results.write().unwrap_or_else(PoisonError::into_inner);
        if results.len() < MAX_RESULTS {
            results.push(result.into());
        }
    }
}

/// The text after a first line such as `#jinja2: lstrip_blocks: True`, and how it is to be read.
pub fn without_header(text: &str, mut syntax: Syntax, at: Origin) -> Result<(&str, Syntax)> {
    let Some((settings, body)) = text.strip_prefix(HEADER).and_then(|rest| rest.split_once('\n'))
    else {
        return Ok((text, syntax));
    };
    for setting in settings.split(',') {
        let (name, value) = setting.split_once(':').unwrap_or((setting, ""));
        let is_on = !matches!(value.trim(), "False" | "0");
        match name.trim() {
            "trim_blocks" => syntax.trim_blocks = is_on,
            "lstrip_blocks" => syntax.lstrip_blocks = is_on,
            "keep_trailing_newline" => syntax.keep_trailing_newline = is_on,
            other => {
                let message = format!("the setting {other} of {HEADER} is not supported");
                return Err(Diagnostic::at(at, message).cannot_know());
            }
        }
    }
    Ok((body, syntax))
}
