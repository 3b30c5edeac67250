//! Minions without a directory of grains: those that the roster and the top files name, and samples.

use std::path::PathBuf;
use std::sync::Arc;

use crate::fleet::Cx;
use crate::salt::Job;
use crate::salt::master::{Master, file};
use crate::salt::minions::{Listed, Minion};
use crate::salt::render::Template;
use crate::salt::target::Target;
use crate::salt::top::{Entry, Top};
use crate::salt::tree::{File, Tree};
use crate::value::{Map, Source, Text, Value};

/// Stands for any minion where a template asks for the id. It has nothing that `replace` or `split` would act on.
pub const ANY_ID: &str = "whowinsanyminion";

/// Does something as a minion of which nothing is known.
pub fn as_any_minion<T>(master: &Master, work: impl FnOnce(Job) -> T) -> T {
    work(Job { master, minion: &Minion::bare(ANY_ID), pillar: &Arc::default() })
}

/// The targets that the top files have for every minion, each with its environment.
pub fn common_targets(master: &Master, tree: &Tree) -> Vec<(Text, Arc<Entry>)> {
    let top = as_any_minion(master, |job| {
        Top::read(job, tree, master.pillarenv.as_deref(), &mut Cx::default())
    });
    let sections = top.unwrap_or_default().sections;
    let entries = sections.iter().flat_map(|section| {
        section.entries().into_iter().map(|entry| (section.environment.clone(), entry.clone()))
    });
    entries.filter(|(_, entry)| !entry.text.contains(ANY_ID)).collect()
}

/// salt-ssh's roster, if there is one, and its minions with the grains that it gives them.
pub fn roster(master: &Master, tree: &Tree, cx: &mut Cx) -> Option<(Source, Listed)> {
    let files = &master.files;
    let configured = file::saltfile_path(files, "roster_file")
        .or_else(|| Some(master.locate(master.text("roster_file")?)));
    let mut places =
        configured.into_iter().chain([master.directory.join("roster"), PathBuf::from("roster")]);
    let path = places.find(|path| files.is_file(path))?;
    let source = files.source(&path);
    let file = File { files: files.clone(), path, name: "roster".to_owned(), source, doubt: None };
    let (template, base) = (Template::roster(file), tree.environment("base")?);
    let rendering =
        as_any_minion(master, |job| template.render(job, base, None, |document| document));
    let entries = rendering.data.as_ref().map_err(|cause| cx.warn(cause.clone())).ok()?.as_map()?;
    let minions = entries.iter().map(|(id, entry)| {
        let tables = [entry.get("minion_opts"), Some(entry)].into_iter().flatten();
        let grains = tables
            .filter_map(|table| table.get("grains")?.as_map())
            .flat_map(|grains| Map::clone(grains));
        (id.text().as_ref().into(), grains.collect())
    });
    Some((source, minions.collect()))
}

/// A minion that the target matches, if one is easily made up.
pub fn sample(target: &Target) -> Option<(Text, Map)> {
    let (mut id, mut grains) = (None, Map::default());
    add_to_sample(target, &mut id, &mut grains);
    let after_grains = || grains.values().filter_map(Value::as_str).collect::<Vec<_>>().join("-");
    Some((id.unwrap_or_else(after_grains).into(), grains))
        .filter(|(id, _): &(Text, _)| !id.is_empty())
}

fn add_to_sample(target: &Target, id: &mut Option<String>, grains: &mut Map) {
    let filled = |glob: &str| {
        let stem = glob
            .replace('?', "1")
            .replace("*.", "1.")
            .replace(".*", ".example")
            .replace("-*", "-1")
            .replace('*', "");
        (!glob.contains('[') && !stem.is_empty())
            .then(|| if stem.starts_with("1.") { format!("host{stem}") } else { stem })
    };
    match target {
        Target::Glob(glob, _) => *id = id.take().or_else(|| filled(glob)),
        Target::List(ids) => *id = id.take().or_else(|| Some(ids.first()?.to_string())),
        Target::Grain(test) => grains.extend(
            test.written().and_then(|(name, value)| Some((name.into(), filled(value)?.into()))),
        ),
        Target::All(parts) => parts.iter().for_each(|part| add_to_sample(part, id, grains)),
        Target::Any(parts) => parts.iter().take(1).for_each(|part| add_to_sample(part, id, grains)),
        _ => {}
    }
}
