//! The directories that pillar files lie in: `--pillar-root`, `pillar_roots`, or a usual place.

use std::path::{Path, PathBuf};

use super::Master;
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::Cx;
use crate::format::glob::has_wildcards;
use crate::project::Snapshot;
use crate::salt::options::SaltOptions;
use crate::salt::{detect, near_miss, wildcards};
use crate::value::{Kind, Origin, Text, Value};

pub const USUAL_PILLAR_PLACES: [&str; 4] = ["pillar", "srv/pillar", "salt/pillar", ""];
/// The key of `pillar_roots` that serves any environment.
pub const ANY_ENVIRONMENT: &str = "__env__";

#[derive(Clone)]
pub struct PillarRoot {
    pub environment: Text,
    pub directory: PathBuf,
    /// Where the configuration names it.
    pub origin: Option<Origin>,
    /// The glob that found it. Salt takes the matches of one glob in no fixed order.
    pub glob: Option<Text>,
}

/// The first usual place with a top file. The project directory itself more often holds states.
pub fn usual_root(files: &Snapshot) -> Option<&'static Path> {
    let holds_pillar = |place: &&Path| {
        files.is_file(place.join("top.sls"))
            && !(place.as_os_str().is_empty() && detect::holds_states(files, place))
    };
    USUAL_PILLAR_PLACES.into_iter().map(Path::new).find(holds_pillar)
}

/// The first usual place for a pillar whose top file has a name that Salt passes over.
pub fn misspelled_root(files: &Snapshot) -> Option<&'static Path> {
    let mut places =
        USUAL_PILLAR_PLACES.into_iter().filter(|place| !place.is_empty()).map(Path::new);
    places.find(|place| near_miss::of(files, &place.join("top.sls")).is_some())
}

impl PillarRoot {
    pub fn new(environment: &str, directory: impl Into<PathBuf>) -> Self {
        Self {
            environment: environment.into(),
            directory: directory.into(),
            origin: None,
            glob: None,
        }
    }
}

impl Master {
    /// The pillar roots in order, with those of each environment together.
    pub fn pillar_roots(&self, chosen: &SaltOptions, cx: &mut Cx) -> Result<Vec<PillarRoot>> {
        // Where nothing says which environment a root is for, it is for the one that is asked
        // about.
        let unnamed = if self.file.is_none() { self.served_environment() } else { "base" };
        if let Some(roots) = chosen.pillar_roots {
            return roots
                .iter()
                .map(|root| self.chosen_root("pillar-root", root, unnamed))
                .collect();
        }
        let Some(configured) = self.settings.pillar_roots.as_ref() else {
            let place = usual_root(&self.files).or_else(|| misspelled_root(&self.files));
            return Ok(Vec::from_iter(place.map(|place| PillarRoot::new(unnamed, place))));
        };
        let written = self.written_roots(configured, cx)?;
        Ok(self.located(written, cx))
    }

    /// The roots that the option `pillar_roots` lists, with their paths on the master.
    fn written_roots(&self, configured: &Value, cx: &mut Cx) -> Result<Vec<PillarRoot>> {
        let malformed = |value: &Value| {
            Diagnostic::at(
                value.origin,
                "pillar_roots gives each environment a list of directories",
            )
            .with_help("write pillar_roots: {base: [/srv/pillar]}")
        };
        let environments = configured.as_map().ok_or_else(|| malformed(configured))?;
        let served = self.served_environment();
        let mut roots = Vec::new();
        for (name, directories) in environments.iter() {
            let serves_any = name.text() == ANY_ENVIRONMENT;
            if serves_any && environments.contains_key(served) {
                continue;
            }
            let Some(directories) = directories.as_list() else {
                let message =
                    format!("the roots of {name} are no list, so Salt takes it to have none");
                cx.warn(Diagnostic { message, ..malformed(directories) });
                continue;
            };
            for directory in directories {
                // That a root is unknown is a gap already.
                if matches!(directory.kind, Kind::Unknown(_)) {
                    continue;
                }
                let path = directory.as_str().ok_or_else(|| malformed(directory))?;
                let root = if serves_any {
                    PillarRoot::new(served, path.replace(ANY_ENVIRONMENT, served))
                } else {
                    PillarRoot::new(&name.text(), path)
                };
                let glob = has_wildcards(path).then(|| path.into());
                roots.push(PillarRoot { origin: Some(directory.origin), glob, ..root });
            }
        }
        Ok(roots)
    }

    /// Finds the roots in the project, and expands their globs. A root that is not here keeps its
    /// path on the master.
    fn located(&self, written: Vec<PillarRoot>, cx: &mut Cx) -> Vec<PillarRoot> {
        let paths: Vec<&Path> = written.iter().map(|root| root.directory.as_path()).collect();
        // Where several roots could be the same directory here, that of the served environment is
        // preferred.
        let is_served = |index: usize, _: &Path| {
            usize::from(written[index].environment == self.served_environment())
        };
        let places = self.files.locate_together(&paths, is_served);
        let mut roots = Vec::new();
        for (root, place) in written.into_iter().zip(places) {
            let is_glob_here =
                root.glob.is_some() && !wildcards::is_only_on_master(&self.files, &root.directory);
            if is_glob_here {
                let matches = wildcards::directories(&self.files, &root.directory);
                roots.extend(
                    matches.into_iter().map(|directory| PillarRoot { directory, ..root.clone() }),
                );
            } else if place.is_some() {
                roots.push(PillarRoot {
                    directory: self.locate(&root.directory.to_string_lossy()),
                    ..root
                });
            } else {
                if self.pillarenv.as_ref().is_none_or(|only| *only == root.environment) {
                    cx.gap(self.absent_root(&root));
                }
                roots.push(root);
            }
        }
        roots
    }

    fn absent_root(&self, root: &PillarRoot) -> Diagnostic {
        let source = self.files.source(&root.directory);
        let message = format!(
            "the pillar root {source} is not here, and its files may hide or add to the others"
        );
        let gap = Diagnostic { origin: root.origin, ..Diagnostic::new(message) };
        gap.with_help(format!("--map {source}=DIR says where it is")).lacking(source)
    }

    /// A root that the user has given as `[ENV=]DIR`, with this option.
    pub(super) fn chosen_root(
        &self,
        option: &str,
        root: &str,
        unnamed: &str,
    ) -> Result<PillarRoot> {
        let (environment, path) = root.split_once('=').unwrap_or((unnamed, root));
        if !self.files.is_dir(path) {
            return Err(Diagnostic::new(format!("--{option}: there is no directory {path}")));
        }
        Ok(PillarRoot::new(environment, self.files.relative(path)))
    }
}
