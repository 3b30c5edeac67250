//! Which files came with the repository, which are the user's own, and which are left out.

use std::path::Path;

use super::confined::LeftOut;
use super::git::{Checkout, IgnoreRules};
use super::{Audience, Confinement, Snapshot};
use crate::diagnostic::Result;

impl Snapshot {
    /// Whether git ignores the path, which need not exist. A project that is ignored as a whole
    /// has no ignored files.
    pub fn is_ignored(&self, path: &Path) -> bool {
        let place = self.absolute(path);
        let rules = self.inner.ignore_rules.get_or_init(|| IgnoreRules::around(self.root()));
        let is_matched =
            rules.first_match(&place).is_some_and(|from| !self.root().starts_with(from));
        is_matched && !self.is_tracked(&place)
    }

    /// Whether the file is the user's own, so that no change to the repository can have written it.
    pub fn is_users_own(&self, path: &Path) -> bool {
        let place = self.absolute(path);
        if place.starts_with(self.root()) {
            self.is_ignored(path)
        } else {
            !self.is_tracked(&place)
        }
    }

    fn is_tracked(&self, place: &Path) -> bool {
        let checkout =
            self.inner.checkout.get_or_init(|| Checkout::around(self.root()).ok().flatten());
        checkout.as_ref().is_some_and(|checkout| checkout.tracks(place))
    }

    /// The snapshot to read one of the tools' own settings files from. One that git ignores is the
    /// user's, like a password, so it is not left out.
    pub fn for_settings(&self, path: impl AsRef<Path>) -> &Snapshot {
        let is_ignored =
            |confinement: &Confinement| confinement.is_ignored(&self.spelled(path.as_ref()));
        if self.inner.store.confinement().is_some_and(is_ignored) {
            self.working_tree()
        } else {
            self
        }
    }

    /// Who gets to see the answer. Only the user may be shown what the environment holds.
    pub fn audience(&self) -> Audience {
        self.inner.store.confinement().map_or(Audience::User, Confinement::audience)
    }

    /// Whether nothing can be read at or below the path, because it must not be published.
    pub fn leaves_out(&self, path: &Path) -> bool {
        self.inner
            .store
            .confinement()
            .is_some_and(|confinement| confinement.leaves_out(&self.spelled(path)))
    }

    /// Fails if the path is left out. For what is not read through the snapshot: a database, a git
    /// remote.
    pub fn require_not_left_out(&self, path: &Path) -> Result<()> {
        let Some(confinement) = self.inner.store.confinement() else { return Ok(()) };
        confinement
            .require_readable(&self.spelled(path))
            .map_err(|why| LeftOut(why).of(self.source(path)))
    }
}
