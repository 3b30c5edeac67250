//! Keys that a step reads, and that its node lacks.

use super::CheckedProject;
use crate::fleet::check::{Audit, Finding, Lack, Severity, UNDEFINED_VARIABLE};
use crate::fleet::references::{Kind, Reference};
use crate::insight::uses::IndexedFile;
use crate::source::could_be;
use crate::suggest;
use crate::value::{KeyPath, Origin, Value};

/// Makes findings of what the system has found lacking. A name that is no key, such as an attribute
/// of a loop's item, is left to `load-error`.
pub fn run(project: &CheckedProject, audit: &mut Audit) {
    for lack in audit.take_lacks() {
        let Some((file, reference, key)) = use_of(project, &lack) else { continue };
        if lack.is_after_gap && may_be_set(project, &key) {
            continue;
        }
        let at = file.source.line(reference.line);
        let name = &reference.path[key.steps().len() - 1];
        let mut finding = match place_of(project, &key).or(lack.set_at) {
            Some(other) => {
                audit.withdraw_load_error(lack.at);
                set_for_others(at, &key, other)
            }
            None => set_for_none(project, at, &key),
        };
        finding.bytes = name.bytes.clone();
        audit.report(finding.on(&lack.nodes));
    }
}

/// Whether any file sets the top-level key, or a name that could be it.
fn may_be_set(project: &CheckedProject, key: &KeyPath) -> bool {
    let definitions = project.code().iter().flat_map(|file| &file.found.definitions);
    definitions.filter(|it| it.parent.is_none()).any(|it| could_be(&it.name, key.root()))
}

fn set_for_others(at: Origin, key: &KeyPath, other: Origin) -> Finding {
    let problem = format!("{key} is undefined here, though {other} sets it elsewhere");
    let finding = UNDEFINED_VARIABLE.finding(at, key, problem).against(other);
    finding.with_fix("set it for these nodes too, or give it a default")
}

fn set_for_none(project: &CheckedProject, at: Origin, key: &KeyPath) -> Finding {
    let fix = match nearest(project, key) {
        Some(meant) => format!("did you mean {meant}?"),
        None => "set it, or give it a default".to_owned(),
    };
    let finding = UNDEFINED_VARIABLE.finding(at, key, format!("{key} is set for no node"));
    Finding { lowered_to: Some(Severity::Warning), ..finding.with_fix(fix) }
}

/// The reference that a lack is about, and its path as far as the name that is missing.
fn use_of<'a>(
    project: &'a CheckedProject,
    lack: &Lack,
) -> Option<(&'a IndexedFile, &'a Reference, KeyPath)> {
    let path_to_name = |reference: &Reference| {
        let known = reference.known_path();
        let length = known.steps().iter().position(|step| *step == lack.name).map(|at| at + 1);
        let length =
            length.or((known.to_string() == lack.name.as_str()).then_some(known.steps().len()))?;
        Some(known.steps()[..length].iter().cloned().collect::<KeyPath>())
    };
    let mut found = Vec::new();
    for file in project.code() {
        for reference in file.found.references.iter().chain(&file.found.echoes) {
            // Puppet fails where a class is declared, and the use is the class's parameter.
            let is_near = file.source == lack.at.source || reference.kind == Kind::Parameter;
            if is_near
                && reference.kind != Kind::Guess
                && let Some(key) = path_to_name(reference)
            {
                found.push((file, reference, key));
            }
        }
    }
    // The failure is told at the start of a value of several lines, or where a variable of the
    // template is used. The name of a part is no key unless it stands on that very line.
    found.retain(|(_, reference, key)| {
        reference.line == lack.at.line || (key.parent().is_none() && !reference.is_guarded)
    });
    found.into_iter().min_by_key(|(file, reference, _)| {
        let is_elsewhere = file.source != lack.at.source;
        let is_before = reference.line < lack.at.line;
        (
            is_elsewhere,
            reference.is_guarded,
            is_before && lack.is_in_value,
            reference.line.abs_diff(lack.at.line),
        )
    })
}

/// The values that any node has at a path.
fn values_at<'a>(
    project: &'a CheckedProject,
    key: &'a KeyPath,
) -> impl Iterator<Item = Value> + 'a {
    let index = project.index;
    let root = index.keys.get_index_of(key.root());
    let definitions = index.definitions.iter().filter(move |it| Some(it.key) == root && it.is_own);
    definitions.filter_map(|definition| {
        key.steps()[1..].iter().try_fold(definition.value.clone(), |value, step| value.step(step))
    })
}

/// A place that gives some node the key.
fn place_of(project: &CheckedProject, key: &KeyPath) -> Option<Origin> {
    values_at(project, key).map(|value| value.origin).min_by_key(|at| at.sort_key())
}

/// The key beside this one whose name is nearest to its name.
fn nearest(project: &CheckedProject, key: &KeyPath) -> Option<KeyPath> {
    let parent = key.parent();
    let mut names = Vec::new();
    for file in project.code() {
        for definition in &file.found.definitions {
            if definition.parent.is_some() == parent.is_some()
                && definition.parent.map(|index| file.found.path_of(index)) == parent
            {
                names.push(definition.name.as_str());
            }
        }
    }
    let wrong = key.steps().last()?;
    names.retain(|name| suggest::is_slip(wrong, name));
    let name = suggest::nearest(wrong, names)?;
    Some(parent.unwrap_or_default().child(name))
}
