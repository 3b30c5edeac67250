//! Runs each `tests/cases/FOLDER/NAME.case` as the test `FOLDER/NAME`. A case is a small project and
//! what whowins must answer about it; `tests/cases/README.md` has the format.

#![allow(clippy::unwrap_used, reason = "a helper of a test fails the test by panicking")]

mod assertions;
mod project;
#[path = "../suite/sandbox.rs"]
#[expect(dead_code, reason = "the other tests use more of it")]
mod sandbox;

use std::fs;
use std::net::TcpListener;
use std::path::Path;

use libtest_mimic::{Arguments, Failed, Trial};

use project::Setup;
use sandbox::{Sandbox, skip};

fn main() {
    let top = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases");
    let mut trials = Vec::new();
    for folder in fs::read_dir(&top).unwrap() {
        for file in fs::read_dir(folder.unwrap().path()).into_iter().flatten() {
            let path = file.unwrap().path();
            if path.extension().is_some_and(|extension| extension == "case") {
                let name = path.strip_prefix(&top).unwrap().with_extension("");
                trials.push(Trial::test(name.display().to_string(), move || run_case(&path)));
            }
        }
    }
    assert!(!trials.is_empty(), "there are no cases in {}", top.display());
    trials.sort_by(|a, b| a.name().cmp(b.name()));
    libtest_mimic::run(&Arguments::from_args(), trials).exit()
}

fn run_case(path: &Path) -> Result<(), Failed> {
    let sandbox = Sandbox::new(&[]);
    let text = with_marks_filled(&fs::read_to_string(path)?, &sandbox);
    let (script, files) = project::split(&text);
    let mut paragraphs = script.split("\n$ ");
    let introduction = paragraphs.next().unwrap_or_default();

    let needs = introduction.lines().filter_map(|line| line.strip_prefix("needs "));
    for program in needs.flat_map(str::split_whitespace) {
        if !sandbox.has_program(program) {
            skip(&format!("{program} for {}", path.display()));
            return Ok(());
        }
    }
    for file in &files {
        file.unpack(&sandbox);
    }
    let _setup = Setup::run(&sandbox).map_err(|log| format!("setup failed: {log}"))?;

    let checks: Vec<&str> = paragraphs.collect();
    if checks.is_empty() {
        return Err("the case has no check".into());
    }
    let faults: Vec<String> =
        checks.into_iter().flat_map(|check| assertions::faults(&sandbox, check)).collect();
    if faults.is_empty() { Ok(()) } else { Err(faults.join("\n").into()) }
}

/// Replaces `@ROOT@` by the project directory, and each `@PORT@` by a free port.
fn with_marks_filled(text: &str, sandbox: &Sandbox) -> String {
    let mut text = text.replace("@ROOT@", sandbox.root.to_str().unwrap());
    // The listeners stay open until all are chosen, so that the ports differ.
    let mut listeners = Vec::new();
    for mark in ["@PORT@", "@PORT2@", "@PORT3@"] {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        text = text.replace(mark, &listener.local_addr().unwrap().port().to_string());
        listeners.push(listener);
    }
    text
}
