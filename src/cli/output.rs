//! Standard output: the chosen format, masking, and colour where it is wanted.

use std::io::{self, BufWriter, IoSlice, IsTerminal, Write};
use std::os::fd::AsFd;

use super::Stop;
use super::style::Paint;
use crate::diagnostic::Diagnostic;
use crate::fleet::{Fleet, NodeId};
use crate::format::write::json::{self, Layout};
use crate::format::write::text::printable;
use crate::format::write::yaml;
use crate::value::{Map, Origin, Secrets, Value};

/// What `--format` takes. Each command has some of these.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Text,
    Json,
    Yaml,
    Markdown,
    Dot,
    Mermaid,
    Github,
    Gitlab,
    Sarif,
    Junit,
}

impl Format {
    /// The formats of most commands.
    pub const USUAL: &[Self] = &[Self::Text, Self::Json, Self::Yaml];

    pub fn name(self) -> &'static str {
        match self {
            Self::Text => "text",
            Self::Json => "json",
            Self::Yaml => "yaml",
            Self::Markdown => "markdown",
            Self::Dot => "dot",
            Self::Mermaid => "mermaid",
            Self::Github => "github",
            Self::Gitlab => "gitlab",
            Self::Sarif => "sarif",
            Self::Junit => "junit",
        }
    }
}

/// The items of a list that is printed while they are made.
pub type Items<'a> = Box<dyn Iterator<Item = Result<Value, Diagnostic>> + 'a>;

pub struct Output {
    pub format: Format,
    pub secrets: Secrets,
    pub paint: Paint,
    is_terminal: bool,
    stdout: BufWriter<Box<dyn Write>>,
}

impl Output {
    pub fn new(format: Format) -> Self {
        let stdout = io::stdout();
        let paint = Paint::for_stream(&stdout);
        let is_terminal = stdout.is_terminal();
        // The standard handle would cut each write in two at its last line end.
        let unbuffered: Box<dyn Write> = match stdout.as_fd().try_clone_to_owned() {
            Ok(handle) => Box::new(std::fs::File::from(handle)),
            Err(_) => Box::new(stdout),
        };
        Self {
            format,
            secrets: Secrets::Masked,
            paint,
            is_terminal,
            stdout: BufWriter::with_capacity(1 << 16, unbuffered),
        }
    }

    pub fn is_terminal(&self) -> bool {
        self.is_terminal
    }

    /// Whether the answer is wanted as JSON or YAML.
    pub fn is_data(&self) -> bool {
        matches!(self.format, Format::Json | Format::Yaml)
    }

    /// Prints the whole answer as JSON or YAML.
    pub fn data(&mut self, value: &Value) -> io::Result<()> {
        match self.format {
            Format::Yaml => self.raw(&yaml::to_string(value, self.secrets)),
            _ => self.line(json::to_string(value, self.secrets, Layout::Indented)),
        }
    }

    /// Prints a dictionary whose last fields are lists, without holding those. In JSON each field
    /// and each item is one line.
    pub fn data_ending_in_lists(
        &mut self,
        fields: &[(&str, Value)],
        lists: Vec<(&str, Items)>,
    ) -> Result<(), Stop> {
        let secrets = self.secrets;
        let compact = |value: &Value| json::to_string(value, secrets, Layout::Compact);
        let is_yaml = self.format == Format::Yaml;
        if is_yaml {
            let head = fields.iter().map(|(name, value)| ((*name).into(), value.clone()));
            self.data(&head.collect::<Map>().into())?;
        } else {
            self.line("{")?;
            for (name, value) in fields {
                self.line(format!("  \"{name}\": {},", compact(value)))?;
            }
        }
        let count = lists.len();
        for (index, (name, items)) in lists.into_iter().enumerate() {
            if is_yaml {
                self.yaml_list(name, items)?;
            } else {
                self.json_list(name, items)?;
                self.line(if index + 1 < count { "," } else { "\n}" })?;
            }
        }
        Ok(())
    }

    fn yaml_list(&mut self, name: &str, items: Items) -> Result<(), Stop> {
        let mut items = items.peekable();
        self.line(format!("{name}:{}", if items.peek().is_none() { " []" } else { "" }))?;
        // Lists of one item each read as one list when they follow each other.
        for item in items {
            self.data(&Value::from_iter([item?]))?;
        }
        Ok(())
    }

    fn json_list(&mut self, name: &str, items: Items) -> Result<(), Stop> {
        self.raw(&format!("  \"{name}\": ["))?;
        let mut is_empty = true;
        for item in items {
            self.raw(if is_empty { "\n    " } else { ",\n    " })?;
            self.raw(&json::to_string(&item?, self.secrets, Layout::Compact))?;
            is_empty = false;
        }
        Ok(self.raw(if is_empty { "]" } else { "\n  ]" })?)
    }

    /// Prints the nodes' names as the whole answer.
    pub fn nodes(&mut self, fleet: &dyn Fleet, nodes: &[NodeId]) -> io::Result<()> {
        if self.is_data() {
            return self.data(&names(fleet, nodes));
        }
        for node in nodes {
            self.line(printable(fleet.nodes().name(*node)))?;
        }
        Ok(())
    }

    /// Prints one line. Text from a project must have gone through `Paint` or `printable`.
    pub fn line(&mut self, text: impl AsRef<str>) -> io::Result<()> {
        self.raw(text.as_ref())?;
        self.raw("\n")
    }

    /// Like `line`, without the line end.
    pub fn raw(&mut self, text: &str) -> io::Result<()> {
        self.take_terminal();
        self.stdout.write_all(text.as_bytes())
    }

    /// Like `raw` for each text, without copying them.
    pub fn raw_all<'a>(&mut self, texts: impl Iterator<Item = &'a str>) -> io::Result<()> {
        self.take_terminal();
        let mut slices: Vec<_> = texts
            .filter(|text| !text.is_empty())
            .map(|text| IoSlice::new(text.as_bytes()))
            .collect();
        let mut rest = slices.as_mut_slice();
        while !rest.is_empty() {
            match self.stdout.write_vectored(rest) {
                Ok(0) => return Err(io::ErrorKind::WriteZero.into()),
                Ok(count) => IoSlice::advance_slices(&mut rest, count),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.stdout.flush()
    }

    /// Clears the count of progress, if the answer goes to the same screen.
    fn take_terminal(&self) {
        if self.is_terminal {
            super::progress::retire();
        }
    }
}

/// The fields that give a place in JSON: `file` and `line`, or `origin` for a source that is no
/// file.
pub fn place_fields(origin: Origin) -> [(&'static str, Option<Value>); 2] {
    let is_file = origin.source.is_file();
    let line = (is_file && origin.line > 0).then(|| origin.line.into());
    [(if is_file { "file" } else { "origin" }, Some(origin.source.name().into())), ("line", line)]
}

pub fn place(origin: Origin) -> Value {
    crate::value::record(place_fields(origin))
}

/// The nodes' names, as a list.
pub fn names(fleet: &dyn Fleet, nodes: &[NodeId]) -> Value {
    nodes.iter().map(|node| fleet.nodes().name(*node).clone()).collect()
}

/// The `source` field of one side of a difference, which is there only with `--sources`.
pub fn source_field(side: Option<&Value>, with_sources: bool) -> Option<Value> {
    side.filter(|_| with_sources).map(|value| place(value.origin))
}
