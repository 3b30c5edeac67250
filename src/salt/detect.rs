//! Finding the ways to open a directory as a Salt pillar.

use std::path::{Path, PathBuf};

use super::fleet::has_loose_files;
use super::master::{USUAL_STATE_PLACES, file, misspelled_root, unread_masters, usual_root};
use super::options::SaltOptions;
use super::yaml;
use crate::fleet::{Candidate, Evidence};
use crate::project::{Kind, Snapshot};
use crate::value::Value;

/// How many files of a directory are looked into, to tell states from pillar.
const SAMPLED_FILES: usize = 30;
/// How many files that might be a top file or a master's configuration are looked into.
pub const MAX_SUSPECTS: usize = 200;
const MAX_CANDIDATES: usize = 20;
/// Directories whose pillar is for trying a formula out, and no fleet's.
const FOR_TESTS: [&str; 7] = ["test", "tests", "example", "examples", "docs", "doc", "spec"];
const CI_FOLDERS: [&str; 8] =
    [".ci", ".cicd", ".circleci", ".github", ".gitlab", ".gitlab-ci", ".jenkins", ".travis"];
/// How many levels of those folders are searched.
const MAX_CI_DEPTH: usize = 4;
/// The starts of calls that only a state file has.
const STATE_CALLS: [&str; 12] = [
    "pkg.installed",
    "pkg.latest",
    "pkgrepo.managed",
    "file.managed",
    "file.directory",
    "file.recurse",
    "file.symlink",
    "service.running",
    "cmd.run:",
    "user.present",
    "group.present",
    "test.nop",
];

/// The ways to open the project, likeliest first. There is only one where the options, a usual
/// place or the master's configuration say where the pillar is.
pub fn candidates(files: &Snapshot, options: &SaltOptions) -> Vec<Candidate> {
    let configured = |label| vec![Candidate { evidence: Evidence::Configured, ..guess(label) }];
    let last_root = options.pillar_roots.and_then(<[String]>::last).map(String::as_str);
    if let Some(chosen) = options.master_file.or(last_root) {
        return configured(chosen.to_owned());
    }
    if let Some(root) = usual_root(files) {
        return configured(format!("{}/", files.source(root)));
    }
    let master = file::find(files);
    if let Some(path) = master.as_ref().filter(|path| may_name_pillar(files, path)) {
        return configured(files.source(path).to_string());
    }

    let of_states = master.as_deref().map(|master| state_roots(files, master)).unwrap_or_default();
    let roots = pillar_roots(files).into_iter().filter(|roots| !of_states.contains(&roots[0]));
    let mut found: Vec<Candidate> = roots.map(|roots| by_roots(files, &roots)).collect();
    for master in unread_masters(files).into_iter().filter(|master| master.has_roots_here) {
        let path = master.origin.source.to_string();
        found.push(Candidate { options: vec![("salt-config", path.clone())], ..guess(path) });
    }
    found.truncate(MAX_CANDIDATES);
    if options.grains_dir.is_none() && options.made_up_minions.is_empty() {
        for candidate in &mut found {
            candidate.options.push(("sample-minions", String::new()));
        }
    }
    if !found.is_empty() {
        return found;
    }
    // These open with a warning that says why the pillar is empty.
    let misspelled = misspelled_root(files).map(|root| format!("{}/", files.source(root)));
    let label = misspelled.or_else(|| Some(files.source(master?).to_string()));
    let has_top = |place: &&str| files.is_file(Path::new(place).join("top.sls"));
    let states =
        || Some(format!("{}/", files.source(USUAL_STATE_PLACES.into_iter().find(has_top)?)));
    match label.or_else(states) {
        Some(label) => vec![guess(label)],
        None => without_pillar_top(files, options),
    }
}

/// Offers states that lie in no usual place, or else files for which no top file is here.
fn without_pillar_top(files: &Snapshot, options: &SaltOptions) -> Vec<Candidate> {
    let with_samples = |label, mut options: Vec<_>| {
        options.push(("sample-minions", String::new()));
        Candidate { label, options, evidence: Evidence::Slight }
    };
    if !options.state_roots.is_empty() || options.grains_dir.is_some() {
        return Vec::new();
    }
    let tops =
        files.survey().files.iter().filter(|it| it.ends_with("top.sls") && !is_for_tests(it));
    let mut found = Vec::new();
    for root in tops.filter_map(|top| top.parent()).take(MAX_CANDIDATES) {
        let name = files.source(root).to_string();
        found.push(with_samples(format!("{name}/"), vec![("state-root", name)]));
    }
    if found.is_empty() && has_loose_files(files) {
        found.push(with_samples("a made-up minion for each formula".to_owned(), Vec::new()));
    }
    found
}

fn guess(label: String) -> Candidate {
    Candidate { label, options: Vec::new(), evidence: Evidence::Found }
}

/// Whether a master's configuration says where pillar data is, or cannot be read.
fn may_name_pillar(files: &Snapshot, master: &Path) -> bool {
    let Ok(file::Configuration { options, .. }) = file::read(files, master) else { return true };
    options.contains_key("pillar_roots") || options.contains_key("ext_pillar")
}

/// The directories that a master's configuration has as its `file_roots`.
fn state_roots(files: &Snapshot, master: &Path) -> Vec<PathBuf> {
    let options = file::read(files, master).unwrap_or_default().options;
    let roots = options.get("file_roots").into_iter().flat_map(Value::children);
    let roots = roots.flat_map(Value::children).filter_map(Value::as_str);
    roots.filter_map(|root| Some(files.locate(root)?.path)).collect()
}

