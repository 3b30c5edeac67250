//! Salt's external sources where a case file cannot follow: real servers, and what goes over the
//! wire.

mod certificates;
mod databases;
mod programs;
mod stores;
mod web;

use serde_json::{Value, json};

use crate::sandbox::{Run, Sandbox, skip};

/// Two minions, whose files give `{"files": true}`, under a master with these options.
fn project(options: &str) -> Sandbox {
    Sandbox::new(&[
        ("master", &format!("pillar_roots:\n  base: [pillar]\n{options}\n")),
        ("pillar/top.sls", "base:\n  '*': [a]\n"),
        ("pillar/a.sls", "files: true\n"),
        ("grains/web1.yaml", "role: web\n"),
        ("grains/web2.yaml", "role: web\n"),
        (".whowins.toml", "[options]\ngrains-dir = \"grains\"\n"),
    ])
}

/// Asserts that the source gave nothing, that the files still answer, and that stderr has each
/// word.
#[track_caller]
fn assert_fails(project: &Sandbox, options: &str, words: &[&str]) -> String {
    let run = project.run(&format!("vars web1 --json --allow-net --reveal {options}"));
    assert_eq!(run.code, 3, "{run:?}");
    assert_eq!(serde_json::from_str::<Value>(&run.stdout).unwrap(), json!({"files": true}));
    for word in words {
        assert!(run.stderr.contains(word), "no {word:?} in: {}", run.stderr);
    }
    run.stderr
}

/// One of the servers of `tools/services`.
struct Service {
    port: String,
    secret: String,
}

impl Service {
    /// The server of this name. If the tests do not run beside the servers, this reports a skip and
    /// returns `None`.
    fn named(name: &str) -> Option<Self> {
        let variable = |name: &str| std::env::var(format!("WHOWINS_TEST_{name}")).ok();
        let found = variable(&format!("{name}_PORT")).zip(variable("SECRET"));
        if found.is_none() {
            skip("servers; run `tools/services cargo test`");
        }
        found.map(|(port, secret)| Self { port, secret })
    }
}

/// Runs a program that must succeed, and returns what it printed.
#[track_caller]
fn succeed(command: &mut std::process::Command) -> String {
    let run = Run::of(command);
    assert_eq!(run.code, 0, "{run:?}");
    run.stdout
}
