//! The directories that pillar files lie in: `--pillar-root`, `pillar_roots`, or a usual place.

use std::path::{Path, PathBuf};

use super::Master;
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::Options;
use crate::project::Snapshot;
use crate::salt::detect;
use crate::value::{Origin, Text, Value};

const USUAL_PLACES: [&str; 4] = ["pillar", "srv/pillar", "salt/pillar", ""];
/// The key of `pillar_roots` that serves any environment.
pub const ANY_ENVIRONMENT: &str = "__env__";

pub struct PillarRoot {
    pub environment: Text,
    pub directory: PathBuf,
    /// Where the configuration names it.
    pub origin: Option<Origin>,
}

/// The first usual place with a top file. The project directory itself more often holds states.
pub fn usual_root(files: &Snapshot) -> Option<&'static Path> {
    let holds_pillar = |place: &&Path| {
        files.is_file(place.join("top.sls")) && !(place.as_os_str().is_empty() && detect::holds_states(files, place))
    };
    USUAL_PLACES.into_iter().map(Path::new).find(holds_pillar)
}

impl Master {
    /// In order, each environment's together.
    pub fn pillar_roots(&self, chosen: &Options) -> Result<Vec<PillarRoot>> {
        if chosen.has("pillar-root") {
            return chosen.all("pillar-root").iter().map(|root| self.chosen_root(root)).collect();
        }
        let Some(configured) = self.option("pillar_roots") else {
            let base = |place: &Path| PillarRoot { environment: "base".into(), directory: place.into(), origin: None };
            return Ok(usual_root(&self.files).map(base).into_iter().collect());
        };
        let malformed = |value: &Value| {
            Diagnostic::at(value.origin, "pillar_roots gives each environment a list of directories")
                .with_help("write pillar_roots: {base: [/srv/pillar]}")
        };
        let environments = configured.as_map().ok_or_else(|| malformed(configured))?;
        let served = self.pillarenv.as_deref().unwrap_or("base");
        let mut roots = Vec::new();
        for (name, directories) in environments.iter() {
            let serves_any = name.text() == ANY_ENVIRONMENT;
            if serves_any && environments.contains_key(served) {
                continue;
            }
            for directory in directories.as_list().unwrap_or(std::slice::from_ref(directories)) {
                let path = directory.as_str().ok_or_else(|| malformed(directory))?;
                let (environment, path) = match serves_any {
                    true => (served.into(), path.replace(ANY_ENVIRONMENT, served)),
                    false => (name.text().as_ref().into(), path.to_owned()),
                };
                roots.push(PillarRoot { environment, directory: path.into(), origin: Some(directory.origin) });
            }
        }
        let written: Vec<_> = roots.iter().map(|root| root.directory.clone()).collect();
        let places = self.files.locate_together(&written, |index, _| usize::from(roots[index].environment == served));
        for (root, place) in roots.iter_mut().zip(places) {
            if place.is_some() {
                root.directory = self.locate(&root.directory.to_string_lossy());
            }
        }
        Ok(roots)
    }

    fn chosen_root(&self, root: &str) -> Result<PillarRoot> {
        let (environment, path) = root.split_once('=').unwrap_or(("base", root));
        if !self.files.is_dir(path) {
            return Err(Diagnostic::new(format!("--pillar-root: there is no directory {path}")));
        }
        Ok(PillarRoot { environment: environment.into(), directory: self.files.relative(path), origin: None })
    }
}
