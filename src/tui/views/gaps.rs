//! The rows at the end of a node's steps or files, which say what cannot be known.

use super::{Item, ViewInputs};
use crate::fleet::Cx;
use crate::format::write::text::counted;
use crate::tui::look::{Line, Role, values};
use crate::tui::work::why::Subject;

/// One folded row for all the gaps of the question, with each gap under it.
pub fn items(inputs: &ViewInputs, cx: &Cx) -> Vec<Item> {
    let mut items = Vec::new();
    for gap in cx.gaps.iter().filter(|gap| !inputs.loaded.opened.expects(gap)) {
        items.push(Item {
            id: gap.to_string(),
            depth: 1,
            cells: vec![values::diagnostic(gap)],
            subject: Subject::diagnostic("What is not known", gap),
            origin: gap.origin,
            ..Item::default()
        });
    }
    if let Some(first) = items.first() {
        let words = format!("? {} that cannot be known here", counted(items.len(), "part"));
        let head = Item {
            id: "gaps".to_owned(),
            cells: vec![Line::of(words, Role::Warning)],
            subject: first.subject.clone(),
            ..Item::default()
        };
        items.insert(0, head);
    }
    items
}
