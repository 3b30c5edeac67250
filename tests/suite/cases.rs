//! Runs `tests/cases/**/*.case`: a small project and what whowins must answer about it.
//! `tests/cases/README.md` has the format. `CASE=text` runs only the files with that in their path.

use std::fs;
use std::net::TcpListener;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};

use base64::Engine;
use rayon::prelude::*;
use serde_json::Value;

use crate::sandbox::{Run, Sandbox, skip};

#[test]
fn every_case_passes() {
    let wanted = std::env::var("CASE").unwrap_or_default();
    let folders = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases")).unwrap();
    let files = folders
        .filter_map(|folder| fs::read_dir(folder.unwrap().path()).ok())
        .flatten()
        .map(|file| file.unwrap().path());
    let paths: Vec<PathBuf> = files
        .filter(|path| {
            path.extension().is_some_and(|end| end == "case")
                && path.to_string_lossy().contains(&wanted)
        })
        .collect();
    assert!(!paths.is_empty(), "there are no such cases");
    #[expect(clippy::disallowed_methods, reason = "these threads only wait for the program")]
    let faults: Vec<String> = paths
        .par_iter()
        .flat_map_iter(|path| {
            faults_of(path).into_iter().map(move |fault| format!("{}: {fault}", path.display()))
        })
        .collect();
    assert!(
        faults.is_empty(),
        "{} faults in {} cases\n{}",
        faults.len(),
        paths.len(),
        faults.join("\n")
    );
}

fn faults_of(path: &Path) -> Vec<String> {
    let sandbox = Sandbox::new(&[]);
    let listeners = [(); 3].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
    let ports = listeners.map(|listener| listener.local_addr().unwrap().port().to_string());
    let root = sandbox.root.to_str().unwrap();
    let marks =
        [("@ROOT@", root), ("@PORT@", &ports[0]), ("@PORT2@", &ports[1]), ("@PORT3@", &ports[2])];
    let text = marks
        .iter()
        .fold(fs::read_to_string(path).unwrap(), |text, (mark, value)| text.replace(mark, value));

    let (script, files) = split_files(&text);
    let mut needs = script
        .lines()
        .take_while(|line| !line.starts_with("$ "))
        .filter_map(|line| line.strip_prefix("needs "))
        .flat_map(str::split_whitespace);
    if let Some(program) = needs.find(|program| !sandbox.has_program(program)) {
        skip(&format!("{program} for {}", path.display()));
        return Vec::new();
    }
    files.iter().for_each(|(header, body)| unpack(&sandbox, header, body));
    let _setup = match Setup::run(&sandbox) {
        Ok(setup) => setup,
        Err(log) => return vec![format!("setup failed: {log}")],
    };
    let checks: Vec<&str> = script.split("\n$ ").skip(1).collect();
    assert!(!checks.is_empty(), "{} has no check", path.display());
    checks.into_iter().flat_map(|check| check_faults(&sandbox, check)).collect()
}

/// The text before the first file, and each file's header and body.
fn split_files(text: &str) -> (String, Vec<(&str, String)>) {
    let (mut script, mut files) = (String::from("\n"), Vec::<(&str, String)>::new());
    for line in text.split_inclusive('\n') {
        match line.strip_prefix("-- ").and_then(|rest| rest.strip_suffix(" --\n")) {
            Some(header) => files.push((header, String::new())),
            None => files.last_mut().map_or(&mut script, |(_, body)| body).push_str(line),
        }
    }
    (script, files)
}

fn unpack(sandbox: &Sandbox, header: &str, body: &str) {
    if let Some(name) = header.strip_suffix(" (executable)") {
        // Written by a child: a file that this process had open for writing while another test
        // forked would be refused as "text file busy".
        sandbox.write(&format!("{name}.text"), body);
        assert_eq!(
            Run::of(sandbox.command("sh").args([
                "-c",
                "cp \"$0.text\" \"$0\" && rm \"$0.text\"",
                name
            ]))
            .code,
            0
        );
        sandbox.make_executable(name);
    } else if let Some(name) = header.strip_suffix(" (link)") {
        let link = sandbox.root.join(name);
        fs::create_dir_all(link.parent().unwrap()).unwrap();
        std::os::unix::fs::symlink(body.trim(), link).unwrap();
    } else if let Some(name) = header.strip_suffix(" (base64)") {
        sandbox.write(
            name,
            base64::engine::general_purpose::STANDARD
                .decode(body.split_whitespace().collect::<String>())
                .unwrap(),
        );
    } else if header.ends_with('/') {
        fs::create_dir_all(sandbox.root.join(header)).unwrap();
    } else {
        sandbox.write(header, body);
    }
}

