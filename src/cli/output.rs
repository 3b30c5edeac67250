//! Standard output: the chosen format, masking, and colour where it is wanted.

use std::io::{self, BufWriter, IoSlice, IsTerminal, Write};
use std::os::fd::AsFd;

use super::style::Paint;
use crate::fleet::{Fleet, NodeId};
use crate::format::write::json::{self, Layout};
use crate::format::write::text::printable;
use crate::format::write::yaml;
use crate::insight::leaves::Difference;
use crate::value::{Map, Origin, Secrets, Value};

pub struct Output {
    /// One of the command's formats.
    pub format: &'static str,
    pub secrets: Secrets,
    pub paint: Paint,
    is_terminal: bool,
    stdout: BufWriter<Box<dyn Write>>,
}

impl Output {
    pub fn new(format: &'static str) -> Self {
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

    /// Prints a dictionary whose last field is a list, without holding that list. In JSON each
    /// field and each item is one line.
    pub fn data_ending_in_list(
        &mut self,
        fields: &[(&str, Value)],
        name: &str,
        items: impl Iterator<Item = Value>,
    ) -> io::Result<()> {
        let (secrets, mut items) = (self.secrets, items.peekable());
        let mut head: Map =
            fields.iter().map(|(name, value)| ((*name).into(), value.clone())).collect();
        if items.peek().is_none() {
            head.insert(name.into(), items.collect());
            return self.data(&head.into());
        }
        if self.format == "yaml" {
            self.line(format!("{}{name}:", yaml::to_string(&head.into(), secrets)))?;
            return items.try_for_each(|item| self.data(&Value::from_iter([item])));
        }
        let compact = |value: &Value| json::to_string(value, secrets, Layout::Compact);
        self.line("{")?;
        fields.iter().try_for_each(|(name, value)| {
            self.line(format!("  \"{name}\": {},", compact(value)))
        })?;
        self.raw(&format!("  \"{name}\": ["))?;
        for (index, item) in items.enumerate() {
            self.raw(if index == 0 { "\n    " } else { ",\n    " })?;
            self.raw(&compact(&item))?;
        }
        self.line("\n  ]\n}")
    }

    /// Prints the nodes' names as the whole answer.
    pub fn nodes(&mut self, fleet: &dyn Fleet, nodes: &[NodeId]) -> io::Result<()> {
        if self.is_data() {
            return self.data(&names(fleet, nodes));
        }
        nodes.iter().try_for_each(|node| self.line(printable(fleet.nodes().name(*node))))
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

    /// Like `raw` for each, without copying them.
    pub fn raw_all<'a>(&mut self, texts: impl Iterator<Item = &'a str>) -> io::Result<()> {
        self.raw("")?;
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

pub fn names(fleet: &dyn Fleet, nodes: &[NodeId]) -> Value {
    nodes.iter().map(|node| fleet.nodes().name(*node).clone()).collect()
}

/// The two values of a difference and their two sources, under these four names.
pub fn side_fields(
    names: [&'static str; 4],
    difference: &Difference,
    [left, right]: [Option<Origin>; 2],
) -> impl Iterator<Item = (&'static str, Option<Value>)> + use<> {
    names.into_iter().zip([
        difference.left.clone(),
        difference.right.clone(),
        left.map(place),
        right.map(place),
    ])
}
