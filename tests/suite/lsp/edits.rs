//! After any sequence of edits, the answers equal those of a fresh start.

use std::collections::BTreeMap;

use fastrand::Rng;
use serde_json::{Value, json};

use super::client::{Client, position_after};
use super::projects::{ANSIBLE, PUPPET, Project, SALT};
use crate::sandbox::Sandbox;

const SEEDS: u64 = 3;
const EDITS: usize = 40;
/// No file parses with this at its end, whether it is data or code.
const BREAKAGE: &str = "oops: ] {{ ] ";

/// An editor's buffers, beside the server that is told of them.
struct Session<'a> {
    project: &'a Project,
    sandbox: &'a Sandbox,
    client: Client<'a>,
    buffers: BTreeMap<&'static str, String>,
    dice: Rng,
}

#[test]
fn ansible_answers_as_after_a_fresh_start() {
    for seed in 0..SEEDS {
        play(&ANSIBLE, seed);
    }
}

#[test]
fn puppet_answers_as_after_a_fresh_start() {
    for seed in 0..SEEDS {
        play(&PUPPET, seed);
    }
}

#[test]
fn salt_answers_as_after_a_fresh_start() {
    for seed in 0..SEEDS {
        play(&SALT, seed);
    }
}

fn play(project: &Project, seed: u64) {
    let sandbox = &project.sandbox();
    let client = Client::start(sandbox, &[]);
    let mut session =
        Session { project, sandbox, client, buffers: BTreeMap::new(), dice: Rng::with_seed(seed) };
    for _ in 0..EDITS {
        session.step();
    }
    // What a broken buffer answers depends on its past, so each is mended.
    for (file, text) in session.buffers.clone() {
        if let Some(start) = text.find(BREAKAGE) {
            session.edit(file, start, text.len(), "");
        }
    }
    // This gives a finding for certain, so that the fresh server's first ones can be awaited.
    let repeated = format!("{0}: 1\n{0}: 1\n", project.key("twice"));
    let last_file = project.web3.replace("web3", "web2");
    sandbox.write(&last_file, repeated);
    let saved = json!({"textDocument": {"uri": session.client.uri(&last_file)}});
    session.client.notify("textDocument/didSave", saved);

    let mut fresh = Client::start(sandbox, &[]);
    for (file, text) in &session.buffers {
        fresh.open(file, text);
    }
    let texts: Vec<_> = files_of(project).map(|file| (file, session.text(file))).into();
    let expected = answers(&mut fresh, &texts);
    assert!(
        expected.iter().any(|(_, answer)| answer.to_string().contains("wins on")),
        "seed {seed}"
    );
    for (answer, expected) in answers(&mut session.client, &texts).iter().zip(&expected) {
        assert_eq!(answer, expected, "seed {seed}");
    }
    assert_same_findings(&mut session.client, &mut fresh, project);
}

/// Each server is shown one more fault, and has caught up once it reports that.
fn assert_same_findings<'a>(one: &mut Client<'a>, other: &mut Client<'a>, project: &Project) {
    let last_file = project.web3.replace("web3", "db1");
    for client in [&mut *one, &mut *other] {
        client.open(&last_file, &format!("{0}: 1\n{0}: 1\n", project.key("last")));
        let uri = client.uri(&last_file);
        let is_checked = |it: &Client| {
            it.diagnostics.get(&uri).is_some_and(|it| it.to_string().contains("duplicate-key"))
        };
        client.until("the last finding", is_checked);
        // The findings of the other files are sent before the next response.
        client.hover(project.code, "|");
    }
    assert_eq!(one.diagnostics, other.diagnostics);
}

fn files_of(project: &Project) -> [&'static str; 5] {
    [project.code, project.common, project.web, project.web3, project.new_for_web1]
}

