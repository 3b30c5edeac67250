//! INI inventories, which are no INI files: host lines are shell words, and values Python literals.

use indexmap::IndexMap;

use super::host_line::{AsHosts, HostLine};
use super::literal;
use crate::ansible::inventory::{GroupId, Inventory, address};
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::Cx;
use crate::parallel::{self, ParallelIterator};
use crate::value::{Origin, Source, Text};

/// Besides `\n`, Python ends a line at these.
const OTHER_LINE_ENDS: [char; 9] = ['\r', '\x0b', '\x0c', '\x1c', '\x1d', '\x1e', '\u{85}', '\u{2028}', '\u{2029}'];
const BYTE_ORDER_MARK: &str = "this file starts with a byte-order mark, which Ansible takes as part of the first name";

/// Lines that are read side by side, and those that one thread takes at a time.
const BATCH: usize = 4096;
const TASK: usize = 512;

/// Messages do not quote a line, since it may hold a password.
pub fn read(bytes: &[u8], source: Source, inventory: &mut Inventory, cx: &mut Cx) -> Result<()> {
    let text = super::lenient_text(bytes, source, cx)?;
    let marked = text.starts_with('\u{feff}').then(|| Diagnostic::at(source.line(1), BYTE_ORDER_MARK));
    let marked = marked.map(|marked| marked.with_help("save it as UTF-8 without the mark"));
    let mut reader = Reader { inventory, group: GroupId::UNGROUPED, section: Section::Hosts, awaited: IndexMap::new() };
    let mut lines = text.split('\n').zip(1..).flat_map(|(line, number)| {
        // A loop over bytes that has no early end can take many at a step.
        let is_plain = line.bytes().fold(true, |is_plain, byte| is_plain & matches!(byte, b' '..=b'~'));
        let others = (!is_plain).then(|| line.split(OTHER_LINE_ENDS).map(str::trim)).into_iter().flatten();
        is_plain.then(|| line.trim_ascii()).into_iter().chain(others).map(move |line| (line, source.line(number)))
    });
    loop {
        let batch: Vec<_> = lines.by_ref().filter(|(line, _)| !is_blank(line)).take(BATCH).collect();
        if batch.is_empty() {
            break;
        }
        let known = &reader.inventory.nodes;
        let as_hosts: Vec<_> = parallel::chunks(&batch, TASK).map(|lines| HostLine::read_all(lines, known)).collect();
        for ((line, origin), as_hosts) in batch.into_iter().zip(as_hosts.into_iter().flatten()) {
            let read = reader.line(line, origin, as_hosts);
            read.map_err(|error| marked.clone().filter(|_| origin.line == 1).unwrap_or(error.or_at(origin)))?;
        }
    }
    cx.warnings.extend(marked);
    reader.finish()
}

struct Reader<'a> {
    inventory: &'a mut Inventory,
    group: GroupId,
    section: Section,
    /// Groups that were used before their own section, which has to come in this file.
    awaited: IndexMap<Text, Awaited>,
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

impl Reader<'_> {
    fn line(&mut self, line: &str, origin: Origin, as_hosts: AsHosts) -> Result<()> {
        if let Some((name, kind)) = header(line) {
            return self.enter(name, kind, origin);
        }
        if line.starts_with('[') && line.ends_with(']') {
            return Err(Diagnostic::new(
                "a section is written [group], [group:vars] or [group:children], without spaces",
            ));
        }
        match self.section {
            Section::Hosts => as_hosts.map_err(|error| *error)?.map_or(Ok(()), |hosts| self.hosts(hosts, origin)),
            Section::Children => self.child(line, origin),
            Section::Vars => {
                let (key, text) = line.split_once('=').ok_or_else(|| Diagnostic::new("expected key=value"))?;
                self.inventory.set_group_variable(self.group, &key.trim().into(), &literal::value(text.trim(), origin)?)
            }
        }
    }

    fn enter(&mut self, name: &str, kind: &str, origin: Origin) -> Result<()> {
        self.section = match kind {
            "hosts" => Section::Hosts,
            "children" => Section::Children,
            "vars" => Section::Vars,
            _ => {
                let error = Diagnostic::new(format!("a section's kind is vars or children, not {kind}"));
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
        let mut parents = self.awaited.swap_remove(&name).into_iter().flat_map(|awaited| awaited.parents);
        parents.try_for_each(|(parent, at)| self.inventory.add_child(parent, self.group, at))
    }

    fn hosts(&mut self, HostLine { pattern, namesake, variables }: HostLine, origin: Origin) -> Result<()> {
        let (names, port) = address::expand(&pattern).map_err(Diagnostic::new)?;
        if pattern.ends_with(':') || pattern == "---" {
            return Err(Diagnostic::new("this looks like YAML, but the file is read as an INI inventory"));
        }
        let variables = variables.map_err(|error| *error)?;
        for name in names {
            let known = namesake.filter(|_| name == pattern);
            let node = known.map_or_else(|| self.inventory.add_host(&name, port, origin), Ok)?;
            self.inventory.add_member(self.group, node);
            variables.iter().try_for_each(|(key, value)| self.inventory.set_host_variable(node, key, value))?;
        }
        Ok(())
    }

    fn child(&mut self, line: &str, origin: Origin) -> Result<()> {
        let (name, rest) = split_name(line);
        let name = if is_comment(rest) { Some(name) } else { name.rsplit_once('#').map(|(name, _)| name) };
        let name = name.filter(|name| !name.is_empty()).ok_or_else(|| Diagnostic::new("expected one group's name"))?;
        if let Some(child) = self.inventory.group_id(name) {
            return self.inventory.add_child(self.group, child, origin);
        }
        let awaited = self.awaited.entry(name.into()).or_insert(Awaited { at: origin, parents: Vec::new() });
        awaited.parents.push((self.group, origin));
        Ok(())
    }

    fn finish(self) -> Result<()> {
        let Some((name, awaited)) = self.awaited.iter().min_by_key(|(_, awaited)| awaited.at.line) else {
            return Ok(());
        };
        let section = match awaited.parents.first() {
            Some((parent, _)) => format!("{}:children", self.inventory.group(*parent).name),
            None => format!("{name}:vars"),
        };
        let error = Diagnostic::at(awaited.at, format!("[{section}] names the group {name}, which is never declared"));
        let groups = self.inventory.groups().map(|(_, group)| group.name.as_str());
        Err(error.with_help(format!("an empty [{name}] section declares it")).suggesting(name, groups))
    }
}

/// The group and the kind of a section's header.
pub fn header(line: &str) -> Option<(&str, &str)> {
    let (name, rest) = split_name(line.strip_prefix('[')?);
    let (kind, rest) = rest.split_once(']')?;
    let is_word =
        |kind: &&str| !kind.is_empty() && kind.chars().all(|letter| letter.is_alphanumeric() || letter == '_');
    let kind = if kind.is_empty() { "hosts" } else { kind.strip_prefix(':').filter(is_word)? };
    (!name.is_empty() && is_comment(rest)).then_some((name, kind))
}

fn split_name(text: &str) -> (&str, &str) {
    text.split_at(text.find(|letter: char| matches!(letter, ':' | ']') || letter.is_whitespace()).unwrap_or(text.len()))
}

fn is_blank(line: &str) -> bool {
    line.is_empty() || line.starts_with(['#', ';'])
}

fn is_comment(rest: &str) -> bool {
    rest.trim_start().chars().next().is_none_or(|first| first == '#')
}
