//! The settings that can change an answer, and that whowins does not follow.

use super::Version;
use super::raw::{RawSetting, SettingSources};
use crate::diagnostic::{Diagnostic, Result};

/// The extensions that come with Jinja. Any other is Python that can rewrite a template.
const JINJA_EXTENSIONS: [&str; 4] =
    ["jinja2.ext.do", "jinja2.ext.loopcontrols", "jinja2.ext.i18n", "jinja2.ext.debug"];

/// A setting that is in force, with the gap that it leaves in the answers which it affects.
pub struct UnsupportedSetting {
    pub affects: Affects,
    pub gap: Diagnostic,
}

/// The answers that a setting can change.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Affects {
    Templates,
    /// The view of a whole play that has roles, or tasks in other files.
    TasksElsewhere,
    Export,
}

pub(super) fn find(sources: &SettingSources, version: Version) -> Result<Vec<UnsupportedSetting>> {
    let mut found = Vec::new();
    let mut add = |affects, setting: &RawSetting, effect: &str| {
        let message = format!("{} is not followed here; in Ansible, {effect}", setting.key);
        let gap = Diagnostic { origin: setting.origin(), ..Diagnostic::new(message).cannot_know() };
        found.push(UnsupportedSetting { affects, gap });
    };

    let root = sources.in_defaults("playbook_vars_root", "PLAYBOOK_VARS_ROOT");
    if root.choice(&[("top", false), ("bottom", true), ("all", true)])?.value {
        let effect = "the tasks of roles and of other files get the group_vars beside them, as \
            --role and --task show";
        add(Affects::TasksElsewhere, &root, effect);
    }
    let export = sources.get(&[("inventory", "export")], &["INVENTORY_EXPORT"]);
    if export.flag(false) {
        add(Affects::Export, &export, "it leaves the variables of groups on their groups");
    }
    let extensions = sources.in_defaults("jinja2_extensions", "JINJA2_EXTENSIONS");
    if extensions.list("").value.iter().any(|name| !JINJA_EXTENSIONS.contains(&name.as_str())) {
        add(Affects::Templates, &extensions, "an extension in Python can change any template");
    }
    if version >= Version::DATA_TAGGING {
        return Ok(found);
    }

    let strictness = sources.in_defaults("error_on_undefined_vars", "ERROR_ON_UNDEFINED_VARS");
    if !strictness.flag(true) {
        add(
            Affects::Templates,
            &strictness,
            "a template that needs something undefined stays as it is written",
        );
    }
    let null = sources.in_defaults("null_representation", "NULL_REPRESENTATION");
    if null.origin().is_some() && null.text("") != "None" {
        add(Affects::Templates, &null, "a template gives this in place of null");
    }
    let lookups = sources.get(&[("defaults", "allow_unsafe_lookups")], &[]);
    if lookups.flag(false) {
        add(Affects::Templates, &lookups, "what a lookup gives is rendered again");
    }
    Ok(found)
}
