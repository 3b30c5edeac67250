//! The edges that an agent adds by itself: each type's `autorequire` and `autobefore`.

use std::collections::HashMap;
use std::path::Path;

use super::Edges;
use super::refusals::commands;
use crate::fleet::catalog::{Cause, CauseKind, ResourceId};
use crate::puppet::catalog::{Class, Resource, Table, normal_path};
use crate::puppet::data::{Flat, Val};
use crate::value::Text;

pub fn add(table: &Table, edges: &mut Edges) {
    let of_kind = |kind: &'static str| {
        table.resources.iter().enumerate().filter(move |(_, it)| it.reference.kind == kind)
    };
    let groups = of_kind("Group")
        .rev()
        .filter_map(|(id, group)| Some((numeric(group.get("gid")?)?, id)))
        .collect();
    let mut files = Vec::new();
    if of_kind("Mount").next().is_some() {
        files.extend(of_kind("File").map(|(id, file)| (path_of(file), id)));
        files.sort();
    }
    for (id, resource) in table.resources.iter().enumerate() {
        let Class::Modelled(kind) = resource.class else { continue };
        let mut needs = Needs { table, groups: &groups, resource, found: Vec::new() };
        needs.gather(kind.name);
        let earlier = needs.found.into_iter().map(|(other, how)| ((other, id), how));
        let later = if kind.name == "mount" { files_below(&files, resource) } else { Vec::new() };
        for ((from, to), how) in
            earlier.chain(later.into_iter().map(|file| ((id, file), "mount point")))
        {
            if !edges.contains_key(&(to, from)) {
                let cause = Cause {
                    how,
                    at: resource.at,
                    refreshes: false,
                    cause_kind: CauseKind::Automatic,
                };
                edges.entry((from, to)).or_insert_with(|| vec![cause]);
            }
        }
    }
}

/// What one resource comes after, and why.
struct Needs<'a> {
    table: &'a Table,
    /// The first group of each number.
    groups: &'a HashMap<i64, ResourceId>,
    resource: &'a Resource,
    found: Vec<(ResourceId, &'static str)>,
}

impl Needs<'_> {
    fn gather(&mut self, kind: &str) {
        match kind {
            "file" => self.of_file(),
            "exec" => self.of_exec(),
            "user" => self.of_user(),
            "package" => {
                self.named_by("File", "responsefile");
                self.named_by("File", "adminfile");
                if self.resource.text("source").is_some_and(|source| source.starts_with('/')) {
                    self.named_by("File", "source");
                }
            }
            "cron" | "ssh_authorized_key" => self.named_by("User", "user"),
            "file_line" => self.named_by("File", "path"),
            "concat_file" => self.add("File", self.resource.name().as_text(), "path"),
            "ini_setting" => {
                let directory = self.resource.text("path").and_then(|path| ancestors(path).next());
                self.add("File", directory, "directory");
            }
            "mount" => self.add("Mount", ancestors(&path_of(self.resource)), "parent mount"),
            _ => {}
        }
    }

    fn of_file(&mut self) {
        let file = arcstr::literal!("File");
        let path = path_of(self.resource);
        let mut parents = ancestors(&path);
        self.add(
            "File",
            parents.find(|parent| self.table.find_named(&file, parent).is_some()),
            "parent directory",
        );
        let states = ["absent", "present", "file", "directory", "link", "false"];
        let linked =
            self.resource.text("ensure").filter(|ensure| !states.contains(&ensure.as_str()));
        self.add("File", linked.or(self.resource.text("target")), "link target");
        self.account("User", "owner");
        self.account("Group", "group");
    }

    fn of_exec(&mut self) {
        self.named_by("File", "cwd");
        for attribute in ["command", "onlyif", "unless"] {
            for command in commands(self.resource, attribute) {
                let programs = command.lines().filter_map(|line| match line.strip_prefix('"') {
                    Some(quoted) => {
                        quoted.split_once('"').map(|it| it.0).filter(|_| attribute == "command")
                    }
                    None => line
                        .split_whitespace()
                        .next()
                        .filter(|word| line.starts_with('/') && word.len() > 1),
                });
                self.add("File", programs, attribute);
            }
        }
        self.account("User", "user");
    }

    fn of_user(&mut self) {
        for gid in self.values("gid") {
            let Some(number) = numeric(&gid) else {
                self.add("Group", gid.as_text(), "gid");
                continue;
            };
            self.found.extend(self.groups.get(&number).map(|group| (*group, "gid")));
        }
        // An agent drops `roles` unless the provider has them, which only that of Solaris does.
        let has_roles =
            self.resource.text("provider").is_some_and(|provider| provider == "user_role_add");
        for (kind, attribute) in
            [("Group", "groups")].into_iter().chain(has_roles.then_some(("User", "roles")))
        {
            let values = self.values(attribute);
            self.add(
                kind,
                values.iter().filter_map(Val::as_text).flat_map(|names| names.split(',')),
                attribute,
            );
        }
    }

    /// A user or a group, unless it is given by number.
    fn account(&mut self, kind: &str, attribute: &'static str) {
        let values = self.values(attribute);
        self.add(
            kind,
            values.first().filter(|it| numeric(it).is_none()).and_then(Val::as_text),
            attribute,
        );
    }

    fn named_by(&mut self, kind: &str, attribute: &'static str) {
        self.add(kind, self.resource.text(attribute), attribute);
    }

    fn values(&self, attribute: &str) -> Flat {
        self.resource.get(attribute).map(|value| value.unwrapped().flattened()).unwrap_or_default()
    }

    fn add(
        &mut self,
        kind: &str,
        titles: impl IntoIterator<Item = impl Into<Text>>,
        how: &'static str,
    ) {
        let ids = titles
            .into_iter()
            .filter_map(|title| self.table.find_named(&kind.into(), &title.into()));
        self.found.extend(ids.map(|id| (id, how)));
    }
}

fn numeric(value: &Val) -> Option<i64> {
    match value {
        Val::Int(number) => Some(*number),
        _ => value
            .as_text()
            .filter(|text| text.bytes().all(|byte| byte.is_ascii_digit()))?
            .parse()
            .ok(),
    }
}

/// Empty if it is unknown.
fn path_of(resource: &Resource) -> Text {
    resource.name().as_text().map(normal_path).unwrap_or_default()
}

/// Nearest first.
fn ancestors(path: &str) -> impl Iterator<Item = Text> {
    let parents = Path::new(path).ancestors().skip(1).map(|parent| parent.to_string_lossy());
    parents.map(
        |parent| {
            if parent.ends_with(':') { format!("{parent}/").into() } else { parent.into() }
        },
    )
}

/// `files` are sorted by their paths.
fn files_below(files: &[(Text, ResourceId)], mount: &Resource) -> Vec<ResourceId> {
    let point = path_of(mount);
    let prefix = format!("{point}/");
    let from_there = files[files.partition_point(|(path, _)| **path < *prefix)..].iter();
    from_there
        .take_while(|(path, _)| !point.is_empty() && path.starts_with(&prefix))
        .map(|(_, id)| *id)
        .collect()
}
