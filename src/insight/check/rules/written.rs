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
`0644` under a key that ends in `mode` or `umask` is left alone in Ansible and Salt, whose modules accept it.",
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
addresses, and paths on disk or in a secret store. In a file or directory for development or tests (`dev/`,
`vagrant_credentials.yaml`) it is a note. The finding never shows the value.",
};

pub fn as_written(
    files: &Snapshot,
    checks: &dyn Checks,
    data_files: &[DataFile],
    audit: &mut Audit,
) {
    if [&DUPLICATE_KEY, &YAML_BOOLEAN, &YAML_NUMBER, &PLAINTEXT_SECRET]
        .iter()
        .any(|rule| audit.wants(rule))
    {
        audit.extend(
            parallel::over(data_files)
                .flat_map_iter(|file| read(files, checks, file))
                .collect::<Vec<_>>(),
        );
    }
}

fn read(files: &Snapshot, checks: &dyn Checks, file: &DataFile) -> Vec<Finding> {
    let bytes = || files.read(&file.path).ok().map(|contents| contents.bytes);
    let document = match &file.form {
        Form::Yaml => bytes().and_then(|bytes| Node::parse(&bytes)),
        Form::Template => bytes().and_then(|bytes| {
            Node::parse(without_jinja(&String::from_utf8_lossy(&bytes)).as_bytes())
        }),
        Form::Other(variables) => {
            let mut findings = Vec::new();
            variables.iter().for_each(|(key, value)| secrets_in(&key.text(), value, &mut findings));
            return findings;
        }
    };
    let Some(document) = &document else { return Vec::new() };
    let has_branches = matches!(file.form, Form::Template);
    let mut reader = Reader {
        checks,
        source: files.source(&file.path),
        has_branches,
        path: vec![],
        findings: vec![],
    };
    reader.node(document, document.start.line);
    reader.findings
}

fn secrets_in(key: &str, value: &Value, findings: &mut Vec<Finding>) {
    findings.extend(
        is_credential(key, Surroundings::Neutral, value)
            .then(|| plaintext_secret(key, value.origin)),
    );
    for (key, inner) in value.as_map().into_iter().flat_map(|map| map.iter()) {
        secrets_in(&key.text(), inner, findings);
    }
}

fn plaintext_secret(key: &str, at: Origin) -> Finding {
    const THROWAWAY: [&str; 9] =
        ["dev", "dummy", "development", "vagrant", "test", "tests", "spec", "sample", "molecule"];
    let finding = PLAINTEXT_SECRET.finding(at, key, format!("{key} holds a secret in plain text"));
    // A host's name may hold any word, so that only the start of a step counts.
    let is_throwaway =
        |step: &str| words(step).first().is_some_and(|word| THROWAWAY.contains(&word.as_str()));
    let is_minor = at.source.name().split('/').any(is_throwaway);
    Finding { is_minor, ..finding.with_fix("change it, and encrypt the new one") }
}

struct Reader<'a> {
    checks: &'a dyn Checks,
    source: Source,
    /// Keys that stand side by side may never be rendered together.
    has_branches: bool,
    /// The keys above, as they are written.
    path: Vec<&'a str>,
    findings: Vec<Finding>,
}

