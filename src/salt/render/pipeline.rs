//! Which renderers a file goes through, and how Jinja is set for it (`salt.template`).

use std::borrow::Cow;

use super::Role;
use crate::diagnostic::{Diagnostic, Result};
use crate::format::json;
use crate::jinja::Syntax;
use crate::python;
use crate::salt::external;
use crate::value::{Map, Origin, Source, Value};

/// Options of Jinja's that change how a template is read, and that whowins does not follow.
const UNFOLLOWED: [&str; 8] = [
    "block_start_string",
    "block_end_string",
    "variable_start_string",
    "variable_end_string",
    "comment_start_string",
    "comment_end_string",
    "line_statement_prefix",
    "line_comment_prefix",
];
/// The values that the first six of those options have by default.
const USUAL_DELIMITERS: [&str; 6] = ["{%", "%}", "{{", "}}", "{#", "#}"];

pub const USUAL_RENDERERS: &str = "jinja|yaml";

/// The master's options that bear on rendering.
pub struct Renderers {
    default: Value,
    blacklist: Vec<Value>,
    whitelist: Vec<Value>,
    for_sls: Result<Syntax>,
    general: Result<Syntax>,
}

#[derive(Clone, Copy)]
pub struct Pipeline {
    pub has_jinja: bool,
    pub format: Format,
    /// `gpg` opens the messages in the text, before that is read as data.
    pub decrypts_text: bool,
    /// `gpg` opens the messages in the strings of the data.
    pub decrypts_data: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Yaml,
    Yamlex,
    Json,
    Python,
}

/// Which of the master's two tables of Jinja options a file is read with.
#[derive(Clone, Copy)]
pub enum JinjaOptions {
    /// `jinja_env`
    General,
    /// `jinja_sls_env`
    ForSls,
}

impl Renderers {
    pub fn new(options: &Map) -> Self {
        let list =
            |name: &str| options.get(name).and_then(Value::as_list).unwrap_or_default().to_vec();
        let syntax = |table: &str| {
            let is_on = |name: &str| options.get(name).is_some_and(python::is_true);
            let mut syntax =
                with_switches(Syntax { data_tags: true, ..Syntax::default() }, options.get(table))?;
            syntax.trim_blocks |= is_on("jinja_trim_blocks");
            syntax.lstrip_blocks |= is_on("jinja_lstrip_blocks");
            Ok(syntax)
        };
        Self {
            default: options.get("renderer").cloned().unwrap_or_else(|| USUAL_RENDERERS.into()),
            blacklist: list("renderer_blacklist"),
            whitelist: list("renderer_whitelist"),
            for_sls: syntax("jinja_sls_env"),
            general: syntax("jinja_env"),
        }
    }

    /// The renderers of a file, by its `#!` line or else by the option `renderer`.
    pub(super) fn pipeline(&self, text: &str, source: Source, role: Role) -> Result<Pipeline> {
        let (written, origin) = match shebang(text) {
            Some(line) => (line, source.line(1)),
            None if role == Role::Nested => (USUAL_RENDERERS, source.whole()),
            None => (self.default.as_str().unwrap_or_default(), self.default.origin),
        };
        // The old spelling `yaml_jinja` names the format first.
        let old_style = written.split_once('_').filter(|_| !written.contains('|'));
        let stages = old_style
            .map_or_else(|| written.split('|').collect(), |(format, engine)| vec![engine, format]);
        let is_listed =
            |list: &[Value], name: &str| list.iter().any(|listed| listed.as_str() == Some(name));
        let is_allowed = |name: &&str| {
            !is_listed(&self.blacklist, name)
                && (self.whitelist.is_empty() || is_listed(&self.whitelist, name))
        };
        let names: Vec<&str> = stages
            .iter()
            .filter_map(|stage| stage.split_whitespace().next())
            .filter(is_allowed)
            .collect();

        // Before Jinja, gpg has nothing to do in a file without messages.
        let stages = match names.as_slice() {
            ["gpg", rest @ ..]
                if rest.first() == Some(&"jinja") && !external::has_message(text) =>
            {
                rest
            }
            all => all,
        };
        let has_jinja = stages.first() == Some(&"jinja");
        let rest = stages.strip_prefix(&["jinja"]).unwrap_or(stages);
        let decrypts_text = rest.first() == Some(&"gpg");
        let rest = rest.strip_prefix(&["gpg"]).unwrap_or(rest);
        let decrypts_data = rest.last() == Some(&"gpg");
        let rest = rest.strip_suffix(&["gpg"]).unwrap_or(rest);
        let format = match rest {
            ["yaml"] => Format::Yaml,
            ["yamlex"] => Format::Yamlex,
            ["json"] => Format::Json,
            ["py"] if !has_jinja && !decrypts_text => Format::Python,
            _ => return Err(unknown_pipeline(written, &names, origin)),
        };
        Ok(Pipeline { has_jinja, format, decrypts_text, decrypts_data })
    }

