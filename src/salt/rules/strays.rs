//! Files in a pillar root that Salt never reads.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use indexmap::IndexSet;

use super::naming::{self, Part};
use super::{SaltChecks, is_sls};
use crate::fleet::check::text::{files_below, link_targets};
use crate::fleet::check::{Audit, Finding, Needs, Rule, Severity, is_meant_to_be_skipped};
use crate::format::glob::{Glob, has_wildcards};
use crate::salt::tree::Environment;
use crate::salt::{detect, near_miss};
use crate::value::Value;

pub static SKIPPED_FILE: Rule = Rule {
    id: "skipped-file",
    severity: Severity::Error,
    needs: Needs::AnyNodes,
    text: "\
A file that belongs to an SLS, and that Salt never reads.

Salt takes `web.sls` and then does not look for `web/init.sls`. It reads no other extension.

    pillar/web.sls
    pillar/web/init.sls     # never read
    pillar/db.yaml          # nor is this, though the top file names db

Move its data into the file that is read, or rename it. A file that Jinja imports is left alone.",
};

pub static UNREACHABLE_FILE: Rule = Rule {
    id: "unreachable-file",
    severity: Severity::Warning,
    needs: Needs::AnyNodes,
    text: "\
An SLS file that no top file, `include` or Jinja import names.

Its values look as if they were in force, and no minion ever gets them.

    pillar/old/mysql.sls     # nothing names old.mysql

Name it in the top file, or remove it. Every branch of a template counts, and so do the top files of the project's other
pillar roots. Left alone are a name that Jinja could compute, `top.sls`, and the directory of an external pillar.",
};

/// Names, most of which need no matching.
#[derive(Default)]
struct Names {
    exact: HashSet<String>,
    globs: Vec<Glob>,
}

impl Names {
    fn add(&mut self, name: String) {
        let glob = has_wildcards(&name).then(|| Glob::new(&name));
        self.globs.extend(glob.filter(|_| !self.exact.contains(&name)));
        self.exact.insert(name);
    }

    fn has(&self, name: &str) -> bool {
        self.exact.contains(name) || self.globs.iter().any(|glob| glob.matches(name))
    }
}

