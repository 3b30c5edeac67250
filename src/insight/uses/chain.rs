//! The way from a key, through the values that quote it, to the steps and files that it ends in.

use std::path::Path;

use foldhash::HashSet;

use super::search::Search;
use super::{IndexedFile, Scope, Spot, Use, Uses};
use crate::fleet::references::{Certainty, Kind, Section};
use crate::value::{KeyPath, Origin, Source, Text};

/// How many values, or templates that include each other, are followed in a row.
const MAX_DEPTH: usize = 4;

/// Some lines of one file that read a key and lead to the same place.
#[derive(Clone, Debug)]
pub struct Link {
    pub lines: Vec<Line>,
    pub lead: Lead,
}

#[derive(Clone, Debug)]
pub struct Line {
    pub spot: Spot,
    pub certainty: Certainty,
    /// The line without its indentation. It is empty in a file that is encrypted.
    pub text: String,
}

#[derive(Clone, Debug)]
pub enum Lead {
    /// The steps that the lines stand in, or that render their template.
    Steps(Vec<Ending>),
    /// The lines are a value, a parameter or a variable of this name, which the links read in turn. There are
    /// no links where the name was not followed.
    Name(String, Option<Vec<Link>>),
}

/// A step that a key ends in.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ending {
    pub label: Text,
    pub at: Origin,
    /// The path of the file that it writes, as the code spells that.
    pub writes: Option<Text>,
}

/// Follows uses, until it has made a given number of links.
pub struct Follower<'a> {
    search: &'a Search<'a>,
    scope: Option<&'a Scope<'a>>,
    links_left: usize,
    followed: HashSet<KeyPath>,
    followed_locals: HashSet<(Source, Text)>,
}

impl<'a> Follower<'a> {
    /// With a `scope`, only what can run there is followed.
    pub fn new(search: &'a Search<'a>, scope: Option<&'a Scope<'a>>, most_links: usize) -> Self {
        Self {
            search,
            scope,
            links_left: most_links,
            followed: HashSet::default(),
            followed_locals: HashSet::default(),
        }
    }

    /// The links of a key's uses, the certain ones first. Past the limit, they lead nowhere.
    pub fn links(&mut self, uses: &Uses) -> Vec<Link> {
        self.followed.insert(uses.key.clone());
        self.links_at(uses, 0)
    }

    fn links_at(&mut self, uses: &Uses, depth: usize) -> Vec<Link> {
        let mut links = Vec::new();
        let mut lines = uses.lines();
        lines.sort_by_key(|found| found.certainty);
        for of_file in lines.chunk_by(|one, next| one.spot.path == next.spot.path) {
            let file = IndexedFile::read(self.search.references, &of_file[0].spot.path);
            let section = |found: &Use| file.found.sections_at(found.spot.bytes.start).next();
            let is_alike = |one: &&Use, next: &&Use| {
                one.within == next.within
                    && section(one) == section(next)
                    && one.reference.assigned_to == next.reference.assigned_to
                    && one.reference.kind != Kind::Parameter
            };
            for alike in of_file.chunk_by(is_alike) {
                let lines = alike.iter().map(|it| self.line(&file, &it.spot, it.certainty));
                let lines = lines.collect();
                links.push(Link { lines, lead: self.lead(&file, alike[0], depth) });
            }
        }
        links
    }

    fn lead(&mut self, file: &IndexedFile, found: &Use, depth: usize) -> Lead {
        let goes_on = self.links_left > 0;
        self.links_left = self.links_left.saturating_sub(1);
        if let Some(key) = &found.within {
            let is_followed = goes_on && depth < MAX_DEPTH && self.followed.insert(key.clone());
            return Lead::Name(key.to_string(), is_followed.then(|| self.links_of(key, depth + 1)));
        }
        if found.reference.kind == Kind::Parameter {
            let key = &found.reference.path[0].text;
            let name = format!("${}", key.rsplit("::").next().unwrap_or(key));
            return Lead::Name(name, goes_on.then(|| self.links_of_parameter(key)));
        }
        if !goes_on {
            return Lead::Steps(Vec::new());
        }
        self.lead_from(file, found.spot.bytes.start, found.reference.assigned_to.as_ref(), depth)
    }

