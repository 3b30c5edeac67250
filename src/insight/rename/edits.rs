//! The bytes that a rename replaces.

use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Reason, Refusal, RenamedFile, last_name};
use crate::diagnostic::Diagnostic;
use crate::fleet::Fleet;
use crate::fleet::references::{Certainty, Kind, Reference, References};
use crate::insight::uses::{IndexedFile, Search, Spot, Uses};
use crate::project::Snapshot;
use crate::source::{Edit, EditedText};
use crate::value::{KeyPath, OrderedMap, Origin};

/// One name that is replaced.
struct Replacement<'a> {
    spot: Spot,
    old: &'a str,
    new: &'a str,
}

/// The edited text of each file that defines or reads the key.
pub fn of(
    fleet: &dyn Fleet,
    search: &Search,
    uses: &Uses,
    new: &KeyPath,
) -> Result<Vec<RenamedFile>, Refusal> {
    let key = &uses.key;
    let mut replacements = Vec::new();
    let mut has_parameter = false;
    for file in search.naming(key.root()).iter().filter(|file| !file.found.is_encrypted) {
        let whole = |line, bytes| Replacement {
            spot: file.spot(line, bytes),
            old: last_name(key),
            new: last_name(new),
        };
        let defined = file.found.definitions_of(key);
        replacements.extend(defined.map(|it| whole(it.line, it.bytes.clone())));
        for reference in file.found.references.iter().chain(&file.found.echoes) {
            match name_in(file, reference, key)? {
                Some(bytes) if reference.kind == Kind::Parameter && key.parent().is_none() => {
                    has_parameter = true;
                    replacements.push(of_parameter(file.spot(reference.line, bytes), key, new)?);
                }
                Some(bytes) => replacements.push(whole(reference.line, bytes)),
                None => {}
            }
        }
    }
    if has_parameter {
        if let Some(spot) = search.parameter_spots(new.root()).first() {
            let cause = Diagnostic::at(spot.at, format!("the variable of {new} is in use here"));
            return Err(Reason::Taken.because(cause));
        }
        for spot in search.parameter_spots(key.root()) {
            replacements.push(of_parameter(spot, key, new)?);
        }
    }
    if replacements.is_empty() && uses.definitions.is_empty() {
        let cause = Diagnostic::new(format!("nothing in the project sets or reads {key}"));
        return Err(Reason::NoSuchKey.because(cause));
    }
    by_file(fleet, search.references.snapshot(), replacements)
}

/// The bytes of the key's last name, if the reference certainly reads the key or a part of it.
fn name_in(
    file: &IndexedFile,
    reference: &Reference,
    key: &KeyPath,
) -> Result<Option<Range<usize>>, Refusal> {
    if reference.reads(key) != Some(Certainty::Certain) {
        return Ok(None);
    }
    match reference.path.get(key.steps().len() - 1) {
        Some(name) => Ok(name.bytes.clone()),
        None if !reference.sees_inside => Ok(None),
        None => {
            let message =
                format!("this reads {} whole, and would see the new name", reference.known_path());
            Err(Reason::Changes.because(Diagnostic::at(file.source.line(reference.line), message)))
        }
    }
}

/// Only the last part of a parameter's key is written, so the class must stay the same.
fn of_parameter<'a>(
    spot: Spot,
    old: &'a KeyPath,
    new: &'a KeyPath,
) -> Result<Replacement<'a>, Refusal> {
    match (old.root().rsplit_once("::"), new.root().rsplit_once("::")) {
        (Some((class, old)), Some((same, new))) if class == same => {
            Ok(Replacement { spot, old, new })
        }
        _ => {
            let message = format!("{old} sets this parameter, and {new} is none of its class");
            Err(Reason::BadName.because(Diagnostic::at(spot.at, message)))
        }
    }
}

fn by_file(
    fleet: &dyn Fleet,
    files: &Snapshot,
    replacements: Vec<Replacement>,
) -> Result<Vec<RenamedFile>, Refusal> {
    let refuse = |at: Origin, why: &str| {
        Reason::NotEditable.because(Diagnostic::at(at, format!("the key stands here, but {why}")))
    };
    let checks = fleet.checks();
    let mut of_files: OrderedMap<PathBuf, Vec<Replacement>> = OrderedMap::default();
    for replacement in replacements {
        of_files.entry(real_path(files, &replacement.spot.path)).or_default().push(replacement);
    }
    of_files.sort_keys();
    let mut renamed = Vec::new();
    for (path, mut replacements) in of_files {
        let at = replacements[0].spot.at;
        if path.is_absolute() || checks.as_ref().is_some_and(|it| it.is_installed(&path)) {
            return Err(refuse(at, "this file is not the project's own"));
        }
        let text = files.read_text(&path).map_err(|cause| Reason::NotEditable.because(cause))?;
        replacements.sort_by_key(|it| it.spot.bytes.start);
        replacements.dedup_by_key(|it| it.spot.bytes.start);
        let mut edits: Vec<Edit> = Vec::new();
        for Replacement { spot, old, new } in replacements {
            let overlaps = edits.last().is_some_and(|last| last.range.end > spot.bytes.start);
            if overlaps || text.get(spot.bytes.clone()) != Some(old) {
                return Err(refuse(spot.at, "is not written in a way that can be replaced"));
            }
            edits.push(Edit { range: spot.bytes, replacement: new.to_owned() });
        }
        renamed.push(RenamedFile {
            source: files.source(&path),
            path,
            text: EditedText::new(text, edits),
        });
    }
    Ok(renamed)
}

/// The path without links, which is the one that a patch must name.
fn real_path(files: &Snapshot, path: &Path) -> PathBuf {
    files
        .absolute(path)
        .canonicalize()
        .map_or_else(|_| path.to_owned(), |real| files.relative(real))
}

/// Gives each link to an edited file the same contents, as it will have once the patch is applied.
pub fn add_links(references: &dyn References, contents: &mut HashMap<PathBuf, Arc<[u8]>>) {
    let files = references.snapshot();
    for path in files.files_read() {
        if let Some(edited) = contents.get(&real_path(files, &path)).cloned() {
            contents.insert(path, edited);
        }
    }
}
