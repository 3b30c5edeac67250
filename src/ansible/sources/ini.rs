//! INI inventories, which are no INI files: host lines are shell words, and values Python literals.

use indexmap::IndexMap;

use super::host_line::{HostLine, Line};
use super::literal;
use crate::ansible::inventory::{GroupId, Inventory, address};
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

const LINES_PER_BATCH: usize = 64;

/// Messages do not quote a line, since it may hold a password.
pub fn read(bytes: &[u8], source: Source, inventory: &mut Inventory, cx: &mut Cx) -> Result<()> {
    let text = super::lenient_text(bytes, source, cx)?;
    let marked =
        text.starts_with('\u{feff}').then(|| Diagnostic::at(source.line(1), BYTE_ORDER_MARK));
    let marked = marked.map(|marked| marked.with_help("save it as UTF-8 without the mark"));
    let (awaited, host_line) = Default::default();
    let mut reader = Reader {
        inventory,
        group: GroupId::UNGROUPED,
        section: Section::Hosts,
        awaited,
        host_line,
    };
    let mut lines = lines(&text, source).filter(|(line, _)| !is_blank(line)).peekable();
    let mut batch = Vec::with_capacity(LINES_PER_BATCH);
    while lines.peek().is_some() {
        batch.extend(
            lines.by_ref().take(LINES_PER_BATCH).map(|(line, origin)| Line::new(line, origin)),
        );
        // In a loop of their own, the lookups wait for memory side by side.
        batch.iter_mut().for_each(|line| line.namesake = reader.inventory.nodes.id(line.start));
        for line in batch.drain(..) {
            let (read, origin) = (reader.line(&line), line.origin);
            read.map_err(|error| {
                marked.clone().filter(|_| origin.line == 1).unwrap_or(error.or_at(origin))
            })?;
        }
    }
    cx.warnings.extend(marked);
    reader.finish()
}

/// Each line, trimmed. Only `\n` counts towards its number, as in an editor.
fn lines(text: &str, source: Source) -> impl Iterator<Item = (&str, Origin)> {
    let (mut rest, mut number) = (text, 1);
    std::iter::from_fn(move || {
        if rest.is_empty() {
            return None;
        }
        let start = MAY_END_A_LINE.until(rest);
        let end = rest[start..].find(LINE_ENDS).map_or(rest.len(), |at| start + at);
        let (line, origin, mut after) = (&rest[..end], source.line(number), rest[end..].chars());
        number += u32::from(after.next() == Some('\n'));
        rest = after.as_str();
        Some((line.trim(), origin))
    })
}

struct Reader<'a> {
    inventory: &'a mut Inventory,
    group: GroupId,
    section: Section,
    /// Groups that were used before their own section, which has to come in this file.
    awaited: IndexMap<Text, Awaited>,
    host_line: HostLine<'a>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Section {
    Hosts,
    Children,
    Vars,
}

struct Awaited {
    at: Origin,
    /// Empty if it is a `:vars` section that waits.
    parents: Vec<(GroupId, Origin)>,
}

impl<'a> Reader<'a> {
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
            self.awaited.entry(name.clone()).or_insert(Awaited { at: origin, parents: Vec::new() });
        }
        self.group = self.inventory.add_group(&name);
        if self.section == Section::Vars {
            return Ok(());
        }
        let mut parents =
            self.awaited.swap_remove(&name).into_iter().flat_map(|awaited| awaited.parents);
        parents.try_for_each(|(parent, at)| self.inventory.add_child(parent, self.group, at))
    }

    fn hosts(&mut self, line: &Line<'a>) -> Result<()> {
        let (Some(pattern), origin) = (self.host_line.split(line)?, line.origin) else {
            return Ok(());
        };
        let (names, port) = address::expand(&pattern)?;
        if pattern.ends_with(':') || pattern == "---" {
            return Err(Diagnostic::new(
                "this looks like YAML, but the file is read as an INI inventory",
            ));
        }
        let variables = self.host_line.variables(origin)?;
        for name in &names {
            let known = line.namesake.filter(|_| name == line.start);
            let node = known.map_or_else(|| self.inventory.add_host(name, port, origin), Ok)?;
            self.inventory.add_member(self.group, node);
            variables
                .iter()
                .try_for_each(|(key, value)| self.inventory.set_host_variable(node, key, value))?;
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
        let awaited =
            self.awaited.entry(name.into()).or_insert(Awaited { at: origin, parents: Vec::new() });
        awaited.parents.push((self.group, origin));
        Ok(())
    }

    fn finish(self) -> Result<()> {
        let Some((name, awaited)) = self.awaited.iter().min_by_key(|(_, awaited)| awaited.at.line)
        else {
            return Ok(());
        };
        let section = match awaited.parents.first() {
            Some((parent, _)) => format!("{}:children", self.inventory.group(*parent).name),
            None => format!("{name}:vars"),
        };
        let error = Diagnostic::at(
            awaited.at,
            format!("[{section}] names the group {name}, which is never declared"),
        );
        let groups = self.inventory.groups().map(|(_, group)| group.name.as_str());
        Err(error
            .with_help(format!("an empty [{name}] section declares it"))
            .suggesting(name, groups))
    }
}

/// The group and the kind of a section's header.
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
    text.split_at(
        text.find(|letter: char| matches!(letter, ':' | ']') || letter.is_whitespace())
            .unwrap_or(text.len()),
    )
}

fn is_blank(line: &str) -> bool {
    line.is_empty() || line.starts_with(['#', ';'])
}

fn is_comment(rest: &str) -> bool {
    rest.trim_start().chars().next().is_none_or(|first| first == '#')
}
