//! The findings of `check`, and the faults of broken buffers, as the client shows them.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::io;
use std::sync::Arc;

use gen_lsp_types as lsp;
use gen_lsp_types::{DiagnosticSeverity, Uri};

use super::editor::Editor;
use super::page::Page;
use super::transport;
use super::workspace::Workspace;
use crate::diagnostic::Diagnostic;
use crate::fleet::Cx;
use crate::fleet::check::{LOAD_ERROR, Severity};
use crate::insight::check::{self, Problem, RuleChoice};
use crate::live;
use crate::project::Snapshot;
use crate::value::KeyPath;

/// Of the files that are not open, so many get their findings, the worst first.
const MAX_CLOSED_FILES: usize = 100;

/// The result of `check` on one state of the workspace.
pub struct Findings {
    pub workspace: Arc<Workspace>,
    /// Sorted by file and line.
    pub problems: Vec<Problem>,
    /// Why no rule could run.
    fault: Option<Diagnostic>,
}

/// What the client has been sent.
#[derive(Default)]
pub struct Published {
    by_file: HashMap<Uri, Vec<lsp::Diagnostic>>,
    /// The faults that lie in no file.
    messages: Vec<String>,
}

impl Findings {
    pub fn of(workspace: Arc<Workspace>, cx: &mut Cx) -> Self {
        let inspector = workspace.opening.as_ref().map(|opening| &opening.inspector);
        if inspector.is_some_and(|it| !live::may_resolve_unasked(&it.opened, it.nodes.len())) {
            return Self { workspace, problems: Vec::new(), fault: None };
        }
        let opened = inspector.filter(|_| workspace.faults.is_empty()).map(|it| it.opened.clone());
        match check::run(&workspace.typed, opened, &RuleChoice::default(), cx) {
            Ok(report) => {
                let problems = report.problems().into_iter().cloned().collect();
                Self { workspace, problems, fault: None }
            }
            Err(fault) => Self { workspace, problems: Vec::new(), fault: Some(fault) },
        }
    }

    /// The findings of each file that is to get them.
    fn by_file(&self, editor: &Editor) -> Vec<&[Problem]> {
        let files = &self.workspace.typed.files;
        let is_open = |of_file: &&[Problem]| {
            let places = files.store().on_disk(of_file[0].at.source.name().as_str().as_ref());
            places.iter().any(|place| editor.document(&files.absolute(place)).is_some())
        };
        let all = self.problems.chunk_by(|one, next| one.at.source == next.at.source);
        let (mut open, mut closed): (Vec<_>, Vec<_>) = all.partition(is_open);
        closed.sort_by_cached_key(|of_file| Reverse(of_file.iter().map(|it| it.severity).max()));
        open.extend(closed.into_iter().take(MAX_CLOSED_FILES));
        open
    }
}

impl Published {
    /// Sends the diagnostics of each file for which they have changed. The findings may be of an
    /// earlier state of the workspace.
    pub fn update(
        &mut self,
        editor: &Editor,
        workspace: &Workspace,
        findings: Option<&Findings>,
    ) -> io::Result<()> {
        let mut by_file: HashMap<Uri, Vec<lsp::Diagnostic>> = HashMap::new();
        let mut messages = Vec::new();
        for fault in workspace.faults.iter().chain(findings.and_then(|it| it.fault.as_ref())) {
            match of_fault(editor, &workspace.typed.files, fault) {
                Some((uri, diagnostic)) => add(by_file.entry(uri).or_default(), diagnostic),
                None => messages.push(format!("whowins: {}", with_help(fault.to_string(), fault))),
            }
        }
        for (findings, of_file) in
            findings.iter().flat_map(|it| it.by_file(editor).into_iter().map(move |of| (it, of)))
        {
            let files = &findings.workspace.typed.files;
            let Some(page) = Page::at(editor, files, of_file[0].at) else { continue };
            let list = by_file.entry(page.uri.clone()).or_default();
            for diagnostic in of_file.iter().filter_map(|it| of_problem(editor, files, &page, it)) {
                add(list, diagnostic);
            }
        }
        messages.dedup();
        self.send(Self { by_file, messages })
    }

