//! The rules that go by how one file is written.

use std::collections::hash_map::Entry;

use foldhash::HashMap;

use crate::fleet::check::skeleton::{COMPUTED, without_jinja};
use crate::fleet::check::{
    Audit, Checks, DUPLICATE_KEY, DataFile, Finding, Form, Needs, Rule, Severity, duplicate_key,
};
use crate::format::write::text::inline;
use crate::format::yaml::events::Scalar;
use crate::parallel::{self, ParallelIterator};
use crate::project::Snapshot;
use crate::source::outline::{Node, Shape};
use crate::value::credentials::{Surroundings, is_credential, may_name_credential, words};
use crate::value::{Key, KeyPath, Kind, Origin, Secrets, Source, Value, float_text};

pub static YAML_BOOLEAN: Rule = Rule {
    id: "yaml-boolean",
    severity: Severity::Warning,
    needs: Needs::AnyNodes,
    text: "\
An unquoted `yes`, `no`, `on` or `off` where text was meant.

YAML reads these words as booleans, so Norway becomes `false`.

    markets: [SE, NO]
    country: no

Quote the word. The rule looks at keys, at items among strings, and at the values of keys that end in `country`,
`lang`, `language` or `locale`. A plain switch such as `enabled: no` is left alone.",
};

pub static YAML_NUMBER: Rule = Rule {
    id: "yaml-number",
    severity: Severity::Warning,
    needs: Needs::AnyNodes,
    text: "\
An unquoted number that YAML changes.

    app_version: 1.10     # 1.1
    published: [22:22]    # 1342, in base 60
    postcode: 01234       # 668, in octal; Salt drops the zero

Quote it. A lost `0` after the point counts only under a key that ends in `version`, `release`, `tag` or `ensure`.
`0644` under a key that ends in `mode`, `umask`, `perms` or `permissions` is left alone in Ansible and Salt,
whose modules accept it.",
};

pub static PLAINTEXT_SECRET: Rule = Rule {
    id: "plaintext-secret",
    severity: Severity::Warning,
    needs: Needs::AnyNodes,
    text: "\
A password, a token or a private key in plain text.

Everyone who can read the repository, or its history, has it.

    db_password: hunter2

Change the secret, and keep the new one in ansible-vault, eyaml, gpg or a secret store. The rule looks at keys whose
names say so in any common spelling (`db_pass`, `PGPASSWORD`, `apikey`, `token_prod`), at the entries of a dictionary
such as `passwords`, and at private keys and URLs with a password under any key. Left alone are encrypted values,
templates, interpolations, switches, placeholders (`changeme`, `some-password`, a word of the key itself), crypt hashes,
names (`smtp_password`, `SSHA`), addresses, and paths on disk or in a secret store. In a file or directory for
development or tests (`dev/`, `vagrant_credentials.yaml`) it is a note. The finding never shows the value.",
};

/// Runs the rules that look at one file at a time.
pub fn as_written(
    files: &Snapshot,
    checks: &dyn Checks,
    data_files: &[DataFile],
    audit: &mut Audit,
) {
    let rules = [&DUPLICATE_KEY, &YAML_BOOLEAN, &YAML_NUMBER, &PLAINTEXT_SECRET];
    if rules.iter().any(|rule| audit.wants(rule)) {
        let findings =
            parallel::over(data_files).flat_map_iter(|file| check_file(files, checks, file));
        audit.extend(findings.collect::<Vec<_>>());
    }
}

fn check_file(files: &Snapshot, checks: &dyn Checks, file: &DataFile) -> Vec<Finding> {
    if let Form::Other(variables) = &file.form {
        let mut findings = Vec::new();
        for (key, value) in variables {
            find_secrets(&key.text(), value, &mut findings);
        }
        return findings;
    }
    let Ok((bytes, source)) = files.bytes(&file.path) else { return Vec::new() };
    let is_template = matches!(file.form, Form::Template);
    let document = if is_template {
        Node::parse(without_jinja(&String::from_utf8_lossy(&bytes)).as_bytes())
    } else {
        Node::parse(&bytes)
    };
    let Some(document) = &document else { return Vec::new() };
    let mut checker = YamlChecker { checks, source, is_template, path: vec![], findings: vec![] };
    checker.node(document, document.start.line);
    checker.findings
}

