//! The rules about files in `group_vars`, `host_vars` and inventory directories that Ansible never
//! reads.

use std::path::{Path, PathBuf};

use super::AnsibleChecks;
use super::entries::{NOTES, NameKind, VarsEntry};
use crate::ansible::detect::is_sample;
use crate::ansible::files::{extension, file_name};
use crate::fleet::check::text::{files_below, link_targets, mentioned};
use crate::fleet::check::{Audit, Finding, Needs, Rule, Severity, is_meant_to_be_skipped};
use crate::project::Kind;
use crate::suggest;
use crate::value::Text;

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
and any name that an `add_host` could make or that a file of Vagrant or Packer quotes.",
};

/// How many findings get a "did you mean". Each is held against every name of the inventory.
const MAX_SUGGESTIONS: usize = 100;
/// The endings that are surely extensions. After a host's name, any other may be the rest of
/// another host's name.
const DATA_ENDINGS: [&str; 12] = [
    ".yml", ".yaml", ".json", ".ym", ".yam", ".yamll", ".ini", ".conf", ".cfg", ".toml", ".vars",
    ".vault",
];

/// A file in `group_vars` or `host_vars` that is read for no group and no host.
struct StrayFile<'a> {
    entry: &'a VarsEntry,
    path: PathBuf,
    finding: Finding,
}

