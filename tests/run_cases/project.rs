//! The files of a case, and its `setup` script.

use std::fs;
use std::os::unix::process::CommandExt;

use base64::Engine;
use rustix::process::{Pid, Signal};

use crate::sandbox::{Run, Sandbox};

pub struct CaseFile<'a> {
    /// The name, perhaps with `(executable)`, `(link)` or `(base64)` after it.
    header: &'a str,
    body: String,
}

/// The text before the first file, and the files.
pub fn split(text: &str) -> (String, Vec<CaseFile<'_>>) {
    let mut script = String::from("\n");
    let mut files: Vec<CaseFile> = Vec::new();
    for line in text.split_inclusive('\n') {
        let header = line.strip_prefix("-- ").and_then(|rest| rest.strip_suffix(" --\n"));
        match (header, files.last_mut()) {
            (Some(header), _) => files.push(CaseFile { header, body: String::new() }),
            (None, Some(file)) => file.body.push_str(line),
            (None, None) => script.push_str(line),
        }
    }
    (script, files)
}

impl CaseFile<'_> {
    pub fn unpack(&self, sandbox: &Sandbox) {
        let Self { header, body } = self;
        if let Some(name) = header.strip_suffix(" (executable)") {
            // A child writes it: a file that this process had open for writing while another test
            // forked would be refused as "text file busy".
            sandbox.write(&format!("{name}.text"), body);
            let copy = "cp \"$0.text\" \"$0\" && rm \"$0.text\"";
            assert_eq!(Run::of(sandbox.command("sh").args(["-c", copy, name])).code, 0);
            sandbox.make_executable(name);
        } else if let Some(name) = header.strip_suffix(" (link)") {
            let link = sandbox.root.join(name);
            fs::create_dir_all(link.parent().unwrap()).unwrap();
            std::os::unix::fs::symlink(body.trim(), link).unwrap();
        } else if let Some(name) = header.strip_suffix(" (base64)") {
            let encoded: String = body.split_whitespace().collect();
            sandbox.write(name, base64::engine::general_purpose::STANDARD.decode(encoded).unwrap());
        } else if header.ends_with('/') {
            fs::create_dir_all(sandbox.root.join(header)).unwrap();
        } else {
            sandbox.write(header, body);
        }
    }
}

/// The process group of a case's `setup`, which is ended with the case.
pub struct Setup(Pid);

impl Setup {
    /// The error is what the script printed.
    pub fn run(sandbox: &Sandbox) -> Result<Option<Self>, String> {
        let script = sandbox.root.join("setup");
        if !script.exists() {
            return Ok(None);
        }
        let log_path = sandbox.home.join("setup.log");
        let log = fs::File::create(&log_path).unwrap();
        let mut command = sandbox.command(script);
        command.process_group(0).stdout(log.try_clone().unwrap()).stderr(log);
        let mut child = command.spawn().unwrap();
        let setup = Self(Pid::from_child(&child));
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
        let _ = rustix::process::kill_process_group(self.0, Signal::KILL);
    }
}
