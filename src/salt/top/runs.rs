//! Lifting long runs of plain targets out of a templated top file.
//!
//! One `{{ grains.id }}` makes a top file differ for every minion. A run of targets without any Jinja
//! is therefore read once, and one line that stands for it is rendered and parsed in its stead.

use std::ops::Range;
use std::sync::Arc;

use super::block::{Block, Entry};
use crate::format::yaml;
use crate::salt::target::Nodegroups;
use crate::salt::yaml::SaltYaml;
use crate::value::{Key, Source};

const MIN_TARGETS: usize = 4;
/// No line that starts a target starts with one of these.
const NO_TARGETS: [char; 5] = ['-', '?', ':', ']', '}'];
/// Text before any of these may be captured, and so be changed before it is printed.
const ENDS_OF_CAPTURES: [&str; 7] =
    ["endmacro", "endcall", "endfilter", "endset", "endload", "endblock", "endraw"];

#[derive(Default)]
pub struct Runs(Vec<Arc<Block>>);

impl Runs {
    /// The runs of a template, and the template without them. Its other lines keep their numbers.
    pub fn lift(text: &str, source: Source, nodegroups: &Nodegroups) -> (Self, String) {
        let (mut runs, mut rest, mut copied) = (Self::default(), String::new(), 0);
        let mut lines_before = 0;
        let mut seen = foldhash::HashSet::default();
        for range in plain_runs(text) {
            let (before, run) = (&text[copied..range.start], &text[range.clone()]);
            let start = lines_before + before.matches('\n').count();
            // Salt refuses a repeated target, which the ordinary reading will say.
            let block = read(run, source, start as u32, nodegroups)
                .filter(|block| block.entries.keys().all(|target| seen.insert(target.clone())));
            let Some(block) = block else { continue };
            let lines = run.matches('\n').count();
            let (indent, padding) = (" ".repeat(indentation(run)), "\n".repeat(lines - 1));
            rest += &format!("{before}{indent}\"\\0{}\"{{#{padding}#}}: []\n", runs.0.len());
            runs.0.push(Arc::new(block));
            (copied, lines_before) = (range.end, start + lines);
        }
        (runs, rest + &text[copied..])
    }

    /// The run that a target stands for.
    pub fn behind(&self, target: &Key) -> Option<&Arc<Block>> {
        self.0.get(target.as_str()?.strip_prefix('\0')?.parse::<usize>().ok()?)
    }
}

/// `None` unless the run means the same on its own as in its place.
fn read(run: &str, source: Source, lines_before: u32, nodegroups: &Nodegroups) -> Option<Block> {
    if run.contains('&') || run.contains("<<") {
        return None;
    }
    let targets = yaml::parse_mapped(run.as_bytes(), &SaltYaml, &|mark| {
        source.line(lines_before + mark.line)
    })
    .ok()?;
    let entries = targets.as_map()?.iter().map(|(target, list)| {
        list.as_list()?;
        Entry::read(target, list, nodegroups).ok()
    });
    entries.collect::<Option<_>>().map(Block::new)
}

