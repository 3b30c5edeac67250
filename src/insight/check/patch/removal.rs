//! Taking keys out of a file's text, and leaving its comments, its order and its line ends.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use crate::fleet::check::skeleton::without_jinja;
use crate::insight::check::outline::{Node, Shape};
use crate::value::{KeyPath, Text};

pub struct Lines {
    /// Each with its line end.
    pub before: Vec<String>,
    /// By index: the new line, or "" if it goes.
    pub changed: BTreeMap<usize, String>,
}

/// The line of a key, and its path in a node's data.
type Wanted = (u32, KeyPath);

impl Lines {
    /// The text without those of the keys that can be taken out, and for each key whether it can.
    pub fn without(text: &str, keys: &[Wanted]) -> (Self, Vec<bool>) {
        let mut lines = Self {
            before: text.split_inclusive('\n').map(str::to_owned).collect(),
            changed: BTreeMap::new(),
        };
        let plain = if text.contains("{%") || text.contains("{#") {
            without_jinja(text)
        } else {
            text.to_owned()
        };
        let document = Node::parse(plain.as_bytes())
            .filter(|document| matches!(document.shape, Shape::Map(_)));
        let Some(document) = document else {
            let are_removed = keys
                .iter()
                .map(|(line, path)| lines.remove_assignment(*line as usize - 1, path).is_some());
            let are_removed = are_removed.collect();
            return (lines, are_removed);
        };
        let mut by_place = HashMap::new();
        for (index, (line, path)) in keys.iter().enumerate() {
            by_place.entry((*line, path.steps().last().map(Text::as_str))).or_insert(index);
        }
        // The parser does not count a byte-order mark.
        let mut plain_lines = Vec::new();
        let mut start = 0;
        for line in plain.trim_start_matches('\u{feff}').split_inclusive('\n') {
            plain_lines.push((start, line));
            start += line.len();
        }
        let mut yaml = Yaml {
            lines: &mut lines,
            plain_lines,
            keys,
            by_place,
            are_removed: vec![false; keys.len()],
        };
        yaml.mapping(&document, u32::MAX);
        let are_removed = yaml.are_removed;
        (lines, are_removed)
    }

    pub fn after(&self) -> String {
        self.before
            .iter()
            .enumerate()
            .map(|(index, line)| self.changed.get(&index).unwrap_or(line).as_str())
            .collect()
    }

    /// `key=value` in an INI inventory: a line of its own, or a word of a host's line.
    fn remove_assignment(&mut self, index: usize, path: &KeyPath) -> Option<()> {
        let [key] = path.steps() else { return None };
        let line = self.changed.get(&index).or(self.before.get(index))?;
        let new = if line.split_once('=')?.0.trim() == key.as_str() {
            String::new()
        } else {
            let words = shell_words(line);
            let position =
                words.iter().rposition(|word| line[word.clone()].split('=').next() == Some(key))?;
            [&line[..words.get(position.checked_sub(1)?)?.end], &line[words[position].end..]]
                .concat()
        };
        self.changed.insert(index, new);
        Some(())
    }
}

struct Yaml<'a> {
    lines: &'a mut Lines,
    /// The lines of the text that was parsed, each with its offset.
    plain_lines: Vec<(usize, &'a str)>,
    keys: &'a [Wanted],
    /// Indexes into `keys`, by the line and the last step.
    by_place: HashMap<(u32, Option<&'a str>), usize>,
    are_removed: Vec<bool>,
}

impl Yaml<'_> {
    /// Edits a mapping that ends before line `end`. If all of it is to go, and it is itself a part
    /// of a value, nothing is edited and the result is how many keys above it are such parts too.
    fn mapping(&mut self, node: &Node, end: u32) -> Option<usize> {
        let Shape::Map(entries) = &node.shape else { return None };
        let mut going = Vec::new();
        for (position, (key, value)) in entries.iter().enumerate() {
            let end = entries.get(position + 1).map_or(end, |(next, _)| next.mark.line);
            let name = key.scalar().map(|scalar| scalar.text.as_str());
            let above = match self.by_place.get(&(key.mark.line, name)).copied() {
                Some(index) if self.starts_its_line(key) && end > key.mark.line => {
                    self.are_removed[index] = true;
                    Some(self.keys[index].1.steps().len() - 1)
                }
                _ if self.starts_its_line(key) => self.mapping(value, end),
                _ => None,
            };
            going.extend(above.map(|above| (key, value, end, above)));
        }
        let is_emptied = going.len() == entries.len();
        let above = going.iter().map(|(.., above)| *above).min()?;
        if is_emptied && above > 0 {
            return Some(above - 1);
        }
        going.iter().for_each(|(key, value, end, _)| self.remove(key, value, *end));
        if is_emptied {
            // Without its entries a mapping would be null, which the tools do not all take for empty.
            let (key, index) = (going[0].0, going[0].0.mark.line as usize - 1);
            let (old, rest) = (
                &self.lines.before[index],
                self.lines.changed[&index].trim_start_matches(['\u{feff}', ' ']),
            );
            let rest = if rest.is_empty() { line_end(old).to_owned() } else { format!("  {rest}") };
            let indent: String =
                old.chars().take_while(|letter| matches!(letter, '\u{feff}' | ' ')).collect();
            if self.starts_its_line(key) {
                self.lines.changed.insert(index, format!("{indent}{{}}{rest}"));
            }
        }
        None
    }

    fn starts_its_line(&self, key: &Node) -> bool {
        let line = self
            .lines
            .before
            .get(key.mark.line as usize - 1)
            .map(|line| line.trim_start_matches('\u{feff}'));
        line.is_some_and(|line| {
            line.len() - line.trim_start_matches(' ').len() + 1 == key.mark.column as usize
        })
    }

    /// Removes the entry's lines, but for their comments.
    fn remove(&mut self, key: &Node, value: &Node, end: u32) {
        let mut scalars = Vec::new();
        [key, value].iter().for_each(|node| scalars_in(node, &mut scalars));
        let first = key.mark.line as usize - 1;
        let last = (end as usize - 1).min(self.plain_lines.len());
        let mut blanks = Vec::new();
        for index in first..last {
            let (start, line) = self.plain_lines[index];
            let is_in_scalar = |at: usize| {
                let next = scalars.partition_point(|scalar| scalar.end <= start + at);
                scalars.get(next).is_some_and(|scalar| scalar.contains(&(start + at)))
            };
            let is_comment =
                |at: &usize| !is_in_scalar(*at) && (*at == 0 || line[..*at].ends_with([' ', '\t']));
            let comment = line.match_indices('#').map(|(at, _)| at).find(is_comment);
            let code = &line[..comment.unwrap_or(line.len())];
            let old = &self.lines.before[index];
            if matches!(code.trim_end(), "---" | "...") {
                break;
            } else if old.trim().is_empty() {
                blanks.push(index);
            } else if !code.trim().is_empty() {
                let indent = &old[..old.len() - old.trim_start_matches(['\u{feff}', ' ']).len()];
                let new = comment.map_or_else(String::new, |at| format!("{indent}{}", &line[at..]));
                self.lines.changed.insert(index, new);
                self.lines.changed.extend(blanks.drain(..).map(|blank| (blank, String::new())));
            }
        }
    }
}

