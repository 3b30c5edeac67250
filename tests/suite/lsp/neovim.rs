//! A real Neovim, set up with the manual's lines, and worked by `driver.lua`.

use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use crate::sandbox::{PROGRAM, Sandbox, skip};

pub struct Neovim {
    child: Child,
    answers: BufReader<ChildStdout>,
}

/// The program, or `None` after saying that the test is left out.
pub fn program(sandbox: &Sandbox) -> Option<String> {
    let program = std::env::var("WHOWINS_TEST_NVIM").unwrap_or_else(|_| "nvim".to_owned());
    let test = ["--clean", "--headless", "+if has('nvim-0.11') | quit | endif", "+cquit"];
    let is_there =
        sandbox.command(&program).args(test).output().is_ok_and(|it| it.status.success());
    if !is_there {
        skip("Neovim 0.11 or later; `tools/services cargo test` installs it");
    }
    is_there.then_some(program)
}

/// Writes the manual's lines for Neovim into a file, with the built program on the path.
pub fn configuration(sandbox: &Sandbox) -> PathBuf {
    let manual = include_str!("../../../docs/editor.md");
    let lines = manual.split("```lua\n").nth(1).unwrap().split("```").next().unwrap();
    let directory = Path::new(PROGRAM).parent().unwrap().display();
    let path = sandbox.home.join("init.lua");
    let set_up =
        format!("vim.env.PATH = [[{directory}:]] .. vim.env.PATH\nvim.o.swapfile = false\n");
    std::fs::write(&path, set_up + lines).unwrap();
    path
}

impl Neovim {
    pub fn start(sandbox: &Sandbox) -> Option<Self> {
        let driver = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/suite/lsp/driver.lua");
        let mut command = sandbox.command(program(sandbox)?);
        command
            .args(["--headless", "-i", "NONE", "-u"])
            .arg(configuration(sandbox))
            .arg("-l")
            .arg(driver);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let answers = BufReader::new(child.stdout.take().unwrap());
        Some(Self { child, answers })
    }

    /// Calls a function of `driver.lua`: the list has its name, and then its arguments.
    #[track_caller]
    pub fn call(&mut self, call: Value) -> Value {
        writeln!(self.child.stdin.as_mut().unwrap(), "{call}").unwrap();
        let mut line = String::new();
        self.answers.read_line(&mut line).unwrap();
        let (is_done, result): (bool, Value) = serde_json::from_str(&line).unwrap();
        assert!(is_done, "{call}: {result}");
        result
    }

    #[track_caller]
    pub fn text_of(&mut self, call: Value) -> String {
        self.call(call).as_str().unwrap().to_owned()
    }

    #[track_caller]
    pub fn list_of(&mut self, call: Value) -> Vec<String> {
        serde_json::from_value(self.call(call)).unwrap()
    }

    /// Opens a file, and puts the cursor where `|` stands in a text that the file has.
    #[track_caller]
    pub fn go(&mut self, file: &str, needle: &str) -> &mut Self {
        self.call(json!(["go", file, needle]));
        self
    }

    /// Types at the cursor, in place of `old`.
    #[track_caller]
    pub fn replace(&mut self, old: &str, new: &str) -> &mut Self {
        self.call(json!(["type", old.len(), new]));
        self
    }

    #[track_caller]
    pub fn hover(&mut self) -> Vec<String> {
        lines_of_hover(&self.text_of(json!(["hover"])))
    }
}

impl Drop for Neovim {
    fn drop(&mut self) {
        drop(self.child.stdin.take());
        let _ = self.child.wait();
    }
}

/// The lines inside the fence, with one space between words.
pub fn lines_of_hover(markdown: &str) -> Vec<String> {
    let lines = markdown.lines().filter(|line| !line.starts_with("```"));
    lines.map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
}
