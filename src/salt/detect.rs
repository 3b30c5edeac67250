//! Finding the ways to open a directory as a Salt pillar.

use std::path::{Path, PathBuf};

use super::master::{file, misspelled_root, usual_root};
use super::yaml;
use crate::fleet::{Candidate, Options};
use crate::project::Snapshot;
use crate::value::{Origin, Value};

/// How many files of a directory are looked into, to tell states from pillar.
const SAMPLED_FILES: usize = 30;
/// How many files that might be a master's are looked into.
const MAX_SUSPECTS: usize = 200;
const MAX_CANDIDATES: usize = 20;
/// Directories whose pillar is for trying a formula out, and no fleet's.
const FOR_TESTS: [&str; 7] = ["test", "tests", "example", "examples", "docs", "doc", "spec"];
/// Calls that only a state file has.
const STATE_CALLS: [&str; 8] = [
    "pkg.installed",
    "file.managed",
    "service.running",
    "cmd.run:",
    "user.present",
    "file.directory",
    "pkg.latest",
    "test.nop",
];

pub fn candidates(files: &Snapshot, options: &Options) -> Vec<Candidate> {
    let configured =
        |label: String| vec![Candidate { label, options: Vec::new(), is_configured: true }];
    if let Some(chosen) = options.one("salt-config").or(options.one("pillar-root")) {
        return configured(chosen.to_owned());
    }
    if let Some(root) = usual_root(files) {
        return configured(format!("{}/", files.source(root)));
    }
    let master = file::find(files);
    let names_data = |path: &&PathBuf| {
        let options = file::read(files, path).map(|configuration| configuration.options);
        options.map_or(true, |options| {
            options.contains_key("pillar_roots") || options.contains_key("ext_pillar")
        })
    };
    if let Some(path) = master.as_ref().filter(names_data) {
        return configured(files.source(path).to_string());
    }
    let mut found: Vec<Candidate> =
        pillar_roots(files).into_iter().map(|roots| by_roots(files, &roots)).collect();
    found.extend(masters_elsewhere(files).into_iter().filter(|master| master.has_roots_here).map(
        |master| Candidate {
            label: master.origin.source.to_string(),
            options: vec![("salt-config", master.origin.source.to_string())],
            is_configured: false,
        },
    ));
    found.truncate(MAX_CANDIDATES);
    if !options.has("grains-dir") && options.made_up_nodes().is_empty() {
        found
            .iter_mut()
            .for_each(|candidate| candidate.options.push(("sample-minions", String::new())));
    }
    if let Some(root) = misspelled_root(files).filter(|_| found.is_empty()) {
        found.push(Candidate {
            label: format!("{}/", files.source(root)),
            options: Vec::new(),
            is_configured: false,
        });
    }
    if let Some(master) = master.filter(|_| found.is_empty()) {
        found.push(Candidate {
            label: files.source(master).to_string(),
            options: Vec::new(),
            is_configured: false,
        });
    }
    found
}

pub fn option_for(files: &Snapshot, path: &Path) -> Option<&'static str> {
    if files.is_file(path.join("top.sls")) && !holds_states(files, path) {
        return Some("pillar-root");
    }
    let has_roots =
        || yaml::read(files, path).is_ok_and(|document| document.get("pillar_roots").is_some());
    (files.is_file(path) && (path.ends_with("master") || has_roots())).then_some("salt-config")
}

/// Whether the `top.sls` in this directory gives states, not pillar.
pub fn holds_states(files: &Snapshot, directory: &Path) -> bool {
    if directory.iter().next_back().is_some_and(|name| name.to_string_lossy().contains("pillar")) {
        return false;
    }
    let Some(listing) = files.list(directory) else { return false };
    let paths = listing.entries().iter().map(|entry| directory.join(entry.name.as_str()));
    let paths = paths.map(|path| if files.is_dir(&path) { path.join("init.sls") } else { path });
    let sampled = paths
        .filter(|path| path.extension() == Some("sls".as_ref()) && files.is_file(path))
        .take(SAMPLED_FILES);
    let mut texts = sampled.filter_map(|path| files.read_text(path).ok());
    // A pillar may hold states as data, but deeper than a state file has them.
    let is_call = |line: &str| {
        line.strip_prefix("  ").is_some_and(|rest| {
            STATE_CALLS.iter().any(|call| rest.trim_start().starts_with(call))
                && !rest.starts_with("   ")
        })
    };
    texts.any(|text| text.lines().any(is_call))
}

/// Each directory with a pillar's top file, likeliest first, with those that it seems to draw on.
pub fn pillar_roots(files: &Snapshot) -> Vec<Vec<PathBuf>> {
    let tops = files
        .survey()
        .files
        .iter()
        .filter(|path| path.ends_with("top.sls"))
        .filter_map(|path| path.parent());
    let is_named = |directory: &Path| directory.to_string_lossy().contains("pillar");
    let mut roots: Vec<&Path> = tops
        .take(MAX_SUSPECTS)
        .filter(|root| is_named(root) || !holds_states(files, root))
        .collect();
    for is_likelier in [&is_named as &dyn Fn(&Path) -> bool, &|root| !is_for_tests(root)] {
        if roots.iter().any(|root| is_likelier(root)) {
            roots.retain(|root| is_likelier(root));
        }
    }
    roots.sort_by_key(|root| !root.to_string_lossy().contains("prod"));
    roots
        .into_iter()
        .map(|root| [root.to_owned()].into_iter().chain(lenders(files, root)).collect())
        .collect()
}