fn find_secrets(key: &str, value: &Value, findings: &mut Vec<Finding>) {
    if is_credential(key, Surroundings::Neutral, value) {
        findings.push(plaintext_secret(key, value.origin));
    }
    if let Some(map) = value.as_map() {
        for (key, inner) in map.iter() {
            find_secrets(&key.text(), inner, findings);
        }
    }
}

fn plaintext_secret(key: &str, at: Origin) -> Finding {
    const THROWAWAY: [&str; 10] = [
        "dev",
        "dummy",
        "development",
        "vagrant",
        "t",
        "test",
        "tests",
        "spec",
        "sample",
        "molecule",
    ];
    let finding = PLAINTEXT_SECRET.finding(at, key, format!("{key} holds a secret in plain text"));
    // A host's name may hold any word, so only the first word of each name in the path counts.
    let is_throwaway = |step: &str| {
        let name = step.strip_prefix("env.").unwrap_or(step);
        words(name).first().is_some_and(|word| THROWAWAY.contains(&word.as_str()))
    };
    let is_minor = at.source.name().split('/').any(is_throwaway);
    Finding {
        lowered_to: is_minor.then_some(Severity::Note),
        ..finding.with_fix("change it, and encrypt the new one")
    }
}

/// Walks one file's outline.
struct YamlChecker<'a> {
    checks: &'a dyn Checks,
    source: Source,
    /// In a template, keys that stand side by side may never be rendered together.
    is_template: bool,
    /// The keys above, as they are written.
    path: Vec<&'a str>,
    findings: Vec<Finding>,
}

impl<'a> YamlChecker<'a> {
    /// `key_line` is the line of the nearest key above.
    fn node(&mut self, node: &'a Node, key_line: u32) {
        match &node.shape {
            Shape::Scalar(scalar) => self.value(scalar, node.start.line, key_line),
            Shape::Alias => {}
            Shape::List(items) => {
                self.booleans_among_strings(items);
                for item in items {
                    self.node(item, key_line);
                }
            }
            Shape::Map(entries) => {
                let mut seen = HashMap::with_capacity_and_hasher(entries.len(), Default::default());
                for entry in entries {
                    self.path.push(entry.name());
                    self.key(&entry.key, &mut seen);
                    self.node(&entry.value, entry.key.start.line);
                    self.path.pop();
                }
            }
        }
    }

    /// `seen` has the earlier keys of the same mapping.
    fn key(&mut self, node: &Node, seen: &mut HashMap<Key, Origin>) {
        let Some(scalar) = node.scalar() else { return };
        let Some(value) = self.typed(scalar) else { return };
        let at = self.source.line(node.start.line);
        if is_switch_word(scalar, &value) {
            self.report_boolean(scalar, &value, at);
        }
        self.check_number(scalar, &value, at, "");
        if self.is_template || scalar.text == "<<" {
            return;
        }
        let Some(key) = Key::from_value(&value) else { return };
        match seen.entry(key) {
            Entry::Occupied(first) => {
                self.findings.push(duplicate_key(&self.key_path(), *first.get(), at));
            }
            Entry::Vacant(slot) => {
                slot.insert(at);
            }
        }
    }

    fn value(&mut self, scalar: &Scalar, line: u32, key_line: u32) {
        let Some(value) = self.typed(scalar) else { return };
        let key = self.path.last().copied().unwrap_or_default();
        let at = self.source.line(line);
        if is_switch_word(scalar, &value)
            && ends_in(key, &["country", "lang", "language", "locale"])
        {
            self.report_boolean(scalar, &value, at);
        }
        self.check_number(scalar, &value, at, key);
        let surroundings = match self.path[..] {
            [.., above, _] if ends_in(above, &["passwords", "tokens", "apikeys"]) => {
                Surroundings::Credentials
            }
            _ => Surroundings::Neutral,
        };
        if !self.path.is_empty() && is_credential(key, surroundings, &value) {
            self.findings.push(plaintext_secret(&self.key_path(), self.source.line(key_line)));
        }
    }