/// Stretches of whole targets. One that follows a tag is left out, since the tag may strip the space
/// before it; so is the last, unless another target surely follows, since a tag may add to its list.
fn plain_runs(text: &str) -> Vec<Range<usize>> {
    let uncaptured = ENDS_OF_CAPTURES.iter().filter_map(|end| text.rfind(end)).max();
    let mut runs = Vec::new();
    let mut end_run = |targets: &mut Vec<usize>| {
        if let [first, .., last] = targets[..]
            && targets.len() > MIN_TARGETS
        {
            runs.push(first..last);
        }
        targets.clear();
    };
    let (mut targets, mut depth) = (Vec::new(), 0);
    let (mut start, mut awaited, mut follows_tag) = (0, None, false);
    for line in text.split_inclusive('\n') {
        let is_within_tag = awaited.is_some();
        let is_plain = !has_tag(line, &mut awaited) && uncaptured.is_none_or(|end| start > end);
        let content = line.trim();
        let is_target =
            |depth| depth > 0 && indentation(line) == depth && !content.starts_with(NO_TARGETS);
        if !is_plain {
            targets.extend(
                (!is_within_tag && is_target(depth) && !content.starts_with(['{', '#']))
                    .then_some(start),
            );
            end_run(&mut targets);
            follows_tag = true;
        } else if !content.is_empty() && !content.starts_with('#') {
            if indentation(line) < depth {
                end_run(&mut targets);
            }
            if targets.is_empty() {
                depth = indentation(line);
            }
            targets
                .extend((!std::mem::take(&mut follows_tag) && is_target(depth)).then_some(start));
        }
        start += line.len();
    }
    end_run(&mut targets);
    runs
}

/// `awaited` is what ends the tag that is open between lines.
fn has_tag(mut line: &str, awaited: &mut Option<&'static str>) -> bool {
    let mut found = awaited.is_some();
    loop {
        if let Some(end) = awaited {
            let Some((_, rest)) = line.split_once(*end) else { return true };
            (line, *awaited) = (rest, None);
        }
        let tags = [("{{", "}}"), ("{%", "%}"), ("{#", "#}")].into_iter();
        let Some((at, end)) = tags.filter_map(|(start, end)| Some((line.find(start)?, end))).min()
        else {
            return found;
        };
        (line, *awaited, found) = (&line[at + 2..], Some(end), true);
    }
}

fn indentation(line: &str) -> usize {
    line.len() - line.trim_start_matches(' ').len()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn targets(numbers: Range<usize>) -> String {
        numbers.map(|number| format!("  n{number}:\n    - a\n")).collect()
    }

    fn lift(text: &str) -> (Vec<Vec<String>>, String) {
        let (runs, rest) = Runs::lift(text, Source::file("top.sls"), &Nodegroups::default());
        let lines = |block: &Arc<Block>| {
            block
                .entries
                .values()
                .map(|entry| format!("{}:{}", entry.text, entry.origin.line))
                .collect()
        };
        (runs.0.iter().map(lines).collect(), rest)
    }

    #[test]
    fn a_run_leaves_the_targets_beside_a_tag_and_all_line_numbers() {
        let text = format!("base:\n{}    - {{{{ x }}}}\n{}", targets(0..6), targets(6..12));
        let (runs, rest) = lift(&text);
        assert_eq!(
            runs,
            [
                &["n0:2", "n1:4", "n2:6", "n3:8", "n4:10"][..],
                &["n7:17", "n8:19", "n9:21", "n10:23"]
            ]
        );
        assert_eq!(rest.lines().count(), text.lines().count());
        assert_eq!(rest.lines().nth(13), Some("    - {{ x }}"));
    }

    #[test]
    fn the_last_target_is_lifted_only_before_the_start_of_another() {
        for (line, last) in
            [("  '{{ x }}': []", "n5:12"), ("  {{ x }}: []", "n4:10"), ("  # {{ x }}", "n4:10")]
        {
            let (runs, _) = lift(&format!("base:\n{}{line}\n", targets(0..6)));
            assert_eq!(runs[0].last().unwrap(), last, "{line}");
        }
    }

    #[test]
    fn text_that_jinja_captures_or_yaml_links_stays() {
        let many = targets(0..9);
        let anchored = many.replace("n4:", "n4: &a");
        for text in [
            format!("{{% load_yaml as x %}}\n{many}{{% endload %}}\n"),
            format!("{{% set x = '''\n{many}''' %}}\n"),
            format!("{{{{ saltenv }}}}:\n{anchored}"),
            format!("{{{{ saltenv }}}}:\n{many}{many}"),
        ] {
            assert_eq!(lift(&text), (Vec::new(), text.clone()));
        }
    }
}
