//! The loop. One channel brings messages, changes on the disk and answers. The loop keeps the
//! buffers and hands out work, and never asks the fleet itself.

use std::collections::HashMap;
use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{Receiver, Sender};
use std::time::Instant;

use gen_lsp_types as lsp;
use lsp_server::{ErrorCode, Message, Notification, Request, RequestId};
use serde_json::{Value as Json, from_value, json};

use super::Ending;
use super::diagnostics::{Findings, Published, show_message};
use super::editor::Editor;
use super::requests::{Context, Question, Reply};
use super::tasks::{Answer, Task};
use super::transport::{self, Malformed};
use super::workspace::Workspace;
use crate::diagnostic::Result;
use crate::fleet::Progress;
use crate::live::{JobId, JobKind, Jobs, Pace, REST, Watcher, Watching, Workers};
use crate::open::{CommonOptions, Project};

pub enum Event {
    Received(std::result::Result<Message, Malformed>),
    ClientLeft,
    DiskMayHaveChanged,
    Answered(JobId<Task>, Answer),
}

pub struct Server {
    editor: Editor,
    /// It is `None` before the first load, and for good if the root cannot be opened.
    workspace: Option<Arc<Workspace>>,
    findings: Option<Arc<Findings>>,
    published: Published,
    /// What has happened since the last load began.
    unloaded: Change,
    /// What the load that is under way is for.
    loading: Change,
    /// The requests that wait for the buffers to be loaded.
    waiting: Vec<(RequestId, Question)>,
    running: HashMap<JobId<Task>, Running>,
    jobs: Jobs<Task>,
    workers: Workers<Task>,
    /// It is started once the folder turns out to be a project.
    watcher: Option<Watcher>,
    events: Sender<Event>,
    is_shut_down: bool,
}

/// A request that a worker has.
struct Running {
    id: RequestId,
    uri: Option<lsp::Uri>,
    progress: Arc<Progress>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Change {
    Nothing,
    /// Something may have changed on the disk. No request waits to hear what.
    OnDisk,
    /// The client has told of a change, so its next request must see that.
    Told,
}

impl Server {
    pub fn new(
        editor: Editor,
        project: Result<Project>,
        events: Sender<Event>,
    ) -> io::Result<Self> {
        let answers = events.clone();
        let mut server = Self {
            editor,
            workspace: None,
            findings: None,
            published: Published::default(),
            unloaded: Change::Nothing,
            loading: Change::Nothing,
            waiting: Vec::new(),
            running: HashMap::new(),
            jobs: Jobs::default(),
            workers: Workers::new(move |id, answer| {
                let _ = answers.send(Event::Answered(id, answer));
            }),
            watcher: None,
            events,
            is_shut_down: false,
        };
        match project {
            Ok(project) => server.load(Change::Told, || Some(Workspace::start(project)))?,
            Err(fault) => show_message(lsp::MessageType::Error, format!("whowins: {fault}"))?,
        }
        Ok(server)
    }

    pub fn serve(mut self, events: &Receiver<Event>) -> io::Result<Ending> {
        let ending = 'serving: loop {
            // All that is waiting is taken in first, so that a burst of edits is loaded once.
            for event in std::iter::once(self.await_event(events)).chain(events.try_iter()) {
                if let Some(ending) = self.on_event(event)? {
                    break 'serving ending;
                }
            }
            self.hand_out_work()?;
        };
        // The process is about to end, and freeing a large fleet first would only delay that.
        std::mem::forget(self);
        Ok(ending)
    }

    /// A long wait is used to give memory back.
    fn await_event(&mut self, events: &Receiver<Event>) -> Event {
        if self.workers.has_freed && self.jobs.are_answered() && self.running.is_empty() {
            match events.recv_timeout(REST) {
                Ok(event) => return event,
                Err(_) => self.workers.give_back_memory(),
            }
        }
        events.recv().unwrap_or(Event::ClientLeft)
    }

    fn on_event(&mut self, event: Event) -> io::Result<Option<Ending>> {
        match event {
            Event::ClientLeft => return Ok(Some(Ending::Orderly)),
            Event::Received(Ok(Message::Notification(it))) if it.method == "exit" => {
                return Ok(Some(if self.is_shut_down { Ending::Orderly } else { Ending::Abrupt }));
            }
            Event::Received(Ok(Message::Notification(it))) => self.on_notification(it)?,
            Event::Received(Ok(Message::Request(request))) => self.on_request(request)?,
            // Nothing hangs on what the client answers.
            Event::Received(Ok(Message::Response(_))) => {}
            Event::Received(Err(malformed)) => transport::refuse(malformed)?,
            Event::DiskMayHaveChanged => self.unloaded = self.unloaded.max(Change::OnDisk),
            Event::Answered(id, answer) => self.on_answer(id, answer)?,
        }
        Ok(None)
    }

