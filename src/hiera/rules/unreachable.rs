//! Data files that no path leads to.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use indexmap::IndexSet;

use super::{HieraChecks, ReadFile};
use crate::fleet::check::text::{files_below, link_targets};
use crate::fleet::check::{Audit, Needs, Rule, Severity};
use crate::fleet::{Cx, Options};
use crate::format::glob::Glob;
use crate::hiera::config::{Backend, Level};
use crate::hiera::hierarchy::{Hierarchy, left_open};
use crate::hiera::nodes::names_a_node;
use crate::hiera::shape::directories;
use crate::hiera::system::{is_config, named_like_configs};
use crate::hiera::template::OPEN;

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
alone, and so is one that a link leads to or that another configuration in the project reads.",
};

const ENDINGS: [&str; 4] = ["yaml", "yml", "json", "eyaml"];
/// No value of these, or of what is in them, has a `/`.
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
        if !audit.wants(&UNREACHABLE_FILE) {
            return;
        }
        let (hierarchy, files) = (&self.fleet.hierarchy, &self.fleet.hierarchy.files);
        let modules = self.module_configs();
        let of_modules =
            modules.iter().flatten().flat_map(|it| it.levels.iter().chain(&it.default_hierarchy));
        let levels: Vec<&Level> =
            hierarchy.levels().chain(of_modules).map(|level| &**level).collect();
        let homes = levels.iter().filter(|level| !matches!(level.backend, Backend::Custom(_)));
        let mut homes: IndexSet<PathBuf> =
            homes.flat_map(|level| data_directories(hierarchy, level)).collect();
        // A directory that holds the configuration or the code is not for data alone.
        let others = hierarchy.configs().map(|config| PathBuf::from(config.source.name().as_str()));
        let others: Vec<_> = others.chain(hierarchy.module_path.iter().cloned()).collect();
        homes.retain(|home| {
            home.is_relative() && !others.iter().any(|other| other.starts_with(home))
        });

        let all: Vec<_> = homes.iter().flat_map(|home| files_below(files, home)).collect();
        let read: HashSet<_> =
            read.iter().map(|file| PathBuf::from(file.source.name().as_str())).collect();
        let is_data = |path: &Path| {
            path.extension()
                .is_some_and(|ending| ENDINGS.iter().any(|it| ending.eq_ignore_ascii_case(it)))
        };
        let mut left: Vec<&PathBuf> = all.iter().filter(|path| is_data(path)).collect();
        left.retain(|path| !self.matched().contains_key(*path) && !read.contains(*path));
        left.retain(|path| !self.fleet.roster.holds_facts(path) && !path.ends_with("hiera.yaml"));
        if left.is_empty() {
            return;
        }
        let targets = link_targets(files, &all);
        left.retain(|path| !path.ancestors().any(|above| targets.contains(above)));
        levels.iter().for_each(|level| drop_reachable(hierarchy, level, &mut left));
        for config in
            named_like_configs(files).iter().flatten().filter(|path| is_config(files, path))
        {
            let mut options = Options::default();
            options.add("hiera-config", config.to_string_lossy());
            if let Ok(other) = Hierarchy::open(files, &options, &mut Cx::default()) {
                other.levels().for_each(|level| drop_reachable(&other, level, &mut left));
            }
        }
        let config = hierarchy.configs().last().map(|config| config.source.whole());
        for path in left {
            let own = modules
                .iter()
                .flatten()
                .find(|it| it.levels.iter().any(|level| path.starts_with(&level.root)));
            let Some(config) = own.map(|own| own.source.whole()).or(config) else { continue };
            let finding = UNREACHABLE_FILE.finding(
                files.source(path).whole(),
                "",
                format!("no level of {config} leads to this file"),
            );
            audit.report(finding.against(config).with_fix("rename or remove it, or add a level"));
        }
    }
}

fn data_directories(hierarchy: &Hierarchy, level: &Level) -> Vec<PathBuf> {
    let directory = hierarchy.open_directory(level).found();
    let found = directory.and_then(|directory| directories(&hierarchy.files, &directory).ok());
    found.into_iter().flatten().map(|found| found.path).collect()
}

/// Besides what the paths match: a variable may be empty or hold a `/`, and a custom backend may
/// add any ending.
fn drop_reachable(hierarchy: &Hierarchy, level: &Level, left: &mut Vec<&PathBuf>) {
    let homes = data_directories(hierarchy, level);
    let is_custom = matches!(level.backend, Backend::Custom(_));
    for location in &level.locations {
        if left.is_empty() {
            return;
        }
        let matched: HashSet<_> =
            hierarchy.matches(level, location).into_iter().map(|found| found.path).collect();
        left.retain(|path| !matched.contains(*path));
        let is_plain = |name: &str| {
            names_a_node(name) || name.split('.').next().is_some_and(|it| PLAIN_FACTS.contains(&it))
        };
        if !is_custom && location.path.variables().all(is_plain) {
            continue;
        }
        let written = left_open(&location.path);
        let written =
            if is_custom { written + "*" } else { level.shape(String::new(), written).path };
        let pieces = written
            .split(OPEN)
            .enumerate()
            .map(|(index, piece)| if index % 2 == 0 { piece } else { "*" });
        let loose = pieces.collect::<String>();
        let spellings = [Glob::new(&loose), Glob::new(&loose.replace("/*/", "/"))];
        let fits =
            |inside: &Path| spellings.iter().any(|glob| glob.matches(&inside.to_string_lossy()));
        left.retain(|path| !homes.iter().any(|home| path.strip_prefix(home).is_ok_and(fits)));
    }
}
