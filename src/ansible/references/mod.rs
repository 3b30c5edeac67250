//! Where one of Ansible's files uses and defines variables. Nothing here knows a project: the
//! caller says what sort of file it is.

mod expressions;
mod ini;
mod inventory;
mod tasks;

use expressions::Expressions;
pub use expressions::needed_path;
pub use ini::ini_inventory;
pub use inventory::is_yaml_inventory;

use super::render::TemplateStyle;
use super::vault;
use crate::fleet::references::Collector;
use crate::jinja::Layout;
use crate::source::outline::{Node, Shape};

/// Reads a file that is rendered. A header can change the `layout`.
pub fn template(out: &mut Collector, layout: &Layout) {
    if is_encrypted(out) {
        return;
    }
    let text = out.text;
    let mut style = TemplateStyle { layout: layout.clone(), ..TemplateStyle::default() };
    let body = style.read_header(text, out.source.line(1), false).unwrap_or(text);
    let start = text.len() - body.len();
    let first_line = style.layout.skipped_lines + 1;
    out.moving(
        |position| Some(start + position),
        None,
        |out| Expressions::default().template(out, body, &style.layout, Some(first_line)),
    );
}

/// Reads a file of variables.
pub fn variables(out: &mut Collector) {
    if let Some(document) = document(out) {
        Expressions::default().data(out, &document);
    }
}

/// Reads a playbook, a list of tasks, a role's `meta`, or an inventory in YAML. Any other YAML has
/// nothing.
pub fn code(out: &mut Collector) {
    let Some(document) = document(out) else { return };
    if matches!(document.shape, Shape::List(_)) {
        tasks::list(out, &document);
        // A list elsewhere may be meant for another program, with templates of its own kind.
        let name = out.source.name();
        let is_play = |item: &Node| item.get("hosts").is_some();
        if !name.split('/').any(|it| matches!(it, "tasks" | "handlers"))
            && !document.items().iter().any(is_play)
        {
            out.found.faults.clear();
        }
    } else if is_yaml_inventory(&document) {
        inventory::read(out, &document);
    } else {
        tasks::meta(out, &document);
    }
}

fn document(out: &mut Collector) -> Option<Node> {
    if is_encrypted(out) { None } else { Node::parse(out.text.as_bytes()) }
}

/// Notes, and returns, whether the file is encrypted as a whole.
fn is_encrypted(out: &mut Collector) -> bool {
    out.found.is_encrypted = vault::is_encrypted(out.text.as_bytes());
    out.found.is_locked = out.found.is_encrypted;
    out.found.is_encrypted
}

/// Whether code with these bytes could reach a variable without spelling its name.
pub fn may_compute_a_name(bytes: &[u8]) -> bool {
    let is_of_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    memchr::memmem::find_iter(bytes, "var").any(|start| {
        let (before, rest) = bytes.split_at(start);
        let Some(after) = rest.strip_prefix(b"vars") else {
            return rest.starts_with(b"varnames") || before.ends_with(b"merge_");
        };
        let is_alone = !before.last().is_some_and(is_of_word)
            && !after.first().is_some_and(|next| is_of_word(next) || b":/".contains(next));
        is_alone || before.ends_with(b"host") || before.ends_with(b"with_")
    }) || memchr::memmem::find_iter(bytes, "{{").any(|start| continues_a_name(bytes, start))
}

/// Whether the `{{` at this offset may print a name, or a part of one, into a bare expression. That
/// is so on the line of a condition, and on those that follow it.
fn continues_a_name(bytes: &[u8], start: usize) -> bool {
    const LINES_BACK: usize = 8;
    for line in bytes[..start].rsplit(|byte| *byte == b'\n').take(LINES_BACK) {
        if ["when:", "that:", "until:", "var:", "var="].iter().any(|key| holds(line, key)) {
            return true;
        }
        if holds(line, ": ") {
            break;
        }
    }
    false
}

fn holds(line: &[u8], word: &str) -> bool {
    line.windows(word.len()).any(|window| window == word.as_bytes())
}
