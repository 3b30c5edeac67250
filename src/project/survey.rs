//! Looking around: the names of a project's files, within bounds that hold in a home directory.

use std::collections::VecDeque;
use std::path::PathBuf;

use super::{Kind, Snapshot};

/// The survey stops after it has seen this many names.
pub const MAX_SURVEYED_NAMES: usize = 50_000;
pub const MAX_SURVEY_DEPTH: usize = 8;

const NEVER_PROJECT_DATA: [&str; 6] =
    ["node_modules", "__pycache__", "site-packages", "venv", "target", "proc"];

#[derive(Debug, Default)]
pub struct Survey {
    /// Shallow ones first, and in byte order within a directory.
    pub files: Vec<PathBuf>,
    /// It stopped at `MAX_SURVEYED_NAMES`.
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
        if self.1 == Surveying::Off {
            return &EMPTY;
        }
        self.0.survey.get_or_init(|| {
            let mut survey = Survey::default();
            let mut names = 0;
            let mut waiting = VecDeque::from([(PathBuf::new(), 0)]);
            while let Some((directory, depth)) = waiting.pop_front() {
                if names >= MAX_SURVEYED_NAMES {
                    survey.is_cut_short = true;
                    break;
                }
                let Some(listing) = self.0.load_listing(&directory).value else { continue };
                names += listing.entries().len();
                for entry in listing.entries().iter().filter(|entry| !entry.name.starts_with('.')) {
                    let path = directory.join(entry.name.as_str());
                    match entry.kind {
                        _ if self.leaves_out(&path) => {}
                        Kind::File => survey.files.push(path),
                        Kind::Directory
                            if entry.is_link
                                || NEVER_PROJECT_DATA.contains(&entry.name.as_str()) => {}
                        Kind::Directory if depth < MAX_SURVEY_DEPTH => {
                            waiting.push_back((path, depth + 1))
                        }
                        _ => {}
                    }
                }
            }
            survey
        })
    }

    /// The same snapshot with an empty survey, so that only the usual places are found.
    pub fn without_survey(&self) -> Self {
        Self(self.0.clone(), Surveying::Off)
    }
}
