//! What is at each path of a host when one run has ended.

use std::sync::Arc;

use super::delegation::{Delegations, host_named};
use super::destination::{Destination, UnknownPath};
use super::plan::{Effect, Existing, Write, writes_of};
use super::text::{Written, written_by};
use crate::ansible::walk::{HostRun, HostTask, Run};
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::steps::{FileQuestion, NodeFile};
use crate::fleet::{Cx, NodeId};
use crate::value::traced_text::{Detail, Hidden, TracedText};

/// How much text one run may write on one host.
const MAX_BYTES: usize = 256 << 20;

pub struct RunOnHost<'a> {
    run: &'a Run,
    /// `None` if only delegated tasks reach the host.
    own: Option<HostRun<'a>>,
    /// All that happens to the host's paths, in order.
    writes: Vec<Write>,
}

impl<'a> RunOnHost<'a> {
    /// Returns `None` if the run does not reach the host.
    pub fn new(
        run: &'a Run,
        delegations: &Delegations,
        node: NodeId,
        cx: &mut Cx,
    ) -> Result<Option<Self>> {
        let node = run.inventory().resolve_localhost(node);
        // This comes first, since it may have all hosts walked in step, which orders their tasks.
        let delegated = delegations.onto(run, node)?;
        let own = run.of_host(node, cx)?;
        let mut writes = Vec::new();
        if let Some(own) = &own {
            own.report(cx)?;
            writes = writes_of(own);
        }
        writes.retain_mut(|write| match write.delegate.take().map(|delegate| *delegate) {
            None => true,
            Some(Ok(name)) => {
                let delegate = host_named(run.inventory(), &name);
                if delegate.is_none() && write.has_text() {
                    let message = format!(
                        "files go to {name}, which the inventory lacks, and are in no list"
                    );
                    cx.warn(Diagnostic::new(message));
                }
                delegate == Some(node)
            }
            Some(Err(cause)) => {
                if write.has_text() {
                    cx.gap(unlisted("host", cause));
                }
                false
            }
        });
        if !delegated.is_empty() {
            writes.extend_from_slice(delegated);
            writes.sort_by_key(|write| write.sequence);
        }
        Ok((!writes.is_empty()).then_some(Self { run, own, writes }))
    }

    pub fn files(&self, question: FileQuestion, cx: &mut Cx) -> Result<Vec<NodeFile>> {
        let is_asked = |path: &str| question.path.is_none_or(|asked| asked == path);
        let mut known = Vec::new();
        let mut unknown = Vec::new();
        for (position, write) in self.writes.iter().enumerate() {
            match &write.destination {
                Destination::Path(path) if is_asked(path) => known.push((path, position)),
                Destination::Unknown(path) if write.has_text() => unknown.push((&**path, position)),
                _ => {}
            }
        }
        known.sort_unstable();
        let mut files = Vec::new();
        let mut bytes = 0;
        for of_path in known.chunk_by(|(a, _), (b, _)| a == b) {
            let positions: Vec<usize> = of_path.iter().map(|(_, position)| *position).collect();
            let Some(file) = self.file(&positions, &unknown, question.detail, cx)? else {
                continue;
            };
            bytes += file.content.as_ref().map_or(0, |content| content.text.len());
            if bytes > MAX_BYTES {
                let limit = MAX_BYTES >> 20;
                let message = format!("the host's files have more than the limit of {limit} MiB");
                return Err(Diagnostic::at(file.writer.at, message).cannot_know());
            }
            files.push(file);
        }
        for (path, _) in unknown {
            if question.path.is_none_or(|asked| files.is_empty() && path.could_be(asked)) {
                cx.gap(unlisted("path", path.cause.clone()));
            }
        }
        Ok(files)
    }

