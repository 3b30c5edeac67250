//! What the Sources view lists: all that was read, left out or assumed.

use std::path::Path;

use indexmap::IndexSet;

use crate::ansible::detect::{has_variables, unfilled_examples};
use crate::ansible::model::Model;
use crate::ansible::playbook::Playbook;
use crate::ansible::project::AnsibleProject;
use crate::ansible::variables::default_behaviour;
use crate::fleet::{SourceState, SourceStatus};
use crate::format::write::text::counted;
use crate::value::Source;

pub fn rows(model: &Model) -> Vec<SourceStatus> {
    let project = model.project();
    let files = project.files();
    let mut rows = vec![configuration(project)];
    rows.extend_from_slice(project.statuses());
    rows.extend_from_slice(model.sources().statuses());
    rows.extend(unopened_examples(model));
    rows.extend(project.stand_ins().statuses());
    rows.extend_from_slice(model.left_out());
    rows.extend(unread_playbook_directory(model));
    if let Some(directory) = project.facts().directory() {
        let detail = format!("facts of {}", counted(directory.names(files).len(), "host"));
        rows.push(SourceStatus { origin: None, ..read(files.source(&directory.path), detail) });
    }
    if let Some(name) = &project.options().distribution {
        let detail = format!("hosts without facts are assumed to run {name}");
        rows.push(SourceStatus::new(
            "--distribution",
            detail,
            SourceState::Assumed { offer: None },
        ));
    }
    if let Some(playbook) = model.playbook() {
        rows.extend(playbook_rows(playbook, files.source(playbook.path())));
    }
    for file in project.extra_vars() {
        rows.push(SourceStatus {
            keys: file.data().map(|data| data.len()),
            state: file.gap.clone().map_or(SourceState::Read, SourceState::Failed),
            ..read(file.source, "extra vars".to_owned())
        });
    }
    rows
}

/// Offers the example inventories, in whose place hosts were made up.
fn unopened_examples(model: &Model) -> Vec<SourceStatus> {
    let project = model.project();
    if !project.inventory_sources().is_empty() {
        return Vec::new();
    }
    let row = |path| {
        let name = project.files().source(path).to_string();
        let state = SourceState::Assumed { offer: Some(("inventory", name.clone())) };
        SourceStatus::new(name, "not read, since it looks like an example to fill in", state)
    };
    unfilled_examples(project.files(), project.config()).into_iter().map(row).collect()
}

fn read(source: Source, detail: String) -> SourceStatus {
    SourceStatus {
        origin: source.is_file().then(|| source.line(1)),
        ..SourceStatus::new(source.to_string(), detail, SourceState::Read)
    }
}

fn configuration(project: &AnsibleProject) -> SourceStatus {
    let config = project.config();
    if let Some(path) = &config.file {
        return read(project.files().source(path), "configuration".to_owned());
    }
    if let Some(at) = config.hash_behaviour.at {
        let detail = "settings, without an ansible.cfg".to_owned();
        return SourceStatus { origin: Some(at), ..read(at.source, detail) };
    }
    // The configuration to offer is the one that would change the answer, or else the first.
    let default = default_behaviour(project);
    let origin = default.contradicted_at;
    let mut configurations = project.discovered().configurations.iter();
    let offered = configurations.find(|found| origin.is_none() || found.merges_at == origin);
    let offer = offered.map(|found| ("ansible-config", found.path.display().to_string()));
    let state = SourceState::Assumed { offer };
    SourceStatus { origin, ..SourceStatus::new("ansible.cfg", default.text, state) }
}

/// Returns a row for the playbook, and one for each part of a chosen play that could not be loaded.
fn playbook_rows(playbook: &Playbook, source: Source) -> Vec<SourceStatus> {
    let detail = format!("playbook, {}", counted(playbook.plays().len(), "play"));
    let mut rows = vec![read(source, detail)];
    let gaps: IndexSet<_> = playbook.chosen_plays().flat_map(|play| &play.load_cx().gaps).collect();
    for gap in gaps {
        let name = gap.unavailable().unwrap_or(source).to_string();
        let status = SourceStatus::new(name, "part of a play", SourceState::Failed(gap.clone()));
        rows.push(SourceStatus { origin: gap.origin, ..status });
    }
    rows
}

/// Points out variables beside playbooks. They count only when one runs, which is easy to overlook.
fn unread_playbook_directory(model: &Model) -> Option<SourceStatus> {
    let project = model.project();
    if model.playbook().is_some()
        || project.options().playbook_dir.is_given()
        || project.config().playbook_dir.is_some()
    {
        return None;
    }
    let directory = ["playbooks", "plays"].into_iter().find(|directory| {
        let directory = Path::new(directory);
        model.sources().source_dirs().iter().all(|base_dir| base_dir.path != directory)
            && has_variables(project.files(), directory)
    })?;
    let detail = format!("no playbook is chosen, so the variables in {directory}/ are left out");
    let offer = Some(("playbook-dir", directory.to_owned()));
    Some(SourceStatus::new(directory, detail, SourceState::Assumed { offer }))
}
