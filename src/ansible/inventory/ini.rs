//! INI inventories, which are no INI files: host lines are shell words, and values Python literals.

use indexmap::IndexMap;

use super::host_line::{HostLineParser, Line};
use super::{GroupId, InventoryBuilder, address};
use crate::ansible::files::lenient_text;
use crate::ansible::literal;
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::Cx;
use crate::format::scan::Stops;
use crate::value::{Origin, Source, Text};

/// Python ends a line at each of these.
const LINE_ENDS: [char; 10] =
    ['\n', '\r', '\x0b', '\x0c', '\x1c', '\x1d', '\x1e', '\u{85}', '\u{2028}', '\u{2029}'];
const MAY_END_A_LINE: Stops<0> = Stops { bytes: [], with_high: true };
const BYTE_ORDER_MARK: &str =
    "this file starts with a byte-order mark, which Ansible takes as part of the first name";

/// How many lines have their hosts looked up together.
const LINES_PER_BATCH: usize = 64;

/// Adds the hosts and groups of an INI inventory. Errors do not quote a line, since it may hold a
/// password.
pub fn read(
    bytes: &[u8],
    source: Source,
    inventory: &mut InventoryBuilder,
    cx: &mut Cx,
) -> Result<()> {
    let text = lenient_text(bytes, source, cx)?;
    let byte_order_mark = text.starts_with('\u{feff}').then(|| {
        Diagnostic::at(source.line(1), BYTE_ORDER_MARK)
            .with_help("save it as UTF-8 without the mark")
    });
    let mut parser = IniParser {
        inventory,
        group: GroupId::UNGROUPED,
        section: Section::Hosts,
        undeclared: IndexMap::new(),
        host_line: HostLineParser::default(),
    };
    let mut lines = lines(&text, source).filter(|(line, _)| !is_blank(line)).peekable();
    let mut batch = Vec::with_capacity(LINES_PER_BATCH);
    while lines.peek().is_some() {
        batch.extend(
            lines.by_ref().take(LINES_PER_BATCH).map(|(line, origin)| Line::new(line, origin)),
        );
        // The hosts are looked up in a loop of their own, so that their cache misses overlap.
        for line in &mut batch {
            line.known_host = parser.inventory.nodes().id(line.start);
        }
        for line in batch.drain(..) {
            if let Err(error) = parser.line(&line) {
                // The mark cannot be seen, so it is the likelier cause of an error on its line.
                let mark = byte_order_mark.filter(|_| line.origin.line == 1);
                return Err(mark.unwrap_or(error.or_at(line.origin)));
            }
        }
    }
    cx.warnings.extend(byte_order_mark);
    parser.finish()
}

/// Returns each line, trimmed. Only `\n` counts towards its number, as in an editor.
fn lines(text: &str, source: Source) -> impl Iterator<Item = (&str, Origin)> {
    let mut rest = text;
    let mut number = 1;
    std::iter::from_fn(move || {
        if rest.is_empty() {
            return None;
        }
        let start = MAY_END_A_LINE.until(rest);
        let end = rest[start..].find(LINE_ENDS).map_or(rest.len(), |at| start + at);
        let line = &rest[..end];
        let origin = source.line(number);
        let mut after = rest[end..].chars();
        if after.next() == Some('\n') {
            number += 1;
        }
        rest = after.as_str();
        Some((line.trim(), origin))
    })
}

struct IniParser<'a> {
    inventory: &'a mut InventoryBuilder,
    group: GroupId,
    section: Section,
    /// The groups that were used before their own section, which has to come in this file.
    undeclared: IndexMap<Text, Undeclared>,
    host_line: HostLineParser<'a>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Section {
    Hosts,
    Children,
    Vars,
}

struct Undeclared {
    at: Origin,
    /// The `:children` sections that name the group. There are none if only a `:vars` section does.
    parents: Vec<(GroupId, Origin)>,
}

impl<'a> IniParser<'a> {
    fn line(&mut self, whole: &Line<'a>) -> Result<()> {
        let &Line { text: line, origin, .. } = whole;
        if let Some((name, kind)) = header(line) {
            return self.enter(name, kind, origin);
        }
        if line.starts_with('[') && line.ends_with(']') {
            return Err(Diagnostic::new(
                "a section is written [group], [group:vars] or [group:children], without spaces",
            ));
        }
        match self.section {
            Section::Hosts => self.hosts(whole),
            Section::Children => self.child(line, origin),
            Section::Vars => {
                let (key, text) =
                    line.split_once('=').ok_or_else(|| Diagnostic::new("expected key=value"))?;
                self.inventory.set_group_variable(
                    self.group,
                    &key.trim().into(),
                    &literal::value(text.trim(), origin)?,
                )
            }
        }
    }