    fn send(&mut self, new: Self) -> io::Result<()> {
        let gone = self.by_file.keys().filter(|uri| !new.by_file.contains_key(uri));
        // Those that are gone come first: opening a file can give its address another spelling.
        for uri in gone.chain(new.by_file.keys()) {
            let diagnostics = new.by_file.get(uri);
            if diagnostics != self.by_file.get(uri) {
                let diagnostics = diagnostics.cloned().unwrap_or_default();
                let parameters =
                    lsp::PublishDiagnosticsParams { uri: uri.clone(), version: None, diagnostics };
                transport::notify("textDocument/publishDiagnostics", parameters)?;
            }
        }
        for message in new.messages.iter().filter(|message| !self.messages.contains(message)) {
            show_message(lsp::MessageType::Warning, message.clone())?;
        }
        *self = new;
        Ok(())
    }
}

pub fn show_message(kind: lsp::MessageType, message: String) -> io::Result<()> {
    transport::notify("window/showMessage", lsp::ShowMessageParams { kind, message })
}

/// Adds a diagnostic. An error of `check` takes the place of a fault on its line, which it tells again.
fn add(list: &mut Vec<lsp::Diagnostic>, diagnostic: lsp::Diagnostic) {
    let is_told_again = |earlier: &lsp::Diagnostic| {
        earlier.range.start.line == diagnostic.range.start.line
            && earlier.code == Some(lsp::Code::String(LOAD_ERROR.id.to_owned()))
    };
    if diagnostic.severity == Some(DiagnosticSeverity::Error) {
        list.retain(|earlier| !is_told_again(earlier));
    }
    list.push(diagnostic);
}

/// A finding on its page, unless its line has changed since.
pub fn of_problem(
    editor: &Editor,
    files: &Snapshot,
    page: &Page,
    problem: &Problem,
) -> Option<lsp::Diagnostic> {
    let key = KeyPath::parse(&problem.key);
    let name = key.steps().last().map_or("", |name| name);
    let bytes = problem.bytes.clone().unwrap_or_else(|| page.word_on(problem.at.line, name));
    let range = page.range(&bytes)?;
    let related = problem.other.and_then(|other| {
        let page = Page::at(editor, files, other)?;
        let location = page.location(&page.word_on(other.line, name));
        Some(vec![lsp::DiagnosticRelatedInformation {
            location,
            message: "the other place".to_owned(),
        }])
    });
    let plain = diagnostic(range, problem.severity, problem.rule.id, problem.message());
    Some(lsp::Diagnostic { related_information: related, ..plain })
}

fn of_fault(
    editor: &Editor,
    files: &Snapshot,
    fault: &Diagnostic,
) -> Option<(Uri, lsp::Diagnostic)> {
    let at = fault.origin?;
    let page = Page::at(editor, files, at)?;
    let lsp::Location { uri, range } = page.location(&page.word_on(at.line, ""));
    Some((
        uri,
        diagnostic(range, Severity::Error, LOAD_ERROR.id, with_help(fault.message.clone(), fault)),
    ))
}

pub fn with_help(message: String, fault: &Diagnostic) -> String {
    match &fault.help {
        Some(help) => format!("{message}; {help}"),
        None => message,
    }
}

fn diagnostic(
    range: lsp::Range,
    severity: Severity,
    rule: &str,
    message: String,
) -> lsp::Diagnostic {
    let severity = match severity {
        Severity::Error => DiagnosticSeverity::Error,
        Severity::Warning => DiagnosticSeverity::Warning,
        Severity::Note => DiagnosticSeverity::Information,
    };
    lsp::Diagnostic {
        range,
        severity: Some(severity),
        code: Some(lsp::Code::String(rule.to_owned())),
        code_description: None,
        source: Some("whowins".to_owned()),
        message: lsp::Message::String(message),
        tags: None,
        related_information: None,
        data: None,
    }
}