    /// Where the code at an offset leads, which may stand in the value of a local variable.
    fn lead_from(
        &mut self,
        file: &IndexedFile,
        offset: usize,
        local: Option<&Text>,
        depth: usize,
    ) -> Lead {
        let is_outside_steps =
            |file: &IndexedFile, offset| file.found.sections_at(offset).next().is_none();
        let Some(name) = local.filter(|_| is_outside_steps(file, offset)) else {
            return Lead::Steps(self.endings(file, offset, 0));
        };
        let readers = self.search.readers_of(&file.path);
        // All of a template ends in its file, so only what code sets or imports is followed.
        if !readers.iter().all(|(reader, offset)| is_outside_steps(reader, *offset)) {
            return Lead::Steps(self.endings(file, offset, 0));
        }
        if depth >= MAX_DEPTH || !self.followed_locals.insert((file.source, name.clone())) {
            return Lead::Name(name.to_string(), None);
        }
        let mut links = Vec::new();
        for file in [file].into_iter().chain(readers.iter().map(|(reader, _)| reader)) {
            for local in file.found.locals.iter().filter(|local| local.name == *name) {
                let spot = file.spot(local.line, local.bytes.clone());
                if self.scope.is_none_or(|scope| scope.reaches(self.search, file, spot.bytes.start))
                {
                    let lead = self.lead_from(
                        file,
                        spot.bytes.start,
                        local.assigned_to.as_ref(),
                        depth + 1,
                    );
                    add_line(&mut links, self.line(file, &spot, Certainty::Certain), lead);
                }
            }
        }
        Lead::Name(name.to_string(), Some(links).filter(|links| !links.is_empty()))
    }

    fn links_of(&mut self, key: &KeyPath, depth: usize) -> Vec<Link> {
        let mut uses = Uses::among(&self.search.spelling(key.root()), key.clone());
        uses.uses.retain(|found| found.certainty == Certainty::Certain);
        if let Some(scope) = self.scope {
            scope.narrow(self.search, &mut uses);
        }
        self.links_at(&uses, depth)
    }

    fn links_of_parameter(&mut self, key: &str) -> Vec<Link> {
        let mut links = Vec::new();
        for spot in self.search.parameter_spots(key) {
            let file = IndexedFile::read(self.search.references, &spot.path);
            let lead = Lead::Steps(self.endings(&file, spot.bytes.start, 0));
            add_line(&mut links, self.line(&file, &spot, Certainty::Certain), lead);
        }
        links
    }

    /// The step around an offset, or else those that have the file rendered.
    fn endings(&self, file: &IndexedFile, offset: usize, depth: usize) -> Vec<Ending> {
        if let Some(section) = file.found.sections_at(offset).next() {
            let Section { label, lines, writes, .. } = section.clone();
            return vec![Ending { label, at: file.source.line(*lines.start()), writes }];
        }
        let mut endings = Vec::new();
        if depth < MAX_DEPTH && file.found.sections.is_empty() {
            for (reader, offset) in self.search.readers_of(&file.path) {
                if self.scope.is_none_or(|scope| scope.reaches(self.search, &reader, offset)) {
                    endings.extend(self.endings(&reader, offset, depth + 1));
                }
            }
        }
        endings.dedup();
        endings
    }

    fn line(&self, file: &IndexedFile, spot: &Spot, certainty: Certainty) -> Line {
        let text =
            if file.found.is_encrypted { None } else { self.text_at(&spot.path, spot.bytes.start) };
        Line { spot: spot.clone(), certainty, text: text.unwrap_or_default() }
    }

    fn text_at(&self, path: &Path, offset: usize) -> Option<String> {
        /// A line with more than this before the offset loses its start, so that the key is in sight.
        const LONGEST_START: usize = 40;
        /// How much of a long line is kept on each side of the offset.
        const BEFORE: usize = 16;
        const AFTER: usize = 200;
        let bytes = self.search.references.snapshot().read(path).ok()?.bytes;
        let (before, after) = bytes.split_at_checked(offset)?;
        let before = before.rsplit(|byte| *byte == b'\n').next()?.trim_ascii_start();
        let after = after.split(|byte| *byte == b'\n').next()?;
        let cut = if before.len() > LONGEST_START { before.len() - BEFORE } else { 0 };
        let kept = [&before[cut..], &after[..after.len().min(AFTER)]].concat();
        let text = String::from_utf8_lossy(&kept);
        let text = text.trim_matches(char::REPLACEMENT_CHARACTER).trim();
        Some(if cut > 0 { format!("…{text}") } else { text.to_owned() })
    }
}

/// Adds a line to the last link if it leads to the same steps, and else in a link of its own.
fn add_line(links: &mut Vec<Link>, line: Line, lead: Lead) {
    match (links.last_mut(), &lead) {
        (Some(last), _) if last.lines.last().is_some_and(|it| it.spot.at == line.spot.at) => {}
        (Some(Link { lines, lead: Lead::Steps(last) }), Lead::Steps(own)) if last == own => {
            lines.push(line);
        }
        _ => links.push(Link { lines: vec![line], lead }),
    }
}

impl Link {
    /// The steps at the end of this link, through any values on the way.
    pub fn endings(&self) -> Vec<&Ending> {
        match &self.lead {
            Lead::Steps(endings) => endings.iter().collect(),
            Lead::Name(_, links) => links.iter().flatten().flat_map(Self::endings).collect(),
        }
    }
}
