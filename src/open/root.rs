//! Finding the project's root from a folder inside it.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::{Offer, PROJECT_FILE, Project, offers, options};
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
        let may_name_path = |(name, values): (&str, &[String])| {
            !values.is_empty()
                && !options::is_for_explorer(name)
                && options::spec(name).is_some_and(|spec| spec.trust != Trust::Project)
        };
        if here.chosen.iter().any(may_name_path) {
            Ok(here)
        } else {
            Ok(Self { directory: None, ..here.enclosing() })
        }
    }

    /// The project as if it were the working directory, so that no command on a test's screen
    /// names its path.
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
        let is_directory = path.is_dir();
        let parent =
            path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let start = Self::at(if is_directory { path } else { parent }, chosen)?;
        // A file's name is not resolved: a linked inventory takes the variables beside the link.
        let file_name = path.file_name().filter(|_| !is_directory).unwrap_or_default();
        let absolute = start.files.root().join(file_name);

        let mut project = start.enclosing();
        let inside = project.files.relative(absolute);
        if inside.as_os_str().is_empty() || inside == Path::new(PROJECT_FILE) {
            return Ok(project);
        }
        // The first system takes any file for an inventory, so it is asked last.
        let mut systems = SYSTEMS.iter().rev();
        if let Some(option) = systems.find_map(|system| system.option_for(&project.files, &inside))
        {
            project.chosen.set(option, vec![inside.display().to_string()]);
        }
        Ok(project)
    }

    /// The project that this directory lies in. That is the nearest directory with a marker file,
    /// else the nearest with something in a usual place, else this one if data lies below it,
    /// else the top of the git repository.
    fn enclosing(self) -> Self {
        let Ancestors { directories, top_of_git } = self.ancestors();
        let at = |directory: &PathBuf| Self::at(directory, self.chosen.clone()).ok();
        let nearest_first =
            || std::iter::once(self.clone()).chain(directories.iter().filter_map(at));
        let usual_offers =
            |project: &Self| offers::find(&project.files.without_survey(), &self.chosen);
        let has_marker_file = |project: &Self| {
            project.files.exists(PROJECT_FILE)
                || usual_offers(project).iter().any(Offer::is_configured)
        };
        if let Some(project) = nearest_first().find(has_marker_file) {
            return project;
        }
        if let Some(project) = nearest_first().find(|project| !usual_offers(project).is_empty()) {
            return project;
        }
        // A role or a formula is a project only where it is no part of a larger one.
        if let Some(top) = top_of_git
            && offers::find(&self.files, &self.chosen).iter().all(Offer::is_slight)
            && let Some(project) = at(&top)
        {
            return project;
        }
        self
    }

    fn ancestors(&self) -> Ancestors {
        let home = self.chosen.variable("HOME").map(Path::new);
        // The home directory, `/` and directories that anyone may write to belong to no project.
        let may_be_project = |directory: &&Path| {
            Some(*directory) != home
                && directory.parent().is_some()
                && directory.metadata().is_ok_and(|found| found.permissions().mode() & 0o002 == 0)
        };
        let root = self.files.root();
        let mut chain = vec![root];
        chain.extend(root.ancestors().skip(1).take_while(may_be_project));
        let git_level = chain.iter().position(|directory| directory.join(".git").exists());
        let above = chain[1..].iter().take(git_level.unwrap_or(MAX_LEVELS_WITHOUT_GIT));
        Ancestors {
            directories: above.map(PathBuf::from).collect(),
            top_of_git: git_level.filter(|level| *level > 0).map(|level| chain[level].to_owned()),
        }
    }
}

/// The directories above a directory that could be its project's root.
struct Ancestors {
    /// Nearest first.
    directories: Vec<PathBuf>,
    /// The top of the git repository, if that is among them.
    top_of_git: Option<PathBuf>,
}
