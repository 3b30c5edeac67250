//! The project as `diff` and `check` read it: one or two versions of it, as git sees them, and
//! without what must not be published.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{CommonOptions, Project, offers, options, user_file};
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::{Options, Trust, WithheldVariables};
use crate::project::git::{Borrowing, Checkout, Repository, Revision, Sparse};
use crate::project::{Admission, Audience, Boundary, Confinement, Disk, Store};
use crate::value::Secrets;

#[derive(Clone, PartialEq, Eq)]
pub enum Version {
    WorkingTree,
    /// A commit, by its full id.
    Commit(String),
}

/// Versions of one project, all confined to the same boundary.
pub struct Versions {
    /// In the order in which they were asked for.
    pub sides: Vec<Side>,
    confinement: Arc<Confinement>,
    withheld_variables: WithheldVariables,
}

/// One version of the project.
pub struct Side {
    pub project: Project,
    /// `None` for the working tree.
    pub revision: Option<Arc<Revision>>,
}

impl Project {
    /// The wanted versions of this project. Each takes over the files that the one before it has
    /// parsed. If a commit is wanted, `repository` is the one that it is in.
    pub fn versions(
        &self,
        repository: Option<Arc<Repository>>,
        wanted: &[Version],
        audience: Audience,
    ) -> Result<Versions> {
        let root = self.files.root();
        let audience = match CommonOptions::of(&self.users_options()?).secrets {
            Secrets::Revealed => Audience::User,
            Secrets::Masked => audience,
        };
        let checkout = match repository {
            Some(repository) => Some(Checkout::of(repository)?),
            None => Checkout::around(root)?,
        };
        let checkout = checkout.map(Arc::new);
        let boundary = Arc::new(Boundary::new(root, checkout.clone(), self.admissions()?));
        // Against the working tree, a revision needs all its ignored files, or they would be
        // changes.
        let borrowing = if wanted.contains(&Version::WorkingTree) {
            Borrowing::AllIgnored
        } else {
            Borrowing::OnlyAdmitted
        };

        let mut stores: Vec<Arc<dyn Store>> = Vec::new();
        let mut revisions = Vec::new();
        for version in wanted {
            match (version, &checkout) {
                (Version::Commit(id), Some(checkout)) => {
                    let revision = Revision::new(checkout.repository().clone(), id.clone(), root);
                    let revision =
                        Arc::new(revision.with_ignored_files(boundary.clone(), borrowing));
                    stores.push(revision.clone());
                    revisions.push(Some(revision));
                }
                _ => {
                    stores.push(working_tree(root, checkout.as_ref())?);
                    revisions.push(None);
                }
            }
        }

        let confinement = Confinement::new(root, boundary, audience, stores.clone());
        let is_as_on_disk =
            audience == Audience::User && checkout.is_none_or(|checkout| checkout.is_plain());
        let withheld_variables = WithheldVariables::default();
        let mut sides: Vec<Side> = Vec::new();
        for (store, revision) in stores.into_iter().zip(revisions) {
            let earlier = sides.last().map_or(self, |side| &side.project);
            // The explorer watches what its own snapshot has read, so that one is used if it can
            // be.
            let mut project = if is_as_on_disk && revision.is_none() {
                self.clone()
            } else {
                earlier.in_store(confinement.confine(store))
            };
            project.chosen.withheld_variables =
                (audience != Audience::User).then(|| withheld_variables.clone());
            sides.push(Side { project, revision });
        }
        Ok(Versions { sides, confinement, withheld_variables })
    }

    /// The options that no change to the project can have set.
    fn users_options(&self) -> Result<Options> {
        let mut options = user_file::read(&self.chosen, self.files.root())?;
        options.lay_over(&self.chosen);
        Ok(options)
    }

    /// What may be read besides the files that git tracks.
    fn admissions(&self) -> Result<Vec<Admission>> {
        let mut admissions = vec![Admission::Place(PathBuf::new())];
        let of_user = self.users_options()?;
        for (name, values) in of_user.iter() {
            let Some(spec) = options::spec(name) else { continue };
            let admit = match spec.trust {
                Trust::ProjectPath => Admission::Place,
                Trust::User => Admission::Credential,
                Trust::Project => continue,
            };
            for path in values.iter().flat_map(|value| spec.paths_in(value)) {
                admissions.push(admit(path.into()));
            }
        }
        // A fault in the project's settings is reported when a side is opened.
        let mut options = self.options().unwrap_or_else(|_| of_user.clone());
        options.withheld_variables = Some(WithheldVariables::default());
        for system in offers::systems_meant(&options) {
            admissions.extend(system.admissions(&self.files, &options, &of_user));
        }
        Ok(admissions)
    }
}

impl Versions {
    /// The gaps for the files and environment variables that were asked for so far, and left out.
    pub fn left_out(&self) -> Vec<Diagnostic> {
        [self.confinement.gaps(), self.withheld_variables.gaps()].concat()
    }

    /// Fails if git did. A directory then looked absent, so no answer can be trusted.
    pub fn check(&self) -> Result<()> {
        for revision in self.sides.iter().filter_map(|side| side.revision.as_ref()) {
            revision.check()?;
        }
        Ok(())
    }
}

/// The working tree as git sees it. In a sparse checkout, that is more than the disk has.
fn working_tree(root: &Path, checkout: Option<&Arc<Checkout>>) -> Result<Arc<dyn Store>> {
    let disk = Arc::new(Disk::new(root));
    let Some(checkout) = checkout.filter(|checkout| !checkout.skipped().is_empty()) else {
        return Ok(disk);
    };
    let repository = checkout.repository();
    let head = Revision::new(repository.clone(), repository.commit("HEAD")?, root);
    Ok(Arc::new(Sparse { root: root.to_owned(), disk, head, checkout: checkout.clone() }))
}