    fn on_request(&mut self, request: Request) -> io::Result<()> {
        let refusal = |cause| Err(transport::error(ErrorCode::InvalidRequest, cause));
        let reply = match request.method.as_str() {
            _ if self.is_shut_down => refusal("only exit may follow shutdown"),
            "initialize" => refusal("initialize was answered before"),
            "shutdown" => {
                self.is_shut_down = true;
                Ok(Json::Null)
            }
            method => match Question::parse(method, request.params) {
                Ok(question) => {
                    self.waiting.push((request.id, question));
                    return self.start_requests();
                }
                Err(error) => Err(error),
            },
        };
        transport::respond(request.id, reply)
    }

    fn on_notification(&mut self, Notification { method, params }: Notification) -> io::Result<()> {
        let outcome = match method.as_str() {
            "$/cancelRequest" => {
                let id = from_value(params["id"].clone());
                return id.map_or(Ok(()), |id| self.cancel(&id));
            }
            "textDocument/didOpen" => {
                from_value(params).map(|it: lsp::DidOpenTextDocumentParams| {
                    self.editor.open(it.text_document.uri, it.text_document.text.into());
                })
            }
            "textDocument/didChange" => {
                match from_value::<lsp::DidChangeTextDocumentParams>(params) {
                    Ok(it) => {
                        return self.on_edit(
                            &it.text_document.text_document_identifier.uri,
                            it.content_changes,
                        );
                    }
                    Err(cause) => Err(cause),
                }
            }
            "textDocument/didClose" => {
                from_value(params).map(|it: lsp::DidCloseTextDocumentParams| {
                    self.editor.close(&it.text_document.uri);
                })
            }
            // A save can make a project of a folder that was none.
            "textDocument/didSave" | "workspace/didChangeWatchedFiles" => {
                self.unloaded = Change::Told;
                Ok(())
            }
            _ => return Ok(()),
        };
        match outcome {
            Ok(()) => self.note_buffers(),
            // A notification gets no response, so the client's log is the place for this.
            Err(cause) => {
                let message = format!("{method} is malformed: {cause}");
                transport::notify("window/logMessage", json!({"type": 1, "message": message}))?;
            }
        }
        Ok(())
    }

    fn on_edit(
        &mut self,
        uri: &lsp::Uri,
        changes: Vec<lsp::TextDocumentContentChangeEvent>,
    ) -> io::Result<()> {
        self.editor.change(uri, changes);
        self.note_buffers();
        self.jobs.withdraw(Task::Check);
        // The positions of a request that still waits are those of a text that is gone.
        for (id, _) in self.waiting.extract_if(.., |(_, it)| it.uri.as_ref() == Some(uri)) {
            give_up(id, ErrorCode::ContentModified)?;
        }
        // The client asks for these anew after each edit, so they would pile up.
        self.stop(ErrorCode::ContentModified, |task, request| {
            matches!(task, Task::Hints | Task::Actions) && request.uri.as_ref() == Some(uri)
        })
    }

    fn note_buffers(&mut self) {
        if self.workspace.as_ref().is_none_or(|workspace| workspace.is_project()) {
            self.unloaded = Change::Told;
        }
    }

    fn cancel(&mut self, id: &RequestId) -> io::Result<()> {
        for (id, _) in self.waiting.extract_if(.., |(own, _)| own == id) {
            give_up(id, ErrorCode::RequestCanceled)?;
        }
        self.stop(ErrorCode::RequestCanceled, |_, request| request.id == *id)
    }

    /// Cancels some of the requests that workers have.
    fn stop(
        &mut self,
        why: ErrorCode,
        is_meant: impl Fn(Task, &Running) -> bool,
    ) -> io::Result<()> {
        for (_, request) in self.running.extract_if(|job, request| is_meant(job.kind, request)) {
            request.progress.is_cancelled.store(true, Relaxed);
            give_up(request.id, why)?;
        }
        Ok(())
    }

    fn on_answer(&mut self, job: JobId<Task>, answer: Answer) -> io::Result<()> {
        if let Some(Running { id, .. }) = self.running.remove(&job) {
            return self.on_reply(job.kind, id, answer.into_reply());
        }
        if !self.jobs.accept(job) {
            self.workers.discard(answer);
            return Ok(());
        }
        if job.kind == Task::Load {
            self.loading = Change::Nothing;
        }
        match answer {
            Answer::Loaded(workspace) => self.on_load(workspace),
            Answer::Checked(findings) => {
                let old = self.findings.replace(findings.into());
                self.workers.discard(old);
                self.publish()
            }
            other => {
                let cause = other.into_reply().err().map(|error| error.message).unwrap_or_default();
                show_message(lsp::MessageType::Error, cause)
            }
        }
    }

    fn on_reply(&mut self, task: Task, id: RequestId, reply: Reply) -> io::Result<()> {
        if let (Task::Render, Ok(Json::String(uri))) = (task, &reply) {
            if self.editor.abilities.shows_documents {
                self.ask_client("window/showDocument", json!({"uri": uri, "takeFocus": true}))?;
            } else {
                show_message(lsp::MessageType::Info, format!("whowins: the file is at {uri}"))?;
            }
        }
        transport::respond(id, reply)
    }