impl AnsibleChecks<'_> {
    pub(super) fn stray_files(&self, audit: &mut Audit) {
        if ![&SKIPPED_FILE, &UNKNOWN_GROUP, &UNKNOWN_HOST].iter().any(|rule| audit.wants(rule)) {
            return;
        }
        let mut strays: Vec<_> =
            self.entries().iter().flat_map(|entry| self.strays_of(entry)).collect();
        strays.retain(|stray| audit.wants(stray.finding.rule));
        if !strays.is_empty() {
            self.drop_those_used_otherwise(&mut strays);
        }
        for (position, StrayFile { entry, mut finding, .. }) in strays.into_iter().enumerate() {
            if finding.rule.id != SKIPPED_FILE.id
                && position < MAX_SUGGESTIONS
                && let Some(meant) = self.meant_name(entry)
            {
                finding = finding.with_fix(format!("did you mean {meant}?"));
            }
            audit.report(finding);
        }
        self.ignored_sources(audit);
    }

    /// Drops the files whose path the project spells out, and those to which a link leads.
    fn drop_those_used_otherwise(&self, strays: &mut Vec<StrayFile>) {
        let tails = |StrayFile { entry, path, .. }: &StrayFile| {
            // `include_vars` may take a whole directory that is no group's.
            let tops = entry.spellings.iter().map(|(top, _)| top);
            let whole = tops.filter(|top| !self.has_owner(entry) && path.starts_with(top));
            whole.map(|top| tail(top)).chain([tail(path)]).collect::<Vec<_>>()
        };
        let mentioned = mentioned(self.files, &strays.iter().flat_map(tails).collect());
        let targets = link_targets(self.files, self.entries().iter().flat_map(|entry| &entry.read));
        // Vagrant and Packer write an inventory of their own.
        let provisioners = self.provisioner_texts();
        strays.retain(|StrayFile { entry, .. }| {
            let is_quoted =
                |text: &Text| text.split(['"', '\'']).any(|it| it == entry.name.as_str());
            self.has_owner(entry) || !provisioners.iter().any(is_quoted)
        });
        strays.retain(|stray| {
            !tails(stray).iter().any(|it| mentioned.contains(it)) && !targets.contains(&stray.path)
        });
    }

    fn provisioner_texts(&self) -> Vec<Text> {
        let is_provisioner =
            |path: &&PathBuf| path.ends_with("Vagrantfile") || file_name(path).contains(".pkr.");
        let paths = self.files.survey().files.iter().filter(is_provisioner);
        paths.filter_map(|path| self.files.read_text(path).ok()).collect()
    }

    fn strays_of<'e>(&self, entry: &'e VarsEntry) -> Vec<StrayFile<'e>> {
        let name = entry.name.as_str();
        let has_owner = self.has_owner(entry);
        if has_owner && (entry.fault.is_some() || matches!(entry.spellings[..], [(_, Kind::File)]))
        {
            return Vec::new();
        }
        let owner = if has_owner { Some(name) } else { self.owner_under_wrong_extension(entry) };
        if owner.is_none()
            && (NOTES.contains(&name)
                || is_pattern_to_copy(name)
                || self.playbook_scan().could_make(entry.kind, name))
        {
            return Vec::new();
        }
        let mut strays = Vec::new();
        for path in self.files_of(entry) {
            let finding = match owner {
                Some(_) if has_owner && entry.read.contains(&path) => continue,
                Some(owner) => self.skipped_file(entry, owner, &path),
                None => self.unknown_name(entry, &path),
            };
            strays.push(StrayFile { entry, path, finding });
        }
        strays
    }

    /// Returns the real name that an entry such as `web.conf` is meant for.
    fn owner_under_wrong_extension<'e>(&self, entry: &'e VarsEntry) -> Option<&'e str> {
        let ending = extension(Path::new(&entry.name));
        let is_extension = DATA_ENDINGS.contains(&ending.to_lowercase().as_str())
            || (entry.kind == NameKind::Group && self.missing_hosts().is_none());
        let stem = entry.name.strip_suffix(ending)?;
        (is_extension && self.is_real_name(entry, stem)).then_some(stem)
    }

    /// Lists the entry's files at any depth, without backups, notes and the like.
    fn files_of(&self, entry: &VarsEntry) -> Vec<PathBuf> {
        let paths = entry.spellings.iter().flat_map(|(path, kind)| match kind {
            Kind::Directory => files_below(self.files, path),
            _ => vec![path.clone()],
        });
        let counts = |path: &PathBuf| {
            let inside = path.strip_prefix(&entry.base_dir).unwrap_or(path);
            self.files.is_file(path)
                && !inside.iter().any(|name| is_meant_to_be_skipped(&name.to_string_lossy()))
        };
        paths.filter(counts).collect()
    }

    /// Returns the finding for a file that is meant for the real group or host `owner`.
    fn skipped_file(&self, entry: &VarsEntry, owner: &str, path: &Path) -> Finding {
        let at = self.files.source(path).whole();
        let noun = entry.kind.noun();
        let is_in_same_spelling = |read: &Path| {
            entry.spellings.iter().any(|(top, _)| read.starts_with(top) && path.starts_with(top))
        };
        if owner == entry.name
            && let Some(read) = entry.read.first()
            && !is_in_same_spelling(read)
        {
            let problem = format!(
                "Ansible reads {} for the {noun} {owner}, and never this file",
                read.display()
            );
            return SKIPPED_FILE
                .finding(at, "", problem)
                .against(self.files.source(read).whole())
                .with_fix("move its variables there");
        }
        SKIPPED_FILE
            .finding(at, "", format!("Ansible never reads this file for the {noun} {owner}"))
            .with_fix("only .yml, .yaml, .json or no extension will do")
    }

    fn unknown_name(&self, entry: &VarsEntry, path: &Path) -> Finding {
        let rule = match entry.kind {
            NameKind::Group => &UNKNOWN_GROUP,
            NameKind::Host => &UNKNOWN_HOST,
        };
        let problem = format!(
            "{} has no {} {}, so nothing reads this file",
            self.project.inventory_label(),
            entry.kind.noun(),
            entry.name
        );
        rule.finding(self.files.source(path).whole(), "", problem).with_fix("rename or remove it")
    }

    /// Finds a real name that is a slip away from the entry's, or is the same with a domain.
    fn meant_name(&self, VarsEntry { name, kind, .. }: &VarsEntry) -> Option<&str> {
        let inventory = self.model.inventory();
        let is_meant = |real: &&str| {
            real.strip_prefix(name.as_str()).is_some_and(|rest| rest.starts_with('.'))
                || suggest::is_slip(name, real)
        };
        match kind {
            NameKind::Group => {
                inventory.groups().map(|(_, group)| group.name.as_str()).find(is_meant)
            }
            NameKind::Host => inventory
                .listed_hosts()
                .map(|node| inventory.host_name(node).as_str())
                .find(is_meant),
        }
    }

    /// Reports the inventories in a directory of sources that are passed over for their endings.
    fn ignored_sources(&self, audit: &mut Audit) {
        for top in self.project.inventory_paths().filter(|path| self.files.is_dir(path)) {
            for path in files_below(self.files, top) {
                let ending = extension(&path);
                if !matches!(ending, ".ini" | ".cfg") || !self.is_ignored_inventory(top, &path) {
                    continue;
                }
                let problem = format!(
                    "Ansible 2.{} passes over *{ending} in the directory {}",
                    self.project.config().version.0,
                    top.display()
                );
                let finding = SKIPPED_FILE.finding(self.files.source(&path).whole(), "", problem);
                audit.report(finding.with_fix(format!("drop the {ending}")));
            }
        }
    }

    /// Whether a file below the source `top` is an inventory that only its ending keeps from being
    /// read. An ignore pattern is somebody's choice, and is left alone.
    fn is_ignored_inventory(&self, top: &Path, path: &PathBuf) -> bool {
        let config = &self.project.config().inventory;
        let inside = path.strip_prefix(top).unwrap_or(path);
        let names: Vec<_> = inside.iter().map(|name| name.to_string_lossy()).collect();
        let Some((name, above)) = names.split_last() else { return false };
        config.ignores(name)
            && !config.ignores_by_pattern(name)
            && !above.iter().any(|name| config.ignores(name))
            && !self.project.inventory_paths().any(|given| given == path)
            && path.parent().is_some_and(|directory| self.inventories_in(directory).contains(path))
    }
}

/// Whether the name is that of an entry which is there to be copied: `_example.com`.
fn is_pattern_to_copy(name: &str) -> bool {
    name.starts_with('_') && is_sample(name)
}

/// Returns the last two steps of a path, which is how a playbook would spell it:
/// `group_vars/secrets.yml`.
fn tail(path: &Path) -> String {
    let above = path.parent().and_then(Path::parent).unwrap_or(Path::new(""));
    path.strip_prefix(above).unwrap_or(path).to_string_lossy().into_owned()
}
