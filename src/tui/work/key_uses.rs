//! The first few lines that read the key under the cursor, with which Why ends.

use super::load::LoadedProject;
use super::why::WhyEntry;
use crate::fleet::references::Certainty;
use crate::format::write::text::counted;
use crate::insight::uses::Uses;
use crate::tui::keys::Action;
use crate::tui::look::{Line, Role};
use crate::tui::state::Command;
use crate::tui::views::uses::USES;
use crate::value::{KeyPath, Origin};

const MOST_NAMED: usize = 3;

pub struct KeyUses {
    /// The revision of the opening that was searched.
    pub revision: u64,
    pub key: KeyPath,
    /// The lines that certainly read the key.
    certain: Vec<Origin>,
    /// How many more may read it.
    maybe: usize,
}

impl KeyUses {
    pub fn find(loaded: &LoadedProject, key: KeyPath) -> Self {
        let uses = loaded.fleet().references().map(|references| Uses::of_path(references, &key));
        let lines = uses.iter().flat_map(Uses::lines);
        let (certain, maybe): (Vec<_>, Vec<_>) =
            lines.partition(|it| it.certainty == Certainty::Certain);
        let certain = certain.into_iter().map(|found| found.spot.at).collect();
        Self { revision: loaded.revision, key, certain, maybe: maybe.len() }
    }

    /// The last entry of Why. `Enter` on it lists all the uses.
    pub fn entry(&self) -> WhyEntry {
        let mut text = Line::muted(match (self.certain.len(), self.maybe) {
            (0, 0) => "nothing reads it".to_owned(),
            (0, maybe) => format!("{} may read it", counted(maybe, "line")),
            (certain, _) => format!("read on {}: ", counted(certain, "line")),
        });
        let places = self.certain.iter().take(MOST_NAMED).map(|at| {
            Line::of(at.to_string().rsplit('/').next().unwrap_or_default(), Role::Source)
        });
        text = text.then(Line::joined(places, &Line::muted(", ")));
        if self.certain.len() > MOST_NAMED {
            text = text.and(", …", Role::Muted);
        }
        if self.certain.len() + self.maybe > 0 {
            text = text.gap(2).and(USES.key, Role::Accent).and(" lists all", Role::Muted);
        }
        let command = Some(Command::Act(Action::View(USES.key)));
        WhyEntry { mark: Line::muted("→"), text, command, is_minor: true, ..WhyEntry::default() }
    }
}
