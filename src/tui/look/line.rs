//! One line of text in roles, measured and cut by grapheme and display width. All text reaches the
//! screen through it, and it spells control characters as escapes: a file cannot drive the terminal.

use std::fmt;

use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use super::Role;
use crate::format::write::text::printable;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Line(Vec<(String, Role)>);

impl Line {
    pub fn of(text: impl AsRef<str>, role: Role) -> Self {
        Self::default().and(text, role)
    }

    pub fn plain(text: impl AsRef<str>) -> Self {
        Self::of(text, Role::Text)
    }

    pub fn muted(text: impl AsRef<str>) -> Self {
        Self::of(text, Role::Muted)
    }

    /// Adds text in a role.
    pub fn and(mut self, text: impl AsRef<str>, role: Role) -> Self {
        self.push(&printable(text.as_ref()), role);
        self
    }

    /// Adds another line at the end.
    pub fn then(mut self, other: Line) -> Self {
        self.0.extend(other.0);
        self
    }

    /// Adds so many spaces.
    pub fn gap(self, width: usize) -> Self {
        self.and(" ".repeat(width), Role::Text)
    }

    pub fn joined(lines: impl IntoIterator<Item = Line>, between: &Line) -> Self {
        lines
            .into_iter()
            .reduce(|all, next| all.then(between.clone()).then(next))
            .unwrap_or_default()
    }

    /// The same text, all in one role.
    pub fn in_role(self, role: Role) -> Self {
        Self(self.0.into_iter().map(|(text, _)| (text, role)).collect())
    }

    /// The same line, with its plain text made strong.
    pub fn emphasised(self) -> Self {
        Self(
            self.0
                .into_iter()
                .map(|(text, role)| (text, if role == Role::Text { Role::Strong } else { role }))
                .collect(),
        )
    }

    pub fn pieces(&self) -> impl Iterator<Item = (&str, Role)> {
        self.0.iter().map(|(text, role)| (text.as_str(), *role))
    }