fn is_for_tests(path: &Path) -> bool {
    path.iter().any(|step| FOR_TESTS.iter().any(|name| step == *name))
}

/// The directories beside a root that have no top file, and hold files that its top file names and it lacks.
fn lenders(files: &Snapshot, root: &Path) -> Vec<PathBuf> {
    let has = |root: &Path, name: &str| {
        files.is_file(root.join(format!("{name}.sls")))
            || files.is_file(root.join(name).join("init.sls"))
    };
    let text = files.read_text(root.join("top.sls")).unwrap_or_default();
    let items = text.lines().filter_map(|line| {
        line.trim().strip_prefix("- ").or_else(|| Some(line.split_once(": [")?.1))
    });
    let names =
        items.flat_map(|item| item.split([',', ']'])).map(|name| name.trim().replace('.', "/"));
    let lacking: Vec<String> = names
        .take(MAX_SUSPECTS)
        .filter(|name| !name.is_empty() && !name.starts_with('/') && !has(root, name))
        .collect();
    let Some(parent) = root.parent().filter(|parent| parent.to_string_lossy().contains("pillar"))
    else {
        return Vec::new();
    };
    let Some(listing) = files.list(parent) else { return Vec::new() };
    let siblings = listing.entries().iter().map(|entry| parent.join(entry.name.as_str()));
    siblings
        .filter(|sibling| {
            !files.is_file(sibling.join("top.sls")) && lacking.iter().any(|name| has(sibling, name))
        })
        .collect()
}

fn by_roots(files: &Snapshot, roots: &[PathBuf]) -> Candidate {
    let names: Vec<String> = roots.iter().map(|root| files.source(root).to_string()).collect();
    let environment = roots
        .first()
        .and_then(|root| sole_environment(files, root))
        .map(|name| name + "=")
        .unwrap_or_default();
    Candidate {
        label: names.iter().map(|name| format!("{name}/")).collect::<Vec<_>>().join(" + "),
        options: names.iter().map(|name| ("pillar-root", format!("{environment}{name}"))).collect(),
        is_configured: false,
    }
}

/// The environment that a top file is written for, if it has no section for `base`.
fn sole_environment(files: &Snapshot, root: &Path) -> Option<String> {
    let text = files.read_text(root.join("top.sls")).ok()?;
    let headings = text
        .lines()
        .filter_map(|line| line.trim_end().strip_suffix(':'))
        .filter(|name| !name.starts_with([' ', '#']));
    let names: Vec<&str> = headings
        .map(|name| name.trim_matches(['\'', '"']))
        .filter(|name| *name != "include")
        .collect();
    let is_plain = |name: &&str| *name != "base" && !name.contains('{');
    names.iter().all(is_plain).then(|| names.first().map(|name| (*name).to_owned()))?
}

/// A file that looks like a master's configuration, in a place where none is looked for.
pub struct Elsewhere {
    /// The first option in it that bears on the pillar, and its line.
    pub option: &'static str,
    pub origin: Origin,
    /// It is no template, so that `--salt-config` can take it.
    pub is_readable: bool,
    has_roots_here: bool,
}

impl Elsewhere {
    /// Whether its option could make another value win.
    pub fn changes_merging(&self) -> bool {
        !["nodegroups", "pillar_roots"].contains(&self.option)
    }
}

pub fn masters_elsewhere(files: &Snapshot) -> Vec<Elsewhere> {
    const TELLING: [&str; 6] = [
        "pillar_source_merging_strategy",
        "pillar_merge_lists",
        "pillar_includes_override_sls",
        "ext_pillar",
        "nodegroups",
        "pillar_roots",
    ];
    let is_suspect = |path: &&PathBuf| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let is_dropped_in = path.parent().is_some_and(|parent| parent.ends_with("master.d"));
        let is_about_pillar = name.contains("pillar") && name.contains(".conf");
        (name.contains("master") || name.starts_with("minion") || is_dropped_in || is_about_pillar)
            && !name.ends_with(".sls")
            && !is_for_tests(path)
    };
    let suspects = files.survey().files.iter().filter(is_suspect).take(MAX_SUSPECTS);
    let found = suspects.filter_map(|path| {
        let text = files.read_text(path).ok()?;
        let line_of = |option: &str| {
            text.lines().position(|line| {
                line.strip_prefix(option).is_some_and(|rest| rest.starts_with(':'))
            })
        };
        let (option, line) =
            TELLING.into_iter().find_map(|option| Some((option, line_of(option)? as u32 + 1)))?;
        let document = yaml::read(files, path).ok().filter(|_| !crate::jinja::is_template(&text));
        let environments =
            document.as_ref().and_then(|document| document.get("pillar_roots")).into_iter();
        let mut roots = environments
            .flat_map(Value::children)
            .flat_map(Value::children)
            .filter_map(Value::as_str);
        let has_roots_here = roots.any(|root| {
            files.locate(root).is_some_and(|root| files.is_file(root.path.join("top.sls")))
        });
        drop(roots);
        Some(Elsewhere {
            option,
            origin: files.source(path).line(line),
            is_readable: document.is_some(),
            has_roots_here,
        })
    });
    found.collect()
}
