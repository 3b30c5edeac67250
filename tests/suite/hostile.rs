//! Trees and terminals that are not as they should be. Each test runs on all three examples.

use std::fs;
use std::io::Read;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use crate::sandbox::{PROGRAM, Run, Sandbox};

const EXAMPLES: [&str; 3] = ["ansible", "hiera", "salt"];

/// The files that give the example's nodes their values.
fn data_files(sandbox: &Sandbox) -> Vec<PathBuf> {
    let all: serde_json::Value =
        serde_json::from_str(&sandbox.run("vars --all --sources --json").stdout).unwrap();
    let keys =
        all.as_object().unwrap().values().flat_map(|node| node.as_object().unwrap().values());
    let sources = keys.flat_map(|key| key["sources"].as_array().unwrap());
    let mut files: Vec<_> =
        sources.filter_map(|source| Some(sandbox.root.join(source["file"].as_str()?))).collect();
    files.sort();
    files.dedup();
    assert!(files.len() > 4);
    files
}

/// Asserts that the commands end with one of their exit codes, and without a panic.
fn ends_in_order(sandbox: &Sandbox, what: &str) {
    for line in ["vars --all", "check"] {
        let run = sandbox.run(line);
        assert!(
            (0..=3).contains(&run.code) && !run.stderr.contains("panicked"),
            "{what}, {line}: {run:?}"
        );
    }
}

#[test]
fn pipes_devices_and_looping_links_in_the_place_of_files_neither_hang_nor_panic() {
    let pipe = |path: &Path| {
        assert!(std::process::Command::new("mkfifo").arg(path).status().unwrap().success());
    };
    type Maker<'a> = &'a dyn Fn(&Path);
    let makers: [(&str, Maker); 5] = [
        ("a pipe", &pipe),
        ("a device", &|path| symlink("/dev/zero", path).unwrap()),
        ("a link to itself", &|path| symlink(path, path).unwrap()),
        ("a link to its folder", &|path| symlink(".", path).unwrap()),
        ("a dangling link", &|path| symlink("nowhere", path).unwrap()),
    ];
    for example in EXAMPLES {
        for (what, make) in makers {
            let sandbox = Sandbox::of_example(example);
            for file in data_files(&sandbox).iter().step_by(3) {
                fs::remove_file(file).unwrap();
                make(file);
                make(
                    &file.with_file_name(format!("other-{}", file.file_name().unwrap().display())),
                );
            }
            ends_in_order(&sandbox, &format!("{example} with {what}"));
        }
    }
}

#[test]
fn files_that_vanish_while_they_are_read_cause_no_panic() {
    for example in EXAMPLES {
        let sandbox = Sandbox::of_example(example);
        let files = data_files(&sandbox);
        std::thread::scope(|scope| {
            let reader = scope.spawn(|| {
                for _ in 0..5 {
                    ends_in_order(&sandbox, example);
                }
            });
            for file in files.iter().cycle().take_while(|_| !reader.is_finished()) {
                let away = sandbox.home.join("away");
                fs::rename(file, &away).unwrap();
                std::thread::sleep(std::time::Duration::from_micros(200));
                fs::rename(&away, file).unwrap();
            }
        });
    }
}

#[test]
fn a_closed_pipe_ends_quietly_and_a_full_disk_is_an_error() {
    let sandbox = Sandbox::new(&[("hosts", "web[00001:30000]\n")]);
    let mut command = sandbox.command(PROGRAM);
    let mut child = command
        .args(["vars", "--all", "--json"])
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0]).unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));

    if let Ok(full) = fs::File::options().write(true).open("/dev/full") {
        let run = Run::of(sandbox.command(PROGRAM).arg("nodes").stdout(full));
        assert!(run.code == 2 && run.stderr.contains("No space left"), "{run:?}");
    }
}

#[test]
fn no_control_character_from_a_file_or_a_name_reaches_the_terminal() {
    let sandbox = Sandbox::new(&[("hosts.yml", "all: {hosts: {a: {}, b: {}}}\n")]);
    sandbox.commit();
    sandbox.write(
        "hosts.yml",
        "\"g\\e]0;x\\a\": {hosts: {a: {}, \"n\\ec\": {}}}\nall: {hosts: {b: {}}}\n",
    );
    sandbox.write(
        "host_vars/a/f\u{1b}c\u{9b}.yml",
        "k: \"\\e[2J\\x9b\\u202e\"\n\"\\e[31m\": 1\nk: [\"\\ec\"]\n",
    );
    let lines = [
        "nodes",
        "vars --all",
        "get a k",
        "explain a k",
        "where k",
        "where k --all-definitions",
        "where k --undefined",
        "compare a b",
        "place k a",
        "graph",
        "graph --format dot",
        "graph --format mermaid",
        "export",
        "export --format yaml",
        "diff HEAD",
        "diff HEAD --format markdown",
        "check",
        "vars n",
    ];
    for line in lines {
        let run = sandbox.run(line);
        let said = run.stdout + &run.stderr;
        assert!(
            !said.is_empty()
                && !said
                    .contains(|letter: char| (letter.is_control() && letter != '\n')
                        || letter == '\u{202e}'),
            "{line}: {said:?}"
        );
    }
}

#[test]
fn nothing_is_written_into_a_project() {
    for example in EXAMPLES {
        let sandbox = Sandbox::of_example(example);
        sandbox.commit();
        let state =
            || Run::of(sandbox.command("find").args([".", "-printf", "%p %T@ %s\n"])).stdout;
        let before = state();
        for line in ["vars --all", "graph", "diff HEAD", "check", "check --patch", "init"] {
            assert_ne!(sandbox.run(line).code, 2, "{example}: {line}");
        }
        assert_eq!(state(), before);
    }
}
