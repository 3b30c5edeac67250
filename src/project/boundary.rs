//! What a command whose output gets published (`diff`, `check`) may read.
//!
//! A pull request can make a project point at any file of the machine that reviews it. So such a
//! command reads the project, what git tracks beside it, and the places that are admitted here.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::git::{Checkout, Filter};
use super::normalize;

/// Decides, for each place on the disk, whether it may be read.
pub struct Boundary {
    /// The project directory.
    root: PathBuf,
    /// `None` outside a git repository.
    checkout: Option<Arc<Checkout>>,
    /// This and the next two hold the admissions, with absolute paths.
    places: Vec<PathBuf>,
    packages: Vec<Packages>,
    credentials: Vec<PathBuf>,
}

/// An exception to the boundary. Its paths are relative to the project directory, or absolute.
pub enum Admission {
    /// A file or directory that the user named, with all that is below it.
    Place(PathBuf),
    Packages(Packages),
    /// A password or key file that the user named. It is never data, even inside the project.
    Credential(PathBuf),
}

/// A directory in which the tool installs roles or modules. The project may choose that directory,
/// so only what has the shape of a package is admitted: `DIRECTORY/NAME/PART/...`.
pub struct Packages {
    pub directory: PackageDirectory,
    /// The names that a package may have in it, such as `defaults` or `manifests`.
    pub parts: &'static [&'static str],
}

pub enum PackageDirectory {
    At(PathBuf),
    /// Any directory of the project that has this name.
    Named(&'static str),
}

/// Why a path is left out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exclusion {
    Outside,
    GitDirectory,
    Ignored,
    Credential,
    Encrypted,
    NotFetched,
}

impl Boundary {
    pub fn new(root: &Path, checkout: Option<Arc<Checkout>>, admissions: Vec<Admission>) -> Self {
        let mut boundary = Self {
            root: root.to_owned(),
            checkout,
            places: Vec::new(),
            packages: Vec::new(),
            credentials: Vec::new(),
        };
        for admission in admissions {
            match admission {
                Admission::Place(path) => boundary.places.push(boundary.meant_place(&path)),
                Admission::Credential(path) => {
                    boundary.credentials.push(boundary.meant_place(&path));
                }
                Admission::Packages(mut packages) => {
                    if let PackageDirectory::At(path) = &mut packages.directory {
                        *path = boundary.meant_place(path);
                    }
                    boundary.packages.push(packages);
                }
            }
        }
        boundary
    }

    pub fn checkout(&self) -> Option<&Arc<Checkout>> {
        self.checkout.as_ref()
    }

    /// Why this place on the disk is left out, if it is. The caller has followed its links.
    pub fn exclusion(&self, place: &Path) -> Option<Exclusion> {
        if self.is_in_git_directory(place) {
            return Some(Exclusion::GitDirectory);
        }
        if self.credentials.iter().any(|credential| credential == place) {
            return Some(Exclusion::Credential);
        }
        let checkout = self.checkout.as_deref();
        if checkout.and_then(|checkout| checkout.filter(place)) == Some(Filter::Encryption) {
            return Some(Exclusion::Encrypted);
        }
        let is_in_project = place.starts_with(&self.root)
            || checkout.is_some_and(|checkout| checkout.tracks(place));
        if !is_in_project {
            return self.admitted_from(place).is_none().then_some(Exclusion::Outside);
        }
        // Naming a directory admits it if it is ignored itself, but not what is ignored inside it.
        let ignored_from = checkout?.ignored_from(place)?;
        let is_admitted =
            self.admitted_from(place).is_some_and(|admitted| admitted.starts_with(&ignored_from));
        (!is_admitted).then_some(Exclusion::Ignored)
    }

    /// Whether something that is admitted lies below this directory, which must then be passable.
    pub fn leads_to_admitted(&self, directory: &Path) -> bool {
        let leads_to_home = |packages: &Packages| match &packages.directory {
            PackageDirectory::At(home) => home.starts_with(directory),
            PackageDirectory::Named(_) => false,
        };
        self.places.iter().any(|place| place.starts_with(directory))
            || self.packages.iter().any(leads_to_home)
            || self.is_about_packages(directory)
    }

    /// Whether the directory is one in which packages are installed, or a package in such a one.
    pub fn is_about_packages(&self, directory: &Path) -> bool {
        self.packages.iter().any(|packages| {
            let is_home = |place: &Path| self.is_home_of(packages, place);
            let has_a_part = || packages.parts.iter().any(|part| directory.join(part).exists());
            is_home(directory) || (directory.parent().is_some_and(is_home) && has_a_part())
        })
    }

    /// The deepest named place, or package, that holds this place.
    fn admitted_from<'a>(&self, place: &'a Path) -> Option<&'a Path> {
        let mut below: Option<&Path> = None;
        for above in place.ancestors() {
            let is_package = |packages: &Packages| {
                let part = below.and_then(Path::file_name);
                part.is_some_and(|part| packages.parts.iter().any(|known| part == *known))
                    && above.parent().is_some_and(|home| self.is_home_of(packages, home))
            };
            if self.places.iter().any(|named| named == above)
                || self.packages.iter().any(is_package)
            {
                return Some(above);
            }
            below = Some(above);
        }
        None
    }

    /// Whether these packages are installed in this directory.
    fn is_home_of(&self, packages: &Packages, directory: &Path) -> bool {
        match &packages.directory {
            PackageDirectory::At(home) => home == directory,
            PackageDirectory::Named(name) => {
                directory.starts_with(&self.root) && directory.ends_with(name)
            }
        }
    }

    fn is_in_git_directory(&self, place: &Path) -> bool {
        let inside = place.strip_prefix(&self.root).unwrap_or(place);
        inside.iter().any(|name| name.eq_ignore_ascii_case(".git"))
            || self
                .checkout
                .as_ref()
                .is_some_and(|checkout| place.starts_with(checkout.repository().git_directory()))
    }

    /// Where a named path leads. A link that came with the repository is not followed, or a change
    /// could turn a path that the user names into a way to any other.
    fn meant_place(&self, path: &Path) -> PathBuf {
        let top =
            self.checkout.as_ref().map_or(&*self.root, |checkout| checkout.repository().top());
        let mut place = PathBuf::new();
        for name in &normalize(&self.root.join(path)) {
            place.push(name);
            let is_ignored =
                || self.checkout.as_ref().is_some_and(|own| own.ignored_from(&place).is_some());
            if place.is_symlink() && (!place.starts_with(top) || is_ignored()) {
                place = place.canonicalize().unwrap_or(place);
            }
        }
        place
    }
}

impl Exclusion {
    /// The reason, as a clause that follows "because".
    pub fn reason(self) -> &'static str {
        match self {
            Self::Outside => "it leads outside the project",
            Self::GitDirectory => "it leads into git's own directory",
            Self::Ignored => "git ignores it",
            Self::Credential => "it holds a password or a key",
            Self::Encrypted => "git stores it encrypted",
            Self::NotFetched => "Git LFS has not fetched it",
        }
    }

    pub fn help(self) -> Option<&'static str> {
        match self {
            Self::Outside | Self::Ignored => Some("name the place in an option, or give --reveal"),
            Self::NotFetched => Some("`git lfs fetch --all` fetches it"),
            Self::GitDirectory | Self::Credential | Self::Encrypted => None,
        }
    }
}
