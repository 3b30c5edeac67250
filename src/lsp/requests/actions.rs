//! `textDocument/codeAction`: removing a redundant override, and opening a template as a node gets it.

use std::collections::HashMap;
use std::fs;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use gen_lsp_types::{
    CodeAction, CodeActionKind, CodeActionParams, Command, ExecuteCommandParams, Range, TextEdit,
    Uri, WorkspaceEdit,
};

use super::Context;
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::Cx;
use crate::insight::check::patch;
use crate::insight::files;
use crate::lsp::diagnostics::of_problem;
use crate::lsp::page::Page;
use crate::outside::folder_for;
use crate::source::EditedText;

/// Takes a template's address and a node's name.
pub const RENDER_COMMAND: &str = "whowins.render";
const MOST_NODES_OFFERED: usize = 12;
/// Each fix is proved by resolving the whole fleet again.
const MOST_FIXES_PROVED: usize = 4;

pub fn actions(context: &Context, asked: CodeActionParams, cx: &mut Cx) -> Result<Vec<CodeAction>> {
    let inspector = context.inspector();
    let may_ask = crate::live::may_resolve_unasked(&inspector.opened, inspector.nodes.len());
    let Some(page) = context.page(&asked.text_document.uri).filter(|_| may_ask) else {
        return Ok(Vec::new());
    };
    let only = asked.context.only;
    let mut actions = Vec::new();
    if only.as_ref().is_none_or(|kinds| kinds.contains(&CodeActionKind::QuickFix)) {
        actions.extend(fixes(context, &page, asked.range, cx));
    }
    if only.is_none() {
        for node in inspector.nodes_rendering(&page.path, MOST_NODES_OFFERED, cx)? {
            let name = inspector.fleet().nodes().name(node).as_str();
            let title = format!("Open rendered for {name}");
            let arguments = Some(vec![page.uri.0.as_str().into(), name.into()]);
            let command = Command {
                title: title.clone(),
                tooltip: None,
                command: RENDER_COMMAND.to_owned(),
                arguments,
            };
            actions.push(CodeAction { title, command: Some(command), ..CodeAction::default() });
        }
    }
    Ok(actions)
}

/// The fixes for the findings on some lines. There are none while the findings are of an earlier
/// text of this file. Other files may have changed, since each fix is proved anew.
fn fixes(context: &Context, page: &Page, range: Range, cx: &mut Cx) -> Vec<CodeAction> {
    let findings = context.findings.iter().filter(|findings| {
        findings.workspace.typed.files.read_text(&page.path).is_ok_and(|it| it == page.read.text)
    });
    let project = &context.workspace.typed;
    let source = project.files.source(&page.path);
    let asked = findings.flat_map(|findings| &findings.problems).filter(|problem| {
        problem.rule.id == patch::RULE
            && problem.at.source == source
            && (range.start.line..=range.end.line).contains(&(problem.at.line - 1))
    });
    let fixes = asked.take(MOST_FIXES_PROVED).filter_map(|problem| {
        let removal = patch::removal_of(project, problem, cx).ok()??;
        let changes = HashMap::from([(page.uri.clone(), edits_on(page, &removal)?)]);
        Some(CodeAction {
            title: format!("Remove {}, which changes no node's data", problem.key),
            kind: Some(CodeActionKind::QuickFix),
            diagnostics: of_problem(&context.editor, &project.files, page, problem)
                .map(|it| vec![it]),
            is_preferred: Some(true),
            edit: Some(WorkspaceEdit { changes: Some(changes), ..WorkspaceEdit::default() }),
            ..CodeAction::default()
        })
    });
    fixes.collect()
}

/// The edits as the client makes them, unless it has another text than they are for.
pub(super) fn edits_on(page: &Page, edited: &EditedText) -> Option<Vec<TextEdit>> {
    if edited.original() != page.read.text {
        return None;
    }
    let edits = edited.edits().iter().map(|edit| {
        // The client keeps a byte-order mark out of its text.
        let mark = &page.read.text[edit.range.start..page.read.line(0).0.max(edit.range.start)];
        let new_text = edit.replacement.strip_prefix(mark).unwrap_or(&edit.replacement).to_owned();
        Some(TextEdit { range: page.range(&edit.range)?, new_text })
    });
    edits.collect()
}

/// Writes the file that a node gets into a private folder, which goes when the server ends, and
/// returns its address.
pub fn render(context: &Context, asked: ExecuteCommandParams, cx: &mut Cx) -> Result<Uri> {
    let arguments = asked.arguments.unwrap_or_default();
    let words: Vec<&str> = arguments.iter().filter_map(|argument| argument.as_str()).collect();
    let usage = || Diagnostic::new(format!("the only command is {RENDER_COMMAND} URI NODE"));
    let (RENDER_COMMAND, &[uri, name]) = (asked.command.as_str(), words.as_slice()) else {
        return Err(usage());
    };
    let page = context.page(&Uri(uri.to_owned())).ok_or_else(usage)?;
    let inspector = context.inspector();
    let file = inspector.rendered(&page.path, inspector.fleet().nodes().require(name)?, cx)?;
    if let Err(error) = &file.content
        && error.is_failure()
    {
        return Err(error.clone());
    }
    let content = files::content_of(&file);
    let text = files::shown_text(&content, inspector.opened.secrets());
    let own_name = Path::new(file.path.as_str()).file_name().unwrap_or_default().to_string_lossy();
    let file_name = format!("{} {own_name}", name.replace(['/', '\0'], "_"));
    let write = |folder: &Path| {
        let mut options = fs::File::options();
        options
            .write(true)
            .create_new(true)
            .mode(0o400)
            .open(folder.join(&file_name))?
            .write_all(text.as_bytes())
    };
    let folder =
        folder_for(&(&file_name, &text), write).map_err(|it| Diagnostic::new(it.to_string()))?;
    Ok(context.editor.uri_of(&folder.join(&file_name)))
}
