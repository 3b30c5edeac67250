//! Why something is unknown, and the gap that tells of it.

use crate::diagnostic::{Diagnostic, DiagnosticKind};
use crate::value::{Kind, Origin, Source, Text, Value};

/// Why a value or a match is unknown. An unknown value carries only the words of its reason, and a
/// doubt also knows what is lacking and how the user can supply it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Doubt {
    /// Nobody supplied the grain of this name.
    Grain(Text),
    /// Only Salt itself can call the function.
    Function {
        name: Text,
        reason: Text,
    },
    /// The function would run a command, which the user has not allowed.
    Forbidden {
        name: Text,
        reason: Text,
    },
    Other(Text),
}

impl Doubt {
    /// The doubt about an `sdb://` address, which Salt replaces by what a store holds there.
    pub fn of_sdb() -> Self {
        Self::Function {
            name: "sdb.get".into(),
            reason: "an sdb:// address needs Salt itself".into(),
        }
    }

    /// The words that an unknown value with this cause carries.
    pub fn reason(&self) -> Text {
        match self {
            Self::Grain(name) => format!("nobody supplied the grain {name}").into(),
            Self::Function { reason, .. }
            | Self::Forbidden { reason, .. }
            | Self::Other(reason) => reason.clone(),
        }
    }

    /// The gap that reports this doubt and its `consequence`. A project can list the grain or the
    /// function as expected to be absent.
    pub fn gap(&self, consequence: &str) -> Diagnostic {
        let gap = Diagnostic::new(format!("{consequence}: {}", self.reason()));
        match self {
            Self::Grain(name) => gap
                .with_help(format!("give --grains-dir, or --grain {name}=VALUE"))
                .lacking(Source::named(&format!("grain {name}"))),
            Self::Function { name, .. } => gap.lacking(Source::named(name)),
            Self::Forbidden { name, .. } => {
                gap.with_kind(DiagnosticKind::NotAllowed(Source::named(name)))
            }
            Self::Other(_) => gap.cannot_know(),
        }
    }
}

/// An unknown value inside some data.
pub struct UnknownPart {
    pub origin: Origin,
    pub reason: Text,
}

impl UnknownPart {
    /// The gap that reports this value. It carries only its reason, so `met` has the doubts from
    /// which it may have come.
    pub fn gap(&self, consequence: &str, met: &[Doubt]) -> Diagnostic {
        let sdb = Doubt::of_sdb();
        let other = Doubt::Other(self.reason.clone());
        let doubt =
            met.iter().chain([&sdb]).find(|doubt| doubt.reason() == self.reason).unwrap_or(&other);
        doubt.gap(consequence).or_at(self.origin)
    }
}

pub fn unknown_parts(value: &Value) -> Vec<UnknownPart> {
    fn collect(value: &Value, found: &mut Vec<UnknownPart>) {
        if let Kind::Unknown(reason) = &value.exposed().kind {
            found.push(UnknownPart { origin: value.origin, reason: reason.clone() });
        }
        for child in value.exposed().children() {
            collect(child, found);
        }
    }
    let mut found = Vec::new();
    collect(value, &mut found);
    found
}
