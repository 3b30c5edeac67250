//! Files as people save them: the answer is Ansible's, and where that trips the cause is named.

use crate::sandbox::{Run, Sandbox};

/// A file that gives the host `a` the value `café`, and the options that read it.
type Sample = (&'static str, &'static str, &'static str);

const INI: Sample = ("my hosts", "[web]\na  k=café\n", "-i 'my hosts'");
const TOML: Sample = ("hosts.toml", "[web.hosts.a]\nk = 'café'\n", "-i hosts.toml");
const YAML: Sample = ("机器.yml", "web:\n  hosts:\n    a: {k: café}\n", "-i 机器.yml");
const VARS: Sample = ("group_vars/all.yml", "j:\n  - 1\nk: café\n", "-i a,");
const JSON: Sample = ("host_vars/a.json", "{\n  \"k\": \"café\"\n}\n", "-i a,");
const PLAY: Sample = ("site.yml", "- hosts: all\n  vars: {k: café}\n", "-i a, --playbook site.yml");
const CONFIG: Sample = ("ansible.cfg", "[defaults]\n# café\ninventory = other\n", "");

fn ask((path, text, options): Sample, save: impl Fn(&str) -> Vec<u8>) -> Run {
    let sandbox = Sandbox::new(&[("other", "a k=café\n"), ("hosts", "b\n")]);
    sandbox.write(path, save(text));
    sandbox.run(&format!("vars --all --json {options}"))
}

fn is_read(samples: &[Sample], save: impl Fn(&str) -> Vec<u8>) {
    for sample in samples {
        let run = ask(*sample, &save);
        assert!(
            run.code == 0 && run.stdout.contains("café") && run.stderr.is_empty(),
            "{sample:?}: {run:?}"
        );
    }
}

fn is_explained(samples: &[Sample], code: i32, cause: &str, save: impl Fn(&str) -> Vec<u8>) {
    for sample in samples {
        let run = ask(*sample, &save);
        let is_named = run.stderr.contains(cause) && run.stderr.contains(&format!("{}:", sample.0));
        assert!(run.code == code && is_named, "{sample:?}: {run:?}");
    }
}

#[test]
fn line_ends() {
    let all = [INI, TOML, YAML, VARS, JSON, PLAY, CONFIG];
    is_read(&all, |text| text.replace('\n', "\r\n").into());
    is_read(&all, |text| text.trim_end().into());
    let old_mac = |text: &str| text.replace('\n', "\r").into();
    is_read(&[INI, YAML, VARS, JSON, PLAY], old_mac);
    is_explained(&[TOML], 3, "carriage return", old_mac);
    is_explained(&[CONFIG], 0, "carriage return", old_mac);
}

#[test]
fn a_byte_order_mark() {
    let marked = |text: &str| format!("\u{feff}{text}").into();
    is_read(&[YAML, VARS, JSON, PLAY], marked);
    is_explained(&[INI, TOML], 3, "byte-order mark", marked);
    is_explained(&[CONFIG], 2, "byte-order mark", marked);
}

#[test]
fn other_encodings() {
    let wide =
        |text: &str| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    is_explained(&[INI, TOML, YAML], 3, "UTF-16", wide);
    is_explained(&[VARS, JSON, PLAY, CONFIG], 2, "UTF-16", wide);
    let latin = |text: &str| text.chars().map(|letter| letter as u8).collect();
    is_read(&[CONFIG], latin);
    is_explained(&[INI, TOML], 0, "Latin-1", latin);
    is_explained(&[YAML], 3, "Latin-1", latin);
    is_explained(&[VARS, JSON, PLAY], 2, "Latin-1", latin);
}

#[test]
fn tabs() {
    let tabbed = |text: &str| text.replace("  ", "\t").into();
    is_read(&[INI, JSON], tabbed);
    is_explained(&[YAML], 3, "tab", tabbed);
    is_explained(&[VARS, PLAY], 2, "tab", tabbed);
}

#[test]
fn document_marks_and_files_without_content() {
    is_read(&[YAML, VARS, JSON, PLAY], |text| format!("---\n{text}...\n").into());
    for text in ["", "# nothing yet\n"] {
        for sample in [INI, YAML, VARS, JSON] {
            let run = ask(sample, |_| text.into());
            assert!(run.code == 0 && run.stdout.starts_with('{'), "{sample:?}: {run:?}");
        }
        is_explained(&[TOML], 3, "empty", |_| text.into());
    }
}
