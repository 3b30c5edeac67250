//! Where a project's state trees and pillars use and define the pillar's keys.

mod documents;
mod expressions;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::fleet::SaltFleet;
use crate::diagnostic::Result;
use crate::fleet::check::is_meant_to_be_skipped;
use crate::fleet::check::text::{code_lines, files_below, may_be_code};
use crate::fleet::references::{Collector, FileReferences, NamedFile, Reached, References, holds};
use crate::fleet::{Cx, NodeId};
use crate::project::Snapshot;
use crate::value::{KeyPath, OrderedSet};

/// Keys that the minion or a module reads by itself.
pub const OWN_KEYS: [&str; 5] = ["mine_functions", "schedule", "beacons", "engines", "proxy"];

impl References for SaltFleet {
    fn snapshot(&self) -> &Snapshot {
        &self.master.files
    }

    fn files(&self) -> Vec<PathBuf> {
        let files = self.snapshot();
        let mut paths = OrderedSet::default();
        for root in self.roots.iter().chain(&self.state_roots().roots) {
            paths.extend(files_below(files, &root.directory));
        }
        // Orchestration, reactors and external pillars may lie anywhere.
        let has_external = !self.ext_pillars.names().is_empty();
        let is_of_salt = |path: &&PathBuf| {
            matches!(extension(path), "sls" | "jinja")
                || (has_external && matches!(extension(path), "cfg" | "yml" | "yaml"))
        };
        paths.extend(files.survey().files.iter().filter(is_of_salt).cloned());
        paths.extend(self.master.file.clone());
        let is_grains =
            |path: &Path| self.minions.directory.as_ref().is_some_and(|it| path.starts_with(it));
        paths.into_iter().filter(|path| may_be_code(path) && !is_grains(path)).collect()
    }

    fn of_file(&self, path: &Path) -> Arc<FileReferences> {
        let files = self.snapshot();
        let read = |format, read: fn(&mut Collector)| Collector::cached(files, path, format, read);
        match extension(path) {
            _ if self.master.file.as_deref() == Some(path) => {
                read("references of a master", documents::master)
            }
            "sls" if path.ends_with("top.sls") => read("references of a top file", |out| {
                rendered(out, documents::top);
            }),
            "sls" if self.is_in_pillar(path) => {
                read("references of a pillar", |out| rendered(out, documents::pillar))
            }
            "sls" => self.references_of_states(path),
            "py" if path.iter().any(|name| name.as_encoded_bytes().starts_with(b"_")) => {
                read("references of Python", program)
            }
            "jinja" | "j2" if !self.is_only_copied(path) => {
                read("references of Jinja", |out| rendered(out, documents::states))
            }
            _ => {
                // Any other file may have braces that mean something else.
                let found = read("references of a file", |out| {
                    rendered(out, documents::strings);
                    out.found.faults.clear();
                });
                let is_unread = !found.references.is_empty() && self.is_only_copied(path);
                if is_unread { Arc::default() } else { found }
            }
        }
    }

    fn may_name(&self, bytes: &[u8], key: &str) -> bool {
        [key, "pillar", "config", "I@", "J@"].iter().any(|word| holds(bytes, word))
    }

    fn reached(&self, node: NodeId, cx: &mut Cx) -> Result<Reached> {
        let mut reached = match self.reached_states(node, cx) {
            Ok(reached) => reached,
            Err(cause) => return Ok(Reached::everything(cause, cx)),
        };
        let (_, trace) = cx.traced(|cx| self.pillar(node, cx).map(drop));
        reached.files.extend(trace.layers().filter(|it| it.data().is_some()).map(|it| it.source));
        // Every minion is tested against each target.
        let roots = self.roots.iter().chain(&self.state_roots().roots);
        let tops = roots.map(|root| root.directory.join("top.sls")).chain(self.master.file.clone());
        reached.files.extend(tops.map(|path| self.snapshot().source(path)));
        Ok(reached)
    }

    fn why_reserved(&self, name: &str) -> Option<&'static str> {
        (name == "include" || OWN_KEYS.contains(&name)).then_some("is a key that Salt itself reads")
    }

    fn path_of(&self, typed: &str) -> KeyPath {
        if typed.contains(':') && !typed.contains('"') {
            typed.split(':').collect()
        } else {
            KeyPath::parse(typed)
        }
    }
}

impl SaltFleet {
    /// Whether the nearest root above the path is a pillar's.
    fn is_in_pillar(&self, path: &Path) -> bool {
        let nearest = |roots: &[super::master::PillarRoot]| {
            let above = roots.iter().filter(|root| path.starts_with(&root.directory));
            above.map(|root| root.directory.iter().count()).max()
        };
        let of_pillar = nearest(&self.roots);
        of_pillar.is_some() && of_pillar >= nearest(&self.state_roots().roots)
    }

    fn references_of_states(&self, path: &Path) -> Arc<FileReferences> {
        Collector::cached(self.snapshot(), path, "references of states", |out| {
            rendered(out, documents::states);
        })
    }

    /// Whether nothing renders the file, and it is a note or the source of a plain copy.
    fn is_only_copied(&self, path: &Path) -> bool {
        // Other threads may be waiting for the result, so this does not use the pool.
        let all = self.named_files.get_or_init(|| {
            let mut paths = References::files(self);
            paths.retain(|path| extension(path) == "sls");
            let of_each = paths.iter().map(|path| self.of_file(path));
            of_each
                .flat_map(|found| found.named_files.clone())
                .filter(NamedFile::is_specific)
                .collect()
        });
        let text = path.to_string_lossy();
        let naming: Vec<_> = all.iter().filter(|file| file.start_in(&text).is_some()).collect();
        let is_note =
            path.file_name().is_some_and(|it| is_meant_to_be_skipped(&it.to_string_lossy()));
        naming.iter().all(|file| file.layout.is_none())
            && (is_note || naming.iter().any(|file| !file.name.contains(crate::source::HOLE)))
    }
}

fn extension(path: &Path) -> &str {
    path.extension().and_then(|extension| extension.to_str()).unwrap_or_default()
}

/// Reads a file's Jinja, and then has `read` look at its YAML.
fn rendered(out: &mut Collector, read: documents::Read) {
    let renderers =
        out.text.lines().next().filter(|line| line.starts_with("#!") && !line.contains('/'));
    if renderers.is_some_and(|line| ["py", "mako"].iter().any(|name| line.contains(name))) {
        return program(out);
    }
    if renderers.is_none_or(|line| line.contains("jinja")) {
        expressions::template(out);
    }
    documents::each(out, read);
}

/// Code in another language is not parsed. Each word near the pillar may be a key.
fn program(out: &mut Collector) {
    let text = out.text;
    for line in code_lines(text).filter(|line| line.contains("pillar") || line.contains("config."))
    {
        out.guess_at(line, line.as_ptr().addr() - text.as_ptr().addr());
    }
}
