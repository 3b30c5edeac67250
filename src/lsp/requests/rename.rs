//! `textDocument/rename`: the edit of `whowins rename`, or its refusal.

use std::collections::HashMap;

use gen_lsp_types::{MessageType, PrepareRenameParams, RenameParams, WorkspaceEdit};
use serde_json::{Value as Json, json};

use super::Context;
use super::actions::edits_on;
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::Cx;
use crate::format::write::text::some_of;
use crate::insight::rename::Rename;
use crate::lsp::diagnostics::show_message;
use crate::lsp::page::Page;
use crate::project::real_place;

const DOUBTS_NAMED: usize = 3;

/// Offers the key's last name for editing.
pub fn prepare(context: &Context, asked: PrepareRenameParams, _: &mut Cx) -> Result<Option<Json>> {
    Ok(context.key(&asked.text_document_position_params).and_then(|(page, subject)| {
        let name = subject.key.steps().last()?;
        Some(json!({"range": page.range(&subject.bytes)?, "placeholder": name.as_str()}))
    }))
}

pub fn rename(
    context: &Context,
    asked: RenameParams,
    cx: &mut Cx,
) -> Result<Option<WorkspaceEdit>> {
    if let Some(fault) = context.workspace.faults.first() {
        let message = format!("a rename can be proved only for a project that loads: {fault}");
        return Err(Diagnostic::new(message));
    }
    let Some((_, subject)) = context.key(&asked.text_document_position_params) else {
        return Ok(None);
    };
    let project = &context.workspace.typed;
    let new = subject.key.parent().unwrap_or_default().child(asked.new_name);
    let rename = Rename::of(project, &subject.key.to_string(), &new.to_string(), cx)
        .map_err(|refusal| *refusal.cause)?;
    let mut changes = HashMap::new();
    let mut places = Vec::new();
    for file in &rename.files {
        // A file with several names must be edited once.
        let place = real_place(&project.files.absolute(&file.path));
        if !places.contains(&place) {
            places.push(place);
            let page = Page::new(&context.editor, &project.files, &file.path);
            let edits = edits_on(&page, &file.text);
            let changed = || Diagnostic::at(file.source.whole(), "this file has changed meanwhile");
            changes.insert(page.uri, edits.ok_or_else(changed)?);
        }
    }
    if !rename.doubts.is_empty() {
        let doubts = some_of(rename.doubts.iter().map(ToString::to_string), DOUBTS_NAMED);
        // If the client has gone, the loop hears of that too.
        let _ = show_message(
            MessageType::Warning,
            format!("whowins: the rename may be incomplete: {doubts}"),
        );
    }
    Ok(Some(WorkspaceEdit { changes: Some(changes), ..WorkspaceEdit::default() }))
}
