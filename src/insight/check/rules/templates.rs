//! Templates that do not parse.

use super::CheckedProject;
use crate::fleet::check::{Audit, LOAD_ERROR, load_error};
use crate::fleet::references::NamedFile;
use crate::insight::check::readers::Readers;
use crate::insight::uses::IndexedFile;

/// Reports the faults of what is sure to be rendered: a step, a template that some code names, and
/// a value that something reads.
pub fn run(project: &CheckedProject, audit: &mut Audit) {
    if !audit.wants(&LOAD_ERROR) {
        return;
    }
    let code = project.code();
    let faulty: Vec<_> = code.iter().filter(|file| !file.found.faults.is_empty()).collect();
    if faulty.is_empty() {
        return;
    }
    let readers = Readers::of(code);
    let named: Vec<&NamedFile> = code.iter().flat_map(|file| &file.found.named_files).collect();
    for file in faulty {
        for fault in file.found.faults.iter().filter(|fault| fault.is_failure()) {
            let line = fault.origin.map_or(0, |at| at.line);
            if is_rendered(file, line, &readers, &named) {
                audit.extend(load_error(fault));
            }
        }
    }
}

fn is_rendered(file: &IndexedFile, line: u32, readers: &Readers, named: &[&NamedFile]) -> bool {
    let found = &file.found;
    if found.sections.iter().any(|section| section.lines.contains(&line)) {
        return true;
    }
    if let Some(index) = found.definitions.iter().rposition(|definition| definition.line <= line) {
        return readers.name(&found.top_of(index).name);
    }
    let path = file.path.to_string_lossy();
    named.iter().any(|it| it.layout.is_some() && it.is_specific() && it.start_in(&path).is_some())
}
