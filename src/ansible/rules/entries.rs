//! What lies in `group_vars` and `host_vars`, by name, and whether any host could read it.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;

use super::AnsibleChecks;
use crate::ansible::files::extension;
use crate::ansible::inventory::{Inventory, LOCALHOST};
use crate::ansible::vars_dir::BaseDir;
use crate::diagnostic::Diagnostic;
use crate::fleet::check::is_meant_to_be_skipped;
use crate::parallel::{self, ParallelIterator};
use crate::project::Kind;

/// The names of files that explain a directory.
pub const NOTES: [&str; 5] = ["README", "LICENSE", "COPYING", "NOTICE", "TODO"];

/// All that is spelled like one name in one `group_vars` or `host_vars`.
pub struct VarsEntry {
    /// The directory that holds the `group_vars` or `host_vars`.
    pub base_dir: PathBuf,
    pub kind: NameKind,
    pub name: String,
    /// The files and directories of that name, directly in `group_vars` or `host_vars`.
    pub spellings: Vec<(PathBuf, Kind)>,
    /// The files that Ansible would read for the name.
    pub read: Vec<PathBuf>,
    /// The error that reading them gives.
    pub fault: Option<Diagnostic>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum NameKind {
    Group,
    Host,
}

impl NameKind {
    pub fn noun(self) -> &'static str {
        match self {
            Self::Group => "group",
            Self::Host => "host",
        }
    }

    fn exists_in(self, inventory: &Inventory, name: &str) -> bool {
        match self {
            Self::Group => inventory.group_id(name).is_some(),
            Self::Host => inventory.listed_host(name).is_some() || LOCALHOST.contains(&name),
        }
    }
}

impl AnsibleChecks<'_> {
    pub(super) fn entries(&self) -> &[VarsEntry] {
        self.entries.get_or_init(|| {
            let mut entries = Vec::new();
            for base_dir in self.base_dirs() {
                entries.extend(self.entries_of(base_dir, NameKind::Group));
                entries.extend(self.entries_of(base_dir, NameKind::Host));
            }
            entries
        })
    }

    fn entries_of(&self, base_dir: &BaseDir, kind: NameKind) -> Vec<VarsEntry> {
        let directory = match kind {
            NameKind::Group => &base_dir.group_vars,
            NameKind::Host => &base_dir.host_vars,
        };
        let Some(listing) = self.files.list(&directory.path) else { return Vec::new() };
        let mut by_name: IndexMap<&str, Vec<_>> = IndexMap::new();
        for entry in listing.entries().iter().filter(|entry| !is_meant_to_be_skipped(&entry.name)) {
            let name = match directory.stem(&entry.name) {
                // A host may really be called `web.json`.
                Some(stem) if !kind.exists_in(self.model.inventory(), &entry.name) => stem,
                _ => &entry.name,
            };
            let path = directory.path.join(entry.name.as_str());
            by_name.entry(name).or_default().push((path, entry.kind));
        }
        let load = |(name, spellings): (&str, _)| {
            let found = directory.load(name, self.project.loader());
            let files = found.iter().flat_map(|found| &found.files);
            VarsEntry {
                base_dir: base_dir.path.clone(),
                kind,
                name: name.to_owned(),
                spellings,
                read: files.map(|file| file.source.name().as_str().into()).collect(),
                fault: found.err(),
            }
        };
        parallel::over(Vec::from_iter(by_name)).map(load).collect()
    }

    /// Whether the entry's name is that of a real group or host.
    pub(super) fn has_owner(&self, entry: &VarsEntry) -> bool {
        self.is_real_name(entry, &entry.name)
    }

    /// Whether a group or host of the entry's kind has this name, in this inventory or in another
    /// that reads the entry's directory.
    pub(super) fn is_real_name(&self, entry: &VarsEntry, name: &str) -> bool {
        let sharing = self.other_inventories().iter();
        let sharing = sharing.filter(|other| other.shared_dirs.contains(&entry.base_dir));
        entry.kind.exists_in(self.model.inventory(), name)
            || sharing
                .filter_map(|other| other.model(self.project))
                .any(|model| entry.kind.exists_in(model.inventory(), name))
    }

    /// Returns the entry's files that hold variables. Without a YAML extension, only the name of a
    /// group or host tells a file of variables from a licence or a certificate.
    pub(super) fn variables_of<'e>(
        &self,
        entry: &'e VarsEntry,
    ) -> impl Iterator<Item = &'e PathBuf> {
        let has_readers = OnceCell::new();
        entry.read.iter().filter(move |path| {
            self.has_vars_extension(path)
                || *has_readers.get_or_init(|| self.may_have_readers(entry))
        })
    }

    /// Returns the entry's fault, if Ansible could come upon it.
    pub(super) fn fault_of<'e>(&self, entry: &'e VarsEntry) -> Option<&'e Diagnostic> {
        let fault = entry.fault.as_ref()?;
        let is_yaml = || entry.spellings.iter().any(|(path, _)| self.has_vars_extension(path));
        let may_be_read = self.has_owner(entry)
            || (self.missing_hosts().is_some() && (is_yaml() || self.could_be_a_name(entry)));
        may_be_read.then_some(fault)
    }

    /// Whether the path ends in one of `yaml_valid_extensions`.
    fn has_vars_extension(&self, path: &Path) -> bool {
        self.project.playbook_dir().group_vars.stem(&path.to_string_lossy()).is_some()
    }

    fn may_have_readers(&self, entry: &VarsEntry) -> bool {
        if self.has_owner(entry) {
            return true;
        }
        let scan = self.playbook_scan();
        let is_loaded = entry.read.iter().any(|path| scan.could_load(self.files.source(path)));
        let may_come = self.missing_hosts().is_some() || scan.could_make(entry.kind, &entry.name);
        is_loaded || (may_come && self.could_be_a_name(entry))
    }

    /// Whether a group or host that is not known here could have the entry's name. `web.license`
    /// and `web1.crt` are files about another name, and `README` is about none.
    fn could_be_a_name(&self, entry: &VarsEntry) -> bool {
        let ending = extension(Path::new(&entry.name));
        let stem = entry.name.strip_suffix(ending).unwrap_or(&entry.name);
        let is_about_another =
            !ending.is_empty() && (entry.kind == NameKind::Group || self.is_real_name(entry, stem));
        !is_about_another && !NOTES.contains(&stem)
    }
}
