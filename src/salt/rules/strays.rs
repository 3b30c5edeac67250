//! Files in a pillar root that Salt never reads.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use indexmap::IndexSet;

use super::naming::{self, Lists};
use super::{SaltChecks, is_sls};
use crate::fleet::check::text::{files_below, link_targets};
use crate::fleet::check::{Audit, Finding, Needs, Rule, Severity, is_meant_to_be_skipped};
use crate::format::glob::{Glob, has_wildcards};
use crate::salt::tree::Environment;
use crate::salt::{detect, near_miss};
use crate::value::{Text, Value};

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

/// A set of names and globs. Most are plain names, which need no matching.
#[derive(Default)]
struct Names {
    exact: HashSet<String>,
    globs: Vec<Glob>,
}

impl Names {
    fn add(&mut self, name: String) {
        if has_wildcards(&name) && !self.exact.contains(&name) {
            self.globs.push(Glob::new(&name));
        }
        self.exact.insert(name);
    }

    fn has(&self, name: &str) -> bool {
        self.exact.contains(name) || self.globs.iter().any(|glob| glob.matches(name))
    }
}

/// A file of some pillar root, which may name others.
struct PillarText {
    /// Its path in the root with dots: `users.init`.
    dotted: String,
    is_top: bool,
    text: Text,
}

