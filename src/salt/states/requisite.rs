//! The kinds of requisite, and the way in which one names other states.

use crate::python;
use crate::value::{Kind, Origin, Text, Value};

/// A requisite that orders states. Where several states wait for one, Salt 3008 weighs their
/// requisites in the order of these variants (`salt.utils.requisite.RequisiteType`).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Requisite {
    Onfail,
    OnfailAny,
    OnfailAll,
    Require,
    RequireAny,
    Onchanges,
    OnchangesAny,
    Watch,
    WatchAny,
    Prereq,
}

impl Requisite {
    /// Every kind, in the order in which Salt goes through those of one state.
    pub const ALL: [Self; 10] = [
        Self::Require,
        Self::RequireAny,
        Self::Watch,
        Self::WatchAny,
        Self::Prereq,
        Self::Onfail,
        Self::OnfailAny,
        Self::OnfailAll,
        Self::Onchanges,
        Self::OnchangesAny,
    ];

    pub fn word(self) -> &'static str {
        match self {
            Self::Onfail => "onfail",
            Self::OnfailAny => "onfail_any",
            Self::OnfailAll => "onfail_all",
            Self::Require => "require",
            Self::RequireAny => "require_any",
            Self::Onchanges => "onchanges",
            Self::OnchangesAny => "onchanges_any",
            Self::Watch => "watch",
            Self::WatchAny => "watch_any",
            Self::Prereq => "prereq",
        }
    }

    /// What the requisite comes to in a state whose module has no `mod_watch`.
    pub fn without_watching(self) -> Self {
        match self {
            Self::Watch => Self::Require,
            Self::WatchAny => Self::RequireAny,
            other => other,
        }
    }

    /// Whether a change of the other state makes this one act.
    pub fn reacts(self) -> bool {
        matches!(self, Self::Watch | Self::WatchAny | Self::Onchanges | Self::OnchangesAny)
    }
}

/// Whether `extend` adds to the argument of this name. It replaces any other, `require_in` too.
pub fn is_added_to(argument: &str) -> bool {
    matches!(argument, "listen" | "prerequired" | "onfail_stop")
        || Requisite::ALL.iter().any(|requisite| requisite.word() == argument)
}

/// Whether the argument of this name is a requisite in any of its forms.
pub fn is_requisite(argument: &str) -> bool {
    let mut endings = ["_in", "_any", "_all"].iter();
    let stem = endings.find_map(|ending| argument.strip_suffix(ending)).unwrap_or(argument);
    matches!(
        stem,
        "require" | "watch" | "onchanges" | "onfail" | "prereq" | "prerequired" | "listen" | "use"
    )
}

/// One item of a requisite's list: `pkg: nginx`, `sls: certs`, or a bare id.
pub struct Reference<'a> {
    /// The module, or `sls`. It is `None` for a bare id.
    pub module: Option<&'a str>,
    pub target: &'a Value,
    pub at: Origin,
}

impl<'a> Reference<'a> {
    /// Reads an item, or returns `None` if it is unknown or names nothing.
    pub fn read(item: &'a Value) -> Option<Self> {
        let (module, target) = match &item.exposed().kind {
            Kind::Map(entries) => {
                let (module, target) = entries.first()?;
                (Some(module.as_str()?), target)
            }
            _ => (None, item),
        };
        let names_nothing = matches!(target.kind, Kind::Null) || is_unknown(target);
        (!names_nothing).then_some(Self { module, target, at: item.origin })
    }

    /// The id, name or glob, if it is text.
    pub fn name(&self) -> Option<&'a str> {
        self.target.exposed().as_str()
    }
}

impl std::fmt::Display for Reference<'_> {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.module {
            Some(module) => write!(out, "{module}: {}", shown(self.target)),
            None => out.write_str(&shown(self.target)),
        }
    }
}

/// Whether nothing at all is known of a value.
pub fn is_unknown(value: &Value) -> bool {
    matches!(value.kind, Kind::Unknown(_) | Kind::Encrypted(_))
}

/// A name as a message may show it.
pub fn shown(name: &Value) -> Text {
    match &name.kind {
        Kind::Str(text) => text.clone(),
        Kind::Unknown(_) => "<unknown>".into(),
        Kind::Encrypted(_) => "<secret>".into(),
        _ if name.has_secret() => "<secret>".into(),
        _ => python::text(name).as_ref().into(),
    }
}
