//! `check`: what each rule finds and leaves alone, and the command around the rules.

mod ansible;
mod command;
mod hiera;
mod patch;
mod salt;

use crate::sandbox::Sandbox;

/// The exit code, and each finding as `rule file:line`.
fn check(sandbox: &Sandbox, arguments: &str) -> (i32, Vec<String>) {
    let run = sandbox.run(&format!("check {arguments} --json"));
    let rows: Vec<serde_json::Value> =
        serde_json::from_str(&run.stdout).unwrap_or_else(|_| panic!("{run:?}"));
    let short = |row: &serde_json::Value| {
        format!(
            "{} {}:{}",
            row["rule"].as_str().unwrap(),
            row["file"].as_str().unwrap(),
            row["line"]
        )
    };
    (run.code, rows.iter().map(short).collect())
}

#[track_caller]
fn expect(sandbox: &Sandbox, arguments: &str, code: i32, findings: &[&str]) {
    let (found_code, found) = check(sandbox, arguments);
    assert_eq!(
        (found_code, found.iter().map(String::as_str).collect::<Vec<_>>()),
        (code, findings.to_vec())
    );
}
