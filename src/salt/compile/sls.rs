//! A rendered SLS file, taken apart into its own data and its includes.

use std::sync::Arc;

use crate::diagnostic::Diagnostic;
use crate::python;
use crate::salt::merge::PillarPart;
use crate::value::{Kind, Origin, Text, Value};

#[derive(Clone, Default)]
pub struct Sls {
    /// The file's data without its `include`.
    pub own: PillarPart,
    /// The items of `include`. A malformed one makes the master give up when it gets there.
    pub includes: Vec<Result<Include, Diagnostic>>,
    /// What the file gave instead of a dictionary.
    pub non_dictionary: Option<Value>,
    /// A fault that Salt reports, and then goes on.
    pub complaint: Option<Box<Diagnostic>>,
}

#[derive(Clone)]
pub struct Include {
    pub name: Text,
    pub origin: Origin,
    /// The path under which the result is nested: `a:b`.
    pub key: Option<Text>,
    pub defaults: Defaults,
}

/// The variables that an included file is rendered with.
#[derive(Clone)]
pub enum Defaults {
    /// A plain name keeps those of the item before it, since Salt reuses one variable for all.
    Inherited,
    /// An item with settings has its own, or none.
    Own(Option<Value>),
}

impl Sls {
    pub fn read(document: Value) -> Self {
        let complaint = |origin, message| Some(Box::new(Diagnostic::at(origin, message)));
        // That the document is unknown is a gap already.
        if matches!(document.kind, Kind::Unknown(_)) {
            return Self::default();
        }
        if matches!(document.kind, Kind::Encrypted(_)) {
            let locked = Diagnostic::at(
                document.origin,
                "all of this file is encrypted, and no key opens it",
            );
            return Self {
                complaint: Some(Box::new(locked.lacking(document.origin.source))),
                ..Self::default()
            };
        }
        let Some(data) = document.as_map() else {
            let message =
                format!("an SLS file must give a dictionary, not {}", document.type_name());
            return Self {
                complaint: complaint(document.origin, message),
                non_dictionary: Some(document),
                ..Self::default()
            };
        };
        let Some(include) = data.get("include") else {
            return Self { own: PillarPart::parsed(data.clone()), ..Self::default() };
        };
        let items = match &include.kind {
            Kind::List(items) => items.as_slice(),
            // That the list is unknown is a gap already.
            Kind::Unknown(_) => &[],
            _ => {
                let complaint = complaint(
                    include.origin,
                    format!("include takes a list, not {}", include.type_name()),
                );
                return Self {
                    own: PillarPart::parsed(data.clone()),
                    complaint,
                    ..Self::default()
                };
            }
        };
        let includes = items
            .iter()
            .filter(|item| !matches!(item.kind, Kind::Unknown(_)))
            .map(Include::read)
            .collect();
        let mut own = data.clone();
        Arc::make_mut(&mut own).shift_remove("include");
        Self { own: PillarPart::parsed(own), includes, ..Self::default() }
    }
}

impl Include {
    fn read(item: &Value) -> Result<Self, Diagnostic> {
        let plain = |name: &str| Self {
            name: name.into(),
            origin: item.origin,
            key: None,
            defaults: Defaults::Inherited,
        };
        let malformed = || {
            Diagnostic::at(item.origin, "an include is a name, or NAME: {key: ..., defaults: ...}")
        };
        if let Some(name) = item.as_str() {
            return Ok(plain(name));
        }
        let (name, settings) = item.as_map().and_then(|map| map.first()).ok_or_else(malformed)?;
        let (name, settings) = name.as_str().zip(settings.as_map()).ok_or_else(malformed)?;
        let given = |setting: &str| settings.get(setting).filter(|value| python::is_true(value));
        let key = given("key")
            .map(|key| key.as_str().map(Text::from).ok_or_else(malformed))
            .transpose()?;
        Ok(Self { key, defaults: Defaults::Own(given("defaults").cloned()), ..plain(name) })
    }
}