    /// How Jinja reads a file: by the master's options, with those of the file's `#jinja2:` line
    /// over them.
    pub fn syntax(&self, text: &str, source: Source, options: JinjaOptions) -> Result<Syntax> {
        let syntax = match options {
            JinjaOptions::General => self.general.clone()?,
            JinjaOptions::ForSls => self.for_sls.clone()?,
        };
        let skipped = usize::from(shebang(text).is_some());
        let header = text.lines().nth(skipped).and_then(|line| line.strip_prefix("#jinja2:"));
        let switches =
            header.and_then(|header| json::parse(header, source, json::Flavor::Python).ok());
        let switches = switches.map(|switches| switches.all_at(source.line(skipped as u32 + 1)));
        with_switches(syntax, switches.as_ref())
    }
}

/// The text of a template without its `#jinja2:` line, which Salt takes out. A comment stands in
/// its place, so that the other lines keep their numbers.
pub fn without_header(text: &str, syntax: Syntax) -> Cow<'_, str> {
    let skipped = usize::from(shebang(text).is_some());
    let mut lines = text.split_inclusive('\n');
    let before: String = lines.by_ref().take(skipped).collect();
    let Some(header) = lines.next().filter(|line| line.starts_with("#jinja2:")) else {
        return text.into();
    };
    let switches = json::parse(&header["#jinja2:".len()..], Source::BUILT_IN, json::Flavor::Python);
    if !switches.is_ok_and(|switches| switches.as_map().is_some()) {
        return text.into();
    }
    let rest = &text[before.len() + header.len()..];
    // After the comment, a block no longer starts its line.
    let unindented = rest.trim_start_matches([' ', '\t']);
    let starts_block = unindented.starts_with("{%") || unindented.starts_with("{#");
    let rest = if syntax.lstrip_blocks && starts_block { unindented } else { rest };
    format!("{before}{{#\n+#}}{rest}").into()
}

/// The renderers that a file's first line names. A line such as `#!/bin/sh` names none.
fn shebang(text: &str) -> Option<&str> {
    text.strip_prefix("#!").filter(|rest| !rest.starts_with('/'))?.lines().next().map(str::trim_end)
}

fn unknown_pipeline(written: &str, names: &[&str], origin: Origin) -> Diagnostic {
    let is_known = |name: &&&str| ["jinja", "yaml", "yamlex", "json", "gpg", "py"].contains(name);
    let message = match names.iter().find(|name| !is_known(name)) {
        Some(name) => format!("the renderer {name} is not known here"),
        None => format!("the renderers {written} give no dictionary here"),
    };
    let help = "whowins runs [jinja|][gpg|]yaml, yamlex or json, or py; each may end in |gpg";
    Diagnostic::at(origin, message).with_help(help).cannot_know()
}

fn with_switches(mut syntax: Syntax, switches: Option<&Value>) -> Result<Syntax> {
    for (name, value) in
        switches.and_then(Value::as_map).into_iter().flat_map(|switches| switches.iter())
    {
        let name = name.text().to_lowercase();
        match name.as_str() {
            "trim_blocks" => syntax.trim_blocks = python::is_true(value),
            "lstrip_blocks" => syntax.lstrip_blocks = python::is_true(value),
            "keep_trailing_newline" => syntax.keep_trailing_newline = python::is_true(value),
            _ => {
                let Some(at) = UNFOLLOWED.iter().position(|option| *option == name) else {
                    continue;
                };
                if python::is_true(value) && value.as_str() != USUAL_DELIMITERS.get(at).copied() {
                    let message = format!("Jinja's option {name} is not supported");
                    return Err(Diagnostic::at(value.origin, message).cannot_know());
                }
            }
        }
    }
    Ok(syntax)
}
