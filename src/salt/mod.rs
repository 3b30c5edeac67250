//! Salt's pillar, compiled as a master would compile it for each minion, and the states that the
//! minion then runs.
//!
//! `fleet` opens the project and answers questions. For one minion, `top` picks the SLS files,
//! `render` turns each into data, `compile` follows their includes, and `merge` combines them with
//! what the `external` pillars give. `states` follows that pillar into the highstate and its files.

mod compile;
mod detect;
mod doubt;
mod external;
mod fleet;
mod master;
mod merge;
mod minions;
mod near_miss;
mod options;
mod path;
mod references;
mod render;
mod rules;
mod states;
mod target;
mod top;
mod tree;
mod wildcards;
mod yaml;

use std::path::Path;
use std::sync::Arc;

use master::Master;
use minions::Minion;
use options::{OPTIONS, SaltOptions};
use target::{Subject, Target, Verdict};

use crate::diagnostic::Result;
use crate::fleet::check::Rule;
use crate::fleet::{Candidate, Cx, Fleet, OptionSpec, Options, System};
use crate::outside::Outside;
use crate::project::{Admission, Snapshot};
use crate::value::Map;

pub struct Salt;

/// All that one minion's targets and templates can see while its pillar is compiled.
#[derive(Clone, Copy)]
struct MinionView<'a> {
    master: &'a Master,
    minion: &'a Minion,
    /// The pillar so far. It is empty unless the master has the option `pillar` or
    /// `ext_pillar_first`.
    pillar: &'a Arc<Map>,
}

impl MinionView<'_> {
    fn test(self, target: &Target) -> Verdict {
        target.test(Subject { id: &self.minion.id, minion: self.minion, pillar: self.pillar })
    }
}

impl System for Salt {
    fn name(&self) -> &'static str {
        "salt"
    }

    fn options(&self) -> &'static [OptionSpec] {
        OPTIONS
    }

    fn file_settings(&self) -> &'static [&'static str] {
        master::FILE_SETTINGS
    }

    fn option_for(&self, files: &Snapshot, path: &Path) -> Option<&'static str> {
        detect::option_for(files, path)
    }

    fn rules(&self) -> &'static [&'static Rule] {
        rules::RULES
    }

    fn admissions(
        &self,
        files: &Snapshot,
        options: &Options,
        _of_user: &Options,
    ) -> Vec<Admission> {
        master::admissions(files, &SaltOptions::of(options))
    }

    fn looks_for(&self) -> &'static str {
        "a master's configuration, a Saltfile, a top.sls, or a formula"
    }

    fn detect(&self, files: &Snapshot, options: &Options) -> Vec<Candidate> {
        detect::candidates(files, &SaltOptions::of(options))
    }

    fn open(
        &self,
        files: &Snapshot,
        options: &Options,
        outside: &Outside,
        cx: &mut Cx,
    ) -> Result<Arc<dyn Fleet>> {
        Ok(Arc::new(fleet::SaltFleet::open(files, &SaltOptions::of(options), outside, cx)?))
    }
}
