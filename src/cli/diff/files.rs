//! What `--files` adds to a diff: the rows of JSON, and what the text and the Markdown both say.

use std::cmp::Reverse;

use crate::cli::Completeness;
use crate::cli::output::Output;
use crate::cli::style::{
    BAD, DOUBTFUL, FAINT, GAINED, GOOD, LOST, PLACE, PLAIN, STRONG, Verbosity, nodes_in_words,
};
use crate::diagnostic::Result;
use crate::fleet::NodeId;
use crate::format::write::text::{counted, printable, some_of};
use crate::insight::diff::{Diff, FileChange, FileDiff, FileStory, Question, Showing, Sides};
use crate::insight::files::{self, Sign};
use crate::insight::groups::Membership;
use crate::value::traced_text::Detail;
use crate::value::{Text, Value, record};

/// A path with more distinct changes than this is cut short: a template can give each node its own.
const MAX_CHANGES_OF_PATH: usize = 4;
/// Without `--verbose`, no more changes than this are told.
const MAX_CHANGES: usize = 100;
/// Without `--verbose`, one change's diff is cut after so many lines.
const MAX_LINES: usize = 60;
/// Lists of causes, restarts and paths end after this many.
pub const MAX_LISTED: usize = 4;

/// One row of `"files"`.
pub fn row(change: &FileChange, question: Question) -> Result<Value> {
    let sides = change.files(question, Detail::Text)?;
    let Sides { old, new } = sides.map(|file| file.as_ref().map(files::as_value));
    Ok(record([
        ("path", Some(change.path.clone().into())),
        ("nodes", Some(change.nodes.iter().cloned().collect())),
        ("before", old),
        ("after", new),
        ("restarts", Some(change.restarts.iter().cloned().collect())),
    ]))
}

/// The files that could not be compared in full.
pub fn uncompared_as_data(diff: &FileDiff) -> Value {
    let rows = diff.uncompared.iter().map(|file| {
        let nodes = file.nodes.iter().cloned().collect();
        record([("path", Some(file.path.clone().into())), ("nodes", Some(nodes))])
    });
    rows.collect()
}

/// The changes of one path that are told, with those of most nodes first.
pub struct PathChanges<'a> {
    pub shown: Vec<&'a FileChange>,
    /// The others in words: "and 7 other changes on 9 nodes".
    pub rest: Option<String>,
}

/// The changes to tell. The paths that do not fit are left out.
pub fn chosen(diff: &FileDiff, verbosity: Verbosity) -> Vec<PathChanges<'_>> {
    let mut paths = Vec::new();
    let mut count = 0;
    for changes in diff.by_path() {
        if count >= verbosity.most(MAX_CHANGES) {
            break;
        }
        let mut shown: Vec<&FileChange> = changes.iter().collect();
        shown.sort_by_key(|change| Reverse(change.nodes.len()));
        let rest = (shown.len() > verbosity.most(MAX_CHANGES_OF_PATH)).then(|| {
            let rest = shown.split_off(MAX_CHANGES_OF_PATH - 1);
            let nodes = rest.iter().map(|change| change.nodes.len()).sum();
            format!("and {} on {}", counted(rest.len(), "other change"), counted(nodes, "node"))
        });
        count += shown.len();
        paths.push(PathChanges { shown, rest });
    }
    paths
}

/// Puts changes into words.
pub struct Teller<'a> {
    pub question: Question<'a>,
    pub values: &'a Diff,
    pub files: &'a FileDiff,
    pub verbosity: Verbosity,
}

/// One change in words. All of it is the project's text.
pub struct Told {
    pub path: Text,
    /// The file is "new", "no longer written", or neither.
    pub fate: Option<&'static str>,
    pub nodes: String,
    /// Each edit that makes the change: its key, if it has one, and its place.
    pub causes: Vec<(Option<String>, String)>,
    pub restarts: Vec<Text>,
    /// Why the nodes may not get this text.
    pub doubt: Option<String>,
    /// The lines of the unified diff, without control characters but for tabs.
    pub lines: Vec<String>,
    /// What follows the diff: how many lines were cut, and how many other changes the path has.
    pub remarks: Vec<String>,
}

