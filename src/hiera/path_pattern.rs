//! Finding the files that a glob matches, in the order of Ruby's `Dir.glob`, and the files that a
//! path could match whatever its unknown variables are.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::template::UNKNOWN_MARK;
use crate::format::glob::Glob;
use crate::project::{Kind, Listing, Snapshot};

/// How many names and partial matches one pattern may try.
pub const MAX_GLOB_STEPS: usize = 5_000_000;
/// How many directories one pattern may enter.
pub const MAX_GLOB_DIRECTORIES: usize = 200_000;
/// How long a pattern may be, in bytes.
pub const MAX_GLOB_LENGTH: usize = 1024;

/// A rendered path or glob below a directory. Both may have unknown variables, but the directory is
/// never a glob.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct PathPattern {
    pub directory: String,
    pub path: String,
    pub syntax: Syntax,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Syntax {
    Path,
    Glob,
}

/// A file or directory that a pattern matches.
#[derive(Clone, Debug)]
pub struct PathMatch {
    pub path: PathBuf,
    /// The text that each unknown variable stood for.
    pub values: Values,
}

impl PathMatch {
    pub fn value(&self, variable: &str) -> Option<&str> {
        self.values.iter().find(|(name, _)| name == variable).map(|(_, value)| value.as_str())
    }
}

/// Variables by name, each with its text.
pub type Values = Vec<(String, String)>;

/// The pattern went past a limit.
#[derive(Clone, Copy, Debug)]
pub struct TooWide;

type Searched = Result<(), TooWide>;

/// A part of the pattern for one file name.
enum Piece<'a> {
    Text(&'a str),
    Wildcards(Glob),
    Variable(&'a str),
}

/// One search of the file tree, which counts its work against the limits.
struct Search<'a> {
    files: &'a Snapshot,
    steps: usize,
    directories: usize,
    found: Vec<PathMatch>,
}

impl PathPattern {
    pub fn files(&self, files: &Snapshot) -> Result<Vec<PathMatch>, TooWide> {
        self.matches(files, &[Kind::File, Kind::Dangling])
    }

    pub fn directories(&self, files: &Snapshot) -> Result<Vec<PathMatch>, TooWide> {
        self.matches(files, &[Kind::Directory])
    }

    fn matches(&self, files: &Snapshot, kinds: &[Kind]) -> Result<Vec<PathMatch>, TooWide> {
        if self.directory.len() + self.path.len() > MAX_GLOB_LENGTH {
            return Err(TooWide);
        }
        let starts = if self.path.starts_with('/') {
            vec![PathMatch { path: "/".into(), values: Values::new() }]
        } else {
            directories(files, &self.directory)?
        };
        let mut search = Search { files, steps: 0, directories: 0, found: Vec::new() };
        for start in starts {
            search.enter(&start.path, &self.path, self.syntax, &start.values)?;
        }
        search.found.retain(|found| kinds.contains(&files.kind(&found.path)));
        Ok(search.found)
    }

    /// The directory and the path as one text, with the unknown variables still in it.
    pub fn joined(&self) -> String {
        match (self.directory.as_str(), self.path.as_str()) {
            (directory, path) if directory.is_empty() || path.starts_with('/') => path.to_owned(),
            (directory, path) => {
                [directory, if directory.ends_with('/') { "" } else { "/" }, path].concat()
            }
        }
    }
}

/// The directories that a rendered path could be.
pub fn directories(files: &Snapshot, path: &str) -> Result<Vec<PathMatch>, TooWide> {
    let mut search = Search { files, steps: 0, directories: 0, found: Vec::new() };
    let start = Path::new(if path.starts_with('/') { "/" } else { "" });
    search.enter(start, path, Syntax::Path, &Values::new())?;
    search.found.retain(|found| files.is_dir(&found.path));
    Ok(search.found)
}

