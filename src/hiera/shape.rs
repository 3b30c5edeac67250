//! Finding the files that a glob matches, as Ruby's `Dir.glob` orders them, or that a path could
//! match whatever its open variables are.

use std::path::{Path, PathBuf};

use super::template::OPEN;
use crate::format::glob::Glob;
use crate::project::{Kind, Snapshot};

/// How many names and partial matches one pattern may try.
pub const MAX_GLOB_STEPS: usize = 5_000_000;
/// How many directories one pattern may enter.
pub const MAX_GLOB_DIRECTORIES: usize = 200_000;
/// How long a pattern may be, in bytes.
pub const MAX_GLOB_LENGTH: usize = 1024;

/// A rendered path, below a directory whose name is never a glob.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Shape {
    pub directory: String,
    pub path: String,
    pub syntax: Syntax,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Syntax {
    Path,
    Glob,
}

#[derive(Clone, Debug)]
pub struct Match {
    pub path: PathBuf,
    /// What each open variable stood for.
    pub values: Values,
}

impl Match {
    pub fn value(&self, variable: &str) -> Option<&str> {
        self.values.iter().find(|(name, _)| name == variable).map(|(_, value)| value.as_str())
    }
}

pub type Values = Vec<(String, String)>;

/// The pattern went past a limit.
#[derive(Clone, Copy, Debug)]
pub struct TooWide;

type Walked = Result<(), TooWide>;

enum Piece<'a> {
    Text(&'a str),
    Wild(Glob),
    Variable(&'a str),
}

struct Walk<'a> {
    files: &'a Snapshot,
    steps: usize,
    directories: usize,
    found: Vec<Match>,
}

impl Shape {
    pub fn files(&self, files: &Snapshot) -> Result<Vec<Match>, TooWide> {
        self.matches(files, &[Kind::File, Kind::Dangling])
    }

    pub fn directories(&self, files: &Snapshot) -> Result<Vec<Match>, TooWide> {
        self.matches(files, &[Kind::Directory])
    }

    fn matches(&self, files: &Snapshot, kinds: &[Kind]) -> Result<Vec<Match>, TooWide> {
        if self.directory.len() + self.path.len() > MAX_GLOB_LENGTH {
            return Err(TooWide);
        }
        let starts = match self.path.starts_with('/') {
            true => vec![Match { path: "/".into(), values: Values::new() }],
            false => directories(files, &self.directory)?,
        };
        let mut walk = Walk { files, steps: 0, directories: 0, found: Vec::new() };
        for start in starts {
            walk.enter(&start.path, &self.path, self.syntax, &start.values)?;
        }
        walk.found.retain(|found| kinds.contains(&files.kind(&found.path)));
        Ok(walk.found)
    }

    /// The whole path, with its open variables.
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
pub fn directories(files: &Snapshot, path: &str) -> Result<Vec<Match>, TooWide> {
    let mut walk = Walk { files, steps: 0, directories: 0, found: Vec::new() };
    walk.enter(
        Path::new(if path.starts_with('/') { "/" } else { "" }),
        path,
        Syntax::Path,
        &Values::new(),
    )?;
    walk.found.retain(|found| files.is_dir(&found.path));
    Ok(walk.found)
}

impl Walk<'_> {
    fn enter(&mut self, at: &Path, pattern: &str, syntax: Syntax, values: &Values) -> Walked {
        self.step()?;
        let pattern = pattern.trim_start_matches('/');
        if pattern.is_empty() {
            self.found.push(Match { path: self.files.relative(at), values: values.clone() });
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
            return alternatives(pattern)
                .iter()
                .try_for_each(|pattern| self.enter(at, pattern, syntax, values));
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

    /// `**/` follows no links, so it cannot go round in a loop.
    fn descend(&mut self, at: &Path, rest: &str, values: &Values) -> Walked {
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

    /// A variable takes as little as it can, and the same text wherever it stands.
    fn fits(&mut self, pieces: &[Piece], text: &str, values: &mut Values) -> Result<bool, TooWide> {
        self.step()?;
        let Some((piece, rest)) = pieces.split_first() else { return Ok(text.is_empty()) };
        let fixed = match piece {
            Piece::Text(fixed) => Some(*fixed),
            Piece::Variable(name) => {
                values.iter().find(|(known, _)| known == name).map(|(_, value)| value.as_str())
            }
            Piece::Wild(_) => None,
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
                (Piece::Wild(glob), _) if !glob.matches(taken) => continue,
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

    fn list(
        &mut self,
        directory: &Path,
    ) -> Result<Option<std::sync::Arc<crate::project::Listing>>, TooWide> {
        self.directories += 1;
        if self.directories > MAX_GLOB_DIRECTORIES {
            Err(TooWide)
        } else {
            Ok(self.files.list(directory))
        }
    }

    fn step(&mut self) -> Walked {
        self.steps += 1;
        if self.steps > MAX_GLOB_STEPS { Err(TooWide) } else { Ok(()) }
    }
}

fn pieces(name: &str, syntax: Syntax) -> Vec<Piece<'_>> {
    let parts = name.split(OPEN).enumerate().filter(|(_, part)| !part.is_empty());
    let piece = |(index, part): (usize, _)| match part {
        _ if index % 2 == 1 => Piece::Variable(part),
        _ if syntax == Syntax::Glob && str::contains(part, ['*', '?', '[', '\\']) => {
            Piece::Wild(wildcards(part))
        }
        _ => Piece::Text(part),
    };
    parts.map(piece).collect()
}

/// Ruby also negates a set with `^`, and escapes with a backslash.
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

/// The pattern once for each choice of its first braces; not at all if they are not closed.
fn alternatives(pattern: &str) -> Vec<String> {
    let (before, inside) = pattern.split_once('{').unwrap_or_default();
    let (mut choices, mut start, mut depth) = (Vec::new(), 0, 0);
    for (at, letter) in inside.char_indices() {
        match (letter, depth) {
            (',' | '}', 0) => choices.push(&inside[std::mem::replace(&mut start, at + 1)..at]),
            ('{', _) => depth += 1,
            _ => {}
        }
        match (letter, depth) {
            ('}', 0) => {
                return choices
                    .iter()
                    .map(|choice| format!("{before}{choice}{}", &inside[at + 1..]))
                    .collect();
            }
            ('}', _) => depth -= 1,
            _ => {}
        }
    }
    Vec::new()
}
