//! `git`: each remote is a pillar tree of its own, read from one commit.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use super::{Call, Result, SourceError, arguments, cannot_know, fail};
use crate::outside::{Fetched, Remote, side_by_side, without_credentials};
use crate::project::Snapshot;
use crate::python;
use crate::salt::MinionView;
use crate::salt::compile::compile;
use crate::salt::master::Master;
use crate::salt::merge::PillarPart;
use crate::salt::tree::{Root, Tree};
use crate::value::{Source, Text, Value};

const USUAL_REFSPECS: [&str; 2] =
    ["+refs/heads/*:refs/remotes/origin/*", "+refs/tags/*:refs/tags/*"];

/// The checkouts of one `git` source. They are fetched for the first minion that asks, and shared
/// by all.
#[derive(Default)]
pub struct Trees(OnceLock<Checkouts>);

struct Checkouts {
    /// A tree for each remote that has no mountpoint.
    trees: Vec<RemoteTree>,
    errors: Vec<SourceError>,
    timing: Option<(Instant, Duration)>,
}

struct RemoteTree {
    source: Source,
    environment: Text,
    tree: Tree,
}

/// The pillar directory in the commit that was fetched from one remote.
struct Checkout {
    source: Source,
    environment: Text,
    root: Root,
}

/// One remote of the list, with its settings.
struct Repository {
    remote: Remote,
    environment: Text,
    root: PathBuf,
    mountpoint: PathBuf,
}

pub fn ask(call: &mut Call) -> Result<PillarPart> {
    let master = call.master;
    let entry = call.entry;
    let checkouts = entry.trees.0.get_or_init(|| Checkouts::fetch(master, &entry.arguments));
    call.reply.timing = checkouts.timing;
    let mut errors = checkouts.errors.iter().cloned();
    // If no remote was read, the first error is the failure of the whole source.
    let only_answer = if checkouts.trees.is_empty() { errors.next() } else { None };
    for error in errors {
        call.fail_in_part(error);
    }
    if let Some(error) = only_answer {
        return Err(error);
    }
    let is_unmerged = master.settings.keeps_environments_apart();
    let view = MinionView { pillar: &Arc::default(), ..call.view };
    let mut parts = Vec::new();
    for RemoteTree { source, environment, tree } in &checkouts.trees {
        call.reply.source.get_or_insert(*source);
        let pillarenv = (is_unmerged || master.pillarenv.is_some()).then_some(environment.as_str());
        let cx = &mut call.reply.cx;
        let compiled = if call.is_tracing {
            cx.traced(|cx| compile(view, tree, pillarenv, cx)).0?
        } else {
            compile(view, tree, pillarenv, cx)?
        };
        for layer in compiled.layers {
            call.add_layer(layer);
        }
        parts.push(compiled.part);
    }
    Ok(master.merger.merge(parts))
}

impl Checkouts {
    fn fetch(master: &Master, written: &Value) -> Self {
        let mut errors = Vec::new();
        let mut repositories = Vec::new();
        for item in arguments::one_or_many(written) {
            match Repository::new(master, item) {
                Ok(repository) => repositories.push(repository),
                Err(error) => errors.push(error),
            }
        }
        repositories.retain(|repository| {
            master.pillarenv.as_ref().is_none_or(|name| *name == repository.environment)
        });

        let answers = side_by_side(&repositories, |repository| {
            master.outside.fetch_commit(&repository.remote)
        });
        let timing =
            answers.iter().filter_map(|answer| answer.timing).max_by_key(|(_, took)| *took);
        let mut checkouts = Vec::new();
        for (repository, answer) in repositories.iter().zip(answers) {
            let fetched = answer.result.map_err(SourceError::Outside);
            match fetched.and_then(|fetched| repository.checkout(&fetched)) {
                Ok(checkout) => checkouts.push(checkout),
                Err(error) => errors.push(error),
            }
        }
        let unmounted = checkouts.iter().filter(|it| it.root.mountpoint.as_os_str().is_empty());
        let trees = unmounted.map(|checkout| checkout.tree(master, &checkouts)).collect();
        Self { trees, errors, timing }
    }
}

