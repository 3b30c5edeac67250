//! INI inventories, which are no INI files: host lines are shell words, and values Python literals.

use std::borrow::Cow;

use indexmap::IndexMap;
use smallvec::SmallVec;

use super::literal;
use crate::ansible::inventory::{GroupId, Inventory, address};
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::Cx;
use crate::value::{Key, Origin, Source, Text, Value};

/// Besides `\n`, Python ends a line at these.
const OTHER_LINE_ENDS: [char; 9] = ['\r', '\x0b', '\x0c', '\x1c', '\x1d', '\x1e', '\u{85}', '\u{2028}', '\u{2029}'];
const BYTE_ORDER_MARK: &str = "this file starts with a byte-order mark, which Ansible takes as part of the first name";

/// Messages do not quote a line, since it may hold a password.
pub fn read(bytes: &[u8], source: Source, inventory: &mut Inventory, cx: &mut Cx) -> Result<()> {
    let text = super::lenient_text(bytes, source, cx)?;
    let marked = text.starts_with('\u{feff}').then(|| Diagnostic::at(source.line(1), BYTE_ORDER_MARK));
    let marked = marked.map(|marked| marked.with_help("save it as UTF-8 without the mark"));
    let mut reader = Reader {
        inventory,
        group: GroupId::UNGROUPED,
        section: Section::Hosts,
        awaited: IndexMap::new(),
        key: Key::Null,
    };
    // A loop over bytes that has no early end can take many at a step.
    let is_plain = text.bytes().fold(true, |is_plain, byte| is_plain & matches!(byte, b' '..=b'~' | b'\n'));
    for (line, number) in text.split('\n').zip(1..) {
        let origin = source.line(number);
        let read = match is_plain || line.bytes().all(|byte| (b' '..=b'~').contains(&byte)) {
            true => reader.line(line.trim_ascii(), origin),
            false => line.split(OTHER_LINE_ENDS).try_for_each(|line| reader.line(line.trim(), origin)),
        };
        read.map_err(|error| marked.clone().filter(|_| number == 1).unwrap_or(error.or_at(origin)))?;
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
    /// The last variable's name, which line after line tends to repeat.
    key: Key,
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
    fn line(&mut self, line: &str, origin: Origin) -> Result<()> {
        if line.is_empty() || line.starts_with(['#', ';']) {
            return Ok(());
        }
        if let Some((name, kind)) = header(line) {
            return self.enter(name, kind, origin);
        }
        if line.starts_with('[') && line.ends_with(']') {
            return Err(Diagnostic::new(
                "a section is written [group], [group:vars] or [group:children], without spaces",
            ));
        }
        match self.section {
            Section::Hosts => self.hosts(line, origin),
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

    fn hosts(&mut self, line: &str, origin: Origin) -> Result<()> {
        let words = words(line)?;
        let Some((pattern, assignments)) = words.split_first() else { return Ok(()) };
        let (names, port) = address::expand(pattern).map_err(Diagnostic::new)?;
        if pattern.ends_with(':') || pattern == "---" {
            return Err(Diagnostic::new("this looks like YAML, but the file is read as an INI inventory"));
        }
        let mut variables: SmallVec<[(Key, Value); 2]> = SmallVec::new();
        for (word, position) in assignments.iter().zip(2..) {
            let Some((key, text)) = word.split_once('=') else {
                let error = Diagnostic::new(format!("word {position} of this host line is not key=value"));
                return Err(error.with_help("quote a value that has spaces, and put none around ="));
            };
            if self.key.as_str() != Some(key) {
                self.key = key.into();
            }
            variables.retain(|(earlier, _)| *earlier != self.key);
            variables.push((self.key.clone(), literal::value(text, origin)?));
        }
        for name in names {
            let node = self.inventory.add_host(&name, port, origin)?;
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

fn is_comment(rest: &str) -> bool {
    rest.trim_start().chars().next().is_none_or(|first| first == '#')
}

/// As Python's `shlex` splits, for which a `#` starts a comment even inside a word.
fn words(line: &str) -> Result<SmallVec<[Cow<'_, str>; 4]>> {
    if !line.bytes().fold(false, |is_special, byte| is_special | matches!(byte, b'"' | b'\'' | b'\\' | b'#')) {
        return Ok(line.split_ascii_whitespace().map(Cow::Borrowed).collect());
    }
    let (mut words, mut word, mut quote) = (SmallVec::new(), None::<String>, None);
    let mut letters = line.chars();
    while let Some(letter) = letters.next() {
        match (letter, quote) {
            ('#', None) => break,
            (' ' | '\t', None) => words.extend(word.take().map(Cow::Owned)),
            ('"' | '\'', None) => {
                word.get_or_insert_default();
                quote = Some(letter);
            }
            _ if quote == Some(letter) => quote = None,
            ('\\', None | Some('"')) => {
                let escaped =
                    letters.next().ok_or_else(|| Diagnostic::new("a host line cannot be continued with \\"))?;
                let is_kept = quote.is_some() && !matches!(escaped, '"' | '\\');
                word.get_or_insert_default().extend(is_kept.then_some('\\').into_iter().chain([escaped]));
            }
            _ => word.get_or_insert_default().push(letter),
        }
    }
    words.extend(word.map(Cow::Owned));
    quote.map_or(Ok(words), |quote| Err(Diagnostic::new(format!("the quote {quote} is not closed"))))
}