    /// Reports the switch words of a list whose other items are all strings.
    fn booleans_among_strings(&mut self, items: &[Node]) {
        // Most lists have none, and are spared the typing of their items.
        if !items.iter().filter_map(Node::scalar).any(|scalar| could_be_switch_word(&scalar.text)) {
            return;
        }
        let mut switches = Vec::new();
        for item in items {
            let Some(scalar) = item.scalar() else { return };
            let Some(value) = self.checks.typed(scalar) else { return };
            if is_switch_word(scalar, &value) {
                switches.push((scalar, value, self.source.line(item.start.line)));
            } else if value.as_str().is_none() {
                return;
            }
        }
        if switches.len() < items.len() {
            for (scalar, value, at) in switches {
                self.report_boolean(scalar, &value, at);
            }
        }
    }

    fn report_boolean(&mut self, scalar: &Scalar, value: &Value, at: Origin) {
        let key = self.key_path();
        let read = inline(value, Secrets::Masked);
        let problem = format!("{} in {key} is read as the boolean {read}", scalar.text);
        self.findings.push(YAML_BOOLEAN.finding(at, key, problem).with_fix("quote it"));
    }

    /// `key` is the key that holds the scalar, and empty if the scalar is a key itself.
    fn check_number(&mut self, scalar: &Scalar, value: &Value, at: Origin, key: &str) {
        let Some(how) = self.how_number_changes(scalar, value, key) else { return };
        let path = self.key_path();
        let problem = if self.path.iter().any(|key| may_name_credential(key)) {
            // A finding must not quote what may be a password.
            format!("the value of {path} is read as a number, {how}")
        } else {
            let read = inline(value, Secrets::Masked);
            format!("{} in {path} is read as {read}, {how}", scalar.text)
        };
        self.findings.push(YAML_NUMBER.finding(at, path, problem).with_fix("quote it"));
    }

    /// How YAML reads an unquoted number, if that is not as it was probably meant.
    fn how_number_changes(
        &self,
        scalar: &Scalar,
        value: &Value,
        key: &str,
    ) -> Option<&'static str> {
        if !is_bare(scalar)
            || !matches!(value.kind, Kind::Int(_) | Kind::BigInt(_) | Kind::Float(_))
        {
            return None;
        }
        let digits = scalar.text.trim_start_matches(['-', '+']);
        if digits.contains(':') {
            return Some("in base 60");
        }
        if let [b'0', b'0'..=b'9', ..] = digits.as_bytes() {
            let is_file_mode = self.checks.accepts_octal_modes()
                && ends_in(key, &["mode", "umask", "perms", "permissions"]);
            return match value.kind {
                _ if digits == "00" || is_file_mode => None,
                Kind::Int(number) if digits.parse() != Ok(number.unsigned_abs()) => {
                    Some("in octal")
                }
                _ => Some("without its leading zero"),
            };
        }
        let Kind::Float(number) = value.kind else { return None };
        let is_shortened_version = digits.ends_with('0')
            && float_text(number) != scalar.text.as_str()
            && ends_in(key, &["version", "release", "tag", "ensure"]);
        is_shortened_version.then_some("without its last zero")
    }

    /// The scalar as the tool types it, unless a template computes a part of it.
    fn typed(&self, scalar: &Scalar) -> Option<Value> {
        self.checks.typed(scalar).filter(|_| !self.is_template || !scalar.text.contains(COMPUTED))
    }

    fn key_path(&self) -> String {
        KeyPath::from_iter(self.path.iter().copied()).to_string().replace(COMPUTED, "*")
    }
}

/// Whether the scalar has neither quotes nor a tag, so that YAML guesses its type.
fn is_bare(scalar: &Scalar) -> bool {
    scalar.is_plain && scalar.properties.tag.is_none()
}

fn could_be_switch_word(text: &str) -> bool {
    ["yes", "no", "on", "off"].iter().any(|word| text.eq_ignore_ascii_case(word))
}

/// Whether the scalar is a `yes`, `no`, `on` or `off` that is read as a boolean.
fn is_switch_word(scalar: &Scalar, value: &Value) -> bool {
    value.as_bool().is_some() && is_bare(scalar) && could_be_switch_word(&scalar.text)
}

fn ends_in(key: &str, last_words: &[&str]) -> bool {
    words(key).last().is_some_and(|word| last_words.contains(&word.as_str()))
}
