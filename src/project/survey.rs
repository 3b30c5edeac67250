//! The survey: a list of the project's files, for finding what no configuration names. It has
//! bounds, so that it is quick even in a home directory.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use super::{Entry, Kind, Snapshot};

/// The survey stops after it has seen this many names.
pub const MAX_SURVEYED_NAMES: usize = 50_000;
pub const MAX_SURVEY_DEPTH: usize = 8;

const NEVER_PROJECT_DATA: [&str; 6] =
    ["node_modules", "__pycache__", "site-packages", "venv", "target", "proc"];

#[derive(Debug, Default)]
pub struct Survey {
    /// Shallow ones first, and in byte order within a directory.
    pub files: Vec<PathBuf>,
    /// The survey stopped at `MAX_SURVEYED_NAMES`.
    pub is_cut_short: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Surveying {
    Allowed,
    Off,
}

impl Snapshot {
    /// The project's files, without hidden ones and without following links to directories. What
    /// the survey passes by does not count as read, so it is not watched.
    pub fn survey(&self) -> &Survey {
        static EMPTY: Survey = Survey { files: Vec::new(), is_cut_short: false };
        match self.surveying {
            Surveying::Allowed => self.inner.survey.get_or_init(|| self.take_survey(|_| true)),
            Surveying::Off => &EMPTY,
        }
    }

    /// Like `survey`, but enters only the directories that pass the test. The result is not kept.
    pub fn survey_within(&self, is_entered: impl Fn(&Path) -> bool) -> Survey {
        match self.surveying {
            Surveying::Allowed => self.take_survey(is_entered),
            Surveying::Off => Survey::default(),
        }
    }

    fn take_survey(&self, is_entered: impl Fn(&Path) -> bool) -> Survey {
        let mut survey = Survey::default();
        let mut names_seen = 0;
        let mut waiting = VecDeque::from([(PathBuf::new(), 0)]);
        while let Some((directory, depth)) = waiting.pop_front() {
            if names_seen >= MAX_SURVEYED_NAMES {
                survey.is_cut_short = true;
                break;
            }
            let Some(listing) = self.inner.load_listing(&directory).value else { continue };
            names_seen += listing.entries().len();
            for entry in listing.entries().iter().filter(|entry| !entry.name.starts_with('.')) {
                let path = directory.join(entry.name.as_str());
                if self.leaves_out(&path) {
                    continue;
                }
                if entry.kind == Kind::File {
                    survey.files.push(path);
                } else if depth < MAX_SURVEY_DEPTH && is_worth_entering(entry) && is_entered(&path)
                {
                    waiting.push_back((path, depth + 1));
                }
            }
        }
        survey
    }

    /// The same snapshot with an empty survey, so that only the usual places are found.
    pub fn without_survey(&self) -> Self {
        Self { inner: self.inner.clone(), surveying: Surveying::Off }
    }
}

fn is_worth_entering(entry: &Entry) -> bool {
    entry.kind == Kind::Directory
        && !entry.is_link
        && !NEVER_PROJECT_DATA.contains(&entry.name.as_str())
}
