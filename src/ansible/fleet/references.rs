//! Which of a project's files Ansible reads, and as what.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use super::AnsibleFleet;
use super::readings::could_read;
use crate::ansible::detect::is_inventory;
use crate::ansible::files::{extension, has_yaml_extension};
use crate::ansible::playbook::Play;
use crate::ansible::references;
use crate::ansible::variables::is_magic;
use crate::ansible::vault::is_encrypted;
use crate::diagnostic::Result;
use crate::fleet::check::is_meant_to_be_skipped;
use crate::fleet::check::text::{files_below, may_be_code};
use crate::fleet::references::{
    Collector, FileReferences, Kind, NamedFile, Reached, References, holds,
};
use crate::fleet::{Cx, NodeId};
use crate::jinja::Layout;
use crate::project::Snapshot;
use crate::source::outline::Node;
use crate::value::OrderedSet;

const FUNCTIONS: [&str; 6] = ["lookup", "query", "q", "omit", "vars", "item"];

/// What the project's tasks have Ansible read. It is found when a file's place does not tell.
#[derive(Default)]
pub struct NamedFiles {
    all: OnceLock<Vec<NamedFile>>,
    /// The templates that a task gives other delimiters.
    with_own_marks: OnceLock<Vec<NamedFile>>,
}

/// What the directories of a file say about it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Shelf {
    Variables,
    Templates,
    Files,
    Elsewhere,
}

impl References for AnsibleFleet {
    fn snapshot(&self) -> &Snapshot {
        self.model.project().files()
    }

    fn files(&self) -> Vec<PathBuf> {
        let files = self.snapshot();
        let surveyed = files.survey().files.iter();
        let is_read = |path: &&PathBuf| may_be_code(path) || shelf_of(path) == Shelf::Templates;
        let mut paths: OrderedSet<PathBuf> = surveyed.filter(is_read).cloned().collect();
        let is_unsurveyed = |path: &&PathBuf| {
            path.is_absolute() || path.iter().any(|name| name.as_encoded_bytes().starts_with(b"."))
        };
        let roles =
            self.model.project().config().roles_path.iter().map(|it| files.relative(&it.value));
        let beside_sources = self.model.sources().source_dirs().iter().flat_map(|directory| {
            ["group_vars", "host_vars"].map(|name| directory.path.join(name))
        });
        for directory in Vec::from_iter(roles.chain(beside_sources)).iter().filter(is_unsurveyed) {
            paths.extend(files_below(files, directory));
        }
        paths.extend(self.given_files().filter(|path| files.is_file(path)));
        paths.into_iter().collect()
    }

    fn is_cut_short(&self) -> bool {
        self.snapshot().survey().is_cut_short
    }

    fn of_file(&self, path: &Path) -> Arc<FileReferences> {
        let files = self.snapshot();
        let is_yaml = has_yaml_extension(path) || extension(path) == ".json";
        match shelf_of(path) {
            Shelf::Templates => self.template(path),
            Shelf::Elsewhere | Shelf::Variables if extension(path) == ".j2" => self.template(path),
            // The file of a host is named after it, and may so end in anything.
            Shelf::Variables if !is_a_note(path) => self.variables_file(path),
            Shelf::Elsewhere if is_yaml => {
                let code = self.code(path);
                let is_code = !code.references.is_empty() || !code.definitions.is_empty();
                if is_code || !is_mapping(files, path) { code } else { self.as_named(path, code) }
            }
            Shelf::Elsewhere if self.is_inventory(path) => {
                self.read(path, "references of an inventory", |out| {
                    let document = Node::parse(out.text.as_bytes());
                    if document.is_some_and(|it| references::is_yaml_inventory(&it)) {
                        references::code(out);
                    } else {
                        references::ini_inventory(out);
                    }
                })
            }
            _ => self.as_named(path, Arc::default()),
        }
    }

    fn may_name(&self, bytes: &[u8], key: &str) -> bool {
        holds(bytes, key) || is_encrypted(bytes) || references::may_compute_a_name(bytes)
    }

