//! Standard output: the chosen format, masking, and colour where it is wanted.

use std::io::{self, BufWriter, IsTerminal, Write};

use super::style::Paint;
use crate::format::write::json::{self, Layout};
use crate::format::write::yaml;
use crate::value::{Origin, Secrets, Value};

pub struct Output {
    /// One of the command's formats.
    pub format: &'static str,
    pub secrets: Secrets,
    pub paint: Paint,
    is_terminal: bool,
    stdout: BufWriter<io::Stdout>,
}

impl Output {
    pub fn new(format: &'static str) -> Self {
        let stdout = io::stdout();
        let paint = Paint::for_stream(&stdout);
        Self {
            format,
            secrets: Secrets::Masked,
            paint,
            is_terminal: stdout.is_terminal(),
            stdout: BufWriter::with_capacity(1 << 16, stdout),
        }
    }

    /// Whether the answer is wanted as JSON or YAML.
    pub fn is_data(&self) -> bool {
        matches!(self.format, "json" | "yaml")
    }

    /// Prints the whole answer as JSON or YAML.
    pub fn data(&mut self, value: &Value) -> io::Result<()> {
        match self.format {
            "yaml" => self.raw(&yaml::to_string(value, self.secrets)),
            _ => self.line(json::to_string(value, self.secrets, Layout::Indented)),
        }
    }

    /// Text from a project must have gone through `Paint` or `printable`.
    pub fn line(&mut self, text: impl AsRef<str>) -> io::Result<()> {
        self.raw(text.as_ref())?;
        self.raw("\n")
    }

    pub fn raw(&mut self, text: &str) -> io::Result<()> {
        if self.is_terminal {
            super::progress::retire();
        }
        self.stdout.write_all(text.as_bytes())
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.stdout.flush()
    }
}

/// `file` and `line`, or `origin` for a source that is no file.
pub fn place_fields(origin: Origin) -> [(&'static str, Option<Value>); 2] {
    let is_file = origin.source.is_file();
    let line = (is_file && origin.line > 0).then(|| origin.line.into());
    [(if is_file { "file" } else { "origin" }, Some(origin.source.name().into())), ("line", line)]
}

pub fn place(origin: Origin) -> Value {
    crate::value::record(place_fields(origin))
}
