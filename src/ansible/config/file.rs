//! Which `ansible.cfg` counts, and reading it as Python's `configparser` does.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use ini::{Ini, ParseOption};

use super::expand_path;
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::Options;
use crate::project::{Snapshot, utf8};
use crate::value::{Origin, Source};

#[derive(Default)]
pub struct ConfigFile {
    ini: Ini,
    pub warning: Option<Diagnostic>,
    /// Of each section's keys, which rust-ini does not keep.
    origins: HashMap<(String, String), Origin>,
}

/// The file that counts, and a warning if the project's own is passed over.
pub fn choose(
    files: &Snapshot,
    options: &Options,
) -> Result<(Option<PathBuf>, Option<Diagnostic>)> {
    let named = |text| {
        let path = files.relative(expand_path(text, options));
        if files.is_dir(&path) { path.join("ansible.cfg") } else { path }
    };
    if let Some(path) = options.one("ansible-config").map(named) {
        return files.read(&path).map(|_| (Some(path), None));
    }
    if let Some(path) =
        options.variable("ANSIBLE_CONFIG").map(named).filter(|path| files.is_file(path))
    {
        return Ok((Some(path), None));
    }
    let mut warning = None;
    if files.is_file("ansible.cfg") {
        if !files.is_world_writable() {
            return Ok((Some("ansible.cfg".into()), None));
        }
        let ignored = "Ansible ignores this file, because anyone may write to its directory";
        let ignored = Diagnostic::at(files.source("ansible.cfg").whole(), ignored);
        warning = Some(ignored.with_help("`chmod o-w .`, or --ansible-config ansible.cfg"));
    }
    let shared = ["~/.ansible.cfg", "/etc/ansible/ansible.cfg"]
        .map(|path| files.relative(expand_path(path, options)));
    Ok((shared.into_iter().find(|path| files.is_file(path)), warning))
}

impl ConfigFile {
    pub fn read(files: &Snapshot, path: &Path) -> Result<Self> {
        let (source, bytes) = (files.source(path), files.read(path)?.bytes);
        if bytes.contains(&0) {
            utf8(&bytes, source)?;
        }
        let mut file = Self::default();
        let is_template = path.extension().is_some_and(|extension| extension == "j2");
        let text = String::from_utf8_lossy(&bytes);
        if text.trim_end().contains('\r') && !text.contains('\n') {
            let lost =
                "lines end in a bare carriage return, so Ansible takes this file for one line";
            file.warning =
                Some(Diagnostic::at(source.line(1), lost).with_help("save it with LF or CRLF"));
        }
        let lines = text.lines().map(|line| if is_template && is_jinja(line) { "" } else { line });
        let plain = file.simplify(lines, source)?;
        let literal =
            ParseOption { enabled_quote: false, enabled_escape: false, ..ParseOption::default() };
        file.ini = Ini::load_from_str_opt(&plain, literal)
            .map_err(|error| Diagnostic::at(source.whole(), error.msg))?;
        Ok(file)
    }

    pub fn get(&self, section: &str, key: &str) -> Option<(String, Origin)> {
        [section, "DEFAULT"].into_iter().find_map(|section| {
            let origin = self.origins.get(&(section.to_owned(), key.to_owned()))?;
            Some((self.ini.get_from(Some(section), key)?.to_owned(), *origin))
        })
    }

    /// Settles what `configparser` sees differently from rust-ini: comments, continued lines, the
    /// case of keys, and what is an error.
    fn simplify<'a>(
        &mut self,
        lines: impl Iterator<Item = &'a str>,
        source: Source,
    ) -> Result<String> {
        let (mut plain, mut sections, mut key_indent) = (String::new(), Vec::new(), None);
        for (line, number) in lines.zip(1..) {
            let fail = |message: &str| Err(Diagnostic::at(source.line(number), message));
            let (indent, content) = (line.len() - line.trim_start().len(), without_comment(line));
            if content.is_empty() {
                continue;
            }
            if key_indent.is_some_and(|key_indent| indent > key_indent) {
                plain.extend([" ", content]);
                continue;
            }
            if let Some((name, _)) =
                content.strip_prefix('[').and_then(|header| header.rsplit_once(']'))
            {
                if sections.contains(&name) {
                    return fail(&format!("the section [{name}] starts a second time"));
                }
                plain.extend(["\n[", name, "]"]);
                sections.push(name);
                key_indent = None;
                continue;
            }
            let (key, value) = match (sections.last(), content.split_once(['=', ':'])) {
                _ if line.starts_with('\u{feff}') => {
                    return fail(
                        "this file starts with a byte-order mark, which Ansible refuses here",
                    );
                }
                (None, _) => {
                    return fail("a section such as [defaults] must come before the first setting");
                }
                (Some(section), Some((key, value))) => {
                    (((*section).to_owned(), key.trim().to_lowercase()), value)
                }
                (Some(_), None) => return fail("expected key = value"),
            };
            plain.extend(["\n", &key.1, "=", value]);
            if let Some(first) = self.origins.insert(key, source.line(number)) {
                return fail(&format!("this setting is already on line {}", first.line));
            }
            key_indent = Some(indent);
        }
        Ok(plain + "\n")
    }
}

/// In a template of the server's file, only what is written out can be known.
fn is_jinja(line: &str) -> bool {
    ["{{", "{%", "{#"].iter().any(|mark| line.replace("{{CWD}}", "").contains(mark))
}

/// After a value, `;` starts a comment if a space precedes it; `#` never does.
fn without_comment(line: &str) -> &str {
    let line = line.trim();
    if line.starts_with(['#', ';']) {
        return "";
    }
    let start = line.match_indices(';').find(|(at, _)| line[..*at].ends_with(char::is_whitespace));
    start.map_or(line, |(at, _)| line[..at].trim_end())
}