/// The process group of a case's `setup`, which is ended with the case.
struct Setup(rustix::process::Pid);

impl Setup {
    fn run(sandbox: &Sandbox) -> Result<Option<Self>, String> {
        let script = sandbox.root.join("setup");
        if !script.exists() {
            return Ok(None);
        }
        let log_path = sandbox.home.join("setup.log");
        let log = fs::File::create(&log_path).unwrap();
        let mut child = sandbox
            .command(script)
            .process_group(0)
            .stdout(log.try_clone().unwrap())
            .stderr(log)
            .spawn()
            .unwrap();
        let setup = Self(rustix::process::Pid::from_child(&child));
        if child.wait().unwrap().success() {
            Ok(Some(setup))
        } else {
            Err(fs::read_to_string(log_path).unwrap())
        }
    }
}

impl Drop for Setup {
    fn drop(&mut self) {
        // The group is gone already if the setup left nothing running.
        let _ = rustix::process::kill_process_group(self.0, rustix::process::Signal::KILL);
    }
}

fn check_faults(sandbox: &Sandbox, check: &str) -> Vec<String> {
    let mut lines = check.lines().filter(|line| !line.trim().is_empty() && !line.starts_with('#'));
    let command = lines.next().unwrap();
    let assertions: Vec<&str> = lines.collect();
    let chooses_its_format = command.split(' ').any(|word| ["--format", "--patch"].contains(&word));
    let run = if chooses_its_format {
        sandbox.run(command)
    } else {
        sandbox.run(&format!("{command} --json"))
    };
    let codes = assertions.iter().find_map(|line| line.strip_prefix("exit ")).unwrap_or("0");
    let faults = if !codes.split(' ').any(|code| code == run.code.to_string()) {
        vec![format!("exit {}, expected {codes}: {}", run.code, run.stderr)]
    } else if assertions.is_empty() {
        vec!["the check asserts nothing".to_owned()]
    } else {
        assertions
            .iter()
            .filter_map(|line| {
                Some(format!("expected {line}\n    got {}", contradiction(sandbox, &run, line)?))
            })
            .collect()
    };
    faults.into_iter().map(|fault| format!("$ {command}\n    {fault}")).collect()
}

/// What was found instead, if the assertion does not hold.
fn contradiction(sandbox: &Sandbox, run: &Run, assertion: &str) -> Option<String> {
    let output: Option<Value> = serde_json::from_str(&run.stdout).ok();
    let (word, rest) = assertion.split_once(' ').unwrap_or((assertion, ""));
    match word {
        "exit" => None,
        "stderr" => {
            (!run.stderr.to_lowercase().contains(&rest.to_lowercase())).then(|| run.stderr.clone())
        }
        "stdout" => (!run.stdout.contains(rest)).then(|| run.stdout.clone()),
        "hides" => [&run.stdout, &run.stderr].into_iter().find(|text| text.contains(rest)).cloned(),
        "no-file" => sandbox.root.join(rest).exists().then(|| "the file".to_owned()),
        "winners" => {
            let sources = output
                .as_ref()
                .and_then(|output| output["sources"].as_array())
                .into_iter()
                .flatten();
            let winners = sources.filter(|source| source["outcome"] != "overridden").map(
                |source| match source["file"].as_str() {
                    Some(file) => format!("{file}:{}", source["line"]),
                    None => "origin".to_owned(),
                },
            );
            let winners: std::collections::BTreeSet<String> = winners.collect();
            (winners != shlex::split(rest).unwrap().into_iter().collect())
                .then(|| format!("{winners:?}"))
        }
        _ => {
            let (pointer, (sign, expected)) = if word.starts_with('/') {
                (word, rest.split_once(' ').unwrap())
            } else {
                ("", (word, rest))
            };
            assert!(matches!(sign, "=" | "~"), "unknown assertion: {assertion}");
            let canonical = |mut value: Value| {
                value.sort_all_objects();
                if let (Some(items), "~") = (value.as_array_mut(), sign) {
                    items.sort_by_key(Value::to_string);
                }
                value.to_string()
            };
            let found = output
                .and_then(|output| output.pointer(pointer).cloned())
                .map_or_else(|| r#""<nothing there>""#.to_owned(), canonical);
            (found != canonical(serde_json::from_str(expected).unwrap())).then_some(found)
        }
    }
}
