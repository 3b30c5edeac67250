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
use memchr::memmem;

use super::render::TemplateStyle;
use super::vault;
use crate::fleet::references::{Collector, holds};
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
    let reaches_variables = |start: usize| {
        let (before, rest) = bytes.split_at(start);
        let Some(after) = rest.strip_prefix(b"vars") else {
            return rest.starts_with(b"varnames") || before.ends_with(b"merge_");
        };
        let is_alone = !before.last().is_some_and(is_of_word)
            && !after.first().is_some_and(|next| is_of_word(next) || b":/".contains(next));
        is_alone || before.ends_with(b"host") || before.ends_with(b"with_")
    };
    memmem::find_iter(bytes, "var").any(reaches_variables)
        || (holds(bytes, "{{")
            && ["when:", "that:", "until:", "var:", "var="].iter().any(|keyword| {
                let mut places = memmem::find_iter(bytes, keyword);
                places.any(|start| has_tag_in_condition(&bytes[start..]))
            }))
}

/// Whether the condition at the start has a template, which may print a name or a part of one. It
/// ends before the next line that has a key.
fn has_tag_in_condition(bytes: &[u8]) -> bool {
    const MAX_LINES: usize = 32;
    let has = |line: &[u8], pair: &[u8; 2]| line.windows(2).any(|window| window == pair);
    let lines = bytes.split(|byte| *byte == b'\n').take(MAX_LINES).enumerate();
    let mut own = lines.take_while(|(index, line)| *index == 0 || !has(line, b": "));
    own.any(|(_, line)| has(line, b"{{"))
}
