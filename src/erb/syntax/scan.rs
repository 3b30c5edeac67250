//! Turns a template into Ruby code, as `ERB::Compiler` does.
//!
//! The code has ERB's own line breaks, since they decide how far a `#` comment reaches.

use crate::value::{Origin, Text};

/// The variable that holds the output.
pub const OUTPUT: &str = "_erbout";
/// The method that the code calls to print the text with a given number.
pub const PRINT_TEXT: &str = "__text";
/// The method that the code calls to print a value.
pub const PRINT_VALUE: &str = "__value";

pub struct Script {
    pub code: String,
    /// The template's own texts, each with its first line.
    pub texts: Vec<(Text, Origin)>,
    /// From each of these bytes of the code on, it was written at this line of the template.
    lines: Vec<(usize, Origin)>,
}

struct Scanner<'a> {
    rest: &'a str,
    at: Origin,
    script: Script,
}

pub fn script(template: &str, start: Origin) -> Script {
    let mut scanner = Scanner { rest: template, at: start, script: plain_script("", start) };
    while !scanner.rest.is_empty() {
        scanner.text();
        scanner.tag();
    }
    scanner.script
}

/// The script for code that stands in no tag.
pub fn plain_script(code: &str, start: Origin) -> Script {
    let preamble = format!("{OUTPUT} = +''; ");
    let mut script = Script { code: preamble, texts: Vec::new(), lines: vec![(0, start)] };
    script.add_code(code, start);
    script
}

impl Script {
    /// The line of the template that a byte of the code comes from.
    pub fn origin_of(&self, offset: u32) -> Origin {
        let after = self.lines.partition_point(|(start, _)| *start <= offset as usize);
        self.lines[after - 1].1
    }

    /// Adds code whose first line stands at `at`.
    fn add_code(&mut self, code: &str, at: Origin) {
        for (line, number) in code.split_inclusive('\n').zip(at.line..) {
            self.lines.push((self.code.len(), at.source.line(number)));
            self.code.push_str(line);
        }
    }

    fn add_text(&mut self, text: &str, at: Origin) {
        if text.is_empty() {
            return;
        }
        let end = if text.contains('\n') { "\n" } else { "" };
        self.add_code(&format!("{OUTPUT}.{PRINT_TEXT}({}){end}; ", self.texts.len()), at);
        self.texts.push((text.into(), at));
    }
}

impl<'a> Scanner<'a> {
    fn advance(&mut self, length: usize) -> &'a str {
        let (passed, rest) = self.rest.split_at(length);
        self.rest = rest;
        self.at.line += passed.matches('\n').count() as u32;
        passed
    }

    fn eat(&mut self, prefix: &str) -> bool {
        let is_there = self.rest.starts_with(prefix);
        if is_there {
            self.advance(prefix.len());
        }
        is_there
    }

    /// Reads up to the next tag.
    fn text(&mut self) {
        let at = self.at;
        let mut text = String::new();
        loop {
            let piece = self.advance(self.rest.find("<%").unwrap_or(self.rest.len()));
            // To ERB's scanner, the end of a tag is the start of a line too.
            let trimmed = piece.trim_end_matches([' ', '\t']);
            let trims =
                self.rest.starts_with("<%-") && (trimmed.is_empty() || trimmed.ends_with('\n'));
            text.push_str(if trims { trimmed } else { piece });
            if !self.eat("<%%") {
                return self.script.add_text(&text, at);
            }
            text.push_str("<%");
        }
    }

    fn tag(&mut self) {
        if !self.eat("<%") {
            return;
        }
        let at = self.at;
        let sign = ["=", "#", "-"].into_iter().find(|sign| self.eat(sign));
        let mut code = String::new();
        let trims = loop {
            let Some(end) = self.rest.find("%>") else {
                // ERB prints what stands in a tag that is never closed.
                code.push_str(self.advance(self.rest.len()));
                return self.script.add_text(&code, at);
            };
            let piece = &self.advance(end + "%>".len())[..end];
            if let Some(before) = piece.strip_suffix('%') {
                code.extend([before, "%>"]);
                continue;
            }
            code.push_str(piece.strip_suffix('-').unwrap_or(piece));
            break piece.ends_with('-');
        };
        match sign {
            Some("#") => {}
            Some("=") => self.script.add_code(&format!("{OUTPUT}.{PRINT_VALUE}(({code}))"), at),
            _ => self.script.add_code(&code, at),
        }
        let ends_line = trims && (self.eat("\n") || self.eat("\r\n"));
        if ends_line {
            self.script.code.push('\n');
        } else if !self.script.code.ends_with('\n') {
            self.script.code.push_str("; ");
        }
    }
}