    /// Returns the file that the writes at these positions leave at their path, if it is listed.
    fn file(
        &self,
        positions: &[usize],
        unknown: &[(&UnknownPath, usize)],
        detail: Detail,
        cx: &mut Cx,
    ) -> Result<Option<NodeFile>> {
        let contenders = self.contenders(positions);
        let with_text = || contenders.iter().copied().filter(|it| self.writes[*it].has_text());
        let is_sure = |position: &usize| self.writes[*position].doubt.is_none();
        let Some(shown) = with_text().find(is_sure).or(with_text().next_back()) else {
            return Ok(None);
        };
        let write = &self.writes[shown];
        let Destination::Path(path) = &write.destination else { return Ok(None) };
        let mut file = self.with_task(write, |task| {
            let Written { template, content } = written_by(task, write, detail, cx);
            let mut restarts: Vec<_> = task.notified().iter().map(|it| it.name.clone()).collect();
            restarts.sort();
            restarts.dedup();
            let doubt = write.doubt.as_ref().map(|doubt| doubt.as_gap());
            let writer = task.step_name();
            NodeFile {
                path: path.clone(),
                writer,
                template,
                content,
                doubt,
                restarts,
                editors: Vec::new(),
            }
        })?;
        for rival in contenders.iter().filter(|it| **it != shown).map(|it| &self.writes[*it]) {
            let Some(doubt) = rival.doubt.as_ref().filter(|_| file.doubt.is_none()) else {
                continue;
            };
            let theirs = |task: HostTask| written_by(task, rival, Detail::Text, cx).content;
            if !rival.has_text() || !is_same_text(&file.content, &self.with_task(rival, theirs)?) {
                file.doubt = Some(doubt.as_gap());
            }
        }
        let mut later_unknown = unknown.iter().filter(|(_, position)| *position > shown);
        if let Some((rival, _)) = later_unknown.find(|(rival, _)| rival.points_at(path)) {
            let message = format!("a later task may replace it: {}", rival.cause.message);
            file.doubt.get_or_insert(Diagnostic { message, ..rival.cause.clone() }.cannot_know());
        }
        for later in positions.iter().filter(|it| **it > shown).map(|it| &self.writes[*it]) {
            if later.effect == Effect::Edit {
                file.editors.push(self.with_task(later, |task| task.step_name())?);
            }
        }
        file.editors.dedup();
        Ok(Some(file))
    }

    /// Returns those of the writes to one path whose file may be there in the end: the last that
    /// surely puts one in place, and the undecided ones that could have the last word instead.
    fn contenders(&self, positions: &[usize]) -> Vec<usize> {
        let mut contenders = Vec::new();
        let mut surely_exists = false;
        for position in positions {
            let write = &self.writes[*position];
            let Some(existing) = write.effect.existing() else { continue };
            let is_sure = write.doubt.is_none();
            match existing {
                Existing::Kept if surely_exists => continue,
                Existing::Replaced if is_sure => contenders.clear(),
                _ => {}
            }
            contenders.push(*position);
            surely_exists |= is_sure;
        }
        contenders
    }

    fn with_task<T>(&self, write: &Write, work: impl FnOnce(HostTask) -> T) -> Result<T> {
        if let Some(own) = self.own.as_ref().filter(|own| own.node() == write.host) {
            return Ok(work(own.task_at(write.task)));
        }
        let other = self.run.of_host(write.host, &mut Cx::default())?;
        let other = other.ok_or_else(|| Diagnostic::new("the delegating host has no tasks"))?;
        Ok(work(other.task_at(write.task)))
    }
}

/// Returns the gap for a file whose `part` is not known, and which is therefore in no list.
fn unlisted(part: &str, cause: Diagnostic) -> Diagnostic {
    let message = format!("a file is left out, since its {part} is not known: {}", cause.message);
    Diagnostic { message, ..cause }.cannot_know()
}

/// Whether all of the text is known, be it a secret or not.
pub fn is_known(content: &Result<Arc<TracedText>>) -> bool {
    content.as_ref().is_ok_and(|text| text.hidden.iter().all(|part| part.reason == Hidden::Secret))
}

/// Whether both texts are known and the same, with the same secrets.
pub fn is_same_text(a: &Result<Arc<TracedText>>, b: &Result<Arc<TracedText>>) -> bool {
    is_known(a) && matches!((a, b), (Ok(a), Ok(b)) if a.text == b.text && a.hidden == b.hidden)
}
