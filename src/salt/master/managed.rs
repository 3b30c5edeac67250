//! The options of a master that Salt sets up itself, so that they stand in a pillar, a state or a
//! state's file. Only those that decide which value wins are looked for.

use std::path::Path;

use indexmap::IndexMap;

use crate::jinja::is_template;
use crate::project::Snapshot;
use crate::salt::detect::{MAX_SUSPECTS, is_for_tests};
use crate::salt::yaml;
use crate::value::{Origin, Value};

const STRATEGY: &str = "pillar_source_merging_strategy";
const OPTIONS: [&str; 4] =
    [STRATEGY, "pillar_merge_lists", "pillar_includes_override_sls", "ext_pillar_first"];

/// One option, and what the project's files set it to.
pub struct ManagedOption {
    pub name: &'static str,
    /// Each line that sets it.
    pub origins: Vec<Origin>,
    /// The values that it could have, each once.
    pub values: Vec<Value>,
}

impl ManagedOption {
    /// The option's value, if there is just one candidate.
    pub fn settled(&self) -> Option<&Value> {
        match self.values.as_slice() {
            [only] => Some(only),
            _ => None,
        }
    }

    /// What is assumed, as a clause.
    pub fn assumption(&self) -> String {
        match self.settled() {
            Some(value) => {
                format!("the master has {}: {}, as set here", self.name, crate::python::text(value))
            }
            None => {
                format!("{} has its default, though the project may set it otherwise", self.name)
            }
        }
    }
}

/// Finds the options in the files whose paths speak of a master, or of Salt itself.
pub fn managed_options(files: &Snapshot) -> Vec<ManagedOption> {
    let mut suspects: Vec<_> =
        files.survey().files.iter().filter(|path| is_suspect(path)).collect();
    suspects.sort_by_cached_key(|path| !path.to_string_lossy().contains("master"));
    let mut options: IndexMap<&str, ManagedOption> = IndexMap::new();
    for path in suspects.into_iter().take(MAX_SUSPECTS) {
        let Ok(text) = files.read_text(path) else { continue };
        for (index, line) in text.lines().enumerate() {
            let Some((name, written)) = option_in(line) else { continue };
            let origin = files.source(path).line(index as u32 + 1);
            let new = || ManagedOption { name, origins: Vec::new(), values: Vec::new() };
            let option = options.entry(name).or_insert_with(new);
            option.origins.push(origin);
            for value in possible_values(name, written, origin) {
                if !option.values.contains(&value) {
                    option.values.push(value.all_at(origin));
                }
            }
        }
    }
    options.into_values().collect()
}

fn is_suspect(path: &Path) -> bool {
    let mut names = path.iter().rev().map(|name| name.to_string_lossy());
    let name = names.next().unwrap_or_default();
    let is_of_master =
        name.contains("master") || names.clone().any(|above| above.contains("master"));
    let is_sls = name.ends_with(".sls");
    let is_suspect = if is_sls {
        // A directory `salt` at the top holds all states, and not those for Salt.
        let is_in_salt =
            names.next().is_some_and(|above| above.contains("salt")) && names.next().is_some();
        is_of_master || name.contains("salt") || is_in_salt
    } else {
        is_of_master && names.any(|above| above == "files" || above == "templates")
    };
    is_suspect && !is_for_tests(path)
}

/// The option that a line of YAML or of a Jinja dictionary sets, and the text of its value.
fn option_in(line: &str) -> Option<(&'static str, &str)> {
    let rest = line.trim_start_matches([' ', '-', '\'', '"']);
    let name = OPTIONS.into_iter().find(|name| rest.starts_with(name))?;
    let value = rest[name.len()..].trim_start_matches(['\'', '"']).strip_prefix(':')?;
    Some((name, value.trim().trim_end_matches(',')))
}

/// The value that is written, or for a template each one that would make a difference.
fn possible_values(option: &str, written: &str, origin: Origin) -> Vec<Value> {
    match yaml::parse(written.as_bytes(), origin.source) {
        Ok(value) if !is_template(written) => vec![value],
        _ if option == STRATEGY => vec!["smart".into(), "overwrite".into()],
        _ => vec![false.into(), true.into()],
    }
}