    pub fn width(&self) -> usize {
        self.pieces().map(|(text, _)| text_width(text)).sum()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The line, at most `width` wide. A cut is marked with `…`.
    pub fn cut(self, width: usize) -> Self {
        match width {
            _ if self.width() <= width => self,
            0 => Self::default(),
            _ => self.columns(0, width - 1).and("…", Role::Muted),
        }
    }

    /// Like `cut`, but it loses its middle if it would else lose the letters at `column`.
    pub fn cut_keeping(self, column: usize, width: usize) -> Self {
        const AROUND: usize = 3;
        let whole = self.width();
        let kept = 2 * AROUND + 1;
        if whole <= width || column + 1 < width || width < 2 * kept {
            return self.cut(width);
        }
        let rest = self.columns((column - AROUND).min(whole - kept), whole);
        self.columns(0, width - kept - 1).and("…", Role::Muted).then(rest).cut(width)
    }

    /// Like `cut`, for a path or a key with `::`: it loses whole folders, the first ones first, and
    /// the middle of its last name only when nothing else is left. A mark before a source stays.
    pub fn cut_path(self, width: usize) -> Self {
        const NARROWEST: usize = 6;
        let whole = self.width();
        let before_source = self.pieces().position(|(_, role)| role == Role::Source).unwrap_or(0);
        let lead: usize = self.pieces().take(before_source).map(|(text, _)| text_width(text)).sum();
        if whole <= width || width < lead + NARROWEST {
            return self.cut(width);
        }
        let text = self.to_string();
        // One column is for the mark of the cut.
        let room = width - lead - 1;
        let separator = if text.contains('/') { "/" } else { "::" };
        // The widths of its ends that start at a separator, longest first.
        let tails: Vec<_> =
            text.match_indices(separator).map(|(at, _)| text_width(&text[at..])).collect();
        let name = tails.last().map_or(whole - lead, |tail| tail.saturating_sub(separator.len()));
        // A part of the line, by columns that count from its end.
        let part = |from: usize, to: usize| {
            self.columns(whole.saturating_sub(from), whole.saturating_sub(to))
        };
        let (head, tail) = match tails.iter().find(|tail| **tail <= room) {
            Some(tail) => (Self::default(), *tail),
            None if name <= room => (Self::default(), name),
            None => (part(name, name - room / 2), room - room / 2),
        };
        self.columns(0, lead).then(head).and("…", Role::Muted).then(part(tail, 0))
    }

    /// The sentence with folders taken from its paths, as far as that helps it into `width`.
    pub fn squeezed(self, width: usize) -> Self {
        let mut excess = self.width().saturating_sub(width);
        let mut line = Self::default();
        for (text, role) in self.pieces() {
            let mut piece = Self::of(text, role);
            if role == Role::Source
                && let Some(last_slash) = text.rfind('/')
            {
                let whole = piece.width();
                let only_name = text_width(&text[last_slash..]) + 1;
                piece = piece.cut_path(whole.saturating_sub(excess).max(only_name));
                excess = excess.saturating_sub(whole - piece.width());
            }
            line = line.then(piece);
        }
        line
    }

    /// The line, cut or padded to exactly `width`.
    pub fn fit(self, width: usize) -> Self {
        let line = self.cut(width);
        let spare = width - line.width();
        line.gap(spare)
    }

    /// Like `fit`, with the text at the right.
    pub fn fit_right(self, width: usize) -> Self {
        let line = self.cut(width);
        Self::default().gap(width - line.width()).then(line)
    }

    /// This line at the left and `right` at the right of `width` columns. The left gives way.
    pub fn spread(self, right: Line, width: usize) -> Self {
        if right.is_empty() {
            return self.fit(width);
        }
        let room = width.saturating_sub(right.width() + 1);
        self.fit(room).then(right.fit_right(width - room))
    }

    /// The graphemes that lie wholly between two columns.
    pub fn columns(&self, from: usize, to: usize) -> Self {
        let mut part = Self::default();
        let mut column = 0;
        for (grapheme, role) in self.graphemes() {
            let start = column;
            column += grapheme.width();
            if column > to {
                break;
            }
            if start >= from {
                part.push(grapheme, role);
            }
        }
        part
    }

    /// Lines of at most `width`, broken after spaces where there are any. There is at least one.
    pub fn wrap(&self, width: usize) -> Vec<Self> {
        let graphemes: Vec<_> = self.graphemes().collect();
        let mut rest = graphemes.as_slice();
        let mut lines = Vec::new();
        loop {
            let (head, tail) = split_first_line(rest, width);
            let mut line = Self::default();
            for (grapheme, role) in head {
                line.push(grapheme, *role);
            }
            lines.push(line);
            rest = tail;
            if rest.is_empty() {
                return lines;
            }
        }
    }

    fn graphemes(&self) -> impl Iterator<Item = (&str, Role)> {
        self.pieces()
            .flat_map(|(text, role)| text.graphemes(true).map(move |grapheme| (grapheme, role)))
    }

    fn push(&mut self, text: &str, role: Role) {
        match self.0.last_mut() {
            _ if text.is_empty() => {}
            Some((last, last_role)) if *last_role == role => last.push_str(text),
            _ => self.0.push((text.to_owned(), role)),
        }
    }
}

impl fmt::Display for Line {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (text, _) in self.pieces() {
            out.write_str(text)?;
        }
        Ok(())
    }
}

