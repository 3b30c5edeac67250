//! Edited lines as a unified diff.

use super::removal::Lines;

const CONTEXT: usize = 3;

/// Without git's own header, the name is taken from the directory in which `git apply` runs.
pub fn diff(file: &str, lines: &Lines) -> String {
    let mut out =
        format!("--- {}\n+++ {}\n", quoted(&format!("a/{file}")), quoted(&format!("b/{file}")));
    let changed: Vec<usize> = lines.changed.keys().copied().collect();
    let mut dropped = 0;
    for hunk in changed.chunk_by(|one, next| next - one <= 2 * CONTEXT + 1) {
        let (start, end) = (
            hunk[0].saturating_sub(CONTEXT),
            (hunk[hunk.len() - 1] + CONTEXT + 1).min(lines.before.len()),
        );
        let gone = hunk.iter().filter(|index| lines.changed[*index].is_empty()).count();
        let kept = end - start - gone;
        out += &format!(
            "@@ -{},{} +{},{kept} @@\n",
            start + 1,
            end - start,
            start - dropped + usize::from(kept > 0)
        );
        dropped += gone;
        for index in start..end {
            let new = lines.changed.get(&index);
            push(&mut out, if new.is_some() { '-' } else { ' ' }, &lines.before[index]);
            new.filter(|new| !new.is_empty()).into_iter().for_each(|new| push(&mut out, '+', new));
        }
    }
    out
}

fn push(out: &mut String, sign: char, line: &str) {
    out.push(sign);
    out.push_str(line);
    if !line.ends_with('\n') {
        out.push_str("\n\\ No newline at end of file\n");
    }
}

/// As git spells a name: in C's quotes, unless it is plain.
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
