//! The lines of a file around one place, without the secrets in them.

use std::collections::HashSet;
use std::sync::LazyLock;

use super::load::LoadedProject;
use crate::fleet::Cx;
use crate::format::regex::{self, Regex};
use crate::project::Snapshot;
use crate::tui::look::{Line, Role};
use crate::value::trace::Trace;
use crate::value::{Kind, Map, Origin, Secrets, Source, Value};

/// An excerpt has this many lines on each side of its place.
const CONTEXT: usize = 24;
/// A line is cut after this many bytes.
const WIDEST: usize = 400;

pub struct Excerpt {
    pub origin: Origin,
    /// The number of the first line.
    pub first: usize,
    pub lines: Vec<Line>,
}

/// What an excerpt must not show. A file can hold in the clear what the tool then treats as secret.
#[derive(Default)]
pub struct SecretMask {
    secrets: Secrets,
    /// The lines on which a secret starts.
    places: HashSet<Origin>,
    /// The keys whose value is a secret somewhere.
    keys: HashSet<String>,
    /// Files whose values show in full anyway. Any other may be configuration with credentials.
    data_files: HashSet<Source>,
}

/// A key whose value is being withheld, and may go on over further lines.
#[derive(Clone, Copy)]
struct SecretBlock {
    /// The indentation of the key.
    indent: usize,
    /// No value stands on the key's own line, so a list may follow without being indented.
    is_bare: bool,
}

impl SecretBlock {
    fn goes_on(self, indent: usize, text: &str) -> bool {
        indent > self.indent || (indent == self.indent && self.is_bare && text.starts_with('-'))
    }
}

impl SecretMask {
    pub fn new(secrets: Secrets) -> Self {
        Self { secrets, ..Self::default() }
    }

    /// Learns from one node's data, and from its layers, which places and keys hold secrets.
    pub fn learn(&mut self, data: Option<&Map>, trace: &Trace) {
        for layer in trace.layers() {
            if let Some(data) = layer.data() {
                self.data_files.insert(layer.source);
                self.learn_entries(data);
            }
        }
        if let Some(data) = data {
            self.learn_entries(data);
        }
    }

    /// Learns the same about a node that has not been resolved yet.
    pub fn learn_node(&mut self, loaded: &LoadedProject, name: &str) {
        if let Some(node) = loaded.fleet().nodes().id(name) {
            let (data, trace) = Cx::default().traced(|cx| loaded.fleet().resolve(node, cx));
            self.learn(data.as_deref().ok(), &trace);
        }
    }

    pub fn learn_entries(&mut self, map: &Map) {
        for (key, value) in map {
            self.learn_value(&key.text(), value);
        }
    }

    fn learn_value(&mut self, key: &str, value: &Value) {
        match &value.kind {
            Kind::Secret(_) => {
                self.places.insert(value.origin);
                self.keys.insert(key.to_owned());
            }
            Kind::Map(map) => self.learn_entries(map),
            Kind::List(items) => {
                for item in items.iter() {
                    self.learn_value(key, item);
                }
            }
            _ => {}
        }
    }

    /// The line at `origin` without its indentation, if some of it must not be shown.
    pub fn masked_line(&self, files: &Snapshot, origin: Origin) -> Option<Line> {
        let excerpt = self.excerpt(files, origin)?;
        let line = excerpt.lines.get(excerpt.origin.line as usize - excerpt.first)?;
        let is_masked = line.pieces().any(|(_, role)| role == Role::Masked);
        is_masked.then(|| Line::plain(line.to_string().trim_start()))
    }

