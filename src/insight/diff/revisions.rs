//! The two sides that `REV [REV2]` names, each opened wholly from its own files.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use super::{Question, before_the_change};
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::Cx;
use crate::insight::leaves::KeyFilter;
use crate::insight::redaction::Redactor;
use crate::open::{Opened, PROJECT_FILE, Project, Version, Versions};
use crate::parallel;
use crate::project::git::Repository;
use crate::project::{Audience, Kind};
use crate::value::Text;

/// Finding the changed files must cost less than comparing every node would, so it looks at no more
/// than so many names for each node that is compared, and `NAMES_IN_ANY_CASE` more. Where the nodes'
/// steps would be compared too, it always costs less.
const NAMES_PER_NODE: usize = 8;
const NAMES_IN_ANY_CASE: usize = 500;

/// Two versions of a project, opened for comparing.
pub struct Revisions {
    pub old: Opened,
    pub new: Opened,
    /// See `Question::changed`.
    changed: OnceLock<Option<Vec<PathBuf>>>,
    /// The new side comes first, so that the old one takes over the files that it has parsed.
    versions: Versions,
}

impl Revisions {
    /// `first` is `A`, `A..B`, `A...B` or `A...`. Without a second revision the new side is the
    /// working tree.
    pub fn open(
        project: &Project,
        first: &str,
        second: Option<&str>,
        audience: Audience,
        cx: &mut Cx,
    ) -> Result<Self> {
        let repository = Arc::new(Repository::around(project.files.root())?);
        let (old_commit, new_commit) = commits(&repository, first, second)?;
        let wanted = [
            new_commit.clone().map_or(Version::WorkingTree, Version::Commit),
            Version::Commit(old_commit.clone()),
        ];
        let (versions, moved) = parallel::join(
            || project.versions(Some(repository.clone()), &wanted, audience),
            || repository.absent_submodules_moved(&old_commit, new_commit.as_deref()),
        );
        let versions = versions?;
        for submodule in moved?.iter().filter(|place| place.starts_with(project.files.root())) {
            let source = project.files.source(submodule);
            let gap =
                Diagnostic::at(source.whole(), "this submodule moved, and is not checked out");
            cx.gap(gap.with_help("`git submodule update --init` fetches it").lacking(source));
        }

        let new_project = &versions.sides[0].project;
        let old_project = &versions.sides[1].project;
        let mut old_cx = Cx::default();
        let (new, old) = parallel::join(|| new_project.open(cx), || old_project.open(&mut old_cx));
        versions.check()?;
        cx.gaps.extend(versions.left_out());
        let new = new?;
        let old = old.map_err(before_the_change)?;
        cx.gaps.extend(old_cx.gaps);
        if project.files.is_file(PROJECT_FILE) && !old_project.files.is_file(PROJECT_FILE) {
            let warning = Diagnostic::new(format!(
                "the old side has no {PROJECT_FILE}, and is read without it"
            ));
            cx.warn(warning.with_help("options on the command line hold for both sides"));
        }

        if project.chosen.is_explored {
            repository.follow_head(&project.files);
        }

        Ok(Self { old, new, changed: OnceLock::new(), versions })
    }

    /// The files in which the sides differ, if that is quick to find and tells which nodes they
    /// reach.
    fn changed_files(&self, limit: Option<&str>) -> Option<Vec<PathBuf>> {
        // An overlay gives a file a second name.
        if [&self.old, &self.new].iter().any(|side| !side.common.mounts.overlays.is_empty()) {
            return None;
        }
        let new = &self.versions.sides[0];
        let old = &self.versions.sides[1];
        // The explorer watches each file that its snapshot has, so there the files are not kept.
        let keeper = Some(&old.project.files).filter(|_| !old.project.chosen.is_explored);
        let fleet = &self.new.fleet;
        let most_names = if fleet.steps().is_some_and(|it| it.lists_steps() && it.has_code()) {
            usize::MAX
        } else {
            let limited = limit.and_then(|pattern| fleet.limit(pattern, &mut Cx::default()).ok());
            let count = limited.map_or(fleet.nodes().len(), |selection| selection.nodes.len());
            NAMES_IN_ANY_CASE + NAMES_PER_NODE * count
        };
        let changed =
            old.revision.as_ref()?.changes_to(new.revision.as_deref(), keeper, most_names)?;

        // `Fleet::reach` can tell only what a file does, and knows nothing of the settings.
        let is_directory = |path: &Path| {
            [old, new].iter().any(|side| {
                let files = &side.project.files;
                files.leaves_out(path) || files.store().kind(path) == Kind::Directory
            })
        };
        let is_beyond_reach = |path: &PathBuf| {
            path == Path::new(PROJECT_FILE)
                || (is_directory(path) && !path.to_string_lossy().starts_with('.'))
        };
        (!changed.iter().any(is_beyond_reach)).then_some(changed)
    }

    /// The plain-text credentials that these nodes have, on either side.
    pub fn credentials_of<'a>(&self, nodes: impl IntoIterator<Item = &'a Text>) -> Redactor {
        let mut redactor = Redactor::default();
        for name in nodes {
            redactor.learn_from_node(&*self.old.fleet, name);
            redactor.learn_from_node(&*self.new.fleet, name);
        }
        redactor
    }

    /// The question for a closer look at what `ask` has answered.
    pub fn question<'a>(&'a self, limit: Option<&'a str>, keys: &'a KeyFilter) -> Question<'a> {
        Question {
            old: &*self.old.fleet,
            new: &*self.new.fleet,
            changed: self.changed.get_or_init(|| self.changed_files(limit)).as_deref(),
            limit,
            keys,
            caches: None,
        }
    }

    /// Runs `answer` on the question, and refuses its result if git failed on the way.
    pub fn ask<T>(
        &self,
        limit: Option<&str>,
        keys: &KeyFilter,
        cx: &mut Cx,
        answer: impl FnOnce(Question, &mut Cx) -> Result<T>,
    ) -> Result<T> {
        let answer = answer(self.question(limit, keys), cx);
        self.versions.check()?;
        cx.gaps.extend(self.versions.left_out());
        answer
    }
}

/// The ids of the old commit and, unless it is the working tree, of the new.
fn commits(
    repository: &Repository,
    first: &str,
    second: Option<&str>,
) -> Result<(String, Option<String>)> {
    fn or_head(name: &str) -> &str {
        if name.is_empty() { "HEAD" } else { name }
    }
    if second.is_some() && first.contains("..") {
        return Err(Diagnostic::new(format!("{first} names both revisions already")));
    }
    let (old, new) = if let Some((base, tip)) = first.split_once("...") {
        let old = repository.merge_base(or_head(base), or_head(tip))?;
        (old, (!tip.is_empty()).then_some(tip))
    } else if let Some((old, new)) = first.split_once("..") {
        (repository.commit(or_head(old))?, Some(or_head(new)))
    } else {
        (repository.commit(first)?, second)
    };
    Ok((old, new.map(|name| repository.commit(name)).transpose()?))
}
