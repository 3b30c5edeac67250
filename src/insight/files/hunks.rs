//! The lines in which two texts of a file differ.

use std::borrow::Cow;
use std::ops::Range;

use similar::{Algorithm, DiffOp, DiffTag, capture_diff, group_diff_ops};

use super::lines::{Line, lines, with_replaced_parts};
use crate::value::Secrets;
use crate::value::traced_text::{Hidden, TracedText};

const CONTEXT_LINES: usize = 3;
/// Comparing takes time that grows with the square of the lines that differ. Where more than these
/// lie between the first difference and the last, they all count as replaced.
const MAX_COMPARED_LINES: usize = 20_000;

/// Some changed lines, with the unchanged ones around them.
#[derive(Clone, Debug)]
pub struct Hunk {
    /// The lines of the old text that the hunk covers, counted from 0.
    pub old: Range<usize>,
    pub new: Range<usize>,
    pub lines: Vec<(Sign, Line)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sign {
    Kept,
    Removed,
    Added,
}

impl Sign {
    /// The character that starts such a line in a unified diff.
    pub fn letter(self) -> char {
        match self {
            Self::Kept => ' ',
            Self::Removed => '-',
            Self::Added => '+',
        }
    }
}

impl Hunk {
    /// The hunk's first line in a unified diff: `@@ -1,3 +1,4 @@`.
    pub fn heading(&self) -> String {
        // An empty range is named after the line before it.
        let spelled = |lines: &Range<usize>| {
            format!("{},{}", lines.start + usize::from(!lines.is_empty()), lines.len())
        };
        format!("@@ -{} +{} @@", spelled(&self.old), spelled(&self.new))
    }
}

/// The differences of two texts. A line whose secret changes is listed, though both its sides may
/// look the same.
pub fn hunks(old: &TracedText, new: &TracedText, secrets: Secrets) -> Vec<Hunk> {
    let old_text = comparable(old, secrets);
    let new_text = comparable(new, secrets);
    let old_lines = lines(old, secrets);
    let new_lines = lines(new, secrets);
    let mut hunks = Vec::new();
    for group in group_diff_ops(operations(&split(&old_text), &split(&new_text)), CONTEXT_LINES) {
        let (Some(first), Some(last)) = (group.first(), group.last()) else { continue };
        let mut lines = Vec::new();
        for operation in &group {
            let before = old_lines[operation.old_range()].iter().cloned();
            let after = new_lines[operation.new_range()].iter().cloned();
            if operation.tag() == DiffTag::Equal {
                lines.extend(after.map(|line| (Sign::Kept, line)));
            } else {
                lines.extend(before.map(|line| (Sign::Removed, line)));
                lines.extend(after.map(|line| (Sign::Added, line)));
            }
        }
        hunks.push(Hunk {
            old: first.old_range().start..last.old_range().end,
            new: first.new_range().start..last.new_range().end,
            lines,
        });
    }
    hunks
}

/// The lines that one `comparable` text loses and gains to become the other, each after its sign.
/// Two diffs that differ only in their context have the same.
pub fn changed_lines(old: &str, new: &str) -> String {
    let old_lines = split(old);
    let new_lines = split(new);
    let mut changed = String::new();
    for operation in operations(&old_lines, &new_lines) {
        if operation.tag() != DiffTag::Equal {
            changed.extend(old_lines[operation.old_range()].iter().flat_map(|line| ["-", line]));
            changed.extend(new_lines[operation.new_range()].iter().flat_map(|line| ["+", line]));
        }
    }
    changed
}

/// The text in a form that is only good for comparing, and must never be shown. It has as many
/// lines as the shown text. A secret differs from its equal in the clear, or calling the two equal
/// would give it away. The reason why a part is unknown does not count, since it names a line that
/// any edit may move.
pub fn comparable(traced: &TracedText, secrets: Secrets) -> Cow<'_, str> {
    with_replaced_parts(traced, secrets, |part| match part.reason {
        Hidden::Secret => format!("\0{:?}", &traced.text[part.range.clone()]).into(),
        Hidden::Encrypted => "\0encrypted".into(),
        Hidden::Unknown(_) => "\0unknown".into(),
    })
}

fn split(text: &str) -> Vec<&str> {
    text.split_inclusive('\n').collect()
}

fn operations(old: &[&str], new: &[&str]) -> Vec<DiffOp> {
    let is_same = |(a, b): &(&&str, &&str)| a == b;
    let head = old.iter().zip(new).take_while(is_same).count();
    let tail = old[head..].iter().rev().zip(new[head..].iter().rev()).take_while(is_same).count();
    let old_len = old.len() - head - tail;
    let new_len = new.len() - head - tail;
    if old_len + new_len <= MAX_COMPARED_LINES {
        return capture_diff(Algorithm::Myers, old, 0..old.len(), new, 0..new.len());
    }
    vec![
        DiffOp::Equal { old_index: 0, new_index: 0, len: head },
        DiffOp::Replace { old_index: head, old_len, new_index: head, new_len },
        DiffOp::Equal { old_index: head + old_len, new_index: head + new_len, len: tail },
    ]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::insight::files::shown_text;
    use crate::value::traced_text::HiddenPart;

    fn random_text(dice: &mut fastrand::Rng) -> TracedText {
        let mut traced = TracedText::default();
        for _ in 0..dice.usize(..30) {
            let start = traced.text.len();
            let reason = match dice.usize(..12) {
                0 => Hidden::Secret,
                1 => Hidden::Unknown("why\nnot".into()),
                _ => {
                    traced.text += ["a", "é", "\n", "\n"][dice.usize(..4)];
                    continue;
                }
            };
            traced.text += ["", "X", "X\nX", "X\n"][dice.usize(..4)];
            traced.hidden.push(HiddenPart { range: start..traced.text.len(), reason });
        }
        traced
    }

    fn with_break(line: &Line) -> String {
        format!("{}{}", line.text, if line.has_break { "\n" } else { "" })
    }

    #[test]
    fn the_hunks_turn_one_shown_text_into_the_other_and_show_nothing_hidden() {
        let mut dice = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let old = random_text(&mut dice);
            let new = random_text(&mut dice);
            let mut patched: Vec<String> =
                lines(&old, Secrets::Masked).iter().map(with_break).collect();
            assert_eq!(patched.concat(), shown_text(&old, Secrets::Masked));
            for hunk in hunks(&old, &new, Secrets::Masked).into_iter().rev() {
                assert!(hunk.lines.iter().all(|(_, line)| !line.text.contains('X')));
                let kept = hunk.lines.iter().filter(|(sign, _)| *sign != Sign::Removed);
                patched.splice(hunk.old, kept.map(|(_, line)| with_break(line)));
            }
            assert_eq!(patched.concat(), shown_text(&new, Secrets::Masked));
        }
    }

    #[test]
    fn texts_too_long_to_compare_are_replaced_between_their_common_ends() {
        let text = |word: &str| {
            let middle: String = (0..MAX_COMPARED_LINES).map(|n| format!("{word}{n}\n")).collect();
            TracedText { text: format!("first\n{middle}last\n"), ..TracedText::default() }
        };
        let found = hunks(&text("a"), &text("b"), Secrets::Masked);
        assert_eq!(Vec::from_iter(found.iter().map(Hunk::heading)), ["@@ -1,20002 +1,20002 @@"]);
        assert_eq!(found[0].lines.len(), 2 * MAX_COMPARED_LINES + 2);
    }
}
