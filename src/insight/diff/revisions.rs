//! The two sides that `REV [REV2]` names, each opened wholly from its own files.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Question, before_the_change};
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::Cx;
use crate::insight::leaves::KeyFilter;
use crate::open::{Opened, PROJECT_FILE, Project};
use crate::parallel;
use crate::project::Kind;
use crate::project::git::{Repository, Revision};

/// Finding the changed files must cost less than comparing every node would.
const NAMES_PER_NODE: usize = 8;
const NAMES_IN_ANY_CASE: usize = 500;

pub struct Revisions {
    pub old: Opened,
    pub new: Opened,
    changed: Option<Vec<PathBuf>>,
    stores: Vec<Arc<Revision>>,
}

impl Revisions {
    /// `first` is `A`, `A..B`, `A...B` or `A...`. Without a second revision the new side is the
    /// working tree.
    pub fn open(project: &Project, first: &str, second: Option<&str>, cx: &mut Cx) -> Result<Self> {
        let root = project.files.root();
        let repository = Arc::new(Repository::around(root)?);
        let store = |commit: String| Arc::new(Revision::new(repository.clone(), commit, root));
        let (old, new) = commits(&repository, first, second)?;
        let (old_store, new_store) = (store(old), new.map(store));
        let new_project = new_store.clone().map_or_else(|| project.clone(), |store| project.in_store(store));
        let old_project = new_project.in_store(old_store.clone());
        let stores: Vec<_> = new_store.iter().chain([&old_store]).cloned().collect();

        let mut old_cx = Cx::default();
        let (new, old) = parallel::join(|| new_project.open(cx), || old_project.open(&mut old_cx));
        stores.iter().try_for_each(|store| store.check())?;
        let (new, old) = (new?, old.map_err(before_the_change)?);
        cx.gaps.extend(old_cx.gaps);
        if project.files.is_file(PROJECT_FILE) && !old_project.files.is_file(PROJECT_FILE) {
            let warning = Diagnostic::new(format!("the old side has no {PROJECT_FILE}, and is read without it"));
            cx.warn(warning.with_help("options on the command line hold for both sides"));
        }

        let most_names = NAMES_IN_ANY_CASE + NAMES_PER_NODE * new.fleet.nodes().len();
        let is_directory = |path: &Path| {
            [&old_project, &new_project].iter().any(|side| side.files.store().kind(path) == Kind::Directory)
        };
        // A fleet is asked about files, under the names by which it reads them.
        let is_beyond_reach = |path: &PathBuf| {
            path == Path::new(PROJECT_FILE) || (is_directory(path) && !path.to_string_lossy().starts_with('.'))
        };
        // The explorer would follow each file that its snapshot has.
        let keeper = Some(&old_project.files).filter(|_| !project.chosen.is_explored);
        let changed = (!old.options.has("overlay") && !new.options.has("overlay"))
            .then(|| old_store.changes_to(new_store.as_deref(), keeper, most_names))
            .flatten()
            .filter(|changed| !changed.iter().any(is_beyond_reach));
        Ok(Self { old, new, changed, stores })
    }

    /// Runs `answer` on the question, and refuses its result if git failed on the way.
    pub fn ask<T>(
        &self,
        limit: Option<&str>,
        keys: &KeyFilter,
        answer: impl FnOnce(Question) -> Result<T>,
    ) -> Result<T> {
        let (old, new) = (&*self.old.fleet, &*self.new.fleet);
        let answer = answer(Question { old, new, changed: self.changed.as_deref(), limit, keys, memories: None });
        self.stores.iter().try_for_each(|store| store.check())?;
        answer
    }
}

/// The ids of the old commit and, unless it is the working tree, of the new.
fn commits(repository: &Repository, first: &str, second: Option<&str>) -> Result<(String, Option<String>)> {
    fn or_head(name: &str) -> &str {
        if name.is_empty() { "HEAD" } else { name }
    }
    let (old, new) = match (first.split_once("..."), first.split_once("..")) {
        (_, Some(_)) if second.is_some() => {
            return Err(Diagnostic::new(format!("{first} names both revisions already")));
        }
        (Some((base, tip)), _) => {
            (repository.merge_base(or_head(base), or_head(tip))?, Some(tip).filter(|tip| !tip.is_empty()))
        }
        (None, Some((old, new))) => (repository.commit(or_head(old))?, Some(or_head(new))),
        (None, None) => (repository.commit(first)?, second),
    };
    Ok((old, new.map(|name| repository.commit(name)).transpose()?))
}
