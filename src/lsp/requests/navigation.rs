//! `textDocument/definition` and `textDocument/references`.

use gen_lsp_types::{DefinitionParams, Location, ReferenceParams};

use super::Context;
use crate::diagnostic::Result;
use crate::fleet::Cx;
use crate::insight::lines::Role;
use crate::insight::uses::{Spot, Uses, references_of};
use crate::lsp::page::Page;
use crate::value::OrderedSet;

/// From a use, the lines that win there. From a definition, the lines that beat it.
pub fn definition(
    context: &Context,
    asked: DefinitionParams,
    cx: &mut Cx,
) -> Result<Vec<Location>> {
    let Some((_, subject)) = context.subject(&asked.text_document_position_params) else {
        return Ok(Vec::new());
    };
    let inspector = context.inspector();
    let values = match subject.role {
        Role::Use { .. } => inspector.values(&subject, cx)?,
        Role::Definition => inspector.contest(&subject, cx)?.beaten_by,
    };
    let name = subject.key.steps().last().map_or("", |name| name);
    let locate = |winner| {
        let page = Page::at(&context.editor, &inspector.files, winner)?;
        Some(page.location(&page.word_on(winner.line, name)))
    };
    Ok(values.winners().into_iter().filter_map(locate).collect())
}

pub fn references(context: &Context, asked: ReferenceParams, _: &mut Cx) -> Result<Vec<Location>> {
    let Some((_, subject)) = context.key(&asked.text_document_position_params) else {
        return Ok(Vec::new());
    };
    let inspector = context.inspector();
    let found = Uses::of_path(references_of(inspector.fleet())?, &subject.key);
    let mut spots: Vec<&Spot> = found.uses.iter().map(|it| &it.spot).collect();
    if asked.context.include_declaration {
        spots.extend(&found.definitions);
    }
    let mut locations = OrderedSet::default();
    for of_file in spots.chunk_by(|one, next| one.path == next.path) {
        let page = Page::new(&context.editor, &inspector.files, &of_file[0].path);
        locations.extend(of_file.iter().map(|spot| page.location(&spot.bytes)));
    }
    Ok(locations.into_iter().collect())
}
