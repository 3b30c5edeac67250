//! Data files that no path leads to.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use indexmap::IndexSet;

use super::{HieraChecks, ReadFile};
use crate::fleet::Cx;
use crate::fleet::check::text::{files_below, link_targets};
use crate::fleet::check::{Audit, Needs, Rule, Severity};
use crate::format::glob::Glob;
use crate::hiera::config::Level;
use crate::hiera::detect::{is_config, named_like_configs};
use crate::hiera::hierarchy::Hierarchy;
use crate::hiera::nodes::names_a_node;
use crate::hiera::options::HierarchyOptions;
use crate::hiera::path_pattern::directories;
use crate::hiera::template::{UNKNOWN_MARK, with_unknown_variables};
use crate::project::Snapshot;

pub static UNREACHABLE_FILE: Rule = Rule {
    id: "unreachable-file",
    severity: Severity::Warning,
    needs: Needs::AnyNodes,
    text: "\
A file in a data directory that no level's path or glob yields, whatever the facts.

Its values look as if they were in force, and no node ever gets them.

    hiera.yaml             path: \"roles/%{facts.role}.yaml\"
    data/role/web.yaml     # the directory is roles
    data/roles/db.yml      # the path ends in .yaml

Rename or remove the file, or add a level. A file that a node with other facts or another name would reach is left
alone, and so is an example, and one that a link leads to or that another configuration in the project reads.",
};

const ENDINGS: [&str; 4] = ["yaml", "yml", "json", "eyaml"];
/// The facts whose values, at any depth, never have a `/`.
const PLAIN_FACTS: [&str; 12] = [
    "os",
    "osfamily",
    "operatingsystem",
    "operatingsystemmajrelease",
    "lsbdistcodename",
    "kernel",
    "architecture",
    "virtual",
    "is_virtual",
    "domain",
    "networking",
    "environment",
];

impl HieraChecks<'_> {
    pub(super) fn unreachable_files(&self, read: &[ReadFile], audit: &mut Audit) {
        if !audit.wants(&UNREACHABLE_FILE) || self.fleet.hierarchy.is_made_up {
            return;
        }
        let hierarchy = &self.fleet.hierarchy;
        let files = &hierarchy.files;
        let modules = self.module_configs();
        let of_modules = modules.iter().flatten().flat_map(|config| config.all_levels());
        let levels: Vec<&Level> =
            hierarchy.levels().chain(of_modules).map(|level| &**level).collect();
        let homes = directories_for_data_alone(hierarchy, &levels);
        let all: Vec<_> = homes.iter().flat_map(|home| files_below(files, home)).collect();

        // Every data file is a suspect, until something is found that may lead to it.
        let read: HashSet<_> =
            read.iter().map(|file| PathBuf::from(file.source.name().as_str())).collect();
        let mut suspects: Vec<&PathBuf> = all.iter().filter(|path| has_data_ending(path)).collect();
        suspects.retain(|path| !self.matched().contains_key(*path) && !read.contains(*path));
        suspects.retain(|path| {
            !self.fleet.known_nodes.holds_facts(path)
                && !path.ends_with("hiera.yaml")
                && !is_example(path)
        });
        if suspects.is_empty() {
            return;
        }
        let linked = link_targets(files, &all);
        suspects.retain(|path| !path.ancestors().any(|above| linked.contains(above)));
        for level in levels {
            drop_reachable(hierarchy, level, &mut suspects);
        }
        drop_reachable_by_other_configs(files, &mut suspects);

        let main_config = hierarchy.configs().last();
        for path in suspects {
            let mut module_configs = modules.iter().flatten();
            let of_module = module_configs
                .find(|config| config.levels.iter().any(|level| path.starts_with(&level.root)));
            let Some(config) = of_module.or(main_config) else { continue };
            let config = config.source.whole();
            let problem = format!("no level of {config} leads to this file");
            let finding = UNREACHABLE_FILE.finding(files.source(path).whole(), "", problem);
            audit.report(finding.against(config).with_fix("rename or remove it, or add a level"));
        }
    }
}

