//! Which `ansible.cfg` counts, and reading it as Python's `configparser` does.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use ini::{Ini, ParseOption};

use crate::ansible::options::AnsibleOptions;
use crate::diagnostic::{Diagnostic, Result};
use crate::project::{Snapshot, utf8};
use crate::value::{Origin, Source};

#[derive(Default)]
pub struct ConfigFile {
    ini: Ini,
    pub warning: Option<Diagnostic>,
    /// The line of each setting, by section and key. rust-ini does not keep lines.
    origins: HashMap<(String, String), Origin>,
}

/// The configuration file that Ansible would use.
pub struct ChosenFile {
    pub path: Option<PathBuf>,
    /// Why the project's own `ansible.cfg` is passed over.
    pub warning: Option<Diagnostic>,
}

/// Searches in the order of Ansible's `find_ini_config_file`, after `--ansible-config`.
pub fn choose(files: &Snapshot, options: &AnsibleOptions) -> Result<ChosenFile> {
    let chosen = |path| Ok(ChosenFile { path: Some(path), warning: None });
    let file_named = |text| {
        let path = files.relative(options.expand_path(text));
        if files.is_dir(&path) { path.join("ansible.cfg") } else { path }
    };
    if let Some(path) = options.config_file.get().map(file_named) {
        files.read(&path)?;
        return chosen(path);
    }
    if let Some(path) = options.variable("ANSIBLE_CONFIG").map(file_named)
        && files.is_file(&path)
    {
        return chosen(path);
    }
    let mut warning = None;
    if files.is_file("ansible.cfg") {
        if !files.is_world_writable() {
            return chosen("ansible.cfg".into());
        }
        let message = "Ansible ignores this file, because anyone may write to its directory";
        let ignored = Diagnostic::at(files.source("ansible.cfg").whole(), message);
        warning = Some(ignored.with_help("`chmod o-w .`, or --ansible-config ansible.cfg"));
    }
    let fallbacks = ["~/.ansible.cfg", "/etc/ansible/ansible.cfg"]
        .map(|path| files.relative(options.expand_path(path)));
    Ok(ChosenFile { path: fallbacks.into_iter().find(|path| files.is_file(path)), warning })
}

impl ConfigFile {
    pub fn read(files: &Snapshot, path: &Path) -> Result<Self> {
        let source = files.source(path);
        let bytes = files.read(path)?.bytes;
        // Zero bytes mean UTF-16, which is an error. Other bytes that are not UTF-8 are read past.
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

    /// Returns the text and the line of a setting. Every section inherits from `[DEFAULT]`.
    pub fn get(&self, section: &str, key: &str) -> Option<(String, Origin)> {
        [section, "DEFAULT"].into_iter().find_map(|section| {
            let origin = self.origins.get(&(section.to_owned(), key.to_owned()))?;
            Some((self.ini.get_from(Some(section), key)?.to_owned(), *origin))
        })
    }

    /// Rewrites the lines so that rust-ini reads them as `configparser` would. The two differ in
    /// comments, continued lines, the case of keys, and what is an error.
    fn simplify<'a>(
        &mut self,
        lines: impl Iterator<Item = &'a str>,
        source: Source,
    ) -> Result<String> {
        let mut plain = String::new();
        let mut sections = Vec::new();
        let mut key_indent = None;
        for (line, number) in lines.zip(1..) {
            let fail = |message: &str| Err(Diagnostic::at(source.line(number), message));
            let indent = line.len() - line.trim_start().len();
            let content = without_comment(line);
            if content.is_empty() {
                continue;
            }
            // A line that is indented deeper than the last key continues its value.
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
            if line.starts_with('\u{feff}') {
                return fail("this file starts with a byte-order mark, which Ansible refuses here");
            }
            let Some(&section) = sections.last() else {
                return fail("a section such as [defaults] must come before the first setting");
            };
            let Some((key, value)) = content.split_once(['=', ':']) else {
                return fail("expected key = value");
            };
            let key = key.trim().to_lowercase();
            plain.extend(["\n", &key, "=", value]);
            if let Some(first) = self.origins.insert((section.to_owned(), key), source.line(number))
            {
                return fail(&format!("this setting is already on line {}", first.line));
            }
            key_indent = Some(indent);
        }
        Ok(plain + "\n")
    }
}

/// Whether the line has Jinja in it. In a template of the server's file such a line is skipped,
/// because only what is written out can be known.
fn is_jinja(line: &str) -> bool {
    ["{{", "{%", "{#"].iter().any(|mark| line.replace("{{CWD}}", "").contains(mark))
}

/// Trims a line and its comment. After a value, `;` starts a comment if a space precedes it, and
/// `#` never does.
fn without_comment(line: &str) -> &str {
    let line = line.trim();
    if line.starts_with(['#', ';']) {
        return "";
    }
    let start = line.match_indices(';').find(|(at, _)| line[..*at].ends_with(char::is_whitespace));
    start.map_or(line, |(at, _)| line[..at].trim_end())
}