type Graphemes<'a> = &'a [(&'a str, Role)];

/// The graphemes of the first line when wrapping, and the rest. A space at the break is dropped.
fn split_first_line(graphemes: Graphemes<'_>, width: usize) -> (Graphemes<'_>, Graphemes<'_>) {
    let mut used = 0;
    let mut fitting = 0;
    for (grapheme, _) in graphemes {
        used += grapheme.width();
        if used > width {
            break;
        }
        fitting += 1;
    }
    // A line takes one grapheme even if that is too wide, or wrapping would never end.
    let end = fitting.max(1).min(graphemes.len());
    let is_space = |(grapheme, _): &(&str, Role)| *grapheme == " ";
    if let Some(space) = graphemes.get(..=end).and_then(|head| head.iter().rposition(is_space)) {
        let after = &graphemes[space + 1..];
        let next_word = after.iter().take_while(|grapheme| !is_space(grapheme)).take(width + 1);
        // An early break is not worth it for a word that has to be broken anyway.
        if space > end / 3 || (space > 0 && next_word.count() <= width) {
            return (&graphemes[..space], after);
        }
    }
    graphemes.split_at(end)
}

fn text_width(text: &str) -> usize {
    if text.is_ascii() {
        text.len()
    } else {
        text.graphemes(true).map(UnicodeWidthStr::width).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cuts_are_marked_and_split_no_letter() {
        assert_eq!(Line::plain("timezone").cut(5).to_string(), "time…");
        assert_eq!(Line::plain("東京都港区").cut(6).to_string(), "東京…");
        assert_eq!(Line::plain("e\u{301}te\u{301}s").cut(2).to_string(), "e\u{301}…");
    }

    #[test]
    fn a_name_keeps_the_letters_that_tell_it_apart() {
        let cut = |column| {
            Line::plain("auxtel-archiver.cp.example.org").cut_keeping(column, 16).to_string()
        };
        assert_eq!(
            [cut(14), cut(16), cut(30)],
            ["auxtel-archiver…", "auxtel-a…er.cp.…", "auxtel-a…ple.org"]
        );
    }

    #[test]
    fn a_path_keeps_its_name_and_line() {
        let path = || Line::plain("inventories/prod/group_vars/webservers.yml:12");
        assert_eq!(path().cut_path(32).to_string(), "…/group_vars/webservers.yml:12");
        assert_eq!(path().cut_path(24).to_string(), "…/webservers.yml:12");
        assert_eq!(path().cut_path(18).to_string(), "…webservers.yml:12");
        assert_eq!(path().cut_path(15).to_string(), "webserv….yml:12");
        assert_eq!(
            Line::plain("+ ").then(path().in_role(Role::Source)).cut_path(24).to_string(),
            "+ …/webservers.yml:12"
        );
        assert_eq!(Line::plain("profile::base::motd").cut_path(16).to_string(), "…::base::motd");
    }

    #[test]
    fn a_sentence_gives_up_folders_before_words() {
        let line = Line::plain("Saving ")
            .and("inventory/group_vars/web.yml", Role::Source)
            .and(" did it", Role::Text);
        assert_eq!(line.clone().squeezed(42), line);
        assert_eq!(line.clone().squeezed(40).to_string(), "Saving …/group_vars/web.yml did it");
        assert_eq!(line.squeezed(5).to_string(), "Saving …/web.yml did it");
    }

    #[test]
    fn wrapping_prefers_spaces() {
        let lines: Vec<_> = Line::plain("a child beats its_grandparents")
            .wrap(9)
            .iter()
            .map(Line::to_string)
            .collect();
        assert_eq!(lines, ["a child", "beats", "its_grand", "parents"]);
    }

    #[test]
    fn controls_become_escapes() {
        assert_eq!(
            Line::plain("a\x1b[2J\n\u{9b}\u{202e}").to_string(),
            r"a\u001b[2J\n\u009b\u202e"
        );
    }

    #[test]
    fn any_text_fits_any_width() {
        let mut dice = fastrand::Rng::with_seed(3);
        for _ in 0..2000 {
            let letters = ["a", " ", "/", "東", "e\u{301}", "\t", "👩‍🔧"];
            let line = Line::plain(
                (0..dice.usize(..12)).map(|_| letters[dice.usize(..7)]).collect::<String>(),
            );
            let width = dice.usize(..14);
            assert_eq!(line.clone().fit(width).width(), width);
            assert_eq!(line.clone().spread(line.clone(), width).width(), width);
            assert!(line.clone().cut_path(width).width() <= width);
            assert!(line.wrap(width).iter().all(|part| part.width() <= width.max(2)));
        }
    }
}
