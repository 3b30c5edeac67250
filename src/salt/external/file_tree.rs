//! `file_tree`: directories as dictionaries and files as text, for the minion's groups and for
//! itself.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Arguments, Call, Result, entries_of, fail, nested, nodegroups};
use crate::diagnostic::Diagnostic;
use crate::format::glob::Glob;
use crate::project::Kind;
use crate::python;
use crate::salt::master::Master;
use crate::salt::merge::{Lists, Merging, PillarPart};
use crate::salt::minions::Minions;
use crate::value::{Key, Map, Value};

const PARAMETERS: [&str; 8] = [
    "root_dir",
    "follow_dir_links",
    "debug",
    "keep_newline",
    "render_default",
    "renderer_blacklist",
    "renderer_whitelist",
    "template",
];
/// How many names, and how many levels, one minion's tree may have. Links that lead round in a loop
/// end at these limits.
const MAX_NAMES: usize = 100_000;
const MAX_LEVELS: usize = 32;

struct TreeWalk<'c, 'a> {
    call: &'c mut Call<'a>,
    follows_links: bool,
    /// The paths of the files that keep their last newline.
    keep_newline: Vec<Glob>,
    holds_templates: bool,
    /// How many names have been listed so far.
    names: usize,
    data: Map,
}

pub fn ask(call: &mut Call) -> Result<PillarPart> {
    let arguments = call.arguments(&PARAMETERS)?;
    let keep_newline = match arguments
        .get("keep_newline")
        .map(|value| (value.as_bool(), value.as_list()))
    {
        None | Some((Some(false), _)) => Vec::new(),
        Some((Some(true), _)) => vec![Glob::new("*")],
        Some((_, Some(globs))) => globs.iter().map(|glob| Glob::new(&python::text(glob))).collect(),
        Some(_) => return fail("keep_newline must be true, false or a list of globs"),
    };
    let roots = roots(call.master, arguments.required_text("root_dir")?)?;
    let mut walk = TreeWalk {
        call,
        follows_links: arguments.given("follow_dir_links").is_some(),
        keep_newline,
        holds_templates: arguments.given("template").is_some(),
        names: 0,
        data: Map::default(),
    };
    for root in &roots {
        walk.root(root)?;
    }
    Ok(PillarPart::new(Arc::new(walk.data)))
}

/// The directories under `hosts` that are for none of these minions.
pub fn other_hosts(master: &Master, arguments: &Value, minions: &Minions) -> Vec<PathBuf> {
    let root_dir = Arguments::bind(arguments, &PARAMETERS)
        .and_then(|arguments| arguments.required_text("root_dir"));
    let mut others = Vec::new();
    for root in root_dir.and_then(|root_dir| roots(master, root_dir)).unwrap_or_default() {
        let hosts = root.join("hosts");
        for entry in master.files.list(&hosts).iter().flat_map(|listing| listing.entries()) {
            if entry.kind == Kind::Directory && minions.nodes.id(&entry.name).is_none() {
                others.push(hosts.join(entry.name.as_str()));
            }
        }
    }
    others
}

/// The directories that `root_dir` stands for. Salt takes a relative one to be in each root of the
/// pillarenv.
fn roots(master: &Master, root_dir: &str) -> Result<Vec<PathBuf>> {
    if root_dir.starts_with('/') {
        return Ok(vec![master.locate(root_dir)]);
    }
    match master
        .pillarenv
        .as_ref()
        .and_then(|name| master.settings.pillar_roots.as_ref()?.get(name))
    {
        Some(roots) => Ok(roots
            .children()
            .filter_map(Value::as_str)
            .map(|root| master.locate(root).join(root_dir))
            .collect()),
        None => fail(format!(
            "root_dir {root_dir} is relative, which needs a pillarenv (--env) that pillar_roots has"
        )),
    }
}

impl TreeWalk<'_, '_> {
    fn root(&mut self, root: &Path) -> Result<()> {
        let files = &self.call.master.files;
        let source = files.source(root);
        if !files.is_dir(root) {
            let absent = Diagnostic::new(format!("root_dir {source} is no directory"));
            self.call.fail_in_part(absent.lacking(source).into());
            return Ok(());
        }
        self.call.reply.source.get_or_insert(source);
        let mut groups = nodegroups::of_minion(self.call, |name| {
            files.is_dir(root.join("nodegroups").join(name))
        });
        // Salt takes them in the file system's order, which differs between machines.
        groups.sort();
        let own = self.call.with_id_in_path("hosts/ID", "ID")?;
        let of_groups = groups.iter().map(|name| format!("nodegroups/{name}"));
        for top in of_groups.chain([own]).map(|top| root.join(top)) {
            if files.exists(&top) {
                self.directory(&top, &mut Vec::new())?;
            }
        }
        Ok(())
    }

    fn directory(&mut self, directory: &Path, keys: &mut Vec<Key>) -> Result<()> {
        let files = &self.call.master.files;
        let Some(listing) = files.list(directory) else {
            let at = files.source(directory).whole();
            self.call
                .fail_in_part(Diagnostic::at(at, "this is no directory that can be read").into());
            return Ok(());
        };
        self.names += listing.entries().len();
        if self.names > MAX_NAMES || keys.len() > MAX_LEVELS {
            let limits = format!(
                "the tree has more than the limit of {MAX_NAMES} names or {MAX_LEVELS} levels"
            );
            return Err(Diagnostic::at(files.source(directory).whole(), limits)
                .cannot_know()
                .into());
        }
        for entry in listing.entries() {
            let path = directory.join(entry.name.as_str());
            keys.push(entry.name.clone().into());
            if entry.kind != Kind::Directory {
                match self.file(&path, keys) {
                    Ok(value) => self.add(keys, value),
                    Err(error) => self.call.fail_in_part(error),
                }
            } else if (entry.is_link && !self.follows_links)
                || files.list(&path).is_some_and(|it| it.entries().is_empty())
            {
                self.add(keys, Value::map(Map::default(), files.source(&path).whole()));
            } else {
                self.directory(&path, keys)?;
            }
            keys.pop();
        }
        Ok(())
    }

    fn file(&mut self, path: &Path, keys: &[Key]) -> Result<Value> {
        let files = &self.call.master.files;
        let bytes = files.read(path)?.bytes;
        let origin = files.source(path).line(1);
        if self.holds_templates {
            let why = "whowins does not render the templates of a file_tree";
            self.call.fail_in_part(Diagnostic::at(origin, why).cannot_know().into());
            return Ok(Value::unknown(why, origin));
        }
        // Salt's globs see a file at the top as `./name`.
        let steps: Vec<_> = keys.iter().map(Key::text).collect();
        let name = if keys.len() == 1 { format!("./{}", steps[0]) } else { steps.join("/") };
        let trimmed = bytes
            .strip_suffix(b"\n")
            .filter(|_| !self.keep_newline.iter().any(|glob| glob.matches(&name)));
        Ok(Value::text(String::from_utf8_lossy(trimmed.unwrap_or(&bytes)), origin))
    }

    /// Merges one value in under these keys. Each file is a layer, so that an explanation names
    /// files.
    fn add(&mut self, keys: &[Key], value: Value) {
        let source = value.origin.source;
        let branch = entries_of(&nested(keys.iter().cloned(), value));
        Merging::Recurse(Lists::Replace).apply(&mut self.data, &branch);
        self.call.layer(source, &branch);
    }
}
