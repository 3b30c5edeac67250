//! A project in a temporary directory, and whowins sealed off from the machine's own settings.

use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_whowins");

pub struct Sandbox {
    pub root: PathBuf,
    pub home: PathBuf,
    _scratch: tempfile::TempDir,
}

#[derive(Debug)]
pub struct Run {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Sandbox {
    pub fn new(files: &[(&str, &str)]) -> Self {
        let scratch = tempfile::Builder::new().prefix("whowins-test-").tempdir().unwrap();
        let base = scratch.path().canonicalize().unwrap();
        let sandbox =
            Self { root: base.join("project"), home: base.join("home"), _scratch: scratch };
        fs::create_dir(&sandbox.root).unwrap();
        fs::create_dir(&sandbox.home).unwrap();
        for (path, text) in files {
            sandbox.write(path, text);
        }
        sandbox
    }

    /// A copy of a folder of `examples/`.
    pub fn of_example(name: &str) -> Self {
        let sandbox = Self::new(&[]);
        let example = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples").join(name).join(".");
        assert!(
            Command::new("cp")
                .arg("-R")
                .arg(example)
                .arg(&sandbox.root)
                .status()
                .unwrap()
                .success()
        );
        sandbox
    }

    pub fn write(&self, path: &str, contents: impl AsRef<[u8]>) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.root.join(path)).unwrap()
    }

    pub fn make_executable(&self, path: &str) {
        fs::set_permissions(self.root.join(path), fs::Permissions::from_mode(0o755)).unwrap();
    }

    /// The whole environment of a program in the sandbox.
    pub fn environment(&self) -> Vec<(String, String)> {
        let own = [("HOME", self.home.to_str().unwrap()), ("LANG", "C.UTF-8"), ("TZ", "UTC")];
        let kept = ["PATH", "PYENV_ROOT"]
            .into_iter()
            .filter_map(|name| Some((name.to_owned(), std::env::var(name).ok()?)));
        own.into_iter()
            .map(|(name, value)| (name.to_owned(), value.to_owned()))
            .chain(kept)
            .collect()
    }

    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.root).env_clear().envs(self.environment()).stdin(Stdio::null());
        command
    }

    pub fn has_program(&self, name: &str) -> bool {
        Run::of(self.command("sh").args(["-c", "command -v \"$0\"", name])).code == 0
    }

    /// Runs whowins. `line` is split like a shell's, and may start with `NAME=value` words.
    pub fn run(&self, line: &str) -> Run {
        let words = shlex::split(line).unwrap();
        let variable = |word: &str| {
            let (name, value) = word.split_once('=')?;
            name.chars()
                .all(|letter| {
                    letter.is_ascii_uppercase() || letter.is_ascii_digit() || letter == '_'
                })
                .then(|| (name.to_owned(), value.to_owned()))
        };
        let variables: Vec<_> = words.iter().map_while(|word| variable(word)).collect();
        Run::of(self.command(PROGRAM).args(&words[variables.len()..]).envs(variables))
    }

    /// The answer as JSON; it must be complete.
    pub fn json(&self, line: &str) -> Value {
        let run = self.run(&format!("{line} --json"));
        assert_eq!(run.code, 0, "{line}: {}", run.stderr);
        serde_json::from_str(&run.stdout).unwrap()
    }

    /// Runs a script, in which git needs no set-up.
    pub fn shell(&self, script: &str) {
        let git = "git() { command git -c user.name=t -c user.email=t@example.com -c protocol.file.allow=always \"$@\"; }";
        let run = Run::of(self.command("sh").args(["-ec", &format!("{git}; {script}")]));
        assert_eq!(run.code, 0, "{}", run.stderr);
    }

    /// Commits everything, making a repository first if there is none.
    pub fn commit(&self) {
        self.shell("git init -q && git add -A && git commit -q --allow-empty -m step");
    }
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self {
            code: output.status.code().unwrap_or(-1),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }
}

/// Says that the running test is left out. Under `.ci/run`, which installs everything, that is a failure.
pub fn skip(needs: &str) {
    assert!(std::env::var_os("WHOWINS_TEST_NO_SKIP").is_none(), "this test needs {needs}");
    // Straight to stderr: the test runner hides what a passing test prints.
    let line = format!(
        "skipped {}: it needs {needs}\n",
        std::thread::current().name().unwrap_or("a test")
    );
    std::io::stderr().write_all(line.as_bytes()).unwrap();
}
