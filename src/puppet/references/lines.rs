//! Finds the bytes of what a syntax tree knows only the line of.

use std::ops::Range;

use foldhash::HashSet;

use crate::source::Spelling;
use crate::value::{Origin, Text};

pub struct Lines<'a> {
    text: &'a str,
    starts: Vec<usize>,
    /// The offsets that were handed out, so that equal words on one line are told apart.
    taken: HashSet<usize>,
}

impl<'a> Lines<'a> {
    pub fn new(text: &'a str) -> Self {
        let after_breaks = memchr::memchr_iter(b'\n', text.as_bytes()).map(|offset| offset + 1);
        Self {
            text,
            starts: [0].into_iter().chain(after_breaks).collect(),
            taken: HashSet::default(),
        }
    }

    /// The bytes of a line.
    pub fn of(&self, at: Origin) -> Range<usize> {
        let start = |index: usize| self.starts.get(index).copied().unwrap_or(self.text.len());
        start((at.line as usize).saturating_sub(1))..start(at.line as usize)
    }

    /// The bytes from the line `first` to the line numbered `last`.
    pub fn span(&self, first: Origin, last: u32) -> Range<usize> {
        self.of(first).start..self.of(first.source.line(last.max(first.line))).end
    }

    /// Takes the first free place on the line, from the offset `from` on, at which `word` stands
    /// with text before it that passes the test, and with no more of a name after it.
    pub fn take(
        &mut self,
        word: &str,
        at: Origin,
        from: usize,
        fits_before: impl Fn(&str) -> bool,
    ) -> Option<Range<usize>> {
        let line = self.of(at);
        let start = line.start.max(from);
        let is_of_name = |letter: char| letter.is_alphanumeric() || letter == '_';
        let mut places = self.text.get(start..line.end)?.match_indices(word).map(|it| start + it.0);
        let place = places.find(|place| {
            let after = &self.text[place + word.len()..];
            let goes_on = word.ends_with(is_of_name)
                && (after.starts_with(is_of_name) || after.starts_with("::"));
            !self.taken.contains(place) && fits_before(&self.text[line.start..*place]) && !goes_on
        })?;
        self.taken.insert(place);
        Some(place..place + word.len())
    }

    /// Spells an argument that stands after the offset `from`. `None` stands for a part
    /// that is computed.
    pub fn spell(&mut self, parts: &[Option<(Text, Origin)>], mut from: usize) -> Spelling {
        let is_opening = |before: &str| {
            !before.ends_with(|letter: char| letter.is_alphanumeric() || "_:$.".contains(letter))
        };
        let mut spelling = Spelling::default();
        for (position, part) in parts.iter().enumerate() {
            let Some((text, at)) = part else {
                spelling.push(&Spelling::hole());
                continue;
            };
            let fits = |before: &str| position > 0 || is_opening(before);
            let found = self.take(text, *at, from, fits);
            spelling.push(&match found {
                Some(bytes) => {
                    from = bytes.end;
                    Spelling::written(text, bytes.start)
                }
                None => Spelling::unplaced(text),
            });
        }
        spelling
    }
}
