//! Rendering against the answers that were recorded from ansible-core.

use serde_json::{Map, Value};

use crate::sandbox::Sandbox;

const ANSWERS: &str = include_str!("../../answers/ansible.txt");

struct Recorded {
    template: &'static str,
    /// JSON, `fails` or `undefined`.
    answer: &'static str,
}

fn recorded(release: &str) -> Vec<Recorded> {
    let mut all = Vec::new();
    let mut template = "";
    for line in ANSWERS.lines() {
        if let Some(answer) = line.strip_prefix(&format!("={release} ")) {
            all.push(Recorded { template, answer });
        } else if !line.starts_with('=') {
            template = line;
        }
    }
    all
}

fn renders_like(release: &str) {
    let recorded = recorded(release);
    assert!(recorded.len() > 200);
    let mut variables = Map::new();
    for (number, case) in recorded.iter().enumerate() {
        variables.insert(format!("t{number}"), case.template.replace(r"\N", "\n").into());
    }
    let sandbox = Sandbox::of_example("../tests/answers/ansible");
    sandbox.write("host_vars/h.example.org.json", Value::Object(variables).to_string());
    let options = format!("-i hosts --render --json --ansible-version {release}");
    let run = sandbox.run(&format!("vars h.example.org {options}"));
    let ours: Value = serde_json::from_str(&run.stdout).expect(&run.stderr);

    let mut wrong = Vec::new();
    for (number, Recorded { template, answer }) in recorded.iter().enumerate() {
        let value = &ours[format!("t{number}")];
        if let Ok(answer) = serde_json::from_str::<Value>(answer) {
            if *value != answer {
                wrong.push(format!("{template}\n  Ansible {answer}\n  whowins {value}"));
            }
            continue;
        }
        let expected = if *answer == "undefined" { 3 } else { 2 };
        let code = sandbox.run(&format!("get h.example.org t{number} {options}")).code;
        if code != expected || value.get("$unknown").is_none() {
            wrong.push(format!(
                "{template}\n  Ansible {answer}\n  whowins exits {code} with {value}"
            ));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn renders_like_2_22() {
    renders_like("2.22");
}

#[test]
fn renders_like_2_18() {
    renders_like("2.18");
}

/// The numbers are those that Python's `random.Random(seed).randrange` draws.
#[test]
fn a_seed_draws_what_python_draws_up_to_the_longest_that_is_supported() {
    let variables = "\
wide: '{{ (10 ** 30) | random(seed=0) | string }}'
longest: \"{{ (10 ** 12) | random(seed='a' * 2432) }}\"
too_long: \"{{ (10 ** 12) | random(seed='a' * 2433) }}\"
";
    let sandbox = Sandbox::new(&[("hosts", "a\n"), ("group_vars/all.yml", variables)]);
    assert_eq!(sandbox.json("get a wide --render"), "198441737587687207744109680147");
    assert_eq!(sandbox.json("get a longest --render"), 140_000_529_582_u64);
    assert_eq!(sandbox.run("get a too_long --render").code, 3);
}
