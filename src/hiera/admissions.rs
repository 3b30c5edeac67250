//! What `diff` and `check` may read of a Puppet project besides its own files.

use std::path::Path;

use super::hierarchy::Hierarchy;
use super::options::HierarchyOptions;
use super::template::fixed_prefix;
use crate::fleet::Cx;
use crate::project::{Admission, PackageDirectory, Packages, Snapshot};

const PARTS_OF_A_MODULE: &[&str] = &[
    "data",
    "files",
    "functions",
    "hiera.yaml",
    "hieradata",
    "lib",
    "manifests",
    "metadata.json",
    "templates",
    "types",
];

/// Admits the modules on the module path, and each configuration that the user keeps outside the
/// project, with its data directories.
pub fn admissions(files: &Snapshot, options: &HierarchyOptions) -> Vec<Admission> {
    let Ok(hierarchy) = Hierarchy::open(files, options, &mut Cx::default()) else {
        return Vec::new();
    };
    let mut admissions = Vec::new();
    for home in &hierarchy.module_path {
        let directory = PackageDirectory::At(home.clone());
        admissions.push(Admission::Packages(Packages { directory, parts: PARTS_OF_A_MODULE }));
    }
    for config in hierarchy.configs() {
        let name = config.source.name();
        if !files.is_users_own(Path::new(name.as_str())) {
            continue;
        }
        admissions.push(Admission::Place(name.as_str().into()));
        for directory in
            config.levels.iter().filter_map(|level| hierarchy.directory_pattern(level).found())
        {
            // A directory with variables stands for all below its last fixed part.
            admissions.push(Admission::Place(fixed_prefix(&directory)));
        }
    }
    admissions
}