/// Whether the file is there to be copied. A name such as `web1.example.yaml` may be a node's.
fn is_example(path: &Path) -> bool {
    path.with_extension("").iter().filter_map(|name| name.to_str()).any(|name| {
        let last_word = name.rsplit(['-', '_']).next().unwrap_or(name);
        ["example", "examples", "sample", "samples"].contains(&last_word)
    })
}

fn has_data_ending(path: &Path) -> bool {
    let Some(ending) = path.extension() else { return false };
    ENDINGS.iter().any(|known| ending.eq_ignore_ascii_case(known))
}

/// The levels' directories inside the project, except those that also hold a configuration or
/// modules.
fn directories_for_data_alone(hierarchy: &Hierarchy, levels: &[&Level]) -> IndexSet<PathBuf> {
    let read = levels.iter().filter(|level| !level.backend.is_custom());
    let mut homes: IndexSet<PathBuf> =
        read.flat_map(|level| data_directories(hierarchy, level)).collect();
    let configs = hierarchy.configs().map(|config| PathBuf::from(config.source.name().as_str()));
    let others: Vec<_> = configs.chain(hierarchy.module_path.iter().cloned()).collect();
    homes.retain(|home| home.is_relative() && !others.iter().any(|other| other.starts_with(home)));
    homes
}

fn drop_reachable_by_other_configs(files: &Snapshot, suspects: &mut Vec<&PathBuf>) {
    let named = named_like_configs(files);
    let paths = named.main.iter().chain(&named.of_modules_and_tests);
    for path in paths.filter(|path| is_config(files, path)) {
        let environment_config = Some(path.to_string_lossy().into_owned());
        let options = HierarchyOptions { environment_config, ..HierarchyOptions::default() };
        let Ok(other) = Hierarchy::open(files, &options, &mut Cx::default()) else { continue };
        for level in other.levels() {
            drop_reachable(&other, level, suspects);
        }
    }
}

/// Every directory that the level's `datadir` could be.
fn data_directories(hierarchy: &Hierarchy, level: &Level) -> Vec<PathBuf> {
    let directory = hierarchy.directory_pattern(level).found();
    let found = directory.and_then(|directory| directories(&hierarchy.files, &directory).ok());
    found.into_iter().flatten().map(|found| found.path).collect()
}

/// Drops the suspects that the level may read. That is more than its paths match: a variable may be
/// empty or hold a `/`, and a custom backend may add any ending.
fn drop_reachable(hierarchy: &Hierarchy, level: &Level, suspects: &mut Vec<&PathBuf>) {
    let homes = data_directories(hierarchy, level);
    let is_custom = level.backend.is_custom();
    for location in &level.locations {
        if suspects.is_empty() {
            return;
        }
        let matched: HashSet<_> =
            hierarchy.matches(level, location).into_iter().map(|found| found.path).collect();
        suspects.retain(|path| !matched.contains(*path));
        let is_plain = |name: &str| {
            names_a_node(name)
                || name.split('.').next().is_some_and(|root| PLAIN_FACTS.contains(&root))
        };
        if !is_custom && location.path.variables().all(is_plain) {
            continue;
        }
        let written = with_unknown_variables(&location.path);
        let written =
            if is_custom { written + "*" } else { level.path_pattern(String::new(), written).path };
        // Each variable becomes a wildcard, which also fits across a `/`.
        let pieces = written
            .split(UNKNOWN_MARK)
            .enumerate()
            .map(|(index, piece)| if index % 2 == 0 { piece } else { "*" });
        let loose = pieces.collect::<String>();
        let spellings = [Glob::new(&loose), Glob::new(&loose.replace("/*/", "/"))];
        let fits =
            |inside: &Path| spellings.iter().any(|glob| glob.matches(&inside.to_string_lossy()));
        suspects.retain(|path| !homes.iter().any(|home| path.strip_prefix(home).is_ok_and(fits)));
    }
}
