//! `textDocument/completion`: the keys that fit where the user is typing, each with its commonest
//! value.

use gen_lsp_types::{
    CompletionItem, CompletionItemKind, CompletionItemTextEdit, CompletionParams, Position, Range,
    TextEdit,
};

use super::Context;
use crate::diagnostic::Result;
use crate::fleet::Cx;
use crate::insight::lines::Completions;
use crate::lsp::page::Page;

const WIDEST_VALUE: usize = 60;

pub fn completion(
    context: &Context,
    asked: CompletionParams,
    cx: &mut Cx,
) -> Result<Vec<CompletionItem>> {
    let cursor = asked.text_document_position_params;
    let uri = &cursor.text_document.uri;
    let (Some(page), Some(place)) = (context.page(uri), context.editor.place_of(uri)) else {
        return Ok(Vec::new());
    };
    let typed = &context.workspace.typed;
    let as_typed = Page::new(&context.editor, &typed.files, &page.path).read;
    let offset = as_typed.offset(cursor.position);
    // A line that is new belongs with what stands above it.
    let nearby = page.offset(cursor.position).unwrap_or_else(|| {
        let line = page.line_near(cursor.position.line);
        let is_new = page.read.count() < as_typed.count();
        page.read.offset(Position { line: line.saturating_sub(is_new.into()), character: u32::MAX })
    });
    let found = context.inspector().completions(typed, &place, offset, nearby, cx)?;
    let Some(Completions { typed_length, keys }) = found else { return Ok(Vec::new()) };
    let start = as_typed.position(offset.saturating_sub(typed_length));
    let range = Range { start, end: as_typed.position(offset) };
    let items = keys.iter().map(|(name, value)| CompletionItem {
        label: name.to_string(),
        kind: Some(CompletionItemKind::Variable),
        detail: Some(context.shown(Some(value), WIDEST_VALUE)),
        text_edit: Some(CompletionItemTextEdit::TextEdit(TextEdit {
            range,
            new_text: name.to_string(),
        })),
        ..CompletionItem::default()
    });
    Ok(items.collect())
}
