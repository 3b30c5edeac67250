//! The requests: each is a function from its parameters to its result, which runs on a worker.

mod actions;
mod completion;
mod hints;
mod hover;
mod navigation;
mod rename;

use std::sync::Arc;

use gen_lsp_types::{TextDocumentPositionParams, Uri};
use lsp_server::{ErrorCode, ResponseError};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value as Json;
use unicode_segmentation::UnicodeSegmentation;

pub use actions::RENDER_COMMAND;

use super::diagnostics::{Findings, with_help};
use super::editor::Editor;
use super::page::Page;
use super::tasks::Task;
use super::transport;
use super::workspace::{Opening, Workspace};
use crate::diagnostic::Result;
use crate::fleet::Cx;
use crate::format::write::text::inline_up_to;
use crate::insight::lines::{Inspector, Subject};
use crate::value::Value;

pub type Reply = std::result::Result<Json, ResponseError>;

/// A request whose parameters have been read.
pub struct Question {
    pub task: Task,
    /// The document that it is about.
    pub uri: Option<Uri>,
    work: Box<Work>,
}

type Work = dyn FnOnce(&Context, &mut Cx) -> Result<Json> + Send;

/// All that a request is answered from. Later edits do not change it.
pub struct Context {
    editor: Editor,
    workspace: Arc<Workspace>,
    opening: Arc<Opening>,
    findings: Option<Arc<Findings>>,
}

impl Question {
    pub fn parse(method: &str, parameters: Json) -> std::result::Result<Self, ResponseError> {
        match method {
            "textDocument/hover" => Self::new(Task::Hover, parameters, hover::hover),
            "textDocument/definition" => {
                Self::new(Task::Definition, parameters, navigation::definition)
            }
            "textDocument/references" => {
                Self::new(Task::References, parameters, navigation::references)
            }
            "textDocument/completion" => {
                Self::new(Task::Completion, parameters, completion::completion)
            }
            "textDocument/prepareRename" => {
                Self::new(Task::PrepareRename, parameters, rename::prepare)
            }
            "textDocument/rename" => Self::new(Task::Rename, parameters, rename::rename),
            "textDocument/inlayHint" => Self::new(Task::Hints, parameters, hints::hints),
            "textDocument/codeAction" => Self::new(Task::Actions, parameters, actions::actions),
            "workspace/executeCommand" => Self::new(Task::Render, parameters, actions::render),
            _ => Err(transport::error(
                ErrorCode::MethodNotFound,
                format!("there is no method {method}"),
            )),
        }
    }

    fn new<P: DeserializeOwned + Send + 'static, R: Serialize + 'static>(
        task: Task,
        parameters: Json,
        handler: fn(&Context, P, &mut Cx) -> Result<R>,
    ) -> std::result::Result<Self, ResponseError> {
        let uri = parameters["textDocument"]["uri"].as_str().map(|uri| Uri(uri.to_owned()));
        let parameters: P = serde_json::from_value(parameters)
            .map_err(|cause| transport::error(ErrorCode::InvalidParams, cause.to_string()))?;
        let work = move |context: &Context, cx: &mut Cx| {
            Ok(serde_json::to_value(handler(context, parameters, cx)?).unwrap_or_default())
        };
        Ok(Self { task, uri, work: Box::new(work) })
    }

    pub fn answer(self, context: &Context, cx: &mut Cx) -> Reply {
        (self.work)(context, cx).map_err(|refusal| {
            transport::error(ErrorCode::RequestFailed, with_help(refusal.to_string(), &refusal))
        })
    }
}

impl Context {
    /// Returns `None` if no project is open.
    pub fn of(
        editor: &Editor,
        workspace: Option<&Arc<Workspace>>,
        findings: &Option<Arc<Findings>>,
    ) -> Option<Self> {
        let workspace = workspace?.clone();
        let opening = workspace.opening.clone()?;
        Some(Self { editor: editor.clone(), workspace, opening, findings: findings.clone() })
    }

    fn inspector(&self) -> &Inspector {
        &self.opening.inspector
    }

    fn page(&self, uri: &Uri) -> Option<Page> {
        let path = self.opening.project.path_of(&self.editor.place_of(uri)?);
        let mut page = Page::new(&self.editor, &self.inspector().files, &path);
        page.uri = uri.clone();
        Some(page)
    }

    /// The key under the cursor, if there is one.
    fn subject(&self, cursor: &TextDocumentPositionParams) -> Option<(Page, Subject)> {
        let page = self.page(&cursor.text_document.uri)?;
        let subject = self.inspector().subject_at(&page.path, page.offset(cursor.position)?)?;
        Some((page, subject))
    }

    /// Like `subject`, for a key of the nodes' data, which other files can refer to.
    fn key(&self, cursor: &TextDocumentPositionParams) -> Option<(Page, Subject)> {
        self.subject(cursor).filter(|(page, _)| !self.inspector().has_values_of_code(&page.path))
    }

    /// A value on one line, in at most so many characters. A secret is masked unless the user asked.
    fn shown(&self, value: Option<&Value>, most: usize) -> String {
        let Some(value) = value else { return "undefined".to_owned() };
        let text = inline_up_to(value, self.inspector().opened.secrets(), most);
        let mut ends = text.grapheme_indices(true).map(|(at, _)| at).skip(most - 1);
        match (ends.next(), ends.next()) {
            (Some(end), Some(_)) => format!("{}…", &text[..end]),
            _ => text,
        }
    }
}