impl SaltChecks<'_> {
    pub(super) fn stray_files(&self, audit: &mut Audit) {
        if audit.has_broken_files
            || self.fleet.made_up.gap.is_some()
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
        let texts = self.pillar_texts();
        let named = self.named_sls(&texts);
        let mut imported = Names::default();
        for path in texts.iter().flat_map(|file| naming::imported(&file.text)) {
            imported.add(path);
        }
        // An import may name any end of the path.
        let is_imported = |path: &Path| {
            (0..path.iter().count()).any(|skipped| {
                imported.has(&PathBuf::from_iter(path.iter().skip(skipped)).to_string_lossy())
            })
        };
        let found = candidates.into_iter().filter(|path| !is_imported(path));
        let found: Vec<_> =
            found.filter_map(|path| Some((path, self.stray(path, &named)?))).collect();
        // A file that a link leads to may be read under the name of that link.
        let targets =
            link_targets(self.files, self.in_roots().iter().filter(|_| !found.is_empty()));
        let unlinked = found
            .into_iter()
            .filter(|(path, _)| !path.ancestors().any(|above| targets.contains(above)));
        audit.extend(unlinked.map(|(_, finding)| finding));
    }

    /// The finding for a file that no minion gets and no template imports, if it is one.
    fn stray(&self, path: &Path, named: &Names) -> Option<Finding> {
        let at = self.files.source(path).whole();
        let inside =
            self.fleet.roots.iter().filter_map(|root| path.strip_prefix(&root.directory).ok());
        let spelled: Vec<String> = inside.map(dotted).collect();
        let names = || spelled.iter().map(|name| name.strip_suffix(".init").unwrap_or(name));
        let name = names().min_by_key(|name| name.len())?;
        let is_meant_as_top = |environment: &Environment| {
            environment.near_miss(self.fleet.master.settings.top_name()) == Some(at.source)
                && (environment.top_file(&self.fleet.master).is_err() || is_sls_in_any_case(path))
        };
        if self.fleet.tree.environments().any(is_meant_as_top) {
            let problem = "Salt never reads this file as a top file";
            return Some(
                SKIPPED_FILE
                    .finding(at, "", problem)
                    .with_fix(format!("name it {}", self.fleet.master.settings.top_name())),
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
        // The name `web.init` does reach the file that `web.sls` hides.
        let is_named_in_full = spelled.iter().any(|name| named.exact.contains(name));
        if let Some(twin) = twin
            && self.in_roots().contains(&twin)
            && !is_named_in_full
        {
            let problem =
                format!("Salt reads {} for the SLS {name}, and never this file", twin.display());
            let finding =
                SKIPPED_FILE.finding(at, "", problem).against(self.files.source(twin).whole());
            return Some(finding.with_fix("move its data there"));
        }
        let is_named =
            names().chain(spelled.iter().map(String::as_str)).any(|name| named.has(name));
        // Without a top file, nothing says how these files are used.
        let is_sample = name.ends_with(".sample") || name.ends_with(".example");
        if is_named || is_sample || !self.in_roots().iter().any(|path| self.is_top(path)) {
            return None;
        }
        let problem = format!("no top file, include or import names {name}");
        let finding = UNREACHABLE_FILE.finding(at, "", problem);
        Some(finding.with_fix("name it in the top file, or remove it"))
    }

    /// The files of all the project's pillar roots, also of those that are not open.
    fn pillar_texts(&self) -> Vec<PillarText> {
        let own = self.fleet.roots.iter().map(|root| root.directory.clone());
        let roots: IndexSet<_> =
            own.chain(detect::pillar_roots(self.files).into_iter().flatten()).collect();
        let mut texts = Vec::new();
        for root in &roots {
            for path in files_below(self.files, root) {
                let Ok(text) = self.files.read_text(&path) else { continue };
                let dotted = dotted(path.strip_prefix(root).unwrap_or(&path));
                texts.push(PillarText { dotted, is_top: self.is_top(&path), text });
            }
        }
        texts
    }

    /// The SLS names that the top files and the includes give, in any branch of their Jinja.
    fn named_sls(&self, texts: &[PillarText]) -> Names {
        let tops = texts.iter().filter(|file| file.is_top);
        let included_tops: HashSet<_> =
            tops.flat_map(|file| naming::listed(&file.text, Lists::Include)).collect();
        let mut named = Names::default();
        for PillarText { dotted, is_top, text } in texts {
            let is_top =
                *is_top || included_tops.contains(dotted.strip_suffix(".init").unwrap_or(dotted));
            for name in naming::listed(text, if is_top { Lists::All } else { Lists::Include }) {
                let name = name.replace('/', ".");
                if name.starts_with('.')
                    && let Some((home, _)) = dotted.rsplit_once('.')
                {
                    named.add(format!("{home}{name}"));
                }
                named.add(name.trim_start_matches('.').to_owned());
            }
        }
        for (name, _) in self.fleet.common_targets().iter().flat_map(|(_, entry)| &entry.names) {
            named.add(name.to_string());
        }
        named
    }

    fn is_top(&self, path: &Path) -> bool {
        let configured = self
            .fleet
            .master
            .settings
            .state_top
            .as_ref()
            .map(|name| name.trim_start_matches("salt://"));
        path.ends_with("top.sls") || configured.is_some_and(|name| path.ends_with(name))
    }

    /// The directories that external pillars read, and those that hold the states.
    fn other_directories(&self) -> Vec<PathBuf> {
        fn words(value: &Value) -> Vec<&str> {
            value
                .as_str()
                .into_iter()
                .flat_map(str::split_whitespace)
                .chain(value.children().flat_map(words))
                .collect()
        }
        let settings = &self.fleet.master.settings;
        let options = settings.ext_pillar.iter().chain(&settings.file_roots);
        let paths = options
            .flat_map(words)
            .filter_map(|word| self.files.locate(word.split(['*', '{', '%']).next()?));
        let paths = paths
            .map(|found| found.path)
            .filter(|path| !path.as_os_str().is_empty() && self.files.exists(path));
        // The configuration of a stack or a tower names files beside it.
        let is_tower = |path: &Path| path.ends_with("tower.sls");
        let paths = paths.chain(self.in_roots().iter().filter(|path| is_tower(path)).cloned());
        let home = |path: PathBuf| {
            let is_configuration = is_tower(&path) || path.extension() == Some("cfg".as_ref());
            if is_configuration {
                path.parent().map(Path::to_owned).unwrap_or_default()
            } else {
                path
            }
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
