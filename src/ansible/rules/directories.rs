//! What lies in `group_vars` and `host_vars`, and never reaches a host.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;

use super::AnsibleChecks;
use crate::ansible::fleet::AnsibleFleet;
use crate::ansible::inventory::LOCALHOST;
use crate::ansible::vars_dir::{VarsDir, extension};
use crate::diagnostic::Diagnostic;
use crate::fleet::Fleet;
use crate::fleet::check::text::{files_below, link_targets, mentioned};
use crate::fleet::check::{Audit, Finding, Needs, Rule, Severity, is_meant_to_be_skipped};
use crate::parallel::{self, ParallelIterator};
use crate::project::Kind;
use crate::suggest;

pub static SKIPPED_FILE: Rule = Rule {
    id: "skipped-file",
    severity: Severity::Error,
    needs: Needs::AnyNodes,
    text: "\
A file of a real group or host that Ansible never reads.

Of `db/`, `db.yml`, `db.yaml` and `db.json`, Ansible takes the first and passes over the rest without a word. It also
passes over other extensions, and in an inventory directory over `*.cfg` and, up to 2.18, `*.ini`.

    group_vars/db.yml
    group_vars/db.yaml     # never read
    group_vars/web/tls.conf

Move its variables into the file that is read, or rename it. Left alone are hidden files, backups and notes (`~`,
`.bak`, `.orig`, `.old`, `.disabled`, `.swp`, `.retry`, `.md`, `.txt`, `.license`, `.example`, `.sample`, `.dist`), and a
file that a link leads to or whose path the project spells out.",
};

pub static UNKNOWN_GROUP: Rule = Rule {
    id: "unknown-group",
    severity: Severity::Warning,
    needs: Needs::WholeFleet,
    text: "\
A file or directory in `group_vars` whose name is that of no group.

Its variables reach no host. The name has a slip in it, or the group is gone.

    hosts                        [web]
    group_vars/webservers.yml

Rename or remove it. Groups of the other static inventories that get the same `group_vars` count, and so do declared
empty groups and any name that a `group_by` or `add_host` could make. A file whose path the project spells out, as
`vars_files` does, is left alone.",
};

pub static UNKNOWN_HOST: Rule = Rule {
    id: "unknown-host",
    severity: Severity::Warning,
    needs: Needs::WholeFleet,
    text: "\
A file or directory in `host_vars` whose name is that of no host.

Its variables reach no host. The name must be the inventory's, letter for letter.

    hosts                 web[01:03]
    host_vars/web2.yml    # the host is web02

Rename or remove it. Hosts of the other static inventories that get the same `host_vars` count, and so do `localhost`
and any name that an `add_host` could make.",
};

/// Each suggestion is held against every name of the inventory.
const MAX_SUGGESTIONS: usize = 100;
/// After a host's name, any other ending may be the rest of another host's name.
const DATA_ENDINGS: [&str; 12] = [
    ".yml", ".yaml", ".json", ".ym", ".yam", ".yamll", ".ini", ".conf", ".cfg", ".toml", ".vars",
    ".vault",
];

/// Files that explain a directory.
const NOTES: [&str; 5] = ["README", "LICENSE", "COPYING", "NOTICE", "TODO"];

/// All that is spelled like one name in one `group_vars` or `host_vars`.
pub struct Entry {
    /// The directory beside which it lies.
    home: PathBuf,
    is_group: bool,
    name: String,
    /// Files and directories, directly in `group_vars` or `host_vars`.
    spellings: Vec<(PathBuf, Kind)>,
    /// The files that Ansible would read for the name.
    pub read: Vec<PathBuf>,
    pub fault: Option<Diagnostic>,
}

