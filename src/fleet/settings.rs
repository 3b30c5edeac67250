//! What a system shows in the Settings dialog and the Sources view.

use std::time::{Duration, Instant};

use crate::diagnostic::Diagnostic;
use crate::outside::Failure;
use crate::value::Origin;

/// One row of the Settings dialog. Choosing changes one option, and the project is opened again.
#[derive(Clone, Debug)]
pub struct Setting {
    /// "Playbook", "role"
    pub label: String,
    /// The option's long name.
    pub option: &'static str,
    /// Of a repeatable option, this row owns the values that start with this (`role=` for
    /// `--fact`), and leaves the others alone. It is empty if the row owns them all.
    pub prefix: String,
    pub kind: SettingKind,
    /// What is in force, whether or not an option says so.
    pub current: Option<String>,
    pub choices: Vec<Choice>,
    /// Options that lose their meaning when this one changes, and are dropped (`play`).
    pub resets: &'static [&'static str],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SettingKind {
    /// One of the choices, or unset.
    Pick,
    /// Any text; the choices are suggestions.
    Text,
    Flag,
    /// Typed without echo, and handed over through `Options::secret`.
    Secret,
}

/// A value that the Settings dialog offers.
#[derive(Clone, Debug)]
pub struct Choice {
    /// The option's value, after the prefix.
    pub value: String,
    /// Shown beside it: a play's name, what a file holds.
    pub detail: Option<String>,
}

impl Setting {
    pub fn new(label: impl Into<String>, option: &'static str, kind: SettingKind) -> Self {
        Self {
            label: label.into(),
            option,
            prefix: String::new(),
            kind,
            current: None,
            choices: Vec::new(),
            resets: &[],
        }
    }
}

impl<T: Into<String>> From<T> for Choice {
    fn from(value: T) -> Self {
        Self { value: value.into(), detail: None }
    }
}

/// One row of the Sources view. It never holds a credential.
#[derive(Clone, Debug)]
pub struct SourceStatus {
    pub name: String,
    /// What it is and what it gave: "INI inventory, 214 hosts".
    pub detail: String,
    pub state: SourceState,
    /// Where it is configured, or the file itself.
    pub origin: Option<Origin>,
    /// How many top-level keys it gave.
    pub keys: Option<usize>,
    /// When it was asked, and how long it took.
    pub timing: Option<(Instant, Duration)>,
}

#[derive(Clone, Debug)]
pub enum SourceState {
    Read,
    /// Nobody has needed it yet.
    NotAsked,
    Failed(Diagnostic),
    /// `option` (`allow-exec`, `allow-net`) would let whowins do `action`: "run inv/cloud.sh
    /// --list".
    NotAllowed {
        option: &'static str,
        action: String,
    },
    /// A default or a guess decides the answer; `detail` says which. `offer` is an option and its
    /// value that would use something better.
    Assumed {
        offer: Option<(&'static str, String)>,
    },
}

impl SourceState {
    /// The state of the source that is configured at `origin` and met with `failure`.
    pub fn of_failure(failure: &Failure, origin: Origin) -> Self {
        match failure {
            Failure::NotAllowed { option, action } => {
                Self::NotAllowed { option, action: action.clone() }
            }
            Failure::Failed(_) => Self::Failed(failure.at(origin)),
        }
    }
}

impl SourceStatus {
    pub fn new(name: impl Into<String>, detail: impl Into<String>, state: SourceState) -> Self {
        Self {
            name: name.into(),
            detail: detail.into(),
            state,
            origin: None,
            keys: None,
            timing: None,
        }
    }
}
