//! Files: the files that the open node gets. `file_text` lists the chosen one beside them.

use super::{Item, Listing, NO_NODE, View, ViewInputs, file_text, gaps};
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::Cx;
use crate::fleet::steps::{FileQuestion, NodeFile, Steps};
use crate::format::write::text::{counted, some_of};
use crate::insight::files::{self, Standing};
use crate::tui::keys::{Action, Direction};
use crate::tui::look::{Line, Role};
use crate::tui::work::why::{Remark, Subject};
use crate::value::Secrets;

pub static FILES: View = View {
    key: "8",
    name: "Files",
    help: "Files: what the node gets, with the source of each line",
    exists: |fleet| fleet.steps().is_some_and(Steps::has_code),
    list,
    detail: Some(file_text::list),
    hint: Some((Action::Node(Direction::Forward), "next node")),
    ..View::PLAIN
};

const MOST_RESTARTS_NAMED: usize = 8;

fn list(inputs: &ViewInputs, cx: &mut Cx) -> Result<Listing> {
    let Some(name) = &inputs.node else { return Ok(Listing::saying(FILES.name, NO_NODE)) };
    let fleet = inputs.loaded.fleet();
    let node = fleet.nodes().require(name)?;
    let now = files::steps_of(fleet)?.files(node, FileQuestion::WITH_RESTARTS, cx)?;
    let before = inputs.files_before_save(FileQuestion::WITH_RESTARTS);

    let mut items = Vec::new();
    for file in &now {
        let is_changed = before.as_ref().is_some_and(|before| {
            !file_in(before, &file.path).is_some_and(|old| have_same_text(old, file))
        });
        items.push(item(file, is_changed));
    }
    for old in before.iter().flatten().filter(|old| file_in(&now, &old.path).is_none()) {
        let cells = vec![Line::of(&old.path, Role::Overridden), Line::of("*", Role::Changed)];
        items.push(Item { cells, ..item(old, true) });
    }
    items.sort_by(|a, b| a.id.cmp(&b.id));
    items.extend(gaps::items(inputs, cx));

    let mut intro = Vec::new();
    if items.is_empty() {
        intro.push(Line::muted("No template or argument writes a file on this node."));
    }
    Ok(Listing {
        title: Line::plain("Files of ").and(name, Role::Strong),
        summary: Line::muted(now.len().to_string()),
        intro,
        items,
        command: Some(inputs.loaded.project.command(&["files", name])),
        ..Listing::default()
    })
}

/// Finds a path among files that are sorted by it.
fn file_in<'a>(files: &'a [NodeFile], path: &str) -> Option<&'a NodeFile> {
    let at = files.binary_search_by(|file| file.path.as_str().cmp(path)).ok()?;
    files.get(at)
}

fn have_same_text(old: &NodeFile, new: &NodeFile) -> bool {
    let old = files::content_of(old);
    let new = files::content_of(new);
    files::comparable(&old, Secrets::Masked) == files::comparable(&new, Secrets::Masked)
}

fn item(file: &NodeFile, is_changed: bool) -> Item {
    let mark = match Standing::of(file) {
        _ if file.content.as_ref().is_err_and(Diagnostic::is_failure) => Line::of("!", Role::Error),
        _ if is_changed => Line::of("*", Role::Changed),
        Standing::Unknown(_) => Line::of("?", Role::Warning),
        _ => Line::plain(" "),
    };
    Item {
        id: file.path.to_string(),
        cells: vec![Line::of(&file.path, Role::Source), mark],
        is_changed,
        subject: Subject::Remarks {
            title: format!("How {} is written", file.path),
            remarks: remarks(file),
        },
        origin: Some(file.template.map_or(file.writer.at, |template| template.line(1))),
        ..Item::default()
    }
}

/// What Why says about a whole file.
fn remarks(file: &NodeFile) -> Vec<Remark> {
    let mut remarks = Vec::new();
    match (&file.content, Standing::of(file)) {
        (Err(fault), _) if fault.is_failure() => {
            let label = Remark::label("!", "fails", Role::Error);
            remarks.push(Remark::labelled(label, Line::plain(&fault.message), fault.origin));
        }
        (_, Standing::Unknown(reason)) => {
            let label = Remark::label("?", "not known", Role::Warning);
            remarks.push(Remark::labelled(label, Line::plain(reason), None));
        }
        _ => {}
    }
    let label = Remark::label("✓", "written by", Role::Winner);
    remarks.push(Remark::labelled(label, Line::plain(&file.writer.label), Some(file.writer.at)));
    if !file.restarts.is_empty() {
        let label = Remark::label("~>", "restarts", Role::Changed);
        let names = Line::plain(some_of(file.restarts.iter(), MOST_RESTARTS_NAMED));
        remarks.push(Remark::labelled(label, names, None));
    }
    if !file.editors.is_empty() {
        let words =
            format!("{} in place, which does not show here", counted(file.editors.len(), "edit"));
        remarks.push(Remark::labelled(
            Remark::label("+", "then", Role::Merged),
            Line::muted(words),
            None,
        ));
    }
    for editor in &file.editors {
        let label = Remark::label("", "", Role::Muted);
        remarks.push(Remark::labelled(label, Line::plain(&editor.label), Some(editor.at)));
    }
    remarks
}