    fn reached(&self, node: NodeId, cx: &mut Cx) -> Result<Reached> {
        let mut reached = Reached::default();
        let runs = self.model.runs();
        let plays = runs.all().iter().flat_map(|run| run.playbook().plays());
        reached.skipped.extend(plays.map(Play::origin));
        for run in runs.of_host(node, cx)? {
            run.report_missing(cx)?;
            for task in run.tasks() {
                let site = task.site();
                reached.running.insert(task.view().play().origin());
                if could_read(&task) {
                    reached.running.insert(site.task.at);
                    // The files that import the task's own have entries that are no tasks.
                    let importers = site.context.sources.iter();
                    reached.files.extend(importers.filter(|it| **it != site.task.at.source));
                } else {
                    reached.skipped.insert(site.task.at);
                }
                reached.conditions.extend(task.evaluated_conditions().map(|it| it.origin));
            }
        }
        Ok(reached)
    }

    fn why_reserved(&self, name: &str) -> Option<&'static str> {
        let is_identifier = !name.starts_with(|first: char| first.is_ascii_digit())
            && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
        if is_magic(name) || name.starts_with("ansible_") || FUNCTIONS.contains(&name) {
            return Some("is one of Ansible's own names");
        }
        (!is_identifier).then_some("is no name of a variable")
    }
}

impl AnsibleFleet {
    /// The inventory sources, and the files of `-e`.
    fn given_files(&self) -> impl Iterator<Item = PathBuf> {
        let sources = self.model.sources().outcomes().iter().map(|source| source.path.clone());
        sources.chain(self.extra_files())
    }

    fn extra_files(&self) -> impl Iterator<Item = PathBuf> {
        let sources = self.model.project().extra_vars().iter().map(|file| file.source);
        sources.filter(|source| source.is_file()).map(|source| source.name().as_str().into())
    }

    fn is_inventory(&self, path: &Path) -> bool {
        let files = self.snapshot();
        let is_program = files.read(path).is_ok_and(|it| it.bytes.starts_with(b"#!"));
        let is_source = self.model.sources().outcomes().iter().any(|source| source.path == path);
        !is_program && (is_source || is_inventory(files, path))
    }

    /// Reads a file, which is decrypted first if it needs to be and a password is at hand.
    fn read(
        &self,
        path: &Path,
        format: &'static str,
        read: fn(&mut Collector),
    ) -> Arc<FileReferences> {
        let found = Collector::cached(self.snapshot(), path, format, read);
        let decrypted = found.is_locked.then(|| self.model.project().loader().bytes(path).ok());
        let Some(decrypted) = decrypted.flatten() else { return found };
        Collector::run(&decrypted.contents, self.snapshot().source(path), |out| {
            read(out);
            out.found.is_encrypted = true;
            // These quote the text, which is a secret.
            out.found.sections.clear();
            out.found.faults.clear();
        })
    }

    fn code(&self, path: &Path) -> Arc<FileReferences> {
        self.read(path, "references of tasks", references::code)
    }

    fn variables_file(&self, path: &Path) -> Arc<FileReferences> {
        self.read(path, "references of variables", references::variables)
    }

    fn template(&self, path: &Path) -> Arc<FileReferences> {
        let files = self.snapshot();
        let with_own_marks = self.named_files.with_own_marks.get_or_init(|| {
            let mut named = self.named_by_code(&["_start_string", "_end_string"]);
            named.retain(|file| {
                file.is_specific()
                    && file.layout.as_ref().is_some_and(|it| **it != Layout::default())
            });
            named
        });
        let text = path.to_string_lossy();
        let named = with_own_marks.iter().find(|file| file.start_in(&text).is_some());
        // What is kept for a content must not depend on another file, so such a template is not.
        if let Some(layout) = named.and_then(|file| file.layout.as_ref())
            && let Ok((bytes, source)) = files.bytes(path)
        {
            return Collector::run(&bytes, source, |out| references::template(out, layout));
        }
        self.read(path, "references of a template", |out| {
            references::template(out, &Layout::default());
        })
    }

