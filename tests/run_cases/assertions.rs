//! One check of a case: a command, and the lines that say what it must answer.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::sandbox::{Run, Sandbox};

/// A command with one of these words gets no `--json`.
const CHOOSE_THEIR_FORMAT: [&str; 3] = ["--format", "--patch", "rename"];

/// Runs the command on the check's first line, and says which of the other lines do not hold.
pub fn faults(sandbox: &Sandbox, check: &str) -> Vec<String> {
    let mut lines = check.lines().filter(|line| !line.trim().is_empty() && !line.starts_with('#'));
    let command = lines.next().unwrap();
    let assertions: Vec<&str> = lines.collect();
    let fault = |what: String| format!("$ {command}\n    {what}");
    if assertions.is_empty() {
        return vec![fault("the check asserts nothing".to_owned())];
    }

    let run = if command.split(' ').any(|word| CHOOSE_THEIR_FORMAT.contains(&word)) {
        sandbox.run(command)
    } else {
        sandbox.run(&format!("{command} --json"))
    };
    let code = assertions.iter().find_map(|line| line.strip_prefix("exit ")).unwrap_or("0");
    if code != run.code.to_string() {
        return vec![fault(format!("exit {}, expected {code}: {}", run.code, run.stderr))];
    }
    let mut faults = Vec::new();
    for assertion in assertions {
        if let Some(found) = contradiction(sandbox, &run, assertion) {
            faults.push(fault(format!("expected {assertion}\n    got {found}")));
        }
    }
    faults
}

/// What was found instead, if the assertion does not hold.
fn contradiction(sandbox: &Sandbox, run: &Run, assertion: &str) -> Option<String> {
    let (word, rest) = assertion.split_once(' ').unwrap_or((assertion, ""));
    match word {
        "exit" => None,
        "stderr" => {
            let has_it = run.stderr.to_lowercase().contains(&rest.to_lowercase());
            (!has_it).then(|| run.stderr.clone())
        }
        "stdout" => (!run.stdout.contains(rest)).then(|| run.stdout.clone()),
        "hides" => [&run.stdout, &run.stderr].into_iter().find(|text| text.contains(rest)).cloned(),
        "no-file" => sandbox.root.join(rest).exists().then(|| "the file".to_owned()),
        "winners" => {
            let found = winners(run);
            let expected: BTreeSet<String> = shlex::split(rest).unwrap().into_iter().collect();
            (found != expected).then(|| format!("{found:?}"))
        }
        "=" | "~" => unequal_part(run, "", assertion),
        pointer if pointer.starts_with('/') => unequal_part(run, pointer, rest),
        _ => panic!("unknown assertion: {assertion}"),
    }
}

/// The places in the output of `explain` that win or merge.
fn winners(run: &Run) -> BTreeSet<String> {
    let output: Value = serde_json::from_str(&run.stdout).unwrap_or_default();
    let sources = output["sources"].as_array().into_iter().flatten();
    let place = |source: &Value| match source["file"].as_str() {
        Some(file) => format!("{file}:{}", source["line"]),
        None => "origin".to_owned(),
    };
    sources.filter(|source| source["outcome"] != "overridden").map(place).collect()
}

/// The part of the output at a JSON pointer, unless it fits `= JSON` or, in any order, `~ JSON`.
fn unequal_part(run: &Run, pointer: &str, comparison: &str) -> Option<String> {
    let (sign, expected) = comparison.split_once(' ').unwrap();
    assert!(matches!(sign, "=" | "~"), "unknown comparison: {comparison}");
    let canonical = |mut value: Value| {
        value.sort_all_objects();
        if let (Some(items), "~") = (value.as_array_mut(), sign) {
            items.sort_by_key(Value::to_string);
        }
        value.to_string()
    };
    let output: Option<Value> = serde_json::from_str(&run.stdout).ok();
    let part = output.and_then(|output| output.pointer(pointer).cloned());
    let found = canonical(part.unwrap_or_else(|| "<nothing there>".into()));
    (found != canonical(serde_json::from_str(expected).unwrap())).then_some(found)
}
