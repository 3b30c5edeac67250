//! Files as people save them: the answer is Ansible's, and where that trips the cause is named.

use crate::sandbox::{Run, Sandbox};

/// A file that gives the host `a` the value `café`, and the options that read it.
#[derive(Clone, Copy, Debug)]
struct Sample {
    path: &'static str,
    text: &'static str,
    options: &'static str,
}

const INI: Sample =
    Sample { path: "my hosts", text: "[web]\na  k=café\n", options: "-i 'my hosts'" };
const TOML: Sample =
    Sample { path: "hosts.toml", text: "[web.hosts.a]\nk = 'café'\n", options: "-i hosts.toml" };
const YAML: Sample =
    Sample {
        path: "机器.yml", text: "web:\n  hosts:\n    a: {k: café}\n", options: "-i 机器.yml"
    };
const VARS: Sample =
    Sample { path: "group_vars/all.yml", text: "j:\n  - 1\nk: café\n", options: "-i a," };
const JSON: Sample =
    Sample { path: "host_vars/a.json", text: "{\n  \"k\": \"café\"\n}\n", options: "-i a," };
const PLAY: Sample = Sample {
    path: "site.yml",
    text: "- hosts: all\n  vars: {k: café}\n",
    options: "-i a, --playbook site.yml",
};
const CONFIG: Sample =
    Sample { path: "ansible.cfg", text: "[defaults]\n# café\ninventory = other\n", options: "" };

fn ask(Sample { path, text, options }: Sample, save: impl Fn(&str) -> Vec<u8>) -> Run {
    let sandbox = Sandbox::new(&[("other", "a k=café\n"), ("hosts", "b\n")]);
    sandbox.write(path, save(text));
    sandbox.run(&format!("vars --all --json {options}"))
}

fn assert_read(samples: &[Sample], save: impl Fn(&str) -> Vec<u8>) {
    for sample in samples {
        let run = ask(*sample, &save);
        assert!(
            run.code == 0 && run.stdout.contains("café") && run.stderr.is_empty(),
            "{sample:?}: {run:?}"
        );
    }
}

fn assert_explained(samples: &[Sample], code: i32, cause: &str, save: impl Fn(&str) -> Vec<u8>) {
    for sample in samples {
        let run = ask(*sample, &save);
        let is_named =
            run.stderr.contains(cause) && run.stderr.contains(&format!("{}:", sample.path));
        assert!(run.code == code && is_named, "{sample:?}: {run:?}");
    }
}

#[test]
fn line_ends() {
    let all = [INI, TOML, YAML, VARS, JSON, PLAY, CONFIG];
    assert_read(&all, |text| text.replace('\n', "\r\n").into());
    assert_read(&all, |text| text.trim_end().into());
    let old_mac = |text: &str| text.replace('\n', "\r").into();
    assert_read(&[INI, YAML, VARS, JSON, PLAY], old_mac);
    assert_explained(&[TOML], 3, "carriage return", old_mac);
    assert_explained(&[CONFIG], 0, "carriage return", old_mac);
}

#[test]
fn a_byte_order_mark() {
    let marked = |text: &str| format!("\u{feff}{text}").into();
    assert_read(&[YAML, VARS, JSON, PLAY], marked);
    assert_explained(&[INI, TOML], 3, "byte-order mark", marked);
    assert_explained(&[CONFIG], 2, "byte-order mark", marked);
}

#[test]
fn other_encodings() {
    let wide =
        |text: &str| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_explained(&[INI, TOML, YAML], 3, "UTF-16", wide);
    assert_explained(&[VARS, JSON, PLAY, CONFIG], 2, "UTF-16", wide);
    let latin = |text: &str| text.chars().map(|letter| letter as u8).collect();
    assert_read(&[CONFIG], latin);
    assert_explained(&[INI, TOML], 0, "Latin-1", latin);
    assert_explained(&[YAML], 3, "Latin-1", latin);
    assert_explained(&[VARS, JSON, PLAY], 2, "Latin-1", latin);
}

#[test]
fn tabs() {
    let tabbed = |text: &str| text.replace("  ", "\t").into();
    assert_read(&[INI, JSON], tabbed);
    assert_explained(&[YAML], 3, "tab", tabbed);
    assert_explained(&[VARS, PLAY], 2, "tab", tabbed);
}

#[test]
fn document_marks_and_files_without_content() {
    assert_read(&[YAML, VARS, JSON, PLAY], |text| format!("---\n{text}...\n").into());
    for text in ["", "# nothing yet\n"] {
        for sample in [INI, YAML, VARS, JSON] {
            let run = ask(sample, |_| text.into());
            assert!(run.code == 0 && run.stdout.starts_with('{'), "{sample:?}: {run:?}");
        }
        assert_explained(&[TOML], 3, "empty", |_| text.into());
    }
}