impl<'a> Reader<'a> {
    /// `key_line` is that of the nearest key above.
    fn node(&mut self, node: &'a Node, key_line: u32) {
        match &node.shape {
            Shape::Scalar(scalar) => self.value(scalar, node.start.line, key_line),
            Shape::Alias => {}
            Shape::List(items) => {
                self.booleans_among_strings(items);
                items.iter().for_each(|item| self.node(item, key_line));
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

    fn key(&mut self, node: &Node, seen: &mut HashMap<Key, Origin>) {
        let Some((scalar, value)) =
            node.scalar().and_then(|scalar| Some((scalar, self.typed(scalar)?)))
        else {
            return;
        };
        let at = self.source.line(node.start.line);
        if is_switch_word(scalar, &value) {
            self.boolean(scalar, &value, at);
        }
        self.number(scalar, &value, at, "");
        match Key::from_value(&value)
            .filter(|_| !self.has_branches && scalar.text != "<<")
            .map(|key| seen.entry(key))
        {
            Some(Entry::Occupied(first)) => {
                self.findings.push(duplicate_key(&self.key_path(), *first.get(), at))
            }
            Some(Entry::Vacant(place)) => drop(place.insert(at)),
            None => {}
        }
    }

    fn value(&mut self, scalar: &Scalar, line: u32, key_line: u32) {
        let Some(value) = self.typed(scalar) else { return };
        let (key, at) = (self.path.last().copied().unwrap_or_default(), self.source.line(line));
        if is_switch_word(scalar, &value)
            && ends_in(key, &["country", "lang", "language", "locale"])
        {
            self.boolean(scalar, &value, at);
        }
        self.number(scalar, &value, at, key);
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

    fn booleans_among_strings(&mut self, items: &[Node]) {
        if !items.iter().filter_map(Node::scalar).any(|scalar| could_be_switch_word(&scalar.text)) {
            return;
        }
        let typed = items.iter().map(|item| {
            item.scalar().and_then(|scalar| Some((item, scalar, self.checks.typed(scalar)?)))
        });
        let Some(typed) = typed.collect::<Option<Vec<_>>>() else { return };
        let (switches, others): (Vec<_>, Vec<_>) =
            typed.iter().partition(|(_, scalar, value)| is_switch_word(scalar, value));
        if !others.is_empty() && others.iter().all(|(_, _, value)| value.as_str().is_some()) {
            switches.iter().for_each(|(item, scalar, value)| {
                self.boolean(scalar, value, self.source.line(item.start.line))
            });
        }
    }

    fn boolean(&mut self, scalar: &Scalar, value: &Value, at: Origin) {
        let (key, read) = (self.key_path(), inline(value, Secrets::Masked));
        let problem = format!("{} in {key} is read as the boolean {read}", scalar.text);
        self.findings.push(YAML_BOOLEAN.finding(at, key, problem).with_fix("quote it"));
    }

    fn number(&mut self, scalar: &Scalar, value: &Value, at: Origin, key: &str) {
        if !is_bare(scalar)
            || !matches!(value.kind, Kind::Int(_) | Kind::BigInt(_) | Kind::Float(_))
        {
            return;
        }
        let digits = scalar.text.trim_start_matches(['-', '+']);
        let has_leading_zero = matches!(digits.as_bytes(), [b'0', b'0'..=b'9', ..]);
        let how = match value.kind {
            _ if digits == "00" => return,
            _ if digits.contains(':') => "in base 60",
            _ if has_leading_zero
                && self.checks.accepts_octal_modes()
                && ends_in(key, &["mode", "umask"]) =>
            {
                return;
            }
            Kind::Int(number)
                if has_leading_zero && digits.parse() != Ok(number.unsigned_abs()) =>
            {
                "in octal"
            }
            _ if has_leading_zero => "without its leading zero",
            Kind::Float(number)
                if digits.ends_with('0')
                    && float_text(number) != scalar.text.as_str()
                    && ends_in(key, &["version", "release", "tag", "ensure"]) =>
            {
                "without its last zero"
            }
            _ => return,
        };
        let path = self.key_path();
        let problem = match self.path.iter().any(|key| may_name_credential(key)) {
            true => format!("the value of {path} is read as a number, {how}"),
            false => format!(
                "{} in {path} is read as {}, {how}",
                scalar.text,
                inline(value, Secrets::Masked)
            ),
        };
        self.findings.push(YAML_NUMBER.finding(at, path, problem).with_fix("quote it"));
    }

    fn typed(&self, scalar: &Scalar) -> Option<Value> {
        self.checks.typed(scalar).filter(|_| !self.has_branches || !scalar.text.contains(COMPUTED))
    }

    fn key_path(&self) -> String {
        KeyPath::from_iter(self.path.iter().copied()).to_string().replace(COMPUTED, "*")
    }
}

fn is_bare(scalar: &Scalar) -> bool {
    scalar.is_plain && scalar.properties.tag.is_none()
}

fn could_be_switch_word(text: &str) -> bool {
    ["yes", "no", "on", "off"].iter().any(|word| text.eq_ignore_ascii_case(word))
}

fn is_switch_word(scalar: &Scalar, value: &Value) -> bool {
    value.as_bool().is_some() && is_bare(scalar) && could_be_switch_word(&scalar.text)
}

fn ends_in(key: &str, last_words: &[&str]) -> bool {
    words(key).last().is_some_and(|word| last_words.contains(&word.as_str()))
}
