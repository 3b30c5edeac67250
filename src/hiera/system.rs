//! Hiera as one of the systems that whowins can open.

use std::path::Path;
use std::sync::Arc;

use super::options::{HierarchyOptions, OPTIONS};
use super::{HieraFleet, detect};
use crate::diagnostic::Result;
use crate::fleet::check::Rule;
use crate::fleet::{Candidate, Cx, Fleet, OptionSpec, Options, System};
use crate::outside::Outside;
use crate::project::{Admission, Snapshot};

pub struct Hiera;

impl System for Hiera {
    fn name(&self) -> &'static str {
        "hiera"
    }

    fn options(&self) -> &'static [OptionSpec] {
        OPTIONS
    }

    fn file_settings(&self) -> &'static [&'static str] {
        &["backends"]
    }

    fn option_for(&self, files: &Snapshot, path: &Path) -> Option<&'static str> {
        (files.is_file(path) && detect::is_config(files, path)).then_some("hiera-config")
    }

    fn rules(&self) -> &'static [&'static Rule] {
        super::rules::RULES
    }

    fn admissions(
        &self,
        files: &Snapshot,
        options: &Options,
        _of_user: &Options,
    ) -> Vec<Admission> {
        super::admissions::admissions(files, &HierarchyOptions::read(options))
    }

    fn looks_for(&self) -> &'static str {
        "hiera.yaml, or hiera*.y*ml at any depth"
    }

    fn detect(&self, files: &Snapshot, options: &Options) -> Vec<Candidate> {
        detect::candidates(files, &HierarchyOptions::read(options))
    }

    fn open(
        &self,
        files: &Snapshot,
        options: &Options,
        outside: &Outside,
        cx: &mut Cx,
    ) -> Result<Arc<dyn Fleet>> {
        Ok(Arc::new(HieraFleet::open(files, options, outside, cx)?))
    }
}
