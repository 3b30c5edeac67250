//! What the configuration says of the states: their roots, their top files, and a minion's options.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use foldhash::HashSet;

use super::{Master, PillarRoot};
use crate::diagnostic::{Diagnostic, Result};
use crate::format::glob::has_wildcards;
use crate::python;
use crate::salt::options::SaltOptions;
use crate::salt::tree::Root;
use crate::salt::wildcards;
use crate::value::{Kind, Map, Origin, Text, Value};

/// Where states lie without `file_roots`. All but the last hold states by their name alone.
pub const USUAL_STATE_PLACES: [&str; 4] = ["salt", "srv/salt", "states", ""];
/// The usual names of a directory of states.
const STATE_NAMES: [&str; 3] = ["salt", "states", "state"];
/// The names of the options that every minion has.
const MINION_OPTION_NAMES: &str = include_str!("minion_option_names.txt");

/// The options that bear on the states alone.
pub struct StateSettings {
    /// `top_file_merging_strategy`
    pub top_merging: TopMerging,
    /// The environment whose top file serves those that have none, with [`TopMerging::Same`].
    pub default_top: Text,
    /// `state_top_saltenv`: the only environment whose top file is read.
    pub top_environment: Option<Text>,
    /// `state_auto_order`
    pub numbers_states: bool,
    /// Where `master_tops` is set, by which programs give minions further states.
    pub master_tops: Option<Origin>,
}

/// Which sections of the environments' top files count.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TopMerging {
    /// All of `base`'s, and each other environment's own section unless `base` has that too.
    Merge,
    /// Each environment's own section.
    Same,
    MergeAll,
}

/// The directories that state files lie in.
#[derive(Default)]
pub struct StateRoots {
    /// In order, with those of `--state-root` last.
    pub roots: Vec<PillarRoot>,
    /// Why the master may have files that are in none of them.
    pub lacking: Option<Diagnostic>,
    /// The first of `file_roots`, whose files hide all others, is not here.
    pub lacks_first: bool,
    /// The root with a top file that stands in for a missing one.
    pub made_up_top: Option<Root>,
}

impl StateSettings {
    pub fn of(options: &Map) -> Self {
        let text = |name: &str| options.get(name)?.as_str().map(Text::from);
        Self {
            top_merging: match text("top_file_merging_strategy").as_deref() {
                Some("same") => TopMerging::Same,
                Some("merge_all") => TopMerging::MergeAll,
                _ => TopMerging::Merge,
            },
            default_top: text("default_top").unwrap_or("base".into()),
            top_environment: text("state_top_saltenv").filter(|name| !name.is_empty()),
            numbers_states: options.get("state_auto_order").is_none_or(python::is_true),
            master_tops: options
                .get("master_tops")
                .filter(|it| python::is_true(it))
                .map(|it| it.origin),
        }
    }
}

impl Master {
    /// The roots of `file_roots` or else a usual place, and then the `added` ones, each as
    /// `[ENV=]DIR`.
    pub fn state_roots(&self, added: &[PillarRoot], pillar_roots: &[PillarRoot]) -> StateRoots {
        let mut found = StateRoots::default();
        match &self.settings.file_roots {
            Some(configured) => self.add_configured(configured, &mut found),
            None => {
                let holds_states = |place: &PathBuf| {
                    self.files.is_file(place.join("top.sls"))
                        && pillar_roots.iter().all(|root| root.directory != *place)
                };
                // States also lie beside the pillar, wherever that is.
                let homes = pillar_roots.iter().filter_map(|root| root.directory.parent());
                let beside = homes.flat_map(|home| STATE_NAMES.map(|name| home.join(name)));
                let usual = USUAL_STATE_PLACES.into_iter().map(PathBuf::from);
                let place = usual.chain(beside).find(holds_states);
                found.roots.extend(place.map(|place| PillarRoot::new("base", place)));
            }
        }
        if let Some(remotes) = self.option("gitfs_remotes").filter(|it| python::is_true(it)) {
            let message = "the master also serves gitfs_remotes, which are not read";
            found.lacking.get_or_insert(Diagnostic::at(remotes.origin, message).cannot_know());
        }
        found.roots.extend_from_slice(added);
        found
    }

    /// The roots that `--state-root` adds.
    pub fn added_state_roots(&self, chosen: &SaltOptions) -> Result<Vec<PillarRoot>> {
        chosen.state_roots.iter().map(|root| self.chosen_root("state-root", root, "base")).collect()
    }

    fn add_configured(&self, configured: &Value, found: &mut StateRoots) {
        let environments = configured.as_map().into_iter().flat_map(|map| map.iter());
        let mut written = Vec::new();
        for (name, directories) in environments {
            let serves_any = name.text() == super::ANY_ENVIRONMENT;
            if serves_any && configured.get("base").is_some() {
                continue;
            }
            let name = if serves_any { "base".into() } else { name.text() };
            for directory in directories.children() {
                let Some(path) = directory.as_str() else { continue };
                let root = PillarRoot::new(&name, path.replace(super::ANY_ENVIRONMENT, &name));
                let glob = has_wildcards(path).then(|| path.into());
                written.push(PillarRoot { origin: Some(directory.origin), glob, ..root });
            }
        }
        let paths: Vec<&Path> = written.iter().map(|root| root.directory.as_path()).collect();
        let is_base = |index: usize, _: &Path| usize::from(written[index].environment == "base");
        let places = self.files.locate_together(&paths, is_base);
        found.lacks_first =
            places.first().is_some_and(Option::is_none) && written[0].glob.is_none();
        for (root, place) in written.into_iter().zip(places) {
            if root.glob.is_some() && !wildcards::is_only_on_master(&self.files, &root.directory) {
                let matches = wildcards::directories(&self.files, &root.directory).into_iter();
                found
                    .roots
                    .extend(matches.map(|directory| PillarRoot { directory, ..root.clone() }));
                continue;
            }
            let directory = match place {
                Some(_) => self.locate(&root.directory.to_string_lossy()),
                None => root.directory.clone(),
            };
            // A submodule that is not checked out is an empty directory.
            if place.is_none()
                || self.files.list(&directory).is_none_or(|it| it.entries().is_empty())
            {
                let source = self.files.source(&root.directory);
                let gap = Diagnostic::new(format!("the state root {source} is not here"));
                found
                    .lacking
                    .get_or_insert(Diagnostic { origin: root.origin, ..gap }.lacking(source));
            }
            if place.is_some() {
                found.roots.push(PillarRoot { directory, ..root });
            }
        }
    }

    /// `__opts__` on the minion `id`, as far as it is known. The minion's own configuration is not
    /// in the project, so it is taken to set nothing that Salt does not know.
    pub(super) fn minion_opts(&self, id: &str) -> Map {
        let null = || Value::new(Kind::Null, Origin::BUILT_IN);
        let known = [
            ("id", id.into()),
            ("__cli", "salt-minion".into()),
            ("__role", "minion".into()),
            ("test", false.into()),
            ("saltenv", null()),
            ("pillarenv", self.pillarenv.clone().map_or_else(null, Value::from)),
            ("renderer", self.option("renderer").cloned().unwrap_or("jinja|yaml".into())),
        ];
        known.into_iter().map(|(name, value)| (name.into(), value)).collect()
    }
}

/// Whether a minion has this option even where its configuration does not set it.
pub fn is_minion_option(option: &str) -> bool {
    static NAMES: LazyLock<HashSet<&str>> =
        LazyLock::new(|| MINION_OPTION_NAMES.split_whitespace().collect());
    NAMES.contains(option)
}