impl SaltChecks<'_> {
    pub(super) fn stray_files(&self, audit: &mut Audit) {
        if audit.has_broken_files
            || (!audit.wants(&SKIPPED_FILE) && !audit.wants(&UNREACHABLE_FILE))
        {
            return;
        }
        let others = self.other_directories();
        let is_candidate = |path: &&PathBuf| {
            self.applied.get(&self.files.source(path)).is_none()
                && near_miss::has_extension_like(path, "sls")
                && !path.iter().any(|name| is_meant_to_be_skipped(&name.to_string_lossy()))
                && !others.iter().any(|other| path.starts_with(other))
                && !self.is_top(path)
                && self.files.is_file(path)
        };
        let candidates: Vec<_> = self.in_roots().iter().filter(is_candidate).collect();
        if candidates.is_empty() {
            return;
        }
        let (named, imported) = self.named();
        let is_imported = |path: &Path| {
            (0..path.iter().count()).any(|skipped| {
                imported.has(&PathBuf::from_iter(path.iter().skip(skipped)).to_string_lossy())
            })
        };
        let found = candidates.into_iter().filter(|path| !is_imported(path));
        let found: Vec<_> =
            found.filter_map(|path| Some((path, self.stray(path, &named)?))).collect();
        let targets =
            link_targets(self.files, self.in_roots().iter().filter(|_| !found.is_empty()));
        let unlinked = found
            .into_iter()
            .filter(|(path, _)| !path.ancestors().any(|above| targets.contains(above)));
        audit.extend(unlinked.map(|(_, finding)| finding));
    }

    fn stray(&self, path: &Path, named: &Names) -> Option<Finding> {
        let at = self.files.source(path).whole();
        let inside =
            self.fleet.roots.iter().filter_map(|root| path.strip_prefix(&root.directory).ok());
        let spelled: Vec<String> = inside.map(dotted).collect();
        let names = || spelled.iter().map(|name| name.strip_suffix(".init").unwrap_or(name));
        let name = names().min_by_key(|name| name.len())?;
        let is_meant_as_top = |environment: &Environment| {
            environment.near_miss(self.fleet.master.top_name()) == Some(at.source)
                && (environment.top_file(&self.fleet.master).is_err() || is_sls_in_any_case(path))
        };
        if self.fleet.tree.environments().any(is_meant_as_top) {
            let problem = "Salt never reads this file as a top file";
            return Some(
                SKIPPED_FILE
                    .finding(at, "", problem)
                    .with_fix(format!("name it {}", self.fleet.master.top_name())),
            );
        }
        if !is_sls(path) {
            let problem = format!("Salt never reads this file for the SLS {name}");
            let finding = SKIPPED_FILE.finding(at, "", problem).with_fix("only .sls will do");
            // A glob that fits a YAML file may be meant for the SLS files beside it.
            let is_named = |name: &str| {
                if is_sls_in_any_case(path) { named.has(name) } else { named.exact.contains(name) }
            };
            return names().any(is_named).then_some(finding);
        }
        let twin = path
            .parent()
            .filter(|_| path.ends_with("init.sls"))
            .map(|home| home.with_added_extension("sls"));
        match twin.filter(|twin| {
            self.in_roots().contains(twin) && !spelled.iter().any(|it| named.exact.contains(it))
        }) {
            Some(twin) => {
                let problem = format!(
                    "Salt reads {} for the SLS {name}, and never this file",
                    twin.display()
                );
                let finding =
                    SKIPPED_FILE.finding(at, "", problem).against(self.files.source(twin).whole());
                Some(finding.with_fix("move its data there"))
            }
            None if names()
                .chain(spelled.iter().map(String::as_str))
                .any(|name| named.has(name)) =>
            {
                None
            }
            // Without a top file, nothing says how these files are used.
            None if !self.in_roots().iter().any(|path| self.is_top(path)) => None,
            None => {
                let problem = format!("no top file, include or import names {name}");
                Some(
                    UNREACHABLE_FILE
                        .finding(at, "", problem)
                        .with_fix("name it in the top file, or remove it"),
                )
            }
        }
    }

    /// The SLS names and the ends of paths that the pillar's files name, in any of the project's roots.
    fn named(&self) -> (Names, Names) {
        let own = self.fleet.roots.iter().map(|root| root.directory.clone());
        let roots: IndexSet<_> =
            own.chain(detect::pillar_roots(self.files).into_iter().flatten()).collect();
        let (mut named, mut imported, mut texts) = (Names::default(), Names::default(), Vec::new());
        for root in &roots {
            for path in files_below(self.files, root) {
                let Ok(text) = self.files.read_text(&path) else { continue };
                naming::imported(&text).into_iter().for_each(|path| imported.add(path));
                texts.push((
                    dotted(path.strip_prefix(root).unwrap_or(&path)),
                    self.is_top(&path),
                    text,
                ));
            }
        }
        let tops = texts.iter().filter(|(_, is_top, _)| *is_top);
        let included_tops: HashSet<_> =
            tops.flat_map(|(.., text)| naming::listed(text, Part::Include)).collect();
        for (own, is_top, text) in &texts {
            let is_top =
                *is_top || included_tops.contains(own.strip_suffix(".init").unwrap_or(own));
            for name in naming::listed(text, if is_top { Part::Whole } else { Part::Include }) {
                let name = name.replace('/', ".");
                if let Some((home, _)) = own.rsplit_once('.').filter(|_| name.starts_with('.')) {
                    named.add(format!("{home}{name}"));
                }
                named.add(name.trim_start_matches('.').to_owned());
            }
        }
        let parsed = self.fleet.common_targets().iter().flat_map(|(_, entry)| &entry.names);
        parsed.for_each(|(name, _)| named.add(name.to_string()));
        (named, imported)
    }

    fn is_top(&self, path: &Path) -> bool {
        let configured =
            self.fleet.master.text("state_top").map(|name| name.trim_start_matches("salt://"));
        path.ends_with("top.sls") || configured.is_some_and(|name| path.ends_with(name))
    }

    /// What external pillars read, and where the states are.
    fn other_directories(&self) -> Vec<PathBuf> {
        fn words(value: &Value) -> Vec<&str> {
            value
                .as_str()
                .into_iter()
                .flat_map(str::split_whitespace)
                .chain(value.children().flat_map(words))
                .collect()
        }
        let options = ["ext_pillar", "file_roots"]
            .into_iter()
            .filter_map(|name| self.fleet.master.option(name));
        let paths = options
            .flat_map(words)
            .filter_map(|word| self.files.locate(word.split(['*', '{', '%']).next()?));
        let paths = paths
            .map(|found| found.path)
            .filter(|path| !path.as_os_str().is_empty() && self.files.exists(path));
        // The configuration of a stack or a tower names files beside it.
        let is_tower = |path: &Path| path.ends_with("tower.sls");
        let paths = paths.chain(self.in_roots().iter().filter(|path| is_tower(path)).cloned());
        let home = |path: PathBuf| match is_tower(&path)
            || path.extension().is_some_and(|ending| ending == "cfg")
        {
            true => path.parent().map(Path::to_owned).unwrap_or_default(),
            false => path,
        };
        let is_above_a_root = |path: &PathBuf| {
            self.fleet
                .roots
                .iter()
                .any(|it| it.directory.starts_with(path) && it.directory != *path)
        };
        paths.map(home).filter(|path| !is_above_a_root(path)).collect()
    }
}

fn is_sls_in_any_case(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("sls"))
}

/// `users/init.sls` is `users.init`.
fn dotted(inside: &Path) -> String {
    inside.with_extension("").to_string_lossy().replace('/', ".")
}