    /// Reads a file as the tasks that name it do. If none does, the result is `otherwise`.
    fn as_named(&self, path: &Path, otherwise: Arc<FileReferences>) -> Arc<FileReferences> {
        let files = self.snapshot();
        let Ok(contents) = files.read(path) else { return otherwise };
        let may_be_data = has_yaml_extension(path) || extension(path) == ".json";
        let has_tags = ["{{", "{%", "#jinja2"].iter().any(|mark| holds(&contents.bytes, mark));
        if self.extra_files().any(|extra| extra == path) {
            return self.variables_file(path);
        }
        if !may_be_data && !has_tags && !is_encrypted(&contents.bytes) {
            return otherwise;
        }
        let naming = self.naming(path);
        let is_data = |file: &&NamedFile| {
            file.layout.is_none()
                && (file.is_specific() || (may_be_data && shelf_of(path) == Shelf::Elsewhere))
        };
        if naming.iter().any(|file| file.layout.is_some() && file.is_specific()) {
            self.template(path)
        } else if naming.iter().any(is_data) {
            self.variables_file(path)
        } else if naming.iter().any(|file| file.layout.is_some()) && has_tags && !is_a_note(path) {
            Collector::cached(files, path, "references of what may be a template", |out| {
                references::template(out, &Layout::default());
                out.found.faults.clear();
                for reference in &mut out.found.references {
                    reference.kind = Kind::Guess;
                }
            })
        } else {
            otherwise
        }
    }

    /// The names in the project's code that could mean this file.
    pub(super) fn naming(&self, path: &Path) -> Vec<&NamedFile> {
        let all = self.named_files.all.get_or_init(|| {
            let mut named = self.named_by_code(&["template", "vars_files", "include_vars"]);
            named.extend(self.named_by_templates());
            named
        });
        let text = path.to_string_lossy();
        // Ansible does not look for templates or variables in `files`, unless the name leads there.
        let is_found = |file: &&NamedFile| {
            file.start_in(&text).is_some_and(|directory| {
                !file.is_specific() || shelf_of(&Path::new(directory).join("_")) != Shelf::Files
            })
        };
        all.iter().filter(is_found).collect()
    }

    /// The files that are named by code which has one of the words. Other threads may be waiting for
    /// the result, so this does not use the pool.
    fn named_by_code(&self, words: &[&str]) -> Vec<NamedFile> {
        let files = self.snapshot();
        let mut named = Vec::new();
        for path in &files.survey().files {
            let shelf = shelf_of(path);
            let is_code = has_yaml_extension(path) && shelf == Shelf::Elsewhere;
            let is_telling = |bytes: &[u8]| words.iter().any(|word| holds(bytes, word));
            if is_code && files.read(path).is_ok_and(|contents| is_telling(&contents.bytes)) {
                named.extend(self.code(path).named_files.iter().cloned());
            }
        }
        named
    }

    /// The files that templates and values include, import or look up.
    fn named_by_templates(&self) -> Vec<NamedFile> {
        const WORDS: [&str; 6] =
            [" include ", " import ", " extends ", "'template'", "\"template\"", ".template"];
        let files = self.snapshot();
        let mut named = Vec::new();
        for path in files.survey().files.iter().filter(|path| may_be_code(path)) {
            let is_telling = |bytes: &[u8]| {
                (holds(bytes, "{%") || holds(bytes, "{{"))
                    && WORDS.iter().any(|word| holds(bytes, word))
            };
            if files.read(path).is_ok_and(|contents| is_telling(&contents.bytes)) {
                let is_data = shelf_of(path) == Shelf::Variables;
                let found = if is_data { self.variables_file(path) } else { self.template(path) };
                named.extend(found.named_files.iter().filter(|it| it.is_specific()).cloned());
            }
        }
        named
    }
}

/// The first directory that says something decides, unless it is a role of that name.
fn shelf_of(path: &Path) -> Shelf {
    let mut above = "";
    for name in path.parent().into_iter().flatten().filter_map(|name| name.to_str()) {
        match name {
            _ if above == "roles" => {}
            "group_vars" | "host_vars" | "defaults" | "vars" => return Shelf::Variables,
            "templates" => return Shelf::Templates,
            "files" => return Shelf::Files,
            "tasks" | "handlers" | "meta" => return Shelf::Elsewhere,
            _ => {}
        }
        above = name;
    }
    Shelf::Elsewhere
}

/// Whether a YAML file may hold variables: it is no list of plays or tasks.
fn is_mapping(files: &Snapshot, path: &Path) -> bool {
    let text = files.read_text(path).unwrap_or_default();
    let is_content =
        |line: &&str| !line.is_empty() && !line.starts_with(['#', '%']) && !line.starts_with("---");
    text.lines().map(str::trim).find(is_content).is_some_and(|line| !line.starts_with(['-', '[']))
}

fn is_a_note(path: &Path) -> bool {
    path.file_name().is_some_and(|name| is_meant_to_be_skipped(&name.to_string_lossy()))
}