impl Search<'_> {
    /// Finds what `pattern` matches below the directory `at`. `values` are those of the variables
    /// that the way to `at` has settled.
    fn enter(&mut self, at: &Path, pattern: &str, syntax: Syntax, values: &Values) -> Searched {
        self.step()?;
        let pattern = pattern.trim_start_matches('/');
        if pattern.is_empty() {
            self.found.push(PathMatch { path: self.files.relative(at), values: values.clone() });
            return Ok(());
        }
        let (name, rest) = pattern.split_once('/').unwrap_or((pattern, ""));
        if syntax == Syntax::Glob && name == "**" && !rest.is_empty() {
            let start = self.found.len();
            self.descend(at, rest, values)?;
            let mut below = self.found.split_off(start);
            below.sort_by(|a, b| a.path.cmp(&b.path));
            below.dedup_by(|a, b| a.path == b.path);
            self.found.append(&mut below);
            return Ok(());
        }
        if syntax == Syntax::Glob && name.contains('{') {
            for alternative in alternatives(pattern) {
                self.enter(at, &alternative, syntax, values)?;
            }
            return Ok(());
        }
        let pieces = pieces(name, syntax);
        if let [Piece::Text(name)] = pieces[..] {
            return self.enter(&at.join(name), rest, syntax, values);
        }
        let Some(listing) = self.list(at)? else { return Ok(()) };
        let hides_dot_files = syntax == Syntax::Glob && !name.starts_with('.');
        for entry in listing.entries() {
            let mut values = values.clone();
            if (rest.is_empty() || entry.kind == Kind::Directory)
                && !(hides_dot_files && entry.name.starts_with('.'))
                && self.fits(&pieces, &entry.name, &mut values)?
            {
                self.enter(&at.join(entry.name.as_str()), rest, syntax, &values)?;
            }
        }
        Ok(())
    }

    /// Matches `rest` in `at` and in every directory below it. Like Ruby's `**/`, this follows no
    /// links, so it cannot go round in a loop.
    fn descend(&mut self, at: &Path, rest: &str, values: &Values) -> Searched {
        self.enter(at, rest, Syntax::Glob, values)?;
        let Some(listing) = self.list(at)? else { return Ok(()) };
        let below = listing
            .entries()
            .iter()
            .filter(|entry| entry.kind == Kind::Directory && !entry.is_link);
        for entry in below.filter(|entry| !entry.name.starts_with('.')) {
            self.descend(&at.join(entry.name.as_str()), rest, values)?;
        }
        Ok(())
    }

    /// Whether the pieces match a file name, adding to `values` what the variables stand for. A
    /// variable takes as little as it can, and the same text wherever it stands.
    fn fits(&mut self, pieces: &[Piece], text: &str, values: &mut Values) -> Result<bool, TooWide> {
        self.step()?;
        let Some((piece, rest)) = pieces.split_first() else { return Ok(text.is_empty()) };
        let fixed = match piece {
            Piece::Text(fixed) => Some(*fixed),
            Piece::Variable(name) => {
                values.iter().find(|(known, _)| known == name).map(|(_, value)| value.as_str())
            }
            Piece::Wildcards(_) => None,
        };
        if let Some(fixed) = fixed {
            return text
                .strip_prefix(fixed)
                .map_or(Ok(false), |after| self.fits(rest, after, values));
        }
        for end in (0..=text.len()).filter(|end| text.is_char_boundary(*end)) {
            let (taken, after) = text.split_at(end);
            let count = values.len();
            match (piece, rest.first()) {
                (_, None) if !after.is_empty() => continue,
                (_, Some(Piece::Text(next))) if !after.starts_with(next) => continue,
                (Piece::Wildcards(glob), _) if !glob.matches(taken) => continue,
                (Piece::Variable(name), _) => values.push((name.to_string(), taken.to_owned())),
                _ => {}
            }
            if self.fits(rest, after, values)? {
                return Ok(true);
            }
            values.truncate(count);
        }
        Ok(false)
    }

    fn list(&mut self, directory: &Path) -> Result<Option<Arc<Listing>>, TooWide> {
        self.directories += 1;
        if self.directories > MAX_GLOB_DIRECTORIES {
            Err(TooWide)
        } else {
            Ok(self.files.list(directory))
        }
    }

    fn step(&mut self) -> Searched {
        self.steps += 1;
        if self.steps > MAX_GLOB_STEPS { Err(TooWide) } else { Ok(()) }
    }
}

fn pieces(name: &str, syntax: Syntax) -> Vec<Piece<'_>> {
    let parts = name.split(UNKNOWN_MARK).enumerate().filter(|(_, part)| !part.is_empty());
    let piece = |(index, part): (usize, _)| match part {
        // Every second part stands between two marks.
        _ if index % 2 == 1 => Piece::Variable(part),
        _ if syntax == Syntax::Glob && str::contains(part, ['*', '?', '[', '\\']) => {
            Piece::Wildcards(wildcards(part))
        }
        _ => Piece::Text(part),
    };
    parts.map(piece).collect()
}

/// Translates Ruby's wildcards for `Glob`. Ruby also negates a set with `^`, and escapes with a
/// backslash.
fn wildcards(pattern: &str) -> Glob {
    let mut plain = String::new();
    let mut letters = pattern.chars();
    while let Some(letter) = letters.next() {
        match letter {
            '\\' => match letters.next() {
                Some(special @ ('*' | '?' | '[')) => plain.extend(['[', special, ']']),
                other => plain.extend(other),
            },
            '^' if plain.ends_with('[') => plain.push('!'),
            _ => plain.push(letter),
        }
    }
    Glob::new(&plain)
}

/// The pattern once for each choice in its first braces. Braces that are not closed give nothing.
fn alternatives(pattern: &str) -> Vec<String> {
    let (before, inside) = pattern.split_once('{').unwrap_or_default();
    let mut choices = Vec::new();
    let mut start = 0;
    let mut depth = 0;
    for (at, letter) in inside.char_indices() {
        match letter {
            '{' => depth += 1,
            '}' if depth > 0 => depth -= 1,
            ',' if depth == 0 => {
                choices.push(&inside[start..at]);
                start = at + 1;
            }
            '}' => {
                choices.push(&inside[start..at]);
                let after = &inside[at + 1..];
                return choices.iter().map(|choice| format!("{before}{choice}{after}")).collect();
            }
            _ => {}
        }
    }
    Vec::new()
}
