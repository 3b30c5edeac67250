//! Which minions a change to some files can affect.
//!
//! The fleets before and after the change are both asked, so each answers only for the files that
//! it reads: one that is absent here is the other's concern.

use std::path::{Path, PathBuf};

use foldhash::HashSet;

use super::SaltFleet;
use crate::fleet::{NodeId, Reach};
use crate::parallel::{self, ParallelIterator};
use crate::salt::MinionView;
use crate::salt::compile::files_of;
use crate::value::Source;

impl SaltFleet {
    /// The minions that a change to these paths can affect, or `None` if it can be any of them.
    pub(super) fn reached_by(&self, changed: &[PathBuf]) -> Option<Vec<NodeId>> {
        if self.may_read_any_file() {
            return None;
        }
        let files = &self.master.files;
        let mut nodes = Vec::new();
        let mut edited = HashSet::default();
        for path in changed {
            let in_grains = self
                .minions
                .directory
                .as_ref()
                .is_some_and(|directory| directory.starts_with(path));
            let in_root = self.roots.iter().any(|root| overlap(&root.directory, path));
            let is_sls = || path.extension() == Some("sls".as_ref()) && !files.is_dir(path);
            if in_grains || self.is_configuration(path) || in_root && !is_sls() {
                return None;
            }
            if in_root {
                edited.insert(files.source(path));
            }
            nodes.extend(self.minions.of_file(path).and_then(|name| self.minions.nodes.id(name)));
        }
        if !edited.is_empty() {
            nodes.extend(self.readers(&edited)?);
        }
        Some(nodes)
    }

    /// The minions that get any of these SLS files. The result is `None` if they are too many to be
    /// worth finding, or if one of the files has another use too.
    fn readers(&self, files: &HashSet<Source>) -> Option<Vec<NodeId>> {
        let master = &self.master;
        let reads = |node: &NodeId| {
            let own = self.minions.get(*node).and_then(|minion| {
                let view =
                    MinionView { master, minion: &minion, pillar: master.pillar.data.base() };
                files_of(view, &self.tree, master.pillarenv.as_deref())
            });
            own.map_or(true, |own| own.iter().any(|file| files.contains(file)))
        };
        let has_other_use = || files.iter().any(|file| self.has_other_use(*file));
        let nodes: Vec<NodeId> = self.minions.nodes.ids().collect();
        let sample = nodes.iter().copied().step_by(nodes.len().div_ceil(Reach::SAMPLE).max(1));
        if Reach::is_too_wide(sample.filter(reads).count()) || has_other_use() {
            return None;
        }
        let readers = parallel::over(nodes).filter(reads).collect();
        // Rendering the other minions may have shown another use.
        (!has_other_use()).then_some(readers)
    }

    /// Whether this is an SLS file that is only given to minions, and brings in no other.
    pub(super) fn is_plain_sls(&self, path: &Path) -> bool {
        let files = &self.master.files;
        !self.may_read_any_file()
            && path.extension() == Some("sls".as_ref())
            && files
                .read_text(path)
                .is_ok_and(|text| !text.contains("include") && !text.contains("import"))
            && !self.has_other_use(files.source(path))
    }

    /// Whether a program or an external pillar takes part, which may read any file.
    fn may_read_any_file(&self) -> bool {
        self.master.outside.consent().exec || !self.ext_pillars.names().is_empty()
    }

    fn has_other_use(&self, file: Source) -> bool {
        self.tree.environments().any(|environment| environment.has_consulted(file))
    }

    /// Whether this is, or holds, a file that says how to read the others.
    fn is_configuration(&self, path: &Path) -> bool {
        let read =
            self.master.files_read.iter().chain(self.roster.iter().map(|roster| &roster.file));
        let managed = self.master.managed.iter().flat_map(|option| &option.origins);
        let read = read.chain(managed.map(|origin| &origin.source));
        let mut names =
            read.map(|file| file.name()).chain([".whowins.toml".into(), "Saltfile".into()]);
        names.any(|name| Path::new(name.as_str()).starts_with(path))
    }
}

fn overlap(a: &Path, b: &Path) -> bool {
    a.starts_with(b) || b.starts_with(a)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fleet::{Cx, Options};
    use crate::outside::Outside;
    use crate::project::Snapshot;
    use crate::salt::options::SaltOptions;

    #[test]
    fn an_edit_reaches_only_the_minions_that_get_the_file() {
        let directory = tempfile::tempdir().unwrap();
        for (name, text) in [
            ("top.sls", "base:\n  web1: [web]\n  db1: [db]\n"),
            ("web.sls", "include: [inner]\n"),
            ("inner.sls", "a: 1\n"),
            ("db.sls", "{% include 'pasted.sls' %}\n"),
            ("pasted.sls", "b: 1\n"),
            ("unused.sls", "c: 1\n"),
        ] {
            std::fs::create_dir_all(directory.path().join("pillar")).unwrap();
            std::fs::write(directory.path().join("pillar").join(name), text).unwrap();
        }
        let files = Snapshot::of_directory(directory.path());
        let options = Options::default();
        let options = SaltOptions::of(&options);
        let reached = |path: &str| {
            let fleet =
                SaltFleet::open(&files, &options, &Outside::default(), &mut Cx::default()).unwrap();
            let nodes = fleet.reached_by(&[path.into()])?;
            Some(
                nodes
                    .iter()
                    .map(|node| fleet.minions.nodes.name(*node).as_str())
                    .collect::<Vec<_>>()
                    .join(" "),
            )
        };
        assert_eq!(reached("pillar/inner.sls").as_deref(), Some("web1"));
        assert_eq!(reached("pillar/db.sls").as_deref(), Some("db1"));
        assert_eq!(reached("pillar/unused.sls").as_deref(), Some(""));
        assert_eq!(reached("states/web.sls").as_deref(), Some(""));
        for path in
            ["pillar/pasted.sls", "pillar/top.sls", "pillar/data.yaml", "pillar", ".whowins.toml"]
        {
            assert_eq!(reached(path), None, "{path}");
        }
    }
}
