//! What the tasks of one host do to which paths.

use std::sync::Arc;

use super::arguments::Arguments;
use super::destination::Destination;
use crate::ansible::playbook::Task;
use crate::ansible::walk::{Doubt, HostRun, HostTask, TaskView};
use crate::diagnostic::Result;
use crate::fleet::NodeId;
use crate::value::Text;

/// The modules that change a part of a file, without the name of their collection.
const EDITORS: [&str; 8] = [
    "blockinfile",
    "ini_file",
    "interfaces_file",
    "lineinfile",
    "patch",
    "replace",
    "xml",
    "htpasswd",
];
/// The arguments by which those modules and `file` take their path.
const PATH_ARGUMENTS: [&str; 4] = ["path", "dest", "destfile", "name"];

/// What one task, or one item of its loop, does to one path.
#[derive(Clone)]
pub struct Write {
    pub destination: Destination,
    pub effect: Effect,
    /// Why it may not happen.
    pub doubt: Option<Arc<Doubt>>,
    /// The host that it is delegated to, or why that is not known.
    pub delegate: Option<Box<Result<Text>>>,
    /// The host that the task runs for.
    pub host: NodeId,
    /// The positions of the task in that host's run, and of the item among those that can run.
    pub task: usize,
    pub item: usize,
    /// See `HostTask::sequence`.
    pub sequence: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    Template(Existing),
    Content(Existing),
    /// It copies a file as it is.
    Copy(Existing),
    /// It edits or removes the file. That is named, and not applied.
    Edit,
    Directory,
}

/// What a task does to a file that is there already: the argument `force`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Existing {
    Replaced,
    Kept,
}

impl Write {
    /// Whether the file's text comes from a template or an argument.
    pub fn has_text(&self) -> bool {
        matches!(self.effect, Effect::Template(_) | Effect::Content(_))
    }
}

impl Effect {
    /// Returns `None` unless it puts a whole file in place.
    pub fn existing(self) -> Option<Existing> {
        match self {
            Self::Template(existing) | Self::Content(existing) | Self::Copy(existing) => {
                Some(existing)
            }
            Self::Edit | Self::Directory => None,
        }
    }
}

/// Whether the module puts a whole file in place.
pub fn is_writer(task: &Task) -> bool {
    matches!(task.short_module(), "template" | "copy")
}

/// Lists what the host's tasks do, in order.
pub fn writes_of(run: &HostRun) -> Vec<Write> {
    let mut writes = Vec::new();
    for task in run.tasks() {
        let module = task.task().short_module();
        let is_editor = || EDITORS.contains(&module.rsplit('.').next().unwrap_or(module));
        if !is_writer(task.task()) && module != "file" && !is_editor() {
            continue;
        }
        for (item, view) in task.runs().enumerate() {
            writes.extend(write_of(task, &view, run.node(), item));
        }
    }
    for position in into_directories(&writes) {
        let write = &mut writes[position];
        if let Destination::Path(directory) = &write.destination {
            let view = run.task_at(write.task).run_at(write.item);
            write.destination = destination_in(&mut Arguments::new(&view), directory);
        }
    }
    writes.retain(|write| write.effect != Effect::Directory);
    writes
}

/// Returns the positions of the writes whose `dest` is a directory: it ends with a slash, a task
/// makes it one, or a task writes into it.
fn into_directories(writes: &[Write]) -> Vec<usize> {
    fn place(write: &Write) -> Option<(Option<&Text>, &str)> {
        let Destination::Path(path) = &write.destination else { return None };
        Some((write.delegate.as_deref().and_then(|name| name.as_ref().ok()), path))
    }
    let directories = writes.iter().filter_map(|write| {
        let (host, path) = place(write)?;
        let is_itself = write.effect == Effect::Directory;
        Some((host, if is_itself { path.trim_end_matches('/') } else { path.rsplit_once('/')?.0 }))
    });
    let directories: foldhash::HashSet<_> = directories.collect();
    let goes_into_one = |write: &Write| {
        matches!(write.effect, Effect::Template(_) | Effect::Copy(_))
            && place(write).is_some_and(|it| it.1.ends_with('/') || directories.contains(&it))
    };
    (0..writes.len()).filter(|position| goes_into_one(&writes[*position])).collect()
}

fn write_of(task: HostTask, view: &TaskView, host: NodeId, item: usize) -> Option<Write> {
    let mut arguments = Arguments::new(view);
    let effect = effect_of(&mut arguments)?;
    let destination = match effect {
        Effect::Edit | Effect::Directory => Destination::Path(edited_path(&mut arguments)?),
        _ => destination_of(&mut arguments),
    };
    Some(Write {
        destination,
        effect,
        doubt: view.doubt().cloned(),
        delegate: arguments.delegate().transpose().map(Box::new),
        host,
        task: task.position(),
        item,
        sequence: task.sequence(),
    })
}

fn effect_of(arguments: &mut Arguments) -> Option<Effect> {
    let task = arguments.view.task();
    if !is_writer(task) {
        return match (task.short_module(), arguments.text("state").ok().flatten().as_deref()) {
            ("file", Some("directory")) => Some(Effect::Directory),
            ("file", state) => (state == Some("absent")).then_some(Effect::Edit),
            _ => Some(Effect::Edit),
        };
    }
    let is_kept = arguments.switch("force") == Ok(Some(false));
    let existing = if is_kept { Existing::Kept } else { Existing::Replaced };
    Some(match task.short_module() {
        "template" => Effect::Template(existing),
        _ if has_content(arguments) => Effect::Content(existing),
        _ => Effect::Copy(existing),
    })
}

/// Whether `copy` is given `content`. That is rendered only where it may well be `omit`.
fn has_content(arguments: &mut Arguments) -> bool {
    let is_plain = arguments.view.task().argument_templates.is_empty();
    match (arguments.written("content"), arguments.written("src")) {
        (content, None) if is_plain => content.is_some(),
        (None, _) if is_plain => false,
        _ => {
            arguments.value("content") != Ok(None) && arguments.text("src").ok().flatten().is_none()
        }
    }
}

fn edited_path(arguments: &mut Arguments) -> Option<Text> {
    PATH_ARGUMENTS.iter().find_map(|name| arguments.text(name).transpose())?.ok()
}

fn destination_of(arguments: &mut Arguments) -> Destination {
    arguments.required("dest").map(Destination::Path).unwrap_or_else(|cause| {
        let parts = arguments.written("dest").zip(arguments.scope().ok());
        Destination::unknown(cause, parts.and_then(|(written, scope)| scope.text_in_parts(written)))
    })
}

/// In a directory, the file gets the name of its source.
fn destination_in(arguments: &mut Arguments, directory: &str) -> Destination {
    let slash = if directory.ends_with('/') { "" } else { "/" };
    match arguments.required("src") {
        Ok(src) => {
            let name = src.rsplit('/').next().unwrap_or_default();
            Destination::Path(format!("{directory}{slash}{name}").into())
        }
        Err(cause) => Destination::somewhere_in(directory, cause),
    }
}
