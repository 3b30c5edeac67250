//! The commands in the README and in `docs/` print what stands beneath them.
//!
//! Each `console` block starts in a new git repository that holds a copy of `examples/`. A line of
//! `…` stands for any lines.

use std::fs;
use std::path::{Path, PathBuf};

use crate::sandbox::{PROGRAM, Run, Sandbox};

fn pages() -> Vec<(PathBuf, String)> {
    let top = Path::new(env!("CARGO_MANIFEST_DIR"));
    let paths = top
        .join("docs")
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .chain([top.join("README.md")]);
    paths.map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect()
}

fn fits(expected: &[&str], printed: &[&str]) -> bool {
    match expected.split_first() {
        None => printed.is_empty(),
        Some((&"…", rest)) => (0..=printed.len()).any(|skipped| fits(rest, &printed[skipped..])),
        Some((line, rest)) => printed.first() == Some(line) && fits(rest, &printed[1..]),
    }
}

/// Runs a block's commands, and returns each that prints something else, with what it prints.
fn faults_of(block: &str) -> Vec<String> {
    let sandbox = Sandbox::new(&[]);
    let examples = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples");
    assert_eq!(Run::of(sandbox.command("cp").arg("-R").arg(examples).arg(".")).code, 0);
    sandbox.commit();
    let path = format!(
        "{}:{}",
        Path::new(PROGRAM).parent().unwrap().display(),
        std::env::var("PATH").unwrap()
    );
    let mut directory = sandbox.root.clone();
    let fault_of = |step: &str| {
        let mut lines = step.trim_end().lines().map(str::trim_end);
        let line = lines.next().unwrap();
        if let Some(inside) = line.strip_prefix("cd ") {
            directory.push(inside);
            return None;
        }
        let run = Run::of(
            sandbox.command("sh").args(["-c", line]).current_dir(&directory).env("PATH", &path),
        );
        let printed = run.stdout + &run.stderr;
        let is_right = fits(
            &lines.collect::<Vec<_>>(),
            &printed.trim_end().lines().map(str::trim_end).collect::<Vec<_>>(),
        );
        (!is_right).then(|| format!("$ {line}\n{printed}"))
    };
    block.split("\n$ ").skip(1).filter_map(fault_of).collect()
}

#[test]
fn commands_print_what_the_manual_shows() {
    let mut faults = Vec::new();
    let mut blocks = 0;
    for (path, text) in pages() {
        for block in
            text.split("\n```console").skip(1).map(|rest| rest.split("\n```").next().unwrap())
        {
            blocks += 1;
            faults.extend(
                faults_of(block)
                    .into_iter()
                    .map(|fault| format!("{}, now:\n{fault}", path.display())),
            );
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert!(blocks > 0);
}

#[test]
fn links_lead_to_files() {
    for (path, text) in pages() {
        let prose: String = text.split("```").step_by(2).collect();
        let targets = prose.split("](").skip(1).filter_map(|rest| rest.split([')', '#']).next());
        for target in targets.filter(|target| !target.is_empty() && !target.contains("://")) {
            assert!(path.with_file_name(target).exists(), "{} links to {target}", path.display());
        }
    }
}
