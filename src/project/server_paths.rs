//! Finding a path that is written for the server (`/srv/pillar`) in the checkout.

use std::path::{Component, Path, PathBuf};

use super::Snapshot;

/// The `--map FROM=TO` options.
#[derive(Clone, Debug, Default)]
pub struct ServerPaths(Vec<(PathBuf, PathBuf)>);

/// Where a configured path lies here.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Located {
    pub path: PathBuf,
    /// Only the end of the configured path was found in the project. The user must be told so.
    pub is_guess: bool,
}

/// A configured directory of data, and the place here that it was located at. Several may claim the
/// same place.
#[derive(Clone, Debug)]
pub struct Claim {
    pub configured: PathBuf,
    pub located: Located,
    /// How many of the files that the configuration looks for in this directory the place has.
    pub evidence: usize,
}

/// A directory with one of these words in its path is kept apart from the repository on purpose.
const PRIVATE_WORDS: [&str; 9] = [
    "private",
    "secret",
    "secrets",
    "secure",
    "sensitive",
    "confidential",
    "credentials",
    "passwords",
    "vault",
];

impl FromIterator<(PathBuf, PathBuf)> for ServerPaths {
    fn from_iter<I: IntoIterator<Item = (PathBuf, PathBuf)>>(pairs: I) -> Self {
        Self(pairs.into_iter().collect())
    }
}

impl Snapshot {
    /// Finds a configured path here: by the longest `--map` prefix; else as it is, if it exists or
    /// is in the project; else by its longest tail that the project has.
    ///
    /// Never use this for a tool's default. Directories of
    /// data, of which one may hide another, are found with `locate_together`.
    pub fn locate(&self, configured: impl AsRef<Path>) -> Option<Located> {
        let configured = configured.as_ref();
        let maps = self.inner.server_paths.0.iter();
        let mapped = maps
            .filter_map(|(from, to)| Some((from, to.join(configured.strip_prefix(from).ok()?))));
        if let Some((_, path)) = mapped.max_by_key(|(from, _)| from.components().count()) {
            return Some(Located { path: self.relative(path), is_guess: false });
        }
        let path = self.relative(configured);
        if configured.is_relative() || path.is_relative() || self.exists(&path) {
            return Some(Located { path, is_guess: false });
        }
        let names: Vec<_> =
            path.components().filter(|part| matches!(part, Component::Normal(_))).collect();
        let mut tails = (0..names.len()).map(|start| names[start..].iter().collect::<PathBuf>());
        tails.find(|tail| self.exists(tail)).map(|path| Located { path, is_guess: true })
    }

    /// Locates the directories of one configuration, which are given strongest first. A directory
    /// is `None` if it is not here, or if the place that its tail suggests is not its own.
    /// `evidence` gives `Claim::evidence` for the directory at an index and a place.
    pub fn locate_together(
        &self,
        configured: &[impl AsRef<Path>],
        evidence: impl Fn(usize, &Path) -> usize,
    ) -> Vec<Option<Located>> {
        let claim = |(index, path): (usize, &Path)| {
            let located = self.locate(path)?;
            Some(Claim {
                configured: path.to_owned(),
                evidence: evidence(index, &located.path),
                located,
            })
        };
        let claims: Vec<Option<Claim>> =
            configured.iter().map(AsRef::as_ref).enumerate().map(claim).collect();
        let settle = |claim: &Claim| {
            let to_same_place: Vec<&Claim> = claims
                .iter()
                .flatten()
                .filter(|other| other.located.path == claim.located.path)
                .collect();
            self.upholds(claim, &to_same_place).then(|| claim.located.clone())
        };
        claims.iter().map(|claim| settle(claim.as_ref()?)).collect()
    }

    /// Whether a directory may be read at the place where it was located. `all` are the claims to
    /// that place, strongest first and with this one among them.
    ///
    /// Two directories on a server are never one here. A guess yields to a directory that is known
    /// to be there. Among guesses the place goes to the one with the most evidence, then to one
    /// that does not lie below another, and then to the weakest, whose files can hide no others.
    pub fn upholds(&self, claim: &Claim, all: &[&Claim]) -> bool {
        if !claim.located.is_guess {
            return true;
        }
        if all.iter().any(|other| !other.located.is_guess) {
            return false;
        }
        let is_private_checkout =
            self.root().file_name().is_some_and(|name| sounds_private(name.as_ref()));
        let fitting = || {
            all.iter().filter(|other| is_private_checkout || !sounds_private(&other.server_root()))
        };
        let lies_below_another = |one: &Claim| {
            let root = one.server_root();
            fitting()
                .any(|other| other.server_root() != root && root.starts_with(other.server_root()))
        };
        // Of equals, `max_by_key` gives the last, which is the weakest.
        let best = fitting().max_by_key(|other| (other.evidence, !lies_below_another(other)));
        best.is_some_and(|best| best.server_root() == claim.server_root())
    }
}

impl Claim {
    /// The part of the configured path that a guess takes for the project directory.
    fn server_root(&self) -> PathBuf {
        let configured = super::normalize(&self.configured);
        let tail_length = self.located.path.components().count();
        configured.ancestors().nth(tail_length).map(Path::to_owned).unwrap_or_default()
    }
}

fn sounds_private(path: &Path) -> bool {
    let text = path.to_string_lossy().to_lowercase();
    text.split(|letter: char| !letter.is_alphabetic()).any(|word| PRIVATE_WORDS.contains(&word))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Which of the directories get a place, in a project that has only `pillar`.
    fn found(configured: &[&str], evidence: &[usize]) -> Vec<bool> {
        let project = tempfile::Builder::new().prefix("project").rand_bytes(12).tempdir().unwrap();
        std::fs::create_dir(project.path().join("pillar")).unwrap();
        let evidence = |index: usize, _: &Path| evidence.get(index).copied().unwrap_or(0);
        let located = Snapshot::of_directory(project.path()).locate_together(configured, evidence);
        located.iter().map(Option::is_some).collect()
    }

    #[test]
    fn one_place_stands_for_one_directory() {
        assert_eq!(found(&["/no/local/pillar", "/no/default/pillar"], &[]), [false, true]);
        assert_eq!(found(&["/no/local/pillar", "/no/default/pillar"], &[2, 1]), [true, false]);
        assert_eq!(found(&["/no/pillar", "/no/extra/pillar"], &[]), [true, false]);
        assert_eq!(found(&["/no/pillar", "/no/pillar/"], &[]), [true, true]);
        assert_eq!(found(&["pillar", "/no/pillar"], &[0, 9]), [true, false]);
    }

    #[test]
    fn a_private_directory_is_not_guessed_at() {
        assert_eq!(found(&["/no/private/pillar"], &[9]), [false]);
        assert_eq!(
            found(&["/no/public/pillar", "/no/site-secrets/pillar"], &[1, 9]),
            [true, false]
        );
    }
}
