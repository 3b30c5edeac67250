//! `git`: each remote is a pillar tree of its own, read from one commit.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use super::{Call, Result, Trouble, arguments, cannot_know, fail};
use crate::outside::{Fetched, Remote, side_by_side, without_credentials};
use crate::project::Snapshot;
use crate::python;
use crate::salt::Job;
use crate::salt::compile::compile;
use crate::salt::master::Master;
use crate::salt::merge::Part;
use crate::salt::tree::{Root, Tree};
use crate::value::{Source, Text, Value};

const USUAL_REFSPECS: [&str; 2] =
    ["+refs/heads/*:refs/remotes/origin/*", "+refs/tags/*:refs/tags/*"];

/// Fetched for the first minion that asks, and shared by all.
#[derive(Default)]
pub struct Trees(OnceLock<Checkouts>);

struct Checkouts {
    /// Each remote that is not mounted, with its environment.
    trees: Vec<(Source, Text, Tree)>,
    troubles: Vec<Trouble>,
    timing: Option<(Instant, Duration)>,
}

/// One item of the list.
struct Repository {
    remote: Remote,
    environment: Text,
    root: PathBuf,
    mountpoint: PathBuf,
}

pub fn ask(call: &mut Call) -> Result<Part> {
    let (master, entry) = (call.master, call.entry);
    let checkouts = entry.trees.0.get_or_init(|| Checkouts::fetch(master, &entry.arguments));
    call.reply.timing = checkouts.timing;
    let mut troubles = checkouts.troubles.iter().cloned();
    let only_answer = if checkouts.trees.is_empty() { troubles.next() } else { None };
    troubles.for_each(|trouble| call.fail_in_part(trouble));
    if let Some(trouble) = only_answer {
        return Err(trouble);
    }
    let is_unmerged =
        master.option("pillar_source_merging_strategy").and_then(Value::as_str) == Some("none");
    let job = Job { pillar: &Arc::default(), ..call.job };
    let mut parts = Vec::new();
    for (source, environment, tree) in &checkouts.trees {
        call.reply.source.get_or_insert(*source);
        let pillarenv = (is_unmerged || master.pillarenv.is_some()).then_some(environment.as_str());
        let compiled = match &mut call.reply.cx {
            cx if call.is_tracing => cx.traced(|cx| compile(job, tree, pillarenv, cx)).0,
            cx => compile(job, tree, pillarenv, cx),
        }?;
        compiled.layers.into_iter().for_each(|layer| call.add_layer(layer));
        parts.push(compiled.part);
    }
    Ok(master.folds.merge(parts))
}

impl Checkouts {
    fn fetch(master: &Master, written: &Value) -> Self {
        let mut troubles = Vec::new();
        let items =
            arguments::one_or_many(written).iter().map(|item| Repository::new(master, item));
        let mut repositories: Vec<_> =
            items.filter_map(|item| item.map_err(|trouble| troubles.push(trouble)).ok()).collect();
        repositories.retain(|repository| {
            master.pillarenv.as_ref().is_none_or(|name| *name == repository.environment)
        });

        let answers = side_by_side(&repositories, |repository| {
            master.outside.fetch_commit(&repository.remote)
        });
        let timing =
            answers.iter().filter_map(|answer| answer.timing).max_by_key(|(_, took)| *took);
        let mut roots = Vec::new();
        for (repository, answer) in repositories.iter().zip(answers) {
            match answer
                .result
                .map_err(Trouble::Outside)
                .and_then(|fetched| repository.root(&fetched))
            {
                Ok((source, root)) => roots.push((source, &repository.environment, root)),
                Err(trouble) => troubles.push(trouble),
            }
        }
        let lends = master.option("git_pillar_includes").is_none_or(python::is_true);
        let unmounted = roots
            .iter()
            .enumerate()
            .filter(|(_, (_, _, root))| root.mountpoint.as_os_str().is_empty());
        let trees = unmounted.map(|(index, (source, environment, own))| {
            let others = roots
                .iter()
                .enumerate()
                .filter(|(other, (_, its, _))| lends && *other != index && its == environment);
            let roots =
                [own].into_iter().chain(others.map(|(_, (_, _, root))| root)).cloned().collect();
            (*source, Text::clone(environment), Tree::new([(Text::clone(environment), roots)]))
        });
        Self { trees: trees.collect(), troubles, timing }
    }
}

impl Repository {
    /// `BRANCH URL`, alone or as the key of a list of settings.
    fn new(master: &Master, item: &Value) -> Result<Self> {
        let (name, settings) = match item.as_map().and_then(|named| named.first()) {
            Some((name, settings)) => (name.as_str(), Some(settings)),
            None => (item.as_str(), None),
        };
        let Some(name) = name else {
            return fail(format!("a remote is {}, not BRANCH URL", item.type_name()));
        };
        let own = |name: &str| {
            arguments::one_or_many(settings?).iter().rev().find_map(|setting| setting.get(name))
        };
        let setting = |name: &str| {
            let value = own(name)
                .or_else(|| master.option(&format!("git_pillar_{name}")))
                .filter(|it| !it.is_null())?;
            Some(python::text(value).into_owned()).filter(|text| !text.is_empty())
        };
        let (branch, url) = match name.trim().split_once(char::is_whitespace) {
            Some((branch, url)) => (branch.to_owned(), url.trim_start()),
            None => (setting("branch").unwrap_or_else(|| "master".to_owned()), name.trim()),
        };
        let list = |name: &str| own(name).or_else(|| master.option(&format!("git_pillar_{name}")));
        for (name, usual) in [("ref_types", ["branch", "tag"]), ("refspecs", USUAL_REFSPECS)] {
            let has =
                |list: &Value, wanted| list.children().any(|item| item.as_str() == Some(wanted));
            if list(name).is_some_and(|list| !usual.into_iter().all(|wanted| has(list, wanted))) {
                return cannot_know(format!("whowins does not follow the setting {name}"));
            }
        }
        let base = setting("base").unwrap_or_else(|| "master".to_owned());
        let asked = master.served_environment();
        let fixed_target = setting("all_saltenvs").filter(|_| branch == "__env__");
        let target = match branch.as_str() {
            "__env__" if asked == "base" => base.clone(),
            "__env__" => asked.to_owned(),
            _ => branch,
        };
        let environment = match setting("env") {
            _ if fixed_target.is_some() => asked.to_owned(),
            Some(name) if name == "__env__" => {
                master.pillarenv.as_deref().or(master.saltenv()).unwrap_or(&base).to_owned()
            }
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

    fn root(&self, fetched: &Fetched) -> Result<(Source, Root)> {
        let label = format!("git {} {}", without_credentials(&self.remote.url), fetched.name);
        let files = Snapshot::of_remote(&label, &fetched.repository, &fetched.commit);
        if !files.is_dir(&self.root) {
            return fail(format!("{label} has no directory {}", self.root.display()));
        }
        Ok((
            Source::named(&label),
            Root { mountpoint: self.mountpoint.clone(), ..Root::new(&files, &self.root) },
        ))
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