fn scalars_in(node: &Node, found: &mut Vec<Range<usize>>) {
    match &node.shape {
        Shape::Scalar(scalar) => found.push(scalar.bytes.clone()),
        Shape::Alias => {}
        Shape::List(items) => items.iter().for_each(|item| scalars_in(item, found)),
        Shape::Map(entries) => entries
            .iter()
            .flat_map(|(key, value)| [key, value])
            .for_each(|node| scalars_in(node, found)),
    }
}

fn line_end(line: &str) -> &str {
    &line[line.trim_end_matches(['\r', '\n']).len()..]
}

/// Where the words before a comment are, quotes included.
fn shell_words(line: &str) -> Vec<Range<usize>> {
    let (mut words, mut quote, mut is_escaped) = (Vec::<Range<usize>>::new(), None, false);
    for (at, letter) in line.char_indices() {
        match (letter, quote) {
            _ if std::mem::take(&mut is_escaped) => {}
            ('#', None) => break,
            (' ' | '\t' | '\r' | '\n', None) => continue,
            ('\\', None | Some('"')) => is_escaped = true,
            ('"' | '\'', None) => quote = Some(letter),
            _ if quote == Some(letter) => quote = None,
            _ => {}
        }
        match words.last_mut().filter(|word| word.end == at) {
            Some(word) => word.end += letter.len_utf8(),
            None => words.push(at..at + letter.len_utf8()),
        }
    }
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    fn without(text: &str, keys: &[(u32, &str)]) -> Option<String> {
        let keys: Vec<_> = keys.iter().map(|(line, key)| (*line, KeyPath::parse(key))).collect();
        let (lines, are_removed) = Lines::without(text, &keys);
        (!are_removed.contains(&false)).then(|| lines.after())
    }

    #[test]
    fn comments_and_line_ends_stay() {
        let text = "# é\r\na: 'x # y'  # why\r\nb:\r\n- 1\r\n# inner\r\n- |\r\n  # text\r\n\r\n  more\r\n\r\n# on c\r\nc: 3";
        assert_eq!(
            without(text, &[(2, "a"), (3, "b")]).unwrap(),
            "# é\r\n# why\r\n# inner\r\n\r\n# on c\r\nc: 3"
        );
        assert_eq!(
            without("\u{feff}a: 1 # one\nb: '#' # two\nc: 3\n", &[(1, "a"), (2, "b")]).unwrap(),
            "\u{feff}# one\n# two\nc: 3\n"
        );
    }

    #[test]
    fn what_is_left_empty_goes_or_stays_a_dictionary() {
        assert_eq!(without("a:\n  b:\n    c: 1\nd: 2\n", &[(3, "a.b.c")]).unwrap(), "d: 2\n");
        assert_eq!(
            without("---\na: 1 # why\n...\n", &[(2, "a")]).unwrap(),
            "---\n{}  # why\n...\n"
        );
        assert_eq!(
            without("web:\n  hosts:\n    web1:\n      a: 1\n", &[(4, "a")]).unwrap(),
            "web:\n  hosts:\n    web1:\n      {}\n"
        );
    }

    #[test]
    fn a_key_that_shares_its_line_is_refused() {
        assert_eq!(without("a: {b: 1, c: 2}\n", &[(1, "a.b")]), None);
    }

    #[test]
    fn ini_loses_a_word_or_a_line() {
        let text = "[web]\nweb1 a=1 b='x y' c=3 # note\n[web:vars]\nd = 4\n";
        assert_eq!(
            without(text, &[(2, "b"), (2, "c"), (4, "d")]).unwrap(),
            "[web]\nweb1 a=1 # note\n[web:vars]\n"
        );
    }
}