impl AnsibleChecks<'_> {
    pub(super) fn entries(&self) -> &[Entry] {
        self.entries.get_or_init(|| {
            let besides = self.besides().into_iter();
            let directories =
                besides.flat_map(|it| [(it, &it.group_vars, true), (it, &it.host_vars, false)]);
            directories
                .flat_map(|(beside, directory, is_group)| {
                    self.entries_of(&beside.directory, directory, is_group)
                })
                .collect()
        })
    }

    fn entries_of(&self, home: &Path, directory: &VarsDir, is_group: bool) -> Vec<Entry> {
        let Some(listing) = self.files.list(&directory.path) else { return Vec::new() };
        let mut by_name: IndexMap<&str, Vec<_>> = IndexMap::new();
        for entry in listing.entries().iter().filter(|entry| !is_meant_to_be_skipped(&entry.name)) {
            let path = directory.path.join(entry.name.as_str());
            let name =
                directory.stem(&entry.name).filter(|_| !has(self.fleet, is_group, &entry.name));
            by_name.entry(name.unwrap_or(&entry.name)).or_default().push((path, entry.kind));
        }
        let entry = |(name, spellings): (&str, _)| {
            let (read, fault) = match directory.load(name, &self.fleet.loader) {
                Ok(found) => (
                    found.files.iter().map(|file| file.source.name().as_str().into()).collect(),
                    None,
                ),
                Err(fault) => (Vec::new(), Some(fault)),
            };
            Entry { home: home.to_owned(), is_group, name: name.to_owned(), spellings, read, fault }
        };
        parallel::over(Vec::from_iter(by_name)).map(entry).collect()
    }

    pub(super) fn is_named(&self, entry: &Entry) -> bool {
        self.is_real(entry, &entry.name)
    }

    /// The entry's files that hold variables. Without a YAML extension, only the name of a group or
    /// host tells a file of variables from a licence or a certificate.
    pub(super) fn variables_of<'e>(&self, entry: &'e Entry) -> impl Iterator<Item = &'e PathBuf> {
        let has_readers = OnceCell::new();
        entry.read.iter().filter(move |path| {
            self.has_yaml_extension(path)
                || *has_readers.get_or_init(|| self.may_have_readers(entry))
        })
    }

    /// The entry's fault, if Ansible could come upon it.
    pub(super) fn fault_of<'e>(&self, entry: &'e Entry) -> Option<&'e Diagnostic> {
        let fault = entry.fault.as_ref()?;
        let is_yaml = || entry.spellings.iter().any(|(path, _)| self.has_yaml_extension(path));
        let may_be_read = self.is_named(entry)
            || (self.missing_hosts().is_some() && (is_yaml() || self.could_be_a_name(entry)));
        may_be_read.then_some(fault)
    }

    fn has_yaml_extension(&self, path: &Path) -> bool {
        self.fleet.beside_project.group_vars.stem(&path.to_string_lossy()).is_some()
    }

    fn may_have_readers(&self, entry: &Entry) -> bool {
        if self.is_named(entry) {
            return true;
        }
        let is_loaded =
            entry.read.iter().any(|path| self.code().could_load(self.files.source(path)));
        let may_come =
            self.missing_hosts().is_some() || self.code().could_make(entry.is_group, &entry.name);
        is_loaded || (may_come && self.could_be_a_name(entry))
    }

    /// Whether a group or host that is not known here could have the entry's name. `web.license`
    /// and `web1.crt` are files about another name, and `README` is about none.
    fn could_be_a_name(&self, entry: &Entry) -> bool {
        let ending = extension(Path::new(&entry.name));
        let stem = entry.name.strip_suffix(ending).unwrap_or(&entry.name);
        let is_about_another = !ending.is_empty() && (entry.is_group || self.is_real(entry, stem));
        !is_about_another && !NOTES.contains(&stem)
    }

    fn is_real(&self, entry: &Entry, name: &str) -> bool {
        let mut companions =
            self.others().iter().filter(|other| other.shares.contains(&entry.home));
        has(self.fleet, entry.is_group, name)
            || companions.any(|other| {
                other.fleet(self.fleet).is_some_and(|fleet| has(fleet, entry.is_group, name))
            })
    }

    pub(super) fn stray_files(&self, audit: &mut Audit) {
        if ![&SKIPPED_FILE, &UNKNOWN_GROUP, &UNKNOWN_HOST].iter().any(|rule| audit.wants(rule)) {
            return;
        }
        let strays = self
            .entries()
            .iter()
            .flat_map(|entry| self.strays_of(entry).into_iter().map(move |it| (entry, it)));
        let mut found: Vec<_> =
            strays.filter(|(_, (_, finding))| audit.wants(finding.rule)).collect();
        if !found.is_empty() {
            // `include_vars` may take a whole directory that is no group's.
            let tails = |entry: &Entry, path: &Path| {
                let whole = entry
                    .spellings
                    .iter()
                    .filter(|(top, _)| !self.is_named(entry) && path.starts_with(top));
                whole.map(|(top, _)| tail(top)).chain([tail(path)]).collect::<Vec<_>>()
            };
            let mentioned = mentioned(
                self.files,
                &found.iter().flat_map(|(entry, (path, _))| tails(entry, path)).collect(),
            );
            let targets =
                link_targets(self.files, self.entries().iter().flat_map(|entry| &entry.read));
            found.retain(|(entry, (path, _))| {
                !tails(entry, path).iter().any(|it| mentioned.contains(it))
                    && !targets.contains(path)
            });
        }
        for (position, (entry, (_, finding))) in found.into_iter().enumerate() {
            let meant = (finding.rule.id != SKIPPED_FILE.id && position < MAX_SUGGESTIONS)
                .then(|| self.meant(entry))
                .flatten();
            audit.report(match meant {
                Some(meant) => finding.with_fix(format!("did you mean {meant}?")),
                None => finding,
            });
        }
        self.ignored_sources(audit);
    }

    fn strays_of(&self, entry: &Entry) -> Vec<(PathBuf, Finding)> {
        let Entry { name, is_group, .. } = entry;
        let is_named = self.is_named(entry);
        if is_named && (entry.fault.is_some() || matches!(entry.spellings[..], [(_, Kind::File)])) {
            return Vec::new();
        }
        let noun = if *is_group { "group" } else { "host" };
        let ending = extension(Path::new(name));
        let is_certain = DATA_ENDINGS.contains(&ending.to_lowercase().as_str())
            || (*is_group && self.missing_hosts().is_none());
        let stem = name
            .strip_suffix(ending)
            .filter(|stem| !is_named && is_certain && self.is_real(entry, stem));
        let is_made = || self.code().could_make(*is_group, name);
        if !is_named && stem.is_none() && (NOTES.contains(&name.as_str()) || is_made()) {
            return Vec::new();
        }
        let finding = |path: &Path| {
            let at = self.files.source(path).whole();
            let is_shadowed = |read: &&PathBuf| {
                entry
                    .spellings
                    .iter()
                    .all(|(it, _)| !(read.starts_with(it) && path.starts_with(it)))
            };
            match (is_named, stem, entry.read.first().filter(is_shadowed)) {
                (true, _, Some(read)) => {
                    let problem = format!(
                        "Ansible reads {} for the {noun} {name}, and never this file",
                        read.display()
                    );
                    SKIPPED_FILE
                        .finding(at, "", problem)
                        .against(self.files.source(read).whole())
                        .with_fix("move its variables there")
                }
                (true, ..) | (_, Some(_), _) => {
                    let problem = format!(
                        "Ansible never reads this file for the {noun} {}",
                        stem.unwrap_or(name)
                    );
                    SKIPPED_FILE
                        .finding(at, "", problem)
                        .with_fix("only .yml, .yaml, .json or no extension will do")
                }
                _ => {
                    let problem = format!(
                        "{} has no {noun} {name}, so nothing reads this file",
                        self.fleet.label()
                    );
                    if *is_group { &UNKNOWN_GROUP } else { &UNKNOWN_HOST }
                        .finding(at, "", problem)
                        .with_fix("rename or remove it")
                }
            }
        };
        let paths = entry.spellings.iter().flat_map(|(path, kind)| match kind {
            Kind::Directory => files_below(self.files, path),
            _ => vec![path.clone()],
        });
        let is_aside = |path: &PathBuf| {
            let inside = path.strip_prefix(&entry.home).unwrap_or(path);
            !self.files.is_file(path)
                || inside.iter().any(|name| is_meant_to_be_skipped(&name.to_string_lossy()))
        };
        let strays = paths
            .filter(|path| !is_aside(path))
            .filter(|path| !is_named || !entry.read.contains(path));
        strays.map(|path| (path.clone(), finding(&path))).collect()
    }

    /// A real name that is a slip away, or the same with a domain.
    fn meant(&self, Entry { name, is_group, .. }: &Entry) -> Option<&str> {
        let inventory = &self.fleet.inventory;
        let is_meant = |real: &&str| {
            real.strip_prefix(name.as_str()).is_some_and(|rest| rest.starts_with('.'))
                || suggest::is_slip(name, real)
        };
        match is_group {
            true => inventory.groups().map(|(_, group)| group.name.as_str()).find(is_meant),
            false => inventory
                .listed_hosts()
                .map(|node| inventory.nodes.name(node).as_str())
                .find(is_meant),
        }
    }

    /// Inventories in a directory of sources that are passed over for their endings.
    fn ignored_sources(&self, audit: &mut Audit) {
        let config = &self.fleet.config;
        let directories = self.given_paths().filter(|path| self.files.is_dir(path));
        let inside = directories
            .flat_map(|top| files_below(self.files, top).into_iter().map(move |path| (top, path)));
        for (top, path) in inside.filter(|(_, path)| matches!(extension(path), ".ini" | ".cfg")) {
            let names: Vec<_> = path
                .strip_prefix(top)
                .unwrap_or(&path)
                .iter()
                .map(|name| name.to_string_lossy())
                .collect();
            let Some((name, above)) = names.split_last() else { continue };
            let is_by_choice = config
                .ignored_patterns
                .iter()
                .any(|pattern| pattern.is_match(&**name).unwrap_or(false));
            if config.ignores(name)
                && !is_by_choice
                && !above.iter().any(|name| config.ignores(name))
                && !self.given_paths().any(|given| *given == path)
                && path
                    .parent()
                    .is_some_and(|directory| self.inventories_in(directory).contains(&path))
            {
                let ending = extension(&path);
                let problem = format!(
                    "Ansible 2.{} passes over *{ending} in the directory {}",
                    config.version.0,
                    top.display()
                );
                let finding = SKIPPED_FILE.finding(self.files.source(&path).whole(), "", problem);
                audit.report(finding.with_fix(format!("drop the {ending}")));
            }
        }
    }
}

fn has(fleet: &AnsibleFleet, is_group: bool, name: &str) -> bool {
    match is_group {
        true => fleet.inventory.group_id(name).is_some(),
        false => fleet.inventory.listed_host(name).is_some() || LOCALHOST.contains(&name),
    }
}

/// The last two steps, which is how a playbook would spell the path: `group_vars/secrets.yml`.
fn tail(path: &Path) -> String {
    let above = path.parent().and_then(Path::parent).unwrap_or(Path::new(""));
    path.strip_prefix(above).unwrap_or(path).to_string_lossy().into_owned()
}