/// The option that takes this path, if the path looks like a pillar root or a master's
/// configuration.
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
    if USUAL_STATE_PLACES.iter().any(|place| !place.is_empty() && directory == Path::new(place)) {
        return true;
    }
    if directory.ends_with("states") || directory.ends_with("state") {
        return true;
    }
    let inside = |directory: &Path| -> Vec<PathBuf> {
        let listing = files.list(directory);
        let entries = listing.iter().flat_map(|listing| listing.entries());
        entries.map(|entry| directory.join(entry.name.as_str())).collect()
    };
    // The files at the top may all be lists of includes, so the top file's names lead further down.
    let top = files.text_if_any(&directory.join("top.sls").to_string_lossy());
    let mut paths = Vec::new();
    for named in names_in_top(&top).take(SAMPLED_FILES).map(|name| directory.join(name)) {
        paths.push(named.with_added_extension("sls"));
        if files.is_dir(&named) {
            paths.extend(inside(&named));
        }
    }
    let is_sls = |path: &PathBuf| path.extension() == Some("sls".as_ref()) && files.is_file(path);
    let with_init = |path: PathBuf| if files.is_dir(&path) { path.join("init.sls") } else { path };
    let at_the_top =
        inside(directory).into_iter().map(with_init).filter(is_sls).take(SAMPLED_FILES);
    let sampled = at_the_top.chain(paths.into_iter().filter(is_sls).take(SAMPLED_FILES));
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

/// Each directory with a pillar's top file, likeliest first. After each come the directories that
/// it seems to draw on.
pub fn pillar_roots(files: &Snapshot) -> Vec<Vec<PathBuf>> {
    let surveyed = &files.survey().files;
    let has_sls = surveyed.iter().any(|path| path.extension() == Some("sls".as_ref()));
    let for_ci = if has_sls { hidden_roots(files) } else { Vec::new() };
    let tops = surveyed.iter().filter(|path| path.ends_with("top.sls"));
    let tops = tops.filter_map(|path| path.parent()).chain(for_ci.iter().map(PathBuf::as_path));
    let is_named = |directory: &Path| directory.to_string_lossy().contains("pillar");
    let mut roots: Vec<&Path> = tops
        .take(MAX_SUSPECTS)
        .filter(|root| is_named(root) || !holds_states(files, root))
        .collect();
    prefer(&mut roots, is_named);
    prefer(&mut roots, |root| !is_for_tests(root));
    roots.sort_by_key(|root| !root.to_string_lossy().contains("prod"));
    roots
        .into_iter()
        .map(|root| [root.to_owned()].into_iter().chain(sibling_roots(files, root)).collect())
        .collect()
}

/// The pillar roots in the hidden folders of CI services, such as `.travis/test_pillars`. The survey
/// passes those folders by.
fn hidden_roots(files: &Snapshot) -> Vec<PathBuf> {
    let directories_in = |directory: &PathBuf| -> Vec<PathBuf> {
        let Some(listing) = files.list(directory) else { return Vec::new() };
        let entries = listing.entries().iter().filter(|entry| entry.kind == Kind::Directory);
        entries.take(SAMPLED_FILES).map(|entry| directory.join(entry.name.as_str())).collect()
    };
    let mut level: Vec<PathBuf> = CI_FOLDERS.iter().map(PathBuf::from).collect();
    level.retain(|folder| files.is_dir(folder));
    let mut roots = Vec::new();
    for _ in 0..MAX_CI_DEPTH {
        roots.extend(level.iter().filter(|place| files.is_file(place.join("top.sls"))).cloned());
        level = level.iter().flat_map(directories_in).collect();
    }
    roots
}

/// Keeps only the roots that pass the test, if there are any.
fn prefer(roots: &mut Vec<&Path>, is_likelier: impl Fn(&Path) -> bool) {
    if roots.iter().any(|root| is_likelier(root)) {
        roots.retain(|root| is_likelier(root));
    }
}

pub fn is_for_tests(path: &Path) -> bool {
    path.iter().any(|step| FOR_TESTS.iter().chain(&CI_FOLDERS).any(|name| step == *name))
}

/// The directories beside a root that have no top file, and hold files that its top file names and
/// it lacks.
fn sibling_roots(files: &Snapshot, root: &Path) -> Vec<PathBuf> {
    let has = |root: &Path, name: &str| {
        files.is_file(root.join(format!("{name}.sls")))
            || files.is_file(root.join(name).join("init.sls"))
    };
    let text = files.read_text(root.join("top.sls")).unwrap_or_default();
    let lacking: Vec<String> =
        names_in_top(&text).take(MAX_SUSPECTS).filter(|name| !has(root, name)).collect();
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

/// The SLS names in the text of a top file, with `/` for their dots.
fn names_in_top(text: &str) -> impl Iterator<Item = String> {
    let items = text.lines().filter_map(|line| {
        line.trim().strip_prefix("- ").or_else(|| Some(line.split_once(": [")?.1))
    });
    let names =
        items.flat_map(|item| item.split([',', ']'])).map(|name| name.trim().replace('.', "/"));
    names.filter(|name| !name.is_empty() && !name.starts_with('/'))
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
        evidence: Evidence::Found,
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
    let first = names.first()?;
    names.iter().all(is_plain).then(|| (*first).to_owned())
}
