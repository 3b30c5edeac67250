//! What a top file says outside its Jinja, for one that cannot be rendered without the master's
//! own files.

/// The text with only those lines that every rendering has. The others are left empty, so that
/// lines keep their numbers.
pub fn plain_lines(text: &str) -> String {
    let mut kept = Vec::new();
    let mut open_blocks = 0_usize;
    let mut is_in_tag = false;
    // The indentation of a line that was left out, while the lines under it go by.
    let mut dropped_at = None;
    for line in text.lines() {
        let line_has_jinja = is_in_tag || ["{%", "{{", "{#"].iter().any(|tag| line.contains(tag));
        for tag in line.split("{%").skip(1) {
            match tag.trim_start_matches(['-', '+']).split_whitespace().next().unwrap_or_default() {
                "if" | "for" | "macro" => open_blocks += 1,
                word if word.starts_with("load_") => open_blocks += 1,
                word if word.starts_with("end") => open_blocks = open_blocks.saturating_sub(1),
                _ => {}
            }
        }
        let last_of = |marks: [&str; 2]| marks.iter().filter_map(|mark| line.rfind(mark)).max();
        let opened = last_of(["{%", "{#"]);
        let closed = last_of(["%}", "#}"]);
        if opened.is_some() || closed.is_some() {
            is_in_tag = opened > closed;
        }

        let content = line.trim_start();
        let depth = line.len() - content.len();
        let is_under = |above| depth > above || (depth == above && content.starts_with('-'));
        if content.is_empty() || content.starts_with('#') || dropped_at.is_some_and(is_under) {
            kept.push("");
        } else if open_blocks == 0
            && content.starts_with("{{")
            && content.contains("env")
            && depth == 0
        {
            // `{{ saltenv }}:` heads the targets of whichever environment is served.
            kept.push("base:");
        } else if open_blocks > 0 || line_has_jinja {
            dropped_at = (open_blocks == 0 && content.ends_with(':')).then_some(depth);
            kept.push("");
        } else {
            dropped_at = None;
            kept.push(line);
        }
    }
    without_empty_keys(kept)
}

/// Leaves out each key that has lost all that stood under it.
fn without_empty_keys(mut lines: Vec<&str>) -> String {
    let depth = |line: &str| line.len() - line.trim_start().len();
    let mut next = "";
    for line in lines.iter_mut().rev().filter(|line| !line.is_empty()) {
        let has_members = depth(next) > depth(line) || next.trim_start().starts_with('-');
        if line.trim_end().ends_with(':') && !has_members {
            *line = "";
        } else {
            next = line;
        }
    }
    lines.join("\n")
}