/// The answer to each question at each word of the files.
fn answers(client: &mut Client, texts: &[(&str, String)]) -> Vec<(String, Value)> {
    let mut answers = Vec::new();
    for (file, text) in texts {
        let document = json!({"uri": client.uri(file)});
        let range = json!({"start": position_after(""), "end": position_after(text)});
        let hints =
            client.ask("textDocument/inlayHint", json!({"textDocument": document, "range": range}));
        answers.push((format!("hints in {file}"), hints));
        for (start, _) in
            ["port", "user", "tls", "extra"].iter().flat_map(|word| text.match_indices(word))
        {
            let position = position_after(&text[..start + 1]);
            let context = json!({"includeDeclaration": true, "triggerKind": 1});
            let parameters =
                json!({"textDocument": document, "position": position, "context": context});
            for method in ["hover", "definition", "references", "completion"] {
                let answer = client.ask(&format!("textDocument/{method}"), parameters.clone());
                answers.push((format!("{method} at {file} {position}"), answer));
            }
        }
    }
    answers
}

impl Session<'_> {
    fn step(&mut self) {
        let file = self.dice.choice(files_of(self.project)).unwrap();
        let text = self.text(file);
        let document = json!({"textDocument": {"uri": self.client.uri(file)}});
        let is_broken = text.contains(BREAKAGE);
        match self.dice.u8(..10) {
            0 if self.buffers.remove(file).is_some() => {
                self.client.notify("textDocument/didClose", document);
            }
            1 if self.buffers.contains_key(file) && !is_broken => {
                self.sandbox.write(file, text);
                self.client.notify("textDocument/didSave", document);
            }
            // Another program writes or removes a file, which may well be open.
            2 if file != self.project.code => {
                let data = self.data();
                self.sandbox.write(file, data);
            }
            3 if file == self.project.new_for_web1 => {
                drop(std::fs::remove_file(self.sandbox.root.join(file)));
            }
            4 if !is_broken => self.edit(file, text.len(), text.len(), BREAKAGE),
            // A question fills the caches that a later answer must not come from.
            5 | 6 => drop(answers(&mut self.client, &[(file, text)])),
            _ if file == self.project.code => self.edit(file, 0, 0, "# é😀\r\n"),
            _ => {
                let data = self.data();
                let kept = text
                    .bytes()
                    .zip(data.bytes())
                    .take_while(|(old, new)| old == new && old.is_ascii_graphic());
                let kept = kept.count();
                self.edit(file, kept, text.len(), &data[kept..]);
            }
        }
    }

    /// A data file with the port, and with some other keys.
    fn data(&mut self) -> String {
        let mut names = vec!["user", "tls", "extra"];
        names.truncate(self.dice.usize(..=3));
        names.push("port");
        self.dice.shuffle(&mut names);
        let end = self.dice.choice(["\n", "\r\n"]).unwrap();
        let values = ["80", "8080", "www", "'é😀'", "{a: 1}", "[1, 2]"];
        let line = |name| {
            format!("{}: {}{end}", self.project.key(name), self.dice.choice(values).unwrap())
        };
        names.into_iter().map(line).collect()
    }

    fn text(&self, file: &str) -> String {
        let saved = || std::fs::read_to_string(self.sandbox.root.join(file)).unwrap_or_default();
        self.buffers.get(file).cloned().unwrap_or_else(saved)
    }

    /// Replaces some bytes of a buffer, which is opened if need be.
    fn edit(&mut self, file: &'static str, start: usize, end: usize, new: &str) {
        let mut text = self.text(file);
        if !self.buffers.contains_key(file) {
            self.client.open(file, &text);
        }
        let range =
            json!({"start": position_after(&text[..start]), "end": position_after(&text[..end])});
        let document = json!({"uri": self.client.uri(file), "version": 2});
        let change =
            json!({"textDocument": document, "contentChanges": [{"range": range, "text": new}]});
        self.client.notify("textDocument/didChange", change);
        text.replace_range(start..end, new);
        self.buffers.insert(file, text);
    }
}
