//! The text that one `template` or `copy` task writes.

use std::sync::Arc;

use super::arguments::Arguments;
use super::plan::{Effect, Write};
use crate::ansible::render::{FileText, TemplateCall, TemplateStyle};
use crate::ansible::walk::{HostTask, TaskView};
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::Cx;
use crate::value::Source;
use crate::value::traced_text::{Detail, TracedText};

/// The options of `template` that say how its text is read.
const TEXT_OPTIONS: [&str; 7] = [
    "block_start_string",
    "block_end_string",
    "variable_start_string",
    "variable_end_string",
    "comment_start_string",
    "comment_end_string",
    "newline_sequence",
];
const SWITCHES: [&str; 2] = ["trim_blocks", "lstrip_blocks"];

pub struct Written {
    pub template: Option<Source>,
    pub content: Result<Arc<TracedText>>,
}

pub fn written_by(task: HostTask, write: &Write, detail: Detail, cx: &mut Cx) -> Written {
    let view = task.run_at(write.item);
    let mut arguments = Arguments::new(&view);
    let mut template = None;
    let mut make = || {
        if detail == Detail::Sources {
            trace_item(task, &mut arguments)?;
        }
        match write.effect {
            Effect::Template(_) => template_text(&mut arguments, detail, &mut template),
            _ => content_text(&mut arguments, detail),
        }
    };
    let content = make().and_then(|FileText { content, gaps }| {
        cx.gaps.extend(gaps);
        content
    });
    Written { template, content: content.map_err(|error| error.or_at(task.task().at)) }
}

/// Renders the template of a task, and returns why that fails, if it does.
pub fn template_failure(view: &TaskView) -> Option<Diagnostic> {
    let text = template_text(&mut Arguments::new(view), Detail::Text, &mut None);
    text.and_then(|text| text.content).err()
}

/// Lets the item of a loop stand for the keys that it was taken from.
fn trace_item(task: HostTask, arguments: &mut Arguments) -> Result<()> {
    let Some(repetition) = &task.task().repetition else { return Ok(()) };
    let before_loop = task.view();
    let items = before_loop.scope()?.traced_items(repetition.lookup.as_deref(), &repetition.terms);
    arguments.scope()?.choose_traced_item(&items);
    Ok(())
}

/// `source` is told the template as soon as that is found.
fn template_text(
    arguments: &mut Arguments,
    detail: Detail,
    source: &mut Option<Source>,
) -> Result<FileText> {
    let at = arguments.view.task().at;
    let has_options = arguments.may_have(|name| {
        TEXT_OPTIONS.contains(&name)
            || SWITCHES.contains(&name)
            || ["state", "output_encoding"].contains(&name)
    });
    if has_options && arguments.value("state")?.is_some() {
        return Err(Diagnostic::at(at, "the module template takes no state"));
    }
    let src = arguments.required("src")?;
    let dest = arguments.required("dest")?;
    let style = if has_options { Some(Box::new(style_of(arguments)?)) } else { None };
    let call = TemplateCall { src: &src, dest: &dest, style, at };
    let scope = arguments.scope()?;
    let prepared = scope.prepare_template(&call)?;
    *source = Some(prepared.source);
    let text = scope.template_text(&prepared, &call, detail);
    if has_options {
        require_utf8(arguments, &text)?;
    }
    Ok(text)
}

/// Fails unless the bytes of the text in the task's `output_encoding` are those of UTF-8.
fn require_utf8(arguments: &mut Arguments, text: &FileText) -> Result<()> {
    let encoding = arguments.text("output_encoding")?.unwrap_or_default().to_lowercase();
    let is_ascii = text.content.as_ref().map_or(true, |content| content.text.is_ascii());
    let extends_ascii = ["ascii", "cp12", "iso-8859", "iso8859", "latin", "windows-12"];
    match encoding.as_str() {
        "" | "utf-8" | "utf8" | "utf_8" => Ok(()),
        _ if is_ascii && extends_ascii.iter().any(|start| encoding.starts_with(start)) => Ok(()),
        _ => Err(Diagnostic::new(format!("text in {encoding} is not supported")).cannot_know()),
    }
}

fn style_of(arguments: &mut Arguments) -> Result<TemplateStyle> {
    let mut style = TemplateStyle::of(arguments.scope()?.syntax());
    for name in TEXT_OPTIONS {
        if let (Some(given), Some(setting)) = (arguments.text(name)?, style.text_setting(name)) {
            *setting = given;
        }
    }
    for name in SWITCHES {
        if let (Some(given), Some(setting)) = (arguments.switch(name)?, style.switch(name)) {
            *setting = given;
        }
    }
    style.layout.newline = match style.layout.newline.as_str() {
        "\n" | "\\n" => arcstr::literal!("\n"),
        "\r" | "\\r" => arcstr::literal!("\r"),
        "\r\n" | "\\r\\n" => arcstr::literal!("\r\n"),
        _ => return Err(Diagnostic::new("newline_sequence must be \\n, \\r or \\r\\n")),
    };
    Ok(style)
}

fn content_text(arguments: &mut Arguments, detail: Detail) -> Result<FileText> {
    let value = arguments.value("content")?;
    let value = value.ok_or_else(|| Diagnostic::new("the task has neither src nor content"))?;
    if arguments.text("dest")?.is_some_and(|dest| dest.ends_with('/')) {
        return Err(Diagnostic::new("with content, dest cannot be a directory"));
    }
    let written = arguments.written("content").unwrap_or(&value);
    Ok(arguments.scope()?.content_text(&value, written, detail))
}