    fn enter(&mut self, name: &str, kind: &str, origin: Origin) -> Result<()> {
        self.section = match kind {
            "hosts" => Section::Hosts,
            "children" => Section::Children,
            "vars" => Section::Vars,
            _ => {
                let error =
                    Diagnostic::new(format!("a section's kind is vars or children, not {kind}"));
                return Err(error.suggesting(kind, ["vars", "children", "hosts"]));
            }
        };
        let name = self.inventory.group_name(name);
        if self.section == Section::Vars && self.inventory.group_id(&name).is_none() {
            self.undeclared
                .entry(name.clone())
                .or_insert(Undeclared { at: origin, parents: Vec::new() });
        }
        self.group = self.inventory.add_group(&name);
        if self.section == Section::Vars {
            return Ok(());
        }
        if let Some(undeclared) = self.undeclared.swap_remove(&name) {
            for (parent, at) in undeclared.parents {
                self.inventory.add_child(parent, self.group, at)?;
            }
        }
        Ok(())
    }

    fn hosts(&mut self, line: &Line<'a>) -> Result<()> {
        let origin = line.origin;
        let Some(pattern) = self.host_line.split(line)? else { return Ok(()) };
        let (names, port) = address::expand(&pattern)?;
        if pattern.ends_with(':') || pattern == "---" {
            return Err(Diagnostic::new(
                "this looks like YAML, but the file is read as an INI inventory",
            ));
        }
        let variables = self.host_line.variables(origin)?;
        for name in &names {
            let node = match line.known_host {
                Some(node) if name == line.start => node,
                _ => self.inventory.add_host(name, port, origin)?,
            };
            self.inventory.add_member(self.group, node);
            for (key, value) in variables {
                self.inventory.set_host_variable(node, key, value)?;
            }
        }
        Ok(())
    }

    fn child(&mut self, line: &str, origin: Origin) -> Result<()> {
        let (name, rest) = split_name(line);
        let name =
            if is_comment(rest) { Some(name) } else { name.rsplit_once('#').map(|(name, _)| name) };
        let name = name
            .filter(|name| !name.is_empty())
            .ok_or_else(|| Diagnostic::new("expected one group's name"))?;
        if let Some(child) = self.inventory.group_id(name) {
            return self.inventory.add_child(self.group, child, origin);
        }
        let undeclared = self
            .undeclared
            .entry(name.into())
            .or_insert(Undeclared { at: origin, parents: Vec::new() });
        undeclared.parents.push((self.group, origin));
        Ok(())
    }

    /// Fails at the first use of a group that was never declared.
    fn finish(self) -> Result<()> {
        let Some((name, undeclared)) =
            self.undeclared.iter().min_by_key(|(_, undeclared)| undeclared.at.line)
        else {
            return Ok(());
        };
        let section = match undeclared.parents.first() {
            Some((parent, _)) => format!("{}:children", self.inventory.group(*parent).name),
            None => format!("{name}:vars"),
        };
        let error = Diagnostic::at(
            undeclared.at,
            format!("[{section}] names the group {name}, which is never declared"),
        );
        let groups = self.inventory.groups().map(|(_, group)| group.name.as_str());
        Err(error
            .with_help(format!("an empty [{name}] section declares it"))
            .suggesting(name, groups))
    }
}

/// Returns the group and the kind (`hosts`, `vars` or any other word) of a section's header.
pub fn header(line: &str) -> Option<(&str, &str)> {
    let (name, rest) = split_name(line.strip_prefix('[')?);
    let (kind, rest) = rest.split_once(']')?;
    let is_word = |kind: &&str| {
        !kind.is_empty() && kind.chars().all(|letter| letter.is_alphanumeric() || letter == '_')
    };
    let kind = if kind.is_empty() { "hosts" } else { kind.strip_prefix(':').filter(is_word)? };
    (!name.is_empty() && is_comment(rest)).then_some((name, kind))
}

fn split_name(text: &str) -> (&str, &str) {
    let end = text.find(|letter: char| matches!(letter, ':' | ']') || letter.is_whitespace());
    text.split_at(end.unwrap_or(text.len()))
}

fn is_blank(line: &str) -> bool {
    line.is_empty() || line.starts_with(['#', ';'])
}

fn is_comment(rest: &str) -> bool {
    rest.trim_start().chars().next().is_none_or(|first| first == '#')
}
