//! Salt's pillar, compiled as a master would compile it for each minion.

mod compile;
mod detect;
mod doubt;
mod external;
mod fleet;
mod master;
mod merge;
mod minions;
mod near_miss;
mod path;
mod render;
mod rules;
mod target;
mod top;
mod tree;
mod wildcards;
mod yaml;

use std::path::Path;
use std::sync::Arc;

use master::Master;
use minions::Minion;
use target::{Subject, Target, Verdict};

use crate::diagnostic::Result;
use crate::fleet::Arity::{Flag, Many, One};
use crate::fleet::Trust::{Project, ProjectPath};
use crate::fleet::check::Rule;
use crate::fleet::{Candidate, Cx, Fleet, OptionSpec, Options, PathSyntax, System};
use crate::outside::Outside;
use crate::project::{Admission, Snapshot};
use crate::value::Map;

pub struct Salt;

static OPTIONS: &[OptionSpec] = &[
    OptionSpec::new("salt-config", One("FILE"), ProjectPath, "The Salt master's configuration"),
    OptionSpec::new(
        "pillar-root",
        Many("[ENV=]DIR"),
        ProjectPath,
        "A pillar root, in place of pillar_roots",
    )
    .paths(PathSyntax::AfterName),
    OptionSpec::new(
        "grains-dir",
        One("DIR"),
        ProjectPath,
        "The minions: one MINION.yaml or MINION.json of grains each",
    ),
    OptionSpec::new("grain", Many("NAME=VALUE"), Project, "Set a grain on every minion"),
    OptionSpec::new(
        "sample-minions",
        Flag,
        Project,
        "Make up a minion for each target that names none",
    ),
    OptionSpec::new(
        "salt-version",
        One("VERSION"),
        Project,
        "The version of Salt to follow (default 3008)",
    )
    .choices(&["3007", "3008"]),
];

/// One minion's pillar in the making.
#[derive(Clone, Copy)]
struct Job<'a> {
    master: &'a Master,
    minion: &'a Minion,
    /// What templates and pillar targets see: as a rule nothing.
    pillar: &'a Arc<Map>,
}

impl Job<'_> {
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
        master::admissions(files, options)
    }

    fn looks_for(&self) -> &'static str {
        "a master's configuration, a Saltfile, or the top.sls of a pillar"
    }

    fn detect(&self, files: &Snapshot, options: &Options) -> Vec<Candidate> {
        detect::candidates(files, options)
    }

    fn open(
        &self,
        files: &Snapshot,
        options: &Options,
        outside: &Outside,
        cx: &mut Cx,
    ) -> Result<Arc<dyn Fleet>> {
        Ok(Arc::new(fleet::Pillars::open(files, options, outside, cx)?))
    }
}
