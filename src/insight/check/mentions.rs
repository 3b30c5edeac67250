//! Where the project's text names a key, or a part from which code could put it together. It goes
//! by words and knows no language, so it errs towards "is used".

use foldhash::{HashMap, HashSet};

use super::rules::CheckedProject;
use crate::fleet::check::text::{code_lines, is_key, search, words};

/// A shorter piece of a name could stand for too many keys to mean any.
const MIN_PIECE: usize = 3;

/// Keys by their first word, each with the offset of that word.
type Wanted<'a> = HashMap<&'a str, Vec<(usize, &'a str)>>;

#[derive(Default)]
pub struct Mentions {
    named: HashSet<String>,
    /// How often each word stands in the place of a key.
    defined: HashMap<String, usize>,
    /// What something computed is appended to: `'nginx_' + name`.
    starts: HashSet<String>,
    /// What is appended to something computed: `"${module}::port"`.
    ends: HashSet<String>,
}

impl Mentions {
    /// Searches the project's files. The result can be asked about `keys`, and no others.
    pub fn of<'a>(project: &CheckedProject, keys: impl Iterator<Item = &'a str>) -> Self {
        let wanted = by_first_word(keys);
        let read = |_: &_, text: &str| {
            let mut mentions = Self::default();
            for line in code_lines(text) {
                mentions.read_line(line, &wanted);
            }
            mentions
        };
        let data_files = project.data_files.iter().map(|file| &file.path);
        search(project.files, data_files, read).into_iter().fold(Self::default(), Self::joined)
    }

    pub fn names(&self, key: &str) -> bool {
        self.named.contains(key) || words(key).next().is_none()
    }

    pub fn could_compute(&self, key: &str) -> bool {
        let mut cuts = key.char_indices().map(|(at, _)| key.split_at(at));
        cuts.any(|(start, end)| self.starts.contains(start) || self.ends.contains(end))
    }

    pub fn is_set_once_at_most(&self, key: &str) -> bool {
        self.defined.get(key).is_none_or(|count| *count < 2)
    }

    fn read_line(&mut self, line: &str, wanted: &Wanted) {
        for (at, word) in words(line) {
            let before = &line[..at];
            let after = &line[at + word.len()..];
            if word.len() >= MIN_PIECE && is_continued(word, after) {
                self.starts.insert(word.to_owned());
            }
            if word.len() >= MIN_PIECE && is_a_continuation(before, word) {
                self.ends.insert(word.to_owned());
            }
            for &(offset, key) in wanted.get(word).into_iter().flatten() {
                let around = at.checked_sub(offset).and_then(|start| line.split_at_checked(start));
                let Some((before, after)) =
                    around.and_then(|(before, rest)| Some((before, rest.strip_prefix(key)?)))
                else {
                    continue;
                };
                // An anchored value is used through its aliases.
                if is_key(before, after) && !after.starts_with(": &") {
                    *self.defined.entry(key.to_owned()).or_default() += 1;
                } else if !self.named.contains(key)
                    && words(after).next().is_none_or(|(at, _)| at > 0)
                {
                    self.named.insert(key.to_owned());
                }
            }
        }
    }

    fn joined(mut self, other: Self) -> Self {
        self.named.extend(other.named);
        self.starts.extend(other.starts);
        self.ends.extend(other.ends);
        for (word, count) in other.defined {
            *self.defined.entry(word).or_default() += count;
        }
        self
    }
}

fn by_first_word<'a>(keys: impl Iterator<Item = &'a str>) -> Wanted<'a> {
    let mut wanted = Wanted::default();
    for key in keys.collect::<HashSet<_>>() {
        if let Some((offset, word)) = words(key).next() {
            wanted.entry(word).or_default().push((offset, key));
        }
    }
    wanted
}

/// Whether something computed seems to be appended to the word.
fn is_continued(word: &str, after: &str) -> bool {
    let rest = after.trim_start_matches([':', '-', '.']);
    let is_open = word.ends_with('_') || rest.len() < after.len();
    let is_interpolated =
        ["{", "${", "%{", "%s", "#{", "*"].iter().any(|opening| rest.starts_with(opening));
    let is_joined = rest
        .strip_prefix(['"', '\''])
        .is_some_and(|rest| rest.trim_start().starts_with(['~', '+']));
    word.ends_with('_')
        || (is_open && is_interpolated && !after.starts_with(":{"))
        || (is_joined && !after.starts_with(":'"))
}

/// Whether the word seems to be appended to something computed.
fn is_a_continuation(before: &str, word: &str) -> bool {
    let rest = before.strip_suffix("::").or(before.strip_suffix('-'));
    let is_open = word.starts_with('_') || rest.is_some();
    let rest = rest.unwrap_or(before);
    let is_joined =
        rest.strip_suffix(['"', '\'']).is_some_and(|rest| rest.trim_end().ends_with(['~', '+']));
    is_open && (is_joined || rest.ends_with(['}', '*', '+']))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_used(key: &str, line: &str) -> bool {
        let mut mentions = Mentions::default();
        for line in code_lines(line) {
            mentions.read_line(line, &by_first_word([key].into_iter()));
        }
        mentions.names(key) || mentions.could_compute(key)
    }

    #[test]
    fn a_key_is_used_if_it_is_named_or_could_be_computed() {
        for (key, line) in [
            ("port", "listen {{ port }};"),
            ("port", "when: port==80"),
            ("my-app", "{{ pillar['my-app'] }}"),
            ("db", "{{ salt['pillar.get']('db:host') }}"),
            ("ntp::servers", "lookup('ntp::servers')"),
            ("pg_main_port", "{{ vars['pg_' ~ name ~ '_port'] }}"),
            ("main_port", "{{ lookup('vars', name + '_port') }}"),
            ("app::port", "lookup(\"${module}::port\")"),
            ("users::alice", "lookup(\"users::${name}\")"),
            ("fw_rules_web", "query('varnames', '^fw_rules_.+')"),
        ] {
            assert!(is_used(key, line), "{line}");
        }
        for line in [
            "port: 80",
            "web1 port=80",
            "# port is old",
            "{{ http_port }}",
            "{{ ports }}",
            "a::port",
        ] {
            assert!(!is_used("port", line), "{line}");
        }
        assert!(
            !is_used("my-app", "my-app: my app, my-apple") && !is_used("a:port", "a:port: a::port")
        );
    }
}
