//! The comments that silence rules: `# whowins: ignore RULE, RULE -- reason` and
//! `# whowins: ignore-file RULE`.

use std::collections::HashSet;

/// What one file's comments silence.
#[derive(Default)]
pub struct Silenced {
    /// Each rule with its line; `None` is the whole file.
    rules: HashSet<(String, Option<u32>)>,
}

impl Silenced {
    pub fn in_text(text: &str) -> Self {
        let mut rules = HashSet::new();
        for (line, number) in text.trim_start_matches('\u{feff}').split('\n').zip(1..) {
            for (start, marker) in line.match_indices("whowins:") {
                let Some(before) = line[..start].trim_end().strip_suffix(['#', ';']) else {
                    continue;
                };
                let comment = line[start + marker.len()..].split("--").next().unwrap_or_default();
                let mut words =
                    comment.split([' ', '\t', '\r', ',', '#']).filter(|word| !word.is_empty());
                let is_alone = before.trim_matches([' ', '\t', '{', '#']).is_empty();
                let lines = match words.next() {
                    Some("ignore-file") => vec![None],
                    // A comment on a line of its own covers the next line. It covers its own too,
                    // since a finding about a whole file is at line 1.
                    Some("ignore") if is_alone => vec![Some(number), Some(number + 1)],
                    Some("ignore") => vec![Some(number)],
                    _ => continue,
                };
                for rule in words {
                    rules.extend(lines.iter().map(|line| (rule.to_owned(), *line)));
                }
            }
        }
        Self { rules }
    }

    pub fn covers(&self, rule: &str, line: u32) -> bool {
        !self.rules.is_empty()
            && [None, Some(line)].iter().any(|line| self.rules.contains(&(rule.to_owned(), *line)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_comment_covers_its_rules_and_its_lines_only() {
        let text = "a: 1 # whowins: ignore x -- not y\r\nb: 2\r\n  {# whowins: ignore y,z #}\r\nc: 3\r\nd: whowins: ignore x\r\n";
        let silenced = Silenced::in_text(text);
        let covered =
            |rule| (1..=5).filter(|line| silenced.covers(rule, *line)).collect::<Vec<_>>();
        assert_eq!([covered("x"), covered("y"), covered("z")], [vec![1], vec![3, 4], vec![3, 4]]);
        assert!(Silenced::in_text("a: 1\n; whowins: ignore-file x\n").covers("x", 1));
    }
}
