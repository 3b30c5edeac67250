//! One file, as an answer has read it and as the client has it. The two differ while a buffer is
//! broken, and a position then moves with its line.

use std::ops::Range as Bytes;
use std::path::{Path, PathBuf};

use gen_lsp_types::{Location, Position, Range, Uri};
use similar::{Algorithm, DiffOp};

use super::editor::Editor;
use super::text::{BYTE_ORDER_MARK, Lines};
use crate::project::Snapshot;
use crate::value::{Origin, Text};

/// Comparing takes quadratic time, so between the first and the last change only so many lines are
/// compared. More count as changed.
const MAX_COMPARED_LINES: usize = 2000;

pub struct Page {
    pub uri: Uri,
    /// The path under which the project reads the file.
    pub path: PathBuf,
    /// The text that answers have read. All offsets are its.
    pub read: Lines,
    /// The runs of lines that the client has too. It is `None` if the client has all.
    common: Option<Vec<Run>>,
}

/// Consecutive lines that both texts have.
struct Run {
    in_read: u32,
    in_client: u32,
    count: u32,
}

impl Page {
    pub fn new(editor: &Editor, files: &Snapshot, path: &Path) -> Self {
        // With overlays a path has several places, of which the last is the project's own.
        let places = files.store().on_disk(path);
        let is_there = |place: &&PathBuf| editor.document(place).is_some() || place.exists();
        let place = places.iter().find(is_there).or(places.last());
        let place = place.map_or_else(|| files.absolute(path), |place| files.absolute(place));
        let shown = editor.document(&place).map(|document| document.text.clone());
        let mut read = Lines::new(text_of(files, path), editor.encoding);
        if !shown.as_ref().is_some_and(|text| text.starts_with(BYTE_ORDER_MARK)) {
            read = read.without_mark();
        }
        let differing = shown.filter(|shown| *shown != read.text);
        let common = differing.map(|shown| common_runs(&read, &Lines::new(shown, editor.encoding)));
        Self { uri: editor.uri_of(&place), path: path.to_owned(), read, common }
    }

    /// The page of a place, unless that is in no file.
    pub fn at(editor: &Editor, files: &Snapshot, at: Origin) -> Option<Self> {
        let name = at.source.name();
        let is_file = at.source.is_file() && files.is_file(name.as_str());
        is_file.then(|| Self::new(editor, files, name.as_str().as_ref()))
    }

    /// The offset of the client's position, unless its line has changed.
    pub fn offset(&self, position: Position) -> Option<usize> {
        let line = self.line_near(position.line);
        (self.line_in_client(line)? == position.line)
            .then(|| self.read.offset(Position { line, ..position }))
    }

    /// The line that the client's line is, or else the one that stood in its place.
    pub fn line_near(&self, line: u32) -> u32 {
        let Some(runs) = &self.common else { return line };
        let before = runs.iter().rfind(|run| run.in_client <= line);
        before.map_or(0, |run| run.in_read + (line - run.in_client).min(run.count))
    }

    /// The client's position of an offset, unless its line has changed.
    pub fn position(&self, offset: usize) -> Option<Position> {
        let position = self.read.position(offset);
        Some(Position { line: self.line_in_client(position.line)?, ..position })
    }

    pub fn range(&self, bytes: &Bytes<usize>) -> Option<Range> {
        Some(Range { start: self.position(bytes.start)?, end: self.position(bytes.end)? })
    }

    /// Where some bytes are. If their line has changed, it is the start of what took its place.
    pub fn location(&self, bytes: &Bytes<usize>) -> Location {
        let range = self.range(bytes).unwrap_or_else(|| {
            let line = self.read.position(bytes.start).line;
            let before = self.common.iter().flatten().rfind(|run| run.in_read <= line);
            let start =
                Position { line: before.map_or(0, |it| it.in_client + it.count), character: 0 };
            Range { start, end: start }
        });
        Location { uri: self.uri.clone(), range }
    }

    /// The bytes of a word on a line, or else of all that the line has. Lines count from 1.
    pub fn word_on(&self, line: u32, word: &str) -> Bytes<usize> {
        let (start, text) = self.read.line((line.max(1) as usize - 1).min(self.read.count() - 1));
        let is_of_word = |letter: char| letter.is_alphanumeric() || letter == '_';
        let is_whole = |at: &usize| {
            !text[..*at].ends_with(is_of_word) && !text[at + word.len()..].starts_with(is_of_word)
        };
        let found = text.match_indices(word).map(|(at, _)| at).find(is_whole);
        match found.filter(|_| !word.is_empty()) {
            Some(at) => start + at..start + at + word.len(),
            None => {
                let text = text.trim_end();
                start + text.len() - text.trim_start().len()..start + text.len()
            }
        }
    }

    fn line_in_client(&self, line: u32) -> Option<u32> {
        let Some(runs) = &self.common else { return Some(line) };
        let run = runs.iter().find(|run| (run.in_read..run.in_read + run.count).contains(&line))?;
        Some(run.in_client + line - run.in_read)
    }
}

/// A file's text. Each byte that is no UTF-8 gives way to one other byte, so that offsets hold.
fn text_of(files: &Snapshot, path: &Path) -> Text {
    files.read_text(path).unwrap_or_else(|_| {
        let bytes = files.read(path).map(|contents| contents.bytes).unwrap_or_default();
        let chunks = bytes.utf8_chunks();
        let pieces = chunks.map(|it| [it.valid(), &"?".repeat(it.invalid().len())].concat());
        pieces.collect::<String>().into()
    })
}

fn common_runs(read: &Lines, in_client: &Lines) -> Vec<Run> {
    fn all(lines: &Lines) -> Vec<&str> {
        (0..lines.count()).map(|index| lines.line(index).1).collect()
    }
    let old = all(read);
    let new = all(in_client);
    let head = old.iter().zip(&new).take_while(|(one, other)| one == other).count();
    let backwards = old[head..].iter().rev().zip(new[head..].iter().rev());
    let tail = backwards.take_while(|(one, other)| one == other).count();
    let [old, new] = [&old, &new].map(|lines| &lines[head..lines.len() - tail]);
    let run = |in_read: usize, in_client: usize, count: usize| Run {
        in_read: in_read as u32,
        in_client: in_client as u32,
        count: count as u32,
    };
    let mut runs = vec![run(0, 0, head)];
    if old.len().max(new.len()) <= MAX_COMPARED_LINES {
        for operation in similar::capture_diff_slices(Algorithm::Myers, old, new) {
            if let DiffOp::Equal { old_index, new_index, len } = operation {
                runs.push(run(head + old_index, head + new_index, len));
            }
        }
    }
    runs.push(run(head + old.len(), head + new.len(), tail));
    runs
}
