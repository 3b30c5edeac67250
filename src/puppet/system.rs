//! Hiera with the options for manifests, and environments that have code but no `hiera.yaml`.

use std::path::Path;
use std::sync::{Arc, LazyLock};

use super::fleet::{AS_TAKEN, PuppetFleet};
use super::graph::Ordering;
use super::installed::USE_PUPPET;
use crate::diagnostic::Result;
use crate::fleet::Arity::{Flag, One};
use crate::fleet::Trust::{Project, ProjectPath, User};
use crate::fleet::check::Rule;
use crate::fleet::{Candidate, Cx, Evidence, Fleet, OptionSpec, Options, System};
use crate::hiera::Hiera;
use crate::outside::Outside;
use crate::project::{Admission, Snapshot};

pub struct Puppet;

static OPTIONS: LazyLock<Vec<OptionSpec>> = LazyLock::new(|| {
    let own = [
        OptionSpec::new(
            AS_TAKEN,
            Flag,
            Project,
            "Merge each key as the manifests' calls ask, as the explorer does",
        ),
        OptionSpec::new(
            "catalog",
            One("FILE"),
            ProjectPath,
            "A catalog that Puppet compiled, in place of the manifests",
        ),
        OptionSpec::new(
            USE_PUPPET,
            Flag,
            User,
            "Have the installed Puppet compile; needs --allow-exec and --reveal",
        ),
        OptionSpec::new(
            "ordering",
            One("HOW"),
            Project,
            "Which of the resources that are ready goes first",
        )
        .choices(&Ordering::NAMES),
    ];
    [Hiera.options(), &own].concat()
});

static RULES: LazyLock<Vec<&Rule>> =
    LazyLock::new(|| [Hiera.rules(), super::rules::RULES].concat());

impl System for Puppet {
    fn name(&self) -> &'static str {
        Hiera.name()
    }

    fn options(&self) -> &'static [OptionSpec] {
        &OPTIONS
    }

    fn rules(&self) -> &'static [&'static Rule] {
        &RULES
    }

    fn file_settings(&self) -> &'static [&'static str] {
        Hiera.file_settings()
    }

    fn option_for(&self, files: &Snapshot, path: &Path) -> Option<&'static str> {
        let is_manifest = path.extension().is_some_and(|extension| extension == "pp");
        if is_manifest { Some("manifest") } else { Hiera.option_for(files, path) }
    }

    fn admissions(&self, files: &Snapshot, options: &Options, of_user: &Options) -> Vec<Admission> {
        Hiera.admissions(files, options, of_user)
    }

    fn looks_for(&self) -> &'static str {
        "hiera.yaml, hiera*.y*ml or hieradata at any depth, manifests/*.pp, or site.pp"
    }

    fn detect(&self, files: &Snapshot, options: &Options) -> Vec<Candidate> {
        let mut candidates = Hiera.detect(files, options);
        if candidates.iter().any(|candidate| candidate.evidence == Evidence::Configured) {
            return candidates;
        }
        let named = options.one("catalog").or(options.one("manifest"));
        if named.is_some() || has_manifests(files) {
            // With code at the top, this is the environment, and a module's configuration is not its own.
            candidates.retain(|candidate| {
                !Path::new(&candidate.label).parent().is_some_and(|home| is_module(files, home))
            });
            if candidates.is_empty() {
                let label = named.unwrap_or("manifests").to_owned();
                candidates.push(Candidate {
                    label,
                    options: Vec::new(),
                    evidence: Evidence::configured_if(named.is_some()),
                });
            }
        }
        if candidates.is_empty() {
            candidates.extend(nested_manifests(files));
        }
        candidates
    }

    fn open(
        &self,
        files: &Snapshot,
        options: &Options,
        outside: &Outside,
        cx: &mut Cx,
    ) -> Result<Arc<dyn Fleet>> {
        Ok(Arc::new(PuppetFleet::open(files, options, outside, cx)?))
    }
}

fn has_manifests(files: &Snapshot) -> bool {
    let has_code = |directory| {
        files
            .list(directory)
            .is_some_and(|it| it.entries().iter().any(|entry| entry.name.ends_with(".pp")))
    };
    files.is_file("environment.conf")
        || (files.is_dir("manifests") && (has_code("manifests") || files.is_dir("modules")))
}

/// Offers the main manifests that lie elsewhere than in `manifests`, as they do where `puppet apply`
/// or Vagrant runs them.
fn nested_manifests(files: &Snapshot) -> Vec<Candidate> {
    let mut candidates = Vec::new();
    for path in &files.survey().files {
        let is_main = path.ends_with("site.pp") || path.ends_with("manifests/default.pp");
        let Some(directory) = path.parent().filter(|_| is_main) else { continue };
        let in_manifests = directory.parent().filter(|_| directory.ends_with("manifests"));
        let home = in_manifests.unwrap_or(directory);
        if home.ancestors().any(|above| is_module(files, above)) {
            continue;
        }
        let label = path.display().to_string();
        let mut options = vec![("manifest", label.clone())];
        if files.is_dir(home.join("modules")) {
            options.push(("modulepath", home.join("modules").display().to_string()));
        }
        candidates.push(Candidate { label, options, evidence: Evidence::Slight });
    }
    candidates
}

fn is_module(files: &Snapshot, directory: &Path) -> bool {
    let is_among_modules =
        directory.parent().is_some_and(|above| above.to_string_lossy().ends_with("modules"));
    is_among_modules
        || (directory != Path::new("") && files.is_file(directory.join("manifests/init.pp")))
}
