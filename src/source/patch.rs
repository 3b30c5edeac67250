//! Edits as a unified diff that `git apply` takes.

use std::ops::Range;

use similar::{Algorithm, DiffOp, capture_diff, group_diff_ops};

use super::EditedText;

const CONTEXT_LINES: usize = 3;

/// The diff of one file. It has no `diff --git` line, so git takes the file's name from the
/// directory in which `git apply` runs.
pub fn unified(file: &str, text: &EditedText) -> String {
    let result = text.result();
    let old_lines: Vec<&str> = text.original().split_inclusive('\n').collect();
    let new_lines: Vec<&str> = result.split_inclusive('\n').collect();

    let old_name = quoted(&format!("a/{file}"));
    let new_name = quoted(&format!("b/{file}"));
    let mut out = format!("--- {old_name}\n+++ {new_name}\n");
    for hunk in group_diff_ops(operations(text, &old_lines, &new_lines), CONTEXT_LINES) {
        let (Some(first), Some(last)) = (hunk.first(), hunk.last()) else { continue };
        let old_range = hunk_range(first.old_range().start..last.old_range().end);
        let new_range = hunk_range(first.new_range().start..last.new_range().end);
        out += &format!("@@ -{old_range} +{new_range} @@\n");
        for change in hunk.iter().flat_map(|it| it.iter_changes(&old_lines, &new_lines)) {
            out += &format!("{}{}", change.tag(), change.value());
            if !change.value().ends_with('\n') {
                out += "\n\\ No newline at end of file\n";
            }
        }
    }
    out
}

/// Compares only the lines that each edit touches. Comparing the whole texts would take time that
/// grows with the square of the number of edits.
fn operations(text: &EditedText, old_lines: &[&str], new_lines: &[&str]) -> Vec<DiffOp> {
    let count_lines = |text: &str| text.split_inclusive('\n').count();
    let mut operations = Vec::new();
    let mut old_index = 0;
    let mut new_index = 0;
    let mut compared_bytes = 0;
    for edit in text.edits_of_whole_lines() {
        let len = count_lines(&text.original()[compared_bytes..edit.range.start]);
        push(&mut operations, DiffOp::Equal { old_index, new_index, len });
        let old_start = old_index + len;
        let new_start = new_index + len;
        compared_bytes = edit.range.end;
        old_index = old_start + count_lines(&text.original()[edit.range]);
        new_index = new_start + count_lines(&edit.replacement);
        let old_range = old_start..old_index;
        let new_range = new_start..new_index;
        for found in capture_diff(Algorithm::Myers, old_lines, old_range, new_lines, new_range) {
            push(&mut operations, found);
        }
    }
    push(&mut operations, DiffOp::Equal { old_index, new_index, len: old_lines.len() - old_index });
    operations
}

/// Keeps each run of equal lines in one operation, which `group_diff_ops` relies on.
fn push(operations: &mut Vec<DiffOp>, next: DiffOp) {
    match (operations.last_mut(), next) {
        (_, DiffOp::Equal { len: 0, .. }) => {}
        (Some(DiffOp::Equal { len, .. }), DiffOp::Equal { len: more, .. }) => *len += more,
        _ => operations.push(next),
    }
}

/// `FIRST,COUNT`. An empty range is named after the line before it.
fn hunk_range(lines: Range<usize>) -> String {
    let first = if lines.is_empty() { lines.start } else { lines.start + 1 };
    format!("{first},{}", lines.len())
}

/// Spells a name as git does: in C's quotes, unless it is plain.
fn quoted(name: &str) -> String {
    let is_plain = |byte: u8| byte.is_ascii_graphic() && !matches!(byte, b'"' | b'\\');
    if name.bytes().all(is_plain) {
        return name.to_owned();
    }
    let escaped = name.bytes().map(|byte| {
        if is_plain(byte) { char::from(byte).to_string() } else { format!("\\{byte:03o}") }
    });
    format!("\"{}\"", escaped.collect::<String>())
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;
    use crate::source::Edit;

    fn edit(range: Range<usize>, replacement: &str) -> Edit {
        Edit { range, replacement: replacement.to_owned() }
    }

    #[test]
    fn each_edited_line_is_followed_by_what_replaces_it() {
        let edits = vec![edit(2..3, "B"), edit(0..1, "A"), edit(6..6, "d")];
        assert_eq!(
            unified("f", &EditedText::new("a\nb\nc\n".into(), edits)),
            "--- a/f\n+++ b/f\n@@ -1,3 +1,4 @@\n-a\n+A\n-b\n+B\n c\n+d\n\\ No newline at end of file\n"
        );
    }

    fn random_text(dice: &mut fastrand::Rng, longest: usize) -> String {
        (0..dice.usize(..=longest)).map(|_| ['a', 'b', '\n'][dice.usize(..3)]).collect()
    }

    #[test]
    fn git_makes_of_a_patch_what_the_edits_make() {
        let directory = tempfile::tempdir().unwrap();
        let mut dice = fastrand::Rng::with_seed(1);
        let mut patch = String::new();
        let mut expected = Vec::new();
        for number in 0..1000 {
            let original = random_text(&mut dice, 90);
            let mut cuts: Vec<usize> = (0..8).map(|_| dice.usize(..=original.len())).collect();
            cuts.sort_unstable();
            let edits = cuts.chunks(2).map(|pair| {
                let end = pair[1].min(pair[0] + dice.usize(..6));
                edit(pair[0]..end, &random_text(&mut dice, 5))
            });
            let text = EditedText::new(original.as_str().into(), edits.collect());
            if text.result() != original {
                let file = directory.path().join(number.to_string());
                std::fs::write(&file, original).unwrap();
                patch += &unified(&number.to_string(), &text);
                expected.push((file, text.result()));
            }
        }
        std::fs::write(directory.path().join("patch"), patch).unwrap();
        let mut git = Command::new("git");
        git.current_dir(&directory).args(["apply", "--whitespace=nowarn", "patch"]);
        assert!(git.status().unwrap().success());
        for (file, text) in expected {
            assert_eq!(std::fs::read_to_string(file).unwrap(), text);
        }
    }
}
