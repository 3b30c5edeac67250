//! Minions without a directory of grains: those that the roster and the top files name, and
//! samples.

use std::path::PathBuf;
use std::sync::Arc;

use crate::fleet::Cx;
use crate::format::regex_examples::Examples;
use crate::salt::MinionView;
use crate::salt::master::{Master, file};
use crate::salt::minions::{ListedMinions, Minion};
use crate::salt::render::Template;
use crate::salt::target::Target;
use crate::salt::top::{Top, TopEntry};
use crate::salt::tree::{File, Tree};
use crate::value::{Map, Source, Text, Value};

/// The id that stands for any minion where a template asks for one. It has nothing that `replace`
/// or `split` would act on.
pub const ANY_ID: &str = "whowinsanyminion";

/// Does something as a minion of which nothing is known.
pub fn as_any_minion<T>(master: &Master, work: impl FnOnce(MinionView) -> T) -> T {
    work(MinionView { master, minion: &Minion::bare(ANY_ID), pillar: &Arc::default() })
}

/// The targets that the top files have for every minion, each with its environment.
pub fn common_targets(master: &Master, tree: &Tree) -> Vec<(Text, Arc<TopEntry>)> {
    let top = as_any_minion(master, |view| Top::read_quietly(view, tree));
    let sections = top.unwrap_or_default().sections;
    let entries = sections.iter().flat_map(|section| {
        section.entries().into_iter().map(|entry| (section.environment.clone(), entry.clone()))
    });
    entries.filter(|(_, entry)| !entry.text.contains(ANY_ID)).collect()
}

/// salt-ssh's roster, if there is one, and its minions with the grains that it gives them.
pub fn roster(master: &Master, tree: &Tree, cx: &mut Cx) -> Option<(Source, ListedMinions)> {
    let files = &master.files;
    let configured = file::saltfile_path(files, "roster_file")
        .or_else(|| Some(master.locate(master.settings.roster_file.as_ref()?)));
    let mut places =
        configured.into_iter().chain([master.directory.join("roster"), PathBuf::from("roster")]);
    let path = places.find(|path| files.is_file(path))?;
    let source = files.source(&path);
    let file = File { files: files.clone(), path, name: "roster".to_owned(), source, doubt: None };
    let template = Template::roster(file);
    let base = tree.environment("base")?;
    let rendering =
        as_any_minion(master, |view| template.render(view, base, None, |document| document));
    let entries = match &rendering.data {
        Ok(document) => document.as_map()?,
        Err(cause) => {
            cx.warn(cause.clone());
            return None;
        }
    };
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
    let mut id = None;
    let mut grains = Map::default();
    add_to_sample(target, &mut id, &mut grains);
    let after_grains = || grains.values().filter_map(Value::as_str).collect::<Vec<_>>().join("-");
    let id = id.unwrap_or_else(after_grains);
    (!id.is_empty()).then(|| (id.into(), grains))
}

fn add_to_sample(target: &Target, id: &mut Option<String>, grains: &mut Map) {
    match target {
        Target::Glob(glob, _) if id.is_none() => *id = example_of(glob),
        Target::Regex(regex) if id.is_none() => {
            *id = Examples::of(regex.written()).names.into_iter().next();
        }
        Target::List(ids) if id.is_none() => *id = ids.first().map(Text::to_string),
        Target::Grain(test) => {
            if let Some((name, glob)) = test.written()
                && let Some(value) = example_of(glob)
            {
                grains.insert(name.into(), value.into());
            }
        }
        Target::All(parts) => {
            for part in parts {
                add_to_sample(part, id, grains);
            }
        }
        Target::Any(parts) => {
            if let Some(first) = parts.first() {
                add_to_sample(first, id, grains);
            }
        }
        _ => {}
    }
}

/// A text that the glob matches and that looks like a name: `web1.example` for `web?.*`.
fn example_of(glob: &str) -> Option<String> {
    let stem = glob
        .replace('?', "1")
        .replace("*.", "1.")
        .replace(".*", ".example")
        .replace("-*", "-1")
        .replace('*', "");
    if glob.contains('[') || stem.is_empty() {
        return None;
    }
    Some(if stem.starts_with("1.") || stem.starts_with('-') { format!("host{stem}") } else { stem })
}
