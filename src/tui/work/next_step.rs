//! The one thing that would most likely let a project show more.

use crate::fleet::{Setting, SettingKind, SourceState, SourceStatus};
use crate::tui::state::Command;

pub struct NextStep {
    /// Why little is shown, as a sentence.
    pub reason: String,
    /// What the step does, as it follows "to".
    pub deed: String,
    pub command: Command,
}

impl NextStep {
    /// Consent for the first source that waits for it, or else the first offer of a source.
    pub fn among(sources: &[SourceStatus]) -> Option<Self> {
        sources.iter().find_map(Self::consent).or_else(|| sources.iter().find_map(Self::offer))
    }

    pub fn is_consent(&self) -> bool {
        matches!(self.command, Command::Consent { .. })
    }

    fn consent(source: &SourceStatus) -> Option<Self> {
        let SourceState::NotAllowed { option, action } = &source.state else { return None };
        Some(Self {
            reason: format!("{} is not read without your consent.", source.name),
            deed: action.clone(),
            command: Command::Consent { option, action: action.clone() },
        })
    }

    fn offer(source: &SourceStatus) -> Option<Self> {
        let SourceState::Assumed { offer: Some((option, value)) } = &source.state else {
            return None;
        };
        // To confirm a guessed path shows nothing new.
        if *option == "map" {
            return None;
        }
        let setting = Setting::new(*option, option, SettingKind::Text);
        Some(Self {
            reason: format!("{}: {}.", source.name, source.detail),
            deed: format!("use --{option} {value}").trim_end().to_owned(),
            command: Command::Set(Box::new(setting), Some(value.clone())),
        })
    }
}
