//! Which uses can run on some nodes.

use super::search::Search;
use super::{IndexedFile, Use, Uses};
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::references::{Kind, Reached, Section};
use crate::fleet::{Cx, Fleet, NodeId};
use crate::insight::each::for_each;
use crate::insight::spread::definition_sites;
use crate::project::Memo;
use crate::value::{KeyPath, Origin, Source, Text};

/// How many templates that include each other are followed up to a step.
const MAX_DEPTH: usize = 8;

/// The code and the values that some nodes come to.
pub struct Scope<'a> {
    fleet: &'a dyn Fleet,
    nodes: Vec<NodeId>,
    reached: Reached,
    /// For a top-level key, the definitions that count on one of the nodes.
    winners: Memo<Text, Vec<Origin>>,
}

impl<'a> Scope<'a> {
    pub fn of(fleet: &'a dyn Fleet, nodes: Vec<NodeId>, cx: &mut Cx) -> Result<Self> {
        let references = super::references_of(fleet)?;
        let mut reached = Reached::default();
        let of_node = |node: &NodeId, cx: &mut Cx| references.reached(*node, cx);
        for_each(&nodes, cx, of_node, |_, more| {
            reached.absorb(more);
            Ok::<_, Diagnostic>(())
        })?;
        Ok(Self { fleet, nodes, reached, winners: Memo::default() })
    }

    /// Drops the uses that none of the nodes comes to.
    pub fn narrow(&self, search: &Search, uses: &mut Uses) {
        uses.uses.retain(|found| self.has(search, found));
    }

    fn has(&self, search: &Search, found: &Use) -> bool {
        let file = IndexedFile::read(search.references, &found.spot.path);
        let offset = found.spot.bytes.start;
        let section = file.found.sections_at(offset).next();
        if found.reference.kind == Kind::Condition
            && section.is_some_and(|it| has_line(&self.reached.conditions, &file, it))
        {
            return true;
        }
        let is_in_step = section.is_some_and(|it| has_line(&self.reached.running, &file, it));
        match found.reference.within.filter(|_| !is_in_step) {
            Some(definition) => self.counts(&file, definition),
            None => self.reaches(search, &file, offset),
        }
    }

    /// Whether the top-level key around a definition wins, or is merged, on one of the nodes.
    fn counts(&self, file: &IndexedFile, definition: usize) -> bool {
        let top = file.found.top_of(definition);
        let winners = self.winners.find_or_make(&top.name, || {
            let key = KeyPath::top(top.name.clone()).to_string();
            let sites = definition_sites(self.fleet, &self.nodes, &key, &mut Cx::default());
            let winning =
                sites.unwrap_or_default().into_iter().filter(|site| !site.wins.is_empty());
            winning.map(|site| site.value.origin).collect()
        });
        winners.contains(&file.source.line(top.line))
    }

    /// Whether the code at an offset can run on one of the nodes.
    pub fn reaches(&self, search: &Search, file: &IndexedFile, offset: usize) -> bool {
        self.reaches_within(search, file, offset, &mut Vec::new())
    }

    fn reaches_within(
        &self,
        search: &Search,
        file: &IndexedFile,
        offset: usize,
        included: &mut Vec<Source>,
    ) -> bool {
        if self.reached.is_everything {
            return true;
        }
        for section in file.found.sections_at(offset) {
            if has_line(&self.reached.running, file, section) {
                return true;
            }
            if has_line(&self.reached.skipped, file, section) {
                return false;
            }
        }
        if self.reached.files.contains(&file.source) {
            return true;
        }
        if included.len() == MAX_DEPTH || included.contains(&file.source) {
            return false;
        }
        included.push(file.source);
        let mut readers = search.readers_of(&file.path).into_iter();
        let is_reached =
            readers.any(|(reader, at)| self.reaches_within(search, &reader, at, included));
        included.pop();
        is_reached
    }
}

fn has_line(lines: &foldhash::HashSet<Origin>, file: &IndexedFile, section: &Section) -> bool {
    section.lines.clone().any(|line| lines.contains(&file.source.line(line)))
}
