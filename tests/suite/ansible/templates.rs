//! Rendering against the answers that were recorded from ansible-core.

use serde_json::{Map, Value};

use crate::sandbox::Sandbox;

fn renders_like(release: &str) {
    let (mut templates, mut answers, mut template) = (Map::new(), Vec::new(), "");
    for line in include_str!("../../answers/ansible.txt").lines() {
        if let Some(answer) = line.strip_prefix(&format!("={release} ")) {
            templates.insert(format!("t{}", answers.len()), template.replace(r"\N", "\n").into());
            answers.push((template, serde_json::from_str::<Value>(answer).ok()));
        } else if !line.starts_with('=') {
            template = line;
        }
    }
    let sandbox = Sandbox::of_example("../tests/answers/ansible");
    sandbox.write("host_vars/h.example.org.json", Value::Object(templates).to_string());
    let run = sandbox
        .run(&format!("vars h.example.org -i hosts --render --json --ansible-version {release}"));
    let ours: Value = serde_json::from_str(&run.stdout).expect(&run.stderr);
    let wrong = answers.iter().enumerate().filter_map(|(number, (template, expected))| {
        let value = &ours[format!("t{number}")];
        let known = Some(value).filter(|value| value.get("$unknown").is_none());
        let expected_text = expected.as_ref().map_or("fails".to_owned(), Value::to_string);
        (known != expected.as_ref())
            .then(|| format!("{template}\n  Ansible {expected_text}\n  whowins {value}"))
    });
    let wrong: Vec<_> = wrong.collect();
    assert!(answers.len() > 200 && wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn renders_like_2_22() {
    renders_like("2.22");
}

#[test]
fn renders_like_2_18() {
    renders_like("2.18");
}