impl Teller<'_> {
    pub fn tell(&self, paths: &[PathChanges], showing: Showing) -> Result<Vec<Told>> {
        // The graph of a large fleet is costly, and is made only if it is needed.
        let mut groups = None;
        let mut all: Vec<Told> = Vec::new();
        for path in paths {
            for change in &path.shown {
                let story = change.story(self.question, self.values, showing)?;
                all.push(self.told(change, &story, self.nodes_of(change, &mut groups)));
            }
            if let Some(last) = all.last_mut() {
                last.remarks.extend(path.rest.clone());
            }
        }
        Ok(all)
    }

    fn nodes_of(&self, change: &FileChange, groups: &mut Option<Membership>) -> String {
        let fleet = self.question.new;
        let mut group = None;
        if (2..self.files.compared).contains(&change.nodes.len()) {
            let ids: Vec<NodeId> =
                change.nodes.iter().filter_map(|name| fleet.nodes().id(name)).collect();
            group = groups.get_or_insert_with(|| Membership::of(fleet)).name_for(&ids);
        }
        nodes_in_words(change.nodes.iter(), group.as_deref(), self.files.compared)
    }

    fn told(&self, change: &FileChange, story: &FileStory, nodes: String) -> Told {
        let fate = match &story.files {
            Sides { old: None, .. } => Some("new"),
            Sides { new: None, .. } => Some("no longer written"),
            _ => None,
        };
        let doubts = story.files.as_ref().map(|file| file.as_ref()?.doubt.as_ref());
        let doubt = match doubts {
            Sides { new: Some(doubt), .. } => Some(doubt.to_string()),
            Sides { old: Some(doubt), .. } => Some(format!("before the change: {doubt}")),
            _ => None,
        };
        let causes = story
            .causes
            .iter()
            .map(|cause| (cause.key.as_ref().map(ToString::to_string), cause.at.to_string()));
        let mut lines = unified(story);
        let most = self.verbosity.most(MAX_LINES);
        let mut remarks = Vec::new();
        if lines.len() > most + 1 {
            remarks.push(format!("and {}", counted(lines.len() - most, "more line")));
            lines.truncate(most);
        }
        let path = change.path.clone();
        let restarts = change.restarts.clone();
        Told { path, fate, nodes, causes: causes.collect(), restarts, doubt, lines, remarks }
    }
}

fn unified(story: &FileStory) -> Vec<String> {
    let mut lines = Vec::new();
    for hunk in &story.hunks {
        lines.push(hunk.heading());
        for (sign, line) in &hunk.lines {
            let parts: Vec<_> = line.text.split('\t').map(printable).collect();
            lines.push(format!("{}{}", sign.letter(), parts.join("\t")));
            if !line.has_break && *sign != Sign::Kept {
                lines.push("\\ No newline at end of file".to_owned());
            }
        }
    }
    lines
}

/// The headline: "2 files change on 9 of 24 nodes".
pub fn summary(diff: &FileDiff, completeness: Completeness) -> String {
    let compared = counted(diff.compared, "node");
    let is_whole = completeness == Completeness::Whole && diff.uncompared.is_empty();
    match diff.by_path().count() {
        0 if is_whole => format!("No file changes on {compared}"),
        0 => format!("Incomplete: no change of a file is known on {compared}"),
        1 => format!("1 file changes on {} of {compared}", diff.touched),
        paths => format!("{paths} files change on {} of {compared}", diff.touched),
    }
}

/// Says how many files could not be compared in full, for a list of them to follow.
pub fn uncompared_lead(diff: &FileDiff) -> Option<String> {
    let verb = match diff.uncompared.len() {
        0 => return None,
        1 => "has",
        _ => "have",
    };
    let files = counted(diff.uncompared.len(), "file");
    Some(format!("{files} {verb} unknown or encrypted parts, which may change too"))
}

/// Each change that is told, and then the headline.
pub fn as_text(
    diff: &FileDiff,
    told: &[Told],
    completeness: Completeness,
    verbosity: Verbosity,
    out: &Output,
) -> String {
    let paint = out.paint;
    let most = verbosity.most(MAX_LISTED);
    let mut text = "\n".to_owned();
    for change in told {
        text += &change_as_text(change, most, out);
        text.push('\n');
    }
    let told_paths = told.chunk_by(|a, b| a.path == b.path).count();
    text += &paint.rest(diff.by_path().count(), told_paths, "--verbose");
    let mut headline = summary(diff, completeness);
    let restarts = diff.restarts();
    if !restarts.is_empty() {
        headline += &format!(", which would restart: {}", some_of(restarts.iter(), most));
    }
    text += &(paint.with(STRONG, headline) + "\n");
    if let Some(lead) = uncompared_lead(diff) {
        let paths = some_of(diff.uncompared.iter().map(|file| &file.path), most);
        text += &(paint.with(DOUBTFUL, format!("{lead}: {paths}")) + "\n");
    }
    text
}

fn change_as_text(change: &Told, most: usize, out: &Output) -> String {
    let paint = out.paint;
    let mut text = paint.with(STRONG, &change.path);
    if let Some(fate) = change.fate {
        text += &paint.with(if fate == "new" { GOOD } else { BAD }, format!("  {fate}"));
    }
    text += &format!("  {}\n", paint.with(PLAIN, &change.nodes));

    let mut add_field = |name: &str, value: String| {
        text += &format!("{}{value}\n", paint.with(FAINT, format!("  {name:10}")));
    };
    let causes = change.causes.iter().map(|(key, at)| match key {
        Some(key) => format!("{} {}", paint.with(STRONG, key), paint.with(PLACE, at)),
        None => paint.with(PLACE, at),
    });
    add_field("cause", some_of(causes, most));
    if !change.restarts.is_empty() {
        add_field("restarts", paint.with(DOUBTFUL, some_of(change.restarts.iter(), most)));
    }
    if let Some(doubt) = &change.doubt {
        add_field("undecided", paint.with(PLAIN, doubt));
    }

    for line in &change.lines {
        let style = match line.chars().next() {
            Some('-') => LOST,
            Some('+') => GAINED,
            Some(' ') => PLAIN,
            _ => FAINT,
        };
        text += &(paint.with_tabs(style, line, "\t") + "\n");
    }
    for remark in &change.remarks {
        text += &(paint.with(FAINT, format!("  {remark} (--verbose lists them)")) + "\n");
    }
    text
}
