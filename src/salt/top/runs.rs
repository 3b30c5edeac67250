//! Lifting long runs of plain targets out of a templated top file.
//!
//! One `{{ grains.id }}` makes a top file differ for every minion. A run of targets without any
//! Jinja is therefore read once, and one line that stands for it is rendered and parsed in its
//! stead. Without this, `vars --all --json` on 10,000 minions takes 3.6 times as long.

use std::ops::Range;
use std::sync::Arc;

use super::{TargetBlock, TopEntry};
use crate::format::yaml;
use crate::jinja::{Outline, Tag, TagKind};
use crate::salt::target::Nodegroups;
use crate::salt::yaml::SaltYaml;
use crate::value::{Key, Source};

/// A run of fewer targets is not worth lifting.
const MIN_TARGETS: usize = 4;
/// No line that starts a target starts with one of these.
const NO_TARGETS: [char; 5] = ['-', '?', ':', ']', '}'];

#[derive(Default)]
pub struct LiftedRuns(Vec<Arc<TargetBlock>>);

impl LiftedRuns {
    /// Returns the runs of a template, and the template without them. Its other lines keep their
    /// numbers.
    pub fn lift(text: &str, source: Source, nodegroups: &Nodegroups) -> (Self, String) {
        let mut blocks = Vec::new();
        let mut rest = String::new();
        let mut copied = 0;
        let mut lines_copied = 0;
        let mut seen = foldhash::HashSet::default();
        for range in plain_runs(text) {
            let before = &text[copied..range.start];
            let run = &text[range.clone()];
            let lines_before = lines_copied + before.matches('\n').count();
            let Some(block) = read(run, source, lines_before as u32, nodegroups) else { continue };
            // Salt refuses a repeated target, which the ordinary reading will say.
            if !block.entries.keys().all(|target| seen.insert(target.clone())) {
                continue;
            }
            // The target that stands for the run is a NUL and the run's index, which no real one
            // is. A Jinja comment takes up the rest of the run's lines.
            let lines = run.matches('\n').count();
            let indent = " ".repeat(indentation(run));
            let padding = "\n".repeat(lines - 1);
            rest += &format!("{before}{indent}\"\\0{}\"{{#{padding}#}}: []\n", blocks.len());
            blocks.push(Arc::new(block));
            copied = range.end;
            lines_copied = lines_before + lines;
        }
        (Self(blocks), rest + &text[copied..])
    }

    /// The run that a target of the rendered file stands for, if it stands for one.
    pub fn run_for(&self, target: &Key) -> Option<&Arc<TargetBlock>> {
        self.0.get(target.as_str()?.strip_prefix('\0')?.parse::<usize>().ok()?)
    }
}

/// Reads a run by itself, or returns `None` if it might mean something else in its place.
fn read(
    run: &str,
    source: Source,
    lines_before: u32,
    nodegroups: &Nodegroups,
) -> Option<TargetBlock> {
    // An anchor or a merge key ties the run to the text around it.
    if run.contains('&') || run.contains("<<") {
        return None;
    }
    let targets = yaml::parse_mapped(run.as_bytes(), &SaltYaml, &|mark| {
        source.line(lines_before + mark.line)
    })
    .ok()?;
    let entries = targets.as_map()?.iter().map(|(target, list)| {
        list.as_list()?;
        TopEntry::read(target, list, nodegroups).ok()
    });
    entries.collect::<Option<_>>().map(TargetBlock::new)
}

/// The stretches of whole targets that have no Jinja in them. A target that follows a tag is left
/// out, since the tag may strip the space before it. So is the last of a stretch, unless another
/// target surely follows, since a tag may add to its list.
fn plain_runs(text: &str) -> Vec<Range<usize>> {
    let outline = Outline::of(text);
    if !outline.parses() {
        return Vec::new();
    }
    // Text that Jinja captures may be changed before it is printed, and in a raw block the line
    // that stands for a run would not be rendered. Nothing before the last of those is lifted.
    let raw_tags = outline.tags.iter().filter(|tag| tag.kind == TagKind::Raw);
    let captures = outline.captures.iter().chain(raw_tags.map(|tag| &tag.bytes));
    let end_of_captures = captures.map(|bytes| bytes.end).max().unwrap_or(0);

    let mut finder = RunFinder::default();
    let mut start = 0;
    for line in text.split_inclusive('\n') {
        let end = start + line.len();
        match first_tag_in(&outline.tags, start..end) {
            Some(tag) if tag.bytes.start < start => finder.end_at_tag(),
            None if start >= end_of_captures => finder.plain_line(line, start),
            _ => finder.line_with_tag(line, start),
        }
        start = end;
    }
    finder.end_run();
    finder.runs
}

/// The first of the tags that overlaps these bytes.
fn first_tag_in(tags: &[Tag], bytes: Range<usize>) -> Option<&Tag> {
    let first = tags.partition_point(|tag| tag.bytes.end <= bytes.start);
    tags.get(first).filter(|tag| tag.bytes.start < bytes.end)
}

/// Is given the lines of a top file in order, and finds the runs among them.
#[derive(Default)]
struct RunFinder {
    runs: Vec<Range<usize>>,
    /// The offset of each target of the present run. The last one only marks the run's end.
    target_starts: Vec<usize>,
    /// The indentation of those targets.
    depth: usize,
    follows_tag: bool,
}

impl RunFinder {
    fn plain_line(&mut self, line: &str, start: usize) {
        let content = line.trim();
        if content.is_empty() || content.starts_with('#') {
            return;
        }
        if indentation(line) < self.depth {
            self.end_run();
        }
        if self.target_starts.is_empty() {
            self.depth = indentation(line);
        }
        if !self.follows_tag && self.starts_target(line) {
            self.target_starts.push(start);
        }
        self.follows_tag = false;
    }

    fn line_with_tag(&mut self, line: &str, start: usize) {
        if self.starts_target(line) && !line.trim().starts_with(['{', '#']) {
            self.target_starts.push(start);
        }
        self.end_at_tag();
    }

    fn end_at_tag(&mut self) {
        self.end_run();
        self.follows_tag = true;
    }

    fn starts_target(&self, line: &str) -> bool {
        self.depth > 0 && indentation(line) == self.depth && !line.trim().starts_with(NO_TARGETS)
    }

    fn end_run(&mut self) {
        if let [first, .., last] = self.target_starts[..]
            && self.target_starts.len() > MIN_TARGETS
        {
            self.runs.push(first..last);
        }
        self.target_starts.clear();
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
        let (runs, rest) = LiftedRuns::lift(text, Source::file("top.sls"), &Nodegroups::default());
        let lines = |block: &Arc<TargetBlock>| {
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