impl Checkout {
    /// The remote's own files, and behind them those of the other remotes of its environment.
    fn tree(&self, master: &Master, all: &[Self]) -> RemoteTree {
        let mut roots = vec![self.root.clone()];
        if master.settings.git_includes {
            let is_sibling = |other: &&Self| {
                !std::ptr::eq(*other, self) && other.environment == self.environment
            };
            roots.extend(all.iter().filter(is_sibling).map(|other| other.root.clone()));
        }
        let environment = self.environment.clone();
        let tree = Tree::new([(environment.clone(), roots)]);
        RemoteTree { source: self.source, environment, tree }
    }
}

impl Repository {
    /// Reads `BRANCH URL`, alone or as the key of a list of settings.
    fn new(master: &Master, item: &Value) -> Result<Self> {
        let (name, settings) = match item.as_map().and_then(|named| named.first()) {
            Some((name, settings)) => (name.as_str(), Some(settings)),
            None => (item.as_str(), None),
        };
        let Some(name) = name else {
            return fail(format!("a remote is {}, not BRANCH URL", item.type_name()));
        };
        // A remote's own setting beats the master's option for all remotes.
        let value = |name: &str| {
            let mut own = settings.into_iter().flat_map(arguments::one_or_many).rev();
            own.find_map(|setting| setting.get(name))
                .or_else(|| master.option(&format!("git_pillar_{name}")))
        };
        let setting = |name: &str| {
            let value = value(name).filter(|value| !value.is_null())?;
            Some(python::text(value).into_owned()).filter(|text| !text.is_empty())
        };
        let (branch, url) = match name.trim().split_once(char::is_whitespace) {
            Some((branch, url)) => (branch.to_owned(), url.trim_start()),
            None => (setting("branch").unwrap_or_else(|| "master".to_owned()), name.trim()),
        };
        for (name, usual) in [("ref_types", ["branch", "tag"]), ("refspecs", USUAL_REFSPECS)] {
            let has =
                |list: &Value, wanted| list.children().any(|item| item.as_str() == Some(wanted));
            if value(name).is_some_and(|list| !usual.into_iter().all(|wanted| has(list, wanted))) {
                return cannot_know(format!("whowins does not follow the setting {name}"));
            }
        }
        let base = setting("base").unwrap_or_else(|| "master".to_owned());
        let asked = master.served_environment();
        let fixed_target = setting("all_saltenvs").filter(|_| branch == "__env__");
        // The branch `__env__` is the one that is named like the environment that is asked for.
        let target = match branch.as_str() {
            "__env__" if asked == "base" => base.clone(),
            "__env__" => asked.to_owned(),
            _ => branch,
        };
        let environment = match setting("env") {
            _ if fixed_target.is_some() => asked.to_owned(),
            Some(name) if name == "__env__" => master
                .pillarenv
                .as_deref()
                .or(master.settings.saltenv())
                .unwrap_or(&base)
                .to_owned(),
            Some(name) => name,
            None if target == base => "base".to_owned(),
            None => target.clone(),
        };
        let path = |name| {
            setting(name).unwrap_or_default().trim_start_matches("salt://").trim_matches('/').into()
        };
        let names =
            [fixed_target.unwrap_or(target)].into_iter().chain(setting("fallback")).collect();
        let remote = Remote { url: located(master, url), names };
        if remote.url.starts_with('/') {
            master.files.require_not_left_out(remote.url.as_ref())?;
        }
        Ok(Self {
            remote,
            environment: environment.into(),
            root: path("root"),
            mountpoint: path("mountpoint"),
        })
    }

    fn checkout(&self, fetched: &Fetched) -> Result<Checkout> {
        let label = format!("git {} {}", without_credentials(&self.remote.url), fetched.name);
        let files = Snapshot::of_remote(&label, &fetched.repository, &fetched.commit);
        if !files.is_dir(&self.root) {
            return fail(format!("{label} has no directory {}", self.root.display()));
        }
        let root = Root { mountpoint: self.mountpoint.clone(), ..Root::new(&files, &self.root) };
        Ok(Checkout { source: Source::named(&label), environment: self.environment.clone(), root })
    }
}

/// A repository on the master's disk is a server path like any other.
fn located(master: &Master, url: &str) -> String {
    match url.strip_prefix("file://").unwrap_or(url) {
        path if path.starts_with('/') => {
            master.files.absolute(master.locate(path)).display().to_string()
        }
        _ => url.to_owned(),
    }
}
