//! The variables of an INI inventory, and the `name=value` words that it shares with tasks.

use super::expressions::Expressions;
use crate::ansible::arguments::words;
use crate::fleet::references::Collector;
use crate::source::Spelling;

pub fn ini_inventory(out: &mut Collector) {
    if super::is_encrypted(out) {
        return;
    }
    let mut is_in_vars = false;
    let mut start = 0;
    for written in out.text.split_inclusive('\n') {
        let line = written.trim();
        let line_start = start + written.len() - written.trim_start().len();
        start += written.len();
        if line.starts_with('[') && !line.contains('=') {
            is_in_vars = line.contains(":vars]");
        }
        if line.starts_with(['#', ';']) || !line.contains('=') {
            continue;
        }
        let line = Spelling::written(line, line_start);
        let variables =
            if is_in_vars { Vec::from_iter(assignment(&line)) } else { assignments(&line) };
        for (name, value) in variables {
            out.within = Some(out.define(&name));
            Expressions::default().text(out, &value);
            out.within = None;
        }
    }
}

/// The `name=value` words of a line, up to a comment.
pub fn assignments(line: &Spelling) -> Vec<(Spelling, Spelling)> {
    let mut text = line.text();
    let spaced = text.replace('\t', " ");
    // A quote in a comment need not be closed.
    let words = words(&spaced).or_else(|| words(spaced.rsplit_once(" #")?.0)).unwrap_or_default();
    let mut found = Vec::new();
    let mut position = 0;
    text = &spaced;
    for word in words.into_iter().take_while(|word| !word.starts_with('#')) {
        let start = position + text[position..].find(word).unwrap_or_default();
        position = start + word.len();
        found.extend(assignment(&line.part(start..position)));
    }
    found
}

/// Splits at the first `=`, and takes the blanks and quotes off both sides.
fn assignment(written: &Spelling) -> Option<(Spelling, Spelling)> {
    let text = written.text();
    let (name, value) = text.split_once('=')?;
    let mut start = text.len() - value.trim_start().len();
    let mut end = text.len();
    if end > start + 1
        && ["\"", "'"].iter().any(|it| text[start..].starts_with(it) && text.ends_with(it))
    {
        start += 1;
        end -= 1;
    }
    Some((written.part(0..name.trim_end().len()), written.part(start..end)))
}
