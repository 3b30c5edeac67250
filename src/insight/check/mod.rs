//! `check`: the mistakes that take two files to see.
//!
//! A run reads every data file, and sets aside those that the tool fails on (`checker`). It then
//! finds where the definitions of each node's layers overlap (`index`), lets the shared rules and
//! the system's own look at that (`rules`), and makes a report of their findings (`problems`).
//!
//! `rules/mod.rs` says how to add a shared rule.

mod checker;
mod choice;
mod index;
mod manual;
mod overlaps;
pub mod patch;
mod problems;
mod readers;
mod rules;
mod silence;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use checker::Checker;
pub use choice::RuleChoice;
pub use manual::explain;
pub use problems::{Problem, Report};

use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::Cx;
use crate::fleet::check::Checks;
use crate::open::{Opened, Project, Version};
use crate::project::git::Repository;
use crate::project::{Audience, Edited};

/// Checks the project. A caller that has opened it already passes that as `opened`.
pub fn run(
    project: &Project,
    opened: Option<Opened>,
    choice: &RuleChoice,
    cx: &mut Cx,
) -> Result<Report> {
    let choice = choice.with_settings(&project.options()?.project_file)?;
    Checker::new(project, &choice).check(opened, cx)
}

/// Checks the project as a git revision has it, with the present settings for `check`.
pub fn run_at(project: &Project, revision: &str, choice: &RuleChoice) -> Result<Report> {
    let repository = Arc::new(Repository::around(project.files.root())?);
    let commit = Version::Commit(repository.commit(revision)?);
    let versions = project.versions(Some(repository), &[commit], Audience::Job)?;
    let report = run(&versions.sides[0].project, None, choice, &mut Cx::default());
    versions.check()?;
    // A revision from before the project began has no findings.
    Ok(report.unwrap_or_default())
}

fn checks_of(opened: &Opened) -> Result<Box<dyn Checks + '_>> {
    opened
        .fleet
        .checks()
        .ok_or_else(|| Diagnostic::new(format!("there are no rules for {}", opened.system.name())))
}

/// The project with other contents for some of its files. Nothing is written.
fn with_edited_files(project: &Project, contents: HashMap<PathBuf, Arc<[u8]>>) -> Project {
    project.in_store(Arc::new(Edited { base: project.files.store().clone(), contents }))
}