    /// The lines around `origin`, unless that is in no file or the file cannot be shown as text.
    pub fn excerpt(&self, files: &Snapshot, origin: Origin) -> Option<Excerpt> {
        if !origin.source.is_file()
            || origin.line == 0
            || !files.is_file(origin.source.name().as_str())
        {
            return None;
        }
        let bytes = files.read(origin.source.name().as_str()).ok()?.bytes;
        // The line numbers of an encrypted file are those of its clear text; UTF-16 shows as noise.
        if bytes.starts_with(b"$ANSIBLE_VAULT") || bytes.iter().take(64).any(|byte| *byte == 0) {
            return None;
        }
        let bytes = bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&bytes);
        let mut lines = Vec::new();
        let mut block = None;
        let all = bytes.strip_suffix(b"\n").unwrap_or(bytes).split(|byte| *byte == b'\n');
        // A fault at the end of a file is reported on the line after its last.
        let origin = origin.source.line(all.clone().take(origin.line as usize).count() as u32);
        let first = (origin.line as usize).saturating_sub(CONTEXT).max(1);
        for (number, raw) in (1..=origin.line as usize + CONTEXT).zip(all) {
            let text = String::from_utf8_lossy(&raw[..raw.len().min(WIDEST)]);
            let text = text.trim_end();
            // The lines before the excerpt are read too, since a secret may begin there.
            let shown = self.shown_length(origin.source.line(number as u32), text, &mut block);
            if number >= first {
                lines.push(match shown {
                    Some(end) if end < text.len() => {
                        coloured(&text[..end]).and("<secret>", Role::Masked)
                    }
                    _ => coloured(text),
                });
            }
        }
        Some(Excerpt { origin, first, lines })
    }

    /// How many bytes of a line may be shown, if not all. `block` carries a secret from line to line.
    fn shown_length(
        &self,
        place: Origin,
        text: &str,
        block: &mut Option<SecretBlock>,
    ) -> Option<usize> {
        let rest = text.trim_start();
        let indent = text.len() - rest.len();
        if self.secrets == Secrets::Revealed || rest.is_empty() {
            return None;
        }
        *block = block.filter(|block| block.goes_on(indent, rest));
        if block.is_some() {
            return Some(indent);
        }
        let start = self.start_of_secret(place, rest)?;
        let value = &rest[start..];
        *block = Some(SecretBlock {
            indent,
            is_bare: value.is_empty() || value.starts_with(['!', '&', '#']),
        });
        Some(indent + start)
    }

    /// Where the secret starts in a line without its indentation, if the line has one.
    fn start_of_secret(&self, place: Origin, line: &str) -> Option<usize> {
        static CREDENTIAL: LazyLock<Regex> = LazyLock::new(|| {
            let pattern = r#"(?i)(pass(word|wd|phrase)?|secret(_id)?|token|(api|[_.-])key|authorization|credentials?)["']?\s*(=>|[:=])\s*|Sensitive\(|://(?=[^/\s]*@)"#;
            regex::python(pattern).expect("the pattern is valid")
        });
        let (key, value) = split_entry(line);
        if self.places.contains(&place)
            || self.keys.contains(key.trim_matches(['"', '\'', ' ', '-']))
        {
            return Some(line.len() - value.len());
        }
        // Testing for a separator first spares most lines of a long file the expression.
        let may_hold_one = !self.data_files.contains(&place.source) && line.contains([':', '=']);
        if !may_hold_one {
            return None;
        }
        CREDENTIAL.find(line).ok()?.map(|found| found.end())
    }
}

/// A line's key, if it has one, and what follows the separator.
fn split_entry(line: &str) -> (&str, &str) {
    let separators = [
        line.find(": "),
        line.find("\":").map(|at| at + 1),
        line.find('='),
        line.strip_suffix(':').map(str::len),
    ];
    let is_key = |key: &&str| !key.trim_start_matches(['-', ' ']).trim_end().contains([' ', '[']);
    match separators.into_iter().flatten().min().map(|at| line.split_at(at)) {
        Some((key, rest)) if is_key(&key) && !line.starts_with("- ") => {
            (key, rest[1..].trim_start())
        }
        _ => ("", line.strip_prefix("- ").unwrap_or(line)),
    }
}

fn coloured(text: &str) -> Line {
    let is_comment = text.trim_start().starts_with(['#', ';']);
    Line::of(text.replace('\t', "    "), if is_comment { Role::Muted } else { Role::Text })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(text: &str, mask: &SecretMask) -> String {
        let directory = tempfile::tempdir().unwrap();
        std::fs::write(directory.path().join("f.yaml"), text).unwrap();
        let excerpt =
            mask.excerpt(&Snapshot::of_directory(directory.path()), Source::file("f.yaml").line(1));
        excerpt.unwrap().lines.iter().map(|line| format!("{line}\n")).collect()
    }

    #[test]
    fn a_secret_is_withheld_with_all_its_lines() {
        let mut mask = SecretMask::new(Secrets::Masked);
        mask.data_files.insert(Source::file("f.yaml"));
        mask.places.insert(Source::file("f.yaml").line(2));
        mask.keys.insert("db::pins".to_owned());
        let text = "port: 80\nmotto: |\n  one\n\n  two\ndb::pins:\n- 1234\nuser: ann\n";
        let masked =
            "port: 80\nmotto: <secret>\n  <secret>\n\n  <secret>\ndb::pins:\n<secret>\nuser: ann\n";
        assert_eq!(shown(text, &mask), masked);
        assert_eq!(shown(text, &SecretMask { secrets: Secrets::Revealed, ..mask }), text);
    }

    #[test]
    fn configuration_keeps_its_credentials() {
        let text = "vault:\n  token: s.abc\n  url: https://ann:pw@vault/\nmysql.pass: x\n- db: {host: a, password: b}\n";
        let masked = "vault:\n  token: <secret>\n  url: https://<secret>\nmysql.pass: <secret>\n- db: {host: a, password: <secret>\n";
        assert_eq!(shown(text, &SecretMask::new(Secrets::Masked)), masked);
    }
}
