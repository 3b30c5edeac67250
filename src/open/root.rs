//! Finding the project's root from a folder inside it.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::{PROJECT_FILE, Project, offers, options};
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::{Options, Trust};
use crate::systems::SYSTEMS;

/// How far up to look outside a git repository.
const MAX_LEVELS_WITHOUT_GIT: usize = 4;

impl Project {
    /// The project that the working directory lies in. Typed paths are relative to the working
    /// directory, so with one of those it is the project.
    pub fn find(chosen: Options) -> Result<Self> {
        let here = Self::at(Path::new("."), chosen)?;
        let names_a_path = |(name, values): (&str, &[String])| {
            !values.is_empty()
                && name != "theme"
                && options::spec(name).is_some_and(|spec| spec.trust != Trust::Project)
        };
        if here.chosen.iter().any(names_a_path) {
            Ok(here)
        } else {
            Ok(Self { directory: None, ..here.enclosing() })
        }
    }

    /// As if it were the working directory, so that no command on a test's screen names it.
    #[cfg(test)]
    pub fn entered(self) -> Self {
        Self { directory: None, ..self }
    }

    /// The project of `whowins PATH`: a directory, an inventory or a configuration file.
    pub fn of_path(path: &Path, chosen: Options) -> Result<Self> {
        if !path.exists() {
            return Err(Diagnostic::new(format!(
                "there is no command, file or directory {}",
                path.display()
            )));
        }
        let parent =
            path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let start = Self::at(if path.is_dir() { path } else { parent }, chosen)?;
        // The name is not resolved: a linked inventory takes the variables beside the link.
        let own = start
            .files
            .root()
            .join(path.file_name().filter(|_| !path.is_dir()).unwrap_or_default());
        let mut project = start.enclosing();
        let inside = project.files.relative(own);
        let is_claimable = !inside.as_os_str().is_empty() && inside != Path::new(PROJECT_FILE);
        // The first system takes any file for an inventory, so it is asked last.
        let claim = SYSTEMS
            .iter()
            .rev()
            .filter(|_| is_claimable)
            .find_map(|system| system.option_for(&project.files, &inside));
        if let Some(option) = claim {
            project.chosen.set(option, vec![inside.display().to_string()]);
        }
        Ok(project)
    }

    /// The nearest directory with a marker file, else with something in a usual place, else this
    /// one if anything lies below it, else the top of the git repository.
    fn enclosing(self) -> Self {
        let (above, top_of_git) = self.directories_above();
        let projects = || {
            std::iter::once(self.clone()).chain(
                above.iter().filter_map(|directory| Self::at(directory, self.chosen.clone()).ok()),
            )
        };
        let usual = |project: &Self| offers(&project.files.without_survey(), &self.chosen);
        let is_marked = |project: &Self| {
            project.files.exists(PROJECT_FILE)
                || usual(project).iter().any(|offer| offer.candidate.is_configured)
        };
        let found = projects()
            .find(is_marked)
            .or_else(|| projects().find(|project| !usual(project).is_empty()))
            .or_else(|| {
                let top = top_of_git.filter(|_| offers(&self.files, &self.chosen).is_empty())?;
                Self::at(&top, self.chosen.clone()).ok()
            });
        found.unwrap_or(self)
    }

    /// Nearest first, and the top of the git repository if that is among them. The home directory
    /// and directories that anyone may write to belong to no project.
    fn directories_above(&self) -> (Vec<PathBuf>, Option<PathBuf>) {
        let home = self.chosen.variable("HOME").map(Path::new);
        let is_ours = |directory: &&Path| {
            Some(*directory) != home
                && directory.parent().is_some()
                && directory.metadata().is_ok_and(|found| found.permissions().mode() & 0o002 == 0)
        };
        let root = self.files.root();
        let chain: Vec<&Path> =
            [root].into_iter().chain(root.ancestors().skip(1).take_while(is_ours)).collect();
        let git = chain.iter().position(|directory| directory.join(".git").exists());
        let above = chain
            .iter()
            .skip(1)
            .take(git.unwrap_or(MAX_LEVELS_WITHOUT_GIT))
            .map(|directory| directory.to_path_buf());
        (above.collect(), git.filter(|level| *level > 0).map(|level| chain[level].to_owned()))
    }
}