    /// `workspace` is `None` if nothing has changed.
    fn on_load(&mut self, workspace: Option<Box<Workspace>>) -> io::Result<()> {
        if let Some(watcher) = &mut self.watcher {
            watcher.forget();
        }
        let Some(workspace) = workspace.map(Arc::<Workspace>::from) else {
            // A file may have been opened whose findings were not sent so far.
            return if self.findings.is_some() { self.publish() } else { Ok(()) };
        };
        let old = self.workspace.replace(workspace.clone());
        self.jobs.withdraw(Task::Check);
        if self.watcher.is_none() && workspace.is_project() {
            self.watcher = Some(self.start_watcher(&workspace.typed));
        }
        if workspace.is_project() && !self.is_shut_down && self.editor.abilities.refreshes_hints {
            self.stop(ErrorCode::ContentModified, |task, _| task == Task::Hints)?;
            self.ask_client("workspace/inlayHint/refresh", Json::Null)?;
        }
        let had_faults = old.as_ref().is_some_and(|old| !old.faults.is_empty());
        self.workers.discard(old);
        // A fault shows at once, and does not wait for `check`.
        if had_faults || !workspace.faults.is_empty() { self.publish() } else { Ok(()) }
    }

    fn start_watcher(&self, project: &Project) -> Watcher {
        let options = project.options().unwrap_or_else(|_| project.chosen.clone());
        let polls = CommonOptions::of(&options).explorer.polls;
        let events = self.events.clone();
        Watcher::start(if polls { Watching::Polling } else { Watching::Live }, move |_| {
            let _ = events.send(Event::DiskMayHaveChanged);
        })
    }

    fn ask_client(&mut self, method: &str, parameters: Json) -> io::Result<()> {
        let id = RequestId::from(format!("whowins {}", self.jobs.fresh_number()));
        transport::send(Request::new(id, method.to_owned(), parameters))
    }

    fn publish(&mut self) -> io::Result<()> {
        let Some(workspace) = &self.workspace else { return Ok(()) };
        self.published.update(&self.editor, workspace, self.findings.as_deref())
    }

    /// Starts what the state calls for: a load first, then the requests, and `check` last.
    fn hand_out_work(&mut self) -> io::Result<()> {
        if self.loading == Change::Nothing && self.unloaded != Change::Nothing {
            let change = std::mem::replace(&mut self.unloaded, Change::Nothing);
            if let Some(workspace) = self.workspace.clone() {
                let buffers = self.editor.buffers();
                self.load(change, move || workspace.reloaded(buffers))?;
            }
        }
        self.start_requests()?;
        let Some(workspace) = self.workspace.clone().filter(|it| it.is_project()) else {
            return Ok(());
        };
        if self.is_behind() || self.running.keys().any(|job| job.kind.pace() == Pace::Prompt) {
            return Ok(());
        }
        if let Some(watcher) = &mut self.watcher {
            watcher.follow(&workspace.typed.files);
        }
        // Each load withdraws the question, so that it is asked anew.
        let check = |cx: &mut _| Answer::Checked(Box::new(Findings::of(workspace, cx)));
        match self.jobs.ask(Task::Check, (), Instant::now(), check) {
            Some(job) => self.workers.start(job),
            None => Ok(()),
        }
    }

    /// Whether the client has told of a change that is not loaded yet.
    fn is_behind(&self) -> bool {
        self.unloaded.max(self.loading) == Change::Told
    }

    fn load(
        &mut self,
        change: Change,
        work: impl FnOnce() -> Option<Workspace> + Send + 'static,
    ) -> io::Result<()> {
        self.loading = change;
        let number = self.jobs.fresh_number();
        let work = |_: &mut _| Answer::Loaded(work().map(Box::new));
        let job = self.jobs.ask(Task::Load, number, Instant::now(), work);
        job.map_or(Ok(()), |job| self.workers.start(job))
    }

    fn start_requests(&mut self) -> io::Result<()> {
        if self.is_behind() {
            return Ok(());
        }
        for (id, question) in std::mem::take(&mut self.waiting) {
            let Some(context) = Context::of(&self.editor, self.workspace.as_ref(), &self.findings)
            else {
                transport::respond(id, Ok(Json::Null))?;
                continue;
            };
            let uri = question.uri.clone();
            let job = self
                .jobs
                .apart(question.task, move |cx| Answer::Reply(question.answer(&context, cx)));
            self.running.insert(job.id, Running { id, uri, progress: job.progress.clone() });
            self.workers.start(job)?;
        }
        Ok(())
    }
}

fn give_up(id: RequestId, why: ErrorCode) -> io::Result<()> {
    transport::respond(id, Err(transport::error(why, "the answer is no longer wanted")))
}
