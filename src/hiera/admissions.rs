//! What `diff` and `check` may read of a Puppet project besides its own files.

use std::path::Path;

use super::hierarchy::Hierarchy;
use super::template::OPEN;
use crate::fleet::{Cx, Options};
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

pub fn admissions(files: &Snapshot, options: &Options) -> Vec<Admission> {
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
            config.levels.iter().filter_map(|level| hierarchy.open_directory(level).found())
        {
            // A directory with variables stands for all below its last fixed part.
            let fixed = Path::new(&directory)
                .iter()
                .take_while(|name| !name.to_string_lossy().contains(OPEN));
            admissions.push(Admission::Place(fixed.collect()));
        }
    }
    admissions
}
