//! The rules that all systems share.
//!
//! A rule is a `static Rule`, which is listed in `SHARED`, and code that passes its findings to
//! `Audit::report`. Where that code goes depends on what it looks at:
//!
//! | it looks at | it reads | model | it is called by |
//! |---|---|---|---|
//! | keys and scalars as written, at any depth | a file's outline | `written.rs` | `as_written` |
//! | a winner and what it overrides | `Audit::overlaps` | `shapes.rs` | `across_files` |
//! | the top-level keys that nodes get | `CheckedProject::index` | `unused.rs` | `across_files` |
//! | what code reads | `CheckedProject::code` | `templates.rs` | `after_system` |
//!
//! `as_written` runs only if a rule in its own list is wanted, so add such a rule there too. No
//! rule has to handle silencing comments, configured severities or installed roles and modules.

mod near_miss;
mod overrides;
mod shapes;
mod templates;
mod undefined;
mod unused;
mod written;

use std::sync::OnceLock;

pub use overrides::REDUNDANT_OVERRIDE;
pub use written::as_written;

use super::RuleChoice;
use super::index::DefinitionIndex;
use crate::fleet::check::{Audit, Checks, DUPLICATE_KEY, LOAD_ERROR, Rule, UNDEFINED_VARIABLE};
use crate::fleet::references::References;
use crate::insight::uses::{IndexedFile, Search};
use crate::project::Snapshot;

/// In the order of the manual.
pub static SHARED: &[&Rule] = &[
    &LOAD_ERROR,
    &overrides::DEAD_OVERRIDE,
    &REDUNDANT_OVERRIDE,
    &shapes::HASH_REPLACED,
    &shapes::TYPE_CHANGE,
    &DUPLICATE_KEY,
    &written::YAML_BOOLEAN,
    &written::YAML_NUMBER,
    &written::PLAINTEXT_SECRET,
    &near_miss::NEAR_MISS_KEY,
    &UNDEFINED_VARIABLE,
    &unused::UNUSED_KEY,
];

/// What the shared rules look at.
pub struct CheckedProject<'a> {
    /// The files that the tool fails on are empty here.
    pub files: &'a Snapshot,
    pub checks: &'a dyn Checks,
    pub index: &'a DefinitionIndex,
    pub choice: &'a RuleChoice,
    pub references: Option<&'a dyn References>,
    /// See `code`.
    pub code: OnceLock<Vec<IndexedFile>>,
}

impl CheckedProject<'_> {
    /// The references of all the project's files.
    fn code(&self) -> &[IndexedFile] {
        let read = |references| Search::new(references).files_where(|_, _| true);
        self.code.get_or_init(|| self.references.map(read).unwrap_or_default())
    }
}

/// Runs the rules that go on from what the system's own have found.
pub fn after_system(project: &CheckedProject, audit: &mut Audit) {
    undefined::run(project, audit);
    templates::run(project, audit);
}

/// Runs the rules that compare several files.
pub fn across_files(project: &CheckedProject, audit: &mut Audit) {
    overrides::run(project, audit);
    shapes::run(project.checks, audit);
    near_miss::run(project, audit);
    unused::run(project, audit);
}
